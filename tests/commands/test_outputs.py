"""What `match` and `place` write, on simulated reads."""

import gzip
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pysam
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases
from flatgui.commands import run_command
from flatresources import example
from tests.alignment_tags import assert_tags_as_samtools_gives
from tests.bam_files import sam_line, write_alignments
from tests.transcriptomes import Builder, lane_of, mutated


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    builder, folder = Builder(13), tmp_path_factory.mktemp("study")
    builder.add(builder.parts([200, 150, 200], [90, 400]))
    pairs, text = simulate_pairs(builder.contigs, builder.transcripts, 400), builder.sequence
    (folder / "genome.fa").write_text(f">chr1\n{text[:300]}y{text[301:1900]}N{text[1901:]}\n")
    pieces = [text[at : at + 90] for at in range(10, 2100, 30)]
    reads = [
        *pieces,
        *(mutated(each, 30, 31, 60) for each in pieces),
        *(each[:40] + each[43:] for each in pieces),
        *(each[:40] + "GA" + mutated(each[40:], 20) for each in pieces),
        *(each[:20] + "N" + each[21:70] + "CGCGATATCGCGTATACGCG" for each in pieces),
    ]
    reads = {f"r{number}": reverse_complement(each) if number % 2 else each for number, each in enumerate(reads)}
    write_fastq(folder / "single.fq", reads)
    lanes = [lane_of(folder, pairs[part::2], f"lane{part}") for part in range(2)]
    files = [(lane.reads, lane.mates) for lane in lanes]
    return SimpleNamespace(
        genome=folder / "genome.fa", single=folder / "single.fq", reads=reads, files=files, text=text
    )


def qualities_of(read):
    return "".join(chr(55 + at % 17) for at in range(len(read)))


def write_fastq(path, reads):
    path.write_text("".join(f"@{name}\n{read}\n+\n{qualities_of(read)}\n" for name, read in reads.items()))
    return path


@pytest.fixture
def flatgui(study, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert run_command([*map(str, words), "--index", str(study.genome.with_name("index"))]) == status
        return capsys.readouterr()[status]

    return run


@pytest.mark.parametrize("job", ["match", "place"])
def test_md_and_nm_are_those_of_samtools(flatgui, study, tmp_path, job):
    flatgui(job, study.genome, study.single, "-o", "out.bam")
    tags = " ".join(each.get_tag("MD") for each in assert_tags_as_samtools_gives(tmp_path / "out.bam", study.genome))
    assert tags.count("^") > 50 and re.search(r"\D0\D", tags) and (job == "match" or {"N", "Y"} <= set(tags))


def test_md_and_nm_of_spliced_pairs_and_of_flowgrams(flatgui, study, tmp_path):
    flatgui("place", study.genome, *study.files[0], "-o", "out.bam")
    assert any("N" in each.cigarstring for each in assert_tags_as_samtools_gives(tmp_path / "out.bam", study.genome))
    (genome := tmp_path / "flows" / "genome.fa").parent.mkdir()
    genome.write_bytes(gzip.decompress(example.GENOME.read_bytes()))
    flatgui("match", genome, example.SMALL_RNA_READS, "-o", "flows/out.bam")
    assert sum(each.get_tag("NM") for each in assert_tags_as_samtools_gives(genome.with_name("out.bam"), genome)) > 500


@pytest.mark.parametrize("job", ["match", "place"])
def test_qualities_are_written_where_the_input_has_any(flatgui, study, tmp_path, job):
    flatgui(job, study.genome, study.single, "-o", "out.bam")
    records = [each for each in pysam.AlignmentFile("out.bam") if not each.is_unmapped]
    assert len(records) > 300 and any(each.is_reverse for each in records)
    for each in records:
        read = study.reads[each.query_name]
        start = read.index(each.get_forward_sequence())  # matching may take a recurring end for an adapter
        qualities = pysam.qualities_to_qualitystring(each.get_forward_qualities())
        assert qualities == qualities_of(read)[start : start + each.query_length]
    (tmp_path / "reads.fa").write_text("".join(f">{name}\n{read}\n" for name, read in study.reads.items()))
    flatgui(job, study.genome, "reads.fa", "-o", "out.bam")
    assert {each.query_qualities for each in pysam.AlignmentFile("out.bam")} == {None}


@pytest.mark.parametrize("job", ["match", "place"])
def test_the_inputs_tags_and_flags_are_kept(flatgui, study, tmp_path, job):
    tags = [["RX:Z:ACGT-TTGA", "QX:Z:IIII IIII"], ["MI:Z:7/A"], ["UB:Z:ACGTAC", "CB:Z:GGGG-1"]]
    given = {f"r{number}": ((0, 512, 1024, 1536)[number % 4], tags[number % 3]) for number in range(60)}
    lines = [sam_line(name, 4 | flags, study.reads[name], *own) for name, (flags, own) in given.items()]
    flatgui(job, study.genome, write_alignments(tmp_path / "in.bam", lines, "@HD\tVN:1.6\n"), "-o", "out.sam")
    rows = [line.split("\t") for line in (tmp_path / "out.sam").read_text().splitlines() if line[0] != "@"]
    assert len(rows) > 55
    for name, flags, *fields in rows:
        kept = [field for field in fields[9:] if field[:2] in ("RX", "QX", "MI", "UB", "CB")]
        assert (int(flags) & ~(4 | 16), kept) == given[name]


@pytest.mark.parametrize("job", ["match", "place"])
def test_a_umi_from_a_name_goes_into_rx(flatgui, study, tmp_path, job):
    umis = {f"A1:2:FC:1:1101:{at}:7:{study.text[at : at + 10]}": read for at, read in enumerate(study.reads.values())}
    flatgui(job, study.genome, write_fastq(tmp_path / "in.fq", umis), "-o", "out.bam")
    records = list(pysam.AlignmentFile("out.bam"))
    assert len(records) > 300 and all(each.get_tag("RX") == each.query_name[-10:] for each in records)


def test_what_a_layout_cuts_off_is_clipped_in_placed_reads(flatgui, study, tmp_path):
    rng = np.random.default_rng(1)
    inserts = [study.text[at : at + 40] for at in rng.integers(320, 1800, 2_000)]
    inserts = [reverse_complement(each) if number % 2 else each for number, each in enumerate(inserts)]
    adapter = "TGGAATTCTCGGGTGCCAAGGAACTCC"
    reads = {f"r{number}": random_bases(10, rng) + each + adapter for number, each in enumerate(inserts)}
    flatgui("place", study.genome, write_fastq(tmp_path / "in.fq", reads), "-o", "out.bam")
    records = assert_tags_as_samtools_gives(tmp_path / "out.bam", study.genome)
    assert all(each.get_forward_sequence() == reads[each.query_name] for each in records)
    clipped = [each for each in records if each.cigarstring == ("27S40M10S" if each.is_reverse else "10S40M27S")]
    assert len(clipped) > 1_900 and all(each.get_tag("RX") == reads[each.query_name][:10] for each in clipped)


def test_each_lane_is_a_read_group_of_its_sample(flatgui, study):
    flatgui(
        "place", study.genome, "--sample", "root", *study.files[0], "--sample", "root", *study.files[1], "-o", "o.bam"
    )
    with pysam.AlignmentFile("o.bam") as file:
        assert [(each["ID"], each["SM"]) for each in file.header["RG"]] == [("root.1", "root"), ("root.2", "root")]
        assert file.header["PG"][0]["PN"] == "FlatGUI"
        assert sorted(record.get_tag("RG") for record in file) == ["root.1"] * 400 + ["root.2"] * 400


@pytest.mark.parametrize("job", ["match", "place"])
def test_names_that_sam_forbids_are_escaped(flatgui, study, tmp_path, job):
    contigs = {"empty": "", "chr1:1-900(+)": study.text[:900], "*": study.text[900:1500], "%2A": study.text[1500:]}
    (tmp_path / "odd.fa").write_text("".join(f">{name}\n{text}\n" for name, text in contigs.items()))
    names = {"@first": "%40first", "é": "%C3%A9", "plain": "plain"}
    reads = write_fastq(
        tmp_path / "Blüte.fq", {name: study.text[at : at + 60] for name, at in zip(names, (9, 950, 1600), strict=True)}
    )
    summary = flatgui(job, "odd.fa", reads, "-o", "out.bam")
    assert "chr1:1-900%28+%29, and 1 more" in summary and "Bl%C3%BCte" in summary
    with pysam.AlignmentFile("out.bam") as file:
        assert file.references == ("chr1:1-900%28+%29", "%2A~2", "%2A")
        places = [(each.query_name, each.reference_id, each.reference_start, each.get_tag("RG")) for each in file]
        assert places == [
            (name, *at, "Bl%C3%BCte") for name, at in zip(names.values(), enumerate((9, 50, 100)), strict=True)
        ]
        assert file.header["RG"][0]["ID"] == "Bl%C3%BCte"


@pytest.mark.parametrize("job", ["match", "place"])
def test_sam_holds_what_bam_does(flatgui, study, tmp_path, job):
    for name in ("out.bam", "out.sam", "out.sam.gz"):
        flatgui(job, study.genome, study.single, "-o", name)
    assert {path.name for path in tmp_path.iterdir()} == {"out.bam", "out.bam.bai", "out.sam", "out.sam.gz"}
    text = pysam.view("-h", "--no-PG", "out.bam")
    assert (
        (tmp_path / "out.sam").read_text() == gzip.decompress((tmp_path / "out.sam.gz").read_bytes()).decode() == text
    )


def test_hits_and_junctions_take_the_format_of_their_ending(flatgui, study, tmp_path):
    for name in ("hits.out", "hits.bed", "hits.gff", "hits.fa"):
        flatgui("match", study.genome, study.single, "-o", name)
    hits = pl.read_csv(tmp_path / "hits.out", separator="\t").sort("start", "end", maintain_order=True)
    bed = pl.read_csv(tmp_path / "hits.bed", separator="\t", has_header=False)
    assert bed[:, :4].rows() == hits.select("contig", pl.col("start") - 1, "end", "read").rows()
    assert (tmp_path / "hits.gff").read_text().count("\tnucleotide_match\t") == len(hits)
    assert {each.name: each.sequence for each in pysam.FastxFile("hits.fa")} == dict(hits["read", "called"].rows())
    flatgui("place", study.genome, *study.files[0], "-o", "a.bam", "--junctions", "j.bed", "--bed", "b.bed")
    assert (tmp_path / "j.bed").read_text() == (tmp_path / "b.bed").read_text()
    flatgui("place", study.genome, *study.files[0], "-o", "a.bam", "--junctions", "j.gff3")
    assert (tmp_path / "j.gff3").read_text().count("\tintron\t") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match -o hits.xls", "must end in .tsv, .csv"),
        ("match -o hits.tsv --bam hits.bed", "must end in .bam or .sam"),
        ("match -o hits.bam --bam ./hits.bam", "two outputs"),
        ("match -o ./locus-counts.tsv --counts .", "two outputs"),
        ("match -o counts --counts counts", "two outputs"),
        ("match -o hits.tsv --bam a.bam --counts a.bam.bai", "two outputs"),
        ("place -o placed.cram", "must end in .bam or .sam"),
        ("place -o placed.bam --bed j.xlsx", "must end in .bed"),
        ("place -o placed.bam --junction-counts counts.bed", "must end in .tsv, .csv or .xlsx"),
        ("place -o placed.bam --junctions placed.bam.bai", "two outputs"),
    ],
)
def test_outputs_that_mislead_or_collide_are_refused(flatgui, study, tmp_path, arguments, message):
    job, *options = arguments.split()
    assert message in flatgui(job, study.genome, study.single, *options, status=1)
    assert not list(tmp_path.iterdir())


def test_an_index_never_replaces_an_input(flatgui, study, tmp_path):
    reads = write_fastq(tmp_path / "out.bam.csi", study.reads)
    assert "is an input" in flatgui("place", study.genome, reads, "-o", "out.bam", status=1)
