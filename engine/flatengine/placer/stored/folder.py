"""The files of a run besides its evidence store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import writing
from flatengine.core.records import load_record, save_record
from flatengine.genome.contigs import Contigs
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.summary import PlaceSummary
from flatengine.tables.parquet import save_parquet

_KIND, FORMAT_VERSION = "placement run", 2


@dataclass(frozen=True)
class RunRecord:
    summary: PlaceSummary
    chunks: tuple[Chunk, ...]
    entries: int  # of the catalogue of junctions
    introns: IntronLengths


def _from_version_1(content: dict[str, Any]) -> None:
    """All lanes of a sample had one strandedness."""
    strands = content.pop("strands")
    for chunk in content["chunks"]:
        chunk.update(lane=chunk["sample"], strand=strands[chunk["sample"]])


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def store(self) -> Store:
        return Store(self.path / "evidence")

    def save_pairs(self, chunk: Chunk, rows: pl.DataFrame) -> None:
        self._save(self.store.path(chunk, "parquet"), rows)

    def pairs(self, chunks: Sequence[Chunk]) -> pl.LazyFrame:
        paths = [self.store.path(chunk, "parquet") for chunk in chunks]
        # For a chunk in which nothing was placed, version 0.1.0 stored `probability` as integers.
        schema = pl.scan_parquet(paths[0], glob=False).collect_schema() | {"probability": pl.Float64()}
        casts = pl.ScanCastOptions(integer_cast="allow-float")
        return pl.scan_parquet(paths, glob=False, schema=schema, cast_options=casts)

    def save_record(self, record: RunRecord) -> None:
        save_record(self.path / "run.json", record, _KIND, FORMAT_VERSION)

    def record(self) -> RunRecord:
        return load_record(self.path / "run.json", RunRecord, _KIND, FORMAT_VERSION, {1: _from_version_1})

    def save_table(self, name: str, table: pl.DataFrame) -> None:
        self._save(self.path / f"{name}.parquet", table)

    def _save(self, path: Path, table: pl.DataFrame) -> None:
        with writing(self.path):
            save_parquet(path, table)

    def table(self, name: str) -> pl.DataFrame:
        path = self.path / f"{name}.parquet"
        try:
            return pl.read_parquet(path, glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise FileError(path, "this part of the run is missing or damaged; run it again") from error

    def save_contigs(self, contigs: Contigs) -> None:
        self.save_table(
            "contigs", pl.DataFrame({"name": contigs.names, "start": contigs.starts[:-1], "end": contigs.starts[1:]})
        )

    def contigs(self) -> Contigs:
        table = self.table("contigs")
        return Contigs(table["name"].to_list(), np.append(table["start"].to_numpy(), table["end"][-1]))
