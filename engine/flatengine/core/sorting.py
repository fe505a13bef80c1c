"""Sorting inside a kernel, where numba's own sort cannot be used because it allocates."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import subkernel


@subkernel
def sort_keys(keys: NDArray[np.int64]) -> None:
    """Shellsort, in place, with gaps that shrink by about 2.25."""
    gap = 1
    while gap < len(keys) // 6:
        gap = gap * 9 // 4 + 2
    while gap:
        for slot in range(gap, len(keys)):
            key = keys[slot]
            while slot >= gap and keys[slot - gap] > key:
                keys[slot] = keys[slot - gap]
                slot -= gap
            keys[slot] = key
        gap = 0 if gap == 1 else max(gap * 4 // 9, 1)
