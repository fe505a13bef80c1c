"""Counts with a column for each sample, as the whole numbers that DESeq2 and edgeR take."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray


def _heading(name: str, rows: pl.DataFrame) -> str:
    while name in rows.columns:  # a sample may be called "gene"
        name += "_"
    return name


def matrix(samples: Mapping[str, pl.DataFrame], keys: Sequence[str], value: pl.Expr) -> pl.DataFrame:
    """A row for each key that any sample has, in order of first appearance. A missing value is 0."""
    rows = pl.concat(frame.select(keys) for frame in samples.values()).unique(maintain_order=True)
    for name, frame in samples.items():
        column = frame.select(*keys, value.alias(_heading(name, rows)))
        rows = rows.join(column, keys, "left", nulls_equal=True, maintain_order="left")
        rows = rows.with_columns(pl.nth(-1).fill_null(0))
    return rows


def whole(column: str) -> pl.Expr:
    """A column of counts, rounded to integers."""
    return pl.col(column).cast(pl.Float64).round().cast(pl.Int64)


def gene_matrix(genes: pl.Series, samples: Iterable[tuple[str, FloatArray]], heading: str = "gene") -> pl.DataFrame:
    """Genes by samples, from each sample's name and its count for every gene."""
    rows = genes.to_frame(heading)
    for name, counts in samples:
        rows = rows.hstack([pl.Series(_heading(name, rows), np.rint(counts).astype(np.int64))])
    return rows


def junction_matrix(junctions: pl.DataFrame, samples: Iterable[tuple[str, pl.DataFrame]], column: str) -> pl.DataFrame:
    """Those junctions that any sample has, by samples. The samples' rows, which have a `junction_id` too, are taken one
    sample at a time."""
    keys = ["contig", "start", "end", "strand"]
    junctions = junctions.sort(keys)
    ids, rows, is_had = junctions.select("junction_id"), junctions.select(keys), np.zeros(len(junctions), bool)
    for name, own in samples:
        counts = ids.join(own.select("junction_id", whole(column)), "junction_id", "left", maintain_order="left")[
            column
        ]
        is_had |= ids["junction_id"].is_in(own["junction_id"].implode()).to_numpy()
        rows = rows.hstack([counts.fill_null(0).alias(_heading(name, rows))])
    return rows.filter(is_had)


def with_reads(molecules: pl.DataFrame, reads: pl.DataFrame, has_umis: Mapping[str, bool]) -> pl.DataFrame:
    """Two matrices of the same rows and samples as one table, with `NAME molecules` and `NAME reads`."""
    keys = reads.width - len(has_umis)
    columns = reads.get_columns()[:keys]
    for number, name in enumerate(has_umis, keys):
        if has_umis[name]:
            columns.append(molecules.to_series(number).alias(f"{name} molecules"))
        columns.append(reads.to_series(number).alias(f"{name} reads"))
    return pl.DataFrame(columns)
