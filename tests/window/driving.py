"""Using the window as a person does."""

import time

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog


def wait_until(condition, seconds=300):
    """The limit leaves time to compile."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the window did not get there"
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.001)


def settle(window):
    """Wait until no job or background work is left."""
    for _ in range(3):
        QApplication.processEvents()
        wait_until(lambda: not window.workspace.busy)


def click(widget):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def press(window, *shortcuts):
    """Such as "A" or "Ctrl+Z", sent to whatever has the focus."""
    window.activateWindow()
    QApplication.processEvents()
    for shortcut in shortcuts:
        keys = QKeySequence(shortcut)[0]
        QTest.keyClick(QApplication.focusWidget() or window, keys.key(), keys.keyboardModifiers())
        settle(window)


def type_text(window, text):
    """Type into whatever has the focus, and press Return."""
    QTest.keyClicks(QApplication.focusWidget(), text)
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    settle(window)


def search(window, text):
    press(window, "Ctrl+L")
    type_text(window, text)


def open_panel(window, name):
    click(window.top.tabs[name])
    settle(window)
    return window.panels.current


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(300, 300), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(300, 300), *rest))
    settle(window)


def answer_file_dialog(monkeypatch, path):
    """The system's own dialogs cannot be clicked."""
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))


def dialog(window):
    return next(each for each in window.findChildren(QDialog) if each.isVisible())


def export(window, monkeypatch, title, path, ending=None):
    """Through the Export dialog, in the format of the path's ending."""
    answer_file_dialog(monkeypatch, path)
    click(window.top.export)
    chooser = dialog(window)
    # The item is not kept: PySide would go on giving it for whatever takes its address once the dialog is gone.
    index = chooser.list.indexFromItem(chooser.list.findItems(title, Qt.MatchFlag.MatchStartsWith)[0])
    chooser.list.scrollTo(index)
    QTest.mouseClick(chooser.list.viewport(), Qt.MouseButton.LeftButton, pos=chooser.list.visualRect(index).center())
    chooser.formats[ending or path.suffix[1:]].click()
    click(chooser.confirm)
    settle(window)
    return path
