"""The posterior that a UMI is a molecule's own, and not a misread copy of another.

As in the directional method of UMI-tools (Smith, Heger and Sudbery 2017), a UMI with n reads may be a copy of a parent:
a UMI one substitution away that has at least 2n - 1. That rule alone merges true molecules once a locus has used a few
percent of all UMIs, and misses the copies with two errors that deep sequencing gives. The rest of this module goes
beyond it.

Arrays are by distinct UMI: `loci` are numbered from 0, `reads` are counts, and `letters` are as from `letters_of`.
"""

import numpy as np

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.counts.umi_collisions import UmiDistribution
from flatengine.counts.umi_neighbours import distant_neighbourhood, distant_parent_reads, neighbours

# The prior of a locus's errors per base, a usual rate for Illumina with PCR, and its weight in bases. A guess.
_PRIOR_ERROR_RATE, _PRIOR_BASES = 0.005, 1000
_MAX_ERROR_RATE = 0.015  # where most UMIs are in use, ever higher rates would explain them about as well. A guess.
_PCR_SHARE = 0.1  # errors in PCR for each error in sequencing. A guess.
_MOLECULE_PSEUDOCOUNT = 0.1  # for each class of molecules by their reads. A guess.
# EM starts from every UMI being a molecule. More rounds fit noise where half of all UMIs are in use. Measured on
# simulated UMIs.
_EM_ROUNDS = 12
_MIN_DISTANT_PARENT_READS = 4  # fewer reads seldom include one with two errors. A guess, for speed.
# Distant parents that a UMI may have by chance. With more, under e^-2 = 14% of UMIs have none, too few to judge the
# rest by. A guess.
_MAX_RANDOM_PARENTS = 2
# Bases. From `distant_neighbourhood`: two shorter UMIs are distant neighbours by chance over 1% of the time.
_MIN_DISTANT_LENGTH = 8


def _exposures(loci: IntArray, reads: IntArray) -> FloatArray:
    """For each UMI, the reads of its molecule that could have been misread.

    For a singleton that is the Good-Turing estimate 2 N₂ / N₁, at most 1, where Nₖ UMIs of its locus have k reads.
    The pseudocounts make it 1 where there are no others.
    """
    singletons, doubletons = (np.bincount(loci, reads == count)[loci] for count in (1, 2))
    return np.where(reads > 1, reads, np.minimum(2 * (doubletons + 0.5) / (singletons + 1), 1))


def _parent_exposures(loci: IntArray, letters: ByteArray, reads: IntArray) -> FloatArray:
    """For each UMI, the summed exposures of its possible parents."""
    first, second = neighbours(loci, letters)
    child, parent = np.concatenate([first, second]), np.concatenate([second, first])
    size = len(reads)
    # Of two singletons either could be the parent. It is the one whose neighbours have more reads, then the earlier.
    ranks = np.empty(size, np.int64)
    ranks[np.lexsort((-np.bincount(child, reads[parent], size), -reads))] = np.arange(size)
    allowed = (reads[parent] >= 2 * reads[child] - 1) & (ranks[parent] < ranks[child])
    # A singleton parent counts twice, for the half of such pairs that are the other way round.
    exposures = _exposures(loci, reads) * np.where(reads == 1, 2, 1)
    return np.bincount(child[allowed], exposures[parent[allowed]], size).astype(np.float64)


def _read_classes(loci: IntArray, reads: IntArray) -> tuple[IntArray, FloatArray]:
    """Each UMI's class (its locus's UMIs with 1, 2, 3-4, 5-8... reads), and how many counts that class spans."""
    doublings = np.ceil(np.log2(reads)).astype(np.int64)
    _, classes = np.unique(loci * 64 + doublings, return_inverse=True)  # no count has 64 doublings
    return classes, np.maximum(2.0 ** (doublings - 1), 1)


def _posteriors_given_parents(
    loci: IntArray, reads: IntArray, parent_exposures: FloatArray, length: int, distribution: UmiDistribution
) -> FloatArray:
    """The posterior that each UMI is a molecule's own, and not a parent's with one substitution.

    A UMI has n reads, and expects m misread copies: its parents' exposures × the error rate / 3. Three causes compete:

    - a molecule: (molecules of the locus with n reads) × P(this UMI) / P(an unused UMI) × n / (m + n)
    - sequencing errors: Poisson(n; m)
    - an early error in PCR, which gives n or more copies as m / (m + n): _PCR_SHARE × m / ((m + n)(m + n + 1))

    EM estimates each locus's error rate, and its molecules in each class of reads. A UMI is left out of its own prior.
    """
    all_classes, all_widths = _read_classes(loci, reads)
    is_sure = parent_exposures == 0
    # From here on, arrays are by UMI that has a parent.
    rows = np.flatnonzero(~is_sure)
    n = reads[rows]
    locus = loci[rows]
    classes, widths = all_classes[rows], all_widths[rows]
    probability = distribution.probability[rows]
    min_unused = 1 / distribution.effective_umis[rows]
    surely_used = np.bincount(loci, is_sure * distribution.probability)[locus]
    sure_in_class = np.bincount(all_classes, is_sure)[classes]
    exposed_bases = np.bincount(loci, _exposures(loci, reads))[locus] * length
    exposure = parent_exposures[rows] / 3
    log_factorial = n * np.log(n) - n + np.log(2 * np.pi * n) / 2 + 1 / (12 * n)  # Stirling's series
    posterior = np.ones(len(rows))
    error_rate = np.full(len(rows), _PRIOR_ERROR_RATE)
    for _ in range(_EM_ROUNDS):
        m = exposure * error_rate
        used = surely_used + np.bincount(locus, posterior * probability)[locus] - posterior * probability
        unused = np.maximum(1 - used, min_unused)
        in_class = sure_in_class + np.bincount(classes, posterior)[classes] - posterior + _MOLECULE_PSEUDOCOUNT
        molecule = in_class / widths * probability / unused * n / (m + n)
        sequencing = np.exp(n * np.log(m) - m - log_factorial)
        pcr = _PCR_SHARE * m / (m + n) / (m + n + 1)
        total = molecule + sequencing + pcr
        posterior = molecule / total
        errors = np.bincount(locus, (n * sequencing + pcr) / total)[locus]
        # An error shows only where it gives a UMI that no molecule has.
        error_rate = np.minimum(
            (errors + _PRIOR_ERROR_RATE * _PRIOR_BASES) / ((1 + _PCR_SHARE) * exposed_bases * unused + _PRIOR_BASES),
            _MAX_ERROR_RATE,
        )
    posteriors = np.ones(len(reads))
    posteriors[rows] = posterior
    return posteriors


def _distant_parent_factors(
    loci: IntArray, letters: ByteArray, reads: IntArray, posteriors: FloatArray, effective_umis: FloatArray
) -> FloatArray:
    """The share of each posterior that is left after allowing for parents two substitutions or an indel away.

    A true molecule has a Poisson number of such parents by chance, with mean λ. So for each that has none, e^λ - 1 are
    expected to have one. In each class of reads, the UMIs with a parent are scaled down to that number.
    """
    length = len(letters)
    factors = np.ones(len(reads))
    is_parent = (reads >= _MIN_DISTANT_PARENT_READS) & (posteriors > 0.5)
    random_parents = np.bincount(loci, is_parent)[loci] * distant_neighbourhood(length) / effective_umis
    rows = np.flatnonzero((random_parents > 0) & (random_parents < _MAX_RANDOM_PARENTS))
    if length < _MIN_DISTANT_LENGTH or not len(rows):
        return factors
    loci, reads, posteriors = loci[rows], reads[rows], posteriors[rows]
    has_parent = distant_parent_reads(loci, letters[:, rows], reads, is_parent[rows]) >= 2 * reads
    classes, _ = _read_classes(loci, reads)
    with_parent = np.bincount(classes, posteriors * has_parent)[classes]
    without_parent = np.bincount(classes, posteriors * ~has_parent)[classes]
    expected = (without_parent + 1) * np.expm1(random_parents[rows])
    expected += np.sqrt(expected)  # a standard deviation, or half of all random excesses would be merged
    factors[rows] = np.where(has_parent, expected / np.maximum(with_parent, expected), 1)
    return factors


def molecule_posteriors(
    loci: IntArray, letters: ByteArray, reads: IntArray, distribution: UmiDistribution
) -> FloatArray:
    """For distinct UMIs of one length."""
    parent_exposures = _parent_exposures(loci, letters, reads)
    posteriors = _posteriors_given_parents(loci, reads, parent_exposures, len(letters), distribution)
    return posteriors * _distant_parent_factors(loci, letters, reads, posteriors, distribution.effective_umis)
