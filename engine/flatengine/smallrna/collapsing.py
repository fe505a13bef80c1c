"""Equivalence classes: one read for all with the same hits, so that memory follows the distinct sequences."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

import numpy as np
import polars as pl

from flatengine.core.files import writing

_BATCH = 500_000  # hits
# Probabilities count as equal if their natural logarithms agree to so many decimals. A guess.
_LOG_PROBABILITY_DECIMALS = 1


class UmiFile(ExitStack):
    """Rows of `fingerprint umi reads`, nearly as many as there are reads, in a scratch file made on first use."""

    def __init__(self) -> None:
        super().__init__()
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def add(self, rows: pl.DataFrame) -> None:
        rows.write_ipc_stream(page := io.BytesIO(), compression="lz4", compat_level=pl.CompatLevel.oldest())
        with writing(Path(gettempdir())):
            self._file = self._file or self.enter_context(TemporaryFile())  # noqa: SIM115
            self._sizes.append(self._file.write(page.getbuffer()))
            self._file.flush()

    def of(self, fingerprints: pl.Series) -> pl.DataFrame:
        """With one row for each fingerprint and UMI."""
        assert self._file
        self._file.seek(0)
        wanted = pl.col("fingerprint").is_in(fingerprints.implode())
        pages = [pl.read_ipc_stream(self._file.read(size)).filter(wanted) for size in self._sizes]
        return pl.concat(pages).group_by("fingerprint", "umi").sum()


def _whole_reads(hits: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The hits in at least one batch, with all of a read's in the same one."""
    held = pl.DataFrame(schema=hits.collect_schema())
    for batch in hits.collect_batches(chunk_size=_BATCH):
        held = pl.concat([held, batch])
        last = held["read_id"].index_of(held["read_id"].last()) or 0
        yield held[:last]
        held = held[last:]
    yield held


def _merged(distinct: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(distinct).group_by("fingerprint").agg(pl.min("read_id"), pl.sum("count", "umi_rows", "without_umi"))
    )


def collapsed(hits: pl.LazyFrame, alike: Sequence[str], umis: UmiFile) -> pl.DataFrame:
    """The hits of the first read of each class: reads whose hits agree in the `alike` columns and in probability.

    `count` is that of the whole class, `without_umi` how many of those reads have none, and `umi_rows` how many rows
    went to `umis`. Those are found by the class's `fingerprint`, a hash of all its hits. A read's hits must be
    adjacent.
    """
    rough_probability = pl.col("probability").log().round(_LOG_PROBABILITY_DECIMALS)
    count = pl.col("count")
    fingerprints = hits.select("read_id", "count", "umi", fingerprint=pl.struct(*alike, rough_probability).hash())
    distinct: list[pl.DataFrame] = []
    for batch in _whole_reads(fingerprints):
        firsts = np.flatnonzero(batch["read_id"].ne_missing(batch["read_id"].shift()))
        reads = batch[firsts].with_columns(fingerprint=np.bitwise_xor.reduceat(batch["fingerprint"].to_numpy(), firsts))
        has_umi = pl.col("umi").is_not_null()
        distinct.append(_merged([reads.with_columns(umi_rows=has_umi.cast(pl.Int64), without_umi=count * ~has_umi)]))
        if len(tagged := reads.filter(has_umi)):
            umis.add(tagged.select("fingerprint", "umi", reads=count))
        if sum(map(len, distinct[1:])) > len(distinct[0]):  # merging at each doubling keeps the time linear
            distinct = [_merged(distinct)]
    # A second pass, since in one polars would keep all the hits until it knew which are wanted.
    kept = _merged(distinct)
    chosen = hits.drop("count", "umi").filter(pl.col("read_id").is_in(kept["read_id"].implode()))
    return chosen.collect(engine="streaming").join(kept, "read_id")
