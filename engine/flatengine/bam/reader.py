"""A SAM, BAM or CRAM file as chunks of checked records."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from flatengine.bam import bgzf
from flatengine.bam.conversion import converted
from flatengine.bam.detection import alignment_format
from flatengine.bam.equals_signs import restore_bases
from flatengine.bam.format import FIELDS
from flatengine.bam.header import Header
from flatengine.bam.records import Records
from flatengine.bam.reference import HeaderSequences
from flatengine.bam.tags import Tags
from flatengine.core.bases import MAX_READ_LENGTH
from flatengine.core.errors import FileError
from flatengine.core.files import fraction_read, open_input
from flatengine.core.jobs import Workers

_BLOCKS = 128  # to a chunk
_MAX_RECORD = 1 << 24

Piece = tuple[list[bytes], float]  # content, and the fraction of the file that has been read


@dataclass(frozen=True)
class RecordChunk:
    records: Records
    first: int  # how many records come before these
    fraction: float


class AlignmentFile:
    def __init__(self, path: Path, reference: Path | None = None) -> None:
        """`reference` is the FASTA file that decodes a CRAM file, and the = signs that may stand for bases."""
        self.path, self._reference = path, reference
        if not (format_name := alignment_format(path)):
            raise FileError(path, "is not a SAM, BAM or CRAM file")
        self.format = format_name
        with closing(self._pieces(None, 1)) as pieces:
            self.header, _ = self._read_header(pieces)
        self._sequences = HeaderSequences(self.header, reference) if reference else None

    def chunks(self, workers: Workers | None = None) -> Generator[RecordChunk, None, None]:
        """Every record. Where the chunks end depends on the file alone."""
        first, rest = 0, b""
        with closing(self._pieces(workers, _BLOCKS)) as pieces:
            for content, fraction in chain([self._read_header(pieces)[1]], pieces):
                data = bytearray().join([rest, *content])
                records = Records.split(np.frombuffer(data, np.uint8))
                rest = bytes(data[len(records.rows.values) :])
                self._check(records, first, rest)
                restore_bases(self.path, records, self._sequences)
                if len(records):
                    yield RecordChunk(records, first, fraction)
                first += len(records)
        if rest or self._lacks_its_end():
            raise FileError(self.path, f"the {self.format} file is cut short at record {first + 1:,}")
        if not first:
            raise FileError(self.path, f"the {self.format} file holds no reads")

    def _pieces(self, workers: Workers | None, blocks: int) -> Generator[Piece, None, None]:
        if self.format != "BAM":
            yield from converted(self.path, self.format, self._reference)
            return
        with open_input(self.path) as file, self.path.open("rb") as raw:
            if bgzf.is_bgzf(raw.peek()):
                yield from (workers.map if workers else map)(
                    bgzf.PackedBlocks.inflate, bgzf.read_blocks(self.path, raw, blocks)
                )
            else:  # unpacked, perhaps by a browser
                while content := file.read(blocks * bgzf.BLOCK_SIZE):
                    yield [content], fraction_read(file)

    def _lacks_its_end(self) -> bool:
        with open_input(self.path), self.path.open("rb") as raw:
            return self.format == "BAM" and bgzf.is_bgzf(raw.peek()) and not bgzf.has_end_block(raw)

    def _read_header(self, pieces: Iterator[Piece]) -> tuple[Header, Piece]:
        """The header, and what was read beyond it."""
        unread, fraction = bytearray(), 0.0

        def take(size: int) -> bytes:
            nonlocal fraction
            while len(unread) < size:
                content, fraction = next(pieces)
                unread.extend(b"".join(content))
            taken = bytes(unread[:size])
            del unread[:size]
            return taken

        try:
            return Header.read(take), ([bytes(unread)], fraction)
        except (ValueError, StopIteration) as error:
            raise FileError(self.path, f"the header of the {self.format} file is cut short or damaged") from error

    def _check(self, records: Records, first: int, rest: bytes) -> None:
        damaged = records.damaged(len(self.header.contigs))
        if not damaged.any():
            damaged = Tags(records).damaged
        next_is_damaged = (
            len(rest) >= 4 and not FIELDS.itemsize <= int.from_bytes(rest[:4], "little") + 4 <= _MAX_RECORD
        )
        for rows, cause in (
            (np.append(damaged, next_is_damaged), "is damaged"),
            (records.lengths > MAX_READ_LENGTH, f"has more than {MAX_READ_LENGTH:,} bases"),
        ):
            if rows.any():
                raise FileError(self.path, f"record {first + rows.argmax() + 1:,} {cause}")
