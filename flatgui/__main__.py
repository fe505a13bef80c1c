"""The `flatgui` command: a subcommand, the self-test, or else the window."""

import io
import os
import sys
from contextlib import suppress
from typing import NoReturn

from flatgui.commands import COMMANDS, run_command


def _has_screen() -> bool:
    """Without one Qt aborts the process."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def main() -> int:
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A saved summary is UTF-8, as the tables are. A name that a terminal cannot show must not fail a run.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    if arguments and arguments[0] in ("-h", "--help", "--version"):
        return run_command(arguments)
    from flatgui.workspace.log import start_log

    start_log()
    if arguments and arguments[0] in COMMANDS:
        return run_command(arguments)
    # Qt is imported only from here on: it takes a while to load, and may be missing on a server.
    if arguments == ["--self-test"]:
        if not _has_screen():
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        from flatgui.self_test import self_test

        return self_test()
    if not _has_screen():
        print("flatgui: the window needs a screen; flatgui --help lists the commands that do not.", file=sys.stderr)
        return 2
    from flatgui.application import run_window

    return run_window(arguments)


def run() -> NoReturn:
    """A subcommand has closed all its files when it returns, so Python's own shutdown, which takes a twentieth of a
    second with the compiler loaded, is skipped."""
    status = main()
    if sys.argv[1:] and sys.argv[1] in COMMANDS:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    run()
