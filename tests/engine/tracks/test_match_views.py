"""The browser's views and the coverage of a matching run, against a pileup of its alignments."""

import shutil

import numpy as np
import polars as pl
import pytest

import flatengine
from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError, FlatError
from flatengine.genome.locus import Locus
from flatengine.simulator.flowgrams import simulate_flows, write_sff
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases, substitute
from flatengine.verdicts import HITS, SCHEMA, Verdicts
from tests.pileups import aligned_counts, assert_counts, drawn_counts, pileup
from tests.transcriptomes import mutated

RNG = np.random.default_rng(5)
TWICE = random_bases(24, RNG)
A = random_bases(3_000, RNG) + "GCAAAAAATC" + random_bases(3_000, RNG) + TWICE
CONTIGS = {"a": A, "b": TWICE + random_bases(900, RNG), "unread": random_bases(300, RNG)}
FURTHER = {"a": random_bases(500, RNG)}  # a name that the genome has too
AMPLICON, RARE_AT = A[2_950:3_070], 2_981


def calls():
    """A deep amplicon with one rare substitution and a rare shorter run; gaps and clips; small RNAs with tails."""
    rng = np.random.default_rng(3)
    reads = [AMPLICON] * 500 + [mutated(AMPLICON, RARE_AT - 2_951)] * 2 + [AMPLICON.replace("AAAAAA", "AAAAA")] * 3
    reads += [substitute(A[start : start + 150], 0.01, rng) for start in rng.integers(4_000, 4_100, 500)]
    for start in range(100, 2_500, 300):
        long = A[start : start + 200]
        gapped = long[:60] + long[63:130] + random_bases(11, rng) + long[130:]
        reads += [random_bases(30, rng) + gapped + random_bases(19, rng), long[:22] + "TT"]
    reads += [A[500:521]] * 300 + [TWICE] * 7 + [FURTHER["a"][100:200]]
    return [reverse_complement(read) if number % 2 else read for number, read in enumerate(reads)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    for name, records in {"genome": CONTIGS.items(), "further": FURTHER.items(), "calls": enumerate(calls())}.items():
        (folder / f"{name}.fa").write_text("".join(f">{key}\n{bases}\n" for key, bases in records))
    inserts = draw_inserts({"a": A[:2_500]}, 300, abundant=0.5, tails=0.2) + draw_inserts({"a": A}, 60, 2, (70, 200))
    write_sff(folder / "flows.sff", simulate_flows(inserts, flows=500).reads)
    reads, options = (folder / "flows.sff", folder / "calls.fa"), {"call_variants": "no", "adapter3": None}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("flatengine.matcher.batches.sources._TASK_HITS", 400)
        return flatengine.match(
            folder / "genome.fa", *reads, reference=folder / "further.fa", out=folder / "run", progress=False, **options
        )


def rejecting(run, hits):
    frame = hits.select(HITS.key, verdict=pl.lit("rejected"), note=None, choice=None).cast(SCHEMA)
    return run.reviewed(Verdicts(Verdicts().frames | {HITS: frame}))


def assert_as_piled(run, sample=None):
    for contig in ("a", "b"):
        piled = pileup(run.alignments(contig, sample), CONTIGS[contig])
        assert_counts(run, contig, CONTIGS[contig], *piled, sample and [sample])


@pytest.mark.parametrize("sample", [None, "flows"])
def test_depth_and_alleles_count_every_read(run, sample):
    assert_as_piled(run, sample)
    view = run.region_view("a:1-2500", sample and [sample], bins=5_000)
    assert view.alleles[:, -2:].any(axis=2).all()
    short = run.alignments("a:1-2500", sample).filter((pl.col("end") - pl.col("start")).is_between(19, 20))
    np.testing.assert_allclose(view.size_depth[:, 0], pileup(short, A)[0][:, :2_500], atol=1e-3)


def test_shallow_reads_are_all_drawn_with_their_letters(run):
    view, rows = run.region_view("a:1-2700"), run.alignments("a:1-2700")
    assert drawn_counts(view.reads, A) == aligned_counts(rows)
    assert not view.is_thinned and view.total_reads == len(rows) > len(view.reads)
    edits = view.reads["edits"].explode(empty_as_null=False).struct.unnest()
    assert set(edits["kind"]) == {"mismatch", "insertion", "deletion", "clip", "tail"} and edits["miscall"].any()
    tails = run.hits().filter(Locus("a", 1, 2_700).overlaps, reference="genome")["tail"].count()
    has_tail = pl.col("edits").list.eval(pl.element().struct["kind"] == "tail").list.any()
    assert view.reads.filter(has_tail)["count"].sum() == tails
    long = view.reads.filter(count=1).row(-1, named=True)
    assert run.read_name(long["read_id"]) == rows.filter(read_id=long["read_id"])["read"].item()


def test_deep_reads_are_thinned_but_no_allele_is_lost(run):
    locus = "a:2,900-4,300"
    rows, view = run.alignments(locus), run.region_view(locus, max_reads=60)
    assert view.is_thinned and 40 < len(view.reads) <= 60 and view.total_reads == len(rows)
    assert drawn_counts(view.reads, A) <= aligned_counts(rows)
    assert set(view.reads["read_id"]) < set(run.region_view(locus).reads["read_id"])
    rare = mutated(A, RARE_AT - 1)[RARE_AT - 1]
    for position, allele, count in ((RARE_AT, rare, 2), (3_003, "deletion", 3)):  # at the left end, on both strands
        reads = run.region_view(locus, ["calls"], max_reads=5, position=position).reads
        assert len(reads.filter(allele=allele)) == count and len(reads.filter(allele="reference")) >= 20
    hidden = rows.join(run.region_view(locus).reads.cast({"read_id": rows["read_id"].dtype}), "read_id", "anti")
    assert len(hidden) > 100
    for read in hidden["read_id", "start"][::100].iter_rows():
        for position in (None, RARE_AT):
            assert read[0] in run.region_view(locus, max_reads=5, read=read, position=position).reads["read_id"]


def test_views_follow_the_verdicts(run):
    hits = run.hits()
    tied = hits.filter(contig="b", n_hits=2)
    assert run.region_view("b:1-24").depth.sum(axis=0) == pytest.approx(3.5, abs=0.01)
    assert rejecting(run, tied[:2]).region_view("a:6,034").depth.sum() == pytest.approx(4.5, abs=0.01)
    reviewed = rejecting(run, pl.concat([tied[:3], hits[::3]]).unique())
    assert_as_piled(reviewed)
    assert drawn_counts(reviewed.region_view("a:1-2700").reads, A) == aligned_counts(reviewed.alignments("a:1-2700"))
    drawn = run.region_view("a:3,000").reads
    view = rejecting(run, hits.filter(pl.col("read_id").is_in(drawn["read_id"].implode()))).region_view("a:3,000")
    assert len(view.reads) >= 128 and not set(view.reads["read_id"]) & set(drawn["read_id"])
    assert view.total_reads == len(run.alignments("a:3,000")) - len(drawn)
    assert rejecting(run, hits.clear()).region_view("a:3,000").reads.equals(drawn)


def test_coverage_is_that_of_the_pileup(run):
    table, rows = run.coverage("calls"), run.alignments("a", "calls")
    depth, alleles = (each.sum(axis=0) for each in pileup(rows, A))
    edits = rows.select("probability", "edits").explode("edits", empty_as_null=False).unnest("edits")
    inserted = edits.filter(kind="insertion").select(pl.col("probability").dot("length")).item()
    identity = (depth.sum() - alleles[:5].sum()) / (depth.sum() + alleles[5].sum() + inserted)
    expected = len(A), rows["probability"].sum(), np.mean(depth > 0.49), depth.mean(), np.median(depth), identity
    assert table.row(0)[3:] == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert table.row(2) == ("calls", "genome", "unread", 300, 0, 0, 0, 0, None)
    assert table.row(3) == ("calls", "further", "a", 500, 1, 0.2, 0.2, 0, 1)
    whole = run.coverage(by="reference").filter(sample="flows", reference="genome").row(0, named=True)
    depths = np.concatenate([pileup(run.alignments(name, "flows"), bases)[0] for name, bases in CONTIGS.items()], 1)
    assert whole["contigs"] == 3 and whole["median_depth"] == pytest.approx(np.median(depths.sum(0)), abs=0.01) != 0
    np.testing.assert_allclose(run.base_depths("a", "calls"), depth + alleles[5], atol=1e-3)
    assert run.base_depths("a:99-102", reference="further").tolist() == [0, 0, 1, 1]
    assert len(run.base_depths("a", reference="further")) == 500


def test_wrong_arguments_are_named(run):
    for call, words in (
        (lambda: run.region_view("c"), "neither a contig"),
        (lambda: run.region_view("a", ["leaf"]), "no sample named leaf"),
        (lambda: run.base_depths("a", reference="other"), "no reference named other; it has genome, further"),
        (lambda: run.coverage(by="gene"), "not by gene"),
    ):
        with pytest.raises(FlatError, match=words):
            call()


def test_a_run_without_tracks_gives_the_same_and_damage_is_named(run, tmp_path):
    copy = type(run)(shutil.copytree(run.folder, tmp_path / "run"), run.provenance)
    content = bytearray((path := copy.folder / "tracks" / "pages.bin").read_bytes())
    content[::97] = bytes(len(content[::97]))
    path.write_bytes(content)
    with pytest.raises(FileError, match=r"pages\.bin: is damaged"):
        copy.region_view("a")
    shutil.rmtree(copy.folder / "tracks")
    old = type(run)(copy.folder, run.provenance)
    assert old.region_view("a").reads.equals(run.region_view("a").reads) and old.coverage().equals(run.coverage())
    assert not (copy.folder / "tracks").exists()
