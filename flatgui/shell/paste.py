"""One flowgram, typed or pasted as papers print it."""

from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from flatengine.core.errors import FlatError
from flatengine.project.inputs.files import Input, Role
from flatengine.project.planning.dropped_files import take_in_flowgram
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.widgets.basic import STRETCH, Button, column, label, row
from flatgui.widgets.theme import sequence_font
from flatgui.workspace.launching import start_run
from flatgui.workspace.workspace import Workspace

LONGEST = 500_000  # characters


class PasteDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._has_genome = bool(workspace.project.inputs.listed(Role.GENOME))
        self.setWindowTitle("Paste a flowgram")
        self.text = QPlainTextEdit(placeholderText="(T,0.04)(A,0.11)(C,2.06)(G,1.02)…")
        self.text.setFont(sequence_font())
        self.text.setPlainText(QApplication.clipboard().text()[:LONGEST])
        self.problem = label(role="problem", wrap=True)
        self.confirm = Button("Match" if self._has_genome else "Add", self._add, "primary")
        advice = label("Give each flow's base and signal. The flowgram is kept as a file in the project.", "muted")
        buttons = row(STRETCH, Button("Cancel", self.reject), self.confirm)
        self.setLayout(column(advice, self.text, self.problem, buttons, margin=18))
        self.resize(620, 300)

    def _add(self) -> None:
        project, text = self._workspace.project, self.text.toPlainText()

        def add() -> Input | FlatError:
            try:
                return take_in_flowgram(project, text)
            except FlatError as error:
                return error

        self.setEnabled(False)
        self._workspace.edit(add, self._added)

    def _added(self, item: Input | FlatError) -> None:
        workspace = self._workspace
        self.setEnabled(True)
        if isinstance(item, FlatError):
            self.problem.setText(str(item))
            return
        workspace.inputs_changed.emit()
        workspace.navigate("Data")
        if self._has_genome:
            start_run(workspace, Kind.MATCH, lambda: workspace.navigate("Hits", Target()), only=item)
        self.accept()
