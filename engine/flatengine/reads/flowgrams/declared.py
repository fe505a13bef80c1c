"""What an SFF file, or sffinfo's listing of one, declares of its reads.

The key and the flow order are checked against the first reads. The clip points count bases, and are turned into flows.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import KNOWN_ORDERS, platform_of, repeat_order
from flatengine.reads.flows import CLIP, FlowEvidence, FlowRun

CHECKED_READS = 200  # at the top of a file. A guess.
_MIN_AGREEMENT = 0.9  # the fraction of called bases that must fit a flow order. A guess: a wrong order fits far fewer.
_MIN_CYCLE_AGREEMENT = 0.999  # and that must fit a cycle, of those that fit the best order without one. A guess.
_MIN_KEY_RATIO = 10  # reads that start with another key, for each that starts with the declared one. A guess.

_UNCLIPPED = 1 << 32  # beyond the end of any read


@dataclass(frozen=True)
class CalledRead:
    bases: NDArray[np.uint8]  # codes
    flows: NDArray[np.int64]  # of each base, from 0


def _votes(reads: list[CalledRead], flows: int) -> NDArray[np.int64]:
    """[flow, base]: how often each base is called in each flow."""
    votes = np.zeros((flows, UNKNOWN + 1), np.int64)
    for read in reads:
        inside = (read.flows >= 0) & (read.flows < flows)
        votes[read.flows[inside], read.bases[inside]] += 1
    return votes[:, :UNKNOWN]


def _true_order(declared: str, votes: NDArray[np.int64]) -> str:
    """The declared order if the calls fit it, else a known one that they fit, else the one that they spell."""
    flows = len(declared)
    for order in (declared, *(repeat_order(cycle, flows) for cycle in KNOWN_ORDERS)):
        if votes[np.arange(flows), encode(order)].sum() >= _MIN_AGREEMENT * votes.sum():
            return order
    if votes.max(1).sum() < _MIN_AGREEMENT * votes.sum():
        return declared
    # The shortest cycle that explains the calls also fills the flows that no read used.
    for period in range(4, flows):
        folded = np.pad(votes, ((0, -flows % period), (0, 0))).reshape(-1, period, UNKNOWN).sum(0)
        if (
            period <= flows // 2
            and folded.max(1).sum() >= _MIN_CYCLE_AGREEMENT * votes.max(1).sum()
            and folded.any(1).all()
        ):
            return repeat_order(decode(folded.argmax(1)), flows)
    return decode(np.where(votes.any(1), votes.argmax(1), encode(declared)))


def _true_key(declared: str, reads: list[CalledRead]) -> str:
    starts = Counter(decode(read.bases[: len(declared)]) for read in reads if len(read.bases) >= len(declared))
    for start, count in starts.most_common(1):
        if count > max(1, len(reads) / 2, _MIN_KEY_RATIO * starts[declared]) and "N" not in start:
            return start
    return declared


def checked_run(order: str, key: str, reads: list[CalledRead]) -> tuple[FlowRun, list[str]]:
    """The run as the reads show it, and a note on each correction."""
    true_order, true_key = _true_order(order, _votes(reads, len(order))), _true_key(key, reads)
    notes = []
    if true_order != order:
        notes.append(
            f"The header gives the flow order {order[:32]}…, but the reads were called in {true_order[:32]}…, "
            "which was used instead."
        )
    if true_key != key:
        notes.append(f"The header gives the key {key}, but the reads start with {true_key}, which was used instead.")
    return FlowRun(platform_of(true_order), FlowEvidence.SIGNALS, true_order, true_key), notes


@kernel
def _clip_flows(base_flows: Ragged, flows: IntArray, starts: IntArray, ends: IntArray, clips: NDArray[Any]) -> None:
    """Fill each read's zeroed CLIP. It has so many `flows`, and its insert is bases `starts` up to `ends`, from 0."""
    for row in range(len(clips)):
        bases = base_flows.values[base_flows.offsets[row] : base_flows.offsets[row + 1]]
        clip = clips[row]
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
    _clip_flows(base_flows, flows, starts, ends, clips)
    clips["has_adapter"] = points[:, 3] == ends
    return clips
