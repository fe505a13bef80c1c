"""Fitting the noise of flow signals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.matcher.variants.noise.curves import (
    HATS,
    KNOTS,
    NOTHING,
    fit_rates,
    grouped,
    prior_precision,
    scoring_step,
)
from flatengine.matcher.variants.noise.model import (
    CENTRE_TERMS,
    CORRELATION,
    LENGTHS,
    MIN_SPREAD,
    READ_FREEDOM,
    SITE_FREEDOM,
    SPREAD_TERMS,
    STUTTER,
    NoiseModel,
    centre_terms,
    plain,
    spread_terms,
)
from flatengine.reads.flows import FlowEvidence

# How the base and the context act: on an empty flow, on any run, and in proportion to the run.
_SHAPES = np.array([LENGTHS == 0, LENGTHS > 0, np.minimum(LENGTHS, 12) / 4], float).T
# What is expected before any read is seen. A guess, broad enough for 454, Ion and Ultima.
_SPREADS = {FlowEvidence.SIGNALS: 0.07 + 0.035 * LENGTHS, FlowEvidence.PROBABILITIES: 0.04 + 0.025 * LENGTHS}
_SITE_SPREADS = 0.03 + 0.025 * LENGTHS
_SLIPPED_BASES, _SLIPPED_SPREADS = 0.7, 4  # a signal that is further off than both is of another length. A guess.
_MIN_SITE_SPREAD = 0.05  # A guess.
_CENTRE_PRIOR, _LOG_PRIOR = (0.1, 0.06, 0.04), (1.0, 0.25, 0.1)  # as `prior_precision` takes them. A guess.
_CONTEXT_PRIOR = 0.05
_CORRELATION_SITES = 30  # what CORRELATION is worth. A guess.
_MAX_CORRELATION = 0.8
_SHIFTS = np.arange(-4, 5)  # the changes in length that a control may have
_SHIFT_LOG_ODDS = np.log(0.05) * np.abs(_SHIFTS)  # A guess.
_T_VARIANCE = 1.3  # of a mean of the reads, in squared spreads: the inverse of Fisher's information, (ν + 3) / (ν + 1)
_ROUNDS = 5


def _t_weights(squares: FloatArray, freedom: int) -> FloatArray:
    return (freedom + 1) / (freedom + squares)


class _Residuals(NamedTuple):
    within: FloatArray  # by observation: from its group's offset
    spreads: FloatArray
    weights: FloatArray  # the inverse of its variance, and less for an outlier
    offsets: FloatArray  # by group
    variances: FloatArray  # of the offset as it is measured
    site_shares: FloatArray  # the part of that variance that is the site's, and not from having few reads


class _SignalFit:
    """The coefficients are what is added to the expected model: a curve's values at the knots, and then slopes."""

    def __init__(self, seen: NDArray[Any], evidence: FlowEvidence) -> None:
        self._seen, self._evidence, self._groups = seen, evidence, grouped(seen)
        self._centre = np.zeros(len(KNOTS) + _SHAPES.shape[1] * (CENTRE_TERMS - 1))
        self._spread, self._site = np.zeros((2, len(KNOTS) + SPREAD_TERMS))
        self._correlation, self._stutter = CORRELATION, STUTTER

    def model(self) -> NoiseModel:
        (centre, context), (spread, spread_slopes), (site, site_slopes) = (
            np.split(each, [len(KNOTS)]) for each in (self._centre, self._spread, self._site)
        )
        return NoiseModel(
            evidence=self._evidence,
            centres=plain(np.column_stack([HATS @ centre, _SHAPES @ context.reshape(_SHAPES.shape[1], -1)])),
            spreads=plain(_SPREADS[self._evidence] * np.exp(HATS @ spread)),
            site_spreads=plain(np.maximum(_SITE_SPREADS * np.exp(HATS @ site), _MIN_SITE_SPREAD)),
            spread_slopes=plain(spread_slopes),
            site_slopes=plain(site_slopes),
            correlation=self._correlation,
            stutter=plain(self._stutter),
        )

    def _residuals(self, lengths: IntArray) -> _Residuals:
        """If the controls have these lengths."""
        groups = self._groups
        centres, spreads, sites = (
            each[:, 0] for each in self.model().expected(self._seen, lengths[groups.of // 2, None])
        )
        left, weights = self._seen["signal"] - centres, spreads**-2.0
        errors = _T_VARIANCE / (groups.sums(weights) + NOTHING)
        for _ in range(2):
            within = left - groups.means(left, weights)[groups.of]
            weights = _t_weights((within / spreads) ** 2, READ_FREEDOM) / spreads**2
        offsets, variances = groups.means(left, weights), errors + groups.means(sites, weights) ** 2
        return _Residuals(left - offsets[groups.of], spreads, weights, offsets, variances, 1 - errors / variances)

    def _likeliest_lengths(self) -> IntArray:
        found, own = self._residuals(self._groups.lengths), self._groups.lengths[:, None]
        centres = HATS @ self._centre[: len(KNOTS)]
        moves = _SHIFTS + centres[(own + _SHIFTS).clip(0, MAX_RUN)] - centres[own]
        squares = (found.offsets.reshape(-1, 2, 1) - moves[:, None]) ** 2 / found.variances.reshape(-1, 2, 1)
        logs = -(SITE_FREEDOM + 2) / 2 * np.log1p(squares.sum(1) / SITE_FREEDOM) + _SHIFT_LOG_ODDS
        return own[:, 0] + _SHIFTS[np.where(own + _SHIFTS >= 0, logs, -np.inf).argmax(1)]

    def improve(self) -> None:
        true_lengths, groups = self._likeliest_lengths(), self._groups
        found, lengths = self._residuals(true_lengths), true_lengths.clip(0, MAX_RUN).repeat(2)[groups.of]
        squares = found.offsets**2 / found.variances
        site_weights = _t_weights(squares, SITE_FREEDOM)

        # The centres are fitted to each group's offset, and to its reads' departures from that.
        terms = centre_terms(self._seen)[:, 1:]
        design = np.hstack([HATS[lengths], *(shape[lengths, None] * terms for shape in _SHAPES.T)])
        means = groups.column_means(design, found.weights)
        weights = np.append(found.weights, site_weights / found.variances)
        scores = weights * np.append(found.within, found.offsets)
        penalty = prior_precision(_CENTRE_PRIOR, len(self._centre), _CONTEXT_PRIOR)
        design = np.vstack([design - means[groups.of], means])
        self._centre = scoring_step(design, weights, scores, self._centre, penalty)

        design = np.hstack([HATS[lengths], spread_terms(self._seen)])
        penalty = prior_precision(_LOG_PRIOR, len(self._site), 0.5)
        freedom = 1 - 1 / groups.sizes[groups.of]  # a read is nearer to its group's mean than to the truth
        within = (found.within / found.spreads) ** 2 / np.maximum(freedom, 0.5)
        scores = (_t_weights(within, READ_FREEDOM) * within - 1) * freedom
        scores[(found.spreads <= MIN_SPREAD) & (scores < 0)] = 0
        self._spread = scoring_step(design, _T_VARIANCE * freedom, scores, self._spread, penalty)

        shares = found.site_shares
        scores = (site_weights * squares - 1) * shares
        self._site = scoring_step(
            groups.column_means(design, found.weights), shares**2 + shares / 10, scores, self._site, penalty
        )

        has_slipped = np.abs(found.within) > np.maximum(_SLIPPED_BASES, _SLIPPED_SPREADS * found.spreads)
        self._stutter = np.maximum(fit_rates(groups, true_lengths, has_slipped, 2 * STUTTER) / 2, STUTTER)

        plus, minus = (found.offsets * np.sqrt(site_weights * shares / found.variances)).reshape(-1, 2).T
        paired = np.sqrt(shares.reshape(-1, 2).prod(1))
        together = (paired * plus * minus).sum() + CORRELATION * _CORRELATION_SITES
        self._correlation = float(np.clip(together / ((paired**3).sum() + _CORRELATION_SITES), 0, _MAX_CORRELATION))


def fit_signals(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    fit = _SignalFit(seen, evidence)
    for _ in range(_ROUNDS if len(seen) else 0):
        fit.improve()
    return fit.model()
