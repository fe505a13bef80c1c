"""Previews and checksums of the files, one after another in the background. Both are kept in the project."""

from dataclasses import asdict, dataclass

from PySide6.QtCore import QObject, Qt, Signal

from flatengine.core.jobs import Job, Progress, Workers
from flatengine.project.inputs.files import Input, Role
from flatengine.project.planning.plans import Plan
from flatengine.project.planning.previews import Preview, preview
from flatgui.panels.data.plans import Plans
from flatgui.workspace.compiling import compiled
from flatgui.workspace.jobs import RunningJob
from flatgui.workspace.workspace import Workspace

_SLOW = (Role.GENOME, Role.REFERENCE, Role.ANNOTATION, Role.JUNCTIONS)  # these wait for an index


@dataclass(frozen=True)
class Request:
    item: Input
    plan: Plan
    key: str

    def job(self, workers: Workers) -> Job[Preview]:
        if self.item.role == self.plan.job_type.reads_role:
            yield from compiled(self.plan.kind)
        return (yield from preview(self.item, self.plan, workers))


class Previewer(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, plans: Plans, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._plans = workspace, plans
        self._requests: dict[int, Request] = {}  # by input, the quick ones first
        self._previews: dict[str, Preview | None] = {}  # None for one that is under way, or was cancelled
        self._sealed: set[int] = set()
        self._job: RunningJob | None = None
        workspace.jobs.changed.connect(self._go_on, Qt.ConnectionType.QueuedConnection)
        plans.changed.connect(self._refresh)

    def of(self, item: Input) -> Preview | None:
        return self._previews.get(request.key) if (request := self._requests.get(item.id)) else None

    def _refresh(self) -> None:
        """After the files or the settings have changed. What failed or was cancelled is tried again."""
        project = self._workspace.project
        plans = self._plans.current.values()
        requests = [Request(item, each.plan, key) for each in plans for item, key in each.preview_keys.items()]
        requests.sort(key=lambda request: (request.item.role in _SLOW, request.item.id))
        self._requests = {request.item.id: request for request in requests}
        self._previews = {key: each for key, each in self._previews.items() if each and not each.failed}
        for key in (request.key for request in requests):
            if key not in self._previews and (kept := project.state(key)):
                self._previews[key] = Preview(**kept)
        self._go_on()
        self.changed.emit()

    def _go_on(self) -> None:
        jobs, requests = self._workspace.jobs, self._requests.values()
        if self._job in jobs.running:
            return
        unsealed = [each.item for each in requests if not each.item.checksum and each.item.id not in self._sealed]
        if request := next((each for each in requests if each.key not in self._previews), None):
            self._previews[request.key] = None
            self._job = jobs.start("Preview", request.job, lambda result: self._keep(request.key, result))
        elif unsealed and not self._workspace.project.read_only_reason:
            self._sealed.update(item.id for item in unsealed)
            self._job = jobs.start("Checksums", lambda _: self._seal(unsealed))

    def _keep(self, key: str, result: Preview) -> None:
        project = self._workspace.project
        self._previews[key] = result
        if not (result.failed or project.read_only_reason):
            # Barcodes that were found become rows of the sample table.
            then = self._plans.refresh if result.barcodes else lambda: None
            self._workspace.edit(lambda: project.set_state(key, asdict(result)), lambda _: then())
        self.changed.emit()

    def _seal(self, items: list[Input]) -> Job[None]:
        for number, item in enumerate(items):
            yield Progress("Taking the files' checksums", number / len(items))
            self._workspace.project.inputs.seal(item)
