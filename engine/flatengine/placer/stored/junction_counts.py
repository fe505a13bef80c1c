"""The reads that are placed across each junction: summed during the job, and corrected for the verdicts after it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.partial_sums import PartialSums
from flatengine.placer.stored import schema
from flatengine.placer.stored.folder import RunFolder
from flatengine.placer.stored.regions import chosen_block_indices
from flatengine.placer.stored.review import Revision
from flatengine.placer.stored.rows import Placed

_MERGE_AT = 200_000  # rows
READ_COUNTS = pl.col("placed_reads", "unique_reads", "molecules")
_OVERHANGS = pl.col("left_anchor", "right_anchor", "max_anchor")


def placed_across(placed: Placed, samples: IntArray, shares: FloatArray | None) -> pl.DataFrame:
    """A row for each intron of each chosen mate. An intron that both mates have counts for the first alone.

    `samples` and `shares` of a molecule are by pair. `offset` is how far before the intron the mate starts.
    """
    evidence, choice = placed
    indices, pairs = chosen_block_indices(evidence, choice)
    spliced = evidence.blocks.records["spliced"][indices]
    left, right = evidence.blocks.records.take(indices[spliced]), evidence.blocks.records.take(indices[spliced] + 1)
    pairs, counted = pairs[spliced], ~left["repeated"]
    return pl.DataFrame(
        {
            "junction_id": left["junction"].astype(np.int64),
            "sample": samples[pairs],
            "offset": left["end"] - evidence.candidates.records["starts"][choice.chosen[pairs], left["mate"]],
            "placed_reads": counted.astype(np.int64),
            "unique_reads": (counted & (choice.loci[pairs] == 1)).astype(np.int64),
            "molecules": counted * (0.0 if shares is None else shares[pairs]),
            "left_anchor": left["end"] - left["start"],
            "right_anchor": right["end"] - right["start"],
        }
    ).with_columns(max_anchor=pl.min_horizontal("left_anchor", "right_anchor"))


def _merged(parts: Sequence[pl.DataFrame], key: tuple[str, ...]) -> pl.DataFrame:
    return pl.concat(parts).group_by(key).agg(READ_COUNTS.sum(), _OVERHANGS.max())


class JunctionCounter:
    """Sums the rows of `placed_across`, one sample after another, so memory grows with neither reads nor samples."""

    def __init__(self) -> None:
        self._by_offset = PartialSums(partial(_merged, key=("junction_id", "offset")), len, _MERGE_AT)
        self._of_sample = PartialSums(partial(_merged, key=("junction_id",)), len, _MERGE_AT)

    def add(self, rows: pl.DataFrame) -> None:
        self._by_offset.add(rows.select("junction_id", "offset", READ_COUNTS, _OVERHANGS))
        self._of_sample.add(rows.select("junction_id", READ_COUNTS, _OVERHANGS))

    def end_sample(self, name: str, has_umis: bool) -> pl.DataFrame:
        """As `schema.JUNCTION_COUNTS`, of what was added since the last call."""
        sums, self._of_sample.parts = self._of_sample.merged(), []
        return sums.sort("junction_id").with_columns(sample=pl.lit(name), molecules=pl.when(has_umis).then("molecules"))

    def totals(self) -> pl.DataFrame:
        """Over all samples, with the longest overhangs and the Shannon entropy of the reads' starts.

        With n reads at each start and N in all, that is log2 N - Σ n log2 n / N bits. It is low for a stack of copies.
        """
        reads = pl.col("placed_reads")
        starts = self._by_offset.merged()
        terms = starts.with_columns(entropy=reads * reads.clip(1).log(2))
        sums = terms.group_by("junction_id").agg(reads.sum(), _OVERHANGS.max(), pl.sum("entropy"))
        return sums.with_columns(entropy=(reads.log(2) - pl.col("entropy") / reads).round(3).abs())


def reviewed_junction_counts(folder: RunFolder, revision: Revision | None) -> pl.LazyFrame:
    """The stored counts, less what the moved pairs gave before the verdicts, plus what they give now."""
    stored = folder.scan_samples(schema.JUNCTION_COUNTS)
    if not revision:
        return stored
    parts = []
    for sign, placed in ((-1, revision.before), (1, revision.after)):
        rows = placed_across(placed, revision.pairs.samples, revision.pairs.shares)
        names = pl.Series("sample", folder.samples).gather(rows["sample"])
        parts.append(rows.select("junction_id", pl.lit(names), READ_COUNTS * sign, "max_anchor"))
    is_revised = pl.col("junction_id").is_in(pl.concat(parts)["junction_id"].unique().implode())
    rows = pl.concat([stored.filter(is_revised).collect(), *parts], how="vertical_relaxed")
    sums = rows.group_by("junction_id", "sample", maintain_order=True).agg(READ_COUNTS.sum(), pl.max("max_anchor"))
    sums = schema.JUNCTION_COUNTS.conform(sums.with_columns(molecules=pl.when(folder.has_umis).then("molecules")))
    return pl.concat([stored.filter(~is_revised), sums.lazy()])
