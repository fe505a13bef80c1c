"""Where each event lies, and the name by which its verdict is kept; and how surely its reads are its own."""

import polars as pl

from flatengine.comparison.splicing.events import FORMS
from flatengine.comparison.splicing.graph import NONE

UNSPLICED = "unspliced"
_SLOTS = [f"{form}_{number}" for form in FORMS for number in (1, 2)]


def located(events: pl.DataFrame, junctions: pl.DataFrame) -> pl.DataFrame:
    """For rows of `EVENTS`: `event_id event gene gene_name contig start end strand span_start span_end`, and the
    introns of the forms as text. The range is that in which the forms differ, and the span holds all their introns."""
    numbers = events.select(pl.when(pl.col(slot) != NONE).then(slot) for slot in _SLOTS)
    columns = [
        junctions[name].gather(numbers[slot]).alias(f"{name}_{slot}")
        for slot in _SLOTS
        for name in ("start", "end", "gene", "gene_name")
    ]
    rows = junctions.select("contig", "strand")[events["excluded_1"]].hstack([events["event"], *columns])
    # A site is the first base after a boundary between exon and intron.
    sites = [_own_site(side, slot) + (side == "end") for slot in _SLOTS for side in ("start", "end")]
    included, excluded = (_introns_text(form) for form in FORMS)
    genes = [pl.when(pl.col(f"gene_{slot}").is_not_null()).then(f"gene_name_{slot}") for slot in _SLOTS]
    return rows.select(
        pl.format("{}:{}/{}", "contig", included, excluded).alias("event_id"),
        "event",
        pl.coalesce(f"gene_{slot}" for slot in _SLOTS).alias("gene"),
        pl.coalesce(genes).alias("gene_name"),
        "contig",
        pl.min_horizontal(sites).alias("start"),
        (pl.max_horizontal(sites) - 1).alias("end"),
        "strand",
        span_start=pl.min_horizontal(f"start_{slot}" for slot in _SLOTS),
        span_end=pl.max_horizontal(f"end_{slot}" for slot in _SLOTS),
        included=included,
        excluded=excluded,
    )


def multiread_shares(events: pl.DataFrame, junctions: pl.DataFrame) -> pl.Series:
    """For rows of `EVENTS`: of the reads that are placed across their junctions, those that fit another locus too."""
    numbers = events.select(_SLOTS).to_numpy()
    unique, placed = (
        (junctions[name].to_numpy()[numbers] * (numbers != NONE)).sum(axis=1)
        for name in ("unique_reads", "placed_reads")
    )
    return pl.Series(1 - unique / placed.clip(1)).round(2)


def _own_site(side: str, slot: str) -> pl.Expr:
    """One end of a junction, unless the other form has it too."""
    site, others = pl.col(f"{side}_{slot}"), [other for other in _SLOTS if other[:-1] != slot[:-1]]
    return pl.when(pl.all_horizontal(site.ne_missing(pl.col(f"{side}_{other}")) for other in others)).then(site)


def _introns_text(form: str) -> pl.Expr:
    """As in 101-200+301-400."""
    starts, ends = (pl.col(f"{side}_{form}_1", f"{side}_{form}_2") for side in ("start", "end"))
    first = pl.format("{}-{}", pl.min_horizontal(starts), pl.min_horizontal(ends))
    second = pl.format("+{}-{}", pl.max_horizontal(starts), pl.max_horizontal(ends))
    return (first + pl.when(pl.col(f"start_{form}_2").is_not_null()).then(second).otherwise(pl.lit(""))).fill_null(
        UNSPLICED
    )
