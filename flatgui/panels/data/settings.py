"""The dialog for a job's settings. Only what differs from the defaults is stored."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QWidget

from flatengine.core.errors import FlatError
from flatengine.project.planning.plans import choose_options, chosen_options
from flatengine.runs.kind import Kind
from flatgui.panels.data.setting_fields import FIELDS, Field
from flatgui.widgets.basic import STRETCH, Button, column, label, row, tooltip
from flatgui.workspace.workspace import Workspace


def _typed(value: object) -> str:
    if isinstance(value, tuple):
        return (", " if isinstance(value[0], str) else " ").join(map(_typed, value))
    return "" if value is None else str(value) or "none"


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, kind: Kind) -> None:
        super().__init__(parent)
        self._workspace, self._kind = workspace, kind
        self.setWindowTitle("Settings for matching" if kind == Kind.MATCH else "Settings for placing")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        form = QFormLayout(horizontalSpacing=16, verticalSpacing=8)
        self.editors = {field.name: _editor(field) for field in FIELDS[kind]}
        for field in FIELDS[kind]:
            form.addRow(title := label(field.title), self.editors[field.name])
            title.setToolTip(tooltip(field.tip))
        self.problem = label(role="problem", wrap=True)
        self.confirm = Button("Save", self._save, "primary")
        self.confirm.setDefault(True)
        buttons = row(
            Button("Defaults", lambda: self._show({}), "quiet"), STRETCH, Button("Cancel", self.reject), self.confirm
        )
        advice = label("The defaults suit nearly all data. Changes apply to the next run.", "muted")
        self.setLayout(column(advice, form, self.problem, buttons, spacing=12, margin=18))
        self.setMinimumWidth(520)
        self._show(chosen_options(workspace.project, kind))

    def _show(self, options: dict[str, Any]) -> None:
        for name, editor in self.editors.items():
            if isinstance(editor, QComboBox):
                editor.setCurrentIndex(max(editor.findData(options.get(name)), 0))
            else:
                editor.setText(_typed(options.get(name)))

    def _value(self, field: Field) -> object:
        editor = self.editors[field.name]
        if isinstance(editor, QComboBox):
            return editor.currentData()
        try:
            return field.parse(editor.text().strip()) if editor.text().strip() else None
        except ValueError as error:
            raise FlatError(f"{field.title} must be {field.expected}.") from error

    def _save(self) -> None:
        workspace, kind = self._workspace, self._kind
        try:
            options = {field.name: value for field in FIELDS[kind] if (value := self._value(field)) is not None}
        except FlatError as error:
            self.problem.setText(str(error))
            return
        workspace.edit_inputs(lambda _: choose_options(workspace.project, kind, options))
        self.accept()


def _editor(field: Field) -> QComboBox | QLineEdit:
    editor = QComboBox() if field.choices else QLineEdit(placeholderText=field.default)
    if isinstance(editor, QComboBox):
        for words, value in [(field.default, None), *field.choices]:
            editor.addItem(words, value)
    editor.setToolTip(tooltip(field.tip))
    return editor
