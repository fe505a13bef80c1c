"""The fit recovers every parameter of signals that are drawn as the model's description says."""

import numpy as np
import pytest

from flatengine.signals.fitting import count_flows, fit_to_matches, fit_to_signals

MEANS = np.array([[1.0], [0.93], [1.05], [0.97]]) * np.arange(1, 5) + 0.02  # [base, length - 1]
SPREADS = np.array([[0.08], [0.1], [0.06], [0.12]]) + 0.025 * np.arange(4)
NEGATIVE_MEANS = np.array([0.06, 0.1, 0.15, 0.2])
LENGTH_SHARES = np.array([0.5, 0.3, 0.1, 0.06, 0.04])
FLOWS = 1_000_000


def clean_signals(bases, lengths, rng):
    positive = rng.normal(MEANS[bases, lengths - 1], SPREADS[bases, lengths - 1])
    return np.where(lengths > 0, positive, rng.uniform(0, 2 * NEGATIVE_MEANS[bases]))


def drawn(seed):
    rng = np.random.default_rng(seed)
    bases, lengths = rng.integers(4, size=FLOWS), rng.choice(5, FLOWS, p=LENGTH_SHARES)
    return rng, bases, lengths, clean_signals(bases, lengths, rng)


def fitted(bases, lengths, signals):
    """The model from the signals alone, and with the true lengths too."""
    values = np.rint(100 * signals.clip(0)).astype(int)
    unaided = fit_to_signals(count_flows(bases, (values + 50) // 100, values))
    return unaided, fit_to_matches(unaided, count_flows(bases, lengths, values))


def test_each_nucleotide_gets_its_own_curves():
    _, *flows = drawn(1)
    for model in fitted(*flows):
        for base, nucleotide in enumerate(model.nucleotides):
            assert nucleotide.means == pytest.approx(MEANS[base], abs=0.01)
            assert nucleotide.spreads == pytest.approx(SPREADS[base], rel=0.04)
            assert np.arange(50) @ nucleotide.negative_histogram / 100 == pytest.approx(NEGATIVE_MEANS[base], abs=0.003)
            assert model.length_shares[base][:5] == pytest.approx(LENGTH_SHARES, abs=0.005)


def test_the_tail_of_negative_flows_is_recovered():
    rng, bases, lengths, signals = drawn(2)
    in_tail = (lengths == 0) & (rng.random(FLOWS) < 0.02)
    _, model = fitted(bases, lengths, np.where(in_tail, 0.495 + rng.exponential(0.05, FLOWS), signals))
    for nucleotide in model.nucleotides:
        assert nucleotide.negative_tail_share == pytest.approx(0.02, rel=0.1)
        assert nucleotide.negative_tail_mean == pytest.approx(0.05, abs=0.007)


def test_wide_signals_and_slips_are_told_apart_and_leave_the_spreads_alone():
    rng, bases, lengths, signals = drawn(3)
    kinds = np.where(lengths == 1, rng.choice(3, FLOWS, p=[0.94, 0.05, 0.01]), 0)
    wide = rng.laplace(MEANS[bases, 0], 1.5 * SPREADS[bases, 0] + 0.05)
    slipped = clean_signals(bases, rng.choice([0, 2], FLOWS), rng)
    _, model = fitted(bases, lengths, np.choose(kinds, [signals, wide, slipped]))
    assert model.wide_shares[1] == pytest.approx(0.05, rel=0.25)  # the few rounds of EM stop short of it
    assert model.slip_shares[1] == pytest.approx(0.01, rel=0.2)
    assert model.slip_shares[2] < 0.0002
    assert [nucleotide.spreads[0] for nucleotide in model.nucleotides] == pytest.approx(SPREADS[:, 0], rel=0.03)
