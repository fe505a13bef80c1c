"""The menus, which hold every shortcut. A text field keeps single letters, Copy, Paste and Undo for itself."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from flatengine.project.example import VIRUS
from flatengine.project.review import Review, Step
from flatgui.shell.crashes import show_log
from flatgui.shell.help import show_about, show_manual
from flatgui.shell.panel_stack import NAMES, Panels
from flatgui.shell.paste import PasteDialog
from flatgui.shell.projects import Projects
from flatgui.widgets.basic import literal
from flatgui.widgets.table.results import ResultTable
from flatgui.widgets.table.review_bar import VERDICT_WORDS
from flatgui.widgets.theme import LOOKS, apply_look
from flatgui.workspace.launching import choose_files
from flatgui.workspace.preferences import preferences, recent_projects
from flatgui.workspace.workspace import Workspace

Key = QKeySequence.StandardKey


def _add(menu: QMenu, text: str, action: Callable[[], object], key: str | Key = "") -> QAction:
    item = menu.addAction(text)
    item.setShortcut(QKeySequence(key))
    item.triggered.connect(lambda: action())
    return item


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        projects: Projects,
        workspace: Callable[[], Workspace],
        panels: Callable[[], Panels],
        export: Callable[[], None],
        focus_search: Callable[[], None],
    ) -> None:
        """`workspace` and `panels` give the present ones, since each project has its own."""
        self._window = window
        self._projects = projects
        self._workspace = workspace
        self._panels = panels
        self._panel_actions: list[QAction] = []
        bar = window.menuBar()
        self._file(bar.addMenu("&File"), export)
        self._edit(bar.addMenu("&Edit"), focus_search)
        self._view(bar.addMenu("&View"))
        self._review = bar.addMenu("&Review")
        self._verdicts(self._review)
        menu = bar.addMenu("&Help")
        _add(menu, "Manual", lambda: show_manual(window), Key.HelpContents)
        _add(menu, "Show the Log", show_log)
        _add(menu, "About FlatGUI", lambda: show_about(window))

    def _file(self, menu: QMenu, export: Callable[[], None]) -> None:
        window, projects = self._window, self._projects
        _add(menu, "New Project", projects.new, Key.New)
        _add(menu, "Open Project…", projects.ask_to_open, Key.Open)
        self._recent = menu.addMenu("Open Recent")
        self._recent.aboutToShow.connect(self._list_recent)
        _add(menu, "Open the Example", projects.open_example)
        _add(menu, "Open the Virus Example", lambda: projects.open_example(VIRUS))
        menu.addSeparator()
        _add(menu, "Add Files…", lambda: choose_files(window, self._workspace()), "Ctrl+I")
        _add(menu, "Paste a Flowgram…", lambda: PasteDialog(window, self._workspace()).open(), Key.Paste)
        menu.addSeparator()
        _add(menu, "Save", projects.save, Key.Save)
        _add(menu, "Save As…", projects.save_as, "Ctrl+Shift+S")
        _add(menu, "Export…", export, "Ctrl+E")
        menu.addSeparator()
        _add(menu, "Quit", window.close, "Ctrl+Q")

    def _list_recent(self) -> None:
        self._recent.clear()
        for path, title in recent_projects().items():
            _add(self._recent, literal(title), partial(self._projects.open, path))

    def _edit(self, menu: QMenu, focus_search: Callable[[], None]) -> None:
        _add(menu, "Undo", lambda: self._undo_or_redo(Review.undo, "undo", "Undid"), Key.Undo)
        _add(menu, "Redo", lambda: self._undo_or_redo(Review.redo, "redo", "Redid"), Key.Redo)
        menu.addSeparator()
        _add(menu, "Copy Rows", self._on_focused(ResultTable.copy), Key.Copy)
        _add(menu, "Select All Rows", self._on_focused(lambda table: table.view.selectAll()), Key.SelectAll)
        menu.addSeparator()
        _add(menu, "Search", focus_search, "Ctrl+L")
        _add(menu, "Return to the Table", self._on_table(ResultTable.setFocus), "Esc")
        _add(menu, "Filter Rows…", self._on_focused(ResultTable.ask_for_filter), Key.Find)

    def _undo_or_redo(self, move: Callable[[Review], Step | None], verb: str, past: str) -> None:
        def moved(step: Step | None) -> None:
            workspace.told.emit(f"{past} {step.label}." if step else f"There is nothing to {verb}.")
            if step:
                self._on_table(lambda table: table.select_changed(step))()

        workspace = self._workspace()
        workspace.review(move, moved)

    def _view(self, menu: QMenu) -> None:
        for number, name in enumerate(NAMES, 1):
            _add(menu, name, partial(lambda name: self._panels().go_to(name), name), f"Ctrl+{number}")
        menu.addSeparator()
        _add(menu, "Back", lambda: self._panels().back(), Key.Back)
        _add(menu, "Forward", lambda: self._panels().forward(), Key.Forward)
        menu.addSeparator()
        looks = menu.addMenu("Appearance")
        group = QActionGroup(looks)
        for look in LOOKS:
            action = group.addAction(_add(looks, look, partial(_choose_look, look)))
            action.setCheckable(True)
            action.setChecked(look == preferences().value("look", LOOKS[0]))

    def _verdicts(self, menu: QMenu) -> None:
        for verdict, word in VERDICT_WORDS.items():
            _add(menu, word, self._on_table(partial(ResultTable.judge, verdict=verdict)), word[0])
        _add(menu, "Clear Verdict", self._on_table(lambda table: table.judge(None)), "C")
        _add(menu, "Write a Note", self._on_table(ResultTable.edit_note), "N")
        menu.addSeparator()
        _add(menu, "Next Row", self._on_table(lambda table: table.step(1)), "F")
        _add(menu, "Previous Row", self._on_table(lambda table: table.step(-1)), "B")

    def _on_table(self, act: Callable[[ResultTable], object]) -> Callable[[], None]:
        def on_table() -> None:
            if (panel := self._panels().current) and panel.table and panel.table.isVisible():
                act(panel.table)

        return on_table

    def _on_focused(self, act: Callable[[ResultTable], object]) -> Callable[[], None]:
        """A panel may have more tables than the one under review."""

        def on_focused() -> None:
            focused = [table for table in self._window.findChildren(ResultTable) if table.view.hasFocus()]
            act(focused[0]) if focused else self._on_table(act)()

        return on_focused

    def list_panel_keys(self) -> None:
        for action in self._panel_actions:
            self._review.removeAction(action)
        panel = self._panels().current
        self._panel_actions = panel.actions() if panel else []
        self._review.addActions(self._panel_actions)


def _choose_look(look: str) -> None:
    preferences().setValue("look", look)
    apply_look(look)
