"""The prior by abundance. This goes beyond Vacic et al. 2008; `calibration/abundant_rnas.py` learns it from a run.

A locus's *lift* is its prior probability over that of a locus of which nothing is known. It is a function of the
locus's sequence alone, so identical copies stay tied:

    lift = 1 + u (c − d) + what it has as a piece of an abundant or known RNA

where c counts the other reads whose base call is that sequence, and u is what each is worth. The discount d
is nearly 1, since most sequences that were read once will not be read again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel
from flatengine.genome.lookup import Index, first_bases, reversed_word, word_at
from flatengine.matcher.scoring.lookahead import CANDIDATE
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.scoring.sequences import NO_KEY, KeyTable, key_of, mixed, value_of

# A sequence is a piece of an RNA if so many bases at each of its ends are. From the shortest tRNA fragments, of 18
# bases with their CCA.
PIECE_BASES = 15


class Abundance(NamedTuple):
    """The first three are by the key of a sequence."""

    reads: KeyTable  # of the commonest base calls
    lifts_per_read: KeyTable  # u
    foreign_odds: KeyTable  # that its reads are foreign, and in the references by chance
    pieces: KeyTable  # the lift of an RNA's pieces, by the hash of each PIECE_BASES of it
    discount: float  # d


_EMPTY = KeyTable.of(np.empty(0, np.uint64), np.empty(0))
NO_ABUNDANCE = Abundance(_EMPTY, _EMPTY, _EMPTY, _EMPTY, discount=1.0)


class Prior(NamedTuple):
    """Of one sequence's loci."""

    key: np.uint64
    log_lift: float
    foreign_odds: float  # as in HIT


@inlined
def prior_of(abundance: Abundance, sequence: Any, is_base_call: bool) -> Prior:
    """`sequence` is a CANDIDATE. If it `is_base_call` of the read at hand, that read is not counted for it."""
    key = key_of(sequence)
    lift, foreign_odds = 1.0, 0.0
    if sequence.length >= PIECE_BASES:
        piece = value_of(abundance.pieces, mixed(first_bases(sequence.head, PIECE_BASES)))
        if piece:
            lift += min(piece, value_of(abundance.pieces, mixed(sequence.tail & np.uint64(4**PIECE_BASES - 1))))
    per_read = value_of(abundance.lifts_per_read, key)
    if per_read:
        lift += per_read * max(value_of(abundance.reads, key) - is_base_call - abundance.discount, 0.0)
        foreign_odds = (1 - 1 / lift) * value_of(abundance.foreign_odds, key)
    return Prior(key, np.log(lift), foreign_odds)


@kernel
def _lift(index: Index, abundance: Abundance, hits: NDArray[Any], sequences: NDArray[Any]) -> None:
    for row in range(len(hits)):
        hit, sequence = hits[row], sequences[row]
        hit.key, hit.foreign_odds = NO_KEY, 0.0
        if hit.length > MAX_SHORT_BASES:
            continue
        head, tail = word_at(index.text, hit.position), word_at(index.text, hit.position + hit.length - 32)
        if hit.reverse:
            head, tail = ~reversed_word(tail), ~reversed_word(head)
        spare = np.uint64(64 - 2 * min(int64(hit.length), 32))
        sequence.head, sequence.tail, sequence.length = head >> spare << spare, tail << spare >> spare, hit.length
        prior = prior_of(abundance, sequence, hit.first_edit == hit.last_edit and hit.clip5 + hit.clip3 == 0)
        hit.key, hit.foreign_odds = prior.key, prior.foreign_odds
        hit.marginal_score += prior.log_lift
        hit.own_score += prior.log_lift


def lift_hits(index: Index, abundance: Abundance, hits: NDArray[Any]) -> NDArray[Any]:
    """Give seeded hits their priors, in place. Returns the sequence of each as a CANDIDATE."""
    sequences = np.zeros(len(hits), CANDIDATE)
    _lift(index, abundance, hits, sequences)
    return sequences
