"""The plausible ways to combine two mates' alignments, with mate rescue. A single read is a pair with an empty mate."""

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import MATCH_LOG_ODDS, MAX_INTRON, MAX_MATE_LENGTH, Scoring, field
from flatengine.placer.search.alignments import MATE_MARGIN, Alignment, Mate, align_seeds
from flatengine.placer.search.gaps import Pairing, Routes, score_gap
from flatengine.placer.search.overlaps import shared_cost
from flatengine.placer.search.packed_reads import Text, is_homopolymer, read_word
from flatengine.placer.search.paths import WITHIN_LOCUS_MARGIN, add_seed
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import MAX_REACH_IN_REPEAT, SearchContext

MAX_CANDIDATES = 700  # of a pair. A guess.
_FULL_CANDIDATES = MAX_CANDIDATES - 50  # a pair with more, even after pruning, is IN_REPEAT. A guess.
# Nats over a pair's best cost within which candidates are kept. A guess: a mismatch, and a large difference in
# expression.
_PAIR_MARGIN = 13.0
_MANY_COMBINATIONS = 1_000  # of the two mates' alignments; a pair with more is taken to lie in a repeat. A guess.
_MAX_SCORED_PAIRINGS = 30_000  # a pair with more is IN_REPEAT. A guess.
_MAX_FRAGMENT_INTRONS = 4  # of the longest length that the user allows, within one fragment. A guess.

_DISCORDANT_COST = 7.0  # nats; -ln of the prior that two mates are not one fragment. A guess: one pair in a thousand.
_SIGNIFICANCE_MARGIN = 6.0  # nats; -ln of the E-value at which an alignment is significant. A guess.
_MIN_SCORE_SHARE = 0.5  # of a perfect match's score, that a reported alignment has. A guess.

_MAX_USUAL_GAP_COST = 14.0  # nats; if the best pairing's gap costs more, mate rescue is tried. A guess.
_RESCUE_WINDOWS, _RESCUE_WINDOW_BASES = 5, 11  # of the sought mate, each of which may give a seed. A guess.
_RESCUE_REACH = 1000  # bases that are searched beyond the longest insert, to allow for an intron. A guess.
_MAX_RESCUES = 12  # alignments of one mate beside which the other is sought. A guess.


class Pair:
    """The scratch record in which one pair is searched."""

    mates: list[Mate] = field(Mate, 2)
    routes: Routes = field(Routes)
    pairings: list[Pairing] = field(Pairing, MAX_CANDIDATES + 1)  # and a spare, in which the next is built
    pairing_count: int = field("i8")
    best_cost: float = field("f8")  # of a pairing, with its `leave_one_out`
    full: bool = field("?")  # it has too many pairings to list


@inlined
def _clear_pairings(pair: Pair) -> None:
    pair.pairing_count = 0
    pair.best_cost = np.inf
    pair.full = False


@subkernel
def _offer_pairing(pair: Pair, first: int, second: int) -> None:
    """Complete the next pairing, whose gap terms are set, with two alignments, and keep it if it is near the best."""
    pairing = pair.pairings[pair.pairing_count]
    pairing.alignments[0], pairing.alignments[1] = first, second
    pairing.cost = -pairing.mate_gap - pairing.known_gap - pairing.shared_cost
    pairing.leave_one_out = 0.0
    for mate in range(2):
        if pairing.alignments[mate] >= 0:
            alignment = pair.mates[mate].alignments[pairing.alignments[mate]]
            pairing.cost += alignment.cost
            pairing.leave_one_out += alignment.leave_one_out
    pair.best_cost = min(pair.best_cost, pairing.cost + pairing.leave_one_out)
    pair.pairing_count += pairing.cost <= pair.best_cost + _PAIR_MARGIN
    if pair.pairing_count > MAX_CANDIDATES:  # drop those that the best has since left behind
        kept = 0
        for number in range(pair.pairing_count):
            pair.pairings[kept] = pair.pairings[number]
            kept += pair.pairings[number].cost <= pair.best_cost + _PAIR_MARGIN
        pair.full |= kept > _FULL_CANDIDATES
        pair.pairing_count = min(kept, _FULL_CANDIDATES)


@inlined
def _fragment_reach(scoring: Scoring, pair: Pair) -> int:
    """The most bases of the genome that the pair may span as one fragment."""
    combinations = pair.mates[0].alignment_count * pair.mates[1].alignment_count
    reach = MAX_INTRON if combinations <= _MANY_COMBINATIONS else MAX_REACH_IN_REPEAT
    return min(reach, _MAX_FRAGMENT_INTRONS * scoring.longest_intron + 2 * MAX_MATE_LENGTH)


@inlined
def _are_facing(one: Alignment, other: Alignment, reach: int) -> bool:
    span = one.end - other.start if one.reverse else other.end - one.start
    return one.reverse != other.reverse and one.contig == other.contig and 0 < span <= reach


@subkernel
def _score_fragment(context: SearchContext, pair: Pair, first: int, second: int) -> None:
    """Set the next pairing's gap terms and `shared_cost`, for alignments that face each other."""
    side = int64(pair.mates[0].alignments[first].reverse)
    forward, reverse = pair.mates[side], pair.mates[1 - side]
    left, right = forward.alignments[second if side else first], reverse.alignments[first if side else second]
    pairing = pair.pairings[pair.pairing_count]
    score_gap(context.scoring, context.sites, pair.routes, left, right, pairing)
    may_share = right.start < left.end and left.edits > 0 and right.edits > 0
    pairing.shared_cost = shared_cost(context, forward.read, left, reverse.read, right) if may_share else 0.0


@inlined
def _pair_concordantly(context: SearchContext, pair: Pair) -> None:
    """Pair the alignments that face each other on one contig."""
    first, second = pair.mates[0], pair.mates[1]
    _clear_pairings(pair)
    reach = _fragment_reach(context.scoring, pair)
    scored = 0
    for number in range(first.alignment_count):
        pair.full |= scored > _MAX_SCORED_PAIRINGS
        if pair.full:
            break
        for other_number in range(second.alignment_count):
            one, other = first.alignments[number], second.alignments[other_number]
            if _are_facing(one, other, reach) and one.cost + other.cost <= pair.best_cost + _PAIR_MARGIN:
                _score_fragment(context, pair, number, other_number)
                _offer_pairing(pair, number, other_number)
                scored += 1


@subkernel
def _rescue_mate(text: Text, contig_starts: IntArray, scoring: Scoring, placed: Mate, sought: Mate) -> None:
    """Add seeds for one mate from short exact matches downstream of the other's best alignments."""
    length = sought.read.length
    if length < 2 * _RESCUE_WINDOW_BASES:
        return
    mask = ~np.uint64(0) << np.uint64(64 - 2 * _RESCUE_WINDOW_BASES)
    rescues = 0
    for number in range(placed.alignment_count):
        alignment = placed.alignments[number]
        if alignment.cost > placed.best_cost + WITHIN_LOCUS_MARGIN or rescues == _MAX_RESCUES:
            continue
        rescues += 1
        start, end = (-alignment.end, -alignment.start) if alignment.reverse else (alignment.start, alignment.end)
        contig_end = -contig_starts[alignment.contig] if alignment.reverse else contig_starts[alignment.contig + 1]
        start, end = max(start, end - _RESCUE_REACH), min(end + scoring.longest_insert + _RESCUE_REACH, contig_end)
        for window in range(_RESCUE_WINDOWS):
            offset = (length - _RESCUE_WINDOW_BASES) * window // (_RESCUE_WINDOWS - 1)
            word = read_word(sought.read, 1, offset)
            position = end if is_homopolymer(word, _RESCUE_WINDOW_BASES) else next_match(text, word, mask, start, end)
            if position < end:
                add_seed(
                    sought.seeds, offset - position - length, length - offset - _RESCUE_WINDOW_BASES // 2, int64(1)
                )


@inlined
def _is_significant(scoring: Scoring, length: int, cost: float) -> bool:
    """Whether `length` bases that align at a cost are reported.

    Their score is S = length · ln 4 - cost, in nats. Its E-value, search space · exp(-S), must be small, and S must
    be a good share of a perfect match's.
    """
    min_score = max(scoring.genome + _SIGNIFICANCE_MARGIN, _MIN_SCORE_SHARE * MATCH_LOG_ODDS * length)
    return MATCH_LOG_ODDS * length - cost >= min_score


@inlined
def _pair_discordantly(context: SearchContext, pair: Pair) -> None:
    """Combine the alignments of each mate that is significant by itself, wherever they lie.

    With both, the mate-gap term of `placer.evidence.likelihood` is that of a second mate that could lie anywhere in the
    genome, unless they do better as one fragment. With one, it is 0.
    """
    scoring, first, second = context.scoring, pair.mates[0], pair.mates[1]
    _clear_pairings(pair)
    has_first = _is_significant(scoring, first.read.length, first.best_cost) and first.alignment_count > 0
    has_second = _is_significant(scoring, second.read.length, second.best_cost) and second.alignment_count > 0
    if not (has_first or has_second):
        return
    has_both, reach = has_first and has_second, _fragment_reach(scoring, pair)
    apart = -(scoring.genome + _DISCORDANT_COST) * has_both
    for number in range(first.alignment_count if has_first else 1):
        if pair.full:
            break
        for other_number in range(second.alignment_count if has_second else 1):
            pairing = pair.pairings[pair.pairing_count]
            is_fragment = has_both and _are_facing(first.alignments[number], second.alignments[other_number], reach)
            if is_fragment:
                _score_fragment(context, pair, number, other_number)
            if not is_fragment or pairing.mate_gap + pairing.known_gap < apart:
                pairing.mate_gap = apart
                pairing.known_gap = pairing.shared_cost = 0.0
                pairing.insert_size = pairing.span = 0
            _offer_pairing(pair, number if has_first else -1, other_number if has_second else -1)


@inlined
def locus_of(pair: Pair, pairing: Pairing, mate: int) -> int:
    """The locus of one mate of a pairing, or -1 if that mate is not aligned."""
    return pair.mates[mate].alignments[pairing.alignments[mate]].locus if pairing.alignments[mate] >= 0 else -1


@inlined
def _number_loci(pair: Pair) -> int:
    """Number the pair's loci, each a locus of either mate, and return how many there are.

    Pairings that are far from the best of all, or from the best of their locus, are dropped.
    """
    loci = 0
    for number in range(pair.pairing_count):
        pairing = pair.pairings[number]
        pairing.locus = loci if pairing.cost <= pair.best_cost + _PAIR_MARGIN else -1
        first, second = locus_of(pair, pairing, 0), locus_of(pair, pairing, 1)
        for other_number in range(pair.pairing_count if pairing.locus >= 0 else 0):
            other = pair.pairings[other_number]
            if locus_of(pair, other, 0) == first and locus_of(pair, other, 1) == second:
                if other.cost + other.leave_one_out + WITHIN_LOCUS_MARGIN < pairing.cost:
                    pairing.locus = -1
                    break
                if other_number < number and other.locus >= 0:
                    pairing.locus = other.locus
        loci += pairing.locus == loci
    kept = 0
    for number in range(pair.pairing_count):
        pair.pairings[kept] = pair.pairings[number]
        kept += pair.pairings[number].locus >= 0
    pair.pairing_count = kept
    return loci


@subkernel
def pair_mates(context: SearchContext, contig_starts: IntArray, pair: Pair) -> int:
    """Align both mates from their seeds, and fill `pair.pairings`. Returns the number of loci, or 0 if it is full.

    If the mates do not pair well, each is sought beside the other, once. If they still do not, they are discordant.
    """
    scoring = context.scoring
    first, second = pair.mates[0], pair.mates[1]
    for after_rescue in range(2):
        for mate in range(2):
            align_seeds(context, contig_starts, pair.mates[mate])
        _pair_concordantly(context, pair)
        usual_gap = pair.best_cost <= first.best_cost + second.best_cost + _MAX_USUAL_GAP_COST
        if after_rescue or (usual_gap and max(first.best_cost, second.best_cost) < MATE_MARGIN):
            break
        seed_count = first.seeds.count + second.seeds.count
        for mate in range(2):
            _rescue_mate(context.text, contig_starts, scoring, pair.mates[mate], pair.mates[1 - mate])
        if first.seeds.count + second.seeds.count == seed_count:
            break
    significant = _is_significant(scoring, first.read.length + second.read.length, pair.best_cost)
    if not significant or pair.best_cost > first.best_cost + second.best_cost + scoring.genome + _DISCORDANT_COST:
        _pair_discordantly(context, pair)
    return 0 if pair.full else _number_loci(pair)
