"""The MD and NM tags: how each read differs from the reference. As in samtools, an N matches nothing."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.bases import AMBIGUOUS, UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged

_COMPLEMENTS = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)
_LETTERS = np.frombuffer(f"ACGT{AMBIGUOUS}".encode(), np.uint8).copy()  # the reference may have codes past UNKNOWN
_ZERO, _CARET = b"0^"


@inlined
def put_number(text: NDArray[np.uint8], size: int, number: int) -> int:
    """Append decimal digits to the `size` bytes of a text. Returns its new size."""
    digits = 1
    rest = number
    while rest >= 10:
        digits += 1
        rest //= 10
    for digit in range(digits - 1, -1, -1):
        text[size + digit] = _ZERO + number % 10
        number //= 10
    return size + digits


@kernel
def _compare(
    reads: Ragged, reverse: NDArray[np.bool_], cigars: Ragged, references: Ragged, texts: Ragged, distances: IntArray
) -> None:
    """Fill `texts`, values and offsets, with each MD, and `distances` with each NM. See `differences`."""
    text = texts.values
    size = 0
    for row in range(len(reverse)):
        read = reads.values[reads.offsets[row] : reads.offsets[row + 1]]
        reference = references.values[references.offsets[row] : references.offsets[row + 1]]
        in_read = in_reference = matches = distance = 0
        for item in cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]:
            length, operation = int64(item >> 4), item & 15
            if operation == MATCH and len(reference) == 0:
                matches += length
            elif operation == MATCH:
                for _ in range(length):
                    base = _COMPLEMENTS[read[len(read) - 1 - in_read]] if reverse[row] else read[in_read]
                    if base == reference[in_reference] and base != UNKNOWN:
                        matches += 1
                    else:
                        size = put_number(text, size, matches)
                        text[size] = _LETTERS[reference[in_reference]]
                        size += 1
                        matches = 0
                        distance += 1
                    in_read += 1
                    in_reference += 1
            elif operation == DELETION:
                size = put_number(text, size, matches)
                text[size] = _CARET
                size += 1
                matches = 0
                distance += length
                for _ in range(length):
                    text[size] = _LETTERS[reference[in_reference]]
                    size += 1
                    in_reference += 1
            elif operation in (INSERTION, SOFT_CLIP):
                in_read += length
                distance += length * (operation == INSERTION)
        size = texts.offsets[row + 1] = put_number(text, size, matches)
        distances[row] = distance


def differences(
    reads: Ragged, reverse: NDArray[np.bool_], cigars: Ragged, references: Ragged
) -> tuple[Ragged, IntArray]:
    """Each record's MD and NM. `reads` are codes as sequenced, and `references` are the forward strand's codes under
    each CIGAR's M and D. A read that is known to match perfectly may have none, which saves the comparison."""
    rows = len(reverse)
    texts = Ragged(np.empty(3 * int(references.offsets[-1]) + 8 * rows, np.uint8), np.zeros(rows + 1, np.int64))
    _compare(reads, reverse, cigars, references, texts, distances := np.empty(rows, np.int64))
    return texts, distances
