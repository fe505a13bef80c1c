"""Frames as lines of text, written a batch at a time so that memory is bounded and the job can be cancelled."""

import io
from pathlib import Path
from typing import Any

import polars as pl

from flatengine.core.files import open_output
from flatengine.core.jobs import Job, Progress
from flatengine.tables.batches import batches


def on_one_line(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(["\t", "\r", "\n"], [" "] * 3)


def as_lines(rows: pl.DataFrame, **options: Any) -> memoryview:
    """By default as TSV, which has no quoting: its values must be `on_one_line`. `options` are `write_csv`'s."""
    options = {"separator": "\t", "quote_style": "never", "include_header": False, **options}
    rows.write_csv(lines := io.BytesIO(), **options)
    return lines.getbuffer()


def write_lines(rows: pl.LazyFrame, path: Path, heading: str = "", **options: Any) -> Job[None]:
    """A name that ends in .gz gives a gzipped file."""
    with open_output(path) as file:
        file.write(heading.encode())
        for batch in batches(rows):
            yield Progress(f"Writing {path.name}")
            file.write(as_lines(batch, **options))
