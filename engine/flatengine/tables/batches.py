"""Tables too large for the memory, a batch at a time."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress

_BATCH = 50_000  # rows
_SLICES = 32  # polars draws about so many frames ahead of their use, however large they are
SORT_MEMORY = 32 << 20  # bytes of rows that are sorted at once
_PAGES = 128  # into which those are cut to be stored; a merge holds about one for each time that the memory filled


def batches(rows: pl.LazyFrame, size: int | None = None) -> Iterator[pl.DataFrame]:
    return iter(rows.collect_batches(chunk_size=size or _BATCH))


def one_by_one(parts: Callable[[], Iterable[pl.LazyFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """The parts end to end. Each is computed only when the one before it has been used, unlike in `pl.concat`."""

    def source(
        columns: list[str] | None, condition: pl.Expr | None, limit: int | None, _: object
    ) -> Iterator[pl.DataFrame]:
        for part in parts():
            if limit is not None:
                part = part.head(limit).collect().lazy()
                limit -= part.select(pl.len()).collect().item()
            part = part if condition is None else part.filter(condition)
            rows = (part if columns is None else part.select(columns)).collect()
            yield from rows.iter_slices(len(rows) // _SLICES + 1) if len(rows) > _BATCH // 10 else [rows]
            if limit == 0:
                return

    return register_io_source(source, schema=schema)


class TableSorter:
    """A merge sort through a scratch file. Rows that tie keep their order, and nulls come last."""

    def __init__(self, scratch: BinaryIO) -> None:
        self._scratch = scratch

    def sort(self, rows: pl.LazyFrame, by: Sequence[str], descending: bool = False) -> Job[pl.LazyFrame]:
        """`descending` is for the first key. The result can be read for as long as the scratch file is open."""
        keys, rows = [*by, "_order"], rows.with_row_index("_order")

        def in_order(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
            directions = [descending, *[False] * len(by)]
            return pl.concat(frames, how="diagonal").sort(keys, descending=directions, nulls_last=True)

        held, size, pages = [pl.DataFrame(schema=rows.collect_schema())], 0, list[pl.DataFrame]()
        for batch in batches(rows):
            yield Progress("Sorting")
            if size > SORT_MEMORY:
                pages.append(self._store(in_order(held), keys))
                held, size = [], 0
            held.append(batch)
            size += int(batch.estimated_size())
        if not pages:
            return in_order(held).drop("_order").lazy()
        pages.append(self._store(in_order(held), keys))
        held, index, step = [held[0].clear()], in_order(pages), max(_PAGES, len(pages))

        def merged() -> Iterator[pl.LazyFrame]:
            """Pages are loaded in the order of their first rows. What precedes the next page's first row is final."""
            waiting = held[0]
            for start in range(0, len(index), step):
                extents = index.slice(start, step).select("_start", "_size").iter_rows()
                bound = index.slice(start + step, 1).select(keys)
                both = in_order([waiting, *(self._load(*extent) for extent in extents), bound])
                final = (both["_order"].index_of(bound["_order"][0]) or 0) if len(bound) else len(both)
                waiting = _from_bytes(_as_bytes(both.slice(final + 1)))
                yield both.head(final).drop("_order").lazy()

        return one_by_one(merged, held[0].drop("_order").schema)

    def _store(self, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
        """Returns each page's first keys and its place in the file."""
        length, starts, sizes = -(-len(rows) // _PAGES), [], []
        for page in rows.iter_slices(length):
            starts.append(self._scratch.seek(0, io.SEEK_END))
            sizes.append(self._scratch.write(_as_bytes(page)))
        firsts = _from_bytes(_as_bytes(rows.select(keys).gather_every(length)))
        return firsts.with_columns(_start=pl.Series(starts), _size=pl.Series(sizes))

    def _load(self, start: int, size: int) -> pl.DataFrame:
        self._scratch.seek(start)
        return _from_bytes(self._scratch.read(size))


def _as_bytes(rows: pl.DataFrame) -> bytes:
    """Only these rows' own text: a slice in memory keeps that of its whole frame alive."""
    rows.write_ipc_stream(content := io.BytesIO(), compression="lz4", compat_level=pl.CompatLevel.oldest())
    return content.getvalue()


def _from_bytes(content: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(content)


@contextmanager
def sorting_beside(output: Path) -> Iterator[TableSorter]:
    """For one sort. The system's temporary folder is often small, or in memory."""
    with writing(output), tempfile.TemporaryFile(dir=output.resolve().parent) as scratch:
        yield TableSorter(scratch)
