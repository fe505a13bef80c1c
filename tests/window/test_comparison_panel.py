import shutil

import polars as pl
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QSpinBox

import flatengine
from flatengine.figures.description import Points, Texts
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatresources import example
from tests.experiments import TWINS
from tests.window.driving import answer_file_dialog, click, dialog, drop, export, open_panel, press, search, settle
from tests.window.pointing import click_at, click_cell, turn_to


@pytest.fixture
def open_run(make_window, tmp_path):
    def opened(run):
        window = make_window(Project(shutil.copytree(run.folder.parent.parent, tmp_path / "study.run")))
        return window, open_panel(window, "Compare")

    return opened


def show(window, name):
    click(window.panels.current.switch.buttons[name])
    settle(window)
    return window.panels.current.page


def pick(window, box, text):
    box.setCurrentIndex(box.findText(text))
    box.activated.emit(box.currentIndex())
    settle(window)


def choose(window, menu, *path):
    menu.aboutToShow.emit()
    for text in path:
        action = next(each for each in menu.actions() if each.text().startswith(text))
        menu = action.menu()
    action.trigger()
    if popup := QApplication.activePopupWidget():
        popup.close()
    settle(window)


def plots(card):
    return [(track, corner) for track, corner in card.view.bands() if track.name == "plot"]


def click_mark(card, corner, mark, number=0):
    x, y = (round(float(side[number])) for side in (mark.x, mark.y))
    QTest.mouseClick(card.view.viewport(), Qt.MouseButton.LeftButton, pos=corner + QPoint(x, y))
    return next(menu for menu in card.findChildren(QMenu) if menu.isVisible())


def test_twelve_dropped_files_become_a_figure_in_few_clicks(window, monkeypatch, tmp_path):
    """The groups' names are guessed; the controls come last among the files."""
    (reads := tmp_path / "reads").mkdir()
    for path in (path for mates in example.SAMPLE_READS.values() for path in mates):
        shutil.copyfile(path, reads / path.name.removeprefix("simulated_").replace("control", "wt"))
    clicks, mouse_click = [], QTest.mouseClick
    monkeypatch.setattr(QTest, "mouseClick", lambda *how, **where: (clicks.append(how), mouse_click(*how, **where)))
    files = sorted(reads.iterdir())
    assert len(files) == 12 and not window.top.tabs["Compare"].isVisible()
    drop(window, *files, example.GENOME, example.ANNOTATION)
    card = window.panels.current.cards[Kind.PLACE]
    assert "heat (3), wt (3)" in card.samples.guess.text()
    click(card.samples.guess)
    settle(window)
    assert not card.samples.guess.isVisible()
    click(card.start)
    settle(window)
    panel = window.panels.current
    assert window.panels.name == "Compare" and panel.summary.text().startswith("1 of ")
    event = panel.table.current
    assert (event["gene_name"], event["event"]) == (example.SKIPPING_GENE, "skipped exon")
    assert (
        event["psi_wt"] - event["psi_heat"] == pytest.approx(-event["delta_psi"], abs=1e-3)
        and event["delta_psi"] < -0.4
    )
    answer_file_dialog(monkeypatch, figure := tmp_path / "event.svg")
    click(panel.events.sashimi.save_button)
    settle(window)
    assert len(clicks) + 1 == 4  # with the file dialog's own button
    assert all(f">{name}<" in figure.read_text("utf-8") for name in ("wt_1", "heat_3", "CIPK9: skipped exon"))


def test_events_take_verdicts_and_follow_a_rejected_junction(example_window, make_window):
    window, panel = example_window, open_panel(example_window, "Compare")
    card, top, count = panel.events.sashimi, panel.table.current, panel.table.model.rowCount()
    assert len(plots(card)) == 6
    press(window, "A")
    assert card.evidence.event["event_id"] == panel.table.current["event_id"] != top["event_id"]
    press(window, "R", "Ctrl+Z", "Up")
    assert panel.table.current["verdict"] == "accepted" and panel.table.model.row(1)["verdict"] is None

    track, corner = plots(card)[0]
    labels = [mark for mark in track.marks if isinstance(mark, Texts) and mark.backed and mark.texts]
    skipping = max(labels, key=lambda label: label.y[0])
    choose(window, click_mark(card, corner, skipping), "Reject this junction")
    assert top["event_id"] not in panel.table.model.rows.frame["event_id"] and panel.summary.text().startswith("0 of")
    press(window, "Ctrl+Z")
    assert panel.table.model.rowCount() == count

    panel.events.select(top["event_id"])
    settle(window)
    track, corner = plots(card)[0]
    dot = next(mark for mark in track.marks if isinstance(mark, Points))
    choose(window, click_mark(card, corner, dot), "Leave out control_1")
    assert len(plots(card)) == 5 and panel.notes.text() == "Left out: control_1."
    click(panel.contrast.swap)
    settle(window)
    assert panel.table.current["event_id"] == top["event_id"] and panel.table.current["delta_psi"] > 0.4
    window.close()
    again = make_window(Project(window.workspace.project.path)).panels.current
    assert again.run.design().contrast == ("heat", "control") and again.run.left_out == ["control_1"]
    assert again.table.current["verdict"] == "accepted"


def test_the_figure_has_the_chosen_plots_transcripts_and_size(example_window, monkeypatch, tmp_path):
    window, card = example_window, open_panel(example_window, "Compare").events.sashimi
    choose(window, card.menu, "Each group")
    choose(window, card.menu, "Transcripts", "All")
    choose(window, card.menu, "Transcripts", dropped := card.evidence.transcripts["transcript_name"][0])
    choose(window, card.menu, "Size on paper", "Another size")
    for box, size in zip(dialog(window).findChildren(QSpinBox), (127, 254), strict=True):
        box.setValue(size)
    dialog(window).accept()
    text = export(window, monkeypatch, "Figure: CIPK9", tmp_path / "event.svg").read_text("utf-8")
    assert 'width="359.' in text and 'height="720' in text and ">heat (n = 3)<" in text and ">heat_2<" in text
    assert [name for name in card.evidence.transcripts["transcript_name"] if name not in text] == [dropped]
    click(card.browse)
    settle(window)
    assert window.panels.name == "Junctions" and window.panels.current.table.model.rowCount() >= 3


def test_a_finished_run_takes_other_groups(example_window, monkeypatch, tmp_path):
    window, card = example_window, example_window.panels.current.cards[Kind.PLACE]
    assert not card.relabel.isVisible()
    for row, group in ((2, "heat"), (5, "control")):
        card.samples.view.rows.typed.emit(row, 1, group)
    settle(window)
    assert not card.outdated.isVisible()
    click(card.relabel)
    settle(window)
    panel = window.panels.current
    assert panel.run.design().members("control") == ["control_1", "control_2", "heat_3"]
    assert panel.summary.text().startswith("0 of") and panel.concerns.isVisible()
    checks = export(window, monkeypatch, "Checks of the samples", tmp_path / "checks.tsv")
    assert pl.read_csv(checks, separator="\t")["group"][2] == "heat"
    press(window, "Ctrl+Z")
    assert panel.summary.text().startswith("1 of") and not panel.concerns.isVisible()
    assert open_panel(window, "Data") and card.relabel.isVisible()


def test_another_contrast_is_chosen_and_undone(open_run, spliced):
    window, panel = open_run(spliced)
    pick(window, panel.contrast.treated, "heat")
    assert panel.summary.text().startswith("0 of") and "heat has one sample" in panel.notes.text()
    pick(window, panel.contrast.control, "heat")
    assert panel.run.design().contrast == ("heat", "control")
    press(window, "Ctrl+Z", "Ctrl+Z")
    assert panel.contrast.treated.currentText() == "cold" and panel.table.current["q_value"] < 0.01
    samples = show(window, "Samples")
    for row in (0, 2):
        click_cell(window, samples.table.view, row)
        press(window, "L")
    assert samples.toggle.text() == "Use again" and samples.table.current["check"] == "left out"
    assert show(window, "Splicing").table.current["q_value"] is None and "no p- or q-values" in panel.notes.text()
    assert show(window, "Genes").table.empty.title.text() == "No genes to count"


def test_genes_and_their_figures_are_linked(open_run, placed_groups, monkeypatch, tmp_path):
    window, panel = open_run(placed_groups)
    assert panel.table.empty.title.text() == "No events"
    page = show(window, "Genes")
    assert panel.summary.text().startswith("1 up and 1 down")
    first, second = (page.table.model.row(row)["id"] for row in (0, 1))
    for name, wanted in (("Volcano", second), ("MA plot", first), ("Heat map", second)):
        card = turn_to(window, page.figures, name)
        spot = card.linked.spots.filter(key=wanted).row(0, named=True)
        click_at(window, card, spot["x"] or 0, spot["y"])
        assert page.selected == wanted
    assert turn_to(window, page.figures, "Counts").figure.title == f"{second} in each sample"
    search(window, TWINS[0])
    twin = page.table.current
    assert page.table.model.rowCount() == 1 and (twin["shared_with"], twin["multiread_share"]) == (TWINS[1], 1)
    assert twin["control mean TPM"] == pytest.approx(sum(twin[f"control{n} TPM"] for n in (1, 2, 3)) / 3, abs=0.01)
    table = pl.read_csv(export(window, monkeypatch, "Changes in expression", tmp_path / "one.tsv"), separator="\t")
    assert table["id"].to_list() == [TWINS[0]]
    spot = turn_to(window, page.figures, "Volcano").linked.spots.filter(key=first).row(0, named=True)
    click_at(window, page.card, spot["x"], spot["y"])
    assert page.selected == first and page.table.model.rowCount() == 63


def test_a_small_rna_library_that_stands_out_is_left_out_with_a_click(open_run, matched_groups, tmp_path):
    folder = shutil.copytree(matched_groups.settings.genome.parent, tmp_path / "inputs")
    (folder / "treated2.fa").write_text("".join((folder / "treated2.fa").read_text().splitlines(True)[4:8]))
    window, panel = open_run(
        flatengine.match(folder / "genome.fa", samples=folder / "samples.tsv", out=folder / "a.run")
    )
    assert [name for name, each in panel.switch.buttons.items() if each.isVisible()] == ["Samples", "Small RNAs"]
    click(panel.concerns.buttons["Leave out treated2"])
    settle(window)
    assert not panel.concerns.isVisible() and panel.summary.text().startswith("1 up and 1 down")
    pick(window, panel.genes.units, "By sequence")
    sequence = panel.table.current["id"]
    page = show(window, "Samples")
    spot = page.pca.linked.spots.filter(key="treated3").row(0, named=True)
    click_at(window, page.pca, spot["x"], spot["y"])
    assert page.selected.startswith("treated") and turn_to(window, page.figures, "Lengths").figure
    show(window, "Small RNAs").table.activated.emit(panel.table.current)
    settle(window)
    assert window.panels.current.table.current["matched"] == sequence


def test_a_single_sample_has_gene_counts_and_no_comparison(make_window, tmp_path):
    run = flatengine.place(
        example.GENOME, *example.RNA_SEQ_READS, annotation=example.ANNOTATION, out=tmp_path / "a.run"
    )
    window = make_window(Project(tmp_path / "a.run"))
    genes = turn_to(window, open_panel(window, "Junctions").pages, "Genes")
    assert not window.top.tabs["Compare"].isVisible()
    assert genes.current["total"] == round(run.counts()["reads"].max()) and "TPM" in [
        c.title for c in genes.model.columns
    ]
    search(window, "AT1G29350")
    assert genes.model.rowCount() == 1 and genes.current["shared_with"] == "AT1G29370"
    genes.activated.emit(genes.current)
    settle(window)
    assert window.panels.current.table.current["gene_name"] == "AT1G29350"
