"""A run's folder in the present format: `run.json`, and the tables that `schema` declares."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from isal.isal_zlib import crc32

from flatengine.core.arrays import IntArray
from flatengine.core.errors import FileError
from flatengine.genome.contigs import Contigs
from flatengine.genome.index import Genome
from flatengine.introns.lengths import IntronLengths
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.conversion import reference_of
from flatengine.placer.stored.references import ReferenceBases
from flatengine.placer.stored.schema import BySample, ChunkTable, Table
from flatengine.placer.summary import PlaceSummary
from flatengine.tables.position_index import PositionIndex

RECORD_FILE = "run.json"
FORMAT = "placement run"
FORMAT_VERSION = 4
BATCH_ROWS = 8192  # of a record batch of Arrow, which is the least that can be read


@dataclass(frozen=True)
class TableDescription:
    rows: str
    columns: dict[str, str]


@dataclass(frozen=True)
class RunRecord:
    """What `run.json` holds."""

    summary: PlaceSummary
    chunks: tuple[Chunk, ...]
    junction_ids: int  # each `junction_id` is less
    introns: IntronLengths
    keeps_reads: bool  # and so has each `ChunkTable` and the position indexes
    checksums: dict[str, int]  # CRC-32 of each Arrow file
    tables: dict[str, TableDescription]  # by the pattern of their files, for whoever opens them without FlatGUI
    tables_version: int = FORMAT_VERSION  # an older run's record is migrated as it is read, but not its other files


def chunk_file(table: ChunkTable, chunk: Chunk) -> str:
    return table.pattern.replace("*", f"{chunk.first_pair:012}")


@contextmanager
def reading_run(path: Path) -> Iterator[None]:
    """Name a file or folder of the run if the block fails to read it, or finds in it what cannot be."""
    try:
        yield
    except (OSError, ValueError, IndexError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise FileError(path, "this part of the run is missing or damaged; run it again") from error


class RunFolder:
    """Kernels check no bounds, so only what `checked` returns may reach one. The rest is read without a checksum,
    since that would take the whole of each file for a few rows."""

    rounds_gene_counts = False
    keeps_reference_bases = True

    def __init__(self, path: Path, record: RunRecord) -> None:
        self.path = path
        self.record = record
        self.samples = [sample.name for sample in record.summary.samples]
        self.has_umis = any(sample.molecules for sample in record.summary.samples)
        self._scans: dict[BySample, pl.LazyFrame] = {}
        self._blocks = PositionIndex(path / schema.BLOCK_INDEX)
        self._introns = PositionIndex(path / schema.INTRON_INDEX)

    def table(self, table: Table) -> pl.DataFrame:
        with reading_run(path := self.path / f"{table.name}.parquet"):
            rows = pl.read_parquet(path, glob=False)
            return rows if self.record.tables_version == FORMAT_VERSION else table.upgraded(rows)

    def sample_rows(self, table: BySample, sample: str) -> pl.DataFrame:
        if table.pattern in self.record.tables:
            return self.table(table.of_sample(self.samples.index(sample)))
        return self.scan_samples(table).filter(sample=sample).collect()

    def has(self, table: BySample) -> bool:
        return bool({table.pattern, f"{table.name}.parquet"} & self.record.tables.keys())

    def scan_samples(self, table: BySample) -> pl.LazyFrame:
        """All samples' rows. Each file is read through once, to name one that is damaged."""
        if table not in self._scans and table.pattern not in self.record.tables:
            self._scans[table] = table.upgraded(self.table(table)).lazy()
        if table not in self._scans:
            files = [table.of_sample(sample) for sample in range(len(self.samples))]
            for file in files:
                self.table(file)
            self._scans[table] = pl.scan_parquet([self.path / file.pattern for file in files], glob=False)
        return self._scans[table]

    @cached_property
    def contigs(self) -> Contigs:
        table = self.table(schema.CONTIGS)
        return Contigs(table["name"].to_list(), np.append(table["axis_start"].to_numpy(), table["axis_end"][-1]))

    def scan_pairs(self, chunks: Sequence[Chunk]) -> pl.LazyFrame:
        return pl.scan_parquet([self.path / chunk_file(schema.PAIRS, chunk) for chunk in chunks], glob=False)

    def has_extras(self, chunk: Chunk) -> bool:
        return chunk_file(schema.READ_EXTRAS, chunk) in self.record.checksums

    def checked(self, table: ChunkTable, chunk: Chunk) -> pl.DataFrame:
        """All the chunk's rows, exactly as they were written."""
        name = chunk_file(table, chunk)
        with reading_run(self.path / name):
            content = (self.path / name).read_bytes()
            if crc32(content) != self.record.checksums.get(name):
                raise ValueError("wrong checksum")
            return pl.read_ipc(content)

    def rows(self, table: ChunkTable, chunk: Chunk, rows: IntArray) -> pl.DataFrame:
        """Some rows, at least one. All the record batches from the lowest to the highest are read."""
        first, last = int(rows.min()), int(rows.max())
        scan = pl.scan_ipc(self.path / chunk_file(table, chunk), glob=False)
        return scan.slice(first, last - first + 1).collect()[rows - first]

    def reference_bases(
        self, chunks: Sequence[Chunk], starts: IntArray, ends: IntArray, genome: Genome | None
    ) -> ReferenceBases:
        """Enough of the genome to tell the edits of these chunks' candidates within some ranges of the axis."""
        parts, order = [], starts.argsort()
        starts, reached = starts[order], np.append(np.maximum.accumulate(ends[order]), 0)
        for chunk in chunks:
            with reading_run(path := self.path / chunk_file(schema.REFERENCE_BASES, chunk)):
                table = pl.read_ipc(path.read_bytes())
                positions = table["axis_position"].to_numpy()
                parts.append(table.filter(positions < reached[starts.searchsorted(positions, "right") - 1]))
        return reference_of(pl.concat(parts))

    def placed_near(self, start: int, end: int, chunks: Sequence[Chunk]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """`start end id` of the chosen candidates' blocks, and of their introns, where `id` is the pair's.

        They include all of these chunks' that overlap a range of the axis. An intron of both mates is there once.
        """
        return self._blocks.intervals(start, end), self._introns.intervals(start, end)

    def placed_introns_among(self, starts: IntArray, ends: IntArray) -> pl.DataFrame:
        """`start end id` of the chosen candidates' introns that are among one or more given ones."""
        begins_there = pl.col("start").is_in(pl.Series(starts).implode())
        found = self._introns.intervals(int(starts.min()), int(starts.max()) + 1, begins_there)
        return found.join(pl.DataFrame({"start": starts, "end": ends}), ["start", "end"], "semi")
