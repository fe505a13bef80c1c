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
from flatengine.matcher.variants.families import count_origins, find_families
from flatengine.matcher.variants.likelihoods import EDGES, PAIRS, SHARES, TINY, Pairs, pooled_likelihoods
from flatengine.matcher.variants.noise.model import NoiseModel
from flatengine.matcher.variants.sites import MAX_ALLELES, Sites

ALONE, HALF, MINORITY = range(3)
# Classes of alleles: a change in the length of a run, for each length up to MAX_RUN; and then these.
SUBSTITUTION, OTHER_INDEL = MAX_RUN + 1, MAX_RUN + 2
# The prior probability of one allele, alone or in half, before the library is seen. From the human genome, to a factor
# of two or so: a substitution in 1,000 bases, an indel in 8,000, and most of those in runs and tandem repeats, where
# the rate grows with the repeat (Montgomery et al. 2013, Genome Res 23:749).
_SUBSTITUTION_RATE, _INDEL_RATE, _REPEAT_GROWTH, _MAX_REPEAT_RATE = 2e-4, 6e-6, 0.55, 0.03
# The prior of a change by one more base or repeat unit, against one less; and the same in a repeat of so many units,
# whose alleles spread widely. A guess.
_FURTHER_UNIT, _FURTHER_MICROSATELLITE_UNIT, _MICROSATELLITE_UNITS = 0.3, 0.6, 6
_PRIOR_VARIANTS = 1.0  # what the rates above are worth, in variants seen. A guess.
_CLASS_VARIANTS = 2.0  # and what the library's own rate of indels is worth for one length of run. A guess.
_MAX_RATE = 0.2
# The share of molecules that PCR gives another allele is log-normal, with this median for a substitution and the noise
# model's stutter for an indel, and this standard deviation. A guess.
_PCR_SUBSTITUTIONS, _PCR_SPREAD = 2e-4, 0.7
_MAX_CLONE_ERROR = 0.1
_FURTHER_STUTTER = 0.15  # the share of molecules that slip by one more unit, against one less. A guess.
# The share that an allele in half of the molecules has among the aligned reads, from 0.16 to 0.84; and the same for an
# indel of so many bases, many of whose reads are clipped. A guess.
_HALF_SHARES = np.pad([[0, 2, 14, 68, 14, 2, 0], [6, 18, 30, 36, 7, 2, 1]], ((0, 0), (6, 6))) / 100
_LONG_INDEL = 4
_SECOND_ALLELE = 0.1  # at least the prior of one more allele, at a microsatellite that has one. A guess.
_MINORITY_FACTOR = 0.1  # how common minorities are expected to be in a diploid, against whole variants. A guess.
_MIN_MINORITY = 0.015
_ROUNDS = 8


class Weighed(NamedTuple):
    """Sites that may have a variant. The likelihoods are relative to each site's greatest."""

    sites: IntArray  # their numbers
    likelihoods: NDArray[np.float32]  # logarithms: [site, ALONE or HALF or MINORITY, major allele, minor allele]
    shares: NDArray[np.float32]  # [site, allele, other allele]: the first one's, if they are mixed
    classes: NDArray[np.int8]  # [site, allele]
    rates: FloatArray  # [site, allele]: the prior before the library is seen; 0 for the reference's
    origins: NDArray[np.int32]  # [site, allele]: the places at which its reads begin

    def take(self, rows: NDArray[Any]) -> "Weighed":
        return Weighed(*(column[rows] for column in self))


@dataclass(frozen=True)
class Priors:
    """[ALONE or HALF or MINORITY][class]: how many times commoner a library's variants are than was expected."""

    factors: tuple[tuple[float, ...], ...] = tuple((each,) * (OTHER_INDEL + 1) for each in (1.0, 1.0, _MINORITY_FACTOR))


def _run_rates(lengths: NDArray[Any]) -> FloatArray:
    return np.minimum(_INDEL_RATE * np.exp(_REPEAT_GROWTH * np.minimum(lengths, MAX_RUN)), _MAX_REPEAT_RATE)


def _described(alleles: NDArray[Any], stutter: FloatArray) -> tuple[NDArray[Any], FloatArray, FloatArray, IntArray]:
    """Each allele's class; its prior; the share of molecules to which PCR typically gives it, or for an indel a change
    of one repeat unit; and the units that it gains."""
    size, extent = np.abs(alleles["change"]).astype(np.int64), alleles["extent"].astype(np.int64)
    period = np.maximum(size, 1)
    for unit in range(6, 0, -1):
        repeats = (size % unit == 0) & (size > unit)
        shifted = alleles["bases"] >> 2 * unit == alleles["bases"] & (1 << 2 * np.maximum(size - unit, 0)) - 1
        period[repeats & shifted] = unit
    units, further, is_run = extent // period, size // period - 1, is_one_base(alleles)
    # Beyond its first unit, a tandem repeat slips about as a run of two thirds as many bases does.
    slips = _run_rates(np.where(is_run, extent, np.maximum(extent - period, 0) * 2 // 3))
    further_unit = np.where(units >= _MICROSATELLITE_UNITS, _FURTHER_MICROSATELLITE_UNIT, _FURTHER_UNIT)
    rates = slips * further_unit ** np.minimum(further, 6) * np.where(is_run | (units > 1), 1, _FURTHER_UNIT**2)
    classes = np.where(is_run & (size == 1), np.minimum(extent, MAX_RUN), OTHER_INDEL)
    return (
        np.where(size == 0, SUBSTITUTION, classes),
        np.where(size == 0, _SUBSTITUTION_RATE, rates),
        np.where(size == 0, _PCR_SUBSTITUTIONS, stutter[np.minimum(units, MAX_RUN)]),
        alleles["change"] // period,
    )


def _pcr_shares(medians: FloatArray) -> FloatArray:
    """[median, share]: the probability that PCR gives an allele each of SHARES."""
    distinct, rows = np.unique(medians, return_inverse=True)
    deviates = np.log(np.maximum(EDGES, TINY) / distinct[:, None]) / (_PCR_SPREAD * math.sqrt(2))
    chances = -np.diff(np.vectorize(math.erfc, [float])(deviates)) * (SHARES < 0.4)
    return (chances / chances.sum(1, keepdims=True))[rows]


def _peak_shares(logs: FloatArray) -> FloatArray:
    """The likeliest share, by a parabola through the three best of SHARES."""
    peaks = logs[:, 1:-1].argmax(1).clip(1, len(SHARES) - 4) + 1
    before, at, after = (logs[np.arange(len(logs)), peaks + step] for step in (-1, 0, 1))
    steps = ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)).clip(-1, 1)
    return np.interp(peaks + steps, np.arange(len(SHARES)), SHARES)


def weigh_sites(
    seen: NDArray[Any], sites: Sites, noise: Sequence[NoiseModel], clonality: tuple[float, float]
) -> Weighed:
    """`noise` is by source, and `clonality` is of substitutions and of indels."""
    numbers = np.unique(seen["key"]).astype(np.int64)
    counts = sites.sites["alleles"][numbers].astype(np.int64)
    shape = len(numbers), MAX_ALLELES
    classes, (rates, by_pcr, units, sizes) = np.zeros(shape, np.int8), np.zeros((4, *shape))
    listed = np.arange(len(numbers)).repeat(counts - 1), expand_ranges(1, counts - 1)
    own = sites.alleles[expand_ranges(sites.sites["first_allele"][numbers], counts - 1)]
    classes[listed], rates[listed], by_pcr[listed], units[listed] = _described(
        own, np.max([each.stutter for each in noise], axis=0)
    )
    sizes[listed] = np.abs(own["change"])

    pairs = counts * (counts - 1) // 2
    site, (first, second) = np.arange(len(numbers)).repeat(pairs), PAIRS[expand_ranges(0, pairs)].T
    medians, starts = np.maximum(by_pcr[site, first], by_pcr[site, second]), np.append(0, pairs.cumsum())
    medians *= _FURTHER_STUTTER ** (np.abs(units[site, first] - units[site, second]) - 1).clip(0, 3)
    errors = np.minimum(np.take(clonality, classes[site, second] != SUBSTITUTION) * medians, _MAX_CLONE_ERROR)
    logs = pooled_likelihoods(find_families(seen), Pairs(numbers, starts, errors), noise)
    relative = np.exp(logs - np.maximum.reduceat(logs.max(1), starts[:-1])[site, None])
    pcr = _pcr_shares(medians)
    halves = _HALF_SHARES[((first == 0) & (sizes[site, second] >= _LONG_INDEL)).astype(int)]
    minorities = (SHARES > _MIN_MINORITY) * np.sign(0.5 - SHARES).clip(0, 0.5) * 2 + 0.5 * (SHARES == 0.5)
    likelihoods = np.zeros((len(numbers), 3, MAX_ALLELES, MAX_ALLELES))
    for major, minor, curves in (first, second, relative), (second, first, relative[:, ::-1]):
        np.add.at(
            likelihoods, (site, np.full_like(site, ALONE), major, major), (curves * pcr).sum(1) / (counts[site] - 1)
        )
        likelihoods[site, MINORITY, major, minor] = curves @ minorities / minorities.sum()
    likelihoods[site, HALF, first, second] = (relative * halves).sum(1)
    shares = np.zeros((*shape, MAX_ALLELES), np.float32)
    shares[site, second, first] = _peak_shares(logs)
    shares[site, first, second] = 1 - shares[site, second, first]
    site_logs = np.log(likelihoods + TINY).astype(np.float32)
    return Weighed(numbers, site_logs, shares, classes, rates, count_origins(seen, numbers))


def posteriors(weighed: Weighed, priors: Priors) -> FloatArray:
    """On the axes of `weighed.likelihoods`."""
    alone, half, minority = np.minimum(np.array(priors.factors)[:, weighed.classes] * weighed.rates, _MAX_RATE)
    alone[:, 0] = half[:, 0] = 1
    minority[:, 0] = np.minimum(minority / np.maximum(alone, TINY), 1).max(1) / 4  # the reference's, beside a variant
    # Two variants at one site are less rare than their product, where they show that it mutates readily.
    lower, higher = np.minimum(half[:, :, None], half[:, None]), np.maximum(half[:, :, None], half[:, None])
    both = lower * np.where(higher > _SECOND_ALLELE**3, np.maximum(higher, _SECOND_ALLELE), higher)
    chances = np.stack(
        [
            alone[:, :, None] * np.eye(MAX_ALLELES),
            np.triu(both, 1),
            alone[:, :, None] * minority[:, None] * (1 - np.eye(MAX_ALLELES)),
        ],
        axis=1,
    )
    joint = np.exp(weighed.likelihoods.astype(float)) * chances
    return joint / joint.sum((1, 2, 3), keepdims=True)


def _shrunk(seen: FloatArray, expected: Any, prior: FloatArray, worth: float) -> FloatArray:
    """The posterior mean of a Poisson rate's factor, whose gamma prior is `worth` so many events."""
    return (seen + worth) / (expected + worth / prior)


def learn_priors(weighed: Weighed, covered: FloatArray, run_rates: FloatArray, may_halve: bool) -> Priors:
    """By expectation maximisation. `covered` has the library's bases at which a variant would be seen, and a minority;
    `run_rates` has their runs of each length."""
    rates = np.append(run_rates * _run_rates(np.arange(MAX_RUN + 1)), (3 * _SUBSTITUTION_RATE, 0))
    rates[1:SUBSTITUTION] *= 2  # a base more, or one less
    expected, is_run = covered[[0, 0, 0 if may_halve else 1], None] * rates, np.arange(len(rates)) < SUBSTITUTION
    allowed, usual = np.array([[1], [may_halve], [1]]), np.array([1, 1, _MINORITY_FACTOR if may_halve else 1])
    priors = Priors(tuple(map(tuple, (allowed * usual[:, None] * np.ones(len(rates))).tolist())))
    for _ in range(_ROUNDS):
        chances = posteriors(weighed, priors)
        carried = chances.sum(3)
        carried[:, ALONE] += carried[:, MINORITY]
        carried[:, HALF] += chances[:, HALF].sum(1)
        carried[:, MINORITY] = chances[:, MINORITY].sum(1)
        classes = weighed.classes[:, 1:].ravel()
        seen = np.array([np.bincount(classes, carried[:, way, 1:].ravel(), len(rates)) for way in range(3)], float)
        indels = _shrunk(seen[:, is_run].sum(1), expected[:, is_run].sum(1), usual, _PRIOR_VARIANTS)
        factors = _shrunk(seen, expected, indels[:, None], _CLASS_VARIANTS)
        factors[:, SUBSTITUTION] = _shrunk(seen[:, SUBSTITUTION], expected[:, SUBSTITUTION], usual, _PRIOR_VARIANTS)
        factors[:, OTHER_INDEL] = usual
        priors = Priors(tuple(map(tuple, (allowed * factors).tolist())))
    return priors
