"""Burge's smoothing: the n introns of length k become a normal with mean k and variance 2Ck/n."""

import math

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import kernel

_REACH = 5  # standard deviations


@kernel
def _spread(
    counts: NDArray[np.float64],
    constant: float,
    bell: NDArray[np.float64],
    smoothed: NDArray[np.float64],
    peaks: NDArray[np.float64],
) -> None:
    cutoff = len(counts)
    for length in range(1, cutoff):
        if counts[length] <= 0:
            continue
        variance = 2 * constant * length / counts[length]
        reach = int(min(_REACH * math.sqrt(variance), cutoff - 1))
        # The ratio of neighbouring heights is itself geometric, which saves an exponential for each.
        height, ratio, step = 1.0, math.exp(-0.5 / variance), math.exp(-1 / variance)
        total = -1.0
        for offset in range(reach + 1):
            bell[offset] = height
            total += height * (2 if offset < length else 1)
            height *= ratio
            ratio *= step
        peaks[length] = counts[length] / total
        for place in range(max(length - reach, 1), length + reach + 1):
            # Mirrored at the cut-off, or the curve would sag where it meets the tail.
            smoothed[min(place, 2 * cutoff - 1 - place)] += peaks[length] * bell[abs(place - length)]
        mirrored = 2 * (cutoff - length) - 1  # how far off the place lies that is mirrored onto the length itself
        if mirrored <= reach:
            peaks[length] *= 1 + bell[mirrored]


def smooth(counts: NDArray[np.float64], constant: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Smoothed counts by length, with the same sum; and the height that each length's own normal gave it."""
    smoothed, peaks = np.zeros(len(counts)), np.zeros(len(counts))
    _spread(counts, constant, np.empty(len(counts)), smoothed, peaks)
    return smoothed, peaks
