"""A kept run's tracks, under the verdicts on its hits."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from flatengine.genome.locus import Locus
from flatengine.matcher.stored.descriptions import sequence_codes
from flatengine.matcher.stored.edits import edit_records
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.stored.track_alignments import hit_alignments
from flatengine.tables.parquet import reading_parquet
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.drawn import drawn_reads
from flatengine.tracks.opening import RunPages
from flatengine.tracks.thinning import merged
from flatengine.tracks.track import Track
from flatengine.verdicts import HITS, Verdict, Verdicts

_COLUMNS = ("read_id", *HITS.columns, "count", "probability", "n_hits", "called", "tail", "edits")
_FEW_LOCI = 16  # are looked up by position; for more, all batches are scanned


class MatchTracks:
    """It keeps the hits of the reads that have had one rejected, so that a new verdict costs only its own search."""

    def __init__(self, stored: StoredMatch) -> None:
        self._stored = stored
        self._pages = RunPages(stored.folder)
        self._sought = pl.Series([], dtype=pl.String)  # the keys of rejected hits
        self._found: pl.DataFrame | None = None
        self._latest = self._sought, Alignments.join([])
        self._lock = threading.Lock()

    @cached_property
    def axis(self) -> Axis:
        return Axis(self._stored.contig_offsets())

    def track(self, libraries: Sequence[str], verdicts: Verdicts) -> Track:
        names = list(dict.fromkeys(library.name for library in self._stored.summary.libraries))
        batches = (self._collected(self._stored.batch_hits(batch)) for batch in self._stored.batches)
        pages = self._pages.get(self.axis, names, (self._alignments(hits, names) for hits in batches))
        return Track(pages, self.axis, libraries, self._revision(verdicts, pages.sample_names))

    def drawn(self, hits: pl.DataFrame) -> pl.DataFrame:
        """DRAWN_READS, for hits on one contig."""
        libraries = hits["library"].unique().to_list()
        return drawn_reads(self._alignments(hits, libraries), self.axis, libraries, None)

    def _collected(self, hits: pl.LazyFrame, *columns: str) -> pl.DataFrame:
        with reading_parquet(self._stored.folder / "hits"):
            return hits.select(columns or _COLUMNS).collect()

    def _alignments(self, hits: pl.DataFrame, libraries: Sequence[str]) -> Alignments:
        contigs = hits.select("reference", "contig")
        offsets = contigs.join(self.axis.contigs, contigs.columns, maintain_order="left")["offset"]
        starts, called = (offsets + hits["start"] - 1).cast(pl.Int64).to_numpy(), sequence_codes(hits["called"])
        return hit_alignments(hits, starts, libraries, called, np.arange(len(hits)), edit_records(hits["edits"]))

    def _revision(self, verdicts: Verdicts, libraries: Sequence[str]) -> Alignments:
        """The hits of those reads as they were, negated, and as they are now."""
        keys = verdicts.frames[HITS].filter(verdict=Verdict.REJECTED.value)["key"]
        with self._lock:
            if not keys.equals(self._latest[0]):
                was = self._hits_with(keys).filter(HITS.key.is_in(keys.implode()).any().over("read_id"))
                now = verdicts.counted(HITS, was.lazy()).collect()
                before, after = (merged(self._alignments(hits, libraries)) for hits in (was, now))
                self._latest = keys, Alignments.join([before.negated(), after])
            return self._latest[1]

    def _hits_with(self, keys: pl.Series) -> pl.DataFrame:
        """At least the hits of the reads that these keys name."""
        keys = keys.filter(~keys.is_in(self._sought.implode()))
        rejected = keys.to_frame().select(HITS.parts).with_columns(pl.col("start").cast(pl.Int64, strict=False))
        places = rejected.select("contig", "start", "reference").drop_nulls().unique()
        batches = self._stored.batches
        if len(places) <= _FEW_LOCI:
            near = (self._stored.batches_in(Locus(contig, at, at), name) for contig, at, name in places.iter_rows())
            batches = sorted(set[int]().union(*near))
        known = self._collected(self._stored.hits_of_batches([])) if self._found is None else self._found
        # The names alone are read far faster than whole rows.
        named = self._stored.hits_of_batches(batches).filter(pl.col("read").is_in(rejected["read"].implode()))
        read_ids = np.setdiff1d(self._collected(named, "read_id")["read_id"], known["read_id"])
        self._found = pl.concat([known, self._collected(self._stored.hits_of_reads(read_ids))])
        self._sought = pl.concat([self._sought, keys])
        return self._found
