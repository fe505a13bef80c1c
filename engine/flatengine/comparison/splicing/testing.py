"""Whether each event's share differs between two groups.

Given the spread ρ between replicates, n fragments of a sample are worth n / (1 + (n - 1) ρ) independent ones, and a
likelihood ratio tests the change. The p-value is that test's, averaged over the posterior of ρ. For normal data the
same recipe gives the moderated t-test of Smyth 2004.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, erfc

from flatengine.comparison.design import Design
from flatengine.comparison.significance import NORMAL_95
from flatengine.comparison.splicing.cells import Cells
from flatengine.comparison.splicing.counts import FormCounts
from flatengine.comparison.splicing.spread import FEW_SPREADS, SPREADS, interpolated, spread_posteriors
from flatengine.core.arrays import FloatArray, IntArray

_COUNTS_AT_ONCE = 50_000  # which stay in the processor's cache
_SPREAD_UNSEEN = 0.01  # by which events are ranked where there are no replicates. A guess.
# An event whose rarer form has a lower share than this can change but little, and gets less of the false discovery
# rate, in proportion. A guess.
_FULL_WEIGHT_SHARE = 0.2


class Changes(NamedTuple):
    """By event. Without replicates the last four are NaN."""

    shares: FloatArray  # of the included form: in the control group, and in the treated
    strength: FloatArray  # the likelihood ratio's statistic
    lows: FloatArray  # the 95% interval of the change in that share
    highs: FloatArray
    p_values: FloatArray
    q_values: FloatArray


class _Counts:
    """Of some events, by sample and event."""

    def __init__(self, included: FloatArray, excluded: FloatArray, design: Design) -> None:
        self._included, self._excluded = included, excluded
        self._cell_of = design.is_treated.astype(int), design.batch_numbers
        self._members = np.zeros((2, design.batch_numbers.max() + 1, len(design.samples)))
        self._members[*self._cell_of, np.arange(len(design.samples))] = 1

    def cells(self, spread: float | FloatArray) -> Cells:
        worth = 1 / (1 + np.maximum(self._included + self._excluded - 1, 0) * spread)
        return Cells(self._members @ (self._included * worth), self._members @ (self._excluded * worth))

    def fit(self, spread: float) -> tuple[FloatArray, FloatArray]:
        """The likelihood ratio's statistic for a change; and the beta-binomial log-likelihood of the spread, adjusted
        for the fitted shares as by Cox and Reid 1987."""
        cells = self.cells(spread)
        shares, size = cells.fitted_shares(), 1 / spread - 1
        ratio = cells.deviance_from(cells.unchanged_shares()) - cells.deviance_from(shares)
        # With few fragments the first is too large where a group lacks a form, and the second where a group is shallow.
        statistic = np.minimum(ratio, cells.score_statistic()).clip(0)
        alpha, beta = shares * size, (1 - shares) * size
        fits = betaln(self._included + alpha[self._cell_of], self._excluded + beta[self._cell_of])
        fits -= betaln(alpha, beta)[self._cell_of]
        return statistic, fits.sum(axis=0) - cells.log_information(shares) / 2


def find_changes(
    counts: FormCounts, worth: FloatArray, totals: FloatArray, strata: IntArray, design: Design
) -> Changes:
    """`worth` turns the counts into independent fragments, of which `totals` are the sums over the samples. Both are
    by form and event. The events of one stratum vary alike."""
    count = len(strata)
    shares, sizes, strength, p_values = np.empty((2, count)), np.empty((2, count)), np.empty(count), np.empty(count)

    def fragments(events: IntArray) -> _Counts:
        included, excluded = counts.of(events) * worth[:, None, events]
        return _Counts(included, excluded, design)

    for number in np.unique(strata):
        events = np.flatnonzero(strata == number)
        parts = np.array_split(events, len(events) * len(design.samples) // _COUNTS_AT_ONCE + 1)
        spreads = np.empty(count)
        spreads[events], strength[events], p_values[events] = _test(map(fragments, parts), design)
        for part in parts:
            shares[:, part], sizes[:, part] = fragments(part).cells(spreads[part]).pooled_over_batches()

    def of_rna(shares: FloatArray) -> FloatArray:
        """From the included form's share of the fragments, which favours a form that is seen at two points."""
        return shares / worth[0] / (shares / worth[0] + (1 - shares) / worth[1])

    if not design.has_replicates:
        return Changes(of_rna(shares), strength, p_values, p_values, p_values, p_values)
    lows, highs = _change_interval(*map(of_rna, (shares, *wilson_interval(shares, sizes))))
    weights = np.minimum(totals.min(axis=0) / totals.sum(axis=0), _FULL_WEIGHT_SHARE)
    return Changes(of_rna(shares), strength, lows, highs, p_values, weighted_q_values(p_values, weights))


def _test(blocks: Iterable[_Counts], design: Design) -> tuple[FloatArray | float, FloatArray, FloatArray | float]:
    """The mean spread, the statistic and the p-value of each event of a stratum."""
    if not design.has_replicates:
        return _SPREAD_UNSEEN, np.concatenate([block.fit(_SPREAD_UNSEEN)[0] for block in blocks]), np.nan
    fits = np.concatenate([[block.fit(spread) for spread in FEW_SPREADS] for block in blocks], axis=2)
    statistics = np.expm1(interpolated(np.log1p(fits[:, 0]))).clip(0)
    posteriors = spread_posteriors(interpolated(fits[:, 1]))
    p_values = (posteriors * erfc(np.sqrt(statistics / 2))).sum(axis=0).clip(max=1)
    return SPREADS @ posteriors, (posteriors * statistics).sum(axis=0), p_values


def _change_interval(shares: FloatArray, lows: FloatArray, highs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """From each group's interval, as by Newcombe 1998."""
    change, below, above = shares[1] - shares[0], shares - lows, highs - shares
    return change - np.hypot(below[1], above[0]), change + np.hypot(above[1], below[0])


def wilson_interval(shares: FloatArray, fragments: FloatArray) -> tuple[FloatArray, FloatArray]:
    middle = shares * fragments + NORMAL_95**2 / 2
    half = NORMAL_95 * np.sqrt(np.maximum(fragments * shares * (1 - shares), 0) + NORMAL_95**2 / 4)
    return (middle - half) / (fragments + NORMAL_95**2), (middle + half) / (fragments + NORMAL_95**2)


def weighted_q_values(p_values: FloatArray, weights: FloatArray) -> FloatArray:
    """Benjamini and Hochberg's, weighted as by Genovese et al. 2006. None is below its p-value."""
    scaled = p_values * weights.sum() / weights
    order = scaled.argsort(kind="stable")
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate((scaled[order] / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q_values.clip(p_values, 1)
