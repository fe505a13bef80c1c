"""The key and flow order that a header declares, checked against the first reads."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.reads.flow_space import KNOWN_ORDERS, platform_of, repeat_order
from flatengine.reads.flows import FlowEvidence, FlowRun

CHECKED_READS = 200
_AGREEMENT = 0.9  # the share of called bases that must fit a flow order; a wrong order fits far fewer


@dataclass(frozen=True)
class CalledRead:
    bases: NDArray[np.uint8]  # codes
    flows: NDArray[np.int64]  # of each base, from 0


def _votes(reads: list[CalledRead], flows: int) -> NDArray[np.int64]:
    """How often each base is called in each flow."""
    votes = np.zeros((flows, UNKNOWN + 1), np.int64)
    for read in reads:
        inside = (read.flows >= 0) & (read.flows < flows)
        votes[read.flows[inside], read.bases[inside]] += 1
    return votes[:, :UNKNOWN]


def _true_order(declared: str, votes: NDArray[np.int64]) -> str:
    flows = len(declared)
    for order in (declared, *(repeat_order(cycle, flows) for cycle in KNOWN_ORDERS)):
        if votes[np.arange(flows), encode(order)].sum() >= _AGREEMENT * votes.sum():
            return order
    if votes.max(1).sum() < _AGREEMENT * votes.sum():
        return declared
    # The shortest cycle that explains the calls also fills the flows that no read used.
    for period in range(4, flows):
        folded = np.pad(votes, ((0, -flows % period), (0, 0))).reshape(-1, period, UNKNOWN).sum(0)
        if period <= flows // 2 and folded.max(1).sum() >= 0.999 * votes.max(1).sum() and folded.any(1).all():
            return repeat_order(decode(folded.argmax(1)), flows)
    return decode(np.where(votes.any(1), votes.argmax(1), encode(declared)))


def _true_key(declared: str, reads: list[CalledRead]) -> str:
    starts = Counter(decode(read.bases[: len(declared)]) for read in reads if len(read.bases) >= len(declared))
    for start, count in starts.most_common(1):
        if count > max(1, len(reads) / 2, 10 * starts[declared]) and "N" not in start:
            return start
    return declared


def checked_run(order: str, key: str, reads: list[CalledRead]) -> tuple[FlowRun, list[str]]:
    """The run as the reads show it, and a note on each correction."""
    true_order, true_key = _true_order(order, _votes(reads, len(order))), _true_key(key, reads)
    notes = []
    if true_order != order:
        notes.append(
            f"The header gives the flow order {order[:32]}…, but the reads were called in {true_order[:32]}…, "
            "which was used instead."
        )
    if true_key != key:
        notes.append(f"The header gives the key {key}, but the reads start with {true_key}, which was used instead.")
    return FlowRun(platform_of(true_order), FlowEvidence.SIGNALS, true_order, true_key), notes
