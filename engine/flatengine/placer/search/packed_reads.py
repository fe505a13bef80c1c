"""A read packed two bits to a base, so that 32 bases are compared with the genome at once.

A read is kept in two *orientations*: 0 as sequenced, and 1 as its reverse complement.
"""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import count_ones, inlined, leading_zeros, subkernel
from flatengine.genome.lookup import reversed_word, word_at
from flatengine.placer.evidence.records import MAX_MATE_LENGTH, UNKNOWN_QUALITY, field

Text = NDArray[np.uint64]

LOW_BITS = np.uint64(0x5555555555555555)  # the lower bit of each base in a word
_ORIENTATION_WORDS = MAX_MATE_LENGTH // 32 + 3  # with spare words, since a word may be read from the read's very end

_MIN_HOMOPOLYMER = 7  # bases. A guess.
_BASES_PER_HOMOPOLYMER_CHANGE = 4  # past the minimum, neighbours may differ once in so many bases. A guess.
_MAX_PERIOD = 12  # bases in the unit of a tandem repeat. A guess.
_MIN_COPIES = 4  # of that unit in a read. A guess.
_BASES_PER_TANDEM_DIFFERENCE = 10  # one base in so many may differ from the copy before. A guess.


class PackedRead:
    words: Text = field("u8", 2 * _ORIENTATION_WORDS)  # orientation 0, then orientation 1
    unknown: Text = field("u8", 2 * _ORIENTATION_WORDS)  # likewise, with both bits set for an N
    length: int = field("i8")
    qualities: NDArray[np.uint8] = field("u1", MAX_MATE_LENGTH)  # as sequenced


@inlined
def text_word(text: Text, position: int) -> np.uint64:
    """32 bases of the genome, from the reverse strand if the position is negative."""
    word = word_at(text, position if position >= 0 else -position - 32)
    return word if position >= 0 else ~reversed_word(word)


@inlined
def read_word(read: PackedRead, orientation: int, offset: int) -> np.uint64:
    return word_at(read.words, orientation * 32 * _ORIENTATION_WORDS + offset)


@inlined
def unknown_word(read: PackedRead, orientation: int, offset: int) -> np.uint64:
    return word_at(read.unknown, orientation * 32 * _ORIENTATION_WORDS + offset)


@inlined
def count_differences(first: np.uint64, second: np.uint64, length: int) -> int:
    """The Hamming distance between the first 1 to 32 bases of two words."""
    different = (first ^ second) >> np.uint64(64 - 2 * length)
    return count_ones((different | different >> np.uint64(1)) & LOW_BITS)


@inlined
def is_homopolymer(word: np.uint64, length: int) -> bool:
    """Whether the first bases are one base over and over, as in a poly-A tail. A long run may have errors."""
    spare = length - _MIN_HOMOPOLYMER
    return (
        spare >= 0
        and _BASES_PER_HOMOPOLYMER_CHANGE * count_differences(word, word << np.uint64(2), length - 1) <= spare
    )


@subkernel
def is_tandem_repeat(read: PackedRead) -> bool:
    """Whether nearly every base repeats the base one short period before it."""
    for period in range(1, min(_MAX_PERIOD, read.length // _MIN_COPIES) + 1):
        compared = read.length - period
        differences = 0
        for offset in range(0, compared, 32):
            word, shifted = read_word(read, 0, offset), read_word(read, 0, offset + period)
            differences += count_differences(word, shifted, min(32, compared - offset))
        if _BASES_PER_TANDEM_DIFFERENCE * differences <= compared:
            return True
    return False


@inlined
def quality_at(read: PackedRead, orientation: int, offset: int) -> int:
    return read.qualities[np.uint64(read.length - 1 - offset if orientation else offset)]


@subkernel
def next_mismatch(text: Text, read: PackedRead, orientation: int, diagonal: int, offset: int) -> int:
    """The read's first base from `offset` on that is an N or differs from the genome, or else the read's length."""
    while offset < read.length:
        different = read_word(read, orientation, offset) ^ text_word(text, diagonal + offset)
        different |= unknown_word(read, orientation, offset)
        if different:
            return min(offset + (leading_zeros(different) >> 1), read.length)
        offset += 32
    return read.length


@inlined
def _fill_reversed(words: Text, length: int, flip: np.uint64) -> None:
    """Fill orientation 1 from orientation 0. A `flip` of all ones complements the bases."""
    for slot in range((length + 31) >> 5):
        start = length - 32 * (slot + 1)
        word = word_at(words, start) if start >= 0 else words[0] >> np.uint64(-2 * start)
        words[_ORIENTATION_WORDS + slot] = reversed_word(word) ^ flip


@subkernel
def pack_read(
    read: PackedRead, bases: NDArray[np.uint8], qualities: NDArray[np.uint8], start: int, length: int
) -> None:
    """Fill `read` from `length` base codes and qualities that begin at `start` in a batch's columns."""
    read.length = length
    for offset in range(length):
        read.qualities[np.uint64(offset)] = qualities[np.uint64(start + offset)]
    for slot in range((length + 31) >> 5):
        first = start + 32 * slot
        count = min(32, length - 32 * slot)
        word = seen = unknown = np.uint64(0)
        for offset in range(count):
            code = np.uint64(bases[np.uint64(first + offset)])
            word |= (code & np.uint64(3)) << np.uint64(62 - 2 * offset)
            seen |= code
        if seen > 3:  # an N is rare, and the loop above is faster without a test for it
            for offset in range(count):
                if bases[first + offset] > 3:
                    unknown |= np.uint64(3) << np.uint64(62 - 2 * offset)
                    read.qualities[32 * slot + offset] = UNKNOWN_QUALITY
        read.words[slot] = word
        read.unknown[slot] = unknown
    _fill_reversed(read.words, length, ~np.uint64(0))
    _fill_reversed(read.unknown, length, np.uint64(0))
