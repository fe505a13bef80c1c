"""The mate-gap term of `placer.evidence.likelihood`: how well two mates' alignments make one fragment.

Beyond the paper, the gap is also weighed by the known junctions that lie in it.
"""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import SOFT_CLIP
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import EXACT_LENGTHS, MATCH_LOG_ODDS, Scoring, Site, field
from flatengine.placer.search.alignments import Alignment, next_intron
from flatengine.placer.search.splicing import Sites, first_site, length_slot

_CONFLICT_COST = 12.0  # nats, for overlapping mates of which one has an intron where the other is aligned. A guess.
_MAX_DOVETAIL = 5  # bases that cost ln 4 each when a mate runs past the other's start; more cost nothing. A guess.
# The part of the probability of introns in a gap that is left to unknown ones, beside the known junctions. A guess.
_UNKNOWN_INTRON_SHARE = 0.3
_MIN_PASSING_PROBABILITY = 0.03  # that a fragment passes a splice site unspliced, however much it is used. A guess.
_MAX_ROUTES = 48  # through one gap; those with the fewest introns are found first. A guess.


class Routes:
    """A queue of routes into a gap through known junctions, each as far as the end of its latest intron."""

    positions: NDArray[np.int64] = field("i8", _MAX_ROUTES)
    lengths: NDArray[np.int64] = field("i8", _MAX_ROUTES)  # of the fragment so far, both mates included
    probabilities: NDArray[np.float64] = field("f8", _MAX_ROUTES)


class Pairing:
    """An alignment of each mate. The fields that a `Candidate` has too mean the same here."""

    alignments: NDArray[np.int64] = field("i8", 2)  # each one's number in its mate's list, or -1
    cost: float = field("f8")  # of both alignments and the gap
    leave_one_out: float = field("f8")
    shared_cost: float = field("f8")  # of the mismatches that both mates show, which `cost` has only once
    mate_gap: float = field("f8")
    known_gap: float = field("f8")
    insert_size: int = field("i8")
    span: int = field("i8")
    locus: int = field("i8")


@subkernel
def _compare_introns(alignment: Alignment, other: Alignment) -> tuple[int, bool]:
    """The total length of an alignment's introns that the other shares, and whether it overlaps any of the rest."""
    shared = 0
    conflict = False
    start, end = next_intron(alignment, int64(0))
    while start:
        if next_intron(other, start - 1) == (start, end):
            shared += end - start
        else:
            conflict |= start < other.end and end > other.start
        start, end = next_intron(alignment, start)
    return shared, conflict


@inlined
def _insert_probability(scoring: Scoring, insert_size: int) -> float:
    return scoring.regular_gap[min(max(insert_size, 0), EXACT_LENGTHS - 1)]


@inlined
def _sum_known_routes(
    scoring: Scoring, sites: Sites, routes: Routes, start: int, end: int, length: int
) -> tuple[float, int]:
    """The probability of the gap from `start` to `end` by known junctions, and the insert size by its likeliest route.

    A route is a set of junctions. Its probability is the product of their usages, of 1 - usage for each splice site
    that it passes, and of g(insert size). `length` is the fragment's without the gap.
    """
    routes.positions[0], routes.lengths[0], routes.probabilities[0] = start, length, 1.0
    count, done = 1, 0
    total = 0.0
    best_probability, best_size = -1.0, length + end - start
    while done < count:
        position, length, probability = routes.positions[done], routes.lengths[done], routes.probabilities[done]
        entry = first_site(sites, position)
        passing = 1.0
        while sites.entries[entry].position <= min(end, position + scoring.longest_insert - length):
            site: Site = sites.entries[entry]
            if site.partner <= end:
                passing -= site.usage
                if count < _MAX_ROUTES:
                    routes.positions[count] = site.partner
                    routes.lengths[count] = length + site.position - position
                    routes.probabilities[count] = probability * site.usage
                    count += 1
            entry += 1
            if sites.entries[entry].position != site.position:  # that was the last junction of its splice site
                probability *= max(passing, _MIN_PASSING_PROBABILITY)
                passing = 1.0
        probability *= _insert_probability(scoring, length + end - position)
        total += probability
        if probability > best_probability:
            best_probability, best_size = probability, length + end - position
        done += 1
    return total, best_size


@subkernel
def score_gap(
    scoring: Scoring, sites: Sites, routes: Routes, left: Alignment, right: Alignment, pairing: Pairing
) -> None:
    """Set a pairing's `mate_gap`, `known_gap`, `insert_size` and `span`, for a forward mate that faces a reverse one.

    With a gap, the mate-gap term is ln(w₀·g + w₁·g∗δ + ...) at the span. Mates that overlap can hide no intron, so
    theirs is ln g(insert size), less the costs of a conflict and of a dovetail.
    """
    length = right.end - left.start - left.skipped - right.skipped
    # A clip at an inner end lies in the gap, or under the other mate.
    inner, other_inner = left.operations[left.operation_count - 1], right.operations[0]
    length -= (inner >> 4) * (inner & 15 == SOFT_CLIP) + (other_inner >> 4) * (other_inner & 15 == SOFT_CLIP)
    penalty = 0.0
    if right.start < left.end:
        shared, conflict = _compare_introns(left, right)
        if not conflict:
            _, conflict = _compare_introns(right, left)
        dovetail = max(left.start - right.start, left.end - right.end, 0)
        penalty = _CONFLICT_COST * conflict + MATCH_LOG_ODDS * min(dovetail, _MAX_DOVETAIL)
        pairing.insert_size = max(length + shared, 1)  # a shared intron has been taken off twice
        pairing.span = 0
        by_junctions = by_length = _insert_probability(scoring, pairing.insert_size)
    else:
        spliced = scoring.spliced_gap[length_slot(max(length, 0))]
        by_length = scoring.regular_share * _insert_probability(scoring, length) + spliced
        pairing.span = length
        sequenced = length - (right.start - left.end)
        by_junctions, pairing.insert_size = _sum_known_routes(scoring, sites, routes, left.end, right.start, sequenced)
        by_junctions += _UNKNOWN_INTRON_SHARE * spliced
    pairing.mate_gap = np.log(by_length) - penalty
    pairing.known_gap = np.log(by_junctions / by_length)
