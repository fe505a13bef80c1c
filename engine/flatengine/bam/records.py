"""BAM records kept as their bytes, from which columns are taken when asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.cigars import genome_spans
from flatengine.bam.format import FIELDS, REVERSE, UNMAPPED
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import CODES, UNKNOWN
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.core.spans import gather, gather_items, take_rows

_STORED = CODES[list(b"=ACMGRSVTWYHKDBN")]
_NIBBLE_CODES = np.stack([_STORED, np.where(_STORED == UNKNOWN, UNKNOWN, 3 - _STORED)])  # [reverse, nibble]
_FIXED_SIZE = FIELDS.itemsize


@dataclass(frozen=True, eq=False)
class Records:
    """Records from a file must pass `damaged` before anything else is asked of them."""

    rows: Ragged  # each record's bytes, its size included

    @classmethod
    def split(cls, data: ByteArray) -> "Records":
        """The whole records at the start of the bytes. A size too small for a record ends them too."""
        offsets = np.zeros(len(data) // _FIXED_SIZE + 1, np.int64)
        count = _find_records(data, offsets)
        return cls(Ragged(data[: offsets[count]], offsets[: count + 1].copy()))

    def __len__(self) -> int:
        return self.rows.rows

    def take(self, numbers: NDArray[Any]) -> "Records":
        return Records(take_rows(self.rows, numbers))

    @cached_property
    def fields(self) -> NDArray[Any]:
        return gather_items(self.rows.values, self.rows.offsets[:-1], FIELDS)

    def flagged(self, flags: int) -> NDArray[np.bool_]:
        """Which records have any of the flags."""
        return self.fields["flags"] & flags != 0

    @cached_property
    def lengths(self) -> IntArray:
        return self.fields["length"].astype(np.int64)

    @cached_property
    def _cigar_starts(self) -> IntArray:
        return self.rows.offsets[:-1] + _FIXED_SIZE + self.fields["name_size"]

    @cached_property
    def _base_starts(self) -> IntArray:
        return self._cigar_starts + 4 * self.fields["operations"].astype(np.int64)

    @cached_property
    def quality_starts(self) -> IntArray:
        return self._base_starts + (self.lengths + 1) // 2

    @cached_property
    def tag_starts(self) -> IntArray:
        return self.quality_starts + self.lengths

    def damaged(self, contig_count: int) -> NDArray[np.bool_]:
        """Which records claim more than they hold, or a contig that the header lacks."""
        contigs = self.fields["contig"]
        overrun = (self.lengths < 0) | (self.tag_starts > self.rows.offsets[1:]) | (self.fields["name_size"] == 0)
        return overrun | (contigs < -1) | (contigs >= contig_count)

    def names(self) -> Names:
        return Names(self.rows.values, self.rows.offsets[:-1] + _FIXED_SIZE, self.fields["name_size"] - int64(1))

    def cigars(self) -> Ragged:
        return gather(self.rows.values, self._cigar_starts, self.fields["operations"], np.uint32)

    def ends(self) -> IntArray:
        """One past each record's last base on the genome."""
        return self.fields["position"] + np.where(self.flagged(UNMAPPED), 1, genome_spans(self.cigars()))

    def bases(self) -> Ragged:
        """Codes, as sequenced."""
        bases = Ragged.empty(self.lengths)
        _unpack_bases(self.rows.values, self._base_starts, self.flagged(REVERSE), bases)
        return bases

    def as_sequenced(self, starts: IntArray) -> ByteArray:
        """A byte for each base, such as its quality, from `starts` on; reversed for reverse records."""
        rows = gather(self.rows.values, starts, self.lengths)
        reverse_spans(rows.values, rows.offsets[:-1], self.lengths * self.flagged(REVERSE))
        return rows.values


@kernel
def _find_records(data: ByteArray, offsets: IntArray) -> int:
    """Fill `offsets[1:]` with the end of each whole record, and return their number."""
    count = offset = 0
    while offset + _FIXED_SIZE <= len(data):
        size = 4
        for byte in range(4):
            size += int64(data[offset + byte]) << 8 * byte
        if size < _FIXED_SIZE or offset + size > len(data):
            break
        offset += size
        count += 1
        offsets[count] = offset
    return count


@kernel
def _unpack_bases(data: ByteArray, starts: IntArray, reverse: NDArray[np.bool_], bases: Ragged) -> None:
    """BAM's nibbles, from each of `starts` on, to codes as sequenced."""
    for row in range(len(starts)):
        packed, read = data[starts[row] :], bases.values[bases.offsets[row] : bases.offsets[row + 1]]
        table = _NIBBLE_CODES[int64(reverse[row])]
        if reverse[row]:
            read = read[::-1]
        for pair in range(len(read) >> 1):
            read[2 * pair], read[2 * pair + 1] = table[packed[pair] >> 4], table[packed[pair] & 15]
        if len(read) & 1:
            read[-1] = table[packed[len(read) >> 1] >> 4]


@kernel
def reverse_spans(data: ByteArray, starts: IntArray, lengths: IntArray) -> None:
    for row in range(len(starts)):
        span = data[starts[row] : starts[row] + lengths[row]]
        for left in range(len(span) >> 1):
            right = np.uint64(len(span) - 1 - left)
            span[left], span[right] = span[right], span[left]
