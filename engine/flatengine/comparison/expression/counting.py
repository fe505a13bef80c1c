"""The abundances of a placement run's genes, and of a matching run's small RNAs."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from flatengine.comparison.expression.abundances import Abundances
from flatengine.counts.gene_sharing import shared_reads

if TYPE_CHECKING:  # neither job waits for the other's modules
    from flatengine.placer.stored.placement import StoredPlacement
    from flatengine.smallrna.tables import SmallRnaCounts, Unit

_MAX_NAMED = 5  # of those that share a feature's reads
_MIN_SHARED = 0.01  # of a feature's reads, that another must fit too in order to be named. A guess.
_PLACE = ("contig", "start", "end", "strand")


def _shared_with(features: pl.DataFrame, totals: pl.Series, pairs: pl.DataFrame, label: pl.Expr) -> pl.Series:
    """For each feature, the others that fit its reads, the closest first. `pairs` is as from `shared_reads`."""
    pairs = pairs.join(features.select(gene="id", total=totals), "gene")
    pairs = pairs.filter(pl.col("reads") >= _MIN_SHARED * pl.col("total"))
    pairs = pairs.join(features.select(other="id", label=label), "other").sort(-pl.col("reads"), "other")
    more = pl.when(pl.len() > _MAX_NAMED).then(pl.lit(", …")).otherwise(pl.lit(""))
    lists = pairs.group_by(id="gene").agg(shared_with=pl.col("label").head(_MAX_NAMED).str.join(", ") + more)
    return features.select("id").join(lists, "id", "left", maintain_order="left")["shared_with"]


def gene_abundances(run: "StoredPlacement") -> Abundances:
    """Every gene of the annotation, in its order. The counts are those of the exported matrix."""
    by_sample, pairs = run.shared_gene_counts()
    annotation, samples = run.annotation(), run.summary.samples
    assert annotation  # or there would be no counts
    genes = annotation.genes.select(pl.col("gene").alias("id"), "gene_name", "biotype", *_PLACE, "length")
    unit = "molecules" if any(sample.molecules for sample in samples) else "reads"
    counts, reads, unique = np.zeros((len(genes), len(samples)), np.int64), np.zeros(len(genes)), np.zeros(len(genes))
    for number, rows in enumerate(by_sample):
        counts[:, number] = np.rint(rows[unit].to_numpy())
        reads += rows["reads"].to_numpy()
        unique += rows["unique_reads"].to_numpy()
    # Copies of a gene often have one symbol.
    label = pl.when(pl.col("gene_name").is_unique()).then("gene_name").otherwise("id").fill_null(pl.col("id"))
    share = (1 - pl.Series(unique) / pl.Series(reads)).fill_nan(None).clip(0, 1).round(3)
    genes = genes.with_columns(_shared_with(genes, pl.Series(reads), pairs, label), multiread_share=share)
    genes = genes.select(pl.exclude("shared_with"), "shared_with")
    return Abundances("gene", genes, tuple(each.name for each in samples), counts, genes["length"].to_numpy())


def small_rna_abundances(counts: "SmallRnaCounts", unit: "Unit", libraries: tuple[str, ...]) -> Abundances:
    """Those that any library has, the most abundant first. The counts are those of the exported matrix."""
    matrix = counts.raw(unit)
    key, described = matrix.columns[0], counts.descriptions(unit)
    wanted = ("gene_name", "feature", *_PLACE, "major_rna", "length", "loci", "locus")
    described = described.select(key, *(name for name in wanted if name in described.columns and name != key))
    features = matrix.select(key).join(described, key, "left", maintain_order="left").rename({key: "id"})
    reads = pl.col("reads")
    sums = counts.hits.group_by(id=key).agg(reads.sum(), shared=(reads * ~pl.col("unique")).sum())
    sums = features.select("id").join(sums, "id", "left", maintain_order="left")
    features = features.with_columns(multiread_share=(sums["shared"] / sums["reads"]).round(3))
    if unit != "sequence":
        fits = counts.hits.filter(~pl.col("unique")).select(read="sequence", gene=key, share=reads.round(6))
        pairs = shared_reads(fits, pl.sum("share"))
        features = features.with_columns(_shared_with(features, sums["reads"], pairs, pl.col("id")))
    whole = matrix.drop(key).to_numpy().astype(np.int64).reshape(len(matrix), len(libraries))
    return Abundances(unit, features, libraries, whole)
