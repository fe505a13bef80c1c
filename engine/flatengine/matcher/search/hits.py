"""What both searches write: hits, and the edits that turn a read's call into the genome's sequence."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, prefetch, subkernel
from flatengine.genome.lookup import Index, prefix_of

HIT = np.dtype(
    [
        ("position", "i8"),
        ("p_value", "f8"),
        ("score", "f4"),
        ("support", "f4"),  # the log-odds under the honest null, summed over the readings that fit this locus
        ("unlisted", "f4"),  # the same for the read's rival loci, where there were too many to list
        *((name, "i4") for name in ("read", "reference", "length", "reverse", "clip5", "clip3")),
        ("cost", "i4"),  # of the miscalls in a hit of the short search
        ("doubt", "i4"),  # and of its length
        ("first_edit", "i4"),
        ("last_edit", "i4"),
    ],
    align=True,
)
# `at` is a place in the called insert, and `flow` is the flow that was miscalled, or -1.
EDIT = np.dtype([("at", "i4"), ("flow", "i2"), ("kind", "u1"), ("base", "u1")], align=True)
SUBSTITUTED, EXTRA, MISSING = range(3)  # the called base is another, is not there, or has one before it
REPETITIVE, BOUNDED, TOO_SHORT = 1, 2, 4  # flags of a read; the last is of its best locus


class Thresholds(NamedTuple):
    """Which loci are hits."""

    least_score: float  # the default cut
    largest_p: float  # replaces it where above 0
    window: float  # nats below a read's best locus, down to which others are reported too
    min_length: int
    depth: int  # the most that miscalls may cost in the short search; a read that can afford more has seeds


class Found(NamedTuple):
    hits: NDArray[Any]  # by read; `first_edit` to `last_edit` is a half-open range of `edits`
    edits: NDArray[Any]
    flags: NDArray[np.uint8]  # for each read of the batch


def run_search(
    search: Callable[[NDArray[np.int64], Found], tuple[int, int, int]], reads: NDArray[np.int64], total: int
) -> Found:
    """Run a kernel that stops when its output is nearly full, and returns its counts of reads, hits and edits."""
    flags, room = np.zeros(total, np.uint8), 3 * len(reads) + 2_000
    parts = [Found(np.empty(0, HIT), np.empty(0, EDIT), flags)]
    while len(reads):
        found = Found(np.empty(room, HIT), np.empty(room + 400_000, EDIT), flags)
        done, hit_count, edit_count = search(reads, found)
        parts.append(Found(found.hits[:hit_count], found.edits[:edit_count], flags))
        reads = reads[done:]
    return parts[1] if len(parts) == 2 else join(parts, flags)


def select(records: NDArray[Any], chosen: NDArray[Any]) -> NDArray[Any]:
    """Records by mask or by number. NumPy's own indexing copies them slowly, field by field."""
    numbers = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return records.view(f"V{records.itemsize}").take(numbers).view(records.dtype)


def join(parts: list[Found], flags: NDArray[np.uint8]) -> Found:
    hits = np.concatenate([part.hits.view(np.uint8) for part in parts]).view(HIT)
    shifts = np.cumsum([0] + [len(part.edits) for part in parts[:-1]]).repeat([len(part.hits) for part in parts])
    hits["first_edit"] += shifts
    hits["last_edit"] += shifts
    return Found(hits, np.concatenate([part.edits.view(np.uint8) for part in parts]).view(EDIT), flags)


@inlined
def add_edit(edits: NDArray[Any], count: int, kind: int, at: int, base: int, flow: int) -> int:
    edit = edits[count]
    edit.kind, edit.at, edit.base, edit.flow = kind, at, base, flow
    return count + 1


@inlined
def prepare_lookups(index: Index, words: NDArray[np.uint64]) -> None:
    """Wait for the memory of many searches at once, not for each in turn."""
    for word in words:
        prefetch(index.prefixes, prefix_of(index, word))
    for word in words:
        rank = int64(index.prefixes[prefix_of(index, word)])
        prefetch(index.tails, rank)
        prefetch(index.suffixes, rank)


@subkernel
def sort_keys(keys: NDArray[np.int64]) -> None:
    """Shell's sort, since numba's own allocates."""
    gap = 1
    while gap < len(keys) // 6:
        gap = gap * 9 // 4 + 2
    while gap:
        for place in range(gap, len(keys)):
            key = keys[place]
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
        gap = 0 if gap == 1 else max(gap * 4 // 9, 1)
