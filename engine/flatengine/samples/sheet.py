"""A user's sample sheet: a row for each lane of a sample, with its group, batch, files or barcode."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.kits.layout import Barcode
from flatengine.samples.cells import is_comment, normalised, parse_cells, tidy
from flatengine.samples.columns import HEADINGS, Columns, barcode_columns, barcode_sequence, headed_columns
from flatengine.samples.table import Sample

MAX_SAMPLES = 2_000
MAX_NAME_LENGTH = 200
_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "#N/A")  # as R, pandas and people write an empty cell
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_NUMBER = re.compile(r"\d{1,9}([.,]0+)?|\d([.,]\d+)?[eE]\+0\d?")


@dataclass(frozen=True)
class Row:
    number: int  # counted from 1, as in a spreadsheet
    sample: str
    group: str = ""
    batch: str = ""
    reads: Path | None = None
    mates: Path | None = None
    barcode: str = ""  # its sequence
    read_group: str = ""  # its ID, or its sample in the file's header


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: tuple[Row, ...]
    columns: frozenset[str] = field(default_factory=frozenset)

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(path for row in self.rows for path in (row.reads, row.mates) if path))

    @property
    def has_barcodes(self) -> bool:
        return any(row.barcode for row in self.rows)

    def fault(self, row: Row, cause: str) -> FileError:
        return FileError(self.path, f"row {row.number}: {cause}")


def _file(sheet: Path, cell: str) -> Path | None:
    """The sheet may come from another system, which separates folders and encodes accents differently."""
    if cell in ("", "-", *_MISSING):
        return None
    spellings = (cell, *(unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD")))
    paths = [sheet.parent / os.path.expanduser(each.replace("\0", "")) for each in spellings]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[1])  # these, unlike Path's methods, never raise


def _label(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking -Fe for a formula."""
    return re.sub("^'(?=[-+=@])", "", tidy(cell))


def _whole_numbers(values: list[str]) -> dict[str, str]:
    """Plain forms for a column of integers that a program wrote as 1.0 or 1.00E+00; none if it holds other values."""
    if not all(_NUMBER.fullmatch(value) or value in _MISSING for value in values):
        return {}
    numbers = {
        value: float(value.replace(",", ".")) for value in values if not value.isdecimal() and value not in _MISSING
    }
    plain = {value: str(int(number)) for value, number in numbers.items() if number.is_integer()}
    return plain if len(set(plain.values())) == len(numbers) else {}


def _records(path: Path, columns: Columns) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of samples, with their numbers."""
    headings = list(map(normalised, columns.headings))
    for number, row in enumerate(columns.cells.rows[columns.first :], columns.first + 1):
        cells = {name: row[index].strip() for name, index in columns.indices.items() if index < len(row)}
        if is_comment(row) or not any(map(normalised, cells.values())) or list(map(normalised, row)) == headings:
            continue
        if headings and any(map(str.strip, row[len(headings) :])):
            raise FileError(path, f"row {number} has more cells than there are headings; head or quote them")
        if error := next(filter(_SPREADSHEET_ERROR.fullmatch, cells.values()), None):
            raise FileError(path, f"row {number} holds the spreadsheet error {error}")
        is_total = normalised(cells.get("sample", "")) == "total" and not any(
            map(cells.get, ("reads", "barcode", "group"))
        )
        if not is_total:
            yield number, cells


def _rows(path: Path, columns: Columns) -> Iterator[Row]:
    labels = [name for name in ("sample", "group", "batch") if name in columns.indices]
    records = [
        (n, cells | {name: _label(cells.get(name, "")) for name in labels}) for n, cells in _records(path, columns)
    ]
    numbers = {name: _whole_numbers([cells[name] for _, cells in records if cells[name]]) for name in labels}
    for number, cells in records:
        cells |= {name: numbers[name].get(cells[name], cells[name]) for name in labels}
        group, batch, typed, read_group = (
            "" if cells.get(name) in _MISSING else cells.get(name, "")
            for name in ("group", "batch", "barcode", "read_group")
        )
        reads, mates = (_file(path, cells.get(name, "")) for name in ("reads", "mates"))
        if typed and not barcode_sequence(typed):
            fault = "is neither a barcode's sequence nor a known barcode's name"
            raise FileError(path, f"row {number}: {typed[:50]!r} {fault}")
        name = cells.get("sample") or ("" if reads else tidy(typed))
        yield Row(number, name, group, batch, reads, mates, barcode_sequence(typed), read_group)


def _check_row(sheet: Sheet, row: Row, needed: str) -> None:
    if not row.sample:
        raise sheet.fault(row, "the sample has no name")
    if max(map(len, (row.sample, row.group, row.batch))) > MAX_NAME_LENGTH:
        raise sheet.fault(row, f"the name is longer than {MAX_NAME_LENGTH} characters")
    if not getattr(row, needed):
        raise sheet.fault(row, f"{row.sample[:50]!r} has no {'file of reads' if needed == 'reads' else needed}")
    if row.barcode and row.read_group:
        raise sheet.fault(row, "give a barcode or a read group, not both")


def _checked(sheet: Sheet) -> Sheet:
    """Each row with the group and batch that any row of its sample gives, and without repeated barcode rows."""
    needed = "reads" if sheet.files else "barcode" if sheet.has_barcodes else "sample"
    labels: dict[tuple[str, str], str] = {}
    owners: dict[tuple[Path | None, str], Row] = {}
    rows = []
    for row in sheet.rows:
        _check_row(sheet, row, needed)
        for column, value in (("group", row.group), ("batch", row.batch)):
            if value and (earlier := labels.setdefault((row.sample, column), value)) != value:
                raise sheet.fault(row, f"{row.sample} is in the {column} {value} here, but in {earlier} above")
        owner = owners.setdefault((row.reads, row.barcode), row) if row.barcode else row
        if owner.sample != row.sample:
            raise sheet.fault(row, f"{owner.sample} and {row.sample} have the same barcode")
        rows += [row] * (owner is row)
    if (count := len({row.sample for row in rows})) > MAX_SAMPLES:
        raise FileError(sheet.path, f"has {count:,} samples, and the limit is {MAX_SAMPLES:,}")
    whole = (
        replace(row, group=labels.get((row.sample, "group"), ""), batch=labels.get((row.sample, "batch"), ""))
        for row in rows
    )
    return replace(sheet, rows=tuple(whole))


def _check_spellings(sheet: Sheet) -> None:
    """Refuse names that differ only in case: WT and wt are one group, but DCL1 and dcl1 a wild type and its mutant."""
    spellings: dict[tuple[str, str], str] = {}
    for row in sheet.rows:
        for column, value in (("sample", row.sample), ("group", row.group), ("batch", row.batch)):
            likeness = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
            if value and (earlier := spellings.setdefault((column, likeness), value)) != value:
                advice = f"spell them alike if they are one {column}, and otherwise more differently"
                raise sheet.fault(row, f"{value!r} is nearly the same as {earlier!r} above; {advice}")


def _check_headings(path: Path, columns: Columns) -> None:
    if "sample" not in columns.indices:
        raise FileError(path, f"row {columns.first} has no heading `sample`")
    used = {normalised(columns.headings[index]): index for index in columns.indices.values()}
    for index, heading in enumerate(columns.headings):
        values = columns.values(index)
        if values and values != columns.values(used.get(normalised(heading), index)):
            raise FileError(path, f"has two columns headed {tidy(heading)}")
        # Second mates under an unknown heading would be left out unseen.
        is_unused = values and index not in columns.indices.values()
        if is_unused and "mates" not in columns.indices and re.search(r"(?i)\.f(ast)?q(\.\w+)?$", values[0]):
            raise FileError(path, f"the column {tidy(heading)!r} names files; head it `reads` or `mates`, or remove it")


def _sheet(path: Path, columns: Columns) -> Sheet:
    if columns.cells.has_open_quote:
        raise FileError(path, f"row {len(columns.cells.rows)} opens a quotation mark that is never closed")
    if not (rows := tuple(_rows(path, columns))):
        raise FileError(path, "has no samples under its headings")
    sheet = Sheet(path, rows, frozenset(columns.indices))
    if columns.headings:
        _check_spellings(sheet)
    return _checked(sheet)


def read_sheet(path: Path) -> Sheet:
    found = parse_cells(path)
    if columns := headed_columns(path, found):
        _check_headings(path, columns)
    elif not (columns := barcode_columns(found)):
        raise FileError(path, "is not a sample sheet (it needs a column `sample`, and `reads`, `group` or barcodes)")
    return _sheet(path, columns)


def read_barcodes(path: Path) -> list[Barcode]:
    """Its barcodes alone, each by its sample's name. Samples may share a name, but not a barcode."""
    if not (columns := barcode_columns(parse_cells(path))):
        raise FileError(path, "is not a sample sheet (no column holds barcodes, as sequences or names such as MID1)")
    return [Barcode(row.sample, row.barcode) for row in _sheet(path, columns).rows]


def as_sheet(samples: Sequence[Sample]) -> pl.DataFrame:
    """The sheet that gives these samples, without the optional columns that none of them needs."""
    rows = [
        (each.name, each.group, each.batch, str(lane.reads), str(lane.mates or ""), lane.barcode, read_group)
        for each in samples
        for lane in each.lanes
        for read_group in lane.read_groups or ("",)
    ]
    frame = pl.DataFrame(rows, dict.fromkeys(HEADINGS, pl.String), orient="row").select(pl.all().replace("", None))
    # An empty column of mates keeps a sample's single files from being paired.
    return frame.drop(name for name in ("barcode", "read_group") if frame[name].is_null().all())


def is_sample_sheet(path: Path) -> bool:
    """Whether it has a sheet's headings, or over a quarter of its rows hold a barcode. It may still have errors."""
    try:
        found = parse_cells(path)
    except FileError:
        return False
    if (columns := headed_columns(path, found)) and "sample" in columns.indices and columns.fills_the_file:
        return True
    if not (columns := barcode_columns(found)):
        return False
    rows = sum(any(row) and not is_comment(row) for row in columns.cells.rows)
    return 4 * sum(bool(barcode_sequence(cell)) for cell in columns.values(columns.indices["barcode"])) > rows
