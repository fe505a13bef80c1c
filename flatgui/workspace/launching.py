"""Adding files and starting runs, from wherever in the window that is asked for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.project.inputs.files import Input
from flatengine.project.planning.dropped_files import take_in
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.runs import RunEntry
from flatengine.runs.kind import Kind
from flatgui.workspace.compiling import compiled
from flatgui.workspace.preferences import ask_for_files
from flatgui.workspace.workspace import Workspace

RESULT_PANELS = {kind: job_type.results_noun.capitalize() for kind, job_type in JOB_TYPES.items()}


def opening_panel(workspace: Workspace, kind: Kind) -> str:
    """The one that shows what a run was made for."""
    run = workspace.labelled(kind)
    if run and run.has_variants:
        return "Variants"
    return "Compare" if run and run.has_named_groups else RESULT_PANELS[kind]


def add_files(workspace: Workspace, paths: Sequence[Path]) -> None:
    def added(problems: list[FlatError]) -> None:
        workspace.inputs_changed.emit()
        for problem in problems:
            workspace.report(problem)

    workspace.navigate("Data")
    workspace.edit(lambda: take_in(workspace.project.inputs, paths), added)


def choose_files(parent: QWidget, workspace: Workspace) -> None:
    if paths := ask_for_files(parent, "Add reads, a genome or an annotation"):
        add_files(workspace, paths)


def start_run(
    workspace: Workspace, kind: Kind, then: Callable[[], object] = lambda: None, only: Input | None = None
) -> None:
    """`then` is called once the results are open."""
    project = workspace.project

    def job(workers: Workers) -> Job[RunEntry]:
        workspace.finish_edits()
        project.check_writable()
        plan = Plan.of(project, kind, only)
        yield from compiled(kind)
        return (yield from run_plan(project, plan, workers))

    def finished(run: RunEntry) -> None:
        workspace.told.emit(f"{JOB_TYPES[kind].activity} is done.")
        workspace.inputs_changed.emit()  # a file that had changed has a new entry
        workspace.show_run(kind, run, then)

    if not workspace.active_run(kind):
        workspace.mended.emit()
        workspace.launched[kind] = workspace.jobs.start(JOB_TYPES[kind].activity, job, finished)
        workspace.jobs.changed.emit()
