"""How well a layout's inserts end where the reference stops accounting for the reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import Index
from flatengine.kits.layout import Layout
from flatengine.libprep.spelling import insert_ranges, spelt, windows
from flatengine.libprep.templates import find_templates
from flatengine.libprep.trimming import find_inserts
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

# In nats. A base beyond the insert matches by chance once in four, down to the rate of chimeras. About one read in
# ten has an untemplated end of its own, from a tail, a miscall or a splice, and longer ones are little rarer.
_CUT_BASE, _CUT_LIMIT = float(np.log(4)), 9.0
_OVERHANG, _OVERHANG_BASE, _OVERHANG_LIMIT = 2.0, 0.5, 5.0
_LOCUS_BITS = 6  # matches within 64 bases count as one locus


class Overhangs(NamedTuple):
    """For each read, its insert among its bases, and by how many that passes the templated part at each end. They
    are negative where templated bases are cut, and 0 for a read that has none."""

    bounds: NDArray[Any]
    starts: IntArray
    ends: IntArray
    at5: IntArray
    at3: IntArray

    @property
    def misfits(self) -> FloatArray:
        """Negative log-likelihoods, were the layout right."""
        sizes = np.stack([self.at5, self.at3])
        left_in = np.minimum(_OVERHANG + _OVERHANG_BASE * sizes, _OVERHANG_LIMIT)
        return np.where(sizes > 0, left_in, np.minimum(-_CUT_BASE * sizes, _CUT_LIMIT)).sum(axis=0)


@dataclass(frozen=True)
class AlignedReads:
    reads: FlowReads
    costs: Costs
    bases: Ragged
    templates: NDArray[Any]
    _inserts: dict[Layout, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, reads: FlowReads, costs: Costs, references: Sequence[Index]) -> "AlignedReads":
        bases = spelt(reads, costs)
        return cls(reads, costs, bases, find_templates(references, bases))

    def __len__(self) -> int:
        return len(self.reads)

    def take(self, rows: IntArray) -> "AlignedReads":
        return AlignedReads(self.reads.take(rows), self.costs, self.bases.take(rows), self.templates[rows])

    @cached_property
    def is_templated(self) -> NDArray[np.bool_]:
        return self.templates["score"] > 0

    @cached_property
    def weights(self) -> FloatArray:
        return self.is_templated * read_weights(self.templates["position"] >> _LOCUS_BITS)

    def variety(self, chosen: NDArray[np.bool_]) -> int:
        """How many unrelated templates some reads have: the copies of a gene family begin or end alike."""
        rows = np.flatnonzero(chosen & self.is_templated)
        bases, templates = self.bases.take(rows), self.templates[rows]
        flanks = (windows(bases, starts, 8) for starts in (templates["start"] + 2, templates["end"] - 10))
        loci = len(np.unique(templates["position"] >> _LOCUS_BITS))
        return min(loci, *(len(np.unique(flank, axis=0)) for flank in flanks))

    def inserts(self, layout: Layout) -> NDArray[Any]:
        """They are kept, since learning comes back to a layout many times."""
        if layout not in self._inserts:
            self._inserts[layout] = find_inserts(self.reads, layout, self.costs)
        return self._inserts[layout].copy()

    def overhangs(self, bounds: NDArray[Any]) -> Overhangs:
        starts, ends = insert_ranges(self.reads, self.costs, bounds)
        templates, counted = self.templates, self.is_templated & (bounds["has_key"] > 0)
        at5, at3 = (templates["start"] - starts) * counted, (ends - templates["end"]) * counted
        # Where the insert ends at the file's own clip, what matches beyond says nothing against the layout.
        return Overhangs(bounds, starts, ends, at5, np.where(bounds["has_end"], at3, at3.clip(0)))


def read_weights(loci: IntArray) -> FloatArray:
    """A locus weighs the root of its reads, so that what one abundant RNA has is not taken for the library's."""
    _, of_read, counts = np.unique(loci, return_inverse=True, return_counts=True)
    return 1 / np.sqrt(counts[of_read])


def commonest(values: NDArray[Any], weights: FloatArray) -> tuple[Any, float]:
    """The value with the most weight, and its share of the weight."""
    distinct, numbers = np.unique(values, return_inverse=True)
    totals = np.bincount(numbers, weights)
    return distinct[totals.argmax()], float(totals.max() / max(totals.sum(), 1e-9))


def words_of(columns: NDArray[np.uint8]) -> IntArray:
    """A number for each row of bases. Only the first 27 count."""
    return columns[..., :27].astype(np.int64) @ 5 ** np.arange(min(columns.shape[-1], 27))
