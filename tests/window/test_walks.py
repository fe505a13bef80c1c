"""From an empty window to an exported file."""

import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

from flatengine.core.jobs import Progress
from flatengine.project.planning import plans
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatgui.application import open_window
from flatgui.workspace.preferences import recent_projects
from flatresources import example
from tests.window.driving import (
    answer_file_dialog,
    click,
    drop,
    export,
    open_panel,
    press,
    search,
    settle,
    type_text,
    wait_until,
)
from tests.window.pointing import turn_to


def verdicts(table, rows=4):
    return [table.model.row(place)["verdict"] for place in range(rows)]


def run(window, kind):
    click(open_panel(window, "Data").cards[kind].start)
    settle(window)
    return window.panels.current.table


def all_hits(window):
    return turn_to(window, window.panels.current.pages, "All hits")


def test_matching(window, make_window, monkeypatch, tmp_path):
    drop(window, example.SMALL_RNA_READS, example.GENOME, example.ANNOTATION)
    table = run(window, Kind.MATCH)
    assert window.panels.name == "Hits" and table.current["risk"] > 0.1
    table, shown = all_hits(window), window.workspace.matching.run.summary.hits
    assert table.count.text() == f"{shown:,} hits"

    press(window, "A", "R", "U", "A", "Ctrl+Z")
    assert verdicts(table) == ["accepted", "rejected", "unsure", None]
    assert table.review_bar.left.text() == f"{shown - 3:,} left"
    press(window, "B", "N")
    type_text(window, "a rare =1+1")  # its letters are no verdicts
    assert (table.current["note"], table.current["verdict"]) == ("a rare =1+1", "unsure")

    table = run(window, Kind.MATCH)
    assert verdicts(table) == ["accepted", "rejected", "unsure", None]
    press(window, "F")
    unnamed = window.workspace.project.path
    answer_file_dialog(monkeypatch, tmp_path / "Small RNA")
    press(window, "Ctrl+S")
    assert window.workspace.project.name == "Small RNA" and not unnamed.exists()
    window.close()

    window = make_window(Project(next(iter(recent_projects()))))
    assert window.panels.name == "Hits" and window.panels.current.table.view.currentIndex().row() == 1
    rows = pl.read_csv(export(window, monkeypatch, "Hits", tmp_path / "hits.tsv"), separator="\t")
    assert rows.height == shown and rows["verdict"].drop_nulls().to_list() == ["accepted", "rejected", "unsure"]
    assert rows["note"].drop_nulls().item().endswith("a rare =1+1")
    assert len(export(window, monkeypatch, "Hits", tmp_path / "hits.bed").read_text().splitlines()) == shown - 1
    assert "<svg" in export(window, monkeypatch, "Report", tmp_path / "report.html").read_text()


def test_placing(window, make_window, monkeypatch, tmp_path):
    answer_file_dialog(monkeypatch, example.GENOME)
    click(window.panels.current.welcome.choose)
    drop(window, *example.RNA_SEQ_READS, example.ANNOTATION)
    table = run(window, Kind.PLACE)
    assert window.panels.name == "Junctions"
    rejected = table.current
    press(window, "R", "R", "Ctrl+Z")
    search(window, rejected["gene"].lower())
    assert 0 < table.model.rowCount() < table.model.rows.frame.height
    press(window, "Alt+Left")
    assert table.model.rowCount() == table.model.rows.frame.height
    path = window.workspace.project.path
    window.close()

    window = make_window(Project(path))
    rows = pl.read_csv(export(window, monkeypatch, "Junctions", tmp_path / "junctions.csv"))
    assert rows.filter(verdict="rejected").select("contig", "start").rows() == [(rejected["contig"], rejected["start"])]
    assert "a false discovery rate of" in export(window, monkeypatch, "Report", tmp_path / "report.html").read_text()
    export(window, monkeypatch, "Placed reads", tmp_path / "placed.bam")
    assert (tmp_path / "placed.bam.bai").exists() and not window.problems.isVisible()


def test_the_example_runs_both_jobs_and_lands_on_the_hits_to_review(make_window, monkeypatch):
    window = make_window()
    click(window.panels.current.welcome.example)
    settle(window)
    assert window.workspace.placing and window.panels.name == "Hits"
    assert window.panels.current.table.current["read"] == window.workspace.matching.run.to_review()["read"][0]
    path = window.workspace.project.path
    window.close()
    assert not path.exists() and not recent_projects()  # nothing was done in it


def _endless(folder=None):
    if folder:
        (folder / "half").write_text("written")
    while True:
        yield Progress("Working", 0.5)
        time.sleep(0.001)


def test_cancel_and_quit_keep_the_earlier_run(matched_window, monkeypatch):
    window = matched_window
    monkeypatch.setattr(plans.Plan, "job", lambda plan, workers, folder: _endless(folder))
    card, runs = window.panels.current.cards[Kind.MATCH], window.workspace.project.runs
    before = list(runs.folder.iterdir())
    for stop in (lambda: (click(card.progress.cancel), settle(window)), window.close):
        click(card.start)
        wait_until(lambda: card.progress.status.text().startswith("Working"))
        assert not card.start.isEnabled()
        stop()
        assert list(runs.folder.iterdir()) == before and not window.problems.isVisible()


def test_closing_asks_before_it_cancels_an_export(matched_window, monkeypatch):
    window = matched_window
    window.workspace.jobs.start("Exporting", lambda _: _endless()).awaited = True
    for answer in (QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        assert window.close() == (answer == QMessageBox.StandardButton.Yes)


def review_until_killed():
    """Runs in a process of its own."""
    from flatgui.application import start_application

    application = start_application()
    window = open_window(sys.argv[1:])
    settle(window)
    open_panel(window, "Hits")
    press(window, "A", "R")
    QTimer.singleShot(0, lambda: print("reviewed", flush=True))
    application.exec()


def test_a_killed_process_loses_no_verdict(matched_window, make_window):
    path = matched_window.workspace.project.path
    matched_window.close()
    program = (
        "from flatgui.workspace import compiling; compiling.is_compiled = lambda kind: True;"
        "from tests.window.test_walks import review_until_killed; review_until_killed()"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE, env=environment) as child:
        said = child.stdout.readline()
        child.kill()
    assert said.strip() == b"reviewed"
    window = make_window(Project(path))
    assert not window.workspace.project.read_only_reason
    assert verdicts(open_panel(window, "Hits").table, 3) == ["accepted", "rejected", None]
