"""Pipes as inputs. The engine reads a file more than once, so each pipe is first saved as one, beside the output."""

import argparse
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

from flatengine.core.errors import FileError, FlatError
from flatengine.core.files import cause_of, is_descriptor
from flatengine.core.jobs import Job, Progress
from flatengine.samples.sheet import Sheet, read_sheet
from flatgui.commands.scratch import scratch_beside

# The options that name inputs, beside the settings that are declared as files, and what a pipe without a name of its
# own is called in each.
_INPUTS = {
    "genome": "genome",
    "reads": "reads",
    "mates": "mates",
    "sample": "reads",
    "samples": "samples",
    "barcodes": "barcodes",
    "compare": "list",
    "confirm": "ESTs",
}
_STANDARD_INPUT = (Path("-"), Path("/dev/stdin"), Path("/dev/fd/0"))


def _is_pipe(path: Path) -> bool:
    with suppress(OSError, ValueError):  # the command itself tells what is wrong with a path
        return path in _STANDARD_INPUT or is_descriptor(path) or stat.S_ISFIFO(path.stat().st_mode)
    return False


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, list):
        for item in value:
            yield from _paths_in(item[1:] if isinstance(item, list) else item)  # an inner list begins with a name
    elif value:
        yield Path(value)


def _replaced(value: Any, files: dict[Path, Path]) -> Any:
    if isinstance(value, list):
        return [
            [item[0], *_replaced(item[1:], files)] if isinstance(item, list) else _replaced(item, files)
            for item in value
        ]
    return type(value)(files[Path(value)]) if value and Path(value) in files else value


def _letters(number: int) -> str:
    """a to z, then aa. A digit would pass for the number of a mate or a lane."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


def _names(pipes: dict[Path, str]) -> dict[Path, Path]:
    """Samples are named after files and their folders, so a named pipe keeps its whole path."""
    names, nameless = {}, dict[str, list[Path]]()
    for pipe, word in pipes.items():
        if (source := Path(os.path.realpath("/dev/stdin" if pipe in _STANDARD_INPUT else pipe))).is_file():
            names[pipe] = Path(*source.parts[1:])  # redirected from a file
        elif pipe in _STANDARD_INPUT or is_descriptor(pipe):
            nameless.setdefault(word, []).append(pipe)
        else:
            names[pipe] = Path(*Path(os.path.normpath(pipe.absolute())).parts[1:])
    for word, alike in nameless.items():
        names |= {pipe: Path(f"{word}-{_letters(n)}" if len(alike) > 1 else word) for n, pipe in enumerate(alike)}
    return names


def _save(pipe: Path, file: Path, saved: Future[None]) -> None:
    try:
        is_standard = pipe in _STANDARD_INPUT
        with open(0 if is_standard else pipe, "rb", buffering=0, closefd=not is_standard) as source:
            if source.isatty():
                raise FileError(pipe, "is the terminal; pipe the data into the command, or name a file")
            with file.open("r+b") as copy:
                shutil.copyfileobj(source, copy)
        saved.set_result(None)
    except OSError as error:
        saved.set_exception(FileError(pipe, f"cannot be read into a temporary file ({cause_of(error)})"))
    except Exception as error:
        saved.set_exception(error)


def _save_all(files: dict[Path, Path]) -> Job[None]:
    """All at once, since one program may write to several in turn. A daemon thread lets a cancelled command end though
    nobody ever writes to its pipe."""
    saving = {file: (pipe, Future[None]()) for pipe, file in files.items()}
    for file, (pipe, saved) in saving.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()  # here, so that no thread makes anything while a cancelled command removes the folder
        Thread(target=_save, args=(pipe, file, saved), daemon=True).start()
    pending = {saved for _, saved in saving.values()}
    while pending:
        yield Progress("Reading from pipes" if len(saving) > 1 else "Reading from a pipe")
        ended, pending = wait(pending, 0.1, FIRST_EXCEPTION)
        for saved in ended:
            saved.result()


def _as_typed(text: str, files: dict[Path, Path]) -> str:
    for pipe, file in sorted(files.items(), key=lambda pair: -len(str(pair[1]))):
        text = text.replace(str(file), str(pipe))
    return text


def given_sheet(options: argparse.Namespace) -> Sheet:
    """That of `--samples`, with files in place of the pipes that it names. If it is itself a pipe without a name, its
    paths start from the working folder."""
    sheet, files = read_sheet(options.samples), getattr(options, "saved_pipes", {})
    pipe = next((pipe for pipe, file in files.items() if file == sheet.path), None)

    def located(path: Path | None) -> Path | None:
        if path and pipe and path.is_relative_to(sheet.path.parent):
            path = (Path() if is_descriptor(pipe) else pipe.parent) / path.relative_to(sheet.path.parent)
        return files.get(path, path)

    rows = (replace(row, reads=located(row.reads), mates=located(row.mates)) for row in sheet.rows)
    return replace(sheet, rows=tuple(rows))


def with_pipes_saved(run: Callable[[argparse.Namespace], Job[str]], options: argparse.Namespace) -> Job[str]:
    """Run a command on files in place of its pipes. Its messages name the pipes."""
    inputs = _INPUTS | {keyword: keyword for keyword in getattr(options, "file_settings", ())}
    given = {option: value for option, value in vars(options).items() if option in inputs}
    pipes = {path: inputs[option] for option, value in given.items() for path in _paths_in(value) if _is_pipe(path)}
    if (sheet := given.get("samples")) and sheet not in pipes:
        pipes |= {path: "reads" for path in read_sheet(sheet).files if _is_pipe(path)}
    if not pipes or options.command == "export":
        return (yield from run(options))
    with scratch_beside(
        getattr(options, "output", None) or getattr(options, "run", None) or Path(tempfile.gettempdir(), "genome")
    ) as folder:
        files = {pipe: folder / name for pipe, name in _names(pipes).items()}
        yield from _save_all(files)
        on_files = vars(options) | {option: _replaced(value, files) for option, value in given.items()}
        try:
            return _as_typed((yield from run(argparse.Namespace(**on_files, saved_pipes=files))), files)
        except FlatError as error:
            raise FlatError(_as_typed(str(error), files)) from error
