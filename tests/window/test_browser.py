"""What a click, a key or a search does in the browser, in each panel that has one."""

import polars as pl
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from flatengine.figures.browser.figure import numbers_of
from flatengine.genome.locus import Locus
from flatresources.example import virus
from tests.window.browsing import at_rest, click_in, drag_by, point_in
from tests.window.driving import click, export, open_panel, press, search, settle
from tests.window.pointing import turn_to

RUN = Locus(virus.CONTIG, 2_701, 2_706)  # of the true indel


def choose_at(window, card, position, words):
    """From the menu of a right click."""
    at_rest(window, card)
    card.view.customContextMenuRequested.emit(point_in(card, "depth", position))
    menu = next(each for each in card.findChildren(QMenu) if each.isVisible())
    next(action for action in menu.actions() if action.text().startswith(words)).trigger()
    menu.close()
    return at_rest(window, card)


def click_read(window, card):
    """The one in the top row, in the middle of the view."""
    at_rest(window, card)
    _, top, _ = next(band for band in card.view.bands() if band[0].name == "reads")
    width = card.view.viewport().width()
    points = (QPoint(x, top + y) for y in (6, 26) for x in range(width // 2, width, 9))  # 26 is under a group's title
    point = next(filter(card.view.pointed, points))
    read = card.view.pointed(point).row
    QTest.mouseClick(card.view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    settle(window)
    return read


def go_back(window):
    click(window.top.back)
    settle(window)


def faint_insertions(picture, position):
    edits = pl.concat(picture.lines.values())["edits"].explode().struct.unnest()
    return set(edits.filter(kind="insertion", position=position, length=1)["miscall"])


def test_a_called_indel_is_drawn_as_real_until_it_is_rejected(virus_window):
    panel = open_panel(virus_window, "Variants")
    browser = panel.evidence.browser
    for position, is_faint in ((virus.MISCALL[0], True), (virus.TRUE_INDEL[0], False)):
        search(virus_window, f"virus:{position}")
        assert faint_insertions(at_rest(virus_window, browser), position + 1) == {is_faint}
    press(virus_window, "R")
    assert faint_insertions(at_rest(virus_window, browser), RUN.start) == {True}


def test_a_gene_is_framed_among_its_variants(virus_window):
    panel = open_panel(virus_window, "Variants")
    search(virus_window, "rep")
    browser, gene = panel.evidence.browser, panel.target.locus
    assert browser.locus.holds(gene) and browser.locus.end < 2_000 and panel.table.model.rowCount() == 4
    click_in(virus_window, browser, "variants", virus.MINORITY[0])
    assert panel.table.current["position"] == virus.MINORITY[0] and at_rest(virus_window, browser).frame.has_letters


def test_from_a_whole_contig_down_to_a_site_and_a_read(virus_window, monkeypatch, tmp_path):
    window, panel = virus_window, open_panel(virus_window, "Coverage")
    browser, evidence = panel.browser, panel.evidence
    assert panel.table.count.text() == "1 contig" and browser.height() > 2 * panel.table.height()
    assert choose_at(window, browser, 2_703, "Zoom to the Bases").frame.has_letters and browser.locus.holds(RUN)
    lines = choose_at(window, browser, 2_703, "Group Reads by Indels in This A×6").lines[""]
    assert lines["allele"].drop_nulls().unique(maintain_order=True).to_list()[0] == "insertion"
    assert "Insertion of 1 at 2,701" in export(window, monkeypatch, "Figure: virus", tmp_path / "view.svg").read_text()

    click_in(window, browser, "sequence", 2_704)
    assert evidence.site.isVisible() and (evidence.site.locus, evidence.site.shown.answer.word) == (RUN, "Real")
    read = click_read(window, browser)
    name = window.workspace.matching.run.read_name(read["read_id"])
    assert evidence.flowgram.isVisible() and evidence.flowgram.title.text().startswith(name)
    turn_to(window, evidence.pages, "Browser")

    view = at_rest(window, browser).frame.view
    click_in(window, browser, "variants", 2_703)
    assert window.panels.name == "Variants" and window.panels.current.table.current["position"] == virus.TRUE_INDEL[0]
    go_back(window)
    assert window.panels.current is panel and browser.locus == view
    search(window, "100")
    assert window.panels.current is panel and at_rest(window, browser).frame.view == Locus("virus", 80, 120)


def test_the_ruler_and_the_keys_move_the_view(virus_window):
    browser = open_panel(virus_window, "Coverage").browser
    at_rest(virus_window, browser)
    start = point_in(browser, "ruler", 1_000, 20)
    marked = drag_by(virus_window, browser, start, point_in(browser, "ruler", 1_200).x() - start.x()).frame.view
    assert abs(marked.start - 1_000) < 4 and abs(marked.end - 1_200) < 4
    browser.view.setFocus()
    press(virus_window, "Right")
    assert abs(at_rest(virus_window, browser).frame.view.start - marked.start - 20) < 2
    press(virus_window, *"-----")
    assert at_rest(virus_window, browser).frame.view == Locus("virus", 1, 3_000)


def test_from_far_out_a_click_near_a_peak_zooms_to_it(matched_window):
    window, panel = matched_window, open_panel(matched_window, "Hits")
    contig = panel.table.current["contig"]
    search(window, contig)
    browser = panel.evidence.locus
    deepest = numbers_of(at_rest(window, browser)).sort(pl.col("plus") + pl.col("minus")).row(-1, named=True)
    click_in(window, browser, "depth", deepest["start"] + 2 / browser.picture.frame.base_width)
    assert at_rest(window, browser).lines and browser.locus.holds(Locus(contig, deepest["start"], deepest["end"]))


def test_a_small_rna_opens_its_flowgram_and_its_site(matched_window):
    window, panel = matched_window, open_panel(matched_window, "Hits")
    turn_to(window, panel.pages, "By locus")
    read, view = click_read(window, panel.cluster), panel.cluster.locus
    assert panel.table.current["read_id"] == read["read_id"] and panel.evidence.flowgram.isVisible()
    go_back(window)
    click_in(window, panel.cluster, "sequence", read["start"] + 10)
    assert panel.evidence.site.isVisible() and panel.evidence.site.question.site.depth >= read["count"]
    assert panel.evidence.locus.isVisible() and panel.evidence.locus.locus == view


def test_a_read_across_both_ends_opens_its_candidates(example_window):
    window, panel = example_window, open_panel(example_window, "Junctions")
    search(window, "AT1G29350")
    page, junction = panel.junctions, panel.table.current
    browser = turn_to(window, page.details, "Both ends")
    assert at_rest(window, browser).frame.has_letters and browser.title.text().startswith("Both ends")
    read = click_read(window, browser)
    assert read["start"] < junction["start"] and read["end"] > junction["end"]
    name = window.workspace.placing.run.read_name(read["read_id"])
    assert panel.multireads.candidates.isVisible() and panel.multireads.candidates.title.text().startswith(name)
    go_back(window)
    assert browser.isVisible() and browser.focus.ends and page.table.current == junction
