"""What pairs say of junctions, and the probabilities that follow: cases worked by hand, and a twin with loops."""

import random

import numpy as np
import pytest

from flatengine.core.ragged import row_softmax
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.inference.junction_probability import DOUBTS, call_junctions
from flatengine.placer.inference.junction_support import SupportTally
from flatengine.placer.inference.pair_support import find_support
from flatengine.placer.priors.junction_frequency import count_junctions, update_leave_one_out
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, catalogue_of, evidence_of, random_mate, set_prior_odds

RARE = range(3188, 8000, 100)


@pytest.fixture(scope="module")
def genome(make_genome):
    """With GT-AG around the introns at 1000, 3000 and RARE, and between two copies of a repeat at 2000."""
    letters = list(random_bases(9000, np.random.default_rng(1)))
    for start in (1000, 2000, 3000, *RARE):
        letters[start : start + 6], letters[start + 88 : start + 100] = "GTAAGT", "TTTCTTTTTCAG"
    letters[1976:2000], letters[2100:2124] = letters[2076:2100], letters[2000:2024]
    return make_genome({"a": "".join(letters)})


def spliced(genome, overhang=30, left=40, at=1000, **fields):
    return Placement(Mate(int(genome.starts[0]) + at - left, f"{left}M100N{overhang}M"), **fields)


def unspliced(genome, at=1000, left=40, **fields):
    return Placement(Mate(int(genome.starts[0]) + at - left, f"{left + 30}M"), **fields)


def called(genome, pairs, odds=1e-2, annotated=False, samples=1, copies=0):
    """The first pair's first junction, after model 3 has weighed the pairs. Each sample has all of them.

    The last `copies` are known to be PCR copies.
    """
    introns = sorted({intron for pair in pairs for each in pair for intron in each.introns})
    catalogue = catalogue_of(genome, introns, introns * annotated)
    set_prior_odds(catalogue, odds)
    evidence = evidence_of(pairs * samples, catalogue)
    records = evidence.candidates.records
    records["intron_lengths"] = [np.log(odds) * len(each.introns) for pair in pairs * samples for each in pair]
    posteriors = row_softmax(log_likelihoods(records), evidence.candidates.offsets)
    weights = np.append(np.ones(len(pairs) * samples - copies), np.zeros(copies))
    count_junctions(catalogue.sites, evidence, posteriors * weights.repeat(np.diff(evidence.candidates.offsets)))
    for _ in range(30):
        update_leave_one_out(catalogue.sites, evidence, log_likelihoods(records), posteriors, weights)
    tally, own = SupportTally(catalogue, is_reinforced=True), evidence.take(np.arange(len(pairs)))
    for sample in range(samples):
        tally.add(sample, find_support(own, posteriors[: len(own.candidates.records)], weights, 1, catalogue))
    support = tally.finish()
    calls, junction = call_junctions(genome, catalogue, support), introns.index(min(pairs[0][0].introns))
    return {
        "aligned": calls.aligned[junction],
        "probability": calls.probabilities[junction],
        "doubt": DOUBTS[calls.doubts[junction]],
        "fragments": support.witnesses[catalogue.entries[junction]],
    }


def test_copies_are_one_fragment_but_another_sample_has_its_own(genome):
    assert called(genome, [[spliced(genome)]] * 5)["fragments"] == 1
    assert called(genome, [[spliced(genome)], [spliced(genome, overhang=25)]])["fragments"] == 1  # trimmed shorter
    assert called(genome, [[spliced(genome, left=left)] for left in range(20, 120)])["fragments"] == 100
    assert called(genome, [[spliced(genome)]] * 5, samples=3)["fragments"] == 3


@pytest.mark.parametrize("rival", ["mismatch", "pseudogene", "paralogue"])
def test_copies_do_not_raise_a_probability(genome, rival):
    other = {
        "mismatch": unspliced(genome, bases=-4.0),
        "pseudogene": unspliced(genome, at=5000, locus=1, bases=-4.0),
        "paralogue": spliced(genome, at=3000, locus=1, bases=-0.2),
    }[rival]
    once, copied = (called(genome, [[spliced(genome), other]] * copies)["aligned"] for copies in (1, 6))
    assert 0.1 < once < 0.6 and copied <= once + 0.01
    assert called(genome, [[spliced(genome), other]] * 4, copies=3)["aligned"] == pytest.approx(once, abs=0.01)


def test_distinct_fragments_outweigh_a_pseudogene_but_hardly_a_paralogue(genome):
    lefts = range(30, 50)
    pseudogene = [[spliced(genome, left=n), unspliced(genome, 5000, n, locus=1, bases=-4.0)] for n in lefts]
    assert called(genome, pseudogene)["aligned"] > 0.9
    paralogue = called(
        genome, [[spliced(genome, left=n), spliced(genome, left=n, at=3000, locus=1)] for n in lefts[:3]]
    )
    assert 0.5 < paralogue["aligned"] < 0.8 and paralogue["doubt"] == "locus"


def test_more_fragments_do_not_settle_the_position(genome):
    pairs = [[spliced(genome, left=n), spliced(genome, 29, n + 1, at=1001, gap=-1.0)] for n in range(30, 50)]
    found = called(genome, pairs)
    assert found["aligned"] == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02) and found["doubt"] == "position"


def short(genome, left, mismatch=-7.0):
    """A read with a short overhang, which could be unspliced with a mismatch."""
    return [spliced(genome, 4, left), unspliced(genome, left=left, bases=mismatch)]


def test_a_short_overhang_may_be_a_variant_unless_the_junction_is_annotated(genome):
    found = called(genome, [short(genome, 40)], odds=1e-3)
    assert found["aligned"] == pytest.approx(1 / (1 + 2 * np.exp(-7) / 1e-3), abs=0.01)  # doubled for a lone one
    assert called(genome, [short(genome, 40)], odds=1e-3, annotated=True)["probability"] > 0.99


def test_many_fragments_with_only_short_overhangs_speak_for_a_variant(genome):
    usual = [[spliced(genome, at=3000)]]
    few, many = (called(genome, [short(genome, 40 + n) for n in range(count)] + usual, odds=0.02) for count in (1, 8))
    assert few["aligned"] > 0.9 > 0.1 > many["aligned"] and many["doubt"] == "variant"


def test_a_rare_intron_is_likelier_in_a_run_that_has_others(genome):
    deep = [short(genome, 40, mismatch=-12.0), *([unspliced(genome, left=n)] for n in range(10, 60))]
    usual = [[spliced(genome, left=n, at=at)] for at in range(3000, 8000, 100) for n in range(20, 35)]
    rare = [[spliced(genome, left=10, at=at)] for at in RARE]
    assert called(genome, deep + usual)["aligned"] < 0.45 < 0.6 < called(genome, deep + usual + rare)["aligned"]


def test_an_overhang_runs_on_through_a_micro_exon(genome):
    read = Placement(Mate(int(genome.starts[0]) + 960, "40M100N3M200N30M"))
    assert called(genome, [[read]], odds=1e-6)["aligned"] > 0.999


def test_like_sequence_around_both_ends_is_taken_for_a_repeat(genome):
    found = called(genome, [[spliced(genome, at=2000)]])
    assert found["probability"] < 0.1 and found["doubt"] == "repeat"
    assert called(genome, [[spliced(genome)]])["probability"] > 0.99


def test_a_chunk_without_introns_adds_nothing(genome):
    catalogue = catalogue_of(genome, spliced(genome).introns)
    tally = SupportTally(catalogue, is_reinforced=False)
    for placement in (unspliced(genome), spliced(genome)):
        tally.add(0, find_support(evidence_of([[placement]], catalogue), np.ones(1), np.ones(1), 1, None))
    assert tally.finish().fragments[catalogue.entries] == pytest.approx([1])


def naive_rows(pair, weights):
    """By intron: the posterior, the odds against it of each kind, and the overhang."""
    rows = {}
    for intron in set().union(*(each.introns for each in pair)):
        taking = [
            (weight, -n, each)
            for n, (each, weight) in enumerate(zip(pair, weights, strict=True))
            if intron in each.introns
        ]
        own, posterior = max(taking)[2], sum(weight for weight, *_ in taking)
        odds = dict.fromkeys(("shifted", "paralogous", "differing", "unspliced"), 0.0)
        for each, weight in zip(pair, weights, strict=True):
            here = each.locus == own.locus
            fewer = sum(len(mate.blocks) for mate in each.mates) < sum(len(mate.blocks) for mate in own.mates)
            differs = fewer or (here and each.bases < own.bases)
            kinds = ["unspliced", "differing"][: 1 + here] if differs else ["shifted" if here else "paralogous"]
            for kind in kinds:
                odds[kind] += weight / posterior * (intron not in each.introns)
        overhang = 0
        for mate in (mate for mate in own.mates if intron in mate.introns):
            lengths, cut = [end - start for start, end in mate.blocks], mate.introns.index(intron) + 1
            overhang = max(overhang, min(sum(lengths[:cut]), sum(lengths[cut:])))
        if posterior > 1e-3:
            rows[intron] = (posterior, *odds.values(), overhang)
    return rows


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_support_of_each_pair_is_as_loops_find_it(genome, seed):
    rng, origin = random.Random(seed), int(genome.starts[0])
    introns = sorted(
        (origin + start, origin + start + length) for start in range(200, 8600, 130) for length in (100, 103)
    )
    pairs = [[] for _ in range(90)]
    for pair in pairs:
        for locus in range(rng.choice([1, 1, 2])):
            start = rng.choice(introns)[0] - rng.choice([2, 4, 7, 30, 54, 57])
            for _ in range(rng.choice([1, 2, 3])):
                second = random_mate(rng, start + rng.choice([1, 25]), introns) if rng.random() < 0.4 else None
                pair.append(Placement(random_mate(rng, start, introns), second, locus, bases=rng.choice([0, 0, -7])))
    posteriors = [np.random.default_rng(number).dirichlet([0.7] * len(pair)) for number, pair in enumerate(pairs)]
    catalogue = catalogue_of(genome, introns)

    found = find_support(evidence_of(pairs, catalogue), np.hstack(posteriors), np.ones(len(pairs)), 2, None)
    expected = [row for each in map(naive_rows, pairs, posteriors) for row in sorted(each.items())]
    assert [introns[entry - len(introns)] for entry in found.entries] == [intron for intron, _ in expected]
    values = np.column_stack([found.posteriors, *found.against[:4], found.overhangs])
    np.testing.assert_allclose(values, [row for _, row in expected], atol=1e-9)
    assert (values[:, 1:5] > 0).sum(axis=0).min() > 5
