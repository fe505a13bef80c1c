"""VCF and the consensus, from variants written by hand, and as bcftools reads them."""

import numpy as np
import pysam
import pysam.bcftools
import pytest

import flatengine
from flatengine.bam import index
from flatengine.exports import consensus, vcf
from flatengine.simulator.sequences import random_bases
from tests.variant_rows import judged, variant, with_variants

GENOME = random_bases(50, np.random.default_rng(3)) + "CATTTTGACGTCAGGC" + random_bases(234, np.random.default_rng(4))
DEEP, SHALLOW = "a", "b ü"  # 10 reads of bases 1 to 200; 2 of them, and 3 of the first 100
MINOR = {"copies": None, "share": 0.25, "plus_reads": 3, "minus_reads": 2, "plus_ref_reads": 7, "minus_ref_reads": 8}
DOUBT = {"called": False, "probability": 0.1, "quality": 0.46}


def at(position, alt, length=1, **others):
    """`alt` may be a number of steps round ACGT from the genome's base."""
    if isinstance(alt, int):
        alt = "ACGT"[("ACGT".index(GENOME[position - 1]) + alt) % 4]
    return variant(GENOME, position, alt, length, **others)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    (folder / "genome.fa").write_text(f">chr1\n{GENOME}\n>flu(H3N2),x\n{'ACGTT' * 9}\n")
    for name, ends in (("a", [200] * 10), ("b", [200, 200, 100])):
        (folder / f"{name}.fa").write_text(
            "".join(f">{name}{end}r{n}x\n{GENOME[:end]}\n" for n, end in enumerate(ends))
        )
    samples = {DEEP: folder / "a.fa", SHALLOW: folder / "b.fa"}
    return flatengine.match(folder / "genome.fa", samples=samples, call_variants="no", adapter3="none", adapter5="none")


@pytest.fixture
def given(plain, tmp_path, workers):
    return lambda *rows, **ploidies: with_variants(plain, tmp_path / "run", rows, workers, **ploidies)


def lines_of(run, path, **options):
    flatengine.export(run, "variants", path, **options)
    return [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("##")]


def consensus_of(run, path, **options):
    flatengine.export(run, "consensus", path, **options)
    records = [record.splitlines() for record in path.read_text().split(">")[1:]]
    assert all(len(line) == 60 for record in records for line in record[1:-1])
    return {heading: "".join(lines) for heading, *lines in records}


def test_each_sample_has_a_genotype_where_it_has_depth(given, tmp_path):
    run = given(
        at(57, "C"), at(58, "T", **MINOR), at(150, 1), at(160, 1, **DOUBT), at(57, "C", library=SHALLOW, **DOUBT)
    )
    heading, *lines = lines_of(run, tmp_path / "calls.vcf")
    assert heading[9:] == ["a", "b %C3%BC"]
    assert [(line[1], *line[5:7], *line[9:]) for line in lines] == [
        ("57", "60.0", "PASS", "1:60:20:0,20:0,10:0,10:1.0", "0:10:20:0,20:0,10:0,10:1.0"),
        ("58", "60.0", "PASS", "0/1:60:20:15,5:7,3:8,2:0.25", "0:.:3:.:.:.:."),
        ("150", "60.0", "PASS", "1:60:20:0,20:0,10:0,10:1.0", ".:.:2:.:.:.:."),
        ("160", "0.46", "doubtful", "0:10:20:0,20:0,10:0,10:1.0", ".:.:2:.:.:.:."),
    ]
    assert "##contig=<ID=flu(H3N2)%2Cx,length=45>" in (tmp_path / "calls.vcf").read_text()
    assert len(lines_of(run, tmp_path / "one.vcf", sample=SHALLOW)) == 2


def test_two_alleles_of_a_diploid_site_share_a_line(given, tmp_path):
    rows = at(52, "G", copies=2), at(52, "A", 3), at(52, "AT"), at(58, "G"), at(58, "T"), at(61, "A"), at(62, "C", 2)
    run = given(*rows, at(58, "C", **DOUBT), a="diploid")
    assert [(*line[1:5:2], line[4], line[9][:3]) for line in lines_of(run, tmp_path / "calls.vcf")[1:]] == [
        ("52", "A", "G", "1/1"),
        ("52", "ATT", "ATTT,A", "1/2"),
        ("58", "A", "G,T", "1/2"),
        ("58", "A", "C", "0/0"),
        ("61", "T", "A", "0/1"),
        ("62", "CA", "C", "0/1"),
    ]
    sequence = consensus_of(run, tmp_path / "own.fa", sample=DEEP)["chr1 sample=a"]
    assert sequence == f"{GENOME[:50]}CGTTGKCGWCAGGC{GENOME[66:200]}{'N' * 100}"


def test_verdicts_are_followed_and_notes_stay_text(given, tmp_path):
    sure, doubtful, shared = at(57, "C"), at(58, "T", **DOUBT), at(61, "A")
    run = given(sure, doubtful, shared, at(61, "A", library=SHALLOW))
    assert consensus_of(run, tmp_path / "own.fa")["a|chr1"][56:61] == "CNCGA"
    run = judged(run, (sure, "rejected", None), (doubtful, "accepted", "a:b;\t100%,\nü"), (shared, "rejected", None))
    assert [(line[1], line[6], line[9][0], line[10][0]) for line in lines_of(run, tmp_path / "c.vcf")[1:]] == [
        ("58", "PASS", "1", "0"),
        ("61", "PASS", "0", "1"),
    ]
    with pysam.VariantFile(tmp_path / "c.vcf") as file:
        assert next(file).samples[DEEP]["NOTE"] == ("a%3Ab%3B%09100%25%2C%0Aü",)
    own = consensus_of(run, tmp_path / "own.fa")
    assert own["a|chr1"][56:61] == "GTCGT" and own["b_ü|chr1"] == f"{GENOME[:60]}A{GENOME[61:100]}{'N' * 200}"


@pytest.mark.parametrize("window", [7, 53, 1000])
def test_the_consensus_has_the_majority_and_the_best_of_overlapping_indels(given, tmp_path, monkeypatch, window):
    monkeypatch.setattr(consensus, "WINDOW", window)
    inside = at(53, "TG", share=0.6), at(54, "G", share=0.6)
    rows = at(1, GENOME[1], 2), at(52, "A", 5), *inside, at(58, "T", **MINOR), at(63, "ACC"), at(63, "T"), at(250, 1)
    sequence = consensus_of(given(*rows), tmp_path / "own.fa", sample=DEEP)["chr1 sample=a"]
    assert sequence == f"{GENOME[1:50]}CAGACGTCTCCGGC{GENOME[66:200]}{'N' * 49}{rows[-1]['alt']}{'N' * 50}"


@pytest.mark.parametrize("is_long", [False, True])
def test_bcftools_finds_and_applies_the_compressed_variants(given, tmp_path, monkeypatch, is_long):
    monkeypatch.setattr(vcf, "_CELLS", 4)
    monkeypatch.setattr(vcf, "index_depth", lambda _: index.BAI_DEPTH + is_long)
    run = given(at(20, 1), at(52, "AT"), at(58, "T", **MINOR), at(62, "C", 2), at(150, 2), at(160, 1, **DOUBT))
    flatengine.export(run, "variants", path := tmp_path / "calls.vcf.gz")
    assert [each.suffix for each in tmp_path.glob("calls.vcf.gz.*")] == [".csi" if is_long else ".tbi"]
    with pysam.VariantFile(path) as file:
        assert [record.pos for record in file.fetch("chr1", 57, 155)] == [58, 62, 150]
    reference = str(run.settings.genome)
    pysam.bcftools.consensus(
        "-f", reference, "-s", DEEP, "-H", "1", "-o", str(tmp_path / "b.fa"), str(path), catch_stdout=False
    )
    theirs = "".join((tmp_path / "b.fa").read_text().split(">")[1].splitlines()[1:])
    assert theirs[:155] == consensus_of(run, tmp_path / "own.fa")["a|chr1"][:155]


def test_a_run_without_variants_says_how_to_get_them(plain, given, tmp_path):
    with pytest.raises(flatengine.FlatError, match="Call variants"):
        flatengine.export(plain, "consensus", tmp_path / "own.fa")
    flatengine.export(run := given(), "variants", tmp_path / "calls.vcf.gz")
    with pysam.VariantFile(tmp_path / "calls.vcf.gz") as file:
        assert not list(file.fetch("chr1"))
    assert consensus_of(run, tmp_path / "own.fa")["a|chr1"] == GENOME[:200] + "N" * 100
