"""Lookahead scoring: only the run lengths that can still reach the threshold are tried. Vacic et al. 2008, §5.

The paper drops a partial match once its score, with the best that the remaining flows could add, is below the
threshold. Costs are counted from each flow's best, so that rule reads: drop it once its cost is over a budget.

The paper prunes while it walks the suffix array. Here the pruning comes first, and lists the *candidate calls*: the
sequences that the flowgram could have come from within the budget, which `search.index_search` then looks up. They are
walked depth first from the likeliest run lengths, each node being its parent with one flow changed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.core.sorting import sort_keys
from flatengine.matcher.scoring.inserts import ANY_FLOW
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES, MAX_SHORT_FLOWS, Profile
from flatengine.signals.costs import LENGTHS_PER_VALUE, Costs, shortest_length

MAX_CANDIDATES = 4096  # candidate calls of one read at one budget; it bounds the work on a very noisy read. A guess.
_MAX_STEPS = 16 * MAX_CANDIDATES  # of one walk, which also passes nodes that give no new candidate. A guess.
_MAX_CHANGES = 4096  # more than a profile can have, so that `cost * _MAX_CHANGES + change` is a sort key
_RUN_WORDS = np.array([0, 0x5555555555555555, 0xAAAAAAAAAAAAAAAA, 0xFFFFFFFFFFFFFFFF], np.uint64)  # 32 of each base
_OVERFLOWED = 1 << 20  # added to the impossible flows of a node whose bases, or whose ancestor's, overflow two words

CANDIDATE = np.dtype(
    [
        ("head", "u8"),  # the first 32 bases, as a word of `genome.lookup`
        ("tail", "u8"),  # the last 32 bases, at the word's low end
        ("cost", "i4"),  # in 1/NAT of a nat
        ("length", "i2"),  # in bases
        ("first_flow", "i2"),  # the profile's flow that gives the first base
    ],
    align=True,
)
# A node of the walk: a run length for every flow.
_NODE = np.dtype(
    [
        ("high", "u8"),  # its bases, two bits each, at the low end of the 128 bits of `high` and `low`
        ("low", "u8"),
        ("size", "i8"),  # in bases
        ("cost", "i8"),
        ("impossible_flows", "i8"),  # see `inserts`; a node that has any is no candidate, but its children may be
        ("flow", "i8"),  # the flow in which it differs from its parent
        ("added", "i8"),  # and by how many bases
        ("next_change", "i8"),  # the rank, by cost, of the change that makes its next child
    ],
    align=True,
)


class CandidateScratch(NamedTuple):
    calls: NDArray[Any]  # of CANDIDATE
    path: NDArray[Any]  # of _NODE, from the root to the node at hand
    ranking: NDArray[np.int64]  # sort keys: of the changes during a walk, and then of the candidates
    words: NDArray[np.uint64]  # Bloom filter keys and index words whose memory is being prefetched


def candidate_scratch() -> CandidateScratch:
    return CandidateScratch(
        calls=np.zeros(MAX_CANDIDATES, CANDIDATE),
        path=np.zeros(MAX_SHORT_FLOWS + 2, _NODE),
        ranking=np.zeros(max(_MAX_CHANGES, MAX_CANDIDATES), np.int64),
        words=np.zeros(2 * MAX_CANDIDATES, np.uint64),
    )


@inlined
def with_changes(profile: Profile, costs: Costs, budget: int, scratch: Profile) -> Profile:
    """The profile with every change of one flow that costs at most `budget`. No other can be in a match within it."""
    count = 0
    for number in range(len(profile.flows)):
        flow = profile.flows[np.uint64(number)]
        if flow.margin > budget:
            continue
        shortest = shortest_length(costs, flow.value) - flow.shared
        row = costs.table[flow.value, flow.base]
        floor, likeliest = flow.floor, flow.likeliest  # read once, since the compiler cannot see that they stay
        for slot in range(LENGTHS_PER_VALUE):
            length = shortest + slot
            cost = max(row[slot] - floor, 0)
            change = scratch.changes[np.uint64(count)]
            change.flow, change.length, change.cost = number, length, cost
            count += (cost <= budget) & (length >= 0) & (length != likeliest)
    return Profile(profile.flows, scratch.changes[:count], budget, profile.first_positive, profile.last_is_shared)


@inlined
def _ones(bits: int) -> np.uint64:
    return (np.uint64(1) << np.uint64(bits)) - np.uint64(1)


@inlined
def _shifted_up(high: np.uint64, low: np.uint64, bits: int) -> tuple[np.uint64, np.uint64]:
    if bits >= 64:
        return low << np.uint64(bits - 64), np.uint64(0)
    return high << np.uint64(bits) | low >> np.uint64(1) >> np.uint64(63 - bits), low << np.uint64(bits)


@inlined
def _shifted_down(high: np.uint64, low: np.uint64, bits: int) -> tuple[np.uint64, np.uint64]:
    if bits >= 64:
        return np.uint64(0), high >> np.uint64(bits - 64) if bits < 128 else np.uint64(0)
    return high >> np.uint64(bits), low >> np.uint64(bits) | high << np.uint64(1) << np.uint64(63 - bits)


@inlined
def _impossible_if_positive(flows: NDArray[Any], number: int) -> int:
    """How many more flows are impossible if this one is positive than if it is negative: -1, 0 or 1."""
    before, after = number - 1, number + 1  # these become the nearest positive flows
    while before >= 0 and flows[np.uint64(before)].length + flows[np.uint64(before)].shared == 0:
        before -= 1
    while after < len(flows) and flows[np.uint64(after)].length + flows[np.uint64(after)].shared == 0:
        after += 1
    before = before if before >= 0 else ANY_FLOW
    earlier_of_after = flows[np.uint64(after)].earlier if after < len(flows) else -1
    return (before <= flows[np.uint64(number)].earlier) + (number <= earlier_of_after) - (before <= earlier_of_after)


@inlined
def _change_flow(parent: Any, flows: NDArray[Any], number: int, length: int, bases_after: int, child: Any) -> None:
    """Make `child` of `parent` by giving one flow another length. `bases_after` are the parent's in later flows."""
    flow = flows[np.uint64(number)]
    size = parent.size + length - flow.length
    impossible_flows = parent.impossible_flows
    if (length + flow.shared == 0) != (flow.length + flow.shared == 0):
        impossible_flows += _impossible_if_positive(flows, number) * (1 if length else -1)
    if size > MAX_SHORT_BASES or impossible_flows >= _OVERFLOWED // 2:
        impossible_flows += _OVERFLOWED
    else:
        # Shift out the old run and what follows it, shift in the new run, and put back what follows.
        bits = 2 * bases_after
        high, low = _shifted_down(parent.high, parent.low, bits + 2 * flow.length)
        high, low = _shifted_up(high, low, 2 * length)
        high, low = _shifted_up(high, low | _RUN_WORDS[flow.base] & _ones(2 * length), min(bits, 126))
        kept_high, kept_low = (_ones(0), _ones(bits)) if bits < 64 else (_ones(min(bits - 64, 63)), ~_ones(0))
        child.high, child.low = high | parent.high & kept_high, low | parent.low & kept_low
    child.size = size
    child.impossible_flows = impossible_flows
    child.flow, child.added = number, length - flow.length
    flow.length = length


@inlined
def _write_candidate(node: Any, flows: NDArray[Any], candidate: Any) -> bool:
    """Returns False, and writes nothing, if no sequence has the node's run lengths."""
    if node.impossible_flows or not node.size:
        return False
    first_flow = 0
    while flows[np.uint64(first_flow)].length == 0:
        first_flow += 1
    candidate.head, _ = _shifted_up(node.high, node.low, 128 - 2 * node.size)
    candidate.tail = node.low
    candidate.cost = node.cost
    candidate.length = node.size
    candidate.first_flow = first_flow
    return True


@inlined
def begin_walks(profile: Profile, scratch: CandidateScratch) -> bool:
    """Make the root of a new profile's walks, and write its base call as the first candidate.

    Returns False if the base call is no candidate, since it is empty, too long or has an impossible flow.
    """
    flows = profile.flows
    high = low = np.uint64(0)
    size = impossible_flows = call_differs = 0
    last_positive = ANY_FLOW
    for number in range(len(flows)):
        flow = flows[np.uint64(number)]
        length = int64(flow.likeliest)
        is_positive = flow.likeliest + flow.shared > 0
        impossible_flows += is_positive & (last_positive <= flow.earlier)
        last_positive = number if is_positive else last_positive
        high, low = _shifted_up(high, low, 2 * length & 63)
        low |= _RUN_WORDS[flow.base] & _ones(2 * length)
        size += length
        call_differs |= length ^ flow.called
        flow.length = length
        flow.end = size
    root = scratch.path[0]
    root.high, root.low = high, low
    root.size = size
    root.cost = 0
    root.impossible_flows = impossible_flows + _OVERFLOWED * (size > MAX_SHORT_BASES)
    if not call_differs:
        return _write_candidate(root, flows, scratch.calls[0])
    scratch.path[1] = root
    base_call = scratch.path[1]
    for number in range(len(flows)):
        if flows[number].called != flows[number].likeliest:
            _change_flow(base_call, flows, number, int64(flows[number].called), size - flows[number].end, base_call)
            base_call.cost += flows[number].call_cost
    is_candidate = _write_candidate(base_call, flows, scratch.calls[0])
    for flow in flows:
        flow.length = flow.likeliest
    return is_candidate


@inlined
def candidate_base(candidate: Any, position: int) -> int:
    if position < 32:
        return int64(candidate.head >> np.uint64(62 - 2 * position)) & 3
    return int64(candidate.tail >> np.uint64(2 * (candidate.length - 1 - position))) & 3


@subkernel
def list_candidates(
    profile: Profile, above: int, budget: int, scratch: CandidateScratch, count: int
) -> tuple[int, bool]:
    """Append to the first `count` of `scratch.calls` the candidates that cost more than `above` and at most `budget`.

    Returns the new count, and whether the list is complete. If it is not, the profile's flows are left in the middle of
    the walk, and cannot be walked again.
    """
    flows, changes = profile.flows, profile.changes
    path = scratch.path
    ranking = scratch.ranking[: len(changes)]
    for number in range(len(changes)):
        ranking[number] = changes[number].cost * _MAX_CHANGES + number
    sort_keys(ranking)
    root = path[0]
    depth = root.next_change = 0
    if above < 0:
        count += _write_candidate(root, flows, scratch.calls[count])
    for _ in range(_MAX_STEPS):
        parent = path[np.uint64(depth)]
        has_change = parent.next_change < len(ranking)
        key = ranking[np.uint64(parent.next_change)] if has_change else (budget + 1) * _MAX_CHANGES
        if parent.cost + key // _MAX_CHANGES > budget:  # the pruning: every later change costs at least as much
            if depth == 0:
                return count, True
            flows[np.uint64(parent.flow)].length -= parent.added
            depth -= 1
            continue
        parent.next_change += 1
        change = changes[np.uint64(key % _MAX_CHANGES)]
        flow = flows[np.uint64(change.flow)]
        if flow.length != flow.likeliest:  # an ancestor has changed it
            continue
        bases_after = root.size - flow.end
        for ancestor in path[1 : depth + 1]:
            bases_after += ancestor.added * (ancestor.flow > change.flow)
        depth += 1
        child = path[np.uint64(depth)]
        _change_flow(parent, flows, int64(change.flow), int64(change.length), bases_after, child)
        child.cost = parent.cost + change.cost
        child.next_change = parent.next_change
        if child.cost > above:
            count += _write_candidate(child, flows, scratch.calls[np.uint64(count)])
            if count == len(scratch.calls):
                break
    return count, False
