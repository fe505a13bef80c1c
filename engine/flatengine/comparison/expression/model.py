"""The linear model of a comparison. As in DESeq2, every group informs it, so one fit serves all contrasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flatengine.comparison.design import Contrast, Design
from flatengine.core.arrays import FloatArray
from flatengine.samples.table import Sample


def _indicators(values: Sequence[str]) -> FloatArray:
    """A column for each value but the first, in order of appearance."""
    return (np.array(values, object)[:, None] == np.array([*dict.fromkeys(values)][1:], object)).astype(np.float64)


@dataclass(frozen=True)
class Model:
    samples: tuple[str, ...]
    groups: tuple[str, ...]  # of each sample
    batches: tuple[str, ...]  # of each sample; empty unless they are allowed for

    @classmethod
    def of(cls, design: Design, samples: Sequence[Sample]) -> "Model":
        """`samples` are the design's and those of any further groups, in the order of the sample table."""
        names, groups, batches = zip(*((each.name, each.group, each.batch) for each in samples), strict=True)
        batched = cls(names, groups, batches if len(set(batches)) > 1 else ())
        in_one_batch = len({each.batch for each in samples if each.name in design.samples}) == 1
        return batched if design.batches or in_one_batch else cls(names, groups, ())

    @property
    def formula(self) -> str:
        return "~ batch + group" if self.batches else "~ group"

    @property
    def is_confounded(self) -> bool:
        """Whether some batch cannot be told from the groups, so that `matrix` has no column for it."""
        return self.matrix().shape[1] < len(set(self.groups)) + len(set(self.batches)) - 1

    def members(self, group: str) -> list[int]:
        return [number for number, own in enumerate(self.groups) if own == group]

    def matrix(self) -> FloatArray:
        """Ones, the groups, and then the batches that add to the rank: a further group may have batches of its own."""
        matrix = np.column_stack([np.ones(len(self.samples)), _indicators(self.groups)])
        for column in _indicators(self.batches).T if self.batches else ():
            if np.linalg.matrix_rank(wider := np.column_stack([matrix, column])) > matrix.shape[1]:
                matrix = wider
        return matrix

    def weights(self, contrast: Contrast, terms: int) -> FloatArray:
        """Of the matrix's columns, which give the contrast's change."""
        weights, groups = np.zeros(terms), [*dict.fromkeys(self.groups)]
        weights[groups.index(contrast.treated)], weights[groups.index(contrast.control)] = 1, -1
        weights[0] = 0
        return weights
