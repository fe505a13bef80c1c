"""The catalogue of junctions that some candidate takes or the annotation lists, each with its prior odds.

Each junction has two entries among the `Sites`, one for each end, which hold model 3's counts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray, distinct
from flatengine.core.kernels import kernel
from flatengine.core.partial_sums import PartialSums
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Blocks
from flatengine.placer.evidence.records import MAX_INTRON, MIN_INTRON, SITE, Records
from flatengine.placer.priors.junction_frequency import add_annotated
from flatengine.placer.search.packed_reads import Text
from flatengine.placer.search.splicing import Sites, consensus_score, indexed, length_slot, motif_of, site_score

# The kinds of motif: GT-AG; GC-AG, AT-AC or another intron's consensus; and any other.
MAJOR, MINOR, DECOY = range(3)
_GT_AG, _GC_AG, _AT_AC = 0b1011_0010, 0b1001_0010, 0b0011_0001  # as `motif_of` gives them

_LENGTH_BITS = 21  # the low bits of a key, which hold MAX_INTRON
_MERGE_AT = 2_000_000  # keys
_MAX_COST = 80.0  # nats of a junction's prior odds. From the range of a 32-bit float, which ends near exp(-87).


def junction_keys(starts: IntArray, ends: IntArray) -> IntArray:
    """One integer for each intron, which sorts by start and then by end. Lengths out of bounds are left out."""
    lengths = ends - starts
    return (starts << _LENGTH_BITS | lengths)[(lengths >= MIN_INTRON) & (lengths <= MAX_INTRON)]


def introns_of(keys: IntArray) -> tuple[IntArray, IntArray]:
    """The half-open range of each key's intron."""
    starts = keys >> _LENGTH_BITS
    return starts, starts + (keys & (1 << _LENGTH_BITS) - 1)


class KeySet:
    """The distinct keys of many chunks."""

    def __init__(self) -> None:
        self._parts = PartialSums[IntArray](lambda parts: distinct(np.concatenate(parts)), len, _MERGE_AT)
        self._parts.add(np.empty(0, np.int64))

    def add(self, keys: IntArray) -> None:
        self._parts.add(keys)

    def keys(self) -> IntArray:
        """Sorted."""
        return self._parts.merged()


def block_keys(blocks: Blocks) -> IntArray:
    """Of the introns between blocks."""
    spliced = np.flatnonzero(blocks.records["spliced"])
    return junction_keys(blocks.records["end"][spliced], blocks.records["start"][spliced + 1])


def _build_sites(genome: Genome, keys: IntArray) -> Sites:
    """The introns' ends come first, since their positions are negated; then their starts, in the order of `keys`."""
    starts, ends = introns_of(keys)
    count = len(keys)
    order = np.lexsort((-starts, -ends))
    entries = np.zeros(2 * count, SITE)
    entries["position"] = np.append(-ends[order], starts)
    entries["partner"] = np.append(-starts[order], ends)
    entries["other_end"][:count] = count + order
    entries["other_end"][count + order] = np.arange(count)
    return indexed(entries, int(genome.starts[-1]))


class _Scores(NamedTuple):
    """By junction, on the strand that its splice sites favour."""

    strands: NDArray[np.int8]  # 1 or -1
    motifs: IntArray  # MAJOR, MINOR or DECOY
    flanks: FloatArray  # the splice sites' log-odds but for the motif's, in nats
    lengths: FloatArray  # ln δ(length)


@kernel
def _score(text: Text, scorings: Records, entries: Records, scores: _Scores) -> None:
    """`scorings` holds one record."""
    scoring = scorings[0]
    for junction in range(len(scores.strands)):
        entry = entries[len(scores.strands) + junction]
        forward = site_score(text, scoring, entry.position, entry.partner)
        backward = site_score(text, scoring, -entry.partner, -entry.position)
        start, end = (entry.position, entry.partner) if forward >= backward else (-entry.partner, -entry.position)
        sites, motif = max(forward, backward), motif_of(text, start, end)
        length = -scoring.intron[length_slot(end - start)]
        entry.prior_odds = entries[entry.other_end].prior_odds = np.exp(max(length + sites, -_MAX_COST)) / 2
        is_minor = motif in (_GC_AG, _AT_AC) or consensus_score(text, start, end) > -np.inf
        scores.strands[junction] = 1 if forward >= backward else -1
        scores.motifs[junction] = MAJOR if motif == _GT_AG else MINOR if is_minor else DECOY
        scores.flanks[junction] = sites - scoring.motifs[motif]
        scores.lengths[junction] = length


@dataclass(frozen=True)
class Catalogue:
    """Junctions in the order of the genome."""

    keys: IntArray
    sites: Sites
    annotated: NDArray[np.bool_]
    scores: _Scores

    @classmethod
    def of(cls, genome: Genome, scoring: Records, taken: IntArray, annotated: IntArray) -> "Catalogue":
        """From two lists of keys. No reads are counted yet, only the annotation's pseudocounts."""
        keys = np.union1d(taken, annotated)
        count = len(keys)
        scores = _Scores(np.zeros(count, np.int8), np.zeros(count, np.int64), np.zeros(count), np.zeros(count))
        catalogue = cls(keys, _build_sites(genome, keys), np.isin(keys, annotated), scores)
        catalogue.score(genome, scoring)
        add_annotated(catalogue.sites, catalogue.entries[catalogue.annotated])
        return catalogue

    @property
    def strands(self) -> NDArray[np.int8]:
        return self.scores.strands

    @property
    def entries(self) -> IntArray:
        """For each junction, the index among the sites of the entry for its start."""
        return np.arange(len(self.keys), 2 * len(self.keys))

    def score(self, genome: Genome, scoring: Records) -> None:
        """Set each junction's `scores`, and its `prior_odds`: δ(length) × the splice sites' odds on that strand × ½,
        the probability of the strand."""
        _score(genome.index.text, scoring, self.sites.entries, self.scores)
