"""Runs of format versions 1 and 2 open whole, and stay as they are."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pysam
import pytest
from polars.testing import assert_frame_equal

from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.genome.index import open_genome
from flatengine.genome.locus import Locus
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import Normal
from flatengine.placer.summary_text import sample_facts
from tests.engine.placer.bam_oracle import assert_as_in_bam, lines_of, reference_positions
from tests.pileups import placed_depths
from tests.transcriptomes import verdicts_of

VERSION_2 = Path(__file__).parent / "version_2"
(VERSION_1,) = (Path(__file__).parents[2] / "released" / "Study" / "Study runs").glob("place-*")
WHOLE = Locus("chr1", 1, 6270)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def genome(workers, tmp_path_factory):
    return finish(open_genome(VERSION_2 / "genome.fa", workers, tmp_path_factory.mktemp("index")))


@pytest.fixture
def run(tmp_path):
    folder = shutil.copytree(VERSION_2 / "run", tmp_path / "run")
    yield StoredPlacement(folder, verdicts_of([("chr1", 681, 770)]))
    assert contents(folder) == contents(VERSION_2 / "run")


def test_the_tables_are_those_that_version_2_gave(run):
    later = ["fragments", "share", "doubt"]
    assert_frame_equal(run.junctions().drop(later), pl.read_csv(VERSION_2 / "junctions.tsv", separator="\t"))
    assert all(column.is_null().all() for column in run.junctions().select(later))
    assert_frame_equal(run.gene_counts(), pl.read_csv(VERSION_2 / "genes.tsv", separator="\t"))
    assert run.pairs().collect()["pair_id"].to_list() == list(range(370))
    assert run.observed_intron_lengths().rows() == [(90, 1), (2500, 1)] and not run.fitted_tables()


@pytest.mark.parametrize("sample", ["paired", "cut"])
def test_the_reads_are_those_that_version_2_exported(run, genome, workers, tmp_path, sample):
    finish(run.write_bam(path := tmp_path / "now.bam", sample, workers, genome))
    assert lines_of(path) == lines_of(VERSION_2 / f"{sample}.bam")
    for locus in (WHOLE, Locus("chr1", 3000, 3001), Locus("chr1", 650, 700)):
        assert_as_in_bam(run.alignments(locus, sample, genome), path, locus)
    depth = np.zeros(WHOLE.end + 1, int)
    with pysam.AlignmentFile(path) as file:
        for record in file:
            depth[list(reference_positions(record)) if record.is_mapped else []] += 1
    assert placed_depths(run, 1, WHOLE.end, sample) == depth[1:].tolist()
    across = run.junction_reads("chr1", 831, 3330).filter(sample=sample)
    junctions = run.junctions_in(WHOLE, [sample])["start", "end", "accepted", "reads"]
    assert junctions.rows() == [(681, 770, False, 0), (831, 3330, True, len(across))]


def test_the_candidates_are_those_that_version_2_gave(run):
    expected = pl.read_csv(VERSION_2 / "candidates.tsv", separator="\t")
    pair_ids = expected["pair_id"].unique(maintain_order=True)
    found = pl.concat(run.candidates(pair_id).with_columns(pair_id=pair_id) for pair_id in pair_ids)
    assert_frame_equal(found, expected, check_dtypes=False, abs_tol=1e-4)


def test_alignments_say_that_they_need_the_runs_genome(run, make_genome):
    assert run.needs_genome
    with pytest.raises(FileError, match="older FlatGUI, so its alignments need its genome"):
        run.alignments(WHOLE)
    with pytest.raises(FileError, match="is not the genome that this run was made with"):
        run.alignments(WHOLE, genome=make_genome({"chr1": "GATTACA" * 20}))


@pytest.mark.parametrize("folder", [VERSION_1, VERSION_2 / "run"], ids=["1", "2"])
def test_unrounded_counts_round_to_the_stored_matrix(folder):
    run = StoredPlacement(folder)
    stored, counts = pl.read_parquet(folder / "genes.parquet"), run.counts("gene")
    assert run.gene_counts(reads=True).equals(stored)
    assert (
        counts.with_columns(pl.col("reads").round()).pivot("sample", index="id", values="reads").rows() == stored.rows()
    )
    assert folder == VERSION_1 or (counts["reads"] % 1 > 0).any()


def test_an_older_insert_size_is_one_normal_and_no_variants_are_claimed(run):
    sample = next(each for each in run.summary.samples if each.insert_size)
    assert sample.insert_size.normals == (Normal(1, sample.insert_size.mean, sample.insert_size.deviation),)
    assert sample_facts(sample)["insert size"].endswith(" bases")
    assert "own variants" not in sample_facts(sample)


def test_a_damaged_file_reaches_no_kernel(tmp_path, workers):
    folder = shutil.copytree(VERSION_2 / "run", tmp_path / "run")
    for kind in ("reads", "uncut", "extras", "shares", "candidates", "blocks", "priors"):
        path = folder / "evidence" / f"000000000090.{kind}"
        sound = path.read_bytes()
        path.write_bytes(sound[:900] + bytes([sound[900] ^ 1]) + sound[901:])
        with pytest.raises(FileError, match=rf"\.{kind}: .* damaged"):
            finish(StoredPlacement(folder).write_bam(tmp_path / "now.bam", "cut", workers))
        path.write_bytes(sound)
