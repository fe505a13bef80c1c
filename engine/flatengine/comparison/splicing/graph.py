"""The junctions among which events are sought, with the counts of the compared samples together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.intervals import RangeIndex
from flatengine.core.arrays import FloatArray, IntArray, expand_ranges
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import positions_of

NONE = -1  # in place of a junction's number
_MINUS = 1 << 40  # is added on the minus strand, so that nothing there meets anything on the plus strand
# Two counts along one RNA differ with the depth, but seldom by this factor and these few fragments. A guess.
_UNEVENNESS, _CHANCE = 4, 2


def on_stranded_axis(contigs: Contigs, rows: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """`contig start end strand` as half-open ranges."""
    starts, ends = positions_of(contigs, rows)
    shifts = (rows["strand"] == "-").fill_null(False).to_numpy() * _MINUS
    return starts + shifts, ends + shifts


def is_far_below(count: FloatArray, other: FloatArray) -> NDArray[np.bool_]:
    """Whether most of the RNA that gave the `other` count must go another way than the first."""
    return (count + _CHANCE) * _UNEVENNESS < other


@dataclass(frozen=True)
class SpliceGraph:
    """By junction. In a mirrored graph positions are negated, so that code for the introns' starts serves the ends."""

    starts: IntArray
    ends: IntArray
    spliced: FloatArray
    unspliced_starts: FloatArray
    unspliced_ends: FloatArray
    exons: RangeIndex  # the annotation's, if any
    is_mirrored: bool = False

    def mirrored(self) -> "SpliceGraph":
        unspliced = self.unspliced_ends, self.unspliced_starts
        return SpliceGraph(-self.ends, -self.starts, self.spliced, *unspliced, self.exons, not self.is_mirrored)

    @cached_property
    def starts_at_donor(self) -> NDArray[np.bool_]:
        return (np.abs(self.starts) < _MINUS) != self.is_mirrored

    def starting_in(self, lows: IntArray, highs: IntArray) -> tuple[IntArray, IntArray]:
        """Each junction that starts in one of some half-open ranges: the range's number, and the junction's."""
        return _within(self.starts, self._by_start, lows, highs)

    def ending_in(self, lows: IntArray, highs: IntArray) -> tuple[IntArray, IntArray]:
        return _within(self.ends, self._by_end, lows, highs)

    def strongest(self, count: int, owners: IntArray, junctions: IntArray, wanted: NDArray[np.bool_]) -> IntArray:
        """For each of `count` owners, the one with most fragments of its `wanted` junctions, or `NONE`."""
        owners, junctions = owners[wanted], junctions[wanted]
        order = self.spliced[junctions].argsort(kind="stable")
        best = np.full(count, NONE)
        best[owners[order]] = junctions[order]
        return best

    def is_annotated_exon(self, starts: IntArray, ends: IntArray) -> NDArray[np.bool_]:
        """Whether one annotated exon holds all of each range."""
        starts, ends = (-ends, -starts) if self.is_mirrored else (starts, ends)
        ranges, exons, _ = self.exons.overlaps(starts, starts)  # a whole range may span a genome's exons
        return np.bincount(ranges[self.exons.ends[exons] >= ends[ranges] - 1], minlength=len(starts)) > 0

    @cached_property
    def _by_start(self) -> IntArray:
        return self.starts.argsort(kind="stable")

    @cached_property
    def _by_end(self) -> IntArray:
        return self.ends.argsort(kind="stable")


def _within(positions: IntArray, order: IntArray, lows: IntArray, highs: IntArray) -> tuple[IntArray, IntArray]:
    ascending = positions[order]
    firsts = ascending.searchsorted(lows)
    counts = np.maximum(ascending.searchsorted(highs) - firsts, 0)
    return np.arange(len(lows)).repeat(counts), order[expand_ranges(firsts, counts)]
