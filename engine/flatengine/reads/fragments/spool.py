"""Hash partitioning in bounded memory: rows are set aside, and come back in parts that keep equal hashes together."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.files import writing
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows

GROUPS = 1024  # into which rows are sorted by their hashes
_MEMORY = 48 << 20  # bytes held before they go to the disk
_PART_SIZE = 8 << 20  # bytes that come back at a time


@contextmanager
def scratch_file() -> Iterator[BinaryIO]:
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as scratch:
        yield scratch


def part_bounds(size: int) -> Iterator[tuple[int, int]]:
    """Ranges of groups, each small enough to hold in memory, for a spool of `size` bytes."""
    count = min(GROUPS, 1 + size // _PART_SIZE)
    return pairwise(part * GROUPS // count for part in range(count + 1))


class Spool:
    def __init__(self, scratch: BinaryIO) -> None:
        self.size = 0
        self._scratch = scratch
        self._held: list[tuple[ByteArray, IntArray]] = []  # bytes sorted by group, and where each group starts
        self._stored: list[IntArray] = []  # where each group starts in the file, for each time that memory was full

    def add(self, rows: Ragged, hashes: NDArray[np.uint64]) -> None:
        groups = (hashes % GROUPS).astype(np.uint16)
        order = groups.argsort(kind="stable")
        rows = take_rows(rows, order)
        self._held.append((rows.values, rows.offsets[groups[order].searchsorted(np.arange(GROUPS + 1))]))
        self.size += len(rows.values)
        if sum(values.nbytes + bounds.nbytes for values, bounds in self._held) > _MEMORY:
            self._stored.append(self._scratch.seek(0, os.SEEK_END) + np.sum([bounds for _, bounds in self._held], 0))
            self._scratch.writelines(part.data for group in range(GROUPS) for part in self._held_part(group, group + 1))
            self._held = []

    def part(self, start: int, stop: int) -> ByteArray:
        """The rows of a range of groups, end to end. Those of one hash are in the order they came in."""
        parts = []
        for bounds in self._stored:
            self._scratch.seek(bounds[start])
            parts.append(np.frombuffer(self._scratch.read(bounds[stop] - bounds[start]), np.uint8))
        return np.concatenate([np.empty(0, np.uint8), *parts, *self._held_part(start, stop)])

    def _held_part(self, start: int, stop: int) -> list[ByteArray]:
        return [values[bounds[start] : bounds[stop]] for values, bounds in self._held]
