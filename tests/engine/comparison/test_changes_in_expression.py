"""`python -m tests.engine.comparison.test_changes_in_expression` stores R's results anew."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from flatengine.comparison.expression.abundances import size_factors
from flatengine.comparison.significance import IS_CHANGED
from flatengine.core.errors import FlatError
from flatengine.figures.comparison.expression import ma_plot, volcano_plot
from flatengine.figures.comparison.heat_map import heat_map
from tests.count_matrices import agreement, beside_r, compared, simulated, write_counts

STORED = Path(__file__).with_name("deseq2")
DESIGNS = {
    "two-against-two": {"groups": "AABB", "scatter": 1.4},  # for which the prior is wider than its floor
    "batches-and-a-third-group": {"groups": "AAABBBCC", "batches": "12312313"},
    "outliers": {"groups": "A" * 7 + "B" * 7, "wild": 0.004},
}


@pytest.mark.parametrize("name", DESIGNS)
def test_changes_and_q_values_are_those_of_deseq2(name):
    stored = pl.read_csv(STORED / f"{name}.tsv.gz", separator="\t")
    abundances, samples = simulated(**DESIGNS[name], genes=len(stored))
    rows = compared(replace(abundances, counts=stored[abundances.samples].to_numpy()), samples).rows.join(stored, "id")
    found = agreement(rows)
    assert found["change_gap_99"] < 0.02 and found["q_ratio_median"] < 1.02 and found["q_ratio_99"] < 1.7
    assert found["both"] >= max(found["ours"], found["theirs"], 20) - 2
    assert (rows["p_value"].is_null() != rows["p"].is_null()).sum() <= 2  # by Cook's distance


def test_the_solvers_give_what_the_librarys_own_do():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pydeseq2.default_inference import DefaultInference

        from flatengine.comparison.expression.batched import BatchedInference

        counts = simulated("AAAABBBB", genes=40, dispersion=0.2)[0].counts
        counts = counts[counts.min(axis=1) > 5].T
        design, start = np.array([[1, n >= 4, n % 2] for n in range(8)], float), np.full(counts.shape[1], 0.2)
        results = []
        for each in BatchedInference(), DefaultInference(n_cpus=1):
            beta, mu, leverages, _ = each.irls(counts, size_factors(counts.T), design, start, min_mu=0.5, beta_tol=1e-8)
            priors = {}, {"prior_disp_var": 0.3, "prior_reg": True}
            alphas = [each.alpha_mle(counts, design, mu, start, 1e-8, 10, **prior)[0] for prior in priors]
            results.append([beta, mu, leverages, *alphas])
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0.01, atol=1e-4)


def test_few_calls_are_false_and_the_intervals_hold_the_truth():
    rows = compared(*simulated("AAAABBBB", "12341234", changed=0.3)).rows.filter(pl.col("mean_count") > 20)
    called = rows.filter(IS_CHANGED)
    assert len(called) > 150 and (called["true_change"] == 0).mean() < 0.1
    assert 0.9 < rows.select(pl.col("true_change").is_between("low", "high").mean()).item() < 0.98


def test_a_batch_that_holds_more_of_one_group_is_not_taken_for_a_change():
    abundances, samples = simulated("AAAAAABBBBBB", "111112122222", changed=0, dispersion=0.01)
    assert len(compared(abundances, samples).rows.filter(IS_CHANGED)) <= 5
    assert len(compared(abundances, [replace(each, batch="") for each in samples]).rows.filter(IS_CHANGED)) > 50


def test_the_other_way_round_only_the_sign_changes():
    experiment = simulated("AABBCC", genes=300)
    forth, back = (compared(*experiment, [*contrast]).rows.sort("id") for contrast in ("BC", "CB"))
    assert forth["log2_fold_change"].equals(-back["log2_fold_change"]) and forth["q_value"].equals(back["q_value"])
    assert np.corrcoef(*back.filter(pl.col("mean_count") > 100)["log2_fold_change", "true_change"])[0, 1] > 0.6


def test_without_replicates_there_are_changes_and_a_reason():
    changes = compared(*simulated("AB", genes=500, dispersion=0.01))
    assert not changes.is_tested and "one sample in each group" in changes.notes[0] and not volcano_plot(changes)
    assert set(changes.rows["untested"]) == {"no replicates", "no reads"}
    first = changes.rows.head(10)
    assert (first["log2_fold_change"] * first["true_change"] > 0).sum() >= 8


@pytest.mark.parametrize("counts", [np.full((60, 4), 30), np.eye(60, 4, dtype=int)], ids=["copies", "single reads"])
def test_counts_that_show_no_spread_are_not_tested(counts):
    abundances, samples = simulated("AABB", genes=60)
    changes = compared(replace(abundances, counts=counts), samples)
    assert not changes.is_tested and "too small, or too alike" in changes.notes[0]
    assert set(changes.rows["untested"]) - {"no reads"} == {"no spread"}
    assert heat_map(changes).figure.caption.startswith("No change could be tested")


def test_a_sample_without_reads_is_left_out_and_a_group_without_is_refused():
    abundances, samples = simulated("AAABB", genes=100)
    changes = compared(replace(abundances, counts=abundances.counts * [0, 1, 1, 1, 1]), samples)
    assert changes.rows.equals(compared(abundances, samples, left_out=["A0"]).rows)
    assert "No read of A0 is in any gene." in changes.notes
    with pytest.raises(FlatError, match="No read of B3, B4 is in any gene, so B against A cannot be measured"):
        compared(replace(abundances, counts=abundances.counts * [1, 1, 1, 0, 0]), samples)


def test_a_click_on_a_figure_finds_its_row():
    changes = compared(*simulated("AAABBB", genes=400))
    row = changes.rows.row(2, named=True)
    assert volcano_plot(changes).key_at(0, row["log2_fold_change"], -np.log10(row["p_value"])) == row["id"]
    assert ma_plot(changes, row["id"]).key_at(0, row["mean_count"], row["log2_fold_change"]) == row["id"]
    assert volcano_plot(changes).key_at(0, 0, -np.log10(row["p_value"])) is None
    unchanged = changes.rows["id"][200]
    drawn = heat_map(changes, unchanged, count=5)
    names = drawn.figure.plots[0].y.scale.names
    assert set(names) == {*changes.rows["id"][:5], unchanged}
    assert [drawn.key_at(0, 3, height + 0.3) for height in range(7)] == [*names, None]


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        abundances, samples = simulated(**design, genes=800)
        with tempfile.TemporaryDirectory() as folder:
            write_counts(abundances, samples, Path(folder))
            theirs = beside_r(compared(abundances, samples), Path(folder))["id", "change", "p", "q"]
            counts = pl.read_csv(Path(folder, "counts.tsv"), separator="\t")
        rows = counts.join(theirs, "id", maintain_order="left").with_columns(pl.col(pl.Float64).round_sig_figs(4))
        rows.write_csv(STORED / f"{name}.tsv.gz", separator="\t", compression="gzip")
