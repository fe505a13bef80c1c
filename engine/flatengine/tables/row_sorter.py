"""An external merge sort of rows of bytes by their keys, in bounded memory. It is stable."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.jobs import Workers
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows

MEMORY = 32 << 20
_PAGES = 16  # into which a full memory is split to be handed out
_STORED_PAGES = 128  # and to be stored; a merge holds about one of these for each run
_ROW_BITS = 27  # a key and its row number share one integer, since sort is far faster than argsort


class Keyed(NamedTuple):
    rows: Ragged
    keys: IntArray

    def slice(self, start: int, stop: int) -> "Keyed":
        return Keyed(self.rows.slice(start, stop), self.keys[start:stop])

    @classmethod
    def join(cls, parts: Sequence["Keyed"]) -> "Keyed":
        return cls(Ragged.join([part.rows for part in parts]), np.concatenate([part.keys for part in parts]))

    def take(self, numbers: IntArray) -> "Keyed":
        return Keyed(take_rows(self.rows, numbers), self.keys[numbers])

    def sorted_parts(self, size: int) -> list[IntArray]:
        """The rows' numbers in order of their keys, split into parts of about `size` bytes."""
        if self.keys.max(initial=0) >> 63 - _ROW_BITS:
            order = self.keys.argsort(kind="stable")
        else:
            order = np.sort(self.keys << _ROW_BITS | np.arange(len(self.keys))) & (1 << _ROW_BITS) - 1
        step = max(1, size * len(order) // max(1, int(self.rows.offsets[-1])))
        return [order[start : start + step] for start in range(0, len(order), step)]


Page = Callable[[], Keyed]  # copying the rows together is left to whoever takes the page


@dataclass(frozen=True, order=True)
class _StoredPage:
    """In the scratch file lie its keys, its rows' offsets, and the rows."""

    first_key: int
    offset: int  # in the scratch file; later for rows that came later
    rows: int
    size: int  # of the rows


class RowSorter:
    """Whenever memory is full, its rows go to the scratch file as a sorted run of pages."""

    def __init__(self, scratch: BinaryIO, workers: Workers | None = None, memory: int = MEMORY) -> None:
        self.count = 0
        self._scratch, self._workers = scratch, workers
        self._page_size, self._stored_page_size = memory // _PAGES, memory // _STORED_PAGES
        self._memory = np.empty(memory, np.uint8)
        self._filled = 0
        self._keys: list[IntArray] = []
        self._lengths: list[IntArray] = []
        self._stored: list[_StoredPage] = []

    def add(self, rows: Ragged, keys: IntArray) -> None:
        """Keys are not negative."""
        size = len(rows.values)
        if self._filled + size > len(self._memory):
            self._store()
            if size > len(self._memory):
                self._memory = np.empty(size, np.uint8)
        self._memory[self._filled : self._filled + size] = rows.values
        self._filled += size
        self._keys.append(keys)
        self._lengths.append(rows.lengths)
        self.count += rows.rows

    def pages(self) -> Iterator[Page]:
        """All rows in order. Nothing may be added afterwards."""
        for part in self._merged() if self._stored else [self._held()]:
            for numbers in part.sorted_parts(self._page_size):
                yield partial(part.take, numbers)

    def _held(self) -> Keyed:
        """What is in memory, which then counts as empty."""
        keys, lengths = (np.concatenate([np.empty(0, np.int64), *parts]) for parts in (self._keys, self._lengths))
        self._keys, self._lengths = [], []
        self._filled = 0
        return Keyed(Ragged.from_lengths(self._memory, lengths), keys)

    def _store(self) -> None:
        held = self._held()
        parts = held.sorted_parts(self._stored_page_size)
        taken = self._workers.map(held.take, parts) if self._workers else (held.take(part) for part in parts)
        with closing(taken) as pages:
            for rows, keys in pages:
                self._stored.append(_StoredPage(int(keys[0]), self._scratch.tell(), rows.rows, len(rows.values)))
                self._scratch.writelines([keys.data, rows.offsets.data, rows.values.data])

    def _load(self, page: _StoredPage) -> Keyed:
        self._scratch.seek(page.offset)
        content = np.empty(8 * (2 * page.rows + 1) + page.size, np.uint8)
        self._scratch.readinto(content)  # type: ignore[attr-defined]
        numbers = content[: -page.size].view(np.int64)
        return Keyed(Ragged(content[-page.size :], numbers[page.rows :]), numbers[: page.rows])

    def _merged(self) -> Iterator[Keyed]:
        """Pages are loaded in the order of their first keys. What lies before the next page to load is final, and
        at most one page of each run is not."""
        self._store()
        self._memory = np.empty(0, np.uint8)
        stored = [*sorted(self._stored), _StoredPage(np.iinfo(np.int64).max, 0, 0, 0)]
        # Each step looks at every run, so it must load pages in proportion to their number.
        step = 12 + len(stored) // _STORED_PAGES // 8
        loaded: dict[int, Keyed] = {}
        for start, stop in pairwise([*range(0, len(stored) - 1, step), len(stored) - 1]):
            loaded |= {page.offset: self._load(page) for page in stored[start:stop]}
            following, final = stored[stop], []
            for offset in sorted(loaded):
                page = loaded.pop(offset)
                split = int(
                    page.keys.searchsorted(following.first_key, "right" if offset < following.offset else "left")
                )
                final.append(page.slice(0, split))
                if split < len(page.keys):
                    loaded[offset] = page.slice(split, len(page.keys))
            yield Keyed.join(final)
