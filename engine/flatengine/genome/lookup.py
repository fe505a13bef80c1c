"""The suffix array of the genome as kernels see it, and exact look-ups in it: Vacic et al. 2008, §4.

The paper walks an enhanced suffix array, and encodes its branches as flows on the way. Here the array is plain, and
may be sparse. A table of prefixes, with the next eight bases of each suffix, takes the place of the LCP and child
tables, and `matcher.search` turns a flowgram into the sequences to look up. The placer finds its seeds here too.

Contigs lie end to end in one text of the forward strand, so a `position` in the genome is one int64. A `word`
is 32 bases in a uint64, the first in the highest bits, so that words sort as their sequences do. Ns and the margins
hold pseudorandom bases: a caller asks `stretch_at` whether a match is real.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, subkernel, swap_bytes

MARGIN = 4096  # bases before the first contig and after the last, which kernels may read
TAIL_BASES = 8  # what a uint16 holds


class Index(NamedTuple):
    text: NDArray[np.uint64]
    suffixes: NDArray[np.int32]  # position // step of each kept suffix, in sorted order
    prefixes: NDArray[np.int32]  # for each prefix, the rank of its first suffix; one more entry ends the last
    tails: NDArray[np.uint16]  # by rank, the bases after the prefix: most searches end here, without the text
    stretch_starts: NDArray[np.int64]  # stretches hold no N and lie within one contig
    stretch_ends: NDArray[np.int64]
    step: int  # only suffixes at multiples of it are kept, so a search tries that many offsets of its query
    prefix_length: int


@inlined
def base_at(text: NDArray[np.uint64], position: int) -> int:
    return int64(text[np.uint64(position >> 5)] >> np.uint64(62 - 2 * (position & 31))) & 3


@inlined
def word_at(text: NDArray[np.uint64], position: int) -> np.uint64:
    slot, shift = np.uint64(position >> 5), np.uint64(2 * (position & 31))
    # Two shifts, because one of 64 bits is undefined.
    return (text[slot] << shift) | (text[slot + np.uint64(1)] >> np.uint64(1) >> (np.uint64(63) - shift))


@inlined
def first_bases(word: np.uint64, length: int) -> np.uint64:
    """The first 1 to 32 bases of a word, as a number."""
    return word >> np.uint64(64 - 2 * length)


@inlined
def reversed_word(word: np.uint64) -> np.uint64:
    """The 32 bases in the opposite order; `~` of that is the reverse complement."""
    word = swap_bytes(word)
    nibbles, pairs = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x3333333333333333)
    word = (word >> np.uint64(4)) & nibbles | (word & nibbles) << np.uint64(4)
    return (word >> np.uint64(2)) & pairs | (word & pairs) << np.uint64(2)


@inlined
def prefix_of(index: Index, word: np.uint64) -> int:
    """The word's index in `index.prefixes`."""
    return int64(first_bases(word, index.prefix_length))


@inlined
def position_of(index: Index, rank: int) -> int:
    return int64(index.suffixes[rank]) * index.step


@inlined
def _first_tail(tails: NDArray[np.uint16], low: int, high: int, wanted: int) -> int:
    """The lower bound of `wanted` in the sorted `tails[low:high]`."""
    while high - low > 16:
        middle = (low + high) >> 1
        if tails[np.uint64(middle)] < wanted:
            low = middle + 1
        else:
            high = middle
    # Counting has no branch to mispredict.
    smaller = 0
    for rank in range(low, high):
        smaller += tails[np.uint64(rank)] < wanted
    return low + smaller


@subkernel
def _first_suffix(index: Index, low: int, high: int, word: np.uint64, length: int, beyond: bool) -> int:
    """Binary search for the lower bound of the word's first `length` bases, or with `beyond` the upper bound."""
    wanted = first_bases(word, length)
    while low < high:
        middle = (low + high) >> 1
        found = first_bases(word_at(index.text, position_of(index, middle)), length)
        if found < wanted or (beyond and found == wanted):
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def find_roughly(index: Index, word: np.uint64, length: int) -> tuple[int, int]:
    """As `find`, but bases past `prefix_length + TAIL_BASES` are left for the caller to compare."""
    prefix = prefix_of(index, word)
    if length <= index.prefix_length:
        free = 2 * (index.prefix_length - length)
        prefix = prefix >> free << free
        return int64(index.prefixes[prefix]), int64(index.prefixes[prefix + (1 << free)])
    low, high = int64(index.prefixes[prefix]), int64(index.prefixes[prefix + 1])
    free = 2 * max(index.prefix_length + TAIL_BASES - length, 0)
    tail = (int64(first_bases(word, index.prefix_length + TAIL_BASES)) & 0xFFFF) >> free << free
    return _first_tail(index.tails, low, high, tail), _first_tail(index.tails, low, high, tail + (1 << free))


@inlined
def find(index: Index, word: np.uint64, length: int) -> tuple[int, int]:
    """The half-open range of ranks whose suffixes begin with the word's first 1 to 32 bases."""
    low, high = find_roughly(index, word, length)
    if low < high and length > index.prefix_length + TAIL_BASES:
        low = _first_suffix(index, low, high, word, length, False)
        high = _first_suffix(index, low, high, word, length, True)
    return low, high


@inlined
def stretch_at(index: Index, position: int) -> tuple[int, int]:
    """The half-open stretch that holds a position. For an N or a margin it ends at or before the position."""
    low, high = 0, len(index.stretch_starts)
    while high - low > 1:
        middle = (low + high) >> 1
        if index.stretch_starts[middle] <= position:
            low = middle
        else:
            high = middle
    return index.stretch_starts[low], index.stretch_ends[low]
