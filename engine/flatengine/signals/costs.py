"""The signal model as a table for kernels: the cost of each run length, given a flow's value.

    cost(length) = NAT (max_l log P(value | l) − log P(value | length))

That is the log-likelihood lost against the value's likeliest length. It is rounded to an integer, so sums are exact.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64
from flatengine.reads.flows import MAX_VALUE, FlowEvidence, called_lengths
from flatengine.reads.probabilities import VALUE_COUNT, log_probabilities
from flatengine.signals.model import SignalModel

NAT = 32  # units of cost in one nat: rounding then moves a flow's likelihood by under 2%. A guess.
IMPOSSIBLE = 100 * NAT  # the greatest cost, and that of any length outside the table; it is beyond every budget
LENGTHS_PER_VALUE = 8  # the run lengths that the table has for each value, from `shortest_length` on. A guess.
_SHORTER_LENGTHS = 3  # how many of them are below the called length. A guess.
# Nats for each base by which a run differs from its call, in reads without signals. It is beyond the short search's
# default depth, which leaves such a difference to the seeded search, as a gap. A guess.
_BASE_CALL_COST = 13.0
_MIN_PROBABILITY = 1e-40  # keeps the logarithm finite
_BANDS = 10


class Costs(NamedTuple):
    table: NDArray[np.int16]  # [value, base, length slot]
    calls: NDArray[np.uint8]  # [value]: the length that a base caller would report
    likeliest: NDArray[np.uint8]  # [value, base]: the length of maximum likelihood
    margins: NDArray[np.int16]  # [value, base]: the cost of the second likeliest length

    def complemented(self) -> "Costs":
        """For decoys, in which each flow's base is replaced by its complement."""
        return self._replace(
            table=self.table[:, ::-1].copy(),
            likeliest=self.likeliest[:, ::-1].copy(),
            margins=self.margins[:, ::-1].copy(),
        )


@inlined
def shortest_length(costs: Costs, value: int) -> int:
    return max(int64(costs.calls[value]) - _SHORTER_LENGTHS, 0)


@inlined
def cost_of(costs: Costs, value: int, base: int, length: int) -> int:
    slot = np.uint64(length - shortest_length(costs, value))
    return int64(costs.table[value, base, slot]) if slot < LENGTHS_PER_VALUE else IMPOSSIBLE


def slot_lengths(calls: NDArray[Any]) -> NDArray[np.int64]:
    """[call, slot]: the length that each slot of the table stands for."""
    return np.maximum(calls.astype(np.int64) - _SHORTER_LENGTHS, 0)[:, None] + np.arange(LENGTHS_PER_VALUE)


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
        return np.log(np.stack(densities, axis=1) + _MIN_PROBABILITY)
    offsets = lengths - calls
    logs = -_BASE_CALL_COST * np.abs(offsets) if evidence is FlowEvidence.CALLS else log_probabilities(values, offsets)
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
