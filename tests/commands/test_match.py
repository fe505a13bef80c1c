import gzip
import subprocess
import sys

import polars as pl
import pysam
import pytest

from flatgui.commands import run_command
from flatresources.example import ANNOTATION, GENOME, PAPER_READ, PAPER_SEQUENCE, SMALL_RNA_READS, virus

COLUMNS = "library read count reference contig start end strand score p_value e_value probability n_hits exact called"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return tmp_path_factory.mktemp("index")


@pytest.fixture
def flatgui(index, capsys):
    def run(*arguments):
        status = run_command([*map(str, arguments), "--index", str(index)])
        return status, *capsys.readouterr()

    return run


def table(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def test_match_writes_the_hits_and_accounts_for_every_read(flatgui, tmp_path):
    status, summary, _ = flatgui("match", GENOME, SMALL_RNA_READS, "-o", tmp_path / "hits.tsv")
    hits = table(tmp_path / "hits.tsv")
    assert status == 0
    assert hits.columns[:17] == [*COLUMNS.split(), "matched", "changes"]
    assert set(hits.filter(read=PAPER_READ)["matched"]) == {PAPER_SEQUENCE}
    assert "ATCGTAGGCACCTGAAA" in summary
    assert f"Hits: {len(hits):,}" in summary
    assert [path.name for path in tmp_path.iterdir()] == ["hits.tsv"]


def test_match_also_writes_bam_and_counts_with_labels(flatgui, tmp_path):
    outputs = "-o", tmp_path / "hits.tsv.gz", "--bam", tmp_path / "hits.bam", "--counts", tmp_path / "counts"
    assert flatgui("match", GENOME, SMALL_RNA_READS, "--annotation", ANNOTATION, *outputs)[0] == 0
    hits = table(tmp_path / "hits.tsv.gz")
    assert set(hits.filter(read=PAPER_READ)["feature"]) == {"tRNA"}
    assert pysam.AlignmentFile(tmp_path / "hits.bam").mapped == len(hits)
    assert (tmp_path / "counts" / "feature-matrix.tsv").exists()
    assert not list(tmp_path.glob(".*"))


def test_match_writes_variants_and_the_consensus_and_calls_them_only_if_asked(flatgui, tmp_path):
    outputs = "--variants", tmp_path / "calls.vcf.gz", "--consensus", tmp_path / "own.fa"
    status, summary, _ = flatgui("match", GENOME, SMALL_RNA_READS, *outputs, "--ploidy", "2")
    assert status == 0 and "Variants of" in summary and "diploid" in summary
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calls.vcf.gz", "calls.vcf.gz.tbi", "own.fa"]
    status, summary, _ = flatgui("match", virus.GENOME, virus.READS, "-o", tmp_path / "hits.bam")
    assert status == 0 and "Variants" not in summary
    for wrong, words in (("--call-variants", "no"), "uncalled"), (("--variants", tmp_path / "x.bcf"), "must end in"):
        status, _, error = flatgui("match", GENOME, SMALL_RNA_READS, *outputs, *wrong)
        assert status and words in error


def test_a_fitted_model_serves_another_run(flatgui, tmp_path):
    status, report, _ = flatgui("fit", SMALL_RNA_READS, "-o", tmp_path / "model.json", "--genome", GENOME)
    assert status == 0
    assert len(report.splitlines()) == 18
    flatgui("match", GENOME, SMALL_RNA_READS, "-o", tmp_path / "own.tsv")
    _, summary, _ = flatgui(
        "match", GENOME, SMALL_RNA_READS, "-o", tmp_path / "hits.tsv", "--model", tmp_path / "model.json"
    )
    assert "loaded from a file" in summary
    assert len(table(tmp_path / "hits.tsv")) == pytest.approx(len(table(tmp_path / "own.tsv")), rel=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.decompress(SMALL_RNA_READS.read_bytes())[:-1000], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0", "not"),
    ],
    ids=["empty", "truncated", "foreign"],
)
def test_bad_reads_get_one_sentence_and_leave_the_old_output(flatgui, tmp_path, content, cause):
    (tmp_path / "bad.sff").write_bytes(content)
    (tmp_path / "hits.tsv").write_text("earlier")
    status, _, errors = flatgui("match", GENOME, tmp_path / "bad.sff", "-o", tmp_path / "hits.tsv")
    assert status == 1
    assert "bad.sff" in errors.splitlines()[-1]
    assert cause in errors.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.sff", "hits.tsv"]
    assert (tmp_path / "hits.tsv").read_text() == "earlier"


def test_swapped_inputs_and_impossible_outputs_are_named(flatgui, tmp_path):
    assert "swapped" in flatgui("match", SMALL_RNA_READS, GENOME, "-o", tmp_path / "hits.tsv")[2]
    assert "does not exist" in flatgui("match", GENOME, SMALL_RNA_READS, "-o", tmp_path / "no" / "hits.tsv")[2]
    reads = tmp_path / "reads.sff.gz"
    reads.write_bytes(SMALL_RNA_READS.read_bytes())
    assert "is an input" in flatgui("match", GENOME, reads, "-o", reads)[2]


def test_a_subcommand_loads_no_qt(index):
    program = "import sys; from flatgui.__main__ import main; main(); assert 'PySide6' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, "index", GENOME, "--index", index], check=True)


def test_a_failed_library_is_named_among_good_ones(flatgui, tmp_path):
    (tmp_path / "foreign.fa").write_text(">a\nGCGCGGCCGCGTACGCGCCGGCGC\n")
    summary = flatgui("match", GENOME, SMALL_RNA_READS, tmp_path / "foreign.fa", "-o", tmp_path / "hits.tsv")[1]
    assert "Library foreign: 1 read\n" in summary
    assert "Few reads of foreign match" in summary


def test_a_sample_without_reads_is_named(flatgui, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("sample,barcode\nleaf,MID1\nroot,MID2\n")
    summary = flatgui("match", GENOME, SMALL_RNA_READS, "--barcodes", sheet, "-o", tmp_path / "hits.tsv")[1]
    assert "No read has the barcode of leaf, root" in summary
