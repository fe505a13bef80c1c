"""`flatgui export` from a project of several simulated samples."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import polars as pl
import pysam
import pytest

from flatengine.core.jobs import finish
from flatengine.exports.catalogue import EXPORTS
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.project.inputs.files import Role
from flatengine.project.project import Project
from flatengine.runs.kind import Kind
from flatengine.samples.table import Sample
from flatengine.simulator.pairs import simulate_pairs
from flatengine.tables import batches
from flatgui.commands import run_command
from tests.alignment_tags import assert_tags_as_samtools_gives
from tests.transcriptomes import Builder, lane_of, single_lane


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    """Each sample has a gene of its own, and a third that they share. Matching keeps its reads in many batches."""
    builder, folder = Builder(17), tmp_path_factory.mktemp("study")
    *own, shared = (builder.add(builder.parts([200, 150, 200], [90, 400])) for _ in range(3))
    annotation = builder.write_annotation(folder / "genes.gtf")
    faint = builder.parts([60, 25], [300])
    for _ in range(3):  # one read cannot tell which copy has the intron that it shows
        builder.add(faint, 0)
    genome, samples, files = make_genome(builder.contigs), [], []
    for number, name in enumerate(("leaf", "root")):
        pairs = simulate_pairs(builder.contigs, [own[number], shared], 300 + 100 * number)
        doubtful = [single_lane(folder, ["".join(faint[::2])])] if name == "leaf" else []
        samples.append(Sample(name, (lane_of(folder, pairs, name), *doubtful)))
        starts = builder.rng.integers(1000 * number, 1000 * number + 1500, 600)
        files.append(folder / f"{name}.fa")
        files[-1].write_text("".join(f">{name}{n}\n{builder.sequence[at : at + 24]}\n" for n, at in enumerate(starts)))
    index = genome.path.with_name("index")
    jobs = {
        Kind.MATCH: lambda run: match(MatchSettings(genome.path, tuple(files), index=index), workers, run),
        Kind.PLACE: lambda run: place(PlaceSettings(genome.path, tuple(samples), annotation, index), workers, run),
    }
    with closing(Project.create(folder / "Study")) as project, pytest.MonkeyPatch.context() as patch:
        patch.setattr("flatengine.matcher.batches.sources._TASK_HITS", 170)
        used = [project.inputs.add(genome.path, Role.GENOME)]
        for kind, job in jobs.items():
            finish(project.runs.record(kind, job, "flatgui", {item.path: item for item in used}))
        return SimpleNamespace(path=project.path, genome=genome.path)


@pytest.fixture
def export(study, tmp_path, capsys):
    def run(name, *options, status=0):
        assert run_command(["export", str(study.path), *options, "-o", str(tmp_path / name)]) == status
        run.message = capsys.readouterr()[status]
        return tmp_path / name

    return run


def table(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


@pytest.mark.parametrize(
    ("name", "column"), [("hits", "library"), ("reads", "library"), ("pairs", "sample"), ("multireads", "sample")]
)
def test_a_table_of_one_sample_is_its_part_of_the_whole(export, name, column):
    whole = table(export(f"{name}.tsv"))
    assert table(export(f"{name}.tsv", "--sample", "root")).rows() == whole.filter(pl.col(column) == "root").rows()


@pytest.mark.parametrize("name", ["hits.bed", "hits.gff3", "hits.sam", "corrected-reads.fa"])
def test_other_files_hold_that_samples_reads_alone(export, name):
    text = export(name, "--sample", "root", "--where", "start > 0").read_text()
    lines = [line for line in text.splitlines() if not line.startswith("@PG")]
    assert not any("leaf" in line for line in lines) and sum("root" in line for line in lines) >= 600


@pytest.mark.parametrize("name", ["junction-counts", "gene-counts", "sequence-matrix", "locus-matrix"])
def test_a_matrix_of_one_sample_has_its_column_of_the_whole(export, name):
    whole, own = table(export(f"{name}.tsv")), table(export(f"{name}.tsv", "--sample", "root"))
    assert sorted(own.filter(pl.col("root") > 0).rows()) == sorted(whole.drop("leaf").filter(pl.col("root") > 0).rows())


def test_counts_of_one_library_name_no_other(export):
    counts = table(export("sequence-counts.tsv", "--sample", "root"))
    assert (counts["root reads"].sum(), counts["root reads"].min()) == (600, 1) and "leaf reads" not in counts.columns


def test_junctions_of_one_sample_have_its_reads(export):
    counts = table(export("junction-counts.tsv")).filter(pl.col("root") > 0)
    junctions = table(export("junctions.tsv", "--sample", "root"))
    assert junctions["start", "placed_reads"].rows() == counts["start", "root"].rows() and len(junctions) == 4
    bed = export("junctions.bed", "--sample", "root").read_text().splitlines()[1:]
    assert [int(line.split("\t")[4]) for line in bed] == counts["root"].to_list()


@pytest.mark.parametrize("name", EXPORTS)
def test_an_unknown_sample_is_refused(export, name):
    assert not export(f"out.{EXPORTS[name].formats[0]}", name, "--sample", "stem", status=1).exists()
    reason = "no sample named stem; it has leaf, root" if EXPORTS[name].kind else "whole runs"
    assert ("compares groups" if EXPORTS[name].compares_groups else reason) in export.message


def test_bed_has_no_doubtful_junction_and_gff3_marks_them(export):
    every = table(export("junctions.tsv", "--verdict", "unreviewed"))
    doubtful = len(every.filter(accepted=False))
    bed = export("junctions.bed", "--verdict", "unreviewed").read_text()
    assert doubtful > 0 and len(bed.splitlines()[1:]) == len(every) - doubtful
    assert f"leaves out {doubtful} doubtful" in export.message
    assert export("junctions.gff3", "--verdict", "unreviewed").read_text().count("accepted=false") == doubtful


def test_a_small_memory_changes_no_export(export, monkeypatch):
    requests = [["hits.bed"], ["hits.gff3"], ["collapsed-reads.fa"], ["hits.tsv", "--sort", "start", "--descending"]]
    expected = [export(*request).read_text() for request in requests]
    monkeypatch.setattr(batches, "SORT_MEMORY", 2_000)
    monkeypatch.setattr(batches, "_BATCH", 97)
    monkeypatch.setattr(batches, "_PAGES", 8)
    assert [export(*request).read_text() for request in requests] == expected
    counts = {each.sequence: int(each.name.split("_x")[1]) for each in pysam.FastxFile(export("collapsed-reads.fa"))}
    assert counts == dict(table(export("reads.tsv"))["called"].value_counts().rows())


def test_a_condition_on_all_rows_is_not_judged_by_batches(export):
    starts = table(export("hits.tsv"))["start"]
    chosen = table(export("hits.tsv", "--where", "start > avg(start)"))["start"]
    assert chosen.equals(starts.filter(starts > starts.mean()))


def test_placed_reads_have_md_where_the_genome_is_at_hand(study, export, tmp_path):
    records = assert_tags_as_samtools_gives(export("placements.bam", "--sample", "root"), study.genome)
    assert {record.get_tag("RG") for record in records} == {"root"}
    away = shutil.move(study.genome, tmp_path / "away.fa")
    try:
        with pysam.AlignmentFile(export("placements.bam", "--sample", "root")) as file:
            assert file.mapped == len(records) and not any(record.has_tag("MD") for record in file)
    finally:
        shutil.move(away, study.genome)
    assert "lack the tags MD and NM" in export.message
