"""Short sequences in the form of candidate calls, and tables in which kernels look them up by a 64-bit key."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray, expand_ranges
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.matcher.scoring.lookahead import CANDIDATE
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES

Keys = NDArray[np.uint64]
NO_KEY = 0  # of a sequence that is empty, has an N, or is longer than MAX_SHORT_BASES


@inlined
def mixed(word: Any) -> Any:
    """A one-to-one hash of a uint64 or an array of them: SplitMix64's finaliser (Steele, Lea and Flood 2014)."""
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


def unpacked(sequences: NDArray[Any]) -> Ragged:
    """The inverse of `packed`."""
    lengths = sequences["length"].astype(np.int64)
    at = expand_ranges(0, lengths)
    words = np.where(at < 32, sequences["head"].repeat(lengths), sequences["tail"].repeat(lengths))
    shifts = 2 * np.where(at < 32, 31 - at, lengths.repeat(lengths) - 1 - at)
    return Ragged.from_lengths((words >> shifts.astype(np.uint64)).astype(np.uint8) & 3, lengths)


def words_of(codes: Ragged, length: int) -> tuple[IntArray, NDArray[np.uint64]]:
    """Every k-mer that lies within a row: its index in the values, and its bases as a number."""
    starts = expand_ranges(codes.offsets[:-1], np.maximum(codes.lengths - length + 1, 0))
    words = np.zeros(len(codes.values) + length, np.uint64)
    for at in range(length):
        words <<= np.uint64(2)
        words[: len(codes.values[at:])] |= codes.values[at:]
    return starts, words[starts]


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
