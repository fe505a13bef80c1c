"""Failures that a user can mend. Their text is the whole message; anything else is a bug."""

from pathlib import Path


class FlatError(Exception):
    """An expected failure, told in one sentence."""


class FileError(FlatError):
    """A file cannot be used. `cause` names the place in it where there is one, and ends without a full stop."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = Path(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}."
