"""FASTQ and FASTA files for placement: single reads, two files of mates, or both mates in one file."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.errors import FileError
from flatengine.core.jobs import Workers
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names, pair_names
from flatengine.reads.batch import ASSUMED_QUALITY, BATCH_SIZE, ORPHANS_NOTE, ReadBatch
from flatengine.reads.carried import NO_QUALITIES, Carried
from flatengine.reads.detection import Format, reads_format
from flatengine.reads.fragments.late_mates import LateMatesError, MateWatch
from flatengine.reads.fragments.mates import MateNames
from flatengine.reads.fragments.spool import Spool, part_bounds, scratch_file
from flatengine.reads.mate_names import MateEvidence
from flatengine.reads.records.collapsed import Counts
from flatengine.reads.records.fasta import read_fasta_lines
from flatengine.reads.records.fastq import BASES, Lines, decoded, first_chunk, guess_offset, read_lines, single_batch
from flatengine.reads.records.umis import find_named_umis

_SAMPLE = 10_000  # records that tell the quality offset, and whether the file holds pairs, UMIs or counts. A guess.
_BOTH_MATES = "The file holds both mates of its pairs."


def _is_fasta(path: Path) -> bool:
    return reads_format(path) == Format.FASTA


def _lines(path: Path, size: int) -> Generator[Lines, None, None]:
    return (read_fasta_lines if _is_fasta(path) else read_lines)(path, size)


def _top_lines(path: Path) -> Lines:
    return first_chunk(_lines(path, _SAMPLE))


def _repeated(lines: Lines, counts: IntArray, size: int) -> Iterator[Lines]:
    ends = counts.cumsum(dtype=np.int64)
    for start in range(0, ends[-1], size):
        yield lines.take(ends.searchsorted(np.arange(start, min(start + size, ends[-1])), "right"))


class FastqFile:
    """A `ReadFile`."""

    def __init__(self, path: Path, mates: Path | None = None, phred_offset: int | None = None) -> None:
        samples = [_top_lines(file) for file in (path, mates) if file]
        if mates and path.samefile(mates):
            raise FileError(mates, "is given as both the reads and their mates")
        top = samples[0]
        self.path = path
        self.mates = mates
        self.aligner = ""
        self.contigs: dict[str, int] = {}
        self._are_fasta = [_is_fasta(sample.path) for sample in samples]
        self.format = (Format.FASTA if self._are_fasta[0] else Format.FASTQ).value
        self._offsets = [
            33 if is_fasta else phred_offset or guess_offset(sample)
            for sample, is_fasta in zip(samples, self._are_fasta, strict=True)
        ]
        self._style = MateNames.of(top)
        self._watch = MateWatch(self._style, top)
        self.paired = bool(mates) or self._style.holds_pairs(top)
        self._counts = Counts(path) if self.paired else Counts.of(path, top.headers(), top.lengths[BASES])
        if not (self.paired or self._counts.dialects):  # two collapsed files may well share names
            self.paired = self._watch.look(top).evidence == MateEvidence.FOR
        self._umis = find_named_umis(top.headers(), single_batch(top, self._offsets[0]).bases)
        notes = {
            "The qualities were read as Phred+64.": 64 in self._offsets,
            f"FASTA has no qualities; each base was given {ASSUMED_QUALITY}.": any(self._are_fasta),
            _BOTH_MATES: self.paired and not mates,
        }
        self._top_notes = [note for note, holds in notes.items() if holds] + ([self._umis.note] if self._umis else [])
        self.notes = self._top_notes + self._counts.notes

    def batches(self, workers: Workers, size: int = BATCH_SIZE) -> Iterator[ReadBatch]:
        if self.mates:
            return workers.map(self._two_files_batch, zip_longest(_lines(self.path, size), _lines(self.mates, size)))
        if self.paired:
            return self._one_file_batches(workers, size)
        return workers.map(self._single_batch, self._single_reads(size))

    def _completed(self, batch: ReadBatch, headers: Names) -> ReadBatch:
        """The batch with its UMIs, and with assumed qualities flagged. `headers` has one row for each fragment."""
        if any(self._are_fasta):
            flags = np.resize(NO_QUALITIES * np.array(self._are_fasta), batch.bases.rows).astype(np.uint16)
            batch = replace(batch, carried=Carried(Ragged.empty(np.zeros(len(flags), np.int64)), flags))
        return replace(batch, umis=self._umis.read(headers)) if self._umis else batch

    def _single_reads(self, size: int) -> Iterator[Lines]:
        """Each record as often as it was read, which is more than once in a collapsed file."""
        counts = self._counts.anew()
        chunks = _lines(self.path, size)
        try:
            for lines in chunks if counts.dialects else self._watch.watched(chunks):
                if (found := counts.read(lines.headers(), lines.lengths[BASES])).max() == 1:
                    yield lines
                else:
                    single_batch(lines, self._offsets[0])  # finds faults while the records have their numbers
                    yield from _repeated(lines, found.astype(np.int64), size)
        except LateMatesError:
            self.paired = True
            self._top_notes = [*self._top_notes, _BOTH_MATES]
            raise
        self.notes = self._top_notes + counts.notes

    def _single_batch(self, lines: Lines) -> ReadBatch:
        return self._completed(single_batch(lines, self._offsets[0]), lines.headers())

    def _one_file_batches(self, workers: Workers, size: int) -> Iterator[ReadBatch]:
        """Reads whose mates are not in their chunk wait in a spool, which brings equal names together at the end."""
        with scratch_file() as scratch:
            waiting = Spool(scratch)
            orphans = 0
            for batch, rest in workers.map(self._pairs_of_chunk, _lines(self.path, 2 * size)):
                if len(rest):
                    waiting.add(rest.as_fastq(), self._style.stems(rest).hashes())
                if len(batch):
                    yield batch
            parts = (waiting.part(*bounds) for bounds in part_bounds(waiting.size))
            for batches, lone in workers.map(lambda text: self._last_pairs(text, size), parts):
                orphans += lone
                yield from batches
        self.notes = self._top_notes + [ORPHANS_NOTE.format(orphans)] * (orphans > 0)

    def _pairs_of_chunk(self, lines: Lines) -> tuple[ReadBatch, Lines]:
        """The whole pairs, and the other records."""
        lines.check()
        names, agree = pair_names(lines.names.take(slice(0, -1, 2)), lines.names.take(slice(1, None, 2)))
        if len(lines) % 2 == 0 and agree.all() and not (self._style.marks(lines)[::2] == 2).any():
            batch = decoded(names, [(lines, self._offsets[0])], paired=True)
            return self._completed(batch, lines.headers().take(slice(0, None, 2))), lines.take(np.arange(0))
        single_batch(lines, self._offsets[0])  # finds faults while the records have their numbers
        pairs = self._style.pairs(lines)
        whole = pairs.min(axis=1) >= 0
        return self._pairs_batch(lines, pairs[whole]), lines.take(pairs[~whole].max(axis=1))

    def _last_pairs(self, text: ByteArray, size: int) -> tuple[list[ReadBatch], int]:
        """The batches, and how many of their pairs lack a mate."""
        lines = Lines.from_fastq(self.path, text)
        pairs = self._style.pairs(lines)
        batches = [self._pairs_batch(lines, pairs[start : start + size]) for start in range(0, len(pairs), size)]
        return batches, int((pairs < 0).sum())

    def _pairs_batch(self, lines: Lines, pairs: IntArray) -> ReadBatch:
        named = np.where(pairs[:, 0] >= 0, pairs[:, 0], pairs[:, 1])
        sides = [(lines.take(pairs.ravel()), self._offsets[0])]
        batch = decoded(self._style.stems(lines).take(named), sides, paired=True)
        return self._completed(batch, lines.headers().take(named))

    def _two_files_batch(self, sides: tuple[Lines | None, Lines | None]) -> ReadBatch:
        first, second = sides
        for lines in filter(None, sides):
            lines.check()
        common = min(len(lines or ()) for lines in sides)
        if first and second:
            names, agree = pair_names(first.names.take(slice(common)), second.names.take(slice(common)))
            if not agree.all():
                row = int(agree.argmin())
                other = f"record {first.first + row + 1:,} of {first.path.name} is {first.names.name(row)}"
                raise second.fault(row, f"is out of step with its mate: {other}")
            if len(first) == len(second):
                batch = decoded(names, [(first, self._offsets[0]), (second, self._offsets[1])], paired=True)
                return self._completed(batch, first.headers())
        longer = max(filter(None, sides), key=len)
        shorter = self.mates if longer is first else self.path
        mate = f"record {longer.first + common + 1:,} ({longer.names.name(common)}) of {longer.path.name}"
        raise FileError(shorter or self.path, f"ends early: it has no mate for {mate}")
