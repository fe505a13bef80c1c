"""The log file, which the window and the commands share. It knows no Qt."""

import logging
import os
import platform
import sys
from contextlib import closing, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType
from typing import TypeVar

import platformdirs

from flatengine.core.jobs import Job
from flatengine.core.version import __version__

Result = TypeVar("Result")
MAX_BYTES = 1_000_000  # then it replaces the one older file that is kept
_LIBRARIES = ("numpy", "numba", "polars", "scipy", "PySide6")

log = logging.getLogger("flatgui")
log.addHandler(logging.NullHandler())  # or, before `start_log`, logging would print warnings by itself


class _SharedFileHandler(RotatingFileHandler):
    """Holds the file open only for one record, so that any process can rotate it and the others follow."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with suppress(OSError):
            self.close()


def log_file() -> Path:
    folder = os.environ.get("FLATGUI_DATA") or platformdirs.user_log_dir("flatgui", appauthor=False)
    return Path(folder, "flatgui.log").absolute()


def has_log() -> bool:
    return os.access(log_file(), os.W_OK)


def versions() -> str:
    """Of the libraries, only those that are loaded: asking for the others would slow the start."""
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    loaded = ((name, getattr(sys.modules.get(name), "__version__", None)) for name in _LIBRARIES)
    libraries = (f"{name} {version}" for name, version in loaded if version)
    return ", ".join([f"FlatGUI {__version__}", f"Python {platform.python_version()}", system, *libraries])


def start_log() -> None:
    """A log that cannot be written is done without."""
    logging.raiseExceptions = False
    with suppress(OSError):
        log_file().parent.mkdir(parents=True, exist_ok=True)
    handler = _SharedFileHandler(
        log_file(), maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
    for logger in (log, logging.getLogger("flatengine")):
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    log.info("Started with %s: %s", sys.argv[1:], versions())
    sys.excepthook = _end_unexpectedly


def log_unexpected(error: BaseException) -> None:
    log.error("An unexpected error in %s", versions(), exc_info=error)


def _end_unexpectedly(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    log_unexpected(error)
    sys.__excepthook__(kind, error, trace)
    if has_log() and not isinstance(error, KeyboardInterrupt):
        print(f"flatgui: this error was not expected. To report it, send the log: {log_file()}", file=sys.stderr)


def logged(title: str, job: Job[Result]) -> Job[Result]:
    """The same job, with its start, its stages and its end in the log. Whoever catches an error logs the traceback."""
    log.info("%s: started, with %s", title, versions())
    stages: set[str] = set()
    try:
        with closing(job):
            while True:
                if (progress := next(job)).stage not in stages:
                    stages.add(progress.stage)
                    log.info("%s: %s", title, progress.stage)
                yield progress
    except StopIteration as stop:
        log.info("%s: finished", title)
        return stop.value
    except BaseException as error:
        log.info("%s: %s", title, "cancelled" if isinstance(error, GeneratorExit | KeyboardInterrupt) else "failed")
        raise
