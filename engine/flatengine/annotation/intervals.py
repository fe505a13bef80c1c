"""Overlaps between many ranges at once. Ranges are inclusive."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray, expand_ranges

MAX_POSITION = 10_000_000_000
_STRIDE = 1 << 35  # between contigs or groups that are laid on one axis


def with_clusters(ranges: pl.DataFrame, by: Sequence[str], gap: int = 0) -> pl.DataFrame:
    """The ranges in order, with a `cluster` number shared by those at most `gap` bases apart (-1: overlapping)."""
    offset = pl.struct(by).rle_id().cast(pl.Int64) * _STRIDE
    apart = pl.col("start") + offset > (pl.col("end") + offset).cum_max().shift() + gap + 1
    return ranges.sort(*by, "start", maintain_order=True).with_columns(cluster=apart.fill_null(False).cum_sum())


def merged(ranges: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """In each group, the ranges that overlap or touch made one."""
    clusters = with_clusters(ranges.select(*by, "start", "end"), by).group_by("cluster", maintain_order=True)
    return clusters.agg(pl.col(*by, "start").first(), pl.col("end").max()).drop("cluster")


class RangeIndex:
    """Ranges on one axis, for interval joins. They are binned by length, so a long one slows few searches."""

    def __init__(self, starts: IntArray, ends: IntArray) -> None:
        self.starts, self.ends = starts, ends
        order = np.argsort(starts, kind="stable")
        sizes = np.log2(np.maximum(ends - starts, 64)).astype(int)[order] // 3
        members = [order[sizes == size] for size in np.unique(sizes)]
        self._classes = [(rows, starts[rows], int((ends - starts)[rows].max())) for rows in members]

    def overlaps(self, starts: IntArray, ends: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """For each overlap: the query's number, the range's number, and the bases that they share."""
        order = np.argsort(starts)  # searches in order stay in the processor's cache
        low, high = starts[order], ends[order]
        found = [np.empty((3, 0), np.int64)]
        for members, member_starts, longest in self._classes:
            firsts = member_starts.searchsorted(low - longest)
            counts = np.maximum(member_starts.searchsorted(high, "right") - firsts, 0)
            queries, indices = np.arange(len(counts)).repeat(counts), expand_ranges(firsts, counts)
            rows = members[indices]
            bases = np.minimum(high[queries], self.ends[rows]) - np.maximum(low[queries], member_starts[indices]) + 1
            real = np.flatnonzero(bases > 0)
            found.append(np.stack([order[queries[real]], rows[real], bases[real]]))
        queries, rows, bases = np.concatenate(found, axis=1)
        return queries, rows, bases


class FeatureIndex:
    """The rows of a frame with `contig`, `start` and `end`, found by overlap with those of another."""

    def __init__(self, features: pl.DataFrame) -> None:
        self._contigs = pl.Enum(features["contig"].cast(pl.String).unique().sort())
        self._ranges = RangeIndex(*self._on_axis(features))

    def _on_axis(self, frame: pl.DataFrame) -> tuple[IntArray, IntArray]:
        contigs = frame["contig"].cast(pl.String).cast(self._contigs, strict=False).to_physical()
        offsets = contigs.cast(pl.Int64).fill_null(-1).to_numpy() * _STRIDE
        return offsets + frame["start"].cast(pl.Int64).to_numpy(), offsets + frame["end"].cast(pl.Int64).to_numpy()

    def overlaps(self, queries: pl.DataFrame) -> tuple[IntArray, IntArray, IntArray]:
        """For each overlap: the query's row, the feature's row, and the bases that they share."""
        return self._ranges.overlaps(*self._on_axis(queries))
