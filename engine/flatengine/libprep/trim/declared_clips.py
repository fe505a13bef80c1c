"""Keeping each insert within the clips that its file declares, as SFF and Ion Torrent's BAM files do.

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

# Bases of an adapter that are compared. Ion Torrent's signals stop 16 flows after the insert, and those seldom hold
# fewer. A guess.
_ADAPTER_BASES = 5


@inlined
def _bases_after(values: NDArray[np.uint16], order: ByteArray, calls: ByteArray, bounds: Any) -> int:
    """The first bases after an INSERT or a CLIP, two bits each, behind a 1 bit that marks how many there are."""
    packed = 1
    flow = int64(bounds.last)
    while flow < len(values):
        for _ in range(bounds.shared3 if flow == bounds.last else calls[values[flow]]):
            packed = 4 * packed + order[flow]
            if packed >> 2 * _ADAPTER_BASES:
                return packed
        flow += 1
    return packed


@kernel
def _intersect(reads: Ragged, order: ByteArray, calls: ByteArray, clips: NDArray[Any], inserts: NDArray[Any]) -> None:
    """`order` is the base of each flow, and `calls` the run length of each flow value. Overwrites `inserts`."""
    for read in range(len(inserts)):
        values = reads.values[reads.offsets[read] : reads.offsets[read + 1]]
        clip, insert = clips[read], inserts[read]
        if insert.last < 0:
            continue
        if (clip.first, clip.shared5) > (insert.first, insert.shared5):
            insert.first, insert.shared5 = clip.first, clip.shared5
        # Empty flows between the clip and an adapter stay, since one of them may hide the insert's last base.
        clipped_bases = clip.shared3 - insert.shared3
        for flow in range(clip.last + 1, insert.last + 1):
            clipped_bases += calls[values[flow]]
        # A few bases of the insert may look like the start of the adapter, which the file has found further on.
        is_false_adapter = (
            clip.has_adapter
            and insert.last < clip.last
            and insert.shared3 > 0
            and _bases_after(values, order, calls, insert) == _bases_after(values, order, calls, clip)
        )
        if is_false_adapter or (insert.last >= clip.last and clipped_bases > 0):
            insert.last, insert.shared3 = clip.last, clip.shared3
        if insert.last < insert.first:
            insert.first = insert.shared5 = insert.shared3 = 0
            insert.last = -1


def keep_within_clips(reads: FlowReads, costs: Costs, inserts: NDArray[Any]) -> None:
    """Narrow each read's INSERT, in place."""
    if reads.clips is not None:
        _intersect(reads.values, encode(reads.run.order), costs.calls, reads.clips, inserts)
