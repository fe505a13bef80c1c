"""A text file as columns of numbered lines."""

import io
from collections.abc import Generator
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import fraction_read, open_input

MAX_LINE_LENGTH = 4_000_000  # characters; it bounds memory on a file that is not text


def line_chunks(path: Path, size: int) -> Generator[tuple[pl.DataFrame, float], None, None]:
    """`line` (from 1) and `text`, about `size` characters at a time, with the fraction of the file read."""
    first = 1
    with open_input(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors="replace") as decoded:
        while text := decoded.read(size):
            rest = decoded.readline(MAX_LINE_LENGTH)
            if len(rest) == MAX_LINE_LENGTH:
                raise FileError(path, f"has a line of over {MAX_LINE_LENGTH:,} characters")
            lines = pl.read_lines((text + rest).encode(), name="text", row_index_name="line", row_index_offset=first)
            yield lines, fraction_read(file)
            first += len(lines)


def filled_lines(path: Path, size: int) -> Generator[tuple[pl.DataFrame, float], None, None]:
    """As `line_chunks`, stripped and without empty lines."""
    for lines, fraction in line_chunks(path, size):
        rows = lines.with_columns(pl.col("text").str.strip_chars(" \t\x1a\ufeff")).filter(pl.col("text") != "")
        if len(rows):
            yield rows, fraction


def record_chunks(path: Path, size: int) -> Generator[tuple[pl.DataFrame, float], None, None]:
    """As `filled_lines`, but split only before a line that starts with '>'."""
    held: list[pl.DataFrame] = []
    for lines, fraction in filled_lines(path, size):
        first_name = lines["text"].str.starts_with(">").arg_true()[:1]
        if held and len(first_name):
            yield pl.concat([*held, lines[: first_name.item()]]), fraction
            held, lines = [], lines[first_name.item() :]
        held.append(lines)
        if (len(held) - 1) * size > MAX_LINE_LENGTH + size:
            yield pl.concat(held), fraction  # its reader may know better what is wrong with it
            raise FileError(path, f"line {lines['line'][0]:,}: the record is far too long for a read")
    if held:
        yield pl.concat(held), 1.0


def refuse_first(path: Path, rows: pl.DataFrame, faulty: pl.Expr | pl.Series, fault: str) -> None:
    """Raise an error that gives the `line` of the first faulty row, if any. `fault` may name columns in braces."""
    for row in rows.filter(faulty).head(1).iter_rows(named=True):
        shown = {name: value[:60] if isinstance(value, str) else value for name, value in row.items()}
        raise FileError(path, f"line {row['line']:,}: {fault.format(**shown)}")
