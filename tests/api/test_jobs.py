import gc
import gzip
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import polars as pl
import pytest
from jupyter_client.manager import run_kernel
from polars.testing import assert_frame_equal

import flatengine
from flatengine import FlatError
from flatresources.example import ANNOTATION, GENOME, RNA_SEQ_READS, SAMPLES, SMALL_RNA_READS

EXPECTED = Path(__file__).parents[1] / "expected"


def expected(name):
    return pl.read_csv(EXPECTED / f"{name}.tsv.gz", separator="\t", quote_char=None, infer_schema_length=None)


@pytest.fixture
def halves(tmp_path):
    """The example's pairs as two samples, each a pair of files."""
    samples = {"wt": [], "ko": []}
    for mate, path in enumerate(RNA_SEQ_READS, 1):
        lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        for name, part in (("wt", lines[:4000]), ("ko", lines[4000:10_000])):
            samples[name].append(tmp_path / f"{name}_{mate}.fq")
            samples[name][-1].write_bytes(b"".join(part))
    return samples


def test_hits_are_those_of_the_command(matched):
    wanted = expected("match/hits").drop("umi")
    assert_frame_equal(matched.hits().select(wanted.columns), wanted, check_dtypes=False, rel_tol=0.011)
    assert matched.fates()["reads"].sum() == len(matched.reads()) == matched.samples()["reads"].item() == 6000
    assert matched.describe() == gzip.decompress((EXPECTED / "match/summary.txt.gz").read_bytes()).decode().rstrip()


def test_junctions_are_those_of_the_command():
    placed, wanted = flatengine.place(GENOME, samples=SAMPLES, annotation=ANNOTATION), expected("place/junctions")
    assert_frame_equal(placed.junctions().select(wanted.columns), wanted, check_dtypes=False, rel_tol=0.011)


def test_doubtful_junctions_are_listed_on_request(halves):
    run = flatengine.place(GENOME, *halves["wt"], min_junction_probability=0.9999)
    listed = run.junctions(include_uncalled=True)
    assert_frame_equal(run.junctions(), listed.filter(pl.col("probability") >= 0.9999))
    assert 0 < len(run.junctions()) < len(listed)


@pytest.mark.parametrize(
    ("run", "unit", "table"), [("placed", "gene", "place/gene-counts"), ("matched", "locus", "match/locus-matrix")]
)
def test_counts_are_the_matrix_before_rounding(request, run, unit, table):
    counts = request.getfixturevalue(run).counts(unit)
    matrix = expected(table).select(id=pl.nth(0), whole=pl.nth(1)).join(counts, "id", "left").fill_null(0)
    assert (matrix["whole"] - matrix["reads"]).abs().max() < 1
    assert ((counts["reads"] % 1 - 0.5).abs() < 0.4).any() and counts["molecules"].is_null().all()


def test_both_jobs_give_alignments_alike(matched, placed):
    (contig, length), *_ = placed.contig_lengths().items()
    for run in (matched, placed):
        whole = run.alignments(contig)
        part = run.alignments(f"{contig.upper()}:{length // 3:,}-{length // 2:,}")
        overlapping = whole.filter(pl.col("end") >= length // 3, pl.col("start") <= length // 2)
        assert 0 < len(part) < len(whole) and part["start"].is_sorted()
        assert_frame_equal(part.sort(pl.exclude("edits")), overlapping.sort(pl.exclude("edits")))
    assert matched.alignments(contig).schema == placed.alignments(contig).schema


def test_samples_by_name_and_by_sheet_give_the_same(halves, tmp_path):
    rows = [f"{name};{group};{name}_1.fq;{name}_2.fq" for name, group in (("wt", "control"), ("ko", "treated"))]
    (tmp_path / "sheet.csv").write_text("\n".join(["Sample;Group;Reads;Mates", *rows]))
    by_name = flatengine.place(GENOME, samples=halves, threads=1)
    by_sheet = flatengine.place(GENOME, samples=str(tmp_path / "sheet.csv"))
    assert by_sheet.samples().select("sample", "group", "reads").rows() == [
        ("wt", "control", 1000),
        ("ko", "treated", 1500),
    ]
    assert_frame_equal(by_name.counts("junction"), by_sheet.counts("junction"))
    assert by_name.reads("ko")["sample"].to_list() == ["ko"] * 1500
    assert by_name.junctions("wt")["placed_reads"].sum() < by_name.junctions()["placed_reads"].sum()
    flatengine.export(by_name, "placements", tmp_path / "placed.bam")
    assert {path.name for path in tmp_path.glob("placed*")} == {
        f"placed.{name}.bam{index}" for name in halves for index in ("", ".bai")
    }


def test_a_setting_reaches_the_job_and_progress_is_told():
    stages = []
    run = flatengine.match(GENOME, samples={"leaf": SMALL_RNA_READS}, min_length=20, progress=stages.append)
    assert run.hits()["called"].str.len_bytes().min() >= 19 and run.hits()["library"].unique().to_list() == ["leaf"]
    assert "--min-length 20" in run.provenance.command and stages[-1] == flatengine.Progress("Matching", 1.0)


def test_a_file_that_is_named_by_two_paths_counts_once(halves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sheet.csv").write_text("sample,reads,mates\nleaf,wt_1.fq,wt_2.fq\n")
    (tmp_path / "single.csv").write_text("sample,reads\nleaf,wt_1.fq\n")
    with warnings.catch_warnings(action="ignore"):  # few of these reads match from end to end
        runs = [
            flatengine.place(GENOME, "wt_1.fq", "wt_2.fq", samples=tmp_path / "sheet.csv"),
            flatengine.match(GENOME, "wt_1.fq", samples=tmp_path / "single.csv"),
            flatengine.match(GENOME, "wt_1.fq", samples={"leaf": halves["wt"][0]}),
            flatengine.match(GENOME, "wt_1.fq", halves["wt"][0]),
        ]
    assert [run.samples()["sample", "reads"].rows() for run in runs] == [[("leaf", 1000)]] * 3 + [[("wt_1", 1000)]]


def test_what_looks_wrong_is_a_warning(tmp_path):
    (tmp_path / "other.fa").write_text(">other\n" + "ACGGTCATTGCA" * 50)
    with pytest.warns(UserWarning, match="Few reads match") as caught:
        run = flatengine.match(tmp_path / "other.fa", SMALL_RNA_READS)
    assert caught[0].filename == __file__ and run.hits().is_empty() and run.alignments("other").is_empty()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda *_: flatengine.match(GENOME), "Give files of reads"),
        (lambda *_: flatengine.match(GENOME, "absent.sff"), "absent.sff: cannot be read"),
        (lambda *_: flatengine.match(GENOME, 5), "reads must be a path, not 5"),
        (lambda *_: flatengine.match(GENOME, SMALL_RNA_READS, threads=0), "threads must be a whole number above 0"),
        (lambda *_: flatengine.match(GENOME, SMALL_RNA_READS, e_value=-1), "e_value must be a number above 0"),
        (lambda *_: flatengine.place(GENOME, samples={"a": [*RNA_SEQ_READS] * 2}), "a has 4 files"),
        (lambda *_: flatengine.place(GENOME, samples={"a": RNA_SEQ_READS, "b": RNA_SEQ_READS}), "given twice"),
        (lambda *_: flatengine.open_run(GENOME), "is not a FlatGUI project"),
        (lambda *_: flatengine.match(GENOME, reads=SMALL_RNA_READS), "without reads="),
        (lambda *_: flatengine.place(GENOME, samples=pl.DataFrame({"sample": ["a"]})), "not a DataFrame"),
        (lambda *_: flatengine.export("study.run", "hits", "hits.tsv"), "must come from match, place or open_run"),
        (lambda _, placed: placed.alignments(99), "99 is neither a contig"),
        (lambda matched, _: matched.hits("root"), "no sample named root; it has simulated_small_RNA"),
        (lambda matched, _: matched.counts("gene"), "counts by sequence, locus, feature"),
        (lambda matched, _: flatengine.export(matched, "junctions", "j.tsv"), "no export 'junctions'; it has hits"),
        (lambda matched, _: flatengine.export(matched, "hits", ANNOTATION), "is an input"),
        (lambda _, placed: placed.alignments("chrZ:1-100"), "neither a contig nor a range"),
        (lambda _, placed: placed.candidates("x"), "must be a whole number"),
        (lambda _, placed: placed.candidates(14_000), "has no pair 14000"),
    ],
)
def test_a_mistake_is_named(matched, placed, call, message):
    with pytest.raises(FlatError, match=message):
        call(matched, placed)


def test_a_temporary_run_lasts_as_long_as_it_is_used():
    run = flatengine.match(GENOME, SMALL_RNA_READS)
    folder, hits, count = run.folder, run.reviewed(flatengine.Verdicts()).scan_hits(), run.summary.hits
    del run
    gc.collect()
    assert len(hits.collect()) == count
    del hits
    gc.collect()
    assert not folder.exists()


def test_an_interrupted_job_leaves_nothing(tmp_path, monkeypatch):
    def interrupt(progress):
        if progress.stage == "Matching":
            raise KeyboardInterrupt

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for out in (None, tmp_path / "study.run"):
        with pytest.raises(KeyboardInterrupt):
            flatengine.match(GENOME, SMALL_RNA_READS, out=out, progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_importing_loads_neither_the_compiler_nor_qt():
    code = "import sys, flatengine; assert 'numba' not in sys.modules; flatengine.place"
    assert subprocess.run([sys.executable, "-c", f"{code}; assert 'PySide6' not in sys.modules"]).returncode == 0


def test_a_notebook_shows_a_bar_and_then_clears_it():
    messages = []
    code = f"import flatengine; flatengine.match({str(GENOME)!r}, {str(SMALL_RNA_READS)!r})"
    with run_kernel(kernel_name="python3", startup_timeout=300) as kernel:
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=600)
    assert reply["content"]["status"] == "ok"
    shown = [each["content"]["data"]["text/html"] for each in messages if each["msg_type"] == "update_display_data"]
    assert '<progress value="1.000"></progress> Matching' in shown and shown[-1] == ""


def test_an_empty_folder_is_filled_and_not_replaced(tmp_path, monkeypatch):
    def interrupt(progress):
        if progress.stage == "Matching":
            raise KeyboardInterrupt

    (tmp_path / ".DS_Store").touch()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        flatengine.match(GENOME, SMALL_RNA_READS, out=".", progress=interrupt)
    assert [path.name for path in tmp_path.iterdir()] == [".DS_Store"]
    run = flatengine.match(GENOME, SMALL_RNA_READS, out=".")
    assert Path.cwd() == tmp_path and flatengine.open_run(".").folder == run.folder


@pytest.mark.parametrize("out", [None, "study.run"])
def test_a_sheet_may_lead_out_of_a_linked_folder(tmp_path, monkeypatch, out):
    (tmp_path / "data" / "sheets").mkdir(parents=True)
    reads = shutil.copy(SMALL_RNA_READS, tmp_path / "data" / "leaf.sff.gz")
    (tmp_path / "data" / "sheets" / "samples.csv").write_text("sample,reads\nleaf,../leaf.sff.gz\n")
    (tmp_path / "sheets").symlink_to(tmp_path / "data" / "sheets")
    monkeypatch.chdir(tmp_path)
    run = flatengine.match(GENOME, samples="sheets/samples.csv", out=out)
    assert reads in [each.path for each in run.provenance.inputs]


@pytest.mark.parametrize("out", [None, "study.run"])
@pytest.mark.parametrize(
    ("argument", "text"), [("samples", "sample,group\nsimulated_small_RNA,wt\n"), ("barcodes", "leaf,ACGAGTGCGT\n")]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_export_replaces_a_sheet(tmp_path, monkeypatch, argument, text, out):
    monkeypatch.chdir(tmp_path)
    Path("sheet.csv").write_text(text)
    run = flatengine.match(GENOME, SMALL_RNA_READS, out=out, **{argument: "sheet.csv"})
    with pytest.raises(FlatError, match="is an input"):
        flatengine.export(run, "reads", "sheet.csv")
    assert Path("sheet.csv").read_text() == text
