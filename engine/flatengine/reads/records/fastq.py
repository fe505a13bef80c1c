"""A FASTQ file as chunks of whole records, and their letters decoded to base codes and Phred values."""

import codecs
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import AMBIGUOUS, CODES, MAX_READ_LENGTH
from flatengine.core.errors import FileError
from flatengine.core.files import fraction_read, open_input
from flatengine.core.kernels import find_byte, inlined, kernel, subkernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import MAX_NAME_LENGTH, Names, concatenated
from flatengine.core.spans import gather
from flatengine.reads.batch import MAX_QUALITY, ReadBatch

HEADER, BASES, SEPARATOR, QUALITIES = range(4)
_STEP = 1 << 18  # bytes read at a time
_MAX_RECORD = 1 << 20
_LINE_END, _SPACE, _PLUS, _AT = b"\n +@"

_FOREIGN = 128  # a bit that no base code or quality has
_BASE_CODES = np.array(
    [CODES[byte] if chr(byte).upper() in f"ACGTU{AMBIGUOUS}." else _FOREIGN for byte in range(256)], np.uint8
)
_LOWEST_64 = ord(";")  # Solexa's -5
# A file is Phred+64 if its highest letter is above the first (50 in Phred+33), and at most the second (46 in Phred+64).
# A guess, from the qualities that sequencers give.
_HIGHEST_33, _HIGHEST_64 = b"Sn"


@dataclass(frozen=True)
class Lines:
    """Some records of a file, each as the spans of its four lines in `text`."""

    path: Path
    first: int  # how many records come before these
    text: ByteArray
    starts: IntArray  # [line of the record, record]
    lengths: IntArray  # without the line end and blanks before it
    fraction: float

    def __len__(self) -> int:
        return self.starts.shape[1]

    def values(self, line: int) -> ByteArray:
        return gather(self.text, self.starts[line], self.lengths[line]).values

    def headers(self) -> Names:
        return Names(self.text, self.starts[HEADER] + 1, np.maximum(self.lengths[HEADER] - 1, 0))

    @cached_property
    def names(self) -> Names:
        """A read without a name is named by its number in the file."""
        headers = self.headers()
        names = Names.from_lines(headers.text, headers.starts, headers.lengths)
        if len(nameless := np.flatnonzero(names.lengths == 0)):
            numbers = Ragged.from_strings(pl.Series(self.first + 1 + nameless).cast(pl.String))
            names.starts[nameless], names.lengths[nameless] = len(self.text) + numbers.offsets[:-1], numbers.lengths
            return names._replace(text=np.concatenate([self.text, numbers.values]))
        return names

    def take(self, rows: IntArray) -> "Lines":
        """Row -1 gives a read without bases. Records are numbered anew, so their faults must have been found before."""
        return replace(self, starts=self.starts[:, rows], lengths=self.lengths[:, rows] * (rows >= 0))

    def as_fastq(self) -> Ragged:
        """Each record as text, which `from_fastq` reads."""
        line_ends = Names(np.array([_LINE_END], np.uint8), np.zeros(len(self), np.int64), np.ones(len(self), np.int64))
        lines = (Names(self.text, *spans) for spans in zip(self.starts, self.lengths, strict=True))
        return concatenated(*(part for line in lines for part in (line, line_ends)))

    @classmethod
    def from_fastq(cls, path: Path, text: ByteArray, first: int = 0, fraction: float = 1.0) -> "Lines":
        starts, lengths = np.empty((2, 4, np.count_nonzero(text == _LINE_END) // 4), np.int64)
        _find_records(text, 0, starts, lengths, 0)
        return cls(path, first, text, starts, lengths, fraction)

    def fault(self, row: int, cause: str) -> FileError:
        return FileError(self.path, f"record {self.first + row + 1:,} ({self.names.name(row)[:80]}) {cause}")

    def check(self) -> None:
        """Refuse the first record that is not a header, bases, a plus sign and as many qualities."""
        faults = {
            "does not start with '@'": self.text[self.starts[HEADER]] != ord("@"),
            "is cut short, or no line with '+' follows its bases": self.text[self.starts[SEPARATOR]] != ord("+"),
            "is cut short or damaged: its bases and qualities differ in number": (
                self.lengths[BASES] != self.lengths[QUALITIES]
            ),
            f"has more than {MAX_READ_LENGTH:,} bases": self.lengths[BASES] > MAX_READ_LENGTH,
            f"has a name of over {MAX_NAME_LENGTH} characters": self.names.lengths > MAX_NAME_LENGTH,
        }
        if found := [(int(rows.argmax()), cause) for cause, rows in faults.items() if rows.any()]:
            raise self.fault(*min(found, key=lambda fault: fault[0]))


@inlined
def _line(text: ByteArray, start: int) -> tuple[int, int]:
    """Its length without blanks at its end, and where the next starts. That is past the text if the line has no end."""
    length = find_byte(text[start:], _LINE_END)
    if length < 0:
        return 0, len(text) + 1
    following = start + length + 1
    while length and text[start + length - 1] <= _SPACE:
        length -= 1
    return length, following


@subkernel
def _unwrap(text: ByteArray, start: int, stop: int) -> None:
    """Move the letters of several lines together."""
    target = start
    while start < stop:
        length, following = _line(text, start)
        for index in range(length):
            text[target + index] = text[start + index]
        start, target = following, target + length


@kernel
def _find_records(
    text: ByteArray, end_of_last: int, starts: IntArray, lengths: IntArray, count: int
) -> tuple[int, int]:
    """Go on after `count` records until the arrays are full or the text ends. Blank lines between them are skipped.

    Bases and qualities that are wrapped over several lines are joined in place. A line of qualities may start with
    '@' or '+', so they end where there are as many as bases. `starts` and `lengths` are [line of the record, record].
    Returns the end of the last whole record, and the new count.
    """
    while count < starts.shape[1]:
        header_length, bases = _line(text, end_of_last)
        if bases > len(text):
            break
        if not header_length:
            end_of_last = bases
            continue
        base_count, separator = _line(text, bases)
        separator_length, qualities = _line(text, separator)
        is_wrapped = False
        while separator_length and text[separator] != _PLUS and text[separator] != _AT:
            is_wrapped = True
            base_count += separator_length
            separator = qualities
            separator_length, qualities = _line(text, separator)
        quality_count, end = _line(text, qualities)
        added = quality_count
        while added and quality_count < base_count:
            added, end = _line(text, end)
            is_wrapped = True
            quality_count += added
        if end > len(text):
            break
        if is_wrapped:
            _unwrap(text, bases, separator)
            _unwrap(text, qualities, end)
        starts[HEADER, count], lengths[HEADER, count] = end_of_last, header_length
        starts[BASES, count], lengths[BASES, count] = bases, base_count
        starts[SEPARATOR, count], lengths[SEPARATOR, count] = separator, separator_length
        starts[QUALITIES, count], lengths[QUALITIES, count] = qualities, quality_count
        end_of_last = end
        count += 1
    return end_of_last, count


def _top(path: Path, head: bytes) -> bytes:
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not head:
        raise FileError(path, "the file is empty")
    if not head.startswith(b"@"):
        raise FileError(path, "is not FASTQ, FASTA, SAM, BAM or CRAM, which are the formats that placement takes")
    if b"\r" in head and b"\n" not in head:
        raise FileError(path, "its lines end in carriage returns alone; save it with Unix or Windows line ends")
    return head


def read_lines(path: Path, size: int) -> Generator[Lines, None, None]:
    """`size` records at a time, and the rest at the end. They are not yet checked."""
    with open_input(path) as file:
        rest = np.frombuffer(_top(path, file.read(_STEP)), np.uint8)
        first = capacity = 0
        ended = False
        while len(rest) or not ended:
            text = np.empty(max(capacity, len(rest)), np.uint8)
            filled = len(rest)
            text[:filled] = rest
            starts, lengths = np.empty((2, 4, size), np.int64)
            end, count = _find_records(text[:filled], 0, starts, lengths, 0)
            while count < size and not ended:
                if filled - end > _MAX_RECORD:
                    raise FileError(path, f"record {first + count + 1:,} is far too long for a sequencing read")
                if filled + _STEP > len(text):
                    text = np.concatenate([text[:filled], np.empty(filled + _STEP, np.uint8)])
                if not (added := file.readinto(text[filled : filled + _STEP])):  # type: ignore[attr-defined]
                    # Line ends finish a last record that lacks them, so that `check` names it if it is cut short.
                    added = 4
                    text[filled : filled + added] = _LINE_END
                    ended = True
                filled += added
                end, count = _find_records(text[:filled], end, starts, lengths, count)
            if count:
                yield Lines(path, first, text, starts[:, :count], lengths[:, :count], fraction_read(file))
            rest = text[end:filled]
            first += count
            capacity = end + end // 16 + 2 * _STEP


def first_chunk(chunks: Generator[Lines, None, None]) -> Lines:
    """Checked. The file is then closed."""
    with closing(chunks):
        lines = next(chunks)
    lines.check()
    return lines


def _quality_table(offset: int) -> ByteArray:
    """Phred values by letter. A negative Solexa score s becomes 10 log10(10^(s / 10) + 1)."""
    table = np.full(256, _FOREIGN, np.uint8)
    table[offset:127] = np.minimum(np.arange(127 - offset), MAX_QUALITY)
    if offset == 64:
        table[_LOWEST_64:64] = np.rint(10 * np.log10(10 ** (np.arange(-5, 0) / 10) + 1))
    return table


def guess_offset(sample: Lines) -> int:
    """Letters that fit both offsets are read with today's, 33, unless that gives qualities that no sequencer does."""
    letters = sample.values(QUALITIES)
    return 64 if len(letters) and letters.min() >= _LOWEST_64 and _HIGHEST_33 < letters.max() <= _HIGHEST_64 else 33


@kernel
def _translate(
    text: ByteArray, starts: IntArray, table: ByteArray, target: ByteArray, targets: IntArray, ends: IntArray
) -> int:
    """Decode each row into `target[targets[row]:ends[row]]`. Returns the first row with a foreign one, or -1."""
    for row in range(len(starts)):
        letters, values = text[starts[row] :], target[targets[row] : ends[row]]
        seen = 0
        for index in range(len(values)):
            values[index] = value = table[letters[index]]
            seen |= value
        if seen & _FOREIGN:
            return row
    return -1


def _fill(lines: Lines, line: int, table: ByteArray, target: ByteArray, targets: IntArray, meaning: str) -> None:
    starts, lengths = lines.starts[line], lines.lengths[line]
    if (row := _translate(lines.text, starts.copy(), table, target, targets.copy(), targets + lengths)) >= 0:
        letters = lines.text[starts[row] :][: lengths[row]]
        raise lines.fault(row, f"has {chr(letters[table[letters].argmax()])!r}, which is not {meaning}")


def decoded(names: Names, sides: list[tuple[Lines, int]], paired: bool) -> ReadBatch:
    """`sides` are the lines and quality offset of each file, whose reads are interleaved in the batch."""
    bases = Ragged.empty(np.column_stack([lines.lengths[BASES] for lines, _ in sides]).ravel())
    qualities = np.empty_like(bases.values)
    for side, (lines, offset) in enumerate(sides):
        targets = bases.offsets[side : -1 : len(sides)]
        _fill(lines, BASES, _BASE_CODES, bases.values, targets, "a base")
        _fill(lines, QUALITIES, _quality_table(offset), qualities, targets, f"a Phred+{offset} quality")
    return ReadBatch(names.as_ragged(), bases, qualities, paired, sides[0][0].fraction)


def single_batch(lines: Lines, offset: int) -> ReadBatch:
    lines.check()
    return decoded(lines.names, [(lines, offset)], paired=False)
