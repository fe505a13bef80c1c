"""Junctions in the order of review, each with its reasons."""

import polars as pl

from flatengine.runs.review_list import ReviewList, counted, percent, priority, reasons
from flatengine.verdicts import JUNCTIONS

_DOUBTS = {
    "position": "may lie a few bases off",
    "locus": "its reads may belong elsewhere",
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
    is_doubtful = pl.col("probability") < _SURE
    amount = (
        pl.when(fragments > 0)
        .then(counted(fragments, "distinct fragment"))
        .when(reads > 1, pl.col("entropy") == 0)
        .then(pl.format("{} with one start", counted(reads, "read")))
        .otherwise(counted(reads, "read"))
    )
    support = (
        pl.when(reads > 0)
        .then(pl.format("{}, overhang {}", amount, counted(anchor, "base")))
        .otherwise(pl.lit("its reads are likelier elsewhere"))
    )
    weakness = (
        pl.when(~pl.col("motif").is_in(_USUAL_MOTIFS))
        .then(pl.lit("unusual motif"))
        .when(reads > 0, pl.col("unique_reads") == 0)
        .then(pl.lit("only multireads"))
        .when(pl.col("share") < _SMALL_SHARE)
        .then(pl.format("{} of its splice site's", percent(pl.col("share"))))
    )
    doubt = pl.col("doubt").cast(pl.String).replace_strict(_DOUBTS, default=None)
    return reasons(support, weakness, pl.when(is_doubtful).then(doubt))


def junction_list(junctions: pl.DataFrame, min_probability: float) -> ReviewList:
    """The answer that may be wrong is the run's own: that a junction is called, or that it is not."""
    probability = pl.col("probability")
    absent = {"fragments": pl.Float64, "share": pl.Float64, "doubt": pl.String}
    junctions = junctions.with_columns(pl.lit(None, t).alias(n) for n, t in absent.items() if n not in junctions)
    rows = junctions.with_columns(
        risk=pl.when(probability >= min_probability).then(1 - probability).otherwise(probability)
    )
    reads = pl.col("expected_reads")  # which no verdict changes
    # Probabilities are rounded, so many risks are 0. Of those, the junctions with the least support come first.
    rows = rows.sort(-priority(pl.col("risk"), reads), reads, maintain_order=True)
    return ReviewList(JUNCTIONS, rows, (_reasons(),))
