import re
from math import log

import numpy as np
import polars as pl
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.matcher.scoring.profile import markov_null
from flatengine.reads.flow_space import ION_ORDER
from flatengine.signals.costs import NAT
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.inserts import draw_inserts
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match, with_truth

RNG = np.random.default_rng(5)
CONTIGS = {"a": random_bases(30_000, RNG), "b": random_bases(400, RNG) + "N" * 5 + random_bases(20_000, RNG)}


@pytest.fixture(scope="module")
def genome(make_genome):
    return make_genome(CONTIGS)


def calls_file(folder, sequences):
    path = folder / "calls.fa"
    path.write_text("".join(f">r{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    return path


def best_score(read, target, probabilities):
    """The whole read against any part of the target, by the full matrix."""
    above = [0.0] * (len(target) + 1)
    for previous, base in zip([4, *map("ACGT".index, read)], read, strict=False):
        gain = round(-NAT * log(probabilities[previous, "ACGT".index(base), 1])) / NAT
        row = [above[0] + gain - 9]
        for column, other in enumerate(target):
            row.append(max(above[column] + gain - 6.7 * (base != other), above[column + 1] + gain - 9, row[-1] - 9))
        above = row
    return max(above)


def test_banded_extension_scores_as_the_full_matrix_does(genome, workers, tmp_path):
    rng, reads, starts = np.random.default_rng(1), [], range(100, 20_000, 1_000)
    for start in starts:
        bases = list(CONTIGS["a"][start : start + 150])
        for at in (25, 70, 110):
            bases[at] = rng.choice(["", "A", "C", bases[at] + "G", bases[at] * 2])
        reads.append("".join(bases))
    hits = run_match(tmp_path, workers, genome, calls_file(tmp_path, reads)).hits().collect()
    assert hits.select("start", "end").rows() == [(start + 1, start + 150) for start in starts]
    for read, start, score in zip(reads, starts, hits["score"], strict=True):
        expected = best_score(read, CONTIGS["a"][start - 5 : start + 155], markov_null(genome).probabilities)
        assert score == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("step", [1, 3])
def test_long_noisy_reads_with_substitutions_are_spelt_as_the_genome_has_them(make_genome, workers, tmp_path, step):
    inserts = draw_inserts(CONTIGS, 200, lengths=(70, 400), substitutions=0.02, decoys=0.1)
    reads = simulate_flows(inserts, order=ION_ORDER, flows=1000, noise=1.2).reads
    hits = with_truth(run_match(tmp_path, workers, make_genome(CONTIGS, step), reads), inserts)
    assert hits["read_id"].to_list() == [number for number, insert in enumerate(inserts) if insert.contig]
    assert hits["right"].mean() > 0.93
    for hit in hits.iter_rows(named=True):
        forward = CONTIGS[hit["contig"]][hit["start"] - 1 : hit["end"]]
        assert hit["matched"] == (forward if hit["strand"] == "+" else reverse_complement(forward))
        assert sum(map(int, re.findall(r"(\d+)[MIS]", hit["cigar"]))) == len(hit["called"])
        assert sum(map(int, re.findall(r"(\d+)[MD]", hit["cigar"]))) == len(forward)


def test_loose_ends_are_clipped_and_no_hit_crosses_an_n_or_a_contigs_end(genome, workers, tmp_path):
    a, b = CONTIGS.values()
    reads = [a[-80:] + b[:30], b[300:400] + "ACGTA" + b[405:430], "GT" * 20 + a[500:600]]
    hits = run_match(tmp_path, workers, genome, calls_file(tmp_path, reads)).hits().collect()
    assert hits.select("contig", "start", "end", "cigar").rows()[:2] == [
        ("a", 29_921, 30_000, "80M30S"),
        ("b", 301, 400, "100M30S"),
    ]
    assert hits["end"][2] == 600
    assert 498 <= hits["start"][2] <= 501


def test_a_small_rna_may_have_a_tail_or_a_substitution(genome, workers, tmp_path):
    a = CONTIGS["a"]
    start = next(at for at in range(1000, 2000) if "T" not in a[at + 21 : at + 23])
    other = "ACGT".replace(a[3004], "")[0]
    reads = [a[start : start + 21] + "TT", a[3000:3004] + other + a[3005:3026]]
    hits = run_match(tmp_path, workers, genome, calls_file(tmp_path, reads)).hits().collect()
    assert hits.select("matched", "tail", "cigar", "changes", "exact").rows() == [
        (a[start : start + 21], "TT", "21M2S", None, False),
        (a[3000:3026], None, "26M", f"base 5 {other}>{a[3004]}", False),
    ]


def test_every_copy_of_a_long_repeat_shares_the_read(make_genome, workers, tmp_path):
    rng = np.random.default_rng(2)
    unit = random_bases(200, rng)
    genome = make_genome({f"copy{number}": random_bases(50, rng) + unit for number in range(5)})
    hits = run_match(tmp_path, workers, genome, calls_file(tmp_path, [unit[20:180]])).hits().collect()
    assert hits.select(pl.col("probability").cast(float).round(2), "n_hits", "exact").rows() == [(0.2, 5, True)] * 5
