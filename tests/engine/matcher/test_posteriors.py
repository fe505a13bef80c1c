"""Posteriors and null models, worked by hand."""

import numpy as np
import pytest

from flatengine.matcher.scoring.profile import markov_null, paper_null
from flatengine.matcher.search.hits import HIT
from flatengine.matcher.search.posteriors import posteriors, unreported_posteriors

A, C, G, T, START = range(5)


def hits_of(*reads):
    """Each read is the likelihood ratios of its hits, and then that of its unlisted loci."""
    rows = [(read, ratio, unlisted) for read, (*ratios, unlisted) in enumerate(reads) for ratio in ratios]
    numbers, ratios, unlisted = np.transpose(rows)
    hits = np.zeros(len(rows), HIT)
    hits["read"] = numbers
    with np.errstate(divide="ignore"):
        hits["marginal_score"], hits["unlisted_score"] = np.log(ratios), np.log(unlisted)
    return hits


def test_a_read_is_shared_between_its_loci_and_a_foreign_origin():
    hits = hits_of((6_000, 3_000, 0), (1_000, 0), (2_000, 5_000))
    # Four reads in five are on target, so a foreign origin weighs 4,000 / 4.
    assert posteriors(hits, 4_000, 0.8) == pytest.approx([0.6, 0.3, 0.5, 0.25], rel=1e-5)


def test_reads_that_share_a_foreign_sequence_say_nothing_for_its_locus():
    hits = hits_of((1e9, 0))
    hits["foreign_odds"] = 3
    assert posteriors(hits, 4_000, 0.8) == pytest.approx([0.25], rel=1e-4)


def test_unreported_loci_are_extrapolated_from_the_last_nat_that_is_reported():
    hits = hits_of((1_000, 30, 25, 11, 0), (1_000, 0), (1_000, 250))
    assert unreported_posteriors(hits) == pytest.approx([1.5 * 36 / 1_066, 0, 0.2], rel=1e-5)


def test_the_markov_null_has_the_transitions_of_both_strands(make_genome):
    probabilities = markov_null(make_genome({"one": "AAC" * 30_000})).probabilities
    assert probabilities[A, C, 1] == pytest.approx(1 / 2, abs=0.005)
    assert probabilities[C, A, 1:4] == pytest.approx([1, 1 / 2, 1 / 4], abs=0.01)
    assert probabilities[T, G, 1] == pytest.approx(1 / 2, abs=0.005)
    assert probabilities[START, :, 1] == pytest.approx([1 / 3, 1 / 6, 1 / 6, 1 / 3], abs=0.005)
    assert 0 < probabilities[A, G, 1] < 0.005


def test_the_papers_null_has_the_run_lengths_of_flow_space(make_genome):
    probabilities = paper_null(make_genome({"one": "AACTTTC" * 20_000}), "TACG").probabilities
    # In two cycles the repeat flows as T0 A2 C1 G0, T3 A0 C1 G0.
    expected = [[0.5, 0, 0.5, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0.5, 0, 0, 0.5]]
    assert probabilities[START, :, :4] == pytest.approx(np.array(expected), abs=0.02)
