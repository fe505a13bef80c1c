"""Whole runs on a genome with paralogues and a pseudogene, and what the window asks of them."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from flatengine.core.jobs import Workers, finish
from flatengine.genome.locus import Locus
from flatengine.placer.intake import batches as intake
from flatengine.placer.stored import junction_counts
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import Fate
from flatengine.simulator.pairs import simulate_pairs
from tests.pileups import placed_depths
from tests.transcriptomes import (
    Builder,
    exact_share,
    introns_of,
    lane_of,
    mutated,
    read_bam,
    run_placement,
    verdicts_of,
)


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    builder, genes = Builder(7), {}
    for number in range(6):
        lengths = builder.rng.integers(60, 250, 4), builder.rng.integers(70, 600, 3)
        genes[number] = builder.add(builder.parts(*lengths), strand="+-"[number % 2])
    parts, shared, twin = builder.parts([250, 150, 250], [300, 900]), builder.random(1200), builder.random(800)
    genes["parent"] = builder.add(parts, 2)
    genes["pseudogene"] = builder.add([mutated("".join(parts[::2]), 20, 630)], 0)
    genes["major"] = builder.add([shared], 3)
    genes["minor"] = builder.add([mutated(shared, 100, 1100)], 1, "-")
    genes["other_end"], genes["other twin"] = builder.add([twin]), builder.add([twin])
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 4000, stranded=True)
    folder, genome = tmp_path_factory.mktemp("study"), make_genome(builder.contigs)
    lane = lane_of(folder, pairs)
    run, records = run_placement(genome, lane, folder, workers)

    def rerun(target, workers=workers, **options):
        return run_placement(genome, lane, target, workers, **options)

    def of(*names):
        return [pair for pair in pairs if pair.transcript in [genes[name] for name in names]]

    return SimpleNamespace(
        builder=builder, genes=genes, pairs=pairs, run=run, records=records, folder=folder / "run", rerun=rerun, of=of
    )


def test_the_junctions_are_found_with_their_reads(study):
    table = study.run.junctions().filter("accepted")
    true = {(*intron, gene.strand) for gene in study.genes.values() for intron in introns_of(gene)}
    assert set(table["contig", "start", "end", "strand"].rows()) == true
    assert set(table["motif"]) == {"GT-AG"}
    assert exact_share(study.records, study.of(*range(6))) > 0.99
    row = table.row(0, named=True)
    reads = study.run.junction_reads("chr1", row["start"], row["end"])
    assert len(reads) == row["placed_reads"] == row["unique_reads"]
    assert reads["anchor"].max() <= row["max_anchor"] <= 37
    assert all(f"{row['end'] - row['start'] + 1}N" in cigar for cigar in reads["cigar"])
    assert row["entropy"] > 4


def test_the_library_is_learnt(study):
    (sample,) = study.run.summary.samples
    assert sum(sample.fates.values()) == len(study.pairs)
    assert sample.strandedness == "reverse"
    assert (sample.insert_size.mean, sample.insert_size.deviation) == pytest.approx((220, 30), abs=3)
    assert sample.mismatch_rate == pytest.approx(0.003, rel=0.2)
    assert study.run.observed_intron_lengths()["count"].sum() == 20


def test_the_priors_win_reads_back_from_a_pseudogene(study, tmp_path):
    _, plain = study.rerun(tmp_path, prior="none")
    assert exact_share(study.records, study.of("parent")) > 0.98
    assert exact_share(plain, study.of("parent")) < 0.8


def test_identical_copies_tie_and_are_shared_evenly(study):
    names = [pair.name for pair in study.of("other_end", "other twin")]
    rows = study.run.pairs().filter(pl.col("read").is_in(names)).collect()
    assert set(rows["fate"]) == {Fate.TIED}
    assert (rows["start"] < study.genes["other twin"].exons[0][0]).mean() == pytest.approx(0.5, abs=0.07)
    assert all(
        study.records[name, 0].get_tag("NH") > 1 and study.records[name, 0].mapping_quality < 4 for name in names
    )


def test_resolved_multireads_look_unique_to_counting_tools(study):
    names = study.run.pairs(Fate.RESOLVED).collect()["read"]
    records = [study.records[name, 1] for name in names]
    assert len(records) > 100
    assert all(each.get_tag("NH") == 1 and each.mapping_quality >= 10 and each.get_tag("XL") > 1 for each in records)


def test_genes_are_counted_from_probabilities(study, tmp_path):
    run, _ = study.rerun(tmp_path, annotation=study.builder.write_annotation(tmp_path / "genes.gtf", contig="1"))
    counts, true = dict(run.gene_counts().rows()), Counter(pair.transcript.name for pair in study.pairs)
    for gene in study.genes.values():
        assert counts[gene.name] == pytest.approx(true[gene.name], rel=0.15, abs=15)
    assert run.summary.junction_classes == {"known": 20}
    assert "annotation" in run.summary.intron_origin
    assert "chr1" in run.summary.notes[0]
    rejected = StoredPlacement(tmp_path / "run", verdicts_of(rejected=introns_of(study.genes[0])))
    assert dict(rejected.gene_counts().rows()) == counts  # the reads are clipped, and stay in their gene


def test_threads_and_chunks_change_nothing(study, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_PAIRS", 700)
    monkeypatch.setattr("flatengine.placer.passes.survey._CHUNK_SEEDS", 1_000)
    monkeypatch.setattr(junction_counts, "_MERGE_AT", 500)
    with ThreadPoolExecutor(1) as executor:
        run, records = study.rerun(tmp_path, Workers(executor, 1))
    assert {key: each.to_string() for key, each in records.items()} == {
        key: each.to_string() for key, each in study.records.items()
    }
    assert run.junctions().equals(study.run.junctions())
    assert run.sequences(3000) == [(mate.sequence, "F" * 75) for mate in study.pairs[3000].mates]


def depths(records, start, end):
    depth = np.zeros(max(end, 100_000) + 1, int)
    for record in records.values():
        for first, last in record.get_blocks():
            depth[first + 1 : last + 1] += 1
    return depth[start : end + 1].tolist()


def test_a_region_has_the_depth_of_the_bam_file(study):
    _, start, end = introns_of(study.genes[0])[1]
    assert placed_depths(study.run, start + 10, end + 900) == depths(study.records, start + 10, end + 900)
    junctions = study.run.junctions_in(Locus("chr1", start + 10, end + 900), ["s"])
    assert junctions["start", "end", "reads"].row(0) == (start, end, len(study.run.junction_reads("chr1", start, end)))


def test_verdicts_reach_every_table_and_the_bam_file(study, tmp_path, workers):
    junction = _, start, end = introns_of(study.genes["parent"])[0]
    tied = study.run.pairs(Fate.TIED).collect().row(0, named=True)
    other = study.run.candidates(tied["pair_id"]).row(1, named=True)
    verdicts = verdicts_of([junction], chosen=[("s", tied["read"], other["place"])])
    run = StoredPlacement(study.folder, verdicts)
    finish(run.write_bam(tmp_path / "judged.bam", "s", workers))
    records = read_bam(tmp_path / "judged.bam")
    assert records[tied["read"], 0].reference_start + 1 == other["start"]
    assert run.candidates(tied["pair_id"])["place", "probability"].row(0) == (other["place"], 1)
    assert run.pairs().filter(pair_id=tied["pair_id"]).collect()["fate"][0] == Fate.RESOLVED
    assert not any(f"{end - start + 1}N" in (each.cigarstring or "") for each in records.values())
    assert run.junctions().filter(start=start)["placed_reads", "accepted"].rows() == [(0, False)]
    assert len(run.junction_matrix()) == 19
    assert run.junction_reads(*junction).is_empty()
    assert placed_depths(run, 1, len(study.builder.sequence)) == depths(records, 1, len(study.builder.sequence))


def test_a_variant_near_a_donor_is_no_junction(make_genome, workers, tmp_path):
    builder = Builder(8)
    left, right = builder.random(297) + "CAG", "CT" + builder.random(300)
    gene = builder.add([left + builder.intron(90) + right])
    variant = {"chr1": builder.sequence.replace(left + "GT", left + "CT")}
    pairs = simulate_pairs(variant, [gene], 3000)
    run, records = run_placement(make_genome(builder.contigs), lane_of(tmp_path, pairs), tmp_path, workers)
    assert run.summary.junctions == 0
    assert not any("N" in record.cigarstring for record in records.values())
