"""Sorting a job's alignments into pages, so that any view reads only a few, however large and deep the run is.

Alignments are sorted by sample, by class of length (so that a long intron does not widen the pages of the short reads
around it) and by position, and then taken a *lot* at a time. Where a lot is deep, only the reads that may be drawn are
counted when a view is asked for; the others are summed now. Its depth is also kept in bins of each width at which that
takes far less room than the width before.
"""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from flatengine.core.files import writing
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.tables.parquet import save_parquet
from flatengine.tables.position_index import CLASS_LENGTHS
from flatengine.tables.row_sorter import Keyed, RowSorter
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.pages import (
    ANY_WIDTH,
    CONTENT_FILE,
    HIDDEN,
    INDEX_FILE,
    PAGE,
    POOLED,
    SAMPLES_FILE,
    SHOWN,
    Page,
    alignment_page,
    span_page,
)
from flatengine.tracks.spans import DEPTH_CHANNELS, STARTS, Spans, binned, joined, spans_of, summed
from flatengine.tracks.thinning import WINDOW_BITS, are_shown, merged

LOT_BYTES = 4 << 20
PAGE_ROWS = 4096
POOLED_FROM = 9  # samples. With so many, it is worth the time to sort every alignment a second time, as POOLED.
_CLASSES = len(CLASS_LENGTHS) + 1
BIN_WIDTHS = (64, 512, 4096, 32768)
_LONGEST_LOT = 4  # times LOT_BYTES; only a window that is fuller than this is split between lots
_MIN_SAVING = 4  # bins are kept if they are so many times fewer than what they stand for


def _alignment_pages(kind: int, sample: int, alignments: Alignments, max_width: int) -> Iterator[Page]:
    for start in range(0, alignments.size, PAGE_ROWS):
        yield alignment_page(kind, sample, alignments.slice(start, start + PAGE_ROWS), max_width)


def _span_pages(sample: int, spans: Spans, min_width: int, max_width: int) -> Iterator[Page]:
    """A page keeps the order that its spans had, in which they shrink best."""
    order = spans["start"].argsort()
    for start in range(0, len(spans), PAGE_ROWS):
        yield span_page(sample, spans.take(np.sort(order[start : start + PAGE_ROWS])), min_width, max_width)


def _bins(depth: Spans, axis: Axis) -> dict[int, Spans]:
    levels = {}
    for width in BIN_WIDTHS:
        if (bins := binned(depth, axis, width, len(depth) // _MIN_SAVING)) is not None:
            levels[width] = depth = bins
    return levels


def _pages(sample: int, alignments: Alignments, axis: Axis) -> Iterator[Page]:
    """Of one class of length."""
    alignments = merged(alignments, by_sample=False)
    is_shown = are_shown(alignments.records)
    shown, hidden = alignments.where(is_shown), alignments.where(~is_shown)
    sums = summed(spans_of(hidden))
    depth, alleles = (sums.take(np.flatnonzero(each)) for each in (sums["channel"] <= STARTS, sums["channel"] > STARTS))
    levels = _bins(joined([spans_of(shown, DEPTH_CHANNELS), depth]), axis)
    widths = [*levels, ANY_WIDTH]
    yield from _alignment_pages(SHOWN, sample, shown, widths[0])
    yield from _alignment_pages(HIDDEN, sample, hidden, 1)
    yield from _span_pages(sample, depth, 1, widths[0])
    yield from _span_pages(sample, alleles, 1, 2)
    for width, wider in pairwise(widths):
        yield from _span_pages(sample, levels[width], width, wider)


class TrackWriter:
    """Any threads may `add`, in any order."""

    def __init__(self, folder: Path, axis: Axis, sample_names: Sequence[str], scratch: BinaryIO) -> None:
        self.axis = axis
        self.sample_names = sample_names
        self.folder = folder
        self._windows = (int(axis.ends[-1]) >> WINDOW_BITS) + 1
        self._sorter = RowSorter(scratch)
        self._lock = threading.Lock()

    def add(self, alignments: Alignments) -> None:
        alignments = merged(alignments)
        records, rows = alignments.records, alignments.as_bytes()
        keys = CLASS_LENGTHS.searchsorted(records["length"]) * self._windows + (records["start"] >> WINDOW_BITS)
        with self._lock, writing(self.folder):
            self._sorter.add(rows, (records["sample"].astype(np.int64) - POOLED) * _CLASSES * self._windows + keys)
            if len(self.sample_names) >= POOLED_FROM:
                self._sorter.add(rows, keys)

    def _lots(self) -> Iterator[Keyed]:
        held, size = list[Keyed](), 0
        for page in self._sorter.pages():
            held.append(page())
            size += len(held[-1].rows.values)
            if size >= LOT_BYTES and (held[0].keys[0] != held[-1].keys[-1] or size >= _LONGEST_LOT * LOT_BYTES):
                lot = Keyed.join(held)
                cut = int(lot.keys.searchsorted(lot.keys[-1])) or len(lot.keys)
                yield lot.slice(0, cut)
                held = [lot.slice(cut, len(lot.keys))] * (cut < len(lot.keys))
                size = sum(len(part.rows.values) for part in held)
        if held:
            yield Keyed.join(held)

    def _pages_of(self, lot: Keyed) -> tuple[list[Page], int]:
        alignments = Alignments.from_bytes(lot.rows)
        groups, pages = lot.keys // self._windows, list[Page]()
        for start, stop in pairwise([*np.flatnonzero(np.diff(groups, prepend=-1)), alignments.size]):
            pages += _pages(int(groups[start]) // _CLASSES + POOLED, alignments.slice(start, stop), self.axis)
        return pages, alignments.size

    def finish(self, workers: Workers) -> Job[None]:
        """Write the folder, once all has been added."""
        index, done = [], 0
        with writing(self.folder), (self.folder / CONTENT_FILE).open("wb") as file:
            with closing(workers.map(self._pages_of, self._lots())) as lots:
                for pages, count in lots:
                    index += [(*page[:-1], file.tell(), file.write(page.content)) for page in pages]
                    if (done := done + count) < self._sorter.count:  # a small run is done at once, and has no stage
                        yield Progress("Sorting the reads for the browser", done / self._sorter.count)
            save_parquet(self.folder / SAMPLES_FILE, pl.DataFrame({"sample": self.sample_names}))
            save_parquet(self.folder / INDEX_FILE, pl.DataFrame(index, PAGE, orient="row"))


@contextmanager
def writing_tracks(folder: Path, axis: Axis, sample_names: Sequence[str]) -> Iterator[TrackWriter]:
    """The scratch file lies in the folder, as the system's temporary folder may be small."""
    with writing(folder):
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as scratch:
            yield TrackWriter(folder, axis, sample_names, scratch)
