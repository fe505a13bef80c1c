from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from flatengine.figures.comparison.samples import measures_figure, pca_plot
from flatengine.genome.names import are_organelles
from flatengine.samples.table import UNASSIGNED, Lane
from tests.count_matrices import checked, compared, simulated

DESIGNS = [("AABB", None), ("AAABBB", None), ("AAABBB", "123123"), ("AAAABBBBCCCC", "112211221122"), ([""] * 6, None)]


def named(soundness):
    return {each.sample: each.reason for each in soundness.findings}


@pytest.mark.parametrize(("groups", "batches"), DESIGNS)
@pytest.mark.parametrize("dispersion", [0.003, 0.3])
def test_a_sound_experiment_names_none(groups, batches, dispersion):
    for seed in range(4):
        experiment = simulated(groups, batches, 600, seed, changed=0.15 * seed, dispersion=dispersion)
        assert checked(*experiment).sentences() == ["No sample stands out."]


def test_swapped_labels_are_named_and_stay_so_once_left_out():
    abundances, samples = simulated("AAAABBBB", changed=0.3)
    swapped = replace(abundances, counts=abundances.counts[:, [0, 1, 2, 7, 4, 5, 6, 3]])
    assert named(checked(swapped, samples)) == dict.fromkeys(("A3", "B7"), "unlike its group, perhaps a swapped label")
    without = checked(swapped, samples, left_out=["A3", "B7"])
    assert without.sentences() == ["No sample stands out."]
    assert without.table.filter("left_out").select(pl.col("concern", "pc1").count()).row(0) == (2, 0)


def test_a_swap_between_groups_of_two_is_told_though_no_sample_can_be_blamed():
    abundances, samples = simulated("AABB", changed=0.4)
    swapped = replace(abundances, counts=abundances.counts[:, [2, 1, 0, 3]])
    (told,) = checked(swapped, samples).sentences()
    assert "A0 resembles B3, A1 resembles B2. Labels may be swapped" in told


def test_pairs_that_are_alike_are_no_concern_once_they_are_given_as_batches():
    abundances, samples = simulated("AABB", "1212", changed=0, dispersion=0.003)
    assert checked(abundances, samples).sentences() == ["No sample stands out."]
    assert checked(abundances, [replace(each, batch="") for each in samples]).crossed == (("A0", "B2"), ("A1", "B3"))


@pytest.mark.parametrize("groups", ["AAABBB", "AABB", [""] * 5])
def test_a_sample_of_something_else_is_named(groups):
    abundances, samples = simulated(groups)
    abundances.counts[:, 1] = abundances.counts[:, 1] * np.random.default_rng(0).lognormal(0, 1.5, 2000)
    assert list(named(checked(abundances, samples))) == [samples[1].name]


@pytest.mark.parametrize(
    ("measures", "expected"),
    [
        ({"rrna": [0.02, 0.03, 0.45, 0.02, 0.04, 0.03]}, {"A2": "much rRNA"}),
        ({"rrna": [0.02, 0.03, 0.02, 0.4, 0.45, 0.42]}, {}),
        ({"rrna": [0.001, 0.001, 0.02, 0.001, 0.001, 0.001]}, {}),
        ({"reads": [2e7, 3e7, 1e7, 2e7, 1e6, 4e7]}, {"B4": "too few reads"}),
        ({"placed": [0.9, 0.8, 0.9, 0.0, 0.9, 0.85]}, {"B3": "perhaps contamination or poor reads"}),
        ({"three_prime": [0.52, 0.75, 0.5, 0.55, 0.53, 0.51]}, {"A1": "perhaps degraded RNA"}),
        ({"strandedness": ["reverse"] * 5 + ["forward"]}, {"B5": "another strandedness"}),
    ],
)
def test_a_measure_names_a_sample_but_not_a_group_or_a_trifle(measures, expected):
    assert named(checked(*simulated("AAABBB", genes=200), **measures)) == expected


def test_the_reads_without_a_barcode_are_neither_judged_nor_a_replicate():
    abundances, samples = simulated("AAABBBB", genes=200)
    samples[-1] = replace(samples[-1], lanes=(Lane(Path("pool.sff"), barcode=UNASSIGNED),))
    soundness = checked(abundances, samples, reads=[1e6] * 6 + [1e3])
    assert not soundness.findings and soundness.table["pc1"].is_null().to_list() == [False] * 6 + [True]
    assert compared(abundances, samples).model.samples == abundances.samples[:6]


def test_the_pca_parts_the_groups_and_a_click_finds_a_sample():
    soundness = checked(*simulated("AAABBB", changed=0.3))
    table = soundness.table
    assert (table["pc1"] > 0).to_list() == [False] * 3 + [True] * 3 and soundness.likeness.explained[0] > 0.5
    assert pca_plot(soundness, "A1").key_at(0, table["pc1"][4], table["pc2"][4]) == "B4"
    assert [measures_figure(soundness).key_at(0, 1, height) for height in (5, 0, 7)] == ["A0", "B5", None]


def test_organelles_are_known_by_their_names():
    assert are_organelles(["chr1", "chrM", "MT", "Pt", "ChrC", "NC_005089.1", "Mito"]) == [False] + [True] * 6
    assert are_organelles([f"Chr{letter}" for letter in "ABCLM"]) == [False] * 5
