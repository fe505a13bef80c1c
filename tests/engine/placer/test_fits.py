"""Each fit recovers the parameters that its data were simulated with."""

import random
from dataclasses import astuple

import numpy as np
import pytest
from scipy import signal, stats

from flatengine.core.bases import encode, reverse_complement
from flatengine.core.ragged import Ragged
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.placer.evidence.columns import Reads
from flatengine.placer.models.errors import fit_read_errors
from flatengine.placer.models.mate_gap import DEFAULT_INSERT_SIZE, fit_insert_size, gap_tables
from flatengine.placer.models.splice_sites import fit_splice_sites
from flatengine.placer.models.strandedness import StrandVotes, lane_strands
from flatengine.placer.summary import InsertSize
from flatengine.simulator.sequences import random_bases
from tests.placements import Mate, Placement, candidates_of

ERROR_RATES = {10: 0.04, 25: 0.015, 38: 0.004}  # by quality; none is the Phred rate


@pytest.fixture(scope="module")
def sequence():
    return random_bases(5000, np.random.default_rng(1))


def simulated_errors(make_genome, sequence, cigar_of, mates=2, last_base_rate=0.0):
    """`cigar_of(rng, reverse)` gives a read's CIGAR, of 60 bases. Reads may end in three bases of adapter."""
    genome, codes, rng = make_genome({"a": sequence}), encode(sequence), np.random.default_rng(2)
    choices, origin, pairs, bases, qualities = random.Random(2), int(genome.starts[0]), [], [], []
    for pair in range(6000 // mates):
        aligned, adapter = [], np.zeros(3 * (pair % 3 == 0), np.uint8)
        for reverse in (pair % 2 == 0, pair % 2 == 1)[:mates]:
            position = choices.randrange(4000)
            aligned.append(Mate(origin + position, cigar_of(choices, reverse)))
            parts = []
            for length, kind in aligned[-1].operations:
                parts += [codes[position : position + length] if kind == "M" else np.zeros(length, np.uint8)] * (
                    kind in "MIS"
                )
                position += length * (kind in "MDN")
            read, levels = np.concatenate(parts), rng.integers(3, size=60)
            rates = np.array(list(ERROR_RATES.values()))[levels]
            rates[-1] += last_base_rate
            bases.append(np.append(((3 - read[::-1] if reverse else read) + (rng.random(60) < rates)) % 4, adapter))
            qualities += [np.array(list(ERROR_RATES), np.uint8)[levels], adapter]
        pairs.append([Placement(*aligned, reverse=pair % 2 == 0)])
    names = Ragged.from_strings(map(str, range(len(pairs))))
    reads = Reads.of(names, Ragged.from_rows(bases, np.uint8), np.concatenate(qualities))
    return fit_read_errors(genome, reads, np.full(6000, 60), candidates_of(pairs), np.arange(len(pairs)))


@pytest.mark.parametrize("mates", [1, 2])
def test_mismatch_and_indel_rates(make_genome, sequence, mates):
    # Of all indels, three tenths insert one base and three tenths delete one, as the model assumes.
    cigars = {"60M": 60, "25M90N35M": 20, "20M1I39M": 6, "30M1D30M": 6, "20M3I37M": 4, "30M2D30M": 4}
    errors = simulated_errors(
        make_genome, sequence, lambda rng, _: rng.choices([*cigars], [*cigars.values()])[0], mates
    )
    assert errors.mismatches[list(ERROR_RATES)] == pytest.approx(list(ERROR_RATES.values()), rel=0.1)
    assert errors.overall == pytest.approx(np.mean(list(ERROR_RATES.values())), rel=0.04)
    assert errors.indel == pytest.approx(0.06 / 60, rel=0.12)
    assert errors.clips.max() < 2e-3
    # A quality that no base has keeps its Phred rate, scaled as the others' are on the whole.
    scale = sum(ERROR_RATES.values()) / sum(10 ** (-quality / 10) + 1e-3 for quality in ERROR_RATES)
    assert errors.mismatches[20] == pytest.approx(0.011 * scale, rel=0.04)


def test_clips_at_the_five_prime_end_and_wrong_bases_at_the_three_prime_end(make_genome, sequence):
    def cigar_of(rng, reverse):
        """Each of five lengths has a rate of 0.04."""
        clip = rng.randint(3, 7)
        return "60M" if rng.random() > 0.2 else f"{60 - clip}M{clip}S" if reverse else f"{clip}S{60 - clip}M"

    errors = simulated_errors(make_genome, sequence, cigar_of, last_base_rate=0.15)
    assert errors.clips == pytest.approx([0.15, 0.04], rel=0.13)


def test_splice_site_motifs_and_flanks(make_genome):
    """Against the consensus, the donor's fifth base is mostly C. The acceptor's tenth last repeats the one before."""
    rng, sequence, donors, acceptors = random.Random(3), "", [], []
    for number in range(6000):
        bases = rng.choices("ACGT", k=60)  # the intron is from 10 to 50
        motif = rng.choices(["GTAG", "GCAG", "ATAC"], [0.85, 0.1, 0.05])[0]
        bases[10:12], bases[48:50] = motif[:2], motif[2:]
        bases[14] = rng.choices("ACGT", [0.1, 0.7, 0.1, 0.1])[0]
        bases[40] = bases[39] if rng.random() < 0.6 else bases[40]
        side = 1 if number % 2 else -1
        donors.append((side, len(sequence) + 30 - 20 * side))
        acceptors.append((side, len(sequence) + 30 + 20 * side))
        sequence += "".join(bases) if side > 0 else reverse_complement("".join(bases))
    genome = make_genome({"a": sequence})
    boundaries = (np.array([side * (genome.starts[0] + at) for side, at in each]) for each in (donors, acceptors))
    sites = fit_splice_sites(genome, *boundaries)

    background = genome.transitions / genome.transitions.sum()
    shares = np.exp(sites.motifs) * np.outer(background, background).ravel() * 250
    assert shares.sum() == pytest.approx(1, rel=0.01)
    canonical = [int("".join(map(str, encode(motif))), 4) for motif in ("GTAG", "GCAG", "ATAC")]
    assert shares[canonical] == pytest.approx([0.85, 0.1, 0.05], abs=0.015)
    transitions = np.exp(sites.flanks.reshape(2, -1, 4, 4)) * background / background.sum(axis=1, keepdims=True)
    assert transitions[0, 8] == pytest.approx(np.tile([0.1, 0.7, 0.1, 0.1], (4, 1)), abs=0.035)
    assert transitions[1, 14] == pytest.approx(0.1 + 0.6 * np.eye(4), abs=0.04)
    assert transitions[1, 18] == pytest.approx(np.full((4, 4), 0.25), abs=0.035)
    assert not sites.flanks[0, 4:6].any() and not sites.flanks[1, 22:24].any()  # the motif is not scored twice


def test_without_introns_the_splice_sites_are_the_consensus(make_genome, sequence):
    sites = fit_splice_sites(make_genome({"a": sequence}), np.empty(0, int), np.empty(0, int))
    assert sites.motifs.argmax() == int("2302", 4)  # GT-AG
    assert sites.flanks[0, 8].reshape(4, 4).argmax(axis=1).tolist() == [2] * 4  # G at +5


def short_introns(rng, count):
    return rng.normal(300, 25, count).round().astype(int)


def test_intron_lengths():
    rng = np.random.default_rng(4)
    long = 2999 + rng.geometric(1 / 8000, 4000)
    model = fit_intron_lengths(np.concatenate([short_introns(rng, 12_000), rng.integers(500, 3000, 4000), long]))
    lengths = np.arange(200_000)
    true = 0.6 * stats.norm.pdf(lengths, 300, 25) + 0.2 * stats.randint.pmf(lengths, 500, 3000)
    true += 0.2 * stats.geom.pmf(lengths, 1 / 8000, loc=2999)
    assert np.abs(model.probabilities(lengths) - true).sum() / 2 < 0.025
    assert (model.tail_weights[0], model.tail_means[0]) == pytest.approx((0.2, 8000), rel=0.04)


def test_the_insert_size_and_the_numbers_of_introns_between_the_mates():
    rng, shares = np.random.default_rng(5), (0.5, 0.3, 0.15, 0.05)
    introns = fit_intron_lengths(short_introns(rng, 5000))
    sizes = rng.normal(180, 35, 8000).round().astype(int)
    spans = sizes + [short_introns(rng, count).sum() for count in rng.choice(4, 8000, p=shares)]
    insert = fit_insert_size(np.append(sizes, rng.integers(600, 9000, 300)), spans, introns)
    assert (insert.mean, insert.deviation) == pytest.approx((180, 35), abs=1)
    assert len(insert.components) == 1
    assert insert.intron_shares == pytest.approx(shares, abs=0.015)
    assert fit_insert_size(sizes[:29], spans[:29], introns) == DEFAULT_INSERT_SIZE


@pytest.mark.parametrize("shape", [stats.gamma(4, 70, 25), stats.skewnorm(-5, 320, 50)], ids=["right", "left"])
def test_a_skewed_insert_size_is_recovered_and_reaches_the_search(shape):
    rng, lengths = np.random.default_rng(7), np.arange(4096)
    introns = fit_intron_lengths(short_introns(rng, 500))
    sizes = shape.rvs(10_000, random_state=rng).round().astype(int)
    insert = fit_insert_size(sizes, sizes, introns)
    true = shape.pdf(lengths)
    assert stats.entropy(true, insert.density(lengths) + 1e-9) < 0.006  # nats of divergence
    assert stats.entropy(true, stats.norm.pdf(lengths, insert.mean, insert.deviation) + 1e-9) > 0.06
    assert stats.entropy(true, gap_tables(insert, introns)[0, :4096]) < 0.02
    assert insert.mode == pytest.approx(true.argmax(), abs=10)


def test_inserts_of_one_size_get_one_narrow_normal():
    sizes = np.full(500, 200)
    insert = fit_insert_size(sizes, sizes, fit_intron_lengths(short_introns(np.random.default_rng(8), 500)))
    assert [astuple(each) for each in insert.components] == [pytest.approx((1, 200, 5))]


def test_the_gap_tables_are_scipys_convolutions():
    introns, lengths = fit_intron_lengths(short_introns(np.random.default_rng(6), 500)), np.arange(4096)
    expected = 0.98 * stats.norm.pdf(lengths, 200, 30) + 0.02 * stats.norm.pdf(lengths, 200, 90) + 1e-7
    for table in gap_tables(InsertSize(200, 30, {}, (0.25,) * 4), introns):
        assert table[:4095] == pytest.approx(expected[:4095], rel=1e-6, abs=2e-14)
        expected = signal.convolve(expected, introns.probabilities(lengths), method="direct")[:4096]


def votes_of(rng, sense_shares, loci=500):
    """One spliced read for each share, on a gene of either strand."""
    pairs = []
    for share in sense_shares:
        locus = rng.randrange(loci)
        strand = 1 if locus % 2 else -1
        reverse = (strand < 0) == (rng.random() < share)
        pairs.append([Placement(Mate(5000 * locus, "20M90N20M"), reverse=reverse, strand=strand)])
    return StrandVotes.of(candidates_of(pairs), None)


@pytest.mark.parametrize(("share", "strand"), [(0.95, 1), (0.5, 0), (0.7, 0), (0.08, -1)])
def test_the_share_of_sense_pairs(share, strand):
    votes = votes_of(random.Random(7), [share] * 2000)
    assert votes.tally().share == pytest.approx(share, abs=0.025)
    assert lane_strands([votes.tally()], may_change=True) == [strand]


def test_one_abundant_rna_does_not_decide_the_strandedness():
    pairs, loci = np.arange(10_400), np.append(np.zeros(10_000, int), np.arange(1, 401))
    assert StrandVotes(pairs, loci > 0, loci).tally()[:2] == pytest.approx((400, 100))


def test_a_change_of_kit_within_a_lane():
    rng = random.Random(8)
    assert votes_of(rng, [0.97] * 700 + [0.03] * 500 + [0.5] * 800).changes() == pytest.approx([700, 1200], abs=15)
    assert not len(votes_of(rng, [0.97] * 2000).changes())
    tallies = [votes_of(rng, [share] * count).tally() for share, count in [(0.97, 3000)] * 3 + [(0.03, 150), (0.03, 5)]]
    assert lane_strands(tallies, may_change=True) == [1, 1, 1, -1, 1]
    assert lane_strands(tallies, may_change=False) == [1] * 5
