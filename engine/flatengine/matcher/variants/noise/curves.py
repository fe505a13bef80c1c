"""Smooth curves over the length of a run, fitted to the controls."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.matcher.variants.noise.model import LENGTHS

KNOTS = np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 17, MAX_RUN])  # each curve is straight between these lengths
HATS = np.array([np.interp(LENGTHS, KNOTS, row) for row in np.eye(len(KNOTS))]).T
NOTHING = 1e-9
_RATE_PRIOR = (3.0, 0.5, 0.1)  # as `prior_precision` takes it. A guess.
_MAX_RATE = 0.3
_ROUNDS = 10


def prior_precision(deviations: tuple[float, float, float], size: int = len(KNOTS), deviation: float = 1) -> FloatArray:
    """The prior precision of a curve's values at the knots, and of further coefficients up to `size`.

    `deviations` are the standard deviations of its value at length 0, of each slope, and of each change in slope."""
    level, slope, bend = deviations
    slopes = np.diff(np.eye(len(KNOTS)), axis=0) / np.diff(KNOTS)[:, None]
    rows = np.vstack([np.eye(len(KNOTS))[:1] / level, slopes / slope, np.diff(slopes, axis=0) / bend])
    precision = np.eye(size) / deviation**2
    precision[: len(KNOTS), : len(KNOTS)] = rows.T @ rows
    return precision


def scoring_step(
    design: FloatArray, weights: FloatArray, scores: FloatArray, old: FloatArray, penalty: FloatArray
) -> FloatArray:
    """One step of Fisher's scoring, for a penalised linear predictor."""
    return old + np.linalg.solve((design.T * weights) @ design + penalty, design.T @ scores - penalty @ old)


class Groups(NamedTuple):
    """The observations of one control on one strand make a group. Groups 2i and 2i + 1 are of control i."""

    of: IntArray  # each observation's
    sizes: FloatArray
    lengths: IntArray  # each control's, in the reference

    def sums(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.of, values, len(self.sizes)).astype(float)

    def means(self, values: FloatArray, weights: FloatArray) -> FloatArray:
        return self.sums(values * weights) / (self.sums(weights) + NOTHING)

    def column_means(self, table: FloatArray, weights: FloatArray) -> FloatArray:
        shares = weights / self.sums(weights)[self.of]
        return np.column_stack([self.sums(column * shares) for column in table.T])


def grouped(seen: NDArray[Any]) -> Groups:
    _, firsts, sites = np.unique(seen["key"], return_index=True, return_inverse=True)
    of = 2 * sites + seen["reverse"]
    return Groups(
        of, np.bincount(of, minlength=2 * len(firsts)).astype(float), seen["lengths"][firsts, 0].astype(np.int64)
    )


def fit_rates(groups: Groups, lengths: IntArray, happens: NDArray[Any], usual: FloatArray) -> FloatArray:
    """How often something happens to a read, by the length of its run. `lengths` are the controls'."""
    own, events, curve = lengths.clip(0, MAX_RUN).repeat(2), groups.sums(happens), np.zeros(len(KNOTS))
    for _ in range(_ROUNDS):
        expected = groups.sizes * np.minimum(usual * np.exp(HATS @ curve), _MAX_RATE)[own]
        weights = 1 / (1 + np.maximum(expected, events))  # as for a negative binomial, since sites differ
        information = weights * np.maximum(expected, events / 2)
        curve = scoring_step(HATS[own], information, weights * (events - expected), curve, prior_precision(_RATE_PRIOR))
    return np.minimum(usual * np.exp(HATS @ curve), _MAX_RATE)
