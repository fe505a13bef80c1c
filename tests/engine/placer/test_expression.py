"""Model 2's pieces, against hand-worked cases and twins written from their definitions."""

import math
import random
from collections import defaultdict

import numpy as np
import pytest

from flatengine.placer.evidence.store import Chunk
from flatengine.placer.priors.expression import Coverage, Expression, TranscriptionUnits
from flatengine.placer.priors.fits import coverage_weights
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, candidates_of, catalogue_of, evidence_of

BIN = 16


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome({"a": random_bases(9000, np.random.default_rng(1))})


@pytest.fixture(scope="module")
def no_junctions(genome):
    return catalogue_of(genome, [])


def units_of(regions):
    """Each bin is one base, and each region a unit."""
    return TranscriptionUnits(0, np.array(regions), np.arange(regions[-1] + 1))


def test_copies_are_covered_in_full_despite_mismatches_but_not_despite_an_unlikely_gap(no_junctions):
    mate = Mate(100, "50M")
    pair = [Placement(mate), Placement(mate, locus=1, bases=-12), Placement(mate, locus=2, gap=math.log(0.01))]
    assert coverage_weights(evidence_of([pair], no_junctions)) == pytest.approx([1, 1, 0.01])


def test_coverage_weights_follow_their_definition(no_junctions):
    rng, mate = random.Random(1), Mate(100, "50M")
    pairs = [
        [Placement(mate, None, rng.randrange(3), rng.uniform(-9, 0), rng.uniform(-4, 0)) for _ in range(size)]
        for size in rng.choices(range(1, 7), k=30)
    ]
    evidence, expected = evidence_of(pairs, no_junctions), []
    evidence.priors.junctions[:] = [rng.uniform(-2, 2) for _ in evidence.priors.junctions]
    log_priors = iter(evidence.priors.junctions.tolist())
    for pair in pairs:
        weights = [math.exp(each.bases + each.gap + next(log_priors)) for each in pair]
        totals, mean_bases = defaultdict(float), defaultdict(float)
        for each, weight in zip(pair, weights, strict=True):
            totals[each.locus] += weight
        for each, weight in zip(pair, weights, strict=True):
            mean_bases[each.locus] += each.bases * weight / totals[each.locus]
        fits = {locus: total / math.exp(mean_bases[locus]) for locus, total in totals.items()}
        for each, weight in zip(pair, weights, strict=True):
            expected.append(weight / totals[each.locus] * fits[each.locus] / max(fits.values()))
    assert coverage_weights(evidence) == pytest.approx(expected, rel=1e-4)


def regions_of(depths, catalogue):
    reads = [[Placement(Mate(BIN * index, f"{BIN}M"))] for index in range(len(depths))]
    coverage = Coverage(BIN * len(depths))
    coverage.add(evidence_of(reads, catalogue), np.array(depths, float))
    return coverage.covered_regions().regions[: len(depths)].tolist()


@pytest.mark.parametrize(
    ("depths", "regions"),
    [
        ([0, 3, 3, 0, 0, 1], [0, 1, 1, 2, 2, 3]),
        ([50, 20, 8, 20, 50], [1, 1, 2, 2, 2]),  # 8 + 1 is under a fifth of 50
        ([50, 20, 9, 20, 50], [1, 1, 1, 1, 1]),
        ([500, 8, 40], [1, 1, 1]),  # the lower peak decides
        ([9, 1, 9], [1, 1, 1]),  # too thin to tell
        ([90, 2, 1, 3, 60, 4, 70], [1, 1, 2, 2, 2, 3, 3]),
    ],
)
def test_regions_part_at_gaps_and_at_the_floor_of_deep_valleys(no_junctions, depths, regions):
    assert regions_of(depths, no_junctions) == regions


def naive_regions(depths):
    """A region ends at its lowest bin since its peak, as soon as a later bin shows that to be a deep valley."""
    starts, first = set(), 0
    for index, depth in enumerate(depths):
        if bool(depth) != bool(index and depths[index - 1]):
            starts.add(first := index)
        elif depth:
            peak = max(range(first, index), key=depths.__getitem__)
            floor = min(range(peak, index), key=depths.__getitem__)
            if depths[floor] + 1 < 0.2 * min(depths[peak], depth):
                starts.add(floor)
                first = index
    return np.cumsum([index in starts for index in range(len(depths))]).tolist()


def test_regions_are_those_of_looking_back_from_every_bin(no_junctions):
    depths = random.Random(2).choices([0, 1, 2, 4, 8, 17, 33, 64, 150], [1, 2, 2, 2, 2, 2, 2, 2, 2], k=500)
    assert regions_of(depths, no_junctions) == naive_regions(depths)


def test_a_fragment_covers_a_short_intron_but_not_a_long_one(no_junctions):
    short = Placement(Mate(160, "32M800N32M"), Mate(1200, "48M"))
    long = Placement(Mate(3200, "32M3200N32M"))
    coverage = Coverage(9000)
    coverage.add(evidence_of([[short], [long]], no_junctions), np.array([1, 0.5]))
    units = coverage.covered_regions()
    assert units.at(np.array([159, 160, 600, 1247, 1248, 3200, 5000, 6440])).tolist() == [0, 1, 1, 1, 2, 3, 4, 5]


def test_regions_are_joined_by_the_junctions_that_most_fragments_take_at_both_ends(genome):
    counts = {  # reads, and the depths at the start and at the end
        (100, 250): (9, 10, 10),
        (290, 450): (6, 6, 11),
        (500, 650): (6, 6, 13),
        (700, 850): (5, 10, 5),
        (900, 1050): (0.3, 0.3, 0.3),
        (1100, 1250): (0.5, 0.5, 0.5),
    }
    catalogue = catalogue_of(genome, counts)
    entries = catalogue.sites.entries
    for entry, (reads, start_depth, end_depth) in zip(catalogue.entries, counts.values(), strict=True):
        entries["reads"][entry] = reads
        entries["depth"][[entry, entries["other_end"][entry]]] = start_depth, end_depth
    units = units_of(np.arange(1300) // 100).linked(entries)
    assert units.units.tolist() == [0, 1, 0, 3, 0, 5, 6, 7, 8, 9, 10, 11, 10]


def test_only_a_stranded_sample_has_an_abundance_for_each_strand():
    levels = Expression(units_of([0, 1]), [True, False], [np.array([1.0, 2, 3, 4]), np.array([5.0, 6, 7, 8])])
    records = candidates_of([[Placement(Mate(1, "9M")), Placement(Mate(1, "9M"), reverse=True)]]).records
    for sample, strand, expected in [(0, 1, [3, 4]), (0, -1, [4, 3]), (1, -1, [7, 7])]:
        chunk = Chunk(sample=sample, first_pair=0, pairs=1, strand=strand)
        assert np.exp(levels.log_priors(chunk, records)) == pytest.approx(expected)
