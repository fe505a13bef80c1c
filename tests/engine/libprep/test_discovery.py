from dataclasses import replace

import numpy as np
import pytest

from flatengine.core.errors import FlatError
from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.kits.layout import Barcode, GivenParts, Layout
from flatengine.libprep.from_reads.consensus import Miscalls, sequence_of, walk_consensus
from flatengine.libprep.from_reads.discovery import discover_layout
from flatengine.libprep.from_reads.run_lengths import CalledRuns
from flatengine.reads.flow_space import ACYCLIC_ORDER, ION_ORDER
from flatengine.reads.flowgrams.opening import open_flows
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases, substitute

GENOME = {"chr": random_bases(50_000, np.random.default_rng(0))}
PLAIN = [insert.sequence for insert in draw_inserts(GENOME, 1_500)]
SKEWED = [insert.sequence for insert in draw_inserts(GENOME, 2_000, scraps=0.6, abundant=0.5)]
RNA = "TGACAGAAGAGAGTGAGCAC"
LINKER, B_ADAPTOR = SMALL_RNA_LAYOUT.adapter3[:17], SMALL_RNA_LAYOUT.adapter3[17:]
UNKNOWN = Layout("TCAG", adapter5="GGATCTAGCATTTT", adapter3="TTGCAGGTCATAGCCTA" + B_ADAPTOR)


def discover(reads, **settings):
    return discover_layout(reads, GivenParts(**settings))


def assert_found(found, true):
    assert sorted(found.prefixes) == sorted(true.prefixes)
    assert found.adapter3[:20] == true.adapter3[:20]
    assert (found.random5, found.random3) == (true.random5, true.random3)


@pytest.fixture
def base_calls(tmp_path):
    def make(sequences):
        (tmp_path / "reads.fa").write_text("".join(f">read\n{sequence}\n" for sequence in sequences))
        return next(open_flows(tmp_path / "reads.fa").batches())

    return make


@pytest.mark.parametrize("order", ["TACG", ION_ORDER])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_consensus_is_what_the_reads_share(order, direction):
    shared = "TCAGGGCTTACAGAAAATC"
    calls = CalledRuns.from_reads(simulate_flows([shared] * 50, Layout(), order, flows=60).reads)
    start = calls.after([""]) if direction > 0 else calls.after([shared])
    expected = shared if direction > 0 else shared[-2::-1]
    assert sequence_of(walk_consensus(calls, start, Miscalls(), 40, direction)) == expected


def test_known_adapters_are_named_and_run_on():
    names = {"adapter5_name": "miRNA cloning 5' linker", "adapter3_name": "miRNA cloning linker 1"}
    assert discover(simulate_flows(SKEWED, flows=220).reads) == replace(SMALL_RNA_LAYOUT, **names)


@pytest.mark.parametrize("seed", range(18))
def test_random_adapters_on_any_order(seed):
    rng = np.random.default_rng(seed)
    adapter5, adapter3 = (random_bases(rng.integers(12, 25), rng) for _ in range(2))
    layout = Layout("TCAG", adapter5=adapter5, adapter3=adapter3 + B_ADAPTOR * (seed % 4 > 0))
    order, noise = ("TACG", ION_ORDER, ACYCLIC_ORDER)[seed % 3], (0.5, 1, 1.7)[seed // 6]
    inserts = (SKEWED if seed % 2 else PLAIN)[: 300 if seed % 5 == 0 else None]
    assert_found(discover(simulate_flows(inserts, layout, order, 200, noise, seed).reads), layout)


@pytest.mark.parametrize("layout", [UNKNOWN, Layout("TCAG", adapter3=UNKNOWN.adapter3), Layout("TCAG")])
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_an_abundant_rna_is_no_adapter(layout, share):
    inserts = [RNA if number % 100 < 100 * share else insert for number, insert in enumerate(PLAIN)]
    assert_found(discover(simulate_flows(inserts, layout).reads), layout)


def test_faulty_adapters_and_reads_without_one():
    rng = np.random.default_rng(1)
    starts = (substitute(UNKNOWN.adapter5, 0.01, rng) if rng.random() < 0.88 else "" for _ in PLAIN)
    molecules = [
        start + insert + substitute(UNKNOWN.adapter3, 0.01, rng) for start, insert in zip(starts, PLAIN, strict=True)
    ]
    assert_found(discover(simulate_flows(molecules, Layout("TCAG")).reads), UNKNOWN)


def test_most_rnas_begin_with_u():
    inserts = [insert if number % 4 == 0 else "T" + insert for number, insert in enumerate(PLAIN)]
    assert_found(discover(simulate_flows(inserts, UNKNOWN).reads), UNKNOWN)


@pytest.mark.parametrize("count", [1, 4])
def test_a_handful_of_reads_gives_known_adapters_only(count):
    found = discover(simulate_flows(PLAIN[:count], noise=0.7).reads)
    assert (found.adapter5, found.adapter3) == (SMALL_RNA_LAYOUT.adapter5, LINKER)
    found = discover(simulate_flows(PLAIN[:count], replace(UNKNOWN, adapter3=UNKNOWN.adapter3[:17])).reads)
    assert found == Layout("TCAG")


@pytest.mark.parametrize("adapter3", ["", B_ADAPTOR, "GTCCATTAGCGTAACGCTTGCAGTCAATG"])
def test_long_reads_of_which_some_reach_the_adapter(adapter3):
    layout, inserts = Layout("TCAG", adapter3=adapter3), draw_inserts(GENOME, 600, lengths=(120, 600))
    assert_found(discover(simulate_flows(inserts, layout, flows=400).reads), layout)


@pytest.mark.parametrize("kinds", [1, 5, 40])
@pytest.mark.parametrize("related", [True, False])
def test_amplicons_are_left_whole(kinds, related):
    rng = np.random.default_rng(kinds)
    primer, gene = random_bases(20, rng), random_bases(120, rng)
    amplicons = [primer + substitute(gene, 0.05, rng) if related else random_bases(140, rng) for _ in range(kinds)]
    layout = Layout("TCAG", adapter3=B_ADAPTOR)
    assert_found(discover(simulate_flows(amplicons * (600 // kinds), layout, flows=340).reads), layout)


@pytest.mark.parametrize(("kit", "order"), [("MID", "TACG"), ("RL", "TACG"), ("IonXpress", ION_ORDER)])
def test_listed_barcodes(kit, order):
    layout = replace(SMALL_RNA_LAYOUT, barcodes=tuple(BARCODE_LISTS[kit][:12]))
    reads = simulate_flows(SKEWED, layout, order, flows=220).reads
    for found in discover(reads), discover(reads, barcodes=kit.lower()):
        assert found.barcodes == layout.barcodes
        assert_found(found, layout)
    assert not discover(reads, barcodes="None").barcodes


@pytest.mark.parametrize(("length", "adapter5"), [(10, ""), (10, "GAT"), (6, UNKNOWN.adapter5), (4, UNKNOWN.adapter5)])
def test_unlisted_barcodes(length, adapter5):
    sequences = ["ACGTCATGCA", "CATGGACTTC", "GTACTCAAGG", "TGCAAGTCAT", "AGACTTGCTG", "CTCTAGGAAC"]
    layout = replace(UNKNOWN, barcodes=tuple(Barcode(s[:length], s[:length]) for s in sequences), adapter5=adapter5)
    assert_found(discover(simulate_flows(PLAIN, layout, flows=200).reads), layout)


def test_a_sample_sheet_names_the_barcodes(tmp_path):
    (tmp_path / "sheet.csv").write_text("leaf,MID1\nroot,MID2\nabsent,MID3\n")
    reads = simulate_flows(PLAIN, replace(UNKNOWN, barcodes=tuple(BARCODE_LISTS["MID"][:2]))).reads
    found = discover(reads, barcodes=str(tmp_path / "sheet.csv"))
    assert ([barcode.name for barcode in found.barcodes], found.adapter5) == (
        ["leaf", "root", "absent"],
        UNKNOWN.adapter5,
    )
    assert discover(simulate_flows(PLAIN).reads, barcodes=str(tmp_path / "sheet.csv")).adapter5 == ""
    with pytest.raises(FlatError, match="neither a sample sheet nor a list"):
        discover(reads, barcodes="MIDD")


@pytest.mark.parametrize("inserts", [SKEWED, PLAIN + [""] * 100], ids=["copies", "dimers"])
def test_random_bases_beside_the_adapters(inserts):
    layout = replace(UNKNOWN, random5=4, random3=4)
    assert_found(discover(simulate_flows(inserts, layout, flows=200).reads), layout)


@pytest.mark.parametrize(("before", "after", "expected"), [(4, 4, (4, 4)), (0, 0, (0, 0)), (0, 2, (0, 0))])
def test_random_bases_that_trimming_left_in(base_calls, before, after, expected):
    rng = np.random.default_rng(0)
    found = discover(base_calls([random_bases(before, rng) + insert + random_bases(after, rng) for insert in SKEWED]))
    assert (found.random5, found.random3) == expected


@pytest.mark.parametrize("cycles", [36, 50, 150])
@pytest.mark.parametrize("known", [True, False])
def test_illumina_reads(base_calls, cycles, known):
    rng = np.random.default_rng(cycles)
    adapter = (
        "TGGAATTCTCGGGTGCCAAGG" if known else "GCTTCAGGATCGTACATGCAC"
    ) + "AACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG"
    reads = [substitute((insert + adapter + "A" * 8 + "G" * 99)[:cycles], 0.005, rng) for insert in SKEWED]
    found = discover(base_calls(reads))
    assert (found.prefixes, found.adapter3[:21], bool(found.adapter3_name)) == ([""], adapter[:21], known)


def test_trimmed_reads_have_no_layout(base_calls):
    tiles = [insert.sequence for insert in draw_inserts({"rRNA": GENOME["chr"][:150]}, 1_000, lengths=(18, 40))]
    top_of_sorted = sorted("AAAAC" + insert for insert in PLAIN)
    for sequences in (PLAIN, SKEWED, tiles, top_of_sorted, ["TCAG" + RNA] * 900 + PLAIN[:100], ["", "N", "A" * 300]):
        assert discover(base_calls(sequences)) == Layout()


def test_a_key_that_the_file_does_not_declare(base_calls):
    reads = simulate_flows(PLAIN).reads
    assert_found(discover(replace(reads, run=replace(reads.run, key=""))), SMALL_RNA_LAYOUT)
    assert discover(base_calls("GACT" + insert for insert in PLAIN)) == Layout("GACT")


def test_typed_adapters():
    reads = simulate_flows(PLAIN, UNKNOWN).reads
    assert_found(discover(reads, adapter5="5'-gga ucu agc auu uu-3'", adapter3="uugcagguca"), UNKNOWN)
    assert_found(discover(reads, adapter5="GCCTCCCTCGCGCCATCAG" + UNKNOWN.adapter5), UNKNOWN)
    assert_found(discover(reads, adapter5=UNKNOWN.adapter5[4:]), UNKNOWN)
    assert discover(reads, adapter5="", adapter3="None") == Layout("TCAG")
    found = discover(reads, adapter5=UNKNOWN.adapter5 + "NN", adapter3="NNNNAAAAAAAA")
    assert (found.adapter5, found.tails, found.random5, found.random3) == (UNKNOWN.adapter5, "A", 2, 4)
    assert discover(reads, random_bases=(1, 0)).random5 == 1
    with pytest.raises(FlatError, match="holds 'X'"):
        discover(reads, adapter3="ACXGT")


@pytest.mark.parametrize(
    ("name", "barcodes", "adapter5", "adapter3"),
    [
        ("flows/dengue-454/input.sff.gz", 1, "", "454 Rapid Library adaptor B"),
        ("flows/ecoli-ion/rawlib.sff", 0, "", "Ion P1"),
        ("flows/ecoli-ion/rawlib.bam", 4, "GAT", ""),
        ("flows/amplicon-454/Fasting_Example_1st_half.sff", 9, "", ""),
        ("flows/text-flowgrams/C005.dat.gz", 0, "", ""),
        ("flows/human-ultima/NA12878.chr1_780k-800k.bam", 0, "", ""),
        ("small-rna/libraries/118373.fa.gz", 0, "", ""),
    ],
)
def test_public_files(shared, name, barcodes, adapter5, adapter3):
    found = discover(next(open_flows(shared / name).batches()))
    assert (len(found.barcodes), found.adapter5, found.adapter3_name) == (barcodes, adapter5, adapter3)
    assert bool(found.adapter3) == bool(adapter3)
