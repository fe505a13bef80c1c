from PySide6.QtCore import qWarning
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from flatgui.application import qt_messages_logged
from flatgui.shell.crashes import show_crash
from flatgui.workspace.log import log_file
from tests.window.driving import click, dialog


def test_the_error_dialog_offers_the_log(window, monkeypatch, caplog):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    log_file().write_text("what led up to it\n")
    show_crash(window, ZeroDivisionError())
    click(dialog(window).copy)
    click(dialog(window).reveal)
    assert all(text in QApplication.clipboard().text() for text in ("ZeroDivisionError", "what led up to it"))
    assert [url.toLocalFile() for url in opened] == [log_file().parent.as_posix()]
    assert "ZeroDivisionError" in caplog.text


def test_qt_warnings_are_logged_and_still_printed(caplog, capsys):
    with qt_messages_logged():
        qWarning("no such font")
    assert caplog.messages == ["Qt: no such font"] and capsys.readouterr().err == "no such font\n"
