"""The likelihood of all of a site's reads, for each pair of its alleles and each share of the second.

    P(reads | share) = Σ offsets  P(offsets)  Π strands  Σ apparent share  P(apparent | share)  Π reads  P(read | ...)

A strand's *offset* moves all its signals (`noise.py`). Its *apparent share* differs from the true one where that strand
alone has an artefact, such as damage or a misalignment.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel
from flatengine.matcher.variants.noise import SITE_FREEDOM, NoiseModel
from flatengine.matcher.variants.sites import MAX_ALLELES
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT

_MINOR = np.array([0, 0.008, 0.016, 0.03, 0.055, 0.095, 0.16, 0.25, 0.37])
SHARES = np.concatenate([_MINOR, [0.5], 1 - _MINOR[::-1]])
EDGES = np.concatenate([[0], (SHARES[1:] + SHARES[:-1]) / 2, [1]])  # each share stands for those between its edges
_OFFSETS = np.sinh(np.linspace(-3, 3, 21))  # in units of the site's spread
# The probability that one strand shows an allele in a share x or more by artefact is this over x². A guess: one site in
# fifty at 1%, and two in a million at 100%.
_STRAND_ARTEFACTS = 2e-6
_UNEVEN = 0.1  # the probability that a strand has the next higher share, or lower, from uneven sampling. A guess.
_SLIPS = 2e-3  # the density of a signal, per base, however far from its centre. A guess.
_MIN_LIKELIHOOD, _PRODUCT_READS = 1e-5, 48  # of a read, against its best; a product of so many does not underflow
_T_DENSITY = 0.3796  # at 0, of Student's t with READ_FREEDOM 5
TINY = 1e-300


class Expected(NamedTuple):
    """[observation, allele], but for `is_call`."""

    centres: FloatArray
    spreads: FloatArray
    site_spreads: FloatArray
    is_call: NDArray[np.bool_]


def expected_signals(seen: NDArray[Any], models: Sequence[NoiseModel]) -> Expected:
    """`models` are by source."""
    centres, spreads, site_spreads = np.empty((3, len(seen), MAX_ALLELES))
    expected = Expected(centres, spreads, site_spreads, np.empty(len(seen), bool))
    distinct = list(dict.fromkeys(models))
    numbers = np.array([distinct.index(model) for model in models])[seen["source"]]
    for number, model in enumerate(distinct):
        own = numbers == number if len(distinct) > 1 else slice(None)
        for array, values in zip(expected, model.expected(seen[own], seen["lengths"][own]), strict=False):
            array[own] = values
        expected.is_call[own] = model.evidence is FlowEvidence.CALLS
    return expected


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
    lowest, greatest = seen.costs[0], 0.0
    for allele in range(1, alleles):
        lowest = min(lowest, seen.costs[allele])
    for allele in range(alleles):
        others = np.exp((lowest - seen.costs[allele]) / NAT)
        centre, spread, step = (
            expected.centres[row, allele],
            expected.spreads[row, allele],
            expected.site_spreads[row, allele],
        )
        for offset in range(len(_OFFSETS)):
            likelihoods[allele, offset] = others * density(
                seen.signal, centre + step * _OFFSETS[offset], spread, expected.is_call[row]
            )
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


def read_log_likelihoods(seen: NDArray[Any], expected: Expected, alleles: int) -> FloatArray:
    """[observation, allele] of one site, for each read by itself and without an offset."""
    logs = np.empty((len(seen), alleles))
    _each_read(seen, expected, np.empty((MAX_ALLELES, len(_OFFSETS))), logs)
    return logs


@inlined
def _flush(products: FloatArray, logs: FloatArray) -> None:
    for pair in range(len(logs)):
        for cell in range(logs.shape[1]):
            logs[pair, cell] += np.log(products[pair, cell])
            products[pair, cell] = 1


@kernel
def _pool(
    seen: NDArray[Any],
    starts: IntArray,
    alleles: IntArray,
    expected: Expected,
    scratch: tuple[FloatArray, FloatArray],
    logs: FloatArray,
) -> None:
    """Adds to `logs`: [strand, pair of alleles of each site in turn, share and offset]."""
    likelihoods, products = scratch
    first_pair, offsets = 0, len(_OFFSETS)
    for site in range(len(alleles)):
        pairs = alleles[site] * (alleles[site] - 1) // 2
        for strand in range(2):
            own, waiting = logs[strand, first_pair : first_pair + pairs], 0
            for row in range(starts[site], starts[site + 1]):
                if seen[row].reverse != strand:
                    continue
                _read_likelihoods(seen[row], row, alleles[site], expected, likelihoods)
                pair, weight = 0, seen[row].weight
                for second in range(alleles[site]):
                    for first in range(second):
                        one, other = likelihoods[first], likelihoods[second]
                        for index in range(len(SHARES)):
                            cells = (products if weight == 1 else own)[pair, index * offsets : (index + 1) * offsets]
                            share = SHARES[index]
                            if weight == 1:
                                for offset in range(offsets):
                                    cells[offset] *= one[offset] + share * (other[offset] - one[offset])
                            else:
                                for offset in range(offsets):
                                    cells[offset] += weight * np.log(
                                        one[offset] + share * (other[offset] - one[offset])
                                    )
                        pair += 1
                waiting += 1
                if waiting == _PRODUCT_READS:
                    _flush(products, own)
                    waiting = 0
            if waiting:
                _flush(products, own)
        first_pair += pairs


@cache
def _apparent_shares() -> FloatArray:
    """[true share, a strand's apparent share]."""
    higher = np.zeros((len(SHARES), len(SHARES)))
    for index, share in enumerate(SHARES[:-1]):
        artefacts = (EDGES[index + 1 : -1] - share) / (1 - share)
        beyond = np.minimum(_STRAND_ARTEFACTS / artefacts**2, _UNEVEN)
        beyond[0] = _UNEVEN
        higher[index, index + 1 :] = -np.diff(beyond, append=0)
    chances = higher + higher[::-1, ::-1]
    return chances + np.diag(1 - chances.sum(1))


@cache
def _offset_prior(correlation: float) -> FloatArray:
    """[plus strand's offset, minus strand's]: a bivariate t distribution."""
    plus, minus, widths = _OFFSETS[:, None], _OFFSETS, np.gradient(_OFFSETS)
    squares = (plus**2 - 2 * correlation * plus * minus + minus**2) / (1 - correlation**2)
    prior = (1 + squares / SITE_FREEDOM) ** (-SITE_FREEDOM / 2 - 1) * np.outer(widths, widths)
    return prior / prior.sum()


def pooled_likelihoods(
    seen: NDArray[Any], starts: IntArray, alleles: IntArray, models: Sequence[NoiseModel]
) -> FloatArray:
    """ln P(reads | share), up to a constant for each site: [pair of each site in turn, share].

    Site i has the observations from `starts[i]` to `starts[i + 1]`, and `alleles[i]` alleles. Its pairs are (0, 1),
    (0, 2), (1, 2), (0, 3) and so on."""
    cells = len(SHARES) * len(_OFFSETS)
    logs = np.zeros((2, (alleles * (alleles - 1) // 2).sum(), cells))
    scratch = np.empty((MAX_ALLELES, len(_OFFSETS))), np.ones((MAX_ALLELES * (MAX_ALLELES - 1) // 2, cells))
    _pool(seen, starts, alleles, expected_signals(seen, models), scratch, logs)
    greatest = logs.max(2, keepdims=True)
    relative = np.exp(np.maximum(logs - greatest, np.log(TINY) / 2.2)).reshape(2, -1, len(SHARES), len(_OFFSETS))
    plus, minus = _apparent_shares() @ relative
    prior = _offset_prior(round(float(np.mean([model.correlation for model in models])), 2))
    return np.log((plus @ prior * minus).sum(2) + TINY) + greatest.sum(0)
