"""Each sample's fragments of each event's two forms. They lie in a scratch file, as hundreds of samples have many."""

import tempfile
import weakref
from collections.abc import Iterable

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray


class FormCounts:
    """Any thread may read them."""

    def __init__(self, samples: Iterable[FloatArray], events: int) -> None:
        """Each sample's are by form and event."""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        count = 0
        for counts in samples:
            self._file.write(counts.astype(np.float32).tobytes())
            count += 1
        self._file.flush()
        self._shape = count, 2, events

    def of(self, events: IntArray) -> FloatArray:
        """By form, sample and event. The file is mapped only meanwhile, so its pages do not pile up in the memory."""
        if not len(events):
            return np.zeros((2, self._shape[0], 0))
        counts = np.memmap(self._file, np.float32, "r", shape=self._shape).take(events, axis=2)
        return np.ascontiguousarray(counts.swapaxes(0, 1), float)
