import shutil

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.runs.run import REJECTED
from flatresources import example
from tests.window.driving import answer_file_dialog, click, dialog, drop, open_panel, press, search, settle


def cards(window):
    return {card.item.path.name: card for card in window.panels.built["Data"].files.cards.values()}


def words(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def test_a_mix_of_files_is_recognised_and_previewed(window, tmp_path):
    (notes := tmp_path / "<b>notes.txt").write_text("Dear diary\n")
    drop(window, notes, example.SMALL_RNA_READS, *example.RNA_SEQ_READS)
    assert "<b>notes.txt: is not reads" in window.problems.text.text()
    match = window.panels.current.cards[Kind.MATCH]
    assert not match.start.isEnabled() and match.plan.text() == "Add a genome in FASTA."
    drop(window, example.GENOME, example.ANNOTATION, example.SMALL_RNA_READS)
    assert match.start.isEnabled() and len(cards(window)) == 5
    reads = words(cards(window)[example.SMALL_RNA_READS.name])
    assert all(fact in reads for fact in ("SFF", "TACG", "TCAG", "CTGTAGGCACCATCAAT"))
    assert "Second mates of simulated_control_1" in words(cards(window)[example.RNA_SEQ_READS[1].name])
    assert all(item.checksum for item in window.workspace.project.inputs.listed())


def test_names_that_do_not_agree_are_told_before_a_run(window, tmp_path):
    (genome := tmp_path / "genome.fa").write_text(">chr1\n" + "ACGGT" * 9000 + "\n")
    for name in ("1", "scaffold"):
        (tmp_path / f"{name}.gtf").write_text(f'{name}\tx\texon\t5\t90\t.\t+\t.\tgene_id "g"; transcript_id "t";\n')
    drop(window, genome, tmp_path / "1.gtf", tmp_path / "scaffold.gtf")
    assert "chr1" in words(cards(window)["1.gtf"]) and not cards(window)["1.gtf"].problem.isVisible()
    assert "scaffold" in cards(window)["scaffold.gtf"].problem.text()


def test_a_role_can_be_changed_and_a_file_taken_out(matched_window):
    window, card = matched_window, cards(matched_window)[example.RNA_SEQ_READS[0].name]
    card.menu.aboutToShow.emit()
    next(each for each in card.menu.actions()[0].menu().actions() if each.text() == Role.FLOWS).trigger()
    settle(window)
    assert window.panels.current.cards[Kind.MATCH].plan.text().startswith("2 files")
    card.menu.actions()[-1].trigger()
    settle(window)
    assert example.RNA_SEQ_READS[0].name not in cards(window) and example.RNA_SEQ_READS[0].exists()


def test_every_read_is_counted_and_each_count_opens_its_reads(matched_window):
    window = matched_window
    fates = window.panels.current.cards[Kind.MATCH].fates
    counts = {fate: bar.reads for fate, bar in fates.bars.items()}
    assert fates.total.text() == f"{sum(counts.values()):,} reads loaded" == "6,000 reads loaded"
    click(fates.bars["too short"])
    settle(window)
    assert window.panels.current.table.model.rowCount() == counts["too short"]
    click(window.panels.current.reads.back)
    settle(window)
    click(fates.bars["non-exact"])
    settle(window)
    shown = window.panels.current.table.export("").rows().collect()
    assert shown["read_id"].n_unique() == counts["non-exact"]

    search(window, example.PAPER_READ)
    press(window, "Ctrl+A", "R")
    open_panel(window, "Data")
    assert (fates.bars[REJECTED].reads, fates.bars["non-exact"].reads) == (1, counts["non-exact"] - 1)
    click(fates.bars[REJECTED])
    settle(window)
    assert window.panels.current.table.current["read"] == example.PAPER_READ


def test_settings_are_checked_and_reach_the_run(matched_window):
    window, card = matched_window, matched_window.panels.current.cards[Kind.MATCH]
    click(card.settings)
    form = dialog(window)
    QTest.keyClicks(form.editors["e_value"], "0,001")  # a decimal comma
    QTest.keyClicks(form.editors["min_length"], "long")
    click(form.confirm)
    assert form.problem.text() == "Minimum insert length must be a whole number above 0, not 'long'."
    form.editors["min_length"].setText("23")
    QTest.keyClick(form, Qt.Key.Key_Return)
    click(card.start)
    settle(window)
    opened = window.workspace.matching
    assert opened.run.stored.hits().select(pl.col("called").str.len_bytes().min()).collect().item() >= 22
    assert "--min-length 23 --e-value 0.001" in opened.entry.command

    card.history.menu().aboutToShow.emit()
    card.history.menu().actions()[1].trigger()
    settle(window)
    assert window.workspace.matching.entry.id == window.workspace.project.current_run(Kind.MATCH).id == 1


def test_a_minimum_probability_that_the_command_would_refuse_is_refused(matched_window):
    click(matched_window.panels.current.cards[Kind.PLACE].settings)
    form = dialog(matched_window)
    form.editors["min_junction_probability"].setText("0")
    click(form.confirm)
    assert form.problem.text() == "Minimum junction probability must be a number above 0 and at most 1, not '0'."
    form.reject()


def test_a_pasted_flowgram_is_matched(matched_window):
    window = matched_window
    QApplication.clipboard().setText("no flowgram")
    press(window, "Ctrl+V")
    form = dialog(window)
    click(form.confirm)
    settle(window)
    assert form.problem.text().startswith("The pasted text")
    form.text.setPlainText(example.PAPER_FLOWGRAM)
    click(form.confirm)
    settle(window)
    assert window.panels.current.table.current["matched"] == example.PAPER_SEQUENCE


def test_a_missing_genome_is_located_again(window, make_window, monkeypatch, tmp_path):
    genome = shutil.copyfile(example.GENOME, tmp_path / "genome.fa.gz")
    drop(window, genome, example.SMALL_RNA_READS)
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    path = window.workspace.project.path
    window.close()
    moved = genome.rename(tmp_path / "moved.fa.gz")

    window = make_window(Project(path))
    assert "genome.fa.gz: is missing" in window.problems.text.text()
    assert window.panels.current.table.current and not window.workspace.matching.genome
    open_panel(window, "Data")
    answer_file_dialog(monkeypatch, moved)
    click(cards(window)["genome.fa.gz"].locate)
    settle(window)
    assert window.workspace.matching.genome.path == moved


def test_a_run_with_a_warning_stays_beside_it(window, tmp_path):
    (reads := tmp_path / "foreign.fa").write_text(">read1\nGCGCGGCCGCGTACGCGCCGGCGC\n")
    drop(window, example.GENOME, reads)
    assert "FASTA · 1 read" in words(cards(window)[reads.name])
    card = window.panels.current.cards[Kind.MATCH]
    click(card.start)
    settle(window)
    assert card.warnings.isVisible() and card.warnings.text().startswith("Few reads match")


def test_the_fates_of_pairs_follow_the_verdicts(example_window):
    window, fates = example_window, example_window.panels.current.cards[Kind.PLACE].fates
    before = {fate: bar.reads for fate, bar in fates.bars.items()}
    open_panel(window, "Junctions").table.setFocus()
    press(window, "Ctrl+A", "R")
    open_panel(window, "Data")
    after = {fate: bar.reads for fate, bar in fates.bars.items()}
    assert after != before and sum(after.values()) == sum(before.values())
    click(fates.bars["unique"])
    settle(window)
    assert window.panels.current.table.model.rowCount() == after["unique"]
