"""The consensus's kernels, which work on flows, against twins that work on the reads' text."""

import numpy as np
import pytest

from flatengine.core.bases import encode
from flatengine.libprep.from_reads.consensus import (
    ABSTAIN,
    BACKWARD,
    FORWARD,
    NO_BASE,
    Miscalls,
    advance,
    divergence_rates,
    vote,
    walk_consensus,
)
from flatengine.libprep.from_reads.run_lengths import CalledRuns, Cursors
from flatengine.reads.flow_space import ACYCLIC_ORDER, ION_ORDER, repeat_order, run_lengths
from flatengine.simulator.sequences import random_bases

FLOWS = 160
orders = pytest.mark.parametrize(
    "order", [repeat_order(order, FLOWS) for order in ("TACG", ION_ORDER, ACYCLIC_ORDER)], ids=["454", "Ion", "acyclic"]
)


def called_runs(sequences, order):
    rows = [run_lengths(sequence, order) for sequence in sequences]
    lengths = np.array([np.pad(row, (0, FLOWS - len(row))) for row in rows], np.uint8)
    return CalledRuns(order, lengths, np.full(len(rows), FLOWS))


def naive_bases(lengths):
    """(flow, rank within the flow's run from 1) of each base of a read."""
    return [(flow, rank) for flow, length in enumerate(lengths) for rank in range(1, length + 1)]


def naive_vote(lengths, end, order, cursor, direction):
    bases = [(direction * flow, rank) for flow, rank in naive_bases(lengths[:end])]
    flow, used = cursor
    following = [abs(each[0]) for each in sorted(bases) if each > (direction * flow, used)]
    if following and abs(following[0] - flow) < 16:
        return "ACGT".index(order[following[0]])
    return ABSTAIN if direction == FORWARD and end - flow < 16 else NO_BASE


@orders
@pytest.mark.parametrize("direction", [FORWARD, BACKWARD])
def test_a_read_votes_for_its_next_base(order, direction):
    rng, count = np.random.default_rng(1), 600
    density = rng.choice([0.03, 0.5], (count, 1))
    lengths = (rng.integers(1, 4, (count, FLOWS)) * (rng.random((count, FLOWS)) < density)).astype(np.uint8)
    ends = rng.integers(1, FLOWS + 1, count)
    cursors = Cursors(rng.permutation(count), np.zeros(count, np.int64), rng.integers(0, 3, count))
    cursors.flows[:] = rng.integers(-1, ends[cursors.rows])
    votes = np.empty(count, np.uint8)
    vote(lengths, ends, encode(order), cursors, direction, votes)
    expected = [
        naive_vote(lengths[row], ends[row], order, (flow, used), direction)
        for row, flow, used in zip(*cursors, strict=True)
    ]
    assert votes.tolist() == expected
    assert set(expected) >= {0, 1, 2, 3, NO_BASE}


@orders
def test_cursors_follow_the_consensus_and_count_the_miscalls_against_it(order):
    rng = np.random.default_rng(2)
    consensus = random_bases(40, rng)
    calls = called_runs([consensus] * 30, order)
    calls.lengths[:] = (calls.lengths + rng.choice([-1, 0, 1], calls.lengths.shape, p=[0.1, 0.8, 0.1])).clip(0)
    cursors, counted, total = calls.starts(), rng.random(30) < 0.7, np.zeros(4, int)
    for length, base in enumerate(encode(consensus), 1):
        total += advance(calls.lengths, calls.order_codes, cursors, FORWARD, int(base), counted)
        true = run_lengths(consensus[:length], order)
        assert set(zip(cursors.flows, cursors.used, strict=True)) == {(len(true) - 1, true[-1])}
        passed = calls.lengths[counted, : len(true) - 1]
        zeros, ones = passed[:, true[:-1] == 0], passed[:, true[:-1] == 1]
        assert Miscalls(*total) == Miscalls(zeros.size, (zeros != 0).sum(), ones.size, (ones != 1).sum())
    assert total.all()


@orders
def test_backwards_each_cursor_finds_the_flows_that_its_own_read_used(order):
    """Reads reach a shared sequence at different points of the flow order, and so have it in different flows."""
    rng = np.random.default_rng(3)
    shared = random_bases(25, rng) + "CA"
    sequences = [random_bases(length, rng) + shared for length in range(20)]
    calls = called_runs(sequences, order)
    flows = np.array([[flow for flow, _ in naive_bases(row)][-len(shared) :] for row in calls.lengths])
    cursors = Cursors(np.arange(20), flows[:, -1].copy(), np.ones(20, np.int64))
    for index in reversed(range(len(shared) - 1)):
        base = int(encode(shared)[index])
        passed = advance(calls.lengths, calls.order_codes, cursors, BACKWARD, base, np.ones(20, bool))
        assert cursors.flows.tolist() == flows[:, index].tolist()
        assert passed.zeros == (flows[:, index + 1] - flows[:, index] - 1).clip(0).sum()
        assert passed.wrong_zeros == passed.wrong_ones == 0


def test_reads_diverge_where_the_adapter_ends_even_before_a_dominant_rna():
    rng = np.random.default_rng(4)
    adapter, dominant = "GTCAGCTACGAT", "CAGTGCATCGTAGCTGACTAGC"
    others = ["G" + random_bases(30, rng) for _ in range(100)]
    calls = called_runs([adapter + insert for insert in [dominant] * 900 + others], repeat_order("TACG", FLOWS))
    rates = divergence_rates(walk_consensus(calls, calls.starts(), Miscalls(), 30))
    assert np.flatnonzero(rates)[0] == len(adapter)
    assert rates[len(adapter)] == pytest.approx(0.1, abs=0.025)
