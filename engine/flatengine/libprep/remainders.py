"""What is left of the sampled reads after all that precedes the insert, searchable despite miscalls."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import decode, encode
from flatengine.libprep.calls import Calls, Cursors
from flatengine.libprep.consensus import MIN_VOTERS, Noise

SHORTEST_RNA, LONGEST_RNA = 15, 60  # bases
_MAX_READS = 3_000
_MAX_CELLS = 1_000_000
_CANDIDATE_SEEDS = 300
_LEFT_VOTERS, _RIGHT_VOTERS = 1_500, 600


def runs_of(sequence: str) -> str:
    """One base for each homopolymer, which is all that most miscalls leave intact."""
    return re.sub(r"(.)\1+", r"\1", sequence)


def _equal_shares(groups: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of no more members of any group than the fourth largest has."""
    by_group = np.argsort(groups, kind="stable")
    ranks = np.arange(len(groups)) - groups[by_group].searchsorted(groups[by_group])
    return by_group[ranks < max(2 * MIN_VOTERS, np.sort(np.bincount(groups, minlength=4))[-4])]


@dataclass(frozen=True)
class Anchors:
    """Where to walk from, either way, around a seed."""

    # At its first run. As many reads for each length of insert, lest dimers or an abundant RNA outvote the rest.
    leftward: Cursors
    rightward: Cursors  # at its second run
    reads: int


class Remainders:
    def __init__(self, calls: Calls, cursors: Cursors, noise: Noise) -> None:
        cursors = cursors.at_most(min(_MAX_READS, _MAX_CELLS // len(calls.order)))
        self.calls = Calls(calls.order, calls.beyond(cursors), calls.ends[cursors.rows])
        self.sequences = calls.sequences(cursors)
        self.noise = noise
        self._starts = cursors.flows
        # Of every called run.
        self._rows, self._flows = np.divmod(np.flatnonzero(self.calls.lengths > 0), len(calls.order))
        self._bases = calls.codes[self._flows]
        self.seed_width = 10 if len(self._rows) < 120 * len(cursors.rows) else 12  # long reads hold more by chance

    def __len__(self) -> int:
        return len(self.calls)

    def inserts(self, adapter: str) -> pl.Series:
        """For each read, what precedes the adapter's first bases, or null if they are not called right."""
        return self.sequences.str.extract(f"^(.*?){adapter[:7]}")

    def anchors(self, seed: str) -> Anchors:
        """In the reads that hold all the runs of `seed`."""
        codes = encode(seed)
        places = np.flatnonzero(self._bases[: max(0, len(self._bases) - len(codes) + 1)] == codes[0])
        for offset, code in enumerate(codes[1:], 1):
            places = places[self._bases[places + offset] == code]
        places = places[self._rows[places] == self._rows[places + len(codes) - 1]]
        rows, first = np.unique(self._rows[places], return_index=True)
        places, ones = places[first], np.ones(len(rows), np.int64)
        first_run, second_run = (Cursors(rows, self._flows[places + run], ones) for run in (0, 1))
        # By the second run, or else reads whose first is a miscall would pass for a length of their own.
        balanced = first_run.take(_equal_shares(second_run.flows - self._starts[rows]))
        return Anchors(balanced.at_most(_LEFT_VOTERS), second_run.at_most(_RIGHT_VOTERS), len(rows))

    def _words(self) -> NDArray[np.int32]:
        """A number for the seed that begins at each run, or 0 where it would reach into the next read."""
        count = max(0, len(self._bases) - self.seed_width + 1)
        # Neighbouring runs differ, so each adds a digit in base 3.
        words, turns = self._bases[:count].astype(np.int32), np.maximum(np.diff(self._bases) & 3, 1) - 1
        for offset in range(self.seed_width - 1):
            words *= 3
            words += turns[offset : offset + count]
        return (words + 1) * (self._rows[:count] == self._rows[self.seed_width - 1 :])

    def commonest_seed(self) -> str:
        """The runs that most reads hold, not counting the reads with them at their commonest distance."""
        words = self._words()
        counts = np.bincount(words, minlength=1)
        counts[0] = 0
        common = np.flatnonzero(counts >= MIN_VOTERS)
        common = common[np.argsort(-counts[common], kind="stable")[:_CANDIDATE_SEEDS]]
        if not len(common):
            return ""
        ranks = np.full(len(counts), -1, np.int16)
        ranks[common] = np.arange(len(common))
        places = np.flatnonzero(ranks[words] >= 0)
        found, rows, span = ranks[words[places]].astype(np.int64), self._rows[places], len(self.calls.order) + 1
        by_distance = np.bincount(found * span + self._flows[places] - self._starts[rows], minlength=len(common) * span)
        holders = np.zeros((len(common), len(self)), np.bool_)
        holders[found, rows] = True
        best = (np.count_nonzero(holders, axis=1) - by_distance.reshape(-1, span).max(1)).argmax()
        return runs_of(decode(self._bases[places[(found == best).argmax()] :][: self.seed_width]))

    def has_short_inserts(self, adapter: str) -> bool:
        """Whether this is a small-RNA library: most reads reach the adapter or their end soon, and not all at once."""
        lengths = (self.inserts(adapter).drop_nulls() if adapter else self.sequences).str.len_bytes().to_numpy()
        short = lengths[lengths <= LONGEST_RNA]
        most = len(short) >= 0.4 * len(self) * self.noise.survival(7 if adapter else 0)
        return bool(most and np.count_nonzero(short >= SHORTEST_RNA) >= max(1, 0.03 * len(short)))
