"""BED and genePred, which give a transcript in one line, 0-based and half-open."""

import polars as pl

from flatengine.annotation.biotypes import rna_class
from flatengine.annotation.model import exons_of
from flatengine.annotation.text_tables import NUMBER, NUMBERS, STRAND, TEXT, RowLayout, TextTable

_GENE_PRED = TEXT * 2 + STRAND + NUMBER * 5 + NUMBERS * 2
_CODING = ("coding_start", "coding_end")
_GENE_PRED_COLUMNS = (
    "transcript",
    "contig",
    "strand",
    "start",
    "end",
    *_CODING,
    "exon_count",
    "exon_starts",
    "exon_ends",
)
_BED_COLUMNS = ("contig", "start", "end", "transcript", "score", "strand")

BED12 = RowLayout(
    "BED12",
    TEXT + NUMBER * 2 + TEXT * 2 + STRAND + NUMBER * 2 + TEXT + NUMBER + NUMBERS * 2,
    (*_BED_COLUMNS, *_CODING, "colour", "exon_count", "exon_sizes", "exon_starts"),
)
BED6 = RowLayout("BED6", f"{TEXT}{NUMBER * 2}(({TEXT}){{0,2}}$|{TEXT * 2}{STRAND})", _BED_COLUMNS)
LAYOUTS = (
    RowLayout(
        "genePred", _GENE_PRED + NUMBER + TEXT + "(none|unk|incmpl|cmpl)", (*_GENE_PRED_COLUMNS, "score", "gene")
    ),
    RowLayout("genePred", _GENE_PRED, _GENE_PRED_COLUMNS),
    RowLayout("refGene", TEXT + _GENE_PRED + NUMBER + TEXT, ("bin", *_GENE_PRED_COLUMNS, "score", "gene")),
    RowLayout("refFlat", TEXT + _GENE_PRED, ("gene", *_GENE_PRED_COLUMNS)),
    BED12,
    BED6,
)


def with_exons(table: TextTable, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows of BED12 or genePred with their positions checked and 1-based, and their exons as lists."""
    rows = table.whole_numbers(table.with_ranges(rows, 1), *_CODING, "exon_count")
    lists = pl.col("exon_starts", "exon_sizes" if table.layout is BED12 else "exon_ends")
    numbers = pl.element().str.strip_chars().cast(pl.Int64, strict=False)
    rows = rows.with_columns(lists.str.strip_chars(",").str.split(",").list.eval(numbers))
    complete = (lists.list.len() == pl.col("exon_count")) & (lists.list.drop_nulls().list.len() == lists.list.len())
    table.require(rows, pl.all_horizontal(complete), "the lists do not hold {exon_count} exons")
    starts = pl.col("exon_starts")
    if table.layout is BED12:
        starts += pl.col("start") - 1
        rows = rows.with_columns(exon_ends=starts + pl.col("exon_sizes"))
    rows = rows.with_columns(exon_starts=starts + 1)
    exons = exons_of(rows.with_columns(first="start", last="end"))
    follows = (pl.col("row") != pl.col("row").shift()) | (pl.col("start") > pl.col("end").shift())
    inside = (pl.col("first") <= pl.col("start")) & pl.col("end").is_between(pl.col("start") - 1, pl.col("last"))
    table.require(exons, follows.fill_null(True) & inside, "exons are out of order, or outside the start and end")
    return rows


def ucsc_transcripts(table: TextTable, rows: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("transcript")
    name = pl.when(name.is_in(["", "."]).not_()).then(name).otherwise(pl.format("{}:{}-{}", "contig", "start", "end"))
    if table.layout is BED6:
        return table.with_ranges(rows, 1).with_columns(
            transcript=name,
            gene=name,
            biotype=rna_class(name).fill_null("repeat"),
            exon_starts=pl.concat_list("start"),
            exon_ends=pl.concat_list("end"),
        )
    gene = pl.col("gene") if "gene" in rows.columns else pl.lit(None, pl.String)
    coding = pl.col("coding_start") < pl.col("coding_end")
    named_class = pl.coalesce(rna_class(gene), rna_class(name))
    # Host genes are named after their miRNAs, but are spliced.
    noncoding = pl.when(pl.col("exon_count") == 1).then(named_class).fill_null("transcript")
    return with_exons(table, rows).with_columns(
        transcript=name,
        gene=pl.when(gene != name, gene != "").then(gene),
        biotype=pl.when(coding).then(pl.lit("protein_coding")).otherwise(noncoding),
        coding_start=pl.when(coding).then(pl.col("coding_start") + 1),
        coding_end=pl.when(coding).then("coding_end"),
    )
