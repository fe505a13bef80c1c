"""Whole reads as bases, and where their inserts lie among those."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import UNCALLED, FlowEvidence, FlowReads
from flatengine.signals.costs import Costs

NO_VALUE = -1


def uncalled_value(reads: FlowReads) -> int:
    """The flow value of which four stand for an N. Only base calls have one."""
    return UNCALLED if reads.run.evidence is FlowEvidence.CALLS else NO_VALUE


@kernel
def _count_bases(
    reads: Ragged, calls: NDArray[np.uint8], uncalled: int, flows: IntArray, used: IntArray, counts: IntArray
) -> None:
    for read in range(len(counts)):
        values, quarters = reads.values[reads.offsets[read] : reads.offsets[read + 1]], 0
        for value in values[: max(flows[read], 0)]:
            quarters += 4 * calls[value] + (value == uncalled)
        counts[read] = quarters // 4
        if 0 <= flows[read] < len(values):
            call = int64(calls[values[flows[read]]])
            counts[read] += min(used[read], call) if used[read] >= 0 else max(call + used[read], 0)


def _bases_before(reads: FlowReads, costs: Costs, flows: NDArray[Any], used: NDArray[Any]) -> IntArray:
    """Before some flow of each read, with the `used` first of that flow, or all but the last where that is negative."""
    counts = np.empty(len(reads), np.int64)
    _count_bases(reads.values, costs.calls, uncalled_value(reads), flows.astype(int), used.astype(int), counts)
    return counts


def insert_ranges(reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> tuple[IntArray, IntArray]:
    """Each INSERT as a half-open range of its read's `spelt` bases."""
    starts = _bases_before(reads, costs, bounds["first"], bounds["shared5"])
    ends = _bases_before(reads, costs, bounds["last"] + (bounds["shared3"] == 0), -bounds["shared3"])
    return starts, np.maximum(starts, ends)


@kernel
def _spell(reads: Ragged, order: NDArray[np.uint8], calls: NDArray[np.uint8], uncalled: int, bases: Ragged) -> None:
    for read in range(len(reads.offsets) - 1):
        at, quarters = bases.offsets[read], 0
        for flow, value in enumerate(reads.values[reads.offsets[read] : reads.offsets[read + 1]]):
            quarters += value == uncalled
            if quarters == 4:
                bases.values[at] = UNKNOWN
                at, quarters = at + 1, 0
            for _ in range(calls[value]):
                bases.values[at] = order[flow]
                at += 1


def spelt(reads: FlowReads, costs: Costs) -> Ragged:
    """The called bases from flow 0 to the last, as codes."""
    bases = Ragged.empty(_bases_before(reads, costs, reads.values.lengths, np.zeros(len(reads))))
    _spell(reads.values, encode(reads.run.order), costs.calls, uncalled_value(reads), bases)
    return bases


def windows(bases: Ragged, starts: IntArray, width: int) -> NDArray[np.uint8]:
    """[read, column]: so many bases from a place in each read, with UNKNOWN beyond the read's ends."""
    places = starts[:, None] + np.arange(width)
    inside = (places >= 0) & (places < bases.lengths[:, None])
    padded = np.append(bases.values, np.uint8(UNKNOWN))
    return padded[np.where(inside, places + bases.offsets[:-1, None], -1)]
