"""CIGARs as rows of `length << 4 | operation`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.bam.format import OPERATIONS
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged

_ON_GENOME = np.array([letter in "MDN=X" for letter in OPERATIONS.ljust(16)])


def genome_spans(cigars: Ragged) -> IntArray:
    """How many bases of the genome each CIGAR covers; at least 1, as an index has it."""
    totals = Ragged.from_lengths(cigars.values, (cigars.values >> 4) * _ON_GENOME[cigars.values & 15]).offsets
    return np.maximum(np.diff(totals[cigars.offsets]), 1)


def parse_cigars(texts: pl.Series, backwards: NDArray[np.bool_]) -> Ragged:
    """`backwards` marks the texts that run against the genome."""
    parts = texts.str.extract_all(r"\d+\D")
    parts = parts.list.reverse().zip_with(pl.Series(backwards), parts)
    flat = parts.explode().drop_nulls()
    lengths = flat.str.head(-1).cast(pl.UInt32).to_numpy()
    operations = flat.str.tail(1).cast(pl.Enum(list(OPERATIONS))).to_physical().to_numpy()
    return Ragged.from_lengths(lengths << 4 | operations, parts.list.len().to_numpy())
