"""Looking for a short pattern in a stretch of either strand, 32 positions at a time."""

import numpy as np

from flatengine.core.kernels import inlined, leading_zeros, subkernel
from flatengine.genome.lookup import reversed_word
from flatengine.placer.search.mates import LOW_BITS, Text, text_word

_SIFTED_BASES = 8
_SIFTED_WORDS = 32
_STRIDE = 32 * (_SIFTED_WORDS - 1)


@inlined
def _hits(word: np.uint64, following: np.uint64, pattern: np.uint64, care: np.uint64) -> np.uint64:
    """The low bit of each base of `word` at which the pattern's first bases begin."""
    different = np.uint64(0)
    for place in range(_SIFTED_BASES):
        shifted = word << np.uint64(2 * place) | following >> np.uint64(1) >> np.uint64(63 - 2 * place)
        base, matters = pattern >> np.uint64(62 - 2 * place), care >> np.uint64(62 - 2 * place)
        different |= (shifted ^ (base & np.uint64(3)) * LOW_BITS) & (matters & np.uint64(3)) * LOW_BITS
    return ~(different | different >> np.uint64(1)) & LOW_BITS


@inlined
def _skip(text: Text, pattern: np.uint64, care: np.uint64, start: int, end: int) -> int:
    """Pass over strides that surely lack the pattern. Whole words of the forward strand let this be vectorised."""
    if start < 0:
        rest = np.uint64(64 - 2 * _SIFTED_BASES)
        pattern, care = ~reversed_word(pattern) << rest, reversed_word(care) << rest
    while start < end:
        first, hits = np.uint64((start if start >= 0 else -start - _STRIDE - _SIFTED_BASES + 1) >> 5), np.uint64(0)
        words = text[first : first + np.uint64(_SIFTED_WORDS + 1)]
        for slot in range(len(words) - 1):  # with a constant count the loop would be unrolled instead
            hits |= _hits(words[slot], words[np.uint64(slot + 1)], pattern, care)
        if hits:
            break
        start += _STRIDE
    return start


@subkernel
def next_match(text: Text, pattern: np.uint64, care: np.uint64, start: int, end: int) -> int:
    """The first position before `end` where the text has the pattern's bases under the mask `care`, or else `end`."""
    while start < end:
        start = _skip(text, pattern, care, start, end)
        following = text_word(text, start)
        for _ in range(min(_STRIDE, end - start + 31) >> 5):
            word, following = following, text_word(text, start + 32)
            hits = _hits(word, following, pattern, care)
            while hits:
                zeros = leading_zeros(hits)
                if not (text_word(text, start + (zeros >> 1)) ^ pattern) & care:
                    return min(start + (zeros >> 1), end)
                hits ^= np.uint64(1) << np.uint64(63 - zeros)
            start += 32
    return end
