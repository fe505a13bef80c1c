"""Which genes compete for the same fragments."""

import threading
from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.partial_sums import PartialSums
from flatengine.counts.genes import in_units

_MAX_GENES = 8  # of a fragment, the likeliest, that are paired with each other; a repeat's would be thousands of pairs
_MERGE_AT = 200_000  # rows


def shared_reads(rows: pl.DataFrame, weight: pl.Expr) -> pl.DataFrame:
    """`gene other reads`: what fits both, with each pair there both ways. `rows` have a `read`, a `gene` and a `share`.

    `weight` is what a read counts for, as an aggregation over its rows.
    """
    fits = rows.lazy().group_by("read", "gene").agg(pl.sum("share")).with_columns(reads=weight.over("read"))
    fits = fits.sort("read", -pl.col("share"), "gene").group_by("read").head(_MAX_GENES)
    pairs = fits.join(fits.select("read", other="gene"), "read").filter(pl.col("gene") != pl.col("other"))
    return pairs.group_by("gene", "other").agg(pl.sum("reads").round().cast(pl.Int64)).collect()


def _merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by("gene", "other").sum()


class GeneSharing:
    """Any threads may add fragments, in any order."""

    def __init__(self) -> None:
        self._sums = PartialSums(_merged, len, _MERGE_AT)
        self._sums.add(pl.DataFrame(schema=dict.fromkeys(("gene", "other", "reads"), pl.Int64)))
        self._lock = threading.Lock()

    def add(self, fragments: IntArray, genes: IntArray, posteriors: FloatArray) -> None:
        """A row for each placement of a fragment in a gene."""
        sums = shared_reads(
            pl.DataFrame({"read": fragments, "gene": genes, "share": in_units(posteriors)}), pl.lit(1.0)
        )
        with self._lock:
            self._sums.add(sums)

    def pairs(self) -> pl.DataFrame:
        """By the genes' numbers, as from `shared_reads`."""
        return self._sums.merged().sort("gene", "other")


def fit_several(fragments: IntArray, genes: IntArray, count: int) -> np.ndarray:
    """Whether each of `count` fragments has more than one gene. `fragments` ascend."""
    several = np.zeros(count, bool)
    several[fragments[1:][(fragments[1:] == fragments[:-1]) & (genes[1:] != genes[:-1])]] = True
    return several
