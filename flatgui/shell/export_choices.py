"""What can be exported: what a panel shows, and the catalogue of whole runs, as one kind of choice."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from flatengine.core.endings import TABLE_FORMATS, format_of
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.exports.catalogue import EXPORTS, Export, available_exports, check_export
from flatengine.figures.description import Figure
from flatengine.figures.files import FORMATS, numbers_path, save_figure
from flatengine.project.planning.command_lines import export_command
from flatengine.runs.kind import Kind
from flatengine.tables.writing import RUN_NUMBERS, write_table
from flatengine.verdicts import HITS
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace

_HEADINGS = {None: "Whole project", Kind.MATCH: "Whole matching run", Kind.PLACE: "Whole placing run"}


@dataclass(frozen=True)
class Choice:
    title: str
    description: str
    formats: tuple[str, ...]
    write: Callable[[Path, str, Workers], Job[str]]  # given the format too; returns news for the user
    command: Callable[[Path, str], str] | None = None  # that does the same
    folder: bool = False

    def file_name(self, ending: str) -> str:
        stem = re.sub(r"\W+", "-", self.title.lower().removeprefix("figure:")).strip("-")[:60]
        return stem if self.folder else f"{stem}.{ending}"


def on_screen(workspace: Workspace, shown: TableExport | Figure) -> Choice:
    if isinstance(shown, Figure):
        description = "The figure on white, with its numbers in a table beside it."
        return Choice(f"Figure: {shown.title}", description, FORMATS, partial(_write_figure, workspace, shown))
    if not shown.subject:
        return Choice(
            shown.title,
            f"The {shown.amount} shown, in their order.",
            TABLE_FORMATS,
            partial(_write_rows, workspace, shown),
        )
    formats = (*EXPORTS["hits"].formats, "fasta") if shown.subject == HITS else EXPORTS["junctions"].formats
    description = (
        f"The {shown.amount} shown, in their order, with your verdicts and notes. "
        "Tables mark rejected rows; the other formats leave them out."
        + ("" if shown.subject == HITS else " BED also leaves out the doubtful junctions.")
    )
    return Choice(shown.title, description, formats, partial(_write_reviewed, workspace, shown))


def whole_runs(workspace: Workspace) -> dict[str, list[Choice]]:
    choices: dict[str, list[Choice]] = {heading: [] for heading in _HEADINGS.values()}
    samples = [sample.name for sample in workspace.placing.results.summary.samples] if workspace.placing else []
    for each in available_exports(workspace.project):
        by_sample: list[str | None] = [*samples] if each.name == "placements" and len(samples) > 1 else [None]
        choices[_HEADINGS[each.kind]] += [_whole_run(workspace, each, sample) for sample in by_sample]
    return choices


def _whole_run(workspace: Workspace, what: Export, sample: str | None) -> Choice:
    return Choice(
        f"{what.title} of {sample}" if sample else what.title,
        f"{what.description}.",
        what.formats,
        lambda path, ending, workers: _export(workspace, what.name, path, workers, sample=sample, figure_format=ending),
        lambda path, ending: export_command(workspace.project.path, what.name, path, sample, ending),
        folder=what.name == "figures",
    )


def _write_figure(workspace: Workspace, figure: Figure, path: Path, ending: str, workers: Workers) -> Job[str]:
    check_export(workspace.project, path, numbers_path(path))
    yield Progress("Drawing the figure")
    save_figure(figure, path)
    return f"Saved {path}, and its numbers as {numbers_path(path).name}."


def _write_rows(workspace: Workspace, table: TableExport, path: Path, ending: str, workers: Workers) -> Job[str]:
    check_export(workspace.project, path)
    yield from write_table(table.rows().drop(RUN_NUMBERS, strict=False), path)
    return f"{table.title} exported to {path}."


def _write_reviewed(workspace: Workspace, table: TableExport, path: Path, ending: str, workers: Workers) -> Job[str]:
    name = "junctions" if table.subject != HITS else "corrected-reads" if format_of(path) == "fasta" else "hits"
    workspace.finish_edits()
    return _export(workspace, name, path, workers, rows=table.rows())


def _export(workspace: Workspace, name: str, path: Path, workers: Workers, **options: Any) -> Job[str]:
    from flatengine.exports.job import export  # with it comes the compiler

    workspace.finish_edits()
    return export(workspace.project, name, path, workers, **options)
