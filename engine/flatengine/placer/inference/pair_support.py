"""What each pair says of the junctions that it may take.

Model 3 lets a junction's pairs vouch for each other. That is right for placing them, but not for asking whether the
junction exists, since they may be copies of one molecule, or share one fault. So that help is taken out again here.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_argmax, row_ids, value_indices
from flatengine.placer.evidence.columns import Evidence, fragment_ranges
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import Records
from flatengine.placer.priors.catalogue import Catalogue
from flatengine.placer.priors.duplicates import hash_ends
from flatengine.placer.priors.junction_frequency import PSEUDOCOUNT

_MIN_POSTERIOR = 1e-3  # a pair that takes a junction with less is left out. A guess.
_SAME_COST = 0.01  # nats; sums of the same costs differ by less. From their 32 bits.
_ROUNDING = 1e-4  # fragments; a count with a pair taken out may keep so much. From priors of 32 bits.


class OddsAgainst(NamedTuple):
    """The odds of a pair's other candidates, against those that take a junction. *Alone* is without the help of the
    junction's other pairs, which can favour neither of two introns that all of them fit alike."""

    shifted: FloatArray  # alone; those in its locus that fit the bases as well with another intron
    paralogous: FloatArray  # alone; those in other loci that have as many introns
    differing: FloatArray  # those in its locus that have a mismatch, an indel or a clip in the intron's place
    unspliced: FloatArray  # those, and those in other loci that have fewer introns, as a processed pseudogene does
    unspliced_alone: FloatArray


class PairSupport(NamedTuple):
    """A row for each pair and junction that it may take, described by the most probable candidate that does."""

    entries: IntArray  # of the catalogue
    posteriors: FloatArray  # that the pair takes the junction
    is_copy: NDArray[np.bool_]  # of an earlier pair, so that model 3 has not counted it
    against: OddsAgainst
    overhangs: IntArray  # the aligned bases on the shorter side, in the mate that has most
    fragments: IntArray  # a hash of its ends, in 32 bits, which its copies share
    sequence_costs: FloatArray  # of its mismatches, indels and clips
    is_broken: NDArray[np.bool_]  # its mates do not face each other
    strands: NDArray[np.int8]  # of the transcript


def other_fragments(catalogue: Catalogue, entries: IntArray) -> FloatArray:
    """The expected fragments that reach the busier end of each junction, and go on without taking it."""
    sites = catalogue.sites.entries
    depths = np.maximum(sites["depth"][entries], sites["depth"][sites["other_end"][entries]])
    return np.maximum(depths - sites["reads"][entries], 0)


def shares_of(catalogue: Catalogue, entries: IntArray) -> FloatArray:
    """Of the fragments that reach the busier end of each junction and go on, those that take it."""
    taking = catalogue.sites.entries["reads"][entries].clip(0)
    return taking / np.maximum(taking + other_fragments(catalogue, entries), 1e-30)


def usage_terms(catalogue: Catalogue, entries: IntArray, left_out: NDArray[Any]) -> tuple[FloatArray, FloatArray]:
    """k + α o and n + α of model 3, with some of each junction's pairs left out."""
    sites = catalogue.sites.entries
    taking = np.maximum(sites["reads"][entries] - left_out - _ROUNDING, 0)
    pseudocounts = PSEUDOCOUNT * sites["prior_odds"][entries].astype(np.float64)
    return taking + pseudocounts, taking + other_fragments(catalogue, entries) + PSEUDOCOUNT


class _Alternatives:
    """For some candidates, each with one junction that it takes, all the candidates of their pairs."""

    def __init__(self, evidence: Evidence, posteriors: FloatArray, own: IntArray, entries: IntArray) -> None:
        candidates, blocks = evidence.candidates, evidence.blocks
        others, offsets = value_indices(candidates.offsets, candidates.offsets.searchsorted(own, "right") - 1)
        self._entries = entries
        self._rows = row_ids(offsets)  # by alternative, its index into `own`
        self._posteriors = posteriors[others]

        indices, block_offsets = value_indices(blocks.offsets, others)
        is_intron = (blocks.records["junction"][indices] >= 0) & ~blocks.records["repeated"][indices]
        self._introns = blocks.records["junction"][indices[is_intron]]
        self._owners = row_ids(block_offsets)[is_intron]  # by intron, its alternative
        self._takes = np.zeros(len(others), bool)
        self._takes[self._owners[self._introns == entries[self._rows[self._owners]]]] = True

        own, sizes = own[self._rows], np.diff(blocks.offsets)
        loci, logliks = candidates.records["locus"], candidates.records["sequence_loglik"]
        self._log_ratios = log_likelihoods(candidates.records.take(others)) - log_likelihoods(
            candidates.records.take(own)
        )
        self._is_here, self._has_fewer = loci[others] == loci[own], sizes[others] < sizes[own]
        self._differs = self._has_fewer | self._is_here & (logliks[others] < logliks[own] - _SAME_COST)

    def odds(self, counted: Catalogue | None) -> OddsAgainst:
        alone, at_one_site = self._leaving_out(counted) if counted else (self._posteriors, self._posteriors)
        return OddsAgainst(
            shifted=self._odds(at_one_site, self._is_here & ~self._differs),
            paralogous=self._odds(alone, ~self._is_here & ~self._differs),
            differing=self._odds(self._posteriors, self._is_here & self._differs),
            unspliced=self._odds(self._posteriors, self._differs),
            unspliced_alone=self._odds(alone, self._differs),
        )

    def _odds(self, weights: FloatArray, among: NDArray[np.bool_]) -> FloatArray:
        return np.bincount(self._rows, weights * (among & ~self._takes)) / np.bincount(
            self._rows, weights * self._takes
        )

    def _leaving_out(self, catalogue: Catalogue) -> tuple[FloatArray, FloatArray]:
        """Each one's weight, if the junction's other pairs were copies of this pair, and left out.

        Such copies have vouched for the other candidates' junctions too, and have hindered reading through this one.
        The second weights are for a choice among introns at one splice site, where the depth is the same for all.
        """
        rows, taking = self._rows[self._owners], np.bincount(self._rows, self._posteriors * self._takes)
        copies = np.maximum(catalogue.sites.entries["reads"][self._entries] / taking, 1)
        _, groups = np.unique(rows << 32 | self._introns, return_inverse=True)
        own_parts = np.bincount(groups, self._posteriors[self._owners])[groups]
        k, n = usage_terms(catalogue, self._introns, own_parts)
        k_alone, n_alone = usage_terms(catalogue, self._introns, own_parts * copies[rows])
        vouching = np.bincount(self._owners, np.log(k_alone / k * n / n_alone), len(self._rows))
        n, n_alone = (usage_terms(catalogue, self._entries, left_out)[1] for left_out in (taking, taking * copies))
        reads_through = self._is_here & self._has_fewer & ~self._takes
        pseudocounts = usage_terms(catalogue, self._introns, np.array(np.inf))[0]
        usages = np.bincount(self._owners, np.log(k_alone / pseudocounts), len(self._rows))
        return (
            self._posteriors * np.exp(vouching) * np.where(reads_through, (n / n_alone)[self._rows], 1),
            np.exp(np.where(self._is_here, self._log_ratios + usages, -np.inf)),
        )


def _overhangs(blocks: Records, spliced: IntArray) -> IntArray:
    """For each intron, given by the block before it, its mate's aligned bases on the shorter side."""
    bases = np.append(0, np.cumsum(blocks["end"] - blocks["start"]))
    mate_offsets = np.append(0, np.flatnonzero(~blocks["spliced"]) + 1)
    mates, cut = mate_offsets.searchsorted(spliced, "right") - 1, bases[spliced + 1]
    return np.minimum(cut - bases[mate_offsets[mates]], bases[mate_offsets[mates + 1]] - cut)


def _fragment_hashes(records: Records, mates: IntArray) -> IntArray:
    """32 bits from each fragment's ends. A read with no mate facing it goes by its 5' end, which trimming spares."""
    own = np.arange(len(records)), mates
    five_prime = np.where(records["reverse"][own], -records["ends"][own], records["starts"][own])
    starts, ends = (np.where(records["insert_size"] > 0, end, five_prime) for end in fragment_ranges(records))
    return (hash_ends(starts, ends) >> np.uint64(32)).astype(np.int64)


def find_support(
    evidence: Evidence, posteriors: FloatArray, molecules: FloatArray, mates: int, counted: Catalogue | None
) -> PairSupport:
    """`posteriors` is by candidate, `molecules` by pair, and `mates` is 1 for single reads. If the posteriors are
    those of model 3, `counted` has the counts that gave them."""
    blocks = evidence.blocks.records
    spliced = np.flatnonzero(blocks["spliced"])
    owners = row_ids(evidence.blocks.offsets)[spliced]
    keys = row_ids(evidence.candidates.offsets)[owners] << 32 | blocks["junction"][spliced]
    order = keys.argsort(kind="stable")
    spliced, owners, keys = spliced[order], owners[order], keys[order]
    offsets = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
    rows, weights = row_ids(offsets), posteriors[owners] * ~blocks["repeated"][spliced]
    best, taking = row_argmax(weights, offsets), np.minimum(np.bincount(rows, weights), 1.0)
    overhangs = np.zeros(len(best), np.int64)
    np.maximum.at(overhangs, rows, _overhangs(blocks, spliced) * (owners == owners[best][rows]))

    kept = taking > _MIN_POSTERIOR
    best, taking, overhangs = best[kept], taking[kept], overhangs[kept]
    candidates, entries = owners[best], keys[best] & 0xFFFFFFFF
    odds = np.zeros((len(OddsAgainst._fields), len(best)))
    if len(doubtful := np.flatnonzero(taking < 1)):
        odds[:, doubtful] = _Alternatives(evidence, posteriors, candidates[doubtful], entries[doubtful]).odds(counted)
    records = evidence.candidates.records.take(candidates)
    return PairSupport(
        entries=entries,
        posteriors=taking,
        is_copy=molecules[keys[best] >> 32] == 0,
        against=OddsAgainst(*odds),
        overhangs=overhangs,
        fragments=_fragment_hashes(records, blocks["mate"][spliced[best]]),
        sequence_costs=-records["sequence_loglik"].astype(np.float64),
        is_broken=(records["insert_size"] == 0) & (mates == 2),
        strands=records["strand"],
    )
