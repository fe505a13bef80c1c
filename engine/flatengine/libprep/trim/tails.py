"""Finding a read's homopolymer tail: poly-A from a tailing kit, or poly-G from a two-colour sequencer's dark cycles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.kernels import int64, subkernel

MIN_TAIL = 6  # bases at an insert's end. From 4^-6: one read in 4,000 ends in six of a given base by chance.
MIN_INNER_TAIL = 10  # bases in one run, after which anything may follow. Tailing kits prime on ten or more. A guess.
TAIL_MISMATCH_PENALTY = 3  # the penalty for any other base within a tail, whose own bases score 1 each. A guess.
_X_DROP = 3 * TAIL_MISMATCH_PENALTY  # the fall from the best score that ends the search. A guess.


@subkernel
def find_tail(values: NDArray[np.uint16], order: ByteArray, calls: ByteArray, base: int, insert: Any) -> int:
    """The flow of an INSERT in which a tail of `base` begins, or -1.

    The tail is the best-scoring suffix of the insert, or of its part up to the first run of MIN_INNER_TAIL.
    """
    first, last = int64(insert.first), int64(insert.last)
    shared3 = int64(insert.shared3)
    for flow in range(first + 1, last):
        if order[flow] == base and calls[values[flow]] >= MIN_INNER_TAIL:
            last, shared3 = flow, 0
            break
    score = best = 0
    start = -1
    for flow in range(last, first, -1):
        length = max(calls[values[flow]] - shared3 * (flow == last), 0)
        score += length if order[flow] == base else -TAIL_MISMATCH_PENALTY * length
        if score > best:
            best, start = score, flow
        elif score < best - _X_DROP:
            break
    return start if best >= MIN_TAIL else -1
