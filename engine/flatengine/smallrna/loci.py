"""Clusters of small RNAs, each with its major RNA, strand share and length profile."""

import polars as pl
import polars.selectors as cs

from flatengine.annotation.labels.features import LABELS
from flatengine.smallrna.sharing import with_loci

_MIN_LENGTH, _MAX_LENGTH = 18, 30  # bases: the lengths that have a column of their own
_MIN_STRAND_SHARE = 0.8  # of a locus's reads, on one strand, for the locus to be given that strand. A guess.
_reads = pl.col("reads")


def with_locus_names(hits: pl.DataFrame, genome_reference: str) -> pl.DataFrame:
    """The rows of `shared_hits` with the name of their `locus`, such as Chr1:101-250."""
    hits = with_loci(hits)
    span = pl.format("{}:{}-{}", pl.first("contig"), pl.min("start"), pl.max("end"))
    reference = pl.first("reference")
    name = pl.when(reference == genome_reference).then(span).otherwise(reference + ":" + span)
    return hits.join(hits.group_by("cluster").agg(locus=name), "cluster", maintain_order="left")


def _length_profiles(hits: pl.DataFrame) -> pl.DataFrame:
    length = pl.col("sequence").str.len_bytes().clip(_MIN_LENGTH - 1, _MAX_LENGTH + 1).alias("length")
    names = {each: f"reads_{each}" for each in range(_MIN_LENGTH, _MAX_LENGTH + 1)}
    names = {_MIN_LENGTH - 1: "reads_shorter", **names, _MAX_LENGTH + 1: "reads_longer"}
    sums = ((_reads * (pl.col("length") == each)).sum().alias(name) for each, name in names.items())
    return hits.group_by("cluster", length).agg(_reads.sum()).group_by("cluster").agg(sums)


def _major_rnas(hits: pl.DataFrame) -> pl.DataFrame:
    """Each locus's commonest sequence, with its labels."""
    sequences = hits.group_by("cluster", "sequence", "strand").agg(_reads.sum().round(6), pl.first(*LABELS))
    majors = sequences.sort(-_reads, "sequence", "strand").unique("cluster", keep="first")
    return majors.select("cluster", *LABELS, major_rna="sequence", major_strand="strand", major_reads=_reads)


def describe_loci(hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each locus of `with_locus_names`, over all libraries, in order of position."""
    loci = hits.group_by("cluster").agg(
        pl.first("locus", "reference", "contig"),
        pl.min("start"),
        pl.max("end"),
        cs.by_name("reads", "molecules", require_all=False).sum(),
        unique_reads=(_reads * pl.col("unique")).sum(),
        non_exact_reads=(_reads * ~pl.col("exact")).sum(),
        sequences=pl.col("sequence").n_unique(),
        plus_share=(_reads * (pl.col("strand") == "+")).sum() / _reads.sum(),
    )
    share = pl.col("plus_share").round(3)
    is_plus, is_minus = share >= _MIN_STRAND_SHARE, share <= round(1 - _MIN_STRAND_SHARE, 3)
    strand = pl.when(is_plus).then(pl.lit("+")).when(is_minus).then(pl.lit("-"))
    loci = loci.with_columns(strand=strand.otherwise(pl.lit(".")))
    loci = loci.join(_major_rnas(hits), "cluster").join(_length_profiles(hits), "cluster")
    return loci.sort("cluster").drop("cluster").with_columns(pl.col(pl.Float64).round(3))
