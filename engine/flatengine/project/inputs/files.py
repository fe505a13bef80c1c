"""A project's input files: where they are now, and whether they are still what they were."""

import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.core.files import COMPRESSED_ENDINGS, absolute_path, checksum, stamp
from flatengine.project.database import Database


class Role(StrEnum):
    FLOWS = "Reads to match"
    RNA_SEQ = "RNA-seq reads"
    GENOME = "Genome"
    REFERENCE = "Further reference"
    ANNOTATION = "Annotation"
    JUNCTIONS = "Junction list"
    SAMPLE_SHEET = "Sample sheet"
    MODEL = "Signal model"


@dataclass(frozen=True)
class Input:
    id: int
    path: Path
    size: int
    modified: int  # nanoseconds
    checksum: str  # empty until `Inputs.seal` has read the file
    role: Role
    sample: str  # the name that a user of 0.1.0 gave its sample, if any
    listed: bool  # False for a file that was taken out, which earlier runs may still need

    def text_size(self) -> float:
        """Roughly, once unpacked."""
        return self.size * (3.5 if self.path.suffix.lower()[1:] in COMPRESSED_ENDINGS else 1)

    def is_intact(self) -> bool:
        """Whether the file is there and is the one that was added. A copied file is read again to tell."""
        if not self.path.is_file():
            return False
        size, modified = stamp(self.path)
        return size == self.size and (modified == self.modified or checksum(self.path) == self.checksum)

    def check_present(self) -> None:
        if not self.path.is_file():
            raise FileError(self.path, "is missing; locate it in the Data panel")


class Inputs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.path.parent

    def all(self) -> list[Input]:
        rows = self._database.rows("SELECT * FROM inputs ORDER BY id")
        return [
            Input(number, self._found(relative, absolute), size, modified, digest, Role(role), sample, bool(listed))
            for number, relative, absolute, size, modified, digest, role, sample, listed in rows
        ]

    def listed(self, *roles: Role) -> list[Input]:
        return [item for item in self.all() if item.listed and (not roles or item.role in roles)]

    def _found(self, relative: str, absolute: str) -> Path:
        """The data may have moved with the project, or stayed behind."""
        beside = Path(os.path.normpath(self._folder / relative))
        return beside if beside.exists() else Path(absolute)

    def _stored_paths(self, path: Path) -> tuple[str, str]:
        relative = os.path.relpath(path, self._folder) if path.drive == self._folder.drive else path
        return Path(relative).as_posix(), str(path)

    def add(self, path: Path, role: Role, sample: str = "", listed: bool = True) -> Input:
        """Enter a file. If it is `listed`, that is in place of any earlier entry for the same path."""
        path = absolute_path(path)
        stored_paths, state = self._stored_paths(path), stamp(path)
        with self._database.transaction() as change:
            if listed:
                change.execute("UPDATE inputs SET listed = 0 WHERE relative = ? OR absolute = ?", stored_paths)
            row = change.execute(
                "INSERT INTO inputs VALUES (NULL, ?, ?, ?, ?, '', ?, ?, ?)",
                (*stored_paths, *state, role, sample, listed),
            )
        return Input(row.lastrowid or 0, path, *state, "", role, sample, listed)

    def renewed(self, item: Input) -> Input:
        """A file that has changed gets a new entry, so that earlier runs do not take it for theirs."""
        item.check_present()
        return item if item.is_intact() else self.add(item.path, item.role, item.sample)

    def update(self, item: Input) -> None:
        """Save a changed path, role, sample or listing."""
        values = (*self._stored_paths(item.path), item.role, item.sample, item.listed, item.id)
        with self._database.transaction() as change:
            change.execute(
                "UPDATE inputs SET relative = ?, absolute = ?, role = ?, sample = ?, listed = ? WHERE id = ?", values
            )

    def seal(self, item: Input) -> None:
        """Record the checksum, which takes a while for a large file."""
        digest = checksum(item.path)
        if stamp(item.path) == (item.size, item.modified):
            with self._database.transaction() as change:
                change.execute("UPDATE inputs SET checksum = ? WHERE id = ?", (digest, item.id))

    def relocate(self, item: Input, path: Path) -> None:
        """Point a missing input at `path`, and any others at their namesakes in that folder."""
        if not _is_same(item, path):
            raise FileError(path, f"is not the {item.path.name} that this project used; add it as a new file instead")
        entries = self.all()
        with self._database.transaction() as change:
            for other in entries:
                found = path if other.path == item.path else path.with_name(other.path.name)
                if not other.path.exists() and _is_same(other, found):
                    values = (*self._stored_paths(found.absolute()), stamp(found)[1], other.id)
                    change.execute("UPDATE inputs SET relative = ?, absolute = ?, modified = ? WHERE id = ?", values)
                    # Samples and verdicts may know the file by an entry from before it changed.
                    for earlier in (each for each in entries if each.path == other.path):
                        stored_paths = (*self._stored_paths(found.absolute()), earlier.id)
                        change.execute("UPDATE inputs SET relative = ?, absolute = ? WHERE id = ?", stored_paths)


def _is_same(item: Input, path: Path) -> bool:
    return path.is_file() and stamp(path)[0] == item.size and (not item.checksum or item.checksum == checksum(path))
