"""The panels in a stack, each built when first shown, with Back and Forward."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from flatengine.core.errors import FlatError
from flatengine.core.versions import StoredForm
from flatengine.project.project import Project
from flatengine.project.search.target import Target
from flatgui.panels.panel import Panel
from flatgui.workspace.loading import load_engine
from flatgui.workspace.log import log
from flatgui.workspace.workspace import Workspace

NAMES = ("Data", "Models", "Hits", "Junctions", "Variants", "Coverage", "Compare")
Visit = tuple[str, dict[str, Any] | None]  # a panel's name and its view


def _rename_the_table_of_hits(views: dict[str, Any]) -> None:
    if isinstance(hits := views.get("Hits"), dict) and hits.get("page") == "By read":
        views["Hits"] = hits | {"page": "All hits"}


def _rename_the_browser(views: dict[str, Any]) -> None:
    for name, key, old in (("Hits", "figure", "Locus"), ("Junctions", "details", "Sashimi")):
        if isinstance(view := views.get(name), dict) and view.get(key) == old:
            views[name] = view | {key: "Browser"}


# Each panel's `view_state` under its name, and under "panel" the name of the one in view. A key that a panel gains
# needs no migration; a key, page, figure or column that is renamed does.
VIEWS = StoredForm("views", migrations=[_rename_the_table_of_hits, _rename_the_browser])


def panel_class(name: str) -> type[Panel]:
    """Only on the event loop: Qt reads PySide's table of classes without a lock, and crashes if a thread adds one."""
    if name == "Data":
        from flatgui.panels.data.panel import DataPanel

        return DataPanel
    if name == "Models":
        from flatgui.panels.models.panel import ModelsPanel

        return ModelsPanel
    if name == "Hits":
        from flatgui.panels.hits.panel import HitsPanel

        return HitsPanel
    if name == "Variants":
        from flatgui.panels.variants.panel import VariantsPanel

        return VariantsPanel
    if name == "Coverage":
        from flatgui.panels.coverage.panel import CoveragePanel

        return CoveragePanel
    if name == "Compare":
        from flatgui.panels.comparison.panel import ComparisonPanel

        return ComparisonPanel
    from flatgui.panels.junctions.panel import JunctionsPanel

    return JunctionsPanel


def _stored_views(project: Project) -> dict[str, Any]:
    """Empty if they are newer or damaged: a view is not worth a message."""
    try:
        return VIEWS.restored(project.state("views", {}))
    except FlatError:
        log.warning("The stored views are dropped.", exc_info=True)
        return {}


def _completed(stored: Any, default: Any) -> Any:
    """A stored view, with the default for each part that is missing or of another type."""
    if default is not None and type(stored) is not type(default):
        return default
    if isinstance(default, dict):
        return stored | {key: _completed(stored.get(key), part) for key, part in default.items()}
    return stored


class Panels(QStackedWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.built: dict[str, Panel] = {}
        self.earlier: list[Visit] = []
        self.later: list[Visit] = []
        self.name = NAMES[0]
        self._saved = _stored_views(workspace.project)
        self._importer = workspace.latest()
        self.addWidget(QWidget())  # in view while a panel's module loads
        self._build(self.name, panel_class(self.name))
        self._show(self._saved["panel"] if self._saved.get("panel") in NAMES else self.name)
        workspace.navigated.connect(self.go_to)
        workspace.run_changed.connect(self.changed)

    @property
    def offered(self) -> list[str]:
        """The names of those that have a tab: some suit only some runs."""
        run = opened.run if (opened := self._workspace.matching) else None
        suits = {
            "Variants": run and run.has_variants,
            "Coverage": run and (run.has_variants or run.summary.has_long_reads or run.reference_files),
            "Compare": self._workspace.comparable,
        }
        return [name for name in NAMES if suits.get(name, True) or name == self.name]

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

    def _build(self, name: str, panel_type: type[Panel]) -> Panel:
        panel = self.built[name] = panel_type(self._workspace)
        self.addWidget(panel)
        if stored := self._saved.get(name):
            default = panel.view_state()
            try:
                panel.restore(_completed(stored, default))
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                log.warning("The stored view of %s is dropped.", name, exc_info=True)
                panel.restore(default)
        return panel

    def save_views(self) -> None:
        views = self._saved | {name: panel.view_state() for name, panel in self.built.items()} | {"panel": self.name}
        project = self._workspace.project
        if views != self._saved and not project.read_only_reason:
            self._saved = views
            self._workspace.edit(lambda: project.set_state("views", VIEWS.stored(views)))
