"""Local alignment of untrimmed reads, to find the part that comes from a reference without knowing the layout.

It is seed and extend, without gaps. The matches of a read that are long enough are joined into one span, which thus
crosses introns and indels. A match scores 1 for each base.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import MARGIN, Index, base_at, find, position_of, reversed_word, stretch_at

# Bases `start` to `end` of the read, half-open, are aligned. `score` and `position`, in the index's text, are those of
# its best match. All are 0 for a read that has none.
LOCAL_ALIGNMENT = np.dtype([("start", "i8"), ("end", "i8"), ("score", "i8"), ("position", "i8")], align=True)

# The minimum scores of a read's best match and of a further one, as in another exon, above the length that occurs once
# by chance in the reference. A match is then false in a few reads of a hundred at most, and of a thousand. A guess.
_BEST_MARGIN, _FURTHER_MARGIN = 4, 7
_MIN_SCORE = 18  # the length of the shortest RNAs, so that a small reference has next to no false matches. A guess.
_SEED_STRIDE = 4  # bases between a read's seeds, unless the index is itself sampled. A guess, for speed.
_MAX_SEED_HITS = 6  # of a repeated seed, that are extended. A guess, for speed.
_MISMATCH_PENALTY, _X_DROP = 4, 12  # so an extension crosses a substitution that five matches follow. A guess.
_MAX_SCORED_RUN = 4  # further bases of a homopolymer score nothing, since a tail fits any long run. A guess.


class _Start(NamedTuple):
    """The first pair of bases that an extension compares."""

    base: int  # its index in the read
    position: int  # in the index's text
    is_reverse: bool


@subkernel
def _extend(index: Index, bases: ByteArray, start: _Start, direction: int, max_length: int) -> tuple[int, int]:
    """X-drop extension without gaps, in a `direction` (1 or -1) along the read. Returns its length and score."""
    score = best = length = run = 0
    text_direction = -direction if start.is_reverse else direction
    for step in range(min(max_length, start.base + 1 if direction < 0 else len(bases) - start.base)):
        base = bases[start.base + direction * step]
        reference = base_at(index.text, start.position + text_direction * step)
        run = run + 1 if step and base == bases[start.base + direction * (step - 1)] else 1
        if base == (3 - reference if start.is_reverse else reference):
            score += run <= _MAX_SCORED_RUN
            if score >= best and (score > best or length == step):
                best, length = score, step + 1
        elif base != UNKNOWN:
            score -= _MISMATCH_PENALTY
            if score < best - _X_DROP:
                break
    return length, best


@inlined
def _add_match(alignment: Any, start: int, end: int, score: int, position: int, random_length: int) -> None:
    """Widen a LOCAL_ALIGNMENT if both it and the match are sure. Otherwise keep the better of the two."""
    if score >= random_length + _FURTHER_MARGIN and alignment.score >= random_length + _FURTHER_MARGIN:
        alignment.start, alignment.end = min(alignment.start, start), max(alignment.end, end)
    elif score > alignment.score and score >= random_length + _BEST_MARGIN:
        alignment.start, alignment.end = start, end
    else:
        return
    if score > alignment.score:
        alignment.score, alignment.position = score, position


@kernel
def _align(index: Index, reads: Ragged, random_length: int, alignments: NDArray[Any]) -> None:
    """`reads` are base codes. `alignments` has a record for each, with its matches in any earlier reference."""
    seed_length = random_length + _BEST_MARGIN - _SEED_STRIDE + 1  # so that every exact match that counts holds a seed
    stride = _SEED_STRIDE if index.step == 1 else 1
    for read in range(len(alignments)):
        bases = reads.values[reads.offsets[read] : reads.offsets[read + 1]]
        word = np.uint64(0)  # the last 32 bases, two bits each
        known_bases = matched_end = 0
        for last in range(len(bases)):
            word = word << np.uint64(2) | np.uint64(bases[last] & 3)
            known_bases = 0 if bases[last] == UNKNOWN else known_bases + 1
            if known_bases < seed_length or last % stride or last < matched_end:
                continue
            first = last + 1 - seed_length
            for is_reverse in (False, True):
                seed = ~reversed_word(word) if is_reverse else word << np.uint64(64 - 2 * seed_length)
                low, high = find(index, seed, seed_length)
                for rank in range(low, min(high, low + _MAX_SEED_HITS)):
                    position = position_of(index, rank) + (seed_length - 1) * is_reverse  # of the read's base `first`
                    lowest, limit = stretch_at(index, position)
                    if not MARGIN <= position < limit:
                        continue
                    above, below = limit - position, position - lowest + 1
                    before = _Start(first - 1, position + (1 if is_reverse else -1), is_reverse)
                    left, score5 = _extend(index, bases, before, -1, (above if is_reverse else below) - 1)
                    start = _Start(first, position, is_reverse)
                    right, score3 = _extend(index, bases, start, 1, below if is_reverse else above)
                    _add_match(alignments[read], first - left, first + right, score5 + score3, position, random_length)
                    if score5 + score3 >= random_length + _BEST_MARGIN:
                        matched_end = max(matched_end, first + right)


def align_locally(references: Sequence[Index], reads: Ragged) -> NDArray[Any]:
    """A LOCAL_ALIGNMENT for each read of base codes."""
    alignments = np.zeros(reads.rows, LOCAL_ALIGNMENT)
    for index in references:
        search_space = 2 * len(index.suffixes) * index.step
        random_length = round(np.log(search_space + 1) / np.log(4))  # of a word that occurs once by chance
        _align(index, reads, max(random_length, _MIN_SCORE - _BEST_MARGIN), alignments)
    return alignments
