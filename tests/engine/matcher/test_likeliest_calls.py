from itertools import product

import numpy as np
import pytest

from flatengine.matcher.evidence.alternatives import alternative_calls
from flatengine.matcher.evidence.explanation import explain
from flatengine.matcher.evidence.likeliest_calls import FORBIDDEN, likeliest_calls
from flatengine.reads.flow_space import ION_ORDER
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import flow, run_match


def naive_calls(order, lengths, costs):
    """{reading: probability} over every reading that its own sequence gives back, flowed from its first base on."""
    weights = {}
    for options in product(range(lengths.shape[1]), repeat=len(order)):
        reading, cost = ([row[n] for row, n in zip(table, options, strict=True)] for table in (lengths, costs))
        if sequence := "".join(base * length for base, length in zip(order, reading, strict=True)):
            first = np.flatnonzero(reading)[0]
            if flow(sequence, order[first:])[0] == reading[first:] and sum(cost) < FORBIDDEN:
                weights[tuple(reading)] = np.exp(-sum(cost))
    total = sum(weights.values())
    return {reading: weight / total for reading, weight in weights.items()}


@pytest.mark.parametrize(("seed", "order"), list(enumerate(["TACGTACG", ION_ORDER[7:15], "TATCTAGT", "TACGTACG", "T"])))
def test_the_likeliest_calls_are_those_of_an_enumeration(seed, order):
    rng = np.random.default_rng(seed)
    lengths = np.arange(3) + (rng.random((len(order), 1)) < 0.15)  # some flows cannot be negative
    costs = rng.exponential(2, lengths.shape) + 2 * (lengths > 0)
    costs[0, 0] += FORBIDDEN * (seed % 2)
    earlier = np.array([order.rfind(base, 0, at) for at, base in enumerate(order)], np.int32)
    expected = sorted(naive_calls(order, lengths, costs).items(), key=lambda item: -item[1])[:10]
    found = likeliest_calls(lengths, costs, earlier, 10)
    assert [tuple(reading) for reading, _ in found] == [reading for reading, _ in expected]
    assert [probability for _, probability in found] == pytest.approx([probability for _, probability in expected])


def test_a_long_read_with_an_n_has_calls_no_surer_than_its_flows(tmp_path, workers, make_genome):
    contigs = {"one": random_bases(5_000, np.random.default_rng(1))}
    reads = simulate_flows(draw_inserts(contigs, 80, lengths=(300, 320)), flows=700, noise=1.3).reads
    run = run_match(tmp_path, workers, make_genome(contigs), reads)
    with_n = [row["read_id"] for row in run.reads().collect().to_dicts() if "N" in row["called"]]
    assert len(with_n) >= 3
    for read_id in with_n[:5]:
        calls, flowgram = alternative_calls(run, read_id, None), explain(run, read_id, None)
        assert len(calls) == 10 and not calls["sequence"].str.contains("N").any()
        assert 0 < calls["probability"][0] < flowgram.probabilities[flowgram.parts["insert"]].max(axis=1).min()
        assert calls["probability"].is_sorted(descending=True) and calls["probability"].sum() < 0.9


def test_base_calls_have_no_probability(tmp_path, workers, make_genome):
    contigs = {"one": random_bases(5_000, np.random.default_rng(1))}
    (tmp_path / "reads.fa").write_text(f">read\n{contigs['one'][:40]}N{contigs['one'][41:80]}\n")
    run = run_match(tmp_path, workers, make_genome(contigs), tmp_path / "reads.fa")
    assert alternative_calls(run, 0, None)["probability"].to_list() == [None]
