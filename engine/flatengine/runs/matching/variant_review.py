"""Variants in the order of review, each with its reasons."""

import polars as pl

from flatengine.matcher.stored.strands import strand_words
from flatengine.runs.review_list import ReviewList, counted, reasons, with_commas
from flatengine.verdicts import VARIANTS

_RISK_DIGITS = 3  # variants that are surer than this stay in the order of the genome
_SHORTEST_REPEAT = 6  # bases that are worth a mention. A guess.


def _support() -> pl.Expr:
    amount = pl.format("{} of {}", with_commas(pl.col("reads")), counted(pl.col("depth"), "read"))
    unseen = pl.format("no read of {} shows it by itself", with_commas(pl.col("depth")))
    seen = pl.concat_str(amount, strand_words(), separator=", ", ignore_nulls=True)
    return pl.when(pl.col("reads") > 0).then(seen).otherwise(unseen)


def _context() -> pl.Expr:
    span, size = pl.col("end") - pl.col("start") + 1, pl.max_horizontal(pl.col("ref", "alt").str.len_bytes()) - 1
    return (
        pl.when(pl.col("ref_length") > 1)
        .then(pl.format("in a run of {} {}", "ref_length", "run_base"))
        .when(pl.col("kind") != "substitution", span >= _SHORTEST_REPEAT, span >= 2 * size)
        .then(pl.format("in a repeat of {} bases", span))
    )


def _why_not_called() -> pl.Expr:
    return pl.when(~pl.col("called"), pl.col("probability") > 0.5).then(pl.lit("probable, but too few reads to call"))


def variant_list(variants: pl.DataFrame) -> ReviewList:
    """Of `variant_rows`. The answer that may be wrong is the run's own: that a variant is called, or that it is not."""
    risk = pl.when("called").then(1 - pl.col("probability")).otherwise("probability")
    rows = variants.drop("verdict", "note").with_columns(risk=risk)
    ranked = rows.sort(-pl.col("risk").round(_RISK_DIGITS), ~pl.col("called"), maintain_order=True)
    return ReviewList(VARIANTS, ranked, (reasons(_support(), _context(), _why_not_called()),))
