"""Mates that begin only after a file's first reads, as they do in `cat R1.fq R2.fq`."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError
from flatengine.core.read_names import Hashes, Names
from flatengine.reads.fastq_lines import BASES, Lines
from flatengine.reads.mate_names import Evidence, Top, evidence
from flatengine.reads.mates import MateNames

_FIRST_READS = 200  # whose names are watched for
_FEWEST = 3  # of them that must come again; one or two may by chance
_INTERLEAVED = b"\1\0" * 20  # whether each name is the next one's, along 20 pairs in a row
_ADVICE = "give its two parts as separate files"


class LateMatesError(FileError):
    """Reads have left as single ones, and now their mates come. Read again, the file gives pairs."""


def _as_top(lines: Lines, names: tuple[str, ...]) -> Top:
    bases = Names(lines.text, lines.starts[BASES], lines.lengths[BASES]).as_strings().str.to_uppercase()
    return Top(lines.path, names, tuple(bases), 0)


def _are_serial(names: tuple[str, ...]) -> bool:
    """Whether they differ in one number alone, so that any two runs could share them."""
    fields = zip_longest(*(re.split(r"(\d+)", name) for name in names))
    return sum(len(set(field)) > 1 for field in fields) <= 1


class MateWatch:
    """Watches a file whose first reads are single."""

    def __init__(self, style: MateNames, top: Lines) -> None:
        self._style, self._top_names = style, style.stems(top).hashes()
        self._top_mark = style.marks(top)[0]
        first_rows = np.sort(np.unique(self._top_names[:_FIRST_READS], return_index=True)[1])
        self._first = top.take(first_rows)
        self._first_names, self._first_end = self._top_names[first_rows], first_rows[-1] + 1

    def _has_marked_mates(self, lines: Lines, names: Hashes) -> bool:
        is_other = self._style.marks(lines) == (1 if self._top_mark == 2 else 2)
        return bool(is_other.any() and np.isin(names[is_other], np.append(self._top_names, names[~is_other])).any())

    def _namesakes(self, lines: Lines, names: Hashes) -> tuple[IntArray, IntArray]:
        """Rows of the first reads and of `lines`, if many of the first names come again there, once and in order."""
        order = self._first_names.argsort()
        places = order.take(self._first_names[order].searchsorted(names), mode="clip")
        rows = np.flatnonzero(self._first_names[places] == names)
        rows = rows[lines.first + rows >= self._first_end]
        are_many = len(rows) >= max(_FEWEST, min(len(self._first), len(lines)) / 2)
        rows = rows if are_many and (np.diff(places[rows]) > 0).all() else rows[:0]
        return places[rows], rows

    def look(self, lines: Lines) -> tuple[Evidence, int]:
        """Whether these reads hold mates, and how many records of the file come before the doubtful ones."""
        names = self._style.stems(lines).hashes()
        if self._has_marked_mates(lines, names) or _INTERLEAVED in (names[1:] == names[:-1]).tobytes():
            return Evidence.FOR, 0
        first_rows, rows = self._namesakes(lines, names)
        if not len(rows) or (self._top_mark and self._style.marks(lines)[rows[0]] == self._top_mark):
            return Evidence.AGAINST, 0
        texts = tuple(self._style.stems(self._first).take(first_rows).as_strings())
        found = evidence(_as_top(self._first.take(first_rows), texts), _as_top(lines.take(rows), texts))
        if found == Evidence.NONE and not _are_serial(texts):
            found = Evidence.FOR
        return found, lines.first + int(rows[0] - first_rows[0])

    def watched(self, chunks: Iterable[Lines]) -> Iterator[Lines]:
        """Raises LateMatesError. A file is refused if its halves could as well be mates as two runs."""
        before_doubt = total = 0
        for lines in chunks:
            found, before = self.look(lines)
            if found == Evidence.FOR:
                raise LateMatesError(lines.path, f"holds the mates of its earlier reads; {_ADVICE}")
            if found == Evidence.NONE:
                before_doubt = before_doubt or before
            total += len(lines)
            yield lines
        if total == 2 * before_doubt:
            doubt = "its second half has the names of its first, and nothing tells whether they are mates or two runs"
            raise FileError(self._first.path, f"{doubt}; {_ADVICE}")
