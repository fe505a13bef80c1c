import random
import tracemalloc

import pytest

from flatengine.core.errors import FileError
from flatengine.reads.fragments import fastq, spool
from flatengine.reads.fragments.late_mates import LateMatesError
from flatengine.reads.fragments.opening import open_reads
from tests.bam_files import fragments

generator = random.Random(2)
PAIRS = [(f"SRR1.{n}", *("".join(generator.choices("ACGT", k=30)) for _ in "12")) for n in range(10, 310)]
MARKS = [("/1", "/2"), (" 1:N:0:ACGT", " 2:Y:0:ACGT"), (" HWI:7/1", " HWI:7/2"), (".1", ".2")]


def records(marks):
    return [
        f"@{pair[0]}{marks[mate]}\n{pair[1 + mate]}\n+\n{'I' * 30}\n" for pair in PAIRS for mate in range(len(marks))
    ]


@pytest.fixture
def opened(tmp_path):
    def open_text(texts):
        (tmp_path / "reads.fq").write_text("".join(texts))
        return open_reads(tmp_path / "reads.fq")

    return open_text


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize("size", [1, 16, 1_000])
def test_interleaved_pairs_that_lost_a_mate(opened, workers, marks, size):
    lost = {0, 7, 20, 23, 599}
    file = opened(text for number, text in enumerate(records(marks)) if number not in lost)
    expected = [
        (name, first * (2 * number not in lost), second * (2 * number + 1 not in lost))
        for number, (name, first, second) in enumerate(PAIRS)
    ]
    assert sorted(fragments(file.batches(workers, size))) == sorted(expected)
    assert file.notes[-1].startswith("5 pair(s) lack one mate")


@pytest.mark.parametrize("marks", MARKS)
@pytest.mark.parametrize(
    "arrange", [lambda texts: generator.sample(texts, 600), lambda texts: texts[::2] + texts[1::2]]
)
def test_marked_mates_meet_in_any_order_through_the_disk(opened, workers, monkeypatch, marks, arrange):
    monkeypatch.setattr(spool, "_MEMORY", 20_000)
    monkeypatch.setattr(spool, "_PART_SIZE", 5_000)
    assert sorted(fragments(opened(arrange(records(marks))).batches(workers, 40))) == sorted(PAIRS)


def test_unmarked_mates_of_a_sorted_file_meet(opened, workers):
    texts = sorted(enumerate(records(("", ""))), key=lambda item: item[0] + 41 * (item[0] % 2))
    assert sorted(fragments(opened(text for _, text in texts).batches(workers, 40))) == sorted(PAIRS)


@pytest.mark.parametrize("mark", ["", "/1", "/2"])
def test_joined_files_with_the_same_names_are_single_reads(opened, workers, mark):
    assert [len(read) for read in fragments(opened(records((mark,)) * 2).batches(workers))] == [2] * 600


def renamed(name):
    """Unmarked mates, one after the other."""
    return [
        f"@{name.format(n=number, place=number * 7919 % 1000)}\n{bases}\n+\n{'I' * 30}\n"
        for number, pair in enumerate(PAIRS)
        for bases in pair[1:]
    ]


def read_to_the_end(file, workers):
    try:
        return fragments(file.batches(workers, 64))
    except LateMatesError:
        return fragments(file.batches(workers, 64))


@pytest.mark.parametrize("top", [100, 10_000])
@pytest.mark.parametrize(
    "texts", [*map(records, MARKS), *map(renamed, ["SRR123456.{n}", "M1:7:FC:1:1101:5:{n}", "chr1_{place}_{n}"])]
)
def test_first_mates_joined_to_second_mates_are_pairs(opened, workers, monkeypatch, texts, top):
    monkeypatch.setattr(fastq, "_SAMPLE", top)
    found = read_to_the_end(file := opened(texts[::2] + texts[1::2]), workers)
    assert sorted(pair[1:] for pair in found) == sorted(pair[1:] for pair in PAIRS)
    assert file.notes == ["The file holds both mates of its pairs."]


def test_interleaved_pairs_after_single_reads(opened, workers, monkeypatch):
    monkeypatch.setattr(fastq, "_SAMPLE", 100)
    texts = renamed("r{n}")
    found = read_to_the_end(opened(texts[:500:2] + texts[500:]), workers)
    assert sorted(bool(second) for _, _, second in found) == [False] * 250 + [True] * 50


def test_second_mates_of_other_fragments_are_single_reads(opened, workers, monkeypatch):
    monkeypatch.setattr(fastq, "_SAMPLE", 100)
    texts = records(MARKS[1])
    assert len(fragments(opened(texts[:300:2] + texts[301::2]).batches(workers, 50))) == 300


@pytest.mark.parametrize("top", [100, 10_000])
def test_serial_names_that_begin_again_are_doubted_only_half_way(opened, workers, monkeypatch, top):
    monkeypatch.setattr(fastq, "_SAMPLE", top)
    texts = renamed("r{n}")
    assert len(fragments(opened(texts[::2] + texts[1:500:2]).batches(workers, 64))) == 550
    with pytest.raises(FileError, match="whether they are mates or two runs"):
        list(opened(texts[::2] + texts[1::2]).batches(workers, 64))


def test_reads_numbered_in_threes_are_single(opened, workers):
    texts = [f"@gene{number // 3}_{number % 3 + 1}\nACGT\n+\nIIII\n" for number in range(90)]
    assert [len(read) for read in fragments(opened(texts).batches(workers))] == [2] * 90


def test_an_opened_file_does_not_hold_the_reads_that_it_was_judged_by(tmp_path):
    (tmp_path / "reads.fq").write_text("".join(f"@r{n}\n{'ACGT' * 25}\n+\n{'I' * 100}\n" for n in range(10_000)))
    open_reads(tmp_path / "reads.fq")  # loads the kernels
    tracemalloc.start()
    files = [open_reads(tmp_path / "reads.fq") for _ in range(3)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held / len(files) < 300_000
