"""Naming the samples whose counts are like those of another group, or like those of none."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from flatengine.comparison.soundness.likeness import Likeness
from flatengine.comparison.soundness.outliers import DEVIATIONS, MAJORITY, Finding, Peers
from flatengine.core.arrays import FloatArray

# These are guesses, checked on the experiments of docs/benchmarks.md. Distances are squares.
_MIN_FEATURES = 20  # abundant ones, for distances that mean anything
_MIN_DISTANCE = 0.01  # 10% in each count; added to every distance, since replicates that close are all alike
_SWAPPED = 2  # times the distance to another group, at which that to its own names a sample
_UNLIKE = 4  # times the distance between replicates
_FAR_UNLIKE = 16  # the same, for a sample that is still nearer to its own group than to any other by _SWAPPED

Mask = NDArray[np.bool_]


def _padded_distances(likeness: Likeness) -> FloatArray:
    """So that a ratio of two of them owes nothing to the noise of counting."""
    return likeness.distances + _MIN_DISTANCE + DEVIATIONS * likeness.errors


class _Judge:
    def __init__(self, likeness: Likeness, peers: Peers) -> None:
        self._peers = peers
        self._distances = _padded_distances(likeness)
        self._same_group, self._same_batch = (labels[:, None] == labels for labels in (peers.groups, peers.batches))
        np.fill_diagonal(self._same_group, False)
        self._closest = self._distances[self._same_group].min(initial=np.inf)

    def finding(self, sample: int, trusted: Mask) -> tuple[float, Finding] | None:
        """With the sample's distance from its replicates, of which only the `trusted` count."""
        name, group, distances = self._peers.names[sample], self._peers.groups[sample], self._distances[sample]
        others = trusted & self._peers.of(sample)
        replicates = others & self._same_group[sample]
        # Like with like: the distances that are compared are all within batches, or all across them.
        is_within = 2 * (replicates & self._same_batch[sample]).sum() > replicates.sum()
        comparable = others & (self._same_batch[sample] == is_within)
        if not (replicates & comparable).any():
            return None
        own = np.quantile(distances[replicates & comparable], 1 - MAJORITY, method="lower")
        strangers = comparable & ~self._same_group[sample] & (self._peers.groups != "") & bool(group)
        if nearer := self._nearer_group(sample, strangers, own / _SWAPPED):
            reason = "unlike its group, perhaps a swapped label"
            return own, Finding(name, "", reason, f"its counts resemble those of {nearer} more than those of {group}")
        if own < _UNLIKE * self._closest:
            return None
        pairs = self._same_group & (self._same_batch == is_within) & others & others[:, None]
        spreads = [np.median(self._distances[each]) for each in (pairs, pairs & replicates) if each.any()]
        if not spreads or own < _UNLIKE * max(spreads):
            return None
        is_at_home = strangers.any() and not self._nearer_group(sample, strangers, own * _SWAPPED)
        if is_at_home and own < _FAR_UNLIKE * max(spreads):
            return None
        if replicates.sum() == 1 and not self._is_farther(sample, replicates, strangers):
            return None
        whom, times = f"the rest of {group}" if group else "the others", np.sqrt(own / max(spreads))
        evidence = f"its counts differ from {whom} {times:.1f} times as much as replicates do"
        partner = int(replicates.argmax())
        if replicates.sum() == 1 and (other := self._nearer_group(partner, strangers, own / _SWAPPED)):
            evidence += f"; or else {self._peers.names[partner]}, which resembles {other}, has the wrong label"
        return own, Finding(name, "", "unlike its group" if group else "unlike the rest", evidence)

    def _nearer_group(self, sample: int, strangers: Mask, limit: float) -> str:
        distances, groups = self._distances[sample], self._peers.groups
        medians = {
            group: np.quantile(distances[strangers & (groups == group)], 0.5, method="higher")
            for group in dict.fromkeys(groups[strangers & (distances <= limit)])
        }
        return min((group for group in medians if medians[group] <= limit), key=medians.__getitem__, default="")

    def _is_farther(self, sample: int, replicate: Mask, strangers: Mask) -> bool:
        """Of two replicates that disagree, one is at fault only if it is much farther from the other groups too."""
        own, other = self._distances[sample, strangers], self._distances[replicate][:, strangers]
        return bool(strangers.any() and np.median(own) >= _SWAPPED * np.median(other))


def by_counts(likeness: Likeness, peers: Peers) -> Iterator[Finding]:
    """The farthest first. The rest are then judged without it, or a stray would cast doubt on its replicates.

    `peers` are the samples of the likeness.
    """
    if likeness.abundant < _MIN_FEATURES:
        return
    judge, trusted, suspects = _Judge(likeness, peers), peers.are_used.copy(), list(range(len(peers.names)))
    while found := {sample: each for sample in suspects if (each := judge.finding(sample, trusted))}:
        # Two replicates are equally far from each other.
        farthest = max(found, key=lambda sample: (round(found[sample][0], 6), likeness.distances[sample].sum()))
        yield found.pop(farthest)[1]
        trusted[farthest], suspects = False, list(found)


def crossed_pairs(likeness: Likeness, peers: Peers) -> list[tuple[str, str]]:
    """Samples of different groups that resemble each other, where no sample of either group resembles its own.

    That is all that a swap between groups of two shows: it cannot be told which two of the four were swapped.
    `peers` are the samples of the likeness, of which none is left out.
    """
    if likeness.abundant < _MIN_FEATURES:
        return []
    distances, partners = _padded_distances(likeness), {}
    for sample in np.flatnonzero(peers.groups != "").tolist():
        others, is_in_batch = peers.of(sample), peers.batches == peers.batches[sample]
        replicates = others & (peers.groups == peers.groups[sample])
        # A likeness within a batch that holds no replicate is only what a batch is expected to give.
        strangers = others & ~replicates & (~is_in_batch | (replicates & is_in_batch).any())
        nearest = np.where(strangers, distances[sample], np.inf)
        if replicates.any() and _SWAPPED * nearest.min() <= distances[sample, replicates].min():
            partners[sample] = int(nearest.argmin())
    holding = {group for sample, group in enumerate(peers.groups) if sample not in partners}
    pairs = {(min(pair), max(pair)) for pair in partners.items() if holding.isdisjoint(peers.groups[[*pair]])}
    return [(peers.names[one], peers.names[other]) for one, other in sorted(pairs)]
