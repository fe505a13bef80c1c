"""The table of genes or small RNAs with their counts, for every panel that shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from flatengine.comparison.expression.abundances import Abundances
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.panels.formats import position_text
from flatgui.widgets.table.columns import Column, Filter

MAX_SAMPLES = 24  # that get columns of their own; the exports of whole runs have all
NO_ANNOTATION = "No genes to count", "Add an annotation in the Data panel, and place the reads again."


def rate_word(abundances: Abundances) -> str:
    return "per million" if abundances.lengths is None else "TPM"


def naming_columns(abundances: Abundances) -> list[Column]:
    """The ID is in view only where the names do not tell enough."""
    features, noun = abundances.features, abundances.noun.capitalize()
    names = features["gene_name"] if "gene_name" in features.columns else pl.Series([None])
    has_names = bool(names.count()) and not names.eq_missing(features["id"]).all()
    return [
        *[Column("gene_name", "Gene" if noun == "Gene" else "Name", is_name=True)] * has_names,
        Column(
            "id",
            "ID" if has_names else noun,
            sequence=noun == "Sequence",
            hidden=has_names
            and not names.has_nulls()
            and (noun == "Gene" or (noun != "Sequence" and names.is_unique().all())),
            is_name=True,
        ),
    ]


def describing_columns(abundances: Abundances, samples: Sequence[str]) -> list[Column]:
    rate, is_gene = rate_word(abundances), abundances.noun == "gene"
    named = [f"{name} " * (len(samples) > 1) for name in samples]
    return [
        Column("feature", "Class", optional=True, default="none"),
        Column(
            "multiread_share",
            "Multireads",
            "The part of its reads that also fit elsewhere, and are counted here by their probabilities.",
            ".0%",
        ),
        Column("shared_with", "Shared with", f"The other {abundances.nouns} that those reads fit.", optional=True),
        Column("biotype", "Biotype", hidden=True, optional=True),
        Column("major_rna", "Main RNA", "Its most abundant sequence.", sequence=True, optional=True),
        Column("contig", "Place", from_row=lambda row: position_text(row["contig"], row["start"]), hidden=True),
        Column("length", "Length", "Of its exons together." * is_gene, hidden=True),
        *(
            Column(f"{name} count", f"{title}count" if title else "Count", f"Reads in {name}.")
            for name, title in zip(samples, named, strict=True)
        ),
        *(
            Column(f"{name} {rate}", f"{title}{rate}", f"In {name}." + " Transcripts per million." * is_gene, ",.1f")
            for name, title in zip(samples, named, strict=True)
        ),
    ]


def count_table(abundances: Abundances) -> tuple[list[Column], pl.DataFrame]:
    """Without any comparison: the most abundant first."""
    samples = abundances.samples[:MAX_SAMPLES]
    rows = abundances.table(samples).with_columns(total=abundances.counts.sum(axis=1))
    total = Column("total", "Count", "Its reads in all samples.", hidden=len(samples) == 1)
    columns = [*naming_columns(abundances), total, *describing_columns(abundances, samples)]
    return columns, rows.sort("total", descending=True, maintain_order=True)


def search_filter(target: Target, rows: pl.DataFrame) -> Filter | None:
    if target.gene_id and target.gene_id in rows["id"]:
        return Filter(target.gene or target.gene_id, pl.col("id") == target.gene_id)
    if target.locus and "start" in rows.columns:
        return Filter(target.gene or str(target.locus), target.locus.overlaps)
    return Filter(target.name, target.names_feature) if target.name else None


def target_of(row: Mapping[str, Any], noun: str) -> Target:
    """Under which another panel shows a row's reads."""
    if noun == "sequence":
        return Target(sequence=row["id"])
    if row.get("contig") is None:
        return Target(name=row["id"])
    locus = Locus(row["contig"], row["start"], row["end"])
    if noun != "gene":
        return Target(locus)
    return Target(locus, row["gene_name"] or row["id"], gene_id=row["id"], job=Kind.PLACE)
