"""Model 3 against hand-worked cases, and against a twin that counts afresh for every pair."""

import math
import random
from functools import cache

import numpy as np
import pytest

from flatengine.placer.priors.junction_frequency import count_junctions, set_usage, update_leave_one_out
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, catalogue_of, evidence_of, random_mate, set_prior_odds

ALPHA, ANNOTATED_READS, CLIP_SLACK = 0.1, 0.3, 5
# Some share a start or an end, one lies within another, and one exon has 12 bases.
INTRONS = [(1100, 1200), (1100, 1230), (1104, 1200), (1130, 1170), (1212, 1300), (1260, 1300), (1340, 1400)]
SPLICED, UNSPLICED = Placement(Mate(1070, "30M100N30M")), Placement(Mate(1070, "60M"))


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome({"a": random_bases(3000, np.random.default_rng(1))})


@cache
def sites_reached(placement):
    """Each (side of an intron, position) from which the fragment goes on, and whether it reads through it."""
    reached = {}
    for number, mate in enumerate(placement.mates):
        low = mate.start + CLIP_SLACK * (mate.operations[0][1] == "S")
        high = mate.end - CLIP_SLACK * (mate.operations[-1][1] == "S")
        own = {("start", start): False for start, _ in mate.introns if start > low}
        own |= {("end", end): False for _, end in mate.introns if end < high}
        for index, (start, end) in enumerate(mate.blocks):
            inside = range((low if index == 0 else start) + 1, high if index == len(mate.introns) else end)
            own |= {(side, position): True for position in inside for side in ("start", "end")}
        if number:
            own = {
                site: value for site, value in own.items() if not placement.first.start < site[1] < placement.first.end
            }
        reached |= own
    return reached


class NaiveCounts:
    def __init__(self, pairs, posteriors, annotated, without=None):
        self.reads = {intron: ANNOTATED_READS * (intron in annotated) for intron in INTRONS}
        self.at = {}  # each site's junctions
        for start, end in INTRONS:
            self.at.setdefault(("start", start), []).append((start, end))
            self.at.setdefault(("end", end), []).append((start, end))
        self.depth = {site: sum(map(self.reads.get, introns)) for site, introns in self.at.items()}
        for number, (pair, weights) in enumerate(zip(pairs, posteriors, strict=True)):
            for placement, weight in zip(pair, weights, strict=True) if number != without else ():
                for intron in placement.introns:
                    self.reads[intron] += weight
                for site in sites_reached(placement).keys() & self.depth.keys():
                    self.depth[site] += weight

    def prior(self, placement, odds):
        prior, through = math.exp(placement.known_gap), [1.0]
        for intron in placement.introns:
            k = self.reads[intron]
            n = max(self.depth["start", intron[0]], self.depth["end", intron[1]], k)
            prior *= (max(k - 1e-6, 0) + ALPHA * odds[intron]) / (n + ALPHA) / odds[intron]
        for site, reads_through in sites_reached(placement).items():
            if reads_through and site in self.depth:
                unspliced = max(self.depth[site] - sum(map(self.reads.get, self.at[site])), 0)
                through.append((unspliced + ALPHA) / (self.depth[site] + ALPHA))
        return prior * min(through)


def random_placement(rng):
    first = random_mate(rng, rng.randrange(1040, 1340), INTRONS)
    start = rng.choice([first.start + rng.randrange(30), first.end + rng.randrange(-20, 60)])
    second = random_mate(rng, start, INTRONS) if rng.random() < 0.7 else None
    return Placement(first, second, known_gap=rng.choice([0, -1.5, 0.25]))


def assert_same_counts(catalogue, naive):
    entries = catalogue.sites.entries
    starts, ends = entries[catalogue.entries], entries[entries["other_end"][catalogue.entries]]
    for own, side, index in ((starts, "start", 0), (ends, "end", 1)):
        assert own["reads"] == pytest.approx([naive.reads[intron] for intron in INTRONS])
        assert own["depth"] == pytest.approx([naive.depth[side, intron[index]] for intron in INTRONS])


@pytest.mark.parametrize(("seed", "count"), [(1, 6), (2, 15), (3, 40), (4, 40)])
def test_counts_priors_and_posteriors_are_those_of_counting_afresh_without_each_pair(genome, seed, count):
    rng = random.Random(seed)
    pairs = [[random_placement(rng) for _ in range(rng.choice([0, 1, 2, 2, 3]))] for _ in range(count)]
    annotated, odds = rng.sample(INTRONS, 2), {intron: 10 ** rng.uniform(-6, -1) for intron in INTRONS}
    log_weights = [[rng.uniform(-6, 0) - 5 * len(each.introns) for each in pair] for pair in pairs]
    expected = [[1 / len(pair) for _ in pair] for pair in pairs]
    catalogue = catalogue_of(genome, INTRONS, annotated)
    set_prior_odds(catalogue, list(odds.values()))
    evidence, posteriors = evidence_of(pairs, catalogue), np.concatenate(expected)

    count_junctions(catalogue.sites, evidence, posteriors)
    assert_same_counts(catalogue, NaiveCounts(pairs, expected, annotated))
    for _ in range(2):
        log_priors = update_leave_one_out(
            catalogue.sites, evidence, np.concatenate(log_weights), posteriors, np.ones(len(pairs))
        )
        priors = []
        for number, pair in enumerate(pairs):
            others = NaiveCounts(pairs, expected, annotated, without=number)
            priors.append([others.prior(placement, odds) for placement in pair])
            weights = np.exp(log_weights[number]) * priors[-1]
            expected[number] = weights / weights.sum()
        assert log_priors == pytest.approx(np.log(np.concatenate(priors)), abs=1e-4)
        assert posteriors == pytest.approx(np.concatenate(expected), abs=1e-5)
        assert_same_counts(catalogue, NaiveCounts(pairs, expected, annotated))


def priors_beside(genome, spliced, unspliced, annotated=()):
    """Of a read's spliced and unspliced candidates, when other reads take and cross an intron with odds of 1e-4."""
    catalogue = catalogue_of(genome, INTRONS[:1], annotated)
    set_prior_odds(catalogue, 1e-4)
    others = evidence_of([[SPLICED]] * spliced + [[UNSPLICED]] * unspliced, catalogue)
    count_junctions(catalogue.sites, others, np.ones(spliced + unspliced))
    read, posteriors = evidence_of([[SPLICED, UNSPLICED]], catalogue), np.array([0.9, 0.1])
    count_junctions(catalogue.sites, read, posteriors)
    return np.exp(update_leave_one_out(catalogue.sites, read, np.zeros(2), posteriors, np.ones(1)))


def test_a_read_is_no_evidence_for_its_own_junction(genome):
    assert priors_beside(genome, 0, 0) == pytest.approx([1, 1])


def test_a_junction_that_three_of_four_other_reads_take(genome):
    assert priors_beside(genome, 3, 1) == pytest.approx([3.00001 / 4.1 / 1e-4, 1.1 / 4.1])


def test_a_new_junction_costs_more_the_more_reads_have_not_shown_it(genome):
    assert priors_beside(genome, 0, 1) == pytest.approx([0.1 / 1.1, 1])
    assert priors_beside(genome, 0, 100) == pytest.approx([0.1 / 100.1, 1])


def test_the_annotation_counts_for_less_than_a_read(genome):
    assert priors_beside(genome, 0, 0, INTRONS[:1]) == pytest.approx([0.30001 / 0.4 / 1e-4, 0.1 / 0.4], rel=1e-5)


def test_mates_that_overlap_count_once(genome):
    catalogue = catalogue_of(genome, INTRONS[:1])
    pair = Placement(Mate(1070, "30M100N30M"), Mate(1090, "10M100N50M"))
    count_junctions(catalogue.sites, evidence_of([[pair]], catalogue), np.ones(1))
    assert catalogue.sites.entries[["reads", "depth"]][:2].tolist() == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("spliced", "usage", "leave_one_out"), [(3, 3.001 / 5.1, math.log(3.001 / 2.001)), (1, 1.001 / 3.1, math.log(1001))]
)
def test_the_search_is_given_the_usage_and_its_loss_without_one_read(genome, spliced, usage, leave_one_out):
    catalogue = catalogue_of(genome, INTRONS[:1])
    set_prior_odds(catalogue, 0.01)
    reads = [[SPLICED]] * spliced + [[UNSPLICED]] * 2
    count_junctions(catalogue.sites, evidence_of(reads, catalogue), np.ones(len(reads)))
    set_usage(catalogue.sites)
    entry = catalogue.sites.entries[catalogue.entries[0]]
    assert (entry["usage"], entry["leave_one_out"]) == pytest.approx((usage, leave_one_out))
