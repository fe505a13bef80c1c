"""A blocked Bloom filter of the genome's canonical 18-mers.

Each k-mer sets three bits of one 64-bit word, so one memory access rules out most absent sequences, on both strands.
It has no false negatives: it saves look-ups in the suffix array, and changes no result.
"""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel, prefetch
from flatengine.genome.lookup import first_bases, reversed_word, word_at

BLOOM_BASES = 18
_MAX_GENOME_BASES = 500_000_000  # beyond it the filter would take too much memory, so it lets everything pass
_PREFETCH_BASES = 32


@inlined
def bloom_key(word: np.uint64) -> np.uint64:
    """A hash of the canonical k-mer in a word's first `BLOOM_BASES` bases: the same for both strands."""
    forward = first_bases(word, BLOOM_BASES)
    reverse = ~reversed_word(word) & np.uint64(4**BLOOM_BASES - 1)
    return min(forward, reverse) * np.uint64(0x9E3779B97F4A7C15)


@inlined
def bloom_slot(bloom: NDArray[np.uint64], key: np.uint64) -> int:
    """The word of the filter that holds a key's bits."""
    return int64((key >> np.uint64(32)) * np.uint64(len(bloom)) >> np.uint64(32))


@inlined
def _bits(key: np.uint64) -> np.uint64:
    one, low = np.uint64(1), np.uint64(63)
    return (
        one << (key >> np.uint64(26) & low) | one << (key >> np.uint64(20) & low) | one << (key >> np.uint64(14) & low)
    )


@inlined
def may_occur(bloom: NDArray[np.uint64], key: np.uint64) -> bool:
    return _bits(key) & ~bloom[np.uint64(bloom_slot(bloom, key))] == 0


@kernel
def _fill(text: NDArray[np.uint64], bloom: NDArray[np.uint64]) -> None:
    for position in range(32 * (len(text) - 2) - _PREFETCH_BASES):
        prefetch(bloom, bloom_slot(bloom, bloom_key(word_at(text, position + _PREFETCH_BASES))))
        key = bloom_key(word_at(text, position))
        bloom[bloom_slot(bloom, key)] |= _bits(key)


def build_bloom(text: NDArray[np.uint64]) -> NDArray[np.uint64]:
    if 32 * len(text) > _MAX_GENOME_BASES:
        return ~np.zeros(1, np.uint64)
    bloom = np.zeros(3 * len(text), np.uint64)  # six bits for each base
    _fill(text, bloom)
    return bloom
