"""`flatgui place` against simulated truth and on public reads: accuracy, calibration, the three models, gene counts."""

import re

import numpy as np
import polars as pl
import pysam

from flatengine.annotation.reading import read_annotation
from flatengine.core.jobs import finish
from tests.benchmarks.running import (
    ANNOTATION,
    CHROMOSOME,
    DATA,
    flatgui,
    race,
    report,
    report_tenths,
    subfolder,
    timed,
    yardstick,
)

_HUMAN = DATA / "rna" / "human-chr1"
SETS = {
    "pairs": (CHROMOSOME, ANNOTATION, "--pairs", 1_000_000),
    "long": (
        _HUMAN / "genome.fa.gz",
        _HUMAN / "annotation.gtf",
        "--pairs",
        100_000,
        "--length",
        100,
        "--fragment",
        300,
        50,
    ),
    "overlapping": (CHROMOSOME, ANNOTATION, "--pairs", 200_000, "--length", 150, "--fragment", 170, 50),
    "wild": (
        *(CHROMOSOME, ANNOTATION, "--pairs", 300_000, "--length", 100, "--fragment", 300, 50),
        *("--variants", 0.01, "--duplicates", 0.3, "--genomic", 0.03, "--unspliced", 0.15),
    ),
}
_MATES = "reads_1.fq", "reads_2.fq"
_PARALOGUE_SHARE = 0.1  # of a gene's pairs that STAR calls multireads


def _place(folder, *arguments, genome="genome.fa"):
    timed(flatgui("place", genome, *arguments, "-o", "placed.bam", "--junctions", "placed.tsv"), folder)


def _scores(folder):
    return yardstick(
        "score_pairs.py", folder / "reads.truth.tsv", folder / "placed.bam", "--junctions", folder / "placed.tsv"
    )[0]


def _table(path, **options):
    return pl.read_csv(
        path, separator="\t", infer_schema_length=None, schema_overrides={"contig": pl.String}, **options
    )


def _true_blocks(folder):
    """read mate contig start end, 0-based and half-open, in the order of the file."""
    blocks = _table(folder / "reads.truth.tsv").with_columns(pl.col("blocks").str.split(",")).explode("blocks")
    edges = pl.col("blocks").str.split_exact("-", 1).struct.rename_fields(["start", "end"])
    return blocks.with_columns(edges).unnest("blocks").cast({"start": int, "end": int}).drop_nulls("contig")


def calibration(folder):
    """A mate is right if it overlaps its origin. Doubtful junctions are written too, so that every tenth is seen."""
    _place(folder, *_MATES, "--min-junction-probability", 0.05)
    blocks = _true_blocks(folder)
    rows = [
        (r.query_name, 1 + r.is_read2, r.reference_name, r.reference_start, r.reference_end, r.get_tag("XP"))
        for r in pysam.AlignmentFile(folder / "placed.bam")
        if not r.is_unmapped
    ]
    placed = pl.DataFrame(rows, ["read", "mate", "at", "first", "last", "probability"], orient="row")
    overlaps = (
        (pl.col("at") == pl.col("contig")) & (pl.col("first") < pl.col("end")) & (pl.col("start") < pl.col("last"))
    )
    mates = placed.join(blocks, ["read", "mate"], "left").group_by("read", "mate")
    report_tenths(f"{folder.name}, placements", mates.agg(pl.first("probability"), right=overlaps.any()))
    introns = blocks.select(
        "contig", start=pl.col("end") + 1, end=pl.col("start").shift(-1).over("read", "mate"), right=True
    )
    called = _table(folder / "placed.tsv").join(introns.unique(), ["contig", "start", "end"], "left").fill_null(False)
    report_tenths(f"{folder.name}, junctions", called)


def models(folder):
    for prior in ("none", "expression", "junctions", "both"):
        _place(folder, *_MATES, "--prior", prior)
        report(f"{folder.name}, --prior {prior}", **_scores(folder))


def from_bam(folder):
    _place(folder, "star.bam")
    moves = re.search(r"multireads +(.*moved.*)", (folder / "log.txt").read_text())[1]
    report(f"{folder.name}, from STAR's BAM", multireads=moves, **_scores(folder))


def _feature_counts(folder, bam, *options):
    timed(f"featureCounts -p --countReadPairs -F SAF -a genes.saf -o counted.tsv {' '.join(options)} {bam}", folder)
    return _table(folder / "counted.tsv", comment_prefix="#").select(gene="Geneid", count=pl.nth(-1).cast(float))


def _write_true_alignments(folder):
    length, gap = pl.col("end") - pl.col("start"), pl.col("start").shift(-1) - pl.col("end")
    cigar = (pl.format("{}M", length) + pl.format("{}N", gap).fill_null("")).str.join("")
    mates = (
        _true_blocks(folder)
        .group_by("read", "mate", "contig", maintain_order=True)
        .agg(pl.first("start") + 1, cigar=cigar)
    )
    lines = mates.select(
        "read", pl.col("mate") * 64 + 3, "contig", "start", pl.lit(60).alias("quality"), "cigar"
    ).with_columns(
        mate_contig=pl.lit("="),
        mate_start=pl.col("start").reverse().over("read"),
        size=0,
        bases=pl.lit("*"),
        qualities=pl.lit("*"),
    )
    header = str(pysam.AlignmentFile(folder / "star.bam").header).replace("SO:coordinate", "SO:unsorted")
    (folder / "true.sam").write_text(header + lines.write_csv(separator="\t", include_header=False))


def paralogues(folder, annotation):
    """The truth is what featureCounts makes of the true alignments, so its own rules are never held against it.

    FlatGUI shares out the pairs that featureCounts drops for touching two genes, which counts as FlatGUI's error.
    """
    exons = finish(read_annotation(annotation)).gene_exons
    exons.select(GeneID="gene", Chr="contig", Start="start", End="end", Strand="strand").write_csv(
        folder / "genes.saf", separator="\t"
    )
    _write_true_alignments(folder)
    _place(folder, *_MATES, "--annotation", annotation, "--gene-counts", "genes.tsv")
    counts = {
        "true": _feature_counts(folder, "true.sam"),
        "flatgui": _table(folder / "genes.tsv").select("gene", count=pl.nth(-1).cast(float)),
        "featurecounts_on_flatgui": _feature_counts(folder, "placed.bam"),
        "featurecounts_on_star": _feature_counts(folder, "star.bam"),
        "fractions_on_star": _feature_counts(folder, "star.bam", "-M", "--fraction"),
        "all_on_star": _feature_counts(folder, "star.bam", "-M"),
    }
    genes = pl.concat([table.rename({"count": name}) for name, table in counts.items()], how="align").fill_null(0)
    genes = genes.filter(pl.col("featurecounts_on_star") < (1 - _PARALOGUE_SHARE) * pl.col("all_on_star"))
    errors = {
        name: float(np.abs(genes[name] - genes["true"]).sum() / genes["true"].sum()) for name in list(counts)[1:-1]
    }
    report(f"{folder.name}, relative error over {len(genes)} genes with paralogues", **errors)


def real_sets(work):
    for name in ("human-chr1", "arabidopsis", "fly-2L2R", "yeast"):
        data, folder = DATA / "rna" / name, subfolder(work, name)
        _place(folder, data / "reads_1.fq.gz", data / "reads_2.fq.gz", genome=data / "genome.fa.gz")
        report(name, **yardstick("score_junctions.py", *data.glob("annotation.gtf*"), folder / "placed.tsv")[0])


def spike_ins(work):
    """Every junction outside the maker's design counts as false."""
    data, folder = DATA / "rna" / "sirv", subfolder(work, "sirv")
    samples = [word for path in sorted(data.glob("*.cram")) for word in ("--sample", path.stem, path)]
    _place(folder, *samples, genome=data / "genome.fa")
    called = _table(folder / "placed.tsv")
    false = called.join(
        _table(data / "truth.junctions.tsv"), left_on=["start", "end"], right_on=["first", "last"], how="anti"
    )
    stated = re.search(r"expected to be false +([\d.]+)", (folder / "log.txt").read_text())[1]
    sure = (false["probability"] >= 0.9).sum()
    report("spike-ins", true=len(called) - len(false), false=len(false), false_from_0_9=sure, stated_false=stated)


def run(work):
    for name, arguments in SETS.items():
        race("pairs", subfolder(work, name), *arguments)
    for name in SETS:
        models(work / name)
        calibration(work / name)
    from_bam(work / "pairs")
    paralogues(work / "pairs", ANNOTATION)
    real_sets(work)
    spike_ins(work)
