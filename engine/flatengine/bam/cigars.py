"""CIGARs as rows of `length << 4 | operation`."""

import numpy as np

from flatengine.bam.format import OPERATIONS
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged

_ON_GENOME = np.array([letter in "MDN=X" for letter in OPERATIONS.ljust(16)])


def genome_spans(cigars: Ragged) -> IntArray:
    """How many bases of the genome each CIGAR covers; at least 1, as an index has it."""
    totals = Ragged.from_lengths(cigars.values, (cigars.values >> 4) * _ON_GENOME[cigars.values & 15]).offsets
    return np.maximum(np.diff(totals[cigars.offsets]), 1)
