"""Spans of bytes copied in bulk: what parsers and record writers have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.kernels import copy_bytes, kernel, prefetch
from flatengine.core.ragged import Ragged

_PREFETCH_ROWS = 12
_CACHE_LINE = 64  # bytes


@kernel
def _copy_spans(source: ByteArray, starts: IntArray, lengths: IntArray, target: ByteArray, targets: IntArray) -> None:
    for row in range(len(starts)):
        ahead = starts[min(row + _PREFETCH_ROWS, len(starts) - 1)]  # spans being sorted lie all over the source
        prefetch(source, ahead)
        prefetch(source, ahead + _CACHE_LINE)
        prefetch(source, ahead + 2 * _CACHE_LINE)
        copy_bytes(target[targets[row] :], source[starts[row] : starts[row] + lengths[row]])


def copy_spans(
    source: ByteArray, starts: NDArray[Any], lengths: NDArray[Any], target: ByteArray, targets: NDArray[Any]
) -> None:
    """Copy `lengths` bytes from each of `starts` in the source to each of `targets` in the target."""
    starts, lengths, targets = (np.ascontiguousarray(column, np.int64) for column in (starts, lengths, targets))
    _copy_spans(np.ascontiguousarray(source), starts, lengths, target, targets)


def gather(source: ByteArray, starts: NDArray[Any], lengths: NDArray[Any], dtype: Any = np.uint8) -> Ragged:
    """Rows of `lengths` items that begin at the bytes `starts`, aligned or not."""
    rows = Ragged.empty(lengths, dtype)
    size = rows.values.itemsize
    copy_spans(source, starts, size * lengths.astype(np.int64), rows.values.view(np.uint8), size * rows.offsets[:-1])
    return rows


@kernel
def _copy_items(source: ByteArray, starts: IntArray, target: ByteArray) -> None:
    size = len(target) // max(len(starts), 1)
    for row in range(len(starts)):
        copy_bytes(target[row * size : (row + 1) * size], source[starts[row] :])


def gather_items(source: ByteArray, starts: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """The one item that begins at each of the bytes `starts`."""
    items = np.empty(len(starts), dtype)
    _copy_items(np.ascontiguousarray(source), np.ascontiguousarray(starts, np.int64), items.view(np.uint8))
    return items


def take_rows(rows: Ragged, numbers: NDArray[Any]) -> Ragged:
    """As `Ragged.take`, and faster on long rows, at the price of loading numba."""
    starts = rows.offsets[numbers]
    lengths = rows.offsets[numbers + 1] - starts
    return gather(rows.values.view(np.uint8), starts * rows.values.itemsize, lengths, rows.values.dtype)
