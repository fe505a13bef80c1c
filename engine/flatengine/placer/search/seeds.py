"""Seeds: the diagonals on which windows of a read match the genome exactly."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, kernel, prefetch, subkernel
from flatengine.core.ragged import Ragged
from flatengine.genome.lookup import Index, find, first_bases, position_of, prefix_of
from flatengine.placer.evidence.columns import Reads, Seeds
from flatengine.placer.evidence.records import (
    BOUNDED,
    MAX_LENGTH,
    READ_THROUGH,
    REPETITIVE,
    SEED,
    TOO_SHORT,
    Record,
    Records,
    enlarged,
    record,
)
from flatengine.placer.search.adapters import length_before_adapter, length_before_tail
from flatengine.placer.search.mates import MATE, is_run, load_mate, mate_word, unknown_word
from flatengine.placer.settings import MAX_LOCI

MIN_LENGTH = 20
MAX_SEEDS = 640
_FEW_HITS = 16  # a window with more is lengthened, and used only if the others do not settle the read
_SLOTS = 2048

_QUERY = record(word="u8", turned="i8", offset="i8", low="i8", high="i8")
_WORK = record(
    mates=(MATE, 2),
    queries=(_QUERY, 2 * MAX_LENGTH),
    query_count="i8",
    seeds=(SEED, MAX_SEEDS),
    seed_count="i8",
    most_votes="i8",
    slots=("i2", _SLOTS),  # a hash table of seed numbers, never cleared: an entry counts if its seed points back
    homes=("i2", MAX_SEEDS),
)


@inlined
def _seed_length(index: Index) -> int:
    """Long enough that a chance hit is rare."""
    return min(max(index.prefix_length + 6, 12), MIN_LENGTH - index.step + 1)


@subkernel
def _look_up(index: Index, work: Record, mate: Record, level: int) -> None:
    """Add queries for windows that cover every other stretch of the read, or at a higher level for those halfway
    between all earlier ones. Each step is taken for all of them, so that their misses in the cache overlap."""
    length, first = _seed_length(index), work.query_count
    room = mate.length - length - index.step + 1
    gaps = max((room + 2 * length - 1) // (2 * length), 1) << level
    for window in range(min(level, 1), gaps + 1, 1 + min(level, 1)):
        start = room * window // gaps
        for variant in range(2 * index.step):
            view, query = variant & 1, work.queries[work.query_count]
            query.turned, query.offset = view, (room - start if view else start) + (variant >> 1)
            query.word = mate_word(mate, view, query.offset)
            prefetch(index.prefixes, prefix_of(index, query.word))
            work.query_count += first_bases(unknown_word(mate, view, query.offset), length) == 0
    for number in range(first, work.query_count):
        rank = int64(index.prefixes[prefix_of(index, work.queries[number].word)])
        prefetch(index.tails, rank)
        prefetch(index.suffixes, rank)
    for number in range(first, work.query_count):
        query = work.queries[number]
        for size in (length, min(32, mate.length - query.offset)):
            query.low, query.high = find(index, query.word, size)
            if query.high - query.low <= _FEW_HITS:
                break


@subkernel
def _vote(index: Index, work: Record, mate: Record, most_hits: int) -> int:
    """Use up the queries with at most so many hits. Returns how many are left."""
    left, length = 0, _seed_length(index)
    for number in range(work.query_count):
        query = work.queries[number]
        hits = query.high - query.low
        # An error makes a window of a poly-A tail rare, but no more telling.
        if hits > min(most_hits, MAX_SEEDS - work.seed_count) or (hits > 1 and is_run(query.word, length)):
            left += 1
            continue
        middle = query.offset + length // 2
        for rank in range(query.low, query.high):
            diagonal = position_of(index, rank) - query.offset
            prefetch(index.text, diagonal >> 5)
            diagonal = -diagonal - mate.length if query.turned else diagonal
            slot = (diagonal * 40503 >> 4) & (_SLOTS - 1)
            while work.slots[slot] < work.seed_count and work.homes[work.slots[slot]] == slot:
                if work.seeds[work.slots[slot]].diagonal == diagonal:
                    break
                slot = (slot + 1) & (_SLOTS - 1)
            else:
                work.slots[slot], work.homes[work.seed_count] = work.seed_count, slot
                work.seeds[work.seed_count].votes = 0
                work.seed_count += 1
            seed = work.seeds[work.slots[slot]]
            seed.diagonal = diagonal
            seed.votes += 1
            if seed.votes <= 2:  # a second window is less likely than the first to hang over an exon's edge
                seed.middle = mate.length - middle if query.turned else middle
            work.most_votes = max(work.most_votes, seed.votes)
        query.high = query.low
    return left


@subkernel
def _seed_mate(index: Index, work: Record, mate: Record) -> int:
    """Try harder until two windows agree. Returns the read's flags."""
    work.query_count = work.seed_count = work.most_votes = 0
    if mate.length < MIN_LENGTH:
        return TOO_SHORT
    left = 0
    for attempt in range(4):
        if attempt != 2:
            _look_up(index, work, mate, min(attempt, 2))
        left = _vote(index, work, mate, MAX_LOCI + 20 if attempt >= 2 else _FEW_HITS)
        if work.most_votes >= 2 + (attempt == 3):
            return BOUNDED if attempt >= 2 and left else 0
    if 4 * index.step * left >= work.query_count > 0:  # most windows are everywhere, so a rare one is an error
        work.seed_count = 0
        return REPETITIVE | BOUNDED
    return BOUNDED if left else 0


@kernel
def _find_seeds(
    index: Index,
    bases: Ragged,
    qualities: NDArray[np.uint8],
    mates: int,
    seeks_adapters: bool,
    row: int,
    found: Seeds,
    works: Records,
) -> int:
    """Go on from `row` until the reads or the room for seeds run out. Returns the next row."""
    work, count = works[0], found.offsets[row]
    while row < len(found.lengths) and count + 2 * MAX_SEEDS <= len(found.seeds):
        for side in range(mates):
            start = bases.offsets[row + side]
            load_mate(work.mates[side], bases.values, qualities, start, bases.offsets[row + side + 1] - start)
        for side in range(mates):
            mate = work.mates[side]
            found.lengths[row + side] = (
                length_before_adapter(mate, work.mates[1 - side]) if seeks_adapters else mate.length
            )
        for side in range(mates):
            mate, trimmed = work.mates[side], found.lengths[row] < work.mates[side].length
            found.lengths[row] = length_before_tail(bases.values[bases.offsets[row] :][: found.lengths[row]])
            if found.lengths[row] < mate.length:
                load_mate(mate, bases.values, qualities, bases.offsets[row], int64(found.lengths[row]))
            found.flags[row] = _seed_mate(index, work, mate) | READ_THROUGH * trimmed
            fewest = 1 if work.seed_count <= _FEW_HITS else (work.most_votes + 1) // 2
            for votes in range(work.most_votes, fewest - 1, -1):
                for number in range(work.seed_count):
                    if work.seeds[number].votes == votes:
                        found.seeds[count] = work.seeds[number]
                        count += 1
            row += 1
            found.offsets[row] = count
    return row


def find_seeds(index: Index, reads: Reads, seeks_adapters: bool = True) -> Seeds:
    rows, row, work = reads.bases.rows, 0, np.zeros(1, _WORK)
    found = Seeds(np.empty(0, SEED), np.zeros(rows + 1, np.int64), np.empty(rows, np.int16), np.empty(rows, np.uint8))
    while row < rows:
        found = found._replace(seeds=enlarged(found.seeds, 2 * (rows + MAX_SEEDS)))
        row = _find_seeds(index, reads.bases, reads.qualities, reads.mates, seeks_adapters, row, found, work)
    return found._replace(seeds=found.seeds[: found.offsets[-1]])
