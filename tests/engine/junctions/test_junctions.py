import gzip
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.exports.junction_bed import write_bed12
from flatengine.genome import fasta
from flatengine.junctions.classes import classify
from flatengine.junctions.comparison import found_in, three_way
from flatengine.junctions.confirmation import FLANK, confirm
from flatengine.junctions.lists import junction_format, read_junctions
from flatengine.simulator.sequences import random_bases
from tests.annotations import annotation_of, gtf
from tests.bam_files import mutations

# The intron at 101-200, with seven reads where the format counts them.
LISTS = {
    "BED12": "track name=junctions\nchr1\t80\t230\tJUNC1\t7\t-\t80\t230\t255,0,0\t2\t20,30\t0,120\n",
    "SJ.out.tab": "chr1\t101\t200\t2\t2\t0\t5\t2\t20\n",
    "HISAT2 splice sites": "chr1\t99\t200\t-\n",
    "junction table": "Strand,contig,start,end,motif,placed_reads\n-,chr1,101,200,GT-AG,7.0\n",
}


def junctions(rows, strand="+"):
    frame = pl.DataFrame(rows, {"start": pl.Int64, "end": pl.Int64}, orient="row")
    return frame.with_columns(contig=pl.lit("chr1"), strand=pl.lit(strand))


@pytest.mark.parametrize("name", LISTS)
def test_every_list_gives_the_same_intron(tmp_path, name):
    path = tmp_path / "list"
    path.write_text(LISTS[name])
    assert junction_format(path) == name
    assert read_junctions(path, {"1": 900}).rows() == [("1", 101, 200, "-", None if "HISAT2" in name else 7)]


@pytest.mark.parametrize("total", ["Total\t101\t200\t7", "Grand total\t\t\t7"])
def test_a_row_of_totals_is_no_junction(tmp_path, total):
    path = tmp_path / "list"
    path.write_text(f"contig\tstart\tend\tplaced_reads\n1\t101\t200\t7\n{total}\n")
    assert read_junctions(path).rows() == [("1", 101, 200, ".", 7)]


def test_transcripts_are_not_taken_for_a_list_but_can_be_read_as_one(tmp_path):
    path = tmp_path / "genes.bed"
    path.write_text("chr1\t0\t100\tT\t0\t+\t0\t0\t0\t3\t10,10,10,\t0,40,90,\n")
    assert junction_format(path) is None
    assert read_junctions(path)["start", "end"].rows() == [(11, 40), (51, 90)]


@pytest.mark.parametrize("name", LISTS)
def test_a_damaged_list_is_refused_or_read_soundly(tmp_path, name):
    path = tmp_path / "list"
    for data in mutations((LISTS[name] + LISTS[name].splitlines()[-1]).encode(), 40):
        path.write_bytes(data)
        try:
            found = read_junctions(path)
        except FileError:
            continue
        assert (found["start"] <= found["end"]).all()


def test_bed12_is_as_tophat_writes_it_and_reads_back(tmp_path):
    path = tmp_path / "junctions.bed"
    table = junctions([(101, 200), (6, 90)]).with_columns(placed_reads=6.8, left_anchor=20, right_anchor=30)
    write_bed12(table, path)
    assert path.read_text().splitlines()[1] == "chr1\t80\t230\tJUNC00000001\t7\t+\t80\t230\t255,0,0\t2\t20,30\t0,120"
    assert read_junctions(path)["start", "end"].rows() == [(6, 90), (101, 200)]


@pytest.mark.parametrize(
    ("gene_strand", "strand", "left_known", "right_known"),
    [
        ("+", "+", "new acceptor", "new donor"),
        ("-", "-", "new donor", "new acceptor"),
        ("-", ".", "new donor", "new acceptor"),
    ],
)
def test_classes_follow_the_strand(tmp_path, gene_strand, strand, left_known, right_known):
    annotation = annotation_of(tmp_path, gtf("T", [(1, 100), (201, 300), (401, 500)], gene_strand, "G"))
    found = classify(
        junctions([(101, 200), (101, 400), (101, 190), (111, 200), (20, 70), (450, 900)], strand), annotation
    )
    assert found["class"].to_list() == ["known", "new pairing", left_known, right_known, "new", "new"]
    assert found["gene"].to_list() == ["G"] * 5 + [None]


def test_the_other_strands_sites_are_not_known_and_without_an_annotation_nothing_is(tmp_path):
    annotation = annotation_of(tmp_path, gtf("T", [(1, 100), (201, 300)]))
    for given_annotation, labels in ((annotation, ("new", None)), (None, (None, None))):
        assert classify(junctions([(101, 190)], "-"), given_annotation)["class", "gene"].rows() == [labels]
    assert classify(junctions([]), annotation)["class"].is_empty()


places = st.lists(st.tuples(st.integers(1, 30), st.integers(100, 130)), max_size=15)


@given(places, places, st.integers(0, 8))
def test_a_match_has_both_ends_within_the_tolerance(ours, theirs, tolerance):
    expected = [any(max(abs(a - c), abs(b - d)) <= tolerance for c, d in theirs) for a, b in ours]
    assert found_in(junctions(ours), junctions(theirs), tolerance).to_list() == expected


@given(*[st.sets(st.integers(1, 12))] * 3)
def test_the_three_way_overlap_is_a_venn_diagram(a, b, c):
    overlap = three_way(*(junctions([(start, 100) for start in starts]) for starts in (a, b, c)))
    regions = a - b - c, b - a - c, c - a - b, a & b - c, a & c - b, b & c - a, a & b & c
    assert astuple(overlap) == tuple(map(len, regions))


@pytest.mark.parametrize("chunk", [97, 1 << 20])
def test_confirmation_is_a_search_for_the_joined_flanks(tmp_path, make_genome, workers, monkeypatch, chunk):
    rng = np.random.default_rng(3)
    bases = random_bases(3000, rng) + "N" + random_bases(200, rng)
    genome = make_genome({"chr1": bases})
    introns = [(int(start), int(start) + 80) for start in rng.integers(50, 2800, 60)] + [(5, 90), (2900, 2995)]
    ests = []
    for start, end in introns[:45]:
        left, right = rng.integers(FLANK - 3, FLANK + 12, 2)
        est = bases[start - 1 - left : start - 1] + bases[end : end + right]
        ests += [[est], [reverse_complement(est)], [est[:left], est[left:]]][rng.integers(3)]
    path = tmp_path / "ests.fa"
    path.write_text("".join(f">{number}\n{est[:20]}\n{est[20:]}\n" for number, est in enumerate(ests)))
    monkeypatch.setattr(fasta, "_CHUNK", chunk)
    probes = [bases[start - 1 - FLANK : start - 1] + bases[end : end + FLANK] for start, end in introns[:60]]
    expected = [any(probe in est or reverse_complement(probe) in est for est in ests) for probe in probes]
    assert 10 < sum(expected) < 40
    assert finish(confirm(junctions(introns), genome, path, workers)).to_list() == [*expected, False, False]


def test_bed12_is_compressed_if_its_name_says_so(tmp_path):
    table = junctions([(101, 200)]).with_columns(placed_reads=6.8, max_anchor=20)
    for name in ("junctions.bed", "junctions.bed.gz"):
        write_bed12(table, tmp_path / name)
    assert gzip.decompress((tmp_path / "junctions.bed.gz").read_bytes()) == (tmp_path / "junctions.bed").read_bytes()
