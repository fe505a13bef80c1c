"""A file's clip points, which count bases, as places among the flows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import CLIP

_UNCLIPPED = 1 << 32  # beyond the end of any read


@kernel
def _place_clips(base_flows: Ragged, flows: IntArray, starts: IntArray, ends: IntArray, clips: NDArray[Any]) -> None:
    for row in range(len(clips)):
        bases, clip = base_flows.values[base_flows.offsets[row] : base_flows.offsets[row + 1]], clips[row]
        start, end = starts[row], min(ends[row], len(bases))
        clip.last = flows[row] - 1
        if ends[row] < _UNCLIPPED and end:
            clip.last = min(bases[end - 1], clip.last)
            while end + clip.shared3 < len(bases) and bases[end + clip.shared3] == clip.last:
                clip.shared3 += 1
        if 0 < start < end:
            clip.first = min(bases[start - 1], clip.last)
            while clip.shared5 < start and bases[start - 1 - clip.shared5] == clip.first:
                clip.shared5 += 1
        elif start:
            clip.first = flows[row]


def sff_clips(base_flows: Ragged, flows: IntArray, points: IntArray) -> NDArray[Any]:
    """A CLIP for each read of so many `flows`.

    `points` are [read, clip] as SFF orders them: quality left and right, then adapter left and right. They count from
    1 and are inclusive, and 0 is no clip. Clips that cross leave no base.
    """
    starts = np.maximum(points[:, ::2].max(axis=1) - 1, 0)
    ends = np.where(points[:, 1::2] > 0, points[:, 1::2], _UNCLIPPED).min(axis=1)
    clips = np.zeros(len(points), CLIP)
    _place_clips(base_flows, flows, starts, ends, clips)
    clips["has_adapter"] = points[:, 3] == ends
    return clips
