"""What each reference sequence is: a locus of its own, or a known RNA that repeats a locus of another."""

import polars as pl

from flatengine.annotation.biotypes import rna_class
from flatengine.annotation.labels.copies import MAX_KNOWN_RNA_LENGTH, MAX_MATURE_LENGTH
from flatengine.annotation.labels.features import FEATURES, Features
from flatengine.annotation.labels.transcripts import bare_name

IS_SMALL_RNA = pl.col("feature").is_in(["miRNA", "tRNA", "rRNA"])
# Bases. A longer sequence of the genome is not taken for a miRNA or tRNA, whatever its name. A guess.
_MAX_HAIRPIN_LENGTH = 1000


def describe_sequences(contigs: pl.DataFrame, transcripts: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """`feature gene gene_name mature precedence` for each of the `contigs`, of which the genome's come first.

    The labels are those of the annotated transcript of that `name`, else what the sequence's name or its file's
    suggests. Equal hits of a read are one locus, which is shown on the sequence of the lowest `precedence`: 0 for a
    locus of its own, then known RNAs by class and reference, those that another holds whole, and mature miRNAs.
    """
    contig, reference, length = pl.col("contig"), pl.col("reference"), pl.col("length")
    genomic = reference == pl.first("reference")
    sequences = contigs.with_row_index("number").with_columns(name=pl.when(~genomic).then(bare_name(contig)))
    suggested = pl.coalesce(rna_class(contig), rna_class(reference)).cast(FEATURES)
    longest = pl.when(suggested == "rRNA").then(MAX_KNOWN_RNA_LENGTH).otherwise(_MAX_HAIRPIN_LENGTH)
    sequences = sequences.join(transcripts, "name", "left", maintain_order="left").with_columns(
        feature=pl.coalesce("feature", pl.when(~genomic | (length <= longest)).then(suggested))
    )
    held = pl.col("number").cast(pl.Int64).is_in(copies["copy"].implode()).alias("held")
    short = length <= MAX_MATURE_LENGTH
    rank = pl.col("feature").fill_null("none").to_physical()
    order = pl.struct(short.alias("short"), held, rank, reference.rle_id()).rank("dense")
    return sequences.select(
        "feature",
        pl.when(pl.col("feature").is_not_null()).then(pl.col("gene", "gene_name").fill_null(contig)),
        mature=(pl.col("feature") == "miRNA").fill_null(False) & short,
        precedence=pl.when((IS_SMALL_RNA | held) & (short | ~genomic)).then(order).otherwise(0),
    )


def _stem(name: pl.Expr) -> pl.Expr:
    """What the names of a mature miRNA and its hairpin share: hsa-miR-16-5p and hsa-mir-16-1 begin alike."""
    return name.str.to_lowercase().str.replace(r"(\.\d+)?([-_][35]p)?\*?$", "").str.replace_all("_", "-") + "-"


def located_rnas(contigs: pl.DataFrame, sequences: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """The known small RNAs as features of the longer sequences that hold them, by those sequences' numbers.

    One is `in_hairpin` if that sequence is a hairpin, or if a hairpin lies around it there. Of identical ones, a
    hairpin has the one that is named after it, else the first.
    """
    own, host = (contigs[copies[column]] for column in ("copy", "host"))
    on_hairpin = (sequences["feature"].gather(copies["host"]) == "miRNA").fill_null(False)
    rnas = copies.rename({"host": "contig"}).hstack(sequences[copies["copy"]])
    rnas = rnas.with_columns(name=own["contig"], hairpin=pl.when(on_hairpin).then(host["contig"]))
    rnas = rnas.filter(IS_SMALL_RNA, host["length"] > own["length"], ~on_hairpin | (copies["strand"] == "+"))
    around = Features(rnas.filter(pl.col("feature") == "miRNA", ~pl.col("mature"))).best(rnas)
    holder = around.select(pl.when("sense", pl.col("misfit") == 0).then("name")).to_series()
    rnas = rnas.with_columns(hairpin=pl.coalesce("hairpin", holder))
    is_namesake = _stem(pl.col("hairpin")).str.starts_with(_stem(pl.col("name"))).fill_null(False)
    locus = "contig", "start", "end", "strand"
    rnas = rnas.sort(~is_namesake, "copy").unique(locus, keep="first", maintain_order=True)
    return rnas.select(*locus, "feature", "gene", "gene_name", "mature", in_hairpin=pl.col("hairpin").is_not_null())
