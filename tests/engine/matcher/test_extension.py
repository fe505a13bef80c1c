"""The seeded search on noisy signals, against the full matrix with the same costs in plain Python."""

from math import exp, inf, log, log1p

import numpy as np
import pytest

from flatengine.core.bases import UNKNOWN, encode, reverse_complement
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.profile import markov_null
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.settings import MatchSettings
from flatengine.reads.flow_space import ION_ORDER
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases

CONTIGS = {"one": random_bases(20_000, np.random.default_rng(1_002))}
GAP, SUBSTITUTION = 9.0, 6.7


def called_bases(inserts, read, null):
    """Each base with its score, the cost of deleting it, and those of inserting each base before it, in nats."""
    values, start = inserts.reads.row(read).astype(int), inserts.called.offsets[read]
    calls = (values + 50) // 100

    def miscall(flow, length, other):
        own, others = np.log(DEFAULT_MODEL.density(inserts.order[flow], np.array([length, other]), values[flow]))
        return min(max(own - others, 0), GAP)

    previous_base, previous_flow, deletion, in_run = UNKNOWN, inserts.bounds["first"][read] - 1, 0, 0
    for base, flow in zip(inserts.called.row(read), inserts.called_flows[start:], strict=False):
        insertions, other_calls = [GAP] * 4, 0
        for between in range(previous_flow + 1, flow + 1):
            cost, flowed = miscall(between, calls[between], calls[between] + 1), inserts.order[between]
            insertions[flowed] = min(insertions[flowed], cost)
            other_calls += exp(-cost) / 4 * (cost < 2)
        in_run = in_run + 1 if flow == previous_flow else 0
        score = -log(null.probabilities[previous_base, base, 1])
        deletion = max(miscall(flow, calls[flow] - in_run, calls[flow] - in_run - 1), deletion if in_run else 0)
        other_calls += exp(score - deletion) * (deletion < 4 and not in_run)
        yield base, score - log1p(other_calls), deletion, insertions
        previous_base, previous_flow = base, flow


def full_matrix(called, target):
    """The best score of the whole read against any part of the target. Gaps have one base."""
    above = [0.0] * (len(target) + 1)
    for base, score, deletion, insertions in called:
        above = list(map(max, above, [-inf, *(left - insertions[b] for left, b in zip(above, target, strict=False))]))
        aligned = [-inf, *(left - SUBSTITUTION * (base != b) for left, b in zip(above, target, strict=False))]
        above = [score + max(diagonal, up - deletion) for diagonal, up in zip(aligned, above, strict=True)]
    return max(above)


@pytest.mark.parametrize("order", ["TACG", ION_ORDER], ids=lambda order: order[:8])
def test_extension_scores_miscalls_by_their_signals(make_genome, order):
    genome, truth = make_genome(CONTIGS), draw_inserts(CONTIGS, 24, lengths=(80, 100), substitutions=0.01)
    reads = simulate_flows(truth, order=order, flows=400, noise=1.2).reads
    calibration = Calibration(reads.run, Mixture((SMALL_RNA_LAYOUT,)), DEFAULT_MODEL, "")
    inserts = calibration.inserts(reads)
    search = FlowgramSearch(MatchSettings(genome.path, ()), (genome,), reads.run.order)
    found = search.find(inserts, calibration.costs, np.arange(len(reads)))
    hits = [hit for hit in found.hits if UNKNOWN not in inserts.called.row(hit["read"])]
    assert len(hits) >= 12 and sum(hit["last_edit"] - hit["first_edit"] for hit in hits) > 30
    for hit in hits:
        origin = truth[hit["read"]]
        forward = CONTIGS["one"][max(origin.start - 6, 0) : origin.end + 5]
        target = encode(forward if origin.strand == "+" else reverse_complement(forward))
        expected = full_matrix(called_bases(inserts, hit["read"], markov_null(genome)), target)
        assert hit["score"] == pytest.approx(expected, abs=0.5)  # the kernel rounds each term to 1/32 nat
