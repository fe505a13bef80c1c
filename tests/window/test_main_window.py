import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

from flatengine.project.planning import plans
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.verdicts import HITS
from flatgui.shell.help import manual_pages
from flatgui.widgets.theme import is_dark
from flatresources import example
from tests.window.driving import answer_file_dialog, click, dialog, drop, export, open_panel, press, search, settle
from tests.window.pointing import turn_to


def test_one_box_finds_loci_genes_reads_and_sequences(matched_window):
    window = matched_window
    table = turn_to(window, open_panel(window, "Hits").pages, "All hits")
    hit, at_first = table.current, table.count.text()
    locus = f"{hit['contig'].upper()}:{hit['start']:,}-{hit['end']:,}"
    for text, column in {locus: "contig", hit["gene"]: "gene", hit["read"]: "read"}.items():
        search(window, text)
        assert set(table.export("").rows().collect()[column]) == {hit[column]}
    search(window, hit["matched"].replace("T", "u"))
    assert hit["matched"] in table.current["matched"]
    found = table.count.text()
    search(window, "<b>nothing</b>")
    assert "“<b>nothing</b>”" in window.problems.text.text() and table.count.text() == found
    for _ in range(4):
        click(window.top.back)
    settle(window)
    assert table.count.text() == at_first
    for _ in range(4):
        click(window.top.forward)
    settle(window)
    assert table.count.text() == found and not window.top.forward.isEnabled()


def test_a_project_that_is_open_twice_is_read_only_until_saved_anew(matched_window, make_window, monkeypatch, tmp_path):
    second = make_window(Project(matched_window.workspace.project.path))
    open_panel(second, "Hits")
    press(second, "A")
    assert "cannot be changed" in second.problems.text.text() and second.workspace.verdicts.frames[HITS].is_empty()
    answer_file_dialog(monkeypatch, tmp_path / "Mine")
    press(second, "Ctrl+S", "Ctrl+3", "A")
    assert second.workspace.verdicts.frames[HITS].height and matched_window.workspace.project.path.exists()


def test_a_damaged_project_is_refused_and_the_open_one_stays(matched_window, tmp_path):
    (damaged := tmp_path / "Other.flatgui").write_text("?" * 500)
    drop(matched_window, damaged)
    assert "damaged" in matched_window.problems.text.text() and matched_window.workspace.matching


def test_an_export_gets_the_ending_of_its_format(matched_window, monkeypatch, tmp_path):
    export(matched_window, monkeypatch, "Where reads went", tmp_path / "counts.v2", "csv")
    assert (tmp_path / "counts.v2.csv").read_text(encoding="utf-8-sig").startswith("library,")


def test_an_export_cannot_replace_an_input(window, monkeypatch, tmp_path):
    (reads := tmp_path / "reads.tsv").write_text(example.PAPER_FLOWGRAM)
    drop(window, reads, example.GENOME)
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    open_panel(window, "Data")
    assert export(window, monkeypatch, "Where reads went", reads).read_text() == example.PAPER_FLOWGRAM
    assert "is an input" in window.problems.text.text()


@pytest.mark.parametrize(
    ("error", "message"),
    [(MemoryError(), "ran out of memory"), (OSError(28, "No space left on device"), "no space left")],
)
def test_a_run_that_lacks_room_says_so(matched_window, monkeypatch, caplog, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(plans.Plan, "job", fail)
    caplog.set_level("INFO", "flatgui")
    click(matched_window.panels.current.cards[Kind.MATCH].start)
    settle(matched_window)
    assert message in matched_window.problems.text.text() and len(matched_window.workspace.project.runs.all()) == 1
    assert all(words in caplog.text for words in ("Matching: started", "Matching: failed", "Traceback"))


def test_an_unexpected_error_offers_its_log_and_work_goes_on(matched_window, monkeypatch):
    window = matched_window
    monkeypatch.setattr(plans.Plan, "job", lambda *_: 1 / 0)
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    click(dialog(window).copy)
    assert "ZeroDivisionError" in QApplication.clipboard().text() and window.crashes.pop()
    dialog(window).accept()
    open_panel(window, "Hits")
    press(window, "A")
    assert window.workspace.verdicts.frames[HITS].height


def test_the_manual_opens_offline(window):
    press(window, "F1")
    manual = dialog(window)
    assert manual.contents.count() == len(manual_pages()) > 1
    assert manual.contents.currentItem().text() in manual.page.toPlainText()


def test_the_look_can_be_changed(window):
    for look in ("Dark", "Light"):
        next(action for action in window.findChildren(QAction) if action.text() == look).trigger()
        assert is_dark() == (look == "Dark") == (window.grab().toImage().pixelColor(3, 300).lightness() < 128)
