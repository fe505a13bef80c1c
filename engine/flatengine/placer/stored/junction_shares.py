"""Pairs and molecules per junction and sample, as sums of the posteriors of all candidates, as for genes."""

import threading
from collections.abc import Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.core.partial_sums import PartialSums
from flatengine.core.ragged import row_ids
from flatengine.counts.genes import UNITS_PER_FRAGMENT, in_units
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.rows import Placed

_MERGE_AT = 200_000  # rows


def _merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by("sample", "junction_id").sum()


class SampleJunctions:
    """Any threads may add chunks, in any order."""

    def __init__(self, samples: Sequence[str]) -> None:
        self._samples = pl.Series(samples)
        self._sums = PartialSums(_merged, len, _MERGE_AT)
        self._lock = threading.Lock()

    def add(self, chunk: Chunk, placed: Placed, shares: FloatArray | None) -> None:
        """An intron of both mates counts once. In a run with UMIs, `shares` has each pair's part of a molecule."""
        blocks = placed.evidence.blocks
        counted = np.flatnonzero(blocks.records["spliced"] & ~blocks.records["repeated"])
        candidates = row_ids(blocks.offsets)[counted]
        reads = placed.choice.posteriors[candidates]
        pairs = row_ids(placed.evidence.candidates.offsets)[candidates]
        rows = pl.DataFrame(
            {
                "sample": np.full(len(counted), chunk.sample, np.int32),
                "junction_id": blocks.records["junction"][counted],
                "reads": in_units(reads),
                "molecules": in_units(reads * (0 if shares is None else shares[pairs])),
            }
        )
        sums = _merged([rows.filter(pl.col("reads") > 0)])
        with self._lock:
            self._sums.add(sums)

    def counts(self, has_umis: bool) -> pl.DataFrame:
        """As `schema.JUNCTION_SHARES`."""
        sums = self._sums.merged().with_columns((pl.col("reads", "molecules") / UNITS_PER_FRAGMENT).round(3))
        sums = sums.filter(pl.col("reads") > 0).sort("junction_id", "sample")
        return schema.JUNCTION_SHARES.conform(
            sums.with_columns(
                sample=self._samples.gather(sums["sample"]), molecules=pl.when(has_umis).then("molecules")
            )
        )
