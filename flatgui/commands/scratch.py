"""Where a command keeps its run until the outputs are written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.core.files import DRAFT_MARK, writing


@contextmanager
def scratch_beside(output: Path) -> Iterator[Path]:
    """Not in /tmp, which is often small. A failure in it names the output, since the folder is gone by then."""
    with writing(output):
        beside = Path(os.path.realpath(output)).parent  # a link often leads to a larger disk
        scratch = tempfile.TemporaryDirectory(prefix=f".flatgui{DRAFT_MARK}", dir=beside, ignore_cleanup_errors=True)
        with scratch as folder:
            try:
                yield Path(folder)
            except FileError as error:
                if error.path.is_relative_to(folder):
                    raise FileError(output, error.cause) from error
                raise
