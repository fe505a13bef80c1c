"""Seeds: the diagonals on which windows (k-mers) of a read match the genome exactly, each with its windows' votes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel, prefetch, subkernel
from flatengine.core.limits import MAX_LOCI
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import Index, find, first_bases, position_of, prefix_of
from flatengine.placer.evidence.columns import Reads, Seeds
from flatengine.placer.evidence.records import (
    BOUNDED,
    IN_REPEAT,
    MAX_MATE_LENGTH,
    READ_THROUGH,
    SEED,
    TOO_SHORT,
    Seed,
    dtype_of,
    enlarged,
    field,
)
from flatengine.placer.search.adapters import length_before_adapter, length_before_tail
from flatengine.placer.search.packed_reads import PackedRead, is_homopolymer, pack_read, read_word, unknown_word

MAX_SEEDS = 640  # of one read. A guess: room for the hits of two windows in a repeat of MAX_LOCI copies.
_MIN_READ_LENGTH = 20  # bases; a shorter read is not seeded. A guess.
_MIN_WINDOW = 12  # bases. A guess.
# A window's bases beyond the index's prefix, which has 4 to 16 suffixes. A guess: one window in some hundreds then hits
# by chance.
_BASES_PAST_PREFIX = 6
_FEW_HITS = 16  # a window with more is lengthened, and votes only if the others do not agree. A guess.
_MAX_HITS = MAX_LOCI + 20  # a window with more never votes. A guess: just enough to show that a read has too many loci.
_FEW_SEEDS = 16  # of a read with more, only those with half of the best one's votes are kept. A guess.
_AGREEING_VOTES = 2  # for one diagonal, at which no more windows are tried; one more in the last round. A guess.

_HASH_SLOTS = 2048
_HASH_MULTIPLIER = 40503  # 2^16 over the golden ratio


class _Query:
    """One look-up of a window in the index."""

    word: np.uint64 = field("u8")
    orientation: int = field("i8")
    offset: int = field("i8")  # in the read, so oriented
    low: int = field("i8")  # the ranks of the hits that have not voted yet
    high: int = field("i8")


class _Scratch:
    reads: list[PackedRead] = field(PackedRead, 2)  # the mates
    queries: list[_Query] = field(_Query, 2 * MAX_MATE_LENGTH)
    query_count: int = field("i8")
    seeds: list[Seed] = field(Seed, MAX_SEEDS)
    seed_count: int = field("i8")
    max_votes: int = field("i8")
    # A hash table from diagonal to seed. It is never cleared: an entry counts only if its seed points back to it.
    seed_by_slot: NDArray[np.int16] = field("i2", _HASH_SLOTS)
    slot_by_seed: NDArray[np.int16] = field("i2", MAX_SEEDS)


_SCRATCH = dtype_of(_Scratch)


class _Batch(NamedTuple):
    bases: Ragged  # a row for each read, mate after mate
    qualities: NDArray[np.uint8]  # beside `bases.values`
    mates: int  # 1 or 2
    seeks_adapters: bool


@inlined
def _window_length(index: Index) -> int:
    """Long enough that a hit by chance is rare, but the shortest read must hold one at each phase of the index."""
    return min(max(index.prefix_length + _BASES_PAST_PREFIX, _MIN_WINDOW), _MIN_READ_LENGTH - index.step + 1)


@subkernel
def _look_up(index: Index, scratch: _Scratch, read: PackedRead, level: int) -> None:
    """Add the queries of some more windows, in both orientations and at each phase of a sparse index.

    At level 0 the windows are spread evenly, and cover about half of the read. Each higher level adds those halfway
    between all earlier ones. Each step is taken for all queries before the next, so that their cache misses overlap.
    """
    length = _window_length(index)
    first = scratch.query_count
    last_start = read.length - length - index.step + 1
    intervals = max((last_start + 2 * length - 1) // (2 * length), 1) << level
    for window in range(min(level, 1), intervals + 1, 1 + min(level, 1)):
        start = last_start * window // intervals
        for variant in range(2 * index.step):
            orientation, phase = variant & 1, variant >> 1
            query = scratch.queries[scratch.query_count]
            query.orientation = orientation
            query.offset = (last_start - start if orientation else start) + phase
            query.word = read_word(read, orientation, query.offset)
            prefetch(index.prefixes, prefix_of(index, query.word))
            has_no_n = first_bases(unknown_word(read, orientation, query.offset), length) == 0
            scratch.query_count += has_no_n
    for number in range(first, scratch.query_count):
        rank = int64(index.prefixes[prefix_of(index, scratch.queries[number].word)])
        prefetch(index.tails, rank)
        prefetch(index.suffixes, rank)
    for number in range(first, scratch.query_count):
        query = scratch.queries[number]
        for size in (length, min(32, read.length - query.offset)):
            query.low, query.high = find(index, query.word, size)
            if query.high - query.low <= _FEW_HITS:
                break


@subkernel
def _vote(index: Index, scratch: _Scratch, read: PackedRead, max_hits: int) -> int:
    """Each query with up to `max_hits` hits votes for their diagonals, once. Returns how many queries could not."""
    skipped = 0
    length = _window_length(index)
    for number in range(scratch.query_count):
        query = scratch.queries[number]
        hits = query.high - query.low
        # An error makes a window of a poly-A tail rare, but no more informative.
        if hits > min(max_hits, MAX_SEEDS - scratch.seed_count) or (hits > 1 and is_homopolymer(query.word, length)):
            skipped += 1
            continue
        middle = query.offset + length // 2
        for rank in range(query.low, query.high):
            diagonal = position_of(index, rank) - query.offset
            prefetch(index.text, diagonal >> 5)
            diagonal = -diagonal - read.length if query.orientation else diagonal
            slot = (diagonal * _HASH_MULTIPLIER >> 4) & (_HASH_SLOTS - 1)
            while (
                scratch.seed_by_slot[slot] < scratch.seed_count
                and scratch.slot_by_seed[scratch.seed_by_slot[slot]] == slot
            ):
                if scratch.seeds[scratch.seed_by_slot[slot]].diagonal == diagonal:
                    break
                slot = (slot + 1) & (_HASH_SLOTS - 1)
            else:
                scratch.seed_by_slot[slot], scratch.slot_by_seed[scratch.seed_count] = scratch.seed_count, slot
                scratch.seeds[scratch.seed_count].votes = 0
                scratch.seed_count += 1
            seed = scratch.seeds[scratch.seed_by_slot[slot]]
            seed.diagonal = diagonal
            seed.votes += 1
            if seed.votes <= 2:  # a second window is less likely than the first to hang over an exon's edge
                seed.middle = read.length - middle if query.orientation else middle
            scratch.max_votes = max(scratch.max_votes, seed.votes)
        query.high = query.low
    return skipped


@subkernel
def _seed_read(index: Index, scratch: _Scratch, read: PackedRead) -> int:
    """Fill `scratch.seeds`, and return the read's flags.

    There are four rounds, until enough windows agree: a few windows; those between them; the same again, with the
    frequent ones voting too; and windows between all of those.
    """
    scratch.query_count = scratch.seed_count = scratch.max_votes = 0
    if read.length < _MIN_READ_LENGTH:
        return TOO_SHORT
    skipped = 0
    for attempt in range(4):
        if attempt != 2:
            _look_up(index, scratch, read, min(attempt, 2))
        skipped = _vote(index, scratch, read, _MAX_HITS if attempt >= 2 else _FEW_HITS)
        if scratch.max_votes >= _AGREEING_VOTES + (attempt == 3):
            return BOUNDED if attempt >= 2 and skipped else 0
    # A window makes 2 * step queries. With one too frequent for every other window, a rare window holds an error.
    if 4 * index.step * skipped >= scratch.query_count > 0:
        scratch.seed_count = 0
        return IN_REPEAT | BOUNDED
    return BOUNDED if skipped else 0


@kernel
def _find_seeds(index: Index, batch: _Batch, found: Seeds, scratch: _Scratch, row: int) -> int:
    """Fill `found` from the read `row` on, until the reads or the room for seeds run out. Returns the next row."""
    bases = batch.bases
    count = found.offsets[row]
    while row < len(found.lengths) and count + 2 * MAX_SEEDS <= len(found.seeds):
        for mate in range(batch.mates):
            start, end = bases.offsets[row + mate], bases.offsets[row + mate + 1]
            pack_read(scratch.reads[mate], bases.values, batch.qualities, start, end - start)
        for mate in range(batch.mates):
            read = scratch.reads[mate]
            found.lengths[row + mate] = (
                length_before_adapter(read, scratch.reads[1 - mate]) if batch.seeks_adapters else read.length
            )
        for mate in range(batch.mates):
            read = scratch.reads[mate]
            has_adapter = found.lengths[row] < read.length
            found.lengths[row] = length_before_tail(bases.values[bases.offsets[row] :][: found.lengths[row]])
            if found.lengths[row] < read.length:
                pack_read(read, bases.values, batch.qualities, bases.offsets[row], int64(found.lengths[row]))
            found.flags[row] = _seed_read(index, scratch, read) | READ_THROUGH * has_adapter
            min_votes = 1 if scratch.seed_count <= _FEW_SEEDS else (scratch.max_votes + 1) // 2
            for votes in range(scratch.max_votes, min_votes - 1, -1):
                for number in range(scratch.seed_count):
                    if scratch.seeds[number].votes == votes:
                        found.seeds[count] = scratch.seeds[number]
                        count += 1
            row += 1
            found.offsets[row] = count
    return row


def find_seeds(index: Index, reads: Reads, seeks_adapters: bool = True) -> Seeds:
    """Each read's seeds, those with the most votes first, and its length once the adapter and a long tail are cut."""
    rows = reads.bases.rows
    batch = _Batch(reads.bases, reads.qualities, reads.mates, seeks_adapters)
    found = Seeds(
        seeds=np.empty(0, SEED),
        offsets=np.zeros(rows + 1, np.int64),
        lengths=np.empty(rows, np.int16),
        flags=np.empty(rows, np.uint8),
    )
    scratch = np.zeros(1, _SCRATCH)[0]
    row = 0
    while row < rows:
        found = found._replace(seeds=enlarged(found.seeds, 2 * (rows + MAX_SEEDS)))
        row = _find_seeds(index, batch, found, scratch, row)
    return found._replace(seeds=found.seeds[: found.offsets[-1]])
