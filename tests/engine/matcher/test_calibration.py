"""What is learnt from a file's first reads, against what they were simulated with."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flatengine.core.ragged import Ragged
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.reads.flows import CALLS_RUN, FlowEvidence, FlowRun
from flatengine.signals.model import DEFAULT_MODEL, SignalModel
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, draw_signals, simulate_flows
from flatengine.simulator.inserts import Insert, draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match

RNG = np.random.default_rng(1_001)
UNIQUE, REPEAT = {"unique": random_bases(100_000, RNG)}, random_bases(22, RNG)
SIGNALS_RUN = FlowRun("454", FlowEvidence.SIGNALS, "TACG")


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(UNIQUE | {"repeats": "".join(REPEAT + random_bases(8, RNG) for _ in range(301))})


def with_slips(inserts, noise, slips):
    """Reads in which a share of the flows after the key give the signal of a run one base longer or shorter."""
    simulated, rng = simulate_flows(inserts), np.random.default_rng(2)
    lengths = simulated.lengths
    slipped = (rng.random(lengths.shape) < slips) & (np.arange(lengths.shape[1]) >= 8)
    signals = draw_signals(np.abs(lengths + slipped * rng.choice([-1, 1], lengths.shape)), noise, rng)
    return replace(simulated.reads, values=Ragged(signals.ravel(), simulated.reads.values.offsets))


@pytest.mark.parametrize("foreign", [0.05, 0.5, 0.9])
def test_the_on_target_fraction_counts_repeats_and_leaves_out_dimers(genome, workers, tmp_path, foreign):
    inserts = [*draw_inserts(UNIQUE, 3_000, decoys=foreign, scraps=0.3), *[Insert(REPEAT, "repeats")] * 150]
    on_target = [bool(insert.contig) for insert in inserts if len(insert.sequence) >= 18]
    (source,) = run_match(tmp_path, workers, genome, simulate_flows(inserts).reads).summary.sources
    assert source.on_target_fraction == pytest.approx(np.mean(on_target), abs=0.01)


@pytest.mark.parametrize(("noise", "slips"), [(0.6, 0.004), (1.2, 0.0)])
def test_a_runs_signal_model_has_the_simulated_spreads_and_slips(genome, workers, tmp_path, noise, slips):
    reads = with_slips(draw_inserts(UNIQUE, 6_000, lengths=(24, 30)), noise, slips)
    model, lengths = run_match(tmp_path, workers, genome, reads).signal_model(0), np.arange(1, 3)
    for nucleotide in model.nucleotides:
        assert nucleotide.means[:2] == pytest.approx(0.0186 + 0.98956 * lengths, abs=0.01)
        assert nucleotide.spreads[:2] == pytest.approx(noise * (0.085 + 0.055 * lengths), rel=0.05)
    assert model.slip_shares[:2] == pytest.approx((slips, slips), abs=0.0012)


@pytest.mark.parametrize(
    ("confident_miscalls", "on_target", "odds"),
    [
        (0.05, 0.99, 16),
        (0.25, 0.99, 2.5),
        (0.15, 0.99, (16 * 2.5) ** 0.5),
        (0.90, 0.75, 5),  # 15 times the odds of a foreign read
        (0.90, 0.40, 16),
    ],
)
def test_the_default_threshold_by_hand(monkeypatch, confident_miscalls, on_target, odds):
    monkeypatch.setattr(SignalModel, "confident_miscall_fraction", lambda _: confident_miscalls)
    calibration = Calibration(SIGNALS_RUN, Mixture((SMALL_RNA_LAYOUT,)), DEFAULT_MODEL, "", on_target)
    assert calibration.min_odds == pytest.approx(odds)
    assert replace(calibration, run=CALLS_RUN).min_odds == pytest.approx(16)


@pytest.mark.parametrize(("slips", "foreign", "odds"), [(0, 0.05, 16), (0.004, 0.05, 2.5), (0.004, 0.7, 16)])
def test_the_default_threshold_eases_for_slips_and_is_the_one_applied(genome, workers, tmp_path, slips, foreign, odds):
    inserts = draw_inserts(UNIQUE, 6_000, lengths=(15, 20), decoys=foreign)
    run = run_match(tmp_path, workers, genome, with_slips(inserts, 0.6 if slips else 1.0, slips), min_length=14)
    min_odds = run.summary.sources[0].min_odds
    assert min_odds == pytest.approx(odds, rel=0.25)
    best = run.hits().group_by("read_id").agg(pl.max("score"), pl.any("exact")).filter(exact=False).collect()
    search_space = 2 * genome.known_bases
    # The prior on lengths may put a locus below the threshold far ahead of the one that reached it.
    lowest = np.exp(best["score"].sort().head(3).to_numpy()) / search_space
    assert lowest[0] < 1.5 * min_odds and lowest[-1] > 0.95 * min_odds
