"""UMIs that an earlier program moved from the reads into their names."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.bases import LETTERS
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names

_WORD, _NAME_END = "r?[ACGTN]{3,20}", r"(?:/[123])?(?:\s|$)"  # BCL Convert marks a reverse complement with r
_TAG = r"\s(?:UB|RX|OX|UR):Z:([ACGTN+-]+)(?:\s|$)"  # as `samtools fastq -T` writes it
# umi_tools appends _UMI or _CELL_UMI; fastp :UMI, :PREFIX_UMI or :UMI_UMI; bcl2fastq :UMI or :UMI+UMI.
_IN_NAME = (rf"^\S*[_:]({_WORD}[_+-]{_WORD}){_NAME_END}", rf"^\S*[_:]({_WORD}){_NAME_END}")
_CELL = r"(?:\s(?:CB|CR):Z:|:CELL_)([ACGTN]+)"  # a tag again, or as the `umis` program writes it
_SAMPLE_INDEX = r"^\S*[12]:[YN]:\d+:"  # Illumina's comment, where it was joined to the name
_CHECKED_READS = 5_000  # A guess: enough pairs of reads to measure how often two share a word.
_MIN_UMI_LENGTH = 4  # bases. A guess: no kit is known to have a shorter UMI.
_MIN_EQUAL_LENGTHS = 0.95  # the fraction of the words that must have one length. A guess.
_MAX_COPIED = 0.9  # if this fraction of the words are in their own reads, they are sequence, not UMIs. A guess.
_MAX_INDEXES = 500  # distinct sample indexes in a file. A guess: plates have up to 384.
# Barcodes, as a fraction of all words of their length. A guess, just above the quarter that can differ pairwise in two
# bases or more (the Singleton bound).
_MAX_BARCODE_FRACTION = 0.3
_START = 12  # bases; reads that begin with the same ones are taken for copies of one molecule. A guess.


def _letters(headers: pl.Series, pattern: str) -> pl.Series:
    return headers.str.extract(pattern).str.replace_many(["r", "_", "+", "-"], [""]).fill_null("")


@dataclass(frozen=True)
class NamedUmis:
    pattern: str
    length: int | None  # of a word in the name; one of another length is something else, from a file that was joined on
    has_cells: bool
    note: str

    def read(self, headers: Names) -> Ragged:
        """A cell's barcode is put before its UMIs."""
        umi = _letters(texts := headers.as_strings(), self.pattern)
        is_umi = umi.str.len_bytes() == self.length if self.length else umi != ""
        whole = _letters(texts, _CELL) + umi if self.has_cells else umi
        return Ragged.from_strings(pl.select(pl.when(is_umi).then(whole).otherwise(pl.lit(""))).to_series())


def _equal_pairs(reads: pl.DataFrame, *columns: str) -> int:
    sizes = reads.group_by(columns).len()["len"].to_numpy().astype(np.int64)
    return int((sizes * (sizes - 1)).sum() // 2)


def _inverse_simpson(reads: pl.DataFrame) -> float:
    """The effective number of words: the inverse of Simpson's index, among reads of different molecules.

    That is pairs of reads / (pairs with equal words + 1), where the 1 is a pseudocount.
    """
    pairs, shared = len(reads) * (len(reads) - 1) // 2, _equal_pairs(reads, "umi")
    if (copies := _equal_pairs(reads, "start")) < pairs / 2:  # else it is an amplicon, whose molecules all start alike
        pairs, shared = pairs - copies, shared - _equal_pairs(reads, "umi", "start")
    return pairs / (shared + 1)


def _umi_length(reads: pl.DataFrame) -> int | None:
    """The words' one length, if they are too varied for sample indexes and are no copy of the read's own bases."""
    lengths = reads["umi"].str.len_bytes().to_numpy()
    length = int(np.median(lengths))
    if length < _MIN_UMI_LENGTH or np.mean(lengths == length) < _MIN_EQUAL_LENGTHS:
        return None
    umi, bases = pl.col("umi"), pl.col("bases")
    is_copy = bases.str.contains(umi, literal=True) | umi.str.contains(bases, literal=True)
    if reads.select(is_copy.mean()).item() >= _MAX_COPIED:
        return None
    diversity = _inverse_simpson(reads.with_columns(start=bases.str.head(_START)))
    return length if diversity >= min(_MAX_BARCODE_FRACTION * 4**length, _MAX_INDEXES) else None


def find_named_umis(headers: Names, bases: Ragged) -> NamedUmis | None:
    """Judged by a file's first reads. A wrong guess would merge molecules, so an uncertain one is not made."""
    texts = headers.take(slice(_CHECKED_READS)).as_strings()
    bases = bases.slice(0, len(texts))
    if texts.str.contains(_SAMPLE_INDEX).any():
        return None
    for pattern in (_TAG, *_IN_NAME):
        if texts.str.contains(pattern).sum() <= len(texts) / 2:
            continue
        sequences = Ragged(LETTERS[bases.values], bases.offsets).as_strings()
        reads = pl.DataFrame({"header": texts, "umi": _letters(texts, pattern), "bases": sequences})
        # Mates, and the records of one read, share their UMI.
        reads = reads.filter(pl.col("header").str.replace(r"(/[123])?(\s.*)?$", "").is_first_distinct())
        length = None if pattern == _TAG else _umi_length(reads)
        if length or pattern == _TAG:
            header, umi, _ = reads.row(int((reads["umi"] != "").arg_max() or 0))
            note = f"The names of the reads hold UMIs, such as {umi} in {header[:80]}."
            return NamedUmis(pattern, length, bool(texts.str.contains(_CELL).any()), note)
    return None
