"""A project is a folder that holds NAME.flatgui, for what people edit, and `NAME runs`, for results."""

import json
import os
import secrets
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import platformdirs
import polars as pl

from flatengine.core.errors import FileError
from flatengine.core.files import DRAFT_MARK, is_system_file, whole_output
from flatengine.core.jobs import Job, Progress
from flatengine.project.database import Database, create_database
from flatengine.project.inputs.files import Inputs
from flatengine.project.review import Review
from flatengine.project.runs import RunEntry, Runs, runs_folder
from flatengine.runs.kind import Kind
from flatengine.verdicts import Verdict
from flatresources import FOLDER

SUFFIX = ".flatgui"


def data_folder() -> Path:
    """Where preferences and projects without a name are kept."""
    return Path(os.environ.get("FLATGUI_DATA") or platformdirs.user_data_dir("flatgui", appauthor=False)).absolute()


def is_unnamed(file: Path) -> bool:
    return file.is_relative_to(data_folder().resolve() / "projects")


def project_file(path: Path) -> Path | None:
    """The project's file, given that or its folder; None for any other path."""
    if path.is_dir():
        files = (file for file in path.glob(f"*{SUFFIX}") if file.is_file() and not is_system_file(file))
        # Beside a copy, such as "Study (conflicted copy).flatgui", the project is the one that has the runs.
        return min(files, key=lambda file: (not runs_folder(file).is_dir(), file.stem != path.name, file), default=None)
    return path if path.suffix == SUFFIX else None


class Project:
    def __init__(self, path: Path, read_only: bool = False) -> None:
        """Open a project's file or folder. One that cannot be changed opens too, with a `read_only_reason`."""
        file = project_file(path)
        if not file or not file.is_file():
            raise FileError(path, "is not a FlatGUI project" if path.exists() else "does not exist")
        self.path = file.resolve()
        self._database = Database(self.path, read_only)
        self.read_only_reason = self._database.read_only_reason
        self.inputs, self.runs = Inputs(self._database), Runs(self._database)
        try:
            self.review = Review(self._database)
            self._read_through()
        except (FileError, ValueError, TypeError, AttributeError, pl.exceptions.PolarsError) as error:
            self.close()
            raise FileError(self.path, "this project is damaged") from error
        if not self.read_only_reason:
            self.runs.remove_drafts()

    def _read_through(self) -> None:
        """SQLite checks its pages, but not the values in them."""
        self.inputs.all()
        for run in self.runs.all():
            run.sealed_files()
        for (text,) in self._database.rows("SELECT value FROM state"):
            json.loads(text)
        for (verdict,) in self._database.rows("SELECT DISTINCT verdict FROM marks WHERE verdict NOT NULL"):
            Verdict(verdict)

    @classmethod
    def create(cls, folder: Path) -> "Project":
        _check_vacant(folder)
        with whole_output(folder) as draft:
            draft.mkdir(parents=True)
            create_database(draft / f"{folder.name}{SUFFIX}")
        return cls(folder)

    @classmethod
    def create_unnamed(cls, title: str = "Untitled") -> "Project":
        """It is kept as safely as any other, in the user's data folder."""
        return cls.create(data_folder() / "projects" / f"{datetime.now():%Y-%m-%d} {secrets.token_hex(3)}" / title)

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def unnamed(self) -> bool:
        return is_unnamed(self.path)

    @property
    def holds_work(self) -> bool:
        """False for a project that is empty, or the example as it comes."""
        own_files = any(not item.path.is_relative_to(FOLDER) for item in self.inputs.all())
        return own_files or any(verdicts.height for verdicts in self.review.verdicts.frames.values())

    def own_files(self) -> tuple[Path, ...]:
        """Those that no output may replace."""
        return self.path, *(item.path for item in self.inputs.all())

    def state(self, name: str, default: Any = None) -> Any:
        """Settings and views, as JSON values."""
        rows = self._database.rows("SELECT value FROM state WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set_state(self, name: str, value: object) -> None:
        """A value that is there already costs no write, and so no wait for the disk."""
        query = (
            "INSERT INTO state VALUES (:name, :new) ON CONFLICT (name) DO UPDATE SET value = :new WHERE value != :new"
        )
        with self._database.transaction() as change:
            change.execute(query, {"name": name, "new": json.dumps(value)})

    def current_run(self, kind: Kind) -> RunEntry | None:
        """The run that the user chose to look at, else the newest."""
        runs, chosen = self.runs.all(kind), self.state(f"current {kind} run")
        return next((run for run in runs if run.id == chosen), runs[-1] if runs else None)

    def check_writable(self) -> None:
        self._database.check_writable()

    def copy_to(self, folder: Path) -> Job[Path]:
        """Copy everything into a new folder, while work goes on. Gives the copy's file, for `continue_in`."""
        _check_vacant(folder)
        if is_unnamed(folder.resolve()) or folder.resolve().is_relative_to(self.runs.folder):
            raise FileError(folder, "lies among FlatGUI's own files; choose another folder")
        files = [
            file
            for file in self.runs.folder.rglob("*")
            if file.is_file() and not is_system_file(file) and DRAFT_MARK not in str(file.relative_to(self.runs.folder))
        ]
        with whole_output(folder) as draft:
            draft.mkdir()
            for number, file in enumerate(files):
                yield Progress("Copying results", number / len(files))
                _copy(file, draft / f"{folder.name} runs" / file.relative_to(self.runs.folder))
            self._database.copy_to(draft / f"{folder.name}{SUFFIX}")
        return folder / f"{folder.name}{SUFFIX}"

    def continue_in(self, file: Path) -> "Project":
        """Open a copy, with the edits that were made while it was being written."""
        self._database.copy_to(file)
        copy = Project(file)
        for item in self.inputs.all():  # relative paths start from the new folder, and pasted flowgrams lie in it
            pasted = item.path.parent == self.runs.folder
            copy.inputs.update(replace(item, path=copy.runs.folder / item.path.name) if pasted else item)
        return copy

    def close(self) -> None:
        self._database.close()

    def discard(self) -> None:
        """Close, and delete an unnamed project: one that holds no work, or has been saved under a name."""
        self.close()
        # Its own folder's parent goes too, so a project that was moved here by hand is left alone.
        if self.unnamed and not self.read_only_reason and self.path.parents[2].name == "projects":
            shutil.rmtree(self.path.parents[1], ignore_errors=True)


def _check_vacant(folder: Path) -> None:
    if os.path.lexists(folder):
        raise FileError(folder, "exists already; choose another name for the project")


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(file)  # results never change, so on one disk they can be shared
    except OSError:
        shutil.copy2(file, target)
