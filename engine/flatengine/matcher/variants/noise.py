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

# Degrees of freedom of the two t distributions. A guess, set with the planted sets of docs/benchmarks.md in view.
READ_FREEDOM, SITE_FREEDOM = 5, 6
_LENGTHS = np.arange(MAX_RUN + 1)
_KNOTS = np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 17, MAX_RUN])  # each curve is straight between these lengths
_HATS = np.array([np.interp(_LENGTHS, _KNOTS, row) for row in np.eye(len(_KNOTS))]).T
# How the base and the context act: on an empty flow, on any run, and in proportion to the run.
_SHAPES = np.array([_LENGTHS == 0, _LENGTHS > 0, np.minimum(_LENGTHS, 12) / 4], float).T
# What is expected before any read is seen. A guess, broad enough for 454, Ion and Ultima.
_SPREADS = {FlowEvidence.SIGNALS: 0.07 + 0.035 * _LENGTHS, FlowEvidence.PROBABILITIES: 0.04 + 0.025 * _LENGTHS}
_SITE_SPREADS = 0.03 + 0.025 * _LENGTHS
_MISCALL_RATES = np.minimum(1e-3 * np.exp(0.5 * _LENGTHS), 0.2)  # of base calls, either way
_STUTTER = np.minimum(1e-4 * np.exp(0.42 * _LENGTHS), 0.1)  # at least. A guess, from PCR's stutter at microsatellites.
_SLIPPED_BASES, _SLIPPED_SPREADS = 0.7, 4  # a signal that is further off than both is of another length. A guess.
# The squared coefficient of variation of a base caller's errors among sites: the least, how many sites that prior is
# worth, and the most. A guess.
_DISPERSION, _DISPERSION_SITES, _MAX_DISPERSION = 0.25, 5, 2.0
_MAX_RATE = 0.3
_MIN_SPREAD, _MIN_SITE_SPREAD = 0.04, 0.05
# Standard deviations of the priors on what the fit adds to those: to a curve at length 0, to each of its slopes, and to
# each change in slope. A guess.
_CENTRE_PRIOR, _LOG_PRIOR, _RATE_PRIOR = (0.1, 0.06, 0.04), (1.0, 0.25, 0.1), (3.0, 0.5, 0.1)
_CONTEXT_PRIOR = 0.05
_CORRELATION, _CORRELATION_SITES = 0.3, 30  # of a site's two offsets, and how many sites that prior is worth. A guess.
_MAX_CORRELATION = 0.8
_SHIFTS, _SHIFT_PRIOR = (
    np.arange(-4, 5),
    0.05,
)  # the changes that a control may have, and the odds of each base. A guess.
_T_VARIANCE = 1.3  # of a mean of the reads, in squared spreads: the inverse of Fisher's information, (ν + 3) / (ν + 1)
_CENTRE_TERMS, _SPREAD_TERMS = 10, 2
_NOTHING = 1e-9
_ROUNDS = 5


@dataclass(frozen=True)
class NoiseModel:
    """Each tuple has an item for each length, up to MAX_RUN."""

    evidence: FlowEvidence
    centres: tuple[tuple[float, ...], ...]  # the coefficients of `_centre_terms`, of what is added to the length
    spreads: tuple[float, ...]
    site_spreads: tuple[float, ...]
    spread_slopes: tuple[float, ...]  # of its logarithm, on `_spread_terms`
    site_slopes: tuple[float, ...]
    correlation: float  # of a site's two offsets
    stutter: tuple[float, ...]  # the share of a typical site's molecules that have a base more, or one less

    def expected(self, seen: NDArray[Any], lengths: NDArray[Any]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The centre, spread and site's spread, for observations and a row of lengths for each."""
        capped, terms = np.minimum(lengths, MAX_RUN).astype(np.intp), _spread_terms(seen)
        return (
            lengths + np.take_along_axis(_centre_terms(seen) @ np.array(self.centres).T, capped, 1),
            np.maximum(np.take(self.spreads, capped) * np.exp(terms @ self.spread_slopes)[:, None], _MIN_SPREAD),
            np.take(self.site_spreads, capped) * np.exp(terms @ self.site_slopes)[:, None],
        )


def _plain(table: FloatArray) -> tuple[Any, ...]:
    return tuple(map(_plain, table)) if table.ndim > 1 else tuple(table.tolist())


def _centre_terms(seen: NDArray[Any]) -> FloatArray:
    terms = np.empty((len(seen), _CENTRE_TERMS))
    terms[:, 0], terms[:, 1:5] = 1, np.eye(4)[seen["base"]] - 0.25
    terms[:, 5], terms[:, 6] = np.minimum(seen["flow"], 2_000) / 400 - 0.7, 10 * seen["gain"]
    for column, name in enumerate(("earlier", "later", "previous"), 7):
        terms[:, column] = np.minimum(seen[name], 6) - 0.6
    return terms


def _spread_terms(seen: NDArray[Any]) -> FloatArray:
    return np.column_stack([np.minimum(seen["flow"], 2_000) / 400 - 0.7, np.log((seen["noise"] + 0.02) / 0.1)])


def _penalty(deviations: tuple[float, float, float], size: int = len(_KNOTS), deviation: float = 1) -> FloatArray:
    """The prior precision of a curve's values at the knots, and of further coefficients up to `size`."""
    level, slope, bend = deviations
    slopes = np.diff(np.eye(len(_KNOTS)), axis=0) / np.diff(_KNOTS)[:, None]
    rows = np.vstack([np.eye(len(_KNOTS))[:1] / level, slopes / slope, np.diff(slopes, axis=0) / bend])
    precision = np.eye(size) / deviation**2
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

    def means(self, values: FloatArray, weights: FloatArray) -> FloatArray:
        return self.sums(values * weights) / (self.sums(weights) + _NOTHING)

    def column_means(self, table: FloatArray, weights: FloatArray) -> FloatArray:
        shares = weights / self.sums(weights)[self.of]
        return np.column_stack([self.sums(column * shares) for column in table.T])


def _grouped(seen: NDArray[Any]) -> _Groups:
    _, firsts, sites = np.unique(seen["key"], return_index=True, return_inverse=True)
    of = 2 * sites + seen["reverse"]
    return _Groups(
        of, np.bincount(of, minlength=2 * len(firsts)).astype(float), seen["lengths"][firsts, 0].astype(np.int64)
    )


def _fit_rates(groups: _Groups, lengths: IntArray, happens: NDArray[Any], usual: FloatArray) -> FloatArray:
    """How often something happens to a read, by the length of its run. `lengths` are the controls'."""
    own, events, curve = lengths.clip(0, MAX_RUN).repeat(2), groups.sums(happens), np.zeros(len(_KNOTS))
    for _ in range(2 * _ROUNDS):
        expected = groups.sizes * np.minimum(usual * np.exp(_HATS @ curve), _MAX_RATE)[own]
        weights = 1 / (1 + np.maximum(expected, events))  # as for a negative binomial, since sites differ
        information = weights * np.maximum(expected, events / 2)
        curve = _step(_HATS[own], information, weights * (events - expected), curve, _penalty(_RATE_PRIOR))
    return np.minimum(usual * np.exp(_HATS @ curve), _MAX_RATE)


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
        self._seen, self._evidence, self._groups = seen, evidence, _grouped(seen)
        self._centre = np.zeros(len(_KNOTS) + _SHAPES.shape[1] * (_CENTRE_TERMS - 1))
        self._spread, self._site = np.zeros((2, len(_KNOTS) + _SPREAD_TERMS))
        self._correlation, self._stutter = _CORRELATION, _STUTTER

    def model(self) -> NoiseModel:
        (centre, context), (spread, spread_slopes), (site, site_slopes) = (
            np.split(each, [len(_KNOTS)]) for each in (self._centre, self._spread, self._site)
        )
        return NoiseModel(
            evidence=self._evidence,
            centres=_plain(np.column_stack([_HATS @ centre, _SHAPES @ context.reshape(_SHAPES.shape[1], -1)])),
            spreads=_plain(_SPREADS[self._evidence] * np.exp(_HATS @ spread)),
            site_spreads=_plain(np.maximum(_SITE_SPREADS * np.exp(_HATS @ site), _MIN_SITE_SPREAD)),
            spread_slopes=_plain(spread_slopes),
            site_slopes=_plain(site_slopes),
            correlation=self._correlation,
            stutter=_plain(self._stutter),
        )

    def _residuals(self, lengths: IntArray) -> _Residuals:
        """If the controls have these lengths."""
        groups = self._groups
        centres, spreads, sites = (
            each[:, 0] for each in self.model().expected(self._seen, lengths[groups.of // 2, None])
        )
        left, weights = self._seen["signal"] - centres, spreads**-2.0
        errors = _T_VARIANCE / (groups.sums(weights) + _NOTHING)
        for _ in range(2):
            within = left - groups.means(left, weights)[groups.of]
            weights = _t_weights((within / spreads) ** 2, READ_FREEDOM) / spreads**2
        offsets, variances = groups.means(left, weights), errors + groups.means(sites, weights) ** 2
        return _Residuals(left - offsets[groups.of], spreads, weights, offsets, variances, 1 - errors / variances)

    def _likeliest_lengths(self) -> IntArray:
        found, own = self._residuals(self._groups.lengths), self._groups.lengths[:, None]
        centres = _HATS @ self._centre[: len(_KNOTS)]
        moves = _SHIFTS + centres[(own + _SHIFTS).clip(0, MAX_RUN)] - centres[own]
        squares = (found.offsets.reshape(-1, 2, 1) - moves[:, None]) ** 2 / found.variances.reshape(-1, 2, 1)
        logs = -(SITE_FREEDOM + 2) / 2 * np.log1p(squares.sum(1) / SITE_FREEDOM) + np.log(_SHIFT_PRIOR) * np.abs(
            _SHIFTS
        )
        return own[:, 0] + _SHIFTS[np.where(own + _SHIFTS >= 0, logs, -np.inf).argmax(1)]

    def improve(self) -> None:
        true_lengths, groups = self._likeliest_lengths(), self._groups
        found, lengths = self._residuals(true_lengths), true_lengths.clip(0, MAX_RUN).repeat(2)[groups.of]
        squares = found.offsets**2 / found.variances
        site_weights = _t_weights(squares, SITE_FREEDOM)

        # The centres are fitted to each group's offset, and to its reads' departures from that.
        terms = _centre_terms(self._seen)[:, 1:]
        design = np.hstack([_HATS[lengths], *(shape[lengths, None] * terms for shape in _SHAPES.T)])
        means = groups.column_means(design, found.weights)
        weights = np.append(found.weights, site_weights / found.variances)
        scores = weights * np.append(found.within, found.offsets)
        penalty = _penalty(_CENTRE_PRIOR, len(self._centre), _CONTEXT_PRIOR)
        self._centre = _step(np.vstack([design - means[groups.of], means]), weights, scores, self._centre, penalty)

        design, penalty = (
            np.hstack([_HATS[lengths], _spread_terms(self._seen)]),
            _penalty(_LOG_PRIOR, len(self._site), 0.5),
        )
        freedom = 1 - 1 / groups.sizes[groups.of]  # a read is nearer to its group's mean than to the truth
        within = (found.within / found.spreads) ** 2 / np.maximum(freedom, 0.5)
        scores = (_t_weights(within, READ_FREEDOM) * within - 1) * freedom
        scores[(found.spreads <= _MIN_SPREAD) & (scores < 0)] = 0
        self._spread = _step(design, _T_VARIANCE * freedom, scores, self._spread, penalty)

        shares = found.site_shares
        scores = (site_weights * squares - 1) * shares
        self._site = _step(
            groups.column_means(design, found.weights), shares**2 + shares / 10, scores, self._site, penalty
        )

        has_slipped = np.abs(found.within) > np.maximum(_SLIPPED_BASES, _SLIPPED_SPREADS * found.spreads)
        self._stutter = np.maximum(_fit_rates(groups, true_lengths, has_slipped, 2 * _STUTTER) / 2, _STUTTER)

        plus, minus = (found.offsets * np.sqrt(site_weights * shares / found.variances)).reshape(-1, 2).T
        paired = np.sqrt(shares.reshape(-1, 2).prod(1))
        together = (paired * plus * minus).sum() + _CORRELATION * _CORRELATION_SITES
        self._correlation = float(np.clip(together / ((paired**3).sum() + _CORRELATION_SITES), 0, _MAX_CORRELATION))


def _fit_signals(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    fit = _SignalFit(seen, evidence)
    for _ in range(_ROUNDS if len(seen) else 0):
        fit.improve()
    return fit.model()


def _fit_calls(seen: NDArray[Any]) -> NoiseModel:
    """With logistic noise of scale s about length + b, the logits of a call too long and too short are (±b − ½) / s."""
    groups, calls = _grouped(seen), np.rint(seen["signal"]).astype(np.int64)
    lengths = np.rint(groups.sums(calls).reshape(-1, 2).sum(1) / groups.sizes.reshape(-1, 2).sum(1)).astype(np.int64)
    own = lengths[groups.of // 2]
    miscalls = calls > own, calls < own
    rates = np.array([_fit_rates(groups, lengths, wrong, _MISCALL_RATES) for wrong in miscalls]).clip(1e-5)
    longer, shorter = np.log(rates / (1 - rates))
    # Sites differ in their logits by as much as gives the counts their variance beyond Poisson's.
    found, expected = (
        np.array([groups.sums(wrong) for wrong in miscalls]),
        groups.sizes * rates[:, lengths.clip(0, MAX_RUN).repeat(2)],
    )
    weights = 1 / (1 + expected) ** 2
    excess = (weights * ((found - expected) ** 2 - found)).sum() + _DISPERSION * _DISPERSION_SITES
    dispersion = np.clip(excess / ((weights * expected**2).sum() + _DISPERSION_SITES), _DISPERSION, _MAX_DISPERSION)
    scales = -1 / (longer + shorter)
    centres = np.zeros((len(_LENGTHS), _CENTRE_TERMS))
    centres[1:, 0] = (scales * (longer - shorter) / 2)[1:]
    scales[0] = -0.5 / longer[0]
    return NoiseModel(
        evidence=FlowEvidence.CALLS,
        centres=_plain(centres),
        spreads=_plain(scales),
        site_spreads=_plain(scales * np.sqrt(np.log1p(dispersion))),
        spread_slopes=(0.0,) * _SPREAD_TERMS,
        site_slopes=(0.0,) * _SPREAD_TERMS,
        correlation=_CORRELATION,
        stutter=_plain(_STUTTER),
    )


def expected_noise(evidence: FlowEvidence) -> NoiseModel:
    return fit_noise(np.empty(0, OBSERVATION), evidence)


def fit_noise(seen: NDArray[Any], evidence: FlowEvidence) -> NoiseModel:
    """`seen` are observations of controls, in which the deciding flow is the only one that differs. With none, this
    gives what is expected beforehand."""
    return _fit_calls(seen) if evidence is FlowEvidence.CALLS else _fit_signals(seen, evidence)
