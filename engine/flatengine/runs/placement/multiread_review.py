"""Multireads in the order of review, each with its reasons."""

import math

import polars as pl

from flatengine.placer.settings import Prior
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.runs.placement.gene_names import GeneNames
from flatengine.runs.review_list import ReviewList, counted, gathered, minor, reasons, with_commas
from flatengine.verdicts import PLACEMENTS

_MIN_LEAD = math.log(1.5)  # nats, for a term to be given as a reason. A guess.
# Bases that fit better by so many nats, without fewer mismatches, owe it to a variant that was learnt. That may be the
# other copy's, so such a pair ranks as if it had at least this risk. Measured on simulated strains: 0.005 to 0.12.
_VARIANT_LEAD, _VARIANT_STAKE = 2, 0.01
_MAX_RATIO = 1000  # of expression, that is spelt out
_RANGE = ("contig", "start", "end")


def _overlaps(contig: pl.Expr, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """Whether a range overlaps the pair's own."""
    return (contig == pl.col("contig")) & (start <= pl.col("end")) & (end >= pl.col("start"))


def _side(lead: pl.Expr) -> pl.Expr:
    return pl.when(lead > 0).then(pl.lit("here")).otherwise(pl.lit("there"))


def _fit() -> pl.Expr:
    """The term of the likelihood that differs most between the two loci."""
    bases, introns, gap, fewer = (pl.col(f"{name}_lead") for name in ("bases", "introns", "mate_gap", "mismatches"))
    greatest = pl.max_horizontal(bases.abs(), introns.abs(), gap.abs())
    is_tie = (pl.col("tied_loci") > 1) & (pl.col("other_probability") > pl.col("risk"))
    is_tie |= (pl.col("tied_loci") == pl.col("loci")) & (pl.col("loci") > 1)
    return (
        pl.when(is_tie, greatest < _MIN_LEAD)
        .then(pl.format("fits {} loci equally", with_commas(pl.col("tied_loci"))))
        .when(is_tie)
        .then(pl.format("{} loci tie", with_commas(pl.col("tied_loci"))))
        .when(bases.abs() == greatest, bases * fewer > 0)
        .then(pl.format("{} fewer {}", counted(fewer.abs(), "mismatch", "mismatches"), _side(bases)))
        .when(bases.abs() == greatest)
        .then(pl.format("bases fit better {}", _side(bases)))
        .when(introns.abs() == greatest)
        .then(pl.format("splicing is likelier {}", _side(introns)))
        .when(gap.abs() == greatest)
        .then(pl.format("mates' gap fits better {}", _side(gap)))
        .when(pl.col("loci") == 1)
        .then(pl.lit("its only locus"))
    )


def _prior(prior: Prior) -> pl.Expr:
    """The prior that differs most between them, of those that the run used."""
    expression = pl.col("expression_lead") * int(prior in ("expression", "both"))
    junctions = pl.col("junction_frequency_lead") * int(prior in ("junctions", "both"))
    ratio = expression.abs().clip(0, math.log(2 * _MAX_RATIO)).exp()
    times = pl.when(ratio > _MAX_RATIO).then(pl.lit("far more")).otherwise(pl.format("{}× more", with_commas(ratio)))
    return (
        pl.when(expression.abs() >= pl.max_horizontal(junctions.abs(), _MIN_LEAD))
        .then(pl.format("{} expressed {}", times, _side(expression)))
        .when(junctions.abs() >= _MIN_LEAD)
        .then(pl.format("commoner splicing {}", _side(junctions)))
    )


def derived_columns(stored: StoredPlacement, genes: GeneNames) -> tuple[pl.Expr, ...]:
    """The genes of each place, and the `reasons`, which also tell where the verdicts have put a pair since."""
    revised = stored.revised_pairs
    now = pl.struct(
        pl.col("pair_id").replace_strict(revised["pair_id"], revised[name], default=None).alias(name) for name in _RANGE
    )
    contig, start, end = (now.struct.field(name) for name in _RANGE)
    since = pl.when(~_overlaps(contig, start, end)).then(pl.format("now at {}:{}", contig, with_commas(start)))
    clauses = [since] * bool(len(revised)) + [_fit(), _prior(stored.summary.settings.prior)]
    return genes.at(), genes.at("other_"), genes.at("old_"), reasons(*clauses)


def multiread_list(
    stored: StoredPlacement, genes: GeneNames, sample: str | None = None, sought: pl.Expr | None = None
) -> ReviewList:
    """Each pair is where the run put it. Pairs of a sample are identical if their places and mismatches agree, as those
    of PCR copies do. The `sought` pairs get rows of their own, even if they have only one locus."""
    pairs = pl.concat(stored.multireads_by_chunk(sample))
    alike: list[str | pl.Expr] = ["sample", "^(other_|old_)?(contig|start|end)$", "mismatches_lead"]
    if sought is not None:
        pairs = pl.concat([pairs, stored.pairs().filter(sought).join(pairs, "pair_id", "anti")], how="diagonal")
        alike.append(pl.when(sought).then("pair_id"))
    listed = pairs.collect()
    is_near = _overlaps(*(pl.col(f"other_{name}") for name in _RANGE))  # as within a tandem repeat
    stake = pl.when(is_near).then(minor(pl.col("risk"))).otherwise("risk")
    by_variants = (pl.col("bases_lead") > _VARIANT_LEAD) & (pl.col("mismatches_lead") <= 0)
    stake = pl.max_horizontal(stake, _VARIANT_STAKE * by_variants.fill_null(False))
    groups, pair_ids = gathered(listed.with_columns(count=1, stake=stake), alike), listed["pair_id"]
    rows = listed[groups.rows["index"]].with_columns(groups.rows.drop("index"))

    def members(some: pl.DataFrame) -> pl.DataFrame:
        shown = pair_ids.is_in(some["pair_id"].implode()).arg_true().to_numpy()
        return stored.multiread_places(pair_ids.gather(groups.beside(shown)["index"]).to_numpy())

    return ReviewList(PLACEMENTS, rows, derived_columns(stored, genes), members)
