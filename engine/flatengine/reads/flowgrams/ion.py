"""Ion Torrent signals from BAM records: `FZ` as it is, and `ZM` corrected for phasing.

1. The record's bases are laid out among the flows (`_lay_out`).
2. `ZM` is corrected with the CAFIE model (`_correct`). The copies of a template drift out of phase: some miss an
   incorporation (incomplete extension), and some run ahead on nucleotide left from earlier flows (carry-forward).
   Given the bases, the model predicts each flow's signal, and

       corrected = called length + (observed - predicted) / fraction of the copies in phase

   Where the record has no bases (key, barcode, adapter), they are called along the way.
3. The signals are reconciled with the record's bases (`_reconcile`). Ion's base caller weighs neighbouring flows
   together, so it is right more often than rounding is. A signal that would round to another length is moved to the
   edge of the called one, where both are about equally likely.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.bases import CODES, UNKNOWN, encode
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names, concatenated
from flatengine.core.spans import gather
from flatengine.reads.flows import CLIP, MAX_VALUE, FlowRun

_PREFIXES = ("ZK", "ZT", "ZE")  # what the base caller trimmed after the read group's key, in that order
# The fraction of a read's flows whose signals may disagree with its bases. A guess: half do if the bases are misplaced.
_MAX_MISFITS = 0.25

_ZM_UNIT = 256  # the signal of one base. From Torrent Suite, which writes the tag.
_MAX_RATE = 0.1  # per flow, of carry-forward or incomplete extension. A guess: real rates are under 0.02.
_NEGLIGIBLE = 1e-4  # the fraction of the copies below which they are no longer followed. A guess.
_MIN_IN_PHASE = 0.25  # a floor on the fraction of copies in phase. A guess: dividing by less would blow up the noise.
_CARRY_FORWARD, _INCOMPLETE = range(2)  # the rates, as `ZP` orders them


class _Calls(NamedTuple):
    lengths: Ragged  # of the run called in each flow, 0 outside the record's bases
    base_flows: Ragged
    firsts: IntArray  # the flows of the first and the last base of the insert
    lasts: IntArray
    shared: IntArray  # how many bases of the key, barcode or UMI are known to lie in the first flow
    starts: IntArray  # the flow in which the tags say that the insert begins
    adapter_starts: IntArray  # and that in which the 3' adapter does, or -1


class _PhasingScratch(NamedTuple):
    """By flow, for the read in hand."""

    extending: FloatArray  # [base, flow]: the fraction of the copies waiting for that base that incorporate it
    copies: FloatArray  # the fraction of the copies that finished the latest homopolymer in this flow
    predicted: FloatArray  # the signal, in bases
    in_phase: FloatArray  # the fraction of the copies

    @classmethod
    def empty(cls, flows: int) -> "_PhasingScratch":
        return cls(np.empty((4, flows)), np.empty(flows), np.empty(flows), np.empty(flows))


@kernel
def _flows_of_bases(bases: Ragged, order: ByteArray, firsts: IntArray, flows: NDArray[np.int16]) -> None:
    """Each read's bases take their flows from `firsts` on. Those that find none get the number of flows."""
    for row in range(len(firsts)):
        flow = min(firsts[row], len(order))
        for base in range(bases.offsets[row], bases.offsets[row + 1]):
            while flow < len(order) and order[flow] != bases.values[base] and bases.values[base] != UNKNOWN:
                flow += 1
            flows[base] = flow


def _laid_out(bases: Ragged, order: ByteArray, firsts: IntArray) -> Ragged:
    flows = np.empty(len(bases.values), np.int16)
    _flows_of_bases(bases, order, firsts, flows)
    return Ragged(flows, bases.offsets)


@kernel
def _count_calls(bases: Ragged, insert_lengths: IntArray, prefix_flows: Ragged, calls: _Calls) -> None:
    """Fill in `lengths`, `firsts`, `lasts` and `shared`. A read with no base in any flow gets a last flow of -1."""
    for row in range(len(insert_lengths)):
        lengths = calls.lengths.values[calls.lengths.offsets[row] : calls.lengths.offsets[row + 1]]
        start = bases.offsets[row]
        first, last = calls.firsts[row], -1
        for base in range(start, start + insert_lengths[row]):
            flow = calls.base_flows.values[base]
            if flow < len(lengths) and bases.values[base] != UNKNOWN:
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


def _lay_out(records: Records, run: FlowRun, flow_offsets: IntArray) -> _Calls:
    """The bases start at flow `ZF`, or without it after what was trimmed before them. `ZA` may end the insert early."""
    tags = Tags(records, "ZF", "ZA", "ZG", "ZC", *_PREFIXES)
    order = encode(run.order)
    bases = records.bases()
    zeros = np.zeros(len(records), np.int64)
    key = Names(np.frombuffer(run.key.encode(), np.uint8).copy(), zeros, zeros + len(run.key))
    letters = concatenated(key, *map(tags.texts, _PREFIXES))
    prefix_flows = _laid_out(Ragged(CODES[letters.values], letters.offsets), order, zeros)
    prefix_ends = np.append(0, prefix_flows.values)[letters.offsets[1:]] * (letters.lengths > 0)
    firsts, insert_lengths = tags.integers("ZF"), tags.integers("ZA")
    firsts = np.where(firsts > 0, firsts, prefix_ends)
    calls = _Calls(
        lengths=Ragged(np.zeros(flow_offsets[-1], np.int16), flow_offsets),
        base_flows=_laid_out(bases, order, firsts),
        firsts=firsts.copy(),
        lasts=zeros.copy(),
        shared=zeros,
        starts=firsts,
        adapter_starts=_adapter_starts(tags),
    )
    insert_lengths = np.where(insert_lengths > 0, np.minimum(insert_lengths, bases.lengths), bases.lengths)
    _count_calls(bases, insert_lengths, prefix_flows, calls)
    return calls


@inlined
def _rounded(value: int) -> int:
    return (int64(value) + 50) // 100


@kernel
def _reconcile_rows(signals: Ragged, order: ByteArray, calls: _Calls, clips: NDArray[Any]) -> None:
    for row in range(len(clips)):
        start, stop = signals.offsets[row], signals.offsets[row + 1]
        clip = clips[row]
        values, lengths = signals.values[start:stop], calls.lengths.values[start:stop]
        first, last = calls.firsts[row], calls.lasts[row]
        misfits = 0
        for flow in range(first + 1, last):
            misfits += _rounded(values[flow]) != lengths[flow]
        if last < 0 or misfits > 1 + _MAX_MISFITS * (last - first):
            # A later program has trimmed or removed the bases, so only the flows that the tags name are known.
            adapter = calls.adapter_starts[row]
            clip.first = min(calls.starts[row], len(values))
            clip.last = (adapter if 0 <= adapter < len(values) else len(values)) - 1
            continue
        for flow in range(first, last + 1):
            # The outer runs may go on in bases that were trimmed.
            is_open = flow == last or (flow == first and not calls.shared[row])
            called = 100 * int64(lengths[flow])
            values[flow] = min(max(values[flow], called - 50), MAX_VALUE if is_open else called + 49, MAX_VALUE)
        clip.first, clip.last = first, last
        clip.has_adapter = calls.adapter_starts[row] >= last
        clip.shared3 = max(_rounded(values[last]) - lengths[last], 0)
        clip.shared5 = calls.shared[row] + max(_rounded(values[first]) - lengths[first], 0) * (first < last)
        # The empty flows before the first base belong to the insert, since one of them may hide a base.
        before = first - 1
        while before >= 0 and order[before] != order[first] and not clip.shared5:
            if _rounded(values[before]):
                clip.first, clip.shared5 = before, _rounded(values[before])
            before -= 1


def _reconcile(signals: Ragged, order: ByteArray, calls: _Calls) -> NDArray[Any]:
    """Make the signals round to the record's bases, and return the CLIP that holds just those."""
    clips = np.zeros(signals.rows, CLIP)
    _reconcile_rows(signals, order, calls, clips)
    return clips


@inlined
def _incorporate(
    copies: FloatArray, first: int, last: int, extending: FloatArray, length: int, predicted: FloatArray
) -> tuple[int, int]:
    """Move the copies on by one homopolymer of `length` bases, and add their signal to `predicted`.

    The copies lie in `copies[first:last]`; the range that they then lie in is returned.
    """
    waiting = 0.0
    flow = first
    while flow < len(predicted) and (flow < last or waiting > _NEGLIGIBLE):
        at = np.uint64(flow)
        waiting += copies[at]
        copies[at] = waiting * extending[at]
        waiting *= 1 - extending[at]
        predicted[at] += length * copies[at]
        flow += 1
    while first < flow and copies[first] < _NEGLIGIBLE:
        first += 1
    return first, flow


@kernel
def _correct(signals: Ragged, order: ByteArray, calls: _Calls, rates: FloatArray, scratch: _PhasingScratch) -> None:
    """Turn `signals` from ZM's unit into corrected hundredths of a base. `rates` are as `_rates` gives them.

    The calls are trusted between their first and last flows. Those made outside are written into `calls.lengths`.
    """
    extending, copies, in_phase = scratch.extending, scratch.copies, scratch.in_phase
    for row in range(len(calls.firsts)):
        start, stop = signals.offsets[row], signals.offsets[row + 1]
        flows = stop - start
        observed, lengths = signals.values[start:stop], calls.lengths.values[start:stop]
        predicted = scratch.predicted[:flows]
        for flow in range(flows):
            copies[flow] = flow == 0
            predicted[flow] = 0
            for base in range(4):
                carried = rates[row, _CARRY_FORWARD] * extending[base, flow - 1] if flow else 0.0
                extending[base, flow] = 1 - rates[row, _INCOMPLETE] if order[flow] == base else carried
        first, last = 0, 1
        fraction = 1.0  # of the copies in phase
        passed = 0  # a bit for each base flowed since the last call
        for flow in range(flows):
            length = int64(lengths[flow])
            is_passed = passed >> order[flow] & 1
            if not is_passed and not calls.firsts[row] < flow < calls.lasts[row]:
                length = max(length, int64((observed[flow] / _ZM_UNIT - predicted[flow]) / fraction + 0.5))
            if length:
                if is_passed:  # the calls made here lack a base, so the model is put back in phase
                    for other in range(first, last):
                        copies[other] = 0
                    copies[flow] = 1
                    first, last = flow, flow + 1
                first, last = _incorporate(copies, first, last, extending[order[flow]], length, predicted)
                fraction = max(copies[flow], _MIN_IN_PHASE)
                passed = 0
            passed |= 1 << order[flow]
            lengths[flow] = length
            in_phase[flow] = fraction
        for flow in range(flows):
            signal = lengths[flow] + (observed[flow] / _ZM_UNIT - predicted[flow]) / in_phase[flow]
            observed[flow] = min(max(100 * signal + 0.5, 0.0), MAX_VALUE)


def _rates(tags: Tags) -> FloatArray:
    """[record, carry-forward or incomplete extension]. The signals are already normalised for droop."""
    given = tags.arrays("ZP", "f")
    rates = np.zeros((given.rows, 2))
    whole = given.lengths >= 2
    rates[whole] = np.nan_to_num(given.values)[given.offsets[:-1][whole, None] + np.arange(2)]
    return rates.clip(0, _MAX_RATE)


def ion_flows(records: Records, run: FlowRun, raw: bool) -> tuple[Ragged, Ragged, NDArray[Any]]:
    """Values, the flow of each base, and clips. `raw` says that the records have `ZM` rather than `FZ`."""
    tags = Tags(records, "ZM", "FZ", "ZP")
    order = encode(run.order)
    starts, counts = tags.array_spans("ZM", "s") if raw else tags.array_spans("FZ", "S")
    signals = gather(records.rows.values, starts, np.minimum(counts, len(order)), np.int16 if raw else np.uint16)
    calls = _lay_out(records, run, signals.offsets)
    if raw:
        lengths = Ragged(calls.lengths.values.copy(), signals.offsets)
        _correct(signals, order, calls._replace(lengths=lengths), _rates(tags), _PhasingScratch.empty(len(order)))
    values = Ragged(np.minimum(signals.values.view(np.uint16), MAX_VALUE), signals.offsets)
    return values, calls.base_flows, _reconcile(values, order, calls)
