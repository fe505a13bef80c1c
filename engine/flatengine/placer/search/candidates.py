"""The candidates of a batch of pairs, each with the four terms that `placer.evidence.likelihood` states.

The search charges a known junction by its usage, to find the right paths. A candidate's terms are the likelihood's
alone, so its introns are scored again here; their usage comes back later, as the prior of model 3.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, kernel, prefetch
from flatengine.core.limits import MAX_LOCI
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Candidates, Reads, Seeds
from flatengine.placer.evidence.records import (
    BOUNDED,
    CANDIDATE,
    IN_REPEAT,
    READ_THROUGH,
    TOO_SHORT,
    Candidate,
    Records,
    Scoring,
    dtype_of,
    enlarged,
)
from flatengine.placer.search.alignments import MAX_OPERATIONS, Mate, next_intron
from flatengine.placer.search.alleles import NO_VARIANTS
from flatengine.placer.search.gaps import Pairing
from flatengine.placer.search.packed_reads import Text, is_tandem_repeat, pack_read
from flatengine.placer.search.pairing import MAX_CANDIDATES, Pair, locus_of, pair_mates
from flatengine.placer.search.splicing import SearchContext, Sites, length_slot, site_score

_FEW_SEEDS = 6  # a pair with no more is quickly searched, so it is not tested for tandem repeats. A guess.
_MAX_PAIR_OPERATIONS = 2 * MAX_OPERATIONS * MAX_CANDIDATES
_PAIR = dtype_of(Pair)


class _Batch(NamedTuple):
    bases: Ragged  # a row for each read, mate after mate
    qualities: NDArray[np.uint8]  # beside `bases.values`
    seeds: Seeds
    mates: int  # 1 or 2


class _Written(NamedTuple):
    """How much of the output is filled."""

    pairs: int
    operations: int


@inlined
def _score_introns(text: Text, scoring: Scoring, pair: Pair, pairing: Pairing, candidate: Candidate) -> None:
    """Set the intron-length term, Σ ln δ(length), and the splice-site term, with the strand that gives the better one.

    An intron that both mates show counts once, and all lie on one strand, whose probability in the library is part of
    the splice-site term.
    """
    length_term = forward = backward = 0.0
    for mate in range(2):
        if pairing.alignments[mate] < 0:
            continue
        alignment = pair.mates[mate].alignments[pairing.alignments[mate]]
        start, end = next_intron(alignment, int64(0))
        while start:
            first = pair.mates[0].alignments[pairing.alignments[0]]
            if not (mate and pairing.alignments[0] >= 0 and next_intron(first, start - 1) == (start, end)):
                length_term -= scoring.intron[length_slot(end - start)]
                forward += site_score(text, scoring, start, end)
                backward += site_score(text, scoring, -end, -start)
            start, end = next_intron(alignment, start)
    candidate.intron_lengths = length_term
    candidate.splice_sites, candidate.strand = 0.0, 0
    if length_term:
        reverse = int64(candidate.reverse[0])
        forward += scoring.sense[reverse]
        backward += scoring.sense[1 - reverse]
        candidate.splice_sites, candidate.strand = max(forward, backward), 1 if forward >= backward else -1


@inlined
def _write_candidate(pair: Pair, pairing: Pairing, candidate: Candidate, cigars: NDArray[np.uint32], used: int) -> int:
    """Copy a pairing, with its sequence and mate-gap terms. Its CIGARs go to `cigars[used:]`; returns their end."""
    candidate.cigar = used
    candidate.locus = pairing.locus
    candidate.insert_size, candidate.span = pairing.insert_size, pairing.span
    candidate.mate_gap, candidate.known_gap = pairing.mate_gap, pairing.known_gap
    candidate.sequence_loglik = pairing.shared_cost
    for mate in range(2):
        aligned = pairing.alignments[mate] >= 0
        # A mate that is not aligned gets the other's range and the opposite strand, and no operations.
        source = mate if aligned else 1 - mate
        alignment = pair.mates[source].alignments[pairing.alignments[source]]
        candidate.starts[mate], candidate.ends[mate] = alignment.start, alignment.end
        candidate.reverse[mate] = alignment.reverse == aligned
        candidate.loci[mate] = locus_of(pair, pairing, mate)
        candidate.operations[mate] = alignment.operation_count * aligned
        candidate.edits[mate] = alignment.edits * aligned
        candidate.sequence_loglik -= alignment.sequence_cost * aligned
        if mate == 0:
            candidate.locus_key = alignment.locus_key
        for number in range(candidate.operations[mate]):
            cigars[used] = alignment.operations[number]
            used += 1
    return used


@inlined
def _prefetch_pair(context: SearchContext, batch: _Batch, number: int) -> None:
    """Start loading the genome and the known junctions at each mate's first seed."""
    seeds, sites = batch.seeds, context.sites
    for row in range(batch.mates * number, min(batch.mates * (number + 1), len(seeds.flags))):
        if seeds.offsets[row] < len(seeds.seeds):
            diagonal = seeds.seeds[seeds.offsets[row]].diagonal
            prefetch(context.text, abs(diagonal) >> 5)
            prefetch(sites.directory, (diagonal >> sites.shift) + (len(sites.directory) >> 1))
            prefetch(sites.directory, (-diagonal >> sites.shift) + (len(sites.directory) >> 1))


@inlined
def _load_mate(mate: Mate, batch: _Batch, row: int) -> None:
    seeds = batch.seeds
    pack_read(mate.read, batch.bases.values, batch.qualities, batch.bases.offsets[row], int64(seeds.lengths[row]))
    mate.seeds.count = seeds.offsets[row + 1] - seeds.offsets[row]
    for item in range(mate.seeds.count):
        mate.seeds.items[item] = seeds.seeds[seeds.offsets[row] + item]
        mate.seeds.used[item] = False


@inlined
def _load_pair(pair: Pair, batch: _Batch, number: int) -> int:
    """Ready the scratch record for a pair. Returns its seeding's flags: TOO_SHORT of both mates, the rest of either."""
    either, both = 0, TOO_SHORT
    for side in range(2):
        mate = pair.mates[side]
        mate.alignment_count = mate.locus_count = mate.seeds.count = 0
        mate.best_cost = np.inf
        mate.bounded = mate.tandem = False
        if side < batch.mates:
            row = batch.mates * number + side
            _load_mate(mate, batch, row)
            either |= batch.seeds.flags[row]
            both &= batch.seeds.flags[row]
    if pair.mates[0].seeds.count + pair.mates[1].seeds.count > _FEW_SEEDS:
        for side in range(batch.mates):
            pair.mates[side].tandem = is_tandem_repeat(pair.mates[side].read)
    return either & ~TOO_SHORT | both


@kernel
def _find_candidates(
    context: SearchContext, contig_starts: IntArray, batch: _Batch, found: Candidates, pair: Pair, written: _Written
) -> _Written:
    """Go on filling `found`, until the pairs run out or one more might not fit."""
    number, used = written.pairs, written.operations
    count = found.offsets[number]
    while (
        number < len(found.flags)
        and count + MAX_CANDIDATES <= len(found.records)
        and used + _MAX_PAIR_OPERATIONS <= len(found.cigars)
    ):
        _prefetch_pair(context, batch, number + 1)
        flags = _load_pair(pair, batch, number)
        if pair.mates[0].tandem and pair.mates[batch.mates - 1].tandem:  # no part of the pair can fix its position
            in_repeat = bounded = True
        else:
            loci = pair_mates(context, contig_starts, pair)
            in_repeat = loci > MAX_LOCI or pair.full or (not loci and flags & IN_REPEAT > 0)
            bounded = pair.mates[0].bounded or pair.mates[1].bounded
        found.flags[number] = flags & (READ_THROUGH | BOUNDED | TOO_SHORT) | BOUNDED * bounded | IN_REPEAT * in_repeat
        for item in range(0 if in_repeat else pair.pairing_count):
            candidate = found.records[count]
            used = _write_candidate(pair, pair.pairings[item], candidate, found.cigars, used)
            _score_introns(context.text, context.scoring, pair, pair.pairings[item], candidate)
            count += 1
        number += 1
        found.offsets[number] = count
    return _Written(number, used)


def find_candidates(
    genome: Genome, scoring: Records, sites: Sites, reads: Reads, seeds: Seeds, variants: Sites = NO_VARIANTS
) -> Candidates:
    """`scoring` holds one SCORING record, and `sites` the known junctions. A pair IN_REPEAT gets no candidates."""
    pairs = reads.pairs
    context = SearchContext(genome.index.text, scoring[0], sites, variants)
    batch = _Batch(reads.bases, reads.qualities, seeds, reads.mates)
    found = Candidates(
        records=np.empty(0, CANDIDATE),
        cigars=np.empty(0, np.uint32),
        offsets=np.zeros(pairs + 1, np.int64),
        flags=np.zeros(pairs, np.uint8),
        hashes=Names(reads.letters, reads.name_offsets[:-1], reads.names.lengths).hashes(),
    )
    scratch = np.zeros(1, _PAIR)[0]
    written = _Written(pairs=0, operations=0)
    while written.pairs < pairs:
        found = found._replace(
            records=enlarged(found.records, 2 * pairs + MAX_CANDIDATES),
            cigars=enlarged(found.cigars, 8 * pairs + _MAX_PAIR_OPERATIONS),
        )
        written = _find_candidates(context, genome.starts, batch, found, scratch, written)
    return found._replace(records=found.records[: found.offsets[-1]], cigars=found.cigars[: written.operations])
