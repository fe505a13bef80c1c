import random

import pytest

from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.fragments.opening import open_reads
from tests.bam_files import sam_line, write_alignments

generator = random.Random(5)
COUNTS = [1 + 500 // rank for rank in range(1, 301)]


def headers(form, counts=COUNTS):
    return [(form.format(rank=rank, count=count), count) for rank, count in enumerate(counts, 1)]


def single(form, numbers):
    return [(form.format(rank=rank, n=number), 1) for rank, number in enumerate(numbers, 1)]


FILES = {
    "joined": headers("{rank}-{count}") * 3,
    "joined short ones": headers("t{rank} {count}", COUNTS[:30]) * 20,
    "joined dialects": headers("a_{rank}_x{count}") + headers("{rank}-{count}") + headers("s{rank};size={count};"),
    "joined to plain reads": single("r{n}", range(9_000)) + headers("a_{rank}_x{count}"),
    "two joined": headers("{rank}-{count}") * 2,
    "ranks joined to plain reads": single("r{n}", range(12_000)) + headers("{rank}-{count}"),
    "insert sizes": single("r{rank} insert_size={n}", COUNTS),
    "lengths": single("r{rank} size={n}", [22] * 300),
    "numbered samples": single("IL1:1:5:{rank}#{n}", [12] * 100 + [4] * 200),
    "sorted by sequence": generator.sample(headers("{rank}#{count}"), 300),
    "repeated serial numbers": single("SRR1.{n} {n}", range(300, 0, -1)),
    "serial numbers": single("leaf1_{n}", range(300, 0, -1)),
    "some serial numbers": single("leaf1_{n}", sorted(generator.sample(range(1, 9_999), 300), reverse=True)),
    "serial numbers twice": single("{rank}-{n}", [*range(300, 0, -1)] * 2),
    "three serial numbers": single("read {n}", [3, 2, 1]),
    "numbered within each gene": [
        (f"g{gene}_{n}", 1) for gene, count in enumerate(COUNTS) for n in range(count, 0, -1)
    ],
    "numbered by gene, in any order": single("r{rank}_{n}", generator.sample(COUNTS, 300)),
    "mates": single("r{rank}_{n}", [2, 1] * 150),
    "second mates, then first": single("r{rank}_{n}", [2] * 150 + [1] * 150),
}


@pytest.mark.parametrize("record", [">{}\n{}\n", "@{}\n{}\n+\n" + "I" * 22 + "\n"], ids=["FASTA", "FASTQ"])
@pytest.mark.parametrize("kind", FILES)
def test_counts_are_told_from_other_numbers(tmp_path, kind, record):
    texts = (record.format(header, "".join(generator.choices("ACGT", k=22))) for header, _ in FILES[kind])
    (tmp_path / "reads").write_text("".join(texts))
    file = open_flows(tmp_path / "reads")
    assert [count for batch in file.batches() for count in batch.counts] == [count for _, count in FILES[kind]]
    assert any("collapsed" in note for note in file.notes) == any(count > 1 for _, count in FILES[kind])


@pytest.mark.parametrize("kind", ["two joined", "ranks joined to plain reads", "insert sizes"])
def test_placement_takes_each_read_as_often_as_it_was_counted(tmp_path, workers, kind):
    texts = (f">{header}\n{''.join(generator.choices('ACGT', k=22))}\n" for header, _ in FILES[kind])
    (tmp_path / "reads").write_text("".join(texts))
    assert sum(map(len, open_reads(tmp_path / "reads").batches(workers))) == sum(count for _, count in FILES[kind])


@pytest.mark.parametrize("kind", ["joined dialects", "sorted by sequence", "serial numbers"])
def test_aligned_reads_keep_their_counts(tmp_path, kind):
    lines = [sam_line(name, flags, "ACGT") for name, _ in FILES[kind] for flags in (0, 256)]
    (batch,) = open_flows(write_alignments(tmp_path / "r.bam", lines)).batches()
    assert batch.counts.tolist() == [count for _, count in FILES[kind]]
