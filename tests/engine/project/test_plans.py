import shlex
import shutil

import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.project.inputs.files import Role
from flatengine.project.opening import OpenRun, open_entry, with_references
from flatengine.project.planning.descriptions import describe_plan
from flatengine.project.planning.dropped_files import take_in
from flatengine.project.planning.options import choose_options
from flatengine.project.planning.plans import Plan, run_plan
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatgui.commands import run_command
from flatresources import example


@pytest.fixture
def project(tmp_path):
    """The example's files, under a path that a shell would take apart."""
    others = shutil.ignore_patterns("*.py", "*.md", "*virus*", "*.tsv", "*heat*", "*control_[23]*")
    folder = shutil.copytree(example.FOLDER, tmp_path / "it's $HOME é", ignore=others)
    project = Project.create(tmp_path / "Study")
    assert take_in(project.inputs, [folder]) == []
    yield project
    project.close()


@pytest.mark.parametrize(
    ("kind", "options", "table"),
    [
        (
            Kind.MATCH,
            {"min_length": 21, "random_bases": [0, 0], "all_loci": True, "e_value": 0.001, "barcodes": "none"},
            "hits.tsv",
        ),
        (
            Kind.PLACE,
            {"prior": "junctions", "species": "fly", "min_junction_probability": 0.9, "quality_offset": 33}
            | {"adapters": ["AGATCGGAAGAGC", ""], "strandedness": "unstranded", "max_intron": 400},
            "junctions.tsv",
        ),
    ],
)
def test_the_command_line_repeats_a_run(project, workers, tmp_path, monkeypatch, kind, options, table):
    choose_options(project, kind, options)
    run = finish(run_plan(project, Plan.of(project, kind), workers))
    monkeypatch.chdir(tmp_path)
    assert run_command(shlex.split(run.command)[1:]) == 0
    results = open_entry(project, run).stored
    kept = results.hits().collect() if kind == Kind.MATCH else results.junctions().filter("accepted")
    place = "contig", "start", "end"
    assert sorted(pl.read_csv(table, separator="\t").select(place).rows()) == sorted(kept.select(place).rows()) != []


def test_an_input_that_is_removed_before_or_during_a_run(project, workers):
    plan = Plan.of(project, Kind.MATCH)
    job = run_plan(project, plan, workers)
    next(job)
    plan.paths(Role.ANNOTATION)[0].unlink()
    with pytest.raises(FileError, match="gff3"):
        finish(job)
    with pytest.raises(FileError, match="is missing"):
        finish(run_plan(project, plan, workers))
    assert project.runs.all() == []


def test_placing_takes_the_largest_annotation_and_says_so(tmp_path):
    (mirnas := tmp_path / "mirnas.gff3").write_text("Chr1\t.\tmiRNA\t10\t30\t.\t+\t.\tID=miR1\n")
    project = Project.create(tmp_path / "Study")
    assert take_in(project.inputs, [mirnas, example.ANNOTATION, example.GENOME, *example.RNA_SEQ_READS]) == []
    plan = Plan.of(project, Kind.PLACE)
    project.close()
    assert plan.settings().annotation == example.ANNOTATION
    assert "the largest of 2 annotations" in describe_plan(plan)


def test_notes_beside_the_data_are_no_annotation(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    shutil.copy(example.GENOME, folder)
    for name in ("README.md", "notes.txt"):
        (folder / name).write_text("Chromosome 1\nNC_003070.9,30,427,671 bases\nfrom TAIR\nby NCBI\n")
    project = Project.create(tmp_path / "Study")
    problems, roles = take_in(project.inputs, [folder]), [item.role for item in project.inputs.listed()]
    project.close()
    assert ([problem.path.name for problem in problems], roles) == (["notes.txt"], [Role.GENOME])


def test_references_that_are_opened_again_are_listed_once(project, tmp_path, workers):
    (tmp_path / "known.fa").write_text(f">known\n{example.PAPER_SEQUENCE}\n")
    project.inputs.add(tmp_path / "known.fa", Role.REFERENCE)
    entry = finish(run_plan(project, Plan.of(project, Kind.MATCH), workers))
    opened = OpenRun(entry, open_entry(project, entry))
    for _ in range(2):  # as after a missing file is located
        opened = finish(with_references(opened, workers))
    assert [reference.path.name for reference in opened.references] == ["known.fa"]
