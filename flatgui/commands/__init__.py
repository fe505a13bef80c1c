"""The subcommands. Each is a module with `add_arguments(parser)` and `run(options, workers)`, a job that returns
the summary to print."""

import argparse
import gc
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from types import ModuleType

from flatengine.api.progress import progress_display
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Workers, finish
from flatengine.core.settings import WholeNumber
from flatengine.core.version import __version__
from flatgui.commands.options import argument_type

COMMANDS = {
    "index": "index a genome ahead of time",
    "fit": "fit a signal model to flowgrams",
    "match": "match flowgrams or small RNAs against a genome",
    "place": "place RNA-seq reads and call splice junctions",
    "export": "export tables, figures and a report from a project",
}


def _module(command: str) -> ModuleType:
    """Only the command in use is imported, since the others would slow its start."""
    if command == "index":
        from flatgui.commands import index

        return index
    if command == "fit":
        from flatgui.commands import fit

        return fit
    if command == "match":
        from flatgui.commands import match

        return match
    if command == "place":
        from flatgui.commands import place

        return place
    from flatgui.commands import export

    return export


def _add_threads(parser: argparse.ArgumentParser) -> None:
    text = "How many threads to use; results do not depend on it. Default: one for each core."
    parser.add_argument(
        "--threads", type=argument_type(WholeNumber(1)), default=os.cpu_count() or 1, metavar="N", help=text
    )


def _limit_libraries(arguments: list[str]) -> None:
    """Libraries size their thread pools as they are imported, before the whole command can be parsed."""
    _add_threads(parser := argparse.ArgumentParser(add_help=False, exit_on_error=False))
    with suppress(argparse.ArgumentError):  # the command's own parser reports it
        for pool in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):  # of tables, and of the suffix sort
            os.environ.setdefault(pool, str(parser.parse_known_args(arguments)[0].threads))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would only slow NumPy's import
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it would search every installed package for them


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="flatgui",
        description="Flowgram matching and RNA-seq placement, with a probability for each answer.",
        epilog="Without a command the window opens: flatgui [PROJECT | FILE...], or flatgui --example [virus]. "
        "flatgui --self-test checks the installation.",
    )
    parser.add_argument("--version", action="version", version=f"FlatGUI {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".")
        if name == command:
            _module(name).add_arguments(subparser)
            _add_threads(subparser)
    return parser


def _cancel_on_signals() -> None:
    """Stop as for Ctrl+C, which removes unfinished outputs. Windows has no SIGHUP, and nohup ignores it."""
    for request in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)


def _parse(arguments: list[str]) -> argparse.Namespace:
    """Parsing imports the engine, whose modules last to the end: the garbage collector need not search them."""
    gc.disable()
    try:
        return _parser(arguments[0]).parse_args(arguments)
    finally:
        gc.freeze()
        gc.enable()


def _run(options: argparse.Namespace) -> str:
    from flatgui.commands.pipes import with_pipes_saved
    from flatgui.workspace.log import logged

    with ThreadPoolExecutor(options.threads) as executor, progress_display(logs_stages=True) as report:
        run = partial(_module(options.command).run, workers=Workers(executor, options.threads))
        return finish(logged(options.command, with_pipes_saved(run, options)), report)


def _fail(message: str) -> int:
    """The user gets one sentence, and the log also the traceback."""
    from flatgui.workspace.log import log

    log.warning("%s", message, exc_info=True)
    print(f"flatgui: {message}", file=sys.stderr)
    return 1


def run_command(arguments: list[str]) -> int:
    _limit_libraries(arguments)
    _cancel_on_signals()
    try:
        summary = _run(_parse(arguments))
    except FlatError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("the computer ran out of memory; close other programs or use fewer threads.")
    except UnicodeEncodeError as error:  # a name from a sample sheet, in a file's path
        return _fail(f"this locale cannot spell {error.object!a}; use one with UTF-8.")
    except KeyboardInterrupt:
        print("flatgui: cancelled.", file=sys.stderr)
        return 130
    try:
        print(summary, flush=True)
    except BrokenPipeError:  # as after `| head`; the outputs are whole
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again on leaving
    return 0
