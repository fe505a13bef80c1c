"""Expression without an annotation: the run's own fragments cut the genome into units, much like genes.

A multiread counts in full at each of its loci here, so that identical copies come out alike. A unit's size is its
fragments over their typical depth, and is not taken from coordinates: EM would take even a slight difference in the
sizes of two copies as strong evidence for the shorter. The typical depth is a geometric mean, so that a thin shoulder
(a minor isoform, unspliced RNA) does not count against the one copy that shows it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.ragged import row_ids, value_indices
from flatengine.placer.evidence.columns import Evidence, fragment_ranges, log_likelihoods, row_maxima
from flatengine.placer.evidence.records import Records

_MOST_BINS = 1 << 23
_ONE = 64  # coverage is counted in whole parts of a fragment, so that the order of the sums changes nothing
_VALLEY = 0.2  # of the lower of the peaks on its sides
_NEAR = 2_000  # a fragment that spans less holds its exons together; longer introns must earn their links
_LINKING_SHARE = 0.5
_MISFIT = 0.01  # of a unit's depth
_UNSEEN_SIZE = 6.0  # in fragment lengths: a unit with few fragments is likely to be a piece of a longer one


@kernel
def _cut_at_valleys(depths: NDArray[np.int32], starts: NDArray[np.bool_]) -> None:
    peak, valley, lowest = 0, 0, 0
    for place in range(len(depths)):
        depth = int(depths[place])
        if depth and (not peak or valley + _ONE < _VALLEY * min(peak, depth)):
            starts[lowest if peak else place] = True
            peak = 0
        starts[place] |= peak and not depth
        if depth > peak or not depth:
            peak = valley = depth
            lowest = place
        elif depth < valley:
            valley, lowest = depth, place


def presence(evidence: Evidence) -> FloatArray:
    """Weights that add up to 1 for each locus of the first mate where the pair would fit, but for a mismatch or two."""
    records, offsets = evidence.candidates.records, evidence.candidates.offsets
    loci = np.unique(row_ids(offsets) << 16 | records["loci"][:, 0] + 1, return_inverse=True)[1]
    weights = log_likelihoods(records) + evidence.priors.junctions
    shares = np.exp(weights - row_maxima(weights, offsets)) + 1e-100
    shares /= np.bincount(loci, shares)[loci]
    shapes = np.bincount(loci, shares * (weights - records["sequence_loglik"] - np.log(shares)))[loci]
    return shares * np.exp(shapes - row_maxima(shapes, offsets))


class Measures(NamedTuple):
    """By candidate."""

    islands: NDArray[np.int32]
    log_depths: FloatArray
    fragments: FloatArray


@dataclass(frozen=True)
class Units:
    """Islands of coverage, and the unit that each belongs to."""

    shift: int
    islands: NDArray[np.int32]  # by bin
    spans: NDArray[np.int32]  # by bin, the fragments that reach over it
    units: IntArray  # by island
    log_depths: FloatArray  # by island, summed over its fragments
    fragments: FloatArray

    def at(self, positions: IntArray) -> IntArray:
        return self.units[self.islands.take(positions >> self.shift, mode="clip")]

    def measure(self, anchors: IntArray, weights: FloatArray, offsets: IntArray) -> Measures:
        """What candidates add to their islands. A pair meets the same depth at each of its loci."""
        bins = anchors >> self.shift
        pairs = row_ids(offsets)
        depths = np.bincount(pairs, weights * self.spans[bins]) / np.bincount(pairs, weights)
        depths = np.maximum(depths / _ONE, 1)[pairs]
        return Measures(self.islands[bins], weights * np.log(depths), weights)

    def add(self, measured: Iterable[Measures]) -> None:
        for measures in measured:
            np.add.at(self.log_depths, measures.islands, measures.log_depths)
            np.add.at(self.fragments, measures.islands, measures.fragments)

    def sizes(self) -> tuple[FloatArray, FloatArray]:
        """Each unit's size, and the fragments that are lent to it. Coverage is never quite even, so in a deep unit a
        small excess proves nothing."""
        logs, fragments = (np.bincount(self.units, each, len(each)) for each in (self.log_depths, self.fragments))
        extents = fragments * np.exp(-logs / np.maximum(fragments, 1e-30))  # in fragment lengths
        sizes = extents + _UNSEEN_SIZE / (1 + fragments / 3)
        return sizes, _MISFIT * fragments / sizes

    def linked(self, entries: Records) -> "Units":
        """With islands joined by the junctions that most fragments take at both their ends."""
        forward = entries[len(entries) // 2 : -1]
        depths = np.maximum(forward["depth"], entries["depth"][forward["other_end"]])
        links = forward[(forward["reads"] > _LINKING_SHARE * depths) & (forward["reads"] > 0.4)]
        first, second, units = self.at(links["position"] - 1), self.at(links["partner"]), self.units.copy()
        while (units[first] != units[second]).any():
            lower = np.minimum(units[first], units[second])
            np.minimum.at(units, np.append(units[first], units[second]), np.tile(lower, 2))
            units = units[units]
        return replace(self, units=units)


class Coverage:
    """In bins, the depth of fragments without their long introns, and with them. Both are kept as steps."""

    def __init__(self, extent: int) -> None:
        self._shift = max(4, (extent // _MOST_BINS).bit_length())
        self._steps = np.zeros((2, (extent >> self._shift) + 3), np.int32)

    def _add(self, row: int, starts: IntArray, ends: IntArray, weights: NDArray[np.int32]) -> None:
        np.add.at(self._steps[row], starts >> self._shift, weights)
        np.add.at(self._steps[row], (ends - 1 >> self._shift) + 1, -weights)

    def add(self, evidence: Evidence, posteriors: FloatArray) -> None:
        (starts, ends), weights = (
            fragment_ranges(evidence.candidates.records),
            np.rint(_ONE * posteriors).astype(np.int32),
        )
        near = ends - starts < _NEAR
        self._add(1, starts, ends, weights)
        self._add(0, starts, ends, weights * near)
        blocks = value_indices(evidence.blocks.offsets, np.flatnonzero(~near))
        records = evidence.blocks.records.take(blocks.values)
        self._add(0, records["start"], records["end"], np.repeat(weights[~near], blocks.lengths))

    def units(self) -> Units:
        depths, spans = self._steps.cumsum(axis=1, dtype=np.int32)
        starts = np.zeros(len(spans), bool)
        _cut_at_valleys(depths, starts)
        islands = starts.cumsum(dtype=np.int32)
        return Units(self._shift, islands, spans, np.arange(islands[-1] + 1), *np.zeros((2, islands[-1] + 1)))
