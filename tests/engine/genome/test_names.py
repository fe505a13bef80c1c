from pathlib import Path

import pytest

from flatengine.core.errors import FileError
from flatengine.genome.names import reconcile

PATH = Path("genes.gtf")


@pytest.mark.parametrize(
    ("theirs", "genome", "names", "how"),
    [
        (["1", "10", "MT"], ["chr10", "chr1", "chrM"], {"1": "chr1", "10": "chr10", "MT": "chrM"}, "by spelling"),
        (["Chr01", "ChrC"], ["1", "Pt"], {"Chr01": "1", "ChrC": "Pt"}, "by spelling"),
        (["chr1"], ["NC_003070.9", "NC_003071.7"], {"chr1": "NC_003070.9"}, "by RefSeq accession"),
        (["NC_000023.11"], ["chrX"], {"NC_000023.11": "chrX"}, "by RefSeq accession"),
    ],
)
def test_names_are_matched_and_the_note_says_how(theirs, genome, names, how):
    match = reconcile(PATH, dict.fromkeys(theirs), dict.fromkeys(genome, 1000))
    assert match.names == names
    assert len(match.notes) == 1 and how in match.notes[0]


def test_a_length_matches_only_where_it_is_unique():
    match = reconcile(PATH, {"CM1": 500, "CM2": 70, "CM3": 70}, {"a": 500, "b": 70, "c": 70})
    assert (match.names, match.unmatched) == ({"CM1": "a"}, ("CM2", "CM3"))
    assert "by equal length: CM1 as a" in match.notes[0] and "left out: CM2, CM3" in match.notes[1]


def test_an_exact_name_keeps_its_sequence():
    match = reconcile(PATH, {"1": None, "chr1": None}, {"chr1": 10, "chr2": 20})
    assert (match.names, match.unmatched) == ({"chr1": "chr1"}, ("1",))


def test_only_a_difference_is_noted():
    assert reconcile(PATH, {"1": 10}, {"1": 10, "2": 5}).notes == ()
    assert "another length for 1" in reconcile(PATH, {"1": 11}, {"1": 10}).notes[0]


def test_no_shared_name_is_an_error_that_shows_both():
    with pytest.raises(FileError, match="it has scaffold_1; the genome has chr1"):
        reconcile(PATH, {"scaffold_1": None}, {"chr1": 10})
