"""Standard Flowgram Format, version 1: one file, or several joined end to end."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import CODES
from flatengine.core.errors import FileError
from flatengine.core.files import fraction_read, open_input
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import MAX_NAME_LENGTH
from flatengine.core.spans import gather
from flatengine.reads.batch import MAX_QUALITY
from flatengine.reads.chunks import CHUNK, Chunks
from flatengine.reads.clips import sff_clips
from flatengine.reads.declared import CHECKED_READS, CalledRead, checked_run
from flatengine.reads.flows import MAX_FLOWS, MAX_VALUE, FlowReads, FlowRun

MAGIC = b".sff\0\0\0\1"
COMMON_HEADER = struct.Struct(">8sQIIHHHB")
READ_HEADER = struct.Struct(">HHIHHHH")
_MAX_BASES = 250_000  # so that any read fits into a chunk
_MAX_BATCH_READS = 100_000
_STEPS, _BASES, _QUALITIES = range(3)


@dataclass(frozen=True)
class _Header:
    origin: int  # where it begins in the stream
    index_start: int  # in the stream; the origin if there is no index
    index_length: int
    reads: int
    order: str
    key: str


class _Columns(NamedTuple):
    names: NDArray[np.uint8]
    name_offsets: NDArray[np.int64]
    values: NDArray[np.uint16]  # reads by flows
    base_starts: IntArray  # where each read's steps from base to base start, among the bytes that it was parsed from
    base_counts: IntArray
    clip_points: IntArray  # [read, clip]

    @classmethod
    def empty(cls, reads: int, flows: int) -> "_Columns":
        names, offsets = np.empty(reads * MAX_NAME_LENGTH, np.uint8), np.zeros(reads + 1, np.int64)
        starts, counts = np.empty((2, reads), np.int64)
        return cls(names, offsets, np.empty((reads, flows), np.uint16), starts, counts, np.empty((reads, 4), np.int64))

    def per_base(self, data: ByteArray, rows: slice, column: int) -> Ragged:
        """One of the three bytes that each base has, for reads that were parsed from `data`."""
        return gather(data, self.base_starts[rows] + column * self.base_counts[rows], self.base_counts[rows])


@inlined
def _word(data: NDArray[np.uint8], place: int) -> int:
    return int64(data[place]) << 8 | data[place + 1]


@kernel
def _parse(data: NDArray[np.uint8], columns: _Columns, row: int) -> tuple[int, int, bool]:
    """Fill rows from `row` on with the whole reads in `data`.

    Returns the next row, the end of the last read without its padding, and whether the read after it is damaged.
    """
    rows, flows = columns.values.shape
    start = end = 0
    while row < rows and start + 16 <= len(data):
        header_length, name_length = _word(data, start), _word(data, start + 2)
        bases = _word(data, start + 4) << 16 | _word(data, start + 6)
        if header_length != (name_length + 23) & ~7 or name_length > MAX_NAME_LENGTH or bases > _MAX_BASES:
            return row, end, True
        steps = start + header_length + 2 * flows
        if steps + 3 * bases > len(data):
            break
        name = columns.name_offsets[row]
        for place in range(name_length):
            letter = data[start + 16 + place]
            columns.names[name + place] = letter if 32 <= letter < 127 else 63  # "?"
        columns.name_offsets[row + 1] = name + name_length
        # Slices indexed from 0 let the compiler use vector instructions.
        signals, values = data[start + header_length : steps], columns.values[row]
        for flow in range(flows):
            signal = np.uint16(np.uint16(signals[2 * flow]) << 8 | signals[2 * flow + 1])
            values[flow] = min(signal, np.uint16(MAX_VALUE))
        columns.base_starts[row], columns.base_counts[row] = steps, bases
        for clip in range(4):
            columns.clip_points[row, clip] = _word(data, start + 8 + 2 * clip)
        row += 1
        end = steps + 3 * bases
        start = (end + 7) & ~7
    return row, end, False


@kernel
def _add_up(steps: Ragged, flows: NDArray[np.int16]) -> None:
    """The flow of each base, from 0."""
    for row in range(len(steps.offsets) - 1):
        start, stop, flow = steps.offsets[row], steps.offsets[row + 1], -1
        own_steps, own_flows = steps.values[start:stop], flows[start:stop]
        for base in range(len(own_steps)):
            flow += own_steps[base]
            own_flows[base] = min(max(flow, 0), MAX_FLOWS)


def _base_flows(steps: Ragged) -> Ragged:
    flows = np.empty(len(steps.values), np.int16)
    _add_up(steps, flows)
    return Ragged(flows, steps.offsets)


def _read_header(path: Path, chunks: Chunks) -> _Header:
    fixed = chunks.peek(COMMON_HEADER.size)
    if len(fixed) < COMMON_HEADER.size:
        raise FileError(path, "the SFF file is cut short within its header")
    magic, index_offset, index_length, reads, length, key_length, flows, code = COMMON_HEADER.unpack(fixed)
    if magic != MAGIC or code != 1:
        raise FileError(path, "the SFF header is damaged, or of a version other than 1")
    if flows > MAX_FLOWS:
        raise FileError(path, f"its reads have {flows:,} flows, and the limit is {MAX_FLOWS:,}")
    letters = chunks.peek(len(fixed) + flows + key_length)[len(fixed) :].upper()
    if len(letters) < flows + key_length:
        raise FileError(path, "the SFF file is cut short within its header")
    if not flows or length < len(fixed) + len(letters) or letters.strip(b"ACGT"):
        raise FileError(path, "the SFF header is damaged (its flow order and key are not made of A, C, G and T)")
    origin, text = chunks.position, letters.decode()
    chunks.skip(length)
    return _Header(origin, origin + index_offset, index_length, reads, text[:flows], text[flows:])


def _skip_to_read(chunks: Chunks, header: _Header) -> None:
    """Pass the padding, and the index if it lies here."""
    chunks.skip((header.origin - chunks.position) % 8)
    if chunks.position == header.index_start:
        chunks.skip(header.index_length + -header.index_length % 8)


def _before_index(chunks: Chunks, header: _Header) -> NDArray[np.uint8]:
    distance = header.index_start - chunks.position
    return chunks.unread[: min(distance, CHUNK)] if distance > 0 and header.index_length else chunks.unread


def _first_calls(chunks: Chunks, header: _Header) -> list[CalledRead]:
    """Of the reads that are at hand, which stay unread."""
    _skip_to_read(chunks, header)
    chunks.peek(CHUNK)
    data, flows = _before_index(chunks, header), len(header.order)
    columns = _Columns.empty(min(header.reads, CHECKED_READS), flows)
    sound, _, _ = _parse(data, columns, 0)
    steps, bases = (columns.per_base(data, slice(sound), column) for column in (_STEPS, _BASES))
    base_flows = _base_flows(steps)
    return [CalledRead(CODES[bases.row(row)], base_flows.row(row).astype(np.int64)) for row in range(sound)]


class SffFile:
    format = "SFF"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        with open_input(path) as file:
            chunks = Chunks(file)
            self.read_count: int | None = _read_header(path, chunks).reads
            if not self.read_count and not chunks.skip_to(MAGIC):
                raise FileError(path, "the SFF file holds no reads")

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        notes: list[str] = []
        parts = total = 0
        with open_input(self.path) as file:
            chunks = Chunks(file)
            while not parts or self._find_next_part(chunks, total):
                header = _read_header(self.path, chunks)
                run, corrections = checked_run(header.order, header.key, _first_calls(chunks, header))
                self.notes = notes = list(dict.fromkeys(notes + corrections))
                size = max(1, min(flows // len(run.order), _MAX_BATCH_READS))
                for done in range(0, header.reads, size):
                    yield self._batch(chunks, header, run, min(size, header.reads - done), total + done)
                parts, total = parts + 1, total + header.reads
                self._skip_last_index(chunks, header)
        self.read_count = total
        if parts > 1:
            self.notes = [*notes, f"The file is {parts} SFF files joined end to end, and all were read."]

    def _batch(self, chunks: Chunks, header: _Header, run: FlowRun, reads: int, earlier: int) -> FlowReads:
        columns, row = _Columns.empty(reads, len(run.order)), 0
        steps, qualities = [], []
        while row < reads:
            _skip_to_read(chunks, header)
            data, first = _before_index(chunks, header), row
            row, end, damaged = _parse(data, columns, first)
            steps.append(columns.per_base(data, slice(first, row), _STEPS))
            qualities.append(columns.per_base(data, slice(first, row), _QUALITIES).values)
            chunks.skip(end)
            if damaged or not (end or chunks.fill()):
                fault = "damaged" if damaged or len(chunks.unread) == CHUNK else "cut short"
                place = f"read {earlier + row + 1:,} (byte {chunks.position:,})"
                raise FileError(self.path, f"the SFF file is {fault} at {place}")
        names = Ragged(columns.names[: columns.name_offsets[-1]].copy(), columns.name_offsets)
        values = Ragged(columns.values.reshape(-1), np.arange(reads + 1) * len(run.order))
        base_flows = _base_flows(Ragged.join(steps))
        clips = sff_clips(base_flows, values.lengths, columns.clip_points)
        return FlowReads(
            run,
            names,
            values,
            np.ones(reads, np.int32),
            clips["last"] + 1,
            fraction_read(chunks.file),
            qualities=Ragged(np.minimum(np.concatenate(qualities), MAX_QUALITY), base_flows.offsets),
            base_flows=base_flows,
            clips=clips,
        )

    @staticmethod
    def _skip_last_index(chunks: Chunks, header: _Header) -> None:
        """Go on to the next header or the end, if all that is left of this part is padding and an index."""
        padding = (header.origin - chunks.position) % 8
        ahead = chunks.peek(padding + len(MAGIC))
        # Padding may be missing, and an index may be there though the header does not place it.
        if MAGIC in ahead or ahead[padding:].startswith(b".") or chunks.position + padding == header.index_start:
            chunks.skip_to(MAGIC)
        else:
            chunks.skip(padding)

    def _find_next_part(self, chunks: Chunks, reads: int) -> bool:
        ahead = chunks.peek(READ_HEADER.size)
        if ahead.startswith(MAGIC):
            return True
        if len(ahead) == READ_HEADER.size and ahead.strip(b"\0"):
            raise FileError(self.path, f"goes on at byte {chunks.position:,}, after the {reads:,} reads it announces")
        return chunks.skip_to(MAGIC)
