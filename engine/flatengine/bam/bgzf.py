"""BGZF: gzip in blocks of at most 64 kB, which can be packed and unpacked independently.

ISA-L releases the GIL, and packs twice as fast as libdeflate at its fastest level, into 4% more bytes.
"""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

from flatengine.core.errors import FileError

BLOCK_SIZE = 0xFF00  # leaves room for data that grows when packed
_MAX_BLOCK = 1 << 16
_LEVEL = 1
_RAW = -15  # deflate without a wrapper
_MAGIC = b"\x1f\x8b\x08\x04"
_EXTRA = b"\x06\0BC\x02\0"
_HEAD = _MAGIC + b"\0\0\0\0\0\xff" + _EXTRA
_HEAD_SIZE = len(_HEAD) + 2
_TAIL = struct.Struct("<II")  # checksum and size of the content
END_BLOCK = _HEAD + b"\x1b\0\x03\0" + bytes(_TAIL.size)


def is_bgzf(head: bytes) -> bool:
    return head[:4] == _MAGIC and head[10:16] == _EXTRA


def compress(content: memoryview) -> list[bytes]:
    """One block for each BLOCK_SIZE bytes."""
    blocks = []
    for start in range(0, len(content), BLOCK_SIZE):
        part = content[start : start + BLOCK_SIZE]
        packed = isal_zlib.compress(part, _LEVEL, _RAW)
        size = struct.pack("<H", _HEAD_SIZE + len(packed) + _TAIL.size - 1)
        blocks.append(b"".join([_HEAD, size, packed, _TAIL.pack(isal_zlib.crc32(part), len(part))]))
    return blocks


@dataclass(frozen=True)
class PackedBlocks:
    """Consecutive blocks of a file, still packed."""

    path: Path
    blocks: list[tuple[int, bytes]]  # each one's offset in the file, and all but its head
    fraction: float

    def inflate(self) -> tuple[list[bytes], float]:
        return [self._inflate(offset, block) for offset, block in self.blocks], self.fraction

    def _inflate(self, offset: int, block: bytes) -> bytes:
        try:
            content = isal_zlib.decompressobj(_RAW).decompress(block, _MAX_BLOCK)
        except isal_zlib.error:  # type: ignore[misc]
            content = None
        if content is None or block[-_TAIL.size :] != _TAIL.pack(isal_zlib.crc32(content), len(content)):
            raise FileError(self.path, f"the compressed data at byte {offset:,} is damaged")
        return content


def read_blocks(path: Path, file: BinaryIO, count: int) -> Iterator[PackedBlocks]:
    """`count` blocks at a time. A block that is cut short ends them; the caller knows which record that hits."""
    size, offset, blocks = path.stat().st_size, 0, []
    while len(head := file.read(_HEAD_SIZE)) == _HEAD_SIZE:
        rest = int.from_bytes(head[-2:], "little") + 1 - _HEAD_SIZE
        if not is_bgzf(head) or rest < _TAIL.size:
            raise FileError(path, f"the compressed data at byte {offset:,} is damaged")
        if len(block := file.read(rest)) < rest:
            break
        blocks.append((offset, block))
        offset += _HEAD_SIZE + rest
        if len(blocks) == count:
            yield PackedBlocks(path, blocks, offset / size)
            blocks = []
    yield PackedBlocks(path, blocks, 1.0)


def has_end_block(file: BinaryIO) -> bool:
    """Without it, a file that was cut between two blocks would pass for whole."""
    file.seek(-len(END_BLOCK), os.SEEK_END)
    return file.read() == END_BLOCK
