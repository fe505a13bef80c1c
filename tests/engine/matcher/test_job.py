from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from flatengine.core.jobs import Workers, finish
from flatengine.figures.match_yield import threshold_figure
from flatengine.genome.index import open_genome
from flatengine.kits.catalogue import BARCODE_LISTS
from flatengine.matcher.calibration.preview import preview_flows
from flatengine.matcher.evidence.alternatives import alternative_calls
from flatengine.matcher.evidence.explanation import explain
from flatengine.matcher.summary import Fate
from flatengine.simulator.flowgrams import SMALL_RNA_LAYOUT, simulate_flows
from flatengine.simulator.inserts import Insert, draw_inserts
from flatengine.simulator.sequences import random_bases
from flatresources import example
from tests.flowgrams import run_match, with_truth

RNG = np.random.default_rng(9)
REPEAT = random_bases(22, RNG)
CONTIGS = {
    "unique": random_bases(200_000, RNG),
    "repeats": "".join(REPEAT + random_bases(8, RNG) for _ in range(301)),
    "paper": f"TTAT{example.PAPER_SEQUENCE}TAATGACTTGCATCGCTAGCAGTCAT",
}
UNIQUE = {"unique": CONTIGS["unique"]}


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(CONTIGS)


@pytest.fixture(scope="module")
def library(genome, workers, tmp_path_factory):
    inserts = [*draw_inserts(UNIQUE, 6_000, decoys=0.1, scraps=0.2), *[Insert(REPEAT)] * 10]
    simulated = simulate_flows(inserts)
    simulated.reads.values.row(0)[:8] = (0, 100, 0, 0, 100, 0, 100, 100)  # a control bead
    return inserts, simulated, run_match(tmp_path_factory.mktemp("library"), workers, genome, simulated.reads)


def pasted(folder, text):
    (folder / "pasted.txt").write_text(text)
    return folder / "pasted.txt"


def test_miscalled_reads_are_recovered_and_decoys_are_not(library):
    inserts, simulated, run = library
    hits = with_truth(run, inserts)
    miscalled = {n for n, insert in enumerate(inserts) if insert.contig and insert.sequence != simulated.called[n]}
    assert len(miscalled & set(hits.filter("right")["read_id"])) > 0.98 * len(miscalled) > 500
    assert hits.filter(~pl.col("right")).height <= 12
    assert hits.filter(pl.col("exact") != (pl.col("called") == pl.col("matched"))).is_empty()
    assert hits.filter(pl.col("exact") != pl.col("changes").is_null(), pl.col("tail").is_null()).height <= 3


def test_every_read_has_one_fate(library):
    inserts, _, run = library
    fates, reads = run.summary.libraries[0].fates, run.reads().collect()
    assert sum(fates.values()) == len(reads) == len(inserts)
    assert dict(reads["fate"].value_counts().rows()) == fates
    assert fates[Fate.NO_KEY] == 1
    assert fates[Fate.REPETITIVE] == 10
    assert fates[Fate.TOO_SHORT] == pytest.approx(sum(len(insert.sequence) < 18 for insert in inserts), abs=5)
    assert fates[Fate.EXACT] + fates[Fate.NON_EXACT] == run.hits().collect()["read_id"].n_unique()
    assert threshold_figure(run.summary, run.hits()).numbers["exact matches"][-1] == fates[Fate.EXACT]


def test_results_do_not_depend_on_threads_or_tasks(library, genome, tmp_path, monkeypatch):
    monkeypatch.setattr("flatengine.matcher.batches.sources.BATCH_FLOWS", 200_000)
    runs = []
    for threads, hits in ((1, 250_000), (3, 250_000), (2, 700)):
        monkeypatch.setattr("flatengine.matcher.batches.sources._TASK_HITS", hits)
        with ThreadPoolExecutor(threads) as executor:
            runs.append(run_match(tmp_path, Workers(executor, threads), genome, library[1].reads))
    assert runs[0].summary == runs[1].summary
    assert runs[0].summary.libraries == runs[2].summary.libraries
    for run in runs[1:]:
        assert run.hits().collect().equals(runs[0].hits().collect())
        assert np.array_equal(run.evidence_of(4_321)[1], library[1].reads.values.row(4_321))


@pytest.mark.parametrize("keep", ["exact", "non-exact"])
def test_hits_can_be_filtered_by_exactness(library, genome, workers, tmp_path, keep):
    run = run_match(tmp_path, workers, genome, library[1].reads, keep=keep)
    hits = run.hits().collect()
    assert set(hits["exact"]) == {keep == "exact"}
    assert hits["read_id"].n_unique() == library[2].summary.libraries[0].fates[Fate(keep)]


def test_the_papers_flowgram_is_explained_by_its_a_flow(genome, workers, tmp_path):
    run = run_match(tmp_path, workers, genome, pasted(tmp_path, example.PAPER_FLOWGRAM))
    (hit,) = run.hits().collect().iter_rows(named=True)
    assert (hit["called"], hit["matched"]) == ("CCGAACCTTAGCTCAGTTGG", example.PAPER_SEQUENCE)
    assert (hit["start"], hit["end"], hit["changes"], hit["cigar"]) == (5, 23, "A4 1.53 2>1", "4M1I15M")
    flowgram = explain(run, 0, hit)
    assert flowgram.changed.tolist() == [3]
    assert flowgram.aligned_matched == "CCGA-CCTTAGCTCAGTTGG"
    assert flowgram.probabilities[3, 1:3].sum() == pytest.approx(1, abs=0.01)
    calls = alternative_calls(run, 0, genome)
    assert calls["probability"].is_sorted(descending=True)
    assert calls.filter(changes="A4 1.53 2>1")["loci"].item().to_list() == [
        {"contig": "paper", "start": 5, "end": 23, "strand": "+"}
    ]
    assert calls["loci"][0].is_empty()


def test_the_papers_flowgram_has_fifty_loci_on_chromosome_1(shared, workers, tmp_path):
    (tmp_path / "genome.fa.gz").symlink_to(shared / "tair10-chr1" / "genome.fa.gz")
    genome = finish(open_genome(tmp_path / "genome.fa.gz", workers, tmp_path / "index"))
    hits = run_match(tmp_path, workers, genome, pasted(tmp_path, example.PAPER_FLOWGRAM)).hits().collect()
    assert hits.select("matched", "changes").rows() == [(example.PAPER_SEQUENCE, "A4 1.53 2>1")] * 50


def test_a_called_n_is_resolved_from_the_signals_of_its_cycle(genome, workers, tmp_path):
    signals = "1 1 0 0 1 0 2 1 0 1 1 0 0 1 0 1 0 0 1 0 1 1 0 0 0.92 0.34 0.49 0.32 0.98 0 0 1 0 1 0 0 1 0 0 1 0 1 1 0 1"
    order = ("CGTA" * 12)[: len(signals.split())]
    text = "".join(f"({base},{float(signal):.2f})" for base, signal in zip(order, signals.split(), strict=True))
    called = run_match(tmp_path, workers, genome, pasted(tmp_path, text)).reads().collect()["called"].item()
    assert called.count("N") == 1
    assert "CNC" in called
    (tmp_path / "both.fa").write_text("".join(f">{base}\n{called.replace('N', base)}\n" for base in "GTA"))
    both = finish(open_genome(tmp_path / "both.fa", workers, tmp_path / "index"))
    hits = run_match(tmp_path, workers, both, pasted(tmp_path, text)).hits().collect()
    assert hits.select("contig", "changes", "cigar").row(0) == ("T", "T27 0.49 0>1", f"{len(called)}M")
    assert hits["probability"][0] > 0.5


def test_twelve_barcodes_split_a_run_into_libraries(genome, workers, tmp_path):
    layout = replace(SMALL_RNA_LAYOUT, barcodes=tuple(BARCODE_LISTS["MID"][:12]))
    simulated = simulate_flows(draw_inserts(UNIQUE, 6_000), layout, flows=200)
    run = run_match(tmp_path, workers, genome, simulated.reads)
    libraries = run.reads().collect()["library"].to_numpy()
    expected = np.array([f"simulated.{barcode.name}" for barcode in layout.barcodes])[simulated.barcodes]
    assert (libraries == expected).mean() > 0.99
    assert ((libraries != expected) & (libraries != "simulated.unassigned")).mean() < 0.001
    assert sum(library.fates[Fate.UNMATCHED] for library in run.summary.libraries) < 60


def test_a_preview_needs_no_genome(library):
    preview = preview_flows(library[2].summary.settings.reads[0])
    assert (preview.read_count, preview.layout.adapter5) == (len(library[0]), SMALL_RNA_LAYOUT.adapter5)
    assert preview.insert_lengths == library[2].summary.libraries[0].insert_lengths


def test_a_sheet_of_one_sample_leaves_other_barcodes_unassigned(genome, workers, tmp_path):
    layout = replace(SMALL_RNA_LAYOUT, barcodes=tuple(BARCODE_LISTS["MID"][:2]))
    simulated = simulate_flows(draw_inserts(UNIQUE, 400), layout, flows=200)
    (sheet := tmp_path / "sheet.csv").write_text("sample,barcode\nmine,MID1\n")
    run = run_match(tmp_path, workers, genome, simulated.reads, barcodes=str(sheet))
    is_mine = run.reads().collect()["library"].to_numpy() == "simulated.mine"
    assert (is_mine == (simulated.barcodes == 0)).mean() > 0.99
