"""One short insert as a profile: its likeliest run lengths, and what each change to them would cost."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined
from flatengine.matcher.scoring.inserts import ANY_FLOW, Inserts, shared_bases
from flatengine.matcher.scoring.null import LONGEST_RUN
from flatengine.signals.costs import LENGTH_SLOTS, NAT, Costs, cost_of, shortest_length

MAX_SHORT_BASES = 64  # two words
MAX_SHORT_FLOWS = 400
MAX_COST = 24 * NAT

# Flows are numbered from the insert's first, and lengths leave out the bases shared with an adapter. `length` is that
# of the reading at hand, and `end` counts the likeliest reading's bases up to and with this flow.
_FLOW = np.dtype(
    [("base", "u1"), ("called", "u1"), ("likeliest", "u1"), ("length", "u1"), ("value", "u2")]
    + [(name, "i2") for name in ("earlier", "shared", "floor", "margin", "call_cost", "end")],
    align=True,
)
_CHANGE = np.dtype([("flow", "i2"), ("length", "i2"), ("cost", "i4")], align=True)


class Profile(NamedTuple):
    flows: NDArray[Any]
    changes: NDArray[Any]  # in flow order
    budget: int  # that the changes fit
    first_positive: int  # flow 0 where an adapter ends in it, else ANY_FLOW
    closed: bool  # whether an adapter begins in the last flow


def profile_space() -> Profile:
    return Profile(np.zeros(MAX_SHORT_FLOWS, _FLOW), np.zeros(MAX_SHORT_FLOWS * LENGTH_SLOTS, _CHANGE), 0, 0, False)


@inlined
def load_profile(inserts: Inserts, read: int, costs: Costs, space: Profile) -> Profile:
    """The read's profile, with no changes listed yet. It has no flows if there are too many, or a run is too long."""
    bounds, values = inserts.bounds[read], inserts.reads.values[inserts.reads.offsets[read] :]
    count, longest = min(bounds.last + 1 - bounds.first, MAX_SHORT_FLOWS), 0
    for number in range(count):
        source, flow = np.uint64(bounds.first + number), space.flows[np.uint64(number)]
        value, base = values[source], inserts.order[source]
        flow.base, flow.value, flow.earlier = base, value, inserts.earlier[source] - bounds.first
        flow.called, flow.likeliest = costs.calls[value], costs.likeliest[value, base]
        flow.margin, flow.shared, flow.floor, flow.call_cost = costs.margins[value, base], 0, 0, 0
        longest = max(longest, flow.likeliest)
        if number == 0 or number == count - 1:
            shared = shared_bases(bounds, bounds.first + number)
            flow.shared, flow.floor = shared, cost_of(costs, value, base, max(flow.likeliest, shared))
            flow.called, flow.likeliest = max(flow.called - shared, 0), max(flow.likeliest - shared, 0)
            flow.margin = 0
        if flow.called != flow.likeliest:
            flow.call_cost = max(cost_of(costs, value, base, flow.called + flow.shared) - flow.floor, 0)
    count *= 0 < count < MAX_SHORT_FLOWS and longest <= LONGEST_RUN - LENGTH_SLOTS
    return Profile(space.flows[:count], space.changes[:0], -1, 0 if bounds.shared5 else ANY_FLOW, bounds.shared3 > 0)


@inlined
def with_changes(profile: Profile, costs: Costs, budget: int, space: Profile) -> Profile:
    """List the changes that fit a budget. This is lookahead scoring: no other can be part of a good enough match."""
    count = 0
    for number in range(len(profile.flows)):
        flow = profile.flows[np.uint64(number)]
        if flow.margin > budget:
            continue
        shortest = shortest_length(costs, flow.value) - flow.shared
        row, floor, likeliest = costs.table[flow.value, flow.base], flow.floor, flow.likeliest
        for slot in range(LENGTH_SLOTS):
            change, length, cost = space.changes[np.uint64(count)], shortest + slot, max(row[slot] - floor, 0)
            change.flow, change.length, change.cost = number, length, cost
            count += (cost <= budget) & (length >= 0) & (length != likeliest)
    return Profile(profile.flows, space.changes[:count], budget, profile.first_positive, profile.closed)
