"""The optional fields of records, as columns."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.kernels import find_byte, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.core.spans import gather, gather_items

_TYPES = {"c": "i1", "C": "u1", "s": "<i2", "S": "<u2", "i": "<i4", "I": "<u4", "f": "<f4", "A": "S1"}
_SIZES = np.array([np.dtype(_TYPES[chr(byte)]).itemsize if chr(byte) in _TYPES else 0 for byte in range(256)])
_TEXT, _HEX, _ARRAY = b"ZHB"


class _Found(NamedTuple):
    starts: IntArray  # [tag, record]: where the value begins among the records' bytes; 0 where the tag is absent
    ends: IntArray
    seen: NDArray[np.bool_]  # by tag: whether any record has it
    damaged: NDArray[np.bool_]  # by record: whether its tags fail to end where it does


class Tags:
    """The named tags of some records. A tag of another type than the one asked for counts as absent."""

    def __init__(self, records: Records, *names: str) -> None:
        self._data, self._names = records.rows.values, names
        self._starts, self._ends = np.zeros((2, len(names), len(records)), np.int64)  # of the values
        wanted = np.array([ord(name[0]) << 8 | ord(name[1]) for name in names], np.int64)
        self.damaged = np.zeros(len(records), bool)
        seen = np.zeros(len(names), bool)
        _find(records.rows, records.tag_starts, wanted, _Found(self._starts, self._ends, seen, self.damaged))
        self.found = list(compress(names, seen))  # those that any record has

    def _values(self, name: str, kind: str) -> tuple[IntArray, IntArray]:
        """Where each value starts, and its bytes: 0 where there is none of this kind."""
        starts, ends = self._starts[self._names.index(name)], self._ends[self._names.index(name)]
        return starts, (ends - starts) * (self._data[starts - 1] == ord(kind))

    def integers(self, name: str, default: int = 0) -> IntArray:
        numbers = np.full(len(self.damaged), default, np.int64)
        starts = self._starts[self._names.index(name)]
        kinds = self._data[starts - 1] * (starts > 0)
        for kind in "cCsSiI":
            if len(rows := np.flatnonzero(kinds == ord(kind))):
                numbers[rows] = gather_items(self._data, starts[rows], _TYPES[kind])
        return numbers

    def letters(self, name: str) -> ByteArray:
        starts, sizes = self._values(name, "A")
        return self._data[starts] * (sizes > 0)

    def texts(self, name: str) -> Names:
        starts, sizes = self._values(name, "Z")
        return Names(self._data, starts, np.maximum(sizes - 1, 0))

    def whole(self, name: str) -> Names:
        """The tag's name, type and value as the record has them."""
        starts, ends = self._starts[self._names.index(name)], self._ends[self._names.index(name)]
        firsts = np.maximum(starts - 3, 0)
        return Names(self._data, firsts, ends - firsts)

    def array_spans(self, name: str, kind: str) -> tuple[IntArray, IntArray]:
        """Where each array's items start, and how many there are."""
        starts, sizes = self._values(name, "B")
        return starts + 5, np.maximum(sizes - 5, 0) // _SIZES[ord(kind)] * (self._data[starts] == ord(kind))

    def arrays(self, name: str, kind: str) -> Ragged:
        starts, counts = self.array_spans(name, kind)
        return gather(self._data, starts, counts, _TYPES[kind])


@kernel
def _find(records: Ragged, firsts: IntArray, wanted: IntArray, found: _Found) -> None:
    """Walk each record's tags from `firsts` on. `wanted` are the two letters of each name, as one number."""
    data, offsets = records
    for row in range(len(firsts)):
        offset, last = firsts[row], offsets[row + 1]
        while offset + 3 < last:
            kind, start = data[offset + 2], offset + 3
            size = _SIZES[kind]
            if kind in (_TEXT, _HEX):
                size = find_byte(data[start:last], 0) + 1
            elif kind == _ARRAY and start + 5 <= last:
                for byte in range(4):
                    size += int64(data[start + 1 + byte]) << 8 * byte
                size = 5 + size * _SIZES[data[start]] if _SIZES[data[start]] else 0
            if size == 0 or start + size > last:
                break
            for tag in range(len(wanted)):
                if wanted[tag] == int64(data[offset]) << 8 | data[offset + 1]:
                    found.starts[tag, row], found.ends[tag, row] = start, start + size
                    found.seen[tag] = True
            offset = start + size
        found.damaged[row] = offset != last
