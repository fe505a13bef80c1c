"""The format of a file of reads, judged by its top. It does not import numba."""

import re
from enum import StrEnum
from pathlib import Path

from flatengine.bam.detection import alignment_format
from flatengine.core.errors import FileError
from flatengine.core.files import open_input

MAX_FASTA_READ_LENGTH = 2_000  # bases; a longer sequence marks a reference. A guess, above the longest 454 reads.
_TOP = 200_000  # bytes: some hundreds of reads
# Bases may be wrapped. A line of qualities that begins with @ is not followed by bases and a plus.
_FASTQ_RECORD = re.compile(r"(?m)^@(.*)\n((?:[A-Za-z.]*[ \t]*\n)+)\+")


class Format(StrEnum):
    SFF = "SFF"
    ALIGNMENT = "SAM, BAM or CRAM"
    SFFINFO = "sffinfo text"
    MOTHUR = "mothur flow file"
    AMPLICON_NOISE = "AmpliconNoise data"
    PRINTED = "printed flowgram"
    FASTQ = "FASTQ"
    FASTA = "FASTA"


_STARTS = {
    Format.SFFINFO: r"Common Header:",
    Format.MOTHUR: r"\d{1,9}[ \t]*(\n\s*\S+[ \t]+\d+[ \t]+-?\d|\s*\Z)",
    Format.AMPLICON_NOISE: r"\d{1,12}[ \t]+\d{1,9}[ \t]*(\n\s*\S+[ \t]+\d+[ \t]+-?\d|\s*\Z)",
    Format.PRINTED: r"(?i)(>.*\n)?[\[(\"'\s]*([ACGTU][\s,:;=]+-?\d*[.,]?\d|[ACGTU]?-?\d+[.,]\d{1,3}\b)",
    Format.FASTQ: r"@",
    # Not a .qual file, which has numbers for bases. A title may stand above the first name.
    Format.FASTA: r"(;.*\n+)*>(?!.*\n[\d ]+(\n|$))|([^\0\n>]{1,200}\n+){1,3}>.*\s+(?i:[ACGTUN]{10})",
}


def top_text(path: Path) -> str:
    """The first lines, the last of which may be incomplete."""
    with open_input(path) as file:
        top = file.read(_TOP).decode("utf-8-sig", "replace").lstrip()
    if not top:
        raise FileError(path, "the file is empty")
    return re.sub("\r\n?", "\n", top)


def first_records(path: Path) -> tuple[list[str], list[str]]:
    """The headers and sequences at the top of a FASTQ or FASTA file. In FASTA, the last may be incomplete."""
    if (top := top_text(path)).startswith("@"):
        records = _FASTQ_RECORD.findall(top)
    else:
        records = [record.partition("\n")[::2] for record in re.split(r"(?m)^[ \t]*>", top)[1:]]
    return [header.strip() for header, _ in records], ["".join(lines.split()).upper() for _, lines in records]


def reads_format(path: Path) -> Format | None:
    top = top_text(path)
    if top.startswith(".sff"):
        return Format.SFF
    if alignment_format(path):
        return Format.ALIGNMENT
    return next((name for name, start in _STARTS.items() if re.match(start, top[:2_000])), None)
