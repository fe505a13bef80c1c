"""The prior by abundance, the cap on loci, and the probability of a correction, on simulated libraries."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.errors import FileError
from flatengine.core.jobs import Workers, finish
from flatengine.matcher.job import match
from flatengine.matcher.settings import MatchSettings
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.matcher.summary import Fate
from flatengine.matcher.summary_text import describe_run
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match, with_truth

RNG = np.random.default_rng(1_013)
BULK = random_bases(2_000_000, RNG)
TWIN, REPEAT = random_bases(18, RNG), random_bases(20, RNG)
TRNA = BULK[50_000:50_072]
CONTIGS = {
    "bulk": BULK,
    "twins": "".join(random_bases(50, RNG) + each for each in (TWIN, reverse_complement(TWIN), TWIN, "")),
    "repeats": "".join(REPEAT + random_bases(20, RNG) for _ in range(400)),
}
# Alone, none of these can afford a substitution.
RNAS = [BULK[start : start + 18] for start in range(1_000, 21_000, 1_000)]
BACKGROUND = [insert.sequence for insert in draw_inserts({"bulk": BULK}, 300, 3)]


def substituted(rna, at=9):
    return rna[:at] + "CGTA"["ACGT".index(rna[at])] + rna[at + 1 :]


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(CONTIGS)


def fasta(path, reads):
    path.write_text("".join(f">read_{read}\n{read}\n" for read in reads))
    return path


@pytest.fixture
def matched(genome, workers, tmp_path):
    def run(reads, **settings):
        path = fasta(tmp_path / "reads.fa", [*reads, *BACKGROUND])
        return run_match(tmp_path, workers, genome, path, adapter5="", adapter3="", **settings)

    return run


def hits_of(run, reads):
    return run.hits().filter(pl.col("called").is_in(reads)).collect()


def test_a_substitution_is_admitted_in_abundant_rnas_and_nowhere_else(matched):
    variants = [substituted(rna) for rna in RNAS]
    # However often a variant is read, it does not vouch for itself.
    hits = hits_of(matched(RNAS[:10] * 12 + variants * 3), variants)
    assert hits["matched"].to_list() == RNAS[:10] * 3 and hits["probability"].min() > 0.99
    assert hits.select("difference", "exact_reads").unique().rows() == [("substitution", 12)]


def test_a_read_with_more_differences_is_left_to_a_paralogue(matched):
    rna = BULK[30_000:30_024]
    reads = [substituted(substituted(rna), 17), substituted(rna) + "T"]
    assert hits_of(matched([rna] * 200 + reads), reads)["called"].to_list() == reads[1:]


def test_identical_copies_stay_tied(matched):
    hits = hits_of(matched([TWIN] * 12 + [substituted(TWIN)]), [substituted(TWIN)])
    assert sorted(hits["strand"]) == ["+", "+", "-"] and hits["matched"].to_list() == [TWIN] * 3
    assert hits["probability"].to_list() == pytest.approx([1 / 3] * 3, abs=0.002)


@pytest.mark.parametrize("given_as", ["annotations", "references"])
def test_known_rnas_admit_a_snp_and_a_cca_without_an_exact_read(matched, tmp_path, given_as):
    mirna = reverse_complement(BULK[70_000:70_019])
    reads = [substituted(mirna), TRNA[-15:] + "CCA"]
    if given_as == "references":
        (path := tmp_path / "known.fa").write_text(f">sim-miR1\n{mirna}\n>tRNA-Ala\n{TRNA}\n")
    else:
        rows = [("miRNA", 70_001, 70_019, "-"), ("tRNA", 50_001, 50_072, "+")]
        lines = (f"bulk\tsimulated\t{kind}\t{a}\t{b}\t.\t{strand}\t.\tID={kind}1\n" for kind, a, b, strand in rows)
        (path := tmp_path / "known.gff3").write_text("##gff-version 3\n" + "".join(lines))
    assert hits_of(matched(reads), reads[:1]).is_empty()
    run = matched(reads, **{given_as: (path,)})
    assert hits_of(run, reads).select("contig", "start", "strand", "feature", "difference", "tail").rows() == [
        ("bulk", 70_001, "-", "miRNA", "substitution", None),
        ("bulk", 50_058, "+", "tRNA", "tail", "CCA"),
    ]
    assert "2 known RNAs" in describe_run(run.summary)


def test_a_longer_trna_fragment_needs_no_annotation(matched):
    reads = [TRNA[-17:] + "CCA", TRNA[-17:] + "GGC"]
    assert hits_of(matched(reads), reads).select("end", "tail").rows() == [(50_072, "CCA")]


def test_the_prior_is_of_all_files_and_not_of_their_order_or_the_threads(genome, tmp_path, monkeypatch):
    reads = RNAS * 5 + [substituted(rna) for rna in RNAS] + BACKGROUND

    def scored(name, files, threads):
        paths = tuple(fasta(tmp_path / f"{name}{number}.fa", own) for number, own in enumerate(files))
        settings = MatchSettings(genome.path, paths, index=genome.path.parent / "index", adapter5="", adapter3="")
        (tmp_path / name).mkdir()
        with ThreadPoolExecutor(threads) as executor:
            finish(match(settings, Workers(executor, threads), tmp_path / name))
        hits = StoredMatch(tmp_path / name).hits().collect()
        return sorted(hits.select("called", "start", "exact_reads", pl.col("probability").round(2)).rows())

    whole = scored("whole", [reads], 1)
    monkeypatch.setattr("flatengine.matcher.batches.sources._TASK_HITS", 50)
    assert scored("apart", [reads[:99:-1], sorted(reads[:100])], 2) == whole and len(whole) >= len(reads)


def test_the_cap_on_loci_can_be_moved_and_what_it_sets_aside_is_told(matched):
    reads = [REPEAT] * 9 + [substituted(REPEAT), TWIN]
    run = matched(reads)
    assert run.summary.libraries[0].fates[Fate.REPETITIVE] == 10
    assert "With over 300 loci, 10 repetitive reads" in describe_run(run.summary)
    assert hits_of(matched(reads, max_loci=400), reads)["n_hits"].value_counts().sort("n_hits").rows() == [
        (3, 3),
        (400, 4_000),
    ]
    assert matched(reads, max_loci=2).summary.libraries[0].fates[Fate.REPETITIVE] == 11


def test_a_file_that_changes_between_the_passes_is_refused(genome, workers, tmp_path):
    path = fasta(tmp_path / "reads.fa", BACKGROUND)

    def alter(progress):
        if progress.stage == "Finding the abundant RNAs":
            fasta(path, RNAS)

    settings = MatchSettings(genome.path, (path,), index=genome.path.parent / "index")
    with pytest.raises(FileError, match="was changed"):
        finish(match(settings, workers, None, tmp_path / "hits.tsv"), alter)


@pytest.fixture(scope="module")
def library(genome, workers, tmp_path_factory):
    """The last 400 reads are of a variant that truly has a base more."""
    inserts = draw_inserts({"bulk": BULK}, 12_000, 5, (18, 21), abundant=0.5, decoys=0.1)
    rna = max(set(inserts[:300]), key=inserts.count).sequence
    reads = simulate_flows([*inserts, *[rna[:10] + rna[9:]] * 400], flows=110, noise=1.1).reads
    return inserts, run_match(tmp_path_factory.mktemp("skewed"), workers, genome, reads)


def test_corrections_are_right_as_often_as_they_say(library):
    inserts, run = library
    hits = with_truth(run, inserts).filter(difference="miscall").unique("read_id")
    hits = hits.with_columns(
        is_right=pl.col("matched") == pl.col("true_sequence"),
        range=np.digitize(hits["correction_probability"], [0.75, 0.95]),
    )
    ranges = hits.group_by("range").agg(pl.len(), pl.mean("correction_probability", "is_right")).rows()
    assert len(ranges) == 3
    for _, count, stated, true in ranges:
        assert count > 50 and true == pytest.approx(stated, abs=0.01 + 3 * (stated * (1 - stated) / count) ** 0.5)


def test_an_indel_that_is_read_too_often_is_no_miscall(library):
    inserts, run = library
    hits = run.hits().filter(pl.col("read_id") >= len(inserts), difference="miscall").collect()
    assert len(hits) > 350 and hits["probability"].median() > 0.99 and hits["correction_probability"].median() < 0.1


def test_an_abundant_rna_loses_hardly_any_miscalled_read(library):
    inserts, run = library
    counts = pl.DataFrame(inserts).with_row_index("read_id").filter(pl.col("contig") != "")
    abundant = counts.filter(pl.len().over("sequence") >= 10)["read_id"].implode()
    miscalled = run.reads().filter(pl.col("read_id").is_in(abundant), pl.col("fate") != "exact").collect()
    found = with_truth(run, inserts).filter("right").join(miscalled, "read_id", "semi")
    assert found["read_id"].n_unique() > 0.99 * len(miscalled) > 800


def test_poly_a_stays_repetitive_beside_an_abundant_run_of_a(make_genome, workers, tmp_path):
    rng = np.random.default_rng(3)
    runs = ["A" * length for length in (*[30] * 700, 45)]
    genome = make_genome({"bulk": BULK[:200_000], "runs": "".join(f"{run}C{random_bases(20, rng)}G" for run in runs)})
    reads = simulate_flows(["A" * length for length in rng.integers(44, 60, 300)], flows=120).reads
    run = run_match(tmp_path, workers, genome, reads, adapter5="ATCGTAGGCACCTGAAA")
    assert run.hits().filter(~pl.col("exact"), pl.col("called").str.len_bytes() > 49).collect().is_empty()
