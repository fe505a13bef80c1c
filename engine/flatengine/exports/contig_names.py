"""One name for each contig of all of a run's references, for the formats that know of only one."""

import polars as pl

from flatengine.matcher.stored.folder import StoredMatch

KEYS = ("reference", "contig")


def distinct_contigs(run: StoredMatch) -> pl.DataFrame:
    """With a `name`: where a contig's recurs in a further reference, that reference's name is put before it."""
    name = pl.when(pl.col("contig").is_first_distinct()).then("contig").otherwise(pl.concat_str(KEYS, separator="_"))
    return run.contigs().with_columns(pl.col(KEYS).cast(pl.String)).with_columns(name=name)
