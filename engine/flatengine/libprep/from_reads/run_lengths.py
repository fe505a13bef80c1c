"""A sample of reads as a matrix of called homopolymer lengths, and cursors that point into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import LETTERS, encode
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import run_lengths
from flatengine.reads.flows import FlowReads, called_lengths

# The matrix has at most so many reads, flows and cells, and is as wide as 99% of the reads. A guess, for speed.
_MAX_READS, _MAX_FLOWS, _MAX_CELLS, _WIDTH_PERCENTILE = 8_000, 2_000, 2_000_000, 99
_HEAD_FLOWS = 48  # about 30 bases, which hold any barcode. A guess.
_MAX_MISCALLED_SHARE = 0.25  # of a prefix's flows; unrelated sequence differs in more than half. A guess.


class Cursors(NamedTuple):
    """A position in each of some reads: just after the first `used` bases of a flow. Flow -1 is before the read."""

    rows: IntArray
    flows: IntArray
    used: IntArray

    def take(self, chosen: IntArray | NDArray[np.bool_]) -> "Cursors":
        return Cursors(self.rows[chosen], self.flows[chosen], self.used[chosen])

    def at_most(self, count: int) -> "Cursors":
        return self.take(_evenly_spaced(len(self.rows), count))


def _evenly_spaced(total: int, count: int) -> IntArray:
    """At most `count` indices below `total`."""
    count = min(total, count)
    return np.arange(count) * total // max(1, count)


@dataclass(frozen=True)
class CalledRuns:
    order: str  # the base of each flow
    lengths: ByteArray  # [read, flow]: the called run length, 0 after a read's end
    ends: IntArray  # [read]: its number of flows

    @classmethod
    def from_reads(cls, reads: FlowReads) -> "CalledRuns":
        flows = np.sort(reads.values.lengths)
        width = int(np.clip(flows[len(flows) * _WIDTH_PERCENTILE // 100], 1, min(_MAX_FLOWS, len(reads.run.order))))
        rows = _evenly_spaced(len(reads), min(_MAX_READS, _MAX_CELLS // width))
        ends = np.minimum(reads.values.lengths[rows], width)
        padded = np.concatenate([reads.values.values, np.zeros(width, np.uint16)])
        values = np.lib.stride_tricks.sliding_window_view(padded, width)[reads.values.offsets[rows]]
        lengths = called_lengths(values, reads.run.evidence)
        return cls(reads.run.order[:width], lengths.astype(np.uint8) * (np.arange(width) < ends[:, None]), ends)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def order_codes(self) -> ByteArray:
        return encode(self.order)

    def starts(self) -> Cursors:
        """A cursor before every read."""
        return Cursors(np.arange(len(self)), np.full(len(self), -1), np.zeros(len(self), np.int64))

    def after(self, prefixes: Sequence[str]) -> Cursors:
        """A cursor in each read that begins with one of the prefixes, but for miscalls, at the end of the closest."""
        cursors = self.starts()
        best_share = np.full(len(self), np.inf)
        for prefix in prefixes:
            expected = run_lengths(prefix, self.order)
            if not len(expected):
                return cursors
            if (last := len(expected) - 1) < len(self.order):
                miscalled = (self.lengths[:, :last] != expected[:last].astype(np.uint8)).sum(1)
                share = (miscalled + (self.lengths[:, last] < expected[last])) / len(expected)
                closer = (share < best_share) & (last < self.ends)
                best_share[closer] = share[closer]
                cursors.flows[closer], cursors.used[closer] = last, expected[last]
        return cursors.take(best_share <= _MAX_MISCALLED_SHARE)

    def lengths_after(self, cursors: Cursors, width: int = _MAX_FLOWS) -> ByteArray:
        """[cursor, flow]: the run lengths of the first `width` flows, without the bases before the cursor."""
        lengths = self.lengths[cursors.rows, :width]
        lengths *= np.arange(lengths.shape[1]) >= cursors.flows[:, None]
        inside = np.flatnonzero((cursors.flows >= 0) & (cursors.flows < lengths.shape[1]))
        cells = inside, cursors.flows[inside]
        lengths[cells] = (lengths[cells] - cursors.used[inside]).clip(0)
        return lengths

    def sequences(self, cursors: Cursors, flows: int = _MAX_FLOWS) -> pl.Series:
        """The called bases after each cursor, for at least so many flows."""
        lengths = self.lengths_after(cursors, int(cursors.flows.max(initial=0)) + flows)
        letters = np.tile(LETTERS[self.order_codes[: lengths.shape[1]]], len(lengths)).repeat(lengths.reshape(-1))
        return Ragged.from_lengths(letters, lengths.sum(1, dtype=np.int64)).as_strings()

    def heads(self, cursors: Cursors) -> pl.Series:
        """The first called bases after each cursor, enough for any barcode."""
        return self.sequences(cursors, _HEAD_FLOWS)
