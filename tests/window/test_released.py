"""A project that FlatGUI 0.1.0 saved opens whole. tests/released/README.md says what it holds."""

import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pysam
import pytest
from polars.testing import assert_frame_equal

from flatengine.core.jobs import finish
from flatengine.exports.catalogue import EXPORTS
from flatengine.exports.job import export
from flatengine.exports.request import Selection
from flatengine.matcher.evidence.alternatives import alternative_calls
from flatengine.matcher.evidence.explanation import explain
from flatengine.project.inputs.files import Role
from flatengine.project.opening import OpenRun, current_runs, open_entry, with_references
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.signals.model import SignalModel
from flatengine.verdicts import HITS, JUNCTIONS, PLACEMENTS, Verdict
from tests.window.driving import open_panel, press, search
from tests.window.pointing import turn_to

RELEASED = Path(__file__).parents[1] / "released"
# That version lost the pairs across the rejected junction. Now they are clipped, and count in these first rows.
REGAINED = {"junctions": {"placed_reads": "12"}, "gene-counts": {"wild type": "23", "mutant": "22"}}
EXPORTS_OF_THE_RELEASE = [
    *("hits", "corrected-reads", "collapsed-reads", "reads"),
    *(f"{unit}-{form}" for unit in ("sequence", "locus", "feature") for form in ("counts", "matrix")),
    *("junctions", "junction-counts", "gene-counts", "placements", "pairs", "multireads", "report"),
]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(RELEASED / "inputs", tmp_path / "inputs")
    return shutil.copytree(RELEASED / "Study", tmp_path / "Study")


@pytest.fixture
def project(folder):
    with closing(Project(folder)) as project:
        yield project


def table(path):
    return pl.read_csv(path, separator="\t", infer_schema=False)


def marked(rows, *key):
    return rows.filter(pl.coalesce("verdict", "note").is_not_null()).select(*key, "verdict", "note").sort(key)


def test_its_inputs_options_and_samples(project, workers):
    inputs = project.inputs.all()
    assert len(inputs) == 12 and all(item.is_intact() for item in inputs) and not project.read_only_reason
    assert [item.path.name for item in inputs if not item.listed] == ["Pasted flowgram 1.txt"]
    matching, placing = Plan.of(project, Kind.MATCH).settings(), Plan.of(project, Kind.PLACE).settings()
    assert (matching.min_length, matching.all_loci, matching.random_bases) == (17, True, (0, 0))
    assert (placing.min_junction_probability, placing.quality_offset) == (0.6, 33)
    lanes = {each.name: [(lane.reads.name, lane.mates.name) for lane in each.lanes] for each in placing.samples}
    assert lanes == {"wild type": [("a_R1.fastq.gz", "a_R2.fastq.gz")], "mutant": [("b_R1.fastq.gz", "b_R2.fastq.gz")]}
    assert SignalModel.load(project.inputs.listed(Role.MODEL)[0].path)
    for kind in Kind:
        entry = project.current_run(kind)
        opened = finish(with_references(OpenRun(entry, open_entry(project, entry)), workers))
        assert opened.genome and opened.annotation and not opened.problems


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("hits", (*HITS.columns, "count", "exact", "called", "matched", "cigar", "gene", "verdict", "chosen_call")),
        ("reads", ("library", "read", "count", "fate", "called", "n_hits")),
        ("junctions", (*JUNCTIONS.columns, "strand", "motif", "placed_reads", "class", "accepted", "verdict", "note")),
        ("gene-counts", ("gene", "wild type", "mutant")),
        ("multireads", ("sample", "read", "fate", "contig", "start", "end")),
    ],
)
def test_its_tables_are_as_they_were(project, workers, tmp_path, name, columns):
    finish(export(project, name, tmp_path / "now.tsv", workers))
    then = table(RELEASED / "exported" / f"{name}.tsv.gz")
    for column, value in REGAINED.get(name, {}).items():
        then[0, column] = value
    assert_frame_equal(table(tmp_path / "now.tsv").select(columns), then.select(columns))


def test_every_read_has_its_evidence(project):
    matched, placed = (each.stored for each in current_runs(project))
    hits = matched.hits().collect()
    assert {source.run.evidence for source in matched.summary.sources} == {"signals", "probabilities"}
    for hit in hits.unique("read_id", keep="first").iter_rows(named=True):
        flowgram = explain(matched, hit["read_id"], hit)
        assert flowgram.aligned_called.replace("-", "") == hit["called"]
        assert len(flowgram.changed) == 0 or not hit["exact"]
    assert hits["matched"][0] in alternative_calls(matched, hits["read_id"][0], None)["sequence"]
    ultima = hits.row(-1, named=True)  # each of its bases has a chance of 0.01 that its run is one longer
    flowgram = explain(matched, ultima["read_id"], ultima)
    single = 5 + flowgram.called[5:].tolist().index(1)
    assert flowgram.probabilities[single, 2] == pytest.approx(0.01, rel=0.5)

    sample, read, place = project.review.verdicts.keys(PLACEMENTS, "choice").row(0)
    pair_id = placed.pairs().filter(sample=sample, read=read).collect()["pair_id"].item()
    assert placed.candidates(pair_id).filter("chosen")["place"].item() == place
    assert [len(bases) for bases, _ in placed.sequences(pair_id)] == [60, 60]
    assert placed.junction_reads("chr1", 681, 770).height == 12


@pytest.mark.parametrize("name", EXPORTS_OF_THE_RELEASE)
def test_each_export_in_each_format(project, workers, tmp_path, name):
    for ending in EXPORTS[name].formats:
        path = tmp_path / f"out.{ending}"
        finish(export(project, name, path, workers, Selection("mutant" if name == "placements" else None)))
        assert path.stat().st_size > 20
        if ending == "bam":
            with pysam.AlignmentFile(path) as file:
                assert len({record.query_name for record in file}) >= 100


def test_its_figures(project, workers, tmp_path):
    finish(export(project, "figures", tmp_path / "figures", workers))
    assert len([path for path in (tmp_path / "figures").glob("*.svg") if "<svg" in path.read_text("utf-8")]) >= 8


def test_its_verdicts_return_in_new_runs(project, workers):
    def verdicts():
        matched, placed = current_runs(project)
        return marked(matched.scan_judged(), *HITS.columns).collect(), marked(
            placed.scan_judged(), *JUNCTIONS.columns
        ).collect()

    before = verdicts()
    assert [len(rows) for rows in before] == [7, 3] and all(set(Verdict) <= set(rows["verdict"]) for rows in before)
    assert "=5′ end “ragged”" in before[0]["note"]
    for kind in Kind:
        finish(run_plan(project, Plan.of(project, kind), workers))
    for then, now in zip(before, verdicts(), strict=True):
        assert_frame_equal(then, now, check_dtypes=False)


def test_the_window_shows_it_as_it_was_left(folder, make_window):
    window = make_window(Project(folder))
    hits = window.panels.current
    assert window.panels.name == "Hits" and hits.target.locus.end == 200 and hits.table.model.rowCount() >= 40
    search(window, "simulated_2")
    assert hits.table.current["verdict"] == "rejected"
    assert turn_to(window, hits.evidence.figures, "Flowgram").figure
    press(window, "A")

    page = open_panel(window, "Junctions").junctions
    assert [page.table.model.row(place)["verdict"] for place in range(2)] == ["accepted", "rejected"]
    assert page.browser.picture and turn_to(window, page.details, "Reads").model.rowCount() == 12
    for name in ("Models", "Data"):
        open_panel(window, name)
    assert not window.problems.isVisible()
    window.close()
    with closing(Project(folder)) as reopened:
        assert reopened.review.verdicts.keys(HITS, "verdict").filter(read="simulated_2")["verdict"].item() == "accepted"
