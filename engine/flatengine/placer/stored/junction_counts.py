"""The reads that are placed across each junction: summed during the job, and corrected for the verdicts after it."""

from collections.abc import Sequence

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


def _by_sample(rows: pl.DataFrame, samples: list[str], has_umis: bool) -> pl.DataFrame:
    """As `schema.JUNCTION_COUNTS`, from rows whose `sample` is an index."""
    sums = rows.group_by("junction_id", "sample").agg(READ_COUNTS.sum()).sort("junction_id", "sample")
    return sums.with_columns(
        sample=pl.Series(samples).gather(sums["sample"]), molecules=pl.when(has_umis).then("molecules")
    )


def _merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by("junction_id", "sample", "offset").agg(READ_COUNTS.sum(), _OVERHANGS.max())


class JunctionCounter:
    """Sums the rows of `placed_across` by junction, sample and offset, so memory does not grow with the reads."""

    def __init__(self) -> None:
        self._sums = PartialSums(_merged, len, _MERGE_AT)

    def add(self, rows: pl.DataFrame) -> None:
        self._sums.add(rows)

    def by_sample(self, samples: list[str], has_umis: bool) -> pl.DataFrame:
        return _by_sample(pl.concat(self._sums.parts), samples, has_umis)

    def totals(self) -> pl.DataFrame:
        """Over all samples, with the longest overhangs and the Shannon entropy of the reads' starts.

        With n reads at each start and N in all, that is log2 N - Σ n log2 n / N bits. It is low for a stack of copies.
        """
        reads = pl.col("placed_reads")
        starts = pl.concat(self._sums.parts).group_by("junction_id", "offset").agg(reads.sum(), _OVERHANGS.max())
        terms = starts.with_columns(entropy=reads * reads.clip(1).log(2))
        sums = terms.group_by("junction_id").agg(reads.sum(), _OVERHANGS.max(), pl.sum("entropy"))
        return sums.with_columns(entropy=(reads.log(2) - pl.col("entropy") / reads).round(3).abs())


def reviewed_junction_counts(folder: RunFolder, revision: Revision | None) -> pl.DataFrame:
    """The stored counts, less what the moved pairs gave before the verdicts, plus what they give now."""
    stored = folder.table(schema.JUNCTION_COUNTS)
    if not revision:
        return stored
    indices = pl.col("sample").cast(pl.Enum(folder.samples)).to_physical().cast(pl.Int64)
    parts = [stored.with_columns(indices)]
    for sign, placed in ((-1, revision.before), (1, revision.after)):
        rows = placed_across(placed, revision.pairs.samples, revision.pairs.shares)
        parts.append(rows.select("junction_id", "sample", READ_COUNTS * sign))
    return _by_sample(pl.concat(parts), folder.samples, folder.has_umis)
