"""Expectation-maximisation (EM) over equivalence classes: multireads are shared among groups by their abundance.

A group is whatever reads are counted for: a transcription unit, a gene or a small-RNA locus. With n reads and size s
its abundance is a = (n + pseudocount) / s. Each round gives a read to its candidate c with the posterior

    L(c) a(group of c) / Σ L(c') a(group of c')

and sums these posteriors into the next n.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.ragged import row_ids

_TINY = 1e-300  # keeps a read with no possible candidate from dividing by zero


class EquivalenceClasses(NamedTuple):
    """Reads that have the same candidates with the same likelihoods. A class may be one read."""

    offsets: IntArray  # each class's first candidate, and the end of the last
    groups: NDArray[Any]  # by candidate
    likelihoods: NDArray[Any]  # by candidate, on any scale within a class
    reads: NDArray[Any]  # by class


class EmSettings(NamedTuple):
    # Reads added to every group, so that groups which nothing tells apart stay tied. A guess: half a read.
    pseudocount: float = 0.5
    max_rounds: int = 1000  # A guess.
    # EM has converged when no group's n moves by more than this fraction of n + 1 in a round. A guess.
    tolerance: float = 1e-4


DEFAULT_EM = EmSettings()


@kernel
def _e_step(classes: EquivalenceClasses, abundances: FloatArray, counts: FloatArray) -> None:
    """Add each class's reads to `counts`, which is by group, as `abundances` is."""
    groups, likelihoods = classes.groups, classes.likelihoods
    for row in range(len(classes.reads)):
        total = _TINY
        for candidate in range(classes.offsets[row], classes.offsets[row + 1]):
            total += likelihoods[candidate] * abundances[groups[candidate]]
        scale = classes.reads[row] / total
        for candidate in range(classes.offsets[row], classes.offsets[row + 1]):
            counts[groups[candidate]] += scale * likelihoods[candidate] * abundances[groups[candidate]]


def expected_counts(
    classes: EquivalenceClasses, unique_counts: NDArray[Any], sizes: NDArray[Any], settings: EmSettings = DEFAULT_EM
) -> FloatArray:
    """Each group's reads at convergence: its `unique_counts`, from which EM starts, and its part of the classes."""
    shared, groups = np.unique(classes.groups, return_inverse=True)  # the other groups' counts cannot change
    classes = EquivalenceClasses(
        offsets=np.array(classes.offsets, np.int64),
        groups=groups.astype(np.int32),
        likelihoods=np.array(classes.likelihoods, np.float32),
        reads=np.array(classes.reads, np.float64),
    )
    result = unique_counts.astype(np.float64)
    counts = fixed = result[shared]
    sizes = sizes[shared]
    for _ in range(settings.max_rounds):
        previous, counts = counts, fixed.copy()
        _e_step(classes, (previous + settings.pseudocount) / sizes, counts)
        if (np.abs(counts - previous) <= settings.tolerance * (counts + 1)).all():
            break
    result[shared] = counts
    return result


def abundances_of(counts: FloatArray, sizes: NDArray[Any]) -> FloatArray:
    """Reads per unit of size, with the default pseudocount."""
    return (counts + DEFAULT_EM.pseudocount) / sizes


def candidate_posteriors(classes: EquivalenceClasses, abundances: FloatArray) -> FloatArray:
    """The posterior of each candidate within its class."""
    rows = row_ids(classes.offsets)
    weights = classes.likelihoods * abundances[classes.groups]
    return weights / np.maximum(np.bincount(rows, weights)[rows], _TINY)
