"""Any table as TSV, CSV or an Excel workbook."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
import polars.selectors as columns

from flatengine.core.endings import TABLE_FORMATS, output_format
from flatengine.core.jobs import Job
from flatengine.tables.text import as_lines, on_one_line, write_lines

UNEXPORTED = ("read_id", "pair_id", "edits")  # columns that are for the program alone, and are not exported
_FORMULA = r"(?s)^([=@\t\r\n]|[+-].)"  # a lone sign is a strand
_FREE_TEXT = ("library", "reference", "gene", "gene_name")  # the other columns of hits hold no white space but spaces


def _flat(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Every column as numbers, booleans or plain text."""
    rows = rows.with_columns(columns.list().cast(pl.List(pl.String)).list.join(","))
    return rows.with_columns((~columns.numeric() & ~columns.boolean()).cast(pl.String).replace("", None))


def _without_formulas(text: pl.Expr) -> pl.Expr:
    return text.str.replace(_FORMULA, "'$1")


def hit_lines(hits: pl.DataFrame, with_header: bool) -> memoryview:
    """A batch of hits as `write_table` would write it to a TSV file, but faster."""
    names = [name for name in _FREE_TEXT if name in hits.columns]
    guarded = hits.drop("read_id").with_columns(on_one_line(pl.col(names).cast(pl.String)))
    return as_lines(guarded, include_header=with_header)


def write_table(rows: pl.LazyFrame | pl.DataFrame, path: Path, about: Sequence[tuple[str, str]] = ()) -> Job[None]:
    """In the format that the name's ending gives. `about` are labelled facts, for which a workbook has a sheet."""
    rows, kind = _flat(rows.lazy()), output_format(path, "a table", TABLE_FORMATS)
    if kind == "xlsx":
        from flatengine.tables.workbook import write_workbook

        return write_workbook(rows, path, about)
    guard = _without_formulas if kind == "csv" else on_one_line
    options = {"separator": ",", "quote_style": "necessary"} if kind == "csv" else {}
    names = pl.DataFrame([rows.collect_schema().names()], orient="row").select(guard(pl.all()))
    guarded = rows.with_columns(guard(columns.string().as_expr()))
    return write_lines(guarded, path, str(as_lines(names, **options), "utf-8"), **options)
