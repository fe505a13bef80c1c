"""Model 2, the expression prior. Lou et al. 2011, Methods: Algorithm.

The paper's prior is the depth of reads at a candidate's position. Here it is the abundance of the transcription unit
that the candidate lies in. The units need no annotation:

1. `Coverage` sums the depth of whole fragments, and splits it into covered regions at its gaps and deep valleys. A
   multiread counts in full at each of its loci, so that identical copies of a gene come out alike.
2. `TranscriptionUnits` joins the regions by the junctions that most fragments take.
3. `abundances.py` estimates each unit's abundance in each sample, and `Expression` holds them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.numerics import component_roots
from flatengine.core.ragged import value_indices
from flatengine.placer.evidence.columns import Evidence, fragment_ranges
from flatengine.placer.evidence.records import Records
from flatengine.placer.evidence.store import Chunk

# Coverage is kept in bins of 2 ** 4 bases, or wider ones where a genome would need too many. A guess.
_MIN_BIN_BITS = 4
_MAX_BINS = 1 << 23
_ONE_FRAGMENT = 64  # depths are whole 64ths of a fragment, so that the order of the sums changes nothing. A guess.
_VALLEY_RATIO = 0.2  # two regions part where depth + 1 is under this share of the peaks on both sides. A guess.
_MAX_FILLED_SPAN = 2_000  # bases; a fragment that spans less also covers its introns, and so joins its exons. A guess.

# A junction joins two regions if over this share of the fragments at each of its ends take it, and over so many.
_LINK_USAGE = 0.5  # A guess.
_LINK_READS = 0.4  # A guess: more than the annotation's pseudocount alone.


@dataclass(frozen=True)
class TranscriptionUnits:
    """The covered regions, and the unit of each. The gaps between them are regions too."""

    bin_bits: int  # a position's bin is `position >> bin_bits`
    regions: NDArray[np.int32]  # by bin
    units: IntArray  # by region: the lowest region of its unit

    def at(self, positions: IntArray) -> IntArray:
        """The unit at each position."""
        return self.units[self.regions.take(positions >> self.bin_bits, mode="clip")]

    def linked(self, entries: Records) -> "TranscriptionUnits":
        """With the units joined that a well-used junction connects. `entries` are the catalogue's, counted."""
        junctions = entries[len(entries) // 2 : -1]
        depths = np.maximum(junctions["depth"], entries["depth"][junctions["other_end"]])
        links = junctions[(junctions["reads"] > _LINK_USAGE * depths) & (junctions["reads"] > _LINK_READS)]
        roots = component_roots(len(self.units), self.at(links["position"] - 1), self.at(links["partner"]))
        return replace(self, units=roots[self.units])


@kernel
def _mark_region_starts(depths: NDArray[np.int32], starts: NDArray[np.bool_]) -> None:
    """Mark each bin where coverage begins or has just ended, and the floor of each deep valley. Both are by bin."""
    peak = 0  # the highest depth of the region so far; 0 in a gap
    valley, valley_bin = 0, 0  # the lowest depth since that peak
    for index in range(len(depths)):
        depth = int(depths[index])
        if depth and (not peak or valley + _ONE_FRAGMENT < _VALLEY_RATIO * min(peak, depth)):
            starts[valley_bin if peak else index] = True
            peak = 0
        starts[index] |= peak and not depth
        if depth > peak or not depth:
            peak = valley = depth
            valley_bin = index
        elif depth < valley:
            valley, valley_bin = depth, index


class Coverage:
    """The depth of fragments in bins, over `extent` positions. It is kept as each bin's difference from the last."""

    def __init__(self, extent: int) -> None:
        self._bin_bits = max(_MIN_BIN_BITS, (extent // _MAX_BINS).bit_length())
        bins = (extent >> self._bin_bits) + 3
        self._differences = np.zeros(bins, np.int32)

    def _add(self, starts: IntArray, ends: IntArray, depths: NDArray[np.int32]) -> None:
        np.add.at(self._differences, starts >> self._bin_bits, depths)
        np.add.at(self._differences, (ends - 1 >> self._bin_bits) + 1, -depths)

    def add(self, evidence: Evidence, weights: FloatArray) -> None:
        """`weights` is by candidate, in fragments. A fragment that spans far covers only its aligned blocks."""
        starts, ends = fragment_ranges(evidence.candidates.records)
        depths = np.rint(_ONE_FRAGMENT * weights).astype(np.int32)
        is_filled = ends - starts < _MAX_FILLED_SPAN
        self._add(starts, ends, depths * is_filled)
        indices = value_indices(evidence.blocks.offsets, np.flatnonzero(~is_filled))
        blocks = evidence.blocks.records.take(indices.values)
        self._add(blocks["start"], blocks["end"], np.repeat(depths[~is_filled], indices.lengths))

    def covered_regions(self) -> TranscriptionUnits:
        """Each region as a unit of its own."""
        starts = np.zeros(len(self._differences), bool)
        _mark_region_starts(self._differences.cumsum(dtype=np.int32), starts)
        regions = starts.cumsum(dtype=np.int32)
        return TranscriptionUnits(self._bin_bits, regions, np.arange(regions[-1] + 1))


@dataclass(frozen=True)
class Expression:
    """Abundances by group: `2 * unit`, plus 1 for the reverse strand in a stranded sample."""

    units: TranscriptionUnits
    stranded: Sequence[bool]  # by sample, whether all its lanes are
    abundances: list[NDArray[np.float32]]  # by sample and group, as a depth of aligned bases

    def groups(self, chunk: Chunk, positions: IntArray, reverse: NDArray[np.bool_]) -> IntArray:
        """`reverse` says whether the first mate is aligned to the reverse strand."""
        return 2 * self.units.at(positions) + ((reverse ^ (chunk.strand < 0)) & self.stranded[chunk.sample])

    def groups_of(self, chunk: Chunk, candidates: Records) -> IntArray:
        return self.groups(chunk, candidates["locus_key"], candidates["reverse"][:, 0])

    def log_priors(self, chunk: Chunk, candidates: Records) -> FloatArray:
        """Model 2's term: ln(abundance) of each candidate's group."""
        return np.log(self.abundances[chunk.sample][self.groups_of(chunk, candidates)], dtype=np.float64)

    def at(self, sample: int, positions: IntArray) -> NDArray[np.float32]:
        """The abundance on both strands together."""
        return self.abundances[sample].reshape(-1, 2)[self.units.at(positions)].sum(axis=1)
