"""How a run's signals vary from site to site and from read to read, learnt from the run's own controls.

    signal = centre(length, base, context) + site's offset on that strand + read's noise

Both of the last have heavy tails. The offset is what makes thirty reads of one strand worth less than thirty
independent ones. For base calls the signal is hidden, and only its rounding is seen.

The controls are chosen without regard to their reads, and each is fitted at the length that its reads support, so
the sample's own variants are not learnt as noise.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.matcher.variants.observations import OBSERVATION
from flatengine.reads.flows import FlowEvidence

READ_FREEDOM, SITE_FREEDOM = 5, 3  # degrees of freedom of the two t distributions. A guess.
_LENGTHS = np.arange(MAX_RUN + 1)
_KNOTS = np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 17, MAX_RUN])  # each curve is straight between these lengths
_HATS = np.array([np.interp(_LENGTHS, _KNOTS, row) for row in np.eye(len(_KNOTS))]).T
# How the base and the context act: on an empty flow, on any run, and in proportion to the run.
_SHAPES = np.array([_LENGTHS == 0, _LENGTHS > 0, np.minimum(_LENGTHS, 12) / 4], float).T
# What is expected before any read is seen. A guess, broad enough for 454, Ion and Ultima.
_SPREADS = {FlowEvidence.SIGNALS: 0.07 + 0.035 * _LENGTHS, FlowEvidence.PROBABILITIES: 0.04 + 0.025 * _LENGTHS}
_SITE_SPREADS = 0.03 + 0.025 * _LENGTHS
_MISCALL_RATES = np.minimum(1e-3 * np.exp(0.5 * _LENGTHS), 0.2)  # of base calls, either way
_MIN_SPREAD, _MIN_SITE_SPREAD = 0.04, 0.015
# Standard deviations of the priors on what the fit adds to those: to a curve at length 0, to each of its slopes, and to
# each change in slope. A guess.
_CENTRE_PRIOR, _LOG_PRIOR, _CONTEXT_PRIOR = (0.1, 0.06, 0.04), (1.0, 0.5, 0.15), 0.05
_CORRELATION, _CORRELATION_SITES = 0.3, 30  # of a site's two offsets, and how many sites that prior is worth. A guess.
_SHIFTS = np.arange(-2, 3)  # the changes in length that a control may have
_ROUNDS = 5


@dataclass(frozen=True)
class NoiseModel:
    """Each tuple has an item for each length, up to MAX_RUN."""

    evidence: FlowEvidence
    centres: tuple[tuple[float, ...], ...]  # the coefficients of `_centre_terms`, of what is added to the length
    spreads: tuple[float, ...]
    site_spreads: tuple[float, ...]
    spread_slopes: tuple[float, ...]  # of its logarithm, on `_spread_terms`
    correlation: float

    def expected(self, seen: NDArray[Any], lengths: NDArray[Any]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The centre, spread and site's spread, for observations and a row of lengths for each."""
        capped = np.minimum(lengths, MAX_RUN).astype(np.intp)
        centres = lengths + np.take_along_axis(_centre_terms(seen) @ np.array(self.centres).T, capped, 1)
        factors = np.exp(_spread_terms(seen) @ self.spread_slopes)[:, None]
        return (
            centres,
            np.maximum(np.take(self.spreads, capped) * factors, _MIN_SPREAD),
            np.take(self.site_spreads, capped),
        )


def _plain(table: FloatArray) -> tuple[Any, ...]:
    return tuple(map(_plain, table)) if table.ndim > 1 else tuple(table.tolist())


def _centre_terms(seen: NDArray[Any]) -> FloatArray:
    terms = np.empty((len(seen), 10))
    terms[:, 0], terms[:, 1:5] = 1, np.eye(4)[seen["base"]] - 0.25
    terms[:, 5], terms[:, 6] = np.minimum(seen["flow"], 2_000) / 400 - 0.7, 10 * seen["gain"]
    for column, name in enumerate(("earlier", "later", "previous"), 7):
        terms[:, column] = np.minimum(seen[name], 6) - 0.6
    return terms


def _spread_terms(seen: NDArray[Any]) -> FloatArray:
    return np.column_stack([np.minimum(seen["flow"], 2_000) / 400 - 0.7, np.log((seen["noise"] + 0.02) / 0.1)])


def _penalty(deviations: tuple[float, float, float], further: int = 0, deviation: float = 1) -> FloatArray:
    """The prior precision of a curve's values at the knots, and of further coefficients."""
    level, slope, bend = deviations
    slopes = np.diff(np.eye(len(_KNOTS)), axis=0) / np.diff(_KNOTS)[:, None]
    rows = np.vstack([np.eye(len(_KNOTS))[:1] / level, slopes / slope, np.diff(slopes, axis=0) / bend])
    precision = np.eye(len(_KNOTS) + further) / deviation**2
    precision[: len(_KNOTS), : len(_KNOTS)] = rows.T @ rows
    return precision


def _step(
    design: FloatArray, weights: FloatArray, scores: FloatArray, old: FloatArray, penalty: FloatArray
) -> FloatArray:
    """One step of Fisher's scoring, for a penalised linear predictor."""
    return old + np.linalg.solve((design.T * weights) @ design + penalty, design.T @ scores - penalty @ old)


def _t_weights(squares: FloatArray, freedom: int) -> FloatArray:
    return (freedom + 1) / (freedom + squares)


class _Groups(NamedTuple):
    """The observations of one control on one strand make a group. Groups 2i and 2i + 1 are of control i."""

    of: IntArray  # each observation's
    sizes: FloatArray
    lengths: IntArray  # each control's, in the reference

    def sums(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.of, values, len(self.sizes)).astype(float)


def _grouped(seen: NDArray[Any]) -> _Groups:
    _, firsts, sites = np.unique(seen["key"], return_index=True, return_inverse=True)
    of = 2 * sites + seen["reverse"]
    return _Groups(
        of, np.bincount(of, minlength=2 * len(firsts)).astype(float) + 1e-9, seen["lengths"][firsts, 0].astype(np.int64)
    )


def _likeliest_lengths(groups: _Groups, means: FloatArray, centres: FloatArray, variances: FloatArray) -> IntArray:
    """`means` and `variances` are of each group's residuals from the centre of the reference's length."""
    lengths = groups.lengths[:, None] + _SHIFTS
    moves = _SHIFTS + centres[lengths.clip(0, MAX_RUN)] - centres[groups.lengths, None]
    squares = (means.reshape(-1, 2, 1) - moves[:, None]) ** 2 / variances.reshape(-1, 2, 1)
    logs = -(SITE_FREEDOM + 2) / 2 * np.log1p(squares.sum(1) / SITE_FREEDOM)
    priors = np.where(_SHIFTS == 0, 0, np.log(0.05) * np.abs(_SHIFTS))
    return groups.lengths + _SHIFTS[np.where(lengths >= 0, logs + priors, -np.inf).argmax(1)]


def _fit_signals(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    groups, terms, spread_terms = _grouped(seen), _centre_terms(seen), _spread_terms(seen)
    knots, bases = len(_KNOTS), _SHAPES.shape[1] * (terms.shape[1] - 1)
    centre, spread, site = np.zeros(knots + bases), np.zeros(knots + spread_terms.shape[1]), np.zeros(knots)
    signals, offsets, correlation = seen["signal"].astype(float), np.zeros(len(groups.sizes)), _CORRELATION
    true_lengths = groups.lengths

    def model() -> NoiseModel:
        centres = np.column_stack([_HATS @ centre[:knots], _SHAPES @ centre[knots:].reshape(_SHAPES.shape[1], -1)])
        spreads = np.maximum(_SPREADS[evidence] * np.exp(_HATS @ spread[:knots]), _MIN_SPREAD / 2)
        sites = np.maximum(_SITE_SPREADS * np.exp(_HATS @ site), _MIN_SITE_SPREAD)
        return NoiseModel(
            evidence, _plain(centres), _plain(spreads), _plain(sites), _plain(spread[knots:]), correlation
        )

    def residuals(lengths: IntArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """By observation, the residual and the spread; by group, the mean residual and its sampling variance."""
        centres, spreads, _ = (each[:, 0] for each in model().expected(seen, lengths[groups.of // 2, None]))
        left = signals - centres
        means = groups.sums(left) / groups.sizes
        for _ in range(2):
            weights = _t_weights(((left - means[groups.of]) / spreads) ** 2, READ_FREEDOM) / spreads**2
            means = groups.sums(weights * left) / (groups.sums(weights) + 1e-9)
        return left, spreads, means, 1.3 / (groups.sums(spreads**-2) + 1e-9)

    for _ in range(_ROUNDS if len(seen) else 0):
        _, _, means, errors = residuals(groups.lengths)
        site_spreads = np.array(model().site_spreads)
        variances = errors + site_spreads[groups.lengths].repeat(2) ** 2
        true_lengths = _likeliest_lengths(groups, means, _HATS @ centre[:knots], variances)
        left, spreads, offsets, errors = residuals(true_lengths)
        lengths = true_lengths.clip(0, MAX_RUN).repeat(2)
        variances = errors + site_spreads[lengths] ** 2
        site_weights = _t_weights(offsets**2 / variances, SITE_FREEDOM)

        # The centres: from each group's mean, and from its reads' departures from that.
        own = lengths[groups.of]
        design = np.hstack([_HATS[own], *(shape[own, None] * terms[:, 1:] for shape in _SHAPES.T)])
        within = left - offsets[groups.of]
        squares = (within / spreads) ** 2
        weights = _t_weights(squares, READ_FREEDOM) / spreads**2
        mean_design = np.column_stack([groups.sums(weights * column) for column in design.T])
        mean_design /= groups.sums(weights)[:, None] + 1e-9
        design = np.vstack([design - mean_design[groups.of], mean_design])
        weights = np.append(weights, site_weights / variances)
        centre = _step(
            design,
            weights,
            weights * np.append(within, offsets),
            centre,
            _penalty(_CENTRE_PRIOR, bases, _CONTEXT_PRIOR),
        )

        freedom = 1 - 1 / np.maximum(groups.sizes[groups.of], 1)  # a read is nearer its group's mean than the truth
        squares /= np.maximum(freedom, 0.5)
        scores = (_t_weights(squares, READ_FREEDOM) * squares - 1) * freedom
        scores[(spreads <= _MIN_SPREAD) & (scores < 0)] = 0
        spread = _step(np.hstack([_HATS[own], spread_terms]), 1.3 * freedom, scores, spread, _penalty(_LOG_PRIOR, 2))

        shares = 1 - errors / variances
        scores = (site_weights * offsets**2 / variances - 1) * shares
        scores[(site_spreads[lengths] <= _MIN_SITE_SPREAD) & (scores < 0)] = 0
        site = _step(_HATS[lengths], shares**2 + 0.1 * shares, scores, site, _penalty(_LOG_PRIOR))

        plus, minus = (offsets * np.sqrt(site_weights * shares / variances)).reshape(-1, 2).T
        paired = np.sqrt(shares.reshape(-1, 2).prod(1))
        together, alone = (paired * plus * minus).sum(), (paired**3).sum()
        correlation = float(
            np.clip((together + _CORRELATION * _CORRELATION_SITES) / (alone + _CORRELATION_SITES), 0, 0.8)
        )
    return model()


def _fit_calls(seen: NDArray[Any]) -> NoiseModel:
    """With logistic noise of scale s about length + b, the logits of a call too long and too short are (±b − ½) / s."""
    groups, calls = _grouped(seen), np.rint(seen["signal"]).astype(np.int64)
    lengths = np.rint(groups.sums(calls).reshape(-1, 2).sum(1) / groups.sizes.reshape(-1, 2).sum(1)).astype(np.int64)
    own = lengths[groups.of // 2]
    design, logits = _HATS[lengths.clip(0, MAX_RUN).repeat(2)], []
    for is_wrong in calls > own, calls < own:
        wrong, curve = groups.sums(is_wrong), np.zeros(len(_KNOTS))
        for _ in range(2 * _ROUNDS):
            expected = (
                groups.sizes
                * np.minimum(_MISCALL_RATES * np.exp(_HATS @ curve), 0.3)[lengths.clip(0, MAX_RUN).repeat(2)]
            )
            weights = 1 / (1 + np.maximum(expected, wrong))  # as for a negative binomial: sites differ
            curve = _step(
                design,
                weights * np.maximum(expected, wrong / 2),
                weights * (wrong - expected),
                curve,
                _penalty(_LOG_PRIOR),
            )
        rates = (_MISCALL_RATES * np.exp(_HATS @ curve)).clip(1e-5, 0.3)
        logits.append(np.log(rates / (1 - rates)))
    longer, shorter = logits
    scales = -1 / (longer + shorter)
    centres = np.zeros((len(_LENGTHS), 10))
    centres[1:, 0] = (scales * (longer - shorter) / 2)[1:]
    scales[0] = -0.5 / longer[0]
    spreads = tuple(scales.tolist())
    return NoiseModel(
        FlowEvidence.CALLS, tuple(map(tuple, centres.tolist())), spreads, spreads, (0.0, 0.0), _CORRELATION
    )


def expected_noise(evidence: FlowEvidence) -> NoiseModel:
    return fit_noise(np.empty(0, OBSERVATION), evidence)


def fit_noise(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    """`seen` are observations of controls, in which the deciding flow is the only one that differs. With none, this
    gives what is expected beforehand."""
    return _fit_calls(seen) if evidence is FlowEvidence.CALLS else _fit_signals(seen, evidence)
