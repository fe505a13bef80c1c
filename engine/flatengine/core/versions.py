"""A version for the small JSON values that a project stores, such as options and views."""

from collections.abc import Callable, Sequence
from typing import Any

from flatengine.core.errors import FlatError

Content = dict[str, Any]


class StoredForm:
    """To change what is stored, append a migration: it rewrites the content of one version as the next."""

    def __init__(self, what: str, migrations: Sequence[Callable[[Content], None]] = ()) -> None:
        self._what, self._migrations = what, migrations
        self.version = 1 + len(migrations)

    def stored(self, content: Content) -> Content:
        return {"version": self.version, "content": content}

    def restored(self, stored: Any) -> Content:
        """In today's form. FlatGUI 0.1.0 stored the content of version 1 by itself."""
        try:
            version, content = (stored["version"], stored["content"]) if "version" in stored else (1, stored)
            if version > self.version:
                raise FlatError(
                    f"The project's {self._what} were saved by a newer FlatGUI; update FlatGUI to use them."
                )
            content = {**content}
            for migrate in self._migrations[version - 1 :]:
                migrate(content)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise FlatError(f"The project's {self._what} are damaged.") from error
        return content
