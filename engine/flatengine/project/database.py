"""The SQLite file that holds what people edit. Every change is one transaction, so a kill loses nothing.

It uses a rollback journal. A write-ahead log needs memory that all its users share, which a network drive does not give
(sqlite.org/wal.html), but FlatGUI 0.1.0 kept one while a project was open, and left it behind when it was killed.
"""

import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from flatengine.core.errors import FileError
from flatengine.core.files import reading

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"FLAT")
_PATIENCE = 60  # seconds that a reader waits for a commit, or a commit for a reader, on a slow drive
_WRITER_SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;  -- in which a write-ahead log is read without shared memory
PRAGMA journal_mode = DELETE;     -- this takes in such a log, and removes it
PRAGMA locking_mode = NORMAL;
PRAGMA user_version;              -- the exclusive lock goes at the next reading
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;            -- macOS otherwise leaves the data, a run's too, in the drive's own cache
PRAGMA cache_spill = OFF;         -- a long change then holds up readers only while it commits
"""
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE inputs (
    id INTEGER PRIMARY KEY, relative TEXT, absolute TEXT, size INTEGER, modified INTEGER, checksum TEXT,
    role TEXT, sample TEXT, listed INTEGER);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, folder TEXT, finished TEXT, command TEXT, inputs TEXT, seals TEXT);
-- A row for each thing that has a verdict, a note or a choice.
CREATE TABLE marks (
    subject TEXT, key TEXT, verdict TEXT, note TEXT, choice TEXT, PRIMARY KEY (subject, key)) WITHOUT ROWID;
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT);
"""


def create_database(path: Path) -> None:
    with _failures(path, "cannot be written"), closing(sqlite3.connect(path)) as connection:
        connection.executescript(_SCHEMA)


@contextmanager
def _failures(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote damaged text
        raise FileError(path, f"{what} ({error})") from error


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_PATIENCE, check_same_thread=False)


@contextmanager
def _readable(path: Path) -> Iterator[Path]:
    """The file, or if it has a write-ahead log a local copy of both: its own folder may be remote or read-only."""
    with reading(path), path.open("rb") as file:
        has_log = file.read(20)[18:] == b"\2\2"  # the header's read and write versions
    if not has_log:
        yield path
        return
    with reading(path), tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder) / "project")
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        yield copy


def _checked_copy(path: Path) -> sqlite3.Connection:
    """The file in memory. SQLite recovers what a kill left unfinished; a foreign or newer file stays as it is."""
    copy = sqlite3.connect(":memory:", check_same_thread=False)
    with _failures(path, "is not a FlatGUI project, or is damaged"):
        with _readable(path) as readable, closing(_connect(readable)) as source:
            source.backup(copy)
        if copy.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise FileError(path, "is not a FlatGUI project")
        if copy.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise FileError(path, "this project was saved by a newer FlatGUI; update FlatGUI to open it")
        if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise FileError(path, "this project is damaged")
    return copy


class Database:
    """Any thread may use it. One process at a time writes; the others see the file as it was when they opened it."""

    def __init__(self, path: Path, read_only: bool) -> None:
        self.path = path
        self._turn, self._reading = threading.Lock(), threading.Lock()
        self._owner = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        self._connection = self._reader = _checked_copy(path)
        self.read_only_reason = "it was opened for reading" if read_only else self._claim()

    def _claim(self) -> str:
        try:
            self._owner.acquire(timeout=0)
            connection = _connect(self.path)
            connection.executescript(_WRITER_SETTINGS)
            Path(f"{self.path}-shm").unlink(missing_ok=True)  # the index of a write-ahead log
        except Timeout:
            return "it is open in another window"
        except (OSError, sqlite3.Error):
            self._owner.release()
            return "its folder cannot be written to"
        self._connection.close()
        # A long change must not hold up those who only read.
        self._connection, self._reader = connection, _connect(self.path)
        return ""

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._reading, _failures(self.path, "this project is damaged"):
            return self._reader.execute(query, values).fetchall()

    def check_writable(self) -> None:
        if self.read_only_reason:
            raise FileError(self.path, f"cannot be changed, as {self.read_only_reason}; Save As makes your own copy")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        self.check_writable()
        with self._turn, _failures(self.path, "the change could not be saved"), self._connection:
            yield self._connection

    def copy_to(self, path: Path) -> None:
        with self._turn, _failures(path, "cannot be written"), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        with self._turn, self._reading:
            self._reader.close()
            self._connection.close()
            self._owner.release()
