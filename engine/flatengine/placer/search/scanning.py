"""A bit-parallel scan for a short pattern in a stretch of either strand, 32 positions at a time.

A pattern is a word of bases, and its `mask` has both bits set for each base that must match.
"""

import numpy as np

from flatengine.core.kernels import inlined, leading_zeros, subkernel
from flatengine.genome.lookup import reversed_word
from flatengine.placer.search.packed_reads import LOW_BITS, Text, text_word

_FILTER_BASES = 8  # of a pattern, which are compared at all positions; the rest only where these match
_FILTER_WORDS = 32
_STRIDE = 32 * (_FILTER_WORDS - 1)  # positions


@inlined
def _filter_hits(word: np.uint64, following: np.uint64, pattern: np.uint64, mask: np.uint64) -> np.uint64:
    """The low bit of each base of `word` at which the pattern's first bases begin."""
    different = np.uint64(0)
    for offset in range(_FILTER_BASES):
        shifted = word << np.uint64(2 * offset) | following >> np.uint64(1) >> np.uint64(63 - 2 * offset)
        base, matters = pattern >> np.uint64(62 - 2 * offset), mask >> np.uint64(62 - 2 * offset)
        different |= (shifted ^ (base & np.uint64(3)) * LOW_BITS) & (matters & np.uint64(3)) * LOW_BITS
    return ~(different | different >> np.uint64(1)) & LOW_BITS


@inlined
def _skip_strides(text: Text, pattern: np.uint64, mask: np.uint64, start: int, end: int) -> int:
    """The start of the first stride that may hold the pattern.

    The compiler vectorises this because it reads whole words of the forward strand. So for the reverse strand it is
    the pattern that is reverse-complemented.
    """
    if start < 0:
        rest = np.uint64(64 - 2 * _FILTER_BASES)
        pattern, mask = ~reversed_word(pattern) << rest, reversed_word(mask) << rest
    while start < end:
        first = np.uint64((start if start >= 0 else -start - _STRIDE - _FILTER_BASES + 1) >> 5)
        words = text[first : first + np.uint64(_FILTER_WORDS + 1)]
        hits = np.uint64(0)
        for slot in range(len(words) - 1):  # with a constant count the loop would be unrolled instead
            hits |= _filter_hits(words[slot], words[np.uint64(slot + 1)], pattern, mask)
        if hits:
            break
        start += _STRIDE
    return start


@subkernel
def next_match(text: Text, pattern: np.uint64, mask: np.uint64, start: int, end: int) -> int:
    """The first position from `start` and before `end` at which the pattern begins, or else `end`."""
    while start < end:
        start = _skip_strides(text, pattern, mask, start, end)
        following = text_word(text, start)
        for _ in range(min(_STRIDE, end - start + 31) >> 5):
            word, following = following, text_word(text, start + 32)
            hits = _filter_hits(word, following, pattern, mask)
            while hits:
                zeros = leading_zeros(hits)
                if not (text_word(text, start + (zeros >> 1)) ^ pattern) & mask:
                    return min(start + (zeros >> 1), end)
                hits ^= np.uint64(1) << np.uint64(63 - zeros)
            start += 32
    return end
