"""The report's sections on the samples and on expression, with their figures and methods."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from flatengine.comparison.expression.changes import Changes
from flatengine.comparison.expression.methods import expression_methods
from flatengine.comparison.significance import IS_CHANGED
from flatengine.core.errors import FlatError
from flatengine.exports.page import element, table
from flatengine.exports.report_parts import change_cells, first_changes, pictures
from flatengine.figures.comparison.expression import ma_plot, volcano_plot
from flatengine.figures.comparison.heat_map import heat_map
from flatengine.figures.comparison.samples import sample_figures
from flatengine.figures.description import Figure
from flatengine.runs.run import Run

_SAMPLES_METHOD = (
    "A sample was named if a measure lay far beyond those of most of its replicates, or if its counts resembled "
    "another group's more than its own, or no group's. For this and for the principal components, counts were "
    "normalised by the median of ratios, and their variance was stabilised."
)


def _sample_figures(run: Run) -> list[Figure]:
    return [each.figure for each in sample_figures(run.soundness())] if len(run.sample_names) > 1 else []


def _changes(run: Run) -> Changes | FlatError | None:
    """A group without reads must not cost the user the whole report."""
    try:
        return run.changes() if run.has_contrast and run.has_abundances else None
    except FlatError as error:
        return error


def _change_figures(changes: Changes) -> list[Figure]:
    return [each.figure for each in (volcano_plot(changes), ma_plot(changes), heat_map(changes)) if each]


def comparison_figures(run: Run) -> Iterator[Figure]:
    yield from _sample_figures(run)
    if isinstance(changes := _changes(run), Changes):
        yield from _change_figures(changes)


def _samples(run: Run) -> Iterator[str]:
    soundness = run.soundness()
    measures, titles = soundness.measured.measures, [each.title for each in soundness.measured.measures]
    rows = [
        (
            row["sample"] + " (left out)" * row["left_out"],
            row["group"],
            *(None if row[each.column] is None else each.text(row[each.column]) for each in measures),
        )
        for row in soundness.table.iter_rows(named=True)
    ]
    yield element("h3", "Are the samples sound?")
    yield from (element("p", sentence) for sentence in soundness.sentences())
    yield table(rows, [run.nouns.sample.capitalize(), "Group", *titles], titles)
    yield from pictures(_sample_figures(run))
    yield element("p", _SAMPLES_METHOD)


def _listed(changes: Changes) -> Iterator[str]:
    groups = changes.design.contrast

    def cells(row: dict[str, Any]) -> tuple[str | None, ...]:
        return (
            *(row["id"], row["gene_name"]),
            *(f"{row[f'{group} mean']:,.1f}" for group in groups),
            *change_cells(row["log2_fold_change"], row["low"], row["high"], row["q_value"]),
        )

    wanted = changes.rows.filter(IS_CHANGED if changes.is_tested else pl.col("log2_fold_change").is_not_null())
    numbers = [*(f"Mean of {group}" for group in groups), "log₂ change", "95% interval", "q-value"]
    return first_changes(wanted, cells, [changes.abundances.noun.capitalize(), "Name", *numbers], numbers)


def comparison_sections(run: Run) -> Iterator[str]:
    if len(run.sample_names) > 1:
        yield from _samples(run)
    if changes := _changes(run):
        yield element("h3", "Changes in expression")
        if isinstance(changes, FlatError):
            yield element("p", str(changes))
            return
        yield from (element("p", text) for text in (changes.summary(), *changes.notes))
        yield from pictures(_change_figures(changes))
        yield from _listed(changes)
        yield from (element("p", text) for text in expression_methods(changes))
