"""Keeping each insert within the clips that its file declares.

Barcodes and adapters are sought in the whole read, clipped parts too. The insert is what both leave, so a part that
the file has clipped is still recognised, and is not cut a second time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray
from flatengine.core.bases import encode
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

_ADAPTER_BASES = 5  # Ion's signals stop 16 flows after the insert, which seldom hold fewer bases


@inlined
def _next_bases(values: NDArray[np.uint16], order: ByteArray, calls: ByteArray, bounds: Any) -> int:
    """The first bases after an insert or a clip, packed behind a leading 1."""
    word, flow = 1, int64(bounds.last)
    while flow < len(values):
        for _ in range(bounds.shared3 if flow == bounds.last else calls[values[flow]]):
            word = 4 * word + order[flow]
            if word >> 2 * _ADAPTER_BASES:
                return word
        flow += 1
    return word


@kernel
def _narrow(reads: Ragged, order: ByteArray, calls: ByteArray, clips: NDArray[Any], inserts: NDArray[Any]) -> None:
    for read in range(len(inserts)):
        values, clip, insert = reads.values[reads.offsets[read] : reads.offsets[read + 1]], clips[read], inserts[read]
        if insert.last < 0:
            continue
        if (clip.first, clip.shared5) > (insert.first, insert.shared5):
            insert.first, insert.shared5 = clip.first, clip.shared5
        # Empty flows between the clip and an adapter stay, since one of them may hide the insert's last base.
        clipped_bases = clip.shared3 - insert.shared3
        for flow in range(clip.last + 1, insert.last + 1):
            clipped_bases += calls[values[flow]]
        # A few bases of the insert may look like the start of the adapter, which the file has found further on.
        is_lookalike = clip.has_adapter and insert.last < clip.last and insert.shared3 > 0
        is_lookalike = is_lookalike and _next_bases(values, order, calls, insert) == _next_bases(
            values, order, calls, clip
        )
        if is_lookalike or (insert.last >= clip.last and clipped_bases > 0):
            insert.last, insert.shared3 = clip.last, clip.shared3
        if insert.last < insert.first:
            insert.first, insert.last, insert.shared5, insert.shared3 = 0, -1, 0, 0


def keep_within_clips(reads: FlowReads, costs: Costs, inserts: NDArray[Any]) -> None:
    """Narrow `inserts`, which are of `trimming.INSERT`."""
    if reads.clips is not None:
        _narrow(reads.values, encode(reads.run.order), costs.calls, reads.clips, inserts)
