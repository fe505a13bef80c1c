"""Model 2's pieces, against hand-worked cases and twins written from their definitions."""

import math
import random
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import gmean

from flatengine.placer.evidence.store import Chunk
from flatengine.placer.priors import expression
from flatengine.placer.priors.expression import (
    Coverage,
    Expression,
    GroupedPairs,
    MultireadClasses,
    TranscriptionUnits,
    coverage_weights,
)
from flatengine.simulator.sequences import random_bases
from tests.naive_em import naive_em, random_reads
from tests.placements import Mate, Placement, candidates_of, catalogue_of, evidence_of

BIN = 16


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome({"a": random_bases(9000, np.random.default_rng(1))})


@pytest.fixture(scope="module")
def no_junctions(genome):
    return catalogue_of(genome, [])


def units_of(depths, regions=None):
    """Each bin is one base, and by default a region."""
    regions = np.arange(len(depths)) if regions is None else np.array(regions)
    count = regions[-1] + 1
    return TranscriptionUnits(0, regions, 64 * np.array(depths), np.arange(count), np.zeros(count), np.zeros(count))


def add_unique_pairs(units, positions):
    units.add([units.measure(positions, np.ones(len(positions)), np.arange(len(positions) + 1))])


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


def test_a_fragment_covers_a_short_intron_and_only_spans_a_long_one(no_junctions):
    short = Placement(Mate(160, "32M800N32M"), Mate(1200, "48M"))
    long = Placement(Mate(3200, "32M3200N32M"))
    coverage = Coverage(9000)
    coverage.add(evidence_of([[short], [long]], no_junctions), np.array([1, 0.5]))
    units = coverage.covered_regions()
    assert units.at(np.array([159, 160, 600, 1247, 1248, 3200, 5000, 6440])).tolist() == [0, 1, 1, 1, 2, 3, 4, 5]
    assert (units.depths[np.array([600, 2000, 5000]) // BIN] / 64).tolist() == [1, 0, 0.5]


def test_an_effective_length_is_fragments_over_the_geometric_mean_of_their_depths():
    depths, positions = np.array([10, 40, 3, 200, 0]), np.repeat([0, 1, 2, 3], [20, 50, 4, 900])
    units = units_of(depths, regions=[0, 0, 0, 1, 2])
    add_unique_pairs(units, positions)
    fragments = np.array([74, 900, 0])
    lengths = fragments / [gmean(depths[positions[:74]]), 200, 1] + 6 / (1 + fragments / 3)
    assert units.sizes().effective_lengths == pytest.approx(lengths)
    assert units.sizes().pseudocounts == pytest.approx(0.01 * fragments / lengths)


def test_a_multiread_has_one_depth_at_all_its_loci():
    measured = units_of([10, 40]).measure(np.array([0, 1]), np.array([1, 0.5]), np.array([0, 2]))
    assert measured.log_depths == pytest.approx(np.log(20) * np.array([1, 0.5]))


def test_a_thin_shoulder_adds_little_to_a_unit():
    """Two copies of 400 fragments at depth 100; the second has as long a stretch again at depth 5."""
    units = units_of([100, 100, 5], regions=[0, 1, 1])
    add_unique_pairs(units, np.repeat([0, 1, 2], [400, 400, 20]))
    plain, shouldered = units.sizes().effective_lengths
    assert 4 < plain < shouldered < 1.25 * plain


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
    units = units_of(np.ones(1300), regions=np.arange(1300) // 100).linked(entries)
    assert units.units.tolist() == [0, 1, 0, 3, 0, 5, 6, 7, 8, 9, 10, 11, 10]


def test_only_a_stranded_sample_has_an_abundance_for_each_strand():
    levels = Expression(units_of([1, 1]), [True, False], [np.array([1.0, 2, 3, 4]), np.array([5.0, 6, 7, 8])])
    records = candidates_of([[Placement(Mate(1, "9M")), Placement(Mate(1, "9M"), reverse=True)]]).records
    for sample, strand, expected in [(0, 1, [3, 4]), (0, -1, [4, 3]), (1, -1, [7, 7])]:
        chunk = Chunk(sample=sample, first_pair=0, pairs=1, strand=strand)
        assert np.exp(levels.log_priors(chunk, records)) == pytest.approx(expected)


@pytest.mark.parametrize("merge_at", [10, 10**6])
def test_em_over_classes_is_em_over_their_reads(monkeypatch, merge_at):
    monkeypatch.setattr(expression, "_MERGE_AT", merge_at)
    # These likelihoods are whole levels, and no read has a group twice, so nothing is lost by rounding.
    reads = [list(dict(read).items()) for read in random_reads(3, likelihoods=np.exp([0, -0.05, -3]).tolist())]
    lengths, pseudocounts = np.arange(1.0, 7), np.array([0, 2, 0, 0.5, 0, 0])
    classes = MultireadClasses(pseudocounts)
    for chunk in range(5):
        groups, likelihoods = map(np.array, zip(*(each for read in reads[chunk::5] for each in read), strict=True))
        offsets = np.cumsum([0, *map(len, reads[chunk::5])])
        classes.add(GroupedPairs(np.array([4, 4]), offsets, groups, np.log(likelihoods) - 40))
    expected = naive_em(reads + [[(4, 1)]] * 10, lengths, pseudocounts)
    assert classes.expected_counts(lengths) == pytest.approx(expected, rel=1e-3)


def test_a_pairs_candidates_in_one_group_add_up():
    classes = MultireadClasses(np.zeros(2))
    classes.add(GroupedPairs(np.empty(0, int), np.array([0, 3]), np.array([0, 1, 0]), np.log([0.25, 0.5, 0.25])))
    assert classes.expected_counts(np.ones(2)) == pytest.approx([0.5, 0.5])
