"""What can be exported: what a panel shows, and the catalogue of whole runs, as one kind of choice."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from flatengine.core.endings import HIT_FORMATS, JUNCTION_FORMATS, TABLE_FORMATS, VARIANT_FORMATS, format_of
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.exports.destinations import check_destinations
from flatengine.figures.description import Figure
from flatengine.figures.files import FORMATS, numbers_path, save_figure
from flatengine.project.planning.command_lines import export_command
from flatengine.tables.writing import UNEXPORTED, write_table
from flatengine.verdicts import HITS, JUNCTIONS, VARIANTS
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.loading import load_engine
from flatgui.workspace.workspace import Workspace

_MAX_LISTED = 12  # samples that are also offered one by one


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


@dataclass(frozen=True)
class _Judged:
    """How the rows of a table that takes verdicts are exported."""

    exports: dict[str, str]  # by format, the name in the catalogue
    remark: str = ""


_JUDGED = {
    HITS: _Judged(dict.fromkeys(HIT_FORMATS, "hits") | {"fasta": "corrected-reads"}),
    JUNCTIONS: _Judged(dict.fromkeys(JUNCTION_FORMATS, "junctions"), " BED also leaves out the doubtful junctions."),
    VARIANTS: _Judged(dict.fromkeys(VARIANT_FORMATS, "variants")),
}


def on_screen(workspace: Workspace, shown: TableExport | Figure) -> Choice:
    if isinstance(shown, Figure):
        description = "The figure on white, with its numbers in a table beside it."
        return Choice(f"Figure: {shown.title}", description, FORMATS, partial(_write_figure, workspace, shown))
    if shown.subject not in _JUDGED:
        description = f"The {shown.amount} shown, in their order."
        return Choice(shown.title, description, TABLE_FORMATS, partial(_write_rows, workspace, shown))
    judged = _JUDGED[shown.subject]
    description = (
        f"The {shown.amount} shown, in their order, with your verdicts and notes. "
        f"Tables mark rejected rows; the other formats leave them out.{judged.remark}"
    )

    def write(path: Path, ending: str, workers: Workers) -> Job[str]:
        name = judged.exports.get(format_of(path), judged.exports[ending])
        return _export(workspace, name, None, path, ending, workers, shown)

    return Choice(shown.title, description, tuple(judged.exports), write)


def whole_runs(workspace: Workspace) -> dict[str, list[Choice]]:
    """The catalogue's exports of the open runs, under their headings."""
    if not workspace.runs:
        return {}
    load_engine()  # opening a run has done so
    from flatengine.exports.catalogue import available_exports

    choices: dict[str, list[Choice]] = {"Whole project": []}
    for what in available_exports(workspace.runs):
        run = workspace.labelled(what.kind) if what.kind else None
        if run and not what.suits(run):
            continue
        names = run.sample_names if run and what.is_by_sample else []
        for sample in [None, *names] if 1 < len(names) <= _MAX_LISTED else [None]:
            choice = Choice(
                f"{what.title} of {sample}" if sample else what.title,
                f"{what.description}.",
                what.formats,
                partial(_export, workspace, what.name, sample),
                partial(_command, workspace, what.name, sample),
                what.is_folder,
            )
            choices.setdefault(run.nouns.job if run else "Whole project", []).append(choice)
    return choices


def _command(workspace: Workspace, name: str, sample: str | None, path: Path, ending: str) -> str:
    return export_command(workspace.project.path, name, path, sample, ending)


def _write_figure(workspace: Workspace, figure: Figure, path: Path, ending: str, workers: Workers) -> Job[str]:
    check_destinations([path, numbers_path(path)], workspace.project.own_files())
    yield Progress("Drawing the figure")
    save_figure(figure, path)
    return f"Saved {path}, and its numbers as {numbers_path(path).name}."


def _write_rows(workspace: Workspace, table: TableExport, path: Path, ending: str, workers: Workers) -> Job[str]:
    check_destinations([path], workspace.project.own_files())
    yield from write_table(table.rows().drop(UNEXPORTED, strict=False), path)
    return f"{table.title} exported to {path}."


def _export(
    workspace: Workspace,
    name: str,
    sample: str | None,
    path: Path,
    ending: str,
    workers: Workers,
    shown: TableExport | None = None,
) -> Job[str]:
    from flatengine.exports.job import export  # with it comes the compiler
    from flatengine.exports.request import Selection

    workspace.finish_edits()
    selection = Selection(sample, shown=shown.rows() if shown else None)
    return export(workspace.project, name, path, workers, selection, figure_format=ending)
