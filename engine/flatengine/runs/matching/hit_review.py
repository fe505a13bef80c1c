"""Matched reads in the order of review: a row for each read at its best locus, which identical reads share."""

from functools import partial

import numpy as np
import polars as pl

from flatengine.runs.review_list import ReviewList, counted, gathered, percent, reasons
from flatengine.verdicts import HITS

# A read that is a base off at the right locus matters so much less than one at a wrong locus. A guess.
_MISREAD_WEIGHT = 0.25
# When a doubt is worth a mention, and how far from the genome's length a borderline signal may lie. Guesses.
_MIN_MENTIONED = 0.01
_BORDERLINE = 0.65


def read_risks(hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each read of some hits, which are in the order of the reads and the best first.

    `hit` is the row of its best hit. Loci with the same sequence are ties: `tied_loci` counts them, and
    `sequence_probability` is theirs together. `other_probability` is that of its other hits. The `risk` is that the
    read is not of that sequence, or that its correction is wrong.
    """
    read_id, row = pl.col("read_id"), pl.int_range(pl.len(), dtype=pl.UInt32)
    begins = read_id.ne_missing(read_id.shift())
    best = (row * begins).cum_max()
    flags = hits.select(begins=begins, is_tied=pl.col("matched") == pl.col("matched").gather(best))
    firsts, is_tied = np.flatnonzero(flags["begins"].to_numpy()), flags["is_tied"].to_numpy()
    probabilities = hits["probability"].to_numpy()
    reads = pl.DataFrame(
        {
            "hit": firsts.astype(np.uint32),
            "tied_loci": np.add.reduceat(is_tied, firsts, dtype=np.int32),
            "sequence_probability": np.add.reduceat(probabilities * is_tied, firsts, dtype=np.float64).clip(0, 1),
            "other_probability": np.add.reduceat(probabilities * ~is_tied, firsts, dtype=np.float64),
            "correction": hits["correction_probability"].gather(firsts),
        }
    )
    risk = 1 - pl.min_horizontal("sequence_probability", "correction")
    return reads.select(pl.exclude("correction"), risk=risk).cast({pl.Float64: pl.Float32})


def _reasons() -> pl.Expr:
    """A run of an older format has no `exact_reads`."""
    exact_reads, own, others = pl.col("exact_reads"), pl.col("sequence_probability"), pl.col("other_probability")
    edit = pl.element().struct
    miss = pl.col("edits").list.eval((edit.field("signal") - edit.field("matched_length")).abs()).list.max()
    support = (
        pl.when(~pl.col("exact"), exact_reads > 1)
        .then(pl.format("also read exactly {}", counted(exact_reads, "time")))
        .when(miss <= _BORDERLINE)
        .then(pl.lit("borderline signal"))
        .when(miss > _BORDERLINE)
        .then(pl.lit("signal favours the call"))
    )
    foreign, misread = 1 - own - others, own - pl.col("correction_probability")
    greatest = pl.max_horizontal(others, foreign, misread)
    doubt = (
        pl.when(greatest < _MIN_MENTIONED)
        .then(pl.lit("nothing else fits"))
        .when(others == greatest)
        .then(pl.format("{} for another sequence", percent(others)))
        .when(foreign == greatest)
        .then(pl.format("{} for a chance match", percent(foreign)))
        .otherwise(pl.format("{} for another reading", percent(misread)))
    )
    copies = pl.when(pl.col("tied_loci") > 1).then(counted(pl.col("tied_loci"), "copy", "copies"))
    return reasons(support, doubt, copies)


def _members(hits: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Every hit in which a read of these rows has its row's sequence; without the column `matched`, all their hits."""
    own = hits.filter(pl.col("shown_read").is_in(rows["read_id"].implode()))
    if "matched" not in rows.columns:
        return own
    return own.join(rows.select("matched", shown_read="read_id"), ["shown_read", "matched"], "semi")


def hit_list(hits: pl.DataFrame) -> ReviewList:
    """Reads are identical if they were called and matched alike, in any library. Their row is that of the most
    doubtful, with the number of `reads` and their mean `risk`."""
    risks = read_risks(hits)
    reads = hits.select("count", "called", "matched")[risks["hit"]].hstack(risks)
    elsewhere = 1 - pl.col("sequence_probability")
    reads = reads.with_columns(stake=elsewhere + _MISREAD_WEIGHT * (pl.col("risk") - elsewhere))
    groups, row_of = gathered(reads, ["called", "matched"], "stake")
    shown = risks.drop("risk")[groups["index"]]
    edits = hits["edits"].rechunk()  # polars gathers lists from several chunks very slowly
    rows = hits.with_columns(edits).drop("count", "umi", strict=False)[shown["hit"]]
    rows = rows.hstack(shown.drop("hit")).hstack(groups.drop("index"))
    shown_reads = rows["read_id"].gather(row_of).to_numpy().repeat(np.diff(risks["hit"].to_numpy(), append=len(hits)))
    keys = hits.select(*HITS.columns, "matched", shown_read=pl.Series(shown_reads))
    return ReviewList(HITS, rows, (_reasons(),), partial(_members, keys))
