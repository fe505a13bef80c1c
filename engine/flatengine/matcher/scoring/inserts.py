"""The inserts of a batch of reads, with the bases that rounding their signals would call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import NO_QUALITY
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.spans import copy_bytes
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

NO_FLOW = -2  # before every flow
ANY_FLOW = 1 << 20  # after every flow: as the last positive flow, it allows any base next


class Inserts(NamedTuple):
    reads: Ragged  # of flow values
    order: NDArray[np.uint8]
    earlier: NDArray[np.int32]  # for each flow, the previous one of the same base
    bounds: NDArray[Any]  # of library.trimming.INSERT
    called: Ragged  # base codes
    called_flows: NDArray[np.int16]  # the flow of each called base

    def complemented(self) -> "Inserts":
        """Decoys: as real as the reads in length, signals and repetitiveness, but from no genome."""
        called = np.where(self.called.values == UNKNOWN, self.called.values, 3 - self.called.values)
        return self._replace(order=3 - self.order, called=Ragged(called, self.called.offsets))


@inlined
def shared_bases(bounds: Any, flow: int) -> int:
    """How many of a flow's bases are not the insert's."""
    return bounds.shared5 * (flow == bounds.first) + bounds.shared3 * (flow == bounds.last)


@kernel
def _call(inserts: Inserts, calls: NDArray[np.uint8]) -> int:
    """Returns how many reads were done before the room ran out."""
    bases, flows, size = inserts.called.values, inserts.called_flows, 0
    for read in range(len(inserts.bounds)):
        bounds, values = inserts.bounds[read], inserts.reads.values[inserts.reads.offsets[read] :]
        positive = bounds.first if bounds.shared5 else ANY_FLOW
        for flow in range(bounds.first, bounds.last + 1):
            shared = shared_bases(bounds, flow)
            length, base = max(calls[values[flow]] - shared, 0), inserts.order[flow]
            if size + length + (flow - bounds.first) + 4 > len(bases):
                return read
            is_positive = length + shared > 0
            if is_positive & (positive <= inserts.earlier[flow]):
                # This base was on offer before and was not taken, so a base that no signal shows came between.
                for _ in range(max(1, (flow - positive - 1) // 4)):
                    bases[size], flows[size] = UNKNOWN, flow - 1
                    size += 1
            # Writing two bases in any case spares most flows a branch.
            bases[size] = bases[size + 1] = base
            flows[size] = flows[size + 1] = flow
            for extra in range(2, length):
                bases[size + extra], flows[size + extra] = base, flow
            size += length
            positive = flow if is_positive else positive
        inserts.called.offsets[read + 1] = size
    return len(inserts.bounds)


def call_inserts(reads: Ragged, order: NDArray[np.uint8], bounds: NDArray[Any], costs: Costs) -> Inserts:
    earlier = np.full(len(order), NO_FLOW, np.int32)
    for base in range(4):
        flows = np.flatnonzero(order == base)
        earlier[flows[1:]] = flows[:-1]
    room = int(np.maximum(bounds["last"] - bounds["first"], 0).sum()) + len(order) + 1_000
    while True:
        called = Ragged(np.empty(room, np.uint8), np.zeros(len(bounds) + 1, np.int64))
        inserts = Inserts(reads, order, earlier, bounds, called, np.empty(room, np.int16))
        if _call(inserts, costs.calls) == len(bounds):
            return inserts._replace(called=Ragged(called.values[: called.offsets[-1]], called.offsets))
        room *= 4


@kernel
def _spelt_qualities(inserts: Inserts, given: Ragged, found: NDArray[np.uint8]) -> None:
    """Where the flows spell the file's bases, an insert is a stretch of them. It is located by its last base."""
    offsets = inserts.called.offsets
    for read in range(len(inserts.bounds)):
        own, values = found[offsets[read] : offsets[read + 1]], inserts.reads.values[inserts.reads.offsets[read] :]
        if not len(own):
            continue
        last, hundredths = inserts.called_flows[offsets[read + 1] - 1], 0
        for flow in range(last + 1):
            hundredths += values[flow]  # the four flows of an N add up to one base
        end = hundredths // 100 - inserts.bounds[read].shared3 * (last == inserts.bounds[read].last)
        qualities = given.values[given.offsets[read] : given.offsets[read + 1]]
        copy_bytes(own, qualities[max(end - len(own), 0) :])


@inlined
def _count_of(flow: int, flows: NDArray[np.int16]) -> int:
    """How many of the flows are that one, from the first on."""
    count = 0
    while count < len(flows) and flows[count] == flow:
        count += 1
    return count


@kernel
def _flow_qualities(inserts: Inserts, base_flows: Ragged, given: Ragged, found: NDArray[np.uint8]) -> None:
    """The nth base called in a flow has the quality of the file's nth base there, or else of its last."""
    offsets = inserts.called.offsets
    for read in range(len(inserts.bounds)):
        bounds, base, end, earlier = inserts.bounds[read], given.offsets[read], given.offsets[read + 1], NO_FLOW
        for place in range(offsets[read], offsets[read + 1]):
            flow, steps = inserts.called_flows[place], 1
            if flow != earlier:
                while base < end and base_flows.values[base] < flow:
                    base += 1
                steps = 0
                if flow == bounds.first:  # an SFF file has the bases before the insert too, and a BAM record has not
                    own = _count_of(flow, inserts.called_flows[place : offsets[read + 1]])
                    steps = min(max(_count_of(flow, base_flows.values[base:end]) - own, 0), bounds.shared5)
            while steps and base + 1 < end and base_flows.values[base + 1] == flow:
                base, steps = base + 1, steps - 1
            if base < end and (base_flows.values[base] == flow or given.values[base] == NO_QUALITY):
                found[place] = given.values[base]
            earlier = flow


def called_qualities(reads: FlowReads, inserts: Inserts) -> Ragged | None:
    """The Phred value of each called base, where the file has qualities. A base that the file does not call has 0."""
    if reads.qualities is None:
        return None
    found = np.zeros(len(inserts.called.values), np.uint8)
    if reads.base_flows is None:
        _spelt_qualities(inserts, reads.qualities, found)
    else:
        _flow_qualities(inserts, reads.base_flows, reads.qualities, found)
    return Ragged(found, inserts.called.offsets)
