"""Fitting the geometric-tail distribution to intron lengths. Lou et al. 2011, Methods: Algorithm.

As in the paper, the head is the histogram of the short introns under Burge's Gaussian smoothing, and the tail is fitted
by maximum likelihood. Beyond the paper, the tail is a mixture whose size the Bayesian information criterion (BIC)
chooses, a prior adds pseudocounts, and leave-one-out cross-validation sets both their number and the smoothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.introns.lengths import DEFAULT_PRIOR, IntronLengths, log_geometric

# The values that cross-validation tries: of Burge's C, and of the prior's pseudocounts in introns. A guess.
_SMOOTHINGS = 2.0 ** np.arange(-4, 7)
_PSEUDOCOUNTS = 2.0 ** np.arange(1, 9)
_SMOOTHING_REACH = 5  # standard deviations at which a normal is truncated. A guess: it loses under a millionth.
_MIN_WEIGHT = 1e-9  # an intron that counts for less is left out. A guess.

_MAX_COMPONENTS = 5  # geometrics in the tail. A guess.
_BINS_PER_DOUBLING = 12  # of a long intron's excess over the cut-off. A guess: each bin is 6% wide.
_START_RATIO = 3.0  # between the means of neighbouring components, as EM starts. A guess.
_MAX_EM_ROUNDS = 500  # A guess.
_EM_TOLERANCE = 0.01  # nats; EM ends when a round gains less. A guess.
_TINY = 1e-300  # keeps logarithms and quotients finite


class Smoothed(NamedTuple):
    """By length."""

    counts: FloatArray  # they have the same sum as before smoothing
    own_parts: FloatArray  # the part of each count that comes from the introns of that very length


class _Mixture(NamedTuple):
    log_likelihood: float
    counts: FloatArray  # the introns of each geometric
    means: FloatArray


def fit_intron_lengths(
    lengths: ArrayLike,
    weights: ArrayLike | None = None,
    prior: IntronLengths = DEFAULT_PRIOR,
    tail_components: int | None = None,
) -> IntronLengths:
    """δ from lengths in bases. A weight is a number of introns, or the probability that one is real.

    `prior` is added as pseudocounts, so that no length is impossible. `tail_components=1` gives the paper's tail.
    """
    lengths = np.asarray(lengths, np.int64)
    weights = np.ones(len(lengths)) if weights is None else np.asarray(weights, np.float64)
    used = (lengths > 0) & (weights > _MIN_WEIGHT)
    if not used.any():
        return prior
    short, long = used & (lengths < prior.cutoff), used & (lengths >= prior.cutoff)
    counts = np.bincount(lengths[short], weights[short], prior.cutoff).astype(np.float64)
    introns = float(weights[used].sum())
    smoothing, pseudocounts = _cross_validate(counts, introns, prior)
    tail_counts, tail_means = fit_tail(lengths[long] - prior.cutoff, weights[long], tail_components)
    head = smooth(counts, smoothing).counts + pseudocounts * np.array(prior.head)
    tail_counts = np.append(tail_counts, pseudocounts * np.array(prior.tail_weights))
    total = introns + pseudocounts
    return IntronLengths(
        head=tuple((head / total).tolist()),
        tail_weights=tuple((tail_counts / total).tolist()),
        tail_means=(*tail_means.tolist(), *prior.tail_means),
        smoothing=smoothing,
        introns=introns,
    )


@kernel
def _smooth(counts: FloatArray, smoothing: float, heights: FloatArray, smoothed: Smoothed) -> None:
    """Every array has one value for each length under the cut-off. `heights` is scratch, for half a normal curve."""
    cutoff = len(counts)
    totals, peaks = smoothed.counts, smoothed.own_parts
    for length in range(1, cutoff):
        if counts[length] <= 0:
            continue
        variance = 2 * smoothing * length / counts[length]
        reach = int(min(_SMOOTHING_REACH * math.sqrt(variance), cutoff - 1))
        # The ratios of neighbouring heights form a geometric series, which saves an exponential for each height.
        height = 1.0
        ratio, step = math.exp(-0.5 / variance), math.exp(-1 / variance)
        area = -1.0  # the loop counts the middle twice
        for offset in range(reach + 1):
            heights[offset] = height
            area += height * (2 if offset < length else 1)
            height *= ratio
            ratio *= step
        peaks[length] = counts[length] / area
        for other in range(max(length - reach, 1), length + reach + 1):
            # Reflected at the cut-off, or the curve would sag where it meets the tail.
            totals[min(other, 2 * cutoff - 1 - other)] += peaks[length] * heights[abs(other - length)]
        reflected = 2 * (cutoff - length) - 1  # the offset that is reflected back onto the length itself
        if reflected <= reach:
            peaks[length] *= 1 + heights[reflected]


def smooth(counts: FloatArray, smoothing: float) -> Smoothed:
    """Burge's smoothing: the n introns of length k become a normal with mean k and variance 2Ck / n."""
    smoothed = Smoothed(np.zeros(len(counts)), np.zeros(len(counts)))
    _smooth(counts, smoothing, np.empty(len(counts)), smoothed)
    return smoothed


def held_out_counts(counts: FloatArray, smoothing: float) -> FloatArray:
    """The smoothed count at each length when one intron of that length is left out."""
    smoothed = smooth(counts, smoothing)
    return np.maximum(smoothed.counts - smoothed.own_parts, 0) + smooth(np.maximum(counts - 1, 0), smoothing).own_parts


def _cross_validate(counts: FloatArray, introns: float, prior: IntronLengths) -> tuple[float, float]:
    """The C and the pseudocounts with the highest leave-one-out log-likelihood, Σ ln δ(lᵢ | all introns but i).

    `counts` has the short introns by length, and `introns` counts all. Of a long one, only that it is long is scored.
    """
    seen = np.flatnonzero(counts)
    long = introns - counts.sum()
    tail = long * np.log(max(long - 1, 0) + _PSEUDOCOUNTS * sum(prior.tail_weights))
    shared = tail - introns * np.log(max(introns - 1, 0) + _PSEUDOCOUNTS)  # the terms that do not depend on C
    added = np.outer(_PSEUDOCOUNTS, prior.probabilities(seen)) + _TINY
    scores = [np.log(held_out_counts(counts, each)[seen] + added) @ counts[seen] + shared for each in _SMOOTHINGS]
    # From the end, so that a tie (as for a lone intron) goes to the smoothest curve.
    row, column = np.unravel_index(np.argmax(np.flip(scores)), np.shape(scores))
    return float(_SMOOTHINGS[-1 - row]), float(_PSEUDOCOUNTS[-1 - column])


def fit_tail(excess: IntArray, weights: FloatArray, components: int | None) -> tuple[FloatArray, FloatArray]:
    """Each geometric's number of introns and mean, from the long introns' excess over the cut-off.

    Without `components`, BIC chooses their number: each has two parameters, and so must gain ln(introns) nats.
    """
    if not len(excess):
        return np.empty(0), np.empty(0)
    # Narrow bins, each at its own mean, make the cost independent of the number of introns.
    _, bins = np.unique((np.log2(excess + 1) * _BINS_PER_DOUBLING).astype(int), return_inverse=True)
    counts = np.bincount(bins, weights).astype(np.float64)
    centres = np.bincount(bins, weights * excess) / counts
    sizes = [components] if components else range(1, _MAX_COMPONENTS + 1)
    fits = [_fit_mixture(centres, counts, size) for size in sizes]
    penalty = np.log(max(counts.sum(), 3))  # over one nat, however few the introns
    best = max(fits, key=lambda fit: fit.log_likelihood - penalty * len(fit.means))
    return best.counts, best.means


def _fit_mixture(excess: FloatArray, counts: FloatArray, components: int) -> _Mixture:
    """A mixture of geometrics by EM, from `counts` introns at each `excess`."""
    steps = np.arange(components) - (components - 1) / 2
    means = max(np.average(excess, weights=counts), 1) * _START_RATIO**steps
    introns = np.full(components, counts.sum() / components)
    log_likelihood = -np.inf
    for _ in range(_MAX_EM_ROUNDS):
        joint = np.log(introns / counts.sum())[:, None] + log_geometric(excess, means[:, None])
        marginal = np.logaddexp.reduce(joint, axis=0)
        expected = np.exp(joint - marginal) * counts + _TINY
        introns = expected.sum(axis=1)
        means = np.maximum(expected @ excess / introns, 1)
        previous, log_likelihood = log_likelihood, float(marginal @ counts)
        if log_likelihood - previous < _EM_TOLERANCE:
            break
    return _Mixture(log_likelihood, introns, means)
