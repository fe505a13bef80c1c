"""The sample table on the command line."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases
from flatgui.commands import run_command
from tests.read_files import write_reads, write_sam
from tests.transcriptomes import Builder, lane_of

CONTIGS = {"chr1": random_bases(30_000, np.random.default_rng(3))}
MIDS = BARCODE_LISTS["MID"]


@pytest.fixture
def flatgui(capsys, tmp_path, monkeypatch):
    """It runs in a folder other than the sheet's."""
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)

    def run(command, genome, *arguments):
        words = command, genome, "--index", genome.with_name("index"), *arguments
        return run_command(list(map(str, words))), *capsys.readouterr()

    return run


@pytest.fixture
def sheet(flatgui, tmp_path):
    def write(text):
        (path := tmp_path / "data" / "samples.csv").write_text(text)
        return path

    return write


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(CONTIGS).path


def write_flows(path, reads, *barcodes):
    """Gives the reads of each barcode."""
    layout = replace(SMALL_RNA_LAYOUT, barcodes=barcodes)
    simulated = simulate_flows(draw_inserts(CONTIGS, reads), layout, flows=200, noise=0.5)
    write_sff(Path(path), simulated.reads)
    return np.bincount(simulated.barcodes).tolist()


def libraries():
    return dict(pl.read_csv("hits.tsv", separator="\t").group_by("library").len().iter_rows())


def test_lanes_add_up_and_each_file_has_its_own_barcodes(flatgui, sheet, genome):
    first, second = write_flows("data/a.sff", 300, *MIDS[:2]), write_flows("data/b.sff", 200, *MIDS[:3])
    write_flows("data/c.sff", 100)
    rows = "leaf,L,a.sff,MID1\nroot,R,a.sff,MID2\nroot,,b.sff,MID1\nstem,L,b.sff,MID2\nleaf,,c.sff,\nseed,L,b.sff,MID9"
    path = sheet(f"sample,group,reads,barcode\n{rows}")
    status, summary, _ = flatgui("match", genome, "--samples", path, "-o", "hits.tsv")
    expected = {"leaf": first[0] + 100, "root": first[1] + second[0], "stem": second[1]}
    assert status == 0 and expected.items() <= libraries().items()
    assert f"Library b.unassigned: {second[2]} reads" in summary and "No read has the barcode of seed" in summary
    assert summary.splitlines()[1].split() == ["leaf", "L", "a.sff,", "barcode", "MID1"]


def test_a_sheet_of_barcodes_pools_no_files(flatgui, sheet, genome):
    leaf, root = write_flows("a.sff", 200, *MIDS[:2])
    write_flows("b.sff", 200, *MIDS[:2])
    path = sheet("leaf,MID1\nroot,MID2\n")
    flatgui("match", genome, "a.sff", "--samples", path, "-o", "hits.tsv")
    assert libraries() == {"leaf": leaf, "root": root}
    for option in ("--samples", "--barcodes"):
        flatgui("match", genome, "a.sff", "b.sff", option, path, "-o", "hits.tsv")
        assert libraries() == {"a.leaf": leaf, "a.root": root, "b.leaf": leaf, "b.root": root}


def test_files_that_are_demultiplexed_already_are_only_labelled(flatgui, sheet, genome):
    write_flows("leaf.sff", 100)
    write_flows("root.sff", 150)
    path = sheet("sample,index,group\nleaf,ATCACG,green\nroot,CGATGT,white\n")
    summary = flatgui("match", genome, "leaf.sff", "root.sff", "--samples", path, "-o", "hits.tsv")[1]
    assert libraries() == {"leaf": 100, "root": 150} and "root    white  root.sff" in summary


def test_a_file_joins_no_sample_by_a_likeness_of_names(flatgui, genome):
    write_flows("a.sff", 100)
    write_flows("b.sff", 150)
    flatgui("match", genome, "a.sff", "--sample", "a", "b.sff", "group=wt", "-o", "hits.tsv")
    assert libraries() == {"a.1": 100, "a": 150}


def test_read_groups_are_matched_as_the_sheet_names_them(flatgui, sheet, genome, tmp_path):
    reads = [(f"r{at}", CONTIGS["chr1"][at : at + 30]) for at in range(0, 6_000, 100)]
    groups = {"a": reads[:10], "b": reads[10:30], "c": reads[30:]}
    write_sam(tmp_path / "data" / "all.sam", {"a": "wt", "b": "ko", "c": "other"}, groups)
    path = sheet("sample,reads,read_group\nwt,all.sam,\nmutant,all.sam,ko\n")
    flatgui("match", genome, "--samples", path, "-o", "hits.tsv")
    assert libraries() == {"wt": 10, "mutant": 20, "all.other": 30}


@pytest.fixture
def study(make_genome, flatgui, tmp_path):
    """Three lanes of 100 pairs, and a function that places reads and gives each sample's count."""
    builder = Builder(11)
    builder.add(builder.parts([300, 250, 300], [90, 400]))
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 300)
    for part, name in enumerate("abc"):
        lane_of(tmp_path / "data", pairs[part::3], name)
    genome, genes = make_genome(builder.contigs).path, builder.write_annotation(tmp_path / "genes.gtf")

    def place(*arguments):
        outputs = "-o", "placed.bam", "--annotation", genes, "--gene-counts", "genes.tsv"
        status, place.summary, errors = flatgui("place", genome, *arguments, *outputs)
        assert status == 0, errors
        return pl.read_csv("genes.tsv", separator="\t").select(pl.selectors.numeric().sum()).row(0, named=True)

    start, end = builder.transcripts[0].exons[0]
    place.exon = builder.sequence[start - 1 : end]
    return place


def test_a_sheet_is_placed(study, sheet, tmp_path):
    a1, a2, b1, b2, c1, c2 = sorted(path.name for path in (tmp_path / "data").iterdir())
    path = sheet(f"sample,group,batch,reads,mates\nw t,wt,1,{a1},{a2}\nW/t,ko,2,{b1},{b2}\nw t,,,{c1},{c2}\n")
    assert study("--samples", path) == pytest.approx({"w t": 200, "W/t": 100}, abs=2)
    assert study.summary.splitlines()[3].split() == ["W/t", "ko", "2", b1, "+", b2]
    assert len(list(tmp_path.glob("placed.*.bam"))) == 2


def test_the_samples_of_one_file_are_placed_apart(study, sheet, tmp_path):
    reads = [(f"r{at}", study.exon[at : at + 70]) for at in range(0, 180, 2)]
    write_sam(
        tmp_path / "data" / "all.sam",
        {"a": "wt", "b": "ko", "c": "wt"},
        {"a": reads[:10], "b": reads[10:40], "c": reads[40:]},
    )
    assert study("data/all.sam", "--samples", sheet("sample,group\nko,mutant\n")) == {"wt": 60, "ko": 30}
    assert study.summary.splitlines()[2].split() == ["ko", "mutant", "all.sam,", "read", "group", "b"]


def test_sample_names_stay_apart_from_the_tables_own_columns(study):
    samples = [
        ("--sample", name, f"data/{file}_1.fq") for name, file in zip(("gene", "start", "^.*$"), "abc", strict=True)
    ]
    counts = study(*(word for words in samples for word in words), "--junction-counts", "junctions.tsv")
    assert list(counts.values()) == pytest.approx([100] * 3, abs=2)


def test_replicates_that_are_given_as_mates(flatgui, genome, tmp_path):
    def place(names):
        files = [write_reads(tmp_path / f"rep_{run}.fq", run, names=names) for run in (1, 2)]
        return flatgui("place", genome, *files, "-o", "out.bam")

    assert "marked as mate 1, as those of rep_1.fq are" in place("serial with mate numbers")[2]
    assert "rep: paired as given, but the files are named like replicates" in place("serial")[1]


@pytest.mark.parametrize(
    ("command", "text", "more", "message"),
    [
        ("place", "sample,reads\na,absent.fq\n", (), "row 2: there is no file"),
        ("place", "sample,group\na,wt\n", (), "names no files"),
        ("match", "sample,group\nb,wt\n", ("data/a.fq",), "names none of the samples, such as a"),
        ("place", "sample,reads,barcode\na,a.fq,MID1\nb,a.fq,MID2\n", (), "placement does not split"),
        ("match", "sample,reads,mates\na,a.fq,b.fq\n", (), "matching takes single reads"),
        ("match", "sample,reads,read_group\na,a.fq,x\n", (), "has no read group or sample named x"),
        ("match", "sample,reads\na,a.fq\n", ("-o", "data/samples.csv"), "is an input"),
        ("place", "sample,reads\na,a.fq\n", ("--junctions", "data/samples.csv"), "is an input"),
    ],
)
def test_a_mistake_gets_a_sentence(flatgui, sheet, genome, tmp_path, command, text, more, message):
    for name in ("a.fq", "b.fq"):
        (tmp_path / "data" / name).write_text("@r\nACGT\n+\nIIII\n")
    output = "out.bam" if command == "place" else "out.tsv"
    status, _, errors = flatgui(command, genome, "-o", output, *more, "--samples", sheet(text))
    assert status == 1 and message in errors
