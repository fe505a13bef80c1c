from itertools import pairwise
from math import exp, floor, log, prod

import numpy as np
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.profile import markov_null, paper_null
from flatengine.matcher.scoring.significance import NULL_DEPTH
from flatengine.matcher.search.hits import Thresholds
from flatengine.matcher.search.references import References
from flatengine.matcher.search.short_search import ShortSearch, search_short
from flatengine.reads.flow_space import ACYCLIC_ORDER, ION_ORDER
from flatengine.signals.costs import NAT
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import NaiveProfile

ORDERS = ["TACG", "TGCA", ION_ORDER, ACYCLIC_ORDER, "TACGTACGTAGCTTGACG"]
MIN_LENGTH = 12
DEPTH = 11 * NAT


def family(rng):
    """Copies of one sequence that differ in their run lengths, on both strands, among Ns and contig ends."""
    unit = random_bases(90, rng)

    def copy():
        bases = "".join(base * rng.choice([0, 1, 2], p=[0.015, 0.97, 0.015]) for base in unit)
        return bases if rng.random() < 0.5 else reverse_complement(bases)

    return {"one": copy() + copy() + "NNN" + copy(), "two": copy()[:50] + "N" + copy() + copy()[:70], "three": copy()}


def searched(make_genome, order, seed, thresholds, reported=None, step=1):
    contigs = family(np.random.default_rng(seed))
    genome = make_genome(contigs, step)
    reads = simulate_flows(
        draw_inserts(contigs, 14, seed, (16, 40)), order=order, flows=260, noise=1.1, seed=seed
    ).reads
    calibration = Calibration(reads.run, Mixture((SMALL_RNA_LAYOUT,)), DEFAULT_MODEL, "")
    inserts, markov = calibration.inserts(reads), markov_null(genome)
    reported = reported(genome, reads.run.order) if reported else markov
    everything, flat = np.arange(len(reads)), np.zeros(65, np.int64)
    search = ShortSearch(genome.index, genome.bloom, inserts, calibration.costs, markov, reported, thresholds, flat)
    found = search_short(search, everything)
    found.hits["reference"] = 0
    profiles = [NaiveProfile(inserts, read, calibration.costs) for read in everything]
    return contigs, genome, inserts, found, profiles, reported


def markov_probability(null, sequence):
    return prod(null.probabilities[a, b, 1] for a, b in pairwise([4, *map("ACGT".index, sequence)]))


def null_likelihood(profile, null):
    depth = NULL_DEPTH
    while (lowest := min(profile.sequences(depth).values(), default=depth)) + NULL_DEPTH // 2 > depth:
        depth = lowest + NULL_DEPTH
    return sum(markov_probability(null, s) * exp(-cost / NAT) for s, cost in profile.sequences(depth).items()), lowest


def is_same_locus(one, other):
    starts, ends = abs(one[1] - other[1]), abs(one[2] - other[2])
    return one[::3] == other[::3] and (min(starts, ends) == 0 or max(starts, ends) <= 2)


@pytest.mark.parametrize(("seed", "order"), list(enumerate(ORDERS)), ids=lambda value: str(value)[:8])
def test_the_index_gives_the_hits_of_a_scan(make_genome, seed, order):
    thresholds = Thresholds(min_score=14.0, max_p_value=0.0, window=1e6, min_length=MIN_LENGTH, max_cost=DEPTH)
    contigs, genome, inserts, found, profiles, null = searched(make_genome, order, seed, thresholds, step=seed % 4 + 1)
    loci = References([genome], None).loci(found.hits).drop("reference").rows()
    assert not found.flags.any()
    assert len(loci) > 2 * len(profiles)
    for read, profile in enumerate(profiles):
        likelihood, lowest = null_likelihood(profile, null)
        budget = min(floor((-log(likelihood) - thresholds.min_score) * NAT), lowest + DEPTH)
        size = inserts.called.lengths[read]
        expected = profile.scan(contigs, range(size - 6, size + 7), budget)
        ours = {locus: hit["cost"] for locus, hit in zip(loci, found.hits, strict=True) if hit["read"] == read}
        assert ours.items() <= expected.items()
        # Other calls of a locus's end flows are folded into its hit.
        assert all(any(is_same_locus(locus, hit) for hit in ours) for locus in expected)


@pytest.mark.parametrize(("seed", "order"), list(enumerate(ORDERS)), ids=lambda value: str(value)[:8])
def test_scores_and_p_values_agree_with_enumeration(make_genome, seed, order):
    *_, found, profiles, null = searched(make_genome, order, seed + 10, Thresholds(10.0, 0.0, 1e6, MIN_LENGTH, DEPTH))
    assert found.hits["cost"].max() > NULL_DEPTH
    for hit in found.hits[::3]:
        profile = profiles[hit["read"]]
        assert hit["p_value"] == pytest.approx(sum(markov_probability(null, s) for s in profile.sequences(hit["cost"])))
        assert hit["score"] == pytest.approx(-hit["cost"] / NAT - log(null_likelihood(profile, null)[0]), abs=1e-4)


@pytest.mark.parametrize("order", ORDERS[::2], ids=lambda value: value[:8])
def test_the_papers_null_draws_each_flow_by_itself(make_genome, order):
    *_, found, profiles, null = searched(
        make_genome, order, 20, Thresholds(10.0, 0.0, 1e6, MIN_LENGTH, DEPTH), paper_null
    )
    assert len(found.hits) > 20
    for hit in found.hits[::3]:
        profile = profiles[hit["read"]]
        shares = [null.probabilities[0, "ACGT".index(base)] for base in profile.order]
        expected = sum(prod(map(np.take, shares, lengths)) for lengths, _ in profile.readings(hit["cost"]))
        assert hit["p_value"] == pytest.approx(expected)
        # The sum of the paper's log-odds matrix, but for the improbable lengths that the lazy recurrence leaves out.
        signal_probabilities = [
            sum(share[length - shared] * exp(-cost / NAT) for length, cost in row.items())
            for share, row, shared in zip(shares, profile.rows, profile.shared, strict=True)
        ]
        assert hit["score"] == pytest.approx(-hit["cost"] / NAT - sum(map(log, signal_probabilities)), abs=0.5)


def test_a_threshold_on_the_p_value_loses_no_hit_below_it(make_genome):
    max_p_value = 1e-14
    everything = searched(make_genome, "TACG", 30, Thresholds(-99.0, 0.0, 1e6, MIN_LENGTH, DEPTH))[3].hits
    kept = searched(make_genome, "TACG", 30, Thresholds(0.0, max_p_value, 1e6, MIN_LENGTH, DEPTH))[3].hits
    assert (everything["p_value"] <= max_p_value).any() and len(kept) < len(everything)
    for hit in everything[everything["p_value"] <= max_p_value]:
        assert (abs(kept["position"][kept["read"] == hit["read"]] - hit["position"]) <= 2).any()
