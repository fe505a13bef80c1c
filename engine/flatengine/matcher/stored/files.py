"""The files of a run's folder, written and read. docs/run-format.md gives their columns.

    run.json            the summary, with the format's name and version; it is written last
    contigs.parquet     the references' sequences, and where each lies on the axis of `positions/`
    model-N.json        the signal model of the summary's Nth source
    hits/*.parquet      a row for each read at each locus
    reads/*.parquet     a row for each read
    flows/*.arrow       each read's flow values
    extras/*.arrow      each read's qualities and BAM tags, where the input had any
    variants.parquet    a row for each allele in each library, where variants were called
    variant_effects.parquet    a row for each of those alleles in each gene
    positions/          the index from position to `read_id`
    tracks/             the hits by position, for the browser: see `flatengine.tracks`

The four tables have a file for each batch of reads, named by its first `read_id`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.core.arrays import IntArray
from flatengine.core.files import writing
from flatengine.core.jobs import Job
from flatengine.core.ragged import Ragged
from flatengine.core.records import load_record, save_record
from flatengine.genome.locus import Locus
from flatengine.matcher.stored.differences import DIFFERENCE, differences
from flatengine.matcher.stored.edits import edit_records
from flatengine.matcher.stored.likeness import LIKENESS, likeness
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.carried import KEPT_FLAGS, NO_QUALITIES, Carried
from flatengine.signals.model import SignalModel
from flatengine.tables.lists import as_ragged, ragged_as_lists
from flatengine.tables.parquet import read_arrow, read_parquet, reading_parquet, save_arrow, save_parquet
from flatengine.tables.position_index import PositionIndex, PositionIndexWriter, writing_position_index

FORMAT_NAME = "matching run"
FORMAT_VERSION = 4
SUMMARY_FILE = "run.json"
_CONTIGS_FILE = "contigs.parquet"
_VARIANTS_FILE = "variants.parquet"
_EFFECTS_FILE = "variant_effects.parquet"
_INDEX_FOLDER = "positions"
_ENDINGS = {"hits": "parquet", "reads": "parquet", "flows": "arrow", "extras": "arrow"}


class Extras(NamedTuple):
    """What only a BAM file needs of a batch's reads."""

    qualities: Ragged | None = None  # Phred values of each called insert
    carried: Carried | None = None


def batch_path(folder: Path, table: str, batch: int) -> Path:
    return folder / table / f"{batch:010}.{_ENDINGS[table]}"


def _model_path(folder: Path, source: int) -> Path:
    return folder / f"model-{source}.json"


class RunWriter:
    """Batches may be saved from several threads, and in any order."""

    def __init__(self, folder: Path, index: PositionIndexWriter | None) -> None:
        self.folder = folder
        self._index = index

    def _path(self, table: str, reads: pl.DataFrame) -> Path:
        path = batch_path(self.folder, table, reads["read_id"][0])
        path.parent.mkdir(exist_ok=True)
        return path

    def save_reads(self, reads: pl.DataFrame, flow_values: Ragged, extras: Extras) -> None:
        ids, columns = reads.select("read_id"), {}
        if extras.qualities:
            columns["qualities"] = ragged_as_lists(extras.qualities)
        if carried := extras.carried:
            columns["bam_tags"] = ragged_as_lists(carried.tags)
            columns["bam_flags"] = pl.Series(carried.flags & KEPT_FLAGS)
            columns["lacks_qualities"] = pl.Series(carried.flags & NO_QUALITIES > 0)
        with writing(self.folder):
            save_parquet(self._path("reads", reads), reads)
            save_arrow(self._path("flows", reads), ids.with_columns(values=ragged_as_lists(flow_values)))
            if columns:
                save_arrow(self._path("extras", reads), ids.with_columns(**columns))

    def save_hits(self, reads: pl.DataFrame, hits: pl.DataFrame, axis_starts: IntArray) -> None:
        """`axis_starts` has each hit's `start`, counted from 0, plus its contig's `offset`."""
        with writing(self.folder):
            save_parquet(self._path("hits", reads), hits)
        if self._index:
            lengths = (hits["end"] - hits["start"] + 1).to_numpy()
            self._index.add(axis_starts, axis_starts + lengths, hits["read_id"].to_numpy())

    def save_variants(self, variants: pl.DataFrame) -> None:
        save_parquet(self.folder / _VARIANTS_FILE, variants)

    def save_effects(self, effects: pl.DataFrame) -> None:
        save_parquet(self.folder / _EFFECTS_FILE, effects)

    def finish(self, summary: MatchSummary, models: Sequence[SignalModel], contigs: pl.DataFrame) -> Job[None]:
        if self._index:
            yield from self._index.finish()
        for source, model in enumerate(models):
            model.save(_model_path(self.folder, source))
        save_parquet(self.folder / _CONTIGS_FILE, contigs)
        save_record(self.folder / SUMMARY_FILE, summary, FORMAT_NAME, FORMAT_VERSION)


@contextmanager
def writing_run(folder: Path, indexed: bool) -> Iterator[RunWriter]:
    with writing(folder), writing_position_index(folder / _INDEX_FOLDER) if indexed else nullcontext() as index:
        yield RunWriter(folder, index)


def _derived_differences(rows: pl.Series) -> pl.Series:
    hits = rows.struct.unnest()
    return differences(edit_records(hits["edits"]), hits["tail"].is_not_null().to_numpy())


def _with_differences(hits: pl.LazyFrame) -> pl.LazyFrame:
    """The columns that came with version 4, for an earlier run. Only the first follows from what that has."""
    kinds = pl.struct("edits", "tail").map_batches(_derived_differences, DIFFERENCE, is_elementwise=True)
    return hits.select(
        pl.exclude("edits"),
        kinds.alias("difference"),
        pl.lit(None, pl.Float32).alias("correction_probability"),
        pl.lit(None, pl.Int64).alias("exact_reads"),
        "edits",
    )


def _derived_likeness(rows: pl.Series) -> pl.Series:
    hits = rows.struct.unnest()
    return likeness(edit_records(hits["edits"]), hits["length"].cast(pl.Int64).to_numpy()).to_struct()


def _with_likeness(hits: pl.LazyFrame) -> pl.LazyFrame:
    given = pl.struct("edits", length=pl.col("called").str.len_bytes())
    both = given.map_batches(_derived_likeness, pl.Struct(LIKENESS), is_elementwise=True)
    return hits.select(pl.exclude("edits"), both.alias("likeness"), "edits").unnest("likeness")


class RunFiles:
    """Reads a folder of version 2 or later."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def _index(self) -> PositionIndex | None:
        return PositionIndex(self.folder / _INDEX_FOLDER) if (self.folder / _INDEX_FOLDER).exists() else None

    def summary(self) -> MatchSummary:
        return load_record(self.folder / SUMMARY_FILE, MatchSummary, FORMAT_NAME, FORMAT_VERSION)

    def signal_model(self, source: int) -> SignalModel:
        return SignalModel.load(_model_path(self.folder, source))

    @cached_property
    def batches(self) -> list[int]:
        return sorted(int(path.stem) for path in (self.folder / "reads").glob("[0-9]*.parquet"))

    @cached_property
    def contigs(self) -> pl.DataFrame:
        return read_parquet(self.folder / _CONTIGS_FILE)

    @cached_property
    def variants(self) -> pl.DataFrame:
        return read_parquet(self.folder / _VARIANTS_FILE)

    @cached_property
    def variant_effects(self) -> pl.DataFrame:
        return read_parquet(self.folder / _EFFECTS_FILE)

    def hits(self, batches: Sequence[int]) -> pl.LazyFrame:
        hits = self._stored_hits(batches)
        hits = hits if "difference" in self._hit_columns else _with_differences(hits)
        return hits if "identity" in self._hit_columns else _with_likeness(hits)

    def _stored_hits(self, batches: Sequence[int]) -> pl.LazyFrame:
        return pl.scan_parquet([batch_path(self.folder, "hits", batch) for batch in batches], glob=False)

    @cached_property
    def _hit_columns(self) -> list[str]:
        with reading_parquet(self.folder / "hits"):
            return self._stored_hits(self.batches[:1]).collect_schema().names()

    def reads(self, batches: Sequence[int]) -> pl.LazyFrame:
        return pl.scan_parquet([batch_path(self.folder, "reads", batch) for batch in batches], glob=False)

    def flow_values(self, batch: int) -> Ragged:
        return as_ragged(read_arrow(batch_path(self.folder, "flows", batch))["values"])

    def extras(self, batch: int) -> Extras:
        if not (path := batch_path(self.folder, "extras", batch)).exists():
            return Extras()
        table, carried = read_arrow(path), None
        if "bam_tags" in table:
            flags = table["bam_flags"].to_numpy() | table["lacks_qualities"].to_numpy() * np.uint16(NO_QUALITIES)
            carried = Carried(as_ragged(table["bam_tags"], writable=True), flags)
        return Extras(as_ragged(table["qualities"], writable=True) if "qualities" in table else None, carried)

    def reads_in(self, locus: Locus, reference: str) -> IntArray:
        """The ascending ids of the reads with a hit there. A run that was not indexed is scanned."""
        if not self._index:
            there = self.hits(self.batches).filter(locus.overlaps, reference=reference)
            with reading_parquet(self.folder / "hits"):
                return there.select(pl.col("read_id").unique().sort().cast(pl.Int64)).collect().to_series().to_numpy()
        contig = self.contigs.filter(reference=reference, contig=locus.contig)
        if contig.is_empty():
            return np.empty(0, np.int64)
        offset, length = contig.select("offset", "length").row(0)
        return self._index.overlapping(offset + max(locus.start - 1, 0), offset + min(locus.end, length))
