from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.tables import position_index
from flatengine.tables.position_index import PositionIndex, writing_position_index


def build(folder, starts, ends, ids, batches=37):
    with writing_position_index(folder) as writer, ThreadPoolExecutor(2) as pool:
        list(pool.map(writer.add, *(np.array_split(column, batches) for column in (starts, ends, ids))))
        finish(writer.finish())
    return PositionIndex(folder)


def intervals(count=20_000):
    """Past 2**32, with a pile at one position, a few very long ones, and ids that repeat."""
    rng = np.random.default_rng(1)
    starts = np.where(rng.random(count) < 0.3, 500_000, rng.integers(0, 1_000_000, count)) + 2**32
    lengths = np.where(rng.random(count) < 0.002, rng.integers(1, 900_000, count), rng.integers(1, 100, count))
    return starts, starts + lengths, rng.integers(0, count, count)


@pytest.mark.parametrize("sort_rows", [100, 3_000, 1 << 20])
def test_the_index_answers_as_a_scan_does(tmp_path, monkeypatch, sort_rows):
    monkeypatch.setattr(position_index, "SORT_ROWS", sort_rows)
    starts, ends, ids = intervals()
    index = build(tmp_path / "index", starts, ends, ids)
    edges = [(start - 1, start) for start in starts[:8]] + [(end - 1, end) for end in ends[:8]]
    for start, end in [*edges, *((end, end + 500) for end in ends[:8]), (0, 2**40), (0, 5)]:
        assert index.overlapping(start, end).tolist() == np.unique(ids[(starts < end) & (ends > start)]).tolist()
    stored = pl.read_parquet(tmp_path / "index" / "0*.parquet").select("length_class", "start")
    assert stored.equals(stored.sort(pl.all())) and len(index.intervals(0, 2**40)) == len(ids)
    assert [path.name for path in tmp_path.iterdir()] == ["index"]


def test_long_intervals_do_not_make_a_query_open_the_files_of_short_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(position_index, "SORT_ROWS", 1_000)
    monkeypatch.setattr(position_index, "UNMERGED_FILES", 2)
    starts = np.random.default_rng(2).permutation(40_000) * 25
    ends = np.where(starts % 10_000 == 0, 2_000_000, starts + 20)
    index = build(tmp_path / "index", starts, ends, starts)
    files = sorted((tmp_path / "index").glob("0*.parquet"))
    assert len(files) > 15
    for path in files[:-3]:
        path.write_bytes(b"not Parquet, by any means")
    assert index.overlapping(999_950, 999_960).tolist() == [*range(0, 1_000_000, 10_000), 999_950]
    with pytest.raises(FileError, match="index: is damaged"):
        index.overlapping(0, 100)


def test_an_index_of_nothing(tmp_path):
    nothing = np.empty(0, np.int64)
    assert build(tmp_path / "index", nothing, nothing, nothing).overlapping(0, 100).tolist() == []
