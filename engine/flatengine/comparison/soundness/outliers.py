"""Naming the samples whose measures are unlike the rest.

A sample is judged against its peers: those that are not left out. What its group or its batch shares is no fault of
its own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.comparison.soundness.measures import Limit, Measure
from flatengine.core.arrays import FloatArray
from flatengine.samples.table import Sample

# These are guesses, checked on the experiments of docs/benchmarks.md.
MAJORITY = 2 / 3  # of the peers, that a sample must lie beyond. Above a half, so that hidden groups are not named.
DEVIATIONS = 4  # by which it must also exceed the noise of counting, and the spread of the peers
_MIN_FOR_SPREAD = 5  # peers
_MAD_TO_DEVIATION = 1.4826


class Finding(NamedTuple):
    sample: str
    column: str  # the measure that shows it; empty where the counts do
    reason: str  # a few words on the likely cause
    evidence: str  # a clause with the numbers

    def __str__(self) -> str:
        return f"{self.reason} ({self.evidence})"


class Peers:
    def __init__(self, samples: Sequence[Sample], left_out: Sequence[str]) -> None:
        self.names = [each.name for each in samples]
        self.groups = np.array([each.group for each in samples], object)
        self.batches = np.array([each.batch for each in samples], object)
        self.are_used = np.array([name not in left_out for name in self.names])

    def of(self, sample: int) -> NDArray[np.bool_]:
        return self.are_used & (np.arange(len(self.names)) != sample)


def _scaled(measure: Measure, values: FloatArray) -> FloatArray:
    """Logarithms, or for shares those of the odds."""
    if measure.kind == "share":
        return np.log((values + 1e-3) / (1.001 - values))
    return np.log(np.maximum(values, 1))


def _spread(scaled: FloatArray, groups: np.ndarray) -> float:
    """The standard deviation within groups, which a few outliers do not move."""
    pairs = np.triu(groups[:, None] == groups, 1)
    if len(scaled) < _MIN_FOR_SPREAD or pairs.sum() < _MIN_FOR_SPREAD:
        return 0
    return _MAD_TO_DEVIATION * float(np.median(np.abs(scaled[:, None] - scaled)[pairs])) / np.sqrt(2)


def _peers_beyond(
    measure: Measure, limit: Limit, values: FloatArray, reads: FloatArray, sample: int, spread: float
) -> NDArray[np.bool_]:
    """The samples that this one lies beyond by the limit."""
    scaled, difference = _scaled(measure, values), limit.side * (values[sample] - values)
    noise = np.zeros(len(values))
    if measure.kind == "share":
        middle = (values[sample] + values) / 2
        noise = np.sqrt(middle * (1 - middle) * (1 / max(reads[sample], 1) + 1 / np.maximum(reads, 1)))
    is_far = limit.side * (scaled[sample] - scaled) >= max(np.log(limit.ratio), DEVIATIONS * spread)
    return is_far & (difference >= np.maximum(limit.difference, DEVIATIONS * noise))


def by_measure(measure: Measure, values: FloatArray, reads: FloatArray, peers: Peers) -> Iterator[Finding]:
    """`values` are NaN where a sample has none. `reads` has the number that each rests on."""
    known = ~np.isnan(values)
    for limit, sample in ((limit, sample) for limit in measure.limits for sample in np.flatnonzero(known).tolist()):
        others = peers.of(sample) & known
        replicates = others & (peers.groups == peers.groups[sample])
        batch = others & (peers.batches == peers.batches[sample])
        if not _peers_beyond(measure, limit, values, reads, sample, 0)[others].any():  # which saves the spread
            continue
        spread = _spread(_scaled(measure, values[others]), peers.groups[others])
        beyond = _peers_beyond(measure, limit, values, reads, sample, spread)
        if batch.any() and beyond[batch].mean() < 0.5:
            continue
        if not limit.is_technical and (not replicates.any() or others.sum() < 2):
            continue
        if replicates.sum() > 1 and beyond[replicates].mean() >= MAJORITY:
            against, whom = replicates, "its group" if peers.groups[sample] else "the others"
        elif beyond[others].mean() >= MAJORITY and (beyond[replicates].any() or not replicates.any()):
            against, whom = others, "the others"
        else:
            continue
        own, usual = measure.text(values[sample]), measure.text(float(np.median(values[against & beyond])))
        evidence = f"{measure.title}: {own}, against {usual} in {whom}"
        yield Finding(peers.names[sample], measure.column, limit.reason, evidence)


def by_strandedness(kinds: Sequence[str | None], peers: Peers) -> Iterator[Finding]:
    """A whole group or batch of another kind is not named."""
    own, known = np.array(kinds, object), np.array([kind is not None for kind in kinds])
    for sample in np.flatnonzero(known).tolist():
        others = peers.of(sample) & known
        usual, count = Counter(own[others]).most_common(1)[0] if others.any() else (own[sample], 0)
        alike = [others & (labels == labels[sample]) for labels in (peers.groups, peers.batches)]
        is_shared = any(each.any() and (own[each] == own[sample]).all() for each in alike)
        if usual != own[sample] and count >= max(MAJORITY * others.sum(), 2) and not is_shared:
            evidence = f"{own[sample]}, where the others are {usual}"
            yield Finding(peers.names[sample], "sense", "another strandedness", evidence)
