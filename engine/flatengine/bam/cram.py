"""A CRAM file split into small ones that htslib can decode with nothing but the user's genome.

Where a sequence is not in the FASTA file that it is given, htslib looks for it by the header's M5 and UR fields: in
REF_PATH and REF_CACHE, on a server, or in another FASTA file, beside which it writes an index. So it never gets to see
the file's own header. Containers stand alone, and are passed on unread behind a header without those fields.
"""

import io
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from flatengine.bam.header import header_of_text
from flatengine.bam.reference import Span

_DEFINITION = 26  # bytes: the magic word, the version and a name
_SEVERAL = -2  # in place of a container's sequence
_END_MARK = int.from_bytes(b"EOF")  # in place of the last container's position
_MAX_SIZE = 1 << 30
_RAW, _GZIP = range(2)
# The last container of each major version, from the specification.
_ENDS = {
    2: bytes.fromhex("0b000000 ffffffff0f e0454f46 00 00 00 00 01 00 0001000606 010001000100"),
    3: bytes.fromhex("0f000000 ffffffff0f e0454f46 00 00 00 00 01 00 05bdd94f 0001000606 010001000100 ee63014b"),
}


@dataclass(frozen=True)
class Container:
    head: bytes
    blocks: bytes
    is_checked: bool  # htslib checks the MD5 of the genome under a container, unless that has several sequences
    is_end: bool


class _Fields:
    """Reads numbers, and keeps their bytes. Raises EOFError where the file ends within one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.content = file, bytearray()

    def take(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_SIZE:
            raise ValueError
        if len(taken := self._file.read(size)) < size:
            raise EOFError
        self.content += taken
        return taken

    def _lead(self, max_bytes: int) -> tuple[int, bytes]:
        """The leading ones of a number's first byte count its further bytes."""
        first = self.take(1)[0]
        return first, self.take(min(8 - (first ^ 0xFF).bit_length(), max_bytes))

    def itf8(self) -> int:
        first, rest = self._lead(4)
        if len(rest) < 4:
            return (first & 0x7F >> len(rest)) << 8 * len(rest) | int.from_bytes(rest)
        number = (first & 15) << 28 | int.from_bytes(rest[:3]) << 4 | rest[3] & 15
        return number - (number >> 31 << 32)

    def skip_ltf8(self) -> None:
        self._lead(8)

    def block(self) -> tuple[int, int, bytes]:
        """Its method of compression, its size when unpacked, and its content."""
        method, _content_type = self.take(2)
        _content_id, size, raw_size = self.itf8(), self.itf8(), self.itf8()
        return method, raw_size, self.take(size)


def _itf8(number: int) -> bytes:
    """Of a number under 2 ** 28."""
    extra = max(number.bit_length() - 1, 0) // 7
    return (number | (0xFF00 >> extra & 0xFF) << 8 * extra).to_bytes(extra + 1)


class CramFile:
    """Raises EOFError where the file is cut short, and ValueError where it is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._definition = _Fields(file).take(_DEFINITION)
        self._version = tuple(self._definition[4:6])
        if self._version[0] not in _ENDS:
            raise NotImplementedError(f"CRAM {self._version[0]}.{self._version[1]}")
        self.header = header_of_text(_header_text(self._container().blocks))

    def _container(self) -> Container:
        fields = _Fields(self._file)
        size = int.from_bytes(fields.take(4), "little")
        sequence, position = fields.itf8(), fields.itf8()
        _span, records = fields.itf8(), fields.itf8()
        fields.skip_ltf8()  # the counts of earlier records, and of bases
        fields.skip_ltf8()
        _blocks, landmarks = fields.itf8(), fields.itf8()
        for _ in range(landmarks):
            fields.itf8()
        head = bytes(fields.content)
        if self._version[0] >= 3 and head + fields.take(4) != self._with_crc(head):
            raise ValueError
        is_end = not records and position == _END_MARK
        return Container(bytes(fields.content), _Fields(self._file).take(size), sequence != _SEVERAL, is_end)

    def containers(self) -> Iterator[Container]:
        is_whole = self._version < (2, 1)  # which had no last container
        while self._file.peek(1):  # type: ignore[attr-defined]
            container = self._container()
            is_whole = container.is_end or self._version < (2, 1)
            if not container.is_end:
                self._check_blocks(container.blocks)
                yield container
        if not is_whole:
            raise EOFError

    def _check_blocks(self, blocks: bytes) -> None:
        """htslib checks only the blocks that it unpacks, and passes over one whose ID or size is damaged."""
        file = io.BytesIO(blocks)
        while self._version[0] >= 3 and file.tell() < len(blocks):
            fields = _Fields(file)
            try:
                fields.block()
                crc = zlib.crc32(fields.content)
                if crc != int.from_bytes(fields.take(4), "little"):
                    raise ValueError
            except EOFError as error:  # the container is whole, so a size is wrong
                raise ValueError from error

    def _with_crc(self, content: bytes) -> bytes:
        return content + struct.pack("<I", zlib.crc32(content)) * (self._version[0] >= 3)

    def write_part(self, path: Path, containers: Iterable[Container]) -> None:
        """A CRAM file of its own, whose sequences are named by their numbers."""
        lines = [f"@SQ\tSN:{number}\tLN:{length}\n" for number, length in enumerate(self.header.contigs.values())]
        lines += [f"@RG\tID:{line.get('ID', '')}\n" for line in self.header.lines("RG")]
        text = "".join(["@HD\tVN:1.6\n", *lines]).encode()
        block = self._with_crc(bytes(3) + 2 * _itf8(4 + len(text)) + struct.pack("<i", len(text)) + text)
        head = self._with_crc(struct.pack("<i", len(block)) + bytes(6) + _itf8(1) + _itf8(0))
        with path.open("wb") as file:
            file.writelines([self._definition, head, block])
            file.writelines(chain.from_iterable((container.head, container.blocks) for container in containers))
            file.write(_ENDS[self._version[0]])


def _header_text(blocks: bytes) -> str:
    method, raw_size, content = _Fields(io.BytesIO(blocks)).block()
    if method not in (_RAW, _GZIP) or not 0 < raw_size <= _MAX_SIZE:
        raise ValueError
    try:
        content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, raw_size) if method else content
    except zlib.error as error:
        raise ValueError from error
    return content[4 : 4 + int.from_bytes(content[:4], "little")].rstrip(b"\0").decode(errors="replace")


def write_index(path: Path, spans: Sequence[Span | None]) -> None:
    """The .fai file by which htslib finds the numbered sequences among a genome's letters."""
    rows = ((number, span.length, span.start, span.length, span.length) for number, span in enumerate(spans) if span)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="ascii")
