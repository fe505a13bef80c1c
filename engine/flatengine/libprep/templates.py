"""The part of each read that a reference accounts for, found without knowing the library's layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import MARGIN, Index, base_at, find, position_of, reversed_word, stretch_at

# Bases `start` to `end` of the read are templated. `score` and `position` are those of its best match, or 0.
TEMPLATE = np.dtype([("start", "i8"), ("end", "i8"), ("score", "i8"), ("position", "i8")], align=True)

# In bases beyond the length that occurs once by chance. A read's best match is then chance in a few reads of a
# hundred at most, and a further match, as in another exon, in a few of a thousand.
_BEST_MARGIN, _FURTHER_MARGIN = 4, 7
_SHORTEST_MATCH = 18  # as the shortest RNAs are, so that small references have next to no chance matches
_SEED_STRIDE = 4
_COPIES = 6  # of a repeated seed that are tried
_MISMATCH, _DROP = 4, 12  # so an extension crosses a substitution that five bases bear out
_LONGEST_RUN = 4  # further bases of a homopolymer score nothing, since a tail fits any long run in the genome


@subkernel
def _extend(
    index: Index, bases: NDArray[np.uint8], at: int, position: int, direction: int, reverse: bool, room: int
) -> tuple[int, int]:
    """The length and score of the best match without gaps, from the read's base `at` and the text's `position` on."""
    score = best = length = run = 0
    along = -direction if reverse else direction
    for step in range(min(room, at + 1 if direction < 0 else len(bases) - at)):
        base, true = bases[at + direction * step], base_at(index.text, position + along * step)
        run = run + 1 if step and base == bases[at + direction * (step - 1)] else 1
        if base == (3 - true if reverse else true):
            score += run <= _LONGEST_RUN
            if score >= best and (score > best or length == step):
                best, length = score, step + 1
        elif base != UNKNOWN:
            score -= _MISMATCH
            if score < best - _DROP:
                break
    return length, best


@inlined
def _offer(template: Any, start: int, end: int, score: int, position: int, chance: int) -> None:
    if score >= chance + _FURTHER_MARGIN and template.score >= chance + _FURTHER_MARGIN:
        template.start, template.end = min(template.start, start), max(template.end, end)
    elif score > template.score and score >= chance + _BEST_MARGIN:
        template.start, template.end = start, end
    else:
        return
    if score > template.score:
        template.score, template.position = score, position


@kernel
def _find_templates(index: Index, reads: Ragged, chance: int, templates: NDArray[Any]) -> None:
    length = chance + _BEST_MARGIN - _SEED_STRIDE + 1
    stride = _SEED_STRIDE if index.step == 1 else 1
    for read in range(len(templates)):
        bases, template = reads.values[reads.offsets[read] : reads.offsets[read + 1]], templates[read]
        word, clean, covered = np.uint64(0), 0, 0
        for last in range(len(bases)):
            word = word << np.uint64(2) | np.uint64(bases[last] & 3)
            clean = 0 if bases[last] == UNKNOWN else clean + 1
            if clean < length or last % stride or last < covered:
                continue
            first = last + 1 - length
            for reverse in (False, True):
                low, high = find(index, ~reversed_word(word) if reverse else word << np.uint64(64 - 2 * length), length)
                for rank in range(low, min(high, low + _COPIES)):
                    position = position_of(index, rank) + (length - 1) * reverse  # of the read's base `first`
                    lowest, limit = stretch_at(index, position)
                    if not MARGIN <= position < limit:
                        continue
                    up, down = limit - position, position - lowest + 1
                    before = position + (1 if reverse else -1)
                    left, score5 = _extend(index, bases, first - 1, before, -1, reverse, (up if reverse else down) - 1)
                    right, score3 = _extend(index, bases, first, position, 1, reverse, down if reverse else up)
                    _offer(template, first - left, first + right, score5 + score3, position, chance)
                    if score5 + score3 >= chance + _BEST_MARGIN:
                        covered = max(covered, first + right)


def find_templates(references: Sequence[Index], reads: Ragged) -> NDArray[Any]:
    """A TEMPLATE for each read of base codes."""
    templates = np.zeros(reads.rows, TEMPLATE)
    for index in references:
        chance = max(
            round(np.log(2 * len(index.suffixes) * index.step + 1) / np.log(4)), _SHORTEST_MATCH - _BEST_MARGIN
        )
        _find_templates(index, reads, chance, templates)
    return templates
