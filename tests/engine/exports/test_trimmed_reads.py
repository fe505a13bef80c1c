"""Reads as FASTQ, trimmed and split by barcode."""

import gzip

import numpy as np
import polars as pl
import pytest
from Bio import SeqIO

import flatengine
from flatengine.exports import trimmed_reads
from flatengine.simulator.sequences import random_bases
from flatresources import example

GENOME = random_bases(5_000, np.random.default_rng(8))


def records_of(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [
            (each.id, str(each.seq), each.letter_annotations["phred_quality"]) for each in SeqIO.parse(file, "fastq")
        ]


@pytest.fixture
def matched(tmp_path):
    def match(name, text, **settings):
        (tmp_path / "genome.fa").write_text(f">chr1\n{GENOME}\n")
        (tmp_path / name).write_text(text)
        return flatengine.match(tmp_path / "genome.fa", tmp_path / name, **settings)

    return match


def test_each_barcode_has_a_file_with_its_reads_and_their_qualities(matched, tmp_path):
    rng, barcodes, adapter = np.random.default_rng(1), {"../x": "ACGAGTGCGT", "y": "TCTCTATGCG"}, "CTGTAGGCACCATCAAT"
    expected, text = {name: [] for name in barcodes}, ""
    for number in range(200):
        name = list(barcodes)[number % 2]
        insert = GENOME[20 * number :][:30] if number % 10 else random_bases(30, rng)
        qualities = rng.integers(2, 41, 10 + 30 + len(adapter))
        text += f"@r{number}x\n{barcodes[name]}{insert}{adapter}\n+\n{bytes((qualities + 33).tolist()).decode()}\n"
        expected[name].append((f"r{number}x", insert, qualities[10:40].tolist()))
    (tmp_path / "sheet.csv").write_text("sample,barcode\n" + "".join(f"{a},{b}\n" for a, b in barcodes.items()))
    run = matched("reads.fq", text, samples=tmp_path / "sheet.csv", adapter3=adapter)
    assert "200 reads in 2 files" in flatengine.export(run, "trimmed-reads", tmp_path / "out.fq.gz")
    assert records_of(tmp_path / "out..._x.fq.gz") == expected["../x"]
    flatengine.export(run, "trimmed-reads", tmp_path / "y.fastq", sample="y")
    assert records_of(tmp_path / "out.y.fq.gz") == records_of(tmp_path / "y.fastq") == expected["y"]
    with pytest.raises(flatengine.FlatError, match="is an input"):
        flatengine.export(run, "trimmed-reads", tmp_path / "reads.fq", sample="y")


def test_collapsed_reads_are_spelt_out_and_counted_once(matched, tmp_path, monkeypatch):
    monkeypatch.setattr(trimmed_reads, "_RECORDS", 4)
    run = matched("reads.fa", f">s1;size=9;\n{GENOME[:22]}\n>s2;size=1;\n{GENOME[50:72]}\n")
    assert "are given 40" in flatengine.export(run, "trimmed-reads", path := tmp_path / "out.fastq")
    assert [name for name, *_ in records_of(path)] == [*(f"s1.{n}" for n in range(1, 10)), "s2"]
    assert matched("again.fq", path.read_text()).reads()["count"].sum() == 10


@pytest.mark.parametrize("is_in_name", [False, True])
def test_a_umi_ends_the_name(matched, tmp_path, is_in_name):
    rng = np.random.default_rng(2)
    umis, inserts = [random_bases(8, rng) for _ in range(100)], [GENOME[40 * n :][:24] for n in range(100)]
    named = [f"r{n}x_{umi}" if is_in_name else f"r{n}x RX:Z:{umi}" for n, umi in enumerate(umis)]
    text = "".join(f"@{name}\n{bases}\n+\n{'I' * 24}\n" for name, bases in zip(named, inserts, strict=True))
    flatengine.export(matched("reads.fq", text), "trimmed-reads", path := tmp_path / "out.fastq")
    assert [name for name, *_ in records_of(path)] == [f"r{n}x_{umi}" for n, umi in enumerate(umis)]


def test_without_qualities_the_signal_model_foretells_the_miscalls(tmp_path):
    run = flatengine.match(example.GENOME, example.SMALL_RNA_READS, out=tmp_path / "run")
    for path in run.folder.glob("extras/*"):
        path.unlink()
    assert "signal model" in flatengine.export(run, "trimmed-reads", tmp_path / "out.fastq")
    records = [record for path in tmp_path.glob("out*.fastq") for record in records_of(path)]
    errors = [(name, bases, sum(10 ** (-each / 10) for each in qualities)) for name, bases, qualities in records]
    reads = run.reads().join(pl.DataFrame(errors, ["read", "bases", "errors"], orient="row"), "read")
    assert reads["bases"].equals(reads["called"]) and len(reads) == (run.reads()["called"] != "").sum()
    means = dict(reads.group_by("fate").agg(pl.mean("errors")).iter_rows())
    assert 2 * means["exact"] < means["non-exact"] < 2
