"""Where an Ion Torrent record's bases lie among its flows.

Ion's base caller weighs neighbouring flows together, so its calls are right more often than rounding is. A signal
that would round to another length is moved to the edge of the called one, where both are about equally likely.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import CODES, UNKNOWN, encode
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names, concatenated
from flatengine.reads.flows import CLIP, MAX_VALUE, FlowRun

_PREFIXES = ("ZK", "ZT", "ZE")  # what the base caller cut after the read group's key, in that order
_MOST_MISFITS = 0.25  # of a read's flows; bases that lie at the wrong flows disagree with about half of the signals


class IonCalls(NamedTuple):
    lengths: Ragged  # of the run called in each flow, 0 outside the record's bases
    base_flows: Ragged
    firsts: IntArray  # the flows of the first and the last base of the insert
    lasts: IntArray
    shared: IntArray  # how many bases of the key, barcode or UMI are known to lie in the first flow
    starts: IntArray  # the flow in which the tags say that the insert begins
    adapter_starts: IntArray  # and that in which the 3' adapter does, or -1


@kernel
def _flows_of_bases(bases: Ragged, order: ByteArray, firsts: IntArray, flows: NDArray[np.int16]) -> None:
    """Each read's bases take their flows from `firsts` on. Those that find none get the number of flows."""
    for row in range(len(firsts)):
        flow = min(firsts[row], len(order))
        for place in range(bases.offsets[row], bases.offsets[row + 1]):
            while flow < len(order) and order[flow] != bases.values[place] and bases.values[place] != UNKNOWN:
                flow += 1
            flows[place] = flow


def _laid_out(bases: Ragged, order: ByteArray, firsts: IntArray) -> Ragged:
    flows = np.empty(len(bases.values), np.int16)
    _flows_of_bases(bases, order, firsts, flows)
    return Ragged(flows, bases.offsets)


@kernel
def _count_calls(bases: Ragged, insert_lengths: IntArray, prefix_flows: Ragged, calls: IonCalls) -> None:
    for row in range(len(insert_lengths)):
        lengths = calls.lengths.values[calls.lengths.offsets[row] : calls.lengths.offsets[row + 1]]
        start, first, last = bases.offsets[row], calls.firsts[row], -1
        for place in range(start, start + insert_lengths[row]):
            flow = calls.base_flows.values[place]
            if flow < len(lengths) and bases.values[place] != UNKNOWN:
                first, last = flow if last < 0 else first, flow
                lengths[flow] += 1
        for flow in prefix_flows.values[prefix_flows.offsets[row] : prefix_flows.offsets[row + 1]]:
            calls.shared[row] += flow == first and last >= 0
        calls.firsts[row], calls.lasts[row] = first, last
        if last >= 0:
            lengths[first] += calls.shared[row]


def _adapter_starts(tags: Tags) -> IntArray:
    starts, listed = tags.integers("ZG", -1), tags.arrays("ZC", "i")
    rows = np.flatnonzero((starts < 0) & (listed.lengths > 0))
    starts[rows] = listed.values[listed.offsets[rows]]
    return starts


def lay_out(records: Records, run: FlowRun, flow_offsets: IntArray) -> IonCalls:
    """The bases start at flow `ZF`, or without it after all that was cut before them. `ZA` may end the insert early."""
    tags, order, bases = Tags(records, "ZF", "ZA", "ZG", "ZC", *_PREFIXES), encode(run.order), records.bases()
    zeros = np.zeros(len(records), np.int64)
    key = Names(np.frombuffer(run.key.encode(), np.uint8).copy(), zeros, zeros + len(run.key))
    letters = concatenated(key, *map(tags.texts, _PREFIXES))
    prefix_flows = _laid_out(Ragged(CODES[letters.values], letters.offsets), order, zeros)
    prefix_ends = np.append(0, prefix_flows.values)[letters.offsets[1:]] * (letters.lengths > 0)
    firsts, insert_lengths = tags.integers("ZF"), tags.integers("ZA")
    firsts = np.where(firsts > 0, firsts, prefix_ends)
    lengths = Ragged(np.zeros(flow_offsets[-1], np.int16), flow_offsets)
    calls = IonCalls(
        lengths, _laid_out(bases, order, firsts), firsts.copy(), zeros.copy(), zeros, firsts, _adapter_starts(tags)
    )
    insert_lengths = np.where(insert_lengths > 0, np.minimum(insert_lengths, bases.lengths), bases.lengths)
    _count_calls(bases, insert_lengths, prefix_flows, calls)
    return calls


@inlined
def _rounded(value: int) -> int:
    return (int64(value) + 50) // 100


@kernel
def _settle(signals: Ragged, order: ByteArray, calls: IonCalls, clips: NDArray[Any]) -> None:
    for row in range(len(clips)):
        start, stop, clip = signals.offsets[row], signals.offsets[row + 1], clips[row]
        values, lengths = signals.values[start:stop], calls.lengths.values[start:stop]
        first, last, misfits = calls.firsts[row], calls.lasts[row], 0
        for flow in range(first + 1, last):
            misfits += _rounded(values[flow]) != lengths[flow]
        if last < 0 or misfits > 1 + _MOST_MISFITS * (last - first):
            # A later program has cut or removed the bases, so only the flows that the tags name are known.
            adapter = calls.adapter_starts[row]
            clip.first, clip.last = (
                min(calls.starts[row], len(values)),
                (adapter if 0 <= adapter < len(values) else len(values)) - 1,
            )
            continue
        for flow in range(first, last + 1):
            # The outer runs may go on in bases that were cut.
            is_open = flow == last or (flow == first and not calls.shared[row])
            called = 100 * int64(lengths[flow])
            values[flow] = min(max(values[flow], called - 50), MAX_VALUE if is_open else called + 49, MAX_VALUE)
        clip.first, clip.last, clip.has_adapter = first, last, calls.adapter_starts[row] >= last
        clip.shared3 = max(_rounded(values[last]) - lengths[last], 0)
        clip.shared5 = calls.shared[row] + max(_rounded(values[first]) - lengths[first], 0) * (first < last)
        # The empty flows before the first base belong to the insert, since one of them may hide a base.
        before = first - 1
        while before >= 0 and order[before] != order[first] and not clip.shared5:
            if _rounded(values[before]):
                clip.first, clip.shared5 = before, _rounded(values[before])
            before -= 1


def settle_calls(signals: Ragged, order: ByteArray, calls: IonCalls) -> NDArray[Any]:
    """Make the signals round to the record's bases, and return the CLIP that holds just those."""
    clips = np.zeros(signals.rows, CLIP)
    _settle(signals, order, calls, clips)
    return clips
