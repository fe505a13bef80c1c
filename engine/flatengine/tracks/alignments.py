"""Alignments in the compact form that tracks keep: where each lies, and only how it differs from the reference.

An alignment's *operations* run along the plus strand, as in a CIGAR that also spells out mismatches. Each is a 32-bit
word: its kind in 3 bits, then the MISCALL bit, then either a length, or 4 bits that count its letters and 3 bits for
each of up to 8 base codes. A longer run of letters takes several words. The last MATCH is left out unless a clip
follows, so an exact read has no operations.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.cigars import plus_base
from flatengine.core.kernels import inlined
from flatengine.core.ragged import Ragged
from flatengine.core.spans import copy_spans, gather, gather_items, take_rows

ALIGNMENT = np.dtype(
    [
        ("start", "i8"),  # on the axis
        ("mate_shift", "i8"),  # the mate's start, less this one's
        ("probability", "f8"),
        ("length", "i4"),  # on the axis, introns included
        ("mate_length", "i4"),  # 0 without an aligned mate
        ("id", "u4"),  # of the read or pair
        ("count", "i4"),
        ("sample", "i4"),
        ("flags", "u2"),
        ("operations", "u2"),  # how many it has
    ]
)
REVERSE, FIRST_MATE, SECOND_MATE = 1, 2, 4
ON_MINUS = 8  # its depth counts for the minus strand
WHOLE = 16  # it counts in full whatever its probability, since the read's other places are not kept
MERGES = 32  # identical ones become one, with the sum of their counts

MATCH, MISMATCH, INSERTION, DELETION, INTRON, CLIP, TAIL = range(7)
KIND_MASK, MISCALL = 7, 8
LENGTH_SHIFT, LETTER_SHIFT, LETTER_BITS = 4, 8, 3
WORD_LETTERS = 8
Operations = NDArray[np.uint32]


class Alignments(NamedTuple):
    records: NDArray[Any]  # of type ALIGNMENT
    operations: Ragged

    @classmethod
    def of(cls, records: NDArray[Any], words: Operations) -> "Alignments":
        """`words` begins with the records' operations, end to end."""
        operations = Ragged.from_lengths(words, records["operations"])
        return cls(records, operations.slice(0, len(records)))

    @classmethod
    def join(cls, parts: Sequence["Alignments"]) -> "Alignments":
        records = np.concatenate([np.empty(0, np.uint8), *(part.records.view(np.uint8) for part in parts)])
        words = np.concatenate([np.empty(0, np.uint32), *(part.operations.values for part in parts)])
        return cls.of(records.view(ALIGNMENT), words)

    @classmethod
    def from_bytes(cls, rows: Ragged) -> "Alignments":
        records = gather_items(rows.values, starts := rows.offsets[:-1], ALIGNMENT)
        return cls(records, gather(rows.values, starts + ALIGNMENT.itemsize, records["operations"], np.uint32))

    def as_bytes(self) -> Ragged:
        """A row for each: its record, and then its operations."""
        size, (words, offsets) = ALIGNMENT.itemsize, self.operations
        rows, lengths = Ragged.empty(size + 4 * self.operations.lengths), 4 * self.operations.lengths
        starts = size * np.arange(self.size)
        copy_spans(self.records.view(np.uint8), starts, np.full(self.size, size), rows.values, rows.offsets[:-1])
        copy_spans(words.view(np.uint8), 4 * offsets[:-1], lengths, rows.values, rows.offsets[:-1] + size)
        return rows

    @property
    def size(self) -> int:
        return len(self.records)

    @property
    def ends(self) -> NDArray[np.int64]:
        return self.records["start"] + self.records["length"]

    def take(self, rows: NDArray[Any]) -> "Alignments":
        return Alignments(self.records.take(rows), take_rows(self.operations, rows))

    def where(self, is_kept: NDArray[np.bool_]) -> "Alignments":
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def slice(self, start: int, stop: int) -> "Alignments":
        return Alignments(self.records[start:stop], self.operations.slice(start, stop))

    def overlapping(self, low: int, high: int) -> "Alignments":
        return self.where((self.records["start"] < high) & (self.ends > low))

    def copy(self) -> "Alignments":
        """With records of its own. NumPy would copy them slowly, field by field."""
        return self._replace(records=self.records.view(np.uint8).copy().view(ALIGNMENT))

    def negated(self) -> "Alignments":
        """They cancel the originals, in depth and among the reads to draw."""
        negated = self.copy()
        negated.records["count"] *= -1
        return negated


@inlined
def has_letters(kind: Any) -> Any:
    return (kind == MISMATCH) | (kind == INSERTION) | (kind >= CLIP)


@inlined
def add_length(words: Operations, size: int, kind: int, length: int) -> int:
    """Append an operation without letters to the `size` words so far, and return their new number. `kind` may have
    the MISCALL bit. Words that do not fit are only counted."""
    if length > 0 and size < len(words):
        words[size] = length << LENGTH_SHIFT | kind
    return size + (length > 0)


@inlined
def add_letters(
    words: Operations, size: int, kind: int, bases: NDArray[np.uint8], reverse: bool, offset: int, length: int
) -> int:
    """As `add_length`, for `length` of a read's bases from `offset` on, as `plus_base` counts."""
    for first in range(offset, offset + length, WORD_LETTERS):
        letters = min(WORD_LETTERS, offset + length - first)
        word = letters << LENGTH_SHIFT | kind
        for step in range(letters):
            word |= plus_base(bases, reverse, first + step) << LETTER_SHIFT + LETTER_BITS * step
        if size < len(words):
            words[size] = word
        size += 1
    return size
