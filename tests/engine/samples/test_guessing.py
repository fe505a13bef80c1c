import pytest

from flatengine.samples import pairing
from flatengine.samples.guessing import guess_libraries, guess_samples
from flatengine.samples.table_text import table_notes
from tests.read_files import NAMES, write_reads, write_sam


@pytest.fixture
def guess(tmp_path):
    """Of all the files that the test has made: each sample's lanes, as the files' names."""

    def guess(**owners):
        paths = sorted(path for path in tmp_path.rglob("*") if path.is_file())
        guess.table = guess_samples(paths, {path: owners[path.stem] for path in paths if path.stem in owners})
        return {
            sample.name: [" ".join(path.name for path in lane.files) for lane in sample.lanes]
            for sample in guess.table.samples
        }

    return guess


@pytest.fixture
def pair(tmp_path):
    def pair(first, second, **options):
        write_reads(tmp_path / first, mate=1, **options)
        write_reads(tmp_path / second, mate=2, **options)

    return pair


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize(
    ("first", "second", "sample"),
    [
        ("x.left.fq", "x.right.fq", "x"),
        ("a_1P", "a_2P", "a"),
        ("ctrlR1.fastq", "ctrlR2.fastq", "ctrl"),
        ("SRR1_1.fq", "SRR1_2.fq", "SRR1"),
        ("t_1_R1_val_1.fq", "t_1_R2_val_2.fq", "t_1"),
        ("leaf_forward_paired.fq", "leaf_reverse_paired.fq", "leaf_paired"),
        ("liver_S3_R1_001.fastq", "liver_S3_R2_001.fastq", "liver"),
        ("root/R1.fq", "root/R2.fq", "root"),
    ],
)
def test_mates_by_any_convention(guess, pair, first, second, sample, names):
    pair(first, second, names=names)
    assert guess() == {sample: [f"{first} {second}".replace("root/", "")]}
    cannot_tell = names == "nameless" or (names == "serial" and sample in ("ctrl", "SRR1"))
    assert list(guess.table.guesses.values()) == [pairing.BY_FILE_NAMES] * cannot_tell


@pytest.mark.parametrize("names", NAMES)
def test_replicates_are_no_mates(guess, tmp_path, names):
    for run in (1, 2):
        write_reads(tmp_path / f"rep_{run}.fq", run, names=names)
        write_reads(tmp_path / f"wt_{run}.fq", run + 2, names=names, count=40 + run)
        write_reads(tmp_path / f"x{run}.fq", run + 7, names=names)
    for run in (1, 2, 3):
        write_reads(tmp_path / f"koR{run}.fq", run + 4, names=names)
    assert list(guess()) == ["koR1", "koR2", "koR3", "rep_1", "rep_2", "wt_1", "wt_2", "x1", "x2"]


def test_overlapping_mates_need_no_names(guess, pair):
    pair("rep_1.fq", "rep_2.fq", names="nameless", fragment=90)
    assert guess() == {"rep": ["rep_1.fq rep_2.fq"]} and not guess.table.guesses


def test_read_names_overrule_file_names(guess, pair, tmp_path):
    pair("z.fq", "y.fq", run=1)
    write_reads(tmp_path / "b_R1.fq", 2)
    write_reads(tmp_path / "b_R2.fq", 3, mate=2)
    assert guess() == {"b_R1": ["b_R1.fq"], "b_R2": ["b_R2.fq"], "z": ["z.fq y.fq"]}
    assert [note.split(",")[0] for note in table_notes(guess.table)] == ["b_R1: not paired", "z: paired by their reads"]


def test_trimmed_copies_and_index_reads_are_no_mates(guess, pair, tmp_path):
    write_reads(tmp_path / "raw.fq", 1, names="SRA")
    write_reads(tmp_path / "trimmed.fq", 1, names="SRA", length=50)
    pair("u_R1.fq", "u_R3.fq", run=2)
    write_reads(tmp_path / "u_R2.fq", 2, mate=2, length=10)
    assert sorted(guess().values()) == [["raw.fq"], ["trimmed.fq"], ["u_R1.fq u_R3.fq"], ["u_R2.fq"]]


def test_folders_tell_samples_apart(guess, pair):
    for run, folder in enumerate(("wt", "ko")):
        pair(f"{folder}/fastq/reads_1.fq", f"{folder}/fastq/reads_2.fq", run=run, names="serial")
        pair(f"{folder}/x_L00{run + 1}_R1.fq", f"{folder}/x_L00{run + 1}_R2.fq", run=run + 2)
    assert list(guess()) == ["ko_reads", "ko_x", "wt_reads", "wt_x"]
    firsts = [sample.lanes[0].reads for sample in guess.table.samples[::2]]
    assert [sample.name for sample in guess_libraries(firsts).samples] == ["ko.reads_1", "wt.reads_1"]


def test_lanes_are_pooled_and_that_is_told(guess, pair, tmp_path):
    for lane in (1, 2):
        pair(*(f"liver_1_S3_L00{lane}_R{mate}_001.fastq" for mate in (1, 2)), run=lane)
        pair(*(f"gut_L00{lane}-ds.{lane}/gut_S1_L00{lane}_R{mate}_001.fastq" for mate in (1, 2)), run=lane + 2)
    pair("a_1P.fq", "a_2P.fq", run=5)
    write_reads(tmp_path / "a_1U.fq", 6)
    assert {name: len(lanes) for name, lanes in guess().items()} == {"a": 2, "gut": 2, "liver_1": 2}
    assert table_notes(guess.table) == ["a, gut, liver_1: pooled as lanes of one sample, by the file names."]


@pytest.mark.parametrize(
    "files",
    [
        "SRR1_1.fq SRR1_2.fq SRR1.fq",
        "SRR1_forward_paired.fq SRR1_reverse_paired.fq SRR1_forward_unpaired.fq SRR1_reverse_unpaired.fq",
        "SRR1_R1_val_1.fq SRR1_R2_val_2.fq SRR1_R1_unpaired_1.fq SRR1_R2_unpaired_2.fq",
    ],
)
def test_reads_that_lost_their_mates_join_the_pairs(guess, pair, tmp_path, files):
    first, second, *orphans = files.split()
    pair(first, second)
    for run, name in enumerate(orphans, 5):
        write_reads(tmp_path / name, run)
    assert {name: set(lanes) for name, lanes in guess().items()} == {"SRR1": {f"{first} {second}", *orphans}}


def test_numbered_lines_are_no_lanes_and_three_replicates_no_mates(guess, tmp_path):
    for run, name in enumerate(("x_L001", "x_L002", "x_L010", "wt_R1", "wt_R2", "wt_R3"), 1):
        write_reads(tmp_path / f"{name}.fq", run, names="serial")
    assert list(guess()) == ["wt_R1", "wt_R2", "wt_R3", "x_L001", "x_L002", "x_L010"]


def test_a_dump_of_a_whole_run_is_not_pooled_with_its_pairs(guess, pair, tmp_path):
    pair("SRR1_1.fq", "SRR1_2.fq", names="SRA")
    write_reads(tmp_path / "SRR1.fq", names="SRA")
    assert sorted(guess().values()) == [["SRR1.fq"], ["SRR1_1.fq SRR1_2.fq"]]


def test_files_that_may_hold_the_same_reads_are_not_pooled(guess, tmp_path):
    for name in ("x.fq", "x.fastq", "x_L001.fq", "y_S1_L001.fq", "y_S2_L002.fq"):
        write_reads(tmp_path / name)
    assert [len(lanes) for lanes in guess().values()] == [1] * 5


def test_files_that_the_user_gave_different_samples_are_no_mates(guess, pair):
    pair("wt_1.fq", "wt_2.fq")
    assert guess(wt_1="A", wt_2="B") == {"A": ["wt_1.fq"], "B": ["wt_2.fq"]}


def test_a_files_declared_samples_are_samples(guess, tmp_path):
    write_sam(tmp_path / "both.sam", {"a": "wt", "b": "ko", "c": "wt"})
    write_sam(tmp_path / "rep_1.sam", {"a": "sample", "b": "sample"})
    write_sam(tmp_path / "rep_2.sam", {"a": "sample"})
    assert list(guess()) == ["wt", "ko", "rep_1", "rep_2"]
    assert [sample.lanes[0].read_groups for sample in guess.table.samples] == [("a", "c"), ("b",), (), ()]
