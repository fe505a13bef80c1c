"""Dataclasses stored as JSON with a format name and version."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from flatengine.core.errors import FileError
from flatengine.core.files import open_input, whole_output

Record = TypeVar("Record")
Migration = Callable[[dict[str, Any]], None]  # rewrites the JSON of one version as the next


def save_record(path: Path, record: object, kind: str, version: int) -> None:
    content = TypeAdapter(type(record)).dump_python(record, mode="json")
    with whole_output(path) as draft:
        draft.write_text(
            json.dumps({"format": f"FlatGUI {kind}", "format_version": version, **content}), encoding="utf-8"
        )


def load_record(
    path: Path, record_type: type[Record], kind: str, version: int, migrations: Mapping[int, Migration] | None = None
) -> Record:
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
        return TypeAdapter(record_type).validate_python(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(path, f"is not a FlatGUI {kind}, or is damaged") from error
