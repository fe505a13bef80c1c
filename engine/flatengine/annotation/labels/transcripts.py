"""Hits on transcripts, lifted over to the genome so that one locus is not counted twice."""

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation

_LOCUS = ("read_id", "contig", "strand")


def bare_name(name: pl.Expr) -> pl.Expr:
    """A FASTA name as an annotation would have it: GENCODE adds fields after a bar, Ensembl a version."""
    return name.cast(pl.String).str.replace(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)(\.\d+)?(\|.*)?$", "$1")


def transcript_names(annotation: Annotation) -> pl.DataFrame:
    """Each `name` that a transcript may have in a FASTA file, with its `row`."""
    transcripts = annotation.transcripts.with_row_index("row")
    names = (transcripts.select("row", name=bare_name(pl.col(name))) for name in ("transcript", "transcript_name"))
    return pl.concat(names).unique(maintain_order=True)


class TranscriptLiftover:
    """Lifts ranges on annotated transcripts over to the genome."""

    def __init__(self, annotation: Annotation, genome_reference: str) -> None:
        self._genome_reference = genome_reference
        # All exons lie end to end on one axis, in the genome's direction.
        exons = annotation.exons.with_columns(length=pl.col("end") - pl.col("start") + 1)
        exons = exons.with_columns(offset=pl.col("length").cum_sum() - pl.col("length"))
        self._offsets, self._starts = exons["offset"].to_numpy(), exons["start"].to_numpy()
        transcripts = exons.group_by("row").agg(
            pl.first("offset"), pl.sum("length"), home=pl.first("contig"), minus=pl.first("strand") == "-"
        )
        self._transcripts = transcript_names(annotation).join(transcripts, "row", maintain_order="left")

    def _on_genome(self, hits: pl.DataFrame) -> pl.DataFrame:
        hits = hits.join(
            self._transcripts, left_on=bare_name(pl.col("contig")), right_on="name", maintain_order="left_right"
        )
        length, minus = pl.col("length"), pl.col("minus")
        start, end = (
            pl.col("start").clip(1, length),
            pl.col("end").clip(1, length),
        )  # a poly-A tail is not in the genome
        on_axis = hits.filter(pl.col("start") <= length).with_columns(
            contig="home",
            strand=pl.when((pl.col("strand") == "-") ^ minus).then(pl.lit("-")).otherwise(pl.lit("+")),
            start=pl.col("offset") + pl.when(minus).then(length - end).otherwise(start - 1),
            end=pl.col("offset") + pl.when(minus).then(length - start).otherwise(end - 1),
        )
        positions = on_axis.select("start", "end").to_numpy()
        exons = self._offsets.searchsorted(positions, "right") - 1
        starts, ends = (self._starts[exons] + positions - self._offsets[exons]).T
        return on_axis.select("hit", *_LOCUS).with_columns(start=starts, end=ends, spliced=exons[:, 0] != exons[:, 1])

    def repeated(self, hits: pl.DataFrame) -> pl.Series:
        """Whether each hit is on a transcript, at a locus that its read has on the genome or an earlier isoform."""
        hits = hits.with_row_index("hit").select(
            "hit",
            "read_id",
            pl.col("contig", "strand").cast(pl.String),
            pl.col("start", "end").cast(pl.Int64),
            genomic=pl.col("reference").cast(pl.String) == self._genome_reference,
        )
        lifted = self._on_genome(hits.filter(~pl.col("genomic")))
        # Overlap is enough, since a transcript's sequence may differ from the genome's by a few bases.
        pairs = lifted.filter(~pl.col("spliced")).join(hits.filter("genomic"), _LOCUS)
        on_genome = pairs.filter(pl.col("start") <= pl.col("end_right"), pl.col("start_right") <= pl.col("end"))
        on_isoform = lifted.filter(pl.col("hit") > pl.min("hit").over(*_LOCUS, "start", "end"))
        repeated = np.zeros(len(hits), bool)
        repeated[on_genome["hit"].to_numpy()] = repeated[on_isoform["hit"].to_numpy()] = True
        return pl.Series("repeated", repeated)
