"""Where a flowgram's candidate calls occur in the genome, by its suffix array. Vacic et al. 2008, §4.

The paper walks an enhanced suffix array and turns each branch into flows on the way. Here the flowgram is turned into
sequences (`scoring.lookahead`), and each is an exact search of both strands (`genome.lookup`), so one index serves
every flow order. A Bloom filter first rules out most candidates, which occur nowhere.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, prefetch, subkernel
from flatengine.core.limits import MAX_LOCI
from flatengine.core.ragged import Ragged
from flatengine.core.sorting import sort_keys
from flatengine.genome.bloom import BLOOM_BASES, bloom_key, bloom_slot, may_occur
from flatengine.genome.lookup import (
    Index,
    find,
    find_roughly,
    first_bases,
    position_of,
    prefix_of,
    reversed_word,
    stretch_at,
    word_at,
)
from flatengine.matcher.scoring.lookahead import MAX_CANDIDATES, CandidateScratch, candidate_base
from flatengine.matcher.search.hits import EXTRA, MISSING, SUBSTITUTED, add_edit

EDITS_PENDING = -1  # as a hit's `first_edit`: its edits have yet to be listed
# A candidate has too many loci if its first 32 bases occur so many times more often than the cap allows. A guess.
_COMPARED_PER_LOCUS = 20
_MAX_END_SHIFT = 2  # bases: two matches that share an end, or differ by no more at both, are one locus. A guess.
_FEW_SUFFIXES = 32  # so few are quicker to compare with the text than to narrow down by binary search
_PREFETCHED_CANDIDATES = 16


class Weight(NamedTuple):
    """Of a candidate at each of its loci."""

    log_mass: float  # nats: its likelihood times its prior, not yet relative to the null model
    ranking_cost: int  # as in HIT


@inlined
def _strand_words(candidate: Any, reverse: int) -> tuple[np.uint64, np.uint64]:
    """Words of the first and the last 32 bases, as the forward strand has them."""
    head, tail = candidate.head, candidate.tail
    return (~reversed_word(tail), ~reversed_word(head)) if reverse else (head, tail)


@inlined
def _occurs_at(index: Index, position: int, head: np.uint64, tail: np.uint64, length: int) -> bool:
    if position < 0 or first_bases(word_at(index.text, position) ^ head, min(length, 32)):
        return False
    if length > 32 and word_at(index.text, position + length - 32) != tail:
        return False
    _, stretch_end = stretch_at(index, position)
    return position + length <= stretch_end


@inlined
def _same_locus(hits: NDArray[Any], position: int, length: int, reverse: int) -> int:
    """The index of the hit that differs from this one only in how its end flows are called, or -1."""
    for number in range(len(hits)):
        hit = hits[number]
        start_shift, end_shift = abs(hit.position - position), abs(hit.position + hit.length - position - length)
        if hit.reverse == reverse and (
            min(start_shift, end_shift) == 0 or max(start_shift, end_shift) <= _MAX_END_SHIFT
        ):
            return number
    return -1


@subkernel
def locate(index: Index, candidate: Any, weight: Weight, hits: NDArray[Any], count: int, max_loci: int) -> int:
    """Add a candidate's loci to a read's first `count` hits. Returns the new count, which stops at `max_loci` + 1.

    At a locus that is a hit already, the candidate's mass is added to the hit's `marginal_score`. The hit then
    describes whichever has the lower `ranking_cost`. Hits that describe this candidate are marked EDITS_PENDING.
    """
    length = int64(candidate.length)
    compared = min(length, 32)
    earlier_hits = hits[:count]
    for reverse in range(2):
        head, tail = _strand_words(candidate, reverse)
        for offset in range(min(index.step, compared)):
            low, high = find_roughly(index, head << np.uint64(2 * offset), compared - offset)
            if high - low > _FEW_SUFFIXES:
                low, high = find(index, head << np.uint64(2 * offset), compared - offset)
            if high - low > _COMPARED_PER_LOCUS * max(max_loci, MAX_LOCI):
                return max_loci + 1
            for rank in range(low, high):
                position = position_of(index, rank) - offset
                if not _occurs_at(index, position, head, tail, length):
                    continue
                same = _same_locus(earlier_hits, position, length, reverse)
                is_new = same < 0
                hit = hits[count if is_new else same]
                hit.marginal_score = weight.log_mass if is_new else np.logaddexp(hit.marginal_score, weight.log_mass)
                if is_new or weight.ranking_cost < hit.ranking_cost:
                    hit.position, hit.length, hit.reverse = position, length, reverse
                    hit.clip5 = hit.clip3 = 0
                    hit.cost, hit.ranking_cost, hit.own_score = candidate.cost, weight.ranking_cost, weight.log_mass
                    hit.first_edit = EDITS_PENDING
                count += is_new
                if count > max_loci:
                    return count
    return count


@inlined
def prefetch_lookups(index: Index, words: NDArray[np.uint64]) -> None:
    """Start loading what searches for these words will read, so as to wait for memory once and not for each."""
    for word in words:
        prefetch(index.prefixes, prefix_of(index, word))
    for word in words:
        rank = int64(index.prefixes[prefix_of(index, word)])
        prefetch(index.tails, rank)
        prefetch(index.suffixes, rank)


@subkernel
def prefetch_base_calls(
    index: Index, bloom: NDArray[np.uint64], called: Ragged, reads: NDArray[np.int64], words: NDArray[np.uint64]
) -> None:
    """Start loading what the base calls of the next few reads will need; each would wait for memory five times over."""
    count = 0
    for read in reads:
        bases = called.values[called.offsets[read] : called.offsets[read + 1]]
        tail = np.uint64(0)
        for base in bases[:32]:
            tail = tail << np.uint64(2) | np.uint64(base & 3)
        head = tail << np.uint64(64 - 2 * max(min(len(bases), 32), 1))
        prefetch(bloom, bloom_slot(bloom, bloom_key(head)))
        prefetch(bloom, bloom_slot(bloom, bloom_key(tail << np.uint64(64 - 2 * BLOOM_BASES))))
        for offset in range(index.step):
            words[count] = head << np.uint64(2 * offset)
            words[count + 1] = ~reversed_word(tail) << np.uint64(2 * offset)
            count += 2
    prefetch_lookups(index, words[:count])
    for word in words[:count]:
        low, high = find_roughly(index, word, BLOOM_BASES - index.step + 1)
        if low < high:
            prefetch(index.text, position_of(index, low) >> 5)


@inlined
def rank_candidates(
    index: Index, bloom: NDArray[np.uint64], count: int, first_is_base_call: bool, scratch: CandidateScratch
) -> int:
    """Sort those of the first `count` candidates that pass the Bloom filter: the base call first, then by cost.

    Returns how many keys of `scratch.ranking` stand for them. A key's remainder by MAX_CANDIDATES is the candidate's
    index, and only the base call's key is below MAX_CANDIDATES.
    """
    candidates = scratch.calls
    words = scratch.words
    for number in range(count):
        words[2 * number] = bloom_key(candidates[number].head)
        words[2 * number + 1] = bloom_key(candidates[number].tail << np.uint64(64 - 2 * BLOOM_BASES))
        prefetch(bloom, bloom_slot(bloom, words[2 * number]))
        prefetch(bloom, bloom_slot(bloom, words[2 * number + 1]))
    kept = 0
    for number in range(count):
        rank = 0 if first_is_base_call and number == 0 else candidates[number].cost + 1
        scratch.ranking[kept] = rank * MAX_CANDIDATES + number
        passes = may_occur(bloom, words[2 * number]) & may_occur(bloom, words[2 * number + 1])
        kept += passes | (candidates[number].length < BLOOM_BASES)
    sort_keys(scratch.ranking[:kept])
    prefetched = 0
    for key in scratch.ranking[: min(kept, _PREFETCHED_CANDIDATES)]:
        for reverse in range(2):
            head, _ = _strand_words(candidates[key % MAX_CANDIDATES], reverse)
            for offset in range(index.step):
                words[prefetched] = head << np.uint64(2 * offset)
                prefetched += 1
    prefetch_lookups(index, words[:prefetched])
    return kept


@subkernel
def list_edits(
    flows: NDArray[Any], first_flow: int, called: NDArray[np.uint8], candidate: Any, edits: NDArray[Any], count: int
) -> int:
    """Append the edits that turn the `called` bases into the candidate, and return the new count of edits.

    `flows` are the profile's, the first of which is the read's flow `first_flow`.
    """
    at = used = 0  # the bases done of the call, and of the candidate
    for number in range(len(flows)):
        flow = flows[number]
        length = 0
        while (
            number >= candidate.first_flow and used < candidate.length and candidate_base(candidate, used) == flow.base
        ):
            used += 1
            length += 1
        while flow.called and called[at] == UNKNOWN:
            count = add_edit(edits, count, EXTRA, at, UNKNOWN, -1)
            at += 1
        at += min(length, flow.called)
        for _ in range(length, flow.called):
            count = add_edit(edits, count, EXTRA, at, flow.base, first_flow + number)
            at += 1
        for _ in range(flow.called, length):
            replaces_n = at < len(called) and called[at] == UNKNOWN
            count = add_edit(edits, count, SUBSTITUTED if replaces_n else MISSING, at, flow.base, first_flow + number)
            at += replaces_n
    for left_over in range(at, len(called)):
        count = add_edit(edits, count, EXTRA, left_over, UNKNOWN, -1)
    return count
