import numpy as np
import polars as pl
import pytest

from flatengine.smallrna import collapsing, molecules
from flatengine.smallrna.tables import UNITS, SmallRnaCounts
from tests.engine.smallrna.test_small_rna import counted, hit

RNA, UMI, OTHER_UMI = "TGACAGAAGAGAGTGAGCACA", "ACGTACGTACGT", "TTGGCCAATTGG"


def read(number, umi, start=100, sequence=RNA, strand="+", **columns):
    return hit(number, start, strand, len(sequence), matched=sequence, umi=umi, **columns)


@pytest.mark.parametrize("unit", UNITS)
def test_copies_that_differ_by_a_misread_base_or_by_trimming_are_one_molecule(unit):
    counts = counted(
        read(0, UMI, count=3),
        read(1, UMI, corrected="A" + RNA[1:], exact=False),
        read(2, UMI[:-1] + "A", sequence=RNA[:-2]),
        read(3, UMI[:-1] + "N", 101, RNA[1:]),
        read(4, OTHER_UMI),
    )
    assert counts.raw(unit)["leaf"].to_list() == [2]
    assert counts.detailed(unit)["leaf molecules", "leaf reads", "leaf per million"].sum().row(0) == (2, 7, 1e6)
    assert counts.raw("sequence").rows() == [(RNA, 2)]
    assert counts.loci["reads", "molecules"].rows() == [(7, 2)]


def test_one_umi_at_other_places_or_in_other_libraries_is_other_molecules():
    hits = read(0, UMI), read(1, UMI, 130), read(2, UMI, 80, strand="-"), read(3, UMI, library="root")
    assert counted(*hits, libraries=("leaf", "root")).raw("locus").rows() == [("chr1:80-150", 3, 1)]


def test_a_molecule_with_several_loci_is_shared_as_its_reads_are():
    tied = [read(copy, UMI, start, probability=0.5) for copy in range(4) for start in (100, 5000)]
    trimmed = [read(4, UMI, start, RNA[:-2], probability=1 / 3) for start in (50, 100, 5000)]
    counts = counted(*tied, *trimmed)
    assert counts.raw("sequence").rows() == [(RNA, 1)] and counts.loci["molecules"].sum() == pytest.approx(1)


def test_libraries_without_umis_count_their_reads_beside_those_with_them():
    hits = read(0, UMI, count=4), read(1, None, count=2), read(2, None, count=5, library="root")
    counts = counted(*hits, libraries=("leaf", "root"))
    assert counts.raw("sequence").rows() == [(RNA, 3, 5)]
    assert counts.long("sequence").rows() == [("leaf", RNA, 6, 3), ("root", RNA, 5, None)]
    assert counts.detailed("feature").columns[5:8] == ["leaf molecules", "leaf reads", "root reads"]
    assert counts.detailed("feature", "root").columns[5:] == ["root reads", "root per million", "root non-exact"]
    assert counts.notes() == [
        "The counts of leaf are of molecules, by UMI: 3 in 6 reads. Each read without a UMI (2) counts as a molecule."
    ]


def test_a_read_whose_umi_was_not_read_is_a_molecule_only_where_no_read_has_one():
    counts = counted(read(0, UMI, count=40), read(1, "N" * 12, count=3), read(2, "N" * 12, 900, RNA[::-1], count=2))
    assert counts.raw("sequence").rows() == [(RNA[::-1], 2), (RNA, 1)]
    assert "Each read without a UMI (2) counts as a molecule." in counts.notes()[0]


def test_a_run_without_umis_has_no_word_of_molecules():
    counts = SmallRnaCounts(pl.LazyFrame([read(0, None)], schema_overrides={"umi": pl.String}), ["leaf"], "genome")
    assert "molecules" not in " ".join(counts.detailed("locus").columns) and not counts.notes()


def test_the_umis_of_many_places_are_counted_in_parts(monkeypatch):
    sizes, count = [], molecules.count_molecules
    monkeypatch.setattr(molecules, "ROWS_AT_ONCE", 10)
    monkeypatch.setattr(molecules, "count_molecules", lambda rows: sizes.append(len(rows)) or count(rows))
    counts = counted(*(read(number, (UMI, OTHER_UMI)[number % 2], 100 + number // 4 * 50) for number in range(100)))
    assert counts.raw("sequence").rows() == [(RNA, 50)] and max(sizes) <= 10


def test_a_minor_isomir_keeps_its_share_where_short_umis_are_crowded(monkeypatch):
    rng, truth = np.random.default_rng(5), [(100, RNA, 1200), (100, RNA[:-1], 300), (900, RNA[::-1], 40)]
    kinds = [(start, sequence) for start, sequence, count in truth for _ in range(count)]
    hits = [read(number, "".join(rng.choice(list("ACGT"), 6)), *kind, count=3) for number, kind in enumerate(kinds)]
    whole = counted(*hits).raw("sequence")
    assert whole["leaf"].to_list() == pytest.approx([1200, 300, 40], rel=0.12)
    monkeypatch.setattr(molecules, "ROWS_AT_ONCE", 10)
    monkeypatch.setattr(collapsing, "_BATCH", 77)
    assert counted(*hits[::-1]).raw("sequence").equals(whole)
