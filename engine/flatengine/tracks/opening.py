"""A run's pages. For a run that has none, they are written to a temporary folder when they are first needed."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flatengine.core.files import writing
from flatengine.core.jobs import Workers, finish
from flatengine.tracks.alignments import Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.pages import FOLDER, INDEX_FILE, Pages
from flatengine.tracks.writing import writing_tracks


class RunPages:
    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / FOLDER
        self._pages: Pages | None = None
        self._lock = threading.Lock()

    def get(self, axis: Axis, sample_names: Sequence[str], batches: Iterable[Alignments]) -> Pages:
        """`batches`, which has all the run's alignments, is drawn on only if the pages have to be written."""
        with self._lock:
            if not self._pages:
                is_kept = (self._folder / INDEX_FILE).exists()
                self._pages = Pages(self._folder) if is_kept else _temporary_pages(axis, sample_names, batches)
            return self._pages


def _temporary_pages(axis: Axis, sample_names: Sequence[str], batches: Iterable[Alignments]) -> Pages:
    with writing(Path(tempfile.gettempdir())):
        pages = Pages(folder := Path(tempfile.mkdtemp(prefix="flatgui-tracks-")))
    weakref.finalize(pages, shutil.rmtree, folder, ignore_errors=True)
    with writing_tracks(folder, axis, sample_names) as writer, ThreadPoolExecutor(1) as executor:
        for alignments in batches:
            writer.add(alignments)
        finish(writer.finish(Workers(executor, 1)))
    return pages
