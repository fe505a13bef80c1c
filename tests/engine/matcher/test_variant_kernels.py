"""The caller's kernels against naive twins, which work on text and in loops."""

import io
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.bases import UNKNOWN, encode, reverse_complement
from flatengine.core.keyed_spool import KeyedSpool, in_key_order
from flatengine.matcher.stored.variants import VARIANTS
from flatengine.matcher.variants import likelihoods
from flatengine.matcher.variants.aligned_reads import HIT_COLUMNS, read_aligned
from flatengine.matcher.variants.alleles import ALLELE, list_alleles
from flatengine.matcher.variants.axis import Axis
from flatengine.matcher.variants.families import find_families
from flatengine.matcher.variants.likelihoods import SHARES, Pairs, expected_signals, pooled_likelihoods
from flatengine.matcher.variants.noise.fitting import expected_noise, fit_noise
from flatengine.matcher.variants.observations import OBSERVATION, SPANNING, observe
from flatengine.matcher.variants.rivals import with_rivals_settled
from flatengine.matcher.variants.rows import spelt
from flatengine.matcher.variants.sites import OVERRUN, make_sites
from flatengine.reads.flows import FlowEvidence
from flatengine.signals.costs import NAT
from flatengine.simulator.flowgrams import simulate_flows
from flatengine.simulator.long_reads import SHOTGUN_LAYOUT, Variant, with_variants
from flatengine.simulator.sequences import random_bases
from tests.flowgrams import run_match
from tests.variant_rows import variant
from tests.variant_samples import KEY, genome_with_runs

GENOME = genome_with_runs(6_000, np.random.default_rng(8))


def left_aligned(position, ref, alt):
    while len(ref) != len(alt) and ref[-1] == alt[-1]:
        position -= 1
        ref, alt = GENOME[position - 1] + ref[:-1], GENOME[position - 1] + alt[:-1]
    return position, ref, alt


def one_variant(position, rng):
    base, size = GENOME[position - 1], rng.integers(1, 4)
    ref, alt = [
        (base, "ACGT".replace(base, "")[rng.integers(3)]),
        (base, base + random_bases(size, rng)),
        (GENOME[position - 1 : position + size], base),
    ][rng.integers(3)]
    return Variant("c", *left_aligned(position, ref, alt))


@pytest.fixture(scope="module")
def aligned(make_genome, tmp_path_factory, workers):
    """A clean read of each strand for each of some variants, its batch, and the axis."""
    rng = np.random.default_rng(9)
    variants = [one_variant(position, rng) for position in range(200, 5_800, 100)]
    inserts = [with_variants(GENOME, [each])[0][each.position - 45 : each.position + 45] for each in variants]
    flows = simulate_flows([*inserts, *map(reverse_complement, inserts)], SHOTGUN_LAYOUT, flows=400, noise=0.1).reads
    layout = {"adapter5": "", "adapter3": SHOTGUN_LAYOUT.adapter3, "barcodes": "none", "random_bases": (0, 0)}
    run = run_match(tmp_path_factory.mktemp("aligned"), workers, make_genome({"c": GENOME}), flows, **layout)
    codes, offset = np.pad(encode(GENOME), 1, constant_values=UNKNOWN), run.files.contigs["offset"][0]
    axis = Axis(run.files.contigs, ("simulated",), lambda keys: codes.take(keys - offset + 1, mode="clip"))
    hits, sources = run.hits().select(HIT_COLUMNS).collect(), [(run.summary.sources[0], run.signal_model(0))]
    return variants, read_aligned(run.files, 0, hits, axis, sources), axis


def test_either_strand_spells_a_variant_as_vcf_does(aligned):
    variants, batch, axis = aligned
    assert spelt(list_alleles(batch), axis).select(KEY).rows() == [(v.position, v.ref, v.alt) for v in variants] * 2


def test_a_haplotype_is_the_window_with_its_allele_and_its_reads_favour_it(aligned):
    variants, batch, axis = aligned
    alleles = list_alleles(batch)[: len(variants)].copy()
    alleles["depth"] = 2
    sites, origin = make_sites(alleles, np.empty(0, ALLELE), axis), axis.contigs["offset"][0]
    for site, planted in zip(sites.sites, variants, strict=True):
        low, high = site["low"] - OVERRUN - origin, site["high"] + OVERRUN - origin
        own = with_variants(GENOME, [planted])[0][low : high + len(planted.alt) - len(planted.ref)]
        for haplotype, text in zip(sites.haplotypes[site["first_haplotype"] :], (GENOME[low:high], own), strict=False):
            assert sites.bases[haplotype["start"] : haplotype["stop"]].tolist() == encode(text).tolist()
    seen, counts = observe(batch, sites)
    assert np.rint(counts.reads[:, :, [0, 1, SPANNING]]).tolist() == [[[0, 1, 1]] * 2] * len(variants)
    assert np.rint(seen["signal"]).tolist() == seen["lengths"][:, 1].tolist()


def observations(count, lengths, signals, rng):
    seen = np.zeros(count, OBSERVATION)
    seen["weight"], seen["error"], seen["noise"], seen["flow"] = 1, 1e-3, 0.08, 280
    seen["reverse"], seen["origin"], seen["base"] = rng.integers(2, size=count), 1 + np.arange(count) % 60_000, 0
    seen["lengths"], seen["signal"] = lengths, signals
    return seen


def naive_likelihoods(families, model):
    """By the formula at the top of `likelihoods.py`, for one site whose reads are in no family."""
    expected, offsets = expected_signals(families, [model]), likelihoods._OFFSETS
    strands = np.ones((2, len(SHARES), len(offsets)))
    for row, seen in enumerate(families.seen):
        chances = np.empty((2, len(offsets)))
        for allele, index in np.ndindex(chances.shape):
            centre = expected.centres[row, allele] + expected.site_spreads[row] * offsets[index]
            deviate = (seen["signal"] - centre) / expected.spreads[row]
            student = 8 / (3 * math.pi * math.sqrt(5)) * (1 + deviate**2 / 5) ** -3 / expected.spreads[row]
            chances[allele, index] = (student + likelihoods._SLIPS) * math.exp(-seen["costs"][allele] / NAT)
        chances = np.maximum((chances + seen["error"] * chances.max(0)) / chances.max(), 1e-5)
        strands[seen["reverse"]] *= np.outer(1 - SHARES, chances[0]) + np.outer(SHARES, chances[1])
    plus, minus = likelihoods._apparent_shares() @ strands
    return np.log(np.einsum("sp,pm,sm->s", plus, likelihoods._offset_prior(model.correlation), minus))


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(0, 9))
def test_pooled_likelihoods_follow_their_formula(seed, reads, length):
    rng, model = np.random.default_rng(seed), expected_noise(FlowEvidence.SIGNALS)
    seen = observations(reads, [length, length + 1, 0, 0, 0], length + rng.uniform(0, 1.2, reads), rng)
    seen["costs"][:, :2] = rng.integers(0, 2 * NAT, (reads, 2))
    families = find_families(seen)
    (found,) = pooled_likelihoods(families, Pairs(np.array([0]), np.array([0, 1]), np.zeros(1)), [model])
    naive = naive_likelihoods(families, model)
    assert found - found.max() == pytest.approx(naive - naive.max(), abs=2e-3)


def test_the_fit_to_base_calls_takes_neither_a_minority_nor_wrong_bases_for_miscalls():
    rng, sites, depth = np.random.default_rng(4), 300, 60
    seen = observations(sites * depth, 3, 3, rng)
    seen["key"] = np.arange(sites).repeat(depth)
    seen["signal"] += rng.choice([-1, 0, 1], len(seen), p=[0.002, 0.996, 0.002])
    clean = fit_noise(seen, FlowEvidence.CALLS)
    seen["signal"][:20] = 2
    wrong = np.flatnonzero(rng.random(len(seen)) < 0.02)
    seen["signal"][wrong], seen["costs"][wrong] = 2, 7 * NAT
    found = fit_noise(seen, FlowEvidence.CALLS)
    assert found.spreads[3] == pytest.approx(clean.spreads[3], rel=0.05)
    assert found.site_spreads[3] == pytest.approx(clean.site_spreads[3], rel=0.2)


def test_a_substitution_and_the_indel_that_it_resembles_are_not_both_called():
    sequence = "CTGAAAAGCT"
    both = [
        variant(sequence, 7, "G", call_share=0.75),
        variant(sequence, 3, "G", 2, call_share=0.25, run_base="A", ref_length=4, alt_length=3),
    ]
    rows = pl.DataFrame(both, VARIANTS | {"call_share": pl.Float64()})
    settled = with_rivals_settled(rows)
    assert settled["called"].to_list() == [True, False]
    assert settled["probability"].to_list() == pytest.approx([0.75, 0.25], abs=1e-4)
    in_the_same_reads = rows.with_columns(call_share=0.9)
    assert with_rivals_settled(in_the_same_reads)["called"].all()


def test_the_fit_recovers_the_noise_and_takes_no_variant_for_it():
    rng, sites, depth = np.random.default_rng(3), 400, 30
    lengths = rng.integers(1, 8, sites)
    true_lengths = (lengths + (rng.random(sites) < 0.05)).repeat(depth)
    seen = observations(sites * depth, lengths.repeat(depth)[:, None], 0, rng)
    seen["key"] = np.arange(sites).repeat(depth)
    offsets = 0.08 * rng.standard_t(6, (sites, 2))[seen["key"], seen["reverse"]]
    seen["signal"] = 0.96 * true_lengths + offsets + 0.03 * (1 + true_lengths) * rng.standard_t(5, len(seen))
    found = fit_noise(seen, FlowEvidence.SIGNALS).expected(seen[:1], np.array([[2, 4, 6]]))
    assert np.ravel(found[0]) == pytest.approx([1.92, 3.84, 5.76], abs=0.04)
    assert np.ravel(found[1]) == pytest.approx([0.09, 0.15, 0.21], rel=0.12)
    assert np.ravel(found[2]) == pytest.approx([0.08] * 3, rel=0.3)


@given(st.lists(st.integers(0, 900), max_size=5), st.integers(1, 40), st.integers(1, 1_500))
def test_a_spool_gives_its_records_back_in_order_with_each_key_in_one_part(sizes, keys, size):
    rng, dtype = np.random.default_rng(0), np.dtype([("key", "i8"), ("number", "i8")])
    records = np.array(list(zip(rng.integers(keys, size=sum(sizes)), range(sum(sizes)), strict=True)), dtype)
    spool = KeyedSpool(io.BytesIO(), dtype)
    for batch in np.split(records, np.cumsum(sizes, dtype=int)):
        spool.add(in_key_order(batch))
    parts = list(spool.parts(size))
    assert [row for part in parts for row in part.tolist()] == sorted(records.tolist())
    assert sum(len(set(part["key"])) for part in parts) == len(set(records["key"]))
