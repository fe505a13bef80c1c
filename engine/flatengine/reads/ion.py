"""Ion Torrent signals from BAM records: `FZ` as it is, and `ZM` corrected for phasing.

The copies of a template drift out of step: some miss an incorporation (incomplete extension), and some run ahead on
nucleotide left from earlier flows (carry-forward). Given the bases, that model predicts each flow's signal. The
corrected signal is the called length plus what the prediction leaves unexplained, divided by the share of copies
that are still in step. Where the record has no bases (key, barcode, adapter), they are called along the way.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.bases import encode
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.core.spans import gather
from flatengine.reads.flows import MAX_VALUE, FlowRun
from flatengine.reads.ion_calls import lay_out, settle_calls

_ZM_UNIT = 256  # the signal of one base
_MAX_RATE = 0.1  # real rates are under 0.02
_NEGLIGIBLE = 1e-4  # a share of the copies
_MIN_SHARE = 0.25  # of copies in step; dividing by less would blow up the noise


@inlined
def _incorporate(
    copies: FloatArray, first: int, last: int, extending: FloatArray, length: int, predicted: FloatArray
) -> tuple[int, int]:
    """Move the copies on by one homopolymer. `copies[first:last]` is the share that finished the last in each flow."""
    waiting, flow = 0.0, first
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
def _correct(
    signals: Ragged,
    called: Ragged,
    order: ByteArray,
    firsts: IntArray,
    lasts: IntArray,
    rates: FloatArray,
    scratch: FloatArray,
) -> None:
    """Turn `signals` from ZM's unit into corrected hundredths. Calls are trusted between `firsts` and `lasts`."""
    for row in range(len(firsts)):
        start, stop = signals.offsets[row], signals.offsets[row + 1]
        observed, lengths, flows = signals.values[start:stop], called.values[start:stop], stop - start
        copies, predicted, shares = scratch[4], scratch[5][:flows], scratch[6]
        for flow in range(flows):
            copies[flow], predicted[flow] = flow == 0, 0
            for base in range(4):
                carried = rates[row, 0] * scratch[base, flow - 1] if flow else 0.0
                scratch[base, flow] = 1 - rates[row, 1] if order[flow] == base else carried
        first, last, share, passed = 0, 1, 1.0, 0  # `passed` has a bit for each base flowed since the last call
        for flow in range(flows):
            length, is_passed = int64(lengths[flow]), passed >> order[flow] & 1
            if not is_passed and not firsts[row] < flow < lasts[row]:
                length = max(length, int64((observed[flow] / _ZM_UNIT - predicted[flow]) / share + 0.5))
            if length:
                if is_passed:  # the calls made here lack a base, so the model is put back in step
                    for other in range(first, last):
                        copies[other] = 0
                    copies[flow], first, last = 1, flow, flow + 1
                first, last = _incorporate(copies, first, last, scratch[order[flow]], length, predicted)
                share, passed = max(copies[flow], _MIN_SHARE), 0
            passed |= 1 << order[flow]
            lengths[flow], shares[flow] = length, share
        for flow in range(flows):
            signal = lengths[flow] + (observed[flow] / _ZM_UNIT - predicted[flow]) / shares[flow]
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
    tags, order = Tags(records, "ZM", "FZ", "ZP"), encode(run.order)
    starts, counts = tags.array_spans("ZM", "s") if raw else tags.array_spans("FZ", "S")
    signals = gather(records.rows.values, starts, np.minimum(counts, len(order)), np.int16 if raw else np.uint16)
    calls = lay_out(records, run, signals.offsets)
    if raw:
        lengths = Ragged(calls.lengths.values.copy(), signals.offsets)
        _correct(signals, lengths, order, calls.firsts, calls.lasts, _rates(tags), np.empty((7, len(order))))
    values = Ragged(np.minimum(signals.values.view(np.uint16), MAX_VALUE), signals.offsets)
    return values, calls.base_flows, settle_calls(values, order, calls)
