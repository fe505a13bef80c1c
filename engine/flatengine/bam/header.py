"""A BAM file's header."""

import re
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import MAX_CONTIG_LENGTH
from flatengine.bam.names import legal_contigs, legal_value
from flatengine.core.arrays import IntArray
from flatengine.core.errors import FlatError
from flatengine.core.version import __version__

MAGIC = b"BAM\1"
_MAX_TEXT = 1 << 28


def contig_numbers(lengths: NDArray[Any]) -> IntArray:
    """Each contig's number in an output, which leaves out the empty ones, since SAM forbids a length of 0."""
    return np.cumsum(lengths > 0) - 1


@dataclass(frozen=True)
class Header:
    text: str
    contigs: dict[str, int]  # lengths by name, in the order that records number them

    @classmethod
    def for_output(cls, contigs: Iterable[tuple[str, int]], read_groups: Mapping[str, str] | None = None) -> "Header":
        """`contigs` are names and lengths, of which records must use the `contig_numbers`. `read_groups` gives the
        sample of each group."""
        names, lengths = zip(*contigs, strict=True)
        legal = {name: int(length) for name, length in zip(legal_contigs(names), lengths, strict=True) if length}
        lines = ["@HD\tVN:1.6\tSO:coordinate"]
        for name, length in legal.items():
            if length > MAX_CONTIG_LENGTH:
                raise FlatError(f"{name} has more than {MAX_CONTIG_LENGTH:,} bases, which a BAM file cannot hold.")
            lines.append(f"@SQ\tSN:{name}\tLN:{length}")
        for group, sample in (read_groups or {}).items():
            lines.append(f"@RG\tID:{legal_value(group)}\tSM:{legal_value(sample)}\tLB:{legal_value(sample)}")
        # Without the command line, whose paths vary and are private.
        lines.append(f"@PG\tID:flatgui\tPN:FlatGUI\tVN:{__version__}")
        return cls("\n".join(lines) + "\n", legal)

    @classmethod
    def read(cls, take: Callable[[int], bytes]) -> "Header":
        """`take` gives the next so many bytes of the file. Raises ValueError where they make no header."""

        def number() -> int:
            return int.from_bytes(take(4), "little")

        def text() -> str:
            if (size := number()) > _MAX_TEXT:
                raise ValueError
            return take(size).rstrip(b"\0").decode(errors="replace")

        if take(4) != MAGIC:
            raise ValueError
        lines, contigs = text(), {}
        for _ in range(number()):
            if (name := text()) in contigs:
                raise ValueError
            contigs[name] = number()
        return cls(lines, contigs)

    def as_bytes(self) -> bytes:
        def sized(text: str) -> bytes:
            content = text.encode(errors="replace")
            return struct.pack("<i", len(content)) + content

        contigs = b"".join(sized(name + "\0") + struct.pack("<i", length) for name, length in self.contigs.items())
        return MAGIC + sized(self.text) + struct.pack("<i", len(self.contigs)) + contigs

    def lines(self, kind: str) -> list[dict[str, str]]:
        """The fields of each line of a kind, such as "RG"."""
        found = re.findall(rf"^@{kind}\t([^\r\n]*)", self.text, re.MULTILINE)
        return [{field[:2]: field[3:] for field in line.split("\t")} for line in found]


def header_of_text(text: str) -> Header:
    """Of a SAM or CRAM file, which list their sequences in the text alone.

    Raises ValueError where an @SQ line lacks a name of its own or a length.
    """
    lines = Header(text, {}).lines("SQ")
    contigs = {line.get("SN", ""): int(line.get("LN", "")) for line in lines}
    if (
        len(contigs) < len(lines)
        or "" in contigs
        or not all(0 <= size <= MAX_CONTIG_LENGTH for size in contigs.values())
    ):
        raise ValueError
    return Header(text, contigs)
