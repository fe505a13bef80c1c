"""Inserts sequenced in flows, with noise, and written as SFF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import CODES
from flatengine.core.files import whole_output
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Layout
from flatengine.reads.flow_space import ROCHE_ORDER, call_bases, platform_of, repeat_order, to_flows
from flatengine.reads.flowgrams.sff import COMMON_HEADER, MAGIC, READ_HEADER
from flatengine.reads.flows import MAX_VALUE, FlowEvidence, FlowReads, FlowRun, called_lengths
from flatengine.simulator.inserts import Insert
from flatengine.simulator.sequences import random_bases

# The cloning linkers of 454 small-RNA libraries, and Roche's B adaptor after them.
SMALL_RNA_LAYOUT = Layout(
    key="TCAG",
    adapter5="ATCGTAGGCACCTGAAA",
    adapter3="CTGTAGGCACCATCAAT" + "CTGAGACACGCAACAGGGGATAGGCAAGGCACACAGGGGATAGG",
)
_QUALITY = 30  # Phred, of every base
# A positive flow's mean signal is the first plus the second for each base. From Vacic et al. 2008, §2.
_MEAN_INTERCEPT, _MEAN_SLOPE = 0.0186, 0.98956
_SD_INTERCEPT, _SD_SLOPE = 0.085, 0.055  # and so is its standard deviation. A guess.
_NEGATIVE_MEDIAN, _NEGATIVE_LOG_SD = 0.16, 0.42  # of a negative flow's signal. A guess.


@dataclass(frozen=True)
class SimulatedFlows:
    reads: FlowReads  # read `i` holds insert `i`
    lengths: NDArray[np.int64]  # the true run lengths, [read, flow]
    barcodes: NDArray[np.int64]  # each read's index into the layout's barcodes
    called: list[str]  # each insert as rounding calls it, perfectly trimmed


def _lengths(sequences: Sequence[str], order: str) -> NDArray[np.int64]:
    letters = Ragged.from_strings(sequences)
    flows = to_flows(Ragged(CODES[letters.values], letters.offsets), order, len(order))
    lengths = np.zeros((len(sequences), len(order)), np.int64)
    lengths[np.arange(len(order)) < flows.lengths[:, None]] = flows.values // 100
    return lengths


def draw_signals(lengths: NDArray[np.int64], noise: float, rng: np.random.Generator) -> NDArray[np.uint16]:
    """Signals in hundredths of a base: log-normal in negative flows, else normal and wider for longer runs.

    The model is that of Vacic et al. 2008, §2. `noise` scales the standard deviations; 1 is meant to be a GS20's.
    """
    deviates = noise * rng.standard_normal(lengths.shape)
    positive = _MEAN_INTERCEPT + _MEAN_SLOPE * lengths + (_SD_INTERCEPT + _SD_SLOPE * lengths) * deviates
    signals = np.where(lengths > 0, positive, _NEGATIVE_MEDIAN * np.exp(_NEGATIVE_LOG_SD * deviates))
    return np.rint(100 * signals).clip(0, MAX_VALUE).astype(np.uint16)


def simulate_flows(
    inserts: Sequence[Insert | str],
    layout: Layout = SMALL_RNA_LAYOUT,
    order: str = ROCHE_ORDER,
    flows: int = 168,
    noise: float = 1.0,
    seed: int = 1,
    offsets: Sequence[tuple[int, int, float]] = (),
) -> SimulatedFlows:
    """Each insert gets a barcode at random. The reads are named simulated_0, simulated_1 and so on.

    An offset is a read, a base of its insert (both from 0), and what is added to the signal of that base's flow.
    """
    rng = np.random.default_rng(seed)
    order = repeat_order(order, flows)
    count = len(inserts)
    prefixes = layout.prefixes
    barcodes = rng.integers(len(prefixes), size=count)
    before = [prefixes[barcode] + random_bases(layout.random5, rng) for barcode in barcodes]
    sequences = [insert if isinstance(insert, str) else insert.sequence for insert in inserts]
    through = [prefix + sequence for prefix, sequence in zip(before, sequences, strict=True)]
    lengths = _lengths([start + random_bases(layout.random3, rng) + layout.adapter3 for start in through], order)
    signals = draw_signals(lengths, noise, rng)
    for read, base, offset in offsets:
        if (flow := lengths[read].cumsum().searchsorted(len(before[read]) + base, "right")) < flows:
            signals[read, flow] = np.clip(int(signals[read, flow]) + round(100 * offset), 0, MAX_VALUE)

    own = _lengths(through, order) - _lengths(before, order)
    within = np.maximum.accumulate(own > 0, axis=1) & np.maximum.accumulate(own[:, ::-1] > 0, axis=1)[:, ::-1]
    called = (own + called_lengths(signals) - lengths).clip(0) * within
    reads = FlowReads(
        FlowRun(platform_of(order), FlowEvidence.SIGNALS, order, layout.key),
        Ragged.from_strings(f"simulated_{number}" for number in range(count)),
        Ragged(signals.reshape(-1), np.arange(count + 1) * flows),
        counts=np.ones(count, np.int32),
        good_flows=np.full(count, flows, np.int32),
    )
    return SimulatedFlows(reads, lengths, barcodes, [call_bases(row, order) for row in called])


def _padded(data: bytes) -> bytes:
    return data.ljust(len(data) + -len(data) % 8, b"\0")


def _sff_record(reads: FlowReads, number: int) -> bytes:
    name, signals = reads.names.row(number).tobytes(), reads.values.row(number)
    calls = called_lengths(signals)
    bases = call_bases(calls, reads.run.order).encode()
    steps = np.diff(np.arange(1, len(calls) + 1).repeat(calls), prepend=0).astype(np.uint8)
    clip = calls[: reads.good_flows[number]].sum() if reads.good_flows[number] < len(calls) else 0
    header_length = READ_HEADER.size + len(_padded(name))
    header = READ_HEADER.pack(header_length, len(name), len(bases), len(reads.run.key) + 1, clip, 0, 0)
    data = signals.astype(">u2").tobytes() + steps.tobytes() + bases + bytes([_QUALITY]) * len(bases)
    return header + _padded(name) + _padded(data)


def write_sff(path: Path, reads: FlowReads) -> None:
    """Every read must have a signal for each flow of the order."""
    order, key = reads.run.order.encode(), reads.run.key.encode()
    length = len(_padded(bytes(COMMON_HEADER.size) + order + key))
    header = COMMON_HEADER.pack(MAGIC, 0, 0, len(reads), length, len(key), len(order), 1) + order + key
    with whole_output(path) as draft, draft.open("wb") as file:
        file.write(_padded(header))
        file.writelines(_sff_record(reads, number) for number in range(len(reads)))
