"""How well two mates' alignments make one fragment."""

import numpy as np

from flatengine.bam.format import SOFT_CLIP
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import EXACT_LENGTHS, MATCH_LOG_ODDS, Record, record
from flatengine.placer.search.alignments import next_intron
from flatengine.placer.search.splicing import Sites, first_site, length_slot

_CLASH = 12.0  # the cost of mates that overlap but differ in an intron
_LONGEST_DOVETAIL = 5  # bases that are charged when a mate runs past the other's start
_UNSEEN_INTRONS = 0.3  # how much of the paper's chance of introns in the gap is left once the run's own are counted
_LEAST_PASSING = 0.03
_MAX_ROUTES = 48

ROUTES = record(positions=("i8", _MAX_ROUTES), lengths=("i8", _MAX_ROUTES), chances=("f8", _MAX_ROUTES))

# Two alignments, by their number in each mate's list (-1 for none), with the gap's log-probabilities.
PAIRING = record(
    numbers=("i8", 2),
    cost="f8",
    leave_one_out="f8",
    mate_gap="f8",
    known_gap="f8",
    insert_size="i8",
    span="i8",
    locus="i8",
)


@subkernel
def _introns_within(alignment: Record, other: Record) -> tuple[int, bool]:
    """The total length of an alignment's introns that the other shares, and whether the other runs into any more."""
    shared, clash = 0, False
    start, end = next_intron(alignment, int64(0))
    while start:
        if next_intron(other, start - 1) == (start, end):
            shared += end - start
        else:
            clash |= start < other.end and end > other.start
        start, end = next_intron(alignment, start)
    return shared, clash


@inlined
def _regular(scoring: Record, length: int) -> float:
    return scoring.regular_gap[min(max(length, 0), EXACT_LENGTHS - 1)]


@inlined
def _known_routes(
    scoring: Record, sites: Sites, routes: Record, start: int, end: int, length: int
) -> tuple[float, int]:
    """The chance of a gap summed over the routes through known junctions, and the fragment's length by the best.

    `length` is the fragment's without the gap.
    """
    routes.positions[0], routes.lengths[0], routes.chances[0] = start, length, 1.0
    total, best, best_length, count, done = 0.0, -1.0, length + end - start, 1, 0
    while done < count:
        position, length, chance = routes.positions[done], routes.lengths[done], routes.chances[done]
        entry, staying = first_site(sites, position), 1.0
        while sites.entries[entry].position <= min(end, position + scoring.longest_insert - length):
            site = sites.entries[entry]
            if site.partner <= end:
                staying -= site.usage
                if count < _MAX_ROUTES:
                    routes.positions[count], routes.lengths[count] = site.partner, length + site.position - position
                    routes.chances[count] = chance * site.usage
                    count += 1
            entry += 1
            if sites.entries[entry].position != site.position:
                chance, staying = chance * max(staying, _LEAST_PASSING), 1.0
        chance *= _regular(scoring, length + end - position)
        total += chance
        if chance > best:
            best, best_length = chance, length + end - position
        done += 1
    return total, best_length


@subkernel
def score_gap(scoring: Record, sites: Sites, routes: Record, left: Record, right: Record, pairing: Record) -> None:
    """Fill in the gap's terms for a forward and a reverse mate that face each other."""
    length, penalty = right.end - left.start - left.skipped - right.skipped, 0.0
    # A clip at an inner end lies in the gap, or under the other mate.
    inner, other_inner = left.operations[left.count - 1], right.operations[0]
    length -= (inner >> 4) * (inner & 15 == SOFT_CLIP) + (other_inner >> 4) * (other_inner & 15 == SOFT_CLIP)
    if right.start < left.end:
        shared, clash = _introns_within(left, right)
        dovetail = max(left.start - right.start, left.end - right.end, 0)
        penalty = _CLASH * (clash or _introns_within(right, left)[1]) + MATCH_LOG_ODDS * min(
            dovetail, _LONGEST_DOVETAIL
        )
        pairing.insert_size, pairing.span = max(length + shared, 1), 0
        known = plain = _regular(scoring, pairing.insert_size)
    else:
        spliced = scoring.spliced_gap[length_slot(max(length, 0))]
        plain = scoring.regular_share * _regular(scoring, length) + spliced
        pairing.span, outside = length, length - (right.start - left.end)
        known, pairing.insert_size = _known_routes(scoring, sites, routes, left.end, right.start, outside)
        known += _UNSEEN_INTRONS * spliced
    pairing.mate_gap, pairing.known_gap = np.log(plain) - penalty, np.log(known / plain)
