import numpy as np
import pytest

from flatengine.counts.em import EmSettings, EquivalenceClasses, abundances_of, candidate_posteriors, expected_counts
from tests.naive_em import naive_em, random_reads

SIZES, UNIQUE = np.arange(1.0, 8), np.array([0, 30, 0, 2, 0, 0, 7])  # no multiread has the last group


def classes_of(reads, copies):
    groups, likelihoods = map(np.array, zip(*(each for read in reads for each in read), strict=True))
    return EquivalenceClasses(np.cumsum([0, *map(len, reads)]), groups, likelihoods, np.array(copies))


def test_the_counts_and_posteriors_are_those_of_em_read_by_read():
    reads, copies = random_reads(1), [1, 2, 3] * 50
    classes = classes_of(reads, copies)
    expected = naive_em([read for read, count in zip(reads, copies, strict=True) for _ in range(count)], SIZES, UNIQUE)
    counts = expected_counts(classes, UNIQUE, SIZES)
    assert counts == pytest.approx(expected, rel=1e-3)
    shared = candidate_posteriors(classes, abundances_of(counts, SIZES)) * np.repeat(copies, np.diff(classes.offsets))
    assert UNIQUE + np.bincount(classes.groups, shared, 7) == pytest.approx(expected, rel=1e-3)


def test_the_settings_give_the_pseudocount_and_the_rounds():
    reads = random_reads(2)
    counts = expected_counts(classes_of(reads, [1] * 150), UNIQUE, SIZES, EmSettings(4, max_rounds=2, tolerance=0))
    assert counts == pytest.approx(naive_em(reads, SIZES, UNIQUE, pseudocount=4, rounds=2))


def test_multireads_follow_the_unique_reads_and_identical_groups_stay_tied():
    classes = classes_of([[(0, 1), (1, 1)], [(2, 1), (3, 1)]], [10, 1000])
    counts = expected_counts(classes, np.array([29.5, 9.5, 0, 0]), np.ones(4))
    assert counts == pytest.approx([29.5 + 7.5, 9.5 + 2.5, 500, 500])


def test_simulated_abundances_are_recovered():
    """Each group shares a third of its length with the next, in a ring."""
    rng, sizes, abundances = np.random.default_rng(1), np.array([3.0, 3, 3, 3]), np.array([4000, 500, 2000, 1000])
    own, with_next, with_last = rng.poisson(abundances, (3, 4))
    classes = classes_of([[(group, 1), ((group + 1) % 4, 1)] for group in range(4)], with_next + np.roll(with_last, -1))
    assert abundances_of(expected_counts(classes, own, sizes), sizes) == pytest.approx(abundances, rel=0.08)
