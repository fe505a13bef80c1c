"""Files of first mates joined to their second mates, through a whole run. All reads are simulated."""

from dataclasses import replace

from flatengine.core.jobs import finish
from flatengine.placer.intake import batches as intake
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.reads.fragments import fastq
from flatengine.samples.table import Lane, Sample
from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, exact_share, lane_of, read_bam


def test_each_pair_of_each_joined_file_is_placed_once(make_genome, workers, tmp_path, monkeypatch):
    monkeypatch.setattr(fastq, "_SAMPLE", 100)
    monkeypatch.setattr(intake, "CHUNK_PAIRS", 250)
    builder = Builder(3)
    for _ in range(6):
        builder.add(builder.parts([400, 400], [200]))
    genome, pairs, samples = make_genome(builder.contigs), simulate_pairs(builder.contigs, builder.transcripts, 600), []
    pairs = [replace(pair, name=f"SRR123456.{number}") for number, pair in enumerate(pairs)]
    for name in "ab":
        lane = lane_of(tmp_path, pairs, name)
        (tmp_path / name).write_bytes(lane.reads.read_bytes() + lane.mates.read_bytes())
        samples.append(Sample(name, (Lane(tmp_path / name),)))
    (tmp_path / "run").mkdir()
    settings = PlaceSettings(genome.path, tuple(samples), index=genome.path.with_name("index"))
    summary = finish(place(settings, workers, tmp_path / "run", {name: tmp_path / f"{name}.bam" for name in "ab"}))
    assert [sum(sample.fates.values()) for sample in summary.samples] == [600, 600]
    assert exact_share(read_bam(tmp_path / "b.bam"), pairs) > 0.9
