"""From each site's likelihoods to the probability of each allele, with priors that are learnt from the library.

A site has one allele alone, two in equal shares, or a majority and a minority. Which of the last two a library may have
is its ploidy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray, expand_ranges
from flatengine.matcher.variants.alleles import is_one_base
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.matcher.variants.likelihoods import EDGES, SHARES, TINY, pooled_likelihoods
from flatengine.matcher.variants.noise import NoiseModel
from flatengine.matcher.variants.sites import MAX_ALLELES, Sites

ALONE, HALF, MINORITY = range(3)
# Classes of alleles: a change in the length of a run, for each length up to MAX_RUN; and then these.
SUBSTITUTION, OTHER_INDEL = MAX_RUN + 1, MAX_RUN + 2
# The prior probability of one allele, alone or in half, before the library is seen. From the human genome, to a factor
# of two or so: a substitution in 1,000 bases, an indel in 8,000, and most of those in runs and tandem repeats, where
# the rate grows with the repeat (Montgomery et al. 2013, Genome Res 23:749).
_SUBSTITUTION_RATE, _INDEL_RATE, _REPEAT_GROWTH, _MAX_REPEAT_RATE = 2e-4, 6e-6, 0.55, 0.03
_FURTHER_BASE = 0.3  # the prior of a change by one more base or repeat unit, against one less. A guess.
_PRIOR_VARIANTS = 1.0  # what the rates above are worth, in variants seen. A guess.
_CLASS_VARIANTS = 2.0  # and what the library's own rate of indels is worth for one length of run. A guess.
_MAX_RATE = 0.2
# The share of molecules that PCR gives another allele is log-normal. Its median is this for a substitution, and for an
# indel grows with the repeat's units to at most 10%. A guess, from the stutter of microsatellites.
_PCR_SUBSTITUTIONS, _PCR_INDELS, _STUTTER_GROWTH, _MAX_STUTTER, _PCR_SPREAD = 3e-4, 1e-4, 0.42, 0.1, 0.9
_HALF_SHARES = {0.25: 0.02, 0.37: 0.14, 0.5: 0.68, 0.63: 0.14, 0.75: 0.02}  # as alignment skews a half. A guess.
_MIN_MINORITY = 0.015
_ROUNDS = 8
_PAIRS = np.array([(first, second) for second in range(MAX_ALLELES) for first in range(second)])
_MAX_UNITS = 20


class Weighed(NamedTuple):
    """Sites that may have a variant. The likelihoods are relative to each site's greatest."""

    sites: IntArray  # their numbers
    likelihoods: NDArray[np.float32]  # logarithms: [site, ALONE or HALF or MINORITY, major allele, minor allele]
    shares: NDArray[np.float32]  # [site, allele, other allele]: the first one's, if they are mixed
    classes: NDArray[np.int8]  # [site, allele]
    rates: FloatArray  # [site, allele]: the prior before the library is seen; 0 for the reference's

    def take(self, rows: NDArray[Any]) -> "Weighed":
        return Weighed(*(column[rows] for column in self))


@dataclass(frozen=True)
class Priors:
    """[ALONE or HALF or MINORITY][class]: how many times commoner a library's variants are than was expected."""

    factors: tuple[tuple[float, ...], ...] = ((1.0,) * (OTHER_INDEL + 1),) * 3


def _run_rates(lengths: NDArray[Any]) -> FloatArray:
    return np.minimum(_INDEL_RATE * np.exp(_REPEAT_GROWTH * np.minimum(lengths, MAX_RUN)), _MAX_REPEAT_RATE)


def _described(alleles: NDArray[Any]) -> tuple[NDArray[Any], FloatArray, IntArray]:
    """Each allele's class, prior, and the units of its repeat, which are 0 for a substitution."""
    size, extent = np.abs(alleles["change"]).astype(np.int64), alleles["extent"].astype(np.int64)
    period = np.maximum(size, 1)
    for unit in range(6, 0, -1):
        repeats = (size % unit == 0) & (size > unit)
        shifted = alleles["bases"] >> 2 * unit == alleles["bases"] & (1 << 2 * np.maximum(size - unit, 0)) - 1
        period[repeats & shifted] = unit
    units, is_run = extent // period, is_one_base(alleles)
    # Beyond its first unit, a tandem repeat slips about as a run of as many bases does, less one for each unit.
    slips = _run_rates(np.where(is_run, extent, np.maximum(extent - period, 0) * 2 // 3))
    steps = np.minimum(size // period - 1, 2 + (size // period) / 8)
    rates = slips * _FURTHER_BASE**steps * np.where(is_run | (units > 1), 1, _FURTHER_BASE**2)
    classes = np.where(
        size == 0, SUBSTITUTION, np.where(is_run & (size == 1), np.minimum(extent, MAX_RUN), OTHER_INDEL)
    )
    return classes, np.where(size == 0, _SUBSTITUTION_RATE, rates), np.where(size == 0, 0, units.clip(1, _MAX_UNITS))


def _pcr_shares() -> FloatArray:
    """[units of the repeat, share]: the probability that PCR gives an allele such a share."""
    medians = np.minimum(_PCR_INDELS * np.exp(_STUTTER_GROWTH * np.arange(_MAX_UNITS + 1)), _MAX_STUTTER)
    medians[0] = _PCR_SUBSTITUTIONS
    deviates = np.log(np.maximum(EDGES, TINY) / medians[:, None]) / (_PCR_SPREAD * math.sqrt(2))
    chances = -np.diff(np.vectorize(math.erfc)(deviates)) * (SHARES < 0.4)
    return chances / chances.sum(1, keepdims=True)


def _peak_shares(logs: FloatArray) -> FloatArray:
    """The likeliest share, by a parabola through the three best of SHARES."""
    peaks = logs[:, 1:-1].argmax(1).clip(1, len(SHARES) - 4) + 1
    before, at, after = (logs[np.arange(len(logs)), peaks + step] for step in (-1, 0, 1))
    steps = ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)).clip(-1, 1)
    return np.interp(peaks + steps, np.arange(len(SHARES)), SHARES)


def weigh_sites(seen: NDArray[Any], sites: Sites, noise: Sequence[NoiseModel]) -> Weighed:
    """The observations `seen` are in the order of their sites."""
    numbers, starts = np.unique(seen["key"], return_index=True)
    counts = sites.sites["alleles"][numbers].astype(np.int64)
    logs = pooled_likelihoods(seen, np.append(starts, len(seen)), counts, noise)
    shape = len(numbers), MAX_ALLELES
    classes, rates, units = np.zeros(shape, np.int8), np.zeros(shape), np.zeros(shape, np.int64)
    listed = np.arange(len(numbers)).repeat(counts - 1), expand_ranges(1, counts - 1)
    own = sites.alleles[expand_ranges(sites.sites["first_allele"][numbers], counts - 1)]
    classes[listed], rates[listed], units[listed] = _described(own)

    pairs = counts * (counts - 1) // 2
    site, (first, second) = np.arange(len(numbers)).repeat(pairs), _PAIRS[expand_ranges(0, pairs)].T
    relative = np.exp(logs - np.maximum.reduceat(logs.max(1), pairs.cumsum() - pairs)[site, None])
    pcr = _pcr_shares()[np.maximum(units[site, first], units[site, second])]
    halves = np.array([_HALF_SHARES.get(round(share, 2), 0) for share in SHARES])
    minorities = (SHARES > _MIN_MINORITY) * np.sign(0.5 - SHARES).clip(0, 0.5) * 2 + 0.5 * (SHARES == 0.5)
    likelihoods = np.zeros((len(numbers), 3, MAX_ALLELES, MAX_ALLELES))
    for major, minor, curves in (first, second, relative), (second, first, relative[:, ::-1]):
        np.add.at(
            likelihoods, (site, np.full_like(site, ALONE), major, major), (curves * pcr).sum(1) / (counts[site] - 1)
        )
        likelihoods[site, MINORITY, major, minor] = curves @ minorities / minorities.sum()
    likelihoods[site, HALF, first, second] = relative @ halves
    shares = np.zeros((*shape, MAX_ALLELES), np.float32)
    shares[site, second, first] = _peak_shares(logs)
    shares[site, first, second] = 1 - shares[site, second, first]
    return Weighed(numbers, np.log(likelihoods + TINY).astype(np.float32), shares, classes, rates)


def posteriors(weighed: Weighed, priors: Priors) -> FloatArray:
    """On the axes of `weighed.likelihoods`."""
    alone, half, minority = np.minimum(np.array(priors.factors)[:, weighed.classes] * weighed.rates, _MAX_RATE)
    alone[:, 0] = half[:, 0] = 1
    minority[:, 0] = np.minimum(minority / np.maximum(alone, TINY), 1).max(1) / 4  # the reference's, beside a variant
    chances = np.stack(
        [
            alone[:, :, None] * np.eye(MAX_ALLELES),
            np.triu(half[:, :, None] * half[:, None], 1),
            alone[:, :, None] * minority[:, None] * (1 - np.eye(MAX_ALLELES)),
        ],
        axis=1,
    )
    joint = np.exp(weighed.likelihoods.astype(float)) * chances
    return joint / joint.sum((1, 2, 3), keepdims=True)


def learn_priors(weighed: Weighed, covered: float, run_rates: FloatArray, may_halve: bool) -> Priors:
    """By expectation maximisation. `covered` is the library's bases, and `run_rates` their runs of each length."""
    expected = covered * np.append(run_rates * _run_rates(np.arange(MAX_RUN + 1)), (3 * _SUBSTITUTION_RATE, 0))
    expected[1:SUBSTITUTION] *= 2  # a base more, or one less
    is_run = np.arange(len(expected)) < SUBSTITUTION
    allowed = np.array([[1], [may_halve], [1]])
    priors = Priors(tuple(map(tuple, (allowed * np.array(Priors().factors)).tolist())))
    for _ in range(_ROUNDS):
        chances = posteriors(weighed, priors)
        carried = chances.sum(3)
        carried[:, ALONE] += carried[:, MINORITY]
        carried[:, HALF] += chances[:, HALF].sum(1)
        carried[:, MINORITY] = chances[:, MINORITY].sum(1)
        classes = weighed.classes[:, 1:].ravel()
        seen = np.array([np.bincount(classes, carried[:, way, 1:].ravel(), len(expected)) for way in range(3)])
        indels = (seen[:, is_run].sum(1, keepdims=True) + _PRIOR_VARIANTS) / (expected[is_run].sum() + _PRIOR_VARIANTS)
        factors = (seen + _CLASS_VARIANTS) / (expected + _CLASS_VARIANTS / indels)
        factors[:, SUBSTITUTION] = (seen[:, SUBSTITUTION] + _PRIOR_VARIANTS) / (
            expected[SUBSTITUTION] + _PRIOR_VARIANTS
        )
        factors[:, OTHER_INDEL] = 1
        priors = Priors(tuple(map(tuple, (allowed * factors).tolist())))
    return priors
