"""The plausible ways to combine two mates' alignments."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, subkernel
from flatengine.placer.evidence.records import CROWDED_REACH, MATCH_LOG_ODDS, MAX_INTRON, MAX_LENGTH, Record, record
from flatengine.placer.search.alignments import MATE_MARGIN, SIDE, align_seeds
from flatengine.placer.search.gaps import PAIRING, ROUTES, score_gap
from flatengine.placer.search.mates import Text, mate_word
from flatengine.placer.search.paths import MARGIN
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import Sites

MAX_CANDIDATES = 700
LOCUS_MARGIN = 13.0  # a mismatch and a large difference in expression
_BROKEN_COST = 7.0  # of a pair whose mates do not belong together
_USUAL_GAP_COST = 14.0  # past it, a mate is also sought beside the other
_MOST_INTRONS = 4  # of the longest that the user allows, within one fragment
_MANY_PAIRINGS, _MOST_PAIRINGS = 1_000, 30_000
_RESCUE_BASES = 11
_RESCUE_REACH = 1000
_RESCUED_LOCI = 12
_LEAST_SHARE = 0.5  # of what a perfect match would gain

PAIR = record(sides=(SIDE, 2), routes=ROUTES, pairings=(PAIRING, MAX_CANDIDATES + 1), count="i8", best="f8", full="?")


@subkernel
def _offer(pair: Record, first: int, second: int) -> None:
    """Keep the pairing in the next free place, whose gap terms are set, if it is near the best."""
    pairing = pair.pairings[pair.count]
    pairing.numbers[0], pairing.numbers[1] = first, second
    pairing.cost, pairing.leave_one_out = -pairing.mate_gap - pairing.known_gap, 0.0
    for side in range(2):
        if pairing.numbers[side] >= 0:
            alignment = pair.sides[side].alignments[pairing.numbers[side]]
            pairing.cost += alignment.cost
            pairing.leave_one_out += alignment.leave_one_out
    pair.best = min(pair.best, pairing.cost + pairing.leave_one_out)
    pair.count += pairing.cost <= pair.best + LOCUS_MARGIN
    if pair.count > MAX_CANDIDATES:  # drop those that the best has since left behind
        kept = 0
        for number in range(pair.count):
            pair.pairings[kept] = pair.pairings[number]
            kept += pair.pairings[number].cost <= pair.best + LOCUS_MARGIN
        pair.full |= kept > MAX_CANDIDATES - 50
        pair.count = min(kept, MAX_CANDIDATES - 50)


@inlined
def _pair_facing(scoring: Record, sites: Sites, pair: Record) -> None:
    firsts, seconds = pair.sides[0], pair.sides[1]
    pair.count, pair.best, pair.full = 0, np.inf, False
    reach = MAX_INTRON if firsts.count * seconds.count <= _MANY_PAIRINGS else CROWDED_REACH
    reach = min(reach, _MOST_INTRONS * scoring.longest_intron + 2 * MAX_LENGTH)
    scored = 0
    for first in range(firsts.count):
        pair.full |= scored > _MOST_PAIRINGS
        for second in range(seconds.count if not pair.full else 0):
            one, other = firsts.alignments[first], seconds.alignments[second]
            left, right = (other, one) if one.reverse else (one, other)
            facing = one.reverse != other.reverse and one.contig == other.contig
            if facing and 0 < right.end - left.start <= reach and one.cost + other.cost <= pair.best + LOCUS_MARGIN:
                score_gap(scoring, sites, pair.routes, left, right, pair.pairings[pair.count])
                _offer(pair, first, second)
                scored += 1


@subkernel
def _rescue(text: Text, contig_starts: NDArray[np.int64], scoring: Record, placed: Record, lost: Record) -> None:
    """Add seeds for one mate from short matches downstream of the other's best alignments."""
    length, seeds, loci = lost.mate.length, lost.seeds, 0
    care = ~np.uint64(0) << np.uint64(64 - 2 * _RESCUE_BASES)
    for number in range(placed.count if length >= 2 * _RESCUE_BASES else 0):
        alignment = placed.alignments[number]
        if alignment.cost > placed.best + MARGIN or loci == _RESCUED_LOCI:
            continue
        loci += 1
        start, end = (-alignment.end, -alignment.start) if alignment.reverse else (alignment.start, alignment.end)
        limit = -contig_starts[alignment.contig] if alignment.reverse else contig_starts[alignment.contig + 1]
        start, end = max(start, end - _RESCUE_REACH), min(end + scoring.longest_insert + _RESCUE_REACH, limit)
        for window in range(5):
            offset = (length - _RESCUE_BASES) * window // 4
            position = next_match(text, mate_word(lost.mate, 1, offset), care, start, end)
            diagonal = offset - position - length
            new = position < end and seeds.count < len(seeds.used)
            for item in range(seeds.count):
                new &= seeds.items[item].diagonal != diagonal
            if new:
                seed = seeds.items[seeds.count]
                seed.diagonal, seed.middle, seed.votes = diagonal, length - offset - _RESCUE_BASES // 2, 1
                seeds.used[seeds.count] = False
                seeds.count += 1


@inlined
def _is_convincing(scoring: Record, length: int, cost: float) -> bool:
    return MATCH_LOG_ODDS * length - cost >= max(scoring.genome + 6, _LEAST_SHARE * MATCH_LOG_ODDS * length)


@inlined
def _pair_broken(scoring: Record, pair: Record) -> None:
    """Place each mate that convinces by itself."""
    firsts, seconds = pair.sides[0], pair.sides[1]
    pair.count, pair.best, pair.full = 0, np.inf, False
    has_first = _is_convincing(scoring, firsts.mate.length, firsts.best) and firsts.count > 0
    has_second = _is_convincing(scoring, seconds.mate.length, seconds.best) and seconds.count > 0
    for first in range(firsts.count if has_first else has_second):
        for second in range(0 if pair.full else seconds.count if has_second else 1):
            pairing = pair.pairings[pair.count]
            pairing.mate_gap = -(scoring.genome + _BROKEN_COST) * (has_first and has_second)
            pairing.known_gap, pairing.insert_size, pairing.span = 0.0, 0, 0
            _offer(pair, first if has_first else -1, second if has_second else -1)


@inlined
def locus_of(pair: Record, pairing: Record, side: int) -> int:
    return pair.sides[side].alignments[pairing.numbers[side]].locus if pairing.numbers[side] >= 0 else -1


@inlined
def _number_loci(pair: Record) -> int:
    """Drop the pairings that are far from the best of all, or of their locus. Returns the number of loci."""
    loci, kept = 0, 0
    for number in range(pair.count):
        pairing = pair.pairings[number]
        pairing.locus = loci if pairing.cost <= pair.best + LOCUS_MARGIN else -1
        first, second = locus_of(pair, pairing, 0), locus_of(pair, pairing, 1)
        for other_number in range(pair.count if pairing.locus >= 0 else 0):
            other = pair.pairings[other_number]
            if locus_of(pair, other, 0) == first and locus_of(pair, other, 1) == second:
                if other.cost + other.leave_one_out + MARGIN < pairing.cost:
                    pairing.locus = -1
                    break
                if other_number < number and other.locus >= 0:
                    pairing.locus = other.locus
        loci += pairing.locus == loci
    for number in range(pair.count):
        pair.pairings[kept] = pair.pairings[number]
        kept += pair.pairings[number].locus >= 0
    pair.count = kept
    return loci


@subkernel
def pair_mates(text: Text, contig_starts: NDArray[np.int64], scoring: Record, sites: Sites, pair: Record) -> int:
    """Align both mates from their seeds, and fill `pair.pairings`. Returns the number of loci, unless it is full."""
    firsts, seconds = pair.sides[0], pair.sides[1]
    for attempt in range(2):
        for side in range(2):
            align_seeds(text, contig_starts, scoring, sites, pair.sides[side])
        _pair_facing(scoring, sites, pair)
        usual = pair.best <= firsts.best + seconds.best + _USUAL_GAP_COST
        if attempt or (usual and max(firsts.best, seconds.best) < MATE_MARGIN):
            break
        seeds = firsts.seeds.count + seconds.seeds.count
        for side in range(2):
            _rescue(text, contig_starts, scoring, pair.sides[side], pair.sides[1 - side])
        if firsts.seeds.count + seconds.seeds.count == seeds:
            break
    together = _is_convincing(scoring, firsts.mate.length + seconds.mate.length, pair.best)
    if not together or pair.best > firsts.best + seconds.best + scoring.genome + _BROKEN_COST:
        _pair_broken(scoring, pair)
    return 0 if pair.full else _number_loci(pair)
