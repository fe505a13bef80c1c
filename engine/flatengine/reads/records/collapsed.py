"""The counts in the headers of collapsed reads, where each distinct sequence is listed once."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.errors import FileError
from flatengine.core.read_names import Names

MAX_COUNT = 2**31 - 1  # counts are int32

_PLAIN_DIALECTS = (
    r"^\S*\((\d+)\)(?:\s|$)",  # TGACAGAAGAGAGTGAGCAC(1520), the UEA workbench
    r"^\S*_x(\d+)(?:\s|$)",  # ath_17_x1520, miRDeep and seqcluster
    # seq17;size=1520; of USEARCH and VSEARCH, but not insert_size=300
    r"(?i:(?:[;\s|]|\d_)size|[;\s_|](?:count|counts|reads))[=:](\d+)(?:[;\s|]|$)",
)
# These also fit names that hold a serial number or a length.
_TOOL_DIALECTS = (
    r"^\d+-(\d+)$",  # 17-1520, the FASTX toolkit
    r"^[^\s:]+#(\d+)$",  # 17#1520, sRNAbench; after Illumina's lane:tile:x:y it numbers the sample
)
# And these fit so many kinds of name that they are believed only in a ranked file.
_AMBIGUOUS_DIALECTS = (
    *_TOOL_DIALECTS,
    r"^\S+\s+(\d+)$",  # t0000017 1520
    r"^\S*\d[_|-](\d+)$",  # seq17_1520
)
_LATE_DIALECT = re.compile("|".join(f"(?:{each})" for each in (*_PLAIN_DIALECTS, *_TOOL_DIALECTS)))
_NUMBER_BEFORE = r"(\d+)\D+\d+$"
_MIN_HEADERS = 20  # that are enough to show how their numbers are distributed. A guess.
_NEARLY_ALL = 0.9  # the fraction of headers that must fit a dialect in a short file, or have distinct stems. A guess.
# The largest count over the median. A guess: RNAs give far more, and serial numbers 2.
_LONG_TAIL = 10
# Falls from one number to the next, for each rise, in a ranked file. A rise begins another joined file. A guess.
_MIN_FALLS_PER_RISE = 3
_MIN_TIES_PER_FALL = 1.5  # A guess: serial numbers give at most 1, where two mates share each.
_MAX_MATE_NUMBER = 3  # with an index read between the mates
_MAX_REPEATED_STEMS = 1 / 10  # the fraction of names that, but for their number, repeat the one before. A guess.


def _numbers(headers: pl.Series, dialect: str) -> pl.Series:
    """As floats, so that any size can be checked."""
    return headers.str.extract(dialect).cast(pl.Float64)


def _are_abundances(numbers: FloatArray, may_be_unranked: bool) -> bool:
    """Whether they are ranked as collapsing programs rank, or else spread as the abundances of RNAs are."""
    steps = np.diff(numbers)
    falls, rises, ties = (np.count_nonzero(kind) for kind in (steps < 0, steps > 0, steps == 0))
    has_long_tail = numbers.max() >= _LONG_TAIL * np.median(numbers)
    if falls > _MIN_FALLS_PER_RISE * rises:
        if len(numbers) < _MIN_HEADERS:
            return len(steps) < 2 or not (steps == -1).all()
        return bool(has_long_tail or (ties > _MIN_TIES_PER_FALL * falls and numbers.max() > _MAX_MATE_NUMBER))
    return bool(
        may_be_unranked
        and len(numbers) >= _MIN_HEADERS
        and has_long_tail
        and len(np.unique(numbers)) < len(numbers) / 2
    )


def _holds_counts(headers: pl.Series, lengths: pl.Series, dialect: str) -> bool:
    numbers = _numbers(headers, dialect)
    if dialect in _PLAIN_DIALECTS:
        return len(numbers) < _MIN_HEADERS or not (numbers == lengths).all()
    # SRA repeats the serial number that ends the name: SRR1.300 300.
    is_other = (numbers == lengths).all() or (numbers == _numbers(headers, _NUMBER_BEFORE)).fill_null(False).all()
    stems = headers.str.strip_chars_end("0123456789")
    # leaf_3, leaf_2 and leaf_1 number the reads of one thing.
    repeats_stems = (stems == stems.shift()).sum() > _MAX_REPEATED_STEMS * len(stems)
    if is_other or numbers.has_nulls() or (numbers == 0).any() or repeats_stems:
        return False
    return _are_abundances(
        numbers.to_numpy(), dialect in _TOOL_DIALECTS and stems.n_unique() > _NEARLY_ALL * len(stems)
    )


def count_dialects(headers: pl.Series, lengths: pl.Series) -> list[str]:
    """The patterns of the counts in these headers, if they have any. Joined files may have several."""
    dialects = []
    enough = max(min(_MIN_HEADERS, _NEARLY_ALL * len(headers)), 1)
    for dialect in (*_PLAIN_DIALECTS, *_AMBIGUOUS_DIALECTS):
        fits = headers.str.contains(dialect)
        if fits.sum() >= enough and _holds_counts(headers.filter(fits), lengths.filter(fits), dialect):
            dialects.append(dialect)
            headers, lengths = headers.filter(~fits), lengths.filter(~fits)
    return dialects


@dataclass
class Counts:
    """Reads the counts of one file, batch after batch, and learns each new way of writing them that it meets."""

    path: Path
    dialects: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # shows how a header was read

    @classmethod
    def of(cls, path: Path, headers: Names, lengths: IntArray) -> "Counts":
        """With the dialects that the first reads of a file show."""
        counts = cls(path, count_dialects(headers.as_strings(), pl.Series(lengths)))
        counts.read(headers, lengths)
        return counts

    def anew(self) -> "Counts":
        """To read the file from its top, with none of the dialects that were learnt further down."""
        return replace(self)

    def read(self, headers: Names, lengths: IntArray) -> NDArray[np.int32]:
        """A header without a count stands for a single read."""
        # One header is looked at in any case, since a collapsed file may have been joined to one that is not.
        if not (self.dialects or (len(lengths) and _LATE_DIALECT.search(headers.name(-1)))):
            return np.ones(len(lengths), np.int32)
        texts = headers.as_strings()
        counts = self._known(texts)
        if (unknown := counts.is_null()).any():
            self.dialects = self.dialects + count_dialects(texts.filter(unknown), pl.Series(lengths).filter(unknown))
            counts = self._known(texts).fill_null(1)
        for header in texts.filter(~counts.is_between(1, MAX_COUNT))[:1]:
            raise FileError(self.path, f"the count of {header[:60]} is not between 1 and {MAX_COUNT:,}")
        found = counts.to_numpy().astype(np.int32)
        if self.dialects and not self.notes:
            row = int(found.argmax())
            self.notes = [f"The file is collapsed: {texts[row][:60]} counts as {found[row]:,} reads."]
        return found

    def _known(self, headers: pl.Series) -> pl.Series:
        counts = pl.repeat(None, len(headers), dtype=pl.Float64, eager=True)
        for dialect in self.dialects:
            if counts.has_nulls():
                counts = counts.fill_null(_numbers(headers, dialect))
        return counts
