"""The gene that a range of the genome lies in."""

from collections.abc import Callable
from functools import cached_property, partial

import polars as pl

from flatengine.annotation.intervals import FeatureIndex
from flatengine.annotation.model import Annotation


class GeneNames:
    """A range is named after the gene whose exons it overlaps most, on either strand; after a repeat only if no gene
    has it. Without an annotation no range has a name."""

    def __init__(self, load_annotation: Callable[[], Annotation | None]) -> None:
        self._load_annotation = load_annotation

    @cached_property
    def _exons(self) -> tuple[FeatureIndex, pl.DataFrame] | None:
        if not (annotation := self._load_annotation()):
            return None
        genes = annotation.genes.select("gene", "biotype", name=pl.coalesce("gene_name", "gene"))
        exons = annotation.gene_exons.join(genes, "gene", maintain_order="left")
        return FeatureIndex(exons), exons.select("name", is_repeat=pl.col("biotype").eq_missing("repeat"))

    def at(self, prefix: str = "") -> pl.Expr:
        """The column `gene_name` for the columns `contig start end`, all four with a prefix."""
        if not self._exons:
            return pl.lit(None, pl.String).alias(f"{prefix}gene_name")
        ranges = pl.struct(pl.col(prefix + name).alias(name) for name in ("contig", "start", "end"))
        names = ranges.map_batches(partial(_names, *self._exons), pl.String, is_elementwise=True)
        return names.alias(f"{prefix}gene_name")


def _names(index: FeatureIndex, exons: pl.DataFrame, ranges: pl.Series) -> pl.Series:
    rows, overlapped, bases = index.overlaps(ranges.struct.unnest().fill_null(0))
    found = exons[overlapped].with_columns(row=rows, bases=bases).group_by("row", "is_repeat", "name").sum()
    best = found.sort("is_repeat", -pl.col("bases"), "name").filter(pl.col("row").is_first_distinct())
    return pl.repeat(None, len(ranges), dtype=pl.String, eager=True).scatter(best["row"], best["name"])
