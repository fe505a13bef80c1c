"""A table as an Excel workbook, with every name typed as text."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as columns
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from flatengine.core.errors import FileError
from flatengine.core.files import whole_output
from flatengine.core.jobs import Job, Progress
from flatengine.tables.batches import batches

SHEET_ROWS = 1_048_575  # below the header
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767
_BATCH = 2_000


class _Sheet:
    def __init__(self, book: Any, title: str, schema: pl.Schema) -> None:
        self.rows = 0
        self._sheet, bold, text = book.add_worksheet(title), book.add_format({"bold": True}), book.add_format()
        text.set_num_format("@")  # so that a name stays text when it is edited, too
        self._sheet.freeze_panes(1, 0)
        self._writers = []
        for column, (name, dtype) in enumerate(schema.items()):
            is_text = dtype == pl.String
            self._sheet.set_column(column, column, max(len(name) + 4, 20 if is_text else 11), text if is_text else None)
            self._sheet.write_string(0, column, name, bold)
            other = self._sheet.write_boolean if dtype == pl.Boolean else self._sheet.write_number
            self._writers.append(self._sheet.write_string if is_text else other)

    def add(self, values: Sequence[object]) -> None:
        self.rows += 1
        for column, value in enumerate(values):
            if value is not None:
                self._writers[column](self.rows, column, value)


def _cells(rows: pl.LazyFrame, path: Path) -> Iterator[pl.DataFrame]:
    rows = rows.with_columns(
        columns.by_dtype(pl.Float32).cast(pl.String).cast(pl.Float64),  # 0.1, not 0.10000000149
        columns.string().str.replace(r"(?s)^<r>.*</r>$", "$0 "),  # which XlsxWriter would take for its own markup
    )
    for batch in batches(rows, _BATCH):
        for column in batch.select(columns.string()):
            if (column.str.len_chars() > _CELL_LENGTH).any():
                cause = f"a value of {column.name} is longer than the {_CELL_LENGTH:,} characters that Excel holds"
                raise FileError(path, f"{cause}; export the table as TSV")
        yield batch


def write_workbook(rows: pl.LazyFrame, path: Path, about: Sequence[tuple[str, str]]) -> Job[None]:
    """Rows past Excel's limit go on to further sheets."""
    schema, total, done = rows.collect_schema(), rows.select(pl.len()).collect().item(), 0
    if len(schema) > _SHEET_COLUMNS:
        raise FileError(path, f"Excel holds at most {_SHEET_COLUMNS:,} columns; export the table as TSV")
    with whole_output(path) as draft, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True, "nan_inf_to_errors": True}
        book = xlsxwriter.Workbook(draft, options)
        sheet = _Sheet(book, "Table", schema)
        for batch in _cells(rows, path):
            yield Progress(f"Writing {path.name}", done / total)
            for values in batch.iter_rows():
                if sheet.rows == SHEET_ROWS:
                    sheet = _Sheet(book, f"Table {len(book.worksheets()) + 1}", schema)
                sheet.add(values)
            done += len(batch)
        if about:
            sheet = _Sheet(book, "About", pl.Schema({"item": pl.String, "value": pl.String}))
            for fact in about:
                sheet.add(fact)
        yield Progress(f"Compressing {path.name}")
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error
