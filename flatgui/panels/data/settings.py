"""The form for a job's settings, made from their declarations. Only what differs from the defaults is stored."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QWidget

from flatengine.core.errors import FlatError
from flatengine.core.settings import Setting
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.options import choose_options, chosen_options
from flatengine.runs.kind import Kind
from flatgui.widgets.basic import STRETCH, Button, column, label, row, tooltip
from flatgui.workspace.workspace import Workspace


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


class ListEditor(QComboBox):
    """The default comes first."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        labels = {setting.default: setting.unset, **setting.values.labels}
        self._values = list(labels)
        self.addItems([_capitalised(words) for words in labels.values()])

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def value(self) -> object:
        return self._values[self.currentIndex()]


class TextEditor(QLineEdit):
    """Empty for the default."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(placeholderText=_capitalised(setting.unset or setting.values.word(setting.default)))
        self._setting = setting

    def show_value(self, value: object) -> None:
        self.setText("" if value == self._setting.default else self._setting.values.word(value))

    def value(self) -> object:
        setting, text = self._setting, self.text().strip()
        return setting.checked(setting.values.from_form(text), setting.title, text) if text else setting.default


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, kind: Kind) -> None:
        super().__init__(parent)
        self._workspace, self._kind = workspace, kind
        self._settings = JOB_TYPES[kind].form
        self.setWindowTitle(f"Settings for {JOB_TYPES[kind].activity.lower()}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        form = QFormLayout(horizontalSpacing=16, verticalSpacing=8)
        self.editors: dict[str, ListEditor | TextEditor] = {}
        for setting in self._settings:
            editor = self.editors[setting.name] = ListEditor(setting) if setting.values.labels else TextEditor(setting)
            form.addRow(title := label(setting.title), editor)
            for widget in (title, editor):
                widget.setToolTip(tooltip(setting.help))
        self.problem = label(role="problem", wrap=True)
        self.confirm = Button("Save", self._save, "primary")
        self.confirm.setDefault(True)
        buttons = row(
            Button("Defaults", lambda: self._show({}), "quiet"), STRETCH, Button("Cancel", self.reject), self.confirm
        )
        advice = label("The defaults suit nearly all data. Changes apply to the next run.", "muted")
        self.setLayout(column(advice, form, self.problem, buttons, spacing=12, margin=18))
        self.setMinimumWidth(520)
        try:
            self._show(chosen_options(workspace.project, kind))
        except FlatError as error:
            self.problem.setText(f"{error} Save replaces them.")

    def _show(self, options: dict[str, Any]) -> None:
        for setting in self._settings:
            self.editors[setting.name].show_value(options.get(setting.name, setting.default))

    def _save(self) -> None:
        workspace, kind = self._workspace, self._kind
        try:
            values = [(setting, self.editors[setting.name].value()) for setting in self._settings]
        except FlatError as error:
            self.problem.setText(str(error))
            return
        options = {setting.name: value for setting, value in values if value != setting.default}
        workspace.edit_inputs(lambda _: choose_options(workspace.project, kind, options))
        self.accept()
