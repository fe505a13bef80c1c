"""The insert size, and the gap between the mates. Lou et al. 2011, Methods: Algorithm.

A pair's span is the distance between its mates' outer ends, less the introns within the mates. In the paper its
distribution is g ∗ δ: the normal distribution of insert sizes, convolved with that of intron lengths. Here it is

    w₀ g + w₁ (g ∗ δ) + w₂ (g ∗ δ ∗ δ) + w₃ (g ∗ δ ∗ δ ∗ δ)

where wₙ, the share of pairs with n introns between the mates, is fitted by EM. Real insert sizes are skewed, so g is
a mixture of normals, whose number the Bayesian information criterion (BIC) chooses. It gives the likelihood's
`mate_gap`. All lengths are in bases.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.numerics import normal_density, repeated_convolutions
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.records import EXACT_LENGTHS, LENGTH_STEP, LENGTH_TABLE_SIZE
from flatengine.placer.summary import InsertSize, Normal

# Until a sample's own is fitted, and where it has too few pairs. A guess: broad enough for most libraries.
DEFAULT_INSERT_SIZE = InsertSize(mean=250.0, deviation=120.0, observed={}, intron_shares=(0.7, 0.24, 0.05, 0.01))

# For the outliers, which the fit leaves out, this share of g is a normal so many times as wide as the rest. A guess.
_WIDE_SHARE = 0.02
_WIDE_FACTOR = 3.0
_OUTLIER_PROBABILITY = 1e-7  # added to g at every length under EXACT_LENGTHS. A guess.
_MIN_PROBABILITY = 1e-14  # of any span. A guess: above the rounding errors of the FFT.

_MIN_PAIRS = 30  # for a fit. A guess.
_OUTLIER_RANGES = 3  # interquartile ranges beyond a quartile. A guess; the paper too drops outliers, as BWA does.
_MIN_DEVIATION = 5.0  # A guess.
_MAX_NORMALS = 4  # Measured on four real libraries, by held-out likelihood: more gain under 0.001 nats for a pair.
_MAX_MIXTURE_ROUNDS, _MIXTURE_TOLERANCE = 300, 0.02  # EM ends when a round gains so few nats. A guess.
_EM_ROUNDS = 30  # A guess.
_SHARE_PSEUDOCOUNTS = 10  # pairs with the default shares of introns. A guess.

# The length that each slot of a table by length stands for: itself, or the middle of its step.
SLOT_LENGTHS = np.append(
    np.arange(EXACT_LENGTHS),
    EXACT_LENGTHS + LENGTH_STEP // 2 + LENGTH_STEP * np.arange(LENGTH_TABLE_SIZE - EXACT_LENGTHS),
)
_SLOT_STARTS = SLOT_LENGTHS - np.where(SLOT_LENGTHS < EXACT_LENGTHS, 0, LENGTH_STEP // 2)


def slots_of(lengths: IntArray) -> IntArray:
    return _SLOT_STARTS.searchsorted(lengths, "right") - 1


def gap_tables(insert: InsertSize, introns: IntronLengths) -> FloatArray:
    """g, g ∗ δ, g ∗ δ ∗ δ, ...: the probability of a span, by the number of introns between the mates and by slot."""
    tables = _convolved(insert.mean, insert.deviation, insert.components, introns, len(insert.intron_shares))
    return np.maximum(tables, _MIN_PROBABILITY)


@lru_cache(maxsize=2)  # a run asks several times for the default insert size's, and twice for each sample's
def _convolved(
    mean: float, deviation: float, components: tuple[Normal, ...], introns: IntronLengths, count: int
) -> list[FloatArray]:
    """Short spans are convolved base by base. Long ones are in steps, with each length at its nearest multiple."""
    lengths = np.arange(2 * EXACT_LENGTHS)
    fine_inserts = (1 - _WIDE_SHARE) * InsertSize(mean, deviation, {}, (), components).density(lengths)
    fine_inserts += _OUTLIER_PROBABILITY * (lengths < EXACT_LENGTHS - 1)
    fine_inserts += _WIDE_SHARE * normal_density(lengths, mean, _WIDE_FACTOR * deviation)
    fine_introns = introns.probabilities(lengths)

    steps = LENGTH_STEP * np.arange(SLOT_LENGTHS[-1] // LENGTH_STEP + 2)
    nearest = (lengths + LENGTH_STEP // 2) // LENGTH_STEP
    coarse_inserts = np.bincount(nearest, fine_inserts, len(steps)).astype(float)
    coarse_introns = introns.probabilities(steps) * LENGTH_STEP
    coarse_introns[: nearest[-1]] = np.bincount(nearest, fine_introns)[:-1]

    fine_spans = repeated_convolutions(fine_inserts, fine_introns)
    coarse_spans = repeated_convolutions(coarse_inserts, coarse_introns)
    return [
        np.append(fine[:EXACT_LENGTHS], np.interp(SLOT_LENGTHS[EXACT_LENGTHS:], steps, coarse) / LENGTH_STEP)
        for fine, coarse in islice(zip(fine_spans, coarse_spans, strict=True), count)
    ]


def fit_insert_size(sizes: IntArray, spans: IntArray, introns: IntronLengths) -> InsertSize:
    """g and the shares wₙ, from unique pairs' insert `sizes`, and the `spans` of those whose mates leave a gap.

    g is fitted to the regular pairs, which lie not far outside the quartiles (Lou et al. 2011, Results:
    Insert-size distribution).
    """
    if len(sizes) < _MIN_PAIRS:
        return DEFAULT_INSERT_SIZE
    low, high = np.percentile(sizes, [25, 75])
    margin = _OUTLIER_RANGES * (high - low)
    regular = sizes[(sizes >= low - margin) & (sizes <= min(high + margin, EXACT_LENGTHS))]
    if len(regular) < _MIN_PAIRS:
        return DEFAULT_INSERT_SIZE
    distinct, counts = np.unique(regular, return_counts=True)
    insert = replace(
        DEFAULT_INSERT_SIZE,
        mean=float(regular.mean()),
        deviation=max(float(regular.std()), _MIN_DEVIATION),
        observed=dict(zip(distinct.tolist(), counts.tolist(), strict=True)),
        components=_fit_shape(distinct, counts),
    )
    return replace(insert, intron_shares=_fit_intron_shares(insert, spans, introns))


def _fit_shape(sizes: IntArray, counts: IntArray) -> tuple[Normal, ...]:
    """From `counts` pairs of each size. By BIC, each further normal must gain 3/2 ln(pairs) nats."""
    fits = [_fit_normals(sizes, counts, number) for number in range(1, _MAX_NORMALS + 1)]
    return max(fits, key=lambda fit: fit[0] - 1.5 * np.log(counts.sum()) * len(fit[1]))[1]


def _fit_normals(sizes: IntArray, counts: IntArray, number: int) -> tuple[float, tuple[Normal, ...]]:
    """A mixture of so many normals by EM, and its log-likelihood. Each starts from an equal slice of the pairs."""
    edges, above = np.linspace(0, counts.sum(), number + 1)[:, None], counts.cumsum()
    expected = np.maximum(np.minimum(edges[1:], above) - np.maximum(edges[:-1], above - counts), 0)
    log_likelihood = -np.inf
    for _ in range(_MAX_MIXTURE_ROUNDS):
        pairs = expected.sum(axis=1, keepdims=True)
        means = expected @ sizes[:, None] / pairs
        variances = (expected * (sizes - means) ** 2).sum(axis=1, keepdims=True) / pairs
        shares, deviations = pairs / counts.sum(), np.maximum(np.sqrt(variances), _MIN_DEVIATION)
        joint = shares * normal_density(sizes, means, deviations) + _MIN_PROBABILITY
        expected = joint / joint.sum(axis=0) * counts
        previous, log_likelihood = log_likelihood, float(np.log(joint.sum(axis=0)) @ counts)
        if log_likelihood - previous < _MIXTURE_TOLERANCE:
            break
    return log_likelihood, tuple(Normal(*row) for row in np.hstack([shares, means, deviations]).tolist())


def _fit_intron_shares(insert: InsertSize, spans: IntArray, introns: IntronLengths) -> tuple[float, ...]:
    """EM for the weights of a mixture whose components are fixed. Those of `insert` are the start and the prior."""
    slots, counts = np.unique(slots_of(spans), return_counts=True)
    likelihoods = gap_tables(insert, introns)[:, slots]
    shares = np.array(insert.intron_shares)
    pseudocounts = _SHARE_PSEUDOCOUNTS * shares
    for _ in range(_EM_ROUNDS):
        joint = shares[:, None] * likelihoods
        shares = (joint / joint.sum(axis=0) @ counts + pseudocounts) / (len(spans) + _SHARE_PSEUDOCOUNTS)
    return tuple(shares.tolist())
