"""Simulated reads of a strain that differs from its reference."""

import numpy as np
import polars as pl
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.kits.layout import Layout
from flatengine.matcher.stored.correction import corrected
from flatengine.reads.flow_space import run_lengths
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match
from tests.transcriptomes import mutated

LAYOUT = Layout(key="TCAG", adapter3="CTGAGACACGCAACAGGGGATAGGCAAGGCACACAGGGGATAGG")
GIVEN = {"adapter5": "", "adapter3": LAYOUT.adapter3, "barcodes": "none", "random_bases": (0, 0)}
SITE = "ACGAATCAGT"


@pytest.fixture(scope="module")
def reference(make_genome):
    """A genome of stretches that each have SITE in the middle, and the stretches."""
    rng = np.random.default_rng(3)
    stretches = ["C" + random_bases(59, rng) + SITE + random_bases(59, rng) + "A" for _ in range(60)]
    return make_genome({"chr": "".join(stretches)}), stretches


def corrected_reads(run):
    return run.hits().select("called", "matched", "changes", corrected(run)).collect()


def test_miscalls_are_mended_and_variants_stay(reference, tmp_path, workers):
    genome, stretches = reference
    variants = [SITE, "ACGAATGAGT", "ACGATCAGT", "ACGAATTCAGT", "ACGATTCAGT", "ACGAATCGAGT"]
    inserts = [each.replace(SITE, variants[number % 6]) for number, each in enumerate(stretches)]
    reads = simulate_flows(inserts, LAYOUT, flows=400, noise=0.3).reads
    for number, insert in enumerate(inserts):  # one single base in each read signals 1.56
        lengths = np.array(run_lengths(LAYOUT.key + insert[:30], reads.run.order))
        reads.values.row(number)[np.flatnonzero(lengths == 1)[-3]] = 156
    hits = corrected_reads(run_match(tmp_path, workers, genome, reads, **GIVEN))
    assert hits["changes"].str.contains("1.56 2>1").all()
    assert hits["corrected"].to_list() == inserts


def test_clipped_ends_stay_on_either_strand(reference, tmp_path, workers):
    genome, stretches = reference
    inserts = ["CTCTGTGAGACACTCTAGAGCGCATATC" + each for each in (stretches[5], reverse_complement(stretches[9]) + "A")]
    run = run_match(tmp_path, workers, genome, simulate_flows(inserts, LAYOUT, flows=400, noise=0.1).reads, **GIVEN)
    hits = corrected_reads(run)
    assert hits["corrected"].to_list() == inserts
    assert (hits["matched"].str.len_bytes() < 140).all()


def test_base_calls_alone_are_never_changed(reference, tmp_path, workers):
    genome, stretches = reference
    reads = [mutated(stretches[0], 40), stretches[1].replace(SITE, "ACGATCAGT")]
    (tmp_path / "reads.fa").write_text("".join(f">r{number}\n{read}\n" for number, read in enumerate(reads)))
    hits = corrected_reads(run_match(tmp_path, workers, genome, tmp_path / "reads.fa"))
    assert hits["corrected"].to_list() == reads
    assert hits.filter(pl.col("matched") == pl.col("corrected")).is_empty()
