"""`flatgui export`."""

import argparse
from contextlib import closing
from functools import reduce
from operator import and_
from pathlib import Path

import polars as pl

from flatengine.core.endings import format_of
from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.exports.catalogue import EXPORTS, available_exports
from flatengine.exports.closeups import locus_closeup, read_closeup
from flatengine.exports.destinations import check_destinations
from flatengine.exports.job import export_runs
from flatengine.exports.request import Selection
from flatengine.figures.files import numbers_path, save_figure
from flatengine.figures.sashimi.evidence import STACKINGS, style_of
from flatengine.project.opening import current_run, current_runs
from flatengine.project.project import Project
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.verdicts import Verdict
from flatgui.commands.comparison_options import add_comparison, as_compared

_SELECTABLE = [name for name, each in EXPORTS.items() if each.selectable_rows]
_UNREVIEWED = "unreviewed"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT", help="a project's file or folder")
    parser.add_argument("what", nargs="?", choices=EXPORTS, metavar="WHAT", help=f"one of {', '.join(EXPORTS)}")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="its ending gives the format; without it, the exports are listed",
    )
    parser.add_argument("--sample", help="only this sample or library")
    parser.add_argument("--figure-format", choices=EXPORTS["figures"].formats, default="svg")
    add_comparison(parser)
    closeup = parser.add_argument_group("one figure, as .svg, .pdf or .png").add_mutually_exclusive_group()
    closeup.add_argument("--read", metavar="NAME", help="this read's tri-flowgram")
    closeup.add_argument("--locus", metavar="PLACE", help="the browser at a gene, or a range like Chr1:100-900")
    add = parser.add_argument_group("for sashimi").add_argument
    add("--event", metavar="ID", help="an event_id, or a gene for its surest event; default: the surest of all")
    add("--tracks", choices=STACKINGS[1:], help="a plot for each of these; default: samples, if at most eight")
    add("--transcripts", nargs="+", metavar="NAME", help="their names, all or none; default: one for each form")
    add("--width", type=float, metavar="MM", help="in millimetres; default: 180")
    add("--height", type=float, metavar="MM", help="default: what the plots need")
    rows = parser.add_argument_group(f"choosing rows, for {', '.join(_SELECTABLE)}")
    rows.add_argument("--verdict", action="append", choices=[*map(str, Verdict), _UNREVIEWED], help="may be repeated")
    rows.add_argument("--where", metavar="CONDITION", help='in SQL, such as "e_value < 0.01 and not exact"')
    rows.add_argument("--sort", metavar="COLUMN", help="sort a table by this column")
    rows.add_argument("--descending", action="store_true", help="with the highest first")


def _listing(project: Project) -> str:
    exports = available_exports(project.runs.kinds())
    lines = [f"{each.name:<25} {each.description} ({', '.join(each.formats)})" for each in exports]
    return "\n".join(lines) or "The project has no finished run yet."


def _implied_export(project: Project, path: Path) -> str:
    """The only one in the file's format, else the one that it is named after, else the main one in its format."""
    exports, stem = available_exports(project.runs.kinds()), path.name.lower().split(".")[0]
    able = [each for each in exports if format_of(path) in each.formats]
    named = [each for each in exports if each.name in (stem, f"placement-{stem}")][:1]
    fitting = able if len(able) == 1 else named or able
    if len({each.kind for each in fitting}) != 1:
        names = ", ".join(each.name for each in fitting or exports) or "nothing yet, as it has no finished run"
        raise FileError(project.path, f"say what to export to {path.name}; the project has {names}")
    return fitting[0].name


def _selection(options: argparse.Namespace) -> Selection:
    conditions = [pl.sql_expr(options.where)] if options.where else []
    if options.verdict:
        conditions.append(pl.col("verdict").fill_null(_UNREVIEWED).is_in(options.verdict))
    condition = reduce(and_, conditions) if conditions else None
    style = style_of(options.tracks, options.transcripts, options.width, options.height)
    return Selection(options.sample, condition, options.sort, options.descending, event=options.event, style=style)


def _runs(project: Project, name: str, options: argparse.Namespace) -> list[Run]:
    """A report may have both jobs' runs, and the groups and samples that are named may be those of only one."""
    runs, refusals = [], []
    for run in current_runs(project, EXPORTS[name].kind):
        try:
            runs.append(as_compared(run, options))
        except FlatError as error:
            runs.append(run)
            refusals.append(str(error))
    if len(refusals) == len(runs):
        raise FlatError(" ".join(refusals))
    return runs


def _export_some_rows(project: Project, name: str, options: argparse.Namespace, workers: Workers) -> Job[str]:
    if not (rows := EXPORTS[name].selectable_rows):
        raise FlatError(f"--verdict, --where and --sort apply only to {', '.join(_SELECTABLE)}.")
    runs = _runs(project, name, options)
    columns = rows(runs[0]).collect_schema()
    try:
        selection, no_rows = _selection(options), pl.DataFrame(schema=columns)
        no_rows.filter(True if selection.condition is None else selection.condition).select(
            selection.sort
        )  # fails at once
        return (yield from export_runs(runs, name, options.output, workers, selection, options.figure_format))
    except pl.exceptions.PolarsError as error:
        cause, names = str(error).splitlines()[0].split(";")[0], ", ".join(columns)
        raise FlatError(f"--where or --sort cannot be applied ({cause}). The columns are {names}.") from error


def _export_closeup(project: Project, options: argparse.Namespace, workers: Workers) -> Job[str]:
    if options.what or options.verdict or options.where or options.sort or options.event:
        raise FlatError("--read and --locus each export one figure, and go with no other export or choice of rows.")
    check_destinations([options.output, numbers_path(options.output)], project.own_files())
    if options.read:
        figure = read_closeup(current_run(project, MatchRun), options.read, options.sample)
    else:
        runs = sorted(current_runs(project), key=lambda run: not isinstance(run, PlaceRun))
        wanted = next((run for run in runs if options.sample in run.sample_names), runs[0])
        figure = yield from locus_closeup(wanted, options.locus, options.sample, workers)
    save_figure(figure, options.output)
    return f"Saved {options.output}, and its numbers as {numbers_path(options.output).name}."


def run(options: argparse.Namespace, workers: Workers) -> Job[str]:
    with closing(Project(options.project, read_only=True)) as project:
        if not (path := options.output):
            if options.what or options.read or options.locus:
                raise FlatError("Name the file to export to, with -o.")
            return _listing(project)
        if options.read or options.locus:
            return (yield from _export_closeup(project, options, workers))
        name = options.what or "sashimi" * bool(options.event) or _implied_export(project, path)
        if options.verdict or options.where or options.sort:
            return (yield from _export_some_rows(project, name, options, workers))
        runs = _runs(project, name, options)
        return (yield from export_runs(runs, name, path, workers, _selection(options), options.figure_format))
