"""Mates that begin only after a file's first reads, as they do in `cat R1.fq R2.fq`."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError
from flatengine.core.read_names import Hashes, Names
from flatengine.reads.fragments.mates import MateNames
from flatengine.reads.mate_names import MateEvidence, Top, evidence
from flatengine.reads.records.fastq import BASES, Lines

_FIRST_READS = 200  # whose names are watched for. A guess.
_MIN_RECURRING = 3  # of those names that must come again. A guess: one or two may by chance.
_INTERLEAVED = b"\1\0" * 20  # whether each name equals the next, along interleaved pairs. A guess: 20 are no accident.
_ADVICE = "give its two parts as separate files"


class LateMatesError(FileError):
    """The mates of reads that were already given out as single have turned up. Read again, the file gives pairs."""


class Finding(NamedTuple):
    evidence: MateEvidence  # that some reads hold mates
    first_part: int = 0  # where the file's first names come again: the number of records before that


def _as_top(lines: Lines, names: tuple[str, ...]) -> Top:
    bases = Names(lines.text, lines.starts[BASES], lines.lengths[BASES]).as_strings().str.to_uppercase()
    return Top(lines.path, names, tuple(bases), 0)


def _are_serial(names: tuple[str, ...]) -> bool:
    """Whether they differ in one number alone, so that any two runs could share them."""
    fields = zip_longest(*(re.split(r"(\d+)", name) for name in names))
    return sum(len(set(field)) > 1 for field in fields) <= 1


class MateWatch:
    """Looks for mates further down a file whose first reads are single."""

    def __init__(self, style: MateNames, top: Lines) -> None:
        self._style = style
        self._top_names = style.stems(top).hashes()
        self._top_mark = style.marks(top)[0]
        first_rows = np.sort(np.unique(self._top_names[:_FIRST_READS], return_index=True)[1])
        # A copy, so that each of hundreds of files does not hold the text of all its `top`.
        self._first = Lines.from_fastq(top.path, top.take(first_rows).as_fastq().values)
        self._first_names = self._top_names[first_rows]
        self._first_end = first_rows[-1] + 1

    def _has_marked_mates(self, lines: Lines, names: Hashes) -> bool:
        is_other = self._style.marks(lines) == (1 if self._top_mark == 2 else 2)
        return bool(is_other.any() and np.isin(names[is_other], np.append(self._top_names, names[~is_other])).any())

    def _namesakes(self, lines: Lines, names: Hashes) -> tuple[IntArray, IntArray]:
        """Rows of the first reads and of `lines`, if many of the first names come again there, once and in order."""
        order = self._first_names.argsort()
        matches = order.take(self._first_names[order].searchsorted(names), mode="clip")
        rows = np.flatnonzero(self._first_names[matches] == names)
        rows = rows[lines.first + rows >= self._first_end]
        are_many = len(rows) >= max(_MIN_RECURRING, min(len(self._first), len(lines)) / 2)
        rows = rows if are_many and (np.diff(matches[rows]) > 0).all() else rows[:0]
        return matches[rows], rows

    def look(self, lines: Lines) -> Finding:
        names = self._style.stems(lines).hashes()
        if self._has_marked_mates(lines, names) or _INTERLEAVED in (names[1:] == names[:-1]).tobytes():
            return Finding(MateEvidence.FOR)
        first_rows, rows = self._namesakes(lines, names)
        if not len(rows) or (self._top_mark and self._style.marks(lines)[rows[0]] == self._top_mark):
            return Finding(MateEvidence.AGAINST)
        texts = tuple(self._style.stems(self._first).take(first_rows).as_strings())
        found = evidence(_as_top(self._first.take(first_rows), texts), _as_top(lines.take(rows), texts))
        if found == MateEvidence.NONE and not _are_serial(texts):
            found = MateEvidence.FOR
        return Finding(found, lines.first + int(rows[0] - first_rows[0]))

    def watched(self, chunks: Iterable[Lines]) -> Iterator[Lines]:
        """The same chunks, or LateMatesError. A file is refused if its halves could as well be mates as two runs."""
        first_part = total = 0
        for lines in chunks:
            found, before = self.look(lines)
            if found == MateEvidence.FOR:
                raise LateMatesError(lines.path, f"holds the mates of its earlier reads; {_ADVICE}")
            if found == MateEvidence.NONE:
                first_part = first_part or before
            total += len(lines)
            yield lines
        if total == 2 * first_part:
            cause = "its second half has the names of its first, and nothing tells whether they are mates or two runs"
            raise FileError(self._first.path, f"{cause}; {_ADVICE}")
