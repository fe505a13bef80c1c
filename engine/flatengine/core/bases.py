"""Bases as small numbers: A 0, C 1, G 2, T or U 3, anything else 4. The complement of a base is 3 minus it."""

import numpy as np
from numpy.typing import NDArray

MAX_READ_LENGTH = 10_000  # bases; a longer read is refused. A guess: far beyond the reads of the instruments served.
UNKNOWN = 4
LETTERS = np.frombuffer(b"ACGTN", np.uint8).copy()
CODES = np.full(256, UNKNOWN, np.uint8)
CODES[list(b"ACGTUacgtu")] = (0, 1, 2, 3, 3) * 2
AMBIGUOUS = "NRYSWKMBDHVX"  # IUPAC's letters for an unknown base, and the X of masking
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")


def encode(sequence: str) -> NDArray[np.uint8]:
    return CODES[np.frombuffer(sequence.encode(), np.uint8)]


def decode(codes: NDArray[np.uint8]) -> str:
    return LETTERS[codes].tobytes().decode()


def reverse_complement(sequence: str) -> str:
    return sequence.translate(_COMPLEMENTS)[::-1]
