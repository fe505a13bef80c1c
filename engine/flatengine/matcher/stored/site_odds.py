"""What all the reads of a library say of a change that one read shows: the sample has it, or it is a miscall."""

import polars as pl

from flatengine.matcher.stored.variants import IS_CALLED, IS_REJECTED

_PLACE = ("library", "reference", "contig")
_REFUTED = 0.02  # the probability under which a listed variant is taken for a miscall. A guess.
_BUCKET, _MAX_REACH = 64, 24  # bases; changes are compared with the variants of their bucket


def site_odds(variants: pl.DataFrame) -> pl.DataFrame:
    """A row for each base of which a variant has more, or fewer, with the `log_odds` that a molecule has it.

    `variants` have their verdicts. Those in doubt are left out, so that each read's own signal decides there."""
    is_refuted = ~IS_CALLED & (IS_REJECTED | (pl.col("probability") < _REFUTED))
    share = pl.when(IS_CALLED).then(pl.col("share").clip(0.01, 1)).otherwise(0)
    known = variants.filter(IS_CALLED | is_refuted & pl.col("run_base").is_not_null())
    low, high = ((pl.col("start") - 1 - _MAX_REACH) // _BUCKET, (pl.col("end") + _MAX_REACH) // _BUCKET)
    rows = pl.concat(
        known.select(
            *_PLACE,
            base=pl.lit(number, pl.Int8),
            gained=pl.col("alt").str.count_matches(base).cast(int) - pl.col("ref").str.count_matches(base),
            low=pl.col("start") - 1,
            high="end",
            is_run=pl.col("run_base").is_not_null(),
            log_odds=(share / (1 - share)).log().clip(-100, 100),
            bucket=pl.int_ranges(low, high + 1),
        ).filter(pl.col("gained") != 0)
        for number, base in enumerate("ACGT")
    )
    return rows.explode("bucket", empty_as_null=False).with_columns(is_gain=pl.col("gained") > 0)


def with_site_odds(changes: pl.DataFrame, hits: pl.DataFrame, odds: pl.DataFrame) -> pl.DataFrame:
    """Each change gets the `log_odds` of its likeliest variant, and the most `bases` by which any changes that run; or
    nulls. A change has its `row` among the `hits`, and the bases of the genome that precede it there: `matched`."""
    is_plus, length = pl.col("strand") == "+", pl.max_horizontal("called_length", "matched_length")
    placed = changes.hstack(hits.select(*_PLACE, "strand", "start", "end")[changes["row"]]).select(
        "change",
        *_PLACE,
        base=pl.when(is_plus).then("base").otherwise(3 - pl.col("base").cast(pl.Int8)).cast(pl.Int8),
        is_gain=pl.col("called_length") > pl.col("matched_length"),
        at=pl.when(is_plus).then(pl.col("start") - 1 + pl.col("matched")).otherwise(pl.col("end") - pl.col("matched")),
        length=length,
    )
    at, reach = pl.col("at"), pl.when("is_run").then(0).otherwise("length")  # a substitution changes the runs beside it
    found = (
        placed.with_columns(bucket=at // _BUCKET)
        .join(odds.cast(placed.select(_PLACE).schema), [*_PLACE, "base", "is_gain", "bucket"])
        .filter(at.is_between(pl.col("low") - reach, pl.col("high") + reach))
        .group_by("change")
        .agg(pl.max("log_odds"), bases=pl.col("gained").abs().filter("is_run", pl.col("log_odds") > 0).max())
    )
    return changes.join(found, "change", "left", maintain_order="left")
