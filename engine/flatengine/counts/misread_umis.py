"""The posterior that a UMI is a molecule's own, and no misreading of another.

As in the directional method (Smith, Heger and Sudbery 2017), a UMI with n reads may be a misreading of a parent, one a
base away that has at least 2n - 1. That rule alone merges true molecules once a place has used a few percent of all
UMIs, and misses the UMIs with two misread bases that deep sequencing gives.
"""

import numpy as np

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.counts.umi_collisions import Draws
from flatengine.counts.umi_neighbours import distant_neighbourhood, distant_parent_reads, neighbours

# The prior of a place's rate of misread bases, which is usual for Illumina with PCR, and its weight in bases.
_MISREAD_RATE, _PRIOR_BASES = 0.005, 1000
_HIGHEST_RATE = 0.015  # where most UMIs are in use, ever higher rates would explain them about as well
_PCR_SHARE = 0.1  # a choice: errors in PCR, beside those in reading
_PRIOR_MOLECULES = 0.1  # a choice: the pseudocount of each class of molecules by their reads
# Of EM, from every UMI being a molecule. In simulations more rounds fit noise where half of all UMIs are in use.
_ROUNDS = 12
_DISTANT_PARENT_READS = 4  # a choice, for speed: fewer reads seldom include one with two misread bases
_MOST_CHANCE_PARENTS = 2  # past that under 14% of UMIs have no distant parent, too few to judge the rest by
_SHORTEST_FOR_DISTANT = 8  # bases; of shorter UMIs, any two are distant neighbours by chance over 1% of the time


def _exposures(places: IntArray, reads: IntArray) -> FloatArray:
    """For each UMI, the reads that could have been misread. A lone read had a fellow about as often as its place's
    molecules have two reads rather than one, as in Good and Turing's estimate."""
    ones, twos = (np.bincount(places, reads == count)[places] for count in (1, 2))
    return np.where(reads > 1, reads, np.minimum(2 * (twos + 0.5) / (ones + 1), 1))


def _parent_reads(places: IntArray, letters: ByteArray, reads: IntArray) -> FloatArray:
    """For each UMI, the exposures of those that it may be a misreading of."""
    first, second = neighbours(places, letters)
    one, other, size = np.concatenate([first, second]), np.concatenate([second, first]), len(reads)
    # Of two lone reads either could be the parent. It is the one whose neighbours have more reads, then the earlier.
    standing = np.empty(size, np.int64)
    standing[np.lexsort((-np.bincount(one, reads[other], size), -reads))] = np.arange(size)
    allowed = (reads[other] >= 2 * reads[one] - 1) & (standing[other] < standing[one])
    # A lone parent counts twice, for the half of such pairs that are the other way round.
    exposures = _exposures(places, reads) * np.where(reads == 1, 2, 1)
    return np.bincount(one[allowed], exposures[other[allowed]], size).astype(np.float64)


def _read_classes(places: IntArray, reads: IntArray) -> tuple[IntArray, FloatArray]:
    """Each UMI's class, of those of its place with 1, 2, 3-4, 5-8... reads, and how many numbers of reads it spans."""
    doublings = np.ceil(np.log2(reads)).astype(np.int64)
    return np.unique(places * 64 + doublings, return_inverse=True)[1], np.maximum(2.0 ** (doublings - 1), 1)


def _despite_neighbours(
    places: IntArray, reads: IntArray, parent_reads: FloatArray, length: int, draws: Draws
) -> FloatArray:
    """The posterior that each UMI is a molecule's own rather than a neighbour's with one base misread.

    EM estimates each place's misread rate and its molecules in each class. A UMI has n reads, and the misread copies
    that it gets are Poisson with mean m. An early error in PCR gives many: n or more go as m / (m + n).
    """
    classes, widths = _read_classes(places, reads)
    doubtful = np.flatnonzero(parent_reads)
    at, kind, n, widths = places[doubtful], classes[doubtful], reads[doubtful], widths[doubtful]
    is_sure, drawn, space = parent_reads == 0, draws.probability[doubtful], draws.space[doubtful]
    sure_at, sure_of_kind = np.bincount(places, is_sure * draws.probability)[at], np.bincount(classes, is_sure)[kind]
    bases, exposure = np.bincount(places, _exposures(places, reads))[at] * length, parent_reads[doubtful] / 3
    log_factorial = n * np.log(n) - n + np.log(2 * np.pi * n) / 2 + 1 / (12 * n)  # Stirling's series
    own, rate = np.ones(len(doubtful)), np.full(len(doubtful), _MISREAD_RATE)
    for _ in range(_ROUNDS):
        m, taken = exposure * rate, sure_at + np.bincount(at, own * drawn)[at] - own * drawn
        free = np.maximum(1 - taken, 1 / space)  # the probability of drawing a UMI that no other molecule has
        alike = sure_of_kind + np.bincount(kind, own)[kind] - own + _PRIOR_MOLECULES
        molecule = alike / widths * drawn / free * n / (m + n)
        misread, amplified = np.exp(n * np.log(m) - m - log_factorial), _PCR_SHARE * m / (m + n) / (m + n + 1)
        total = molecule + misread + amplified
        own, misreads = molecule / total, np.bincount(at, (n * misread + amplified) / total)[at]
        # Misreadings show only where they give a UMI that no molecule has.
        rate = np.minimum(
            (misreads + _MISREAD_RATE * _PRIOR_BASES) / ((1 + _PCR_SHARE) * bases * free + _PRIOR_BASES),
            _HIGHEST_RATE,
        )
    posteriors = np.ones(len(reads))
    posteriors[doubtful] = own
    return posteriors


def _despite_distant_parents(
    places: IntArray, letters: ByteArray, reads: IntArray, posteriors: FloatArray, space: FloatArray
) -> FloatArray:
    """The share of each posterior that is left after allowing for two misread bases, or an indel.

    Molecules draw their UMIs evenly, so those that have no such parent show how many have one by chance.
    """
    length, is_parent, left = len(letters), (reads >= _DISTANT_PARENT_READS) & (posteriors > 0.5), np.ones(len(reads))
    by_chance = np.bincount(places, is_parent)[places] * distant_neighbourhood(length) / space  # parents of each UMI
    tested = np.flatnonzero((by_chance > 0) & (by_chance < _MOST_CHANCE_PARENTS))
    if length < _SHORTEST_FOR_DISTANT or not len(tested):
        return left
    places, reads, posteriors = places[tested], reads[tested], posteriors[tested]
    has_parent = distant_parent_reads(places, letters[:, tested], reads, is_parent[tested]) >= 2 * reads
    classes = _read_classes(places, reads)[0]
    near, far = (np.bincount(classes, posteriors * each)[classes] for each in (has_parent, ~has_parent))
    expected = (far + 1) * np.expm1(by_chance[tested])  # of the molecules that are near a parent
    expected += np.sqrt(expected)  # a standard deviation, or half of all chance excesses would be merged
    left[tested] = np.where(has_parent, expected / np.maximum(near, expected), 1)
    return left


def molecule_posteriors(places: IntArray, letters: ByteArray, reads: IntArray, draws: Draws) -> FloatArray:
    """For distinct UMIs of one length, with `letters` as from `letters_of`. Places are numbered from 0."""
    posteriors = _despite_neighbours(places, reads, _parent_reads(places, letters, reads), len(letters), draws)
    return posteriors * _despite_distant_parents(places, letters, reads, posteriors, draws.space)
