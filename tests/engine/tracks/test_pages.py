"""Tracks of made-up alignments, on an axis longer than a human genome and with hundreds of samples."""

import numpy as np
import polars as pl
import pytest

import flatengine
from flatengine.core.jobs import finish
from flatengine.genome.locus import Locus
from flatengine.simulator.sequences import random_bases
from flatengine.tracks.alignments import ALIGNMENT, FIRST_MATE, MERGES, Alignments
from flatengine.tracks.axis import Axis
from flatengine.tracks.coverage import coverage_of
from flatengine.tracks.pages import Pages
from flatengine.tracks.thinning import WINDOW_READS, are_shown
from flatengine.tracks.track import Track
from flatengine.tracks.view import DRAWN_JUNCTIONS, ReadChoice
from flatengine.tracks.writing import writing_tracks

LENGTHS = np.array([2_000_000_000] * 3 + [1_000] * 1_200)
NAMES = [f"c{number}" for number in range(len(LENGTHS))]
AXIS = Axis(pl.DataFrame({"reference": "r", "contig": NAMES, "length": LENGTHS, "offset": LENGTHS.cumsum() - LENGTHS}))
SAMPLES = [f"s{number}" for number in range(400)]


def made_up(count=6_000):
    """They fill contig 4 from end to end, between two neighbours that are far deeper. Mates lie on the first contig."""
    rng, records = np.random.default_rng(4), np.zeros(count, ALIGNMENT)
    contigs, lengths = rng.choice([3, 4, 5], count, p=[0.3, 0.4, 0.3]), rng.choice([21, 100], count)
    offsets = np.select([contigs == 3, contigs == 4], [1_000 - lengths, rng.integers(1_001 - lengths)], 0)
    records["start"], records["length"], records["id"] = AXIS.starts[contigs] + offsets, lengths, np.arange(count)
    records["sample"], records["count"], records["probability"] = rng.choice([0, 399], count), 1, 0.5
    records["flags"] = np.where(lengths == 21, MERGES, FIRST_MATE)
    records["mate_shift"], records["mate_length"] = (7 - records["start"]) * (lengths > 21), 50 * (lengths > 21)
    return Alignments.of(records, np.empty(0, np.uint32))


def written(folder, workers, parts):
    with writing_tracks(folder, AXIS, SAMPLES) as writer:
        for part in parts:
            writer.add(part)
        finish(writer.finish(workers))
    return lambda samples: Track(Pages(folder), AXIS, samples, Alignments.join([]))


def view(track, bins):
    return track.view(4, Locus("c4", 1, 1_000), bins, ReadChoice(), DRAWN_JUNCTIONS.to_frame())


@pytest.mark.parametrize("samples", [SAMPLES, ["s399"]])
def test_a_contig_has_its_own_reads_only_whatever_the_batches(tmp_path, workers, samples):
    alignments = made_up()
    track = written(tmp_path / "whole", workers, [alignments])(samples)
    parts = [alignments.slice(start, start + 500) for start in range(5_500, -1, -500)]
    records = alignments.overlapping(AXIS.starts[4], AXIS.ends[4]).records
    depth = np.zeros(1_000)
    for record in records[np.isin(records["sample"], track.samples)]:
        depth[record["start"] - AXIS.starts[4] :][: record["length"]] += 0.5
    for bins in (1_000, 16, 2, 1):
        edges = view(track, bins).edges - 1
        assert view(track, bins).depth[0] == pytest.approx(np.add.reduceat(depth, edges[:-1]) / np.diff(edges))
    reads = view(track, 1).reads
    assert reads.equals(view(written(tmp_path / "parts", workers, parts)(samples), 1).reads)
    assert reads.drop_nulls("mate").select("^mate_.*$").unique().rows() == [("c0", 8, 57)]
    assert coverage_of([track]).contigs["contig"].to_list() == ["c3", "c4", "c5"]


def test_thinning_is_even_and_keeps_the_commonest():
    records = np.zeros(100_000, ALIGNMENT)
    records["id"], records["count"], records["start"] = np.arange(len(records)), 1, np.arange(len(records)) % 640
    records["count"][77_777], records["start"][:5] = 2, 5_000
    shown = np.flatnonzero(are_shown(records))
    assert len(shown) == 10 * WINDOW_READS + 5 and np.histogram(shown, 4)[0].min() > 0.2 * len(shown)
    assert {0, 1, 2, 3, 4, 77_777} < set(np.flatnonzero(are_shown(records, 60))) < set(shown)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("job", [flatengine.match, flatengine.place])
def test_a_sample_or_a_run_without_alignments_is_drawn_empty(tmp_path, job):
    rng = np.random.default_rng(6)
    bases, foreign = random_bases(2_000, rng), random_bases(80, rng)
    (tmp_path / "genome.fa").write_text(f">none\n\n>c\n{bases}\n")
    for name, read in (("own", bases[-80:]), ("foreign", foreign)):
        (tmp_path / f"{name}.fq").write_text(f"@r\n{read}\n+\n{'I' * 80}\n")
    for names in (["foreign"], ["foreign", "own"]):
        run = job(tmp_path / "genome.fa", samples={name: tmp_path / f"{name}.fq" for name in names}, progress=False)
        empty = run.region_view("c", ["foreign"], position=1_990, read=(0, 1_990))
        assert not empty.depth.any() and empty.reads.is_empty() and empty.total_reads == 0
        assert run.coverage("foreign")["reads", "breadth", "identity"].unique().rows() == [(0, 0, None)]
    assert run.region_view("c").reads["sample", "mate", "start", "end"].rows() == [("own", None, 1_921, 2_000)]
