"""The sample table in the Data panel."""

from dataclasses import replace

import numpy as np
import xlsxwriter
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QMessageBox

from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.project.planning.command_lines import command_line
from flatengine.project.planning.plans import Plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from flatgui.panels.data.sample_rows import BATCH, GROUP, NAME
from flatresources import example
from tests.read_files import write_reads
from tests.window.driving import click, dialog, drop, export, open_panel, press, search, settle, type_text


def samples_of(window, kind):
    return window.panels.current.cards[kind].samples


def cells(view):
    return [[view.rows.index(row, n).data().strip() for n in range(4)] for row in range(view.rows.rowCount())]


def click_cell(view, row, column=NAME, keys=Qt.KeyboardModifier.NoModifier):
    view.scrollTo(index := view.rows.index(row, column))
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, keys, view.visualRect(index).center())


def retype(window, view, row, column, text):
    """The first letter opens the cell."""
    press(window)  # without a display, a dialog that closes leaves no window active
    click_cell(view, row, column)
    QTest.keyClick(view, text[0])
    type_text(window, text[1:])


def choose(window, view, text, *rows):
    for row in rows:
        click_cell(view, row, keys=Qt.KeyboardModifier(Qt.KeyboardModifier.ControlModifier.value * (row != rows[0])))
    view.menu.aboutToShow.emit()
    (action,) = (each for each in view.menu.actions() if each.text().startswith(text))
    assert action.isEnabled()
    action.trigger()
    settle(window)


def answer(window, text):
    dialog(window).setTextValue(text)
    dialog(window).accept()
    settle(window)


def write_pairs(folder, *names):
    return [write_reads(folder / f"{name}_R{mate}.fq", run, mate) for run, name in enumerate(names) for mate in (1, 2)]


def test_the_table_is_edited_and_kept(window, make_window, tmp_path):
    drop(window, *write_pairs(tmp_path, "a_L001", "a_L002", "b"))
    samples = samples_of(window, Kind.PLACE)
    view = samples.view
    assert [row[0] for row in cells(view)] == ["a", "lane 2", "b"] and "a: pooled as lanes" in samples.notes.text()
    assert not samples_of(window, Kind.MATCH).isVisible()
    retype(window, view, 0, NAME, "root <b>")  # R would otherwise give a verdict
    choose(window, view, "Set the group", 0, 2)
    answer(window, "control")
    retype(window, view, 2, BATCH, "7")
    choose(window, view, "Move the files", 1)
    answer(window, "b")
    choose(window, view, "Unpair", 0)
    assert [row[0] for row in cells(view)] == ["a_L001_R1", "a_L001_R2", "b", "lane 2"]
    choose(window, view, "Pair as mates", 0, 1)
    retype(window, view, 0, NAME, "root <b>")
    expected = [
        ["root <b>", "control", "–", "a_L001_R1.fq + a_L001_R2.fq"],
        ["b", "control", "7", "a_L002_R1.fq + a_L002_R2.fq"],
        ["lane 2", "", "", "b_R1.fq + b_R2.fq"],
    ]
    assert cells(view) == expected and not samples.notes.text().count("pooled")
    path = window.workspace.project.path
    window.close()
    assert cells(samples_of(make_window(Project(path)), Kind.PLACE).view) == expected


def test_a_name_that_is_taken_pools_only_on_a_yes(window, tmp_path):
    drop(window, *write_pairs(tmp_path, "a", "b"))
    view = samples_of(window, Kind.PLACE).view
    for button, names in (
        (QMessageBox.StandardButton.Cancel, ["a", "b"]),
        (QMessageBox.StandardButton.Yes, ["a", "lane 2"]),
    ):
        retype(window, view, 1, NAME, "a")
        click(dialog(window).button(button))
        settle(window)
        assert [row[0] for row in cells(view)] == names


def test_a_workbook_fills_the_table_and_many_samples_have_a_page(window, tmp_path, monkeypatch):
    files = write_pairs(tmp_path / "fastq", *(f"s{number}" for number in range(12)))
    with xlsxwriter.Workbook(tmp_path / "study.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 0, ["Sample", "Batch", "Reads", "Mates"])
        for number in range(12):
            paths = (f"fastq/{path.name}" for path in files[2 * number : 2 * number + 2])
            sheet.write_row(number + 2, 0, [f"{'wt' if number % 2 else 'ko'} {number}", 1 + number // 6, *paths])
    (tmp_path / "groups.csv").write_text("sample;group\nko 0;mutant\nko 99;mutant\n")
    drop(window, tmp_path / "groups.csv", tmp_path / "study.xlsx")
    samples = samples_of(window, Kind.PLACE)
    assert cells(samples.view)[0] == ["ko 0", "mutant", "1", "s0_R1.fq + s0_R2.fq"]
    assert "groups.csv names samples that are not here: ko 99." in samples.notes.text()

    click(samples.show_all)
    page = window.panels.current.sample_pages[Kind.PLACE]
    QTest.keyClicks(page.filter, "WT")
    click_cell(page.view, 0, GROUP)
    press(window, "Ctrl+A", "F2")
    type_text(window, "wild type")
    assert page.isVisible() and page.summary.text() == "Groups: mutant (1), wild type (6) · 2 batches"
    lines = export(window, monkeypatch, "Samples to place", tmp_path / "samples.tsv").read_text().splitlines()
    assert len(lines) == 13 and lines[2].split("\t") == ["wt 1", "wild type", "1", str(files[2]), str(files[3])]


def test_barcodes_that_are_found_can_be_named(window, tmp_path):
    contigs = {"chr1": random_bases(30_000, np.random.default_rng(3))}
    (tmp_path / "genome.fa").write_text(f">chr1\n{contigs['chr1']}\n")
    layout = replace(SMALL_RNA_LAYOUT, barcodes=tuple(BARCODE_LISTS["MID"][:2]))
    write_sff(tmp_path / "run.sff", simulate_flows(draw_inserts(contigs, 300), layout, flows=200, noise=0.5).reads)
    drop(window, tmp_path / "genome.fa", tmp_path / "run.sff")
    card = window.panels.current.cards[Kind.MATCH]
    assert cells(card.samples.view)[1] == ["run.MID2", "–", "–", "run.sff, barcode MID2"]
    click(card.start)
    settle(window)
    judged = window.panels.current.table.current
    press(window, "A")
    open_panel(window, "Data")
    facts = [text.text() for text in card.fates.findChildren(QLabel) if text.isVisible()]
    assert not card.outdated.isVisible() and facts[facts.index("5′ adapter") + 1].startswith(layout.adapter5)
    for row, name in enumerate(("leaf", "root")):
        retype(window, card.samples.view, row, NAME, name)
    click(card.start)
    settle(window)
    assert [each.name for each in window.workspace.matching.run.summary.libraries] == ["leaf", "root"]
    search(window, judged["read"])
    now = window.panels.current.table.current
    assert (now["library"], now["verdict"]) == ("leaf" if judged["library"] == "run.MID1" else "root", "accepted")


def test_a_renamed_sample_keeps_its_verdicts_in_each_run(matched_window):
    window, card = matched_window, matched_window.panels.current.cards[Kind.MATCH]

    def verdict():
        search(window, example.PAPER_READ)
        row = window.panels.current.table.current
        open_panel(window, "Data")
        return row["library"], row["verdict"]

    search(window, example.PAPER_READ)
    press(window, "Ctrl+A", "U")
    name, _ = verdict()
    retype(window, card.samples.view, 0, NAME, "leaf")
    assert card.outdated.isVisible() and verdict() == (name, "unsure")
    click(card.start)
    settle(window)
    assert verdict() == ("leaf", "unsure") and not card.outdated.isVisible()
    card.history.menu().aboutToShow.emit()
    card.history.menu().actions()[1].trigger()
    settle(window)
    assert verdict() == (name, "unsure")


def test_adapters_strandedness_and_intron_length_reach_the_plan(matched_window):
    click(matched_window.panels.current.cards[Kind.PLACE].settings)
    form = dialog(matched_window)
    QTest.keyClicks(form.editors["adapters"], "agaucggaagagc, None")
    QTest.keyClicks(form.editors["max_intron"], "20,000")
    form.editors["strandedness"].setCurrentIndex(3)
    click(form.confirm)
    settle(matched_window)
    command = command_line(Plan.of(matched_window.workspace.project, Kind.PLACE).settings())
    assert command.endswith("--adapter AGATCGGAAGAGC --adapter none --strandedness reverse --max-intron 20000")
