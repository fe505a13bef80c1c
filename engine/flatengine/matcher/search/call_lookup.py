"""Where the variants of a flowgram occur in the genome, and how each differs from the base call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, prefetch, subkernel
from flatengine.core.ragged import Ragged
from flatengine.genome.bloom import SIEVE_BASES, may_occur, sieve_key, sieve_slot
from flatengine.genome.lookup import (
    Index,
    find,
    find_roughly,
    first_bases,
    position_of,
    reversed_word,
    stretch_at,
    word_at,
)
from flatengine.matcher.search.candidate_calls import MAX_VARIANTS, CandidateCalls, variant_base
from flatengine.matcher.search.hits import EXTRA, MISSING, SUBSTITUTED, add_edit, prepare_lookups, sort_keys
from flatengine.matcher.settings import MAX_LOCI
from flatengine.signals.costs import NAT

UNDESCRIBED = -1
_MAX_COMPARED = 20 * MAX_LOCI


@inlined
def _strand_words(variant: Any, reverse: int) -> tuple[np.uint64, np.uint64]:
    """Words of the first and the last 32 bases, as the forward strand has them."""
    head, tail = variant.head, variant.tail
    return (~reversed_word(tail), ~reversed_word(head)) if reverse else (head, tail)


@inlined
def _occurs_at(index: Index, position: int, head: np.uint64, tail: np.uint64, length: int) -> bool:
    if position < 0 or first_bases(word_at(index.text, position) ^ head, min(length, 32)):
        return False
    if length > 32 and word_at(index.text, position + length - 32) != tail:
        return False
    return position + length <= stretch_at(index, position)[1]


@inlined
def _same_locus(hits: NDArray[Any], position: int, length: int, reverse: int) -> int:
    """The hit that differs from this one only in how its end flows are read, or -1."""
    for number in range(len(hits)):
        hit = hits[number]
        starts, ends = abs(hit.position - position), abs(hit.position + hit.length - position - length)
        if hit.reverse == reverse and (min(starts, ends) == 0 or max(starts, ends) <= 2):
            return number
    return -1


@subkernel
def locate(index: Index, variant: Any, doubt: int, hits: NDArray[Any], count: int) -> int:
    """Add the variant's loci to a read's `count` hits, marked as UNDESCRIBED. It stops once there are too many.

    Of two readings of one locus, the one with less `doubt` stands.
    """
    length, earlier = int64(variant.length), count
    compared = min(length, 32)
    for reverse in range(2):
        head, tail = _strand_words(variant, reverse)
        for offset in range(min(index.step, compared)):
            low, high = find_roughly(index, head << np.uint64(2 * offset), compared - offset)
            if high - low > 32:
                low, high = find(index, head << np.uint64(2 * offset), compared - offset)
            if high - low > _MAX_COMPARED:
                return MAX_LOCI + 1
            for rank in range(low, high):
                position = position_of(index, rank) - offset
                if not _occurs_at(index, position, head, tail, length):
                    continue
                same = _same_locus(hits[:earlier], position, length, reverse)
                hit, support = hits[count if same < 0 else same], -variant.cost / NAT
                hit.support = support if same < 0 else np.logaddexp(hit.support, support)
                if same < 0 or doubt < hit.doubt:
                    hit.position, hit.length, hit.reverse, hit.clip5, hit.clip3 = position, length, reverse, 0, 0
                    hit.cost, hit.doubt, hit.first_edit = variant.cost, doubt, UNDESCRIBED
                count += same < 0
                if count > MAX_LOCI:
                    return count
    return count


@subkernel
def prepare_calls(
    index: Index, bloom: NDArray[np.uint64], called: Ragged, reads: NDArray[np.int64], words: NDArray[np.uint64]
) -> None:
    """Fetch what the next few reads' calls will need. Taken one by one, each would wait for memory five times over."""
    count = 0
    for read in reads:
        bases, tail = called.values[called.offsets[read] : called.offsets[read + 1]], np.uint64(0)
        for base in bases[:32]:
            tail = tail << np.uint64(2) | np.uint64(base & 3)
        head = tail << np.uint64(64 - 2 * max(min(len(bases), 32), 1))
        prefetch(bloom, sieve_slot(bloom, sieve_key(head)))
        prefetch(bloom, sieve_slot(bloom, sieve_key(tail << np.uint64(64 - 2 * SIEVE_BASES))))
        for offset in range(index.step):
            words[count], words[count + 1] = (
                head << np.uint64(2 * offset),
                ~reversed_word(tail) << np.uint64(2 * offset),
            )
            count += 2
    prepare_lookups(index, words[:count])
    for word in words[:count]:
        low, high = find_roughly(index, word, SIEVE_BASES - index.step + 1)
        if low < high:
            prefetch(index.text, position_of(index, low) >> 5)


@inlined
def rank_variants(index: Index, bloom: NDArray[np.uint64], count: int, has_call: bool, space: CandidateCalls) -> int:
    """Make keys that put the variants that may occur in order of cost, after the call, and prepare their lookups."""
    variants, words = space.found, space.words
    for number in range(count):
        words[2 * number] = sieve_key(variants[number].head)
        words[2 * number + 1] = sieve_key(variants[number].tail << np.uint64(64 - 2 * SIEVE_BASES))
        prefetch(bloom, sieve_slot(bloom, words[2 * number]))
        prefetch(bloom, sieve_slot(bloom, words[2 * number + 1]))
    kept = 0
    for number in range(count):
        space.ranking[kept] = (0 if has_call and number == 0 else variants[number].cost + 1) * MAX_VARIANTS + number
        passes = may_occur(bloom, words[2 * number]) & may_occur(bloom, words[2 * number + 1])
        kept += passes | (variants[number].length < SIEVE_BASES)
    sort_keys(space.ranking[:kept])
    prepared = 0
    for key in space.ranking[: min(kept, 16)]:
        for reverse in range(2):
            for offset in range(index.step):
                words[prepared] = _strand_words(variants[key % MAX_VARIANTS], reverse)[0] << np.uint64(2 * offset)
                prepared += 1
    prepare_lookups(index, words[:prepared])
    return kept


@subkernel
def list_edits(
    flows: NDArray[Any], first_flow: int, called: NDArray[np.uint8], variant: Any, edits: NDArray[Any], count: int
) -> int:
    at = place = 0
    for number in range(len(flows)):
        flow, length = flows[number], 0
        while number >= variant.start and place < variant.length and variant_base(variant, place) == flow.base:
            place, length = place + 1, length + 1
        while flow.called and called[at] == UNKNOWN:
            count, at = add_edit(edits, count, EXTRA, at, UNKNOWN, -1), at + 1
        at += min(length, flow.called)
        for _ in range(length, flow.called):
            count, at = add_edit(edits, count, EXTRA, at, flow.base, first_flow + number), at + 1
        for _ in range(flow.called, length):
            resolves = at < len(called) and called[at] == UNKNOWN
            count = add_edit(edits, count, SUBSTITUTED if resolves else MISSING, at, flow.base, first_flow + number)
            at += resolves
    for left_over in range(at, len(called)):
        count = add_edit(edits, count, EXTRA, left_over, UNKNOWN, -1)
    return count
