"""Junctions as BED12, which IGV draws as arcs."""

from pathlib import Path

import polars as pl

from flatengine.core.jobs import finish
from flatengine.counts.matrices import whole
from flatengine.tables.text import write_lines

_TRACK = 'track name=junctions description="FlatGUI junctions" graphType=junctions\n'
_MAX_SCORE = 1_000  # by the BED specification


def write_bed12(junctions: pl.DataFrame, path: Path) -> None:
    finish(write_lines(bed12_lines(junctions).lazy(), path, _TRACK, null_value="."))


def bed12_lines(junctions: pl.DataFrame, max_score: int | None = _MAX_SCORE) -> pl.DataFrame:
    """The blocks are `left_anchor` and `right_anchor`, or `max_anchor` for both; the score is `placed_reads`.

    Where those are more than a score may be, the name ends with them, as in JUNC00000007_x2500.
    """
    overhangs = ("left_anchor", "right_anchor") if "left_anchor" in junctions.columns else ("max_anchor", "max_anchor")
    left, right = (pl.col(name).cast(pl.Int64).clip(1) for name in overhangs)
    before, last = pl.col("start").cast(pl.Int64) - 1, pl.col("end").cast(pl.Int64)
    start, end = (before - left).clip(0), last + right
    number, reads = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(8), whole("placed_reads")
    score = reads.clip(0, max_score)
    excess = pl.when(reads > score).then(pl.format("_x{}", reads))
    return junctions.select(
        "contig",
        start=start,
        end=end,
        name=pl.concat_str(pl.lit("JUNC"), number, excess, ignore_nulls=True),
        score=score,
        strand="strand",
        thick_start=start,
        thick_end=end,
        colour=pl.lit("255,0,0"),
        blocks=2,
        sizes=pl.format("{},{}", before - start, right),
        starts=pl.format("0,{}", last - start),
    )
