"""What a run's folder holds, as polars alone reads it; a run that keeps no reads; and damaged files."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pysam
import pytest

from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import finish
from flatengine.genome.locus import Locus
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored import schema
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.samples.table import Lane, Sample
from flatengine.simulator.pairs import simulate_pairs
from tests.engine.placer.bam_oracle import lines_of
from tests.pileups import placed_depths
from tests.transcriptomes import Builder, introns_of, lane_of, verdicts_of


def unaligned_bam(path, pairs, builder):
    """Single reads with a tag each, of which some are duplicates, failed, or without qualities."""
    with pysam.AlignmentFile(path, "wb", header={"HD": {"VN": "1.6"}}) as file:
        for number, pair in enumerate(pairs):
            record = pysam.AlignedSegment(file.header)
            record.query_name, record.query_sequence = pair.name, pair.mates[0].sequence
            record.flag = 4 | (0, 0x200, 0x400)[number % 3]
            record.query_qualities = pysam.qualitystring_to_array("5" * 75) if number % 5 else None
            record.set_tag("RX", builder.random(4) if number % 7 else None)
            file.write(record)
    return Lane(path)


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    """Each sample has reads of a gene of its own."""
    builder, folder = Builder(9), tmp_path_factory.mktemp("study")
    genes = [builder.add(builder.parts([250, 250], [300]), strand=strand) for strand in "+-"]
    pairs = [simulate_pairs(builder.contigs, [gene], 500) for gene in genes]
    lanes = lane_of(folder, pairs[0]), unaligned_bam(folder / "tagged.bam", pairs[1], builder)
    genome, annotation = make_genome(builder.contigs), builder.write_annotation(folder / "genes.gtf")
    samples = Sample("a", lanes[:1]), Sample("b", lanes[1:])
    settings = PlaceSettings(genome.path, samples, annotation, genome.path.with_name("index"))
    for name, keeps_reads in (("kept", True), ("unkept", False)):
        (folder / name).mkdir()
        finish(place(settings, workers, folder / name, {"b": folder / f"{name}.bam"}, keeps_reads))
    return SimpleNamespace(
        folder=folder, kept=folder / "kept", genes=genes, pairs=pairs, settings=settings, genome=genome
    )


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study.kept, tmp_path / "run")


def read(path):
    return pl.read_ipc(path) if path.suffix == ".arrow" else pl.read_parquet(path)


def test_every_file_is_a_table_that_the_record_describes(study):
    record = json.loads((study.kept / "run.json").read_text())
    assert (record["format_version"], record["keeps_reads"]) == (4, True)
    others = {path for path in study.kept.rglob("*") if path.is_file()}
    for table in schema.TABLES:
        paths = set(study.kept.glob(table.pattern))
        assert paths and list(record["tables"][table.pattern]["columns"]) == list(table.columns)
        assert all(read(path).schema == table.schema or table is schema.TRANSCRIPTS for path in paths)
        others -= paths
    assert {path.parent.name for path in others if path.name != "run.json"} == {"block_index", "intron_index", "tracks"}


def test_the_tables_tell_the_truth_without_flatgui(study):
    reads = read(study.kept / "reads/000000000000.arrow")
    assert reads["bases"].to_list() == [mate.sequence for pair in study.pairs[0] for mate in pair.mates]
    assert set(reads["qualities"]) == {"F" * 75} and reads["pair_id", "mate"].row(5) == (2, 2)
    candidates, operations = (read(study.kept / f"{name}/000000000000.arrow") for name in ("candidates", "operations"))
    origin, found = read(study.kept / "contigs.parquet")["axis_start"][0] - 1, set()
    for row in candidates.iter_rows(named=True):
        own = operations.slice(row["first_operation"], row["operations_1"]).rows()
        cigar = "".join(f"{length}{ {'match': 'M', 'intron': 'N'}.get(kind, '?') }" for kind, length in own)
        found.add((row["pair_id"], row["axis_start_1"] - origin, cigar))
    true = {(number, pair.mates[0].start, pair.mates[0].cigar) for number, pair in enumerate(study.pairs[0])}
    assert len(true - found) < 5


def test_an_inputs_tags_flags_and_missing_qualities_are_kept(study, tmp_path, workers):
    finish(StoredPlacement(study.kept).write_bam(tmp_path / "again.bam", "b", workers, study.genome))
    lines = lines_of(tmp_path / "again.bam")
    assert lines == lines_of(study.folder / "kept.bam") == lines_of(study.folder / "unkept.bam")
    fields = [line.split("\t") for line in lines]
    assert {int(each[1]) & 0x600 for each in fields} == {0, 0x200, 0x400}
    assert sum(each[10] == "*" for each in fields) == 100 and sum("RX:Z:" in line for line in lines) == 428


def test_molecules_are_unrounded_in_the_counts(study):
    run = StoredPlacement(study.kept)
    counts = run.counts("junction").filter(sample="b")
    assert counts["molecules"].item() % 1 and round(counts["reads"].item()) == len(
        run.junction_reads(*counts.row(0)[4:7])
    )
    assert round(counts["molecules"].item()) == run.junction_matrix("b")["b"].item()


def test_the_fitted_models_are_recorded(study):
    run = StoredPlacement(study.kept)
    tables, summary = run.fitted_tables(), run.summary.samples[0]
    models = tables["sample_models"]
    assert models["sample", "insert_size"].rows() == [("a", summary.insert_size.mean), ("b", None)]
    assert models["insert_normals"].to_list() == [[vars(each) for each in summary.insert_size.components], None]
    assert models["mismatch_rate"][0] == summary.mismatch_rate
    assert tables["mismatch_rates"].filter(sample="a", quality=37)["mismatch_rate"].item() == pytest.approx(0.003, 0.3)
    assert tables["splice_motifs"].sort("log_odds")["motif"].tail(2).to_list() == ["GC-AG", "GT-AG"]
    flanks = tables["splice_flanks"].group_by("site", "offset", "base").agg(pl.mean("log_odds")).sort("log_odds")
    assert flanks.filter(site="donor", offset=4)["base"][-1] == "G"  # of GTAAGT
    assert flanks.filter(site="acceptor", offset=-3)["base"][-1] in "CT"
    for junction in run.junctions().filter("accepted").iter_rows(named=True):
        site = tables["site_depths"].filter(start=junction["start"], end=junction["end"]).row(0, named=True)
        assert np.allclose([site["reads"], site["donor_depth"], site["acceptor_depth"]], junction["placed_reads"], 0.05)


def test_a_query_by_position_reads_only_the_chunks_that_it_needs(study, copy):
    whole, junction = StoredPlacement(study.kept), introns_of(study.genes[1])[0]
    for path in copy.glob("*/000000000000.*"):
        path.unlink()
    run = StoredPlacement(copy)
    assert len(rows := run.alignments(Locus(*junction))) and rows.equals(whole.alignments(Locus(*junction)))
    assert len(rows := run.junction_reads(*junction)) and rows.equals(whole.junction_reads(*junction))
    assert placed_depths(run, 1, 3000) == placed_depths(whole, 1, 3000)
    with pytest.raises(FileError, match="missing or damaged"):
        run.candidates(0)


def test_a_run_that_keeps_no_reads_has_its_counts_and_says_what_it_lacks(study, tmp_path, workers):
    folder, kept, junction = study.folder / "unkept", StoredPlacement(study.kept), introns_of(study.genes[0])[0]
    run = StoredPlacement(folder, verdicts_of(accepted=[junction]))
    by_sample = {"gene_counts", "junction_counts", "junction_shares", "splice_counts"}
    assert not run.keeps_reads and {path.name for path in folder.iterdir() if path.is_dir()} == by_sample
    assert run.junctions().equals(kept.junctions()) and run.counts("gene").equals(kept.counts("gene"))
    assert run.fitted_tables().keys() == kept.fitted_tables().keys()
    for query in (
        run.pairs,
        lambda: run.candidates(0),
        lambda: placed_depths(run, *junction[1:]),
        lambda: run.junction_reads(*junction),
        lambda: run.alignments(Locus(*junction)),
        lambda: finish(run.write_bam(tmp_path / "a.bam", "a", workers)),
        StoredPlacement(folder, verdicts_of([junction])).junctions,
        StoredPlacement(folder, verdicts_of([junction])).gene_counts,
    ):
        with pytest.raises(FileError, match="but not its reads"):
            query()


def test_what_the_run_does_not_have_is_named(study):
    run = StoredPlacement(study.kept, verdicts_of([("chr9", 5, 90)], chosen=[("a", "absent", "*")]))
    with pytest.raises(FlatError, match="no pair 1000"):
        run.candidates(1000)
    with pytest.raises(FlatError, match="no sample 'c'"):
        run.junctions("c")
    assert run.junctions().equals(StoredPlacement(study.kept).junctions())
    assert run.junction_reads("chr9", 5, 90).is_empty()


@pytest.mark.parametrize("table", ["searches", "reads", "read_extras", "candidates", "operations", "blocks"])
def test_a_damaged_table_reaches_no_kernel(copy, tmp_path, workers, table):
    path = copy / table / "000000000500.arrow"
    sound = path.read_bytes()
    middle = len(sound) // 2
    for damaged in (sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :], sound[:middle]):
        path.write_bytes(damaged)
        with pytest.raises(FileError, match="damaged") as caught:
            finish(StoredPlacement(copy).write_bam(tmp_path / "b.bam", "b", workers))
        assert caught.value.path == path and not (tmp_path / "b.bam").exists()
    if table != "read_extras":
        with pytest.raises(FileError, match="damaged"):
            StoredPlacement(copy).alignments(Locus("chr1", 1, 5000))


def test_a_cancelled_job_leaves_no_scratch_files(study, tmp_path, workers):
    job = place(study.settings, workers, tmp_path)
    next(progress for progress in job if progress.stage == "Aligning")
    assert any(tmp_path.glob("scratch/*/*"))
    job.close()
    assert not any(tmp_path.iterdir())
