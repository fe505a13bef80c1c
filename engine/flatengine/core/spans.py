"""Spans of bytes copied in bulk: what parsers and record writers have in common."""

from typing import Any

import numba  # whole, before its parts: another thread may be half way through importing it
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.kernels import kernel, prefetch
from flatengine.core.ragged import Ragged

_PREFETCH_ROWS = 12
_CACHE_LINE = 64  # bytes


def _array(context: Any, builder: Any, signature: Any, arguments: Any, number: int) -> Any:
    return context.make_array(signature.args[number])(context, builder, arguments[number])


@numba.extending.intrinsic
def copy_bytes(_: Any, target: Any, source: Any) -> Any:
    """Copy between contiguous slices of bytes, as many as both hold."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, start = (_array(context, builder, signature, arguments, number) for number in (0, 1))
        size = builder.select(builder.icmp_signed("<", to.nitems, start.nitems), to.nitems, start.nitems)
        cgutils.raw_memcpy(builder, to.data, start.data, size, 1)

    return types.void(target, source), generate


@numba.extending.intrinsic
def find_byte(_: Any, text: Any, byte: Any) -> Any:
    """The first index of a byte in a contiguous slice, or -1."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, word = _array(context, builder, signature, arguments, 0), ir.IntType(64)
        function_type = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, ir.IntType(32), word])
        memchr = cgutils.get_or_insert_function(builder.module, function_type, "memchr")
        found = builder.call(memchr, [array.data, arguments[1], array.nitems])
        index = builder.sub(builder.ptrtoint(found, word), builder.ptrtoint(array.data, word))
        return builder.select(cgutils.is_null(builder, found), word(-1), index)

    return types.int64(text, types.int32), generate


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
