"""CIGARs as rows of `length << 4 | operation`."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, OPERATIONS
from flatengine.core.arrays import IntArray
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged

_ON_GENOME = np.array([letter in "MDN=X" for letter in OPERATIONS.ljust(16)])


def genome_spans(cigars: Ragged) -> IntArray:
    """How many bases of the genome each CIGAR covers; at least 1, as an index has it."""
    totals = Ragged.from_lengths(cigars.values, (cigars.values >> 4) * _ON_GENOME[cigars.values & 15]).offsets
    return np.maximum(np.diff(totals[cigars.offsets]), 1)


@inlined
def plus_base(bases: NDArray[np.uint8], reverse: bool, offset: int) -> int:
    """A read's base code, `offset` bases from its left end along the plus strand; N beyond its ends."""
    if not 0 <= offset < len(bases):
        return 4
    base = int64(bases[len(bases) - 1 - offset if reverse else offset])
    return 3 - base if reverse and base < 4 else min(base, 4)


@kernel
def left_align(cigars: Ragged, reads: Ragged, reverse: NDArray[np.bool_], references: Ragged) -> None:
    """Move each indel to the left end of its repeat, in place, so that a pileup counts those of both strands together.

    The arguments are those of `differences`. An indel passes no mismatch, and leaves a base before it."""
    for row in range(len(reverse)):
        cigar = cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]
        read = reads.values[reads.offsets[row] : reads.offsets[row + 1]]
        reference = references.values[references.offsets[row] : references.offsets[row + 1]]
        in_read = in_reference = 0
        for index in range(len(cigar)):
            length, operation = int64(cigar[index] >> 4), cigar[index] & 15
            is_between_matches = 0 < index < len(cigar) - 1 and cigar[index - 1] & 15 == cigar[index + 1] & 15 == MATCH
            while operation in (INSERTION, DELETION) and is_between_matches and cigar[index - 1] >> 4 > 1:
                before = plus_base(read, reverse[row], in_read - 1)
                if operation == INSERTION:
                    last = plus_base(read, reverse[row], in_read + length - 1)
                else:
                    last = int64(reference[in_reference + length - 1])
                if not before == last == reference[in_reference - 1]:
                    break
                cigar[index - 1] -= 16
                cigar[index + 1] += 16
                in_read, in_reference = in_read - 1, in_reference - 1
            in_read += length * (operation != DELETION)
            in_reference += length * (operation in (MATCH, DELETION))
