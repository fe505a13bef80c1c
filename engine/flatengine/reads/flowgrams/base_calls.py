"""FASTQ and FASTA, collapsed or not, as reads without flow evidence."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flatengine.core.bases import CODES
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.reads.detection import Format
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import CALL_ORDER, CALLS_RUN, FlowReads
from flatengine.reads.records.collapsed import Counts
from flatengine.reads.records.fasta import read_fasta_records
from flatengine.reads.records.fastq import first_chunk, guess_offset, read_lines, single_batch
from flatengine.reads.records.umis import find_named_umis

_SAMPLE_FLOWS = 300_000  # a few thousand reads, which tell whether the names hold counts or UMIs. A guess.
_OFFSET_READS = 10_000  # that tell a FASTQ file's quality offset. A guess.


@dataclass(frozen=True)
class _Called:
    headers: Names
    names: Ragged
    bases: Ragged  # codes
    qualities: Ragged | None
    fraction: float


def _read_fasta(path: Path, flows: int) -> Generator[_Called, None, None]:
    for records, fraction in read_fasta_records(path, flows):
        letters = Ragged.from_strings(records["sequence"])
        bases = Ragged(CODES.take(letters.values), letters.offsets)
        headers, names = (Ragged.from_strings(records[column]) for column in ("header", "name"))
        yield _Called(Names.of(headers), names, bases, None, fraction)


def _read_fastq(path: Path, flows: int) -> Generator[_Called, None, None]:
    offset = guess_offset(first_chunk(read_lines(path, _OFFSET_READS)))
    # Batches are counted in reads, which take about 100 flows where they are not trimmed.
    for lines in read_lines(path, max(1, flows // 100)):
        batch = single_batch(lines, offset)
        qualities = Ragged(batch.qualities, batch.bases.offsets)
        yield _Called(lines.headers(), batch.names, batch.bases, qualities, batch.fraction)


class BaseCalls:
    """A `FlowFile`."""

    def __init__(self, path: Path, format_name: Format) -> None:
        self.path, self.format = path, format_name.value
        self.read_count: int | None = None
        self._read = _read_fasta if format_name == Format.FASTA else _read_fastq
        with closing(self._read(path, _SAMPLE_FLOWS)) as chunks:
            first = next(chunks)
        self._counts = Counts.of(path, first.headers, first.bases.lengths)
        self._umis = None if self._counts.dialects else find_named_umis(first.headers, first.bases)
        self._top_notes = ["These reads are base calls, without flow evidence."]
        self._top_notes += [self._umis.note] if self._umis else []
        self.notes = self._top_notes + self._counts.notes

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        total = 0
        counts = self._counts.anew()
        for called in self._read(self.path, flows):
            values = to_flows(called.bases, CALL_ORDER)
            total += values.rows
            yield FlowReads(
                CALLS_RUN,
                called.names,
                values,
                counts=counts.read(called.headers, called.bases.lengths),
                good_flows=values.lengths.astype(np.int32),
                fraction=called.fraction,
                umis=self._umis.read(called.headers) if self._umis else None,
                qualities=called.qualities,
            )
        self.read_count = total
        self.notes = self._top_notes + counts.notes
