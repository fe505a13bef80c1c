import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from flatengine.verdicts import Verdicts
from flatgui.widgets.basic import Button
from flatgui.widgets.table import results
from flatgui.widgets.table import rows as rows_module
from flatgui.widgets.table.filters import FilterPopup
from flatgui.widgets.table.rows import Rows
from tests.window.driving import click, open_panel, press, settle
from tests.window.pointing import turn_to


@given(values=st.lists(st.none() | st.sampled_from(["a", "b", "long " * 4]), max_size=30), descending=st.booleans())
def test_sorting_the_top_first_agrees_with_a_plain_stable_sort(values, descending):
    kept = [position for position in range(len(values)) if position % 3]
    present = sorted((p for p in kept if values[p]), key=values.__getitem__, reverse=descending)
    expected = present + [position for position in kept if not values[position]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows_module, "MANY_ROWS", 6)
        patch.setattr(rows_module, "TOP_ROWS", 4)
        rows = Rows(pl.DataFrame({"x": values}, {"x": pl.String})).filtered(
            Verdicts(), [pl.int_range(pl.len()) % 3 > 0]
        )
        rows = rows.sorted(Verdicts(), ("x", descending), top_first=True)
        assert rows.shown[: rows.ready].tolist() == expected[: rows.ready]
        assert rows.completed(Verdicts()).shown.tolist() == expected


@pytest.fixture
def table(matched_window):
    return turn_to(matched_window, open_panel(matched_window, "Hits").pages, "All hits")


def shown(table, name):
    return table.export("").rows().collect()[name].to_numpy()


def test_a_click_on_the_header_sorts_and_verdicts_stay_with_their_rows(matched_window, table):
    first, header = table.current, table.view.horizontalHeader()
    press(matched_window, "R")
    section = [column.name for column in table.model.columns].index("length")
    for direction in (1, -1):
        QTest.mouseClick(
            header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionViewportPosition(section) + 15, 8)
        )
        settle(matched_window)
        assert (direction * np.diff(shown(table, "length")) >= 0).all()
    assert shown(table, "start")[shown(table, "verdict") == "rejected"].tolist() == [first["start"]]


def test_a_typed_filter_becomes_a_chip(matched_window, table):
    before = table.count.text()
    click(table.filter_button)
    popup = table.findChild(FilterPopup)
    QTest.keyClicks(popup.condition, "high\r")
    assert "not a condition" in popup.hint.text()
    popup.condition.clear()
    QTest.keyClicks(popup.condition, "> 0.9\r")
    settle(matched_window)
    assert shown(table, "probability").min() > 0.9 and table.count.text() != before
    click(next(chip for chip in table.chips.findChildren(Button) if chip.text() == "Probability: > 0.9"))
    settle(matched_window)
    assert table.count.text() == before


def test_a_table_that_memory_cannot_hold_says_so(matched_window, monkeypatch):
    monkeypatch.setattr(results, "affordable_rows", lambda: 100)
    assert open_panel(matched_window, "Hits").table.model.rows.frame.height == 100
    assert "first 100 rows" in matched_window.problems.text.text()


def test_a_selection_is_judged_and_copied_at_once(matched_window, table):
    total = table.model.rowCount()
    press(matched_window, "Shift+Down", "Shift+Down", "Ctrl+C")
    copied = pl.read_csv(QApplication.clipboard().text().encode(), separator="\t")
    assert copied["start"].to_list() == shown(table, "start")[:3].tolist()
    click(table.review_bar.buttons["unsure"])
    settle(matched_window)
    assert table.view.currentIndex().row() == 3
    click(table.review_bar.left)
    settle(matched_window)
    assert table.model.rowCount() == total - 3


def test_columns_widen_for_new_rows_but_keep_a_width_that_the_user_set(matched_window, table):
    def show(**values):
        table.set_rows(lambda: pl.LazyFrame([table.current | values]).drop("verdict", "note", "chosen_call"))
        settle(matched_window)
        names = [column.name for column in table.model.columns]
        return {name: table.view.columnWidth(names.index(name)) for name in values}

    assert "umi" not in [column.name for column in table.model.columns]  # no read has one
    before = show(count=2, read="a")
    table.view.setColumnWidth([column.name for column in table.model.columns].index("read"), 30)
    after = show(count=1_234_567_890_123, read="a very long name of a read")
    assert after["count"] > before["count"] and after["read"] == 30
