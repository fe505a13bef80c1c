"""A run's table of variants, under the verdicts."""

import polars as pl
import pytest

import flatengine
from flatengine.matcher.stored.strands import strand_words
from tests.variant_rows import judged, variant, with_variants

CODING = "ATGACCTTCAAAAAAGCTGATCGTCAGTGGCATGGATCCTAA"
SEQUENCE = f"GCTAGCATCG{CODING}GTCAGTCCGATAGCTTAGCAGCGTAC"
FIRST, SECOND = variant(SEQUENCE, 14, "T"), variant(SEQUENCE, 15, "T")  # ACC to TTC
DOUBTFUL = variant(SEQUENCE, 19, "CA", run_base="A", ref_length=6, alt_length=7, probability=0.3, called=False)
DOUBTFUL |= {"minus_reads": 0, "share": 0.5}


@pytest.fixture(scope="module")
def run(tmp_path_factory, workers):
    folder = tmp_path_factory.mktemp("variants")
    (folder / "genome.fa").write_text(f">chr1\n{SEQUENCE}\n")
    (folder / "a.fa").write_text(f">read\n{SEQUENCE[5:35]}\n")
    lines = (f"chr1\t.\tCDS\t{start}\t52\t.\t+\t0\tID={name}\n" for start, name in ((11, "pol"), (13, "inner")))
    (folder / "genes.gff3").write_text("".join(lines))
    plain = flatengine.match(folder / "genome.fa", folder / "a.fa", annotation=folder / "genes.gff3")
    assert not plain.has_variants and plain.variants().is_empty() and plain.to_review("variants").is_empty()
    return with_variants(plain, folder / "run", [FIRST, SECOND, DOUBTFUL], workers)


def changes(run, **options):
    rows = run.variants(**options).with_columns(all=pl.format("{} {}; {}", "gene", "protein_change", "other_effects"))
    return dict(rows["position", "all"].rows())


def test_substitutions_in_one_codon_are_read_together_unless_one_is_rejected(run):
    assert set(changes(run).values()) == {"pol p.Thr2Phe; inner p.Asp1Val (missense)"}
    assert changes(judged(run, (FIRST, "rejected", None))) == {15: "pol p.Thr2Ile; inner p.Asp1= (synonymous)"}


def test_accepting_calls_a_variant_and_rejecting_removes_it(run):
    reviewed = judged(run, (FIRST, "rejected", None), (SECOND, "unsure", "look"), (DOUBTFUL, "accepted", None))
    assert run.variants(include_uncalled=True)["called"].to_list() == [True, True, False]
    assert reviewed.variants()["position", "called", "note"].rows() == [(15, True, "look"), (19, True, None)]
    assert reviewed.variants(include_rejected=True)["called"].to_list() == [False, True, True]


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((5, 40, 32, 35), "nearly all on the minus strand"),
        ((30, 300, 1, 9), "on both strands"),
        ((9, 9, 0, 0), "and none was read from the minus strand"),
        ((9, 9, 0, 1), None),
    ],
)
def test_a_strand_speaks_against_a_variant_only_if_it_should_have_shown_it(counts, words):
    row = pl.DataFrame([counts], ["plus_reads", "plus_depth", "minus_reads", "minus_depth"], orient="row")
    assert row.select(strand_words()).item() == words


def test_the_doubtful_variant_is_reviewed_first(run):
    rows = judged(run, (DOUBTFUL, "accepted", None)).to_review("variants")
    assert rows["position", "verdict", "reasons"].rows() == [
        (19, "accepted", "10 of 20 reads, all on the plus strand; in a run of 6 A"),
        (14, None, "20 of 20 reads, on both strands"),
        (15, None, "20 of 20 reads, on both strands"),
    ]
    assert rows["change"].to_list() == ["A×6 → A×7", "A → T", "C → T"]
    assert rows["risk"].to_list() == pytest.approx([0.3, 1e-6, 1e-6])
