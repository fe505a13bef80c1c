"""The reads of a SAM, BAM or CRAM file in any order, each once and with its mate.

Most pairs lie within one chunk of the file and leave at once. The other records wait in a spool, which brings all
those of one name together at the end.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.arrays import Bytes, Numbers
from flatengine.bam import format as bam
from flatengine.bam.reader import AlignmentFile, Chunk
from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.files import writing
from flatengine.jobs import Workers
from flatengine.ragged import Ragged
from flatengine.reads.batch import BATCH_SIZE, MAX_QUALITY, Origins, ReadBatch
from flatengine.reads.spool import GROUPS, Spool

Hashes = NDArray[np.uint64]

_SPOOL_MEMORY = 48 << 20
_PART_SIZE = 8 << 20
_ASSUMED_QUALITY = 30
_QUALITIES = np.append(np.minimum(np.arange(bam.NO_QUALITY), MAX_QUALITY), _ASSUMED_QUALITY).astype(np.uint8)
_NOT_PRIMARY = bam.SECONDARY | bam.SUPPLEMENTARY
_NOTES = {
    "orphans": "{:,} pair(s) lack one mate in the file; the other mate was kept.",
    "recovered": "{:,} read(s) have no primary record in the file, and were taken from a secondary one.",
    "lost": "{:,} read(s) were left out: the file has only secondary or supplementary records without all their bases.",
    "no_bases": "{:,} read(s) have no bases in the file.",
    "no_qualities": f"{{:,}} read(s) have no qualities; each base was given {_ASSUMED_QUALITY}.",
}


@dataclass(frozen=True)
class _Outcome:
    batches: list[ReadBatch]
    counts: Counter[str]  # by the keys of _NOTES


class _Marks(NamedTuple):
    """What the aligner says of each record."""

    only_place: NDArray[np.bool_]
    multiread: NDArray[np.bool_]


def _missing_mate() -> Ragged:
    fields = np.zeros(1, bam.FIELDS)
    fields["flags"] = bam.UNMAPPED
    return Ragged.from_rows([fields.view(np.uint8)], np.uint8)


def _hashes(records: Records) -> Hashes:
    return records.names().without_mate_numbers().hashes()


def _read_marks(records: Records) -> _Marks:
    tags, fields, mapped = Tags(records, "NH", "XT", "X0"), records.fields, ~records.flagged(bam.UNMAPPED)
    listed = tags.integers("NH")
    places = np.maximum(listed, tags.integers("X0"))
    # bwa mem counts no places, but gives a tie the quality 0.
    multiread = (places > 1) | (tags.letters("XT") == ord("R")) | (places == 0) & (fields["mapping_quality"] == 0)
    return _Marks(~records.flagged(_NOT_PRIMARY) & (listed <= 1), multiread & mapped)


def _origins(records: Records, multiread: NDArray[np.bool_]) -> Origins:
    contigs = np.where(records.flagged(bam.UNMAPPED), -1, records.fields["contig"])
    return Origins(contigs, records.fields["position"].copy(), records.ends().astype(np.int32), multiread)


def _match_mates(records: Records, hashes: Hashes, rows: Numbers) -> Numbers:
    """[pair, mate] rows in file order, with -1 for a missing mate. Where a name recurs, the nth meets the nth."""
    rows = rows[hashes[rows].argsort(kind="stable")]
    is_second = records.flagged(bam.SECOND_MATE)[rows]
    firsts, seconds = rows[~is_second], rows[is_second]
    wanted, offered = hashes[firsts], hashes[seconds]
    places = offered.searchsorted(wanted) + np.arange(len(firsts)) - wanted.searchsorted(wanted)
    found = places < offered.searchsorted(wanted, "right")
    mates = np.append(seconds, -1)[np.where(found, places, -1)]
    lone = np.delete(seconds, places[found])
    pairs = np.column_stack([np.append(firsts, np.full(len(lone), -1)), np.append(mates, lone)])
    return pairs[pairs.max(axis=1).argsort()]


def _still_needed(records: Records, done: Hashes) -> Records:
    """Without the further records of reads that have left already."""
    is_done = pl.Series(_hashes(records)).is_in(pl.Series(done).implode()).to_numpy()
    return records.take(np.flatnonzero(~(is_done & records.flagged(_NOT_PRIMARY))))


def _stand_ins(records: Records, reads: Hashes, only_place: NDArray[np.bool_]) -> Numbers:
    """One row for each read, the first primary one if there is any. Namesakes that have one place each are all kept."""
    primary, whole, cigars = ~records.flagged(_NOT_PRIMARY), records.lengths > 0, records.cigars()
    whole[np.arange(len(records)).repeat(cigars.lengths)[cigars.values & 15 == bam.HARD_CLIP]] = False
    rows = np.append(np.flatnonzero(primary), np.flatnonzero(~primary & whole))
    kept = only_place.copy()
    kept[rows[np.unique(reads[rows], return_index=True)[1]]] = True
    return np.flatnonzero(kept)


class AlignedReads:
    """A `ReadFile`."""

    def __init__(self, path: Path, reference: Path | None) -> None:
        self._file = AlignmentFile(path, reference)
        self.path, self.format, self.contigs = path, self._file.format, self._file.header.contigs
        programs = [
            line.get("PN") or Path(line.get("CL", "").split(" ")[0]).name for line in self._file.header.lines("PG")
        ]
        self.aligner = programs[0] if programs and self.contigs else ""
        self.notes: list[str] = []

    @cached_property
    def paired(self) -> bool:
        with closing(self._file.chunks()) as chunks:
            return bool(next(chunks).records.flagged(bam.PAIRED).any())

    def batches(self, workers: Workers, size: int = BATCH_SIZE) -> Iterator[ReadBatch]:
        counts: Counter[str] = Counter()
        for outcome in self._outcomes(workers, size):
            counts += outcome.counts
            yield from outcome.batches
        self.notes = [note.format(counts[kind]) for kind, note in _NOTES.items() if counts[kind]]

    def _outcomes(self, workers: Workers, size: int) -> Iterator[_Outcome]:
        with writing(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as scratch:
            waiting, done = Spool(scratch, _SPOOL_MEMORY), Spool(scratch, _SPOOL_MEMORY)
            for outcome, rest, names in workers.map(partial(self._read_chunk, size), self._file.chunks(workers)):
                waiting.add(rest.rows, _hashes(rest))
                done.add(Ragged(names.view(np.uint8), np.arange(len(names) + 1) * names.itemsize), names)
                yield outcome
            count = min(GROUPS, 1 + (waiting.size + done.size) // _PART_SIZE)
            bounds = pairwise(part * GROUPS // count for part in range(count + 1))
            yield from workers.map(partial(self._read_rest, size), ((waiting.part(*b), done.part(*b)) for b in bounds))

    def _read_chunk(self, size: int, chunk: Chunk) -> tuple[_Outcome, Records, Hashes]:
        """The reads that are complete, the records that must wait, and the names that need no more records."""
        records, hashes = chunk.records, _hashes(chunk.records)
        # Multireads wait, since some aligners mark several of their records as primary.
        (ready, multiread), paired = _read_marks(records), records.flagged(bam.PAIRED)
        singles, pairs = np.flatnonzero(ready & ~paired), _match_mates(records, hashes, np.flatnonzero(ready & paired))
        pairs = pairs[pairs.min(axis=1) >= 0]
        rest = np.delete(np.arange(len(records)), np.append(singles, pairs))
        outcome = self._outcome(records, multiread, singles, pairs, size, chunk.fraction)
        return outcome, records.take(rest), hashes[np.append(singles, pairs[:, 0])]

    def _read_rest(self, size: int, part: tuple[Bytes, Bytes]) -> _Outcome:
        records = _still_needed(Records.split(part[0]), part[1].view(np.uint64))
        hashes = _hashes(records)
        reads = hashes + records.flagged(bam.SECOND_MATE)
        only_place, multiread = _read_marks(records)
        rows = _stand_ins(records, reads, only_place)
        paired = records.flagged(bam.PAIRED)[rows]
        pairs = _match_mates(records, hashes, rows[paired])
        padded = Records(Ragged.join([records.rows, _missing_mate()]))
        outcome = self._outcome(padded, np.append(multiread, False), rows[~paired], pairs, size, 1.0)
        orphans, recovered = int((pairs < 0).sum()), int(records.flagged(_NOT_PRIMARY)[rows].sum())
        lost = pl.Series(reads).n_unique() - pl.Series(reads[rows]).n_unique()
        outcome.counts.update(orphans=orphans, recovered=recovered, lost=lost, no_bases=-orphans)
        return outcome

    def _outcome(
        self,
        records: Records,
        multiread: NDArray[np.bool_],
        singles: Numbers,
        pairs: Numbers,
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
        self, records: Records, multiread: NDArray[np.bool_], fragments: Numbers, fraction: float, counts: Counter[str]
    ) -> ReadBatch:
        """`fragments` are [fragment, mate] rows; -1 stands for the last record."""
        names, paired = records.names().take(fragments.max(axis=1)), fragments.shape[1] == 2
        reads = records.take(fragments.ravel() % len(records))
        bases, qualities = reads.bases(), reads.as_sequenced(reads.quality_starts)
        counts["no_bases"] += int((reads.lengths == 0).sum())
        if qualities.max(initial=0) > MAX_QUALITY:
            counts["no_qualities"] += int((qualities[bases.offsets[:-1][reads.lengths > 0]] == bam.NO_QUALITY).sum())
            qualities = _QUALITIES[qualities]
        names = names.without_mate_numbers() if paired else names
        origins = _origins(reads, multiread[fragments.ravel()]) if self.contigs else None
        return ReadBatch(names.as_ragged(), bases, qualities, paired, fraction, origins)
