"""A read packed for word-wide comparison. View 0 is the read as sequenced, and view 1 its reverse complement."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import count_ones, inlined, leading_zeros, subkernel
from flatengine.genome.lookup import reversed_word, word_at
from flatengine.placer.evidence.records import MAX_LENGTH, UNKNOWN_QUALITY, Record, record

Text = NDArray[np.uint64]

_VIEW_WORDS = MAX_LENGTH // 32 + 3
_LONGEST_PERIOD, _SHORTEST_RUN = 12, 7
LOW_BITS = np.uint64(0x5555555555555555)

MATE = record(
    words=("u8", 2 * _VIEW_WORDS),
    unknown=("u8", 2 * _VIEW_WORDS),  # both bits set for an N
    length="i8",
    qualities=("u1", MAX_LENGTH),
)


@inlined
def text_word(text: Text, position: int) -> np.uint64:
    """32 bases of either strand."""
    word = word_at(text, position if position >= 0 else -position - 32)
    return word if position >= 0 else ~reversed_word(word)


@inlined
def mate_word(mate: Record, view: int, offset: int) -> np.uint64:
    return word_at(mate.words, view * 32 * _VIEW_WORDS + offset)


@inlined
def unknown_word(mate: Record, view: int, offset: int) -> np.uint64:
    return word_at(mate.unknown, view * 32 * _VIEW_WORDS + offset)


@inlined
def count_differences(first: np.uint64, second: np.uint64, length: int) -> int:
    """Among the first 1 to 32 bases of two words."""
    different = (first ^ second) >> np.uint64(64 - 2 * length)
    return count_ones((different | different >> np.uint64(1)) & LOW_BITS)


@inlined
def is_run(word: np.uint64, length: int) -> bool:
    """Whether the first bases are one base over and over, as in a poly-A tail. The longer runs may have errors."""
    spare = length - _SHORTEST_RUN
    return spare >= 0 and 4 * count_differences(word, word << np.uint64(2), length - 1) <= spare


@subkernel
def is_tandem(mate: Record) -> bool:
    """Whether nine in ten bases repeat the base a short period before."""
    for period in range(1, min(_LONGEST_PERIOD, mate.length // 4) + 1):
        compared, differences = mate.length - period, 0
        for offset in range(0, compared, 32):
            words = mate_word(mate, 0, offset), mate_word(mate, 0, offset + period)
            differences += count_differences(words[0], words[1], min(32, compared - offset))
        if 10 * differences <= compared:
            return True
    return False


@inlined
def quality_at(mate: Record, view: int, offset: int) -> int:
    return mate.qualities[np.uint64(mate.length - 1 - offset if view else offset)]


@subkernel
def next_mismatch(text: Text, mate: Record, view: int, diagonal: int, offset: int) -> int:
    """The first base from `offset` on that differs from the text, or the read's length."""
    while offset < mate.length:
        different = mate_word(mate, view, offset) ^ text_word(text, diagonal + offset)
        different |= unknown_word(mate, view, offset)
        if different:
            return min(offset + (leading_zeros(different) >> 1), mate.length)
        offset += 32
    return mate.length


@inlined
def _mirror(words: Text, length: int, flip: np.uint64) -> None:
    """Fill view 1 from view 0."""
    for slot in range((length + 31) >> 5):
        start = length - 32 * (slot + 1)
        word = word_at(words, start) if start >= 0 else words[0] >> np.uint64(-2 * start)
        words[_VIEW_WORDS + slot] = reversed_word(word) ^ flip


@subkernel
def load_mate(mate: Record, bases: NDArray[np.uint8], qualities: NDArray[np.uint8], start: int, length: int) -> None:
    mate.length = length
    for offset in range(length):
        mate.qualities[np.uint64(offset)] = qualities[np.uint64(start + offset)]
    for slot in range((length + 31) >> 5):
        first, count = start + 32 * slot, min(32, length - 32 * slot)
        word, seen, unknown = np.uint64(0), np.uint64(0), np.uint64(0)
        for offset in range(count):
            code = np.uint64(bases[np.uint64(first + offset)])
            word |= (code & np.uint64(3)) << np.uint64(62 - 2 * offset)
            seen |= code
        for offset in range(count if seen > 3 else 0):
            if bases[first + offset] > 3:
                unknown |= np.uint64(3) << np.uint64(62 - 2 * offset)
                mate.qualities[32 * slot + offset] = UNKNOWN_QUALITY
        mate.words[slot], mate.unknown[slot] = word, unknown
    _mirror(mate.words, length, ~np.uint64(0))
    _mirror(mate.unknown, length, np.uint64(0))
