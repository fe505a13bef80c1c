"""A run's hits under the verdicts, or some of them, in bounded memory.

A read's hits lie in one of the run's batches, so whatever concerns only one read is done a batch at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from flatengine.matcher.stored.folder import StoredMatch
from flatengine.tables.batches import one_by_one
from flatengine.verdicts import HITS, Verdict, Verdicts

_KEYS = ("read_id", *HITS.columns)


def best_first(hits: pl.LazyFrame) -> pl.LazyFrame:
    """By read; of a read's hits the accepted come first, then the more probable."""
    not_accepted = pl.col("verdict").ne_missing(Verdict.ACCEPTED.value)
    return hits.sort("read_id", not_accepted, -pl.col("probability"), maintain_order=True)


@dataclass(frozen=True, eq=False)
class HitRows:
    run: StoredMatch
    verdicts: Verdicts = field(default_factory=Verdicts)
    library: str | None = None
    condition: pl.Expr | None = None  # on the columns of the table, a row at a time
    shown: pl.LazyFrame | None = None  # only these rows of the table, which are in memory

    def _of_library(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(library=self.library) if self.library else rows

    def table_of(self, batch: int) -> pl.LazyFrame:
        """Every hit, with its verdicts."""
        rows = self.verdicts.apply(HITS, self._of_library(self.run.batch_hits(batch)))
        if self.shown is not None:
            last = rows.select(pl.max("read_id").fill_null(0)).collect().item()
            own = self.shown.filter(pl.col("read_id").is_between(batch, last))
            rows = rows.join(own, _KEYS, "semi", maintain_order="left")
        return rows if self.condition is None else rows.filter(self.condition)

    def counted_of(self, batch: int) -> pl.LazyFrame:
        """The hits that stand, with the probabilities of the rejected ones shared among them."""
        rows = self.verdicts.counted(HITS, self._of_library(self.run.batch_hits(batch)))
        if self.condition is None and self.shown is None:
            return rows
        return rows.join(self.table_of(batch), _KEYS, "semi", maintain_order="left")

    def each_batch(self, rows_of: Callable[[int], pl.LazyFrame]) -> pl.LazyFrame:
        return one_by_one(lambda: map(rows_of, self.run.batches), rows_of(0).collect_schema())

    def table(self) -> pl.LazyFrame:
        return self.each_batch(self.table_of)

    def counted(self) -> pl.LazyFrame:
        return self.each_batch(self.counted_of)

    def reads_of(self, batch: int) -> pl.LazyFrame:
        """Every read, with the number of its hits that stand."""
        standing = self.counted_of(batch).group_by("read_id").len("n_hits")
        reads = self._of_library(self.run.reads([batch])).join(standing, "read_id", "left", maintain_order="left")
        return reads.with_columns(pl.col("n_hits").fill_null(0))

    def reads(self) -> pl.LazyFrame:
        return self.each_batch(self.reads_of)
