"""Hits in the columns in which both jobs give the reads of a region."""

import numpy as np
import polars as pl

from flatengine.matcher.stored.edits import edit_table
from flatengine.tables.alignments import ALIGNMENTS, EDIT
from flatengine.tables.lists import as_lists

_is_minus = pl.col("strand") == "-"


def _on_plus_strand(bases: pl.Expr) -> pl.Expr:
    complement = bases.str.replace_many(list("ACGT"), list("TGCA"))
    return pl.when(_is_minus).then(complement.str.reverse()).otherwise(bases)


def _plus_strand_edits(hits: pl.DataFrame) -> pl.Series:
    """As in a CIGAR, neighbouring bases that are inserted or deleted make one edit, with their first flow."""
    kind, length, offset = pl.col("kind"), pl.col("length"), pl.col("offset")
    in_read = length * (kind != "deletion")
    in_genome = length * ((kind == "deletion") | (kind == "mismatch"))
    continues = (pl.col("row").diff() == 0) & (kind == kind.shift()) & (offset == (offset + in_read).shift())
    is_first = ~(continues & (kind != "mismatch")).fill_null(False)
    runs = edit_table(hits["edits"]).group_by(is_first.cum_sum().alias("run"), maintain_order=True)
    edits = runs.agg(
        pl.first("row", "kind", "offset"),
        length.sum(),
        pl.min("flow"),
        reference=pl.col("matched_base").cast(pl.String).str.join(""),
    )

    loci = hits.select("start", "end", "strand", read_length=pl.col("called").str.len_bytes())
    gained = in_genome - in_read
    genome_offset = offset + gained.cum_sum().over("row") - gained  # from the hit's 5' end
    from_end = pl.col("end") + 1 - genome_offset - in_genome
    edits = edits.hstack(loci[edits["row"]]).with_columns(
        position=pl.when(_is_minus).then(from_end).otherwise(pl.col("start") + genome_offset),
        offset=pl.when(_is_minus).then(pl.col("read_length") - offset - in_read).otherwise(offset),
        reference=_on_plus_strand(pl.col("reference")).replace("", None),
        order=pl.col("run").cast(pl.Int64) * (1 - 2 * _is_minus),
    )
    fields = edits.sort("row", "order").select(pl.col(name).cast(dtype) for name, dtype in EDIT.to_schema().items())
    return as_lists(fields.to_struct(), np.bincount(edits["row"], minlength=len(hits)))


def as_alignments(hits: pl.DataFrame) -> pl.DataFrame:
    rows = hits.with_columns(
        sample="library", mate=None, bases=_on_plus_strand(pl.col("called")), edits=_plus_strand_edits(hits)
    )
    return rows.select(ALIGNMENTS.names()).cast(ALIGNMENTS)
