"""Calling simulated samples whose variants are known."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import polars.testing
import pytest

from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import Workers
from flatengine.matcher.stored.correction import corrected
from flatengine.matcher.variants import calling
from flatengine.matcher.variants.evidence import run_evidence, variant_evidence
from flatengine.simulator.long_reads import Bias, Haplotype, Variant, draw_fragments, sequence_fragments, with_variants
from flatengine.simulator.sequences import random_bases
from flatengine.verdicts import SCHEMA, VARIANTS, Verdicts
from tests.flowgrams import run_match
from tests.variant_samples import KEY, genome_with_runs, random_variants, write_base_calls

_RANDOM = genome_with_runs(3_000, np.random.default_rng(5))
SIX = "CTGAAAAAACGT"
GENOME = _RANDOM[:1_000] + SIX + _RANDOM[1_000:2_000] + SIX + _RANDOM[2_000:]
TRUE_RUN, MISCALLED_RUN = 1_004, 2_016  # the first A of each
LONGER_RUN = Variant("c", TRUE_RUN - 1, "G", "GA")
SUBSTITUTION = Variant("c", 1_011, "G", "A")
SPREAD = [each for each in random_variants(GENOME, 150, np.random.default_rng(6)) if each.position % 1_000 > 60]


@pytest.fixture(scope="module")
def called(make_genome, tmp_path_factory, workers):
    genome = make_genome({"c": GENOME})

    def call(haplotypes, reads, biases=(), workers=workers, **settings):
        fragments = draw_fragments({"c": GENOME}, haplotypes, reads)
        flows = sequence_fragments(fragments, biases).reads
        return run_match(tmp_path_factory.mktemp("called"), workers, genome, flows, **settings)

    return call


@pytest.fixture(scope="module")
def haploid(called):
    """The true run of seven signals 6.7, and the run of six signals 6.9 on one strand."""
    biases = Bias("c", TRUE_RUN, -0.3), Bias("c", MISCALLED_RUN, 0.9, "+")
    return called([Haplotype((*SPREAD, LONGER_RUN))], 500, biases)


def calls(run):
    return set(run.variants().filter("called").select(KEY).rows())


def keys(variants):
    return {(each.position, each.ref, each.alt) for each in variants}


def ploidy(run):
    return run.summary.ploidies[0].ploidy


def test_a_haploid_has_its_variants_and_no_recurring_miscall(haploid):
    assert ploidy(haploid) == "haploid"
    assert calls(haploid) == keys([*SPREAD, LONGER_RUN])
    miscall = haploid.variants().filter(start=MISCALLED_RUN).row(0, named=True)
    assert (miscall["ref_length"], miscall["alt_length"]) == (6, 7)
    assert miscall["probability"] < 0.02
    assert miscall["plus_reads"] > miscall["plus_depth"] / 2


def test_the_evidence_of_a_variant_gives_its_probability_again(haploid):
    for row in haploid.variants().gather_every(3).iter_rows(named=True):
        found = variant_evidence(haploid, row["reference"], "c", row["position"], (row["ref"], row["alt"]), None)
        own = found.alleles.filter(ref=row["ref"], alt=row["alt"]).row(0, named=True)
        assert own["probability"] == pytest.approx(row["probability"], abs=0.01)
        assert (own["plus_reads"], own["minus_reads"]) == (row["plus_reads"], row["minus_reads"])


def test_the_evidence_of_a_run_has_each_strands_signals(haploid):
    found = run_evidence(haploid, haploid.genome_reference, "c", MISCALLED_RUN + 2, None)
    signals = dict(found.reads.group_by("strand").agg(pl.median("signal")).rows())
    assert signals == pytest.approx({"+": 6.9, "-": 6.0}, abs=0.25)
    assert (found.run_base, found.locus.start, found.locus.end) == ("A", MISCALLED_RUN, MISCALLED_RUN + 5)
    assert found.alleles.sort("probability")["length"][-1] == 6


def test_a_lone_base_has_its_signals_too(haploid):
    for position in TRUE_RUN + 6, TRUE_RUN + 7, MISCALLED_RUN - 2, MISCALLED_RUN - 1:
        signals = run_evidence(haploid, haploid.genome_reference, "c", position, None).reads["signal"]
        assert signals.count() > 0.9 * len(signals) and signals.median() == pytest.approx(1, abs=0.2)


def corrected_runs(run, first, verdicts=None):
    """The lengths that the calls and the corrected reads have for a run of SIX, where the calls have a difference."""
    hits = run.hits().filter(pl.col("start") < first - 20, pl.col("end") > first + 20)
    rows = hits.select("strand", "called", corrected(run, verdicts)).collect().rows()
    pattern = GENOME[first - 7 : first - 1] + "(A+)" + GENOME[first + 5 : first + 11]
    reads = [[each if strand == "+" else reverse_complement(each) for each in both] for strand, *both in rows]
    lengths = pl.DataFrame(reads, ["called", "corrected"], orient="row")
    return lengths.select(pl.all().str.extract(pattern).str.len_bytes()).filter(pl.col("called") > 6)


def test_corrected_reads_keep_a_variant_and_lose_a_recurring_miscall(haploid):
    for first, length in (TRUE_RUN, 7), (MISCALLED_RUN, 6):
        lengths = corrected_runs(haploid, first)["corrected"]
        assert len(lengths) > 8
        assert set(lengths) == {length}


def test_corrected_reads_follow_the_verdicts_on_variants(haploid):
    rows = haploid.variants().filter(pl.col("start").is_in([TRUE_RUN, MISCALLED_RUN]), alt_length=7)
    judged = rows.select(key=VARIANTS.key, verdict=pl.Series(["rejected", "accepted"]))
    frame = pl.concat([pl.DataFrame(schema=SCHEMA), judged.cast({"verdict": SCHEMA["verdict"]})], how="diagonal")
    verdicts = Verdicts(Verdicts().frames | {VARIANTS: frame})
    assert set(corrected_runs(haploid, TRUE_RUN, verdicts)["corrected"]) == {6}
    assert corrected_runs(haploid, MISCALLED_RUN, verdicts)["corrected"].median() == 7


def test_a_diploid_is_recognised_and_genotyped(called):
    run = called([Haplotype(tuple(SPREAD)), Haplotype(tuple(SPREAD[::3]))], 900)
    assert ploidy(run) == "diploid"
    copies = {tuple(key): copies for *key, copies in run.variants().filter("called").select(*KEY, "copies").rows()}
    assert copies == dict.fromkeys(keys(SPREAD), 1) | dict.fromkeys(keys(SPREAD[::3]), 2)


@pytest.fixture(scope="module")
def amplicon(make_genome, tmp_path_factory, workers):
    """Calls 500 reads of an amplicon, of which some have a variant."""
    sequence, genome = GENOME[900:1_120], make_genome({"c": GENOME[:1_500]})

    def call(variant, reads):
        minor = replace(variant, position=variant.position - 900)
        fragments = [
            fragment
            for haplotype, count in ((Haplotype(), 500 - reads), (Haplotype((minor,)), reads))
            for fragment in draw_fragments({"c": sequence}, [haplotype], count, lengths=None, substitutions=3e-4)
        ]
        return run_match(tmp_path_factory.mktemp("amplicon"), workers, genome, sequence_fragments(fragments).reads)

    return call


@pytest.mark.parametrize("minor", [SUBSTITUTION, Variant("c", 1_001, "CT", "C")])
def test_a_minority_of_a_twentieth_is_found_in_500_reads(amplicon, minor):
    run = amplicon(minor, 25)
    assert (calls(run), ploidy(run)) == (keys([minor]), "mixed")
    assert run.variants().filter("called").select("copies", "share").row(0) == (None, pytest.approx(0.05, abs=0.015))


def test_a_minority_of_few_reads_is_listed_and_left_to_the_reviewer(amplicon):
    run = amplicon(SUBSTITUTION, 14)
    assert (calls(run), ploidy(run)) == (set(), "haploid")
    assert run.variants().filter(position=SUBSTITUTION.position)["probability"].item() > 0.5


@pytest.mark.parametrize(("starts", "is_called"), [((0, 0, 0), False), ((0, 15, 30), True)])
def test_an_indel_in_three_reads_is_called_only_if_they_begin_apart(make_genome, tmp_path, workers, starts, is_called):
    indels = random_variants(GENOME[:2_400], 60, np.random.default_rng(7), substitutions=0)
    fragments = draw_fragments({"c": GENOME[:2_400]}, [Haplotype(tuple(indels))], 300)
    run_start = GENOME.index("CAAG", 2_650) + 1
    slipped = GENOME[2_550:run_start] + "A" + GENOME[run_start : run_start + 100]
    fragments += [replace(fragments[0], sequence=slipped[start:]) for start in starts]
    run = run_match(tmp_path, workers, make_genome({"c": GENOME}), sequence_fragments(fragments).reads)
    probability, called = run.variants().filter(position=run_start).select("probability", "called").row(0)
    assert probability > 0.5
    assert called == is_called


def test_long_indels_are_called_whole(called):
    gained, lost = random_bases(24, np.random.default_rng(1)), GENOME[1_500:1_528]
    variants = Variant("c", 600, GENOME[599], GENOME[599] + gained), Variant("c", 1_501, lost, lost[0])
    found = [Variant("c", *key) for key in calls(called([Haplotype(variants)], 400))]
    assert len(found) == 2
    assert with_variants(GENOME, found)[0] == with_variants(GENOME, variants)[0]


def test_base_calls_count_by_their_qualities(make_genome, tmp_path, workers):
    reads = write_base_calls(tmp_path / "reads.fq", draw_fragments({"c": GENOME}, [Haplotype(tuple(SPREAD))], 300))
    assert calls(run_match(tmp_path, workers, make_genome({"c": GENOME}), reads)) == keys(SPREAD)


def test_neither_threads_nor_the_size_of_the_parts_change_the_calls(called, monkeypatch):
    usual = called([Haplotype(tuple(SPREAD))], 200).variants()
    monkeypatch.setattr(calling, "_HELD_ALLELES", 300)
    monkeypatch.setattr(calling, "_HELD_OBSERVATIONS", 300)
    with ThreadPoolExecutor(1) as executor:
        other = called([Haplotype(tuple(SPREAD))], 200, workers=Workers(executor, 1)).variants()
    assert len(usual) >= len(SPREAD)
    pl.testing.assert_frame_equal(usual, other, rel_tol=1e-4)


def test_reads_of_another_genome_give_no_variants(make_genome, tmp_path, workers):
    flows = sequence_fragments(draw_fragments({"c": GENOME}, [Haplotype()], 30)).reads
    other = make_genome({"other": random_bases(2_000, np.random.default_rng(2))})
    assert run_match(tmp_path, workers, other, flows, call_variants="yes").variants().is_empty()
