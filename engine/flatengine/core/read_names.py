"""Read names as spans of a file's bytes: where they end, and which of them belong to one pair."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.core.spans import copy_spans, gather

Hashes = NDArray[np.uint64]

MAX_NAME_LENGTH = 254  # bytes. From the SAM specification, §1.4.
OTHER_SEPARATORS = b"._:"  # before a mate's number, but also before a serial number


class Names(NamedTuple):
    """Name `i` is `text[starts[i]:starts[i] + lengths[i]]`; nothing is copied out of the file's bytes."""

    text: ByteArray
    starts: IntArray
    lengths: IntArray

    @classmethod
    def from_lines(cls, text: ByteArray, starts: IntArray, lengths: IntArray) -> "Names":
        """The first word of each line."""
        names = cls(text, starts.astype(np.int64), lengths.astype(np.int64))
        _end_at_space(names)
        return names

    @classmethod
    def of(cls, rows: Ragged) -> "Names":
        return cls(rows.values, rows.offsets[:-1], rows.lengths)

    def only(self, kept: NDArray[np.bool_]) -> "Names":
        """With the other rows empty."""
        return self._replace(lengths=self.lengths * kept)

    def take(self, rows: NDArray[np.int64] | slice) -> "Names":
        return Names(self.text, self.starts[rows].copy(), self.lengths[rows].copy())

    def name(self, row: int) -> str:
        return (
            self.text[self.starts[row] :][: min(self.lengths[row], MAX_NAME_LENGTH)].tobytes().decode(errors="replace")
        )

    def hashes(self) -> Hashes:
        hashes = np.empty(len(self.starts), np.uint64)
        _hash(self, hashes)
        return hashes

    def mate_numbers(self, separators: bytes = b"/") -> IntArray:
        """The digit of names that end as `/1` or `/2` do, and 0 for the others."""
        ends = self.starts + self.lengths
        digits = self.text.take(ends - 1, mode="clip").astype(np.int64) - ord("0")
        separated = np.isin(self.text.take(ends - 2, mode="clip"), list(separators))
        return np.where(separated & (self.lengths > 2) & (digits >= 1) & (digits <= 3), digits, 0)

    def without_mate_numbers(self, separators: bytes = b"/") -> "Names":
        return self._replace(lengths=self.lengths - 2 * (self.mate_numbers(separators) > 0))

    def as_strings(self) -> pl.Series:
        return self.as_ragged().as_strings()

    def as_ragged(self) -> Ragged:
        """A copy that is sure to be UTF-8."""
        names = gather(self.text, self.starts, self.lengths)
        if names.values.max(initial=0) < 128:
            return names
        rows = (names.row(row).tobytes().decode(errors="replace") for row in range(names.rows))
        return Ragged.from_strings(row.replace("\ufffd", "?") for row in rows)


def concatenated(*parts: Names) -> Ragged:
    """Each row's spans of all parts, one after another."""
    rows = Ragged.empty(np.sum([part.lengths for part in parts], axis=0))
    targets = rows.offsets[:-1].copy()
    for part in parts:
        copy_spans(part.text, part.starts, part.lengths, rows.values, targets)
        targets += part.lengths
    return rows


def pair_names(first: Names, second: Names) -> tuple[Names, NDArray[np.bool_]]:
    """Each pair's name, and whether its mates agree on it."""
    first, second = first.without_mate_numbers(), second.without_mate_numbers()
    agree = first.hashes() == second.hashes()
    if not agree.all():  # as in SRR1.7.1 and SRR1.7.2
        stems = first.without_mate_numbers(OTHER_SEPARATORS)
        numbered = (first.mate_numbers(OTHER_SEPARATORS) == 1) & (second.mate_numbers(OTHER_SEPARATORS) == 2)
        numbered &= stems.hashes() == second.without_mate_numbers(OTHER_SEPARATORS).hashes()
        first = first._replace(lengths=np.where(numbered, stems.lengths, first.lengths))
        agree |= numbered
    return first, agree


@kernel
def _end_at_space(names: Names) -> None:
    """Shorten each name, in place, to its first word."""
    text, starts, lengths = names
    for row in range(len(starts)):
        length = 0
        for byte in text[starts[row] : starts[row] + lengths[row]]:
            if byte <= 32:
                break
            length += 1
        lengths[row] = length


@kernel
def _hash(names: Names, hashes: Hashes) -> None:
    """A 64-bit multiply-xorshift hash of each name. Names with equal hashes are taken to be equal."""
    text, starts, lengths = names
    for row in range(len(starts)):
        value = np.uint64(1)
        for byte in text[starts[row] : starts[row] + lengths[row]]:
            value = (value ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
            value ^= value >> np.uint64(29)
        hashes[row] = value
