"""Tables that a run keeps."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import reading


def save_parquet(path: Path, table: pl.DataFrame, row_group_rows: int | None = None) -> None:
    """A row group is the least that can be read, so small ones suit a table of which a few rows are wanted."""
    content = io.BytesIO()  # polars would hide a full disk behind an error of its own
    table.write_parquet(content, compression="lz4", row_group_size=row_group_rows)
    path.write_bytes(content.getbuffer())


@contextmanager
def reading_parquet(path: Path) -> Iterator[None]:
    """Name `path`, a file or a folder of them, in the message if polars fails to read it in the block."""
    try:
        with reading(path):
            yield
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException) as error:
        raise FileError(path, "is damaged") from error


def read_parquet(path: Path) -> pl.DataFrame:
    with reading_parquet(path):
        return pl.read_parquet(path, glob=False)


def save_arrow(path: Path, table: pl.DataFrame, batch_rows: int | None = None) -> None:
    """An uncompressed Arrow IPC file, for numbers that Parquet would take long to encode and hardly shrink."""
    with path.open("wb") as file:  # for this format polars does raise OSError
        table.write_ipc(file, record_batch_size=batch_rows)


def read_arrow(path: Path) -> pl.DataFrame:
    with reading_parquet(path):
        return pl.scan_ipc(path, glob=False).collect()
