"""Layouts and strandedness of RNA-seq lanes, through whole runs. All reads are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.jobs import finish
from flatengine.placer.intake import batches as intake
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import Fate
from flatengine.placer.summary_text import describe_run
from flatengine.samples.table import Sample
from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, lane_of, run_placement, single_lane

ADAPTER, TRUSEQ = "CGTTGACCTAGGATCAGTCCATGCATTGCAGGCTAACGTTAGCCATGCAAGTCGT", "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC" * 2


@pytest.fixture(scope="module")
def builder():
    builder = Builder(3)
    for number in range(24):
        builder.add(builder.parts([400, 400], [150 + 50 * number]), strand="+-"[number % 2])
    return builder


@pytest.fixture(scope="module")
def genome(make_genome, builder):
    return make_genome(builder.contigs)


def footprints(builder, count):
    """Starts, from 0, and sequences of 30 bases in the first exons."""
    starts = [builder.transcripts[number % 24].exons[0][0] + builder.rng.integers(360) for number in range(count)]
    return [(start, builder.sequence[start : start + 30]) for start in starts]


def placed_share(records, pieces):
    """Chance may add a matching base or two at either end."""
    found = (records[str(number), 0] for number in range(len(pieces)))
    return np.mean(
        [
            not ours.is_unmapped and abs(ours.reference_start - start) <= 2
            for ours, (start, _) in zip(found, pieces, strict=True)
        ]
    )


@pytest.mark.parametrize("after", [ADAPTER, "A" * 18 + TRUSEQ, "G" * 60], ids=["adapter", "tail", "dark cycles"])
@pytest.mark.parametrize("umi", [0, 10])
def test_single_reads_are_cut_and_kept_whole_in_the_bam_file(after, umi, builder, genome, workers, tmp_path):
    pieces = footprints(builder, 1_200)
    reads = [(builder.random(umi) + piece + after)[:80] for _, piece in pieces]
    run, records = run_placement(genome, single_lane(tmp_path, reads), tmp_path, workers)
    assert placed_share(records, pieces) > 0.97
    assert [records[str(number), 0].get_forward_sequence() for number in range(len(reads))] == reads
    if umi:
        assert [records[str(number), 0].get_tag("RX") for number in range(len(reads))] == [read[:10] for read in reads]
        assert "UMI 10 bases before the insert" in describe_run(run.summary)


def test_barcodes_are_cut_with_a_warning(builder, genome, workers, tmp_path):
    pieces, barcodes = footprints(builder, 1_500), ("ACTTGA", "GATCAG", "TAGCTT")
    reads = [barcodes[builder.rng.integers(3)] + piece for _, piece in pieces]
    run, records = run_placement(genome, single_lane(tmp_path, reads), tmp_path, workers)
    assert placed_share(records, pieces) > 0.97
    assert "The reads of s have several barcodes, and were pooled" in describe_run(run.summary)


def test_a_rare_long_tail_is_cut(builder, genome, workers, tmp_path):
    pieces = footprints(builder, 1_000)
    reads = [builder.sequence[start : start + 30] + "A" * 70 * (number < 6) for number, (start, _) in enumerate(pieces)]
    _, records = run_placement(genome, single_lane(tmp_path, reads), tmp_path, workers)
    assert placed_share(records, pieces[:6]) == 1


def test_the_adapter_changes_within_a_lane(builder, genome, workers, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_PAIRS", 1_000)
    pieces = footprints(builder, 4_000)
    reads = [(piece + (TRUSEQ if number < 2_600 else ADAPTER))[:80] for number, (_, piece) in enumerate(pieces)]
    run, records = run_placement(genome, single_lane(tmp_path, reads), tmp_path, workers)
    assert placed_share(records, pieces) > 0.98
    assert [use.reads for use in run.summary.samples[0].lanes[0].first_mates] == pytest.approx([2_600, 1_400], abs=10)


def test_a_typed_adapter_is_cut_from_few_reads_and_none_cuts_nothing(builder, genome, workers, tmp_path):
    pieces = footprints(builder, 4)
    lane = single_lane(tmp_path, [piece + ADAPTER for _, piece in pieces])
    assert placed_share(run_placement(genome, lane, tmp_path / "a", workers, adapters=(ADAPTER[:15],))[1], pieces) == 1
    lane = single_lane(tmp_path, [piece + TRUSEQ for _, piece in footprints(builder, 300)])
    run, _ = run_placement(genome, lane, tmp_path / "b", workers, adapters=("",))
    assert run.summary.samples[0].fates[Fate.UNPLACED] == 300
    assert "100% hold an uncut adapter (NEBNext or TruSeq)" in describe_run(run.summary)


def test_the_umis_of_both_mates_are_joined(builder, genome, workers, tmp_path):
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 1_500)
    umis = [(builder.random(6), builder.random(6)) for _ in pairs]
    tagged = [
        replace(
            pair,
            mates=tuple(
                replace(mate, sequence=f"{umi}T{mate.sequence}") for mate, umi in zip(pair.mates, both, strict=True)
            ),
        )
        for pair, both in zip(pairs, umis, strict=True)
    ]
    _, records = run_placement(genome, lane_of(tmp_path, tagged), tmp_path, workers)
    assert [records[pair.name, 1].get_tag("RX") for pair in pairs] == ["".join(both) for both in umis]
    assert np.mean([records[pair.name, 0].reference_start + 1 == pair.mates[0].start for pair in pairs]) > 0.97


def test_an_ordinary_lane_has_nothing_of_its_own_cut(builder, genome, workers, tmp_path):
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 3_000, length=100, insert_size=(130, 40))
    (lane,) = run_placement(genome, lane_of(tmp_path, pairs), tmp_path, workers)[0].summary.samples[0].lanes
    assert lane.first_mates == lane.second_mates == ()


def kit_pairs(builder, count, kit, seed):
    pairs = simulate_pairs(builder.contigs, builder.transcripts, count, seed, stranded=kit != "unstranded")
    return [
        replace(pair, name=f"{seed}.{pair.name}", mates=pair.mates[:: -1 if kit == "forward" else 1]) for pair in pairs
    ]


@pytest.mark.parametrize("is_joined", [False, True], ids=["two lanes", "one file"])
@pytest.mark.parametrize("other", ["unstranded", "forward"])
def test_each_kit_is_counted_by_its_own_strand(other, is_joined, builder, genome, workers, tmp_path):
    parts = kit_pairs(builder, 6_000, "reverse", 1), kit_pairs(builder, 2_000, other, 2)
    parts = [parts[0] + parts[1]] if is_joined else parts
    lanes = tuple(lane_of(tmp_path, pairs, f"lane{number}") for number, pairs in enumerate(parts))
    annotation = builder.write_annotation(tmp_path / "genes.gtf")
    (folder := tmp_path / "run").mkdir()
    settings = PlaceSettings(genome.path, (Sample("s", lanes),), annotation, genome.path.with_name("index"))
    (sample,) = finish(place(settings, workers, folder)).samples
    assert StoredPlacement(folder).gene_counts()["s"].sum() == pytest.approx(8_000, rel=0.005)
    assert sample.strandedness == "mixed"
    assert [lane.strandedness for lane in sample.lanes] == (["mixed"] if is_joined else ["reverse", other])


@pytest.mark.parametrize("kit", ["unstranded", "forward", "reverse"])
def test_the_annotation_shows_the_strand_where_nothing_is_spliced(kit, make_genome, workers, tmp_path):
    builder = Builder(4)
    for number in range(12):
        builder.add(builder.parts([900]), strand="+-"[number % 3 > 0])
    lane, annotation = (
        lane_of(tmp_path, kit_pairs(builder, 1_000, kit, 1)),
        builder.write_annotation(tmp_path / "a.gtf"),
    )
    run, _ = run_placement(make_genome(builder.contigs), lane, tmp_path, workers, annotation=annotation)
    assert run.summary.samples[0].strandedness == kit


def test_a_given_strandedness_is_obeyed_and_doubted(builder, genome, workers, tmp_path):
    lane, annotation = (
        lane_of(tmp_path, kit_pairs(builder, 1_000, "reverse", 1)),
        builder.write_annotation(tmp_path / "a.gtf"),
    )
    run, _ = run_placement(genome, lane, tmp_path, workers, annotation=annotation, strandedness="forward")
    assert run.gene_counts()["s"].sum() < 10
    assert "were counted as forward, but" in describe_run(run.summary)


@pytest.mark.parametrize("is_annotated", [False, True])
def test_no_intron_is_longer_than_the_limit(is_annotated, builder, genome, workers, tmp_path):
    lane = lane_of(tmp_path, simulate_pairs(builder.contigs, builder.transcripts, 4_000))
    annotation = builder.write_annotation(tmp_path / "genes.gtf") if is_annotated else None
    run, records = run_placement(genome, lane, tmp_path, workers, annotation=annotation, max_intron=600)
    junctions = run.junctions().filter("accepted")
    assert set(range(150, 601, 50)) <= set(junctions["end"] - junctions["start"] + 1) <= set(range(601))
    assert max(size for record in records.values() for kind, size in record.cigartuples or () if kind == 3) == 600
