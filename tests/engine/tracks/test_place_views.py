"""The browser's views of a placement run, against a pileup of its alignments."""

import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import flatengine
from flatengine.genome.locus import Locus
from flatengine.simulator.pairs import simulate_pairs
from tests.pileups import aligned_counts, assert_counts, drawn_counts, pileup
from tests.transcriptomes import Builder, introns_of, lane_of, verdicts_of


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    builder, folder = Builder(8), tmp_path_factory.mktemp("tracks")
    deep = builder.add(builder.parts([200, 60, 200], [90, 3_000]), 20)
    shallow = builder.add(builder.parts([300, 300], [200]), strand="-")
    twice = [builder.add(parts, 3) for parts in [builder.parts([400])] * 2]
    (folder / "genome.fa").write_text(f">chr1\n{builder.sequence}\n")
    samples = {}
    for seed, name in enumerate(("plain", "stranded")):
        pairs = simulate_pairs(
            builder.contigs, builder.transcripts, 900, seed, insert_size=(150, 50), stranded=seed > 0
        )
        lane = lane_of(folder, pairs, name)
        samples[name] = [lane.reads, lane.mates]
    run = flatengine.place(folder / "genome.fa", samples=samples, progress=False, min_junction_probability=1e-9)
    return SimpleNamespace(run=run, bases=builder.sequence, deep=deep, shallow=shallow, twice=twice)


def assert_as_piled(run, bases):
    assert_counts(run, "chr1", bases, *pileup(run.alignments("chr1", "plain"), bases, False), ["plain"])


def test_depth_counts_each_mate_where_it_was_placed(study):
    assert_as_piled(study.run, study.bases)
    both, rows = study.run.region_view("chr1", bins=10**5), study.run.alignments("chr1")
    np.testing.assert_allclose(both.depth.sum(axis=0), pileup(rows, study.bases, False)[0].sum(axis=0))
    assert both.is_thinned and both.total_reads == len(rows) == study.run.coverage()["reads"].sum()
    assert (
        both.junctions["start", "end", "reads"].rows() == study.run.junctions()["start", "end", "placed_reads"].rows()
    )


def test_a_stranded_library_counts_for_the_transcripts_strand(study):
    for gene, strand in ((study.deep, 0), (study.shallow, 1)):
        depth = study.run.region_view(Locus("chr1", *gene.exons[0]), ["stranded"]).depth
        assert depth[strand].any() and not depth[1 - strand].any()


def test_reads_have_their_letters_and_their_mates(study):
    locus = Locus("chr1", study.shallow.exons[0][0], len(study.bases))
    reads, rows = study.run.region_view(locus).reads, study.run.alignments(locus)
    assert drawn_counts(reads, study.bases) == aligned_counts(rows)
    mates = reads.select("read_id", "sample", mate=3 - pl.col("mate"), start="mate_start", end="mate_end")
    assert len(mates.join(rows, mates.columns)) == len(rows) and set(reads["mate_contig"]) == {"chr1"}
    assert reads["probability"].min() == pytest.approx(0.5, abs=0.1)
    assert study.run.read_name(rows["read_id"][9]) == rows["read"][9]


def test_the_reads_across_a_junction(study):
    contig, start, end = introns_of(study.deep)[1]
    view = study.run.region_view(Locus(contig, start - 50, start), junction=(start, end), max_reads=40)
    edit = pl.element().struct
    crosses = pl.col("edits").list.eval((edit["position"] == start) & (edit["length"] == end - start + 1)).list.any()
    assert view.total_reads == len(study.run.alignments(contig).filter(crosses)) > 300
    assert 30 < len(view.reads.filter(crosses)) == len(view.reads) <= 40


def test_views_follow_the_verdicts(study):
    run, rejected = study.run, introns_of(study.deep)[0]
    pair = run.reads("plain").filter(fate="tied multiread").row(0, named=True)
    chosen = "plain", pair["read"], run.candidates(pair["pair_id"]).filter(~pl.col("chosen"))["place"][0]
    reviewed = run.reviewed(verdicts_of([rejected], chosen=[chosen]))
    assert_as_piled(reviewed, study.bases)
    view = reviewed.region_view("chr1", junction=rejected[1:])
    assert view.total_reads == 0
    assert view.junctions.filter(start=rejected[1])["accepted", "reads"].rows() == [(False, 0)]
    locus = Locus("chr1", *study.twice[0].exons[0])
    drawn = drawn_counts(reviewed.region_view(locus).reads, study.bases)
    assert drawn == aligned_counts(reviewed.alignments(locus)) != aligned_counts(run.alignments(locus))
    for others in (introns_of(study.deep), introns_of(study.shallow), []):  # each finds some of its pairs remembered
        fresh = type(run)(run.folder, run.provenance).reviewed(verdicts := verdicts_of(others))
        assert run.reviewed(verdicts).region_view("chr1").reads.equals(fresh.region_view("chr1").reads)
        assert run.reviewed(verdicts).junctions().equals(fresh.junctions())


def test_a_run_without_tracks_gives_the_same(study, tmp_path):
    folder = shutil.copytree(study.run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("tracks"))
    old, view = type(study.run)(folder, study.run.provenance).region_view("chr1"), study.run.region_view("chr1")
    assert old.reads.equals(view.reads) and np.array_equal(old.depth, view.depth)
