"""The placer's parts against slow versions written from their definitions."""

import random
import re

import numpy as np
import pytest
from scipy.stats import norm

from flatengine.core.bases import encode, reverse_complement
from flatengine.core.kernels import kernel
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.placer.models.mate_gap import SLOT_LENGTHS, fit_insert_size, gap_tables, slots_of
from flatengine.placer.search.scanning import next_match
from flatengine.placer.summary import InsertSize
from flatengine.simulator.pairs import simulate_pairs
from tests.transcriptomes import Builder, lane_of, mutated, run_placement, single_lane


@kernel
def scan(text, pattern, mask, start, end):
    return next_match(text, pattern, mask, start, end)


def test_a_scan_agrees_with_a_regular_expression(make_genome):
    rng = random.Random(1)
    sequence = "".join(rng.choices("ACGT", k=6000))
    genome = make_genome({"a": sequence})
    strands = {genome.starts[0]: sequence, -genome.starts[1]: reverse_complement(sequence)}
    for _ in range(600):
        origin, strand = rng.choice(list(strands.items()))
        at, (start, end) = rng.randrange(5900), sorted(rng.sample(range(5980), 2))
        pattern = "".join(rng.choices((base, "."), (9, 1))[0] for base in strand[at : at + rng.randint(3, 12)])
        word = int("".join(map(str, encode(pattern.replace(".", "A").ljust(32, "A")))), 4)
        mask = int("".join("0" if letter == "." else "3" for letter in pattern.ljust(32, ".")), 4)
        match = re.compile(pattern).search(strand, start)
        found = scan(genome.index.text, np.uint64(word), np.uint64(mask), origin + start, origin + end)
        assert found - origin == min(match.start() if match else end, end)


@pytest.fixture(scope="module")
def introns():
    rng = np.random.default_rng(1)
    return fit_intron_lengths(np.append(rng.integers(70, 120, 2000), 3000 + rng.geometric(1e-4, 1000)))


@pytest.mark.parametrize("span", [200, 250, 340, 450, 3500, 4500, 30_000])
def test_the_gap_is_the_sum_over_intron_lengths(introns, span):
    tables, slot = gap_tables(InsertSize(250, 30, {}, (0.5, 0.3, 0.2)), introns), slots_of(np.array([span]))[0]
    span, inserts = SLOT_LENGTHS[slot], np.arange(4096)
    lengths = introns.probabilities(np.arange(span + 1))

    def with_one(total):
        return tables[0, : min(total + 1, 4096)] @ lengths[total - inserts[: total + 1]]

    assert tables[0, 200] == pytest.approx(np.exp(-0.5 * (50 / 30) ** 2) / 30 / np.sqrt(2 * np.pi), rel=0.02)
    assert tables[1, slot] == pytest.approx(with_one(span), rel=0.05)
    if span < 5000:
        assert tables[2, slot] == pytest.approx(sum(lengths[n] * with_one(span - n) for n in range(span)), rel=0.1)


def test_the_insert_size_ignores_irregular_pairs_and_finds_the_share_with_introns(introns):
    rng = np.random.default_rng(2)
    sizes = rng.normal(300, 20, 4000).round().astype(int)
    spans = sizes + (rng.random(4000) < 0.25) * rng.integers(70, 120, 4000)
    insert = fit_insert_size(np.append(sizes, [5000] * 100), spans, introns)
    assert (insert.mean, insert.deviation) == pytest.approx((sizes.mean(), sizes.std()))
    assert insert.intron_shares[:2] == pytest.approx((0.75, 0.25), abs=0.03)


@pytest.mark.parametrize("step", [1, 2, 3, 4])
def test_the_loci_are_those_of_a_comparison_at_every_position(make_genome, workers, tmp_path, step):
    builder = Builder(step)
    unit = builder.random(400)
    for copy in range(8):
        builder.add([mutated(unit, *builder.rng.integers(400, size=2))], strand="+-"[copy % 2])
    genome, codes = make_genome(builder.contigs, step), encode(builder.sequence)
    reads = [unit[start : start + 70] for start in range(0, 330, 11)]
    run, _ = run_placement(genome, single_lane(tmp_path, reads), tmp_path, workers)
    windows = np.lib.stride_tricks.sliding_window_view(codes, 70)
    for number, read in enumerate(reads):
        differences = np.minimum(*((windows != encode(each)).sum(axis=1) for each in (read, reverse_complement(read))))
        found = dict(run.candidates(number).filter(cigar="70M")["start", "mismatches"].rows())
        assert {start + 1: differences[start] for start in np.flatnonzero(differences <= 1)}.items() <= found.items()
        assert all(differences[start - 1] == count for start, count in found.items())


def test_a_run_shows_the_terms_and_the_posteriors_that_the_definition_gives(make_genome, workers, tmp_path):
    """A gene and a copy whose second intron is longer. Intron lengths and mate gaps are worked out from the
    candidates' coordinates, with a direct convolution; `test_spliced_search` does so for the other two terms."""
    builder = Builder(5)
    parts = builder.parts([300, 90, 300], [80, 400])
    builder.add(parts)
    builder.add([*parts[:3], builder.intron(1500), parts[4]])
    builder.add(builder.parts([900]))
    pairs = simulate_pairs(builder.contigs, builder.transcripts, 400, substitutions=0)
    run, _ = run_placement(make_genome(builder.contigs), lane_of(tmp_path, pairs), tmp_path, workers, species="fly")
    insert, lengths = run.summary.samples[0].insert_size, np.arange(4096)
    delta, gaps = run.intron_lengths().probabilities(lengths), np.zeros(len(lengths))
    gap = 1e-7 + norm.pdf(lengths[:, None], insert.mean, np.array([1, 3]) * insert.deviation) @ [0.98, 0.02]
    for weight in insert.intron_shares:
        gaps, gap = gaps + weight * gap, np.convolve(gap, delta)[: len(lengths)]
    spliced = contested = 0
    for pair_id in range(80):
        rows = run.candidates(pair_id)
        spans = [
            max(row["start"], row["mate_start"]) - min(row["end"], row["mate_end"]) - 1 + 2 * 75
            for row in rows.iter_rows(named=True)
        ]
        if rows["place"].str.contains("S").any() or not all(2 * 75 <= span < len(lengths) for span in spans):
            continue
        introns = [[int(length) for length in re.findall(r"(\d+)N", name)] for name in rows["place"]]
        intron_terms = np.log([delta[each].prod() for each in introns])
        assert rows["intron_lengths"].to_numpy() == pytest.approx(intron_terms, abs=1e-3)
        assert rows["mate_gap"].to_numpy() == pytest.approx(np.log(gaps[spans]), abs=1e-3)
        assert ((rows["bases"] == 0) == (rows["mismatches"] == 0)).all()
        likelihoods = np.exp(intron_terms + (rows["bases"] + rows["splice_sites"]).to_numpy()) * gaps[spans]
        priors = np.exp(rows["expression", "junction_frequency"].to_numpy())
        for model, prior in {"model_1": 1, "model_2": priors[:, 0], "model_3": priors[:, 1]}.items():
            assert rows[model].to_numpy() == pytest.approx(likelihoods * prior / (likelihoods * prior).sum(), rel=1e-3)
        spliced += any(introns)
        contested += np.ptp(np.log(likelihoods)) > 0.1
    assert spliced > 10
    assert contested > 5
