"""Learning a sample's own variants, and placing its reads with them. All reads are simulated."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from flatengine.core.bases import encode, reverse_complement
from flatengine.core.jobs import finish
from flatengine.core.ragged import Ragged
from flatengine.placer.evidence.columns import Reads
from flatengine.placer.evidence.records import VARIANT
from flatengine.placer.evidence.store import Chunk, Store
from flatengine.placer.job import place
from flatengine.placer.models import variants
from flatengine.placer.models.pileup import pile_up
from flatengine.placer.models.scoring import SampleModel, scoring_tables
from flatengine.placer.models.variants import SampleVariants, learn_variants
from flatengine.placer.search.candidates import find_candidates
from flatengine.placer.search.seeds import find_seeds
from flatengine.placer.settings import PlaceSettings
from flatengine.placer.summary import VariantSummary
from flatengine.placer.summary_text import sample_facts
from flatengine.samples.table import Sample
from flatengine.simulator.sequences import substitute
from tests.placements import catalogue_of, default_model
from tests.transcriptomes import Builder, mutated, read_bam, single_lane

LENGTH = 70


def search(genome, sequences, known=None, quality=35):
    bases = Ragged.from_rows([encode(each) for each in sequences], np.uint8)
    names = Ragged.from_strings(map(str, range(len(sequences))))
    reads = Reads.of(names, bases, np.full(len(bases.values), quality, np.uint8))
    arguments = scoring_tables(default_model(genome), SampleModel()), catalogue_of(genome, []).sites, reads
    extra = [known.sites(int(genome.starts[-1]))] if known else []
    return reads, find_candidates(genome, *arguments, find_seeds(genome.index, reads, seeks_adapters=False), *extra)


def learn(genome, sequences, folder, chunks=1, quality=35):
    store, parts = Store(folder), [Chunk(0, number, 0) for number in range(chunks)]
    for number, chunk in enumerate(parts):
        store.save(chunk, pile_up(genome, *search(genome, sequences[number::chunks], quality=quality)))
    return learn_variants(store, parts)


def costs_of(genome, learnt):
    """By position on the contig, shift and bases."""
    origin = int(genome.starts[0])
    return {(position - origin, shift, bases): cost for position, cost, bases, shift in learnt.alleles.tolist()}


def tiled(sequence, step, first=0):
    """Reads on both strands in turn."""
    reads = [sequence[at : at + LENGTH] for at in range(first, len(sequence) - LENGTH + 1, step)]
    return [reverse_complement(read) if number % 2 else read for number, read in enumerate(reads)]


def snp(sequence, position):
    return position, 0, "ACGT".index(mutated(sequence, position)[position])


@pytest.fixture(scope="module")
def plain(make_genome):
    sequence = Builder(3).random(12_000)
    return sequence, make_genome({"chr1": sequence})


def test_the_pileup_is_what_a_walk_along_each_alignment_shows(plain):
    sequence, genome = plain
    rng, origin = np.random.default_rng(1), int(genome.starts[0])
    own = sequence[:500] + sequence[503:900] + "TGCA" + sequence[900:1500]
    sequences = [substitute(read, 0.01, rng) for read in tiled(own, 7)] + [sequence[40:90] + "N" + sequence[91:110]]
    reads, candidates = search(genome, sequences)
    reads.qualities[::3] = 10
    expected, depths = Counter(), Counter()
    for number, read in enumerate(sequences):
        records = candidates.records[candidates.offsets[number] : candidates.offsets[number + 1]]
        record = max(records, key=lambda each: each["sequence_loglik"] + each["intron_lengths"] + each["splice_sites"])
        qualities = reads.qualities[reads.offsets[number] : reads.offsets[number + 1]]
        read, qualities = (reverse_complement(read), qualities[::-1]) if record["reverse"][0] else (read, qualities)
        cigar = [(item >> 4, "MIDNS"[item & 15]) for item in candidates.cigars[record["cigar"] :].tolist()]
        cigar, position, offset = cigar[: record["operations"][0]], int(record["starts"][0]) - origin, 0
        low, high = 12 + cigar[0][0] * (cigar[0][1] == "S"), LENGTH - 12 - cigar[-1][0] * (cigar[-1][1] == "S")
        for size, letter in cigar:
            if letter == "M":
                for at in range(max(offset, low), min(offset + size, high)):
                    depths[position + at - offset] += 1
                    if read[at] not in (sequence[position + at - offset], "N") and qualities[at] >= 20:
                        expected[position + at - offset, 0, "ACGT".index(read[at])] += 1
            elif letter == "D" and low <= offset <= high:
                depths.update(range(position, position + size))
                expected[position, size, 0] += 1
            elif letter == "I" and low <= offset <= high - size:
                expected[position, -size, int("".join(map(str, encode(read[offset : offset + size]))), 4)] += 1
            position, offset = position + size * (letter in "MDN"), offset + size * (letter in "MIS")
    pileup = pile_up(genome, reads, candidates)
    found = [((each >> 29) - origin, (each >> 24 & 31) - 8, each >> 8 & 0xFFFF) for each in pileup.sightings.tolist()]
    assert Counter(found) == expected
    assert {shift for _, shift, _ in found} == {0, 3, -4}
    assert Counter(at - origin for start, end in zip(*pileup[1:], strict=True) for at in range(start, end)) == depths


def test_planted_variants_and_their_rate_are_recovered_however_the_work_is_split(plain, tmp_path, monkeypatch):
    sequence, genome = plain
    rng, both, one = np.random.default_rng(2), range(100, 11_900, 200), range(200, 11_900, 200)
    first = mutated(sequence, *both)
    sequences = [substitute(read, 0.002, rng) for read in tiled(first, 5) + tiled(mutated(first, *one), 5, first=2)]
    learnt = learn(genome, sequences, tmp_path)
    costs = costs_of(genome, learnt)
    assert {allele for allele, cost in costs.items() if cost < 0.5} == {snp(sequence, at) for at in (*both, *one)}
    assert (learnt.summary.snps, learnt.summary.indels) == (len(both) + len(one), 0)
    assert learnt.summary.deep_variants / learnt.summary.deep_sites == pytest.approx(0.01, rel=0.03)

    monkeypatch.setattr(variants, "_BLOCKS_AT_ONCE", 100)
    monkeypatch.setattr(variants, "_SAMPLED_BLOCKS", 10)
    again = learn(genome, sequences, tmp_path, chunks=3)
    assert (costs_of(genome, again), again.summary) == (costs, learnt.summary)


@pytest.mark.parametrize("is_wild", [False, True])
def test_one_witness_is_enough_only_in_a_wild_strain_and_copies_are_one_witness(plain, tmp_path, is_wild):
    sequence, genome = plain
    rng, deep = np.random.default_rng(3), mutated(sequence[:10_000], *range(50, 10_000 * is_wild, 100))
    sequences = [substitute(read, 0.003, rng) for read in tiled(deep, 3)]
    thin = mutated(sequence, 10_535, 11_035, 11_535)
    sequences += [thin[10_500:10_570], *[thin[11_000:11_070]] * 5, thin[11_500:11_570], thin[11_490:11_560]]
    costs = costs_of(genome, learn(genome, sequences, tmp_path))
    single, copies, two = (costs.get(snp(sequence, at), np.inf) for at in (10_535, 11_035, 11_535))
    assert single == copies
    assert single < 0.5 if is_wild else single > 3
    assert two < 0.5


def test_copies_learn_an_allele_alike_and_their_differences_and_poor_bases_are_no_variants(make_genome, tmp_path):
    builder = Builder(4)
    gene = builder.random(600)
    starts = [builder.add([each]).exons[0][0] - 1 for each in (gene, mutated(gene, 450))]
    genome, reads = make_genome(builder.contigs), tiled(mutated(gene, 150), 3)
    expected = {snp(builder.sequence, start + 150): 0 for start in starts}
    assert costs_of(genome, learn(genome, reads, tmp_path)) == expected
    assert not len(learn(genome, reads, tmp_path, quality=10).alleles)


def test_a_known_allele_costs_what_the_table_says_on_both_strands_and_at_either_end(plain):
    sequence, genome = plain
    at = next(at for at in range(1000, 11_000) if sequence[at - 1 : at + 4] == "ACGTC")
    cases = {
        snp(sequence, at): (mutated(sequence, at), 1),
        (at, 2, 0): (sequence[:at] + sequence[at + 2 :], 2),
        (at, -3, 0b111110): (sequence[:at] + "TTG" + sequence[at:], 3),
    }
    for (position, shift, bases), (own, edits) in cases.items():
        alleles = np.array([(position + genome.starts[0], 0.25, bases, shift)], VARIANT)
        reads = [own[start : start + LENGTH] for start in (at - 2, at - 30, at - LENGTH + 4)]
        wrong = mutated(mutated(sequence, at), at)[at - 30 : at + 40]
        known = SampleVariants(alleles, VariantSummary(0, 0, 0, 0))
        _, found = search(genome, [*reads, *map(reverse_complement, reads), wrong], known)
        best = found.records[
            [start + found.records["sequence_loglik"][start:end].argmax() for start, end in pairwise(found.offsets)]
        ]
        assert best["sequence_loglik"][:-1].tolist() == [-0.25] * 6
        assert best["edits"][:-1, 0].tolist() == [edits] * 6
        assert best["sequence_loglik"][-1] < -5


def test_each_sample_is_placed_with_its_own_variants_and_tagged_against_the_genome(make_genome, workers, tmp_path):
    """One has two SNPs in the first bases of an exon, a deletion at the end of another, and variants elsewhere."""
    builder = Builder(5)
    parts = [builder.random(197) + "CAG", builder.intron(100), "CTCAC" + builder.random(190) + "CATCG"]
    parts += [builder.intron(90), "TACA" + builder.random(196)]
    start = builder.add(parts).exons[0][0]
    reference = "".join(parts[::2])
    own = mutated(reference[:399] + reference[400:520] + reference[523:], 200, 202, 60, 120, 300, 500)
    own_reads = [own[at : at + LENGTH] for at in range(len(own) - LENGTH)]
    genome = make_genome(builder.contigs)
    samples, bams = [], {}
    for name, reads in {"wild": own_reads, "reference": [*tiled(reference, 2), own_reads[133]]}.items():
        (tmp_path / name).mkdir()
        samples.append(Sample(name, (single_lane(tmp_path / name, reads),)))
        bams[name] = tmp_path / f"{name}.bam"
    (tmp_path / "run").mkdir()
    settings = PlaceSettings(genome.path, tuple(samples), index=genome.path.with_name("index"))
    summary = finish(place(settings, workers, tmp_path / "run", bams))

    facts = [sample_facts(sample)["own variants"] for sample in summary.samples]
    assert facts[0].startswith("6 SNPs and 2 indels; one in ")
    assert facts[1] == "0 SNPs and 0 indels"
    assert summary.junctions == 2
    wild = read_bam(bams["wild"])
    short = wild["133", 0]
    assert (short.reference_start + 1, short.cigarstring) == (start + 133, "67M100N3M")
    assert (short.get_tag("NM"), short.get_tag("MD")) == (2, "67C1C0")
    assert {wild[str(at), 0].cigarstring for at in range(333, 395)} == {
        f"{399 - at}M1D90N{at - 329}M" for at in range(333, 395)
    }
    assert read_bam(bams["reference"])[str(len(tiled(reference, 2))), 0].cigarstring != "67M100N3M"


@pytest.mark.parametrize("acceptor", ["AG", "TC"])
def test_another_splice_site_is_not_learnt_as_a_deletion(make_genome, tmp_path, acceptor):
    """Four bases before its end, the intron has a far better acceptor."""
    builder = Builder(6)
    parts = [builder.random(197) + "CAG", builder.intron(100) + "GG" + acceptor, "CACT" + builder.random(196)]
    builder.add(parts)
    builder.add([other := builder.random(10_000)])
    genome = make_genome(builder.contigs)
    sequences = tiled(parts[0] + parts[2], 2) + tiled(other, 4)
    assert not len(learn(genome, sequences, tmp_path).alleles)


@pytest.mark.parametrize("unspliced", ["none", "with it", "without it"])
def test_a_deletion_beside_an_intron_is_refuted_by_unspliced_reads_that_lack_it(make_genome, tmp_path, unspliced):
    builder = Builder(7)
    parts = [builder.random(195) + "CATCG", builder.intron(100), "TACA" + builder.random(196)]
    builder.add(parts), builder.add([other := builder.random(900)])
    sequences = tiled(parts[0][:-1] + parts[2], 2) + tiled("".join(other[at : at + 98] for at in range(0, 900, 100)), 2)
    if unspliced != "none":
        sequences += tiled(parts[0][: 199 if unspliced == "with it" else 200] + parts[1] + parts[2], 10)
    genome = make_genome(builder.contigs)
    assert ((699, 1, 0) in costs_of(genome, learn(genome, sequences, tmp_path))) == (unspliced != "without it")
