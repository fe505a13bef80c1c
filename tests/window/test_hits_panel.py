import numpy as np
import polars as pl
import pytest
from PySide6.QtGui import QTextDocumentFragment

from flatengine.matcher.summary import Fate
from flatengine.project.inputs.files import Role
from flatengine.runs.kind import Kind
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.sequences import random_bases
from flatengine.verdicts import HITS
from flatgui.widgets.theme import apply_look
from flatresources import example
from tests.bam_files import sam_line, write_alignments
from tests.transcriptomes import mutated
from tests.window.driving import answer_file_dialog, click, drop, open_panel, press, search, settle, wait_until
from tests.window.pointing import click_at, click_cell, drag, pixel, scroll, turn_to


@pytest.fixture
def panel(matched_window):
    search(matched_window, example.PAPER_READ)
    return matched_window.panels.current


def aligned(card):
    return QTextDocumentFragment.fromHtml(card.alignment.text()).toPlainText()


def test_without_a_run_the_panels_say_what_to_do(window):
    for name in ("Hits", "Models", "Junctions"):
        panel = open_panel(window, name)
        assert panel.empty.isVisible() and "Data panel" in panel.empty.advice.text() and not panel.exports()
        press(window, "A", "Right")


def test_the_reads_that_calling_would_have_lost_can_be_listed(matched_window):
    panel = open_panel(matched_window, "Hits")
    next(action for action in panel.kinds.actions() if action.text() == "Non-exact").trigger()
    shown = turn_to(matched_window, panel.pages, "All hits").export("").rows().collect()
    fates = matched_window.workspace.matching.run.summary.libraries[0].fates
    assert shown["read_id"].n_unique() == fates[Fate.NON_EXACT]


def test_the_papers_flowgram_is_explained(matched_window, panel, monkeypatch, tmp_path):
    card = panel.evidence.flowgram
    changed = card.flow
    assert card.flow_card.caption.text() == "Signal 1.53: called AA, genome A"
    assert card.flow_card.figure.numbers["probability"].sum() == pytest.approx(1, abs=0.01)
    assert "CCGAACCTTAGCTCAGTTGG" in aligned(card) and aligned(card).count("CCGA-CCTTAGCTCAGTTGG") == 2
    assert "1.53" in card.view.numbers_at(pixel(card, changed + 1, 1))

    click_at(matched_window, card, 3, 1, plot=1)
    assert card.flow_card.title.text() == "Flow 3 (C)" and card.flow_card.caption.text().endswith("(key)")
    press(matched_window, "Right")
    assert card.flow == changed

    before = card.view.span
    scroll(card, pixel(card, changed, 1), 3)
    drag(matched_window, card, pixel(card, changed, 1), pixel(card, changed - 5, 1))
    zoomed = card.view.span
    assert before[0] < zoomed[0] and zoomed[1] < before[1]
    assert len({tuple(frame.box.viewRange()[0]) for frame in card.view.frames}) == 1
    apply_look("Dark")
    assert card.view.span == pytest.approx(zoomed)

    answer_file_dialog(monkeypatch, tmp_path / "read.svg")
    click(card.save_button)
    settle(matched_window)
    assert "CCGA-CCTTAGCTCAGTTGG" in (tmp_path / "read.svg").read_text()
    assert pl.read_csv(tmp_path / "read.numbers.tsv", separator="\t")["signal"][changed] == 1.53


def test_another_call_or_locus_can_be_used(matched_window, panel):
    def verdicts():
        return panel.table.export("").rows().collect()["verdict"].to_list()

    loci = turn_to(matched_window, panel.evidence.lists, "Loci")
    count = loci.model.rowCount()
    assert count > 2 and "tie" in loci.remark.text()
    click_cell(matched_window, loci.view, 1)
    click(loci.use_button)
    settle(matched_window)
    assert verdicts() == ["rejected", "accepted"] + ["rejected"] * (count - 2)

    calls = turn_to(matched_window, panel.evidence.lists, "Calls")
    as_called, in_genome = calls.model.row(0), calls.model.row(calls.view.currentIndex().row())
    assert (as_called["changes"], as_called["occurs"]) == ("", "no")
    assert (in_genome["sequence"], in_genome["occurs"]) == (example.PAPER_SEQUENCE, f"{count} loci")
    click(calls.use_button)
    settle(matched_window)
    assert set(verdicts()) == {"accepted"} and panel.table.current["chosen_call"] == example.PAPER_SEQUENCE
    click_cell(matched_window, calls.view, 0)
    click(calls.use_button)
    settle(matched_window)
    assert set(verdicts()) == {"rejected"} and calls.model.row(0)["chosen"]


def test_a_verdict_on_a_sequence_goes_to_its_reads_and_its_locus(matched_window):
    panel = open_panel(matched_window, "Hits")
    turn_to(matched_window, panel.pages, "By sequence")
    locus = turn_to(matched_window, panel.evidence.figures, "Browser")
    first, around = panel.table.current, locus.picture.scene.piles[0].parts[0].total_reads
    press(matched_window, "R")
    wait_until(lambda: panel.table.model.row(0)["reads"] == 0)
    assert matched_window.workspace.verdicts.keys(HITS, "verdict")["read"].n_unique() == first["reads"] > 1
    settle(matched_window)
    assert panel.table.view.currentIndex().row() == 1
    press(matched_window, "Up")
    assert panel.table.current["verdict"] == "rejected"
    assert locus.picture.scene.piles[0].parts[0].total_reads == around - first["reads"]


def test_a_locus_opens_its_hits(matched_window):
    panel = open_panel(matched_window, "Hits")
    locus = turn_to(matched_window, panel.pages, "By locus").current
    assert panel.cluster.picture.scene.piles[0].parts[0].total_reads >= locus["unique_reads"]
    panel.loci.view.doubleClicked.emit(panel.loci.view.currentIndex())
    settle(matched_window)
    assert locus["major_rna"] in panel.table.export("").rows().collect()["matched"]
    press(matched_window, "Alt+Left")
    assert panel.table is panel.loci


def test_a_read_without_a_hit_shows_its_signals(matched_window):
    reads = matched_window.workspace.matching.run.stored.reads().filter(fate=Fate.UNMATCHED.value).collect()
    search(matched_window, reads["read"][0])  # its name begins those of reads that do have hits
    card = matched_window.panels.current.evidence.flowgram
    assert (
        card.title.text().endswith("(unmatched)")
        and len(card.figure.plots) == 1
        and reads["called"][0] in aligned(card)
    )


def test_long_reads_and_reads_without_signals(matched_window, tmp_path):
    genome = matched_window.workspace.matching.genome
    true = genome.sequence(genome.names[0], 5_000, 5_600)
    read = true[:400] + {"A": "C"}.get(true[400], "A") + true[401:]
    write_sff(tmp_path / "long.sff", simulate_flows([read] * 3, flows=1_200, noise=0.2).reads)
    (tmp_path / "calls.fastq").write_text(f"@<b>x</b>\n{read[375:405]}\n+\n{'I' * 30}\n")
    drop(matched_window, tmp_path / "long.sff", tmp_path / "calls.fastq")
    click(open_panel(matched_window, "Data").cards[Kind.MATCH].start)
    settle(matched_window)

    search(matched_window, true[100:130])
    panel = open_panel(matched_window, "Hits")
    card = turn_to(matched_window, panel.evidence.figures, "Flowgram")
    low, high = card.view.span
    assert len(card.figure.numbers) == 1_200 and low < card.flow < high < low + 100
    assert read[401:415] in aligned(card) and true[:30] not in aligned(card)

    search(matched_window, "<b>x</b>")
    assert card.title.text().startswith("<b>x</b>") and not card.view.isVisible() and not card.exports()
    assert read[375:405] in aligned(card) and true[375:405] in aligned(card)


def test_reads_with_a_snp_are_a_sequence_of_their_own(window, tmp_path):
    bases = random_bases(3_000, np.random.default_rng(2))
    plain, variant, other = bases[100:140], mutated(bases[100:140], 20), mutated(bases[100:140], 25)
    (tmp_path / "genome.fa").write_text(f">one\n{bases}\n")
    reads = [plain] * 5 + [variant] * 3 + [other] * 2 + [bases[at : at + 40] for at in range(500, 2_900, 40)]
    lines = (sam_line(f"r{number}", 4, read, f"RX:Z:{bases[number : number + 8]}") for number, read in enumerate(reads))
    window.workspace.project.inputs.add(write_alignments(tmp_path / "reads.bam", lines), Role.FLOWS)
    drop(window, tmp_path / "genome.fa")
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    search(window, "one:101-140")
    panel = window.panels.current
    assert "umi" in [column.name for column in panel.table.model.columns] and panel.table.current["umi"] == bases[:8]
    turn_to(window, panel.pages, "By sequence")
    rows = panel.table.export("").rows().collect()
    assert rows.select("sequence", "reads").rows() == [(plain, 5), (variant, 3), (other, 2)]
    assert panel.read_counts[panel.table].text() == "in 10 reads"
    press(window, "F", "R")
    assert set(window.workspace.verdicts.keys(HITS, "verdict")["read"]) == {"r5", "r6", "r7"}
