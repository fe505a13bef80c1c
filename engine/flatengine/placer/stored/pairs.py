"""A kept run's pairs, read back: a whole chunk at a time, or any few from all over the run."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray, distinct, expand_ranges
from flatengine.core.errors import FileError, FlatError
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.conversion import EvidenceTables, evidence_of, whole_reads_of
from flatengine.placer.stored.folder import BATCH_ROWS, RunFolder, reading_run
from flatengine.placer.stored.mates import WholeReads
from flatengine.placer.stored.schema import ChunkTable

_ROW_BITS = 40  # the key of a row is the index of its chunk, above so many bits of its number there


class Pairs(NamedTuple):
    """Some pairs of a run, in the order of their ids."""

    ids: IntArray
    samples: IntArray  # indices among the run's samples
    names: pl.Series
    mates: IntArray  # 1 or 2
    shares: FloatArray | None  # each one's part of a molecule, in a run with UMIs
    evidence: Evidence

    def take(self, rows: IntArray) -> "Pairs":
        return Pairs(
            ids=self.ids[rows],
            samples=self.samples[rows],
            names=self.names[rows],
            mates=self.mates[rows],
            shares=None if self.shares is None else self.shares[rows],
            evidence=self.evidence.take(rows),
        )


def _integers(column: pl.Series) -> IntArray:
    return column.to_numpy().astype(np.int64)


class RememberedRows:
    """Rows that have been read, by table. Reading a few from each of many chunks takes far longer than keeping them."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[IntArray, pl.DataFrame]] = {}  # ascending keys, and the row of each

    def rows(self, table: ChunkTable, keys: IntArray, read: Callable[[IntArray], pl.DataFrame]) -> pl.DataFrame:
        """Only those are kept that were last asked for."""
        known, rows = self._tables.get(table.name, (keys[:0], table.schema.to_frame()))
        wanted = distinct(keys)
        both = np.append(known, missing := wanted[~np.isin(wanted, known, assume_unique=True)])
        order = both.argsort(kind="stable")
        rows = pl.concat([rows, read(missing)], rechunk=True)[order[both[order].searchsorted(wanted)]]
        self._tables[table.name] = wanted, rows
        return rows[wanted.searchsorted(keys)]


class KeptPairs:
    """Only what is read by the whole chunk is checked against its checksum, and may reach a kernel."""

    def __init__(self, folder: RunFolder, remembered: RememberedRows | None = None) -> None:
        if not folder.record.keeps_reads:
            raise FileError(folder.path, "this run kept its junctions and counts but not its reads; place them again")
        self._folder = folder
        self._remembered = remembered
        self.chunks = folder.record.chunks
        self._first_pairs = np.array([chunk.first_pair for chunk in self.chunks])
        self._samples = np.array([chunk.sample for chunk in self.chunks])
        self._count = sum(chunk.pairs for chunk in self.chunks)

    def chunks_of(self, pair_ids: IntArray) -> list[Chunk]:
        return [self.chunks[index] for index in np.unique(self._chunk_indices(pair_ids))]

    def labels(self, pairs: Pairs) -> pl.DataFrame:
        """`pair_id sample read`."""
        samples = pl.Series(self._folder.samples).gather(pairs.samples)
        return pl.DataFrame({"pair_id": pairs.ids, "sample": samples, "read": pairs.names})

    def whole(self, chunk: Chunk) -> Pairs:
        tables = EvidenceTables(
            searches=self._folder.checked(schema.SEARCHES, chunk),
            candidates=self._folder.checked(schema.CANDIDATES, chunk),
            operations=self._folder.checked(schema.OPERATIONS, chunk),
            blocks=self._folder.checked(schema.BLOCKS, chunk),
        )
        return self._pairs(chunk.first_pair + np.arange(chunk.pairs), tables)

    def whole_reads(self, chunk: Chunk, pairs: Pairs) -> WholeReads:
        extras = self._folder.checked(schema.READ_EXTRAS, chunk) if self._folder.has_extras(chunk) else None
        return whole_reads_of(pairs.names, self._folder.checked(schema.READS, chunk), extras)

    def take(self, pair_ids: IntArray) -> Pairs:
        """`pair_ids` are ascending."""
        if len(unknown := pair_ids[(pair_ids < 0) | (pair_ids >= self._count)]):
            raise FlatError(f"The run has no pair {unknown[0]}; its {self._count:,} pairs are numbered from 0.")
        chunks = self._chunk_indices(pair_ids)
        searches = self._rows(schema.SEARCHES, chunks, pair_ids - self._first_pairs[chunks], np.ones_like(chunks))
        counts = _integers(searches["candidates"])
        candidates = self._rows(schema.CANDIDATES, chunks, _integers(searches["first_candidate"]), counts)
        chunks = chunks.repeat(counts)
        blocks = self._rows(
            schema.BLOCKS, chunks, _integers(candidates["first_block"]), _integers(candidates["blocks"])
        )
        with reading_run(self._folder.path / schema.BLOCKS.name):
            if not blocks["junction_id"].is_between(-1, self._folder.record.junction_ids - 1).all():
                raise ValueError("no such junction")
        counts = _integers(candidates["operations_1"]) + _integers(candidates["operations_2"])
        operations = self._rows(schema.OPERATIONS, chunks, _integers(candidates["first_operation"]), counts)
        candidates = candidates.with_columns(first_operation=counts.cumsum() - counts)
        return self._pairs(pair_ids, EvidenceTables(searches, candidates, operations, blocks))

    def reads(self, pairs: Pairs) -> WholeReads:
        """Without their extras. The pairs must all have the same number of mates."""
        chunks = self._chunk_indices(pairs.ids)
        firsts = (pairs.ids - self._first_pairs[chunks]) * pairs.mates
        return whole_reads_of(pairs.names, self._rows(schema.READS, chunks, firsts, pairs.mates))

    def _chunk_indices(self, pair_ids: IntArray) -> IntArray:
        return self._first_pairs.searchsorted(pair_ids, "right") - 1

    def _pairs(self, pair_ids: IntArray, tables: EvidenceTables) -> Pairs:
        return Pairs(
            ids=pair_ids,
            samples=self._samples[self._chunk_indices(pair_ids)],
            names=tables.searches["read"],
            mates=_integers(tables.searches["mates"]),
            shares=tables.searches["molecule_share"].to_numpy() if self._folder.has_umis else None,
            evidence=evidence_of(tables),
        )

    def _rows(self, table: ChunkTable, chunks: IntArray, firsts: IntArray, counts: IntArray) -> pl.DataFrame:
        """Ranges of rows, each in the chunk of that index."""
        with reading_run(self._folder.path / table.name):
            keys, read = chunks.repeat(counts) << _ROW_BITS | expand_ranges(firsts, counts), partial(self._read, table)
            return self._remembered.rows(table, keys, read) if self._remembered else read(keys)

    def _read(self, table: ChunkTable, keys: IntArray) -> pl.DataFrame:
        """Rows that lie close together are read at once."""
        chunks, rows = np.divmod(keys, 1 << _ROW_BITS)
        apart = (np.diff(chunks, prepend=-1) != 0) | (np.abs(np.diff(rows, prepend=0)) > 2 * BATCH_ROWS)
        parts = [
            self._folder.rows(table, self.chunks[chunks[start]], rows[start:stop])
            for start, stop in pairwise([*np.flatnonzero(apart), len(rows)])
        ]
        return pl.concat([table.schema.to_frame(), *parts], rechunk=True)  # which also checks their columns
