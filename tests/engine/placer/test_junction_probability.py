"""The values of junction probabilities: cases worked by hand, and a twin written from the formula."""

import math
import random

import numpy as np
import pytest
from scipy.stats import binom

from flatengine.placer.inference.junction_probability import JunctionEvidence, find_support
from flatengine.placer.priors.junction_frequency import count_junctions
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, catalogue_of, evidence_of, random_mate, set_prior_odds

UNLIKE_FLANKS = 1e-4 * 0.3**2  # the odds of a slip in a repeat, where no base around the two ends is alike


def probabilities(genome, pairs, posteriors, odds, annotated=(), chunks=1):
    """By intron, for a dictionary of the introns' prior odds. Also returns the catalogue."""
    catalogue = catalogue_of(genome, odds, annotated)
    set_prior_odds(catalogue, [odds[intron] for intron in sorted(odds)])
    sums = JunctionEvidence(catalogue)
    for chunk in range(chunks):
        evidence, weights = evidence_of(pairs[chunk::chunks], catalogue), np.hstack(posteriors[chunk::chunks]) * 1.0
        count_junctions(catalogue.sites, evidence, weights)
        sums.add(find_support(evidence, weights))
    return dict(zip(sorted(odds), sums.probabilities(genome)[catalogue.entries], strict=True)), catalogue


@pytest.fixture(scope="module")
def plain(make_genome):
    """A around position 1000 and C around 1100; then a stretch of G, around both 2000 and 2100."""
    return make_genome({"a": "A" * 1050 + "C" * 700 + "G" * 1000})


def spliced(genome, overhang, left=40, at=1000):
    return Placement(Mate(int(genome.starts[0]) + at - left, f"{left}M100N{overhang}M"))


def unspliced(genome, at=1000, locus=0):
    return Placement(Mate(int(genome.starts[0]) + at - 30, "60M"), locus=locus)


def probability(genome, pairs, posteriors=None, odds=1e-4, annotated=False):
    (intron,) = pairs[0][0].introns
    found, _ = probabilities(genome, pairs, posteriors or [[1]] * len(pairs), {intron: odds}, [intron] * annotated)
    return found[intron]


def test_doubts_about_the_locus_are_independent(plain):
    multiread = [spliced(plain, 30), unspliced(plain, 400, locus=1)]
    assert probability(plain, [multiread] * 3, [[0.5, 0.5]] * 3, annotated=True) == pytest.approx(1 - 0.5**3)


def test_doubts_within_the_locus_are_shared(plain):
    read = [spliced(plain, 30), unspliced(plain)]
    assert probability(plain, [read] * 21, [[0.6, 0.4]] * 20 + [[0.7, 0.3]], annotated=True) == pytest.approx(0.7)


def test_a_short_overhang_may_be_a_variant_unless_the_junction_is_annotated(plain):
    # The variant's odds are 2e-3 / 4², against the intron's 1e-4.
    assert probability(plain, [[spliced(plain, 4)]]) == pytest.approx(1 / 2.25, rel=1e-4)
    assert probability(plain, [[spliced(plain, 4)]], annotated=True) == pytest.approx(1)


def test_more_fragments_with_only_short_overhangs_speak_for_the_variant(plain):
    reads = [[spliced(plain, 5, left)] for left in (40, 41, 42)]
    assert probability(plain, reads) == pytest.approx(1 / (1 + 2e-3 / 4**3 * (15 / 5) ** 2 / 1e-4), rel=1e-4)


def test_distinct_fragments_speak_against_a_chimera_and_copies_do_not(plain):
    assert probability(plain, [[spliced(plain, 30)]], odds=1e-10) == pytest.approx(1 / 2, rel=1e-4)
    assert probability(plain, [[spliced(plain, 30)]] * 5, odds=1e-10) == pytest.approx(1 / 2, rel=1e-4)
    distinct = [[spliced(plain, 30)], [spliced(plain, 31)]]
    assert probability(plain, distinct, odds=1e-10) == pytest.approx(50 / 51, rel=1e-4)


def test_reads_that_do_not_take_it_speak_against_an_intron(plain):
    reads = [[spliced(plain, 30)], *[[unspliced(plain)]] * 10]
    assert probability(plain, reads, odds=1e-8) == pytest.approx(1 / (1 + 1e-10 / (1e-8 * 0.1 / 10.1)), rel=1e-4)


def test_like_sequence_around_both_ends_is_taken_for_a_repeat(plain):
    assert 1 - probability(plain, [[spliced(plain, 30)]], odds=1) == pytest.approx(UNLIKE_FLANKS, rel=1e-3)
    in_repeat = probability(plain, [[spliced(plain, 30, at=2000)]], odds=1)
    assert 1 / in_repeat == pytest.approx(1e-4 * (0.7 * (0.85 / 0.3) ** 24) ** 2)


def naive_probability(intron, pairs, posteriors, text, odds, others):
    """`odds` is None for an annotated junction. `others` are the fragments at its busier end that do not take it."""
    untaken, best, overhang, fragments = 1.0, 0.0, 1, set()
    for pair, weights in zip(pairs, posteriors, strict=True):
        taking = [(each, weight) for each, weight in zip(pair, weights, strict=True) if intron in each.introns]
        if not taking:
            continue
        first, p = taking[0][0], sum(weight for _, weight in taking)
        locus = sum(weight for each, weight in zip(pair, weights, strict=True) if each.locus == first.locus)
        given_locus = min(p / locus, 1)
        untaken, best = untaken * (1 - p), max(best, given_locus)
        if given_locus > 0.3:
            fragments.add((first.first.start + 7 * first.mates[-1].end) % 61)
            for mate in (mate for each, _ in taking for mate in each.mates if intron in mate.introns):
                beside = mate.blocks[mate.introns.index(intron) :][:2]
                overhang = max(overhang, min(end - start for start, end in beside))
    taken = min(1 - untaken, best)
    if odds is None or taken <= 0.01:
        return taken
    further = max(len(fragments) - 1, 0)
    variant = 2e-3 / 4 ** max(overhang - 2, 0) * max(15 / overhang, 1) ** further
    repeat = 1e-4
    for side in (range(-24, 0), range(24)):
        matches = sum(text[intron[0] + step] == text[intron[1] + step] for step in side)
        repeat *= 0.3 + 0.7 * binom.pmf(matches, 24, 0.85) / binom.pmf(matches, 24, 0.3)
    return min(taken, 1 / (1 + (variant + 1e-10 / 50**further) / (odds * 0.1 / (others + 0.1)) + repeat))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_probabilities_follow_the_formula(make_genome, seed):
    rng, letters = random.Random(seed), list(random_bases(9000, np.random.default_rng(seed)))
    local = [(start, start + length) for start in range(200, 8600, 280) for length in (100, 103)]
    for start, end in local[::6]:  # copies of a repeat, from faint to perfect
        identity = rng.uniform(0.3, 1)
        for step in range(-24, 24):
            letters[end + step] = letters[start + step] if rng.random() < identity else letters[end + step]
    genome = make_genome({"a": "".join(letters)})
    origin = int(genome.starts[0])
    text, introns = "N" * origin + "".join(letters), [(origin + start, origin + end) for start, end in local]
    odds = {intron: 10 ** rng.uniform(-11, -3) for intron in introns}
    annotated, pairs = rng.sample(introns, 8), []
    for _ in range(90):
        pairs.append([])
        for locus in range(rng.choice([1, 1, 2])):
            start = rng.choice(introns)[0] - rng.choice([2, 4, 7, 30, 54, 57]) - rng.randrange(2)
            for _ in range(rng.choice([1, 2])):
                second = random_mate(rng, start + rng.choice([1, 25]), introns) if rng.random() < 0.4 else None
                pairs[-1].append(Placement(random_mate(rng, start, introns), second, locus))
    posteriors = [np.random.default_rng(number).dirichlet([0.7] * len(pair)) for number, pair in enumerate(pairs)]

    found, catalogue = probabilities(genome, pairs, posteriors, odds, annotated, chunks=3)
    entries = catalogue.sites.entries
    for intron, entry in zip(introns, entries[catalogue.entries], strict=True):
        others = max(entry["depth"], entries["depth"][entry["other_end"]], entry["reads"]) - entry["reads"]
        expected = naive_probability(
            intron, pairs, posteriors, text, None if intron in annotated else odds[intron], others
        )
        assert math.isclose(found[intron], expected, rel_tol=1e-5, abs_tol=1e-8)
    assert sum(0.05 < value < 0.95 for value in found.values()) > 10
