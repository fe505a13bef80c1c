"""Base calling and the qualities of called bases, against the same in plain Python."""

from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.bases import decode, encode
from flatengine.core.ragged import Ragged
from flatengine.libprep.trim.inserts import INSERT
from flatengine.matcher.scoring.inserts import call_inserts, called_qualities
from flatengine.reads.flow_space import ACYCLIC_ORDER, ION_ORDER, repeat_order
from flatengine.reads.flows import FlowEvidence, FlowReads, FlowRun
from flatengine.signals.costs import cost_table
from flatengine.signals.model import DEFAULT_MODEL

FLOWS, READS = 60, 300


def naive_call(values, order, bounds):
    """Each called base with its flow."""
    first, last = int(bounds["first"]), int(bounds["last"])
    called, previous = [], first if bounds["shared5"] else None
    for flow in range(first, last + 1):
        shared = bounds["shared5"] * (flow == first) + bounds["shared3"] * (flow == last)
        length = max(int(values[flow] / 100 + 0.5), shared)
        if length:
            # Had this base come next, the last flow of it would have taken it: so unseen bases came between.
            if previous is not None and order[flow] in order[previous:flow]:
                called += [("N", flow - 1)] * max((flow - previous - 1) // 4, 1)
            called += [(order[flow], flow)] * (length - shared)
            previous = flow
    return called


def random_inserts(order, longest_run, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 100 * longest_run, (READS, FLOWS)) * (rng.random((READS, FLOWS)) < 0.6)
    bounds = np.zeros(READS, INSERT)
    bounds["first"], bounds["last"] = rng.integers(0, 20, READS), rng.integers(15, FLOWS, READS)
    bounds["shared5"], bounds["shared3"] = rng.integers(0, 3, (2, READS))
    reads = Ragged.from_rows(values, np.uint16)
    return call_inserts(reads, encode(order), bounds, cost_table(FlowEvidence.SIGNALS, DEFAULT_MODEL))


@pytest.mark.parametrize("longest_run", [3, 40])  # long runs overflow the room that is first set aside
@pytest.mark.parametrize("cycle", ["TACG", ION_ORDER, ACYCLIC_ORDER], ids=lambda cycle: cycle[:8])
def test_inserts_are_called_as_by_rounding_each_flow(cycle, longest_run):
    order = repeat_order(cycle, FLOWS)
    inserts = random_inserts(order, longest_run, seed=1)
    flows = Ragged(inserts.called_flows, inserts.called.offsets)
    for read, bounds in enumerate(inserts.bounds):
        called = list(zip(decode(inserts.called.row(read)), flows.row(read), strict=True))
        assert called == naive_call(inserts.reads.row(read), order, bounds)
    assert "NN" in decode(inserts.called.values) and (inserts.called.lengths == 0).any()


def test_a_called_base_has_the_quality_of_the_files_base_in_its_flow():
    order, rng = repeat_order("TACG", FLOWS), np.random.default_rng(2)
    inserts = random_inserts(order, 3, seed=2)
    # The file's own calls, which differ from rounding in some flows.
    lengths = ((inserts.reads.values + 50) // 100 + rng.choice([-1, 0, 1], READS * FLOWS, p=[0.1, 0.8, 0.1])).clip(0)
    base_flows = Ragged.from_rows([np.arange(FLOWS).repeat(row) for row in lengths.reshape(READS, -1)], np.int16)
    qualities = Ragged(rng.integers(1, 60, len(base_flows.values), np.uint8), base_flows.offsets)
    names, ones = Ragged.from_strings(["read"] * READS), np.ones(READS, np.int32)
    reads = FlowReads(FlowRun("454", FlowEvidence.SIGNALS, order), names, inserts.reads, ones, FLOWS * ones)
    assert called_qualities(reads, inserts) is None
    found = called_qualities(replace(reads, qualities=qualities, base_flows=base_flows), inserts)
    for read, bounds in enumerate(inserts.bounds):
        flows, expected = Ragged(inserts.called_flows, inserts.called.offsets).row(read), []
        for flow, count in zip(*np.unique(flows, return_counts=True), strict=True):
            given = qualities.row(read)[base_flows.row(read) == flow].tolist() or [0]
            adapters = min(max(len(given) - count, 0), bounds["shared5"]) if flow == bounds["first"] else 0
            expected += (given[adapters:] + given[-1:] * count)[:count]
        assert found.row(read).tolist() == expected
