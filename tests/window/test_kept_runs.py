"""A core facility runs a job in Python or on the command line, and a biologist reviews it in the window."""

import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import flatengine
from flatengine import FlatError, Verdicts
from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.verdicts import HITS, JUNCTIONS, Verdict
from flatgui.commands import run_command
from flatresources import example
from tests.window.driving import click, drop, open_panel, press, search, settle
from tests.window.pointing import turn_to


@pytest.fixture
def facility(tmp_path, monkeypatch):
    """The working folder, with the example's files under short names."""
    (folder := tmp_path / "facility").mkdir()
    sources = example.GENOME, example.ANNOTATION, example.SMALL_RNA_READS, *example.RNA_SEQ_READS
    for source, name in zip(sources, ("g.fa.gz", "g.gff3.gz", "s.sff.gz", "r_1.fq.gz", "r_2.fq.gz"), strict=True):
        shutil.copy(source, folder / name)
    monkeypatch.chdir(folder)
    return folder


def test_a_placement_from_python_is_reviewed_and_run_again(window, facility, monkeypatch, tmp_path):
    samples = {"wild type": ("r_1.fq.gz", "r_2.fq.gz")}
    made = flatengine.place("g.fa.gz", samples=samples, annotation="g.gff3.gz", prior="junctions", out="study.run")
    monkeypatch.chdir(tmp_path)
    drop(window, facility / "study.run")
    assert window.workspace.placing.annotation and not window.problems.isVisible()
    open_panel(window, "Junctions")
    search(window, "CIPK9")
    junction = window.panels.current.table.current
    press(window, "R")

    reviewed = flatengine.open_run(facility / "study.run")  # while the window has it
    (rejected,) = made.junctions().join(reviewed.junctions(), JUNCTIONS.columns, "anti").rows(named=True)
    assert (rejected["start"], rejected["end"]) == (junction["start"], junction["end"])
    around = f"{junction['contig']}:{junction['start']}-{junction['end']}"
    for run, is_crossed in ((reviewed, False), (reviewed.reviewed(Verdicts()), True)):
        introns = run.alignments(around)["edits"].explode().struct.unnest().filter(kind="intron")
        assert (
            (junction["start"], junction["end"] - junction["start"] + 1) in introns["position", "length"].rows()
        ) == is_crossed

    card = open_panel(window, "Data").cards[Kind.PLACE]
    assert not card.outdated.isVisible()
    click(card.start)
    settle(window)
    again = flatengine.open_run(facility / "study.run")
    assert again.folder != made.folder and again.sample_names == ["wild type"]
    assert_frame_equal(again.junctions(include_uncalled=True), reviewed.junctions(include_uncalled=True))


def test_a_match_from_the_command_line_is_reviewed_on_another_computer(window, facility, tmp_path, monkeypatch):
    command = ["match", "g.fa.gz", "s.sff.gz", "--min-length", "20", "--index", "index"]
    assert (
        run_command([*command, "--run", "study.run", "-o", "kept.tsv"])
        == run_command([*command, "-o", "plain.tsv"])
        == 0
    )
    assert (facility / "kept.tsv").read_bytes() == (facility / "plain.tsv").read_bytes()
    sent = shutil.copytree(facility / "study.run", tmp_path / "inbox" / "study.run", copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(facility)

    drop(window, sent)
    assert window.workspace.matching.problems == (f"{facility / 'g.fa.gz'}: is missing; locate it in the Data panel.",)
    hit = turn_to(window, open_panel(window, "Hits").pages, "All hits").current
    press(window, "A")
    assert flatengine.open_run(sent).hits().filter(verdict="accepted")["read"].to_list() == [hit["read"]]
    assert run_command(["export", str(sent), "hits", "-o", "accepted.tsv", "--verdict", "accepted"]) == 0
    assert pl.read_csv("accepted.tsv", separator="\t")["read"].to_list() == [hit["read"]]

    project = window.workspace.project
    project.inputs.relocate(project.inputs.listed(Role.GENOME)[0], example.GENOME)
    window.workspace.load_references(Kind.MATCH)
    settle(window)
    assert window.workspace.matching.genome and not (tmp_path / "index").exists()


def test_a_second_run_joins_the_project_and_the_verdicts_follow(facility):
    first = flatengine.match("g.fa.gz", "s.sff.gz", out="study.run")
    with closing(Project(facility / "study.run")) as project:
        project.review.judge(HITS, first.hits().head(1), Verdict.REJECTED)
        with pytest.raises(FlatError, match="cannot take the run, as it is open in another window"):
            flatengine.match("g.fa.gz", "s.sff.gz", out="study.run")
    second = flatengine.match("g.fa.gz", samples={"leaf": "s.sff.gz"}, out="study.run")
    assert second.hits(include_rejected=True).select("library", "verdict").row(0) == ("leaf", "rejected")
    assert len(second.hits()) == len(first.hits()) - 1

    assert run_command(["place", "g.fa.gz", "r_1.fq.gz", "r_2.fq.gz", "--run", "study.run"]) == 0
    with pytest.raises(FlatError, match='choose with kind="match" or kind="place"'):
        flatengine.open_run("study.run")
    assert flatengine.open_run("study.run", "match").folder == second.folder
    with pytest.raises(FlatError, match="gff3"):
        flatengine.match("g.fa.gz", "g.gff3.gz", out="study.run")
    with closing(Project(facility / "study.run")) as project:
        assert sorted(item.path.name for item in project.inputs.listed()) == [
            "g.fa.gz",
            "r_1.fq.gz",
            "r_2.fq.gz",
            "s.sff.gz",
        ]
        assert len(project.runs.all()) == 3


def test_a_run_replaces_nothing(facility):
    before = {path: path.read_bytes() for path in facility.iterdir()}
    for out in (".", "g.fa.gz"):
        with pytest.raises(FlatError, match="exists already"):
            flatengine.match("g.fa.gz", "s.sff.gz", out=out)
    with pytest.raises(FlatError, match="cannot be written"):
        flatengine.match("g.fa.gz", "s.sff.gz", out="absent/study.run")
    assert run_command(["match", "g.fa.gz", "s.sff.gz", "-o", "one", "--run", "one"]) == 1
    with pytest.raises(SystemExit, match="2"):
        run_command(["match", "g.fa.gz", "s.sff.gz"])
    assert {path: path.read_bytes() for path in facility.iterdir()} == before


def test_a_barcoded_file_that_was_named_as_one_sample_is_not_out_of_date(window, facility):
    inputs = Path(__file__).parents[1] / "released" / "inputs"
    run = flatengine.match(inputs / "genome.fa", samples={"a": inputs / "small.sff.gz"}, out="study.run")
    assert len([name for name in run.sample_names if name.startswith("a.")]) > 1
    drop(window, facility / "study.run")
    card = open_panel(window, "Data").cards[Kind.MATCH]
    assert card.samples.view.rows.rowCount() > 1 and not card.outdated.isVisible()
