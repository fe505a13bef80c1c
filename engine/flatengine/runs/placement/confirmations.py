"""Which of a run's junctions a file of ESTs confirmed. It is kept in the run's folder, and goes when the run does."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.records import load_record, save_record
from flatengine.verdicts import JUNCTIONS

_KIND, FORMAT_VERSION = "confirmation by ESTs", 1


@dataclass(frozen=True)
class _Confirmation:
    source: str  # the name of the file of ESTs
    contig: list[str]
    start: list[int]
    end: list[int]
    confirmed: list[bool]


def _path(folder: Path) -> Path:
    return folder / "confirmation.json"


def save_confirmation(folder: Path, ests: Path, junctions: pl.DataFrame) -> None:
    """`junctions` are those that were looked for, with the column `confirmed`. It replaces an earlier confirmation."""
    columns = junctions.select(*JUNCTIONS.columns, "confirmed").to_dict(as_series=False)
    save_record(_path(folder), _Confirmation(ests.name, **columns), _KIND, FORMAT_VERSION)


def with_confirmation(junctions: pl.LazyFrame, folder: Path) -> pl.LazyFrame:
    """With `confirmed` and `confirmed_by` if the run has a confirmation; null for a junction not looked for."""
    if not _path(folder).exists():
        return junctions
    try:
        saved = load_record(_path(folder), _Confirmation, _KIND, FORMAT_VERSION)
    except FileError as error:
        raise FileError(error.path, f"{error.cause}; confirm the junctions again, or delete this file") from error
    schema = {name: junctions.collect_schema()[name] for name in JUNCTIONS.columns} | {"confirmed": pl.Boolean()}
    rows = pl.LazyFrame({name: getattr(saved, name) for name in schema}, schema)
    return junctions.join(
        rows.with_columns(confirmed_by=pl.lit(saved.source)), JUNCTIONS.columns, "left", maintain_order="left"
    )
