"""How often each short base call occurs in a whole run.

The counts are exact, so they do not depend on the order of the reads or on their batches. Memory is bounded: each
batch's counts wait in a scratch file, in order of key, and are added up for one range of keys at a time.
"""

import io
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.lookahead import CANDIDATE
from flatengine.matcher.scoring.sequences import NO_KEY, packed
from flatengine.matcher.search.hits import select

COUNTED = np.dtype([("key", "u8"), ("reads", "i8"), ("sequence", CANDIDATE)], align=True)
_MAX_KEPT = 1 << 20  # sequences, the commonest. A guess: the others have a few reads each.
MAX_SINGLES = 1 << 16  # in a run of more distinct sequences, those of one read are not kept: one says little. A guess.
_RANGE_BITS = 8  # the highest bits of a key, which say in which range it is
_HELD_ROWS = 500_000  # that are added up at once, unless one range has more


class Census(NamedTuple):
    commonest: NDArray[Any]  # of COUNTED, by descending `reads`
    distinct: int  # calls, kept or not
    singles: int  # of those, the ones that occur once
    doubles: int  # and twice


def _added_up(rows: NDArray[Any]) -> NDArray[Any]:
    """One row for each key, in order."""
    order = rows["key"].argsort()
    keys = rows["key"][order]
    firsts = np.flatnonzero(np.diff(keys, prepend=np.uint64(NO_KEY)))
    totals = select(rows, order[firsts])
    totals["reads"] = np.add.reduceat(rows["reads"][order], firsts)
    return totals


def count_calls(called: Ragged, counts: NDArray[np.int32], min_length: int) -> NDArray[Any]:
    """One batch's rows of COUNTED. `counts` has the reads that each call stands for."""
    rows = np.empty(called.rows, COUNTED)
    rows["sequence"], rows["key"] = packed(called)
    rows["reads"] = counts
    return _added_up(select(rows, rows["sequence"]["length"] >= min_length))


class CensusTaker:
    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._edges: list[NDArray[np.int64]] = []  # for each batch, the row of the file at which each range begins

    def add(self, rows: NDArray[Any]) -> None:
        """`rows` are from `count_calls`."""
        first = self._scratch.seek(0, io.SEEK_END) // COUNTED.itemsize
        ranges = (rows["key"] >> np.uint64(64 - _RANGE_BITS)).astype(np.int64)
        self._edges.append(first + ranges.searchsorted(np.arange((1 << _RANGE_BITS) + 1)))
        self._scratch.write(rows.view(np.uint8).data)

    def _read(self, start: int, stop: int) -> bytes:
        self._scratch.seek(start * COUNTED.itemsize)
        return self._scratch.read((stop - start) * COUNTED.itemsize)

    def _totals(self) -> Iterator[NDArray[Any]]:
        ranges = 1 << _RANGE_BITS
        step = max(ranges * _HELD_ROWS // max(self._edges[-1][-1], 1), 1)
        for low in range(0, ranges, step):
            parts = (self._read(edges[low], edges[min(low + step, ranges)]) for edges in self._edges)
            yield _added_up(np.frombuffer(b"".join(parts), COUNTED))

    def finish(self) -> Census:
        kept = np.empty(0, COUNTED)
        distinct = singles = doubles = 0
        for totals in self._totals():
            distinct += len(totals)
            singles += int(np.count_nonzero(totals["reads"] == 1))
            doubles += int(np.count_nonzero(totals["reads"] == 2))
            min_reads = 1 if distinct <= MAX_SINGLES else 2
            kept = np.concatenate([select(rows, rows["reads"] >= min_reads) for rows in (kept, totals)])
            # The sort is stable and the ranges come in order, so the keys settle which of equals are kept.
            kept = select(kept, np.argsort(-kept["reads"], kind="stable")[:_MAX_KEPT])
        return Census(kept, distinct, singles, doubles)
