"""PCR copies, which are one witness of an abundance: the pairs of a sample whose fragments have the same two ends."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.placer.evidence.columns import fragment_ranges
from flatengine.placer.evidence.records import Records

# Copies are counted by a hash, in so many slots for each pair. Pairs that share a slot by chance count for less, but
# alike in all genes. Both are guesses.
_SLOTS_PER_PAIR = 32
_MAX_SLOTS = 1 << 26
_MAX_COPIES = 16  # more pairs with the same ends are rather an abundant RNA's, and count for more than one. A guess.


def fragment_keys(records: Records) -> NDArray[np.uint32]:
    """By candidate, a hash of its fragment's ends. It is 0 where only one is known, which many fragments share."""
    starts, ends = fragment_ranges(records)
    mixed = (starts << 20 ^ ends - starts).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
    return (mixed >> 32).astype(np.uint32) * (records["insert_size"] > 0)


class Duplicates:
    def __init__(self, pairs: int) -> None:
        self._copies = np.zeros(min(_SLOTS_PER_PAIR * pairs, _MAX_SLOTS), np.uint8)

    def add(self, keys: NDArray[np.uint32]) -> None:
        slots, counts = np.unique(keys[keys > 0] % len(self._copies), return_counts=True)
        self._copies[slots] = np.minimum(self._copies[slots] + counts, _MAX_COPIES)

    def molecules(self, keys: NDArray[np.uint32]) -> FloatArray:
        """What each of the pairs that were added counts for."""
        return 1.0 / np.where(keys > 0, self._copies[keys % len(self._copies)], 1).astype(np.float64)
