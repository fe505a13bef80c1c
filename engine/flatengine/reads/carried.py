"""What a SAM, BAM or CRAM input says of its reads that BAM outputs must say too."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged

KEPT_FLAGS = 0x200 | 0x400  # failed the sequencer's quality control; duplicate
NO_QUALITIES = 1 << 15  # not one of SAM's flags: the input had no qualities for the read, so they were assumed


class Carried(NamedTuple):
    """One row for each read."""

    tags: Ragged  # as BAM encodes them, one after another
    flags: NDArray[np.uint16]  # KEPT_FLAGS and NO_QUALITIES

    def take(self, numbers: NDArray[np.int64]) -> "Carried":
        return Carried(self.tags.take(numbers), self.flags[numbers])

    def slice(self, start: int, stop: int) -> "Carried":
        return Carried(self.tags.slice(start, stop), self.flags[start:stop])
