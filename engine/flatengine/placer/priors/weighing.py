"""How much each pair counts for in the abundances of `abundances.py`: the weights b of its bases and u of its depth.

    b = t × min(d / (_MAIN_DEPTH × D), 1)²
    u = t × min(d / D, 1)² / (1 + c D)

D is the usual depth of the pair's groups, and c the squared coefficient of variation of the depth within them. The
squares mute what is too thin to be the main transcript: unspliced RNA, a neighbour, or the end of a longer copy. The
divisor is the negative binomial's variance over Poisson's: more reads cannot make uneven coverage a better measure.

t is the trust in the pair, and is 0 for a PCR copy. It is less if the pair tells a gene's copies apart and may be
wrong in that, since one such pair would decide for all the others:

- A true difference shows in every fragment that covers it. So t has the factor min(s / _CORROBORATED_SHARE, 1)², where
  s is the share of the pair's depth that tells copies apart.
- The search may put an indel or a clip elsewhere in one copy than in another, so a pair that has one gets t = 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_ids
from flatengine.placer.priors.depths import Depths, Footprints

# Where this share of the depth tells copies apart, a pair that does so counts in full. A guess: at a true difference
# it is about half.
_CORROBORATED_SHARE = 0.15
_MAIN_DEPTH = 0.5  # of D; from here on, a pair's bases count in full. Measured on simulated pairs of yeast.
_MIN_TELLING = 0.1  # up to this `telling`, a pair is taken not to tell copies apart. A guess.
_MIN_DEEP = 10  # the groups of this usual depth or more give the sample's c. A guess.
_MIN_UNEVENNESS = 0.05  # the least c. Measured on simulated, even coverage, which still thins towards a gene's ends.


class SharedPairs(NamedTuple):
    """Some pairs, by candidate."""

    offsets: IntArray  # each pair's first candidate
    footprints: Footprints
    groups: IntArray
    fits: FloatArray  # w
    likelihoods: FloatArray  # L, which add up to 1 in a pair
    is_plain: NDArray[np.bool_]  # by pair: its likeliest candidate has no indel and no clip
    molecules: FloatArray  # by pair: 1, or 0 for a PCR copy


class GroupedPairs(NamedTuple):
    """The same with an entry for each of a pair's groups, where w and L are summed."""

    offsets: IntArray  # each pair's first entry
    pairs: IntArray  # this and the rest by entry
    groups: IntArray
    fits: FloatArray
    likelihoods: FloatArray

    @classmethod
    def of(cls, shared: SharedPairs) -> "GroupedPairs":
        pairs = row_ids(shared.offsets)
        if len(pairs) == len(shared.offsets) - 1:
            return cls(shared.offsets, pairs, shared.groups, shared.fits, shared.likelihoods)
        keys, entries = np.unique(pairs << 32 | shared.groups, return_inverse=True)
        fits, likelihoods = (
            np.bincount(entries, each).astype(float) + 1e-30 for each in (shared.fits, shared.likelihoods)
        )
        offsets = (keys >> 32).searchsorted(np.arange(len(shared.offsets)))
        return cls(offsets, keys >> 32, keys & 0xFFFFFFFF, fits, likelihoods)

    def sums(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.pairs, values).astype(np.float64)

    def telling(self) -> FloatArray:
        """By pair, from 0 to 1: how far its bases tell its groups apart, or how far it fits only one of them."""
        fits = self.sums(self.fits)
        # Ruling out one of three copies, or more than that, gives 1.
        by_bases = 1.5 * self.sums(np.abs(self.likelihoods - self.fits / fits[self.pairs]))
        by_fit = 2 - fits / np.maximum.reduceat(self.fits, self.offsets[:-1])
        return np.clip(np.maximum(by_bases, by_fit), 0, 1)


def _pair_depths(shared: SharedPairs, depths: Depths) -> tuple[FloatArray, FloatArray]:
    """By pair: d, which is at least the pair itself, and the share of it that tells copies apart."""
    pairs = row_ids(shared.offsets)
    whole, telling = (np.bincount(pairs, shared.fits * each) for each in depths.under(shared.footprints))
    return np.maximum(whole, 1.0), telling / np.maximum(whole, 1e-30)


class WeighedPairs(NamedTuple):
    entries: GroupedPairs
    by_bases: FloatArray  # b; this and the rest by pair
    by_depth: FloatArray  # u
    depths: FloatArray  # d


class Weighing(NamedTuple):
    fragments: FloatArray  # by group, Σ w
    usual_depths: FloatArray  # by group
    unevenness: FloatArray  # c, by group

    def weigh(self, shared: SharedPairs, depths: Depths) -> WeighedPairs:
        entries = GroupedPairs.of(shared)
        own, telling_share = _pair_depths(shared, depths)
        usual, unevenness = (
            entries.sums(entries.fits * each[entries.groups]) / entries.sums(entries.fits)
            for each in (self.usual_depths, self.unevenness)
        )
        corroborated = shared.is_plain * np.minimum(telling_share / _CORROBORATED_SHARE, 1) ** 2
        trust = shared.molecules * np.where(entries.telling() > _MIN_TELLING, corroborated, 1)
        by_bases = trust * np.minimum(own / (_MAIN_DEPTH * usual), 1) ** 2
        by_depth = trust * np.minimum(own / usual, 1) ** 2 / (1 + unevenness * usual)
        return WeighedPairs(entries, by_bases, by_depth, own)


class UsualDepths:
    """The moments of d over each group's pairs, weighted by w."""

    def __init__(self, groups: int) -> None:
        self._sums = np.zeros((3, groups))

    @staticmethod
    def measure(shared: SharedPairs, depths: Depths) -> tuple[IntArray, FloatArray]:
        pairs = row_ids(shared.offsets)
        each = _pair_depths(shared, depths)[0][pairs]
        weights = shared.fits * shared.molecules[pairs]
        return shared.groups, np.stack([weights, weights * each, weights * each**2])

    def add(self, groups: IntArray, moments: FloatArray) -> None:
        for sums, values in zip(self._sums, moments, strict=True):
            np.add.at(sums, groups, values)

    def weighing(self) -> Weighing:
        """A group's c is the variance of d less Poisson's, over the mean's square; at least the deep groups' median."""
        fragments = self._sums[0]
        means, squares = self._sums[1:] / np.maximum(fragments, 1e-30)
        own = (squares - means) / np.maximum(means, 1) ** 2 - 1
        deep = (means >= _MIN_DEEP) & (fragments >= means)  # and longer than a read
        unevenness = np.maximum(own, max(np.median(own[deep]) if deep.any() else 0, _MIN_UNEVENNESS))
        return Weighing(fragments, np.maximum(means, 1), unevenness)
