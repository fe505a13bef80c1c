"""Junctions in the order of review, each with its reasons."""

import polars as pl

from flatengine.runs.review_list import ReviewList, counted, minor, percent, priority, reasons
from flatengine.verdicts import JUNCTIONS

_DOUBTS = {
    "position": "may lie a few bases off",
    "locus": "may belong to another copy",
    "chimera": "may be a library artefact",
    "repeat": "may join two repeats",
    "variant": "may be a variant at a read's end",
}
_USUAL_MOTIFS = ("GT-AG", "GC-AG", "AT-AC")
# When a weakness is worth a mention. Guesses.
_SURE = 0.99
_SMALL_SHARE = 0.1


def _reasons() -> pl.Expr:
    """A run of an older format has no `fragments`, `share` or `doubt`."""
    reads, fragments, anchor = pl.col("placed_reads"), pl.col("fragments"), pl.col("max_anchor")
    amount = (
        pl.when(fragments > 0, fragments < reads)
        .then(pl.format("{} of {}", counted(reads, "read"), counted(fragments, "fragment")))
        .when(reads > 1, pl.col("entropy") == 0)
        .then(pl.format("{} with one start", counted(reads, "read")))
        .otherwise(counted(reads, "read"))
    )
    support = (
        pl.when(reads > 0)
        .then(pl.format("{}, overhang {}", amount, counted(anchor, "base")))
        .otherwise(pl.lit("no read is placed here"))
    )
    weakness = (
        pl.when(~pl.col("motif").is_in(_USUAL_MOTIFS))
        .then(pl.lit("unusual motif"))
        .when(reads > 0, pl.col("unique_reads") == 0)
        .then(pl.lit("only multireads"))
        .when(reads > 0, pl.col("share") < _SMALL_SHARE)
        .then(pl.format("{} of its splice site's", percent(pl.col("share"))))
    )
    doubt = pl.col("doubt").cast(pl.String).replace_strict(_DOUBTS, default=None)
    return reasons(support, weakness, pl.when(pl.col("probability") < _SURE).then(doubt))


def junction_list(junctions: pl.DataFrame, min_probability: float) -> ReviewList:
    """The answer that may be wrong is the run's own: that a junction is called, or that it is not."""
    probability, risk = pl.col("probability"), pl.col("risk")
    reads = pl.col("expected_reads")  # which no verdict changes
    rows = junctions.with_columns(
        risk=pl.when(probability >= min_probability).then(1 - probability).otherwise(probability)
    )
    # Which copy of a gene has the junction is all but a tie: it may be wrong, but a person can seldom tell.
    is_shared = pl.col("unique_reads") == 0
    is_tie = (pl.col("doubt") == "locus").fill_null(is_shared)
    rank = pl.when(is_tie).then(minor(risk)).otherwise(priority(risk, reads))
    # Probabilities are rounded, so many risks are 0. Of those, the junctions with the least support come first.
    return ReviewList(JUNCTIONS, rows.sort(-rank, ~is_shared, reads, maintain_order=True), (_reasons(),))
