"""What each job would run on. Working out the samples reads the tops of files, so it is done on a thread."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from flatengine.project.inputs.files import Input
from flatengine.project.planning.plans import Plan, sheet_notes
from flatengine.project.planning.previews import preview_key
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.samples.table_text import table_notes
from flatgui.workspace.workspace import Workspace


@dataclass(frozen=True)
class Planned:
    plan: Plan  # with its samples worked out
    notes: list[str]  # what to check in its sample table
    faults: list[str]  # of its sheets
    preview_keys: dict[Input, str]  # of the files that are previewed with this plan


def _planned(project: Project) -> dict[Kind, Planned]:
    plans = {kind: Plan.of(project, kind) for kind in Kind}
    inputs = project.inputs.listed()
    # A file that is no job's reads is previewed with the first plan.
    previewers = {plan.job_type.reads_role: kind for kind, plan in plans.items()}
    absent, planned = sheet_notes([*plans.values()]), {}
    for kind, plan in plans.items():
        faults = [f"{fault.path.name}: {fault.cause}." for fault in plan.sampling.faults]
        previewed = (item for item in inputs if previewers.get(item.role, next(iter(plans))) == kind)
        keys = {item: preview_key(item, plan) for item in previewed if item.path.is_file()}
        planned[kind] = Planned(plan, [*absent[kind], *table_notes(plan.sampling.table)], faults, keys)
    return planned


class Plans(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._loader = workspace, workspace.latest()
        self.current: dict[Kind, Planned] = {}  # empty until they are first worked out
        workspace.inputs_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        project = self._workspace.project
        self._loader.ask(lambda: _planned(project), self._keep)

    def _keep(self, planned: dict[Kind, Planned]) -> None:
        self.current = planned
        self.changed.emit()
