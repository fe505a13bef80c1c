"""A project's sample table: guesses, sheets and edits, and the verdicts that follow them."""

import shlex
import shutil
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.kits.layout import Barcode
from flatengine.project.inputs.files import Role
from flatengine.project.opening import open_entry
from flatengine.project.owners import delete_run, view_run
from flatengine.project.planning.dropped_files import take_in
from flatengine.project.planning.plans import Plan, edit_samples, run_plan, sheet_notes
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.samples import editing
from flatengine.samples.filling import sheet_samples
from flatengine.samples.sheet import as_sheet, read_sheet
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases
from flatengine.tables.writing import write_table
from flatengine.verdicts import CALLS, HITS, PLACEMENTS, VARIANTS, Verdict
from flatgui.commands import run_command
from tests.read_files import write_reads, write_sam
from tests.transcriptomes import Builder, lane_of

GENOME = random_bases(20_000, np.random.default_rng(5))


class Study:
    def __init__(self, folder, kind, workers):
        self.data, self.kind, self.workers = folder / "data", kind, workers
        self.data.mkdir()
        self.project = Project.create(folder / "Study")

    def add(self, *paths):
        assert take_in(self.project.inputs, paths) == []

    def add_pair(self, name, run):
        self.add(*(write_reads(self.data / f"{name}_R{mate}.fq", run, mate) for mate in (1, 2)))

    def add_sheet(self, text, name="sheet.csv"):
        (self.data / name).write_text(text)
        return take_in(self.project.inputs, [self.data / name])

    @property
    def plan(self):
        return Plan.of(self.project, self.kind)

    @property
    def table(self):
        """Each sample's group, and the files of each lane."""
        return {
            each.name: (each.group, *("+".join(path.stem for path in lane.files) for lane in each.lanes))
            for each in self.plan.samples
        }

    def edit(self, change, *files, **values):
        """The lanes are those that begin with these files."""
        lanes = [lane for each in self.plan.samples for lane in each.lanes if lane.reads.stem in files]
        edit_samples(self.project, self.kind, partial(change, lanes=lanes, **values))

    def move(self, file, name):
        self.edit(editing.with_lanes_in, file, name=name)

    def take_out(self, name):
        (item,) = (item for item in self.project.inputs.listed() if item.path.name == name)
        self.project.inputs.update(replace(item, listed=False))

    def stored(self, entry):
        return open_entry(self.project, entry).stored

    def run(self):
        return finish(run_plan(self.project, self.plan, self.workers))

    @property
    def verdicts(self):
        hits = self.stored(self.project.current_run(self.kind)).hits()
        rows = self.project.review.verdicts.apply(HITS, hits).drop_nulls("verdict").collect()
        return sorted(rows.select("library", "read", "verdict").rows())


@pytest.fixture
def placing(tmp_path, workers):
    study = Study(tmp_path, Kind.PLACE, workers)
    yield study
    study.project.close()


@pytest.fixture
def matching(placing):
    """Files a and b, matched, with a verdict in each."""
    study, placing.kind = placing, Kind.MATCH
    (study.data / "genome.fa").write_text(f">chr1\n{GENOME}\n")
    for name, start in (("a", 0), ("b", 10_000)):
        reads = (f">{name}{n}\n{GENOME[start + 90 * n :][:24]}\n" for n in range(50))
        (study.data / f"{name}.fa").write_text("".join(reads))
    study.add(study.data)
    hits = study.stored(study.run()).hits().collect()
    study.project.review.judge(HITS, hits.filter(read="a1"), Verdict.ACCEPTED)
    study.project.review.judge(HITS, hits.filter(read="b2"), Verdict.REJECTED)
    return study


def test_files_are_moved_unpaired_and_paired(placing):
    placing.add_pair("a", 1)
    placing.add_pair("b", 2)
    placing.edit(editing.with_label, "a_R1", column="group", text=" wild  type ")
    placing.move("b_R1", "a")
    assert placing.table == {"a": ("wild type", "a_R1+a_R2", "b_R1+b_R2")}
    placing.edit(editing.unpaired, "b_R1")
    assert list(placing.table) == ["a", "b_R1", "b_R2"]
    placing.edit(editing.paired, "b_R1", "b_R2")
    assert placing.table == {"a": ("wild type", "a_R1+a_R2"), "b": ("wild type", "b_R1+b_R2")}
    edit_samples(placing.project, Kind.PLACE, None)
    assert placing.table == {"a": ("", "a_R1+a_R2"), "b": ("", "b_R1+b_R2")}


def test_later_files_join_their_own_sample_and_no_other(placing):
    placing.add(write_reads(placing.data / "x_L001_R1.fq"))
    placing.move("x_L001_R1", "ko")
    placing.add(write_reads(placing.data / "x_L001_R2.fq", mate=2))
    placing.add_pair("x_L002", 2)
    placing.add_pair("ko", 3)
    assert placing.table == {
        "ko": ("", "x_L001_R1+x_L001_R2", "x_L002_R1+x_L002_R2"),
        "ko.1": ("", "ko_R1+ko_R2"),
    }
    placing.take_out("x_L001_R2.fq")
    assert placing.table["ko"][1] == "x_L001_R1"


def test_edits_outlast_a_move_and_a_change_of_the_files(placing, tmp_path):
    placing.add_pair("a", 1)
    placing.move("a_R1", "leaf")
    placing.add(write_reads(placing.data / "a_R1.fq", 1, count=41))
    moved = placing.data.rename(tmp_path / "moved")
    placing.project.inputs.relocate(placing.project.inputs.listed()[-1], moved / "a_R1.fq")
    assert placing.table == {"leaf": ("", "a_R1+a_R2")}


def test_the_later_of_a_sheet_and_an_edit_stands(placing):
    placing.add_sheet("sample,group\nA,wt\nb,ko\nc,ko\n")
    for run, name in enumerate(("a", "b", "see")):
        placing.add_pair(name, run)

    def groups():
        return {name: row[0] for name, row in placing.table.items()}

    assert groups() == {"a": "wt", "b": "ko", "see": ""}
    assert sheet_notes([placing.plan]) == {Kind.PLACE: ["sheet.csv names samples that are not here: c."]}
    placing.move("see_R1", "c")
    placing.move("a_R1", "first")
    placing.edit(editing.with_label, "b_R1", column="group", text="")
    assert groups() == {"first": "wt", "b": "", "c": "ko"} and sheet_notes([placing.plan]) == {Kind.PLACE: []}
    placing.add(placing.data / "sheet.csv")
    assert groups()["b"] == "ko"


def test_a_sheet_adds_its_files_or_finds_them_by_name(placing, tmp_path):
    for mate in (1, 2):
        write_reads(placing.data / "fq" / f"{mate}.fq", mate=mate)
    (problem,) = placing.add_sheet("sample,group,reads,mates\nx,wt,fq/1.fq,fq/2.fq\ny,ko,late.fq,\n")
    assert "late.fq" in problem.cause and placing.table == {"x": ("wt", "1+2")}
    assert sheet_notes([placing.plan]) == {Kind.PLACE: ["sheet.csv names files that are not here: late.fq."]}
    placing.add(write_reads(tmp_path / "elsewhere" / "late.fq", 2))
    assert placing.table["y"] == ("ko", "late")


def test_no_job_runs_without_a_sheet_that_is_at_fault(matching):
    (problem,) = matching.add_sheet("sample,group\na,wt\na,ko\n")
    with pytest.raises(FileError, match="row 3"):
        matching.run()
    assert "row 3" in problem.cause and list(matching.table) == ["a", "b"]


@pytest.mark.parametrize("ending", ["tsv", "csv", "xlsx"])
def test_the_table_is_exported_as_a_sheet_that_gives_it(placing, tmp_path, ending):
    placing.add_pair("a", 1)
    placing.project.inputs.add(write_sam(placing.data / "both.sam", {"1": "wt", "2": "ko"}), Role.RNA_SEQ)
    placing.move("a_R1", '-Fe, "low"')
    placing.edit(editing.with_label, "a_R1", column="group", text="+dox")
    finish(write_table(as_sheet(placing.plan.samples), path := tmp_path / f"samples.{ending}"))
    assert sheet_samples(read_sheet(path), pair=True).samples == placing.plan.samples


def test_verdicts_follow_a_renaming_and_a_swap_of_names(matching):
    first, review = matching.project.current_run(Kind.MATCH), matching.project.review
    review.choose_call(matching.stored(first).hits().filter(read="a3").collect(), "ACGT")
    matching.move("a", "leaf")
    matching.move("b", "a")
    assert matching.verdicts[0] == ("a", "a1", "accepted")
    second = matching.run()
    assert review.verdicts.keys(CALLS, "choice").rows() == [("leaf", "a3", "ACGT")]
    review.undo()
    assert matching.verdicts == [("a", "b2", "rejected"), ("leaf", "a1", "accepted")]
    with closing(Project(matching.project.path, read_only=True)) as reader:
        view_run(reader, first, second)
        assert sorted(reader.review.verdicts.keys(HITS, "verdict")["library", "read"].rows()) == [
            ("a", "a1"),
            ("b", "b2"),
        ]
    delete_run(matching.project, second)
    assert matching.verdicts == [("a", "a1", "accepted"), ("b", "b2", "rejected")]


def test_verdicts_follow_pooling_splitting_and_an_absence(matching):
    matching.move("b", "a")
    summary = matching.stored(matching.run()).summary
    assert [(each.name, sum(each.fates.values())) for each in summary.libraries] == [("a", 100)]
    assert matching.verdicts == [("a", "a1", "accepted"), ("a", "b2", "rejected")]
    matching.take_out("b.fa")
    matching.move("a", "leaf")
    delete_run(matching.project, matching.run())
    matching.run()
    assert matching.verdicts == [("leaf", "a1", "accepted")]
    matching.add(matching.data / "b.fa")
    matching.move("b", "root")
    matching.run()
    assert matching.verdicts == [("leaf", "a1", "accepted"), ("root", "b2", "rejected")]
    assert matching.project.review.verdicts.frames[HITS].height == 2


def test_verdicts_on_variants_follow_a_renaming_and_wait_while_samples_are_pooled(matching):
    review, allele = matching.project.review, ("genome", "chr1", 7, "A", "AT")
    rows = pl.DataFrame([("a", *allele), ("b", *allele)], VARIANTS.columns, orient="row")
    review.judge(VARIANTS, rows[0], Verdict.ACCEPTED)
    review.judge(VARIANTS, rows[1], Verdict.REJECTED)

    def after_moving(**names):
        for file, name in names.items():
            matching.move(file, name)
        matching.run()
        with closing(Project(matching.project.path, read_only=True)) as reader:
            return dict(reader.review.verdicts.keys(VARIANTS, "verdict")["library", "verdict"].rows())

    assert after_moving(a="leaf", b="a") == {"leaf": "accepted", "a": "rejected"}
    assert after_moving(b="leaf") == after_moving(b="a") == {"leaf": "accepted", "a": "rejected"}
    review.undo()
    assert after_moving() == {"leaf": "accepted"}


def test_the_command_line_holds_the_table_for_matching(matching, tmp_path, monkeypatch):
    matching.move("b", "-Fe's")
    matching.edit(editing.with_label, "b", column="batch", text="day 2")
    run = matching.run()
    assert [(each.name, each.batch) for each in matching.stored(run).summary.settings.samples] == [("-Fe's", "day 2")]
    monkeypatch.chdir(tmp_path)
    assert run_command(shlex.split(run.command)[1:]) == 0
    kept = matching.stored(run).hits().collect()
    assert pl.read_csv("hits.tsv", separator="\t")["library", "read"].rows() == kept["library", "read"].rows()


def test_placement_keeps_choices_and_labels_and_its_command_repeats_it(placing, tmp_path, monkeypatch, capsys):
    builder = Builder(11)
    builder.add(builder.parts([200, 150, 200], [90, 400]))
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 200)
    for part, folder in enumerate(("wt", "ko")):
        (placing.data / folder / "fastq").mkdir(parents=True)
        placing.add(*lane_of(placing.data / folder / "fastq", pairs[part::2]).files)
    (placing.data / "genome.fa").write_text(f">chr1\n{builder.sequence}\n")
    placing.add(placing.data / "genome.fa")
    read = placing.stored(placing.run()).pairs().filter(sample="wt_reads").collect()["read"][0]
    placing.project.review.choose_placement("wt_reads", read, "somewhere")
    placing.add_sheet("sample;group;batch;reads\nW;wild type;1;wt/fastq/reads_1.fq\nW;;;wt/fastq/reads_2.fq\n")
    run = placing.run()
    samples = placing.stored(run).summary.settings.samples
    assert [(each.name, each.group, each.batch) for each in samples] == [("W", "wild type", "1"), ("ko_reads", "", "")]
    assert placing.project.review.verdicts.keys(PLACEMENTS, "choice").rows() == [("W", read, "somewhere")]
    monkeypatch.chdir(tmp_path)
    assert run_command(shlex.split(run.command)[1:]) == 0
    summary = capsys.readouterr().out
    assert all(words in summary for words in ("Sample W: 100 pairs", "Sample ko_reads: 100 pairs", "wild type"))


def test_a_released_project_keeps_its_verdicts_through_a_renaming(request, tmp_path, workers):
    shutil.copytree(request.config.rootpath / "tests" / "released", tmp_path / "released")
    with closing(Project(tmp_path / "released" / "Study")) as project:
        for kind, subject in ((Kind.MATCH, HITS), (Kind.PLACE, PLACEMENTS)):
            before, samples = project.review.verdicts.owned_reads(subject), Plan.of(project, kind).samples
            edit_samples(project, kind, lambda samples: [replace(each, name=f"new {each.name}") for each in samples])
            finish(run_plan(project, Plan.of(project, kind), workers))
            named = before.filter(pl.col("owner").is_in([each.name for each in samples]))
            after = project.review.verdicts.owned_reads(subject)
            assert named.height and {(f"new {owner}", read) for owner, read in named.rows()} <= set(after.rows())


def test_folders_of_folders_are_samples(placing):
    for run, name in enumerate(("wt", "ko")):
        for mate in (1, 2):
            write_reads(placing.data / name / "fastq" / f"reads_{mate}.fq", run, mate)
    placing.add(placing.data)
    assert placing.table == {"ko_reads": ("", "reads_1+reads_2"), "wt_reads": ("", "reads_1+reads_2")}


def test_barcodes_that_were_found_split_a_file_that_a_sheet_names_or_labels(matching):
    found = {matching.data / name: [Barcode("x", "AACC"), Barcode("y", "GGTT")] for name in ("a.fa", "b.fa")}
    matching.add_sheet("sample,group,reads\nleaf,L,a.fa\n")
    matching.add_sheet("sample,group\nb,R\nb.y,S\n", "labels.csv")
    samples = replace(matching.plan, found_barcodes=found).samples
    assert {each.name: each.group for each in samples} == {"leaf.x": "L", "leaf.y": "L", "b.x": "R", "b.y": "S"}
