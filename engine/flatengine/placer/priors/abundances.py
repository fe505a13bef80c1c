"""The abundances θ of model 2, in one sample. Beyond Lou et al. 2011.

A *group* is a transcription unit, on one strand of a stranded sample. A pair has for each of its groups a likelihood L,
and a *fit* w, which is 1 wherever the pair fits but for its bases (`coverage_weights`). Its depth d is the sum of the
depths at its loci. The pair is evidence in two ways, which are weighed apart:

    by its bases    b × ln(Σ θ L / Σ θ w)       which copy it is from, given that it is from this part of one
    by its depth    u × (ln Σ θ w - Σ θ w / d)  a Poisson count of one, in the 1 / d of length that is its own

With b = u = 1 the sum is the likelihood that EM over effective lengths maximises. That takes the slightest difference
in two lengths for proof, since every shared pair repeats it. Here a pair that fits all its copies alike adds nothing by
its bases, and those that tell copies apart need no lengths and no even coverage. `weighing.py` gives b and u.

Each θ has a gamma prior of shape α, and the estimate is the posterior's mode in ln θ. For two copies that n₁ and n₂
pairs tell apart, the first's share is then (n₁ + α) / (n₁ + n₂ + 2α). That is its posterior mean, so the uncertainty of
the estimate is in each multiread's probability with no sampling, and identical copies stay exactly tied.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.partial_sums import PartialSums
from flatengine.core.ragged import Ragged, row_maxima, value_indices
from flatengine.placer.priors.weighing import WeighedPairs

# α, in fragments. Measured on simulated pairs, where 0.3 to 0.5 do about as well.
_SHAPE = 0.4
# A group with few fragments is likely a piece of a longer one. The prior's rate is this length for one with none, in
# fragments per unit of depth, and falls to half at so many fragments. Both are guesses.
_UNSEEN_LENGTH = 3.0
_UNSEEN_HALF_AT = 3

_LEVEL_NATS = 0.05  # in a class, ln w and ln(L / w) are rounded to multiples of this. A guess.
_LEVELS = 512  # so they go down to 25 nats below the best. A guess.
_GRAIN = 2**-30  # a class's weights are rounded to multiples of this, which add up alike in any order
_MERGE_AT = 2_000_000  # entries
_MAX_ROUNDS = 250  # A guess.
_TOLERANCE = 1e-4  # the fit has converged when no θ changes by more than this fraction in a round. A guess.


class _Classes(NamedTuple):
    """Pairs with the same groups, and the same rounded w and L."""

    rows: Ragged  # an entry is `(group * _LEVELS + level of w) * _LEVELS + level of L / w`, in levels below the best
    by_bases: FloatArray  # Σ b
    by_depth: FloatArray  # Σ u


def _levels(values: FloatArray, offsets: IntArray) -> IntArray:
    levels = np.rint(np.log(row_maxima(values, offsets) / values) / _LEVEL_NATS)
    return np.minimum(levels, _LEVELS - 1).astype(np.int64)


def _classes_of(pairs: WeighedPairs) -> _Classes:
    """A row for each pair that has several groups."""
    entries, several = pairs.entries, np.flatnonzero(np.diff(pairs.entries.offsets) > 1)
    indices, offsets = value_indices(entries.offsets, several)
    fits = entries.fits[indices]
    codes = entries.groups[indices] * _LEVELS + _levels(fits, offsets)
    codes = codes * _LEVELS + _levels(entries.likelihoods[indices] / fits, offsets)
    by_bases, by_depth = (np.rint(each[several] / _GRAIN) * _GRAIN for each in (pairs.by_bases, pairs.by_depth))
    return _Classes(Ragged(codes, offsets), by_bases, by_depth)


def _merge_classes(parts: Sequence[_Classes]) -> _Classes:
    """Equal rows are found by a 64-bit hash, with two constants of SplitMix64."""
    rows = Ragged.join([part.rows for part in parts])
    mixed = (rows.values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.add.reduceat((mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9), rows.offsets[:-1])
    _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    by_bases = np.bincount(inverse, np.concatenate([part.by_bases for part in parts]))
    by_depth = np.bincount(inverse, np.concatenate([part.by_depth for part in parts]))
    return _Classes(rows.take(firsts), by_bases.astype(float), by_depth.astype(float))


class _Terms(NamedTuple):
    """`_Classes` for the kernel."""

    offsets: IntArray
    groups: NDArray[np.int32]  # this and the next two by entry
    fits: NDArray[np.float32]
    likelihoods: NDArray[np.float32]
    by_bases: FloatArray
    by_depth: FloatArray


@kernel
def _add_gradient(terms: _Terms, abundances: FloatArray, gains: FloatArray, losses: FloatArray) -> None:
    """Add each entry's part in the gradient by ln θ to `gains`, or if it is negative to `losses`. All are by group."""
    for row in range(len(terms.by_bases)):
        likelihood, fit = 0.0, 0.0
        for entry in range(terms.offsets[row], terms.offsets[row + 1]):
            likelihood += abundances[terms.groups[entry]] * terms.likelihoods[entry]
            fit += abundances[terms.groups[entry]] * terms.fits[entry]
        per_likelihood, per_fit = terms.by_bases[row] / likelihood, terms.by_bases[row] / fit
        per_depth = terms.by_depth[row] / fit
        for entry in range(terms.offsets[row], terms.offsets[row + 1]):
            group = terms.groups[entry]
            by_bases = abundances[group] * (per_likelihood * terms.likelihoods[entry] - per_fit * terms.fits[entry])
            gains[group] += max(by_bases, 0.0) + abundances[group] * per_depth * terms.fits[entry]
            losses[group] += max(-by_bases, 0.0)


class AbundanceFit:
    """Gathers a sample's pairs, in memory that grows only with their classes."""

    def __init__(self, fragments: FloatArray) -> None:
        """`fragments` is Σ w, by group."""
        self._counts = np.full(len(fragments), _SHAPE)  # and Σ u of the pairs that have no other group
        self._lengths = _UNSEEN_LENGTH / (1 + fragments / _UNSEEN_HALF_AT)  # and Σ u w / d
        self._classes = PartialSums(_merge_classes, lambda part: len(part.rows.values), _MERGE_AT)

    def add(self, pairs: WeighedPairs) -> None:
        entries = pairs.entries
        np.add.at(self._counts, entries.groups, (pairs.by_depth * (np.diff(entries.offsets) == 1))[entries.pairs])
        np.add.at(self._lengths, entries.groups, entries.fits * (pairs.by_depth / pairs.depths)[entries.pairs])
        self._classes.add(_classes_of(pairs))

    def abundances(self, start: FloatArray) -> FloatArray:
        """By group, as depths. Each round multiplies θ by the root of its gradient's positive over its negative part.

        The bases of pairs that fit their groups alike are in neither part, so such pairs do not slow it as they do EM.
        """
        rows, by_bases, by_depth = self._classes.merged()
        codes, base_levels = np.divmod(rows.values, _LEVELS)
        groups, fit_levels = np.divmod(codes, _LEVELS)
        shared, groups = np.unique(groups, return_inverse=True)  # the other groups need no rounds
        fits, likelihoods = np.exp(-_LEVEL_NATS * np.stack([fit_levels, fit_levels + base_levels])).astype(np.float32)
        terms = _Terms(rows.offsets, groups.astype(np.int32), fits, likelihoods, by_bases, by_depth)
        counts, lengths, abundances = self._counts[shared], self._lengths[shared], start[shared]
        for _ in range(_MAX_ROUNDS):
            gains, losses = counts.copy(), lengths * abundances
            _add_gradient(terms, abundances, gains, losses)
            factors = np.sqrt(gains / losses)
            abundances *= factors
            if (np.abs(factors - 1) <= _TOLERANCE).all():
                break
        result = self._counts / self._lengths
        result[shared] = abundances
        return result
