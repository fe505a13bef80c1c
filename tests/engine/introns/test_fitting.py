import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from flatengine.core.errors import FlatError
from flatengine.introns.fitting import fit_intron_lengths, fit_tail, held_out_counts, smooth
from flatengine.introns.lengths import CUTOFF, DEFAULT_PRIOR, IntronLengths
from flatengine.introns.presets import SPECIES, species_preset

EVERY_LENGTH = np.arange(3_000_000)
counts_by_length = st.dictionaries(st.integers(1, 199), st.floats(0.05, 500), max_size=12).map(
    lambda counts: np.array([counts.get(length, 0.0) for length in range(200)])
)


def log_table(model, limit):
    return np.log(np.maximum(model.probabilities(np.arange(limit + 1)), 1e-30))


def naive_smooth(counts, constant):
    cutoff = len(counts)
    places, smoothed = np.arange(1, 2 * cutoff - 1), np.zeros(cutoff)
    for length in np.flatnonzero(counts):
        normal = np.exp(-((places - length) ** 2) / (2 * 2 * constant * length / counts[length]))
        np.add.at(
            smoothed, np.where(places < cutoff, places, 2 * cutoff - 1 - places), counts[length] * normal / normal.sum()
        )
    return smoothed


@given(counts_by_length, st.sampled_from([0.05, 0.1, 0.2]))
def test_smoothing_is_a_sum_of_normals(counts, constant):
    smoothed = smooth(counts, constant)[0]
    assert smoothed == pytest.approx(naive_smooth(counts, constant), abs=0.005)
    assert smoothed.sum() == pytest.approx(counts.sum())


@given(counts_by_length)
@example(np.eye(200)[191])  # its normal is mirrored back onto it
def test_held_out_counts_are_those_of_smoothing_again_without_one_intron(counts):
    held_out = held_out_counts(counts, 0.2)
    for length in np.flatnonzero(counts):
        others = counts.copy()
        others[length] = max(others[length] - 1, 0)
        assert held_out[length] == pytest.approx(naive_smooth(others, 0.2)[length], abs=0.005)


def test_a_single_tail_follows_the_papers_formulas():
    excess, introns = np.array([0, 10, 500, 7490]), 50
    (count,), (mean,) = fit_tail(excess, np.ones(4), 1)
    model = IntronLengths((0.0,) * CUTOFF, (count / introns,), (mean,))
    q = 8000 / (8000 + 4)
    assert model.probabilities(CUTOFF + excess) == pytest.approx(4 / introns * (1 - q) * q**excess)


def test_a_mixture_finds_two_geometrics_and_foretells_the_longest_introns():
    rng = np.random.default_rng(1)
    lengths = CUTOFF + np.append(rng.geometric(1 / 2000, 18_000), rng.geometric(1 / 60_000, 2000))
    sizes, means = fit_tail(lengths - CUTOFF, np.ones(len(lengths)), None)
    assert [*sizes, *means] == pytest.approx([18_000, 2000, 2000, 60_000], rel=0.1)
    mixture, single = (fit_intron_lengths(lengths, tail_components=size) for size in (None, 1))
    longest = (lengths >= 100_000).mean()
    assert mixture.probabilities(EVERY_LENGTH[100_000:]).sum() == pytest.approx(longest, rel=0.15)
    assert single.probabilities(EVERY_LENGTH[100_000:]).sum() < longest / 50


@pytest.mark.parametrize("size", [0, 1, 5, 300, 20_000])
def test_any_number_of_introns_gives_a_distribution_that_rules_out_nothing(size):
    lengths = np.random.default_rng(size).lognormal(6, 1.5, size).astype(int)
    model = fit_intron_lengths(lengths)
    assert model.probabilities(EVERY_LENGTH).sum() == pytest.approx(1, abs=1e-3)
    assert log_table(model, 1_000_000)[20:].min() > -35


def test_a_few_introns_already_tell_more_than_none():
    seen, unseen = np.split(np.random.default_rng(2).normal(90, 12, 1010).astype(int), [10])
    assert log_table(fit_intron_lengths(seen), 200)[unseen].mean() > log_table(DEFAULT_PRIOR, 200)[unseen].mean() + 1.5


def test_a_weight_is_a_number_of_introns():
    weighted, repeated = fit_intron_lengths([80, 95, 5000], [3, 1, 2]), fit_intron_lengths([80, 80, 80, 95, 5000, 5000])
    assert log_table(weighted, 9000) == pytest.approx(log_table(repeated, 9000))


@pytest.mark.parametrize(("species", "median"), [*zip(SPECIES, (1687, 1396, 101, 63, 100, 123), strict=True)])
def test_a_preset_has_its_species_median(species, median):
    cumulative = species_preset(species).probabilities(EVERY_LENGTH).cumsum()
    assert cumulative[-1] == pytest.approx(1, abs=1e-3)
    assert cumulative.searchsorted(0.5) == pytest.approx(median, rel=0.08)


def test_species_go_by_their_latin_names_too():
    assert species_preset("Homo_sapiens") == species_preset(" Human")
    with pytest.raises(FlatError, match="nearest of human, mouse"):
        species_preset("zebrafish")
