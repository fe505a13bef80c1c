"""Starting, opening, naming and leaving projects."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from flatengine.core.errors import FlatError
from flatengine.project.example import VIRUS, example_project
from flatengine.project.project import SUFFIX, Project, project_file
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.workspace.launching import opening_panel, start_run
from flatgui.workspace.preferences import ask_for_file, ask_where_to_save, remember_project
from flatgui.workspace.workspace import Workspace


class Projects:
    def __init__(
        self,
        window: QWidget,
        workspace: Callable[[], Workspace],
        show_project: Callable[[Project], None],
        save_edits: Callable[[], None],
    ) -> None:
        """`workspace` gives the present one, which `show_project` replaces."""
        self._window = window
        self._workspace = workspace
        self._show_project = show_project
        self._save_edits = save_edits
        self._renamed: Project | None = None

    def may_leave(self) -> bool:
        if not (job := next((job for job in self._workspace().jobs.running if job.worth_asking), None)):
            return True
        question = f"A job is still running: {job.title.lower()}. Cancel it and go on?"
        return QMessageBox.question(self._window, "FlatGUI", question) == QMessageBox.StandardButton.Yes

    def _switch(self, opener: Callable[[], Project]) -> bool:
        try:
            if leaving := self.may_leave():
                self._show_project(opener())
        except FlatError as error:
            self._workspace().report(error)
            return False
        return leaving

    def new(self) -> None:
        self._switch(Project.create_unnamed)

    def ask_to_open(self) -> None:
        if path := ask_for_file(self._window, "Open a project", f"FlatGUI projects (*{SUFFIX})"):
            self.open(path)

    def open(self, path: Path) -> None:
        if (project_file(path) or path).resolve() != self._workspace().project.path:
            self._switch(lambda: Project(path))

    def open_example(self, which: str = "") -> None:
        if self._switch(lambda: example_project(which)):
            self.run_example(which)

    def run_example(self, which: str) -> None:
        workspace = self._workspace()
        start_run(workspace, Kind.MATCH, lambda: workspace.navigate(opening_panel(workspace, Kind.MATCH), Target()))
        if which != VIRUS:
            start_run(workspace, Kind.PLACE)

    def save(self) -> None:
        project = self._workspace().project
        if project.unnamed or project.read_only_reason:
            self.save_as()
        else:
            self._save_edits()
            self._workspace().told.emit("Every change is saved as you make it.")

    def save_as(self) -> None:
        workspace = self._workspace()
        if any(workspace.active_run(kind) for kind in Kind):
            workspace.warned.emit("The project is saved as you work. Give it a name once the run has ended.")
        elif path := ask_where_to_save(self._window, "Name a new folder for the project", workspace.project.name):
            folder = path.with_name(path.name.removesuffix(SUFFIX))
            workspace.jobs.start("Saving the project", lambda _: workspace.project.copy_to(folder), self._saved)

    def _saved(self, file: Path) -> None:
        workspace = self._workspace()
        self._save_edits()
        workspace.finish_edits()

        def copy() -> Project:
            project, self._renamed = workspace.project.continue_in(file), workspace.project
            return project

        if self._switch(copy):
            self._workspace().told.emit(f"Saved in {file.parent}")

    def remember(self, project: Project) -> None:
        if project.holds_work or not project.unnamed:
            remember_project(project)

    def release(self, project: Project) -> None:
        if project is self._renamed or not project.holds_work:
            project.discard()
        else:
            project.close()
