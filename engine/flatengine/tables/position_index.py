"""A run's index from position to the ids of its rows.

Positions lie on one axis, along which the caller lays the contigs end to end; an interval is half-open. The index is a
folder of Parquet files that hold `length_class`, `start`, `end` and `id`, each sorted by the first two. `parts.parquet`
lists each `file` with its smallest `start` and largest `end`. A query reads only the files, and in them the row groups,
whose bounds overlap it. Intervals are classed by length so that a long one, such as a spliced pair, does not widen the
bounds of the many short ones around it.

The first few files are written as their intervals come, by the job's workers, and every query opens them. The rest are
merged at the end into one order, so that a query opens only one or two of those, however large the run is.
"""

import io
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress
from flatengine.tables.parquet import read_parquet, reading_parquet, save_parquet

INTERVALS = pl.Schema(dict.fromkeys(("start", "end", "id"), pl.Int64))
SORT_ROWS = 1 << 20  # intervals that are sorted at once, and about as many as one file holds
ROW_GROUP_ROWS = 1 << 14
UNMERGED_FILES = 8
_PAGES = 256  # into which each sorted lot is cut; the merge holds back at most one page of each lot
CLASS_LENGTHS = 1 << np.arange(10, 31, 4)  # the longest interval of each class but the last
_CLASS_SHIFT = 56  # a sort key is the length class, above this many bits of start
_KEY, _END, _ID = range(3)  # the columns of an array of intervals
_PARTS = "parts.parquet"


class _Page(NamedTuple):
    first_key: int
    offset: int  # in the scratch file, in bytes
    size: int


def _sorted(lots: list[IntArray]) -> IntArray:
    intervals = np.concatenate([np.empty((0, 3), np.int64), *lots])
    return intervals.take(intervals[:, _KEY].argsort(), axis=0)


class PositionIndexWriter:
    """An external merge sort. Any threads may `add`, in any order."""

    def __init__(self, folder: Path, scratch: BinaryIO) -> None:
        self._folder = folder
        self._scratch = scratch
        self._lock = threading.Lock()
        self._held: list[IntArray] = []
        self._pages: list[_Page] = []
        self._lots = 0  # that have been sorted
        self._parts: list[pl.DataFrame] = []

    def add(self, starts: NDArray[Any], ends: NDArray[Any], ids: NDArray[Any]) -> None:
        """An id may have many intervals."""
        intervals = np.empty((len(ids), 3), np.int64)
        intervals[:, _KEY] = CLASS_LENGTHS.searchsorted(ends - starts) << _CLASS_SHIFT | starts.astype(np.int64)
        intervals[:, _END] = ends
        intervals[:, _ID] = ids
        with self._lock:
            self._held.append(intervals)
            if sum(map(len, self._held)) < SORT_ROWS:
                return
            full, self._held = self._held, []
            lot = self._lots
            self._lots += 1
        if lot < UNMERGED_FILES:
            self._write(f"lot-{lot}.parquet", _sorted(full))
        else:
            self._spill(_sorted(full))

    def _write(self, name: str, intervals: IntArray) -> None:
        rows = pl.DataFrame(
            {
                "length_class": (intervals[:, _KEY] >> _CLASS_SHIFT).astype(np.uint8),
                "start": intervals[:, _KEY] & ((1 << _CLASS_SHIFT) - 1),
                "end": intervals[:, _END],
                "id": intervals[:, _ID],
            }
        )
        with writing(self._folder):
            save_parquet(self._folder / name, rows, ROW_GROUP_ROWS)
        self._parts.append(rows.select(file=pl.lit(name), start=pl.min("start"), end=pl.max("end")))

    def _spill(self, intervals: IntArray) -> None:
        with self._lock, writing(self._folder):
            for page in np.array_split(intervals, min(_PAGES, len(intervals))):
                offset = self._scratch.seek(0, io.SEEK_END)
                self._pages.append(_Page(int(page[0, _KEY]), offset, self._scratch.write(page.data)))

    def _load(self, page: _Page) -> IntArray:
        self._scratch.seek(page.offset)
        return np.frombuffer(self._scratch.read(page.size), np.int64).reshape(-1, 3)

    def _merged(self) -> Iterator[tuple[IntArray, float]]:
        """Consecutive stretches of the whole order, each with the fraction that is then done.

        Pages are loaded in the order of their first keys, so whatever is not above the next page's is final.
        """
        if not self._pages:
            yield _sorted(self._held), 1.0
            return
        if any(map(len, self._held)):
            self._spill(_sorted(self._held))
        self._held = []
        pages, waiting = sorted(self._pages), np.empty((0, 3), np.int64)
        for first in range(0, len(pages), _PAGES):
            stop = min(first + _PAGES, len(pages))
            loaded = _sorted([waiting, *map(self._load, pages[first:stop])])
            final = loaded[:, _KEY].searchsorted(pages[stop].first_key, "right") if pages[stop:] else len(loaded)
            waiting = loaded[final:].copy()
            yield loaded[:final], stop / len(pages)

    def finish(self) -> Job[None]:
        """Write the index, once all has been added."""
        with writing(self._folder):
            for number, (intervals, fraction) in enumerate(self._merged()):
                self._write(f"{number:06}.parquet", intervals)
                if fraction < 1:  # a small index is done at once, and is no stage of the job
                    yield Progress("Indexing by position", fraction)
            save_parquet(self._folder / _PARTS, pl.concat(self._parts).sort("file"))


@contextmanager
def writing_position_index(folder: Path) -> Iterator[PositionIndexWriter]:
    """It replaces any `folder`. The scratch file lies beside it, as the system's temporary folder may be small."""
    with writing(folder), tempfile.TemporaryFile(dir=folder.parent) as scratch:
        shutil.rmtree(folder, ignore_errors=True)  # of a job that began again with another layout
        folder.mkdir()
        yield PositionIndexWriter(folder, scratch)


class PositionIndex:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _parts(self) -> pl.DataFrame:
        return read_parquet(self._folder / _PARTS)

    def intervals(self, start: int, end: int, *conditions: pl.Expr) -> pl.DataFrame:
        """`start end id` of the intervals that share a position with this one and meet any further conditions."""
        overlaps = (pl.col("start") < end) & (pl.col("end") > start)
        paths = [self._folder / name for name in self._parts.filter(overlaps)["file"]]
        if not paths or end <= start:
            return INTERVALS.to_frame()
        with reading_parquet(self._folder):
            return pl.scan_parquet(paths, glob=False).filter(overlaps, *conditions).select(INTERVALS.names()).collect()

    def overlapping(self, start: int, end: int) -> IntArray:
        """The ids with an interval that shares a position with this one: ascending, and each once."""
        return self.intervals(start, end)["id"].unique().sort().to_numpy()
