"""Sharing reads out among their candidates by EM, in proportion to the abundance of each candidate's group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import kernel
from flatengine.core.ragged import row_ids

PRIOR_READS = 0.5  # lent to every group, so that groups which nothing tells apart stay tied
_MAX_ROUNDS = 1000
_TOLERANCE = 1e-4


@kernel
def _expect(
    offsets: NDArray[np.int64],
    groups: NDArray[np.int32],
    likelihoods: NDArray[np.float32],
    weights: NDArray[np.float64],
    abundances: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None:
    for read in range(len(weights)):
        total = 1e-300
        for candidate in range(offsets[read], offsets[read + 1]):
            total += likelihoods[candidate] * abundances[groups[candidate]]
        scale = weights[read] / total
        for candidate in range(offsets[read], offsets[read + 1]):
            counts[groups[candidate]] += scale * likelihoods[candidate] * abundances[groups[candidate]]


def em_abundances(
    offsets: NDArray[np.int64],
    groups: NDArray[np.int32],
    likelihoods: NDArray[np.float32],
    weights: NDArray[np.float64],
    settled: NDArray[np.float64],
    sizes: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The expected reads of each group, whose abundance is its reads over its size.

    Read `i` stands for `weights[i]` reads, and has the candidates from `offsets[i]` to `offsets[i + 1]`.
    `settled` counts the reads of each group that are not listed.
    """
    involved, numbers = np.unique(groups, return_inverse=True)
    arrays = np.array(offsets, np.int64), numbers.astype(np.int32), np.array(likelihoods, np.float32)
    weights, fixed, sizes = np.array(weights, np.float64), settled[involved].astype(np.float64), sizes[involved]
    counts = fixed
    for _ in range(_MAX_ROUNDS):
        previous, counts = counts, fixed.copy()
        _expect(*arrays, weights, (previous + PRIOR_READS) / sizes, counts)
        if (np.abs(counts - previous) <= _TOLERANCE * (counts + 1)).all():
            break
    result = settled.astype(np.float64)
    result[involved] = counts
    return result


def shares(
    offsets: NDArray[np.int64], groups: NDArray[np.int32], likelihoods: NDArray[Any], abundances: NDArray[Any]
) -> NDArray[np.float64]:
    """Each candidate's probability."""
    reads = row_ids(offsets)
    weights = likelihoods * abundances[groups].astype(np.float64)
    return weights / np.maximum(np.bincount(reads, weights)[reads], 1e-300)
