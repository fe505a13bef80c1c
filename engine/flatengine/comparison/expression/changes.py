"""The table of changes between two groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.comparison.design import Design, grouped, without_empty
from flatengine.comparison.expression.abundances import USUAL_DISPERSION, Abundances, size_factors
from flatengine.comparison.expression.fitting import Fit
from flatengine.comparison.expression.model import Model
from flatengine.comparison.significance import FALSE_DISCOVERY_RATE, IS_CHANGED, NORMAL_95
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.samples.table import Sample

_PSEUDOCOUNT = 0.5  # reads added to each group where there is no model, so that a change from nothing is finite
_FEW_FEATURES = 50  # below which the median of ratios and the trend of dispersions are shaky. A guess.


@dataclass(frozen=True, eq=False)
class Changes:
    design: Design
    abundances: Abundances
    model: Model
    factors: FloatArray  # the size factors of the model's samples
    rows: pl.DataFrame  # the table without the samples' columns, and with each one's `row` among the abundances
    notes: tuple[str, ...]  # sentences for the user, the design's among them

    @property
    def is_tested(self) -> bool:
        return self.rows["p_value"].is_not_null().any()

    def table(self) -> pl.DataFrame:
        """The surest changes first, with the counts of the two groups' samples."""
        counts = self.abundances.table(self.design.samples).drop(self.abundances.features.columns)
        return self.rows.drop("row").hstack(counts[self.rows["row"]])

    def normalised(self, rows: IntArray) -> FloatArray:
        """The counts of some rows of the abundances in the design's samples, divided by the size factors."""
        factors = self.factors[[self.model.samples.index(name) for name in self.design.samples]]
        return self.abundances.of(self.design.samples, rows) / factors

    def summary(self) -> str:
        change = pl.col("log2_fold_change")
        if not self.is_tested:
            return f"Expression, {self.design}: {self._counted('log2_fold_change')} compared."
        up, down = (len(self.rows.filter(IS_CHANGED, side)) for side in (change > 0, change < 0))
        return (
            f"Expression, {self.design}: of {self._counted('q_value')} tested, {up:,} up and {down:,} "
            f"down at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
        )

    def _counted(self, column: str) -> str:
        """The rows that have a value in it, such as "52 genes"."""
        count = self.rows[column].count()
        return f"{count:,} {self.abundances.noun if count == 1 else self.abundances.nouns}"


def compared_samples(abundances: Abundances, samples: Sequence[Sample], left_out: Sequence[str]) -> list[Sample]:
    """Those that have a group and a count, and are not left out."""
    return [each for each in grouped(samples) if each.name not in left_out and each.name in abundances.with_reads]


def changes_of(
    abundances: Abundances,
    design: Design,
    samples: Sequence[Sample],
    left_out: Sequence[str],
    fit: Callable[[Model], Fit],
) -> Changes:
    """`samples` is the whole sample table. `fit` may remember its results."""
    used, notes = compared_samples(abundances, samples, left_out), []
    if empty := [name for name in design.samples if name not in abundances.with_reads]:
        design = without_empty(design, samples, left_out, empty, f"in any {abundances.noun}")
    model = Model.of(design, used if design.has_replicates else [each for each in used if each.name in design.samples])
    counts = abundances.of(model.samples)
    factors = size_factors(counts)
    means = [(counts[:, own] / factors[own]).mean(axis=1) for own in map(model.members, design.contrast)]
    if (fitted := fit(model) if design.has_replicates else None) and fitted.has_spread:
        tests = _tested(fitted.test(model.weights(design.contrast, fitted.terms)))
    else:
        tests = _untested(*means, reason="no spread" if fitted else "no replicates")
    if fitted and not fitted.has_spread:
        notes.append("There are no p- or q-values: the counts are too small, or too alike, to measure their spread.")
    if (present := int(counts.any(axis=1).sum())) < _FEW_FEATURES:
        notes.append(
            f"Depths are evened out by taking most {abundances.nouns} to be unchanged. With reads in only {present}, "
            "that is unsafe: a change is one against the others."
        )
    numbers = tests.with_columns(
        pl.Series("mean_count", (counts / factors).mean(axis=1)).round(3),
        *(pl.Series(f"{group} mean", own).round(3) for group, own in zip(design.contrast, means, strict=True)),
    )
    rows = _in_order(abundances.features, numbers, pl.Series(means[0] + means[1] > 0))
    return Changes(design, abundances, model, factors, rows, (*design.notes, *notes))


def _tested(tests: pl.DataFrame) -> pl.DataFrame:
    change, margin = pl.col("log2_fold_change"), NORMAL_95 * pl.col("standard_error")
    reason = pl.when(pl.col("p_value").is_null()).then(pl.lit("one sample stands out"))
    return tests.select(
        change,
        (change - margin).alias("low"),
        (change + margin).alias("high"),
        "p_value",
        "q_value",
        untested=reason.when(pl.col("q_value").is_null()).then(pl.lit("too few reads")),
        strength=(change / margin).abs(),
    )


def _untested(control: FloatArray, treated: FloatArray, *, reason: str) -> pl.DataFrame:
    """They are ranked by their change against the noise of counting, or the rarest would lead."""
    control, treated = control + _PSEUDOCOUNT, treated + _PSEUDOCOUNT
    change = np.log2(treated / control)
    return pl.DataFrame({"log2_fold_change": change}).with_columns(
        **{name: pl.lit(None, pl.Float64) for name in ("low", "high", "p_value", "q_value")},
        untested=pl.lit(reason),
        strength=np.abs(change) / np.sqrt(1 / control + 1 / treated + 2 * USUAL_DISPERSION),
    )


def _in_order(features: pl.DataFrame, numbers: pl.DataFrame, has_reads: pl.Series) -> pl.DataFrame:
    """What has no read in either group has no change, whatever a further group has."""
    numbers = numbers.with_columns(
        pl.when(has_reads).then(pl.col("log2_fold_change", "low", "high").round(4)),
        pl.when(has_reads).then(pl.col("p_value", "q_value").round_sig_figs(5)),
        pl.when(has_reads).then("strength"),
        untested=pl.when(has_reads).then("untested").otherwise(pl.lit("no reads")),
    )
    names = features.select("id", "gene_name")
    rows = names.hstack(numbers.drop("untested")).hstack(features.drop(names.columns)).hstack([numbers["untested"]])
    rows = rows.with_row_index("row").sort("q_value", "p_value", -pl.col("strength"), "row", nulls_last=True)
    return rows.drop("strength")
