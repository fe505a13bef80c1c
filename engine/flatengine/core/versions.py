"""A version and a checksum for the small JSON values that a project stores, such as options and views."""

import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from flatengine.core.errors import FlatError

Content = dict[str, Any]


def _checksum(content: Content) -> int:
    return zlib.crc32(json.dumps(content).encode())


class StoredForm:
    """To change what is stored, append a migration: it rewrites the content of one version as the next."""

    def __init__(self, what: str, migrations: Sequence[Callable[[Content], None]] = ()) -> None:
        self._what, self._migrations = what, migrations
        self.version = 1 + len(migrations)

    def stored(self, content: Content) -> Content:
        return {"version": self.version, "content": content, "checksum": _checksum(content)}

    def restored(self, stored: Any) -> Content:
        """In today's form. FlatGUI 0.1.0 stored the content of version 1 by itself."""
        try:
            if "version" not in stored:
                stored = {"version": 1, "content": stored, "checksum": _checksum(stored)}
            if (version := stored["version"]) > self.version:
                raise FlatError(f"The project's {self._what} were saved by a newer FlatGUI; update it to use them.")
            if stored["checksum"] != _checksum(stored["content"]):
                raise ValueError("the checksum differs")
            content = {**stored["content"]}
            for migrate in self._migrations[version - 1 :]:
                migrate(content)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise FlatError(f"The project's {self._what} are damaged.") from error
        return content
