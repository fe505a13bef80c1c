"""Each multiread's risk, its other locus, and the place that another aligner gave it."""

import math
import random

import numpy as np
import polars as pl
import pytest

from flatengine.placer.evidence.columns import Priors
from flatengine.placer.inference.posterior import TIE_RATIO, choose, log_weights
from flatengine.placer.stored.multireads import multiread_rows
from flatengine.placer.stored.rows import Placed, pair_rows
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, catalogue_of, evidence_of


def random_pair(rng, origin):
    loci = [locus for locus in range(rng.randrange(5)) for _ in range(rng.choice([1, 1, 2]))]
    return [Placement(Mate(origin + 200 * n, "50M"), locus=n, bases=rng.choice([0, 0, -0.05, -2, -7])) for n in loci]


def test_risks_agree_with_a_naive_sum(make_genome):
    genome, rng = make_genome({"one": random_bases(2_000, np.random.default_rng(1))}), random.Random(1)
    pairs = [random_pair(rng, genome.starts[0]) for _ in range(300)]
    evidence = evidence_of(pairs, catalogue_of(genome, []))
    expression = np.array([rng.gauss(0, 2) for pair in pairs for _ in pair], np.float32)
    evidence = evidence._replace(priors=Priors(expression, np.zeros_like(expression)))
    placed = Placed(evidence, choose(evidence, log_weights(evidence, "both"), np.zeros(1, bool)))
    labels = pl.DataFrame({"pair_id": range(len(pairs)), "sample": "s", "read": "r"})
    rows = multiread_rows(genome, pair_rows(genome, labels, placed), placed)
    assert rows["pair_id"].to_list() == [n for n, pair in enumerate(pairs) if pair and pair[-1].locus]

    for row in rows.iter_rows(named=True):
        pair, first = pairs[row["pair_id"]], evidence.candidates.offsets[row["pair_id"]]
        fits, posteriors = np.zeros((2, pair[-1].locus + 1))
        for number, candidate in sorted(enumerate(pair, first), key=lambda each: placed.choice.posteriors[each[0]]):
            fits[candidate.locus] = math.exp(candidate.bases)
            posteriors[candidate.locus] += placed.choice.posteriors[number]
        own, other = row["start"] // 200, row["other_start"] // 200
        ratios = np.array([fits / fits[own], posteriors / posteriors[own]])
        is_tied = ((ratios >= TIE_RATIO) & (ratios <= 1 / TIE_RATIO)).any(axis=0)
        assert (row["risk"], row["tied_loci"]) == (pytest.approx(posteriors[~is_tied].sum()), is_tied.sum())
        assert other != own and row["other_probability"] == pytest.approx(posteriors[other])
        assert is_tied[other] or posteriors[other] == posteriors[~is_tied].max()
        assert not is_tied[other] or posteriors[~is_tied].max(initial=0) < 0.01
    assert 20 < (rows["risk"] == 0).sum() < len(rows) - 20
