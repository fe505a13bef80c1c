"""Flow orders, and the way from bases to flows and back."""

import re

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.errors import FlatError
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


def repeat_order(cycle: str, flows: int) -> str:
    return (cycle * (flows // len(cycle) + 1))[:flows]


def typed_order(text: str) -> str:
    """A flow order as a user gave it."""
    order = re.sub(r"[\s,]", "", text).upper()
    if set(order) != set("ACGT"):
        raise FlatError(f"The flow order {text!r} must hold each of A, C, G and T, and nothing else.")
    return order


def platform_of(order: str) -> str:
    """For files that do not name their platform."""
    is_roche = order in repeat_order(ROCHE_ORDER, len(order) + 4) or ACYCLIC_ORDER.startswith(order[:500])
    return "454" if is_roche else "Ion Torrent"


def likely_order(signals: Ragged, flows: int) -> str:
    """The known order that fits best. A base cannot be taken up if it was last flowed in vain with nothing since."""
    called = np.flatnonzero(signals.values >= 50)
    rows = signals.offsets.searchsorted(called, "right") - 1
    places = called - signals.offsets[rows]
    follows = rows[1:] == rows[:-1]
    earlier, later = places[:-1][follows], places[1:][follows]

    def conflicts(order: str) -> float:
        last_flowed = np.array([order.rfind(base, 0, flow) for flow, base in enumerate(order)])
        return np.count_nonzero(last_flowed[later] >= earlier) * (0.5 if order == orders[0] else 1)

    orders = [repeat_order(cycle, flows) for cycle in KNOWN_ORDERS]
    return min(orders, key=conflicts)


@kernel
def _flow(sequences: Ragged, order: NDArray[np.uint8], limit: int, flows: Ragged) -> None:
    codes, values = sequences.values, flows.values
    end = 0
    for row in range(len(sequences.offsets) - 1):
        place, last = sequences.offsets[row], sequences.offsets[row + 1]
        stop, phase, uncalled = end + limit, 0, 0
        while place < last and end < stop:
            value = 0
            if codes[place] == UNKNOWN:
                value, uncalled = UNCALLED, (uncalled + 1) % 4
                place += uncalled == 0
            else:
                while place < last and codes[place] == order[phase]:
                    value += 100
                    place += 1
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
    room = int(np.minimum(sequences.lengths * wait, limit).sum())
    flows = Ragged(np.empty(room, np.uint16), np.zeros(sequences.rows + 1, np.int64))
    _flow(sequences, encode(order), limit, flows)
    return Ragged(flows.values[: flows.offsets[-1]], flows.offsets)


def run_lengths(sequence: str, order: str) -> NDArray[np.int64]:
    """The bases that one sequence takes up in each flow, up to that of its last base."""
    return to_flows(Ragged(encode(sequence), np.array([0, len(sequence)])), order).values.astype(np.int64) // 100


def call_bases(lengths: NDArray[np.integer], order: str) -> str:
    """The sequence of one read's run lengths."""
    return np.frombuffer(order.encode(), np.uint8)[: len(lengths)].repeat(lengths).tobytes().decode()
