"""The spliced search against a plain enumeration of alignments, scored from the definition. All reads are simulated.

The twin works on strings. An alignment is a start, a strand and a CIGAR, as a tuple of (length, letter).
"""

from functools import cache
from itertools import combinations, pairwise, product
from math import log, prod
from typing import NamedTuple

import numpy as np
import pytest

from flatengine.core.bases import encode, reverse_complement
from flatengine.core.ragged import Ragged
from flatengine.introns.fitting import fit_intron_lengths
from flatengine.placer.evidence.columns import Reads
from flatengine.placer.models.errors import ReadErrors
from flatengine.placer.models.scoring import GenomeModel, SampleModel, scoring_tables
from flatengine.placer.models.splice_sites import fit_splice_sites
from flatengine.placer.priors.catalogue import Catalogue, junction_keys
from flatengine.placer.search.blocks import cut_into_blocks
from flatengine.placer.search.candidates import find_candidates
from flatengine.placer.search.seeds import find_seeds
from flatengine.placer.summary import InsertSize
from tests.transcriptomes import Builder, introns_of, mutated

LENGTH = 64
MIN_BLOCK, BASES_PER_MISMATCH = 5, 12  # what the enumeration allows within an exon
MISMATCH_RATES = 10 ** (-np.arange(94) / 10) / 2 + 1e-3  # by quality
INDEL_RATE, CLIP_RATE_3, CLIP_RATE_5 = 1e-4, 1e-3, 3e-3
INSERT_MEAN, INSERT_DEVIATION, GAP_WEIGHTS = 170, 40, (0.6, 0.25, 0.1, 0.05)
TERMS = "sequence_loglik", "intron_lengths", "splice_sites", "mate_gap"


class Read(NamedTuple):
    bases: str
    qualities: tuple


class Alignment(NamedTuple):
    start: int
    reverse: bool
    cigar: tuple

    def steps(self):
        """Each operation, with where it begins in the genome and in the read."""
        position, offset = self.start, 0
        for length, letter in self.cigar:
            yield length, letter, position, offset
            position += length * (letter in "MDN")
            offset += length * (letter in "MIS")

    def total(self, letters):
        return sum(length for length, letter in self.cigar if letter in letters)

    def clip(self, end):
        return self.cigar[end][0] * (self.cigar[end][1] == "S")

    @property
    def end(self):
        return self.start + self.total("MDN")

    @property
    def introns(self):
        return {(position, position + length) for length, letter, position, _ in self.steps() if letter == "N"}


class Twin:
    """A gene with a small exon and an exon that can be skipped, a gene on the other strand with a GC-AG intron, and
    perhaps a processed copy of the first that differs in a few bases."""

    def __init__(self, make_genome, has_copy):
        builder = Builder(7)
        first = builder.parts([150, 30, 70, 45, 160], [80, 95, 130, 88])
        second = builder.parts([140, 36, 170], [110, 76])
        second[1] = builder.intron(110, ("GC", "AG"))
        builder.add(first)
        builder.add(second, strand="-")
        if has_copy:
            builder.add([mutated("".join(first[::2]), *range(20, 455, 70))])
        self.transcripts = [
            "".join(first[::2]),
            "".join(first[number] for number in (0, 2, 4, 8)),
            "".join(second[::2]),
        ]
        exons = builder.transcripts[0].exons
        self.gene_introns = [(exons[one][1], exons[other][0] - 1) for one, other in [*pairwise(range(5)), (2, 4)]]
        self.all_introns = self.gene_introns + [
            (start - 1, end) for _, start, end in introns_of(builder.transcripts[1])
        ]
        self.sequence, self.genome = builder.sequence, make_genome(builder.contigs)
        self.origin = int(self.genome.starts[0])
        self.introns = fit_intron_lengths(builder.rng.integers(60, 320, 500))
        self.sites = fit_splice_sites(self.genome, np.empty(0, np.int64), np.empty(0, np.int64))

        lengths = np.arange(len(self.sequence))
        self.delta = np.maximum(self.introns.probabilities(lengths), 1e-30)
        self.gaps = [1e-7 + 0.98 * normal(lengths, INSERT_DEVIATION) + 0.02 * normal(lengths, 3 * INSERT_DEVIATION)]
        for _ in GAP_WEIGHTS[1:]:
            self.gaps.append(np.convolve(self.gaps[-1], self.delta)[: len(lengths)])
        self.site_odds, self.enumerated = cache(self.site_odds), cache(self.enumerated)

    def scoring(self, sense_share):
        errors = ReadErrors(MISMATCH_RATES, 0.0, INDEL_RATE, np.array([CLIP_RATE_3, CLIP_RATE_5]))
        sample = SampleModel(errors, InsertSize(INSERT_MEAN, INSERT_DEVIATION, {}, GAP_WEIGHTS), sense_share)
        return scoring_tables(GenomeModel(len(self.sequence), self.introns, self.sites), sample)

    def known_sites(self, usages):
        """The search's table of known junctions, from {intron: usage}."""
        starts, ends = np.array(list(usages), np.int64).reshape(-1, 2).T + self.origin
        keys = junction_keys(starts, ends)
        sites = Catalogue.of(self.genome, self.scoring(0.5), keys, keys[:0]).sites
        for entry in sites.entries[:-1]:
            ends = sorted(abs(entry[field]) - self.origin for field in ("position", "partner"))
            entry["usage"] = usages[tuple(ends)]
        return sites

    def search(self, fragments, sense_share=0.5, usages=None):
        """The engine's candidates for tuples of one read or two."""
        mates = [read for fragment in fragments for read in fragment]
        names = Ragged.from_strings(map(str, range(len(fragments))))
        bases = Ragged.from_rows([encode(read.bases) for read in mates], np.uint8)
        qualities = np.concatenate([read.qualities for read in mates]).astype(np.uint8)
        reads = Reads.of(names, bases, qualities)
        seeds = find_seeds(self.genome.index, reads, seeks_adapters=False)
        return find_candidates(self.genome, self.scoring(sense_share), self.known_sites(usages or {}), reads, seeds)

    def listed(self, candidates, pair):
        """A pair's candidate records, by their mates' alignments."""
        found = {}
        for record in candidates.records[candidates.offsets[pair] : candidates.offsets[pair + 1]]:
            codes = iter(candidates.cigars[record["cigar"] :].tolist())
            cigars = [[next(codes) for _ in range(count)] for count in record["operations"]]
            alignments = (
                Alignment(int(start) - self.origin, bool(reverse), tuple((op >> 4, "MIDNS"[op & 15]) for op in cigar))
                for start, reverse, cigar in zip(record["starts"], record["reverse"], cigars, strict=True)
                if cigar
            )
            found[tuple(alignments)] = record
        return found

    def enumerated(self, read):
        """Every alignment of the whole read in one, two or three blocks, on either strand."""
        found, windows = [], np.lib.stride_tricks.sliding_window_view(encode(self.sequence), LENGTH)
        for reverse in (False, True):
            differs = windows != encode(reverse_complement(read.bases) if reverse else read.bases)
            mismatches = np.pad(differs.cumsum(axis=1), ((0, 0), (1, 0))).T.copy()  # by offset and diagonal

            @cache
            def diagonals(first, end, mismatches=mismatches):
                fits = mismatches[end] - mismatches[first] <= (end - first) // BASES_PER_MISMATCH
                return np.flatnonzero(fits).tolist() if end - first >= MIN_BLOCK else []

            for cuts in (cuts for count in range(3) for cuts in combinations(range(1, LENGTH), count)):
                blocks = list(pairwise((0, *cuts, LENGTH)))
                if not diagonals(*max(blocks, key=lambda block: block[1] - block[0])):
                    continue
                for chosen in product(*(diagonals(*block) for block in blocks)):
                    introns = [after - before for before, after in pairwise(chosen)]
                    if all(length >= 20 for length in introns):
                        cigar = [(blocks[0][1], "M")]
                        for length, (first, end) in zip(introns, blocks[1:], strict=True):
                            cigar += [(length, "N"), (end - first, "M")]
                        found.append(Alignment(chosen[0], reverse, tuple(cigar)))
        return found

    def best(self, fragment, sense_share):
        """The likeliest of the enumerated alignments, or of their pairs that face each other, with its likelihood."""
        options = []
        for read in fragment:
            alone = {each: sum(self.terms([read], [each], 0.5)) for each in self.enumerated(read)}
            floor = max(alone.values()) - 25  # more than any mate gap here could make up for
            options.append([each for each, likelihood in alone.items() if likelihood > floor])
        placements = (each for each in product(*options) if len(each) == 1 or facing(*each))
        return max((sum(self.terms(fragment, each, sense_share)), each) for each in placements)

    def terms(self, fragment, alignments, sense_share, apart=False):
        """Mates are `apart` if they were placed each by itself."""
        introns = set().union(*(each.introns for each in alignments))
        forward_share = 1 - sense_share if alignments[0].reverse else sense_share
        strands = [
            log(share) + sum(self.site_odds(*intron, antisense) for intron in introns)
            for antisense, share in ((False, forward_share), (True, 1 - forward_share))
        ]
        return (
            sum(map(self.sequence_term, fragment, alignments)) - (0 if apart else self.shared(fragment, alignments)),
            sum(log(self.delta[end - start]) for start, end in introns),
            max(strands) if introns else 0.0,
            self.mate_gap(alignments, apart) if len(alignments) == 2 else 0.0,
        )

    def mismatches(self, read, alignment):
        """Each one's part of the sequence term, by its position and base."""
        bases = reverse_complement(read.bases) if alignment.reverse else read.bases
        rates = MISMATCH_RATES[list(read.qualities[:: -1 if alignment.reverse else 1])]
        return {
            (position + at - offset, bases[at]): log(1 / 4 if bases[at] == "N" else rates[at] / 3 / (1 - rates[at]))
            for length, letter, position, offset in alignment.steps()
            for at in range(offset, offset + length * (letter == "M"))
            if bases[at] != self.sequence[position + at - offset]
        }

    def shared(self, fragment, alignments):
        first, second = [*map(self.mismatches, fragment, alignments), {}][:2]
        return sum(max(first[each], second[each]) for each in first.keys() & second.keys())

    def sequence_term(self, read, alignment):
        bases = reverse_complement(read.bases) if alignment.reverse else read.bases
        term = sum(self.mismatches(read, alignment).values())
        for length, letter, position, offset in alignment.steps():
            if letter == "S":
                term += log(CLIP_RATE_5 if (offset == 0) != alignment.reverse else CLIP_RATE_3)
                term += length * (log(1 / 4) - 0.05)
            elif letter in "ID":
                # It is the leftmost of the positions at which it gives the same read; each of them counts.
                longer, at = (bases, offset) if letter == "I" else (self.sequence, position)
                shifts = next(n for n in range(LENGTH) if longer[at + n : at + n + 1] != longer[at + length + n :][:1])
                end = position + length * (letter == "D")
                shifts = min([shifts, *(start - end for start, _ in alignment.introns if start >= end)])
                term += log(INDEL_RATE * (shifts + 1)) - 0.5 * (length - 1)
                term += length * log(1 / 4) * (letter == "I" and shifts < length)
        return term

    def site_odds(self, start, end, antisense):
        sequence = reverse_complement(self.sequence) if antisense else self.sequence
        start, end = (len(sequence) - end, len(sequence) - start) if antisense else (start, end)

        def number(bases):
            return int("".join(str("ACGT".index(base)) for base in bases), 4)

        odds = self.sites.motifs[number(sequence[start : start + 2] + sequence[end - 2 : end])]
        for table, flank in zip(
            self.sites.flanks, (sequence[start - 4 :][:12], sequence[end - 24 :][:26]), strict=True
        ):
            odds += sum(table[at, number(flank[at - 1 : at + 1])] for at in range(1, len(flank)))
        return odds

    def mate_gap(self, alignments, apart):
        if apart:
            return -log(2 * len(self.sequence) + 1) - 7
        left, right = facing(*alignments)
        span = span_of(left, right)
        if right.start >= left.end:
            return log(sum(weight * gap[span] for weight, gap in zip(GAP_WEIGHTS, self.gaps, strict=True)))
        clash = any(
            start < other.end and end > other.start
            for one, other in ((left, right), (right, left))
            for start, end in one.introns - other.introns
        )
        dovetail = max(left.start - right.start, left.end - right.end, 0)
        return log(self.gaps[0][max(span, 1)]) - 12 * clash + min(dovetail, 5) * log(1 / 4)

    def gap_by_known_junctions(self, left, right, usages):
        """The gap's probability, summed over each set of known introns within it, and the likeliest insert size."""
        inside = sorted(intron for intron in usages if left.end <= intron[0] and intron[1] <= right.start)
        span, routes = span_of(left, right), []
        for taken in (taken for count in range(len(inside) + 1) for taken in combinations(inside, count)):
            if all(one[1] <= other[0] for one, other in pairwise(taken)):
                passed = {start for start, _ in inside if not any(low <= start < high for low, high in taken)}
                passing = (max(1 - sum(usages[each] for each in inside if each[0] == site), 0.03) for site in passed)
                size = span - sum(end - start for start, end in taken)
                routes.append((prod(usages[each] for each in taken) * prod(passing) * self.gaps[0][size], size))
        unseen = 0.3 * sum(weight * gap[span] for weight, gap in zip(GAP_WEIGHTS[1:], self.gaps[1:], strict=True))
        return log(sum(probability for probability, _ in routes) + unseen), max(routes)[1]

    def fragments(self, count, mates, seed, substitutions=1):
        """A read has up to so many substitutions, and its base qualities vary."""
        rng, fragments = np.random.default_rng(seed), []
        for _ in range(count):
            transcript, size = self.transcripts[rng.integers(3)], int(rng.integers(LENGTH + 10, 240))
            start = rng.integers(len(transcript) - size)
            ends = [transcript[start:][:LENGTH], reverse_complement(transcript[start : start + size])[:LENGTH]]
            reads = (
                mutated(ends[end], *rng.integers(LENGTH, size=rng.integers(substitutions + 1)))
                for end in rng.permutation(2)
            )
            fragments.append(
                tuple(Read(bases, tuple(rng.integers(15, 41, LENGTH).tolist())) for bases in reads)[:mates]
            )
        return fragments


def normal(lengths, deviation):
    return np.exp(-0.5 * ((lengths - INSERT_MEAN) / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))


def facing(*alignments):
    """The forward and the reverse mate, if they point at each other."""
    left, right = sorted(alignments, key=lambda each: each.reverse)
    return (left, right) if left.reverse != right.reverse and left.start < right.end else None


def span_of(left, right):
    """The fragment's length, if no intron lies between the mates."""
    introns = sum(end - start for start, end in left.introns | right.introns)
    indels = sum(each.total("I") - each.total("D") for each in (left, right))
    return right.end - left.start - introns + indels + left.clip(0) + right.clip(-1)


def terms_of(record):
    return tuple(float(record[term]) for term in TERMS)


@pytest.fixture(scope="module")
def twin(make_genome):
    return Twin(make_genome, has_copy=True)


@pytest.fixture(scope="module")
def twin_without_copy(make_genome):
    return Twin(make_genome, has_copy=False)


@pytest.mark.parametrize(("mates", "sense_share"), [(1, 0.5), (2, 0.5), (2, 0.1)])
def test_every_term_of_every_candidate_is_as_defined(twin, mates, sense_share):
    fragments = twin.fragments(300, mates, seed=1)
    candidates, seen = twin.search(fragments, sense_share), set()
    for pair, fragment in enumerate(fragments):
        for alignments, record in twin.listed(candidates, pair).items():
            apart = record["insert_size"] == 0
            expected = twin.terms(fragment, alignments, sense_share, apart)
            assert terms_of(record) == pytest.approx(expected, abs=1e-3), alignments
            seen |= {f"{len(each.introns)} introns" for each in alignments} | {f"strand {record['strand']}"}
            seen |= {"clip" for each in alignments if each.total("S")}
            if apart:
                seen.add("apart")
            else:
                left, right = facing(*alignments)
                seen.add("shared intron" if left.introns & right.introns else "gap" if record["span"] else "overlap")
                assert record["span"] == span_of(left, right) * (right.start >= left.end)
    assert seen >= {"0 introns", "1 introns", "2 introns", "strand 1", "strand -1", "clip"}
    assert mates == 1 or seen >= {"shared intron", "gap", "overlap", "apart"}


def compare_best(twin, fragments, usages=None):
    """Returns the best alignments that the search missed."""
    candidates, missed, agreed = twin.search(fragments, usages=usages), [], []
    for pair, fragment in enumerate(fragments):
        likelihoods = {each: sum(terms_of(record)) for each, record in twin.listed(candidates, pair).items()}
        best = max(likelihoods, key=likelihoods.get)
        expected_likelihood, expected = twin.best(fragment, 0.5)
        if likelihoods[best] < expected_likelihood - 1e-3:
            missed.append(expected)
        elif all(each in twin.enumerated(read) for each, read in zip(best, fragment, strict=True)):
            # Otherwise a clip, an indel or a block that is too short for the enumeration has done better.
            assert expected in likelihoods
            assert likelihoods[best] == pytest.approx(expected_likelihood, abs=1e-3)
            agreed.append(expected)
    assert len(agreed) > 0.6 * len(fragments)
    assert {len(each.introns) for alignments in agreed for each in alignments} == {0, 1, 2}
    return missed


@pytest.mark.parametrize("mates", [1, 2])
def test_the_best_alignment_of_an_exact_read_is_found_across_new_junctions(twin_without_copy, mates):
    assert compare_best(twin_without_copy, twin_without_copy.fragments(40, mates, seed=2, substitutions=0)) == []


@pytest.mark.parametrize("mates", [1, 2])
def test_the_best_alignment_is_found_across_known_junctions_despite_substitutions_and_a_copy(twin, mates):
    assert compare_best(twin, twin.fragments(40, mates, seed=2), dict.fromkeys(twin.all_introns, 0.5)) == []


def test_a_substitution_hides_a_new_junction_only_from_within_an_overhang_too_short_for_a_seed(twin_without_copy):
    missed = compare_best(twin_without_copy, twin_without_copy.fragments(80, 1, seed=2))
    assert len(missed) <= 4
    assert all(min(length for length, _ in alignment.cigar) < 24 for (alignment,) in missed)


def test_indels_unknown_bases_and_clips_cost_what_is_defined(twin):
    exon, qualities = twin.transcripts[2][10:130], tuple(range(20, 40)) * 4
    sequences = [exon[:at] + exon[at + length : LENGTH + length] for at in range(26, 36) for length in (1, 3, 8)]
    sequences += [(exon[:at] + extra + exon[at:])[:LENGTH] for at in range(26, 36) for extra in ("A", "GT", "CATC")]
    sequences += [exon[:30] + "N" + exon[31:LENGTH], mutated(exon[:LENGTH], *range(9))]
    fragments = [
        (Read(each, qualities[:LENGTH]),) for bases in sequences for each in (bases, reverse_complement(bases))
    ]
    candidates, letters = twin.search(fragments), set()
    for pair, fragment in enumerate(fragments):
        alignments, record = max(twin.listed(candidates, pair).items(), key=lambda item: sum(terms_of(item[1])))
        assert terms_of(record) == pytest.approx(twin.terms(fragment, alignments, 0.5), abs=1e-3), alignments
        letters |= {letter for _, letter in alignments[0].cigar}
    assert letters == set("MIDS")


def test_a_mismatch_that_both_mates_show_counts_once(twin):
    fragment = mutated(twin.transcripts[2][100:184], 30, 50)  # on each side of an intron
    forward, reverse = fragment[:LENGTH], reverse_complement(fragment)[:LENGTH]
    other = reverse_complement(mutated(fragment, 30))[:LENGTH]  # with another wrong base at the first

    def cost(quality):
        return log(3 * (1 - MISMATCH_RATES[quality]) / MISMATCH_RATES[quality])

    for second, expected in (reverse, 2 * cost(35)), (other, 2 * cost(35) + cost(20)):
        mates = Read(forward, (35,) * LENGTH), Read(second, (20,) * LENGTH)
        candidates = twin.search([mates, mates[::-1]], usages=dict.fromkeys(twin.all_introns, 0.5))
        for pair in range(2):
            best = max(twin.listed(candidates, pair).values(), key=lambda record: sum(terms_of(record)))
            assert (best["sequence_loglik"], *best["edits"]) == pytest.approx((-expected, 2, 2))


def test_mates_that_do_best_apart_keep_their_gap_where_they_face_each_other(make_genome):
    """The second mate is exact on another contig, and has three mismatches beside the first."""
    twin = Twin(make_genome, has_copy=False)
    first, near = twin.transcripts[0][:LENGTH], twin.transcripts[0][80:144]
    far = mutated(near, 22, 30, 40)
    twin.genome = make_genome({"chr1": twin.sequence, "chr2": twin.sequence[:200] + far + twin.sequence[200:400]})
    candidates = twin.search([(Read(first, (20,) * LENGTH), Read(reverse_complement(far), (20,) * LENGTH))])
    records = sorted(candidates.records, key=lambda record: -sum(terms_of(record)))
    assert [(record["insert_size"], record["edits"][1]) for record in records] == [(0, 0), (144, 3)]


@pytest.mark.parametrize("strand", "+-")
def test_a_micro_exon_is_found_in_a_long_intron_and_an_insertion_is_not_taken_for_one(make_genome, strand):
    twin, builder, expected = Twin(make_genome, has_copy=False), Builder(8), {}
    for size in (3, 6, 9):
        exons = builder.random(28) + "CAG", ("CTA" + builder.random(size))[: size - 1] + "C", "TC" + builder.random(29)
        builder.add([exons[0], builder.intron(900), exons[1], builder.intron(700), exons[2]], strand=strand)
        expected["".join(exons)] = [700, 900]
        expected[exons[0] + mutated(exons[1], *range(size)) + exons[2]] = [1600 + size]
    twin.genome = make_genome(builder.contigs)
    candidates = twin.search([(Read(bases, (35,) * len(bases)),) for bases in expected])
    for pair, lengths in enumerate(expected.values()):
        (best,), _ = max(twin.listed(candidates, pair).items(), key=lambda item: sum(terms_of(item[1])))
        assert sorted(end - start for start, end in best.introns) == lengths


def test_known_junctions_weigh_each_route_through_the_gap(twin):
    usages = dict(zip(twin.gene_introns, (0.99, 0.8, 0.6, 0.9, 0.3), strict=True))
    fragments = twin.fragments(200, 2, seed=3)
    candidates, spliced_gaps = twin.search(fragments, usages=usages), 0
    for pair, fragment in enumerate(fragments):
        for alignments, record in twin.listed(candidates, pair).items():
            assert terms_of(record) == pytest.approx(twin.terms(fragment, alignments, 0.5), abs=1e-3)
            left, right = facing(*alignments)
            if right.start < left.end:
                assert (record["known_gap"], record["insert_size"]) == (0, span_of(left, right))
            else:
                gap, insert_size = twin.gap_by_known_junctions(left, right, usages)
                assert record["mate_gap"] + record["known_gap"] == pytest.approx(gap, abs=1e-3)
                assert record["insert_size"] == insert_size
                spliced_gaps += insert_size < record["span"]
    assert spliced_gaps > 20


def test_blocks_are_the_alignments_cut_at_their_introns(twin):
    fragments = twin.fragments(200, 2, seed=4)
    first, second = fragments[0]
    fragments.append((first._replace(bases=first.bases[:30] + "ACGTAC" + first.bases[30:-6]), second))
    fragments.append((first._replace(bases=first.bases[:30] + first.bases[33:] + "NNN"), second))
    candidates, sites = twin.search(fragments), twin.known_sites(dict.fromkeys(twin.gene_introns[1:], 0.5))
    entries = {
        (start - twin.origin, end - twin.origin): number for number, (start, end, *_) in enumerate(sites.entries)
    }
    expected, counts = [], []
    for alignments in (each for pair in range(len(fragments)) for each in twin.listed(candidates, pair)):
        counts.append(sum(len(each.introns) + 1 for each in alignments))
        for mate, alignment in enumerate(alignments):
            introns = sorted(alignment.introns)
            edges = [alignment.start, *(edge for intron in introns for edge in intron), alignment.end]
            for start, end, intron in zip(edges[::2], edges[1::2], [*introns, None], strict=True):
                clipped = (start == edges[0] and alignment.clip(0) > 0) + 2 * (not intron and alignment.clip(-1) > 0)
                repeated = mate == 1 and intron in alignments[0].introns
                start, end = start + twin.origin, end + twin.origin
                expected.append((start, end, entries.get(intron, -1), mate, bool(intron), repeated, clipped))
    blocks = cut_into_blocks(candidates, sites)
    assert blocks.records[["start", "end", "junction", "mate", "spliced", "repeated", "clipped"]].tolist() == expected
    assert np.diff(blocks.offsets).tolist() == counts
    assert blocks.records["repeated"].any()
    assert set(blocks.records["clipped"].tolist()) >= {0, 1, 2}
    assert set(np.sign(blocks.records["junction"][blocks.records["spliced"]]).tolist()) == {-1, 1}
    assert set((candidates.cigars & 15).tolist()) == {0, 1, 2, 3, 4}
