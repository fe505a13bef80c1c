"""The catalogue of junctions that some candidate takes or the annotation lists."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.kernels import kernel
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Blocks
from flatengine.placer.evidence.records import MAX_INTRON, MIN_INTRON, SITE, Records
from flatengine.placer.priors.frequencies import add_annotated
from flatengine.placer.search.mates import Text
from flatengine.placer.search.splicing import Sites, length_slot, site_score

_LENGTH_BITS = 21
_MOST_SLOTS = 1 << 21
_MERGE_AT = 2_000_000
_SLACK = 1 << 13  # positions this far outside the genome may be looked up


def junction_keys(starts: IntArray, ends: IntArray) -> IntArray:
    """One number for each intron, in the order of the genome. Those that the search cannot take are left out."""
    lengths = ends - starts
    return (starts << _LENGTH_BITS | lengths)[(lengths >= MIN_INTRON) & (lengths <= MAX_INTRON)]


def introns_of(keys: IntArray) -> tuple[IntArray, IntArray]:
    starts = keys >> _LENGTH_BITS
    return starts, starts + (keys & (1 << _LENGTH_BITS) - 1)


class KeySet:
    def __init__(self) -> None:
        self._parts = [np.empty(0, np.int64)]

    def add(self, keys: IntArray) -> None:
        self._parts.append(keys)
        if sum(map(len, self._parts[1:])) > max(_MERGE_AT, len(self._parts[0])):
            self._parts = [self.keys()]

    def keys(self) -> IntArray:
        return np.unique(np.concatenate(self._parts))


def block_keys(blocks: Blocks) -> IntArray:
    numbers = np.flatnonzero(blocks.records["spliced"])
    return junction_keys(blocks.records["end"][numbers], blocks.records["start"][numbers + 1])


def _build_sites(genome: Genome, keys: IntArray) -> Sites:
    (starts, ends), count = introns_of(keys), len(keys)
    order, entries = np.lexsort((-starts, -ends)), np.zeros(2 * count + 1, SITE)
    entries["position"] = np.concatenate([-ends[order], starts, [2**62]])
    entries["partner"][:-1] = np.append(-starts[order], ends)
    entries["other_end"][:count], entries["other_end"][count + order] = count + order, np.arange(count)
    extent = int(genome.starts[-1]) + _SLACK
    shift = (2 * extent // min(16 * count + 2, _MOST_SLOTS)).bit_length()
    half = (extent >> shift) + 2
    directory = np.bincount((entries["position"][:-1] >> shift) + half + 1, minlength=2 * half).cumsum(dtype=np.int32)
    return Sites(entries, directory, shift)


@kernel
def _score(text: Text, scorings: Records, entries: Records, strands: NDArray[np.int8]) -> None:
    for number in range(len(strands)):
        entry = entries[len(strands) + number]
        forward = site_score(text, scorings[0], entry.position, entry.partner)
        backward = site_score(text, scorings[0], -entry.partner, -entry.position)
        cost = scorings[0].intron[length_slot(entry.partner - entry.position)] - max(forward, backward)
        entry.prior_odds = entries[entry.other_end].prior_odds = np.exp(-min(cost, 80.0)) / 2
        strands[number] = 1 if forward >= backward else -1


@dataclass(frozen=True)
class Catalogue:
    """Junctions in the order of the genome."""

    keys: IntArray
    sites: Sites
    annotated: NDArray[np.bool_]
    strands: NDArray[np.int8]  # the more probable by the splice sites

    @classmethod
    def of(cls, genome: Genome, scoring: Records, taken: IntArray, annotated: IntArray) -> "Catalogue":
        """With no reads counted yet, but for what the annotation stands for."""
        keys = np.union1d(taken, annotated)
        catalogue = cls(keys, _build_sites(genome, keys), np.isin(keys, annotated), np.zeros(len(keys), np.int8))
        catalogue.score(genome, scoring)
        add_annotated(catalogue.sites, catalogue.entries[catalogue.annotated])
        return catalogue

    @property
    def entries(self) -> IntArray:
        """Each junction's number among the sites: the forward ones follow the mirrored."""
        return np.arange(len(self.keys), 2 * len(self.keys))

    def score(self, genome: Genome, scoring: Records) -> None:
        _score(genome.index.text, scoring, self.sites.entries, self.strands)
