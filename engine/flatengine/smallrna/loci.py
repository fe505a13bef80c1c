"""Clusters of small RNAs, each with its major RNA, strand share and length profile."""

import polars as pl
import polars.selectors as cs

from flatengine.annotation.labels.features import LABELS
from flatengine.smallrna.sharing import with_loci

_SHORTEST, _LONGEST = 18, 30  # the lengths that have a column of their own
_STRANDED = 0.8
_reads = pl.col("reads")


def with_locus_names(hits: pl.DataFrame, genome_reference: str) -> pl.DataFrame:
    """Shared hits with their `locus`, such as Chr1:101-250."""
    hits = with_loci(hits)
    place = pl.format("{}:{}-{}", pl.first("contig"), pl.min("start"), pl.max("end"))
    reference = pl.first("reference")
    name = pl.when(reference == genome_reference).then(place).otherwise(reference + ":" + place)
    return hits.join(hits.group_by("cluster").agg(locus=name), "cluster", maintain_order="left")


def _length_profiles(hits: pl.DataFrame) -> pl.DataFrame:
    length = pl.col("sequence").str.len_bytes().clip(_SHORTEST - 1, _LONGEST + 1).alias("length")
    names = {each: f"reads_{each}" for each in range(_SHORTEST, _LONGEST + 1)}
    names = {_SHORTEST - 1: "reads_shorter", **names, _LONGEST + 1: "reads_longer"}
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
    strand = pl.when(share >= _STRANDED).then(pl.lit("+")).when(share <= round(1 - _STRANDED, 3)).then(pl.lit("-"))
    loci = loci.with_columns(strand=strand.otherwise(pl.lit(".")))
    loci = loci.join(_major_rnas(hits), "cluster").join(_length_profiles(hits), "cluster")
    return loci.sort("cluster").drop("cluster").with_columns(pl.col(pl.Float64).round(3))
