"""A substitution beside a run is a base lost in one flow and a base gained in another. If either flow is miscalled, the
read shows a one-base indel instead. The two are weighed at sites of their own, so both may be called, although no read
has both. Such *rivals* share one probability."""

import polars as pl

_PLACE = ("library", "reference", "contig")
# Two alleles are rivals if their shares of the molecules add up to more than the first, and their shares of the base
# calls to less than the second. A guess.
_MIN_SHARES, _MAX_CALL_SHARES = 1.5, 1.1


def with_rivals_settled(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` have the columns of VARIANTS, and `call_share`: the share of the base calls that spell the allele."""
    rows = rows.with_row_index("row")
    called, kept = rows.filter("called"), ("row", "share", "call_share", *_PLACE)
    indels = called.filter((pl.col("alt_length") - pl.col("ref_length")).abs() == 1).select(
        *kept, "kind", base="run_base", position=pl.int_ranges(pl.col("start") - 1, pl.col("end") + 2)
    )
    halves = pl.concat(
        called.filter(kind="substitution").select(*kept, "position", kind=pl.lit(kind, rows["kind"].dtype), base=base)
        for kind, base in (("deletion", "ref"), ("insertion", "alt"))
    )
    pairs = halves.join(indels.explode("position", empty_as_null=False), [*_PLACE, "position", "kind", "base"])
    own, other = pl.col("call_share"), pl.col("call_share_right")
    pairs = pairs.filter(pl.col("share") + pl.col("share_right") > _MIN_SHARES, own + other < _MAX_CALL_SHARES)
    parts = pl.concat(
        [
            pairs.select("row", part=own / (own + other), wins=own >= other),
            pairs.select(row="row_right", part=other / (own + other), wins=own < other),
        ]
    )
    parts = parts.group_by("row").agg(pl.min("part"), pl.all("wins"))
    probability = pl.col("probability") * pl.col("part")
    quality = -10 * (1 - probability).log10()
    return rows.join(parts, "row", "left", maintain_order="left").with_columns(
        probability=pl.coalesce(probability, "probability"),
        quality=pl.coalesce(quality, "quality"),
        genotype_quality=pl.min_horizontal(quality, "genotype_quality"),
        called=pl.coalesce("wins", "called"),
    )
