"""The main window: menus and bars around the panels of one project."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from flatengine.core.files import is_system_file
from flatengine.project.project import Project, project_file
from flatengine.project.search.finding import find
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.shell.bars import ProblemBar, StatusBar, TopBar
from flatgui.shell.crashes import show_crash
from flatgui.shell.export_dialog import ExportDialog
from flatgui.shell.menus import Menus
from flatgui.shell.panel_stack import NAMES, Panels, panel_class
from flatgui.shell.projects import Projects
from flatgui.widgets.basic import column, framed, tooltip
from flatgui.widgets.table.results import ResultTable
from flatgui.widgets.theme import style_sheet
from flatgui.workspace import compiling
from flatgui.workspace.launching import RESULT_PANELS, add_files
from flatgui.workspace.preferences import preferences
from flatgui.workspace.workspace import Workspace


class MainWindow(QMainWindow):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.setStyleSheet(style_sheet())
        self.projects = Projects(self, lambda: self.workspace, self.show_project, self.save_edits)
        self.top, self.problems = TopBar(lambda: self.panels, self.export), ProblemBar()
        self.status = StatusBar(self.projects.save)
        self._layout = column(self.top, self.problems, spacing=0)
        self.setCentralWidget(framed(self._layout))
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self._menus = Menus(
            self, self.projects, lambda: self.workspace, lambda: self.panels, self.export, self.focus_search
        )
        compiling.compiler.failed.connect(self.problems.add)
        self.top.search.returnPressed.connect(self._search)
        self._autosave = QTimer(self, interval=1000)
        self._autosave.timeout.connect(lambda: self.panels.save_views())
        self.resize(self.screen().availableSize().boundedTo(QSize(1560, 980)))
        self.restoreGeometry(QByteArray.fromHex(str(preferences().value("window", "")).encode()))
        self._attach(project)

    def show_project(self, project: Project) -> None:
        self._detach()
        self.problems.dismiss()
        self.status.clearMessage()
        self._attach(project)

    def _attach(self, project: Project) -> None:
        self.workspace = workspace = Workspace(project)
        workspace.told.connect(self.status.tell)
        workspace.warned.connect(self.problems.add)
        workspace.mended.connect(self.problems.dismiss)
        workspace.crashed.connect(lambda error: show_crash(self, error))
        workspace.example_wanted.connect(self.projects.open_example)
        workspace.project_wanted.connect(self.projects.open)
        workspace.inputs_changed.connect(self._show_name)
        workspace.verdicts_changed.connect(self._show_name, Qt.ConnectionType.SingleShotConnection)
        for signal in (workspace.jobs.changed, workspace.jobs.progressed):
            signal.connect(lambda: self.status.show_jobs(self.workspace.jobs.running))
        panel_class(NAMES[0])  # imported before any thread begins to import
        for kind in Kind:
            workspace.show_run(kind, project.current_run(kind))
        self._searcher = workspace.latest()
        self.panels = Panels(workspace)
        self._layout.addWidget(self.panels, 1)
        self.panels.changed.connect(self._panel_changed)
        self._panel_changed()
        self._show_name()
        self.status.show_jobs([])
        self._autosave.start()
        if project.read_only_reason:
            self.problems.add(f"This project is read-only, as {project.read_only_reason}. Save As makes your own copy.")

    def _detach(self) -> None:
        self._autosave.stop()
        self.save_edits()
        self.workspace.close()
        self.projects.release(self.workspace.project)
        self.panels.hide()
        for table in self.panels.findChildren(ResultTable):
            table.release()
        self.panels.deleteLater()

    def save_edits(self) -> None:
        """Save the note that is being typed, and the views."""
        if (panel := self.panels.current) and panel.table:
            panel.table.save_note()
        self.panels.save_views()

    def _panel_changed(self) -> None:
        self.top.refresh()
        self._menus.list_panel_keys()

    def _show_name(self) -> None:
        project = self.workspace.project
        self.projects.remember(project)
        self.setWindowTitle(f"{project.name} – FlatGUI")
        named = "Saved · name this project…" if project.unnamed else "Saved"
        self.status.saved.setText("Read-only" if project.read_only_reason else named)
        self.status.saved.setToolTip(tooltip(f"Every change is saved at once, in {project.path}"))
        self.status.saved.setVisible(bool(project.inputs.all()))

    def open_paths(self, paths: list[Path]) -> None:
        """A project, or files and folders to add to the one that is open."""
        paths = [path for path in paths if not is_system_file(path)] or paths
        if project := next(filter(project_file, paths), None):
            self.projects.open(project)
        if files := [path for path in paths if not project_file(path)]:
            add_files(self.workspace, files)

    def export(self) -> None:
        self.save_edits()
        ExportDialog(self, self.workspace, self.panels.current.exports() if self.panels.current else []).open()

    def focus_search(self) -> None:
        self.top.search.setFocus()
        self.top.search.selectAll()

    def _search(self) -> None:
        workspace, text = self.workspace, self.top.search.text().strip()
        here = self.panels.name
        first = (self.panels.current and self.panels.current.job) or (Kind.PLACE if here == "Junctions" else Kind.MATCH)
        runs = sorted(workspace.runs.values(), key=lambda opened: opened.run.kind is not first)

        def arrive(found: tuple[Kind, Target]) -> None:
            kind, target = found
            stays = kind is Kind.MATCH and {"Variants": target.locus or target.name, "Coverage": target.locus}.get(here)
            stays = stays or (here == "Compare" and kind is first and (target.locus or target.name))
            workspace.navigate(here if stays else RESULT_PANELS[kind], target)

        if text:
            self.problems.dismiss()
            self._searcher.ask(lambda: find(text, runs), arrive)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def quit(self) -> None:
        """Close without asking."""
        self.workspace.jobs.cancel_all()
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._autosave.isActive():  # closed already
            return
        if not self.projects.may_leave():
            event.ignore()
            return
        preferences().setValue("window", self.saveGeometry().toHex().toStdString())
        self.hide()  # a job may take a moment to stop
        self._detach()
