"""Rows of unequal length in two flat arrays, which kernels and polars both take without an object per row."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from flatengine.core.arrays import FloatArray, IntArray, expand_ranges


class Ragged(NamedTuple):
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`, and `offsets[0]` is 0."""

    values: NDArray[Any]
    offsets: NDArray[np.int64]

    @classmethod
    def from_lengths(cls, values: NDArray[Any], lengths: NDArray[Any]) -> "Ragged":
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def from_rows(cls, rows: Iterable[Any], dtype: DTypeLike) -> "Ragged":
        arrays = [np.asarray(row, dtype) for row in rows]
        return cls.from_lengths(np.concatenate([np.empty(0, dtype), *arrays]), np.array([len(a) for a in arrays], int))

    @classmethod
    def from_strings(cls, strings: Iterable[str] | pl.Series) -> "Ragged":
        series = strings if isinstance(strings, pl.Series) else pl.Series(list(strings), dtype=pl.String)
        values = np.frombuffer(series.str.join("").cast(pl.Binary).item(), np.uint8).copy()
        return cls.from_lengths(values, series.str.len_bytes().to_numpy())

    @classmethod
    def empty(cls, lengths: NDArray[Any], dtype: DTypeLike = np.uint8) -> "Ragged":
        """Rows whose values are yet to be filled in."""
        return cls.from_lengths(np.empty(lengths.sum(), dtype), lengths)

    @classmethod
    def join(cls, parts: Sequence["Ragged"]) -> "Ragged":
        values = np.concatenate([part.values[: part.offsets[-1]] for part in parts])
        return cls.from_lengths(values, np.concatenate([part.lengths for part in parts]))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def row(self, index: int) -> NDArray[Any]:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: NDArray[Any]) -> "Ragged":
        """Some rows, in the order given. For long rows `spans.take_rows` is faster, but it loads numba."""
        indices = value_indices(self.offsets, rows)
        return Ragged(self.values[indices.values], indices.offsets)

    def slice(self, start: int, stop: int) -> "Ragged":
        """Consecutive rows, whose values are not copied."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def as_bytes(self) -> pl.Series:
        """Each row's raw bytes."""
        values = self.values[: self.offsets[-1]]
        starts, lengths = self.offsets[:-1] * values.itemsize, self.lengths * values.itemsize
        if len(values) and (lengths == lengths[0]).all():  # as most reads are; this is five times as fast
            rows = pl.Series(np.ascontiguousarray(values).view(np.uint8)).reshape((self.rows, int(lengths[0])))
            return rows.arr.to_list().cast(pl.Binary)
        whole = pl.Series([values.tobytes()])
        return pl.select(pl.lit(whole).first().bin.slice(pl.Series(starts), pl.Series(lengths))).to_series()

    def as_strings(self) -> pl.Series:
        """Rows of UTF-8 bytes as text."""
        return self.as_bytes().cast(pl.String)


def row_ids(offsets: IntArray) -> IntArray:
    """The row of each value: offsets 0 2 2 3 give 0 0 2."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def value_indices(offsets: IntArray, rows: NDArray[Any]) -> Ragged:
    """The indices of the values of some rows, row by row. They serve every column that has these offsets."""
    starts = offsets[rows]
    lengths = offsets[1:][rows] - starts
    return Ragged.from_lengths(expand_ranges(starts, lengths), lengths)


def row_maxima(values: NDArray[Any], offsets: IntArray) -> NDArray[Any]:
    """For each value, the greatest of its row."""
    lengths = np.diff(offsets)
    return np.repeat(np.maximum.reduceat(values, offsets[:-1][lengths > 0]), lengths[lengths > 0])


def row_argmax(values: NDArray[Any], offsets: IntArray) -> IntArray:
    """For each row, the index in `values` of its first greatest value; -1 for an empty row."""
    winners = np.flatnonzero(values == row_maxima(values, offsets))[::-1]
    best = np.full(len(offsets) - 1, -1)
    best[row_ids(offsets)[winners]] = winners
    return best


def row_softmax(log_weights: FloatArray, offsets: IntArray) -> FloatArray:
    """exp(w) / Σ exp(w) within each row. A row whose log-weights are all -inf gets zeros."""
    rows = row_ids(offsets)
    weights = np.exp(log_weights - np.maximum(row_maxima(log_weights, offsets), -1e30))
    return weights / np.maximum(np.bincount(rows, weights), 1)[rows]
