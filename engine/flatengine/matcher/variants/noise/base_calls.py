"""Fitting the noise of base calls, whose signals are hidden."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.matcher.search.hits import select
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.matcher.variants.noise.curves import fit_rates, grouped
from flatengine.matcher.variants.noise.model import (
    CENTRE_TERMS,
    CORRELATION,
    LENGTHS,
    SPREAD_TERMS,
    STUTTER,
    NoiseModel,
    plain,
)
from flatengine.reads.flows import FlowEvidence

_MISCALL_RATES = np.minimum(1e-3 * np.exp(0.5 * LENGTHS), 0.2)  # of base calls, either way
# The squared coefficient of variation of a base caller's errors among sites: the least, how many sites that prior is
# worth, and the most. A guess.
_DISPERSION, _DISPERSION_SITES, _MAX_DISPERSION = 0.25, 5, 2.0
_OUTLYING = 3  # standard deviations, beyond which a control's miscalls may be a minority's variant. A guess.


def _without_other_errors(seen: NDArray[Any]) -> NDArray[Any]:
    """A wrong base in or beside a run changes its length too. Its quality allows for that, and not this fit."""
    _, firsts, sites = np.unique(seen["key"], return_index=True, return_inverse=True)
    return select(seen, seen["costs"][:, 0] == np.minimum.reduceat(seen["costs"][:, 0], firsts)[sites])


def _dispersion(found: FloatArray, expected: FloatArray) -> float:
    """The variance of the sites' miscalls beyond Poisson's, over their squared mean."""
    found = np.minimum(found, 1 + expected + _OUTLYING * np.sqrt(expected + _MAX_DISPERSION * expected**2))
    weights = 1 / (1 + expected) ** 2
    excess = (weights * ((found - expected) ** 2 - found)).sum() + _DISPERSION * _DISPERSION_SITES
    return float(np.clip(excess / ((weights * expected**2).sum() + _DISPERSION_SITES), _DISPERSION, _MAX_DISPERSION))


def fit_calls(seen: NDArray[Any]) -> NoiseModel:
    """With logistic noise of scale s about length + b, the logits of a call too long and too short are (±b − ½) / s."""
    seen = _without_other_errors(seen)
    groups, calls = grouped(seen), np.rint(seen["signal"]).astype(np.int64)
    lengths = np.rint(groups.sums(calls).reshape(-1, 2).sum(1) / groups.sizes.reshape(-1, 2).sum(1)).astype(np.int64)
    own = lengths[groups.of // 2]
    miscalls = calls > own, calls < own
    rates = np.array([fit_rates(groups, lengths, wrong, _MISCALL_RATES) for wrong in miscalls]).clip(1e-5)
    longer, shorter = np.log(rates / (1 - rates))
    found = np.array([groups.sums(wrong) for wrong in miscalls])
    dispersion = _dispersion(found, groups.sizes * rates[:, lengths.clip(0, MAX_RUN).repeat(2)])
    scales = -1 / (longer + shorter)
    centres = np.zeros((len(LENGTHS), CENTRE_TERMS))
    centres[1:, 0] = (scales * (longer - shorter) / 2)[1:]
    scales[0] = -0.5 / longer[0]
    return NoiseModel(
        evidence=FlowEvidence.CALLS,
        centres=plain(centres),
        spreads=plain(scales),
        site_spreads=plain(scales * np.sqrt(np.log1p(dispersion))),
        spread_slopes=(0.0,) * SPREAD_TERMS,
        site_slopes=(0.0,) * SPREAD_TERMS,
        correlation=CORRELATION,
        stutter=plain(STUTTER),
    )
