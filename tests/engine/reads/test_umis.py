import random

import pytest

from flatengine.reads.carried import NO_QUALITIES
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.fragments.opening import open_reads
from tests.bam_files import sam_line, write_alignments

generator = random.Random(3)


def dna(length):
    return "".join(generator.choices("ACGT", k=length))


MOLECULES = [(dna(8), dna(8), dna(30)) for _ in range(100)] * 3
INDEXES = [dna(8) for _ in range(96)]


def umis_of(path, workers):
    """As matching reads them, once placement is seen to agree."""
    found = [
        [umi for batch in batches for umi in (batch.umis.as_strings() if batch.umis else [None] * len(batch))]
        for batches in (open_flows(path).batches(), open_reads(path).batches(workers))
    ]
    assert found[0] == found[1]
    return found[0]


def write_reads(path, header):
    reads = [
        (header.format(n=number, a=first, b=second, read=bases, index=generator.choice(INDEXES)), bases)
        for number, (first, second, bases) in enumerate(MOLECULES)
    ]
    if path.suffix == ".bam":
        return write_alignments(path, [sam_line(name.split()[0], 4, bases) for name, bases in reads])
    record = "@{}\n{}\n+\n" + "I" * 30 + "\n" if path.suffix == ".fq" else ">{}\n{}\n"
    path.write_text("".join(record.format(*read) for read in reads))
    return path


@pytest.mark.parametrize("ending", ["fq", "fa", "bam"])
@pytest.mark.parametrize(
    ("header", "umi"),
    [
        ("SRR1.{n}_{a} length=30", "{a}"),
        ("r{n}_{a}_{b}/1", "{a}{b}"),
        ("run/{n}_{a}", "{a}"),
        ("r{n}:CELL_{b}:UMI_{a}", "{b}{a}"),
        ("M1:7:FC:1:1101:5:{n}:UMI_{a} 1:N:0:{index}", "{a}"),
        ("M1:7:FC:1:1101:5:{n}:{a} 1:N:0:{index}", "{a}"),
        ("M1:7:FC:1:1101:5:{n}:r{a}+r{b} 1:N:0:{index}", "{a}{b}"),
    ],
)
def test_umis_in_names(tmp_path, workers, ending, header, umi):
    path = write_reads(tmp_path / f"reads.{ending}", header)
    assert umis_of(path, workers) == [umi.format(a=first, b=second) for first, second, _ in MOLECULES]


def test_a_umi_tag_in_the_comment(tmp_path, workers):
    path = write_reads(tmp_path / "reads.fq", "r{n}\tRX:Z:{a}-{b}")
    assert umis_of(path, workers) == [first + second for first, second, _ in MOLECULES]


@pytest.mark.parametrize(
    "header",
    [
        "M1:7:FC:1:1101:5:{n} 1:N:0:{a}",
        "M1:7:FC:1:1101:5:{n}_1:N:0:{a}",
        "HWI:1:5:{n}#{a}/1",
        "r{n}_ACGTTGCA",
        "M1:7:FC:1:1101:5:{n}:{index}",
        "r{n}_{read:.20}",
    ],
)
def test_sample_indexes_and_copies_of_the_read_are_no_umis(tmp_path, workers, header):
    assert set(umis_of(write_reads(tmp_path / "reads.fq", header), workers)) == {None}


def test_a_cell_tag_in_the_comment_keeps_equal_umis_apart(tmp_path, workers):
    path = write_reads(tmp_path / "reads.fq", "r{n}\tUB:Z:{a}\tCB:Z:{b}-1")
    assert umis_of(path, workers) == [second + first for first, second, _ in MOLECULES]


def test_short_barcodes_and_untrimmed_sequences_are_no_umis(tmp_path, workers):
    barcodes, path = [dna(4) for _ in range(64)], tmp_path / "reads.fa"
    path.write_text("".join(f">r{number}_{generator.choice(barcodes)}\n{dna(30)}\n" for number in range(2_000)))
    assert set(umis_of(path, workers)) == {None}
    path.write_text("".join(f">r{n}_{bases[:20]}\n{bases[:17]}\n" for n, (_, _, bases) in enumerate(MOLECULES)))
    assert set(umis_of(path, workers)) == {None}


def test_the_index_of_a_file_that_was_joined_on_is_no_umi(tmp_path, workers):
    umis = [dna(10) for _ in range(5_000)]
    words = umis + ["ACGTACGT"] * 100
    (tmp_path / "reads.fa").write_text("".join(f">r{n}:{word}\n{dna(30)}\n" for n, word in enumerate(words)))
    assert umis_of(tmp_path / "reads.fa", workers) == umis + [""] * 100


def test_umis_in_tags(tmp_path, workers):
    tags = {
        "RX:Z:ACGT-TTGA": "ACGTTTGA",
        "UR:Z:AAAA\tUB:Z:AAAC\tCB:Z:GGGT-1": "GGGTAAAC",
        "UB:Z:-\tUR:Z:CCCA": "CCCA",
        "OX:Z:TTTT": "TTTT",
        "ZT:Z:ACAC\tYT:Z:GTGT": "ACACGTGT",
        "YT:Z:CP\tZT:Z:0,1\tCB:Z:GGGT": "",
    }
    lines = [sam_line(f"r{number}", 4, "ACGT", text) for number, text in enumerate(tags)]
    assert umis_of(write_alignments(tmp_path / "reads.bam", lines), workers) == list(tags.values())


def test_tags_and_flags_are_carried_by_mate(tmp_path, workers):
    lines = [
        sam_line("a", 65 + 1024, "ACGT", "AS:i:4", "YT:Z:CP"),
        sam_line("b", 129 + 512, "ACGT", "MI:Z:7", qualities="*"),
        sam_line("a", 129 + 1024, "ACGT", "QX:Z:II", "RX:Z:AC"),
        sam_line("b", 65, "ACGT"),
    ]
    path = write_alignments(tmp_path / "reads.bam", lines)
    (batch,) = open_reads(path).batches(workers)
    assert batch.umis.as_strings().to_list() == ["AC", ""]
    assert batch.carried.tags.as_bytes().to_list() == [b"", b"RXZAC\0QXZII\0", b"", b"MIZ7\0"]
    assert batch.carried.flags.tolist() == [1024, 1024, 0, 512 + NO_QUALITIES]
    assert next(open_flows(path).batches()).carried.flags.tolist() == [1024, 512 + NO_QUALITIES, 1024, 0]


def test_an_ordinary_file_carries_nothing(tmp_path, workers):
    (batch,) = open_reads(write_alignments(tmp_path / "r.bam", [sam_line("r", 0, "ACGT", "YT:Z:UU")])).batches(workers)
    assert (batch.umis, batch.carried) == (None, None)
