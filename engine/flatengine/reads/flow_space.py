"""Flow orders, and flow-space encoding: from bases to run lengths and back. Vacic et al. 2008, §2 and §3."""

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.kernels import kernel
from flatengine.core.ragged import Ragged
from flatengine.reads.flows import MAX_FLOWS, MAX_VALUE, UNCALLED

ROCHE_ORDER = "TACG"
ION_ORDER = "TACGTACGTCTGAGCATCGATCGATGTACAGC"
_BLOCKS = {
    "a": "ATGTAGTCGAGCATCATCTGACGCAGTACGTGC",
    "b": "ATGATCTCAGTCAGCAGCTATGTCAGTGCATGC",
    "c": "AGTGACTGATCGTCATCAGCTAGCATCGACTGC",
    "d": "ATAGATCGCATGACGATCGCATATCGTCAGTGC",
}
# Pattern B of the GS FLX+, which has no period.
ACYCLIC_ORDER = "TACG" * 3 + "".join(map(_BLOCKS.__getitem__, "abcdabdcadbcacdbadcbcdbadbcabdacdabcbcdabacdcadbcabdcb"))
KNOWN_ORDERS = (ROCHE_ORDER, ION_ORDER, ACYCLIC_ORDER)
_POSITIVE_SIGNAL = 50  # hundredths of a base: from here on, a signal rounds to a base
# The weight of TACG's conflicts against another order's. A guess, which favours the commonest order.
_ROCHE_WEIGHT = 0.5


def repeat_order(cycle: str, flows: int) -> str:
    return (cycle * (flows // len(cycle) + 1))[:flows]


def platform_of(order: str) -> str:
    """For files that do not name their platform."""
    is_roche = order in repeat_order(ROCHE_ORDER, len(order) + 4) or ACYCLIC_ORDER.startswith(order[:500])
    return "454" if is_roche else "Ion Torrent"


def likely_order(signals: Ragged, flows: int) -> str:
    """The known order with the fewest conflicts.

    A conflict is a positive flow of a base that was already flowed at or after the read's last positive flow. That
    earlier flow would have incorporated it.
    """
    called = np.flatnonzero(signals.values >= _POSITIVE_SIGNAL)
    rows = signals.offsets.searchsorted(called, "right") - 1
    flow_numbers = called - signals.offsets[rows]
    follows = rows[1:] == rows[:-1]
    earlier, later = flow_numbers[:-1][follows], flow_numbers[1:][follows]

    def conflicts(order: str) -> float:
        last_flowed = np.array([order.rfind(base, 0, flow) for flow, base in enumerate(order)])
        return np.count_nonzero(last_flowed[later] >= earlier) * (_ROCHE_WEIGHT if order == orders[0] else 1)

    orders = [repeat_order(cycle, flows) for cycle in KNOWN_ORDERS]
    return min(orders, key=conflicts)


@kernel
def _flow(sequences: Ragged, order: NDArray[np.uint8], limit: int, flows: Ragged) -> None:
    """Fill `flows`, values and offsets, as `to_flows` describes them. `order` is one cycle, as codes."""
    codes, values = sequences.values, flows.values
    end = 0
    for row in range(len(sequences.offsets) - 1):
        base_index, last = sequences.offsets[row], sequences.offsets[row + 1]
        stop = end + limit
        phase = uncalled = 0
        while base_index < last and end < stop:
            value = 0
            if codes[base_index] == UNKNOWN:
                value = UNCALLED
                uncalled = (uncalled + 1) % 4
                base_index += uncalled == 0
            else:
                while base_index < last and codes[base_index] == order[phase]:
                    value += 100
                    base_index += 1
            values[end] = min(value, MAX_VALUE // 100 * 100)
            end += 1
            phase = phase + 1 if phase + 1 < len(order) else 0
        flows.offsets[row + 1] = end


def to_flows(sequences: Ragged, order: str, limit: int = MAX_FLOWS) -> Ragged:
    """Base codes as uint16 flows of 100 times the run length, in `order` repeated. An N is four flows of UNCALLED.

    A row ends at the flow of its last base, or after `limit` flows.
    """
    longest_wait = max(4, *(len(gap) + 1 for base in "ACGT" for gap in (order * 2).split(base)))
    wait = longest_wait if set(order) >= set("ACGT") else limit
    capacity = int(np.minimum(sequences.lengths * wait, limit).sum())
    flows = Ragged(np.empty(capacity, np.uint16), np.zeros(sequences.rows + 1, np.int64))
    _flow(sequences, encode(order), limit, flows)
    return Ragged(flows.values[: flows.offsets[-1]], flows.offsets)


def run_lengths(sequence: str, order: str) -> NDArray[np.int64]:
    """How many bases one sequence incorporates in each flow, up to that of its last base."""
    return to_flows(Ragged(encode(sequence), np.array([0, len(sequence)])), order).values.astype(np.int64) // 100


def call_bases(lengths: NDArray[np.integer], order: str) -> str:
    """The sequence of one read's run lengths."""
    return np.frombuffer(order.encode(), np.uint8)[: len(lengths)].repeat(lengths).tobytes().decode()
