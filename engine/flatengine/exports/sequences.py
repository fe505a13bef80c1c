"""Corrected reads as FASTA."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from flatengine.core.jobs import Job
from flatengine.matcher.stored.correction import corrected
from flatengine.runs.matching.hit_rows import HitRows, best_first
from flatengine.tables.batches import batches, one_by_one, sorting_beside
from flatengine.tables.text import on_one_line, write_lines
from flatengine.verdicts import Verdict


def _corrected_reads(hits: HitRows, mended: pl.Expr, batch: int) -> pl.LazyFrame:
    """Each read's `sequence`: the base call that was chosen for it, which need not match anywhere; else the read as
    corrected at its best hit that stands."""
    verdict, chosen = pl.col("verdict"), pl.col("chosen_call")
    standing = hits.table_of(batch).filter(verdict.ne_missing(Verdict.REJECTED.value) | chosen.is_not_null())
    best = best_first(standing).filter(pl.col("read_id").is_first_distinct())
    return best.select("library", "read", "count", sequence=pl.coalesce(chosen, mended))


def write_corrected_reads(hits: HitRows, path: Path) -> Job[None]:
    records = pl.format(">{} library={} count={}\n{}", "read", on_one_line(pl.col("library")), "count", "sequence")
    reads = hits.each_batch(partial(_corrected_reads, hits, corrected(hits.run, hits.verdicts)))
    return write_lines(reads.select(records), path)


def _summed(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.group_by("sequence", maintain_order=True).agg(pl.col("count").cast(pl.Int64).sum())


def _summed_in_order(counts: pl.LazyFrame) -> pl.LazyFrame:
    """For rows that are sorted by sequence."""

    def parts() -> Iterator[pl.LazyFrame]:
        last = pl.DataFrame(schema=counts.collect_schema())
        for batch in batches(counts):
            sums = _summed(pl.concat([last, batch]).lazy()).collect()
            last = sums.tail(1)
            yield sums.head(-1).lazy()
        yield last.lazy()

    return one_by_one(parts, counts.collect_schema())


def write_collapsed_reads(hits: HitRows, path: Path) -> Job[None]:
    """One record for each distinct sequence, the most frequent first, named as small-RNA programs expect."""
    mended = corrected(hits.run, hits.verdicts)
    counts = hits.each_batch(lambda batch: _summed(_corrected_reads(hits, mended, batch)))
    with sorting_beside(path) as by_sequence, sorting_beside(path) as by_count:
        counts = yield from by_sequence.sort(counts, ["sequence"])
        counts = yield from by_count.sort(_summed_in_order(counts), ["count"], descending=True)
        records = pl.format(">seq_{}_x{}\n{}", "index", "count", "sequence")
        yield from write_lines(counts.with_row_index(offset=1).select(records), path)
