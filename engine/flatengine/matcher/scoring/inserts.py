"""Base calling: the inserts of a batch of reads, with the bases that rounding their signals gives.

A positive flow is *impossible* if the same base was flowed since the last positive flow, which would have incorporated
it then. No sequence gives such a flowgram, so the base call has an N there (Vacic et al. 2008, §2).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import NO_QUALITY
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import copy_bytes, inlined, kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

# A positive flow f is impossible if the last positive flow is at or before `earlier[f]`.
NO_FLOW = -2  # before every flow: as `earlier`, the base has not been flowed yet
ANY_FLOW = 1 << 20  # after every flow: as the last positive flow, there has been none, so any base may come next


class Inserts(NamedTuple):
    reads: Ragged  # of flow values
    order: NDArray[np.uint8]  # the base code of each flow
    earlier: NDArray[np.int32]  # for each flow, the previous one of the same base
    bounds: NDArray[Any]  # of libprep.trimming.INSERT, one for each read
    called: Ragged  # base codes
    called_flows: NDArray[np.int16]  # the flow of each called base

    def complemented(self) -> "Inserts":
        """Decoys: complemented but not reversed, they keep the reads' lengths, signals and runs, but have no origin."""
        called = np.where(self.called.values == UNKNOWN, self.called.values, 3 - self.called.values)
        return self._replace(order=3 - self.order, called=Ragged(called, self.called.offsets))


@inlined
def shared_bases(bounds: Any, flow: int) -> int:
    """How many of a flow's bases are an adapter's, where the insert begins or ends within the flow's run."""
    return bounds.shared5 * (flow == bounds.first) + bounds.shared3 * (flow == bounds.last)


@kernel
def _call(inserts: Inserts, calls: NDArray[np.uint8]) -> int:
    """Fill in `called` and `called_flows`, and return how many reads they had room for. `calls` is by flow value."""
    bases, flows = inserts.called.values, inserts.called_flows
    size = 0
    for read in range(len(inserts.bounds)):
        bounds = inserts.bounds[read]
        values = inserts.reads.values[inserts.reads.offsets[read] :]
        last_positive = bounds.first if bounds.shared5 else ANY_FLOW
        for flow in range(bounds.first, bounds.last + 1):
            shared = shared_bases(bounds, flow)
            length = max(calls[values[flow]] - shared, 0)
            base = inserts.order[flow]
            if size + length + (flow - bounds.first) + 4 > len(bases):
                return read
            is_positive = length + shared > 0
            if is_positive & (last_positive <= inserts.earlier[flow]):
                # The flow is impossible: an N stands for each cycle of four negative flows before it, one at least.
                for _ in range(max(1, (flow - last_positive - 1) // 4)):
                    bases[size], flows[size] = UNKNOWN, flow - 1
                    size += 1
            # Writing two bases in any case spares most flows a branch.
            bases[size] = bases[size + 1] = base
            flows[size] = flows[size + 1] = flow
            for extra in range(2, length):
                bases[size + extra], flows[size + extra] = base, flow
            size += length
            last_positive = flow if is_positive else last_positive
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
def _qualities_by_position(inserts: Inserts, given: Ragged, found: NDArray[np.uint8]) -> None:
    """For flows that were made from the file's bases: the insert is a slice of those, located by its last base."""
    offsets = inserts.called.offsets
    for read in range(len(inserts.bounds)):
        own = found[offsets[read] : offsets[read + 1]]
        if not len(own):
            continue
        values = inserts.reads.values[inserts.reads.offsets[read] :]
        last = inserts.called_flows[offsets[read + 1] - 1]
        hundredths = 0
        for flow in range(last + 1):
            hundredths += values[flow]  # the four flows of an N add up to one base
        end = hundredths // 100 - inserts.bounds[read].shared3 * (last == inserts.bounds[read].last)
        qualities = given.values[given.offsets[read] : given.offsets[read + 1]]
        copy_bytes(own, qualities[max(end - len(own), 0) :])


@inlined
def _count_of(flow: int, flows: NDArray[np.int16]) -> int:
    """How many times `flow` is repeated at the start of `flows`."""
    count = 0
    while count < len(flows) and flows[count] == flow:
        count += 1
    return count


@kernel
def _qualities_by_flow(inserts: Inserts, base_flows: Ragged, given: Ragged, found: NDArray[np.uint8]) -> None:
    """The nth base called in a flow gets the quality of the file's nth base in that flow, or else of its last there."""
    offsets = inserts.called.offsets
    for read in range(len(inserts.bounds)):
        bounds = inserts.bounds[read]
        base, end = given.offsets[read], given.offsets[read + 1]  # the file's bases that are left
        previous_flow = NO_FLOW
        for position in range(offsets[read], offsets[read + 1]):
            flow = inserts.called_flows[position]
            steps = 1
            if flow != previous_flow:
                while base < end and base_flows.values[base] < flow:
                    base += 1
                steps = 0
                if flow == bounds.first:  # an SFF file has the bases before the insert too, and a BAM record has not
                    own = _count_of(flow, inserts.called_flows[position : offsets[read + 1]])
                    steps = min(max(_count_of(flow, base_flows.values[base:end]) - own, 0), bounds.shared5)
            while steps and base + 1 < end and base_flows.values[base + 1] == flow:
                base += 1
                steps -= 1
            if base < end and (base_flows.values[base] == flow or given.values[base] == NO_QUALITY):
                found[position] = given.values[base]
            previous_flow = flow


def called_qualities(reads: FlowReads, inserts: Inserts) -> Ragged | None:
    """The Phred value of each called base, where the file has qualities. A base that the file does not call has 0."""
    if reads.qualities is None:
        return None
    found = np.zeros(len(inserts.called.values), np.uint8)
    if reads.base_flows is None:
        _qualities_by_position(inserts, reads.qualities, found)
    else:
        _qualities_by_flow(inserts, reads.base_flows, reads.qualities, found)
    return Ragged(found, inserts.called.offsets)
