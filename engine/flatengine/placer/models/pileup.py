"""What the pairs of a chunk show of the sample's own sequence: its coverage, and its differences.

A *sighting* is one read's mismatch or indel, packed into an integer so that sightings sort by position and allele:

    position (34 bits) | shift + MAX_INSERTION (5) | bases (16) | witness (6) | setting (2)

The first three are as in `Variant`, on the forward strand, and together are the allele's *key*. The witness is a hash
of the fragment's two ends, so PCR copies and overlapping mates have the same. The setting is BESIDE_INTRON if the
read has one there, and CONTESTED if it would then match without the sighting, were the intron a few bases off.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel, subkernel
from flatengine.core.ragged import row_ids, row_maxima
from flatengine.genome.index import Genome
from flatengine.genome.lookup import base_at
from flatengine.placer.evidence.columns import Candidates, Pileup, Reads
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import Candidate, dtype_of, field
from flatengine.placer.search.packed_reads import Text

MAX_INSERTION = 8  # bases. From the 16 bits of `Variant.bases`; a longer one is not learnt.
SETTING_BITS, _WITNESS_BITS, BASES_BITS, SHIFT_BITS = 2, 6, 16, 5
WITHIN_BLOCK, BESIDE_INTRON, CONTESTED = range(3)
KEY_SHIFT = _WITNESS_BITS + SETTING_BITS
POSITION_SHIFT = KEY_SHIFT + BASES_BITS + SHIFT_BITS

# Nats under the pair's best, in the sequence term and in the likelihood, within which a locus gets its sightings. A
# guess. The first is less than a good base's mismatch, so that a difference between copies does not pass for a variant.
_SEQUENCE_MARGIN, _LIKELIHOOD_MARGIN = 4.0, 7.0
# Aligned bases at each end of a read that show nothing. A guess. They may be an overhang that runs on into its intron,
# which all reads there would show alike.
_EDGE = 12
_MIN_QUALITY = 20  # of a mismatch that is a sighting. A guess.
NEAR_INTRON = 10  # bases on each side, within which a sighting is beside it. A guess.
_HASH_MULTIPLIER = 2654435761  # 2^32 over the golden ratio


class _Tally:
    """The scratch record of `_pile_up`."""

    sightings: int = field("i8")  # how many have been found, which may be more than were written
    blocks: int = field("i8")
    witness: int = field("i8")  # of the pair in hand


_TALLY = dtype_of(_Tally)


class _Chosen(NamedTuple):
    candidates: IntArray
    pairs: IntArray  # of each


class _Mate(NamedTuple):
    """An aligned read. Offsets in it count along the forward strand."""

    codes: NDArray[np.uint8]  # this and the next in that order too; on the reverse strand the codes are complemented
    qualities: NDArray[np.uint8]
    complement: int  # 3 there, and else 0
    start: int
    cigar: NDArray[np.uint32]
    edited: bool  # it has a mismatch or an indel


@inlined
def _read_bases(item: np.uint32) -> int:
    return int64(item >> 4) * (item & 15 in (MATCH, INSERTION, SOFT_CLIP))


@inlined
def _genome_bases(item: np.uint32) -> int:
    return int64(item >> 4) * (item & 15 in (MATCH, DELETION, SKIP))


@inlined
def _base(mate: _Mate, offset: int) -> int:
    return int64(mate.codes[np.uint64(offset)]) ^ mate.complement


@inlined
def _diagonal_at(mate: _Mate, wanted: int) -> int:
    position, offset = mate.start, 0
    for item in mate.cigar:
        if offset + _read_bases(item) > wanted:
            break
        position, offset = position + _genome_bases(item), offset + _read_bases(item)
    return position - offset


@subkernel
def _setting(text: Text, mate: _Mate, at: int) -> int:
    """Of the read's base `at`. It is contested if the read there is one exact match on each side of some split."""
    offset, setting = 0, WITHIN_BLOCK
    for item in mate.cigar:
        if item & 15 == SKIP and abs(offset - at) <= NEAR_INTRON:
            low = max(min(offset, at) - NEAR_INTRON, 0)
            high = min(max(offset, at) + NEAR_INTRON, len(mate.codes) - 1)
            left, right = _diagonal_at(mate, low), _diagonal_at(mate, high)
            while low <= high and _base(mate, low) == base_at(text, left + low):
                low += 1
            while low <= high and _base(mate, high) == base_at(text, right + high):
                high -= 1
            setting = max(setting, CONTESTED if low > high else BESIDE_INTRON)
        offset += _read_bases(item)
    return setting


@inlined
def _cover(found: Pileup, tally: _Tally, start: int, end: int) -> None:
    found.starts[tally.blocks], found.ends[tally.blocks] = start, end
    tally.blocks += 1


@inlined
def _sight(found: Pileup, tally: _Tally, position: int, shift: int, bases: int, setting: int) -> None:
    if tally.sightings < len(found.sightings):
        key = (position << SHIFT_BITS | shift + MAX_INSERTION) << BASES_BITS | bases
        found.sightings[tally.sightings] = key << KEY_SHIFT | tally.witness << SETTING_BITS | setting
    tally.sightings += 1


@subkernel
def _pile_mate(text: Text, mate: _Mate, found: Pileup, tally: _Tally) -> None:
    """Add the blocks and sightings of one alignment, but for its edges."""
    cigar, position, offset = mate.cigar, mate.start, 0
    low = _EDGE + int64(cigar[0] >> 4) * (cigar[0] & 15 == SOFT_CLIP)
    high = len(mate.codes) - _EDGE - int64(cigar[-1] >> 4) * (cigar[-1] & 15 == SOFT_CLIP)
    for item in cigar:
        size, operation = int64(item >> 4), item & 15
        first, end = max(offset, low), min(offset + size, high)
        if operation == MATCH and first < end:
            diagonal = position - offset
            _cover(found, tally, diagonal + first, diagonal + end)
            for at in range(first, end if mate.edited else first):
                base = _base(mate, at)
                if base != base_at(text, diagonal + at) and base < UNKNOWN and mate.qualities[at] >= _MIN_QUALITY:
                    _sight(found, tally, diagonal + at, 0, base, _setting(text, mate, at))
        elif operation == DELETION and low <= offset <= high:
            _cover(found, tally, position, position + size)
            _sight(found, tally, position, size, 0, _setting(text, mate, offset))
        elif operation == INSERTION and low <= offset <= high - size and size <= MAX_INSERTION:
            bases = 0
            for at in range(offset, offset + size):
                bases = bases << 2 | _base(mate, at) & 3
            _sight(found, tally, position, -size, bases, _setting(text, mate, offset))
        position, offset = position + _genome_bases(item), offset + _read_bases(item)


@kernel
def _pile_up(text: Text, reads: Reads, candidates: Candidates, chosen: _Chosen, found: Pileup, tally: _Tally) -> None:
    """`found` has room for a block for each CIGAR operation."""
    mates = (len(reads.offsets) - 1) // len(candidates.flags)
    for number in range(len(chosen.pairs)):
        pair = chosen.pairs[number]
        candidate: Candidate = candidates.records[chosen.candidates[number]]
        start, end = min(candidate.starts[0], candidate.starts[1]), max(candidate.ends[0], candidate.ends[1])
        witness = ((start * _HASH_MULTIPLIER >> 16) + end) * _HASH_MULTIPLIER >> 32 - _WITNESS_BITS
        tally.witness = witness & (1 << _WITNESS_BITS) - 1
        first = int64(candidate.cigar)
        for mate in range(mates):
            cigar = candidates.cigars[first : first + candidate.operations[mate]]
            first += len(cigar)
            if len(cigar):
                low = high = reads.offsets[pair * mates + mate]
                for item in cigar:
                    high += _read_bases(item)
                step = -1 if candidate.reverse[mate] else 1
                codes, qualities = reads.codes[low:high][::step], reads.qualities[low:high][::step]
                aligned = _Mate(
                    codes, qualities, 3 * (step < 0), candidate.starts[mate], cigar, candidate.edits[mate] > 0
                )
                _pile_mate(text, aligned, found, tally)


def _chosen(candidates: Candidates) -> _Chosen:
    """The likeliest candidate of each locus that fits its pair about as well as any.

    Copies that reads cannot tell apart thus learn the same alleles. If only sure pairs counted, a few that are wrongly
    so would give an allele to one copy, which would then draw all the others.
    """
    records, pairs = candidates.records, row_ids(candidates.offsets)
    log_weights, loci = log_likelihoods(records), candidates.offsets[pairs] + records["locus"]
    highest, first = np.full(len(records), -np.inf), np.full(len(records), len(records))
    np.maximum.at(highest, loci, log_weights)
    leaders = np.flatnonzero(log_weights == highest[loci])
    np.minimum.at(first, loci[leaders], leaders)
    best = np.sort(first[first < len(records)])
    offsets = best.searchsorted(candidates.offsets)
    sequence, log_weights = records["sequence_loglik"][best], log_weights[best]
    fits = sequence >= row_maxima(sequence, offsets) - _SEQUENCE_MARGIN
    best = best[fits & (log_weights >= row_maxima(log_weights, offsets) - _LIKELIHOOD_MARGIN)]
    return _Chosen(best, pairs[best])


def pile_up(genome: Genome, reads: Reads, candidates: Candidates) -> Pileup:
    chosen, room = _chosen(candidates), 2 * reads.pairs
    while True:
        found = Pileup(*(np.empty(size, np.int64) for size in (room, len(candidates.cigars), len(candidates.cigars))))
        tally = np.zeros(1, _TALLY)[0]
        _pile_up(genome.index.text, reads, candidates, chosen, found, tally)
        if tally["sightings"] <= room:
            break
        room = tally["sightings"]
    blocks = tally["blocks"]
    return Pileup(
        np.sort(found.sightings[: tally["sightings"]]), np.sort(found.starts[:blocks]), np.sort(found.ends[:blocks])
    )
