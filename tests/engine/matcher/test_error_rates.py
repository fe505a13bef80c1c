"""The false discovery rate and the probabilities that a run states, against the truth of simulated libraries."""

from math import sqrt

import numpy as np
import polars as pl
import pytest

from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match, with_truth

# Not a library's seed: its foreign reads would be drawn from the same random numbers, and so be copies of the genome.
RNG = np.random.default_rng(1_000)
UNIQUE = {"unique": random_bases(200_000, RNG)}


def paralogue(sequence):
    return "".join(map(str.__mul__, sequence, RNG.choice(3, len(sequence), p=[0.03, 0.94, 0.03])))


# Each copy differs from the others in run lengths, so that signals speak for several loci to different degrees.
FAMILY = {f"copy{number}": paralogue(UNIQUE["unique"][:20_000]) for number in range(6)}


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(UNIQUE)


def matched(folder, workers, genome, inserts, seed, noise=1.0, **settings):
    reads = simulate_flows(inserts, flows=110, noise=noise, seed=seed).reads
    run = run_match(folder, workers, genome, reads, min_length=10, **settings)
    return run.summary, with_truth(run, inserts)


def assert_calibrated(hits, edges):
    """In each range of probabilities, the hits are right as often as they say, within sampling error and 0.02."""
    ranges = hits.with_columns(range=np.digitize(hits["probability"], edges)).partition_by("range")
    assert len(ranges) == len(edges) + 1
    for own in ranges:
        stated = own["probability"].mean()
        assert len(own) >= 100
        assert own["right"].mean() == pytest.approx(stated, abs=0.02 + 3 * sqrt(stated * (1 - stated) / len(own)))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("e_value", [None, 0.05, 0.3])
def test_the_stated_false_discovery_rate_is_the_share_of_reads_without_a_true_hit(
    genome, workers, tmp_path, seed, e_value
):
    # Inserts of 13 bases match 200 kb by chance as often as those of 18 match 200 Mb.
    inserts = draw_inserts(UNIQUE, 12_000, seed, lengths=(12, 14), decoys=0.6)
    summary, hits = matched(tmp_path, workers, genome, inserts, seed, e_value=e_value)
    reads = hits.group_by("read_id").agg(pl.col("right").any())
    false, stated = (~reads["right"]).sum(), summary.false_discovery_rate * len(reads)
    assert min(false, stated) > 50
    assert stated == pytest.approx(false, abs=3 * sqrt(false + stated))  # both are Poisson counts
    assert summary.chance_reads[-1] == pytest.approx(stated)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_stated_rate_counts_reads_whose_origin_was_too_unlikely_to_report(make_genome, workers, tmp_path, seed):
    inserts = draw_inserts(FAMILY, 30_000, seed, lengths=(22, 25))
    summary, hits = matched(tmp_path, workers, make_genome(FAMILY), inserts, seed, noise=1.3)
    reads = hits.group_by("read_id").agg(pl.col("right").any())
    false, stated = (~reads["right"]).sum(), summary.false_discovery_rate * len(reads)
    assert false > 20
    assert false / 2 < stated < 2 * false  # this part of the estimate is a rough one


@pytest.mark.parametrize("seed", [1, 2])
def test_probabilities_share_a_read_between_paralogues(make_genome, workers, tmp_path, seed):
    inserts = draw_inserts(FAMILY, 6_000, seed, lengths=(20, 25))
    _, hits = matched(tmp_path, workers, make_genome(FAMILY), inserts, seed, noise=1.3)
    assert_calibrated(hits, [0.03, 0.1, 0.3, 0.55, 0.9])


@pytest.mark.parametrize(("seed", "foreign"), [(1, 0.5), (2, 0.85)])
def test_probabilities_allow_for_an_origin_outside_the_genome(genome, workers, tmp_path, seed, foreign):
    inserts = draw_inserts(UNIQUE, 16_000, seed, lengths=(12, 13), decoys=foreign)
    _, hits = matched(tmp_path, workers, genome, inserts, seed, e_value=0.3)
    assert_calibrated(hits.filter(n_hits=1), [0.1, 0.8])
    absent = hits.filter(~pl.col("matched").str.len_bytes().is_between(12, 13))
    assert len(absent) > 500 and absent["probability"].mean() == pytest.approx(absent["right"].mean(), abs=0.03)
