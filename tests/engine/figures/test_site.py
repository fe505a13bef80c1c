from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flatengine.figures.description import Points, Texts
from flatengine.figures.files import figure_svg
from flatengine.figures.site.figure import SiteQuestion
from flatengine.reads.flows import FlowEvidence
from tests.site_evidence import run_of_six

SIZE = 600, 260


def signals(mean, count):
    return np.random.default_rng(count).normal(mean, 0.2, count)


@pytest.mark.parametrize(
    ("site", "begins", "holds"),
    [
        (([7] * 20, [7] * 20, 0.9999), "Real: 40 of 40 reads favour A×7, on both strands", "over 99.9% probable."),
        (([6] * 18 + [7] * 2, [6] * 18 + [7] * 2, 0.995, 0.1), "Real: 4 of 40", "in about 10% of the molecules"),
        (([7] * 20, [6] * 20, 0.004), "A miscall: 20 of 40 reads favour A×7, all on the plus strand", "0.4%"),
        (([6] * 19 + [7], [7] * 20, 0.05), "Probably a miscall: 21 of 40", "nearly all on the minus strand"),
        (([7] * 30, [], 0.4), "Uncertain: 30 of 30", "none was read from the minus strand"),
        (([7] * 2, [6], 0.5), "Uncertain: 2 of 3 reads favour A×7;", "50% probable"),
        (([6] * 30 + [7], [6] * 30, 1e-6), "No variant: only 1 of 61 reads favours A×7", "under 0.1%"),
        (([], [], 0), "Unknown", "no read"),
    ],
)
def test_the_answer_follows_the_evidence(site, begins, holds):
    words = str(SiteQuestion(run_of_six(*site)).drawn(SIZE).answer)
    assert words.startswith(begins) and holds in words


def test_the_answer_owns_up_to_weak_reads_and_to_a_variant_left_uncalled():
    site = replace(run_of_six([7] * 4, [7] * 4, 0.95), run_base="")
    row = site.alleles.row(1, named=True)
    for odds, called in ((0.3, True), (5.0, False)):
        own = replace(site, reads=site.reads.with_columns(log_odds=odds))
        words = str(SiteQuestion(own, row | {"called": called}).drawn(SIZE).answer)
        assert ("mostly by little" in words, "did not call it" in words) == (odds < 1, not called)


@pytest.mark.parametrize("count", [3, 60, 1_500])
@pytest.mark.parametrize("kind", ["signals", "calls", "odds"])
def test_every_read_has_a_dot_of_its_own_in_view_on_its_strand(count, kind):
    plus, minus = np.append(signals(6.8, count), 40), signals(6, count // 2)  # one lies far out
    site = run_of_six(plus, minus, 0.3)
    if kind == "calls":
        site = run_of_six(plus.round(), minus.round(), 0.3, evidence=FlowEvidence.CALLS)
    drawn = SiteQuestion(replace(site, run_base="") if kind == "odds" else site).drawn(SIZE)
    plot, dots = drawn.figure.plots[-1], drawn.dots.reads
    assert (
        sum(len(mark.x) for mark in plot.marks if isinstance(mark, Points)) == site.depth == dots["x", "y"].n_unique()
    )
    assert dots["x"].is_between(plot.x.low, plot.x.high).all() and dots["y"].abs().max() < plot.y.high
    assert ((dots["y"] > 0) == (dots["strand"] == "+")).all()
    if kind != "odds":
        near = dots.filter(pl.col("signal") < plot.x.high)
        assert (near["x"] - near["signal"]).abs().max() < (0.4 if kind == "calls" else 0.11)


def test_a_sample_of_the_reads_says_so_and_counts_them_all():
    question = SiteQuestion(run_of_six([7] * 750, [7] * 250, 1, depth=100_000))
    drawn = question.drawn(SIZE)
    plot = drawn.figure.plots[-1]
    assert "1,000 of 100,000 reads drawn" in drawn.figure.title and drawn.dots.height == pytest.approx(75_000)
    assert any("about 25,000 reads" in mark.texts[0] for mark in plot.marks if isinstance(mark, Texts))
    assert "Real: 100,000 of 100,000 reads" in figure_svg(question.printed())
