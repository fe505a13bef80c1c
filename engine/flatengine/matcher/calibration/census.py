"""How often each short base call occurs in a whole run.

The counts are exact, so they do not depend on the order of the reads or on their batches. Memory is bounded: each
batch's counts wait in a scratch file, in order of key, and are added up for one range of keys at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.keyed_spool import KeyedSpool
from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.lookahead import CANDIDATE
from flatengine.matcher.scoring.sequences import NO_KEY, packed
from flatengine.matcher.search.hits import select

COUNTED = np.dtype([("key", "u8"), ("reads", "i8"), ("sequence", CANDIDATE)], align=True)
_MAX_KEPT = 1 << 20  # sequences, the commonest. A guess: the others have a few reads each.
MAX_SINGLES = 1 << 16  # in a run of more distinct sequences, those of one read are not kept: one says little. A guess.
_HELD_ROWS = 500_000  # that are added up at once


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


def sum_up(batches: KeyedSpool) -> Census:
    """The spool has each batch's rows from `count_calls`."""
    kept = np.empty(0, COUNTED)
    distinct = singles = doubles = 0
    for totals in map(_added_up, batches.parts(_HELD_ROWS)):
        distinct += len(totals)
        singles += int(np.count_nonzero(totals["reads"] == 1))
        doubles += int(np.count_nonzero(totals["reads"] == 2))
        min_reads = 1 if distinct <= MAX_SINGLES else 2
        kept = np.concatenate([select(rows, rows["reads"] >= min_reads) for rows in (kept, totals)])
        # The sort is stable and the parts come in order, so the keys settle which of equals are kept.
        kept = select(kept, np.argsort(-kept["reads"], kind="stable")[:_MAX_KEPT])
    return Census(kept, distinct, singles, doubles)
