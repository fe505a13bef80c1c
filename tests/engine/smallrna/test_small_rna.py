import numpy as np
import polars as pl
import pytest

from flatengine.annotation.labels.copies import find_copies
from flatengine.annotation.labels.labeller import Labeller
from flatengine.annotation.labels.transcripts import TranscriptLiftover
from flatengine.smallrna import collapsing
from flatengine.smallrna.tables import UNITS, SmallRnaCounts
from tests.annotations import annotation_of, gtf

GENES = (
    gtf("NM_1.2", [(101, 200), (1001, 1100)], gene="host")
    + gtf("NM_2.1", [(101, 200), (1001, 1050)], gene="host")
    + gtf("ENST3", [(2001, 2100), (2201, 2300)], "-", "back")
    + gtf("MIR1", [(301, 400)], biotype="miRNA")
    + gtf("miR1-5p", [(311, 331)], gene="MIR1", biotype="miRNA")
    + gtf("Ala", [(501, 572)], "-", biotype="tRNA")
    + gtf("5S", [(3001, 3120)], biotype="rRNA")
    + gtf("Copia", [(701, 900)], ".", biotype="LTR_retrotransposon")
)


def hit(read, start, strand="+", length=21, **columns):
    usual = {"library": "leaf", "count": 1, "reference": "genome", "contig": "chr1", "probability": 1.0, "exact": True}
    sequence = f"{read:0{length}b}".translate(str.maketrans("01", "AC"))
    place = {"read_id": read, "start": start, "end": start + length - 1, "strand": strand}
    row = usual | place | {"matched": sequence, "tail": None} | columns
    return {"corrected": row["matched"] + (row["tail"] or "")} | row


def counted(*hits, libraries=("leaf",)):
    return SmallRnaCounts(pl.LazyFrame(hits), libraries, "genome")


def labelled(annotation, hits):
    hits, contigs = pl.DataFrame(hits), pl.DataFrame({"reference": ["genome"], "contig": "chr1", "length": 20_000})
    labeller = Labeller(annotation, contigs, find_copies([]))
    return hits.hstack(labeller.label(hits.with_columns(number=0, score=20.0)))


@pytest.fixture
def annotation(tmp_path):
    return annotation_of(tmp_path, GENES)


def test_a_hit_is_labelled_by_the_most_telling_feature_that_holds_half_of_it(annotation):
    expected = {
        (312, "+"): ("miRNA", "MIR1", "miR1-5p", True),
        (370, "-"): ("miRNA", "MIR1", "MIR1", False),
        (520, "-"): ("tRNA", "Ala", "Ala", True),
        (3050, "+"): ("rRNA", "5S", "5S", True),
        (190, "+"): ("exon", "host", "host", True),
        (191, "-"): ("intron", "host", "host", False),
        (750, "+"): ("repeat", "Copia", "Copia", None),
        (5000, "+"): ("none", None, None, None),
    }
    hits = pl.DataFrame([hit(read, *place) for read, place in enumerate(expected)])
    assert labelled(annotation, hits)["feature", "gene", "gene_name", "sense"].rows() == list(expected.values())
    assert labelled(annotation, hits.clear()).schema == labelled(annotation, hits).schema


def test_the_feature_that_a_hit_overlaps_best_wins_within_a_class(tmp_path):
    matures = {"a.1": (110, 130), "a.2": (101, 121), "a.3": (110, 133), "b.1": (203, 223), "b.2": (199, 219)}
    text = "".join(gtf(name, [place], biotype="miRNA") for name, place in matures.items())
    text += gtf("Ile", [(301, 372)], biotype="tRNA") + gtf("Gln", [(355, 420)], biotype="tRNA")
    expected = {(110, 21): "a.1", (101, 21): "a.2", (110, 22): "a.1", (110, 24): "a.3", (352, 21): "Ile"}
    expected |= {(200, 23): "b.2", (356, 21): "Gln"}
    hits = [hit(read, start, length=length) for read, (start, length) in enumerate(expected)]
    assert labelled(annotation_of(tmp_path, text), hits)["gene_name"].to_list() == list(expected.values())


def test_a_stored_run_with_hits_on_a_mature_mirna_and_its_hairpin_counts_them_once():
    mature = hit(0, 1, reference="mature", contig="miR1", count=50, probability=0.499, feature="miRNA", gene="miR1")
    hairpin = mature | {"reference": "hairpin", "contig": "MIR1", "gene": "MIR1", "start": 31, "end": 51}
    tailed = hit(0, 700, length=20, tail="A", count=50, probability=0.002, exact=False, feature="none")
    assert counted(mature, hairpin, tailed).raw("feature").rows() == [("miRNA:miR1", 50)]


def test_a_transcript_hit_at_a_locus_that_the_read_already_has_is_repeated(annotation):
    def on(transcript, *arguments):
        return hit(*arguments, reference="cdna", contig=transcript)

    cases = [
        (hit(0, 1011), False),
        (on("NM_1.2", 0, 111), True),
        (on("NM_1.2", 0, 11), False),  # another place in the transcript
        (on("NM_1.2", 0, 111, "-"), False),
        (on("NM_1.2", 1, 111), False),  # another read
        (on("NM_1.2", 2, 91), False),  # across the junction
        (on("NM_2.1", 2, 91), True),
        (hit(3, 2280, "-"), False),
        (on("ENST3.1", 3, 1), True),
        (on("unknown", 3, 1), False),
    ]
    places, hits = TranscriptLiftover(annotation, "genome"), pl.DataFrame([row for row, _ in cases])
    assert places.repeated(hits).to_list() == [repeated for _, repeated in cases]
    assert places.repeated(hits[:1]).to_list() == [False]


def test_a_read_with_several_loci_follows_its_neighbours_in_every_library():
    counts = counted(
        hit(0, 1000, count=300),
        hit(1, 5000, count=100),
        *(hit(2, start, count=40, probability=1 / 3, library="root") for start in (1050, 5050, 9000)),
        libraries=("leaf", "root", "empty"),
    )
    assert counts.raw("locus").rows() == [("chr1:1000-1070", 300, 30, 0), ("chr1:5000-5070", 100, 10, 0)]


def test_a_locus_has_its_major_rna_strand_share_and_lengths():
    major = hit(0, 100, count=8)
    loci = counted(major, hit(1, 150, "-", 24, count=2, exact=False), hit(2, 400, length=35)).loci
    columns = "locus", "major_rna", "plus_share", "strand", "non_exact_reads", "reads_21", "reads_24", "reads_longer"
    assert loci[columns].row(0) == ("chr1:100-173", major["matched"], 0.8, "+", 2, 8, 2, 0)
    assert loci["reads_longer"].to_list() == [0, 1]


def test_details_give_reads_per_million_and_what_non_exact_matches_added(annotation):
    same = {"matched": "TGACAGAAGAGAGTGAGCACA"}
    hits = [hit(0, 311, count=2, **same), hit(1, 311, exact=False, **same), hit(2, 311, tail="TT", **same)]
    counts = SmallRnaCounts(labelled(annotation, hits).lazy(), ["leaf"], "genome")
    assert counts.detailed("sequence")["length", "tail", "leaf reads", "leaf per million", "leaf non-exact"].rows() == [
        (21, None, 3, 750_000, 1),
        (23, "TT", 1, 250_000, 0),
    ]
    assert counts.raw("feature").rows() == [("miRNA:MIR1:miR1-5p", 4)]


def test_a_chosen_call_replaces_the_sequence():
    counts = counted(hit(0, 100, chosen_call="ACGT" * 5), hit(1, 900, chosen_call=None))
    assert counts.raw("sequence")["sequence"].to_list() == ["A" * 20 + "C", "ACGT" * 5]


@pytest.mark.parametrize("unit", UNITS)
def test_every_read_counts_once_whatever_the_order_and_batches_of_the_hits(annotation, unit, monkeypatch):
    rng = np.random.default_rng(4)
    hits = [
        hit(read, int(start), library="ab"[read % 2], count=1 + read % 3, probability=rng.random())
        for read in range(120)
        for start in rng.choice(60, rng.integers(1, 6), replace=False) * 190 + 1
    ]
    hits = labelled(annotation, hits)
    forward = SmallRnaCounts(hits.lazy(), "ab", "genome")
    monkeypatch.setattr(collapsing, "_BATCH", 7)
    backward, none = (SmallRnaCounts(each.lazy(), "ab", "genome") for each in (hits[::-1], hits.clear()))
    assert forward.raw(unit)["a", "b"].sum().row(0) == (120, 120)
    assert forward.detailed(unit).equals(backward.detailed(unit))
    assert none.detailed(unit).schema == forward.detailed(unit).schema


def test_the_long_form_keeps_the_fractions_that_the_matrix_rounds():
    halves = [hit(0, start, probability=0.5, count=3) for start in (1_000, 9_000)]
    counts = SmallRnaCounts(pl.LazyFrame([*halves, hit(1, 20_000, library="root")]), ["root", "leaf"], "genome")
    long = counts.long("locus")
    assert long.schema == {"sample": pl.String, "id": pl.String, "reads": pl.Float64, "molecules": pl.Float64}
    assert long.drop("id").rows() == [("root", 1, None), ("leaf", 1.5, None), ("leaf", 1.5, None)]
    assert sorted(counts.raw("locus").join(long, left_on="locus", right_on="id")["leaf"]) == [0, 1, 2]
    assert counts.long("feature").drop("molecules").rows() == [("root", "none", 1), ("leaf", "none", 3)]
