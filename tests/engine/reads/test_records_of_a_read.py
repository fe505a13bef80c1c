import random

import numpy as np
import pytest

from flatengine.bam import reader
from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.reads.fragments.opening import open_reads
from flatengine.reads.records.read_groups import holds_reads, samples_of
from flatengine.reads.records.repeats import SeenReads
from tests.bam_files import HEADER, fragments, sam_line, write_alignments

generator = random.Random(4)
PAIRS = sorted((f"r{n}", *("".join(generator.choices("ACGT", k=40)) for _ in "12")) for n in range(600))


@pytest.mark.parametrize("mapping_quality", [255, 0, 60])
@pytest.mark.parametrize("mates", [1, 2])
@pytest.mark.parametrize("shuffled", [False, True])
def test_unmarked_records_of_each_locus_are_one_read(tmp_path, workers, monkeypatch, mapping_quality, mates, shuffled):
    monkeypatch.setattr(reader, "_BLOCKS", 1)
    lines = [
        sam_line(
            name,
            16 * (locus % 2) + (mates - 1) * (65 + 64 * mate),
            reverse_complement(reads[mate]) if locus % 2 else reads[mate],
            position=100 * locus + 1,
            mapping_quality=mapping_quality,
        )
        for number, (name, *reads) in enumerate(PAIRS)
        for locus in range(1 + number % 4)
        for mate in range(mates)
    ]
    path = write_alignments(tmp_path / "r.bam", generator.sample(lines, len(lines)) if shuffled else lines)
    batches = list(open_reads(path).batches(workers))
    assert sorted(fragments(batches)) == [pair[: 1 + mates] for pair in PAIRS]
    assert sum(batch.origins.multiread.sum() for batch in batches) == mates * (450 if mapping_quality else 600)
    names = [name for batch in open_flows(path).batches() for name in batch.names.as_strings()]
    assert sorted(names) == sorted([pair[0] for pair in PAIRS] * mates)


def test_namesakes_with_other_bases_are_other_reads(tmp_path, workers):
    path = write_alignments(tmp_path / "r.bam", [sam_line("r", 0, pair[1], mapping_quality=255) for pair in PAIRS])
    assert len(fragments(open_reads(path).batches(workers))) == sum(map(len, open_flows(path).batches())) == 600


def test_seen_reads_agree_with_a_set():
    seen, naive, rng = SeenReads(), set(), np.random.default_rng(1)
    for size in rng.integers(0, 50, 60):
        keys = rng.integers(0, 2_000, size).astype(np.uint64)
        assert seen.add(keys).tolist() == [key in naive or bool(naive.add(key)) for key in keys.tolist()]


def test_each_sample_gets_its_own_read_groups(tmp_path, workers):
    groups = "@RG\tID:a\tSM:wt\n@RG\tID:b\tSM:ko\n@RG\tID:c\tSM:wt\n@RG\tID:unused\n"
    # The groups use the same names, and their second mates come in another order than their first.
    lines = [sam_line("r", 65, PAIRS[n][1], f"RG:Z:{group}") for n, group in enumerate("abc")]
    lines += [sam_line("r", 129, PAIRS[n][2], f"RG:Z:{group}") for n, group in enumerate("abc")][::-1]
    path = write_alignments(tmp_path / "r.bam", [*lines, sam_line("stray", 0, "ACGT")], HEADER + groups)
    assert samples_of(path) == {"wt": ("a", "c"), "ko": ("b",), "unused": ("unused",)}
    for wanted, numbers in ((("a", "c"), (0, 2)), (("b",), (1,)), (("unused",), ())):
        assert holds_reads(path, wanted, None) == bool(numbers)
        file = open_reads(path, read_groups=wanted)
        assert sorted(fragments(file.batches(workers))) == sorted(("r", *PAIRS[n][1:]) for n in numbers)
        assert file.notes[0].startswith("1 record(s) were left out of every sample")
    with pytest.raises(FileError, match="has no read group d"):
        open_reads(path, read_groups=["d"])
