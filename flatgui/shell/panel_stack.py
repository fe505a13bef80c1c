"""The four panels in a stack, each built when first shown, with Back and Forward."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from flatengine.project.search.target import Target
from flatgui.panels.panel import Panel
from flatgui.workspace.loading import load_engine
from flatgui.workspace.workspace import Workspace

NAMES = ("Data", "Models", "Hits", "Junctions")
Visit = tuple[str, dict[str, Any] | None]  # a panel's name and its view


def panel_class(name: str) -> type[Panel]:
    """Only on the event loop: Qt reads PySide's table of classes without a lock, and crashes if a thread adds one."""
    return getattr(import_module(f"flatgui.panels.{name.lower()}.panel"), f"{name}Panel")


class Panels(QStackedWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.built: dict[str, Panel] = {}
        self.earlier: list[Visit] = []
        self.later: list[Visit] = []
        self.name = NAMES[0]
        self._saved = workspace.project.state("views", {})
        self._importer = workspace.latest()
        self.addWidget(QWidget())  # in view while a panel's module loads
        self._build(self.name, panel_class(self.name))
        self._show(self._saved.get("panel", self.name))
        workspace.navigated.connect(self.go_to)

    @property
    def current(self) -> Panel | None:
        return self.built.get(self.name)

    def go_to(self, name: str, target: Target | None = None) -> None:
        if target or name != self.name:
            self.earlier.append(self._here())
            self.later.clear()
            self._show(name, lambda panel: panel.reveal(target) if target else None)

    def back(self) -> None:
        self._travel(self.earlier, self.later)

    def forward(self) -> None:
        self._travel(self.later, self.earlier)

    def _travel(self, source: list[Visit], record: list[Visit]) -> None:
        if source:
            name, state = source.pop()
            record.append(self._here())
            self._show(name, lambda panel: panel.restore(state) if state else None)

    def _here(self) -> Visit:
        return self.name, self.current.view_state() if self.current else None

    def _show(self, name: str, then: Callable[[Panel], object] = lambda _: None) -> None:
        def arrive(panel: Panel) -> None:
            self.setCurrentWidget(panel)
            then(panel)
            (panel.table or panel).setFocus()
            self.changed.emit()

        self.name = name
        self._importer.forget()
        if name in self.built:
            arrive(self.built[name])
        else:
            self.setCurrentIndex(0)
            self.changed.emit()
            self._importer.ask(load_engine, lambda _: arrive(self._build(name, panel_class(name))))

    def _build(self, name: str, kind: type[Panel]) -> Panel:
        panel = self.built[name] = kind(self._workspace)
        self.addWidget(panel)
        if state := self._saved.get(name):
            panel.restore(state)
        return panel

    def save_views(self) -> None:
        views = self._saved | {name: panel.view_state() for name, panel in self.built.items()} | {"panel": self.name}
        project = self._workspace.project
        if views != self._saved and not project.read_only_reason:
            self._saved = views
            self._workspace.edit(lambda: project.set_state("views", views))
