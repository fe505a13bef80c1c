"""The minimum length and the maximum E-value only take hits away."""

import numpy as np
import polars as pl
import pytest

from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match, with_truth
from tests.transcriptomes import mutated

CONTIGS = {"one": random_bases(60_000, np.random.default_rng(5))}
HIT = ["read_id", "contig", "start", "end", "strand", "matched"]


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(CONTIGS)


def fasta(folder, sequences):
    (folder / "reads.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in sequences.items()))
    return folder / "reads.fa"


@pytest.mark.parametrize(("least", "options"), [(21, {}), (23, {"all_loci": True}), (22, {"e_value": 0.01})])
def test_a_greater_least_length_changes_no_hit_that_it_keeps(tmp_path, workers, genome, least, options):
    reads = simulate_flows(draw_inserts(CONTIGS, 1500, lengths=(19, 24), tails=0.1), noise=1.2).reads
    usual = run_match(tmp_path, workers, genome, reads, **options).hits().collect()
    raised = run_match(tmp_path, workers, genome, reads, min_length=least, **options)
    hits, long_enough = raised.hits().collect(), usual.filter(pl.col("matched").str.len_bytes() >= least)
    assert hits.join(long_enough, HIT, "anti").is_empty()
    assert long_enough.filter(pl.col("called").str.len_bytes() >= least).join(hits, HIT, "anti").is_empty()
    short = usual.filter(pl.col("matched").str.len_bytes() < least).join(long_enough, "read_id", "anti")
    fates = raised.reads().collect().join(short, "read_id", "semi")["fate"]
    assert len(hits) > 300 and len(fates) > 300 and set(fates) == {"too short"}


def test_inserts_just_below_the_default_length_are_not_stretched_to_it(tmp_path, workers, genome):
    inserts = draw_inserts(CONTIGS, 2000, lengths=(17, 19))
    hits = with_truth(run_match(tmp_path, workers, genome, simulate_flows(inserts).reads), inserts)
    stretched = hits.filter(pl.col("true_sequence") == pl.col("called"), pl.col("called").str.len_bytes() == 17)
    assert len(hits) > 1200 and stretched.is_empty()


def test_a_short_locus_does_not_give_way_to_a_worse_and_longer_one(tmp_path, workers, make_genome):
    rng = np.random.default_rng(1)
    read = random_bases(100, rng)
    # The read's first 90 bases are on one contig; the other has all of it, with many differences.
    genome = make_genome({"near": random_bases(500, rng) + read[:90], "far": mutated(read, *range(30, 95, 7))})
    reads = fasta(tmp_path, {"read": read})
    assert run_match(tmp_path, workers, genome, reads).hits().collect()["contig"].to_list() == ["near"]
    assert run_match(tmp_path, workers, genome, reads, min_length=95).hits().collect().is_empty()


@pytest.mark.parametrize("options", [{}, {"all_loci": True}, {"null": "paper"}, {"keep": "exact"}])
def test_no_hit_is_above_the_e_value(tmp_path, workers, genome, options):
    reads = simulate_flows(draw_inserts(CONTIGS, 400, lengths=(19, 34), tails=0.1), flows=200).reads
    lenient = run_match(tmp_path, workers, genome, reads, e_value=0.01, **options).hits().collect()
    cut = float(lenient["e_value"].median()) * 1.0001
    run = run_match(tmp_path, workers, genome, reads, e_value=cut, **options)
    hits = run.hits().collect()
    assert hits["e_value"].max() <= cut and lenient.filter("exact")["e_value"].max() > cut
    assert lenient.filter(pl.col("e_value") < 0.99 * cut).join(hits, "read_id", "anti").is_empty()
    assert run.reads().filter(fate="exact").collect().height == hits.filter("exact")["read_id"].n_unique()


def test_exact_base_calls_are_cut_too(tmp_path, workers, genome):
    reads = fasta(tmp_path, {"short": CONTIGS["one"][100:121], "long": CONTIGS["one"][500:590]})
    run = run_match(tmp_path, workers, genome, reads, e_value=1e-20, adapter3="", adapter5="")
    assert run.reads().collect()["fate"].to_list() == ["unmatched", "exact"]
