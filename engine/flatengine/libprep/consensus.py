"""A walk along many reads at once, base by base, to see how far they share a sequence.

Each read votes for the next base. All then move on by the winner, so a miscall costs a read one vote and does
not put it out of step. Shared sequence ends where more reads dissent than miscalls explain.
"""

from dataclasses import dataclass
from itertools import takewhile
from math import erfc, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.bases import encode
from flatengine.core.kernels import kernel
from flatengine.libprep.calls import Calls, Cursors

MIN_VOTERS = 8
_NOTHING, _ABSTAIN = 4, 5  # votes other than bases
_REACH = 16  # flows within which the next base must come
_MIN_AGREEMENT = 0.42  # unrelated reads reach about a third
_FAULTY = 0.07  # the share of an adapter's copies that may be wrongly made at one base
_LOOK_AHEAD = 10  # bases


class Noise(NamedTuple):
    """Flows whose true length was 0 or 1, and how many of them were miscalled."""

    zeros: int = 0
    wrong_zeros: int = 0
    ones: int = 0
    wrong_ones: int = 0

    @property
    def false_base_rate(self) -> float:
        return self.wrong_zeros / max(1, self.zeros)

    def slip_rate(self, length: int) -> float:
        """The chance that a run is called too long, which is also that of too short."""
        rate = min((self.wrong_ones + 0.5) / max(self.ones, 100) / 2, 0.4)
        return erfc(NormalDist().inv_cdf(1 - rate) / (0.57 + 0.43 * length) / sqrt(2)) / 2

    def survival(self, bases: int) -> float:
        """About the chance that so many bases are all called right."""
        return ((1 - self.false_base_rate) ** 0.8 * (1 - self.slip_rate(1) - self.slip_rate(2)) ** 0.75) ** bases


@dataclass(frozen=True)
class Step:
    base: str
    voters: int
    agreement: float
    expected: float  # the agreement if every read truly had this base
    noise: Noise  # as seen up to and with this step
    voted: NDArray[np.bool_]  # for each read
    dissented: NDArray[np.bool_]

    @property
    def excess_dissent(self) -> float:
        """The share of the voters whose dissent neither miscalls nor chance explain."""
        error = 1 - self.expected
        return 1 - self.agreement - 1.35 * error - 2.5 * sqrt((error + 0.02) / self.voters)


@kernel
def _vote(
    lengths: NDArray[np.uint8],
    ends: NDArray[np.int64],
    order: NDArray[np.uint8],
    cursors: Cursors,
    direction: int,
    votes: NDArray[np.uint8],
) -> None:
    for read in range(len(votes)):
        row, flow = cursors.rows[read], cursors.flows[read]
        votes[read] = _NOTHING
        for distance in range(_REACH):
            place = flow + direction * distance
            if place >= ends[row]:
                votes[read] = _ABSTAIN
                break
            if place >= 0 and lengths[row, place] > (0 if distance else cursors.used[read]):
                votes[read] = order[place]
                break


@kernel
def _advance(
    lengths: NDArray[np.uint8],
    order: NDArray[np.uint8],
    cursors: Cursors,
    direction: int,
    base: int,
    counted: NDArray[np.bool_],
) -> tuple[int, int, int, int]:
    """Move every cursor on by `base`, and return the Noise of the flows that the `counted` reads leave behind."""
    zeros = wrong_zeros = ones = wrong_ones = 0
    for read in range(len(counted)):
        row, flow = cursors.rows[read], cursors.flows[read]
        inside = 0 <= flow < len(order)
        if inside and order[flow] == base:
            cursors.used[read] += 1
            continue
        if inside and counted[read] and cursors.used[read] == 1:
            ones += 1
            wrong_ones += lengths[row, flow] != 1
        place = flow + direction
        while 0 <= place < len(order) and order[place] != base:
            place += direction
        # Backwards, the base may have come in any of its flows since the present base was last flowed.
        earlier = place
        while inside and direction < 0 and earlier >= 0 and order[earlier] != order[flow]:
            if order[earlier] == base and lengths[row, earlier]:
                place = earlier
                break
            earlier -= 1
        if counted[read]:
            for passed in range(max(0, min(flow, place) + 1), min(len(order), max(flow, place))):
                zeros += 1
                wrong_zeros += lengths[row, passed] > 0
        cursors.flows[read], cursors.used[read] = place, 1
    return zeros, wrong_zeros, ones, wrong_ones


def walk(calls: Calls, start: Cursors, noise: Noise, limit: int, direction: int = 1, route: str = "") -> list[Step]:
    """Up to `limit` steps by the commonest vote, while there is one; or, given a `route`, along that sequence."""
    cursors = Cursors(start.rows, start.flows.copy(), start.used.copy())
    votes, history = np.empty(len(start.rows), np.uint8), np.zeros(len(start.rows), np.uint8)
    run = int(np.median(start.used)) if len(votes) else 0
    steps: list[Step] = []
    while len(steps) < limit:
        _vote(calls.lengths, calls.ends, calls.codes, cursors, direction, votes)
        # Reads that have left the consensus keep dissenting, and lose their vote. Backwards, a miscall can do that.
        in_step = np.bitwise_count(history & 31) <= 1 if direction > 0 else history & 15 == 0
        voted = in_step & (votes != _ABSTAIN)
        tally = np.bincount(votes[voted], minlength=_ABSTAIN)
        base = int(encode(route)[len(steps)] if route else tally[:_NOTHING].argmax())
        voters = int(tally.sum())
        if not voters or (not route and (voters < MIN_VOTERS or tally[base] < _MIN_AGREEMENT * voters)):
            break
        seen = Noise(*_advance(calls.lengths, calls.codes, cursors, direction, base, voted))
        if cursors.used[voted.argmax()] > 1:
            run += 1
            expected = 1 - noise.slip_rate(run)
        else:
            unbroken = (1 - noise.false_base_rate) ** (seen.zeros / voters)
            expected, run = (1 - noise.slip_rate(run)) * unbroken * (1 - noise.slip_rate(1)), 1
        noise = Noise(*(before + now for before, now in zip(noise, seen, strict=True)))
        dissented = (votes != base) & (votes != _ABSTAIN)
        history = history << 1 | dissented
        steps.append(Step("ACGT"[base], voters, tally[base] / voters, expected, noise, voted, dissented))
    return steps


def spell(steps: list[Step]) -> str:
    return "".join(step.base for step in steps)


def shared_steps(steps: list[Step]) -> list[Step]:
    """Those before the first with too much dissent."""
    return list(takewhile(lambda step: step.excess_dissent <= _FAULTY, steps))


def partings(steps: list[Step]) -> NDArray[np.float64]:
    """For each step, the share of the voters that clearly leave the others there for good.

    This shows where an RNA begins that is so abundant that dissent from it could pass for miscalls.
    """
    dissents, shares = np.array([step.dissented for step in steps], np.uint8), np.zeros(len(steps))
    for number, step in enumerate(steps[:-6]):
        later = dissents[number + 2 : number + 2 + _LOOK_AHEAD]
        astray = 2 * later.sum(0, dtype=np.uint8) >= len(later)
        against, along = step.voted & step.dissented, step.voted & ~step.dissented
        by_chance = np.count_nonzero(against) * np.count_nonzero(astray & along) / max(1, int(along.sum()))
        leavers = np.count_nonzero(astray & against) - by_chance
        shares[number] = leavers / step.voters if leavers > 2 + 3 * sqrt(by_chance) else 0
        # Within a run, reads whose insert lengthens it never dissent, which makes mere miscalls look like a parting.
        if number and step.base == steps[number - 1].base:
            shares[number] = min(shares[number], max(0, step.expected - step.agreement))
    return shares
