"""Rows of unequal length in two flat arrays, which kernels and polars both take without an object per row."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from flatengine.core.arrays import IntArray, expand_ranges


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

    def row(self, number: int) -> NDArray[Any]:
        return self.values[self.offsets[number] : self.offsets[number + 1]]

    def take(self, numbers: NDArray[Any]) -> "Ragged":
        """Where the compiler may be loaded and the rows are long, `spans.take_rows` is faster."""
        starts = self.offsets[numbers]
        lengths = self.offsets[1:][numbers] - starts
        return Ragged.from_lengths(self.values[expand_ranges(starts, lengths)], lengths)

    def slice(self, start: int, stop: int) -> "Ragged":
        """Consecutive rows, whose values are not copied."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def as_bytes(self) -> pl.Series:
        """Each row's raw bytes."""
        whole = pl.Series([self.values[: self.offsets[-1]].tobytes()])
        starts, lengths = self.offsets[:-1] * self.values.itemsize, self.lengths * self.values.itemsize
        return pl.select(pl.lit(whole).first().bin.slice(pl.Series(starts), pl.Series(lengths))).to_series()

    def as_strings(self) -> pl.Series:
        """Rows of UTF-8 bytes as text."""
        return self.as_bytes().cast(pl.String)


def row_ids(offsets: IntArray) -> IntArray:
    """The row of each value of a ragged array."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def value_indices(offsets: IntArray, rows: IntArray) -> Ragged:
    """The numbers of the values in some rows of a ragged array."""
    lengths = offsets[rows + 1] - offsets[rows]
    return Ragged.from_lengths(expand_ranges(offsets[rows], lengths), lengths)
