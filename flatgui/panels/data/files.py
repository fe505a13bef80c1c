"""The list of a project's files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from flatengine.genome.names import some_of
from flatengine.project.inputs.files import Role
from flatengine.runs.kind import Kind
from flatengine.samples.table import Sample
from flatgui.panels.data.file_card import FileCard
from flatgui.panels.data.plans import Plans
from flatgui.panels.data.previewer import Previewer
from flatgui.widgets.basic import STRETCH, Button, column, label, row
from flatgui.workspace.launching import choose_files
from flatgui.workspace.workspace import Workspace

CARDS_AT_ONCE = 8  # more in one turn of the event loop would be felt


class FileList(QWidget):
    def __init__(self, workspace: Workspace, plans: Plans) -> None:
        super().__init__()
        self._workspace, self._plans = workspace, plans
        self.previewer = Previewer(workspace, plans, self)
        self.cards: dict[int, FileCard] = {}
        self.add = Button("Add files…", lambda: choose_files(self, workspace), "quiet", "add", "Or drop them anywhere")
        self._list = column(spacing=8)
        self.setLayout(column(row(label("Files", "heading"), STRETCH, self.add), self._list))
        workspace.inputs_changed.connect(self._refresh)
        self.previewer.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        project = self._workspace.project
        # A missing file that the run in view needs is shown even if it was taken out, so that it can be located.
        needed = {number for run in filter(None, map(project.current_run, Kind)) for number in run.inputs.values()}
        items = [item for item in project.inputs.all() if item.listed or (item.id in needed and not item.path.exists())]
        items.sort(key=lambda item: list(Role).index(item.role))
        for number in self.cards.keys() - {item.id for item in items}:
            self._list.removeWidget(card := self.cards.pop(number))
            card.deleteLater()
        plans = (each.plan for each in self._plans.current.values() if each.plan.job_type.takes_mates)
        parts = _parts_of_samples([sample for plan in plans for sample in plan.samples])
        room = CARDS_AT_ONCE
        for position, item in enumerate(items):
            if item.id not in self.cards:
                if not (room := room - 1):
                    QTimer.singleShot(0, self, self._refresh)
                    return
                self.cards[item.id] = FileCard(self._workspace, opened=item.role == Role.FLOWS and position == 0)
            if self._list.indexOf(card := self.cards[item.id]) != position:
                self._list.insertWidget(position, card)
            card.show_file(item, self.previewer.of(item), parts.get(item.path, ""))


def _parts_of_samples(samples: Sequence[Sample]) -> dict[Path, str]:
    parts, owners = {}, defaultdict(list)
    for sample in samples:
        for number, lane in enumerate(sample.lanes, 1):
            owners[lane.reads].append(sample.name + (f", lane {number}" if len(sample.lanes) > 1 else ""))
            where = some_of(owners[lane.reads])
            parts[lane.reads] = f"First mates of {where}" if lane.mates else f"Reads of {where}"
            if lane.mates:
                parts[lane.mates] = f"Second mates of {where}"
    return parts
