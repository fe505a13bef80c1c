"""What a file is for, judged by its top, so that users can drop files without saying which is which."""

import re
from collections import Counter
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path
from statistics import median

import polars as pl

from flatengine.annotation.reading import annotation_format
from flatengine.core.bases import decode
from flatengine.core.errors import FileError
from flatengine.junctions.lists import junction_format
from flatengine.reads.detection import MAX_FASTA_READ_LENGTH, Format, first_records, reads_format, top_text
from flatengine.reads.records.collapsed import count_dialects
from flatengine.samples.sheet import is_sample_sheet

_LONGEST_SMALL_RNA = 45
_LONGEST_ILLUMINA_READ = 301  # a MiSeq's
_READS = 500  # that are looked at
_MANY_READS = 100  # so many sequences of one length are no set of references
_WORD = 10  # bases by which an adapter is noticed
_KNOWN_RNA = re.compile(r"(?i)mir-?\d|\blet-?7|MIMAT|[tr]RNA|snoRNA|\bpiR-")
_READ_NAME = re.compile(r"(?i)[A-Z0-9]{14}\b|[SED]RR\d|\w+:\d+:\d+|\S*read|.*\bxy=")


class FileKind(StrEnum):
    FLOW_READS = "flow reads"
    SMALL_RNA_READS = "small-RNA reads"  # and any other base calls that only matching takes
    RNA_SEQ_READS = "RNA-seq reads"
    REFERENCE = "reference"
    ANNOTATION = "annotation"
    SAMPLE_SHEET = "sample sheet"
    JUNCTIONS = "junction list"
    SIGNAL_MODEL = "signal model"


def _called_kind(sequences: list[str], may_hold_adapter: bool = True) -> FileKind:
    """Small RNA is short once trimmed, and until then most of its reads soon run into one adapter."""
    lengths = [len(sequence) for sequence in sequences] or [0]
    if median(lengths) < 32 or (median(lengths) < 36 and len(set(lengths)) > 3):
        return FileKind.SMALL_RNA_READS
    starts = (sequence[12 : _LONGEST_SMALL_RNA + _WORD] for sequence in sequences if may_hold_adapter)
    words = Counter(word for start in starts for word in {start[at - _WORD : at] for at in range(_WORD, len(start))})
    in_many = (word for word, count in words.most_common(20) if count >= max(5, 0.4 * len(sequences)))
    return FileKind.SMALL_RNA_READS if any(len(set(word)) > 2 for word in in_many) else FileKind.RNA_SEQ_READS


def _alignment_kind(path: Path) -> FileKind:
    from flatengine.bam.reader import AlignmentFile  # with it comes numba

    file = AlignmentFile(path)
    if any(group.get("FO", "*") != "*" for group in file.header.lines("RG")):
        return FileKind.FLOW_READS
    if file.format == "CRAM":  # its bases need the genome
        return FileKind.RNA_SEQ_READS
    with closing(file.chunks()) as chunks:
        bases = next(chunks).records.bases()
    sequences = [decode(row) for row in map(bases.row, range(min(bases.rows, _READS))) if len(row)]
    # Aligned reads share words because they overlap.
    return _called_kind(sequences, may_hold_adapter=not file.header.lines("SQ"))


def _fasta_kind(path: Path) -> FileKind:
    headers, sequences = first_records(path)
    lengths = list(map(len, sequences))
    if max(lengths) > MAX_FASTA_READ_LENGTH:
        return FileKind.REFERENCE
    whole = slice(max(1, len(headers) - 1))
    if count_dialects(pl.Series(headers[whole]), pl.Series(lengths[whole])):
        return FileKind.SMALL_RNA_READS
    if sum(bool(_KNOWN_RNA.search(header)) for header in headers) > len(headers) / 2:
        return FileKind.REFERENCE
    if median(lengths) <= _LONGEST_SMALL_RNA:
        return FileKind.SMALL_RNA_READS
    have_read_names = all(map(_READ_NAME.match, headers[whole]))
    # Illumina's reads have one length, or lose a few bases to trimming; those of 454 and Ion Torrent vary.
    are_even = median(lengths) >= 0.95 * max(lengths) and max(lengths) <= _LONGEST_ILLUMINA_READ
    if are_even and (have_read_names or len(lengths) >= _MANY_READS):
        return _called_kind(sequences[:_READS])
    return FileKind.SMALL_RNA_READS if have_read_names else FileKind.REFERENCE


def _table_kind(path: Path) -> FileKind:
    with suppress(FileError):
        if junction_format(path):
            return FileKind.JUNCTIONS
        if annotation_format(path):
            return FileKind.ANNOTATION
    if is_sample_sheet(path):
        return FileKind.SAMPLE_SHEET
    raise FileError(path, "is not reads, a genome, an annotation, a sample sheet, a junction list or a signal model")


def recognise(path: Path) -> FileKind:
    top = top_text(path)
    if re.match(r'\{\s*"format":\s*"FlatGUI [^"]*model"', top):
        return FileKind.SIGNAL_MODEL
    match reads_format(path):
        case None:
            return _table_kind(path)
        case Format.ALIGNMENT:
            return _alignment_kind(path)
        case Format.FASTA:
            return _fasta_kind(path)
        case Format.FASTQ:
            return _called_kind(first_records(path)[1][:_READS])
    return FileKind.FLOW_READS
