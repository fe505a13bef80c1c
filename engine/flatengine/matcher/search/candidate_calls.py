"""The sequences that a short flowgram could have come from, within a budget.

They are walked depth first from the likeliest reading, and each is its parent with one run spliced anew.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.matcher.scoring.inserts import ANY_FLOW
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES, MAX_SHORT_FLOWS, Profile
from flatengine.matcher.search.hits import sort_keys

MAX_VARIANTS = 4096
_CHANGES = 4096  # more than a profile can have
_FILLS = np.array([0, 0x5555555555555555, 0xAAAAAAAAAAAAAAAA, 0xFFFFFFFFFFFFFFFF], np.uint64)
_TOO_LONG = 1 << 20

# `head` is a word of the first 32 bases; `tail` has the last 32 at its low end. `start` is the first base's flow.
VARIANT = np.dtype([("head", "u8"), ("tail", "u8"), ("cost", "i4"), ("length", "i2"), ("start", "i2")], align=True)
# A choice of run lengths, with its bases at the low end of two words. A fault is a base taken up though it was on offer
# before, which no sequence gives. `flow` and `added` say how it differs from its parent; `following` is its next child.
_READING = np.dtype(
    [("high", "u8"), ("low", "u8")]
    + [(name, "i8") for name in ("size", "cost", "faults", "flow", "added", "following")],
    align=True,
)


class CandidateCalls(NamedTuple):
    found: NDArray[Any]
    path: NDArray[Any]  # the readings from the likeliest to the one at hand
    ranking: NDArray[np.int64]  # of the changes by cost, and later of the variants
    words: NDArray[np.uint64]  # keys and words on their way from memory


def variant_space() -> CandidateCalls:
    return CandidateCalls(
        np.zeros(MAX_VARIANTS, VARIANT),
        np.zeros(MAX_SHORT_FLOWS + 2, _READING),
        np.zeros(max(_CHANGES, MAX_VARIANTS), np.int64),
        np.zeros(2 * MAX_VARIANTS, np.uint64),
    )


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
def _faults_of(flows: NDArray[Any], number: int) -> int:
    """How many more faults there are if this flow is positive than if it is not."""
    before, after = number - 1, number + 1
    while before >= 0 and flows[np.uint64(before)].length + flows[np.uint64(before)].shared == 0:
        before -= 1
    while after < len(flows) and flows[np.uint64(after)].length + flows[np.uint64(after)].shared == 0:
        after += 1
    before = before if before >= 0 else ANY_FLOW
    offered = flows[np.uint64(after)].earlier if after < len(flows) else -1
    return (before <= flows[np.uint64(number)].earlier) + (number <= offered) - (before <= offered)


@inlined
def _change(parent: Any, flows: NDArray[Any], number: int, length: int, bases_after: int, child: Any) -> None:
    """Give one flow another length."""
    flow = flows[np.uint64(number)]
    size, faults = parent.size + length - flow.length, parent.faults
    if (length + flow.shared == 0) != (flow.length + flow.shared == 0):
        faults += _faults_of(flows, number) * (1 if length else -1)
    if size > MAX_SHORT_BASES or faults >= _TOO_LONG // 2:
        faults += _TOO_LONG
    else:
        bits = 2 * bases_after
        high, low = _shifted_down(parent.high, parent.low, bits + 2 * flow.length)
        high, low = _shifted_up(high, low, 2 * length)
        high, low = _shifted_up(high, low | _FILLS[flow.base] & _ones(2 * length), min(bits, 126))
        kept_high, kept_low = (_ones(0), _ones(bits)) if bits < 64 else (_ones(min(bits - 64, 63)), ~_ones(0))
        child.high, child.low = high | parent.high & kept_high, low | parent.low & kept_low
    child.size, child.faults, child.flow, child.added, flow.length = size, faults, number, length - flow.length, length


@inlined
def _note(reading: Any, flows: NDArray[Any], variant: Any) -> bool:
    """Write a reading down as a variant. False where no sequence gives it."""
    if reading.faults or not reading.size:
        return False
    start = 0
    while flows[np.uint64(start)].length == 0:
        start += 1
    variant.head, variant.tail = _shifted_up(reading.high, reading.low, 128 - 2 * reading.size)[0], reading.low
    variant.cost, variant.length, variant.start = reading.cost, reading.size, start
    return True


@inlined
def spell_likeliest(profile: Profile, space: CandidateCalls) -> bool:
    """Begin the walks of a new profile, and make its base call the first variant if some sequence gives it."""
    flows, root, call = profile.flows, space.path[0], space.path[1]
    high = low = np.uint64(0)
    size = faults = differing = 0
    positive = ANY_FLOW
    for number in range(len(flows)):
        flow = flows[np.uint64(number)]
        length, is_positive = int64(flow.likeliest), flow.likeliest + flow.shared > 0
        faults += is_positive & (positive <= flow.earlier)
        positive = number if is_positive else positive
        high, low = _shifted_up(high, low, 2 * length & 63)
        low, size, differing = (
            low | _FILLS[flow.base] & _ones(2 * length),
            size + length,
            differing | length ^ flow.called,
        )
        flow.length, flow.end = length, size
    root.high, root.low, root.size, root.cost = high, low, size, 0
    root.faults = faults + _TOO_LONG * (size > MAX_SHORT_BASES)
    if not differing:
        return _note(root, flows, space.found[0])
    space.path[1] = root
    for number in range(len(flows)):
        if flows[number].called != flows[number].likeliest:
            _change(call, flows, number, int64(flows[number].called), size - flows[number].end, call)
            call.cost += flows[number].call_cost
    has_call = _note(call, flows, space.found[0])
    for flow in flows:
        flow.length = flow.likeliest
    return has_call


@inlined
def variant_base(variant: Any, place: int) -> int:
    if place < 32:
        return int64(variant.head >> np.uint64(62 - 2 * place)) & 3
    return int64(variant.tail >> np.uint64(2 * (variant.length - 1 - place))) & 3


@subkernel
def list_variants(profile: Profile, above: int, budget: int, space: CandidateCalls, count: int) -> tuple[int, bool]:
    """Append those that cost more than `above` and at most `budget`. Returns the count, and whether all had room.

    If they had not, the profile is left in the middle of the walk, and cannot be walked again.
    """
    flows, changes, path, ranking = profile.flows, profile.changes, space.path, space.ranking[: len(profile.changes)]
    for number in range(len(changes)):
        ranking[number] = changes[number].cost * _CHANGES + number
    sort_keys(ranking)
    depth = path[0].following = 0
    if above < 0:
        count += _note(path[0], flows, space.found[count])
    for _ in range(16 * len(space.found)):
        parent = path[np.uint64(depth)]
        key = ranking[np.uint64(parent.following)] if parent.following < len(ranking) else (budget + 1) * _CHANGES
        if parent.cost + key // _CHANGES > budget:
            if depth == 0:
                return count, True
            flows[np.uint64(parent.flow)].length -= parent.added
            depth -= 1
            continue
        parent.following += 1
        change = changes[np.uint64(key % _CHANGES)]
        flow = flows[np.uint64(change.flow)]
        if flow.length != flow.likeliest:
            continue
        bases_after = path[0].size - flow.end
        for ancestor in path[1 : depth + 1]:
            bases_after += ancestor.added * (ancestor.flow > change.flow)
        depth += 1
        child = path[np.uint64(depth)]
        _change(parent, flows, int64(change.flow), int64(change.length), bases_after, child)
        child.cost, child.following = parent.cost + change.cost, parent.following
        if child.cost > above:
            count += _note(child, flows, space.found[np.uint64(count)])
            if count == len(space.found):
                break
    return count, False
