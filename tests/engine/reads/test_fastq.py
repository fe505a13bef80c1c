import gzip
import random
from contextlib import suppress

import pytest

from flatengine.core.errors import FileError
from flatengine.reads.carried import NO_QUALITIES
from flatengine.reads.fragments.opening import open_reads
from tests.bam_files import fragments, mutations

generator = random.Random(1)
PAIRS = [(f"r{n}", *("".join(generator.choices("ACGTN", k=generator.randrange(60))) for _ in "12")) for n in range(25)]


def record(name, bases, quality="I"):
    return f"@{name}\n{bases}\n+\n{quality * len(bases)}\n"


def side(mate, suffix=""):
    return [record(pair[0] + suffix, pair[mate]) for pair in PAIRS]


@pytest.fixture
def read(tmp_path, workers):
    def batches(*texts, size=7, **options):
        paths = [tmp_path / f"reads_{number}.fq" for number in range(1, len(texts) + 1)]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else "".join(text).encode())
        return list(open_reads(*paths, **options).batches(workers, size))

    return batches


@pytest.mark.parametrize("suffixes", [("", ""), ("/1", "/2"), (".1 x", ".2 y"), (" 1:N:0", "\t2:N:0")])
@pytest.mark.parametrize("size", [1, 5, 100])
def test_mates_in_two_files_or_one(read, suffixes, size):
    first, second = side(1, suffixes[0]), side(2, suffixes[1])
    assert fragments(read(first, second, size=size)) == PAIRS
    assert fragments(read(map(str.__add__, first, second), size=size)) == PAIRS


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n@", "\n\n@").replace("\n", " \n") + "\n\n",
        lambda text: text.rstrip().lower().replace("t", "u"),
        lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
    ],
)
def test_a_file_as_people_save_it(read, save):
    assert fragments(read(save("".join(side(1))))) == [pair[:2] for pair in PAIRS]


def test_records_across_many_reads_of_the_file(tmp_path, workers):
    reads = [(f"SRR1.{number}", "ACGT" * (number % 90)) for number in range(1, 4_000)]
    (tmp_path / "r.fq").write_text("".join(record(*read) for read in reads))
    assert fragments(open_reads(tmp_path / "r.fq").batches(workers, 1_500)) == reads
    assert not open_reads(tmp_path / "r.fq").paired


@pytest.mark.parametrize("names", [("r.1", "r.2"), ("r_1", "r_2", "r_3"), ("same",) * 6])
def test_single_reads_are_not_taken_for_mates(read, names):
    assert fragments(read(record(name, "AC") for name in names)) == [(name, "AC") for name in names]


@pytest.mark.parametrize(
    ("letters", "offset", "expected"),
    [
        ("#5I", None, [2, 20, 40]),
        ("BTh", None, [2, 20, 40]),
        (";@h", None, [1, 0, 40]),
        ("@FJ", None, [31, 37, 41]),
        ("@FJ", 64, [0, 6, 10]),
        ("~~~", None, [93, 93, 93]),
    ],
)
def test_quality_offsets(read, letters, offset, expected):
    assert read(f"@r\nACG\n+\n{letters}\n", phred_offset=offset)[0].qualities.tolist() == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ((side(1), side(2)[:9] + side(2)[10:]), r"reads_2.fq: record 10 \(r10\) is out of step.*reads_1.fq is r9"),
        ((side(1), side(2)[:14]), r"reads_2.fq: ends early.*record 15 \(r14\)"),
        ((side(1)[:20], side(2)), r"reads_1.fq: ends early.*record 21 \(r20\)"),
        (([*side(1), "@cut\nACGT\n+\nII"],), r"record 26 \(cut\) is cut short"),
        (([*side(1), "@cut\nAC"],), r"record 26 \(cut\) is cut short"),
        (([*side(1), "@lost\nACGT\nIIII\n", *side(1)],), r"record 26 \(lost\) is cut short, or no line with '\+'"),
        (([*side(1), "@few\nACGTACGT\n+\nIII\n", *side(1)],), r"record 26 \(few\) .* differ in number"),
        (([record("a", "AC"), record("b", "A7")],), r"record 2 \(b\) has '7', which is not a base"),
        (([record("n" * 255, "A")],), "a name of over 254"),
        (([record("long", "A" * 10_001)],), "more than 10,000 bases"),
        (("@" + "A" * 3_000_000,), "record 1 is far too long"),
        ((gzip.compress("".join(side(1)).encode())[:-20],), "cut short"),
        ((">chr1\n" + "ACGT" * 600,), "may be swapped"),
        (("@r\rAC\r+\rII\r",), "lines end in carriage returns alone"),
        (("\n",), "empty"),
    ],
)
def test_faults_are_named(read, texts, message):
    with pytest.raises(FileError, match=message):
        read(*texts)


def test_damaged_files_give_sound_reads_or_a_message(read):
    sound = 0
    for content in mutations("".join(side(1)[:6]).encode(), 200):
        for texts in ((content,), (content, side(2)[:6])):
            with suppress(FileError):
                batches = read(*texts, size=4)
                assert all(batch.bases.values.max(initial=0) <= 4 for batch in batches)
                sound += len(fragments(batches)) > 0
    assert 0 < sound < 400


def wrapped(text, width):
    return "".join(text[start : start + width] + "\n" for start in range(0, len(text), width)) or "\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("base_width", "quality_width"), [(20, 20), (100, 7), (1, 100)])
def test_wrapped_records_whose_qualities_look_like_headers(read, base_width, quality_width, line_end):
    reads = [(f"r{number}", pair[1]) for number in range(400) for pair in PAIRS]
    qualities = ["".join(generator.choices("@+I", k=len(bases))) for _, bases in reads]
    text = "".join(
        f"@{name}\n{wrapped(bases, base_width)}+{name}\n{wrapped(letters, quality_width)}"
        for (name, bases), letters in zip(reads, qualities, strict=True)
    )
    batches = read(text.replace("\n", line_end).encode(), size=3_000)
    assert fragments(batches) == reads
    assert b"".join((batch.qualities + 33).tobytes() for batch in batches).decode() == "".join(qualities)


def test_reads_without_names_are_numbered(read):
    first, second = ([record("", pair[mate]) for pair in PAIRS] for mate in (1, 2))
    numbered = [(str(number), *pair[1:]) for number, pair in enumerate(PAIRS, 1)]
    assert fragments(read(first)) == [pair[:2] for pair in numbered]
    assert fragments(read(first, second)) == numbered


def test_fasta_gives_the_reads_of_fastq_with_assumed_qualities(read):
    first, second = ([f">{pair[0]}/{mate}\n{wrapped(pair[mate], 25)}" for pair in PAIRS] for mate in (1, 2))
    for batches in (read(first, second), read(map(str.__add__, first, second))):
        assert fragments(batches) == PAIRS
        assert {quality for batch in batches for quality in batch.qualities} == {30}
        assert all(batch.carried.flags.tolist() == [NO_QUALITIES] * batch.bases.rows for batch in batches)


def test_collapsed_reads_come_as_often_as_they_were_read(read):
    assert fragments(read(">a_x9\nACGT\n>b_x2\nGGA\n")) == [("a_x9", "ACGT")] * 9 + [("b_x2", "GGA")] * 2
