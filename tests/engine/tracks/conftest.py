from functools import partial

import pytest

from flatengine.tables.row_sorter import RowSorter


@pytest.fixture(scope="module", autouse=True)
def _small_pages():
    """So that small runs take every path that large ones do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flatengine.tracks.writing.RowSorter", partial(RowSorter, memory=1 << 16))
        patch.setattr("flatengine.tracks.writing.LOT_BYTES", 30_000)
        patch.setattr("flatengine.tracks.writing.PAGE_ROWS", 100)
        patch.setattr("flatengine.tracks.writing.POOLED_FROM", 2)
        patch.setattr("flatengine.tracks.coverage._PAGES_AT_ONCE", 3)
        yield
