"""Trimming against naive twins: one that searches the text of clean reads, and one that scores noisy flows in full."""

from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.bases import decode, encode
from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.kits.layout import Layout
from flatengine.libprep.trim.base_calls import called_bases, insert_ranges
from flatengine.libprep.trim.inserts import UNASSIGNED, find_inserts
from flatengine.reads.flow_space import ION_ORDER, run_lengths
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT, cost_of, cost_table
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.sequences import random_bases
from tests.engine.libprep.test_kernels import COSTS, as_flows

ADAPTER5, ADAPTER3 = "ATCGTAGGCACCTGAAA", "TGGAATTCTCGGGTGCCAAGGAACTC"
MIDS = tuple(BARCODE_LISTS["MID"][:6])
SIGNAL_COSTS = cost_table(FlowEvidence.SIGNALS, DEFAULT_MODEL)
MATCH, MAX_FLOW_COST = round(1.35 * NAT), 6 * NAT
orders = pytest.mark.parametrize("order", ["TACG", ION_ORDER], ids=["454", "Ion"])


def naive_trim(read, layout):
    """The barcode and the insert of an error-free read, which may end within the 3' adapter or before it."""
    barcode = next(index for index, prefix in enumerate(layout.prefixes) if read.startswith(prefix))
    rest = read.removeprefix(layout.prefixes[barcode])
    starts = (start for start in range(len(rest) - 4) if layout.adapter3.startswith(rest[start:][:20]))
    end = next((start - layout.random3 for start in starts), None)
    return barcode, rest[layout.random5 + len(layout.spacer5) : end]


@pytest.mark.parametrize(
    "layout",
    [
        Layout(adapter3=ADAPTER3),
        Layout(key="TCAG", barcodes=MIDS, adapter5=ADAPTER5, adapter3=ADAPTER3),
        Layout(barcodes=MIDS, adapter3=ADAPTER3, random5=6, spacer5="GGG", random3=4),
    ],
)
def test_clean_base_calls_are_cut_where_a_search_of_their_text_cuts_them(layout):
    rng, sequences = np.random.default_rng(1), []
    for _ in range(400):
        start = rng.choice(layout.prefixes) + random_bases(layout.random5, rng) + layout.spacer5
        insert = random_bases(rng.integers(15, 30) + layout.random3, rng)
        sequences.append(start + insert + ADAPTER3[: rng.integers(len(ADAPTER3))])
    reads = as_flows(sequences)
    bounds = find_inserts(reads, layout, COSTS)
    ranges = zip(sequences, bounds["barcode"], *insert_ranges(reads, COSTS, bounds), strict=True)
    found = [(barcode, read[start:end]) for read, barcode, start, end in ranges]
    assert found == [naive_trim(read, layout) for read in sequences]
    assert 0.1 < np.mean(bounds["has_end"] == 0) < 0.3


def naive_scores(values, order, sequence, open_start):
    """The reward and the cost of each flow, for a sequence that begins at flow 0. Its outer runs may be longer."""
    lengths = run_lengths(sequence, order)
    rewards, costs = [], []
    for flow, (value, base, length) in enumerate(zip(values, encode(order), lengths, strict=False)):
        is_outer = flow == len(lengths) - 1 or (flow == 0 and open_start)
        is_free = is_outer and SIGNAL_COSTS.likeliest[value, base] >= length
        rewards.append(MATCH * length)
        costs.append(0 if is_free else min(cost_of(SIGNAL_COSTS, value, base, int(length)), MAX_FLOW_COST))
    return np.array(rewards), np.array(costs)


@orders
def test_in_noisy_flows_the_barcode_is_the_one_that_clearly_scores_best(order):
    similar = tuple(replace(MIDS[0], sequence=f"ACGAG{middle}GCGT") for middle in ("T", "TT", "TTT"))
    layout = Layout(key="TCAG", barcodes=(*similar, *MIDS[1:]))
    rng = np.random.default_rng(2)
    reads = simulate_flows([random_bases(20, rng) for _ in range(300)], layout, order, 100, noise=1.8).reads

    def naive(values):
        fits = [naive_scores(values, reads.run.order, prefix, open_start=False) for prefix in layout.prefixes]
        ranked = [(rewards.sum() - costs.sum(), costs.sum(), index) for index, (rewards, costs) in enumerate(fits)]
        ranked = sorted((each for each in ranked if each[1] <= 13 * NAT), reverse=True) + [(-np.inf, np.inf, 0)] * 2
        (score, cost, index), (second, _, _) = ranked[:2]
        return index if cost <= 10 * NAT and score - second >= 3 * NAT else UNASSIGNED

    bounds = find_inserts(reads, layout, SIGNAL_COSTS)
    keyed = np.flatnonzero(bounds["has_key"])
    expected = [naive(reads.values.row(row)) for row in keyed]
    assert bounds["barcode"][keyed].tolist() == expected
    assert set(expected) == {UNASSIGNED, *range(len(layout.barcodes))}


@orders
def test_in_noisy_flows_the_adapter_begins_where_it_scores_best(order):
    layout, rng = Layout(adapter3=ADAPTER3[:17]), np.random.default_rng(3)
    inserts = [random_bases(rng.integers(10, 30), rng) for _ in range(100)]
    reads = simulate_flows(inserts, layout, order, 140, noise=1.5).reads
    order = reads.run.order

    def score(values, start):
        rewards, costs = naive_scores(values[start:], order[start:], layout.adapter3, open_start=True)
        return np.cumsum(rewards - costs).max()

    starts = [flow for flow in range(90) if order[flow] == ADAPTER3[0]]
    expected = [max(starts, key=lambda start: score(reads.values.row(row), start)) for row in range(len(reads))]
    # The kernel gives up on a start at which two early flows are wrong, and the twin does not.
    assert np.mean(find_inserts(reads, layout, SIGNAL_COSTS)["last"] == expected) >= 0.97
    bases = called_bases(reads, SIGNAL_COSTS)
    assert np.mean([layout.adapter3 in decode(bases.row(row)) for row in range(len(reads))]) < 0.6


@orders
def test_an_insert_s_range_holds_the_bases_of_its_flows_but_the_shared_ones(order):
    layout, rng = Layout(key="TCAG", adapter5=ADAPTER5, adapter3=ADAPTER3), np.random.default_rng(4)
    reads = simulate_flows([random_bases(20, rng) for _ in range(200)], layout, order, 160, noise=1.5).reads
    bounds, bases = find_inserts(reads, layout, SIGNAL_COSTS), called_bases(reads, SIGNAL_COSTS)
    starts, ends = insert_ranges(reads, SIGNAL_COSTS, bounds)
    for row in np.flatnonzero(bounds["has_key"]):
        first, last, shared5, shared3 = bounds[["first", "last", "shared5", "shared3"]][row].tolist()
        lengths = SIGNAL_COSTS.calls[reads.values.row(row)].tolist()
        lengths[first] -= shared5
        lengths[last] -= shared3
        expected = "".join(reads.run.order[flow] * lengths[flow] for flow in range(first, last + 1))
        assert decode(bases.row(row)[starts[row] : ends[row]]) == expected
