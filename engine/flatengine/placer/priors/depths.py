"""A sample's depth of aligned bases, which the abundances of model 2 are measured by."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel
from flatengine.placer.evidence.columns import Blocks

_ONE_READ = 1024  # depths are whole parts of a read, so that the order of the sums changes nothing. A guess.
_MAX_SUM = 2**32 - 1


class Footprints(NamedTuple):
    """Where some of a chunk's candidates lie."""

    blocks: Blocks  # of all its candidates
    candidates: IntArray  # the indices of those that are meant
    strands: IntArray  # of those: 1 for the reverse strand of a stranded sample, else 0
    reverse: NDArray[np.bool_]  # whether their first mates are aligned to the reverse strand


class Depths(NamedTuple):
    """Two depths for each strand and bin: of all fragments, and of those that tell copies apart.

    Forward and reverse reads have depths of their own. Each is then even up to a read's length from a transcript's end,
    where their sum is thin for a whole insert.
    """

    bin_bits: int  # a position's bin is `position >> bin_bits`
    sums: NDArray[np.uint32]  # by strand, read's direction, bin and kind of depth: the mean over the bin's bases

    @classmethod
    def empty(cls, bin_bits: int, bins: int, stranded: bool) -> "Depths":
        return cls(bin_bits, np.zeros((1 + stranded, 2, bins, 2), np.uint32))

    def add(self, footprints: Footprints, fragments: FloatArray, telling: FloatArray) -> None:
        """The two arrays have what each candidate adds to each depth."""
        _add(self, footprints, fragments, telling)

    def under(self, footprints: Footprints) -> FloatArray:
        """By kind of depth and candidate, the mean over the candidate's aligned bases."""
        means = np.zeros((2, len(footprints.candidates)))
        _read(self, footprints, means)
        return means / _ONE_READ


@inlined
def _overlap(depths: Depths, index: int, start: int, end: int) -> int:
    """The bases of a range in a bin."""
    return min(end, index + 1 << depths.bin_bits) - max(start, index << depths.bin_bits)


@kernel
def _add(depths: Depths, footprints: Footprints, fragments: FloatArray, telling: FloatArray) -> None:
    blocks, per_base = footprints.blocks, _ONE_READ / (1 << depths.bin_bits)
    for row, candidate in enumerate(footprints.candidates):
        strand = footprints.strands[row]
        for number in range(blocks.offsets[candidate], blocks.offsets[candidate + 1]):
            start, end = blocks.records[number].start, blocks.records[number].end
            direction = (blocks.records[number].mate + footprints.reverse[row]) & 1
            for index in range(start >> depths.bin_bits, (end - 1 >> depths.bin_bits) + 1):
                part = per_base * _overlap(depths, index, start, end)
                for kind, weight in enumerate((fragments[row], telling[row])):
                    total = depths.sums[strand, direction, index, kind] + part * weight + 0.5
                    depths.sums[strand, direction, index, kind] = int(min(total, _MAX_SUM))


@kernel
def _read(depths: Depths, footprints: Footprints, means: FloatArray) -> None:
    blocks = footprints.blocks
    for row, candidate in enumerate(footprints.candidates):
        strand = footprints.strands[row]
        bases, fragments, telling = 0, 0.0, 0.0
        for number in range(blocks.offsets[candidate], blocks.offsets[candidate + 1]):
            start, end = blocks.records[number].start, blocks.records[number].end
            direction = (blocks.records[number].mate + footprints.reverse[row]) & 1
            for index in range(start >> depths.bin_bits, (end - 1 >> depths.bin_bits) + 1):
                overlap = _overlap(depths, index, start, end)
                bases += overlap
                fragments += overlap * depths.sums[strand, direction, index, 0]
                telling += overlap * depths.sums[strand, direction, index, 1]
        means[0, row], means[1, row] = fragments / max(bases, 1), telling / max(bases, 1)
