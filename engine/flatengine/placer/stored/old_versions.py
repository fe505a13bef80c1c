"""Runs of format versions 1 and 2, whose files are read as they are and presented as the tables of today's `schema`.

Those versions kept each chunk as raw arrays, in files such as `evidence/000000025000.candidates`. A file holds 64-bit
integers, which are a CRC-32 of the rest and each array's size in bytes, and then the arrays, each padded to a multiple
of 8 bytes. The layouts below are frozen: they describe files that users have, and follow no change to the placer.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.core.errors import FileError
from flatengine.core.ragged import Ragged
from flatengine.core.records import load_record
from flatengine.genome.coordinates import positions_of
from flatengine.genome.index import Genome
from flatengine.placer.evidence.store import Chunk
from flatengine.placer.stored import schema
from flatengine.placer.stored.conversion import operations_table, read_keys, read_texts
from flatengine.placer.stored.folder import FORMAT, FORMAT_VERSION, RECORD_FILE, RunFolder, RunRecord, reading_run
from flatengine.placer.stored.references import ReferenceBases, bases_at
from flatengine.placer.stored.schema import ChunkTable, Table


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


_CANDIDATE = _record(
    axis_start_1="i8",
    axis_start_2="i8",
    axis_end_1="i8",
    axis_end_2="i8",
    locus_key="i8",
    first_operation="i4",
    insert_size="i4",
    span="i4",
    bases="f4",
    intron_lengths="f4",
    splice_sites="f4",
    mate_gap="f4",
    known_gap="f4",
    locus_1="i2",
    locus_2="i2",
    locus="i2",
    edits_1="i2",
    edits_2="i2",
    operations_1="u1",
    operations_2="u1",
    reverse_1="?",
    reverse_2="?",
    strand="i1",
)
_BLOCK = _record(axis_start="i8", axis_end="i8", junction_id="i4", mate="i1", spliced="?", repeated="?", clipped="u1")
# `next_start` is 0 unless an intron follows that the first mate does not have too.
_PLACED_BLOCK = _record(end="i8", next_start="i8", pair="i4", overhang="i2", mate="i1")
_FILES: dict[str, dict[str, Any]] = {
    "reads": {"names": "u1", "name_offsets": "i8", "codes": "u1", "offsets": "i8", "qualities": "u1", "origins": "i8"},
    "uncut": {"codes": "u1", "offsets": "i8", "qualities": "u1", "cut_5": "i8"},  # only where a layout was cut
    "extras": {"umis": "u1", "umi_offsets": "i8", "tags": "u1", "tag_offsets": "i8", "flags": "u2"},  # optional
    "shares": {"values": "f8"},  # only in a sample with UMIs
    "candidates": {"records": _CANDIDATE, "cigars": "u4", "offsets": "i8", "flags": "u1", "hashes": "u8"},
    "blocks": {"records": _BLOCK, "offsets": "i8"},
    "priors": {"expression": "f4", "junction_frequency": "f4"},
    "placedblocks": {"starts": "i8", "records": _PLACED_BLOCK},  # of the chosen candidates, by position
}
_SEARCH_FLAGS = {"read_through": 1, "bounded": 2, "repetitive": 4, "too_short": 8}
_INPUT_FLAGS = {"qc_failed": 0x200, "duplicate": 0x400, "qualities_assumed": 0x8000}
_MAX_BLOCK = 2_000  # bases, deletions included


def _from_version_1(content: dict[str, Any]) -> None:
    """All lanes of a sample had one strandedness."""
    strands = content.pop("strands")
    for chunk in content["chunks"]:
        chunk.update(lane=chunk["sample"], strand=strands[chunk["sample"]])


def _from_version_2(content: dict[str, Any]) -> None:
    """A run that did not keep its reads was deleted when its command ended."""
    content.update(junction_ids=content.pop("entries"), keeps_reads=True, checksums={}, tables={}, tables_version=2)


def _from_version_3(content: dict[str, Any]) -> None:
    """All that the record has gained since has a default."""


def open_run_folder(path: Path) -> RunFolder:
    """Of any version."""
    migrations = {1: _from_version_1, 2: _from_version_2, 3: _from_version_3}
    record = load_record(path / RECORD_FILE, RunRecord, FORMAT, FORMAT_VERSION, migrations)
    return _RawFolder(path, record) if record.tables_version < 3 else RunFolder(path, record)


def _raw_path(folder: Path, chunk: Chunk, kind: str) -> Path:
    return folder / "evidence" / f"{chunk.first_pair:012}.{kind}"


def _fields(records: NDArray[np.void]) -> dict[str, NDArray[Any]]:
    return {name: records[name] for name in records.dtype.names or ()}


def _introns_after(blocks: pl.DataFrame) -> pl.DataFrame:
    return blocks.filter(pl.col("next_start") > 0).select(start="end", end="next_start", id="id")


class _RawChunk:
    """Each method gives the rows of one table: all of them, checked, or some, from files mapped into memory."""

    def __init__(self, folder: RunFolder, chunk: Chunk, rows: IntArray | None = None) -> None:
        self._folder = folder
        self._chunk = chunk
        self._wanted = rows

    def table(self, table: ChunkTable) -> pl.DataFrame:
        makers: dict[ChunkTable, Callable[[], pl.DataFrame]] = {
            schema.SEARCHES: self._searches,
            schema.READS: self._reads,
            schema.READ_EXTRAS: self._read_extras,
            schema.CANDIDATES: self._candidates,
            schema.OPERATIONS: self._operations,
            schema.BLOCKS: self._blocks,
        }
        return makers[table]()

    def load(self, kind: str) -> dict[str, NDArray[Any]]:
        path, types = _raw_path(self._folder.path, self._chunk, kind), _FILES[kind]
        with reading_run(path):
            is_whole = self._wanted is None
            content = np.fromfile(path, np.uint8) if is_whole else np.asarray(np.memmap(path, np.uint8, "r"))
            position, arrays = 8 + 8 * len(types), {}
            checksum, *sizes = content[:position].view(np.int64).tolist()
            for (name, dtype), size in zip(types.items(), sizes, strict=True):
                arrays[name] = content[position : position + size].view(dtype)
                position += size + -size % 8
            if position != len(content) or (is_whole and crc32(content[8:].data) != checksum):
                raise ValueError("wrong size or checksum")
            return arrays

    def _rows(self, count: int) -> IntArray:
        return np.arange(count) if self._wanted is None else self._wanted

    def _ragged(self, values: NDArray[Any], offsets: IntArray) -> Ragged:
        return Ragged(values, offsets) if self._wanted is None else Ragged(values, offsets).take(self._wanted)

    def _searches(self) -> pl.DataFrame:
        reads, candidates, pairs = self.load("reads"), self.load("candidates"), self._rows(self._chunk.pairs)
        shares = np.ones(len(pairs)) if self._folder.has_umis else None
        if self._folder.record.summary.samples[self._chunk.sample].molecules:
            shares = self.load("shares")["values"][pairs]
        return schema.SEARCHES.of(
            pair_id=self._chunk.first_pair + pairs,
            read=self._ragged(reads["names"], reads["name_offsets"]).as_strings(),
            mates=(len(reads["offsets"]) - 1) // self._chunk.pairs,
            first_candidate=candidates["offsets"][pairs],
            candidates=candidates["offsets"][pairs + 1] - candidates["offsets"][pairs],
            name_hash=candidates["hashes"][pairs],
            molecule_share=shares,
            **{name: candidates["flags"][pairs] & bit > 0 for name, bit in _SEARCH_FLAGS.items()},
        )

    def _reads(self) -> pl.DataFrame:
        cut = self.load("reads")
        count = len(cut["offsets"]) - 1
        rows = self._rows(count)
        whole = self.load("uncut") if _raw_path(self._folder.path, self._chunk, "uncut").exists() else cut
        bases = self._ragged(whole["codes"], whole["offsets"])
        cut_5 = whole["cut_5"][rows] if "cut_5" in whole else np.zeros(len(rows), np.int64)
        return schema.READS.of(
            **read_keys(self._chunk.first_pair, count // self._chunk.pairs, rows),
            **read_texts(bases, self._ragged(whole["qualities"], whole["offsets"]).values),
            cut_5=cut_5,
            cut_3=bases.lengths - cut_5 - (cut["offsets"][rows + 1] - cut["offsets"][rows]),
        )

    def _read_extras(self) -> pl.DataFrame:
        extras = self.load("extras")
        rows, mates = self._rows(len(extras["flags"])), len(extras["flags"]) // self._chunk.pairs
        return schema.READ_EXTRAS.of(
            **read_keys(self._chunk.first_pair, mates, rows),
            umi=Ragged(extras["umis"], extras["umi_offsets"]).as_strings().gather(rows // mates),
            tags=self._ragged(extras["tags"], extras["tag_offsets"]).as_bytes(),
            **{name: extras["flags"][rows] & bit > 0 for name, bit in _INPUT_FLAGS.items()},
        )

    def _candidates(self) -> pl.DataFrame:
        candidates, block_offsets = self.load("candidates"), self.load("blocks")["offsets"]
        rows = self._rows(len(candidates["records"]))
        return schema.CANDIDATES.of(
            pair_id=self._chunk.first_pair + candidates["offsets"].searchsorted(rows, "right") - 1,
            first_block=block_offsets[rows],
            blocks=block_offsets[rows + 1] - block_offsets[rows],
            **_fields(candidates["records"].take(rows)),
            **{name: values[rows] for name, values in self.load("priors").items()},
        )

    def _operations(self) -> pl.DataFrame:
        cigars = self.load("candidates")["cigars"]
        return operations_table(cigars[self._rows(len(cigars))])

    def _blocks(self) -> pl.DataFrame:
        records = self.load("blocks")["records"]
        fields = _fields(records.take(self._rows(len(records))))
        return schema.BLOCKS.of(**fields | {"mate": fields["mate"] + 1})


class _RawFolder(RunFolder):
    """It has no index over the whole run, so a query by position looks into every chunk."""

    rounds_gene_counts = True
    keeps_reference_bases = False

    def _parquet(self, name: str) -> pl.DataFrame:
        with reading_run(path := self.path / f"{name}.parquet"):
            return pl.read_parquet(path, glob=False)

    def table(self, table: Table) -> pl.DataFrame:
        match table:
            case schema.CONTIGS:
                rows = self._parquet("contigs").rename({"start": "axis_start", "end": "axis_end"})
            case schema.JUNCTIONS:
                rows = self._parquet("junctions").rename({"entry": "junction_id"})
            case schema.JUNCTION_COUNTS:
                rows = self._parquet("junction reads").rename({"entry": "junction_id"})
                rows = rows.with_columns(sample=pl.Series(self.samples).gather(rows["sample"]))
                rows = rows if self.has_umis else rows.with_columns(molecules=None)
            case schema.INTRON_LENGTHS:
                rows = self._parquet("intron lengths")
            case schema.GENES:
                rows = Annotation(self._parquet("transcripts"), "").genes
            case schema.GENE_COUNTS:
                rows = self._gene_counts()
            case _:
                return self._parquet(table.name)
        return table.upgraded(rows)

    def _gene_counts(self) -> pl.DataFrame:
        """They were matrices, in which the samples' columns follow that of the genes."""
        reads, molecules = self._parquet("genes"), self._parquet("gene molecules") if self.has_umis else None
        return pl.concat(
            schema.GENE_COUNTS.of(
                sample=sample,
                gene=reads.to_series(),
                reads=reads.to_series(column),
                molecules=None if molecules is None else molecules.to_series(column),
                unique_reads=None,
            )
            for column, sample in enumerate(self.samples, 1)
        )

    def scan_pairs(self, chunks: Sequence[Chunk]) -> pl.LazyFrame:
        paths = [_raw_path(self.path, chunk, "parquet") for chunk in chunks]
        # For a chunk in which nothing was placed, version 1 stored `probability` as integers.
        casts = pl.ScanCastOptions(integer_cast="allow-float")
        return pl.scan_parquet(paths, glob=False, schema=schema.PAIRS.schema, cast_options=casts)

    def has_extras(self, chunk: Chunk) -> bool:
        return _raw_path(self.path, chunk, "extras").exists()

    def checked(self, table: ChunkTable, chunk: Chunk) -> pl.DataFrame:
        return _RawChunk(self, chunk).table(table)

    def rows(self, table: ChunkTable, chunk: Chunk, rows: IntArray) -> pl.DataFrame:
        return _RawChunk(self, chunk, rows).table(table)

    def reference_bases(
        self, chunks: Sequence[Chunk], starts: IntArray, ends: IntArray, genome: Genome | None
    ) -> ReferenceBases:
        if not genome:
            raise FileError(self.path, "this run was made by an older FlatGUI, so its alignments need its genome")
        return bases_at(genome, expand_ranges(starts, ends - starts))

    def _blocks_starting(self, lows: IntArray, highs: IntArray, chunks: Sequence[Chunk]) -> pl.DataFrame:
        """`start end next_start id` of the placed blocks that start within each of some ranges."""
        starts, records, pair_ids = [], [], []
        for chunk in chunks:
            blocks = _RawChunk(self, chunk, np.empty(0, np.int64)).load("placedblocks")
            firsts, stops = blocks["starts"].searchsorted([lows, highs])
            rows = expand_ranges(firsts, stops - firsts)
            starts.append(blocks["starts"][rows])
            records.append(blocks["records"].take(rows))
            pair_ids.append(chunk.first_pair + records[-1]["pair"].astype(np.int64))
        columns = {name: np.concatenate([part[name] for part in records]) for name in ("end", "next_start")}
        return pl.DataFrame({"start": np.concatenate(starts), **columns, "id": np.concatenate(pair_ids)})

    @cached_property
    def _crossed(self) -> tuple[IntArray, IntArray]:
        """Where on the axis the introns with placed reads start and end."""
        return positions_of(self.contigs, self.table(schema.JUNCTIONS).filter(pl.col("placed_reads") > 0))

    def placed_near(self, start: int, end: int, chunks: Sequence[Chunk]) -> tuple[pl.DataFrame, pl.DataFrame]:
        starts, ends = self._crossed
        low = starts[ends > start].min(initial=start) - _MAX_BLOCK
        blocks = self._blocks_starting(np.array([low]), np.array([max(start, end)]), chunks)
        return blocks.drop("next_start"), _introns_after(blocks)

    def placed_introns_among(self, starts: IntArray, ends: IntArray) -> pl.DataFrame:
        highs = np.unique(starts)
        lows = np.maximum(highs - _MAX_BLOCK, np.append(0, highs[:-1]))  # so that no block is in two ranges
        wanted = pl.DataFrame({"start": starts, "end": ends})
        return _introns_after(self._blocks_starting(lows, highs, self.record.chunks)).join(
            wanted, wanted.columns, "semi"
        )
