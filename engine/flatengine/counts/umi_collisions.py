"""Correcting for UMI collisions: molecules of one locus that drew the same UMI.

UMIs are not all equally likely: synthesis favours some bases, and designs such as NNNRYNNN rule some out.
Arrays are by distinct UMI, as in `misread_umis`.
"""

from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import ByteArray, FloatArray, IntArray

_UNEVEN_CHI_SQUARED = 11.3  # From the χ² distribution of 3 degrees of freedom, of which it is the 99th percentile.
_BISECTIONS = 30  # of the logarithm of the number of molecules. From the precision wanted: about one part in 10^8.


class UmiDistribution(NamedTuple):
    """That of each UMI's locus."""

    probability: FloatArray  # that a molecule draws this UMI
    effective_umis: FloatArray  # the inverse Simpson's index: so many equally likely UMIs would collide as often


def fit_umi_distribution(loci: IntArray, letters: ByteArray, reads: IntArray) -> UmiDistribution:
    """A product over positions of the base frequencies among a locus's reads.

    Their deviations from 1/4 are shrunk by max(0, 1 - 11.3 / χ²), as in the positive-part James-Stein estimator.
    """
    totals = np.bincount(loci, reads)
    sample_sizes = totals**2 / np.bincount(loci, reads**2.0)  # Kish's effective sample size, since reads are copies
    probability = np.ones(len(loci))
    simpson_index = np.ones(len(totals))
    for row in letters:
        is_base = row == np.frombuffer(b"ACGT", np.uint8)[:, None]
        counts = np.stack([np.bincount(loci, reads * each) for each in is_base])
        deviations = (counts - counts.mean(axis=0)) / totals  # [base, locus]
        chi_squared = 4 * sample_sizes * (deviations**2).sum(axis=0)
        deviations *= 1 - _UNEVEN_CHI_SQUARED / np.maximum(chi_squared, _UNEVEN_CHI_SQUARED)
        probability *= 1 / 4 + is_base.any(axis=0) * deviations[is_base.argmax(axis=0), loci]
        simpson_index *= 1 / 4 + (deviations**2).sum(axis=0)
    return UmiDistribution(probability, 1 / simpson_index[loci])


def likeliest_molecules(loci: IntArray, posteriors: FloatArray, distribution: UmiDistribution) -> FloatArray:
    """For each locus, the maximum-likelihood number of molecules M, given its distinct UMIs.

    M solves Σ posterior × p / (1 - (1 - p)^M) = 1, where p is a UMI's probability. If k of K equally likely UMIs were
    drawn, it is about -K ln(1 - k/K). That is infinite at k = K, so M is capped at K ln 2K, where half a UMI is
    expected to stay unused.
    """
    observed = np.bincount(loci, posteriors)
    possible = np.bincount(loci, distribution.effective_umis) / np.bincount(loci)
    low, high = observed, np.maximum(possible * np.log(2 * possible), observed)
    weights = posteriors * distribution.probability
    log_missed = np.log1p(-distribution.probability)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        is_too_few = np.bincount(loci, weights / -np.expm1(middle[loci] * log_missed)) > 1
        low, high = np.where(is_too_few, middle, low), np.where(is_too_few, high, middle)
    return low.astype(np.float64)
