"""Spans in rows, so that none touches another."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.kernels import inlined, kernel

_COLUMNS = 6_000  # into which the range is cut; about one for each pixel that is drawn


def pack_rows(
    lefts: FloatArray, rights: FloatArray, low: float, high: float, max_rows: int, wishes: IntArray | None = None
) -> IntArray:
    """Each span in turn gets the first row that is free between `low` and `high`, or -1 where none is.

    Before that, those that wish for a row (not -1) get it if it is free."""
    firsts, lasts = (
        ((edge - low) * (_COLUMNS / (high - low))).clip(0, _COLUMNS - 1).astype(np.int64) for edge in (lefts, rights)
    )
    rows = np.full(len(firsts), -1) if wishes is None else np.where(wishes < max_rows, wishes, -1)
    taken = np.zeros((min(max_rows, len(rows) + rows.max(initial=0) + 1), _COLUMNS), np.bool_)
    _first_fit(firsts, lasts, taken, rows)
    return rows


@kernel
def _first_fit(firsts: IntArray, lasts: IntArray, taken: NDArray[np.bool_], rows: IntArray) -> None:
    """`taken` is [row, column], and a span has its first and its last column. `rows` come in as the wishes."""
    for span in range(len(rows)):
        if rows[span] >= 0 and not _take(taken[rows[span]], firsts[span], lasts[span]):
            rows[span] = -1
    for span in range(len(rows)):
        row = 0
        while rows[span] < 0 and row < len(taken):
            if _take(taken[row], firsts[span], lasts[span]):
                rows[span] = row
            row += 1


@inlined
def _take(taken: NDArray[np.bool_], first: int, last: int) -> bool:
    for column in range(first, last + 1):
        if taken[column]:
            return False
    for column in range(first, last + 1):
        taken[column] = True
    return True
