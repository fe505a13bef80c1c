"""A folder of tracks. It holds nothing that the run's tables lack, and is FlatGUI's own to read.

pages.bin       pages, end to end. Each is a zlib stream, whose checksum guards the kernels
samples.parquet the name of each `sample`, by its number
pages.parquet   a row for each page, as PAGE has it. It is written last
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from isal import isal_zlib
from numpy.typing import DTypeLike, NDArray

from flatengine.core.errors import FileError
from flatengine.core.files import reading
from flatengine.tables.parquet import read_parquet
from flatengine.tracks.alignments import ALIGNMENT, Alignments
from flatengine.tracks.spans import SPAN, Spans

FOLDER, CONTENT_FILE, SAMPLES_FILE, INDEX_FILE = "tracks", "pages.bin", "samples.parquet", "pages.parquet"
# What a page holds: alignments that may be drawn; the rest, where it is deep; spans that stand for alignments.
SHOWN, HIDDEN, SPANS = range(3)
ANY_WIDTH = 1 << 62
POOLED = -1  # the `sample` of the pages that hold all samples together, which a run of many has beside their own
_KEPT_PAGES = 256  # in memory, of about 200 kB each: a view reads its pages twice, and the next mostly the same
_FAILURES = cast(type[Exception], isal_zlib.error), ValueError, OverflowError, MemoryError


class Page(NamedTuple):
    kind: int
    sample: int
    start: int  # this and the next: the range of the axis that it touches
    end: int
    # It counts for depth in bins from this width, up to but not at the next. Each read does so in one page.
    min_width: int
    max_width: int
    content: bytes


PAGE = pl.Schema(dict.fromkeys((*Page._fields[:-1], "offset", "size"), pl.Int64))


def _planes(items: NDArray[Any]) -> bytes:
    """All the first bytes, then all the second and so on, which are far more alike than the items."""
    return items.view(np.uint8).reshape(len(items), items.itemsize).T.tobytes()


def _items(planes: memoryview, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(planes, np.uint8).reshape(np.dtype(dtype).itemsize, -1).T.copy().view(dtype).ravel()


def _compressed(kind: int, content: bytes) -> bytes:
    return isal_zlib.compress(bytes([kind]) + content, 1)


def alignment_page(kind: int, sample: int, alignments: Alignments, max_width: int) -> Page:
    records = alignments.records
    content = alignments.size.to_bytes(4, "little") + _planes(records) + _planes(alignments.operations.values)
    bounds = int(records["start"].min()), int(alignments.ends.max())
    return Page(kind, sample, *bounds, 1, max_width, _compressed(kind, content))


def span_page(sample: int, spans: Spans, min_width: int, max_width: int) -> Page:
    bounds = int(spans["start"].min()), int((spans["start"] + spans["length"]).max())
    return Page(SPANS, sample, *bounds, min_width, max_width, _compressed(SPANS, _planes(spans)))


def _read(path: Path, kind: int, offset: int, size: int) -> Alignments | Spans:
    try:
        with reading(path), path.open("rb") as file:
            file.seek(offset)
            content = memoryview(isal_zlib.decompress(file.read(size), bufsize=1 << 18))
        if content[0] != kind:
            raise ValueError("another kind of page")
    except _FAILURES as error:
        raise FileError(path, "is damaged") from error
    if kind == SPANS:
        return _items(content[1:], SPAN)
    end = 5 + int.from_bytes(content[1:5], "little") * ALIGNMENT.itemsize
    return Alignments.of(_items(content[5:end], ALIGNMENT), _items(content[end:], np.uint32))


class Pages:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read = lru_cache(_KEPT_PAGES)(partial(_read, folder / CONTENT_FILE))

    @cached_property
    def sample_names(self) -> list[str]:
        return read_parquet(self._folder / SAMPLES_FILE).to_series().to_list()

    @cached_property
    def _index(self) -> dict[str, NDArray[np.int64]]:
        table = read_parquet(self._folder / INDEX_FILE)
        if table.schema != PAGE:
            raise FileError(self._folder / INDEX_FILE, "is damaged")
        return {column.name: column.to_numpy() for column in table}

    def find(
        self, kind: int, samples: Sequence[int], low: int, high: int, width: int | None = None
    ) -> NDArray[np.int64]:
        """The numbers of the pages that touch a range; given a `width`, of those that count for such bins."""
        index = self._index
        found = np.flatnonzero((index["start"] < high) & (index["end"] > low) & (index["kind"] == kind))
        if width:
            found = found[(index["min_width"][found] <= width) & (width < index["max_width"][found])]
        return found[np.isin(index["sample"][found], samples)]

    @cached_property
    def pooled_samples(self) -> set[int]:
        """Those that have any reads, if there are POOLED pages."""
        samples = set(np.unique(self._index["sample"]).tolist())
        return samples - {POOLED} if POOLED in samples else set()

    def starts(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._index["start"][numbers]

    def alignments(self, numbers: NDArray[np.int64]) -> Iterator[Alignments]:
        """They must not be altered, and nor must `spans`."""
        return self._contents(numbers)

    def spans(self, numbers: NDArray[np.int64]) -> Iterator[Spans]:
        return self._contents(numbers)

    def _contents(self, numbers: NDArray[np.int64]) -> Iterator[Any]:
        return map(self._read, *(self._index[name][numbers].tolist() for name in ("kind", "offset", "size")))
