"""The log-odds score of a flowgram against a sequence. Vacic et al. 2008, §3.

A sequence gives each flow i a run length g_i. With the signals f, its score in nats is

    score = Σ_i log P(f_i | g_i) − log P(f | null model)

The first term is a profile, as a position-specific scoring matrix is. It is held as a cost, the log-likelihood lost
against each flow's likeliest length (`signals.costs`), so that score = −cost / NAT − log Σ P(s) exp(−cost(s) / NAT),
summed over the null model's sequences s. `significance.null_distribution` works out that sum.

Beyond the paper: any flow order, end flows that are shared with an adapter, and the Markov null model.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import UNKNOWN, encode
from flatengine.core.kernels import inlined
from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.matcher.scoring.inserts import ANY_FLOW, Inserts, shared_bases
from flatengine.reads.flow_space import to_flows
from flatengine.signals.costs import LENGTHS_PER_VALUE, NAT, Costs, cost_of

MAX_SHORT_BASES = 64  # the longest insert that is scored as a profile. From its packing in two 64-bit words.
MAX_SHORT_FLOWS = 400  # and the most flows that it may span: over six for each base. A guess.
MAX_COST = 24 * NAT  # no costlier sequence is considered, whatever the thresholds. A guess.
MAX_RUN = 31  # the longest run in a profile or a null model, in bases. From the 32 bases of a word.

# Added to the count of each dinucleotide, so that a tiny or biased reference makes no ordinary sequence rare. A guess.
_TRANSITION_PSEUDOCOUNTS = 100
_RUN_PSEUDOCOUNT = 0.3  # to the power of a run's length, added to its count for the paper's null model. A guess.
_WINDOWS, _WINDOW_BASES = 500, 200  # the evenly spaced sample of the genome in which those runs are counted. A guess.

# One flow of a profile. Flows are numbered from the insert's first, lengths leave out the bases that are an adapter's,
# and costs are in 1/NAT of a nat.
_FLOW = np.dtype(
    [
        ("base", "u1"),
        ("called", "u1"),  # the length that rounding the signal gives
        ("likeliest", "u1"),  # the length of maximum likelihood, which costs nothing
        ("length", "u1"),  # the length in the candidate call that `lookahead` is at
        ("value", "u2"),
        ("earlier", "i2"),  # the previous flow of the same base, which is negative if it lies before the insert
        ("shared", "i2"),  # the bases of this flow that are an adapter's
        ("floor", "i2"),  # the cost of the likeliest length that leaves room for those; it is taken off every cost
        ("margin", "i2"),  # no other length than the likeliest costs less than this
        ("call_cost", "i2"),
        ("end", "i2"),  # the bases of the likeliest lengths, up to and including this flow
    ],
    align=True,
)
_CHANGE = np.dtype([("flow", "i2"), ("length", "i2"), ("cost", "i4")], align=True)


class Profile(NamedTuple):
    """One short insert: its likeliest run lengths, and what it would cost to change each."""

    flows: NDArray[Any]  # of _FLOW
    changes: NDArray[Any]  # of _CHANGE, in flow order: the other lengths that cost no more than `budget`
    budget: int  # -1 before any change is listed
    first_positive: int  # 0 where the 5' adapter ends in the first flow, which is then positive; else ANY_FLOW
    last_is_shared: bool  # whether the 3' adapter begins in the last flow


class NullModel(NamedTuple):
    """The probability of each run length in a sequence that has nothing to do with the read."""

    probabilities: NDArray[np.float64]  # [previous base or UNKNOWN, base flowed, length up to MAX_RUN]
    real_sequences_only: bool  # whether impossible flows (see `inserts`) are ruled out


def markov_null(genome: Genome) -> NullModel:
    """A first-order Markov chain of the genome's bases: a run of n bases b after a has P(b | a) P(b | b)^(n − 1).

    A negative flow has the factor 1, since the base of the next positive flow implies it.
    """
    counts = genome.transitions + _TRANSITION_PSEUDOCOUNTS
    transitions = np.vstack([counts, counts.sum(0)])
    transitions = transitions / transitions.sum(1, keepdims=True)
    probabilities = transitions[:, :, None] * transitions.diagonal()[:, None] ** np.arange(-1, MAX_RUN)
    probabilities[:, :, 0] = 1
    return NullModel(probabilities, real_sequences_only=True)


def paper_null(genome: Genome, order: str) -> NullModel:
    """The flows' lengths are independent, each with its frequency in the genome's flow space."""
    starts = np.linspace(genome.starts[0], genome.starts[-1], _WINDOWS, endpoint=False).astype(np.int64)
    windows = genome.codes_at(starts[:, None] + np.arange(_WINDOW_BASES))
    flows = to_flows(Ragged.from_rows([window[window != UNKNOWN] for window in windows], np.uint8), order)
    bases = encode(order)[expand_ranges(0, flows.lengths) % len(order)]
    counts = np.tile(_RUN_PSEUDOCOUNT ** np.arange(MAX_RUN + 1), (4, 1))
    np.add.at(counts, (bases, np.minimum(flows.values // 100, MAX_RUN)), 1)
    return NullModel(np.tile(counts / counts.sum(1, keepdims=True), (5, 1, 1)), real_sequences_only=False)


@inlined
def log_odds_score(cost: int, null_log_likelihood: float) -> float:
    """In nats. The paper's equation 3, as the module's docstring writes it."""
    return -cost / NAT - null_log_likelihood


def profile_scratch() -> Profile:
    flows, changes = np.zeros(MAX_SHORT_FLOWS, _FLOW), np.zeros(MAX_SHORT_FLOWS * LENGTHS_PER_VALUE, _CHANGE)
    return Profile(flows, changes, budget=0, first_positive=0, last_is_shared=False)


@inlined
def load_profile(inserts: Inserts, read: int, costs: Costs, scratch: Profile) -> Profile:
    """The read's profile, with no changes listed yet. It has no flows if there are too many, or a run is too long."""
    bounds = inserts.bounds[read]
    values = inserts.reads.values[inserts.reads.offsets[read] :]
    count = min(bounds.last + 1 - bounds.first, MAX_SHORT_FLOWS)
    longest_run = 0
    for number in range(count):
        read_flow = np.uint64(bounds.first + number)
        value, base = values[read_flow], inserts.order[read_flow]
        flow = scratch.flows[np.uint64(number)]
        flow.base, flow.value = base, value
        flow.earlier = inserts.earlier[read_flow] - bounds.first
        flow.called, flow.likeliest = costs.calls[value], costs.likeliest[value, base]
        flow.margin = costs.margins[value, base]
        flow.shared = flow.floor = flow.call_cost = 0
        longest_run = max(longest_run, flow.likeliest)
        if number == 0 or number == count - 1:
            flow.shared = shared = shared_bases(bounds, bounds.first + number)
            flow.floor = cost_of(costs, value, base, max(flow.likeliest, shared))
            flow.called, flow.likeliest = max(flow.called - shared, 0), max(flow.likeliest - shared, 0)
            flow.margin = 0
        if flow.called != flow.likeliest:
            flow.call_cost = max(cost_of(costs, value, base, flow.called + flow.shared) - flow.floor, 0)
    count *= 0 < count < MAX_SHORT_FLOWS and longest_run <= MAX_RUN - LENGTHS_PER_VALUE
    first_positive = 0 if bounds.shared5 else ANY_FLOW
    return Profile(scratch.flows[:count], scratch.changes[:0], -1, first_positive, bounds.shared3 > 0)
