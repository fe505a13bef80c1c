"""The probability of a junction. It is beyond Lou et al. 2011, who list the junctions of each pair's best placement.

It is the lowest of three:

1. That some pair takes it: 1 - Π(1 - p), over the pairs' posteriors p of taking it. Errors in the locus are taken as
   independent between pairs.
2. That the intron lies just there: the highest posterior that any one pair gives it, given that pair's locus. Errors in
   the position of a splice site are taken as shared by all pairs, so more pairs do not lessen them.
3. That it is an intron and no artefact: 1 / (1 + (variant + chimera) / intron + repeat). An annotated junction is
   spared this test. With f distinct fragments, a longest overhang of h bases, and the `JunctionParameters`:

       intron = prior odds × α / (other fragments at its busier end + α), as for a new junction in model 3
       variant = variant_odds × ¼^(h - variant_bases) × (usual_overhang / h)^(f - 1)
       chimera = chimera_odds / fragment_likelihood_ratio^(f - 1)
       repeat = repeat_odds × Π over the two sides of (unaligned_flank + (1 - unaligned_flank) × LR)

   No exponent is under 0, and usual_overhang / h is not under 1. LR is the binomial likelihood ratio, for copies of a
   repeat against unrelated sequence, of the matches between the flank of the intron's start and that of its end.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_ids
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.posterior import locus_slots
from flatengine.placer.models.splice_sites import site_bases
from flatengine.placer.priors.catalogue import Catalogue, introns_of
from flatengine.placer.priors.junction_frequency import PSEUDOCOUNT


@dataclass(frozen=True)
class JunctionParameters:
    """Every hand-set number of the junction probability.

    None is fitted or from a paper. Each is a guess, set with the real sets of docs/benchmarks.md in view; so the
    figures for those sets are not held out.
    """

    # A variant under the last bases of reads, which all reads there show alike, and which an intron can explain away.
    variant_odds: float = 2e-3  # per position
    variant_bases: int = 2  # that it changes; each further base of overhang matches by chance, with probability ¼
    usual_overhang: int = 15  # bases; if no fragment has so many, each further one is evidence for the variant

    # A chimera: two sequences joined by chance in one molecule.
    chimera_odds: float = 1e-10  # per position, of a join to one given other position
    fragment_likelihood_ratio: float = 50.0  # of each further distinct fragment, for an intron against a chimera

    # A slip from one copy of a repeat to the next, which shows as like sequence around the two ends.
    repeat_odds: float = 1e-4  # per junction
    flank_bases: int = 24  # compared on each side of the two ends
    copy_identity: float = 0.85  # the share of matching bases between copies
    chance_identity: float = 0.3  # the same between unrelated sequences
    unaligned_flank: float = 0.3  # the probability that an indel spoils the comparison on one side

    # A pair adds to the overhang and the distinct fragments only with a higher posterior, given its locus.
    min_supporting_posterior: float = 0.3
    # A junction with no more than this by the first two rules keeps that, and is not tested for artefacts.
    min_tested_probability: float = 0.01


PARAMETERS = JunctionParameters()

# Distinct fragments are counted in a bitmap of one word, in which each sets the bit (start + 7 × end) mod 61. Copies of
# a fragment set the same bit; a few collisions only make the count too low. A guess: any two such primes would do.
_END_MULTIPLIER = 7
_BITMAP_BITS = 61
_MAX_POSTERIOR = 1 - 1e-9  # keeps ln(1 - p) finite
_BATCH = 20_000  # junctions


@dataclass(frozen=True)
class JunctionSupport:
    """One row for each pair and junction that any of the pair's candidates takes."""

    entries: IntArray  # of the catalogue
    posteriors: FloatArray  # that the pair takes the junction
    given_locus: FloatArray  # the same, given that the pair comes from that locus
    overhangs: IntArray  # the shorter of the two blocks beside the intron, in the alignment where that is longest
    fragment_bits: NDArray[np.uint64]


def find_support(evidence: Evidence, posteriors: FloatArray) -> JunctionSupport:
    """`posteriors` is by candidate."""
    records, blocks = evidence.candidates.records, evidence.blocks.records
    spliced = np.flatnonzero(blocks["spliced"])
    candidates = row_ids(evidence.blocks.offsets)[spliced]
    keys = row_ids(evidence.candidates.offsets)[candidates] << 32 | blocks["junction"][spliced]
    keys, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.minimum(np.bincount(rows, posteriors[candidates] * ~blocks["repeated"][spliced]), 1)

    lengths = blocks["end"] - blocks["start"]
    overhangs = np.zeros(len(keys), np.int64)
    np.maximum.at(overhangs, rows, np.minimum(lengths[spliced], lengths[spliced + 1]))

    candidates = candidates[firsts]  # a row takes its locus and its fragment from its first candidate
    slots = locus_slots(evidence.candidates)
    locus_posteriors = np.bincount(slots, posteriors)[slots[candidates]]
    hashes = (records["starts"][candidates, 0] + _END_MULTIPLIER * records["ends"][candidates, 1]).astype(np.uint64)
    return JunctionSupport(
        entries=keys & 0xFFFFFFFF,
        posteriors=totals,
        given_locus=totals / np.maximum(locus_posteriors, np.maximum(totals, 1e-30)),
        overhangs=overhangs,
        fragment_bits=np.uint64(1) << hashes % np.uint64(_BITMAP_BITS),
    )


def _repeat_odds(genome: Genome, keys: IntArray) -> FloatArray:
    """The term `repeat` of each junction."""
    flank, copy, unrelated = PARAMETERS.flank_bases, PARAMETERS.copy_identity, PARAMETERS.chance_identity
    starts, ends = (site_bases(genome, boundaries, flank, 2 * flank) for boundaries in introns_of(keys))
    matches = (starts == ends).reshape(-1, 2, flank).sum(axis=2)
    ratios = (copy / unrelated) ** matches
    ratios *= ((1 - copy) / (1 - unrelated)) ** (flank - matches)
    sides = PARAMETERS.unaligned_flank + (1 - PARAMETERS.unaligned_flank) * ratios
    return PARAMETERS.repeat_odds * sides.prod(axis=1)


class JunctionEvidence:
    """A run's support for its junctions, summed by entry of the catalogue."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        count = len(catalogue.sites.entries)
        self.expected = np.zeros(count)  # Σ p: the expected number of pairs that take it
        self._log_untaken = np.zeros(count)  # Σ ln(1 - p)
        self._best_given_locus = np.zeros(count)
        self._overhangs = np.ones(count, np.int64)
        self._fragment_bits = np.zeros(count, np.uint64)

    def add(self, support: JunctionSupport) -> None:
        is_supporting = support.given_locus > PARAMETERS.min_supporting_posterior
        np.add.at(self.expected, support.entries, support.posteriors)
        np.add.at(self._log_untaken, support.entries, np.log1p(-np.minimum(support.posteriors, _MAX_POSTERIOR)))
        np.maximum.at(self._best_given_locus, support.entries, support.given_locus)
        np.maximum.at(self._overhangs, support.entries, support.overhangs * is_supporting)
        np.bitwise_or.at(self._fragment_bits, support.entries, support.fragment_bits * is_supporting)

    def probabilities(self, genome: Genome) -> FloatArray:
        """By entry; a junction's is at the entry for its start. The catalogue must hold the run's counts."""
        catalogue = self._catalogue
        probabilities = np.minimum(-np.expm1(self._log_untaken), self._best_given_locus)
        is_tested = ~catalogue.annotated & (probabilities[catalogue.entries] > PARAMETERS.min_tested_probability)
        for junctions in np.array_split(np.flatnonzero(is_tested), np.count_nonzero(is_tested) // _BATCH + 1):
            entries = catalogue.entries[junctions]
            odds = self._variant_or_chimera_odds(entries) + _repeat_odds(genome, catalogue.keys[junctions])
            probabilities[entries] = np.minimum(probabilities[entries], 1 / (1 + odds))
        return probabilities

    def _variant_or_chimera_odds(self, entries: IntArray) -> FloatArray:
        """(variant + chimera) / intron."""
        sites = self._catalogue.sites.entries
        own = sites.take(entries)
        others = np.maximum(np.maximum(own["depth"], sites["depth"][own["other_end"]]) - own["reads"], 0)
        intron = own["prior_odds"].astype(np.float64) * PSEUDOCOUNT / (others + PSEUDOCOUNT)

        overhangs = self._overhangs[entries]
        further_fragments = np.maximum(np.bitwise_count(self._fragment_bits[entries]).astype(np.float64) - 1, 0)
        variant = PARAMETERS.variant_odds * 0.25 ** np.maximum(overhangs - PARAMETERS.variant_bases, 0)
        variant *= np.maximum(PARAMETERS.usual_overhang / overhangs, 1) ** further_fragments
        chimera = PARAMETERS.chimera_odds / PARAMETERS.fragment_likelihood_ratio**further_fragments
        return (variant + chimera) / intron
