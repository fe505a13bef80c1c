import shutil
from contextlib import closing

import polars as pl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from flatengine.core.jobs import finish
from flatengine.project.project import Project
from tests.window.browsing import at_rest, click_in, drag_by, numbers, point_in
from tests.window.driving import answer_file_dialog, click, open_panel, press, search, settle, wait_until
from tests.window.pointing import click_at, click_cell, turn_to


@pytest.fixture
def panel(example_window):
    open_panel(example_window, "Junctions")
    search(example_window, "AT1G29350")  # it has a paralogue
    return example_window.panels.current


def rows(table):
    return table.export("").rows().collect()


def test_the_browser_follows_support_zoom_and_clicks(example_window, panel, make_window):
    page, card = panel.junctions, panel.junctions.browser
    arcs = numbers(card)
    assert set(arcs["start", "end", "reads"].rows()) == set(
        rows(page.table).filter("accepted")["start", "end", "placed_reads"].rows()
    )
    assert rows(page.table)["start"].is_sorted()
    wanted = arcs.sort("reads").row(-2, named=True)
    click_in(example_window, card, "junctions", (wanted["start"] + wanted["end"]) / 2, 12)
    assert (page.table.current["start"], page.table.current["end"]) == (wanted["start"], wanted["end"])

    page.support.selectAll()
    QTest.keyClicks(page.support, str(wanted["reads"]))
    settle(example_window)
    assert rows(page.table)["placed_reads"].min() == numbers(card)["reads"].min() == wanted["reads"]

    whole = at_rest(example_window, card).frame.base_width
    click(card.shorten)
    assert at_rest(example_window, card).frame.base_width > 1.1 * whole
    gene = card.locus
    click(card.zoom_in)
    zoomed = at_rest(example_window, card).frame.view
    assert gene.start < zoomed.start and zoomed.end < gene.end
    moved = drag_by(example_window, card, point_in(card, "depth", zoomed.end - 100), -300).frame.view
    assert moved.start > zoomed.start + 100

    current = page.table.current
    example_window.close()
    reopened = make_window(Project(example_window.workspace.project.path)).panels.current.junctions
    assert reopened.table.current == current and reopened.browser.shorten.isChecked()
    assert reopened.browser.locus == moved and reopened.support.value() == wanted["reads"]


def test_a_rejected_junction_leaves_the_figures_but_not_the_table(example_window, panel):
    page, first = panel.junctions, panel.table.current
    arcs = len(numbers(page.browser))
    press(example_window, "R")
    wait_until(lambda: not page.table.model.row(0)["accepted"])
    settle(example_window)
    assert len(numbers(page.browser)) == arcs - 1 and page.table.view.currentIndex().row() == 1
    assert page.table.model.row(0)["placed_reads"] == first["placed_reads"]
    called = turn_to(example_window, page.details, "Summary").figure.numbers.filter(by="motif")["junctions"].sum()
    assert called == example_window.workspace.placing.run.summary.junctions - 1
    press(example_window, "Ctrl+Z")
    wait_until(lambda: page.table.model.row(0)["accepted"])


def test_a_multiread_is_moved_and_the_counts_follow(example_window, panel):
    page, before = panel.junctions, panel.table.current
    reads = turn_to(example_window, page.details, "Reads")
    assert reads.model.rowCount() == before["placed_reads"]
    place = rows(reads)["fate"].index_of("doubtful multiread")
    click_cell(example_window, reads.view, place)
    click(page.candidates_button)
    settle(example_window)
    card = panel.multireads.candidates
    assert panel.table.current["read"] == reads.current["read"] and card.title.text().startswith(reads.current["read"])
    texts = {
        card.grid.verticalHeaderItem(n).text().strip(): card.grid.item(n, 0).text() for n in range(card.grid.rowCount())
    }
    assert list(texts)[list(texts).index("Mate gap") :][1:4] == ["LOG-PRIOR", "Expression", "Junction frequency"]
    assert texts["1: no prior"].endswith("tie") and not texts["2: with expression"].endswith("tie")

    click_cell(example_window, card.grid, 0, 1)
    wait_until(lambda: "you chose" in card.title.text())
    settle(example_window)
    assert page.table.current["placed_reads"] == before["placed_reads"] - 1
    click(card.release)
    wait_until(lambda: page.table.current["placed_reads"] == before["placed_reads"])


def test_another_programs_list_is_compared_with_a_tolerance(example_window, make_window, monkeypatch, tmp_path):
    page = open_panel(example_window, "Junctions").junctions
    known = rows(page.table).filter("accepted", pl.col("class") == "known")
    lines = (
        f"{contig}\t{start + 2}\t{end}\t1\t1\t0\t5\t0\t20\n"
        for contig, start, end in known[:5]["contig", "start", "end"].rows()
    )
    (tmp_path / "SJ.out.tab").write_text("".join(lines))
    card = turn_to(example_window, page.details, "Overlap")
    answer_file_dialog(monkeypatch, tmp_path / "SJ.out.tab")
    click(card.add_button)
    settle(example_window)
    assert card.figure.numbers["junctions"][-1] == 0
    card.tolerance.setValue(2)
    settle(example_window)
    assert card.figure.numbers["junctions"][-1] == 5 and "within 2 bases" in card.title.text()
    click_at(example_window, card, 0, 0)
    assert rows(page.table)["start"].to_list() == known["start"][:5].to_list()
    card.tolerance.setValue(1)  # the table follows the diagram
    settle(example_window)
    assert page.table.model.rowCount() == 0
    card.tolerance.setValue(2)

    answer_file_dialog(monkeypatch, shutil.copy(tmp_path / "SJ.out.tab", tmp_path / "later.tab"))
    click(card.add_button)
    settle(example_window)
    assert card.lists.currentText() == "later.tab"
    QTest.keyClick(card.lists, Qt.Key.Key_Down)
    turn_to(example_window, page.details, "Browser")
    example_window.close()
    page = make_window(Project(example_window.workspace.project.path)).panels.current.junctions
    assert page.overlap.lists.currentText() == "SJ.out.tab"
    assert rows(page.table)["start"].to_list() == known["start"][:5].to_list()


def test_an_est_confirms_its_junction(example_window, panel, make_window, monkeypatch, tmp_path):
    page, genome, junction = panel.junctions, example_window.workspace.placing.genome, panel.table.current
    contig, start, end = junction["contig"], junction["start"] - 1, junction["end"]
    (tmp_path / "ests.fa").write_text(
        f">e\n{genome.sequence(contig, start - 40, start)}{genome.sequence(contig, end, end + 40)}\n"
    )
    turn_to(example_window, page.details, "Summary")
    answer_file_dialog(monkeypatch, tmp_path / "ests.fa")
    click(page.confirm_button)
    settle(example_window)
    assert rows(page.table)["confirmed"].arg_true().to_list() == [0]

    example_window.close()
    (tmp_path / "ests.fa").unlink()
    with closing(Project(example_window.workspace.project.path)) as project:
        copy = finish(project.copy_to(tmp_path / "Copy"))
    shown = rows(make_window(Project(copy)).panels.current.table)
    assert shown["confirmed"].arg_true().to_list() == [0] and set(shown["confirmed_by"]) == {"ests.fa"}


def test_each_sample_has_a_column_of_its_reads(make_window, spliced, tmp_path):
    window = make_window(Project(shutil.copytree(spliced.folder.parents[1], tmp_path / "Study")))
    open_panel(window, "Junctions")
    table = window.panels.current.junctions.table
    titles = [each.title for each in table.model.columns if each.name not in table.view.hidden_columns]
    assert titles[-6:] == ["Reasons", *spliced.sample_names]
    shown, expected = rows(table).filter("accepted").sort("start", "end"), spliced.junctions()
    assert shown.select("^reads_.*$").equals(expected.select("^reads_.*$"))
