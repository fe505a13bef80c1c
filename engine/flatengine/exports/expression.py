"""The writers of the exports on samples and on expression, for either job."""

from pathlib import Path

import polars as pl

from flatengine.comparison.design import design_of, group_names
from flatengine.comparison.expression.changes import compared_samples
from flatengine.comparison.expression.model import Model
from flatengine.core.jobs import Progress
from flatengine.counts.matrices import gene_matrix
from flatengine.exports.destinations import sample_path
from flatengine.exports.provenance import comparison_facts, run_facts
from flatengine.exports.request import Request, SomeRun, Written, write_rows
from flatengine.genome.names import some_of
from flatengine.runs.run import Run
from flatengine.tables.writing import write_table


def sample_notes(run: Run) -> list[str]:
    """For a summary. Of two samples, neither can stand out."""
    return run.soundness().sentences() if len(run.sample_names) > 2 else []


def write_expression(request: Request[SomeRun], unit: str | None = None) -> Written:
    yield Progress("Comparing expression")
    changes = request.run.changes(unit)
    rows = request.selection.filtered(changes.table().lazy())
    yield from write_rows(request, rows, comparison_facts(changes.design, changes.notes))
    return [changes.summary(), *changes.notes]


def write_checks(request: Request[SomeRun]) -> Written:
    rows = request.run.sample_checks()
    yield from write_rows(request, rows.filter(sample=request.sample) if request.sample else rows)
    return [] if request.sample else sample_notes(request.run)


def sample_table_path(matrix: Path) -> Path:
    """counts.samples.tsv for counts.tsv."""
    return sample_path(matrix, "samples")


def write_matrix(request: Request[SomeRun], unit: str | None = None) -> Written:
    """Just the samples to which the model is fitted, in one order in both files."""
    run, second = request.run, sample_table_path(request.path)
    abundances = run.abundances(unit)
    used = compared_samples(abundances, run.sample_table, run.left_out)
    design = design_of(used, run.design().contrast) if len(group_names(used)) > 1 else None
    names = [each.name for each in used]
    matrix = gene_matrix(abundances.features["id"], zip(names, abundances.of(names).T, strict=True), "id")
    columns = {"sample": matrix.columns[1:], "group": [each.group for each in used]}
    if len({each.batch for each in used}) > 1:  # R refuses a factor that has one level, or a gap
        columns["batch"] = [each.batch or "(none)" for each in used]
    yield from write_table(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), second, run_facts(run))
    yield from write_table(matrix, request.path, run_facts(run))
    notes = [f"Its sample table is {second.name}."]
    if design and design.has_replicates:
        model = Model.of(design, used)
        notes.append(f"FlatGUI's design is {model.formula}.")
        if model.is_confounded:
            notes.append("R refuses it while a further group has batches of its own: leave out that group's samples.")
    if absent := [name for name in run.sample_names if name not in names]:
        notes.append(f"Left out, by choice or for want of a group or of reads: {some_of(absent)}.")
    return notes
