from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.bases import decode
from flatengine.kits.layout import Layout
from flatengine.libprep.mixture import Mixture
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.reads.flow_space import ACYCLIC_ORDER, ION_ORDER, run_lengths
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.sequences import random_bases

RNG = np.random.default_rng(3)
INSERTS = [random_bases(int(length), RNG) for length in RNG.integers(0, 40, 400)]


def trimmed(reads, layout):
    called = Calibration(reads.run, Mixture((layout,)), DEFAULT_MODEL, "").inserts(reads).called
    return [decode(called.row(number)) for number in range(len(reads))]


@pytest.mark.parametrize("order", ["TACG", ION_ORDER, ACYCLIC_ORDER], ids=["Roche", "Ion", "acyclic"])
@pytest.mark.parametrize(
    "layout",
    [
        SMALL_RNA_LAYOUT,
        replace(SMALL_RNA_LAYOUT, random5=4, random3=4),
        Layout(key="GACT", adapter3="TTGGAATTCTCGGGTGCCAAGG"),
        Layout(key="TCAG", adapter5="GGTCATC", adapter3="CCATGACGTAGGCAT"),
    ],
)
def test_clean_flows_give_back_the_inserts(order, layout):
    assert trimmed(simulate_flows(INSERTS, layout, order, 300, noise=0).reads, layout) == INSERTS


def test_miscalls_in_the_adapters_lose_no_read():
    simulated = simulate_flows(INSERTS, flows=200, noise=0)
    for number, insert in enumerate(INSERTS):
        adapter_start = len(run_lengths(SMALL_RNA_LAYOUT.prefixes[0] + insert + "C", "TACG"))
        for flow in (number % 30, adapter_start + number % 20):
            values = simulated.reads.values.row(number)
            values[flow] = 100 if values[flow] < 50 else values[flow] - 100
    assert trimmed(simulated.reads, SMALL_RNA_LAYOUT) == INSERTS


def test_a_5_prime_adapter_that_lost_bases_is_still_cut_off():
    damaged = replace(SMALL_RNA_LAYOUT, adapter5=SMALL_RNA_LAYOUT.adapter5[3:])
    assert trimmed(simulate_flows(INSERTS, damaged, flows=200, noise=0).reads, SMALL_RNA_LAYOUT) == INSERTS


def test_the_beginning_of_an_adapter_is_cut_off_a_reads_end():
    short = replace(SMALL_RNA_LAYOUT, adapter3=SMALL_RNA_LAYOUT.adapter3[:7])
    simulated = simulate_flows(INSERTS[:1], short, noise=0)
    flows = np.flatnonzero(simulated.lengths[0])[-1] + 1
    assert trimmed(simulate_flows(INSERTS[:1], flows=flows, noise=0).reads, SMALL_RNA_LAYOUT) == INSERTS[:1]


def called_reads(folder, sequences):
    (folder / "reads.fa").write_text("".join(f">read\n{sequence}\n" for sequence in sequences))
    return next(open_flows(folder / "reads.fa").batches())


def test_a_substitution_early_in_the_adapter_loses_no_read(tmp_path):
    adapter = "TGGAATTCTCGGGTGCCAAGGAACTCCAG"
    reads = called_reads(tmp_path, [insert + adapter[:6] + "G" + adapter[7:] for insert in INSERTS if len(insert) > 17])
    assert trimmed(reads, Layout(adapter3=adapter)) == [insert for insert in INSERTS if len(insert) > 17]


def test_random_bases_are_cut_from_both_ends_of_trimmed_reads(tmp_path):
    inserts = [insert for insert in INSERTS if insert]
    reads = called_reads(tmp_path, [random_bases(4, RNG) + insert + random_bases(4, RNG) for insert in inserts])
    assert trimmed(reads, Layout(random5=4, random3=4)) == inserts
