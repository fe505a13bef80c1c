"""The statistical significance of a score. Vacic et al. 2008, §6.

The distribution of a profile's cost on the null model's sequences comes from dynamic programming over its flows:

    f_i(c) = Σ_l f_(i−1)(c − cost_i(l)) P(length l in flow i)

A hit's p-value is the mass at its cost or less, and its E-value is that times the search space. As in the paper, the
recurrence is lazy: it follows only the costs up to a budget.

Beyond the paper: under the Markov null model a flow depends on those before it, so a state is a cost together with the
last positive flow and its base. The same distribution gives the null likelihood that the score is relative to.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.matcher.scoring.lookahead import with_changes
from flatengine.matcher.scoring.profile import MAX_COST, NullModel, Profile
from flatengine.signals.costs import NAT, Costs

# The null likelihood sums the sequences up to this cost: 4.6 nats, or a hundredth of the best likelihood. A guess.
NULL_DEPTH = 37 * NAT // 8
_STATE = np.dtype([("probability", "f8"), ("cost", "i4"), ("last_positive", "i4"), ("base", "i4")], align=True)
_MAX_STATES = 32 * MAX_COST  # states beyond it are dropped; it allows 32 last positive flows for each cost. A guess.
_THIS_FLOW = -1  # as the base of a new state: the flow at hand is its last positive one, and others may merge into it
_LIKELIHOODS = np.exp(-np.arange(MAX_COST + 1) / NAT)  # by cost


class NullDistribution(NamedTuple):
    """It lies in the scratch arrays, and holds until they are next written."""

    states: NDArray[Any]  # each has a `cost` and its `probability`; a cost may occur more than once
    log_likelihood: float  # of the signals under the null model, in nats, relative to the likeliest run lengths
    min_cost: int  # of any sequence that the null model gives
    profile: Profile  # with the changes listed up to the greatest cost that `states` covers


class DistributionScratch(NamedTuple):
    states: NDArray[Any]
    next_states: NDArray[Any]
    slots: NDArray[np.int32]  # by cost, the one of `next_states` that positive flows merge into
    profile: Profile


def distribution_scratch(profile: Profile) -> DistributionScratch:
    states, next_states = np.zeros(_MAX_STATES, _STATE), np.zeros(_MAX_STATES, _STATE)
    return DistributionScratch(states, next_states, np.zeros(MAX_COST + 1, np.int32), profile)


@inlined
def _fill(profile: Profile, null: NullModel, scratch: DistributionScratch) -> int:
    """Run the recurrence up to the profile's budget. Returns how many of `scratch.states` hold the result."""
    states, next_states = scratch.states, scratch.next_states
    flows, changes = profile.flows, profile.changes
    states[0].probability = 1.0
    states[0].cost = 0
    count = 1
    next_change = 0
    # Mostly all states have the same last positive flow and base. These are then held here and not in the states, and
    # a flow without changes only multiplies a common scale.
    all_alike = True
    last_positive, base = profile.first_positive, int64(UNKNOWN)
    scale = 1.0
    for number in range(len(flows)):
        flow = flows[np.uint64(number)]
        first_change = next_change
        while next_change < len(changes) and changes[next_change].flow == number:
            next_change += 1
        if all_alike and first_change == next_change:
            is_positive = flow.likeliest > 0
            impossible = null.real_sequences_only & is_positive & (last_positive <= flow.earlier)
            scale *= 0.0 if impossible else null.probabilities[np.uint64(base), flow.base, flow.likeliest]
            last_positive, base = (number, int64(flow.base)) if is_positive else (last_positive, base)
            continue
        made = 0
        were_alike, all_alike = all_alike, True
        for option in range(first_change - 1, next_change):  # the likeliest length, and then each change
            length = int64(changes[option].length) if option >= first_change else int64(flow.likeliest)
            added = changes[option].cost if option >= first_change else 0
            merges = length > 0 or not null.real_sequences_only
            for state in states[:count]:
                if were_alike:
                    state.last_positive, state.base = last_positive, base
                cost = state.cost + added
                if cost > profile.budget:
                    continue
                if length > 0 and null.real_sequences_only and state.last_positive <= flow.earlier:
                    continue
                probability = state.probability * null.probabilities[state.base, flow.base, length]
                slot = scratch.slots[cost]
                if merges and slot < made and next_states[slot].cost == cost and next_states[slot].base == _THIS_FLOW:
                    next_states[slot].probability += probability
                elif made < len(next_states):
                    new = next_states[made]
                    new.probability = probability
                    new.cost = cost
                    new.last_positive = number if merges else int64(state.last_positive)
                    new.base = _THIS_FLOW if merges else int64(state.base)
                    scratch.slots[cost] = made if merges else slot
                    all_alike &= merges
                    made += 1
        for state in next_states[:made]:
            state.base = flow.base if state.base == _THIS_FLOW else state.base
        states, next_states = next_states, states
        count = made
        last_positive, base = number, int64(flow.base)
    # The 3' adapter's first base must be able to follow, too.
    adapter_follows = profile.last_is_shared and null.real_sequences_only
    kept = 0
    for state in states[:count]:
        last = last_positive if all_alike else state.last_positive
        if scale and not (adapter_follows and last <= flows[-1].earlier):
            scratch.states[kept].probability = state.probability * scale
            scratch.states[kept].cost = state.cost
            kept += 1
    return kept


@subkernel
def null_distribution(
    profile: Profile, costs: Costs, null: NullModel, max_cost: int, scratch: DistributionScratch
) -> NullDistribution:
    """The distribution of the cost up to `max_cost` at least, and the null likelihood Σ_c f(c) exp(−c / NAT).

    For that sum it always reaches NULL_DEPTH, and half of that past the cheapest sequence.
    """
    budget = max(max_cost, NULL_DEPTH)
    while True:
        listed = with_changes(profile, costs, budget, scratch.profile)
        states = scratch.states[: _fill(listed, null, scratch)]
        likelihood = 0.0
        min_cost = budget
        for state in states:
            likelihood += state.probability * _LIKELIHOODS[state.cost]
            min_cost = min(min_cost, state.cost)
        if min_cost + NULL_DEPTH // 2 <= budget or budget == MAX_COST:
            return NullDistribution(states, np.log(likelihood), min_cost, listed)
        budget = min(min_cost + NULL_DEPTH, MAX_COST)


@inlined
def p_value(distribution: NullDistribution, cost: int) -> float:
    """The probability that a null sequence costs no more, and so scores at least as well."""
    total = 0.0
    for state in distribution.states:
        total += state.probability if state.cost <= cost else 0.0
    return total
