"""The reads of a SAM, BAM or CRAM file in any order, each once and with its mate.

Most pairs lie within one chunk of the file and are given out at once. The other records wait in a spool, which brings
all those of one name together at the end.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam import format as bam
from flatengine.bam.reader import AlignmentFile, RecordChunk
from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.errors import FileError
from flatengine.core.jobs import Workers
from flatengine.core.ragged import Ragged, row_ids
from flatengine.core.read_names import Hashes, Names
from flatengine.reads.batch import ASSUMED_QUALITY, BATCH_SIZE, MAX_QUALITY, ORPHANS_NOTE, Origins, ReadBatch
from flatengine.reads.fragments.mates import match_mates
from flatengine.reads.fragments.spool import Spool, part_bounds, scratch_file
from flatengine.reads.records.read_groups import group_numbers, read_groups_of
from flatengine.reads.records.repeats import are_later_records, may_recur, read_keys, shows_repeats
from flatengine.reads.records.tags import first_given, lack_qualities, umis_and_carried
from flatengine.reads.records.umis import NamedUmis, find_named_umis

_QUALITIES = np.append(np.minimum(np.arange(bam.NO_QUALITY), MAX_QUALITY), ASSUMED_QUALITY).astype(np.uint8)
_NOT_PRIMARY = bam.SECONDARY | bam.SUPPLEMENTARY
_NOTES = {
    "orphans": ORPHANS_NOTE,
    "no_primary": "{:,} read(s) have no primary record in the file, and were taken from a secondary one.",
    "lost": "{:,} read(s) were left out: the file has only secondary or supplementary records without all their bases.",
    "no_bases": "{:,} read(s) have no bases in the file.",
    "no_qualities": f"{{:,}} read(s) have no qualities; each base was given {ASSUMED_QUALITY}.",
    "ungrouped": "{:,} record(s) were left out of every sample, since they name no read group of the header.",
}


@dataclass(frozen=True)
class _Outcome:
    batches: list[ReadBatch]
    counts: Counter[str]  # by the keys of _NOTES


class _Marks(NamedTuple):
    """What the aligner says of each record."""

    only_record: NDArray[np.bool_]  # primary, and sure to be its read's only primary one
    multiread: NDArray[np.bool_]


class _Top(NamedTuple):
    """What the first records show."""

    paired: bool = False
    shows_repeats: bool = False
    umis: NamedUmis | None = None


def _missing_mate() -> Ragged:
    fields = np.zeros(1, bam.FIELDS)
    fields["flags"] = bam.UNMAPPED
    return Ragged.from_rows([fields.view(np.uint8)], np.uint8)


def _read_marks(records: Records, top: _Top) -> _Marks:
    tags = Tags(records, "NH", "XT", "X0")
    listed = tags.integers("NH")
    loci = np.maximum(listed, tags.integers("X0"))
    # bwa mem counts no loci, but gives a tie MAPQ 0.
    multiread = (loci > 1) | (tags.letters("XT") == ord("R")) | (loci == 0) & (records.fields["mapping_quality"] == 0)
    return _Marks(
        only_record=~records.flagged(_NOT_PRIMARY) & ~may_recur(records, listed, top.shows_repeats),
        multiread=multiread & ~records.flagged(bam.UNMAPPED),
    )


def _origins(records: Records, multiread: NDArray[np.bool_]) -> Origins:
    contigs = np.where(records.flagged(bam.UNMAPPED), -1, records.fields["contig"])
    return Origins(contigs, records.fields["position"].copy(), records.ends().astype(np.int32), multiread)


def _still_needed(records: Records, hashes: Hashes, done: Hashes) -> IntArray:
    """All rows but the secondary and supplementary records of reads that were given out already."""
    is_done = pl.Series(hashes).is_in(pl.Series(done).implode()).to_numpy()
    return np.flatnonzero(~(is_done & records.flagged(_NOT_PRIMARY)))


def _representatives(records: Records, reads: Hashes, marks: _Marks) -> tuple[IntArray, NDArray[np.bool_]]:
    """One row for each read, the first primary one if there is any, and which rows are multireads."""
    primary = ~records.flagged(_NOT_PRIMARY)
    cigars = records.cigars()
    whole = records.lengths > 0  # has all its read's bases
    whole[row_ids(cigars.offsets)[cigars.values & 15 == bam.HARD_CLIP]] = False
    rows = np.append(np.flatnonzero(primary), np.flatnonzero(~primary & whole))
    kept, multiread = marks.only_record.copy(), marks.multiread.copy()
    kept[rows[~are_later_records(reads[rows])]] = True
    unsure = np.flatnonzero(primary & ~marks.only_record & whole)
    keys = read_keys(records.take(unsure))
    is_later = are_later_records(keys)
    kept[unsure[~is_later]] = True
    multiread[unsure[np.isin(keys, keys[is_later])]] = True
    return np.flatnonzero(kept), multiread


class AlignedReads:
    """A `ReadFile`."""

    def __init__(self, path: Path, reference: Path | None, read_groups: Sequence[str] = ()) -> None:
        self._file = AlignmentFile(path, reference)
        self.path = path
        self.format = self._file.format
        self.contigs = self._file.header.contigs
        programs = [
            line.get("PN") or Path(line.get("CL", "").split(" ")[0]).name for line in self._file.header.lines("PG")
        ]
        self.aligner = programs[0] if programs and self.contigs else ""
        self.notes: list[str] = []
        self._groups = list(read_groups_of(self._file.header))
        for group in set(read_groups).difference(self._groups):
            raise FileError(path, f"has no read group {group}")
        self._wanted = [self._groups.index(group) for group in read_groups]

    @cached_property
    def _top(self) -> _Top:
        with closing(self._file.chunks()) as chunks:
            for records in filter(len, (self._own_records(chunk.records)[0] for chunk in chunks)):
                umis = find_named_umis(records.names(), records.bases())
                return _Top(bool(records.flagged(bam.PAIRED).any()), shows_repeats(records), umis)
        return _Top()

    @property
    def paired(self) -> bool:
        return self._top.paired

    def _own_records(self, records: Records) -> tuple[Records, int]:
        """Those of the wanted read groups, and how many belong to no group."""
        if not self._wanted:
            return records, 0
        numbers = group_numbers(Tags(records, "RG"), self._groups)
        return records.take(np.flatnonzero(np.isin(numbers, self._wanted))), int((numbers < 0).sum())

    def _hashes(self, records: Records) -> Hashes:
        """Equal for the records of one fragment. Read groups may use the same names."""
        names = records.names().without_mate_numbers().hashes()
        return names ^ Tags(records, "RG").texts("RG").hashes() * np.uint64(3) if len(self._groups) > 1 else names

    def batches(self, workers: Workers, size: int = BATCH_SIZE) -> Iterator[ReadBatch]:
        counts: Counter[str] = Counter()
        umis = self._top.umis
        for outcome in self._outcomes(workers, size):
            counts += outcome.counts
            yield from outcome.batches
        self.notes = [note.format(counts[kind]) for kind, note in _NOTES.items() if counts[kind]]
        self.notes += [umis.note] if umis else []

    def _outcomes(self, workers: Workers, size: int) -> Iterator[_Outcome]:
        with scratch_file() as scratch:
            waiting, done = Spool(scratch), Spool(scratch)
            for outcome, rest, names in workers.map(partial(self._read_chunk, size), self._file.chunks(workers)):
                waiting.add(rest.rows, self._hashes(rest))
                done.add(Ragged(names.view(np.uint8), np.arange(len(names) + 1) * names.itemsize), names)
                yield outcome
            parts = ((waiting.part(*bounds), done.part(*bounds)) for bounds in part_bounds(waiting.size + done.size))
            yield from workers.map(partial(self._read_rest, size), parts)

    def _read_chunk(self, size: int, chunk: RecordChunk) -> tuple[_Outcome, Records, Hashes]:
        """The reads that are complete, the records that must wait, and the names that need no more records."""
        records, ungrouped = self._own_records(chunk.records)
        # Multireads wait, since some aligners mark several of their records as primary.
        ready, multiread = _read_marks(records, self._top)
        hashes = self._hashes(records)
        paired = records.flagged(bam.PAIRED)
        singles = np.flatnonzero(ready & ~paired)
        pairs = match_mates(hashes, records.flagged(bam.SECOND_MATE), np.flatnonzero(ready & paired))
        pairs = pairs[pairs.min(axis=1) >= 0]
        rest = np.delete(np.arange(len(records)), np.append(singles, pairs))
        outcome = self._outcome(records, multiread, singles, pairs, size, chunk.fraction)
        outcome.counts.update(ungrouped=ungrouped)
        return outcome, records.take(rest), hashes[np.append(singles, pairs[:, 0])]

    def _read_rest(self, size: int, part: tuple[ByteArray, ByteArray]) -> _Outcome:
        """From one part of the spools: the records that waited, and the hashes of the names that are done."""
        waiting, done = part
        records = Records.split(waiting)
        hashes = self._hashes(records)
        needed = _still_needed(records, hashes, done.view(np.uint64))
        records, hashes = records.take(needed), hashes[needed]
        is_second = records.flagged(bam.SECOND_MATE)
        reads = hashes + is_second
        rows, multiread = _representatives(records, reads, _read_marks(records, self._top))
        paired = records.flagged(bam.PAIRED)[rows]
        pairs = match_mates(hashes, is_second, rows[paired])
        padded = Records(Ragged.join([records.rows, _missing_mate()]))
        outcome = self._outcome(padded, np.append(multiread, False), rows[~paired], pairs, size, 1.0)
        orphans = int((pairs < 0).sum())
        no_primary = int(records.flagged(_NOT_PRIMARY)[rows].sum())
        lost = pl.Series(reads).n_unique() - pl.Series(reads[rows]).n_unique()
        outcome.counts.update(orphans=orphans, no_primary=no_primary, lost=lost, no_bases=-orphans)
        return outcome

    def _outcome(
        self,
        records: Records,
        multiread: NDArray[np.bool_],
        singles: IntArray,
        pairs: IntArray,
        size: int,
        fraction: float,
    ) -> _Outcome:
        outcome = _Outcome([], Counter())
        for rows in (singles[:, None], pairs):
            for start in range(0, len(rows), size):
                outcome.batches.append(
                    self._batch(records, multiread, rows[start : start + size], fraction, outcome.counts)
                )
        return outcome

    def _batch(
        self, records: Records, multiread: NDArray[np.bool_], fragments: IntArray, fraction: float, counts: Counter[str]
    ) -> ReadBatch:
        """`fragments` are [fragment, mate] rows; -1 is the last record, which stands in for a missing mate."""
        names = records.names().take(fragments.max(axis=1))
        paired = fragments.shape[1] == 2
        reads = records.take(fragments.ravel() % len(records))
        bases, qualities = reads.bases(), reads.as_sequenced(reads.quality_starts)
        counts["no_bases"] += int((reads.lengths == 0).sum())
        if qualities.max(initial=0) > MAX_QUALITY:
            counts["no_qualities"] += int(lack_qualities(reads).sum())
            qualities = _QUALITIES[qualities]
        names = names.without_mate_numbers() if paired else names
        origins = _origins(reads, multiread[fragments.ravel()]) if self.contigs else None
        umis, carried = umis_and_carried(reads)
        if umis and paired:
            umis = first_given(*(Names.of(umis).take(slice(mate, None, 2)) for mate in range(2)))
        elif not umis and self._top.umis:
            umis = self._top.umis.read(names)
        return ReadBatch(names.as_ragged(), bases, qualities, paired, fraction, origins, umis=umis, carried=carried)
