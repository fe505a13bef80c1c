"""Type aliases for the commonest arrays, and a vectorised `range`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ByteArray = NDArray[np.uint8]
IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]


def expand_ranges(starts: NDArray[Any] | int, lengths: NDArray[Any]) -> IntArray:
    """The numbers of each range, end to end: starts 5 and 0 with lengths 2 and 3 give 5 6 0 1 2."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)


def distinct(values: IntArray) -> IntArray:
    """The same as `np.unique`, whose hash table is six times slower than this sort where values repeat."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]
