"""Standard Flowgram Format, version 1: one file, or several joined end to end."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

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
from flatengine.reads.flowgrams.declared import CHECKED_READS, CalledRead, checked_run, sff_clips
from flatengine.reads.flows import MAX_FLOWS, MAX_VALUE, FlowReads, FlowRun

_CHUNK = 1 << 20  # small enough to be parsed while it is still in the processor's cache

MAGIC = b".sff\0\0\0\1"
COMMON_HEADER = struct.Struct(">8sQIIHHHB")
READ_HEADER = struct.Struct(">HHIHHHH")
_MAX_BASES = 250_000  # so that any read fits into a chunk
_MAX_BATCH_READS = 100_000
_STEPS, _BASES, _QUALITIES = range(3)


class _Buffer:
    """A file read through one reused buffer."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.position = 0  # bytes consumed
        self._buffer = np.empty(_CHUNK, np.uint8)
        self.unread: NDArray[np.uint8] = self._buffer[:0]

    def fill(self) -> bool:
        """Add to `unread`. False at the end of the file, or if a whole chunk is unread."""
        kept = len(self.unread)
        self._buffer[:kept] = self.unread
        added = self.file.readinto(self._buffer[kept:].data)  # type: ignore[attr-defined]
        self.unread = self._buffer[: kept + added]
        return added > 0

    def peek(self, size: int) -> bytes:
        while len(self.unread) < size and self.fill():
            pass
        return self.unread[:size].tobytes()

    def skip(self, size: int) -> None:
        """Stops at the end of the file."""
        while size > 0 and (len(self.unread) or self.fill()):
            step = min(size, len(self.unread))
            self.unread = self.unread[step:]
            self.position += step
            size -= step

    def skip_to(self, mark: bytes) -> bool:
        while len(data := self.peek(_CHUNK)) >= len(mark):
            offset = data.find(mark)
            self.skip(offset if offset >= 0 else len(data) - len(mark) + 1)
            if offset >= 0:
                return True
        return False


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
    values: NDArray[np.uint16]  # [read, flow]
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
def _word(data: NDArray[np.uint8], offset: int) -> int:
    return int64(data[offset]) << 8 | data[offset + 1]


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
        for offset in range(name_length):
            letter = data[start + 16 + offset]
            columns.names[name + offset] = letter if 32 <= letter < 127 else 63  # "?"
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
    """The flow of each base, from 0: the running sum of the steps that SFF stores."""
    for row in range(len(steps.offsets) - 1):
        start, stop = steps.offsets[row], steps.offsets[row + 1]
        flow = -1
        own_steps, own_flows = steps.values[start:stop], flows[start:stop]
        for base in range(len(own_steps)):
            flow += own_steps[base]
            own_flows[base] = min(max(flow, 0), MAX_FLOWS)


def _base_flows(steps: Ragged) -> Ragged:
    flows = np.empty(len(steps.values), np.int16)
    _add_up(steps, flows)
    return Ragged(flows, steps.offsets)


def _read_header(path: Path, buffer: _Buffer) -> _Header:
    fixed = buffer.peek(COMMON_HEADER.size)
    if len(fixed) < COMMON_HEADER.size:
        raise FileError(path, "the SFF file is cut short within its header")
    magic, index_offset, index_length, reads, length, key_length, flows, code = COMMON_HEADER.unpack(fixed)
    if magic != MAGIC or code != 1:
        raise FileError(path, "the SFF header is damaged, or of a version other than 1")
    if flows > MAX_FLOWS:
        raise FileError(path, f"its reads have {flows:,} flows, and the limit is {MAX_FLOWS:,}")
    letters = buffer.peek(len(fixed) + flows + key_length)[len(fixed) :].upper()
    if len(letters) < flows + key_length:
        raise FileError(path, "the SFF file is cut short within its header")
    if not flows or length < len(fixed) + len(letters) or letters.strip(b"ACGT"):
        raise FileError(path, "the SFF header is damaged (its flow order and key are not made of A, C, G and T)")
    origin, text = buffer.position, letters.decode()
    buffer.skip(length)
    return _Header(origin, origin + index_offset, index_length, reads, text[:flows], text[flows:])


def _skip_to_read(buffer: _Buffer, header: _Header) -> None:
    """Pass the padding, and the index if it lies here."""
    buffer.skip((header.origin - buffer.position) % 8)
    if buffer.position == header.index_start:
        buffer.skip(header.index_length + -header.index_length % 8)


def _before_index(buffer: _Buffer, header: _Header) -> NDArray[np.uint8]:
    distance = header.index_start - buffer.position
    return buffer.unread[: min(distance, _CHUNK)] if distance > 0 and header.index_length else buffer.unread


def _first_calls(buffer: _Buffer, header: _Header) -> list[CalledRead]:
    """The base calls of the reads in the buffer, which is not advanced."""
    _skip_to_read(buffer, header)
    buffer.peek(_CHUNK)
    data, flows = _before_index(buffer, header), len(header.order)
    columns = _Columns.empty(min(header.reads, CHECKED_READS), flows)
    sound, _end, _damaged = _parse(data, columns, 0)
    steps, bases = (columns.per_base(data, slice(sound), column) for column in (_STEPS, _BASES))
    base_flows = _base_flows(steps)
    return [CalledRead(CODES[bases.row(row)], base_flows.row(row).astype(np.int64)) for row in range(sound)]


class SffFile:
    format = "SFF"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        with open_input(path) as file:
            buffer = _Buffer(file)
            self.read_count: int | None = _read_header(path, buffer).reads
            if not self.read_count and not buffer.skip_to(MAGIC):
                raise FileError(path, "the SFF file holds no reads")

    def batches(self, flows: int = 2_000_000) -> Iterator[FlowReads]:
        notes: list[str] = []
        parts = total = 0
        with open_input(self.path) as file:
            buffer = _Buffer(file)
            while not parts or self._find_next_part(buffer, total):
                header = _read_header(self.path, buffer)
                run, corrections = checked_run(header.order, header.key, _first_calls(buffer, header))
                self.notes = notes = list(dict.fromkeys(notes + corrections))
                size = max(1, min(flows // len(run.order), _MAX_BATCH_READS))
                for done in range(0, header.reads, size):
                    yield self._batch(buffer, header, run, min(size, header.reads - done), total + done)
                parts += 1
                total += header.reads
                self._skip_last_index(buffer, header)
        self.read_count = total
        if parts > 1:
            self.notes = [*notes, f"The file is {parts} SFF files joined end to end, and all were read."]

    def _batch(self, buffer: _Buffer, header: _Header, run: FlowRun, reads: int, earlier: int) -> FlowReads:
        columns = _Columns.empty(reads, len(run.order))
        row = 0
        steps, qualities = [], []
        while row < reads:
            _skip_to_read(buffer, header)
            data = _before_index(buffer, header)
            first = row
            row, end, damaged = _parse(data, columns, first)
            steps.append(columns.per_base(data, slice(first, row), _STEPS))
            qualities.append(columns.per_base(data, slice(first, row), _QUALITIES).values)
            buffer.skip(end)
            if damaged or not (end or buffer.fill()):
                fault = "damaged" if damaged or len(buffer.unread) == _CHUNK else "cut short"
                where = f"read {earlier + row + 1:,} (byte {buffer.position:,})"
                raise FileError(self.path, f"the SFF file is {fault} at {where}")
        names = Ragged(columns.names[: columns.name_offsets[-1]].copy(), columns.name_offsets)
        values = Ragged(columns.values.reshape(-1), np.arange(reads + 1) * len(run.order))
        base_flows = _base_flows(Ragged.join(steps))
        clips = sff_clips(base_flows, values.lengths, columns.clip_points)
        return FlowReads(
            run,
            names,
            values,
            counts=np.ones(reads, np.int32),
            good_flows=clips["last"] + 1,
            fraction=fraction_read(buffer.file),
            qualities=Ragged(np.minimum(np.concatenate(qualities), MAX_QUALITY), base_flows.offsets),
            base_flows=base_flows,
            clips=clips,
        )

    @staticmethod
    def _skip_last_index(buffer: _Buffer, header: _Header) -> None:
        """Go on to the next header or the end, if all that is left of this part is padding and an index."""
        padding = (header.origin - buffer.position) % 8
        ahead = buffer.peek(padding + len(MAGIC))
        # Padding may be missing, and an index may be there though the header does not point to it.
        if MAGIC in ahead or ahead[padding:].startswith(b".") or buffer.position + padding == header.index_start:
            buffer.skip_to(MAGIC)
        else:
            buffer.skip(padding)

    def _find_next_part(self, buffer: _Buffer, reads: int) -> bool:
        ahead = buffer.peek(READ_HEADER.size)
        if ahead.startswith(MAGIC):
            return True
        if len(ahead) == READ_HEADER.size and ahead.strip(b"\0"):
            raise FileError(self.path, f"goes on at byte {buffer.position:,}, after the {reads:,} reads it announces")
        return buffer.skip_to(MAGIC)
