"""Depth where a sample has no variant, which tells the reference's base from an unread one."""

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.exports.contig_names import KEYS
from flatengine.genome.locus import Locus
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import HITS

WINDOW = 1 << 20  # bases whose depths are held at once


def base_depths(run: MatchRun, sample: str, reference: str, locus: Locus) -> FloatArray:
    hits = run.verdicts.counted(HITS, run.stored.hits_in(locus, reference).filter(library=sample))
    reads = pl.col("count") * pl.col("probability")
    starts, ends, weights = hits.filter(locus.overlaps, reference=reference).select("start", "end", reads).collect()
    size = locus.end - locus.start + 1
    rises, falls = (
        np.bincount((edge.to_numpy() - locus.start).clip(0, size), weights.to_numpy(), size + 1)
        for edge in (starts, ends + 1)
    )
    return np.rint((rises - falls).cumsum()[:size])


def covered_contigs(run: MatchRun, sample: str) -> pl.DataFrame:
    return run.hit_rows(sample).counted().select(pl.col(KEYS).cast(pl.String)).unique().collect()


def depths_at(run: MatchRun, sample: str, places: pl.DataFrame) -> pl.Series:
    """At the `reference`, `contig` and `position` of each row."""
    depths = np.zeros(len(places), np.int64)
    for (reference, contig, _), own in places.with_row_index().group_by(*KEYS, window=pl.col("position") // WINDOW):
        positions = own["position"].to_numpy()
        locus = Locus(contig, int(positions.min()), int(positions.max()))
        depths[own["index"].to_numpy()] = base_depths(run, sample, reference, locus)[positions - locus.start]
    return pl.Series(depths)
