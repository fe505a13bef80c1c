"""Fitting the geometric-tail distribution to intron lengths."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flatengine.core.arrays import FloatArray
from flatengine.introns.lengths import DEFAULT_PRIOR, IntronLengths, log_geometric
from flatengine.introns.smoothing import smooth

_SMOOTHINGS = 2.0 ** np.arange(-4, 7)
_PRIOR_WEIGHTS = 2.0 ** np.arange(1, 9)  # in introns
_MOST_COMPONENTS = 5
_BINS_PER_DOUBLING = 12


def fit_intron_lengths(
    lengths: ArrayLike,
    weights: ArrayLike | None = None,
    prior: IntronLengths = DEFAULT_PRIOR,
    tail_components: int | None = None,
) -> IntronLengths:
    """A weight is a number of introns, or the chance that one is real. A tail of one component is the paper's.

    `prior` counts as a few more introns, so that no length is impossible. Held-out likelihood sets how many, and C.
    """
    lengths = np.asarray(lengths, np.int64)
    weights = np.ones(len(lengths)) if weights is None else np.asarray(weights, np.float64)
    real = (lengths > 0) & (weights > 1e-9)
    if not real.any():
        return prior
    short, long = real & (lengths < prior.cutoff), real & (lengths >= prior.cutoff)
    counts = np.bincount(lengths[short], weights[short], prior.cutoff).astype(np.float64)
    introns = float(weights[real].sum())
    constant, prior_weight = _best_smoothing(counts, introns, prior)
    tail_counts, tail_means = fit_tail(lengths[long] - prior.cutoff, weights[long], tail_components)
    head = smooth(counts, constant)[0] + prior_weight * np.array(prior.head)
    tail_counts = np.append(tail_counts, prior_weight * np.array(prior.tail_weights))
    total = introns + prior_weight
    return IntronLengths(
        tuple((head / total).tolist()),
        tuple((tail_counts / total).tolist()),
        (*tail_means.tolist(), *prior.tail_means),
        constant,
        introns,
    )


def held_out_counts(counts: FloatArray, constant: float) -> FloatArray:
    """The smoothed count at each length when one intron of that length is left out."""
    smoothed, peaks = smooth(counts, constant)
    return np.maximum(smoothed - peaks, 0) + smooth(np.maximum(counts - 1, 0), constant)[1]


def _best_smoothing(counts: FloatArray, introns: float, prior: IntronLengths) -> tuple[float, float]:
    """The C and the prior's weight under which each intron is best foretold by all the others."""
    seen = np.flatnonzero(counts)
    others, long = max(introns - 1, 0), introns - counts.sum()
    tail = long * np.log(max(long - 1, 0) + _PRIOR_WEIGHTS * sum(prior.tail_weights))
    shared = tail - introns * np.log(others + _PRIOR_WEIGHTS)
    added = np.outer(_PRIOR_WEIGHTS, prior.probabilities(seen)) + 1e-300
    scores = [np.log(held_out_counts(counts, each)[seen] + added) @ counts[seen] + shared for each in _SMOOTHINGS]
    # From the end, so that a tie (as for a lone intron) goes to the smoothest curve.
    row, column = np.unravel_index(np.argmax(np.flip(scores)), np.shape(scores))
    return float(_SMOOTHINGS[-1 - row]), float(_PRIOR_WEIGHTS[-1 - column])


def fit_tail(excess: NDArray[np.int64], weights: FloatArray, components: int | None) -> tuple[FloatArray, FloatArray]:
    """Each geometric's number of introns and mean. Without `components`, the information criterion counts them."""
    if not len(excess):
        return np.empty(0), np.empty(0)
    # Narrow bins, each at its own mean, make the cost independent of the number of introns.
    bins = np.unique((np.log2(excess + 1) * _BINS_PER_DOUBLING).astype(int), return_inverse=True)[1]
    counts = np.bincount(bins, weights).astype(np.float64)
    centres = np.bincount(bins, weights * excess) / counts
    sizes = [components] if components else range(1, _MOST_COMPONENTS + 1)
    fits = [_mixture(centres, counts, size) for size in sizes]
    price = np.log(max(counts.sum(), 3))
    return max(fits, key=lambda fit: fit[0] - price * len(fit[1]))[1:]


def _mixture(excess: FloatArray, counts: FloatArray, size: int) -> tuple[float, FloatArray, FloatArray]:
    """Log-likelihood, sizes and means of a mixture of geometrics, by EM."""
    means = max(np.average(excess, weights=counts), 1) * 3.0 ** (np.arange(size) - (size - 1) / 2)
    sizes = np.full(size, counts.sum() / size)
    likelihood = -np.inf
    for _ in range(500):
        joint = np.log(sizes / counts.sum())[:, None] + log_geometric(excess, means[:, None])
        marginal = np.logaddexp.reduce(joint, axis=0)
        shares = np.exp(joint - marginal) * counts + 1e-300
        sizes = shares.sum(axis=1)
        means = np.maximum(shares @ excess / sizes, 1)
        previous, likelihood = likelihood, float(marginal @ counts)
        if likelihood - previous < 0.01:
            break
    return likelihood, sizes, means
