"""Junction counts share the multireads of two copies of a gene, which differ only far from their intron."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from flatengine.core.jobs import finish
from flatengine.placer.job import place
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.samples.table import Sample
from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, introns_of, lane_of, verdicts_of


@pytest.fixture(scope="module")
def study(make_genome, workers, tmp_path_factory):
    """The first copy has 70% of the sample `plain`, and 25% of `tagged`, whose molecules are each read twice."""
    builder, folder = Builder(5), tmp_path_factory.mktemp("copies")
    left, intron, right = builder.parts([400, 400], [150])
    genes = [builder.add([builder.random(300) + left, intron, right + builder.random(300)]) for _ in range(2)]

    def pairs(share):
        copies = [replace(genes[0], expression=share), replace(genes[1], expression=1 - share)]
        return simulate_pairs(builder.contigs, copies, 1500)

    tagged = [(pair, builder.random(10)) for pair in pairs(0.25)]
    tagged = [replace(pair, name=f"{copy}{pair.name}_{umi}") for pair, umi in tagged for copy in "ab"]
    lanes = {"plain": lane_of(folder, pairs(0.7), "plain"), "tagged": lane_of(folder, tagged, "tagged")}
    samples, genome = tuple(Sample(name, (lane,)) for name, lane in lanes.items()), make_genome(builder.contigs)
    (folder / "run").mkdir()
    finish(place(PlaceSettings(genome.path, samples, index=genome.path.with_name("index")), workers, folder / "run"))
    introns = [introns_of(gene)[0] for gene in genes]
    return SimpleNamespace(folder=folder / "run", run=StoredPlacement(folder / "run"), introns=introns)


def reads_of(run, sample, unit="reads"):
    return run.counts("junction").filter(sample=sample).sort("start")[unit].to_list()


@pytest.mark.parametrize(("sample", "share", "copies"), [("plain", 0.7, 1), ("tagged", 0.25, 2)])
def test_each_sample_shares_them_by_its_own_abundances(study, sample, share, copies):
    first, second = reads_of(study.run, sample)
    assert first / (first + second) == pytest.approx(share, abs=0.07)
    assert first + second == pytest.approx(study.run.junctions(sample)["placed_reads"].sum(), rel=0.02)
    assert reads_of(study.run, sample, "molecules") == pytest.approx([first / copies, second / copies], abs=1)
    assert study.run.junction_matrix()[sample].to_list() == pytest.approx([first / copies, second / copies], abs=1.5)


def test_they_are_the_sums_of_the_candidates_posteriors(study):
    candidates, blocks = (pl.read_ipc(min(study.folder.glob(f"{name}/*.arrow"))) for name in ("candidates", "blocks"))
    terms = "bases", "intron_lengths", "splice_sites", "mate_gap", "expression", "junction_frequency"
    weights = pl.sum_horizontal(terms).cast(float).exp()
    rows = candidates.select("first_block", "blocks", weights / weights.sum().over("pair_id"))
    sums, junctions = Counter(), blocks["junction_id"].to_list()
    for first, count, posterior in rows.rows():
        sums.update(dict.fromkeys(set(junctions[first : first + count]) - {-1}, posterior))
    assert reads_of(study.run, "plain") == pytest.approx([total for _, total in sums.most_common(2)], abs=0.01)


def test_a_rejected_junction_leaves_its_share_to_the_other_copy(study):
    """No pair of `plain` was placed across the weaker copy's junction, and yet its counts change."""
    run = StoredPlacement(study.folder, verdicts_of([study.introns[1]]))
    assert reads_of(run, "plain") == pytest.approx([sum(reads_of(study.run, "plain"))], rel=0.02)


def test_a_chosen_place_takes_the_whole_pair(study):
    read = study.run.junction_reads(*study.introns[0]).filter(sample="plain").sort("anchor").row(-1, named=True)
    best, other = study.run.candidates(read["pair_id"]).head(2).iter_rows(named=True)
    run = StoredPlacement(study.folder, verdicts_of(chosen=[("plain", read["read"], other["place"])]))
    first, second = reads_of(study.run, "plain")
    moved = best["probability"]
    assert reads_of(run, "plain") == pytest.approx([first - moved, second + moved], abs=0.01)


@pytest.mark.parametrize("keeps_reads", [True, False])
def test_a_run_from_before_the_table_counts_its_reads_or_else_gives_the_placed_ones(study, tmp_path, keeps_reads):
    folder = shutil.copytree(study.folder, tmp_path / "run")
    shutil.rmtree(folder / "junction_shares")
    record = json.loads((folder / "run.json").read_text())
    del record["tables"]["junction_shares/*.parquet"]
    (folder / "run.json").write_text(json.dumps(record | {"keeps_reads": keeps_reads}))
    older = StoredPlacement(folder)
    if keeps_reads:
        assert_frame_equal(older.counts("junction"), study.run.counts("junction"))
    else:
        assert reads_of(older, "plain") == study.run.junctions("plain")["placed_reads"].to_list()
