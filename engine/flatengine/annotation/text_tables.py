"""Tables of positions in text files, whatever their separator, title or line ends, with each row's line number."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TypeVar

import polars as pl

from flatengine.annotation.intervals import MAX_POSITION
from flatengine.core.errors import FileError
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.core.lines import line_chunks, refuse_first

Parsed = TypeVar("Parsed")

_THOUSANDS = r"\d{1,3}([, \xa0]\d{3})+"
# Pieces of a layout's pattern, each with the tab that ends it.
TEXT, NUMBER, NUMBERS, STRAND = r"[^\t]*\t", rf"(\d[\d.e+]*|{_THOUSANDS})\t", r"\d+(, ?\d+)*,?\t", r"[-+.?*]\t"

_HEAD, _CHUNK = 1 << 21, 1 << 23
_MAX_THREADS = 2
_NO_DATA = r'^[\s\ufeff"]*(#|```|(track|browser)\s|[\s,;"\x1a]*$)'
_MAX_TITLE_LINES = 10  # above the first row. A guess.


@dataclass(frozen=True)
class RowLayout:
    name: str
    pattern: str  # how a row begins
    columns: tuple[str, ...]


@dataclass(frozen=True)
class TextTable:
    path: Path
    layout: RowLayout
    separator: str
    first_line: int  # below any title
    head: tuple[str, ...]  # some lines from the first that fits the layout

    def fields(self, line: str) -> list[str]:
        return _fields(line, self.separator)

    def head_rows(self) -> pl.DataFrame:
        lines = pl.DataFrame({"text": self.head}, {"text": pl.String}).with_row_index("line", self.first_line)
        return self._rows(lines, self.layout.columns)

    def mostly_fits(self) -> bool:
        """A line of prose with a number such as 30,427,671 fits a layout too, but its neighbours do not."""
        return 2 * sum(_fits(line, self.layout, self.separator) for line in self.head) >= len(self.head)

    def read(self, parse: Callable[[pl.DataFrame], Parsed], columns: Sequence[str] = ()) -> Job[list[Parsed]]:
        """What `parse` makes of each chunk of rows, which have text columns and `line`. A missing field is null."""

        def work(chunk: tuple[pl.DataFrame, float]) -> tuple[Parsed, float]:
            return parse(self._rows(chunk[0], columns or self.layout.columns)), chunk[1]

        # polars parses a column of text on one thread, so two chunks are handed to it at once. These threads stand in
        # for polars' own, and obey the same limit.
        threads = min(_MAX_THREADS, pl.thread_pool_size())
        results = []
        with ThreadPoolExecutor(threads) as executor:
            for result, fraction in Workers(executor, threads).map(work, _chunks(self.path, _CHUNK)):
                results.append(result)
                yield Progress(f"Reading {self.path.name}", fraction)
        return results

    def _rows(self, lines: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        lines = lines.filter(pl.col("line") >= self.first_line, ~pl.col("text").str.contains(_NO_DATA))
        # GFF's attributes take the rest of the line, since they may hold separators.
        splits = len(columns) - (columns[-1] == "attributes")
        text = lines["text"]
        if self.separator == " ":
            text = text.str.strip_chars()
            for _ in range(splits):
                text = text.str.replace(" +", "\t")
        elif self.separator != "\t":
            rows = map(self.fields, text)
            joined = ([*row[:splits], self.separator.join(filter(None, row[splits:]))][: len(row)] for row in rows)
            text = pl.Series(["\t".join(row) for row in joined], dtype=pl.String)
        fields = text.str.splitn("\t", splits + 1).struct.unnest()
        cleaned = [pl.nth(number).str.strip_chars(' "').alias(name) for number, name in enumerate(columns[:splits])]
        rest = [_unquoted(fields.to_series(splits)).alias(name) for name in columns[splits:]]
        return fields.select(*cleaned, *rest).with_columns(lines["line"])

    def require(self, rows: pl.DataFrame, condition: pl.Expr, fault: str) -> None:
        refuse_first(self.path, rows, ~condition.fill_null(False), fault)

    def whole_numbers(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        for column in columns:
            self.require(rows, pl.col(column).is_not_null(), f"too few columns for {self.layout.name}")
            number = pl.lit(_numbers(rows[column]))
            whole = number.is_between(0, MAX_POSITION) & (number == number.floor())
            fault = f"the {column.replace('_', ' ')} '{{{column}}}' is not a whole number from 0 to"
            self.require(rows, whole, f"{fault} {MAX_POSITION:,}")
            rows = rows.with_columns(number.cast(pl.Int64))
        return rows

    def with_ranges(self, rows: pl.DataFrame, start_shift: int = 0) -> pl.DataFrame:
        """The rows with `start`, `end` and `strand` checked. `start_shift` makes the start 1-based."""
        rows = self.whole_numbers(rows, "start", "end").with_columns(pl.col("start") + start_shift)
        self.require(rows, pl.col("contig") != "", "no sequence is named")
        self.require(rows, pl.col("start") <= pl.col("end") + start_shift, "the end is before the start")
        strand = pl.col("strand").fill_null(".")
        self.require(rows, strand.is_in(["+", "-", ".", "?", "*", ""]), "the strand '{strand}' is neither + nor -")
        return rows.with_columns(strand=pl.when(strand.is_in(["+", "-"])).then(strand).otherwise(pl.lit(".")))


def _numbers(fields: pl.Series) -> pl.Series:
    """R writes 100000 as 1e+05, and a spreadsheet as 100,000. Null for 100.000, which may mean 100 as well."""
    numbers = fields.cast(pl.Int64, strict=False)
    if not numbers.has_nulls():
        return numbers.cast(pl.Float64)
    field = pl.col(fields.name)
    digits = pl.when(field.str.contains(f"^{_THOUSANDS}$")).then(field.str.replace_all(r"\D", "")).otherwise(field)
    sure = pl.when(~field.str.contains(r"^\d{1,3}\.000$")).then(digits.cast(pl.Float64, strict=False))
    return fields.to_frame().select(sure).to_series()


def _unquoted(fields: pl.Series) -> pl.Series:
    """A field that a spreadsheet or R has put in quotes has its own quotes doubled or escaped."""
    quoted = fields.str.starts_with('"').arg_true()
    opening, last, escaped, closing = r'(^|\t)"', r'"\s*$', r'["\\](")', r'"(\t)'
    inner = fields.gather(quoted).str.replace_all(f"{opening}|{last}|{escaped}|{closing}", "$1$2$3")
    return fields.scatter(quoted, inner) if len(quoted) else fields


def _fields(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [field.strip('"') for field in line.split()]
    if separator == "\t":
        return [field.strip(' "') for field in line.split("\t")]
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:  # a field of over 128 kB
        return [line]


def _chunks(path: Path, size: int) -> Iterator[tuple[pl.DataFrame, float]]:
    """Up to the sequences with which GFF3 may end."""
    for lines, fraction in line_chunks(path, size):
        lines = lines.rechunk()
        sequences = (lines["text"].str.starts_with(">") | lines["text"].str.starts_with("##FASTA")).arg_true()
        yield lines[: sequences[0]] if len(sequences) else lines, fraction
        if len(sequences):
            return


def head_lines(path: Path) -> pl.DataFrame:
    """The `line` and `text` of a file's top, comments and all."""
    for lines, _ in _chunks(path, _HEAD):
        return lines
    raise FileError(path, "the file is empty")


def _fits(line: str, layout: RowLayout, separator: str) -> bool:
    return bool(re.match(layout.pattern, "\t".join(_fields(line, separator)).rstrip("\t") + "\t", re.IGNORECASE))


def find_table(path: Path, layouts: Sequence[RowLayout]) -> TextTable | None:
    """The first layout that a row at the top fits. A title or header may stand above that row."""
    lines = head_lines(path).filter(~pl.col("text").str.contains(_NO_DATA)).head(200)
    damaged = 0
    for row, (number, line) in enumerate(lines.head(_MAX_TITLE_LINES).iter_rows()):
        for layout, separator in product(layouts, "\t" if "\t" in line.strip() else ",; "):
            if _fits(line, layout, separator):
                return TextTable(path, layout, separator, damaged or number, tuple(lines["text"][row:]))
        if re.search(r"[\t,;]\d+[\t,;].*\d", line):  # no title, but a damaged row that reading will report
            damaged = damaged or number
    return None
