"""A kept matching run: its hits, its reads and the evidence for them, whichever version wrote its folder."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.annotation.proteins.table import EFFECTS
from flatengine.core.ragged import Ragged
from flatengine.genome.locus import Locus
from flatengine.matcher.stored import version1
from flatengine.matcher.stored.alignments import as_alignments
from flatengine.matcher.stored.files import Extras, RunFiles
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.matcher.summary import MatchSummary
from flatengine.tables.parquet import reading_parquet
from flatengine.verdicts import HITS, Verdicts


class StoredMatch:
    def __init__(self, folder: Path, summary: MatchSummary | None = None) -> None:
        self.folder = folder
        self.files = version1.Version1Files(folder) if (folder / version1.SUMMARY_FILE).exists() else RunFiles(folder)
        self.summary = summary or self.files.summary()
        self.signal_model = cache(self.files.signal_model)

    @property
    def batches(self) -> list[int]:
        """Each is known by its first `read_id`."""
        return self.files.batches

    def _batch_of(self, read_id: int) -> int:
        return self.batches[bisect_right(self.batches, read_id) - 1]

    def batches_of(self, read_ids: NDArray[np.integer]) -> NDArray[np.int64]:
        return np.array(self.batches)[np.searchsorted(self.batches, read_ids, "right") - 1]

    def _collected(self, table: str, rows: pl.LazyFrame) -> pl.DataFrame:
        with reading_parquet(self.folder / table):
            return rows.collect()

    def contigs(self) -> pl.DataFrame:
        """`reference`, `contig` and `length`, the genome's first."""
        return self.files.contigs.select("reference", "contig", "length")

    def contig_offsets(self) -> pl.DataFrame:
        """`contigs` with the `offset` of each on one axis, which a run of version 1 did not have."""
        contigs, length = self.files.contigs, pl.col("length").cast(pl.Int64)
        return contigs if "offset" in contigs else contigs.with_columns(offset=length.cum_sum() - length)

    @property
    def genome_reference(self) -> str:
        """The genome's name in the `reference` column."""
        return self.files.contigs["reference"][0]

    def variants(self) -> pl.DataFrame:
        """In the order of the contigs, positions and libraries. The doubtful ones are there too."""
        return self.files.variants if self.summary.ploidies else VARIANTS.to_frame()

    def variant_effects(self) -> pl.DataFrame:
        return self.files.variant_effects if self.summary.ploidies else EFFECTS.to_frame()

    def hits(self) -> pl.LazyFrame:
        """A row for each read at each locus, in the order of the reads and the best first."""
        return self.files.hits(self.batches)

    def batch_hits(self, batch: int) -> pl.LazyFrame:
        return self.files.hits([batch])

    def hits_of(self, read_id: int) -> pl.DataFrame:
        return self._collected("hits", self.batch_hits(self._batch_of(read_id)).filter(read_id=read_id))

    def hits_in(self, locus: Locus, reference: str | None = None) -> pl.LazyFrame:
        """The rows of `hits` of every read with a hit that overlaps a locus of the genome, or of another reference.

        They include those reads' hits elsewhere, which verdicts need to share out a rejected hit's probability.
        """
        return self.hits_of_reads(self.files.reads_in(locus, reference or self.genome_reference))

    def batches_in(self, locus: Locus, reference: str) -> list[int]:
        """Those that have a hit there."""
        return np.unique(self.batches_of(self.files.reads_in(locus, reference))).tolist()

    def hits_of_batches(self, batches: Sequence[int]) -> pl.LazyFrame:
        return self.files.hits(batches) if batches else self.batch_hits(self.batches[0]).clear()

    def hits_of_reads(self, read_ids: NDArray[np.integer]) -> pl.LazyFrame:
        hits = self.hits_of_batches(np.unique(self.batches_of(read_ids)).tolist())
        return hits.filter(pl.col("read_id").is_in(pl.Series(read_ids, dtype=pl.UInt32).implode()))

    def alignments(
        self, locus: Locus, verdicts: Verdicts, sample: str | None = None, reference: str | None = None
    ) -> pl.DataFrame:
        """The hits that stand and overlap a locus, in the columns of `tables.alignments`, sorted by `start`."""
        hits = self.hits_in(locus, reference)
        hits = self._collected("hits", hits if sample is None else hits.filter(library=sample)).lazy()
        there = verdicts.counted(HITS, hits).filter(locus.overlaps, reference=reference or self.genome_reference)
        return as_alignments(there.sort("start", maintain_order=True).collect())

    def reads(self, batches: Sequence[int] | None = None) -> pl.LazyFrame:
        reads = self.files.reads(batches or self.batches)
        return reads.select("read_id", "library", "read", "count", "fate", "called")

    def batch_reads(self, batch: int) -> pl.DataFrame:
        """With each one's `umi`, its `source` and the bounds of its insert."""
        reads = self._collected("reads", self.files.reads([batch]))
        return reads if "umi" in reads else reads.with_columns(umi=pl.lit(None, pl.String))

    def batch_flows(self, batch: int) -> Ragged:
        values = self.files.flow_values(batch)
        return Ragged(values.values.copy(), values.offsets)  # kernels are compiled for arrays that can be written to

    def read_name(self, read_id: int) -> str:
        batch = self._batch_of(read_id)
        return self._collected("reads", self.files.reads([batch]).select("read").slice(read_id - batch, 1)).item()

    def extras(self, batch: int) -> Extras:
        return self.files.extras(batch)

    def flow_values(self, read_ids: pl.Series, flows: pl.Series) -> pl.DataFrame:
        """The `value` of one flow, counted from 0, of each of some reads, and the read's `source`."""
        ids, flow_indices = read_ids.to_numpy(), flows.to_numpy()
        sources, values, batches = np.empty(len(ids), np.int32), np.empty(len(ids), np.uint16), self.batches_of(ids)
        for batch in np.unique(batches).tolist():
            own, stored = batches == batch, self.files.flow_values(batch)
            values[own] = stored.values[stored.offsets[ids[own] - batch] + flow_indices[own]]
            # A batch holds the reads of one source.
            sources[own] = self._collected("reads", self.files.reads([batch]).select("source").head(1)).item()
        return pl.DataFrame({"source": sources, "value": values})

    def evidence_of(self, read_id: int) -> tuple[pl.DataFrame, NDArray[np.uint16]]:
        """A read's row, with its `source` and the bounds of its insert, and its flow values."""
        batch = self._batch_of(read_id)
        row = self._collected("reads", self.files.reads([batch]).filter(read_id=read_id))
        return row, self.files.flow_values(batch).row(read_id - batch).copy()
