"""The distribution of a profile's cost on null sequences, by dynamic programming.

It is lazy as in the paper: only costs up to a budget are followed. A state is a cost so far, with the last positive
flow and base, which decide what may follow and how likely it is.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.matcher.scoring.null import Null
from flatengine.matcher.scoring.profile import MAX_COST, Profile, with_changes
from flatengine.signals.costs import NAT, Costs

_STATE = np.dtype([("chance", "f8"), ("cost", "i4"), ("positive", "i4"), ("base", "i4")], align=True)
_MAX_STATES = 32 * MAX_COST
NULL_DEPTH = 37 * NAT // 8  # costlier readings add next to nothing to the null likelihood
_LIKELIHOODS = np.exp(-np.arange(MAX_COST + 1) / NAT)


class Distribution(NamedTuple):
    states: NDArray[Any]
    spare: NDArray[Any]
    slots: NDArray[np.int32]  # by cost, the state that positive flows are being added to


def distribution_space() -> Distribution:
    return Distribution(np.zeros(_MAX_STATES, _STATE), np.zeros(_MAX_STATES, _STATE), np.zeros(MAX_COST + 1, np.int32))


@inlined
def _fill(profile: Profile, null: Null, budget: int, space: Distribution) -> int:
    """Returns the number of states. The profile must list the changes that fit the budget."""
    states, spare, flows, changes = space.states, space.spare, profile.flows, profile.changes
    states[0].chance, states[0].cost = 1.0, 0
    count, next_change = 1, 0
    # While all states have the same last positive flow, a flow without changes scales them all alike.
    alike, scale, positive, base = True, 1.0, profile.first_positive, int64(UNKNOWN)
    for number in range(len(flows)):
        flow, first_change = flows[np.uint64(number)], next_change
        while next_change < len(changes) and changes[next_change].flow == number:
            next_change += 1
        if alike and first_change == next_change:
            is_positive = flow.likeliest > 0
            impossible = null.real_sequences_only & is_positive & (positive <= flow.earlier)
            scale *= 0.0 if impossible else null.chances[np.uint64(base), flow.base, flow.likeliest]
            positive, base = (number, int64(flow.base)) if is_positive else (positive, base)
            continue
        made, was_alike, alike = 0, alike, True
        for option in range(first_change - 1, next_change):
            length = int64(changes[option].length) if option >= first_change else int64(flow.likeliest)
            added = changes[option].cost if option >= first_change else 0
            merges = length > 0 or not null.real_sequences_only
            for state in states[:count]:
                if was_alike:
                    state.positive, state.base = positive, base
                cost = state.cost + added
                if cost > budget or (length > 0 and null.real_sequences_only and state.positive <= flow.earlier):
                    continue
                chance = state.chance * null.chances[state.base, flow.base, length]
                slot = space.slots[cost]
                if merges and slot < made and spare[slot].cost == cost and spare[slot].base == -1:
                    spare[slot].chance += chance
                elif made < len(spare):
                    new = spare[made]
                    new.chance, new.cost = chance, cost
                    new.positive, new.base = (number, -1) if merges else (int64(state.positive), int64(state.base))
                    space.slots[cost] = made if merges else slot
                    alike &= merges
                    made += 1
        for state in spare[:made]:
            state.base = flow.base if state.base == -1 else state.base
        states, spare, count, positive, base = spare, states, made, number, int64(flow.base)
    kept = 0
    for state in states[:count]:
        last_positive = positive if alike else state.positive
        if scale and not (profile.closed and null.real_sequences_only and last_positive <= flows[-1].earlier):
            space.states[kept].chance, space.states[kept].cost = state.chance * scale, state.cost
            kept += 1
    return kept


@inlined
def p_value(states: NDArray[Any], cost: int) -> float:
    """The chance that a null sequence costs no more."""
    total = 0.0
    for state in states:
        total += state.chance if state.cost <= cost else 0.0
    return total


@subkernel
def weigh(
    profile: Profile, costs: Costs, null: Null, depth: int, profiles: Profile, space: Distribution
) -> tuple[float, int, int, Profile]:
    """Follow the distribution to `depth`, and far enough past the lowest cost to sum the null likelihood.

    Returns the log of that likelihood, the lowest cost, the count of states, and the profile listed to that depth.
    """
    depth = max(depth, NULL_DEPTH)
    while True:
        listed = with_changes(profile, costs, depth, profiles)
        count = _fill(listed, null, depth, space)
        likelihood, lowest = 0.0, depth
        for state in space.states[:count]:
            likelihood, lowest = likelihood + state.chance * _LIKELIHOODS[state.cost], min(lowest, state.cost)
        if lowest + NULL_DEPTH // 2 <= depth or depth == MAX_COST:
            return np.log(likelihood), lowest, count, listed
        depth = min(lowest + NULL_DEPTH, MAX_COST)
