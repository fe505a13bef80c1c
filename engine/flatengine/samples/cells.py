"""A small table as rows of text, from a spreadsheet or from text with any usual separator."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.core.files import open_input

_MAX_BYTES = 5_000_000
_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # xlsx and ods are zip files; xls is a compound file
_FULL_WIDTH_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]|\x1b\[[\d;]*m")  # spaces without width, and a terminal's colours


@dataclass(frozen=True)
class Cells:
    rows: list[list[str]]
    worksheet: str = ""  # empty for text
    separator: str = ""  # empty for a worksheet
    has_open_quote: bool = False  # a quotation mark is never closed, so the rows after it became one cell


def tidy(text: str) -> str:
    """A name in one form, however it was typed or pasted: composed accents, plain digits and single spaces."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).translate(_FULL_WIDTH_DIGITS)
    return re.sub(r"[\s\0-\x1f]+", " ", text).strip()


def normalised(text: str) -> str:
    """Without case, punctuation and leading zeros, so that "MID-01", "mid 1" and "MID1" are the same."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", tidy(text).lower())


def is_comment(row: list[str]) -> bool:
    """`#3` is a sample's number, and `#N/A` or `#REF!` a spreadsheet's error."""
    return bool(row and re.match(r"\s*#(?!\d|N/A|[A-Z/0]+[!?])", row[0]))


def _worksheets(path: Path, content: bytes) -> list[Cells]:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        return [
            Cells([[cell.removesuffix(" 00:00:00") for cell in row] for row in frame.rows()], sheet.name)
            for sheet in sheets
            for frame in [sheet.to_polars().fill_null("")]
        ]
    except fastexcel.FastExcelError as error:
        raise FileError(path, "is not an Excel workbook or OpenDocument spreadsheet, or is damaged") from error


def _separated(text: str, separator: str) -> Cells:
    *rows, last = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=separator, skipinitialspace=True)
    return Cells([*rows, last], separator=separator, has_open_quote=bool(last))


def parse_cells(path: Path) -> list[Cells]:
    """Each way to take the file as a table: one for each worksheet, or for each separator."""
    with open_input(path) as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise FileError(path, f"is too large for a sample sheet (the limit is {_MAX_BYTES // 1_000_000} MB)")
    if content.startswith(_WORKBOOK_STARTS):
        return _worksheets(path, content)
    try:
        text = content.decode("utf-8-sig")
        return [_separated(text, separator) for separator in "\t,;| "]
    except (UnicodeDecodeError, csv.Error) as error:
        raise FileError(path, "is not a table in UTF-8 text; save it as CSV UTF-8 or as an Excel workbook") from error
