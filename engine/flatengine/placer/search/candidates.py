"""The candidates of a batch of pairs, each with the terms of its likelihood."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel, prefetch
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Candidates, Reads, Seeds
from flatengine.placer.evidence.records import (
    BOUNDED,
    CANDIDATE,
    READ_THROUGH,
    REPETITIVE,
    TOO_SHORT,
    Record,
    Records,
    enlarged,
)
from flatengine.placer.search.alignments import MAX_OPERATIONS, next_intron
from flatengine.placer.search.mates import Text, is_tandem, load_mate
from flatengine.placer.search.pairing import MAX_CANDIDATES, PAIR, locus_of, pair_mates
from flatengine.placer.search.splicing import Sites, length_slot, site_score
from flatengine.placer.settings import MAX_LOCI

_FEW_SEEDS = 6  # with no more, a pair is quickly searched whatever it holds
_ROOM = 2 * MAX_OPERATIONS * MAX_CANDIDATES


@inlined
def _score_introns(text: Text, scoring: Record, pair: Record, pairing: Record, candidate: Record) -> None:
    """An intron that both mates show counts once, and all lie on one strand."""
    lengths, forward, backward = 0.0, 0.0, 0.0
    for side in range(2):
        if pairing.numbers[side] < 0:
            continue
        alignment = pair.sides[side].alignments[pairing.numbers[side]]
        start, end = next_intron(alignment, int64(0))
        while start:
            first = pair.sides[0].alignments[pairing.numbers[0]]
            if not (side and pairing.numbers[0] >= 0 and next_intron(first, start - 1) == (start, end)):
                lengths -= scoring.intron[length_slot(end - start)]
                forward += site_score(text, scoring, start, end)
                backward += site_score(text, scoring, -end, -start)
            start, end = next_intron(alignment, start)
    candidate.intron_lengths, candidate.splice_sites, candidate.strand = lengths, 0.0, 0
    if lengths:
        flipped = int64(candidate.reverse[0])
        forward, backward = forward + scoring.sense[flipped], backward + scoring.sense[1 - flipped]
        candidate.splice_sites, candidate.strand = max(forward, backward), 1 if forward >= backward else -1


@inlined
def _describe(pair: Record, pairing: Record, candidate: Record, cigars: NDArray[np.uint32], used: int) -> int:
    """Returns how many operations are used after this candidate's."""
    candidate.cigar, candidate.locus = used, pairing.locus
    candidate.insert_size, candidate.span = pairing.insert_size, pairing.span
    candidate.mate_gap, candidate.known_gap, candidate.sequence_loglik = pairing.mate_gap, pairing.known_gap, 0.0
    for side in range(2):
        aligned = pairing.numbers[side] >= 0
        # A mate that is not aligned stands, with no operations, opposite the other.
        source = side if aligned else 1 - side
        alignment = pair.sides[source].alignments[pairing.numbers[source]]
        candidate.starts[side], candidate.ends[side] = alignment.start, alignment.end
        candidate.reverse[side], candidate.loci[side] = alignment.reverse == aligned, locus_of(pair, pairing, side)
        candidate.operations[side], candidate.edits[side] = alignment.count * aligned, alignment.edits * aligned
        candidate.sequence_loglik -= alignment.bases * aligned
        if side == 0:
            candidate.locus_key = alignment.locus_key
        for number in range(candidate.operations[side]):
            cigars[used] = alignment.operations[number]
            used += 1
    return used


@inlined
def _load_side(side: Record, bases: Ragged, qualities: NDArray[np.uint8], seeds: Seeds, row: int) -> None:
    load_mate(side.mate, bases.values, qualities, bases.offsets[row], int64(seeds.lengths[row]))
    side.seeds.count = seeds.offsets[row + 1] - seeds.offsets[row]
    for item in range(side.seeds.count):
        side.seeds.items[item], side.seeds.used[item] = seeds.seeds[seeds.offsets[row] + item], False


@kernel
def _find_candidates(
    text: Text,
    contig_starts: NDArray[np.int64],
    scorings: Records,
    sites: Sites,
    bases: Ragged,
    qualities: NDArray[np.uint8],
    seeds: Seeds,
    found: Candidates,
    pairs: Records,
    number: int,
    used: int,
) -> tuple[int, int]:
    """Go on from pair `number` until the pairs or the room run out. Returns the next pair and the operations used."""
    scoring, pair, count, mates = scorings[0], pairs[0], found.offsets[number], len(seeds.flags) // len(found.flags)
    while (
        number < len(found.flags) and count + MAX_CANDIDATES <= len(found.records) and used + _ROOM <= len(found.cigars)
    ):
        for row in range(mates * (number + 1), min(mates * (number + 2), len(seeds.flags))):
            if seeds.offsets[row] < len(seeds.seeds):
                diagonal = seeds.seeds[seeds.offsets[row]].diagonal
                prefetch(text, abs(diagonal) >> 5)
                prefetch(sites.directory, (diagonal >> sites.shift) + (len(sites.directory) >> 1))
                prefetch(sites.directory, (-diagonal >> sites.shift) + (len(sites.directory) >> 1))
        some, every = 0, TOO_SHORT
        for mate in range(2):
            side = pair.sides[mate]
            side.count, side.loci, side.best, side.bounded, side.tandem = 0, 0, np.inf, False, False
            if mate < mates:
                _load_side(side, bases, qualities, seeds, mates * number + mate)
                some, every = some | seeds.flags[mates * number + mate], every & seeds.flags[mates * number + mate]
            else:
                side.seeds.count = 0
        for mate in range(mates if pair.sides[0].seeds.count + pair.sides[1].seeds.count > _FEW_SEEDS else 0):
            pair.sides[mate].tandem = is_tandem(pair.sides[mate].mate)
        if pair.sides[0].tandem and pair.sides[mates - 1].tandem:  # nothing anchors it
            loci, some = MAX_LOCI + 1, some | BOUNDED
        else:
            loci = pair_mates(text, contig_starts, scoring, sites, pair)
        repetitive = loci > MAX_LOCI or pair.full or (not loci and some & REPETITIVE > 0)
        bounded = pair.sides[0].bounded or pair.sides[1].bounded
        found.flags[number] = some & (READ_THROUGH | BOUNDED) | every | BOUNDED * bounded | REPETITIVE * repetitive
        for item in range(0 if repetitive else pair.count):
            candidate = found.records[count]
            used = _describe(pair, pair.pairings[item], candidate, found.cigars, used)
            _score_introns(text, scoring, pair, pair.pairings[item], candidate)
            count += 1
        number += 1
        found.offsets[number] = count
    return number, used


def find_candidates(genome: Genome, scoring: Records, sites: Sites, reads: Reads, seeds: Seeds) -> Candidates:
    pairs, number, used, work = reads.pairs, 0, 0, np.zeros(1, PAIR)
    records, cigars = np.empty(0, CANDIDATE), np.empty(0, np.uint32)
    offsets, flags = np.zeros(pairs + 1, np.int64), np.zeros(pairs, np.uint8)
    hashes = Names(reads.letters, reads.name_offsets[:-1], reads.names.lengths).hashes()
    while number < pairs:
        records, cigars = enlarged(records, 2 * pairs + MAX_CANDIDATES), enlarged(cigars, 8 * pairs + _ROOM)
        arguments = genome.index.text, genome.starts, scoring, sites, reads.bases, reads.qualities, seeds
        number, used = _find_candidates(
            *arguments, Candidates(records, cigars, offsets, flags, hashes), work, number, used
        )
    return Candidates(records[: offsets[-1]], cigars[:used], offsets, flags, hashes)
