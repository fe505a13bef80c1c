"""How one uint16 holds a flow's called length, and the probabilities that its run has another (Ultima's evidence).

A probability is quantised to a level, and is 2 ** -level. Level 15 means that the file gives none for that length.

- A value under FIRST_FAR is `256 * called length + 16 * shorter + longer`, where these are the levels of one base
  less and one more. Nearly all flows are of this kind.
- From FIRST_FAR on, values number the cells of FAR_SHAPE. They also have the likeliest length that is two or more
  bases from the call, and to make room for it their levels are coarser.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

NO_EVIDENCE = 15
FIRST_FAR = 40 * 256  # leaves room for called lengths under 40
FAR_OFFSETS = np.array([-3, -2, 2, 3, 4])  # as far as the table of costs reaches
NEAR_LEVELS, FAR_LEVELS = np.array([1, 2, 3, 4, 6, 8, 11, NO_EVIDENCE]), np.array([1, 2, 3, 5, 7, 9, 12])
MAX_FAR_LENGTH = 24  # of called runs; Ultima's base caller stops at 12 or 20
FAR_SHAPE = (MAX_FAR_LENGTH, len(NEAR_LEVELS), len(NEAR_LEVELS), len(FAR_OFFSETS), len(FAR_LEVELS))
VALUE_COUNT = FIRST_FAR + math.prod(FAR_SHAPE)
# Nats for each further base, of lengths that a value does not give: each is at least 20 times less likely. A guess.
_FURTHER = -3.0
_MIN_CALL_PROBABILITY = 0.1  # what the called length keeps, however likely the others are. From GATK's FlowBasedRead.


def called_run_lengths(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(values < FIRST_FAR, values >> 8, (values - FIRST_FAR) // math.prod(FAR_SHAPE[1:]) + 1)


def log_probabilities(values: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """ln P(true length = called length + offset), for `values` and `offsets` broadcast together.

    Beyond the lengths that a value gives, the probability falls geometrically. The called length has what is left.
    """
    is_far = values >= FIRST_FAR
    cells = np.indices(FAR_SHAPE).reshape(len(FAR_SHAPE), -1)
    _, less, more, far_offset, far_level = cells[:, np.maximum(values - FIRST_FAR, 0)]
    shorter = 0.5 ** np.where(is_far, NEAR_LEVELS[less], np.maximum(values >> 4 & 15, 1))
    longer = 0.5 ** np.where(is_far, NEAR_LEVELS[more], np.maximum(values & 15, 1))
    far, far_offsets = 0.5 ** FAR_LEVELS[far_level], FAR_OFFSETS[far_offset]
    step = np.log(np.where(offsets < 0, shorter, longer))
    logs = step + (np.abs(offsets) - 1) * np.minimum(step, _FURTHER)
    beyond = (offsets - far_offsets) * np.sign(far_offsets)
    logs = np.where(is_far & (beyond >= 0), np.log(far) + beyond * _FURTHER, logs)
    return np.where(offsets == 0, np.log(np.maximum(1 - shorter - longer - far * is_far, _MIN_CALL_PROBABILITY)), logs)
