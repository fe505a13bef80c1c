"""A genome's contigs, laid end to end so that a position in it is one number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Contigs:
    names: list[str]
    starts: NDArray[np.int64]  # each contig's first position in the index's text, then the end of the last

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def locate(self, positions: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Contig numbers and 0-based offsets of positions in the text."""
        contigs = self.starts.searchsorted(positions, side="right") - 1
        return contigs, positions - self.starts[contigs]
