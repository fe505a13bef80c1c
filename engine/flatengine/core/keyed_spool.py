"""Records that come batch by batch, and are wanted again in the order of their `key`, in bounded memory."""

import io
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 256  # records; the key of each block's first stays in memory


def in_key_order(records: NDArray[Any]) -> NDArray[Any]:
    # NumPy would copy the records slowly, field by field.
    return records.view(f"V{records.itemsize}").take(records["key"].argsort(kind="stable")).view(records.dtype)


class KeyedSpool:
    def __init__(self, scratch: IO[bytes], dtype: np.dtype[Any]) -> None:
        self._scratch, self._dtype = scratch, dtype
        self._batches: list[tuple[int, int, NDArray[Any]]] = []  # the first record, their number, and the blocks' keys

    def add(self, records: NDArray[Any]) -> None:
        """They must be in the order of their keys."""
        first = self._scratch.seek(0, io.SEEK_END) // self._dtype.itemsize
        self._batches.append((first, len(records), records["key"][::_BLOCK].copy()))
        self._scratch.write(records.view(np.uint8).data)

    def _between(self, low: Any, high: Any) -> Iterator[NDArray[np.uint8]]:
        """Each batch's records from one key up to another; None is no limit."""
        for first, count, keys in self._batches:
            start = 0 if low is None else max(keys.searchsorted(low) - 1, 0) * _BLOCK
            stop = count if high is None else min(keys.searchsorted(high) * _BLOCK, count)
            self._scratch.seek((first + start) * self._dtype.itemsize)
            records = np.frombuffer(self._scratch.read((stop - start) * self._dtype.itemsize), self._dtype)
            start = 0 if low is None else records["key"].searchsorted(low)
            yield records[start : None if high is None else records["key"].searchsorted(high)].view(np.uint8)

    def parts(self, size: int) -> Iterator[NDArray[Any]]:
        """About so many records at a time. Those of one key are in one part, in the order in which they came."""
        if not self._batches:
            return
        step = max(size // _BLOCK, 1)
        limits = np.unique(np.sort(np.concatenate([keys for _, _, keys in self._batches]))[step::step])
        for low, high in zip([None, *limits], [*limits, None], strict=True):
            if len(records := np.concatenate(list(self._between(low, high))).view(self._dtype)):
                yield in_key_order(records)
