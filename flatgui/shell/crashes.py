"""An error that nobody expected: say that the work is safe, and offer the log."""

import sys
import traceback
from contextlib import suppress

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from flatgui.widgets.basic import STRETCH, Button, ElidedLabel, column, label, row
from flatgui.widgets.theme import sequence_font
from flatgui.workspace.log import has_log, log_file, log_unexpected, versions

MAX_LINES = 2000


def show_log() -> None:
    """Open its folder in the file manager."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_file().parent))


class CrashDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Something went wrong")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.errors = QPlainTextEdit(readOnly=True, maximumBlockCount=MAX_LINES)
        self.errors.setFont(sequence_font())
        self.copy = Button("Copy the log", self._copy)
        self.reveal = Button("Show the log in its folder", show_log)
        self.reveal.setEnabled(has_log())
        go_on = Button("Go on", self.accept, "primary")
        go_on.setDefault(True)
        heading = label("FlatGUI met an error that it did not expect", "heading")
        advice = label(
            "Your project and verdicts are saved, and you can go on working. "
            "To report the error, send the log. It holds the names of your files.",
            "muted",
            wrap=True,
        )
        where = ElidedLabel(str(log_file()) if has_log() else f"{log_file()} cannot be written.", "muted")
        buttons = row(self.copy, self.reveal, STRETCH, go_on)
        self.setLayout(column(heading, advice, self.errors, where, buttons, spacing=10, margin=18))
        self.resize(720, 440)

    def _copy(self) -> None:
        """The errors in view come first, since a full disk may have kept them out of the file."""
        parts = [self.errors.toPlainText()]
        with suppress(OSError):
            lines = log_file().read_text(encoding="utf-8", errors="replace").splitlines()
            parts += ["The end of the log:", *lines[-MAX_LINES:]]
        QApplication.clipboard().setText("\n".join(parts))


def show_crash(window: QWidget, error: BaseException) -> None:
    """Errors that follow join the first one's dialog."""
    log_unexpected(error)
    text = "".join([versions(), "\n", *traceback.format_exception(error)])
    print(text, file=sys.stderr)
    dialog = next((each for each in window.findChildren(CrashDialog) if each.isVisible()), None) or CrashDialog(window)
    dialog.errors.appendPlainText(text)
    dialog.show()
