"""The consensus of many reads from a cursor in each, base by base, and how far the reads truly share it.

At each step every read votes for its next base. All cursors then move on by the winning base, so a miscall costs a read
one vote and does not put it out of step. Shared sequence ends where more reads dissent than miscalls explain. The rate
of miscalls is estimated on the way, from the flows that the cursors pass.
"""

from dataclasses import dataclass
from itertools import takewhile
from math import erfc, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.bases import encode
from flatengine.core.kernels import kernel
from flatengine.libprep.from_reads.run_lengths import CalledRuns, Cursors

FORWARD, BACKWARD = 1, -1
NO_BASE, ABSTAIN = 4, 5  # votes besides the base codes: the next flows are empty, or the read has ended

MIN_VOTERS = 8  # reads, for a consensus. A guess.
_MAX_FLOWS_TO_BASE = 16  # within which a read's next base must come. A guess.
_MIN_AGREEMENT = 0.42  # the winner's share of the votes; among unrelated reads it is about a third. A guess.
# A read loses its vote while it has dissented twice in the last 5 steps. Backwards, where one miscall can put it out of
# step, once in the last 4 is enough. These mask those steps. A guess.
_LAST_FIVE, _LAST_FOUR = 0b11111, 0b1111

# Dissent is in excess above 1.35 times the expected share plus 2.5 binomial standard errors. Those are of a share 0.02
# higher, so that error-free reads have some room too. A guess.
_DISSENT_FACTOR, _DISSENT_SIGMAS, _DISSENT_FLOOR = 1.35, 2.5, 0.02
_MAX_EXCESS_DISSENT = 0.07  # the share of an adapter's copies that may have a synthesis error at one base. A guess.

# The rate at which runs of 1 are miscalled has a pseudocount of 0.5, and is taken over at least 100 flows. Each way it
# is at most 0.4. A guess.
_PSEUDOCOUNT, _MIN_FLOWS, _MAX_SLIP_RATE = 0.5, 100, 0.4
_SPREAD_AT_ZERO, _SPREAD_PER_BASE = 0.57, 0.43  # of a run's signal, relative to that of a run of 1. A guess.
_RUNS_PER_BASE = 0.75  # From random sequence, in which 3 of 4 bases differ from the one before.
_EMPTY_FLOWS_PER_BASE = 0.8  # 0.75 in a cycle of four flows, and more in other flow orders. A guess.

# A read has diverged at a step if it dissents in half of the 10 steps that begin 2 later. The last 6 steps of a walk
# have too few after them to judge by. A guess.
_DIVERGENCE_STEPS, _DIVERGENCE_LAG, _UNJUDGED_STEPS = 10, 2, 6
# The diverging reads must be 2 plus 3 Poisson standard deviations more than are expected by chance. A guess.
_MIN_DIVERGING, _DIVERGENCE_SIGMAS = 2, 3


class Miscalls(NamedTuple):
    """Counts of the flows whose true run length was 0 or 1, and of those among them that were miscalled."""

    zeros: int = 0
    wrong_zeros: int = 0
    ones: int = 0
    wrong_ones: int = 0

    @property
    def false_base_rate(self) -> float:
        """The probability that an empty flow is called as a base."""
        return self.wrong_zeros / max(1, self.zeros)

    def slip_rate(self, length: int) -> float:
        """The probability that a run is called too long, which is also that of too short.

        Signals are taken as normal, with a spread that grows linearly with the length. The rate is Φ(-z / spread),
        where Φ(-z) is the rate that was counted for runs of 1.
        """
        rate = min((self.wrong_ones + _PSEUDOCOUNT) / max(self.ones, _MIN_FLOWS) / 2, _MAX_SLIP_RATE)
        return erfc(NormalDist().inv_cdf(1 - rate) / (_SPREAD_AT_ZERO + _SPREAD_PER_BASE * length) / sqrt(2)) / 2

    def error_free(self, bases: int) -> float:
        """About the probability that so many bases of random sequence are called without an error."""
        empty_flows = (1 - self.false_base_rate) ** _EMPTY_FLOWS_PER_BASE
        runs = (1 - self.slip_rate(1) - self.slip_rate(2)) ** _RUNS_PER_BASE
        return (empty_flows * runs) ** bases


@dataclass(frozen=True)
class Step:
    """One base of a consensus."""

    base: str
    voters: int
    agreement: float  # the share of the voters that have the base
    expected: float  # the agreement, given the miscalls, if every read truly had it
    miscalls: Miscalls  # counted up to and with this step
    voted: NDArray[np.bool_]  # by cursor
    dissented: NDArray[np.bool_]  # by cursor, whether or not its vote counted

    @property
    def excess_dissent(self) -> float:
        """The share of the voters whose dissent neither miscalls nor sampling error explain. It may be negative."""
        error = 1 - self.expected
        standard_error = sqrt((error + _DISSENT_FLOOR) / self.voters)
        return 1 - self.agreement - _DISSENT_FACTOR * error - _DISSENT_SIGMAS * standard_error


@kernel
def vote(
    lengths: ByteArray, ends: IntArray, order: ByteArray, cursors: Cursors, direction: int, votes: ByteArray
) -> None:
    """Fill `votes` with each cursor's next called base, NO_BASE or ABSTAIN. The arrays are those of CalledRuns."""
    for cursor in range(len(votes)):
        row = cursors.rows[cursor]
        votes[cursor] = NO_BASE
        for distance in range(_MAX_FLOWS_TO_BASE):
            flow = cursors.flows[cursor] + direction * distance
            if flow >= ends[row]:
                votes[cursor] = ABSTAIN
                break
            if flow >= 0 and lengths[row, flow] > (0 if distance else cursors.used[cursor]):
                votes[cursor] = order[flow]
                break


@kernel
def advance(
    lengths: ByteArray, order: ByteArray, cursors: Cursors, direction: int, base: int, counted: NDArray[np.bool_]
) -> Miscalls:
    """Move every cursor on by `base`, whether or not its read has it. The arrays are those of CalledRuns.

    Returns the miscalls in the flows that the `counted` cursors leave behind, taking the consensus for the truth.
    """
    zeros = wrong_zeros = ones = wrong_ones = 0
    for cursor in range(len(counted)):
        row, flow = cursors.rows[cursor], cursors.flows[cursor]
        inside = 0 <= flow < len(order)
        if inside and order[flow] == base:
            cursors.used[cursor] += 1
            continue
        if inside and counted[cursor] and cursors.used[cursor] == 1:
            ones += 1
            wrong_ones += lengths[row, flow] != 1
        next_flow = flow + direction
        while 0 <= next_flow < len(order) and order[next_flow] != base:
            next_flow += direction
        # Backwards, the base may have come in any of its flows since the present base was last flowed.
        earlier = next_flow
        while inside and direction == BACKWARD and earlier >= 0 and order[earlier] != order[flow]:
            if order[earlier] == base and lengths[row, earlier]:
                next_flow = earlier
                break
            earlier -= 1
        if counted[cursor]:
            for passed in range(max(0, min(flow, next_flow) + 1), min(len(order), max(flow, next_flow))):
                zeros += 1
                wrong_zeros += lengths[row, passed] > 0
        cursors.flows[cursor], cursors.used[cursor] = next_flow, 1
    return Miscalls(zeros, wrong_zeros, ones, wrong_ones)


def walk_consensus(
    calls: CalledRuns, start: Cursors, miscalls: Miscalls, max_steps: int, direction: int = FORWARD, along: str = ""
) -> list[Step]:
    """Step by the commonest vote for as long as there is a clear one; or, to test a sequence, `along` that."""
    cursors = Cursors(start.rows, start.flows.copy(), start.used.copy())
    votes = np.empty(len(start.rows), np.uint8)
    dissents = np.zeros(len(start.rows), np.uint8)  # a bit for each step, the latest lowest
    run_length = int(np.median(start.used)) if len(votes) else 0
    steps: list[Step] = []
    while len(steps) < max_steps:
        vote(calls.lengths, calls.ends, calls.order_codes, cursors, direction, votes)
        in_step = np.bitwise_count(dissents & _LAST_FIVE) <= 1 if direction == FORWARD else dissents & _LAST_FOUR == 0
        voted = in_step & (votes != ABSTAIN)
        counts = np.bincount(votes[voted], minlength=ABSTAIN)
        base = int(encode(along)[len(steps)] if along else counts[:NO_BASE].argmax())
        voters = int(counts.sum())
        if not voters or (not along and (voters < MIN_VOTERS or counts[base] < _MIN_AGREEMENT * voters)):
            break
        passed = advance(calls.lengths, calls.order_codes, cursors, direction, base, voted)
        if cursors.used[voted.argmax()] > 1:  # the run goes on, and a read agrees unless it called the run too short
            run_length += 1
            expected = 1 - miscalls.slip_rate(run_length)
        else:  # a read agrees unless it called the last run too long, a base in an empty flow, or missed this one
            no_false_base = (1 - miscalls.false_base_rate) ** (passed.zeros / voters)
            expected = (1 - miscalls.slip_rate(run_length)) * no_false_base * (1 - miscalls.slip_rate(1))
            run_length = 1
        miscalls = Miscalls(*(before + now for before, now in zip(miscalls, passed, strict=True)))
        dissented = (votes != base) & (votes != ABSTAIN)
        dissents = dissents << 1 | dissented
        steps.append(Step("ACGT"[base], voters, counts[base] / voters, expected, miscalls, voted, dissented))
    return steps


def sequence_of(steps: list[Step]) -> str:
    return "".join(step.base for step in steps)


def shared_steps(steps: list[Step]) -> list[Step]:
    """The steps before the first with more dissent than an adapter would have."""
    return list(takewhile(lambda step: step.excess_dissent <= _MAX_EXCESS_DISSENT, steps))


def divergence_rates(steps: list[Step]) -> FloatArray:
    """For each step, the share of the voters that leave the consensus there for good, above the share by chance.

    A read with a miscall dissents once, but a read with another sequence goes on dissenting. So this shows where an
    adapter ends, even before an RNA so abundant that the dissent from it could pass for miscalls.
    """
    dissents = np.array([step.dissented for step in steps], np.uint8)
    rates = np.zeros(len(steps))
    for index, step in enumerate(steps[:-_UNJUDGED_STEPS]):
        later = dissents[index + _DIVERGENCE_LAG :][:_DIVERGENCE_STEPS]
        differs_later = 2 * later.sum(0, dtype=np.uint8) >= len(later)
        against, agreed = step.voted & step.dissented, step.voted & ~step.dissented
        by_chance = np.count_nonzero(against) * np.count_nonzero(differs_later & agreed) / max(1, int(agreed.sum()))
        diverging = np.count_nonzero(differs_later & against) - by_chance
        if diverging > _MIN_DIVERGING + _DIVERGENCE_SIGMAS * sqrt(by_chance):
            rates[index] = diverging / step.voters
        # Within a run, reads whose insert lengthens it never dissent, which makes mere miscalls look like divergence.
        if index and step.base == steps[index - 1].base:
            rates[index] = min(rates[index], max(0, step.expected - step.agreement))
    return rates
