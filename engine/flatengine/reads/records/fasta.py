"""A FASTA file of reads, a chunk of records at a time."""

from collections.abc import Generator
from pathlib import Path

import numpy as np
import polars as pl

from flatengine.core.bases import AMBIGUOUS
from flatengine.core.errors import FileError
from flatengine.core.lines import record_chunks, refuse_first
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import MAX_NAME_LENGTH
from flatengine.reads.batch import ASSUMED_QUALITY
from flatengine.reads.detection import MAX_FASTA_READ_LENGTH, first_records
from flatengine.reads.records.fastq import Lines

_GENOME_AS_READS = (
    f"holds a sequence of over {MAX_FASTA_READ_LENGTH:,} bases, so it is a genome or other reference, not reads; "
    "the reads and the genome may be swapped"
)
_FOREIGN_LETTER = f"[^ACGTUacgtu{AMBIGUOUS}{AMBIGUOUS.lower()}.]"
_CHUNK = 1 << 20  # characters


def _records(lines: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    is_header = lines["text"].str.starts_with(">")
    if 2 * is_header.sum() == len(lines) and is_header.gather_every(2).all():
        records = lines.gather_every(2).with_columns(sequence=lines["text"].gather_every(2, 1))
    else:
        groups = lines.filter(~text.str.starts_with(";")).group_by(
            text.str.starts_with(">").cum_sum().alias("record"), maintain_order=True
        )
        records = groups.agg(pl.first("line", "text"), sequence=text.slice(1).str.join("")).filter(pl.col("record") > 0)
    return records.select("line", "sequence", header=text.str.strip_prefix(">").str.strip_chars_start())


def read_fasta_records(path: Path, size: int) -> Generator[tuple[pl.DataFrame, float], None, None]:
    """`header`, `name` and `sequence`, about `size` characters at a time, with the fraction of the file read.

    A read without a name is named by its number in the file.
    """
    if max(map(len, first_records(path)[1])) > MAX_FASTA_READ_LENGTH:
        raise FileError(path, _GENOME_AS_READS)
    done = 0
    sequence = pl.col("sequence")
    for lines, fraction in record_chunks(path, size):
        if not len(records := _records(lines)):
            continue
        if records["sequence"].str.contains(_FOREIGN_LETTER).any():
            records = records.with_columns(sequence.str.replace_all(r"[\s\d*-]", ""))
            records = records.with_columns(letter=sequence.str.extract(_FOREIGN_LETTER, 0))
            refuse_first(path, records, pl.col("letter").is_not_null(), "{header} has {letter!r}, which is not a base")
        if (records["sequence"].str.len_bytes() > MAX_FASTA_READ_LENGTH).any():
            raise FileError(path, _GENOME_AS_READS)
        names = records["header"]
        if names.str.contains(r"[ \t]").any():
            names = names.str.replace(r"[ \t].*", "")
        if (names == "").any():
            names = names.zip_with(names != "", pl.Series(done + 1 + np.arange(len(names))).cast(pl.String))
        refuse_first(path, records, names.str.len_bytes() > MAX_NAME_LENGTH, "the read's name is too long")
        yield records.select("header", "sequence", name=names), fraction
        done += len(records)
    if not done:
        raise FileError(path, "holds no reads")


def _as_lines(path: Path, records: pl.DataFrame, first: int, fraction: float) -> Lines:
    qualities = pl.lit(chr(33 + ASSUMED_QUALITY) * MAX_FASTA_READ_LENGTH).str.head(pl.col("sequence").str.len_bytes())
    text = records.select(pl.format("@{}\n{}\n+\n{}\n", "header", "sequence", qualities)).to_series()
    return Lines.from_fastq(path, Ragged.from_strings(text).values, first, fraction)


def read_fasta_lines(path: Path, size: int) -> Generator[Lines, None, None]:
    """As `read_lines` gives a FASTQ file, with the assumed quality for every base."""
    held = pl.DataFrame()
    first = 0
    for records, fraction in read_fasta_records(path, _CHUNK):
        held = pl.concat([held, records]) if len(held) else records
        while len(held) >= size:
            yield _as_lines(path, held[:size], first, fraction)
            held = held[size:]
            first += size
    if len(held):
        yield _as_lines(path, held, first, 1.0)
