"""A virus in the window: its variants, the evidence at a site, its coverage, and the columns of long reads."""

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt

from flatengine.genome.locus import Locus
from flatengine.runs.kind import Kind
from flatengine.simulator.flowgrams import write_sff
from flatengine.simulator.long_reads import Haplotype, Variant, draw_fragments, sequence_fragments, with_variants
from flatengine.simulator.sequences import random_bases, substitute
from flatgui.application import open_window
from flatresources.example import virus
from tests.window.driving import click, dialog, drop, export, open_panel, press, search, settle
from tests.window.pointing import click_at, click_cell, turn_to

TRUTH = sorted([virus.TRUE_INDEL, *virus.SUBSTITUTIONS, virus.MINORITY])


def sequence_in(path):
    return "".join(path.read_text().splitlines()[1:])


def cells(table, *names):
    columns = {column.name: column for column in table.model.columns}
    return [tuple(columns[name].cell(table.model.row(n)) for name in names) for n in range(table.model.rowCount())]


def visible_columns(table):
    return {column.name for column in table.model.columns} - table.view.hidden_columns


def select(window, table, position):
    click_cell(window, table.view, cells(table, "position").index((f"{position:,}",)), 3)


def match(window, *files):
    drop(window, *files)
    click(window.panels.current.cards[Kind.MATCH].start)
    settle(window)
    return window.panels.current


def test_from_dropped_files_to_a_reviewed_vcf_and_consensus(window, monkeypatch, tmp_path):
    assert not window.top.tabs["Variants"].isVisible()
    panel = match(window, virus.READS, virus.GENOME, virus.ANNOTATION)
    assert window.panels.name == "Variants" and "minorities" in panel.ploidy.button.text()
    table, site = panel.table, panel.evidence.site
    select(window, table, virus.MISCALL[0])
    assert "miscall" in site.shown.answer.word and "on the plus strand" in site.answer.text()
    select(window, table, virus.TRUE_INDEL[0])
    assert site.shown.answer.word == "Real" and (table.current["gene_name"], table.current["effect"]) == (
        "acc",
        "frameshift",
    )
    assert (
        "Real: " in export(window, monkeypatch, "Figure: Evidence at virus:2,701", tmp_path / "indel.svg").read_text()
    )

    turn_to(window, panel.pages, "Called")
    assert cells(table, "position") == [(f"{position:,}",) for position, *_ in TRUTH]
    press(window, "R", "A")
    lines = export(window, monkeypatch, "Variants", tmp_path / "calls.vcf").read_text().splitlines()
    records = [line.split("\t") for line in lines if line[0] != "#"]
    assert [(int(each[1]), *each[3:5]) for each in records if each[6] == "PASS"] == TRUTH[1:]
    kept = [Variant(virus.CONTIG, *each) for each in TRUTH[1:] if each != virus.MINORITY]
    consensus = sequence_in(export(window, monkeypatch, "Consensus", tmp_path / "consensus.fasta"))
    assert consensus == with_variants(sequence_in(virus.GENOME), kept)[0]


def test_the_virus_example_opens_on_its_variants(make_window):
    window = open_window(["--example", "virus"])
    try:
        settle(window)
        assert window.panels.name == "Variants" and window.windowTitle().startswith("Simulated virus")
        assert not (window.problems.isVisible() or window.workspace.placing)
    finally:
        window.quit()


@pytest.mark.parametrize("strand", "+-")
def test_a_dot_opens_its_reads_flowgram_at_that_flow(virus_window, strand):
    panel = open_panel(virus_window, "Variants")
    select(virus_window, panel.table, virus.MISCALL[0])
    site, flowgram = panel.evidence.site, panel.evidence.flowgram
    dot = site.shown.dots.reads.filter(strand=strand).sort("signal").row(-1, named=True)
    click_at(virus_window, site, dot["x"], dot["y"], plot=1)
    assert flowgram.isVisible() and flowgram.title.text().startswith(f"{dot['read']} at")
    assert flowgram.flow + 1 == dot["flow"]
    assert flowgram.shown.flowgram.signals[flowgram.flow] == pytest.approx(dot["signal"], abs=0.01)


def test_a_search_narrows_the_variants_and_back_returns(virus_window):
    panel = open_panel(virus_window, "Variants")
    rows = panel.table.model.rowCount()
    search(virus_window, "cap")
    assert virus_window.panels.current is panel and cells(panel.table, "change") == [("G → A",)]
    search(virus_window, "virus:2700")
    assert cells(panel.table, "change") == [("A×6 → A×7",)]
    search(virus_window, "virus:10-60")
    assert not panel.table.current and panel.evidence.browser.locus == Locus("virus", 10, 60)
    for _ in range(3):
        click(virus_window.top.back)
        settle(virus_window)
    assert panel.table.model.rowCount() == rows


def test_the_ploidy_can_be_overruled_and_verdicts_stay(virus_window):
    panel = open_panel(virus_window, "Variants")
    select(virus_window, panel.table, virus.TRUE_INDEL[0])
    press(virus_window, "A")
    menu = panel.ploidy.button.menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if "diploid" in action.text()).trigger()
    settle(virus_window)
    assert panel.ploidy.button.text() == "Diploid"
    assert ("2,700", "homozygous", "accepted") in cells(panel.table, "position", "genotype", "verdict")


def test_a_click_on_the_reference_in_hits_gives_its_evidence(virus_window):
    search(virus_window, "virus:2,690-2,720")
    evidence = virus_window.panels.current.evidence
    evidence.locus.run_clicked.emit(Locus("virus", 2_701, 2_706), None)
    settle(virus_window)
    assert evidence.site.isVisible() and "favour A×7" in evidence.site.answer.text()
    dot = evidence.site.shown.dots.reads.row(0, named=True)
    click_at(virus_window, evidence.site, dot["x"], dot["y"], plot=1)
    assert evidence.flowgram.isVisible() and evidence.flowgram.flow + 1 == dot["flow"]


def test_long_reads_get_nothing_that_is_for_small_rnas(virus_window):
    hits = open_panel(virus_window, "Hits")
    for page in ("To review", "All hits"):
        table = turn_to(virus_window, hits.pages, page)
        assert {"identity", "aligned_share"} <= visible_columns(table)
        assert not {"matched", "tail", "feature"} & visible_columns(table)
        assert not table.view.horizontalScrollBar().maximum()
    assert not hits.pages.switch.buttons["By locus"].isVisible()
    models = open_panel(virus_window, "Models")
    assert not models.list.findItems("RNA classes", Qt.MatchFlag.MatchExactly)
    models.choose("Identity and aligned share")
    settle(virus_window)
    assert models.card.figure.numbers.select("^reads.*$").sum().row(0) == (1_100, 1_100)
    click(virus_window.top.export)
    assert not dialog(virus_window).list.findItems("Count", Qt.MatchFlag.MatchStartsWith)


def test_the_hits_of_small_rnas_fit_the_window(matched_window):
    table = turn_to(matched_window, open_panel(matched_window, "Hits").pages, "All hits")
    assert "gene_name" in visible_columns(table) and not table.view.horizontalScrollBar().maximum()
    assert matched_window.panels.offered == ["Data", "Models", "Hits", "Junctions"]


def test_coverage_tells_the_strain_and_no_variant_is_said_calmly(window, tmp_path):
    rng = np.random.default_rng(1)
    own = {"one": random_bases(500, rng), "two": random_bases(600, rng)}
    other = {name: substitute(bases, 0.1, rng) + "ACGT" for name, bases in own.items()}
    for name, contigs in (("own", own), ("other", other)):
        (tmp_path / f"{name}.fa").write_text("".join(f">{each}\n{bases}\n" for each, bases in contigs.items()))
    fragments = draw_fragments(own | {"two": own["two"][:300]}, [Haplotype()], 120)
    write_sff(tmp_path / "reads.sff", sequence_fragments(fragments, noise=0.3).reads)
    variants = match(window, *(tmp_path / name for name in ("own.fa", "other.fa", "reads.sff")))
    assert variants.table.empty.title.text() == "No variants found" and not window.problems.isVisible()
    assert "gene_name" not in visible_columns(turn_to(window, open_panel(window, "Hits").pages, "All hits"))

    panel = open_panel(window, "Coverage")
    rows = cells(panel.table, "reference", "contig", "breadth")
    assert rows[:2] == [("own", "one", "100%"), ("own", "two", "50.0%")] and len(rows) == 4
    assert "fit own best" in panel.words.text() and panel.words.text().endswith("1 of 2.")
    strip = panel.rows.strips["reads", "own", "two"]
    assert strip[: len(strip) // 3].all() and not strip[-len(strip) // 3 :].any()
    press(window, "F")
    assert (panel.browser.locus, panel.browser.reference) == (Locus("two", 1, 600), "own")
    table = turn_to(window, panel.pages, "References").export("").rows()
    assert table.select(pl.sum("reads")).collect().item() == pytest.approx(120, abs=0.1)


def test_coverage_opens_on_an_amplicon(window, tmp_path):
    gene = random_bases(5_000, np.random.default_rng(2))
    (tmp_path / "gene.fa").write_text(f">gene\n{gene}\n")
    fragments = draw_fragments({"gene": gene[3_000:3_400]}, [Haplotype()], 80)
    fragments += draw_fragments({"stray": gene[100:400]}, [Haplotype()], 1)
    write_sff(tmp_path / "reads.sff", sequence_fragments(fragments, noise=0.3).reads)
    match(window, tmp_path / "gene.fa", tmp_path / "reads.sff")
    panel = open_panel(window, "Coverage")
    assert Locus("gene", 2_850, 3_550).holds(panel.browser.locus) and panel.browser.locus.holds(
        Locus("gene", 3_050, 3_350)
    )
    assert panel.words.text().startswith("The reads match the reference at") and "mean depth" in panel.words.text()
