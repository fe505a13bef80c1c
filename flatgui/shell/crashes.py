"""An error that nobody expected: say that the work is safe, and offer the log."""

import platform
import sys
import traceback

from PySide6 import __version__ as qt_version
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from flatengine import __version__
from flatgui.widgets.basic import STRETCH, Button, column, label, row
from flatgui.widgets.theme import sequence_font

MOST_LINES = 2000


class CrashDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Something went wrong")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=MOST_LINES)
        self.log.setFont(sequence_font())
        self.copy = Button("Copy the log", lambda: QApplication.clipboard().setText(self.log.toPlainText()))
        advice = "Your project and verdicts are saved, and you can go on working. The log helps to mend the fault."
        buttons = row(self.copy, STRETCH, Button("Go on", self.accept, "primary"))
        heading = label("FlatGUI met an error that it did not expect", "heading")
        self.setLayout(column(heading, label(advice, "muted", wrap=True), self.log, buttons, spacing=10, margin=18))
        self.resize(720, 440)


def show_crash(window: QWidget, error: BaseException) -> None:
    """Errors that follow join the first one's dialog."""
    versions = f"FlatGUI {__version__}, Python {platform.python_version()}, Qt {qt_version}, {platform.platform()}"
    log = "".join([versions, "\n", *traceback.format_exception(error)])
    print(log, file=sys.stderr)
    dialog = next((each for each in window.findChildren(CrashDialog) if each.isVisible()), None) or CrashDialog(window)
    dialog.log.appendPlainText(log)
    dialog.show()
