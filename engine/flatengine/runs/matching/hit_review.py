"""Matched reads in the order of review: a row for each read at its best locus, which identical reads share."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import value_indices
from flatengine.matcher.stored.likeness import IS_DISTANT, IS_PARTIAL
from flatengine.runs.review_list import Gathered, ReviewList, counted, gathered, minor, percent, reasons
from flatengine.verdicts import HITS

KNOWN_RNAS = ("miRNA", "tRNA", "rRNA")  # the features that make a match likelier beforehand
_MAX_MISREAD_STAKE = 0.5  # for a wrong correction at the right locus. A guess.
# When a doubt is worth a mention, and how far from the genome's length a borderline signal may lie. Guesses.
MIN_MENTIONED = 0.01
_BORDERLINE = 0.65


def read_risks(hits: pl.DataFrame, correction: pl.Expr) -> pl.DataFrame:
    """A row for each read of some hits, which are in the order of the reads and the best first.

    `hit` is the row of its best hit. Loci with the same sequence are ties: `tied_loci` counts them, and
    `sequence_probability` is theirs together. `other_probability` is that of its other hits. The `risk` is that the
    read is not of that sequence, or that its correction is wrong, if that has a probability.
    """
    read_ids, probabilities = hits["read_id"].to_numpy(), hits["probability"].to_numpy()
    begins = np.diff(read_ids, prepend=-1) != 0
    firsts, later = np.flatnonzero(begins), np.flatnonzero(~begins)
    owners = later - np.arange(1, len(later) + 1)  # so many reads have begun before each later hit, less one
    is_tied = (hits["matched"].filter(~begins) == hits["matched"].gather(firsts[owners])).to_numpy()

    def summed(values: NDArray[Any]) -> FloatArray:
        return np.bincount(owners, values, len(firsts)).astype(np.float64)

    reads = pl.DataFrame(
        {
            "hit": firsts,
            "tied_loci": 1 + summed(is_tied).astype(np.int32),
            "sequence_probability": (probabilities[firsts] + summed(probabilities[later] * is_tied)).clip(0, 1),
            "other_probability": summed(probabilities[later] * ~is_tied),
        }
    )
    best_corrections = hits.select(correction).to_series().filter(begins)
    risk = 1 - pl.min_horizontal("sequence_probability", pl.lit(best_corrections))
    return reads.with_columns(risk=risk).cast({pl.Float64: pl.Float32})


def _percent_down(column: str) -> pl.Expr:
    """So that what is under a limit is not shown as reaching it."""
    return pl.format("{}%", (100 * pl.col(column)).round(2).cast(pl.Int64))


def _reasons(feature: pl.Expr, correction: pl.Expr) -> pl.Expr:
    """A run of an older format has no `exact_reads`."""
    exact_reads, own, others = pl.col("exact_reads"), pl.col("sequence_probability"), pl.col("other_probability")
    edit = pl.element().struct
    miss = pl.col("edits").list.eval((edit.field("signal") - edit.field("matched_length")).abs()).list.max()
    support = (
        pl.when(~pl.col("exact"), exact_reads > 1)
        .then(pl.format("also read exactly {}", counted(exact_reads, "time")))
        .when(~pl.col("exact"), feature.is_in(KNOWN_RNAS))
        .then(pl.format("in a known {}", feature))
        .when(miss <= _BORDERLINE)
        .then(pl.lit("borderline signal"))
        .when(miss > _BORDERLINE)
        .then(pl.lit("signal favours the call"))
    )
    foreign, misread = 1 - own - others, own - correction
    greatest = pl.max_horizontal(others, foreign, misread)
    doubt = (
        pl.when(greatest < MIN_MENTIONED)
        .then(pl.lit("nothing else fits"))
        .when(others == greatest)
        .then(pl.format("{} for another sequence", percent(others)))
        .when(foreign == greatest)
        .then(pl.format("{} for a chance match", percent(foreign)))
        .otherwise(pl.format("{} against the correction", percent(misread)))
    )
    copies = pl.when(pl.col("tied_loci") > 1).then(counted(pl.col("tied_loci"), "copy", "copies"))
    partial_match = pl.when(IS_PARTIAL).then(pl.format("only {} aligned", _percent_down("aligned_share")))
    distant = pl.when(IS_DISTANT).then(pl.format("only {} identical", _percent_down("identity")))
    return reasons(partial_match, distant, support, doubt, copies)


def _members(
    hits: pl.DataFrame, offsets: IntArray, read_ids: NDArray[Any], groups: Gathered, rows: pl.DataFrame
) -> pl.DataFrame:
    """Every hit in which a read of these rows has its row's sequence; without the column `matched`, all their hits.
    `shown_read` is the row's `read_id`. `offsets` part the hits by read."""
    reads = groups.beside(read_ids.searchsorted(rows["read_id"].unique().to_numpy()))
    own = value_indices(offsets, reads["index"].to_numpy())
    shown = hits.select("read_id", "matched")[offsets[reads["shown"].to_numpy()].repeat(own.lengths)]
    found = hits.select(*HITS.columns, "matched")[own.values].with_columns(shown_read=shown["read_id"])
    return found.filter(pl.col("matched") == shown["matched"]) if "matched" in rows.columns else found


def hit_list(hits: pl.DataFrame, pools_run_lengths: bool) -> ReviewList:
    """Reads are identical if they were called and matched alike, in any library. Their row is that of the most
    doubtful, with the number of `reads` and their mean `risk`.

    Where a run `pools_run_lengths`, they are reviewed as variants, and a read's own doubt is only its locus."""
    correction = pl.when(not pools_run_lengths).then("correction_probability")
    risks = read_risks(hits, correction)
    offsets = np.append(risks["hit"].to_numpy(), len(hits))
    is_best = np.zeros(len(hits), bool)
    is_best[offsets[:-1]] = True
    reads = hits.select("read_id", "count", "called", "matched").filter(is_best).hstack(risks)
    elsewhere = 1 - pl.col("sequence_probability")
    reads = reads.with_columns(stake=elsewhere + minor(pl.col("risk") - elsewhere, _MAX_MISREAD_STAKE))
    groups = gathered(reads, ["called", "matched"])

    shown = groups.rows["index"].to_numpy()
    order, columns = offsets[shown], []
    for column in (*risks.drop("hit", "risk")[shown], *groups.rows.drop("index")):
        values = np.zeros(len(hits), column.to_numpy().dtype)
        values[order] = column.to_numpy()
        columns.append(pl.Series(column.name, values))
    edits = hits["edits"].rechunk()  # polars gathers lists from several chunks very slowly
    rows = hits.drop("count", "umi", strict=False).with_columns(edits, *columns)
    members = partial(
        _members, hits.select("read_id", *HITS.columns, "matched"), offsets, reads["read_id"].to_numpy(), groups
    )
    feature = pl.col("feature").cast(pl.String) if "feature" in rows.columns else pl.lit(None, pl.String)
    return ReviewList(HITS, rows, (_reasons(feature, correction),), members, order.astype(np.uint32))
