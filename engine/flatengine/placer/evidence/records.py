"""The records that the placer's kernels and its evidence store share.

A *cost* is a negative natural logarithm, measured from a read that matches perfectly. Positions lie in the index's
text, and ranges are half-open. The reverse strand is the forward one mirrored about zero, so that the base at `p` pairs
with that at `-1 - p`, and a boundary `b` becomes `-b`: code that works rightwards then serves both directions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = Any  # one element of a structured array
Records = NDArray[np.void]

MAX_LENGTH = 1000  # of a read
MIN_INTRON = 20
MAX_INTRON = 1_000_000
CROWDED_REACH = 5_000  # the longest new intron or mate gap in a repeat, whose copies would all join each other
MATCH_LOG_ODDS = float(np.log(4))  # what a matching base tells against chance
UNKNOWN_QUALITY = 94  # stands for the quality of an N

# Tables by length have a slot for each length under EXACT_LENGTHS, then one for every LENGTH_STEP.
EXACT_LENGTHS = 4096
LENGTH_STEP = 256
LENGTH_SLOTS = 8192

# The bases that score a splice site: how many, and how many of them precede the boundary.
DONOR_BASES, DONOR_LEAD = 12, 4
ACCEPTOR_BASES, ACCEPTOR_LEAD = 26, 24


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def enlarged(array: NDArray[Any], room: int) -> NDArray[Any]:
    """A copy of twice the length, and `room` more, for a kernel to go on writing in."""
    larger = np.zeros(2 * len(array) + room, array.dtype)
    larger[: len(array)] = array
    return larger


# Flags for what the search noticed about a read or a pair.
READ_THROUGH, BOUNDED, REPETITIVE, TOO_SHORT = 1, 2, 4, 8

# The read's base `i` lies at `diagonal + i`. `middle` is a base in the middle of an exact match.
SEED = record(diagonal="i8", middle="i4", votes="i4")

# A junction seen from one of its ends: the intron from `position` to `partner`. `other_end` is its second entry.
SITE = record(
    position="i8",
    partner="i8",
    reads="f8",  # fragments that take the junction
    depth="f8",  # fragments that reach this end and go on, by any way
    other_end="i4",
    prior_odds="f4",  # for an intron here, from its length and splice sites alone
    usage="f4",  # the chance that a fragment which reaches the junction takes it
    leave_one_out="f4",  # what it would cost more without one of its reads
)

# One way to place a pair. A mate that is not aligned has no operations.
CANDIDATE = record(
    starts=("i8", 2),
    ends=("i8", 2),
    locus_key="i8",  # a position that the variants of one locus share
    cigar="i4",  # where the first mate's operations begin; the second's follow
    insert_size="i4",  # 0 unless the mates face each other
    span="i4",  # what the insert size would be with no intron between the mates; 0 if they overlap
    sequence_loglik="f4",  # this and the next three are the terms of the log-likelihood
    intron_lengths="f4",
    splice_sites="f4",
    mate_gap="f4",
    known_gap="f4",  # what the run's junctions add to `mate_gap`
    loci=("i2", 2),  # each mate's locus, numbered within the pair
    locus="i2",  # the pair's
    edits=("i2", 2),
    operations=("u1", 2),
    reverse=("u1", 2),
    strand="i1",  # the transcript's, by its introns; 0 without any
)

# The part of a mate's alignment within one exon.
BLOCK = record(
    start="i8",
    end="i8",
    junction="i4",  # the catalogue's entry for the intron that follows
    mate="i1",
    spliced="?",  # an intron follows
    repeated="?",  # and the first mate has shown that intron already
    clipped="u1",  # 1 at its start, 2 at its end
)

# Everything that the search knows about a sample.
SCORING = record(
    mismatch=("f4", UNKNOWN_QUALITY + 1),  # cost by base quality
    clip=("f4", 2),  # cost of opening one at the 3' and at the 5' end
    indel="f4",
    intron=("f4", LENGTH_SLOTS),  # cost by length
    reach=("i4", 64),  # by whole cost, the longest intron worth scanning for
    motifs=("f4", 256),  # log-odds by an intron's first two and last two bases, its rate per base included
    flanks=("f4", (2, ACCEPTOR_BASES, 16)),  # log-odds by donor or acceptor, place, and base with the one before it
    regular_gap=("f4", EXACT_LENGTHS),  # probability by fragment length, with no intron between the mates
    spliced_gap=("f4", LENGTH_SLOTS),  # the same with some
    regular_share="f4",
    longest_insert="i4",
    longest_intron="i4",
    sense=("f4", 2),  # log-probability that the first mate is sense, and antisense
    genome="f4",  # cost of naming one place in the genome
    scan_cost="f4",  # an end that can be explained for less is not scanned for
    min_overhang="i4",  # the shortest overhang for which a new junction is sought
)
