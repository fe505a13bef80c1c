"""Model 2's abundances: against twins written from the definitions, and on simulated copies of a gene."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize

from flatengine.core.ragged import row_softmax
from flatengine.placer.priors import abundances
from flatengine.placer.priors.abundances import AbundanceFit
from flatengine.placer.priors.depths import Depths, Footprints
from flatengine.placer.priors.weighing import GroupedPairs, SharedPairs, UsualDepths, WeighedPairs
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases
from tests.placements import Placement, catalogue_of, evidence_of, random_mate
from tests.transcriptomes import Builder, lane_of, mutated, run_placement


@pytest.fixture(scope="module")
def catalogue(make_genome):
    return catalogue_of(make_genome({"a": random_bases(2000, np.random.default_rng(1))}), [])


def footprints_of(mates, catalogue, strands, reverse):
    blocks = evidence_of([[Placement(mate)] for mate in mates], catalogue).blocks
    return Footprints(blocks, np.arange(len(mates)), np.array(strands), np.array(reverse))


@pytest.mark.parametrize("bits", [0, 4, 9])
def test_depths_are_those_of_counting_base_by_base(catalogue, bits):
    rng = random.Random(bits)
    mates = [random_mate(rng, rng.randrange(100, 900), [(300, 400), (500, 777)]) for _ in range(80)]
    strands, reverse = rng.choices([0, 1], k=80), rng.choices([False, True], k=80)
    layers, weights = 2 * np.array(strands) + reverse, np.random.default_rng(1).random((2, 80))
    bases = [[at for start, end in mate.blocks for at in range(start, end)] for mate in mates]
    by_base = np.zeros((4, 2, 2048))
    for own, layer, weight in zip(bases, layers, weights.T, strict=True):
        by_base[layer][:, own] += weight[:, None]
    by_base = by_base.reshape(4, 2, -1, 1 << bits).mean(axis=3).repeat(1 << bits, axis=2)
    depths, footprints = Depths.empty(bits, 2048 >> bits, True), footprints_of(mates, catalogue, strands, reverse)
    depths.add(footprints, *weights)
    expected = [by_base[layer][:, own].mean(axis=1) for own, layer in zip(bases, layers, strict=True)]
    assert pytest.approx(np.array(expected), abs=0.005) == depths.under(footprints).T


@pytest.mark.parametrize(("variation", "expected"), [(0, 0.05), (0.3, 0.3), (0.8, 0.8)])
def test_the_unevenness_of_coverage_is_recovered(variation, expected):
    rng, usual = np.random.default_rng(2), UsualDepths(30)
    groups = np.arange(30).repeat(1000)
    depths = rng.poisson(40 * (rng.gamma(1 / variation, variation, len(groups)) if variation else np.ones(len(groups))))
    usual.add(groups, depths ** np.arange(3.0)[:, None])
    assert np.median(usual.weighing().unevenness) == pytest.approx(expected, rel=0.1)


def weighed(pairs):
    """Each pair is its candidates as (group, w, L / w), then t, u and d."""
    groups, fits, bases = map(np.array, zip(*(each for pair in pairs for each in pair[0]), strict=True))
    offsets = np.cumsum([0, *(len(pair[0]) for pair in pairs)])
    entries = GroupedPairs.of(
        SharedPairs(offsets, None, groups, fits, row_softmax(np.log(fits * bases), offsets), None, None)
    )
    t, u, d = np.array([pair[1:] for pair in pairs], float).T
    return WeighedPairs(entries, t, t * u, d)


@pytest.mark.parametrize("merge_at", [10, 10**6])
def test_the_fit_is_the_maximum_of_its_posterior(monkeypatch, merge_at):
    monkeypatch.setattr(abundances, "_MERGE_AT", merge_at)
    rng, levels = random.Random(3), np.exp([0, 0, -0.5, -3]).tolist()  # whole levels, so that rounding loses nothing
    pairs = [
        (
            [(group, *rng.choices(levels, k=2)) for group in rng.sample(range(5), size)],
            rng.random(),
            rng.random(),
            depth,
        )
        for size, depth in zip(rng.choices([1, 2, 3], k=300), rng.choices([2, 9, 30], k=300), strict=True)
    ]
    fit = AbundanceFit(np.full(6, 6.0))  # which makes the prior's rate 1
    for chunk in range(5):
        fit.add(weighed(pairs[chunk::5]))

    def cost(logs):
        theta = np.exp(logs)
        total = (0.4 * logs - theta).sum()
        for candidates, t, u, d in pairs:
            fitting = sum(theta[group] * w for group, w, _ in candidates)
            likelihood = sum(theta[group] * w * bases for group, w, bases in candidates)
            total += t * np.log(likelihood / fitting) + t * u * (np.log(fitting) - fitting / d)
        return -total

    assert fit.abundances(np.ones(6)) == pytest.approx(np.exp(minimize(cost, np.zeros(6)).x), rel=2e-3)


@pytest.mark.parametrize(("first", "second"), [(0, 0), (1, 0), (3, 1), (40, 2)])
@pytest.mark.parametrize("tied", [30, 30_000])
def test_two_copies_get_the_posterior_mean_of_their_share_however_many_pairs_are_tied(first, second, tied):
    kinds = [(1, 1)] * tied + [(1, 1e-9)] * first + [(1e-9, 1)] * second
    fit = AbundanceFit(np.full(2, len(kinds)))
    fit.add(weighed([([(0, 1.0, one), (1, 1.0, other)], 1, 30 / tied, 20) for one, other in kinds]))
    found = fit.abundances(np.ones(2))
    assert found[0] / found.sum() == pytest.approx((first + 0.4) / (first + second + 0.8), abs=0.005)


@pytest.fixture(scope="module")
def copies(make_genome, workers, tmp_path_factory):
    """For each case, two copies of a gene, with 80% and 20% of its pairs. Gives the first's share of the tied pairs."""
    builder, pairs, genes = Builder(8), [], {}

    def add(case, second=lambda bases: bases, keep=lambda _: True):
        bases = builder.random(2000)
        genes[case] = builder.add([bases], 0.8), builder.add([second(bases)], 0.2)
        simulated = simulate_pairs(builder.contigs, genes[case], 2500, seed=len(genes))
        offsets = [pair.mates[0].start - pair.transcript.exons[0][0] for pair in simulated]
        pairs.extend(
            replace(pair, name=f"{case}.{pair.name}") for pair, at in zip(simulated, offsets, strict=True) if keep(at)
        )

    def across(gene):
        return [pair for pair in pairs if any(0 <= gene.exons[0][0] + 1500 - mate.start < 75 for mate in pair.mates)]

    add("identical")
    add("one-difference", lambda bases: mutated(bases, 1500))
    add("thin-difference", lambda bases: mutated(bases, 1500), lambda at: at < 1000 or at % 4 == 0)
    add("own-ends", lambda bases: bases[:1000] + builder.random(1000))
    add("stray-pairs")
    flank = replace(genes["stray-pairs"][1], exons=((len(builder.sequence) - 800, len(builder.sequence) - 500),))
    pairs += simulate_pairs(builder.contigs, [flank], 2)
    # The copies differ at 1,500, where only one pair has a base.
    add("lone-difference", lambda bases: mutated(bases, 1500))
    telling = [pair for gene in genes["lone-difference"] for pair in across(gene)]
    pairs = [pair for pair in pairs if pair.name not in {each.name for each in telling[1:]}]
    # Of some 55 pairs only one covers the difference, and the second time it has five PCR copies.
    for case, times in [("one-vote", 1), ("one-vote-copied", 6)]:
        bases = builder.random(2000)
        genes[case] = builder.add([bases]), builder.add([mutated(bases, 1500)])
        simulated = simulate_pairs(builder.contigs, genes[case][:1], 60, substitutions=0)
        pairs += [replace(pair, name=f"{case}.{pair.name}") for pair in simulated]
        votes = across(genes[case][0])
        pairs = [pair for pair in pairs if pair.name not in {each.name for each in votes}]
        pairs += [replace(votes[0], name=f"{case}.{copy}") for copy in range(times)]
    folder = tmp_path_factory.mktemp("copies")
    run, _ = run_placement(make_genome(builder.contigs), lane_of(folder, pairs), folder, workers)

    def share(case):
        start = genes[case][0].exons[0][0]
        name = next(p.name for p in pairs if p.transcript == genes[case][0] and 300 < p.mates[0].start - start < 600)
        pair_id = run.pairs().filter(read=name).collect()["pair_id"].item()
        return sum(each["probability"] for each in run.candidates(pair_id).to_dicts() if each["start"] < start + 2000)

    def telling_share(case):
        counts = [len(across(gene)) for gene in genes[case]]
        return counts[0] / sum(counts)

    return SimpleNamespace(share=share, telling_share=telling_share)


@pytest.mark.parametrize(
    ("case", "expected", "tolerance"),
    [
        ("identical", 0.5, 0.005),
        ("own-ends", 0.8, 0.04),
        ("stray-pairs", 0.5, 0.02),
        ("lone-difference", 0.5, 0.02),
    ],
)
def test_tied_pairs_are_shared_by_the_evidence_that_there_is(copies, case, expected, tolerance):
    assert copies.share(case) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("case", ["one-difference", "thin-difference"])
def test_a_difference_decides_by_its_own_pairs_however_uneven_the_coverage(copies, case):
    assert copies.share(case) == pytest.approx(copies.telling_share(case), abs=0.02)


def test_one_vote_leaves_doubt_and_its_pcr_copies_add_nothing(copies):
    assert 0.65 < copies.share("one-vote") < 0.8
    assert copies.share("one-vote-copied") == pytest.approx(copies.share("one-vote"), abs=0.03)
