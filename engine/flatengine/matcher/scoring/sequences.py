"""Short sequences in the form of candidate calls, and tables in which kernels look them up by a 64-bit key."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.lookahead import CANDIDATE
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES

Keys = NDArray[np.uint64]
NO_KEY = 0  # of a sequence that is empty, has an N, or is longer than MAX_SHORT_BASES


@inlined
def mixed(word: np.uint64) -> np.uint64:
    """A one-to-one hash: the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@inlined
def key_of(sequence: Any) -> np.uint64:
    """Of a CANDIDATE. Among 30 million sequences, two share a key in one run of 40,000."""
    return mixed(mixed(sequence.head + np.uint64(sequence.length)) ^ sequence.tail)


@kernel
def _pack(codes: Ragged, sequences: NDArray[Any], keys: Keys) -> None:
    for row in range(len(sequences)):
        bases = codes.values[codes.offsets[row] : codes.offsets[row + 1]]
        if not 0 < len(bases) <= MAX_SHORT_BASES:
            continue
        head = tail = np.uint64(0)
        highest = 0
        for at in range(len(bases)):
            tail = tail << np.uint64(2) | np.uint64(bases[at] & 3)
            head = tail if at < 32 else head
            highest = max(highest, int64(bases[at]))
        if highest < UNKNOWN:
            sequence = sequences[row]
            sequence.head, sequence.tail = head << np.uint64(64 - 2 * min(len(bases), 32)), tail
            sequence.length = len(bases)
            keys[row] = key_of(sequence)


def packed(codes: Ragged) -> tuple[NDArray[Any], Keys]:
    """Each row of base codes as a CANDIDATE, and its key. A row that has NO_KEY has the length 0."""
    sequences, keys = np.zeros(codes.rows, CANDIDATE), np.full(codes.rows, NO_KEY, np.uint64)
    _pack(codes, sequences, keys)
    return sequences, keys


class KeyTable(NamedTuple):
    """A number for each of some keys, and 0 for any other."""

    keys: Keys  # ascending
    values: NDArray[np.float64]
    firsts: NDArray[np.int32]  # for each value of a key's highest bits, its first row; one more entry ends the last
    shift: int  # the bits of a key that are not among those

    @classmethod
    def of(cls, keys: Keys, values: NDArray[Any]) -> "KeyTable":
        """The keys must be distinct hashes."""
        order = keys.argsort()
        bits = len(keys).bit_length() + 1
        sizes = np.bincount((keys >> np.uint64(64 - bits)).astype(np.int64), minlength=1 << bits)
        firsts = np.concatenate([[0], sizes.cumsum()]).astype(np.int32)
        return cls(keys[order], values[order].astype(np.float64), firsts, 64 - bits)

    def get(self, keys: Keys) -> NDArray[np.float64]:
        values = np.empty(len(keys))
        _get(self, np.ascontiguousarray(keys), values)
        return values


@inlined
def value_of(table: KeyTable, key: np.uint64) -> float:
    bucket = int64(key >> np.uint64(table.shift))
    for row in range(table.firsts[bucket], table.firsts[bucket + 1]):
        if table.keys[row] == key:
            return float(table.values[row])
    return 0.0


@kernel
def _get(table: KeyTable, keys: Keys, values: NDArray[np.float64]) -> None:
    for row in range(len(keys)):
        values[row] = value_of(table, keys[row])
