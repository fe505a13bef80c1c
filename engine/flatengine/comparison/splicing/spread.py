"""How far replicates differ in an event's share, beyond the chance of counting.

A sample's share is beta-distributed around its group's p, with variance ρ p (1 - p). A few replicates tell little of
one event's ρ, so like events learn from each other: ln ρ is normal among them, with a mean and a deviation that have
priors of their own. Every distribution lies on a grid.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from flatengine.core.arrays import FloatArray, IntArray

# Likelihoods are worked out at the few, and interpolated to the many.
FEW_SPREADS, SPREADS = (np.geomspace(3e-5, 0.6, count) for count in (10, 55))
_INTERPOLATION = CubicSpline(np.log(FEW_SPREADS), np.eye(len(FEW_SPREADS)))(np.log(SPREADS))

# What decides in a run of few events: most often a share of 50% varies by 3.5 points, but 1 and 12 are likely too.
_USUAL_SPREAD, _DOUBT_OF_USUAL = 0.005, 1.5  # A guess.
_DEVIATIONS = (0.5, 1.0, 1.5, 2.2)  # of ln ρ among like events, equally likely. A guess.
_UNLIKE = 0.1  # the share of a stratum's events that owe nothing to the rest, and vary as is usual. A guess.
_RARE = 0.1  # a share. A guess.
_MIN_SPLIT = 600  # events. A guess.


def interpolated(values: FloatArray) -> FloatArray:
    """From rows by `FEW_SPREADS` to rows by `SPREADS`."""
    return _INTERPOLATION @ values


def strata(is_unspliced: NDArray[np.bool_], fragments: FloatArray) -> IntArray:
    """Numbers for sets of like events, given their fragments by form. Those with a rare form, which is mostly a
    by-product, are kept from the rest. Then each set that is large enough is split by each trait in turn."""
    depths = fragments.sum(axis=0)
    minor_shares = fragments.min(axis=0) / depths
    numbers, traits = (minor_shares < _RARE).astype(np.int64), (np.log(depths), np.log(minor_shares))
    for trait in is_unspliced, *traits, *traits:
        sizes = np.bincount(numbers)[numbers]
        is_above = trait > np.bincount(numbers, trait)[numbers] / sizes
        numbers = 2 * numbers + (is_above & (sizes >= _MIN_SPLIT))
    return numbers


def _candidate_priors() -> tuple[FloatArray, FloatArray]:
    """Distributions over `SPREADS`, and the log-prior of each."""
    means, deviations = (each.reshape(-1, 1) for each in np.meshgrid(np.log(SPREADS[::2]), _DEVIATIONS))
    priors = softmax(-(((np.log(SPREADS) - means) / deviations) ** 2) / 2, axis=1)
    unlike = softmax(-(((np.log(SPREADS / _USUAL_SPREAD)) / _DOUBT_OF_USUAL) ** 2) / 2)
    return (1 - _UNLIKE) * priors + _UNLIKE * unlike, -(((means - np.log(_USUAL_SPREAD)) / _DOUBT_OF_USUAL) ** 2) / 2


def spread_posteriors(log_likelihoods: FloatArray) -> FloatArray:
    """Of the events of one stratum, by `SPREADS` and event. Each one's prior is learnt from the others."""
    priors, log_priors = _candidate_priors()
    likelihoods = softmax(log_likelihoods, axis=0)
    fits = np.log(priors @ likelihoods + 1e-300)
    beliefs = softmax(log_priors + fits.sum(axis=1, keepdims=True) - fits, axis=0)
    posteriors = likelihoods * (priors.T @ beliefs)
    return posteriors / posteriors.sum(axis=0)
