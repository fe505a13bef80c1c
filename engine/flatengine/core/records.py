"""Dataclasses stored as JSON with a format name and version.

The names of a dataclass's fields are the keys, so to rename or add one takes a new version and a migration.
"""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from flatengine.core.errors import FileError
from flatengine.core.files import open_input, whole_output

Record = TypeVar("Record")
Migration = Callable[[dict[str, Any]], None]  # rewrites the JSON of one version as the next


@cache
def _validator(record_type: type) -> Callable[[Any], Any]:
    """Building one takes longer than using it. A job that only saves records need not import pydantic."""
    from pydantic import TypeAdapter

    return TypeAdapter(record_type).validate_python


def _plain(value: Any) -> object:
    """For what `json` does not write by itself."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return os.fspath(value)


def save_record(path: Path, record: object, kind: str, version: int) -> None:
    """`kind` names the format in the file and in messages, as "placement run" does."""
    content = {"format": f"FlatGUI {kind}", "format_version": version, **cast(dict[str, Any], _plain(record))}
    with whole_output(path) as draft:
        draft.write_text(json.dumps(content, default=_plain), encoding="utf-8")


def load_record(
    path: Path, record_type: type[Record], kind: str, version: int, migrations: Mapping[int, Migration] | None = None
) -> Record:
    """`version` is the newest that can be read. `migrations` are by the version that each one starts from."""
    try:
        with open_input(path) as file:
            content = json.load(file)
        if content.pop("format") != f"FlatGUI {kind}":
            raise FileError(path, f"is not a FlatGUI {kind}")
        if (saved := content.pop("format_version")) > version:
            raise FileError(path, f"this {kind} was saved by a newer FlatGUI; update FlatGUI to open it")
        for older, migrate in sorted((migrations or {}).items()):
            if saved <= older:
                migrate(content)
        wanted: type = record_type
        return _validator(wanted)(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(path, f"is not a FlatGUI {kind}, or is damaged") from error
