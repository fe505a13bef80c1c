"""The test of a change in splicing, against SciPy and against simulated counts."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats
from scipy.special import expit

from flatengine.comparison.splicing.cells import Cells
from flatengine.comparison.splicing.measures import crossing_both
from flatengine.comparison.splicing.testing import weighted_q_values, wilson_interval
from flatengine.placer.stored.splice_counts import MIN_OVERHANG
from tests.splicing_counts import DESIGNS, SimulatedCounts, samples_of


def random_cells(batches, events=20):
    return Cells(*np.random.default_rng(batches).integers(1, 60, (2, 2, batches, events)).astype(float))


def test_with_one_batch_the_statistics_are_those_of_a_two_by_two_table():
    cells = random_cells(1)
    ratios = cells.deviance_from(cells.unchanged_shares()) - cells.deviance_from(cells.fitted_shares())
    for table, ratio, score in zip(np.array(cells)[:, :, 0].T, ratios, cells.score_statistic(), strict=True):
        assert ratio == pytest.approx(stats.chi2_contingency(table, False, "log-likelihood").statistic, abs=1e-5)
        assert score == pytest.approx(stats.chi2_contingency(table, False).statistic * (1 - 1 / table.sum()), abs=1e-5)


def test_with_batches_the_fit_is_that_of_a_logistic_regression():
    cells = random_cells(3)
    for event, deviance in enumerate(cells.deviance_from(cells.fitted_shares())):
        one = Cells(*np.array(cells)[..., [event]])

        def cost(terms, one=one):
            return one.deviance_from(expit(terms[:3] + terms[3] * np.array([[0], [1]]))[..., None]).item()

        assert deviance == pytest.approx(optimize.minimize(cost, np.zeros(4)).fun, abs=0.01)


@pytest.mark.parametrize(("included", "fragments"), [(0, 5), (3, 10), (199, 200)])
def test_a_share_has_wilsons_interval(included, fragments):
    expected = stats.binomtest(included, fragments).proportion_ci(method="wilson")
    assert wilson_interval(included / fragments, fragments) == pytest.approx(tuple(expected), abs=1e-6)


def test_with_equal_weights_the_q_values_are_benjamini_and_hochbergs():
    p_values = np.random.default_rng(0).beta(0.3, 1, 500)
    assert weighted_q_values(p_values, np.full(500, 0.2)) == pytest.approx(stats.false_discovery_control(p_values))


@pytest.mark.parametrize("distance", [0, 20, 72, 73])
def test_the_share_of_single_reads_that_cross_two_points(distance):
    starts = np.arange(-200, 200)
    first, second = ((starts + MIN_OVERHANG <= at) & (at <= starts + 75 - MIN_OVERHANG) for at in (0, distance))
    assert crossing_both(75, None)[distance] == pytest.approx(second[first].mean())


@pytest.mark.parametrize("title", DESIGNS)
def test_p_values_intervals_and_q_values_keep_their_promises(title):
    samples, options = DESIGNS[title]
    events = SimulatedCounts(samples, 3_000, changed=0.2, **options).events()
    true, called = pl.col("true_change"), events.filter(pl.col("q_value") <= 0.05)
    assert 0.02 < (events.filter(true == 0)["p_value"] < 0.05).mean() < 0.07
    assert 0.93 < events.select(true.is_between("delta_low", "delta_high").mean()).item() < 0.985
    assert len(called) > 20 and (called["true_change"] == 0).mean() < 0.1


def test_batches_that_differ_cost_calls_unless_the_table_names_them():
    counts = SimulatedCounts(samples_of(3, 3, batches=3), changed=0.2, batch_effect=1)
    named = (counts.events()["q_value"] <= 0.05).sum()
    assert named > 2 * (counts.events(samples_of(3, 3))["q_value"] <= 0.05).sum()
