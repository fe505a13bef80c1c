"""The log-odds matrix: what it costs to read each flow value as each run length.

A cost is the log-likelihood lost against the value's likeliest length, in whole 1/NAT of a nat, so sums are exact.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64
from flatengine.reads.flows import MAX_VALUE, FlowEvidence, called_lengths
from flatengine.reads.probabilities import VALUE_COUNT, log_probabilities
from flatengine.signals.model import SignalModel

NAT = 32
IMPOSSIBLE = 100 * NAT
LENGTH_SLOTS = 8  # the lengths kept for each value, from `shortest_length` on
_SHORTER_SLOTS = 3  # those below the called length
_BANDS = 10
_NO_EVIDENCE = 13.0  # nats for each base: without signals, a run of another length is just a gap for the seeded search


class Costs(NamedTuple):
    table: NDArray[np.int16]  # [value, base, length slot]
    calls: NDArray[np.uint8]  # [value]: the length that a base caller would report
    likeliest: NDArray[np.uint8]  # [value, base]
    margins: NDArray[np.int16]  # [value, base]: the cost of the runner-up

    def complemented(self) -> "Costs":
        return self._replace(
            table=self.table[:, ::-1].copy(),
            likeliest=self.likeliest[:, ::-1].copy(),
            margins=self.margins[:, ::-1].copy(),
        )


@inlined
def shortest_length(costs: Costs, value: int) -> int:
    return max(int64(costs.calls[value]) - _SHORTER_SLOTS, 0)


@inlined
def cost_of(costs: Costs, value: int, base: int, length: int) -> int:
    slot = np.uint64(length - shortest_length(costs, value))
    return int64(costs.table[value, base, slot]) if slot < LENGTH_SLOTS else IMPOSSIBLE


def slot_lengths(calls: NDArray[Any]) -> NDArray[np.int64]:
    """[call, slot]: the length that each slot of the table stands for."""
    return np.maximum(calls.astype(np.int64) - _SHORTER_SLOTS, 0)[:, None] + np.arange(LENGTH_SLOTS)


def _log_likelihoods(
    evidence: FlowEvidence,
    model: SignalModel,
    values: NDArray[np.int64],
    lengths: NDArray[np.int64],
    calls: NDArray[np.int64],
) -> NDArray[np.float64]:
    """[value, base, slot], up to a constant for each value."""
    if evidence is FlowEvidence.SIGNALS:
        # In bands, since the model works out every length for every value that it is given.
        bands = list(zip(np.array_split(lengths, _BANDS), np.array_split(values, _BANDS), strict=True))
        densities = [np.concatenate([model.density(base, *band) for band in bands]) for base in range(4)]
        return np.log(np.stack(densities, axis=1) + 1e-40)
    offsets = lengths - calls
    logs = -_NO_EVIDENCE * np.abs(offsets) if evidence is FlowEvidence.CALLS else log_probabilities(values, offsets)
    return np.repeat(logs[:, None], 4, axis=1)


@lru_cache(maxsize=8)
def cost_table(evidence: FlowEvidence, model: SignalModel) -> Costs:
    values = np.arange(VALUE_COUNT if evidence is FlowEvidence.PROBABILITIES else MAX_VALUE + 1)[:, None]
    calls = called_lengths(values, evidence)
    lengths = slot_lengths(calls[:, 0])
    logs = _log_likelihoods(evidence, model, values, lengths, calls)
    table = np.minimum(np.rint(NAT * (logs.max(2, keepdims=True) - logs)), IMPOSSIBLE).astype(np.int16)
    likeliest = (lengths[:, :1] + table.argmin(2)).astype(np.uint8)
    return Costs(table, calls[:, 0].astype(np.uint8), likeliest, np.sort(table)[:, :, 1].copy())
