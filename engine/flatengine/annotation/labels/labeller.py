"""What each hit lies in, and whether on the same strand."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.biotypes import feature_class
from flatengine.annotation.labels.copies import MAX_MATURE_LENGTH
from flatengine.annotation.labels.features import FEATURES, LABELS, LENGTH, Features
from flatengine.annotation.labels.known import IS_SMALL_RNA, describe_sequences, located_rnas
from flatengine.annotation.labels.transcripts import transcript_names
from flatengine.annotation.model import Annotation
from flatengine.core.arrays import IntArray

_MAX_ISOMIR_MISFIT = (
    6  # bases by which an isomiR's ends may differ from the mature miRNA's. A guess: three at each end.
)
# Bases of a read that counts as miRNA where only a hairpin is annotated. A guess: those of 24 are mostly siRNAs.
_MIRNA_LENGTHS = 20, 23

_feature = pl.col("feature")
_is_isomir = pl.col("mature") & pl.col("sense") & (pl.col("misfit") <= _MAX_ISOMIR_MISFIT)
_COLUMNS = (*LABELS, "is_mirna")
SMALL_RNAS = pl.Schema(
    [
        ("number", pl.UInt32),
        ("start", pl.Int64),
        ("end", pl.Int64),
        ("strand", pl.String),
        ("feature", FEATURES),
        ("mature", pl.Boolean),
    ]
)


def _by_distinct(column: pl.Series, rule: pl.Expr) -> pl.Series:
    """`rule` of a column that has few distinct values."""
    distinct = column.unique()
    return column.replace_strict(distinct, distinct.to_frame().select(rule).to_series(), return_dtype=pl.String)


def _transcript_labels(transcripts: pl.DataFrame) -> pl.DataFrame:
    """A mature miRNA goes by its own name, so that the two arms of a hairpin are counted apart."""
    features = _by_distinct(transcripts["biotype"], feature_class(pl.col("biotype"))).cast(FEATURES).alias("feature")
    mature = (_feature == "miRNA") & (LENGTH <= MAX_MATURE_LENGTH)
    names = pl.when(mature).then("transcript_name").otherwise("gene_name")
    return transcripts.with_columns(features).select("feature", "gene", gene_name=names, mature=mature)


def _annotated_features(annotation: Annotation, exons: pl.DataFrame) -> Features:
    """A hairpin is `bare` if no mature miRNA is annotated in it."""
    introns = annotation.introns.with_columns(feature=pl.lit("intron", FEATURES), mature=False).select(exons.columns)
    features = pl.concat([exons.unique(maintain_order=True), introns]).with_row_index("row")
    mirnas = features.filter(_feature == "miRNA")
    with_mature = Features(mirnas.filter(~pl.col("mature"))).best(mirnas.filter("mature"))["row"]
    bare = (_feature == "miRNA") & ~pl.col("mature") & ~pl.col("row").is_in(with_mature.drop_nulls().implode())
    return Features(features.with_columns(bare=bare).drop("row"))


def _small_rnas(exons: pl.DataFrame, genome_contigs: pl.Series, sequences: pl.DataFrame) -> pl.DataFrame:
    """The annotated ones, and the sequences that are one as a whole. `sequences` have their `length`."""
    numbers = genome_contigs.to_frame().with_row_index("number")
    annotated = exons.filter(IS_SMALL_RNA).cast({"contig": pl.String}).join(numbers, "contig", maintain_order="left")
    whole = (
        sequences.with_row_index("number").filter(IS_SMALL_RNA).with_columns(start=1, end="length", strand=pl.lit("+"))
    )
    return pl.concat(part.select(SMALL_RNAS.names()).cast(SMALL_RNAS) for part in (annotated, whole))


def _replaced(labels: pl.DataFrame, others: pl.DataFrame, where: pl.Series) -> pl.DataFrame:
    return labels.select(pl.when(where).then(others[name]).otherwise(name).alias(name) for name in _COLUMNS)


class Labeller:
    """`contigs` has the `reference contig length` of every sequence, the genome's first; `copies` is `find_copies`."""

    def __init__(self, annotation: Annotation | None, contigs: pl.DataFrame, copies: pl.DataFrame) -> None:
        annotation = annotation or Annotation.empty()
        labels = _transcript_labels(annotation.transcripts)
        names = transcript_names(annotation).unique("name", keep="first")
        by_name = labels[names["row"]].drop("mature").with_columns(names["name"])
        self.sequences = describe_sequences(contigs, by_name, copies)
        self._genome_contigs = (contigs["reference"] == contigs["reference"][0]).sum()
        exons = annotation.exons.select("contig", "start", "end", "strand").hstack(labels[annotation.exons["row"]])
        genome_contigs = contigs["contig"].head(self._genome_contigs)
        self.small_rnas = _small_rnas(exons, genome_contigs, self.sequences.with_columns(contigs["length"]))
        self._annotated = _annotated_features(annotation, exons)
        located = located_rnas(contigs, self.sequences, copies)
        self._located = Features(located) if len(located) else None

    def precedences(self, numbers: IntArray, is_reverse: NDArray[np.bool_]) -> IntArray:
        """For hits on these sequences, as `describe_sequences` has it, but that antisense to a known RNA comes last:
        two hairpins may be the two strands of one locus, as the fly's mir-307a and mir-307b are."""
        own = self.sequences["precedence"].to_numpy().astype(np.int64)
        is_rna = self.sequences.select(IS_SMALL_RNA.fill_null(False)).to_series().to_numpy()
        return own[numbers] + (own.max() + 1) * (is_reverse & is_rna[numbers])

    def label(self, hits: pl.DataFrame) -> pl.DataFrame:
        """The LABELS of each hit, and whether it `is_mirna`: a read of an annotated miRNA, or of one in its hairpin.

        Hits have `read_id`, `score`, a locus, and the `number` of their sequence. Those of a read must come together.
        """
        genomic = pl.col("number") < self._genome_contigs
        found = self._annotated.best(hits.with_columns(pl.when(genomic).then("contig")))
        in_bare_hairpin = pl.col("bare") & pl.col("sense") & (pl.col("misfit") == 0)
        has_mirna_length = hits.select(LENGTH.is_between(*_MIRNA_LENGTHS)).to_series()
        labels = found.select(*LABELS, is_mirna=_is_isomir | in_bare_hairpin & has_mirna_length)
        if self.sequences["feature"].is_not_null().any():
            labels = self._with_known_rnas(hits, labels)
        return labels.with_columns(_feature.fill_null("none"), pl.col("is_mirna").fill_null(False))

    def _with_known_rnas(self, hits: pl.DataFrame, annotated: pl.DataFrame) -> pl.DataFrame:
        """Outside annotated small RNAs, a hit is labelled by a known RNA that lies whole at its locus, else by the one
        that it is on, else by one that has the same sequence."""
        sense = pl.when(_feature.is_not_null()).then(hits["strand"] == "+")
        own = self.sequences[hits["number"]].with_columns(sense=sense, is_mirna=False)
        unannotated = annotated.select(~IS_SMALL_RNA.fill_null(False)).to_series()
        labels = _replaced(annotated, own, annotated["feature"].is_null())
        if self._located:
            located = self._located.best(hits.with_columns(contig="number"))
            located = located.with_columns(is_mirna=_is_isomir & pl.col("in_hairpin"))
            fits = located.select(~pl.col("mature") | _is_isomir | pl.col("in_hairpin") & pl.col("sense")).to_series()
            labels = _replaced(labels, located, unannotated & fits)
        # Hits of a read have one score and length just where they have one sequence.
        matches = hits.select("read_id", "score", "start", length=LENGTH)
        known = matches.hstack(labels).filter(own.select(IS_SMALL_RNA).to_series())
        known = known.sort("feature", ~pl.col("sense"), ~pl.col("is_mirna"), "start", maintain_order=True)
        match = "read_id", "score", "length"
        of_same_sequence = matches.join(known.unique(match, keep="first"), match, "left", maintain_order="left")
        lacks_class = labels.select(~IS_SMALL_RNA.fill_null(False)).to_series()
        return _replaced(
            labels,
            of_same_sequence.with_columns(is_mirna=False),
            lacks_class & of_same_sequence["feature"].is_not_null(),
        )
