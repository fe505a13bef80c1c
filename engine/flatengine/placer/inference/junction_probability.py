"""The probability of each junction: that some read takes it, and that it is an intron rather than an artefact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_ids
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Evidence
from flatengine.placer.inference.posterior import locus_numbers
from flatengine.placer.models.splice_sites import site_bases
from flatengine.placer.priors.catalogue import Catalogue, introns_of
from flatengine.placer.priors.frequencies import CONCENTRATION

# The odds, at one base, of what else can look like an intron.
_CHIMERA = 1e-10  # a given chance join in one molecule
_FRAGMENT_WORTH = 50.0  # how much each further fragment tells against that
_VARIANT = 2e-3  # a variant under the last two bases of reads, which every read there shows alike
_USUAL_ANCHOR = 15  # reads that all have less are ever less likely to come from a true junction
_REPEAT_JOIN = 1e-4  # per junction: a slip from one copy of a repeat to the next
_FLANK = 24
_COPY_IDENTITY, _CHANCE_IDENTITY = 0.85, 0.3
_BATCH = 20_000


@dataclass(frozen=True)
class Support:
    """One row for each pair and junction that any of its candidates takes."""

    entries: IntArray
    posteriors: FloatArray
    given_locus: FloatArray  # the chance if the pair does come from there
    anchors: IntArray
    fragments: NDArray[np.uint64]  # one bit, which copies of a fragment share


def find_support(evidence: Evidence, posteriors: FloatArray) -> Support:
    records, blocks = evidence.candidates.records, evidence.blocks.records
    spliced, lengths = np.flatnonzero(blocks["spliced"]), blocks["end"] - blocks["start"]
    numbers, loci = row_ids(evidence.blocks.offsets)[spliced], locus_numbers(evidence)
    keys = row_ids(evidence.candidates.offsets)[numbers] << 32 | blocks["junction"][spliced]
    keys, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.minimum(np.bincount(inverse, posteriors[numbers] * ~blocks["repeated"][spliced]), 1)
    anchors, numbers = np.zeros(len(keys), np.int64), numbers[firsts]
    np.maximum.at(anchors, inverse, np.minimum(lengths[spliced], lengths[spliced + 1]))
    given_locus = totals / np.maximum(np.bincount(loci, posteriors)[loci[numbers]], np.maximum(totals, 1e-30))
    places = (records["starts"][numbers, 0] + 7 * records["ends"][numbers, 1]).astype(np.uint64)
    return Support(keys & 0xFFFFFFFF, totals, given_locus, anchors, np.uint64(1) << places % np.uint64(61))


def _repeat_odds(genome: Genome, keys: IntArray) -> FloatArray:
    """From how alike the genome is around the two ends of each intron. Either side may be spoilt by an indel."""
    starts, ends = (site_bases(genome, boundaries, _FLANK, 2 * _FLANK) for boundaries in introns_of(keys))
    matches = (starts == ends).reshape(-1, 2, _FLANK).sum(axis=2)
    ratios = (_COPY_IDENTITY / _CHANCE_IDENTITY) ** matches
    ratios *= ((1 - _COPY_IDENTITY) / (1 - _CHANCE_IDENTITY)) ** (_FLANK - matches)
    return _REPEAT_JOIN * (0.3 + 0.7 * ratios).prod(axis=1)


class JunctionEvidence:
    """Sums over a run, by entry of the catalogue."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, count = catalogue, len(catalogue.sites.entries)
        self.expected, self._absent, self._best = np.zeros((3, count))
        self._anchors, self._fragments = np.ones(count, np.int64), np.zeros(count, np.uint64)

    def add(self, support: Support) -> None:
        likely = support.given_locus > 0.3
        np.add.at(self.expected, support.entries, support.posteriors)
        np.add.at(self._absent, support.entries, np.log1p(-np.minimum(support.posteriors, 1 - 1e-9)))
        np.maximum.at(self._best, support.entries, support.given_locus)
        np.maximum.at(self._anchors, support.entries, support.anchors * likely)
        np.bitwise_or.at(self._fragments, support.entries, support.fragments * likely)

    def probabilities(self, genome: Genome) -> FloatArray:
        """Reads are independent witnesses of a locus, but share their doubts about where an intron lies in it."""
        probabilities, catalogue = np.minimum(-np.expm1(self._absent), self._best), self._catalogue
        doubted = np.flatnonzero(~catalogue.annotated & (probabilities[catalogue.entries] > 0.01))
        for numbers in np.array_split(doubted, len(doubted) // _BATCH + 1):
            entries = catalogue.entries[numbers]
            odds = self._artefact_odds(entries) + _repeat_odds(genome, catalogue.keys[numbers])
            probabilities[entries] = np.minimum(probabilities[entries], 1 / (1 + odds))
        return probabilities

    def _artefact_odds(self, numbers: IntArray) -> FloatArray:
        entries, anchors = self._catalogue.sites.entries, self._anchors[numbers]
        own = entries.take(numbers)
        others = np.maximum(np.maximum(own["depth"], entries["depth"][own["other_end"]]) - own["reads"], 0)
        further = np.maximum(np.bitwise_count(self._fragments[numbers]).astype(np.float64) - 1, 0)
        variant = _VARIANT * 0.25 ** np.maximum(anchors - 2, 0) * np.maximum(_USUAL_ANCHOR / anchors, 1) ** further
        intron = own["prior_odds"].astype(np.float64) * CONCENTRATION / (others + CONCENTRATION)
        return (variant + _CHIMERA / _FRAGMENT_WORTH**further) / intron
