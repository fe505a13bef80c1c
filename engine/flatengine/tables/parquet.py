"""Tables that a run keeps."""

import io
from pathlib import Path

import polars as pl


def save_parquet(path: Path, table: pl.DataFrame) -> None:
    content = io.BytesIO()  # polars would hide a full disk behind an error of its own
    table.write_parquet(content, compression="lz4")
    path.write_bytes(content.getbuffer())
