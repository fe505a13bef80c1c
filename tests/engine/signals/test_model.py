import json

import numpy as np
import pytest

from flatengine.core.errors import FileError
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT, cost_table
from flatengine.signals.fitting import count_flows, fit_to_matches, fit_to_signals
from flatengine.signals.model import DEFAULT_MODEL, SignalModel
from flatengine.simulator.flowgrams import draw_signals


def flows(noise, slips=0.0):
    rng = np.random.default_rng(1)
    bases, lengths = rng.integers(4, size=400_000), rng.geometric(0.6, 400_000) - 1
    seen = np.where(rng.random(len(lengths)) < slips, np.abs(lengths + rng.choice([-1, 1], len(lengths))), lengths)
    return bases, lengths, draw_signals(seen, noise, rng).astype(int)


def test_each_length_has_a_whole_distribution():
    totals = DEFAULT_MODEL.density(0, np.arange(12)[:, None], np.arange(2_000)).sum(1)
    assert totals == pytest.approx(1, abs=0.01)


def test_the_mixture_recovers_spreads_that_the_calls_cut_short():
    bases, _, values = flows(noise=1.2)
    model = fit_to_signals(count_flows(bases, (values + 50) // 100, values))
    true_spreads = 1.2 * (0.085 + 0.055 * np.arange(1, 5))
    assert values[(values + 50) // 100 == 3].std() / 100 < 0.9 * true_spreads[2]
    for nucleotide in model.nucleotides:
        assert nucleotide.spreads[:3] == pytest.approx(true_spreads[:3], rel=0.06)
        assert nucleotide.means == pytest.approx(0.0186 + 0.98956 * np.arange(1, 5), abs=0.04)
        assert nucleotide.spread(np.array([8]))[0] == pytest.approx(1.2 * (0.085 + 0.055 * 8), rel=0.25)


def test_true_lengths_show_slips_that_signals_alone_cannot():
    bases, lengths, values = flows(noise=0.6, slips=0.005)
    unaided = fit_to_signals(count_flows(bases, (values + 50) // 100, values))
    model = fit_to_matches(unaided, count_flows(bases, lengths, values))
    assert model.slip_shares[:2] == pytest.approx((0.005, 0.005), rel=0.3)
    assert model.miscall_rates(0, np.array([1]))[0] == pytest.approx(0.005, rel=0.3)
    assert model.confident_miscall_fraction() > 0.5


def test_costs_are_log_likelihood_ratios():
    costs = cost_table(FlowEvidence.SIGNALS, DEFAULT_MODEL)
    logs = np.log(DEFAULT_MODEL.density(2, np.arange(4), np.array(153)))
    assert costs.table[153, 2, :4] / NAT == pytest.approx(logs.max() - logs, abs=0.02)
    assert (costs.calls[153], costs.likeliest[153, 2], costs.margins[153, 2]) == (2, 2, costs.table[153, 2, 1])


def test_stated_probabilities_become_costs():
    costs = cost_table(FlowEvidence.PROBABILITIES, DEFAULT_MODEL)
    assert np.exp(-costs.table[256 * 3 + 16 * 2 + 3, 0, 2:5] / NAT) == pytest.approx([0.4, 1, 0.2], rel=0.02)


def test_a_model_is_saved_whole_and_checked_on_loading(tmp_path):
    path = tmp_path / "model.json"
    DEFAULT_MODEL.save(path)
    assert SignalModel.load(path) == DEFAULT_MODEL
    content = json.loads(path.read_text())
    content["nucleotides"][0]["spreads"][0] = 0
    path.write_text(json.dumps(content))
    with pytest.raises(FileError, match="damaged"):
        SignalModel.load(path)
    path.write_text(json.dumps(content | {"format_version": 2}))
    with pytest.raises(FileError, match="newer"):
        SignalModel.load(path)
