"""What the pairs say of each junction, summed over a run. Copies of one fragment count as one witness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.partial_sums import PartialSums
from flatengine.placer.evidence.records import MATCH_LOG_ODDS
from flatengine.placer.inference.pair_support import PairSupport, other_fragments, usage_terms
from flatengine.placer.priors.catalogue import Catalogue
from flatengine.placer.priors.junction_frequency import PSEUDOCOUNT

_MIN_WITNESS_POSTERIOR = 0.3  # given its locus, for a pair to be a witness of a junction. A guess.
_UNLISTED_ODDS = np.exp(-13.0)  # of a candidate that was too unlikely to keep. From the search's margin.
_TINY = 1e-30  # keeps ratios finite
_MERGE_AT = 1_000_000  # fragments


@dataclass
class JunctionSupport:
    """Each array is by entry of the catalogue. A *witness* is a pair that probably takes the junction, if it comes
    from that locus."""

    reads: FloatArray  # the expected pairs that take it
    fragments: FloatArray  # the same, with copies counting once
    surest: FloatArray  # the highest posterior of a fragment, without the help of its copies
    witnesses: IntArray  # distinct fragments
    surest_position: FloatArray  # the highest posterior of a pair, given its locus
    rival: FloatArray  # the lowest likelihood of a witness's other alignments, against one that takes a sure intron
    overhang: IntArray  # the longest of a witness
    sequence_cost: FloatArray  # the lowest of a witness
    is_broken: NDArray[np.bool_]  # no witness has its mate facing it
    strand_votes: FloatArray  # `reads`, negative where their transcripts are on the minus strand


def _merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A row for each junction and distinct fragment, which has the best values of its copies."""
    odds = pl.min("spliced", "unspliced", "unspliced_alone")
    return pl.concat(parts).group_by("key").agg(pl.max("is_witness", "posterior"), pl.sum("with_copies"), odds)


class SupportTally:
    """Chunks come sample by sample, and only one sample's distinct fragments are held at a time.

    If `is_reinforced`, the posteriors are those of model 3, and the catalogue holds the counts that gave them.
    """

    def __init__(self, catalogue: Catalogue, is_reinforced: bool) -> None:
        self._catalogue = catalogue
        self._is_reinforced = is_reinforced
        self._sample = 0
        self._fragments = PartialSums(_merged, len, _MERGE_AT)
        count = len(catalogue.sites.entries)
        self._sums = JunctionSupport(
            reads=np.zeros(count),
            fragments=np.zeros(count),
            surest=np.zeros(count),
            witnesses=np.zeros(count, np.int64),
            surest_position=np.zeros(count),
            rival=np.ones(count),
            overhang=np.ones(count, np.int64),
            sequence_cost=np.full(count, np.inf),
            is_broken=np.ones(count, bool),
            strand_votes=np.zeros(count),
        )

    def add(self, sample: int, pairs: PairSupport) -> None:
        if sample != self._sample:
            self._count_fragments()
            self._sample = sample
        sums = self._sums
        np.add.at(sums.reads, pairs.entries, pairs.posteriors)
        np.add.at(sums.strand_votes, pairs.entries, pairs.posteriors * pairs.strands)
        against = pairs.against
        given_locus = ~pairs.is_copy / (1 + against.shifted + against.differing)
        np.maximum.at(sums.surest_position, pairs.entries, given_locus)

        is_witness = given_locus > _MIN_WITNESS_POSTERIOR
        entries = pairs.entries[is_witness]
        np.minimum.at(sums.rival, entries, self._rivals(pairs)[is_witness])
        np.maximum.at(sums.overhang, entries, pairs.overhangs[is_witness])
        np.minimum.at(sums.sequence_cost, entries, pairs.sequence_costs[is_witness])
        sums.is_broken[pairs.entries[is_witness & ~pairs.is_broken]] = False

        rows = {
            "key": pairs.entries << 32 | pairs.fragments,
            "is_witness": is_witness,
            "posterior": pairs.posteriors,
            "with_copies": pairs.posteriors,
            "spliced": against.shifted + against.paralogous,
            "unspliced": against.unspliced,
            "unspliced_alone": against.unspliced_alone,
        }
        self._fragments.add(pl.DataFrame(rows).filter(~pairs.is_copy))

    def finish(self) -> JunctionSupport:
        self._count_fragments()
        return self._sums

    def _rivals(self, pairs: PairSupport) -> FloatArray:
        """Where the search kept no other alignment, the overhang would have had to match by chance."""
        entries = pairs.entries
        if self._is_reinforced:
            others = other_fragments(self._catalogue, entries)
            priors = usage_terms(self._catalogue, entries, pairs.posteriors)[0] / (others + PSEUDOCOUNT)
        else:
            priors = self._catalogue.sites.entries["prior_odds"][entries].astype(np.float64)
        unlisted = np.minimum(_UNLISTED_ODDS * priors, np.exp(-MATCH_LOG_ODDS * pairs.overhangs))
        return np.maximum(pairs.against.differing * priors, unlisted)

    def _count_fragments(self) -> None:
        """Of the sample that has been added; another's fragment is a molecule of its own, whatever its ends."""
        if not self._fragments.parts:
            return
        rows, sums = self._fragments.merged().sort("key"), self._sums
        self._fragments.parts.clear()
        entries, own = rows["key"].to_numpy() >> 32, rows["posterior"].to_numpy()
        # Its odds against the unspliced grow in step with the pairs that vouch for it, but its copies must not count.
        # Model 3 has left out those of a pair already, but not those of a single read.
        others = np.maximum(self._catalogue.sites.entries["reads"][entries] - own, _TINY)
        by_copies = ((rows["with_copies"].to_numpy() - own) / others).clip(0, 1)
        helped, alone = (1 / np.maximum(rows[name].to_numpy(), _TINY) for name in ("unspliced", "unspliced_alone"))
        posteriors = 1 / (1 + rows["spliced"].to_numpy() + 1 / (by_copies * alone + (1 - by_copies) * helped))
        np.add.at(sums.fragments, entries, posteriors)
        np.maximum.at(sums.surest, entries, posteriors)
        np.add.at(sums.witnesses, entries, rows["is_witness"].to_numpy())
