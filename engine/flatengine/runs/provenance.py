"""Where a run came from: when it was made, by which command, and from which files."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class InputFile:
    path: Path
    role: str
    size: int  # bytes
    checksum: str  # SHA-256; empty where it was not taken


@dataclass(frozen=True, eq=False)
class Provenance:
    name: str  # of the project or study
    finished: datetime
    command: str  # the command line that does the same
    inputs: tuple[InputFile, ...]
    # Given a path in the run's settings, where that file is now. It raises if the file is missing or has changed.
    locate: Callable[[Path], Path]
    protected: tuple[Path, ...]  # files that no export may replace
