"""Writing a run's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.core.files import file_crc, writing
from flatengine.core.jobs import Job, Workers
from flatengine.core.records import save_record
from flatengine.genome.contigs import Contigs
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Reads
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.conversion import evidence_tables, extras_table, reads_table, reference_table
from flatengine.placer.stored.folder import (
    BATCH_ROWS,
    FORMAT,
    FORMAT_VERSION,
    RECORD_FILE,
    RunRecord,
    TableDescription,
    chunk_file,
)
from flatengine.placer.stored.mates import WholeReads, placed_mates
from flatengine.placer.stored.multireads import departures, multiread_rows
from flatengine.placer.stored.references import ReferenceBases
from flatengine.placer.stored.regions import chosen_blocks, chosen_introns
from flatengine.placer.stored.rows import Placed, pair_rows
from flatengine.placer.stored.schema import BySample, ChunkTable, Table
from flatengine.placer.stored.track_alignments import axis_of, mate_alignments
from flatengine.tables.parquet import save_arrow, save_parquet
from flatengine.tables.position_index import PositionIndexWriter, writing_position_index
from flatengine.tracks.pages import FOLDER as TRACKS_FOLDER
from flatengine.tracks.writing import TrackWriter, writing_tracks


def save_table(folder: Path, table: Table, rows: pl.DataFrame) -> None:
    with writing(folder):
        save_parquet(folder / table.pattern, table.conform(rows) if table.columns else rows)


def save_sample_table(folder: Path, table: BySample, sample: int, rows: pl.DataFrame) -> None:
    path = folder / table.of_sample(sample).pattern
    with writing(folder):
        path.parent.mkdir(exist_ok=True)
        save_parquet(path, table.conform(rows), BATCH_ROWS)


def save_contigs(folder: Path, contigs: Contigs) -> None:
    rows = schema.CONTIGS.of(name=contigs.names, axis_start=contigs.starts[:-1], axis_end=contigs.starts[1:])
    save_table(folder, schema.CONTIGS, rows)


def describe_tables(folder: Path) -> dict[str, TableDescription]:
    """Those that the folder has."""
    return {
        table.pattern: TableDescription(table.rows, {name: each.meaning for name, each in table.columns.items()})
        for table in schema.TABLES
        if any(folder.glob(table.pattern))
    }


def save_run_record(folder: Path, record: RunRecord) -> None:
    """It is written last, so a folder that has it holds a whole run."""
    save_record(folder / RECORD_FILE, record, FORMAT, FORMAT_VERSION)


class ChunkWriter:
    """Keeps each chunk's reads and evidence, and indexes its pairs by position. Any threads may save, in any order."""

    def __init__(
        self,
        folder: Path,
        contigs: Contigs,
        blocks: PositionIndexWriter,
        introns: PositionIndexWriter,
        tracks: TrackWriter,
    ) -> None:
        self._folder = folder
        self._contigs = contigs
        self._blocks = blocks
        self._introns = introns
        self._tracks = tracks
        self._checksums: dict[str, int] = {}

    def _save(self, table: ChunkTable, chunk: Chunk, rows: pl.DataFrame) -> None:
        name = chunk_file(table, chunk)
        with writing(self._folder):
            (self._folder / table.name).mkdir(exist_ok=True)
            if table.ending == "parquet":
                save_parquet(self._folder / name, rows)
            else:
                save_arrow(self._folder / name, rows, BATCH_ROWS)
                self._checksums[name] = file_crc(self._folder / name)

    def save_reads(self, chunk: Chunk, whole: WholeReads, known: ReferenceBases, placed: Placed) -> None:
        by_pair = chunk.first_pair + np.arange(chunk.pairs), *np.tile([[chunk.sample], [chunk.strand]], chunk.pairs)
        self._tracks.add(mate_alignments(placed_mates(whole, placed), known, *by_pair))
        self._save(schema.READS, chunk, reads_table(chunk.first_pair, whole))
        self._save(schema.REFERENCE_BASES, chunk, reference_table(known))
        if whole.extras:
            self._save(schema.READ_EXTRAS, chunk, extras_table(chunk.first_pair, whole.extras))

    def save_evidence(self, chunk: Chunk, sample: str, reads: Reads, placed: Placed, shares: FloatArray | None) -> None:
        tables = evidence_tables(chunk.first_pair, reads, placed.evidence, shares)
        self._save(schema.SEARCHES, chunk, tables.searches)
        self._save(schema.CANDIDATES, chunk, tables.candidates)
        self._save(schema.OPERATIONS, chunk, tables.operations)
        self._save(schema.BLOCKS, chunk, tables.blocks)
        labels = tables.searches.select("pair_id", pl.lit(sample).alias("sample"), "read")
        self._save(schema.PAIRS, chunk, pairs := pair_rows(self._contigs, labels, placed))
        self._save(schema.MULTIREADS, chunk, multiread_rows(self._contigs, pairs, placed, departures(reads, placed)))
        pair_ids = chunk.first_pair + np.arange(chunk.pairs)
        for index, chosen in ((self._blocks, chosen_blocks), (self._introns, chosen_introns)):
            rows = chosen(*placed, pair_ids)
            index.add(rows["start"].to_numpy(), rows["end"].to_numpy(), rows["id"].to_numpy())

    def finish(self, workers: Workers) -> Job[dict[str, int]]:
        """Returns the files' checksums."""
        yield from self._blocks.finish()
        yield from self._introns.finish()
        yield from self._tracks.finish(workers)
        return dict(sorted(self._checksums.items()))


@contextmanager
def writing_chunks(folder: Path, genome: Genome, samples: Sequence[str]) -> Iterator[ChunkWriter]:
    with (
        writing_position_index(folder / schema.BLOCK_INDEX) as blocks,
        writing_position_index(folder / schema.INTRON_INDEX) as introns,
        writing_tracks(folder / TRACKS_FOLDER, axis_of(genome, genome.path), samples) as tracks,
    ):
        yield ChunkWriter(folder, genome, blocks, introns, tracks)
