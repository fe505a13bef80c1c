"""The sampled reads from the insert's start on, in which the 3' adapter is sought.

Seeds are homopolymer-compressed k-mers, since most miscalls change only the length of a run.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import decode, encode
from flatengine.libprep.from_reads.consensus import MIN_VOTERS, Miscalls
from flatengine.libprep.from_reads.run_lengths import CalledRuns, Cursors

MIN_SMALL_RNA, MAX_SMALL_RNA = 15, 60  # bases. A guess.
# In a small-RNA library 40% of the reads have an insert of at most MAX_SMALL_RNA, and 3% of those one of at least
# MIN_SMALL_RNA; the rest may be adapter dimers. A guess.
_MIN_SHORT_SHARE, _MIN_RNA_SHARE = 0.4, 0.03
_ADAPTER_PROBE = 7  # the first bases of an adapter, which mark an insert's end. A guess.
# Runs in a seed. Reads of 120 runs or more hold more seeds by chance, and get the longer one. A guess.
_SEED_RUNS, _LONG_SEED_RUNS, _LONG_READ_RUNS = 10, 12, 120
_CAPPED_GROUPS = 3  # insert lengths that may be too common: dimers', and those of an abundant RNA or two. A guess.
_MIN_WORDS = 5  # for Simpson's index. A guess.
# Limits on the work: the reads and cells of the matrix, the seeds that are compared, and the reads that vote on each
# side of a seed. A guess, for speed.
_MAX_READS, _MAX_CELLS, _MAX_SEEDS, _LEFT_VOTERS, _RIGHT_VOTERS = 3_000, 1_000_000, 300, 1_500, 600


def compress_homopolymers(sequence: str) -> str:
    """One base for each run: GATTTACC gives GATAC."""
    return re.sub(r"(.)\1+", r"\1", sequence)


def simpson_index(words: pl.Series) -> float:
    """Simpson's index, Σ n(n - 1) / (N(N - 1)): the probability that two words drawn without replacement are the same.

    It is near 0 for the ends of varied inserts, and near 1 for an adapter. Too few words to tell give 1.
    """
    if len(words) < _MIN_WORDS:
        return 1.0
    counts = words.unique_counts().to_numpy().astype(float)
    return float((counts * (counts - 1)).sum() / (len(words) * (len(words) - 1)))


def _downsample_largest(groups: IntArray) -> IntArray:
    """Indices into `groups` that downsample the few largest groups to the size of the next largest."""
    by_group = np.argsort(groups, kind="stable")
    ranks = np.arange(len(groups)) - groups[by_group].searchsorted(groups[by_group])
    next_largest = np.sort(np.bincount(groups, minlength=_CAPPED_GROUPS + 1))[-_CAPPED_GROUPS - 1]
    return by_group[ranks < max(2 * MIN_VOTERS, next_largest)]


@dataclass(frozen=True)
class SeedHits:
    """Cursors at a seed in the reads that hold it, from which a consensus is taken either way."""

    leftward: Cursors  # at its first run; downsampled by insert length, or dimers or one RNA would outvote the rest
    rightward: Cursors  # at its second run
    reads: int  # that hold the seed


class ReadSuffixes:
    def __init__(self, calls: CalledRuns, cursors: Cursors, miscalls: Miscalls) -> None:
        """The reads from the cursors on."""
        cursors = cursors.at_most(min(_MAX_READS, _MAX_CELLS // len(calls.order)))
        self.calls = CalledRuns(calls.order, calls.lengths_after(cursors), calls.ends[cursors.rows])
        self.sequences = calls.sequences(cursors)
        self.miscalls = miscalls
        self._start_flows = cursors.flows
        # The compressed reads, end to end: the row, flow and base of every called run.
        self._rows, self._flows = np.divmod(np.flatnonzero(self.calls.lengths > 0), len(calls.order))
        self._bases = calls.order_codes[self._flows]
        self.seed_runs = _SEED_RUNS if len(self._rows) < _LONG_READ_RUNS * len(cursors.rows) else _LONG_SEED_RUNS

    def __len__(self) -> int:
        return len(self.calls)

    def inserts(self, adapter: str) -> pl.Series:
        """For each read, what precedes the adapter's first bases, or null if it does not hold them exactly."""
        return self.sequences.str.extract(f"^(.*?){adapter[:_ADAPTER_PROBE]}")

    def seed_hits(self, seed: str) -> SeedHits:
        """The first occurrence in each read of a homopolymer-compressed seed."""
        codes = encode(seed)
        hits = np.flatnonzero(self._bases[: max(0, len(self._bases) - len(codes) + 1)] == codes[0])
        for offset, code in enumerate(codes[1:], 1):
            hits = hits[self._bases[hits + offset] == code]
        hits = hits[self._rows[hits] == self._rows[hits + len(codes) - 1]]
        rows, firsts = np.unique(self._rows[hits], return_index=True)
        used = np.ones(len(rows), np.int64)
        first_run, second_run = (Cursors(rows, self._flows[hits[firsts] + run], used) for run in (0, 1))
        # Lengths are told by the second run, or reads whose first is a miscall would pass for a length of their own.
        balanced = first_run.take(_downsample_largest(second_run.flows - self._start_flows[rows]))
        return SeedHits(balanced.at_most(_LEFT_VOTERS), second_run.at_most(_RIGHT_VOTERS), len(rows))

    def _seed_codes(self) -> NDArray[np.int32]:
        """A positive code for the seed that begins at each run, or 0 where it would reach into the next read."""
        count = max(0, len(self._bases) - self.seed_runs + 1)
        codes = self._bases[:count].astype(np.int32)
        digits = np.maximum(np.diff(self._bases) & 3, 1) - 1  # in base 3, since neighbouring runs differ
        for offset in range(self.seed_runs - 1):
            codes *= 3
            codes += digits[offset : offset + count]
        return (codes + 1) * (self._rows[:count] == self._rows[self.seed_runs - 1 :])

    def commonest_moving_seed(self) -> str:
        """The seed that most reads hold, not counting those that have it at its commonest distance from the start.

        An abundant RNA or an amplicon has each seed at one distance, but an adapter follows inserts of many lengths.
        """
        codes = self._seed_codes()
        counts = np.bincount(codes, minlength=1)
        counts[0] = 0
        common = np.flatnonzero(counts >= MIN_VOTERS)
        common = common[np.argsort(-counts[common], kind="stable")[:_MAX_SEEDS]]
        if not len(common):
            return ""
        ranks = np.full(len(counts), -1, np.int16)
        ranks[common] = np.arange(len(common))
        hits = np.flatnonzero(ranks[codes] >= 0)
        seeds, rows = ranks[codes[hits]].astype(np.int64), self._rows[hits]
        distances, span = self._flows[hits] - self._start_flows[rows], len(self.calls.order) + 1
        by_distance = np.bincount(seeds * span + distances, minlength=len(common) * span).reshape(-1, span)
        holds = np.zeros((len(common), len(self)), np.bool_)
        holds[seeds, rows] = True
        best = (np.count_nonzero(holds, axis=1) - by_distance.max(1)).argmax()
        return compress_homopolymers(decode(self._bases[hits[(seeds == best).argmax()] :][: self.seed_runs]))

    def is_small_rna(self, adapter: str) -> bool:
        """Whether many reads soon reach the adapter, or without one their end, and not all of them are dimers."""
        lengths = (self.inserts(adapter).drop_nulls() if adapter else self.sequences).str.len_bytes().to_numpy()
        short = lengths[lengths <= MAX_SMALL_RNA]
        min_short = _MIN_SHORT_SHARE * len(self) * self.miscalls.error_free(_ADAPTER_PROBE if adapter else 0)
        rnas = np.count_nonzero(short >= MIN_SMALL_RNA)
        return bool(len(short) >= min_short and rnas >= max(1, _MIN_RNA_SHARE * len(short)))
