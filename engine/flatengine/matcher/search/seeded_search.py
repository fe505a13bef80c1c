"""Seed-and-extend, for long reads and for short ones with a substitution or a tail. This goes beyond Vacic et al. 2008.

Exact matches of k-mers of the base call are grouped by diagonal, and the diagonals with most matches are extended first
(`extension`). A longer read that gets no convincing hit is tried once more, with shorter and denser seeds.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, kernel, subkernel
from flatengine.core.limits import MAX_LOCI
from flatengine.core.sorting import sort_keys
from flatengine.genome.lookup import MARGIN, TAIL_BASES, Index, find, position_of, reversed_word, stretch_at
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import NullModel
from flatengine.matcher.search.extension import (
    GAP_OPEN_COST,
    MAX_ALIGNED,
    TAIL_COST,
    ExtensionScratch,
    Origin,
    ShortReadRules,
    extend,
    extension_scratch,
    score_called_bases,
)
from flatengine.matcher.search.hits import (
    BOUNDED,
    COMMON_SEEDS,
    EXTRA,
    MISSING,
    TOO_MANY_LOCI,
    Found,
    Thresholds,
    is_exact,
    max_by_read,
    run_search,
)
from flatengine.matcher.search.index_search import prefetch_lookups
from flatengine.signals.costs import IMPOSSIBLE, NAT, Costs

SEEDED_MARGIN = (
    1.0  # nats by which a seeded hit must beat one of the short search, since its score is rougher. A guess.
)
_SEEDING_COST = TAIL_COST + 2 * NAT  # a short read whose cheapest hit costs more is searched by seeds too. A guess.
_TWO_SEED_BASES = 32  # a read up to this long gets one seed at each end, and one attempt. A guess.
_MIN_UNIQUE_LENGTH = 9  # bases: the floor of `unique_length`, for tiny references. A guess.
# Bases added to `unique_length` for the seeds of a two-seed read that can afford no edit, and of a longer read at the
# first and the second attempt; and taken off again for a read of up to twice _TWO_SEED_BASES. A guess.
_NO_EDIT_EXTRA, _FIRST_EXTRA, _SECOND_EXTRA, _MIDDLING_CUTBACK = 3, 4, 2, 2
# Bases from one seed to the next: at most, at the first attempt, which has at least four seeds; at the second. A guess.
_FIRST_STRIDE, _SECOND_STRIDE = 16, 4
_MAX_SEED_MATCHES = 16_384  # of one read at one attempt; further seeds count as too common. A guess.
_EXTENDED_BASES_PER_LOCUS = 200  # for one read, times the cap on loci: it bounds the work on a long repeat. A guess.
_CONVINCING = 0.7  # as a fraction of a perfect match's score; below it more diagonals and seeds are tried. A guess.
# A seed match is packed into one sortable number: its strand, its diagonal, then the seed's position in the read.
_SEED_POSITION_BITS, _DIAGONAL_BITS = 15, 35


class DenseSeeding(NamedTuple):
    """For a small index: a seed of its prefix length at every base, and on the forward strand alone."""

    min_votes: int  # the seeds that must match on a diagonal for it to be extended
    rules: ShortReadRules


class _SeededSearch(NamedTuple):
    genome: Index
    inserts: Inserts
    costs: Costs
    base_scores: NDArray[np.int32]  # [previous base, base]: −log P under the null model, in 1/NAT of a nat; 0 for an N
    unique_length: int  # of a k-mer that occurs about once by chance: log4 of the bases on both strands
    min_score: float  # nats
    window: float  # as in Thresholds
    max_loci: int
    max_seed_loci: int  # a seed with more is too common to use
    max_extended_bases: int  # of one read
    max_edits: int  # that those bases can have
    is_dense: bool  # this and the next are as in DenseSeeding
    min_votes: int


class _Scratch(NamedTuple):
    extension: ExtensionScratch
    words: NDArray[np.uint64]  # each seed, then its reverse complement
    seed_positions: NDArray[np.int64]  # in the read
    seed_matches: NDArray[np.int64]  # packed
    diagonals: NDArray[np.int64]  # the keys of `_rank_diagonals`


class _Point(NamedTuple):
    """Between two bases of a seed match, as in Origin."""

    read_position: int
    position: int
    reverse: int


@inlined
def _seeding(index: Index, size: int, unique_length: int, affords_edit: bool, attempt: int) -> tuple[int, int]:
    """The length of the seeds and the distance between them."""
    if size <= _TWO_SEED_BASES:
        # One of two halves survives any one edit. A read that can afford none matches, if at all, up to its tail.
        length = max(size // 2 - index.step + 1, unique_length + (0 if affords_edit else _NO_EDIT_EXTRA))
        stride = size
    else:
        length = unique_length + (_SECOND_EXTRA if attempt else _FIRST_EXTRA)
        length -= _MIDDLING_CUTBACK * (size <= 2 * _TWO_SEED_BASES)
        stride = _SECOND_STRIDE if attempt else min(size // 4, _FIRST_STRIDE)
    return min(length, index.prefix_length + TAIL_BASES), stride


@subkernel
def _match_seeds(
    search: _SeededSearch, called: NDArray[np.uint8], length: int, stride: int, scratch: _Scratch
) -> tuple[int, bool]:
    """Fill and sort `scratch.seed_matches`. Returns their count, and whether most seeds were too common to use.

    The index keeps one suffix in `index.step`, so that many adjacent seeds are taken at each stride and at the end.
    """
    index = search.genome
    word = np.uint64(0)
    bases_since_n = seeds = next_position = 0
    last_position = len(called) - length
    for at in range(len(called)):
        word = word << np.uint64(2) | np.uint64(called[at] & 3)
        bases_since_n = 0 if called[at] == UNKNOWN else bases_since_n + 1
        seed_position = at + 1 - length
        if seed_position >= next_position + index.step:
            next_position += stride
        if bases_since_n >= length and (seed_position >= next_position or seed_position > last_position - index.step):
            scratch.words[2 * seeds] = word << np.uint64(64 - 2 * length)
            scratch.words[2 * seeds + 1] = ~reversed_word(word)
            scratch.seed_positions[seeds] = seed_position
            seeds += 1
    prefetch_lookups(index, scratch.words[: 2 * seeds])
    count = too_common = 0
    for number in range(0, 2 * seeds, 2 if search.is_dense else 1):
        seed_position = scratch.seed_positions[number >> 1]
        reverse = number & 1
        low, high = find(index, scratch.words[number], length)
        if high - low > search.max_seed_loci or count + high - low > len(scratch.seed_matches):
            too_common += 1
            continue
        for rank in range(low, high):
            position = position_of(index, rank)
            diagonal = position + length + seed_position if reverse else position - seed_position + MAX_ALIGNED
            scratch.seed_matches[count] = (reverse << _DIAGONAL_BITS | diagonal) << _SEED_POSITION_BITS | seed_position
            count += 1
    sort_keys(scratch.seed_matches[:count])
    return count, 2 * too_common * index.step >= seeds > 0


@inlined
def _rank_diagonals(seed_matches: NDArray[np.int64], diagonals: NDArray[np.int64]) -> int:
    """Write a key for each diagonal, those with most matches first, and return their count.

    A key is −(the diagonal's matches) * _MAX_SEED_MATCHES + the index of its middle match.
    """
    count = first = 0
    for end in range(1, len(seed_matches) + 1):
        diagonal = seed_matches[first] >> _SEED_POSITION_BITS
        if end == len(seed_matches) or seed_matches[end] >> _SEED_POSITION_BITS != diagonal:
            diagonals[count] = (first - end) * _MAX_SEED_MATCHES + (first + end) // 2
            count += 1
            first = end
    sort_keys(diagonals[:count])
    return count


@inlined
def _point_in(seed_match: int, offset: int) -> _Point:
    """The point `offset` bases into the seed."""
    read_position = (seed_match & (1 << _SEED_POSITION_BITS) - 1) + offset
    diagonal = seed_match >> _SEED_POSITION_BITS & (1 << _DIAGONAL_BITS) - 1
    reverse = seed_match >> _SEED_POSITION_BITS + _DIAGONAL_BITS
    position = diagonal - read_position if reverse else diagonal - MAX_ALIGNED + read_position
    return _Point(read_position, position, reverse)


@inlined
def _is_aligned(point: _Point, hits: NDArray[Any], edits: NDArray[Any]) -> bool:
    """Whether one of the hits passes within a base of the point."""
    for hit in hits:
        if hit.reverse == point.reverse and hit.position < point.position < hit.position + hit.length:
            genome_bases = point.read_position - hit.clip5
            for edit in edits[hit.first_edit : hit.last_edit]:
                genome_bases += (edit.at < point.read_position) * ((edit.kind == MISSING) - (edit.kind == EXTRA))
            position = hit.position + hit.length - genome_bases if point.reverse else hit.position + genome_bases
            if abs(point.position - position) <= 1:
                return True
    return False


@inlined
def _origin_in(index: Index, seed_match: int, seed_length: int, size: int, called: NDArray[Any]) -> Origin:
    """Near the seed's middle and between two runs, so that neither extension sees only half of a miscalled run."""
    seed = called[_point_in(seed_match, 0).read_position :]
    offset = seed_length // 2
    while offset < seed_length - 1 and seed[offset].base == seed[offset - 1].base:
        offset += 1
    point = _point_in(seed_match, offset)
    stretch_start, stretch_end = stretch_at(index, point.position)
    return Origin(point.read_position, size, point.position, point.reverse, stretch_start, stretch_end)


@subkernel
def _align(
    text: NDArray[np.uint64], origin: Origin, scratch: ExtensionScratch, edits: NDArray[Any], count: int, hit: Any
) -> int:
    """Fill in the hit by extending both ways, and return the new count of edits."""
    hit.first_edit = count
    side5, first_edit3 = extend(text, origin, -1, scratch, edits, count)
    side3, count = extend(text, origin, 1, scratch, edits, first_edit3)
    hit.last_edit = count
    edits3 = edits.view(np.uint64)[first_edit3:count]  # they came from the 3' end inward, and are turned round
    for swap in range(len(edits3) // 2):
        edits3[swap], edits3[-1 - swap] = edits3[-1 - swap], edits3[swap]
    hit.position = origin.position - (side3.genome_bases if origin.reverse else side5.genome_bases)
    hit.length = side5.genome_bases + side3.genome_bases
    hit.reverse = origin.reverse
    hit.clip5 = origin.read_position - side5.read_bases
    hit.clip3 = origin.read_length - origin.read_position - side3.read_bases
    score = (side5.score + side3.score) / NAT
    hit.score = hit.marginal_score = hit.own_score = score
    hit.unlisted_score = -np.inf
    hit.cost = IMPOSSIBLE
    hit.p_value = min(np.exp(-score), 1.0)  # an upper bound for any likelihood ratio, by Markov's inequality
    return count


@inlined
def _keep(hits: NDArray[Any], count: int) -> int:
    """Add the hit after the first `count`, and return the new count. Of two that share an end, keep the better."""
    hit = hits[count]
    for number in range(count):
        other = hits[number]
        shares_end = other.position == hit.position or other.position + other.length == hit.position + hit.length
        if shares_end and other.reverse == hit.reverse:
            if hit.score > other.score:
                hits[number] = hit
            return count
    return count + 1


@inlined
def _find_loci(search: _SeededSearch, read: int, found: Found, edit_count: int, scratch: _Scratch) -> tuple[int, int]:
    """Write a read's flags, and its hits at the start of `found.hits`. Returns the counts of hits and edits."""
    index = search.genome
    hits, scored = found.hits, scratch.extension.called
    calls = search.inserts.called
    whole = calls.values[calls.offsets[read] : calls.offsets[read + 1]]
    called = whole[:MAX_ALIGNED]
    size = len(called)
    perfect_score = 0.0
    previous = np.uint8(UNKNOWN)
    for base in called:
        perfect_score += search.base_scores[previous, base] / NAT
        previous = base
    if size <= _TWO_SEED_BASES and perfect_score - TAIL_COST / NAT < search.min_score:
        return 0, edit_count
    affords_edit = perfect_score - GAP_OPEN_COST / NAT >= search.min_score
    best_score = search.min_score
    hit_count = extended_bases = 0
    seeds_are_common = False
    for attempt in range(1 if size <= _TWO_SEED_BASES or search.is_dense else 2):
        length, stride = _seeding(index, size, search.unique_length, affords_edit, attempt)
        if search.is_dense:
            length, stride = index.prefix_length, 1
        match_count, seeds_are_common = _match_seeds(search, called, length, stride, scratch)
        max_votes = 0
        for key in scratch.diagonals[: _rank_diagonals(scratch.seed_matches[:match_count], scratch.diagonals)]:
            votes = -(key // _MAX_SEED_MATCHES)
            seed_match = scratch.seed_matches[key % _MAX_SEED_MATCHES]
            max_votes = max(max_votes, votes)
            # After a convincing hit, a diagonal needs about half the matches of the first.
            is_outvoted = 2 * votes + 1 < max_votes and best_score > _CONVINCING * perfect_score
            if hit_count > search.max_loci or votes < search.min_votes or (is_outvoted and not search.is_dense):
                break
            if _is_aligned(_point_in(seed_match, length // 2), hits[:hit_count], found.edits):
                continue
            if extended_bases > search.max_extended_bases:
                found.flags[read] |= BOUNDED
                break
            if not extended_bases:
                score_called_bases(search.inserts, read, size, search.costs, search.base_scores, scored)
            extended_bases += size
            origin = _origin_in(index, seed_match, length, size, scored)
            if not MARGIN <= origin.position < origin.stretch_end:  # the seed matched the filler of an N or a margin
                continue
            hit = hits[hit_count]
            new_edit_count = _align(index.text, origin, scratch.extension, found.edits, edit_count, hit)
            if hit.score >= search.min_score:
                hit.read = read
                hit.clip3 += len(whole) - size
                edit_count = new_edit_count
                best_score = max(best_score, hit.score)
                hit_count = _keep(hits, hit_count)
        if seeds_are_common or best_score > _CONVINCING * perfect_score:
            break
    kept = 0
    for hit in hits[:hit_count]:
        if hit.score >= best_score - search.window:
            hits[kept] = hit
            kept += 1
    if kept > search.max_loci or (seeds_are_common and not kept):
        found.flags[read] |= TOO_MANY_LOCI if kept else TOO_MANY_LOCI | COMMON_SEEDS
        return 0, edit_count
    return kept, edit_count


@kernel
def _search(search: _SeededSearch, reads: NDArray[np.int64], found: Found, scratch: _Scratch) -> tuple[int, int, int]:
    written = edit_count = 0
    for done in range(len(reads)):
        if written + search.max_loci + 2 >= len(found.hits) or edit_count + search.max_edits >= len(found.edits):
            return done, written, edit_count
        rest = Found(found.hits[written:], found.edits, found.flags)
        hit_count, edit_count = _find_loci(search, reads[done], rest, edit_count, scratch)
        written += hit_count
    return len(reads), written, edit_count


def fits_badly(found: Found) -> NDArray[np.bool_]:
    """For each read of the batch, whether it has neither an exact hit nor a cheap one of the short search."""
    hits = found.hits
    return max_by_read(hits, np.where(is_exact(hits), 0, -hits["cost"]), len(found.flags)) < -_SEEDING_COST


def search_seeded(
    index: Index,
    inserts: Inserts,
    costs: Costs,
    null: NullModel,
    thresholds: Thresholds,
    reads: NDArray[np.int64],
    dense: DenseSeeding | None = None,
) -> Found:
    """`null` is the Markov null model, and `reads` are indices of the inserts."""
    base_scores = np.zeros((5, 5), np.int32)
    base_scores[:, :4] = np.rint(-NAT * np.log(null.probabilities[:, :, 1]))
    unique_length = max(int(np.log(2 * len(index.suffixes) * index.step) / np.log(4) + 0.5), _MIN_UNIQUE_LENGTH)
    min_score = -math.log(thresholds.max_p_value) if thresholds.max_p_value else thresholds.min_score
    max_seed_loci = max(thresholds.max_loci, MAX_LOCI)
    max_extended_bases = _EXTENDED_BASES_PER_LOCUS * max_seed_loci
    search = _SeededSearch(
        genome=index,
        inserts=inserts,
        costs=costs,
        base_scores=base_scores,
        unique_length=unique_length,
        min_score=min_score,
        window=thresholds.window,
        max_loci=thresholds.max_loci,
        max_seed_loci=max_seed_loci,
        max_extended_bases=max_extended_bases,
        max_edits=3 * (max_extended_bases + MAX_ALIGNED),
        is_dense=dense is not None,
        min_votes=dense.min_votes if dense else 1,
    )
    longest = int(inserts.called.lengths.max(initial=0))
    scratch = _Scratch(
        extension=extension_scratch(longest, dense.rules if dense else ShortReadRules()),
        words=np.zeros(2 * longest, np.uint64),
        seed_positions=np.zeros(longest, np.int64),
        seed_matches=np.empty(_MAX_SEED_MATCHES, np.int64),
        diagonals=np.empty(_MAX_SEED_MATCHES, np.int64),
    )
    limits = len(inserts.bounds), search.max_loci, search.max_edits
    return run_search(lambda rest, found: _search(search, rest, found, scratch), reads, *limits)
