"""Each table opens on its doubtful rows, and tells when to stop."""

import polars as pl
import pytest

from flatengine.runs.kind import Kind
from flatengine.simulator.pairs import simulate_pairs
from flatengine.verdicts import HITS, PLACEMENTS
from flatresources import example
from tests.bam_files import sam_line, write_alignments
from tests.transcriptomes import Builder, mutated
from tests.window.driving import click, drop, export, open_panel, press, search, settle, wait_until
from tests.window.pointing import click_cell, turn_to


def rows(table):
    return table.export("").rows().collect()


def expected_errors(table):
    errors = float(table.review_bar.errors.text().split()[0].removeprefix("<"))
    return pytest.approx(errors, abs=0.5 if errors >= 10 else 0.1)


def choose_kind(window, words):
    next(action for action in window.panels.current.kinds.actions() if action.text() == words).trigger()
    settle(window)


def test_expected_errors_fall_with_each_verdict_and_follow_the_filters(matched_window):
    table = open_panel(matched_window, "Hits").table
    risks, run = rows(table)["risk"], matched_window.workspace.matching.run
    assert rows(table)["reads"].sum() == run.hits().unique("read_id")["count"].sum() > len(risks)
    assert rows(table)["read"].to_list() == run.to_review()["read"].to_list()
    assert expected_errors(table) == risks.sum() and risks[:9].sum() > 1
    press(matched_window, *"ARU" * 3)
    assert expected_errors(table) == risks[9:].sum()
    for words, kind in (("Tails", "tail"), ("Miscalls", "miscall")):
        choose_kind(matched_window, words)
        assert set(rows(table)["difference"]) == {kind}
        assert expected_errors(table) == rows(table).filter(pl.col("verdict").is_null())["risk"].sum()


def test_identical_reads_take_one_verdict_and_one_choice(matched_window):
    panel = open_panel(matched_window, "Hits")
    panel.table.select((pl.col("reads") > 2) & (pl.col("tied_loci") == 2) & (pl.col("n_hits") == 2))
    settle(matched_window)
    row = panel.table.current
    press(matched_window, "A", "B")
    assert len(matched_window.workspace.verdicts.keys(HITS, "verdict")) == 2 * row["reads"]
    panel.table.view.doubleClicked.emit(panel.table.view.currentIndex())
    settle(matched_window)
    click_cell(matched_window, panel.evidence.loci.view, 1)
    click(panel.evidence.loci.use_button)
    settle(matched_window)
    accepted = matched_window.workspace.verdicts.keys(HITS, "verdict").filter(verdict="accepted")
    assert len(accepted) == row["reads"] and set(accepted["start"]) == {str(panel.evidence.loci.model.row(1)["start"])}


def test_undo_and_a_return_to_the_table_find_their_rows(matched_window):
    panel = open_panel(matched_window, "Hits")
    press(matched_window, "A", "A")
    turn_to(matched_window, panel.pages, "By locus")
    assert turn_to(matched_window, panel.pages, "To review").view.currentIndex().row() == 2
    panel.table.select(pl.col("reads") > 50)
    settle(matched_window)
    row = panel.table.current
    press(matched_window, "R", "F", "Ctrl+Z")
    assert panel.table.current == row


def test_a_hit_that_its_signal_speaks_against_says_why_it_is_believed(matched_window):
    search(matched_window, example.PAPER_READ)
    belief = matched_window.panels.current.evidence.flowgram.flow_card.belief
    assert belief.isVisible() and belief.text().startswith("Alone, this signal favours the call")
    assert "no exact hit" in belief.text() and "In all, the correction is" in belief.text()
    listed = matched_window.workspace.matching.run.to_review().filter(pl.col("exact_reads") > 100, exact=False)
    assert listed["reasons"][0].startswith(f"also read exactly {listed['exact_reads'][0]:,} times")


def test_a_small_screen_shows_each_table_to_review_as_far_as_its_reasons(example_window):
    tables = [open_panel(example_window, "Hits").table, (panel := open_panel(example_window, "Junctions")).table]
    for table in (*tables, turn_to(example_window, panel.pages, "Multireads").table):
        view, reasons = table.view, [each.name for each in table.model.columns].index("reasons")
        assert table.model.rowCount() and view.columnWidth(reasons) >= 110
        assert view.columnViewportPosition(reasons) + view.columnWidth(reasons) <= view.viewport().width()


def test_multireads_that_were_moved(window, monkeypatch, tmp_path):
    """The other aligner put every read of an expressed gene into its silent copy."""
    genes = Builder(contig="one")
    shared = genes.random(400)
    real, copy = genes.add([shared + genes.random(600)]), genes.add([mutated(shared, 200)])
    lines = []
    for pair in simulate_pairs(genes.contigs, [real], 300, substitutions=0):
        start = pair.mates[0].start
        bases, is_shared = genes.sequence[start - 1 : start + 74], start + 74 < real.exons[0][0] + 400
        position = start + is_shared * (copy.exons[0][0] - real.exons[0][0])
        lines.append(sam_line(pair.name, 0, bases, f"NH:i:{1 + is_shared}", position=position))
    reads = write_alignments(
        tmp_path / "reads.bam", lines, f"@SQ\tSN:one\tLN:{len(genes.sequence)}\n@PG\tID:a\tPN:hisat2\n"
    )
    (tmp_path / "genome.fa").write_text(f">one\n{genes.sequence}\n")
    drop(window, tmp_path / "genome.fa", reads, genes.write_annotation(tmp_path / "genes.gtf"))
    click(window.panels.current.cards[Kind.PLACE].start)
    settle(window)
    page = turn_to(window, open_panel(window, "Junctions").pages, "Multireads")
    count = sum("NH:i:2" in line for line in lines)
    assert page.moved_button.text() == f"{count} moved"
    click(page.moved_button)
    settle(window)
    table, first = page.table, page.table.current
    texts = {each.title: each.cell(first) for each in table.model.columns if each.name not in table.view.hidden_columns}
    assert texts["Moved from"] == f"one:{first['old_start']:,}  gene1" and texts["Placed at"].endswith("gene0")
    assert [page.candidates.grid.item(1, number).text() for number in range(2)] == ["gene0", "gene1"]
    moved = pl.read_csv(export(window, monkeypatch, "Moved multireads", tmp_path / "moved.tsv"), separator="\t")
    assert len(moved) == count == rows(table)["reads"].sum()
    assert set(moved["old_start"] - moved["start"]) == {copy.exons[0][0] - real.exons[0][0]}

    press(window, "R", "A")
    wait_until(lambda: table.model.row(0)["reasons"].startswith(f"now at one:{first['old_start']:,}"))
    assert table.view.currentIndex().row() == 2 and "now at" not in table.model.row(1)["reasons"]
    assert len(window.workspace.verdicts.keys(PLACEMENTS, "choice")) == rows(table)["reads"][:2].sum()
    placed = window.workspace.placing.run.reviewed(window.workspace.verdicts).reads()
    assert (placed["start"] >= copy.exons[0][0]).sum() == first["reads"]
    press(window, "Ctrl+Z", "Ctrl+Z")
    wait_until(lambda: "now at" not in table.model.row(0)["reasons"])
