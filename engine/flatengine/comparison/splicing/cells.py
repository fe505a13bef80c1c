"""A logistic model of a share by batch and group, fitted to weighted counts.

The counts of each batch are a 2 × 2 table of forms by groups, and all tables have one odds ratio. Arrays of cells have
the shape (group, batch, event).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from flatengine.core.arrays import FloatArray

_TINY = 1e-9  # fragments, in place of none
_MAX_LOG_ODDS = 12  # of a change from nothing, whose estimate is infinite
_NEWTON_STEPS = 3  # from Mantel and Haenszel's estimate. Measured: more change no deviance by 0.01.
# Of a cell that has one form alone. Measured on simulated counts: at 0.25 the spread of paired samples is understated.
_MIN_INFORMATION = 0.01


class Cells(NamedTuple):
    included: FloatArray
    excluded: FloatArray

    @property
    def totals(self) -> FloatArray:
        return self.included + self.excluded + _TINY

    def deviance_from(self, shares: FloatArray) -> FloatArray:
        """-2 ln of the binomial likelihood, by event."""
        return -2 * (xlogy(self.included, shares) + xlogy(self.excluded, 1 - shares)).sum(axis=(0, 1))

    def unchanged_shares(self) -> FloatArray:
        return _inside(self.included.sum(axis=0) / self.totals.sum(axis=0))

    def fitted_shares(self) -> FloatArray:
        included, excluded, totals = self.included, self.excluded, self.totals
        if included.shape[1] == 1:
            return _inside(included / totals)
        rising, falling = (included[::-1] * excluded / totals.sum(axis=0)).sum(axis=1) + _TINY
        log_odds = np.log(rising / falling).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        for _ in range(_NEWTON_STEPS):
            shares = self._shares_at(np.exp(log_odds))
            step = (included[1] - shares[1] * totals[1]).sum(axis=0) / _of_change(totals * shares * (1 - shares))
            log_odds = (log_odds + step.clip(-1, 1)).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        return self._shares_at(np.exp(log_odds))

    def score_statistic(self) -> FloatArray:
        """Cochran, Mantel and Haenszel's χ² for a change."""
        totals, shares = self.totals, self.unchanged_shares()
        sizes = totals.sum(axis=0)
        excess = (self.included[1] - shares * totals[1]).sum(axis=0)
        variances = totals.prod(axis=0) * shares * (1 - shares) / np.maximum(sizes - 1, sizes / 2)
        return excess**2 / (variances.sum(axis=0) + _TINY)

    def log_information(self, shares: FloatArray) -> FloatArray:
        """ln of the determinant of Fisher's information on the model's parameters."""
        cells = self.totals * shares * (1 - shares) + _MIN_INFORMATION
        return np.log(cells.sum(axis=0)).sum(axis=0) + np.log(_of_change(cells))

    def pooled_over_batches(self) -> tuple[FloatArray, FloatArray]:
        """Each group's share, and the fragments that it is worth. Both groups give a batch the same weight, that of
        Mantel and Haenszel, so that their difference owes nothing to the batches."""
        totals = self.totals
        weights = totals.prod(axis=0) / totals.sum(axis=0)
        weights /= weights.sum(axis=0)
        return (weights * self.included / totals).sum(axis=1), 1 / (weights**2 / totals).sum(axis=1)

    def _shares_at(self, odds_ratio: FloatArray) -> FloatArray:
        """Of the tables that have this odds ratio and the observed margins. One cell is the root of a quadratic."""
        (control, treated), included = self.totals, self.included.sum(axis=0)
        linear = control - included + odds_ratio * (treated + included)
        constant = odds_ratio * treated * included
        root = np.sqrt(np.maximum(linear**2 - 4 * (odds_ratio - 1) * constant, 0))
        cell = 2 * constant / np.maximum(linear + root, _TINY**2)
        return _inside(np.stack([(included - cell) / control, cell / treated]))


def _inside(shares: FloatArray) -> FloatArray:
    return shares.clip(_TINY, 1 - _TINY)


def _of_change(information: FloatArray) -> FloatArray:
    """What the cells' information leaves for the odds ratio, once the batches' levels are fitted."""
    return (information.prod(axis=0) / information.sum(axis=0)).sum(axis=0) + _TINY
