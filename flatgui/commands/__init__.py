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
from importlib import import_module

from flatengine import __version__
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Workers, finish
from flatengine.core.settings import WholeNumber
from flatgui.commands.options import argument_type
from flatgui.commands.progress import progress_display

COMMANDS = {
    "index": "index a genome ahead of time",
    "fit": "fit a signal model to flowgrams",
    "match": "match flowgrams or small RNAs against a genome",
    "place": "place RNA-seq reads and call splice junctions",
    "export": "export tables, figures and a report from a project",
}


def _add_threads(parser: argparse.ArgumentParser) -> None:
    text = "How many threads to use; results do not depend on it. Default: one for each core."
    parser.add_argument(
        "--threads", type=argument_type(WholeNumber(1)), default=os.cpu_count() or 1, metavar="N", help=text
    )


def _limit_libraries(arguments: list[str]) -> None:
    """They size their pools as they load, which is before the whole command can be parsed."""
    _add_threads(parser := argparse.ArgumentParser(add_help=False, exit_on_error=False))
    with suppress(argparse.ArgumentError):  # the command's own parser reports it
        for pool in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):  # of tables, and of the suffix sort
            os.environ.setdefault(pool, str(parser.parse_known_args(arguments)[0].threads))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would only slow NumPy's import


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="flatgui",
        description="Flowgram matching and RNA-seq placement, with a probability for each answer.",
        epilog="Without a command the window opens: flatgui [PROJECT | FILE...], or flatgui --example. "
        "flatgui --self-test checks the installation.",
    )
    parser.add_argument("--version", action="version", version=f"FlatGUI {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, purpose in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".")
        if name == command:  # the others would only slow the start
            import_module(f"{__name__}.{name}").add_arguments(subparser)
            _add_threads(subparser)
    return parser


def _cancel_on_signals() -> None:
    """So that drafts are removed. Windows has no SIGHUP, and under nohup it is ignored."""
    for request in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)


def _parse(arguments: list[str]) -> argparse.Namespace:
    """This imports the engine. What that makes lasts to the end, so searching it for garbage would only cost time."""
    gc.disable()
    try:
        return _parser(arguments[0]).parse_args(arguments)
    finally:
        gc.freeze()
        gc.enable()


def run_command(arguments: list[str]) -> int:
    _limit_libraries(arguments)
    _cancel_on_signals()
    try:
        options = _parse(arguments)
        from flatgui.commands.pipes import with_pipes_saved

        with ThreadPoolExecutor(options.threads) as executor, progress_display() as report:
            command = import_module(f"{__name__}.{options.command}")
            job = with_pipes_saved(partial(command.run, workers=Workers(executor, options.threads)), options)
            summary = finish(job, report)
    except FlatError as error:
        print(f"flatgui: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("flatgui: the computer ran out of memory; close other programs or use fewer threads.", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:  # a name from a sample sheet, in a file's path
        print(f"flatgui: this locale cannot spell {error.object!a}; use one with UTF-8.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("flatgui: cancelled.", file=sys.stderr)
        return 130
    try:
        print(summary, flush=True)
    except BrokenPipeError:  # as after `| head`; the outputs are whole
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again on leaving
    return 0
