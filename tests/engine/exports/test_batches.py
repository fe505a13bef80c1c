import numpy as np
import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.tables import batches
from flatengine.tables.batches import one_by_one, sorting_beside


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "name": pl.Series(["a rather long name, kept apart from its row", "b", "", None]).gather(
                rng.integers(4, size=9_000)
            ),
            "value": pl.Series([0.5, float("nan"), None, -1.0, 7.0]).gather(rng.integers(5, size=9_000)),
            "number": rng.integers(300, size=9_000),
            "row": np.arange(9_000),
        }
    )


@pytest.mark.parametrize(("by", "descending"), [(["name", "number"], False), (["value"], True), (["row"], True)])
@pytest.mark.parametrize("memory", [20_000, 1 << 30])
def test_a_sort_on_disk_is_that_in_memory(rows, tmp_path, monkeypatch, by, descending, memory):
    monkeypatch.setattr(batches, "SORT_MEMORY", memory)
    monkeypatch.setattr(batches, "_BATCH", 700)
    monkeypatch.setattr(batches, "_PAGES", 9)
    with sorting_beside(tmp_path / "out") as sorter:
        result = finish(sorter.sort(rows.lazy(), by, descending))
        for _ in range(2):
            assert result.collect().equals(rows.sort(by, descending=descending, nulls_last=True, maintain_order=True))
    assert not list(tmp_path.iterdir())


def test_parts_answer_a_query_as_their_whole_does(rows):
    parts = one_by_one(lambda: (part.lazy() for part in rows.iter_slices(1_000)), rows.schema)
    for query in (
        lambda table: table.head(2_500).filter(pl.col("number") < 9).select("row"),
        lambda table: table.filter(name="b").head(600),
        lambda table: table.select(pl.len()),
    ):
        assert query(parts).collect().equals(query(rows.lazy()).collect())


def test_a_failure_in_a_part_keeps_its_message(rows, tmp_path):
    def parts():
        yield rows.lazy()
        raise FileError(tmp_path, "is damaged")

    with pytest.raises(FileError, match="is damaged"):
        list(batches.batches(one_by_one(parts, rows.schema)))
