"""Genes, checks of samples and expression, from reads to files."""

import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pysam
import pytest
from polars.testing import assert_frame_equal

import flatengine
from flatengine.comparison.choices import labels_edit
from flatengine.simulator.pairs import Transcript, simulate_pairs
from flatgui.commands import run_command
from tests.experiments import SAMPLES, SILENT, TWINS
from tests.transcriptomes import Builder, lane_of, verdicts_of

NAMES = [name for name, _, _ in SAMPLES]


def read(path, **options):
    return pl.read_csv(path, separator="\t", **options)


def test_the_gene_table_has_the_counts_their_tpm_and_what_is_shared(placed_groups, tmp_path):
    genes = placed_groups.genes()
    flatengine.export(placed_groups, "gene-counts", tmp_path / "counts.tsv")
    assert genes.select("id", "^.* count$").rows() == read(tmp_path / "counts.tsv").rows()
    per_base = genes["control1 count"] / genes["length"]
    np.testing.assert_allclose(genes["control1 TPM"], 1e6 * per_base / per_base.sum(), atol=0.001)
    shared = genes.filter(pl.col("multiread_share").ne_missing(0))["id", "multiread_share", "shared_with"]
    assert shared.rows() == [(TWINS[0], 1, TWINS[1]), (TWINS[1], 1, TWINS[0]), (SILENT, None, None)]
    assert placed_groups.genes("treated2").columns[-3:] == ["shared_with", "treated2 count", "treated2 TPM"]


@pytest.mark.parametrize(
    ("run", "up", "down"), [("placed_groups", "gene0", "gene1"), ("matched_groups", "chr1:1-21", "chr1:501-521")]
)
def test_the_changes_are_found_and_no_sample_stands_out(request, run, up, down):
    run = request.getfixturevalue(run)
    called = dict(run.expression().filter(pl.col("q_value") < 0.01)["id", "log2_fold_change"].rows())
    assert called == pytest.approx({up: 3, down: -3}, abs=0.7)
    back = run.expression("treated", "control", leave_out="control2")
    assert back.filter(id=up)["log2_fold_change"].item() < -2 and "control2 count" not in back.columns
    assert run.sample_checks()["concern"].is_null().all() and run.changes().model.formula == "~ batch + group"


def test_counts_made_again_after_a_verdict_are_those_that_were_stored(placed_groups):
    junction = placed_groups.junctions().filter(gene="gene5")["contig", "start", "end"].row(0)
    reviewed = placed_groups.reviewed(verdicts_of([junction])).genes()
    assert_frame_equal(reviewed, placed_groups.genes())  # its reads are clipped, and stay in their gene


def test_the_matrix_and_its_sample_table_are_in_one_order(placed_groups, tmp_path):
    told = flatengine.export(placed_groups.compared(leave_out="control2"), "expression-matrix", tmp_path / "counts.tsv")
    matrix, samples = read(tmp_path / "counts.tsv"), read(tmp_path / "counts.samples.tsv")
    assert samples.rows() == [each for each in SAMPLES if each[0] != "control2"]
    assert matrix.columns == ["id", *samples["sample"]] and "~ batch + group" in told and "control2" in told
    assert matrix["treated3"].to_list() == placed_groups.genes()["treated3 count"].to_list()


@pytest.mark.parametrize(("batch", "is_refused"), [("day1", False), ("later", True)])
def test_a_design_that_r_would_refuse_is_told(placed_groups, tmp_path, batch, is_refused):
    run = placed_groups
    further = [replace(each, group="further", batch=batch) for each in run.sample_table if each.batch == "day3"]
    run = run.with_choices(run.verdicts.edited(labels_edit(run.kind, run.folder.name, further))).compared(
        "control", "treated"
    )
    assert ("R refuses it" in flatengine.export(run, "expression-matrix", tmp_path / "counts.tsv")) == is_refused


@pytest.mark.parametrize(("run", "name"), [("placed_groups", "bedgraph"), ("matched_groups", "hit-bedgraph")])
def test_a_bedgraph_has_each_bases_depth(request, tmp_path, run, name):
    run = request.getfixturevalue(run)
    flatengine.export(run, name, tmp_path / "depth.bedgraph.gz")
    assert {path.name for path in tmp_path.iterdir()} == {f"depth.{each}.bedgraph.gz" for each in NAMES}
    steps = read(tmp_path / "depth.treated1.bedgraph.gz", has_header=False).rows()
    depths = np.zeros(run.contig_lengths()["chr1"])
    for _, start, end, depth in steps:
        depths[start:end] += depth
    np.testing.assert_allclose(depths, run.base_depths("chr1", "treated1"), atol=0.006)
    assert all(one[2] < other[1] or (one[2] == other[1] and one[3] != other[3]) for one, other in pairwise(steps))


def test_every_sample_gets_a_bam_file_with_the_depth_of_its_bedgraph(placed_groups, tmp_path):
    flatengine.export(placed_groups, "placements", tmp_path / "placed.bam")
    flatengine.export(placed_groups, "bedgraph", tmp_path / "depth.bedgraph")
    for name in NAMES:
        lines = map(str.split, pysam.depth(str(tmp_path / f"placed.{name}.bam")).splitlines())
        steps = read(tmp_path / f"depth.{name}.bedgraph", has_header=False).rows()
        ours = {position + 1: depth for _, start, end, depth in steps for position in range(start, end)}
        assert ours == {int(position): int(depth) for _, position, depth in lines if depth != "0"}


def test_the_report_has_both_sections_with_their_methods(placed_groups, tmp_path):
    flatengine.export(placed_groups, "report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for text in (
        "No sample stands out.",
        "1 up and 1 down",
        "~ batch + group",
        "Love MI",
        "<td>gene0</td>",
        "Heat map",
    ):
        assert text in page


def test_the_command_writes_the_changes_alone(matched_groups, tmp_path, capsys):
    genome = matched_groups.settings.genome
    words = ["match", genome, "--samples", genome.with_name("samples.tsv"), "--contrast", "treated", "control"]
    assert not run_command([*map(str, words), "--expression", str(tmp_path / "changes.tsv")])
    assert "Expression, control (3) against treated (3), within 3 batches" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["changes.tsv"]
    columns = "id", "log2_fold_change", "p_value", "q_value"
    assert read(tmp_path / "changes.tsv")[columns].equals(matched_groups.expression("treated", "control")[columns])


def test_what_cannot_be_compared_is_refused_before_the_job(placed_groups, tmp_path, capsys):
    settings, output = placed_groups.settings, ["--expression", tmp_path / "changes.tsv"]
    for words, message in [
        (["--samples", settings.genome.with_name("samples.tsv")], "--expression needs --annotation"),
        ([*settings.samples[0].files, "--annotation", settings.annotation], "needs two groups"),
    ]:
        assert run_command(list(map(str, ["place", settings.genome, *words, *output])))
        assert message in capsys.readouterr().err


def test_a_misspelt_group_of_a_sheet_of_barcodes_is_refused_before_the_job(matched_groups, tmp_path, capsys):
    genome, sheet = matched_groups.settings.genome, tmp_path / "barcodes.tsv"
    sheet.write_text("sample\tbarcode\tgroup\na\tMID1\tleaf\nb\tMID2\troot\n")
    words = ["match", genome, genome.with_name("control1.fa"), "--samples", sheet, "-o", tmp_path / "hits.tsv"]
    assert run_command([*map(str, words), "--contrast", "leaf", "roots"])
    assert capsys.readouterr().err == "flatgui: There is no group named roots; the groups are leaf, root.\n"


def test_a_report_of_both_jobs_takes_the_groups_of_either(tmp_path, capsys):
    shutil.copytree(Path(__file__).parents[2] / "released", tmp_path / "released")
    words = ["export", str(tmp_path / "released" / "Study"), "report", "-o", str(tmp_path / "report.html")]
    first, second = flatengine.open_run(words[1], "place").sample_names
    assert not run_command([*words, "--contrast", second, first])
    assert f"Splicing, {first} (1) against {second} (1)" in (tmp_path / "report.html").read_text("utf-8")
    assert run_command([*words, "--contrast", first, "neither"])
    assert "no group named neither" in capsys.readouterr().err


def test_samples_whose_files_are_numbered_are_named(tmp_path, placed_groups):
    settings = placed_groups.settings
    samples = {name: each.files for name, each in zip(("a b", "a_b"), settings.samples, strict=False)}
    said = flatengine.export(flatengine.place(settings.genome, samples=samples), "star-junctions", tmp_path / "SJ.tab")
    assert "The reads of a b are in SJ.a_b~2.tab." in said


def test_a_run_of_the_first_release_has_genes_and_checks(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "released", tmp_path / "released")
    run = flatengine.open_run(tmp_path / "released" / "Study", "place")
    counts = run.counts("gene").filter(sample="mutant")["reads"]
    np.testing.assert_allclose(run.genes()["mutant count"], counts, atol=0.5)
    checks = run.sample_checks()
    assert checks["exonic"].min() > 0.8 and "duplicates" not in checks.columns
    assert run.expression()["log2_fold_change"].count() > 0


def test_the_measures_are_those_of_the_library(tmp_path):
    """Sample `odd` has known shares of unspliced RNA, DNA, rRNA, mitochondria and copies, and only 3' halves."""
    builder = Builder(2)
    genes = [builder.add(builder.parts([1000, 1000], [2000]), strand=strand) for strand in "+-+-"]
    ribosomal, between = builder.add(builder.parts([3000])), builder.add(builder.parts([3000]))
    builder.transcripts.pop()
    lines = builder.write_annotation(tmp_path / "genes.gtf").read_text()
    (tmp_path / "genes.gtf").write_text(lines.replace('"gene4";', '"gene4"; gene_biotype "rRNA";'))
    contigs = builder.contigs | {"chrM": builder.random(3000)}
    (tmp_path / "genome.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    introns = [replace(each, exons=((each.exons[0][1] + 1, each.exons[1][0] - 1),)) for each in genes]
    halves = [replace(each, exons=each.exons[1:] if each.strand == "+" else each.exons[:1]) for each in genes]
    parts = (halves, 300), (introns, 250), ([ribosomal], 200), ([between], 150)
    parts += (([Transcript("mt", "chrM", "+", ((1, 3000),))], 100),)
    odd = [pair for sources, count in parts for pair in simulate_pairs(contigs, sources, count, stranded=True)] * 2
    libraries = {name: simulate_pairs(contigs, genes, 1000, seed) for seed, name in enumerate("abc")}
    libraries["odd"] = [replace(pair, name=f"pair{number}") for number, pair in enumerate(odd)]
    samples = {name: lane_of(tmp_path, pairs, name).files for name, pairs in libraries.items()}
    run = flatengine.place(tmp_path / "genome.fa", samples=samples, annotation=tmp_path / "genes.gtf")
    checks = run.sample_checks()
    truth = {"exonic": 0.5, "intronic": 0.25, "intergenic": 0.25, "rrna": 0.2, "organelle": 0.1, "duplicates": 0.5}
    assert checks.select(*truth).row(3, named=True) == pytest.approx(truth, abs=0.01)
    assert checks.select(*truth).row(0) == pytest.approx((1, 0, 0, 0, 0, 0), abs=0.01)
    assert checks["three_prime"].to_list() == pytest.approx([0.5, 0.5, 0.5, 0.9], abs=0.06)
    assert checks["concern"].is_null().to_list() == [True, True, True, False]
    assert all(cause in checks["concern"][3] for cause in ("rRNA", "DNA", "PCR", "degraded"))
