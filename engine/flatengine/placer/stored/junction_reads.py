"""The reads that are placed across each junction."""

import numpy as np
import polars as pl
import polars.selectors as cs

from flatengine.core.arrays import FloatArray
from flatengine.core.ragged import row_ids
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.posterior import Choice

_MERGE_AT = 200_000  # rows
READ_COUNTS = cs.by_name("placed_reads", "unique_reads", "molecules", require_all=False)  # the last only with UMIs


def placed_across(evidence: Evidence, choice: Choice, shares: FloatArray | None = None) -> pl.DataFrame:
    """One row for each pair and junction of its chosen candidate: entry, unique, offset, left_anchor, right_anchor.

    With each pair's `shares` of a molecule, also `molecules`.
    """
    blocks, numbers = evidence.blocks.records, row_ids(evidence.blocks.offsets)
    pairs = row_ids(evidence.candidates.offsets)[numbers]
    spliced = np.flatnonzero(blocks["spliced"] & (choice.chosen[pairs] == numbers))
    left, right = blocks.take(spliced), blocks.take(spliced + 1)
    return pl.DataFrame(
        {
            "entry": left["junction"].astype(np.int64),
            "offset": left["end"] - evidence.candidates.records["starts"][numbers[spliced], left["mate"]],
            "placed_reads": (~left["repeated"]).astype(np.int64),
            "unique_reads": (~left["repeated"] & (choice.loci[pairs[spliced]] == 1)).astype(np.int64),
            **({} if shares is None else {"molecules": ~left["repeated"] * shares[pairs[spliced]]}),
            "left_anchor": left["end"] - left["start"],
            "right_anchor": right["end"] - right["start"],
        }
    ).with_columns(max_anchor=pl.min_horizontal("left_anchor", "right_anchor"))


_READS = READ_COUNTS.sum()
_ANCHORS = pl.col("left_anchor", "right_anchor", "max_anchor").max()


class JunctionReads:
    """The chosen candidates' junctions, summed by sample and by where the read starts."""

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []

    def add(self, sample: int, placed: pl.DataFrame) -> None:
        self._parts.append(placed.with_columns(sample=sample))
        if sum(map(len, self._parts[1:])) > max(_MERGE_AT, len(self._parts[0])):
            merged = pl.concat(self._parts).group_by("entry", "sample", "offset").agg(_READS, _ANCHORS)
            self._parts = [merged.select(self._parts[0].columns)]

    def by_sample(self) -> pl.DataFrame:
        return pl.concat(self._parts).group_by("entry", "sample").agg(_READS).sort("entry", "sample")

    def totals(self) -> pl.DataFrame:
        """The entropy of read starts is in bits; it is low for a stack of copies."""
        starts = pl.concat(self._parts).group_by("entry", "offset").agg(_READS, _ANCHORS)
        reads = pl.col("placed_reads")
        sums = (
            starts.with_columns(entropy=reads * reads.clip(1).log(2))
            .group_by("entry")
            .agg(_READS, _ANCHORS, pl.sum("entropy"))
        )
        return sums.with_columns(entropy=(reads.log(2) - pl.col("entropy") / reads).round(3).abs())
