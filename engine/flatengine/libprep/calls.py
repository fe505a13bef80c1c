"""A sample of reads, rounded to run lengths, from which a library's layout is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import LETTERS, encode
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import run_lengths
from flatengine.reads.flows import FlowReads, called_lengths

_MAX_READS = 8_000
_MAX_WIDTH = 2_000
_MAX_CELLS = 2_000_000
_HEAD_FLOWS = 48
_MISCALLED_SHARE = 0.25  # of a prefix's flows; unrelated sequence differs in more than half


class Cursors(NamedTuple):
    """A place in each of some reads: just after the `used`-th base of a flow. Flow -1 is before the read."""

    rows: NDArray[np.int64]
    flows: NDArray[np.int64]
    used: NDArray[np.int64]

    def take(self, numbers: NDArray[np.int64] | NDArray[np.bool_]) -> "Cursors":
        return Cursors(self.rows[numbers], self.flows[numbers], self.used[numbers])

    def at_most(self, count: int) -> "Cursors":
        return self.take(_evenly_spaced(len(self.rows), count))


def _evenly_spaced(total: int, count: int) -> NDArray[np.int64]:
    """At most `count` numbers below `total`."""
    count = min(total, count)
    return np.arange(count) * total // max(1, count)


@dataclass(frozen=True)
class Calls:
    order: str
    lengths: NDArray[np.uint8]  # reads by flows, 0 after a read's end
    ends: NDArray[np.int64]  # each read's number of flows

    @classmethod
    def from_reads(cls, reads: FlowReads) -> "Calls":
        flows = np.sort(reads.values.lengths)
        width = int(np.clip(flows[len(flows) * 99 // 100], 1, min(_MAX_WIDTH, len(reads.run.order))))
        rows = _evenly_spaced(len(reads), min(_MAX_READS, _MAX_CELLS // width))
        ends = np.minimum(reads.values.lengths[rows], width)
        padded = np.concatenate([reads.values.values, np.zeros(width, np.uint16)])
        values = np.lib.stride_tricks.sliding_window_view(padded, width)[reads.values.offsets[rows]]
        lengths = called_lengths(values, reads.run.evidence)
        return cls(reads.run.order[:width], lengths.astype(np.uint8) * (np.arange(width) < ends[:, None]), ends)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        return encode(self.order)

    def after(self, prefixes: Sequence[str]) -> Cursors:
        """The reads that begin with one of the prefixes, but for miscalls, at the end of the closest."""
        best, flows, used = np.full(len(self), np.inf), np.full(len(self), -1), np.zeros(len(self), np.int64)
        for prefix in prefixes:
            expected = run_lengths(prefix, self.order)
            if not len(expected):
                return Cursors(np.arange(len(self)), flows, used)
            if (last := len(expected) - 1) < len(self.order):
                wrong = (self.lengths[:, :last] != expected[:last].astype(np.uint8)).sum(1)
                share = (wrong + (self.lengths[:, last] < expected[last])) / len(expected)
                closer = (share < best) & (last < self.ends)
                best[closer], flows[closer], used[closer] = share[closer], last, expected[last]
        return Cursors(np.arange(len(self)), flows, used).take(best <= _MISCALLED_SHARE)

    def beyond(self, cursors: Cursors, width: int = _MAX_WIDTH) -> NDArray[np.uint8]:
        """The run lengths of these reads' first `width` flows, with everything up to the cursors wiped out."""
        lengths = self.lengths[cursors.rows, :width]
        lengths *= np.arange(lengths.shape[1]) >= cursors.flows[:, None]
        shared = np.flatnonzero((cursors.flows >= 0) & (cursors.flows < lengths.shape[1]))
        places = shared, cursors.flows[shared]
        lengths[places] = (lengths[places] - cursors.used[shared]).clip(0)
        return lengths

    def sequences(self, cursors: Cursors, flows: int = _MAX_WIDTH) -> pl.Series:
        """The called bases after each cursor, for at least so many flows."""
        lengths = self.beyond(cursors, int(cursors.flows.max(initial=0)) + flows)
        letters = np.tile(LETTERS[self.codes[: lengths.shape[1]]], len(lengths)).repeat(lengths.reshape(-1))
        return Ragged.from_lengths(letters, lengths.sum(1, dtype=np.int64)).as_strings()

    def heads(self, cursors: Cursors) -> pl.Series:
        """The first called bases after each cursor, enough for any barcode."""
        return self.sequences(cursors, _HEAD_FLOWS)


def sameness(words: pl.Series) -> float:
    """The chance that two of the words, picked at random, are the same. 1 if there are too few to tell."""
    counts = words.unique_counts().to_numpy().astype(float)
    return float((counts * (counts - 1)).sum() / (len(words) * (len(words) - 1))) if len(words) >= 5 else 1.0
