"""A run's folder, which keeps the hits and the evidence for them.

`hits/` and `reads/` hold one Parquet file for each batch, named by its first read's number. `signals` holds the flow
values of all reads end to end, and `summary.json` is written last. `extras/` has what only a BAM file needs of each
batch, where the reads came with any of it.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.errors import FileError
from flatengine.core.files import reading, stamp
from flatengine.core.ragged import Ragged
from flatengine.core.records import load_record, save_record
from flatengine.matcher.summary import MatchSummary
from flatengine.reads.carried import Carried
from flatengine.signals.model import SignalModel
from flatengine.tables.parquet import save_parquet

FORMAT_VERSION = 1
_KIND = "matching run"
_CUT_SHORT = "the stored signals are cut short; match the reads again"


def _batch_path(folder: Path, table: str, first_read: int) -> Path:
    return folder / table / f"{first_read:010}.parquet"


def save_batch(folder: Path, reads: pl.DataFrame, hits: pl.DataFrame, values: Ragged, first_value: int) -> None:
    """Batches may be saved at once and in any order; `first_value` counts the flows of all earlier reads."""
    reads = reads.with_columns(first_value=first_value + values.offsets[:-1], flows=values.lengths.astype(np.int16))
    for table, rows in (("reads", reads), ("hits", hits)):
        save_parquet(_batch_path(folder, table, reads["read_id"][0]), rows)
    with (folder / "signals").open("r+b") as file:
        file.seek(2 * first_value)
        file.write(values.values[: values.offsets[-1]].data)


def _extras_path(folder: Path, first_read: int) -> Path:
    return _batch_path(folder, "extras", first_read).with_suffix(".npz")


def save_extras(folder: Path, first_read: int, qualities: Ragged | None, carried: Carried | None) -> None:
    """`qualities` are those of each read's called insert."""
    columns = {"qualities": qualities.values, "quality_offsets": qualities.offsets} if qualities else {}
    if carried:
        columns |= {"tags": carried.tags.values, "tag_offsets": carried.tags.offsets, "flags": carried.flags}
    if columns:
        (path := _extras_path(folder, first_read)).parent.mkdir(exist_ok=True)
        np.savez(path, **columns)  # type: ignore[arg-type]


def begin_run(folder: Path) -> None:
    (folder / "reads").mkdir()
    (folder / "hits").mkdir()
    (folder / "signals").touch()


def end_run(folder: Path, summary: MatchSummary, models: Sequence[SignalModel], contigs: pl.DataFrame) -> None:
    for source, model in enumerate(models):
        model.save(folder / f"model-{source}.json")
    save_parquet(folder / "contigs.parquet", contigs)
    save_record(folder / "summary.json", summary, _KIND, FORMAT_VERSION)


class StoredMatch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = load_record(folder / "summary.json", MatchSummary, _KIND, FORMAT_VERSION)
        self.signal_model = cache(self._load_model)

    @cached_property
    def batches(self) -> list[int]:
        """Each is known by the number of its first read."""
        return sorted(int(path.stem) for path in (self.folder / "reads").glob("[0-9]*.parquet"))

    def _load_model(self, source: int) -> SignalModel:
        return SignalModel.load(self.folder / f"model-{source}.json")

    def _scan(self, table: str, first_reads: Sequence[int]) -> pl.LazyFrame:
        return pl.scan_parquet([_batch_path(self.folder, table, first) for first in first_reads], glob=False)

    def _of_read(self, table: str, read_id: int) -> pl.DataFrame:
        first = self.batches[bisect_right(self.batches, read_id) - 1]
        return self._scan(table, [first]).filter(pl.col("read_id") == read_id).collect()

    def hits(self) -> pl.LazyFrame:
        """A row for each read at each locus, in the order of the reads and the best first."""
        return self._scan("hits", self.batches)

    def batch_hits(self, batch: int) -> pl.LazyFrame:
        return self._scan("hits", [batch])

    def reads(self, batches: Sequence[int] | None = None) -> pl.LazyFrame:
        reads = self._scan("reads", batches or self.batches)
        return reads.select("read_id", "library", "read", "count", "fate", "called")

    def extras(self, batch: int) -> tuple[Ragged | None, Carried | None]:
        """What `save_extras` was given."""
        if not (path := _extras_path(self.folder, batch)).exists():
            return None, None
        with reading(path), np.load(path) as saved:
            qualities = Ragged(saved["qualities"], saved["quality_offsets"]) if "qualities" in saved else None
            carried = Carried(Ragged(saved["tags"], saved["tag_offsets"]), saved["flags"]) if "tags" in saved else None
        return qualities, carried

    def contigs(self) -> pl.DataFrame:
        """`reference`, `contig` and `length`, the genome's first."""
        return pl.read_parquet(self.folder / "contigs.parquet", glob=False)

    @cached_property
    def genome_reference(self) -> str:
        """The genome's name in the `reference` column."""
        return self.contigs()["reference"][0]

    def hits_of(self, read_id: int) -> pl.DataFrame:
        return self._of_read("hits", read_id)

    def flow_values(self, read_ids: pl.Series, flows: pl.Series) -> pl.DataFrame:
        """The `value` of one flow of each of some reads, and the read's `source`."""
        batches = np.unique(np.searchsorted(self.batches, read_ids, "right") - 1)
        reads = self._scan("reads", [self.batches[batch] for batch in batches])
        rows = read_ids.to_frame("read_id").lazy().join(reads, "read_id", "left", maintain_order="left")
        sources, firsts = rows.select("source", "first_value").collect()
        places, path = (firsts + flows).to_numpy(), self.folder / "signals"
        if 2 * places.max() >= stamp(path)[0]:
            raise FileError(path, _CUT_SHORT)
        return pl.DataFrame({"source": sources, "value": np.memmap(path, np.uint16, "r")[places]})

    def evidence_of(self, read_id: int) -> tuple[pl.DataFrame, NDArray[np.uint16]]:
        """A read's row, with its `source` and the bounds of its insert, and its flow values."""
        row, path = self._of_read("reads", read_id), self.folder / "signals"
        values = np.fromfile(path, np.uint16, row["flows"][0], offset=2 * row["first_value"][0])
        if len(values) < row["flows"][0]:
            raise FileError(path, _CUT_SHORT)
        return row, values
