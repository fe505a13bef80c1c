"""A study of several simulated samples of each kind, which differ in what they hold."""

import shutil
from contextlib import closing

import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.project.inputs.files import Role
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, introns_of, lane_of
from tests.window.browsing import at_rest, numbers
from tests.window.driving import export, open_panel, press, search, settle, wait_until
from tests.window.pointing import click_cell, turn_to

BUILDER = Builder(seed=3)
GENES = [BUILDER.add(BUILDER.parts([250, 250], [100 + 10 * number])) for number in range(4)]
EXPRESSED = {"leaf": GENES[:2], "root": GENES[1:3], "seed": GENES[1:]}
# The last has no locus in the genome.
MIRNAS = {
    "sim-miR156a-5p": BUILDER.sequence[110:131],
    "sim-miR156b": BUILDER.sequence[310:331],
    "sim-miR1561": BUILDER.sequence[410:431],
    "sim-let-7": BUILDER.random(22),
}
FOREIGN = [BUILDER.random(75) for _ in range(20)]  # a sample of which nothing is placed
COPIES = {"flower": (30, 10, 5, 0), "stem": (20, 0, 7, 9)}


def write_study(folder):
    """The files, with their roles."""
    (folder / "genome.fa").write_text(f">chr1\n{BUILDER.sequence}\n")
    (folder / "mature.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in MIRNAS.items()))
    (folder / "mirnas.gff3").write_text(
        "##gff-version 3\n"
        "chr1\t.\tmiRNA_primary_transcript\t101\t200\t.\t+\t.\tID=MI1;Name=sim-MIR156a\n"
        "chr1\t.\tmiRNA\t111\t131\t.\t+\t.\tID=MIMAT1;Name=sim-miR156a-5p;Derives_from=MI1\n"
    )
    yield from [(folder / "genome.fa", Role.GENOME), (folder / "mature.fa", Role.REFERENCE)]
    yield from [
        (path, Role.ANNOTATION) for path in (BUILDER.write_annotation(folder / "g.gtf"), folder / "mirnas.gff3")
    ]
    for seed, (name, genes) in enumerate(EXPRESSED.items()):
        lane = lane_of(folder, simulate_pairs(BUILDER.contigs, genes, 300, seed), name)
        yield from [(lane.reads, Role.RNA_SEQ), (lane.mates, Role.RNA_SEQ)]
    (folder / "blank.fq").write_text("".join(f"@{n}\n{bases}\n+\n{'F' * 75}\n" for n, bases in enumerate(FOREIGN)))
    yield folder / "blank.fq", Role.RNA_SEQ
    for seed, (name, copies) in enumerate(COPIES.items()):
        known = [bases for bases, count in zip(MIRNAS.values(), copies, strict=True) for _ in range(count)]
        others = [insert.sequence for insert in draw_inserts({"genes": BUILDER.sequence[500:]}, 300, seed)]
        loop = [BUILDER.sequence[150:172]] * 2  # of the hairpin
        write_sff(folder / f"{name}.sff", simulate_flows(others + known + loop, noise=0.7, seed=seed).reads)
        yield folder / f"{name}.sff", Role.FLOWS


@pytest.fixture(scope="module")
def _study(tmp_path_factory, workers):
    folder = tmp_path_factory.mktemp("samples")
    with closing(Project.create(folder / "Study")) as project:
        for path, role in write_study(folder):
            project.inputs.add(path, role)
        for kind in Kind:
            finish(run_plan(project, Plan.of(project, kind), workers))
    return folder / "Study"


@pytest.fixture
def window(make_window, _study, tmp_path):
    return make_window(Project(shutil.copytree(_study, tmp_path / "Study")))


def rows(table):
    return table.export("").rows().collect()


def test_each_junction_shows_the_reads_of_the_samples_that_have_it(window):
    page = open_panel(window, "Junctions").junctions
    search(window, "chr1")
    reads = turn_to(window, page.details, "Reads")
    assert rows(page.table).select("contig", "start", "end").rows() == [introns_of(gene)[0] for gene in GENES]
    for place, gene in enumerate(GENES):
        click_cell(window, page.table.view, place)
        shown, junction = rows(reads), page.table.current
        assert len(shown) == junction["placed_reads"] > 10 and (shown["start"] < junction["start"]).all()
        assert set(shown["sample"]) == {name for name, genes in EXPRESSED.items() if gene in genes}
    search(window, "chr1:1-100")
    turn_to(window, page.details, "Reads")
    assert reads.model.rowCount() == 0 and not reads.view.isVisible() and not page.candidates_button.isEnabled()


def test_each_sample_has_its_own_arcs(window):
    page = open_panel(window, "Junctions").junctions
    for gene in GENES:
        search(window, gene.name)
        arcs, names = [], window.workspace.placing.run.sample_names
        for number in (0, *map(page.browser.tracks.findText, names)):
            page.browser.tracks.setCurrentIndex(number)
            page.browser.tracks.activated.emit(number)
            settle(window)
            arcs.append(numbers(page.browser).filter(start=introns_of(gene)[0][1])["reads"].sum())
        having = {name for name, count in zip(names, arcs[1:], strict=True) if count}
        assert having == {name for name, genes in EXPRESSED.items() if gene in genes}
        assert arcs[0] == sum(arcs[1:]) == page.table.current["placed_reads"]


def test_a_junction_of_the_last_sample_is_rejected_and_the_counts_follow(window, monkeypatch, tmp_path):
    page = open_panel(window, "Junctions").junctions
    search(window, GENES[3].name)
    had = page.table.current["placed_reads"]
    press(window, "R")
    wait_until(lambda: not page.table.current["accepted"])
    assert turn_to(window, page.details, "Reads").model.rowCount() == had
    counts = pl.read_csv(export(window, monkeypatch, "Junction counts", tmp_path / "counts.csv"))
    assert counts.select(pl.col(*EXPRESSED) > 0).rows() == [(True, False, False), (True,) * 3, (False, True, True)]


def test_every_figure_and_view_is_drawn(window):
    models = open_panel(window, "Models")
    for place in range(models.list.count()):
        if not (name := models.list.item(place).text()).isupper():
            models.choose(name)
            settle(window)
            assert models.card.figure, name
    hits = open_panel(window, "Hits")
    search(window, "chr1")
    assert set(rows(hits.table)["library"]) == set(COPIES)
    for name in ("By sequence", "By locus", "To review", "All hits"):
        turn_to(window, hits.pages, name)
        assert hits.table.model.rowCount() >= 3
    page = open_panel(window, "Junctions").junctions
    assert all(turn_to(window, page.details, name).figure for name in ("Overlap", "Summary"))
    assert not window.problems.isVisible()


def test_a_sample_of_which_nothing_is_placed_is_listed_with_the_others(window, monkeypatch, tmp_path):
    panel = open_panel(window, "Junctions")
    search(window, "simulated_299")
    assert rows(panel.table)["sample"].to_list() == list(EXPRESSED)
    pairs = pl.read_csv(export(window, monkeypatch, "Pairs", tmp_path / "pairs.csv"))
    assert len(pairs) == 920 and pairs.filter(sample="blank")["probability"].to_list() == [None] * 20


def test_a_verdict_stays_with_its_library_though_reads_share_names(window):
    open_panel(window, "Hits")
    search(window, "simulated_7")
    press(window, "R")
    shown = rows(window.panels.current.table)
    assert shown.select("library", "verdict").rows() == [("flower", "rejected"), ("stem", None)]


def test_mirnas_are_found_by_name_and_by_family(window, make_window):
    open_panel(window, "Junctions")
    for text, expected in {
        "sim-miR156a-5p": 50,  # its reads are listed in the genome, not in mature.fa
        "sim-MIR156a": 54,
        "sim-miR156b": 10,
        "miR1561": 12,
        "let7": 9,
        "MIR 156A": 54,
        "mir-156": 64,
    }.items():
        search(window, text)
        found = rows(window.panels.current.table).select("library", "read").n_unique()
        assert (text, window.panels.name, found) == (text, "Hits", expected)
        assert window.panels.current.read_counts[window.panels.current.table].text() == f"in {expected} reads"
    window.close()
    window = make_window(Project(window.workspace.project.path))
    assert rows(window.panels.current.table).select("library", "read").n_unique() == 64
    search(window, "miR15")
    assert "is called “miR15”" in window.problems.text.text()


@pytest.fixture(params=[FileError("evidence", "cannot be read"), RuntimeError("a bug")], ids=["expected", "bug"])
def fail(request, window, monkeypatch):
    """Make a method raise. Only a bug is reported as one."""

    def raising(*_, **__):
        raise request.param

    yield lambda owner, name: monkeypatch.setattr(owner, name, raising)
    assert set(window.crashes) == ({request.param} if isinstance(request.param, RuntimeError) else set())
    window.crashes.clear()


def test_a_failure_leaves_no_other_junctions_evidence(window, fail, monkeypatch):
    page = open_panel(window, "Junctions").junctions
    assert page.browser.picture
    fail(Run, "region_view")
    click_cell(window, page.table.view, 3)
    assert not page.browser.picture and not page.browser.view.isVisible()

    assert turn_to(window, page.details, "Reads").model.rowCount()
    working = StoredPlacement.junction_reads
    fail(StoredPlacement, "junction_reads")
    click_cell(window, page.table.view, 1)
    assert not (page.reads.model.rowCount() or page.reads.current or page.reads.view.isVisible())
    monkeypatch.setattr(StoredPlacement, "junction_reads", working)
    click_cell(window, page.table.view, 2)
    assert page.reads.view.isVisible() and page.reads.model.rowCount() == page.table.current["placed_reads"]


def test_a_failure_leaves_no_other_reads_evidence(window, fail):
    hits = open_panel(window, "Hits")
    search(window, "simulated_7")
    evidence = hits.evidence
    assert evidence.flowgram.figure and turn_to(window, evidence.lists, "Calls").view.isVisible()
    fail(StoredMatch, "evidence_of")
    click_cell(window, hits.table.view, 1)
    assert not (evidence.flowgram.figure or evidence.flowgram.flow_card.figure or evidence.calls.view.isVisible())


@pytest.mark.parametrize(
    ("name", "results", "method"), [("Hits", StoredMatch, "hits"), ("Junctions", StoredPlacement, "junctions")]
)
def test_a_run_that_cannot_be_read_leaves_no_rows_of_the_one_before(window, fail, name, results, method):
    panel, kind = open_panel(window, name), Kind.MATCH if name == "Hits" else Kind.PLACE
    search(window, "chr1")
    assert panel.table.current
    fail(results, method)
    window.workspace.show_run(kind, window.workspace.project.current_run(kind))
    settle(window)
    assert not panel.table.current and not panel.table.view.isVisible()
    assert not any(hasattr(each, "numbers") for each in panel.exports())


def test_a_damaged_run_does_not_leave_the_one_before_in_view(window):
    panel, run = open_panel(window, "Junctions"), window.workspace.placing.entry
    (run.folder / "run.json").write_text("")
    window.workspace.show_run(Kind.PLACE, run)
    settle(window)
    assert not window.workspace.placing and not panel.table.isVisible() and "damaged" in window.problems.text.text()


def test_a_track_for_each_sample_is_drawn_and_exported(window, monkeypatch, tmp_path):
    browser = open_panel(window, "Junctions").junctions.browser
    search(window, GENES[2].name)
    browser.tracks.activated.emit(browser.tracks.findText("Each sample"))
    at_rest(window, browser)
    assert set(numbers(browser).filter(pl.col("reads") > 0, start=introns_of(GENES[2])[0][1])["track"]) == {
        "root",
        "seed",
    }
    printed = export(window, monkeypatch, "Figure: chr1", tmp_path / "view.svg").read_text()
    assert all(words in printed for words in ("leaf: no reads here", "root: depth up to", "seed: depth up to"))
