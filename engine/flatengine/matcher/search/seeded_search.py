"""The search for long reads, and for short ones with a substitution or a tail: exact seeds, then extension."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.genome.lookup import MARGIN, TAIL_BASES, Index, find, position_of, reversed_word, stretch_at
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.null import Null
from flatengine.matcher.search.extension import GAP, MAX_ALIGNED, TAIL, Extension, extend, extension_space, set_prices
from flatengine.matcher.search.hits import (
    BOUNDED,
    EXTRA,
    MISSING,
    REPETITIVE,
    Found,
    Thresholds,
    prepare_lookups,
    run_search,
    sort_keys,
)
from flatengine.matcher.settings import MAX_LOCI
from flatengine.signals.costs import NAT, Costs

_TWO_SEED_BASES = 32  # a read up to this long gets one seed at each end
_MAX_ANCHORS = 16_384
_MAX_EXTENDED_BASES = 60_000  # for one read, over all its loci
_MAX_READ_EDITS = 3 * (_MAX_EXTENDED_BASES + MAX_ALIGNED)
_CONVINCING = 0.7  # of a flawless match's score; a poorer hit is a reason to look harder
# An anchor is one sortable number: strand, diagonal, then place in the read.
_PLACE_BITS, _DIAGONAL_BITS = 15, 35


class _Space(NamedTuple):
    extension: Extension
    words: NDArray[np.uint64]  # each seed, then its reverse complement
    places: NDArray[np.int64]
    anchors: NDArray[np.int64]
    diagonals: NDArray[np.int64]


@inlined
def _seeding(index: Index, size: int, rare_length: int, affords_edit: bool, attempt: int) -> tuple[int, int]:
    """The length of the seeds and the distance between them."""
    if size <= _TWO_SEED_BASES:
        # Two halves survive any one edit. A read that can afford none matches, if at all, up to its tail.
        length, stride = max(size // 2 - index.step + 1, rare_length + (0 if affords_edit else 3)), size
    else:
        length = rare_length + (2 if attempt else 4) - 2 * (size <= 2 * _TWO_SEED_BASES)
        stride = 4 if attempt else min(size // 4, 16)
    return min(length, index.prefix_length + TAIL_BASES), stride


@subkernel
def _find_anchors(index: Index, called: NDArray[np.uint8], length: int, stride: int, space: _Space) -> tuple[int, bool]:
    """The count of sorted anchors, and whether most seeds were too common to use."""
    word, clean, seeds = np.uint64(0), 0, 0
    due, last = 0, len(called) - length
    for at in range(len(called)):
        word = word << np.uint64(2) | np.uint64(called[at] & 3)
        clean = 0 if called[at] == UNKNOWN else clean + 1
        place = at + 1 - length
        if place >= due + index.step:
            due += stride
        if clean >= length and (place >= due or place > last - index.step):
            space.words[2 * seeds], space.words[2 * seeds + 1] = (
                word << np.uint64(64 - 2 * length),
                ~reversed_word(word),
            )
            space.places[seeds] = place
            seeds += 1
    prepare_lookups(index, space.words[: 2 * seeds])
    count = common = 0
    for number in range(2 * seeds):
        place, reverse = space.places[number >> 1], number & 1
        low, high = find(index, space.words[number], length)
        if high - low > MAX_LOCI or count + high - low > len(space.anchors):
            common += 1
            continue
        for rank in range(low, high):
            position = position_of(index, rank)
            diagonal = position + length + place if reverse else position - place + MAX_ALIGNED
            space.anchors[count] = (reverse << _DIAGONAL_BITS | diagonal) << _PLACE_BITS | place
            count += 1
    sort_keys(space.anchors[:count])
    return count, 2 * common * index.step >= seeds > 0


@inlined
def _rank_diagonals(anchors: NDArray[np.int64], diagonals: NDArray[np.int64]) -> int:
    """For each diagonal make a key of minus its number of anchors, then its middle anchor, and sort the keys."""
    count = first = 0
    for end in range(1, len(anchors) + 1):
        if end == len(anchors) or anchors[end] >> _PLACE_BITS != anchors[first] >> _PLACE_BITS:
            diagonals[count] = (first - end) * _MAX_ANCHORS + (first + end) // 2
            count, first = count + 1, end
    sort_keys(diagonals[:count])
    return count


@inlined
def _unpack(anchor: int, offset: int) -> tuple[int, int, int]:
    """The strand, and the place in the read and position in the genome of the boundary `offset` bases into a seed."""
    place, reverse = (anchor & (1 << _PLACE_BITS) - 1) + offset, anchor >> _PLACE_BITS + _DIAGONAL_BITS
    diagonal = anchor >> _PLACE_BITS & (1 << _DIAGONAL_BITS) - 1
    return reverse, place, diagonal - place if reverse else diagonal - MAX_ALIGNED + place


@inlined
def _is_aligned(anchor: int, seed_length: int, hits: NDArray[Any], edits: NDArray[Any]) -> bool:
    """Whether one of the hits passes through the anchor."""
    reverse, place, position = _unpack(anchor, seed_length // 2)
    for hit in hits:
        if hit.reverse == reverse and hit.position < position < hit.position + hit.length:
            used = place - hit.clip5
            for edit in edits[hit.first_edit : hit.last_edit]:
                used += (edit.at < place) * ((edit.kind == MISSING) - (edit.kind == EXTRA))
            if abs(position - (hit.position + hit.length - used if reverse else hit.position + used)) <= 1:
                return True
    return False


@inlined
def _keep(hits: NDArray[Any], count: int) -> int:
    """Accept the hit after the first `count`. Of two that share an end, which are one locus, the better stands."""
    hit = hits[count]
    for number in range(count):
        rival = hits[number]
        shares_end = rival.position == hit.position or rival.position + rival.length == hit.position + hit.length
        if shares_end and rival.reverse == hit.reverse:
            if hit.score > rival.score:
                hits[number] = hit
            return count
    return count + 1


@subkernel
def _align(
    index: Index, anchor: int, seed_length: int, size: int, space: Extension, edits: NDArray[Any], count: int, hit: Any
) -> int:
    """Fill in the hit around an anchor, and return the new count of edits; -1 where the seed is not in the genome."""
    # Start between two runs, so that neither extension has to mend a run that it sees only half of.
    prices, offset = space.prices[_unpack(anchor, 0)[1] :], seed_length // 2
    while offset < seed_length - 1 and prices[offset].base == prices[offset - 1].base:
        offset += 1
    reverse, middle, position = _unpack(anchor, offset)
    start, end = stretch_at(index, position)
    if not MARGIN <= position < end:
        return -1
    before, after = (end - position, position - start) if reverse else (position - start, end - position)
    hit.first_edit = count
    score5, read5, genome5, turn = extend(index.text, position, before, reverse, middle, size, -1, space, edits, count)
    score3, read3, genome3, count = extend(index.text, position, after, reverse, middle, size, 1, space, edits, turn)
    numbers = edits.view(np.uint64)
    for swap in range((count - turn) // 2):
        numbers[turn + swap], numbers[count - 1 - swap] = numbers[count - 1 - swap], numbers[turn + swap]
    hit.position, hit.length, hit.reverse = position - (genome3 if reverse else genome5), genome5 + genome3, reverse
    hit.clip5, hit.clip3, hit.last_edit = middle - read5, size - middle - read3, count
    hit.score = hit.support = (score5 + score3) / NAT
    hit.unlisted = -np.inf
    hit.p_value = min(np.exp(-(score5 + score3) / NAT), 1.0)  # an upper bound, as for any likelihood ratio
    return count


@kernel
def _search(
    index: Index,
    inserts: Inserts,
    costs: Costs,
    gains: NDArray[np.int32],
    rare_length: int,
    cut: Thresholds,
    reads: NDArray[np.int64],
    found: Found,
    space: _Space,
) -> tuple[int, int, int]:
    least_score = -np.log(cut.largest_p) if cut.largest_p else cut.least_score
    written = edit_count = 0
    for done in range(len(reads)):
        if written + MAX_LOCI + 2 >= len(found.hits) or edit_count + _MAX_READ_EDITS >= len(found.edits):
            return done, written, edit_count
        read, hits, hit_count = reads[done], found.hits[written:], 0
        whole = inserts.called.values[inserts.called.offsets[read] : inserts.called.offsets[read + 1]]
        called, size = whole[:MAX_ALIGNED], min(len(whole), MAX_ALIGNED)
        flawless, previous = 0.0, np.uint8(UNKNOWN)
        for base in called:
            flawless, previous = flawless + gains[previous, base] / NAT, base
        if size <= _TWO_SEED_BASES and flawless - TAIL / NAT < least_score:
            continue
        best, extended, is_common = least_score, 0, False
        for attempt in range(1 if size <= _TWO_SEED_BASES else 2):
            length, stride = _seeding(index, size, rare_length, flawless - GAP / NAT >= least_score, attempt)
            anchor_count, is_common = _find_anchors(index, called, length, stride, space)
            if anchor_count and not extended:
                set_prices(inserts, read, size, costs, gains, space.extension.prices)
            most_votes = 0
            for key in space.diagonals[: _rank_diagonals(space.anchors[:anchor_count], space.diagonals)]:
                votes, anchor = -(key // _MAX_ANCHORS), space.anchors[key % _MAX_ANCHORS]
                most_votes = max(most_votes, votes)
                if hit_count > MAX_LOCI or (2 * votes + 1 < most_votes and best > _CONVINCING * flawless):
                    break
                if _is_aligned(anchor, length, hits[:hit_count], found.edits):
                    continue
                if extended > _MAX_EXTENDED_BASES:
                    found.flags[read] |= BOUNDED
                    break
                hit, extended = hits[hit_count], extended + size
                new_count = _align(index, anchor, length, size, space.extension, found.edits, edit_count, hit)
                if new_count >= 0 and hit.score >= least_score:
                    hit.read, hit.clip3, edit_count = read, hit.clip3 + len(whole) - size, new_count
                    best, hit_count = max(best, hit.score), _keep(hits, hit_count)
            if is_common or best > _CONVINCING * flawless:
                break
        rivals = 0
        for hit in hits[:hit_count]:
            if hit.score >= best - cut.window:
                hits[rivals], rivals = hit, rivals + 1
        if rivals > MAX_LOCI or (is_common and not rivals):
            found.flags[read] |= REPETITIVE
        else:
            written += rivals
    return len(reads), written, edit_count


def search_seeded(
    index: Index, inserts: Inserts, costs: Costs, null: Null, cut: Thresholds, reads: NDArray[np.int64]
) -> Found:
    gains = np.zeros((5, 5), np.int32)
    gains[:, :4] = np.rint(-NAT * np.log(null.chances[:, :, 1]))
    rare_length = max(
        int(np.log(2 * len(index.suffixes) * index.step) / np.log(4) + 0.5), 9
    )  # occurs about once by chance
    longest = int(inserts.called.lengths.max(initial=0))
    words, places = np.zeros(2 * longest, np.uint64), np.zeros(longest, np.int64)
    space = _Space(extension_space(longest), words, places, *np.empty((2, _MAX_ANCHORS), np.int64))
    return run_search(
        lambda rest, found: _search(index, inserts, costs, gains, rare_length, cut, rest, found, space),
        reads,
        len(inserts.bounds),
    )
