"""How each junction stands to the annotated introns, and which gene it belongs to."""

import polars as pl

from flatengine.annotation.intervals import FeatureIndex
from flatengine.annotation.model import Annotation

CLASSES = ("known", "new pairing", "new donor", "new acceptor", "new")


def _compatible(strand: pl.Expr, other: pl.Expr) -> pl.Expr:
    return (strand == other) | (strand == ".") | (other == ".")


def _known_site(loci: pl.DataFrame, introns: pl.DataFrame, side: str) -> pl.DataFrame:
    """For each junction, the gene and strand of an intron with the same `start`, or the same `end`."""
    sites = introns.select("contig", side, "gene", site_strand="strand").unique(maintain_order=True)
    found = loci.join(sites, ["contig", side], maintain_order="left_right")
    found = found.filter(_compatible(pl.col("strand"), pl.col("site_strand"))).unique("row", keep="first")
    return found.select("row", pl.col("gene").alias(f"{side}_gene"), pl.col("site_strand").alias(f"{side}_strand"))


def _host_genes(loci: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    """For each junction, the shortest gene on its strand that holds it whole."""
    rows, hosts, bases = FeatureIndex(genes).overlaps(loci)
    found = loci[rows].hstack(
        genes[hosts].select(host="gene", host_strand="strand", span=pl.col("end") - pl.col("start"))
    )
    whole = pl.lit(pl.Series(bases)) > pl.col("end") - pl.col("start")
    found = found.filter(whole, _compatible(pl.col("strand"), pl.col("host_strand")))
    return found.sort("span", "host").unique("row", keep="first").select("row", "host")


def classify(junctions: pl.DataFrame, annotation: Annotation | None) -> pl.DataFrame:
    """The junctions with `class`, `gene` and `gene_name`, which are null where nothing is known."""
    if annotation is None:
        return junctions.with_columns(pl.lit(None, pl.String).alias(name) for name in ("class", "gene", "gene_name"))
    introns, genes = annotation.introns, annotation.genes
    loci = junctions.select(pl.col("contig", "strand").cast(pl.String), pl.col("start", "end").cast(pl.Int64))
    loci = loci.with_columns(pl.col("strand").fill_null(".")).with_row_index("row")
    facts = loci.join(introns.drop("strand"), ["contig", "start", "end"], "left", maintain_order="left")
    for found in _known_site(loci, introns, "start"), _known_site(loci, introns, "end"), _host_genes(loci, genes):
        facts = facts.join(found, "row", "left", maintain_order="left")
    start, end = pl.col("start_gene").is_not_null(), pl.col("end_gene").is_not_null()
    minus = pl.coalesce(pl.col("strand").replace(".", None), "start_strand", "end_strand") == "-"
    conditions = pl.col("gene").is_not_null(), start & end, (start | end) & (start == minus), start | end, pl.lit(True)
    classes = (pl.when(condition).then(pl.lit(name)) for condition, name in zip(conditions, CLASSES, strict=True))
    labels = facts.select(
        pl.coalesce(classes).alias("class"), gene=pl.coalesce("gene", "start_gene", "end_gene", "host")
    )
    return junctions.with_columns(
        *labels.join(genes.select("gene", "gene_name"), "gene", "left", maintain_order="left")
    )
