"""Starting the window."""

import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads would only slow NumPy's import
os.environ.setdefault("PYSIDE6_OPTION_LAZY", "0")  # or Qt's types would be made while threads run
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"

import pyqtgraph  # noqa: F401  # now, since it may not load on a thread and would hold up the event loop later
from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from flatengine.core.errors import FlatError
from flatengine.project.example import VIRUS, example_project
from flatengine.project.project import Project, project_file
from flatengine.runs.kind import Kind
from flatgui.shell.main import MainWindow
from flatgui.widgets.theme import ICONS, LOOKS, apply_look
from flatgui.workspace.compiling import COMPILE_OPTION, compile_here, prepare
from flatgui.workspace.log import log, versions
from flatgui.workspace.preferences import preferences, recent_projects


def run_window(arguments: list[str]) -> int:
    """`arguments` is a project, files to add to a new one, `--example [virus]`, or nothing for the last project."""
    if arguments[:1] == [COMPILE_OPTION]:
        compile_here(Kind(arguments[1]))
        return 0
    if unknown := [word for word in arguments if word.startswith("-") and word != "--example"]:
        print(f"flatgui: {unknown[0]} is not an option of the window; see flatgui --help.", file=sys.stderr)
        return 2
    with qt_messages_logged():
        return _run_until_closed(arguments)


@contextmanager
def qt_messages_logged() -> Iterator[None]:
    """They are still printed, since one may say why the window cannot open."""

    def handle(kind: QtMsgType, _: QMessageLogContext, message: str) -> None:
        is_news = kind in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg)
        log.log(logging.INFO if is_news else logging.WARNING, "Qt: %s", message)
        print(message, file=sys.stderr)

    qInstallMessageHandler(handle)
    try:
        yield
    finally:
        qInstallMessageHandler(None)  # Qt outlives the interpreter


def _run_until_closed(arguments: list[str]) -> int:
    log.info("Opening the window, with %s", versions())
    application = start_application()
    try:
        window = open_window(arguments)
    except FlatError as error:  # not even an unnamed project can be kept
        log.warning("%s", error, exc_info=True)
        QMessageBox.critical(None, "FlatGUI", str(error))
        return 1
    sys.excepthook = lambda kind, error, trace: window.workspace.report(error)
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: QTimer.singleShot(0, window.quit))
    return application.exec()


def start_application() -> QApplication:
    application = QApplication(["flatgui"])
    application.setApplicationName("FlatGUI")
    application.setDesktopFileName("flatgui")
    application.setWindowIcon(QIcon(str(ICONS / "flatgui.svg")))
    _follow_look()
    application.styleHints().colorSchemeChanged.connect(_follow_look)
    # Each call from Qt into Python waits this long for a thread that is importing or compiling.
    sys.setswitchinterval(0.0002)
    gc.disable()
    collector = QTimer(application, interval=250)
    collector.timeout.connect(_collect_garbage)
    collector.start()
    return application


def _follow_look() -> None:
    apply_look(str(preferences().value("look", LOOKS[0])))


def _collect_garbage() -> None:
    """On the event loop only, since a widget that is collected on another thread crashes Qt."""
    began = time.thread_time()
    gc.collect()
    if time.thread_time() - began > 0.005:
        gc.freeze()  # keeps the next pause short: what survives is mostly modules and compiled code


def open_window(arguments: list[str]) -> MainWindow:
    example = "--example" in arguments
    which = VIRUS if example and VIRUS in arguments else ""
    paths = [Path(word) for word in arguments if word not in ("--example", which)]
    window = MainWindow(example_project(which) if example else _first_project(paths) or Project.create_unnamed())
    window.show()
    window.open_paths(paths)
    if example:
        window.projects.run_example(which)
    QTimer.singleShot(100, window, lambda: prepare(window.workspace))  # once the window has been painted
    return window


def _first_project(paths: list[Path]) -> Project | None:
    """The one that is named, or without arguments the last one, unless another window has that."""
    for path in filter(project_file, paths or list(recent_projects())[:1]):
        with suppress(FlatError):  # `open_paths` tries again, and says why
            if not (project := Project(path)).read_only_reason or paths:
                return project
            project.close()
    return None
