"""The base calls of whole, untrimmed reads, and where their inserts lie among those bases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import UNCALLED, FlowEvidence, FlowReads
from flatengine.signals.costs import Costs

FLOWS_PER_N = 4  # in base calls turned into flows, an N is one cycle of UNCALLED flows


def uncalled_value(reads: FlowReads) -> int:
    """The flow value that marks an N. Only base calls have one; for other reads it is -1, which no flow has."""
    return UNCALLED if reads.run.evidence is FlowEvidence.CALLS else -1


@kernel
def _count_bases(
    reads: Ragged, calls: ByteArray, uncalled: int, flows: IntArray, within: IntArray, counts: IntArray
) -> None:
    """`calls` is the run length of each flow value. `flows`, `within` and the output `counts` are by read."""
    for read in range(len(counts)):
        values = reads.values[reads.offsets[read] : reads.offsets[read + 1]]
        quarter_bases = 0
        for value in values[: max(flows[read], 0)]:
            quarter_bases += FLOWS_PER_N * calls[value] + (value == uncalled)
        counts[read] = quarter_bases // FLOWS_PER_N
        if 0 <= flows[read] < len(values):
            call = int64(calls[values[flows[read]]])
            counts[read] += min(within[read], call) if within[read] >= 0 else max(call + within[read], 0)


def _bases_before(reads: FlowReads, costs: Costs, flows: NDArray[Any], within: NDArray[Any]) -> IntArray:
    """The number of bases before a point in each read, which lies `within` bases into one of its `flows`.

    A negative `within` counts from the end of that flow's run, as a negative index does.
    """
    counts = np.empty(len(reads), np.int64)
    _count_bases(reads.values, costs.calls, uncalled_value(reads), flows.astype(int), within.astype(int), counts)
    return counts


def insert_ranges(reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> tuple[IntArray, IntArray]:
    """Each INSERT as a half-open range of its read's `called_bases`."""
    starts = _bases_before(reads, costs, bounds["first"], bounds["shared5"])
    ends = _bases_before(reads, costs, bounds["last"] + (bounds["shared3"] == 0), -bounds["shared3"])
    return starts, np.maximum(starts, ends)


@kernel
def _call_bases(reads: Ragged, order: ByteArray, calls: ByteArray, uncalled: int, bases: Ragged) -> None:
    """Fills the values of `bases`, whose offsets are set. `order` is the base of each flow."""
    for read in range(len(reads.offsets) - 1):
        at = bases.offsets[read]
        uncalled_flows = 0
        for flow, value in enumerate(reads.values[reads.offsets[read] : reads.offsets[read + 1]]):
            uncalled_flows += value == uncalled
            if uncalled_flows == FLOWS_PER_N:
                bases.values[at] = UNKNOWN
                at += 1
                uncalled_flows = 0
            for _ in range(calls[value]):
                bases.values[at] = order[flow]
                at += 1


def called_bases(reads: FlowReads, costs: Costs) -> Ragged:
    """The base codes of each read, from flow 0 to the last."""
    bases = Ragged.empty(_bases_before(reads, costs, reads.values.lengths, np.zeros(len(reads))))
    _call_bases(reads.values, encode(reads.run.order), costs.calls, uncalled_value(reads), bases)
    return bases


def windows(bases: Ragged, starts: IntArray, width: int) -> ByteArray:
    """[read, column]: `width` bases from a start in each read, with UNKNOWN beyond the read's ends."""
    positions = starts[:, None] + np.arange(width)
    inside = (positions >= 0) & (positions < bases.lengths[:, None])
    padded = np.append(bases.values, np.uint8(UNKNOWN))
    return padded[np.where(inside, positions + bases.offsets[:-1, None], -1)]
