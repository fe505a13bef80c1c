"""A reference FASTA file as base codes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flatengine.core.bases import AMBIGUOUS, CODES
from flatengine.core.errors import FileError
from flatengine.core.files import open_input

MAX_BASES = 8_500_000_000  # every fourth suffix of that many can be numbered in an int32
MAX_CONTIGS = 5_000_000
MAX_CONTIG_NAME_LENGTH = 1_000

_CHUNK = 1 << 24
_FOREIGN = 5  # the code of a character that is no base
_HEAD_BYTES = 10_000  # within which the first header must begin
IGNORED = b" \t\r\n0123456789\x1a"  # numbered lines come from pasting a GenBank record
_TRANSLATION = bytes(CODES[byte] if chr(byte).upper() in f"ACGTU{AMBIGUOUS}-.*" else _FOREIGN for byte in range(256))
_FIRST_HEADER = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*>")
_LINE_END = re.compile(rb"[\r\n]")
_READ_FILES = {b".sff": "SFF", b"BAM\1": "BAM", b"CRAM": "CRAM", b"@": "FASTQ or SAM"}


@dataclass
class Sequences:
    """All contigs end to end. `starts` has one entry for each name."""

    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    codes: bytearray = field(default_factory=bytearray)


def _first_header(path: Path, head: bytes) -> int:
    if not head.strip():
        raise FileError(path, "the file is empty")
    for magic, name in _READ_FILES.items():
        if head.startswith(magic):
            raise FileError(path, f"holds reads ({name}), not a genome; the reads and the genome may be swapped")
    found = _FIRST_HEADER.search(head, 0, _HEAD_BYTES)
    if not found or b"\0" in head[:_HEAD_BYTES]:
        raise FileError(path, "is not a plain-text FASTA file (no line near its top starts with '>')")
    return found.end() - 1


def check_fasta(path: Path) -> None:
    """Refuse at once a file that does not even begin as FASTA."""
    with open_input(path) as file:
        _first_header(path, file.read(_HEAD_BYTES))


def _add_contig(path: Path, sequences: Sequences, header: bytes) -> None:
    words = header.decode(errors="replace").split(maxsplit=1)
    if not words or len(words[0]) > MAX_CONTIG_NAME_LENGTH:
        fault = f"a name of over {MAX_CONTIG_NAME_LENGTH:,} characters" if words else "no name"
        raise FileError(path, f"sequence {len(sequences.names) + 1} has {fault}")
    if not words[0].isprintable():
        raise FileError(path, f"the name of sequence {len(sequences.names) + 1} is damaged: {words[0][:40]!r}")
    if len(sequences.names) == MAX_CONTIGS:
        raise FileError(path, f"has more than {MAX_CONTIGS:,} sequences")
    sequences.names.append(words[0])
    sequences.starts.append(len(sequences.codes))


def _add_bases(path: Path, sequences: Sequences, letters: bytes) -> None:
    codes = letters.translate(_TRANSLATION, IGNORED)
    if (offset := codes.find(_FOREIGN)) >= 0:
        letter = chr(letters.translate(None, IGNORED)[offset])
        position = len(sequences.codes) - sequences.starts[-1] + offset + 1
        raise FileError(path, f"{sequences.names[-1]} has {letter!r} at position {position:,}, which is not a base")
    sequences.codes += codes
    if len(sequences.codes) > MAX_BASES:
        raise FileError(path, f"has more than {MAX_BASES:,} bases")


def fasta_pieces(path: Path) -> Iterator[tuple[bytes | None, bytes]]:
    """The file's letters in pieces, each with the header before it, or with None if it continues a sequence."""
    with open_input(path) as file:
        chunk = file.read(_CHUNK)
        offset, name = _first_header(path, chunk), None
        while chunk:
            while (header := chunk.find(b">", offset)) >= 0:
                if name is not None or header > offset:
                    yield name, chunk[offset:header]
                if not _LINE_END.search(chunk, header):
                    chunk, header = chunk[header:] + file.read(_CHUNK), 0
                line_end = _LINE_END.search(chunk, header)
                offset = line_end.start() if line_end else len(chunk)
                name = chunk[header + 1 : offset]
            yield name, chunk[offset:]
            chunk, offset, name = file.read(_CHUNK), 0, None


def read_fasta(path: Path, sequences: Sequences) -> Iterator[None]:
    """Fill `sequences`, pausing after each chunk and at the end, so that a job can stop or take what has come."""
    unpaused = 0
    for header, letters in fasta_pieces(path):
        if header is not None:
            _add_contig(path, sequences, header)
        _add_bases(path, sequences, letters)
        if (unpaused := unpaused + len(letters)) >= _CHUNK:
            unpaused = 0
            yield
    yield
    if not sequences.codes:
        raise FileError(path, "has names but no bases")
    seen = set()
    for name in sequences.names:
        if name in seen:
            raise FileError(path, f"two sequences are named {name}")
        seen.add(name)
