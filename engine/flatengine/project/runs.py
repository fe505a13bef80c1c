"""The finished runs of a project, each a folder of results."""

import json
import secrets
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from flatengine.core.errors import FileError
from flatengine.core.files import DRAFT_MARK, file_crc, is_system_file, stamp, whole_output
from flatengine.core.jobs import Job, Progress
from flatengine.project.database import Database
from flatengine.project.inputs.files import Input
from flatengine.runs.kind import Kind


def runs_folder(project_file: Path) -> Path:
    return project_file.with_name(f"{project_file.stem} runs")


class Seal(NamedTuple):
    size: int
    modified: int  # nanoseconds
    crc: int

    def fits(self, path: Path) -> bool:
        """The file is read only if it has been touched or copied, since a run can fill gigabytes."""
        if not path.is_file():
            return False
        size, modified = stamp(path)
        return size == self.size and (modified == self.modified or file_crc(path) == self.crc)


@dataclass(frozen=True)
class RunEntry:
    id: int
    kind: Kind
    folder: Path
    finished: datetime
    command: str  # the command line that does the same
    inputs: dict[str, int]  # each path as the run's settings have it, and its input's id
    seals: str  # of the files in its folder, as JSON

    def sealed_files(self) -> dict[Path, Seal]:
        """Without what a file manager left in the folder, which comes and goes as the project is copied."""
        seals = {self.folder / name: Seal(*seal) for name, seal in json.loads(self.seals).items()}
        return {file: seal for file, seal in seals.items() if not is_system_file(file)}

    def check_whole(self) -> None:
        for file, seal in self.sealed_files().items():
            if not seal.fits(file):
                raise FileError(file, f"is missing or damaged; {self.kind} the reads again, and your verdicts return")


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.folder = runs_folder(database.path)

    def all(self, kind: Kind | None = None) -> list[RunEntry]:
        """The oldest first."""
        rows = self._database.rows("SELECT * FROM runs WHERE kind = coalesce(?, kind) ORDER BY id", kind)
        return [
            RunEntry(
                number,
                Kind(job),
                self.folder / folder,
                datetime.fromisoformat(finished),
                command,
                json.loads(ids),
                seals,
            )
            for number, job, folder, finished, command, ids, seals in rows
        ]

    def kinds(self) -> set[Kind]:
        return {run.kind for run in self.all()}

    def record(
        self, kind: Kind, fill: Callable[[Path], Job[object]], command: str, used: Mapping[Path, Input]
    ) -> Job[RunEntry]:
        """Run a job into a new folder. It joins the project only if it ends well.

        `used` has the inputs by the paths that the run's settings give them."""
        self._database.check_writable()
        name = f"{kind}-{secrets.token_hex(4)}"
        with whole_output(self.folder / name) as draft:
            draft.mkdir(parents=True)
            yield from fill(draft)
            seals = {}
            for file in filter(Path.is_file, draft.rglob("*")):
                yield Progress("Saving the results")
                seals[file.relative_to(draft).as_posix()] = Seal(*stamp(file), file_crc(file))
        inputs = json.dumps({str(path): item.id for path, item in used.items()})
        values = kind, name, datetime.now().isoformat(timespec="seconds"), command, inputs, json.dumps(seals)
        with self._database.transaction() as change:
            change.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        return self.all(kind)[-1]

    def delete(self, run: RunEntry) -> None:
        with self._database.transaction() as change:
            change.execute("DELETE FROM runs WHERE id = ?", (run.id,))
        shutil.rmtree(run.folder, ignore_errors=True)

    def remove_drafts(self) -> None:
        """Clear what a killed run left behind."""
        for draft in self.folder.glob(f".*{DRAFT_MARK}*"):
            shutil.rmtree(draft, ignore_errors=True)
