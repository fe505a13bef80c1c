"""The choice among a pair's candidates, in cases worked by hand."""

import math

import numpy as np
import pytest

from flatengine.placer.inference.posterior import FATES, choose, log_weights, mate_probabilities
from flatengine.placer.summary import Fate
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, catalogue_of, evidence_of

PLAIN, SPLICED = Mate(100, "60M"), Mate(100, "50M200N10M")


@pytest.fixture(scope="module")
def catalogue(make_genome):
    return catalogue_of(make_genome({"a": random_bases(1000, np.random.default_rng(1))}), SPLICED.introns)


def choice_among(catalogue, pairs, is_called=True):
    """Each candidate is a locus and a likelihood, and may name its alignment."""
    placements = [
        [Placement(*mate or [PLAIN], locus=locus, bases=math.log(weight)) for locus, weight, *mate in pair]
        for pair in pairs
    ]
    evidence = evidence_of(placements, catalogue)
    return choose(evidence, log_weights(evidence, "none"), np.array([False, not is_called, False]))


@pytest.mark.parametrize(("prior", "expected"), [("none", -15), ("expression", 1), ("junctions", 17), ("both", 33)])
def test_each_model_adds_its_own_prior_to_the_four_terms(catalogue, prior, expected):
    evidence = evidence_of([[Placement(PLAIN, bases=-1, gap=-2, known_gap=100)]], catalogue)
    evidence.candidates.records[["intron_lengths", "splice_sites"]] = -4, -8
    evidence.priors.expression[:], evidence.priors.junctions[:] = 16, 32
    assert log_weights(evidence, prior).tolist() == [expected]


def test_the_locus_is_chosen_by_its_sum_and_gives_the_fate(catalogue):
    pairs = [[(0, 1), (0, 3)], [], [(0, 1), (1, 19)], [(0, 4), (1, 2.5), (1, 3.5)], [(0, 50), (1, 46), (2, 4)]]
    choice = choice_among(catalogue, pairs)
    assert [FATES[fate] for fate in choice.fates] == [
        Fate.UNIQUE,
        Fate.UNPLACED,
        Fate.RESOLVED,
        Fate.DOUBTFUL,
        Fate.TIED,
    ]
    assert choice.chosen[:4].tolist() == [1, -1, 3, 6]
    assert choice.probabilities[:4] == pytest.approx([1, 0, 0.95, 0.6])
    assert choice.loci.tolist() == [1, 0, 2, 2, 3]


def test_ties_are_shared_evenly_among_the_tied_loci_alone(catalogue):
    chosen = choice_among(catalogue, [[(0, 10), (1, 8), (2, 9.5)]] * 1000).chosen % 3
    assert np.bincount(chosen) / 1000 == pytest.approx([0.5, 0, 0.5], abs=0.04)


def test_a_tie_has_one_probability_wherever_its_lot_falls(catalogue):
    """The first mate is at one place in the first and third locus, and the second mate in all three."""
    pair = [Placement(PLAIN, PLAIN, locus, math.log(weight)) for locus, weight in [(0, 30), (0, 18), (1, 46), (2, 6)]]
    evidence = evidence_of([pair] * 20 + [pair[1:], []], catalogue)
    evidence.candidates.records["loci"] = np.outer(evidence.candidates.records["locus"] == 1, [1, 0])
    choice = choose(evidence, log_weights(evidence, "none"), np.zeros(3, bool))
    assert set(choice.chosen[:20] % 4) == {0, 2}
    assert choice.probabilities == pytest.approx([0.47] * 20 + [46 / 70, 0])
    expected = np.array([[0.5, 1]] * 20 + [[46 / 70, 1], [0, 0]])
    assert mate_probabilities(evidence.candidates, choice, 2) == pytest.approx(expected)


def test_an_uncalled_junction_is_taken_only_where_its_locus_has_no_other_candidate(catalogue):
    pairs = [[(0, 99, SPLICED), (0, 1)], [(0, 99, SPLICED), (1, 1)]]
    assert choice_among(catalogue, pairs).chosen.tolist() == [0, 2]
    assert choice_among(catalogue, pairs, is_called=False).chosen.tolist() == [1, 2]
