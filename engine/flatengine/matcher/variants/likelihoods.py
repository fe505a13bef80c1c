"""The likelihood of all of a site's reads, for each pair of its alleles and each share of the second.

    P(reads | share) = Σ offsets  P(offsets)  Π strands  Σ apparent share  P(apparent | share)  Π reads  P(read | ...)

A strand's *offset* moves all its signals (`noise/`). Its *apparent share* differs from the true one where that strand
alone has an artefact, such as damage or a misalignment.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.matcher.variants.families import Families
from flatengine.matcher.variants.noise.model import SITE_FREEDOM, NoiseModel
from flatengine.matcher.variants.sites import MAX_ALLELES
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT

_MINOR = np.array([0, 0.008, 0.016, 0.03, 0.055, 0.095, 0.16, 0.25, 0.37])
SHARES = np.concatenate([_MINOR, [0.5], 1 - _MINOR[::-1]])
EDGES = np.concatenate([[0], (SHARES[1:] + SHARES[:-1]) / 2, [1]])  # each share stands for those between its edges
_OFFSETS = 2.5 * np.sinh(np.linspace(-2.1, 2.1, 31))  # in units of the site's spread
# The probability that one strand shows an allele in a share x or more by artefact is this over x². A guess: one allele
# in 2,000 at 3%, and one in two million at 100%.
_STRAND_ARTEFACTS = 4.5e-7
_UNEVEN = 0.1  # the probability that a strand has the next higher share, or lower, from uneven sampling. A guess.
_SLIPS = 2e-3  # the density of a signal, per base, however far from its centre. A guess.
_MIN_LIKELIHOOD, _PRODUCT_READS = 1e-5, 48  # of a read, against its best; a product of so many does not underflow
_T_DENSITY = 0.3796  # at 0, of Student's t with READ_FREEDOM 5
# Signals from this share of a base caller's ceiling on are reported as the ceiling. Measured: where it is 20, Ultima's
# reads have no call of 18 or 19.
_NEAR_CEILING = 0.85
_FAMILY_SPREAD = 0.7  # of a family's own offset, against the site's. A guess.
_CLONE_READS = 2  # a family of n reads is a clone with the probability this / (n + this), or less. A guess.
_SMALL_FAMILIES = 5  # how much likelier a family that is surely a clone is to have an error. A guess.
_WEAK_FAMILIES = 0.05  # a family is wrong this times as often as two of its reads would be. A guess.
_SCATTER_READS = 4  # what the expected spread is worth against a group's own. A guess.
_NEGLIGIBLE = 40  # nats
TINY = 1e-300
PAIRS = np.array([(first, second) for second in range(MAX_ALLELES) for first in range(second)])


class Pairs(NamedTuple):
    """Of alleles. Each site has the first so many of PAIRS."""

    sites: IntArray  # their numbers
    starts: IntArray  # each site's first pair, and the end of the last's
    clone_errors: FloatArray  # by pair: the probability that a whole family has one allele in error for the other


class _Scratch(NamedTuple):
    read: FloatArray
    products: FloatArray
    family: FloatArray
    moved: FloatArray
    family_offsets: FloatArray


class Expected(NamedTuple):
    """By observation."""

    centres: FloatArray  # and by allele
    spreads: FloatArray
    site_spreads: FloatArray
    is_call: NDArray[np.bool_]


def expected_signals(families: Families, models: Sequence[NoiseModel]) -> Expected:
    """`models` are by source.

    Sites differ in their spreads, and over many reads that would seem to tell the length. So all of a read's alleles
    get the spreads of the nearest, and a group of reads that scatters more than was expected gets a wider one."""
    seen, firsts, sizes = families.seen, families.starts[:-1], np.diff(families.starts)
    tables, is_call = np.empty((3, len(seen), MAX_ALLELES)), np.empty(len(seen), bool)
    distinct = list(dict.fromkeys(models))
    numbers = np.array([distinct.index(model) for model in models])[seen["source"]]
    for number, model in enumerate(distinct):
        own = numbers == number if len(distinct) > 1 else slice(None)
        tables[:, own] = model.expected(seen[own], seen["lengths"][own])
        is_call[own] = model.evidence is FlowEvidence.CALLS
    nearest = np.abs(tables[0] - seen["signal"][:, None]).argmin(1)
    centres, spreads, site_spreads = tables[:, np.arange(len(seen)), nearest]

    def group_means(values: FloatArray, prior: float = 0) -> FloatArray:
        return ((np.add.reduceat(values, firsts) + prior) / (sizes + prior)).repeat(sizes)

    left = np.where(is_call | seen["is_ceiling"], 0, seen["signal"] - centres).clip(-0.5, 0.5)
    scatter = group_means(np.abs(left - group_means(left)) / spreads, _SCATTER_READS)
    # What the controls measure of a family is its strand's offset and its own together.
    own_part = np.where(families.is_family, np.hypot(1, _FAMILY_SPREAD), 1).repeat(sizes)
    return Expected(tables[0], spreads * np.maximum(scatter, 1), group_means(site_spreads) / own_part, is_call)


@inlined
def density(signal: float, centre: float, spread: float, is_call: bool) -> float:
    if is_call:
        below = 1 / (1 + np.exp((centre - signal + 0.5) / spread)) * (signal > 0.5)
        return 1 / (1 + np.exp((centre - signal - 0.5) / spread)) - below + _SLIPS / 20
    root = 1 / (1 + ((signal - centre) / spread) ** 2 / 5)
    return _T_DENSITY / spread * root * root * root + _SLIPS


@inlined
def _read_likelihoods(seen: Any, row: int, alleles: int, expected: Expected, likelihoods: FloatArray) -> None:
    """Fills [allele, offset], relative to the greatest."""
    lowest, greatest, spread = seen.costs[0], 0.0, expected.spreads[row]
    for allele in range(1, alleles):
        lowest = min(lowest, seen.costs[allele])
    for allele in range(alleles):
        others = np.exp((lowest - seen.costs[allele]) / NAT)
        for offset in range(len(_OFFSETS)):
            moved = expected.centres[row, allele] + expected.site_spreads[row] * _OFFSETS[offset]
            if seen.is_ceiling:
                chance = np.exp(-0.5 * (max(_NEAR_CEILING * seen.signal - moved, 0) / spread) ** 2) + _SLIPS
            else:
                chance = density(seen.signal, moved, spread, expected.is_call[row])
            likelihoods[allele, offset] = others * chance
    for offset in range(len(_OFFSETS)):
        best = 0.0
        for allele in range(alleles):
            best = max(best, likelihoods[allele, offset])
        for allele in range(alleles):
            likelihoods[allele, offset] += seen.error * best
        greatest = max(greatest, best)
    for allele in range(alleles):
        for offset in range(len(_OFFSETS)):
            likelihoods[allele, offset] = max(likelihoods[allele, offset] / greatest, _MIN_LIKELIHOOD)


@kernel
def _each_read(seen: NDArray[Any], expected: Expected, scratch: FloatArray, logs: FloatArray) -> None:
    for row in range(len(seen)):
        _read_likelihoods(seen[row], row, logs.shape[1], expected, scratch)
        for allele in range(logs.shape[1]):
            logs[row, allele] = np.log(scratch[allele, len(_OFFSETS) // 2])


def read_log_likelihoods(families: Families, models: Sequence[NoiseModel], alleles: int) -> FloatArray:
    """[observation, allele] of one site, for each read by itself and without an offset."""
    logs = np.empty((len(families.seen), alleles))
    _each_read(families.seen, expected_signals(families, models), np.empty((MAX_ALLELES, len(_OFFSETS))), logs)
    return logs


@inlined
def _flush(products: FloatArray, logs: FloatArray) -> None:
    for pair in range(len(logs)):
        for cell in range(logs.shape[1]):
            logs[pair, cell] += np.log(products[pair, cell])
            products[pair, cell] = 1


@subkernel
def _multiply(
    families: Families, group: int, alleles: int, expected: Expected, scratch: _Scratch, logs: FloatArray
) -> None:
    """Add the logarithms of the likelihoods of one group's reads to `logs`: [pair of alleles, share and offset]."""
    offsets, first, stop = len(_OFFSETS), families.starts[group], families.starts[group + 1]
    for row in range(first, stop):
        _read_likelihoods(families.seen[row], row, alleles, expected, scratch.read)
        weight = families.seen[row].weight
        for pair in range(len(logs)):
            one, other = scratch.read[PAIRS[pair, 0]], scratch.read[PAIRS[pair, 1]]
            for index in range(len(SHARES)):
                cells = (scratch.products if weight == 1 else logs)[pair, index * offsets : (index + 1) * offsets]
                share = SHARES[index]
                if weight == 1:
                    for offset in range(offsets):
                        cells[offset] *= one[offset] + share * (other[offset] - one[offset])
                else:
                    for offset in range(offsets):
                        cells[offset] += weight * np.log(one[offset] + share * (other[offset] - one[offset]))
        if (stop - 1 - row) % _PRODUCT_READS == 0:
            _flush(scratch.products, logs)


@subkernel
def _add_family(own: FloatArray, reads: float, error: float, scratch: _Scratch, logs: FloatArray) -> None:
    """Add one pair's `own` likelihoods of a family to its strand's, allowing for what the family shares: an offset, and
    perhaps one molecule, which has an `error` with that probability."""
    offsets, greatest, moved = len(_OFFSETS), -np.inf, scratch.moved
    for cell in range(len(own)):
        greatest = max(greatest, own[cell])
    moved[:] = 0
    for index in range(len(SHARES)):
        for offset in range(offsets):
            if own[index * offsets + offset] > greatest - _NEGLIGIBLE:
                value = np.exp(own[index * offsets + offset] - greatest)
                for strand_offset in range(offsets):
                    moved[index, strand_offset] += value * scratch.family_offsets[offset, strand_offset]
    clone, middle = _CLONE_READS / (reads + _CLONE_READS), offsets // 2
    # Signals that each say little may all be wrong alike, in other flows than the deciding one too.
    error *= 1 + _SMALL_FAMILIES * clone
    error += _WEAK_FAMILIES * np.exp(-2 * abs(own[middle] - own[len(own) - 1 - middle]) / reads)
    for index in range(len(SHARES)):
        for offset in range(offsets):
            one, other = moved[0, offset], moved[len(SHARES) - 1, offset]
            value = (1 - clone) * moved[index, offset] + clone * (one + SHARES[index] * (other - one))
            logs[index * offsets + offset] += greatest + np.log(value + error * (one + other) + TINY)


@kernel
def _pool(families: Families, pairs: Pairs, expected: Expected, scratch: _Scratch, logs: FloatArray) -> None:
    """Adds to `logs`: [strand, pair, share and offset]."""
    site = 0
    for group in range(len(families.is_family)):
        seen = families.seen[families.starts[group] : families.starts[group + 1]]
        site += seen[0].key != pairs.sites[site]
        first, stop = pairs.starts[site], pairs.starts[site + 1]
        strand, alleles = logs[seen[0].reverse, first:stop], PAIRS[stop - first - 1, 1] + 1
        if not families.is_family[group]:
            _multiply(families, group, alleles, expected, scratch, strand)
            continue
        own, reads = scratch.family[: stop - first], 0.0
        own[:] = 0
        _multiply(families, group, alleles, expected, scratch, own)
        for row in range(len(seen)):
            reads += seen[row].weight
        for pair in range(stop - first):
            _add_family(own[pair], reads, pairs.clone_errors[first + pair], scratch, strand[pair])


@cache
def _family_offsets() -> FloatArray:
    """[a family's offset, its strand's]: the probability of the first, given the second."""
    squares = ((_OFFSETS[:, None] - _OFFSETS) / _FAMILY_SPREAD) ** 2
    chances = (1 + squares / SITE_FREEDOM) ** (-(SITE_FREEDOM + 1) / 2) * np.gradient(_OFFSETS)[:, None]
    return chances / chances.sum(0)


@cache
def _apparent_shares() -> FloatArray:
    """[true share, a strand's apparent share]."""
    higher = np.zeros((len(SHARES), len(SHARES)))
    for index, share in enumerate(SHARES[:-1]):
        artefacts = (EDGES[index + 1 : -1] - share) / (1 - share)
        beyond = np.minimum(_STRAND_ARTEFACTS / artefacts**2, _UNEVEN)
        beyond[0] = _UNEVEN if share else beyond[0]
        higher[index, index + 1 :] = -np.diff(beyond, append=0)
    chances = higher + higher[::-1, ::-1]
    return chances + np.diag(1 - chances.sum(1))


@cache
def _offset_prior(correlation: float) -> FloatArray:
    """[plus strand's offset, minus strand's]. Each has a t distribution, and only their small values go together."""
    squares = (_OFFSETS[:, None] ** 2, (_OFFSETS - correlation * _OFFSETS[:, None].clip(-2, 2)) ** 2)
    plus, minus = ((1 + each / SITE_FREEDOM) ** (-(SITE_FREEDOM + 1) / 2) for each in squares)
    prior = (plus * minus + (plus * minus).T) * np.outer(np.gradient(_OFFSETS), np.gradient(_OFFSETS))
    return prior / prior.sum()


def pooled_likelihoods(families: Families, pairs: Pairs, models: Sequence[NoiseModel]) -> FloatArray:
    """ln P(reads | share), up to a constant for each site: [pair, share]. `models` are by source."""
    cells = len(SHARES) * len(_OFFSETS)
    logs = np.zeros((2, pairs.starts[-1], cells))
    scratch = _Scratch(
        read=np.empty((MAX_ALLELES, len(_OFFSETS))),
        products=np.ones((len(PAIRS), cells)),
        family=np.empty((len(PAIRS), cells)),
        moved=np.empty((len(SHARES), len(_OFFSETS))),
        family_offsets=_family_offsets(),
    )
    _pool(families, pairs, expected_signals(families, models), scratch, logs)
    greatest = logs.max(2, keepdims=True)
    relative = np.exp(np.maximum(logs - greatest, np.log(TINY) / 2.2)).reshape(2, -1, len(SHARES), len(_OFFSETS))
    plus, minus = _apparent_shares() @ relative
    prior = _offset_prior(round(float(np.mean([model.correlation for model in models])), 2))
    return np.log((plus @ prior * minus).sum(2) + TINY) + greatest.sum(0)
