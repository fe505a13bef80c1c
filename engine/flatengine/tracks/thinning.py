"""Which reads of a deep place are drawn. The choice depends only on the reads, so it is the same every time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.tracks.alignments import MERGES, Alignments

# Of the reads that start in one window of the axis, so many are drawn at most. Near IGV's rule of 100 in 50 bases.
WINDOW_BITS, WINDOW_READS = 6, 128
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


@inlined
def _mixed(state: Any, value: Any) -> Any:
    word = (state ^ np.uint64(value)) * _MIXER
    return word ^ word >> np.uint64(32)


@kernel
def _merge(alignments: Alignments, by_sample: bool, keys: NDArray[np.uint64], slots: IntArray, kept: IntArray) -> int:
    """Add each record to the first that is like it, and list those in `kept`. `slots` is a hash table of their rows,
    whose size is a power of two. Alignments are told apart by 64 bits of hash."""
    count, (words, offsets) = 0, alignments.operations
    for row in range(len(alignments.records)):
        record = alignments.records[row]
        key = _mixed(_mixed(_mixed(np.uint64(1), record.start), record.length), record.flags)
        key = _mixed(_mixed(key, record.mate_shift), record.sample * by_sample)
        key = _mixed(key, 0 if record.flags & MERGES else int64(record.id))
        for word in words[offsets[row] : offsets[row + 1]]:
            key = _mixed(key, word)
        slot = int64(key & np.uint64(len(slots) - 1))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot], keys[row], kept[count] = row, key, row
            count += 1
            continue
        first = alignments.records[slots[slot]]
        weight = first.count * first.probability + record.count * record.probability
        first.count += record.count
        first.probability = weight / first.count if first.count else 0.0
        if record.id < first.id:
            first.id, first.sample = record.id, record.sample
    return count


def merged(alignments: Alignments, by_sample: bool = True) -> Alignments:
    """Identical ones that are flagged so become one, and a negated alignment takes back its original."""
    if not ((alignments.records["flags"] & MERGES > 0) | (alignments.records["count"] < 0)).any():
        return alignments
    size, own = alignments.size, alignments.copy()
    kept, slots = np.empty(size, np.int64), np.full(2 << size.bit_length(), -1)
    kept = kept[: _merge(own, by_sample, np.empty(size, np.uint64), slots, kept)]
    kept = kept[own.records["count"][kept] > 0]
    return own if len(kept) == size else own.take(kept)


def _sizes(groups: IntArray) -> tuple[IntArray, IntArray]:
    """Each one's group, numbered anew from 0, and the size of each group."""
    ordered = np.sort(groups)
    firsts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    return ordered[firsts].searchsorted(groups), np.diff(firsts, append=len(groups))


def _firsts(records: NDArray[Any], groups: IntArray, sizes: IntArray, most: int) -> NDArray[np.bool_]:
    is_first = (sizes <= most)[groups]
    rows = np.flatnonzero(~is_first)
    counts, groups = records["count"][rows].astype(np.int64), groups[rows]
    hashes = (_mixed(_mixed(np.uint64(1), records["id"][rows]), 0) >> np.uint64(32)).astype(np.int64)
    # Only those are sorted that may be among the first. A group has too few of them less than once in a million.
    likely = np.flatnonzero((counts > 1) | (hashes < ((2 * most + 30) / sizes * 2**32)[groups]))
    order = likely[(hashes[likely] - (counts[likely] << 32)).argsort()]
    order = order[np.sort(groups[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF]
    places = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    is_first[rows[order[places < most]]] = True
    return is_first


def are_first(records: NDArray[Any], groups: IntArray, most: int) -> NDArray[np.bool_]:
    """The first few of each group: the commonest, and then by a hash of the id, which mates share."""
    return _firsts(records, *_sizes(groups), most)


def are_shown(records: NDArray[Any], most: float = np.inf) -> NDArray[np.bool_]:
    """The first reads of each window: as many as leave `most` in all, so a shallow window keeps all of its own."""
    windows, sizes = _sizes(records["start"] >> WINDOW_BITS)
    reaching = np.bincount(sizes.clip(max=WINDOW_READS), minlength=WINDOW_READS + 1)[:0:-1].cumsum()[::-1]
    return _firsts(records, windows, sizes, max(int((reaching.cumsum() <= most).sum()), 1))
