"""The records that the placer's kernels and its evidence store share, and the limits that their sizes rest on.

A *cost* is a negative log-likelihood in nats, relative to a read that matches perfectly; `placer.evidence.likelihood`
states its terms. Positions lie in the index's text, and ranges are half-open. The reverse strand is the forward one
mirrored about zero, so that the base at `p` pairs with that at `-1 - p`, and a boundary `b` becomes `-b`: code that
works rightwards then serves both directions.

A record is one element of a NumPy structured array, whose fields a kernel reads as attributes. Each kind is declared
once, as a class that is never instantiated: the type checker reads its annotations, and `dtype_of` its fields.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

MAX_MATE_LENGTH = 1000  # bases of a read; it sizes the search's scratch records. A guess, well over any short read.
MIN_INTRON = 20  # bases; a shorter gap in an alignment is a deletion. A guess.
MAX_INTRON = 1_000_000  # bases. A guess, which very few human introns exceed.
# Nats by which a matching base favours an alignment over random sequence. From ln(1 / 0.25), for four equal bases.
MATCH_LOG_ODDS = float(np.log(4))
UNKNOWN_QUALITY = 94  # stands for the quality of an N: one past the highest that FASTQ can hold

# A table by length has a slot for each length under EXACT_LENGTHS, then one for every LENGTH_STEP bases, which reaches
# just past MAX_INTRON. A guess at the resolution that the distributions need.
EXACT_LENGTHS = 4096
LENGTH_STEP = 256
LENGTH_TABLE_SIZE = 8192

# The bases that score a splice site: how many, and how many of them precede the boundary. A guess, which covers the
# donor's consensus and the polypyrimidine tract.
DONOR_BASES, DONOR_LEAD = 12, 4
ACCEPTOR_BASES, ACCEPTOR_LEAD = 26, 24

# Flags for what the search noticed about a read or a pair.
READ_THROUGH = 1  # it ran into the adapter
BOUNDED = 2  # a limit on work or room cut its search short
IN_REPEAT = 4  # it has too many loci or candidates to list, or is one tandem repeat
TOO_SHORT = 8  # to be seeded

# Flags for the ends of a block that a soft clip adjoins.
CLIPPED_START, CLIPPED_END = 1, 2


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def field(kind: str | type, *shape: int) -> Any:
    """A field in a record's class: a NumPy type code or another record's class, and a shape if it is an array."""
    dtype = np.dtype(kind) if isinstance(kind, str) else dtype_of(kind)
    return np.dtype((dtype, shape)) if shape else dtype


def dtype_of(record_class: type) -> np.dtype[np.void]:
    return record(**{name: value for name, value in vars(record_class).items() if isinstance(value, np.dtype)})


def enlarged(array: NDArray[Any], room: int) -> NDArray[Any]:
    """A copy of twice the length, and `room` more, for a kernel to go on writing in."""
    larger = np.zeros(2 * len(array) + room, array.dtype)
    larger[: len(array)] = array
    return larger


class Seed:
    """A diagonal on which part of a read matches the genome exactly."""

    diagonal: int = field("i8")  # the read's base `i` lies at `diagonal + i`; negative on the reverse strand
    middle: int = field("i4")  # the read's base in the middle of one matching window
    votes: int = field("i4")  # the windows that match


class Site:
    """A junction seen from one of its ends: the intron from `position` to `partner`."""

    position: int = field("i8")
    partner: int = field("i8")
    reads: float = field("f8")  # expected fragments that take the junction
    depth: float = field("f8")  # expected fragments that reach this end and go on, spliced or not
    other_end: int = field("i4")  # the entry of the same junction seen from `partner`
    prior_odds: float = field("f4")  # for an intron here, from its length and splice sites alone
    usage: float = field("f4")  # the probability that a fragment which reaches this end takes the junction
    leave_one_out: float = field("f4")  # nats by which -ln(usage) grows if one of its reads is left out


class Variant:
    """An allele of the sample, seen on one strand."""

    position: int = field("i8")  # of the base that it replaces, the first that it deletes, or that after an insertion
    cost: float = field("f4")  # of a read that shows it
    bases: int = field("u2")  # a SNP's base, or the inserted ones: two bits each, and the last is the lowest
    shift: int = field("i1")  # the bases that it deletes, or minus those that it inserts; 0 for a SNP


class Candidate:
    """One way to place a pair. Fields of two values are by mate; a mate that is not aligned has no operations."""

    starts: NDArray[np.int64] = field("i8", 2)
    ends: NDArray[np.int64] = field("i8", 2)
    locus_key: int = field("i8")  # a position that the candidates of one locus share
    cigar: int = field("i4")  # the index of the first mate's first CIGAR operation; the second mate's follow
    insert_size: int = field("i4")  # 0 unless the mates were paired as one fragment
    span: int = field("i4")  # what the insert size would be with no intron between the mates; 0 if they overlap
    sequence_loglik: float = field("f4")  # this and the next three are the terms of the log-likelihood, in nats
    intron_lengths: float = field("f4")
    splice_sites: float = field("f4")
    mate_gap: float = field("f4")
    known_gap: float = field("f4")  # what the usage of the run's junctions between the mates adds to `mate_gap`
    loci: NDArray[np.int16] = field("i2", 2)  # each mate's locus, numbered within the pair; -1 if it is not aligned
    locus: int = field("i2")  # the pair's
    edits: NDArray[np.int16] = field("i2", 2)  # mismatched, inserted and deleted bases: SAM's NM
    operations: NDArray[np.uint8] = field("u1", 2)  # how many the CIGAR has
    reverse: NDArray[np.uint8] = field("u1", 2)
    strand: int = field("i1")  # the transcript's, 1 or -1, by its introns; 0 without any


class Block:
    """The part of a mate's alignment within one exon."""

    start: int = field("i8")
    end: int = field("i8")
    junction: int = field("i4")  # the catalogue's entry for the intron that follows, or -1
    mate: int = field("i1")
    spliced: bool = field("?")  # an intron follows
    repeated: bool = field("?")  # and the first mate has shown that intron already
    clipped: int = field("u1")  # CLIPPED_START and CLIPPED_END


class Scoring:
    """A sample's models as tables for the search. Costs, log-odds and log-probabilities are in nats."""

    mismatch: NDArray[np.float32] = field("f4", UNKNOWN_QUALITY + 1)  # cost by base quality
    clip: NDArray[np.float32] = field("f4", 2)  # cost of opening a soft clip at the 3' and at the 5' end
    indel: float = field("f4")  # cost of opening one
    intron: NDArray[np.float32] = field("f4", LENGTH_TABLE_SIZE)  # cost by length
    reach: NDArray[np.int32] = field("i4", 64)  # by the whole nats that an intron may cost, the longest to scan for
    # Log-odds by an intron's first two and last two bases, the rate of introns per base included.
    motifs: NDArray[np.float32] = field("f4", 256)
    # Log-odds by donor or acceptor, by position, and by base with the one before it.
    flanks: NDArray[np.float32] = field("f4", 2, ACCEPTOR_BASES, 16)
    regular_gap: NDArray[np.float32] = field("f4", EXACT_LENGTHS)  # probability by insert size
    # Probability that the mates have introns between them and a given span, by the slot of the span.
    spliced_gap: NDArray[np.float32] = field("f4", LENGTH_TABLE_SIZE)
    regular_share: float = field("f4")  # probability that they have none
    longest_insert: int = field("i4")  # bases
    longest_intron: int = field("i4")
    sense: NDArray[np.float32] = field("f4", 2)  # log-probability that the first mate is sense, and antisense
    genome: float = field("f4")  # ln of the search space: the positions on both strands
    scan_cost: float = field("f4")  # no intron is scanned for where the read's end can be explained for less
    seeding_cost: float = field("f4")  # and no end is seeded anew where it can be explained for less than this
    min_overhang: int = field("i4")  # bases; the shortest overhang for which a new junction is sought


SEED = dtype_of(Seed)
SITE = dtype_of(Site)
VARIANT = dtype_of(Variant)
CANDIDATE = dtype_of(Candidate)
BLOCK = dtype_of(Block)
SCORING = dtype_of(Scoring)
