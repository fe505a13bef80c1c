"""Searching a batch of inserts in every reference, and giving each locus its probability."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.genome.index import Genome
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.null import Null, markov_null, paper_null
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.extension import MAX_TAIL, TAIL
from flatengine.matcher.search.hits import REPETITIVE, TOO_SHORT, Found, Thresholds, join, select
from flatengine.matcher.search.seeded_search import search_seeded
from flatengine.matcher.search.short_search import search_short
from flatengine.matcher.settings import MatchSettings
from flatengine.signals.costs import NAT, Costs

# By default a locus must explain a read so much better than an origin outside the references.
STRICT_ODDS, LENIENT_ODDS = 16.0, 2.5
SEEDED_ODDS = 60.0  # more, since the prices of tails, gaps and substitutions are not fitted to the reads
PLAUSIBLE_ODDS = 100  # loci that are this much less likely than a read's best are left out
_RAREST_READING = 300_000  # so the search goes 10 nats deep, and 12 where the cut is lenient
_RAREST_LENGTH = 4.0  # nats
_CLEAR_GAIN = 1.0  # nats by which a tail or a substitution must beat a miscall, since its score is rougher


def is_exact(hits: NDArray[Any]) -> NDArray[np.bool_]:
    return (hits["first_edit"] == hits["last_edit"]) & (hits["clip5"] == 0) & (hits["clip3"] == 0)


def _best_by_read(hits: NDArray[Any], values: NDArray[Any], reads: int) -> NDArray[np.float32]:
    best = np.full(reads, -np.inf, np.float32)
    np.maximum.at(best, hits["read"].astype(np.intp), values.astype(np.float32))
    return best


@dataclass(frozen=True)
class FlowgramSearch:
    settings: MatchSettings
    references: tuple[Genome, ...]  # the genome first
    order: str
    min_odds: float = STRICT_ODDS
    length_counts: tuple[int, ...] = ()  # the library's matched inserts by length

    @cached_property
    def places(self) -> int:
        """Where a read could begin, on both strands."""
        return max(2 * sum(reference.known_bases for reference in self.references), 1)

    @cached_property
    def _cut(self) -> Thresholds:
        largest_p = (self.settings.e_value or 0.0) / self.places
        window = 1e6 if self.settings.all_loci else np.log(PLAUSIBLE_ODDS)
        least_score, depth = (
            np.log(self.min_odds * self.places),
            round(NAT * np.log(_RAREST_READING / self.min_odds)),
        )
        return Thresholds(float(least_score), largest_p, float(window), self.settings.min_length, depth)

    @cached_property
    def _nulls(self) -> tuple[Null, Null]:
        """The one that decides, and the one that scores and p-values are reported under."""
        honest = markov_null(self.references[0])
        return honest, paper_null(self.references[0], self.order) if self.settings.null == "paper" else honest

    @cached_property
    def _length_costs(self) -> NDArray[np.int64]:
        """Where a doubtful end flow leaves an insert's length open, the library's usual lengths decide."""
        counts = np.full(MAX_SHORT_BASES + 1, 10.0)
        counts[: len(self.length_counts)] += self.length_counts
        costs = np.minimum(np.log(counts.max() / counts), _RAREST_LENGTH)
        # Shorter inserts were not counted, and taking them for rare would stretch them: they follow the trend.
        shortest = self.for_training().settings.min_length
        trend = max(costs[shortest] - costs[shortest + 1], 0)
        costs[:shortest] = costs[shortest] + trend * np.arange(shortest, 0, -1)
        return np.rint(NAT * costs).astype(np.int64)

    def _in_reference(self, number: int, inserts: Inserts, costs: Costs, reads: NDArray[np.int64]) -> Found:
        genome, lengths, total = self.references[number], inserts.called.lengths, len(inserts.bounds)
        short_reads = reads[lengths[reads] <= MAX_SHORT_BASES]
        short = search_short(genome, inserts, costs, *self._nulls, self._cut, self._length_costs, short_reads)
        best = _best_by_read(short.hits, short.hits["support"], total)
        cheapest = -_best_by_read(short.hits, np.where(is_exact(short.hits), 0, -short.hits["cost"]), total)
        doubtful = (cheapest > TAIL + 2 * NAT) & (short.flags & REPETITIVE == 0) & (lengths >= self._cut.min_length)
        seeded_cut = self._cut._replace(least_score=float(np.log(SEEDED_ODDS * self.places)))
        seeded = search_seeded(genome.index, inserts, costs, self._nulls[0], seeded_cut, reads[doubtful[reads]])
        replaced = _best_by_read(seeded.hits, seeded.hits["support"], total) > best + _CLEAR_GAIN
        parts = [
            short._replace(hits=select(short.hits, ~replaced[short.hits["read"]])),
            seeded._replace(hits=select(seeded.hits, replaced[seeded.hits["read"]])),
        ]
        found = join(parts, short.flags | np.where(np.isfinite(best), np.uint8(0), seeded.flags))
        found.hits["reference"] = number
        return found

    def find(self, inserts: Inserts, costs: Costs, reads: NDArray[np.int64]) -> Found:
        """The plausible hits of some of the reads: by read, the best first."""
        parts = [self._in_reference(number, inserts, costs, reads) for number in range(len(self.references))]
        found = join(parts, np.bitwise_or.reduce([part.flags for part in parts])) if parts[1:] else parts[0]
        hits, read = found.hits, found.hits["read"].astype(np.int64)
        behind = _best_by_read(hits, hits["support"], len(found.flags))[read] - hits["support"]
        kept = np.flatnonzero(((behind <= self._cut.window) | is_exact(hits)) & (found.flags[read] & REPETITIVE == 0))
        ranking = best_first(read[kept], behind[kept])
        return self._within_limits(found._replace(hits=select(hits, kept[ranking])), inserts.called.lengths)

    def _within_limits(self, found: Found, called_lengths: NDArray[np.int64]) -> Found:
        """Apply the least length and the largest E-value. They come after the search, so that they only take hits
        away: a read whose best locus is too short must not be explained by a worse one that is long enough."""
        hits, flags, cut = found.hits, found.flags, self._cut
        flags[called_lengths < cut.min_length] &= ~np.uint8(REPETITIVE)
        is_short = hits["length"] < cut.min_length
        failed = is_short | (hits["p_value"] > (cut.largest_p or np.inf))
        if not failed.any():
            return found
        firsts = first_of_read(hits)
        counts, short_best = np.diff(firsts, append=len(hits)), select(hits, firsts[is_short[firsts]])
        # A long read with only a scrap aligned is unmatched rather than short.
        flags[short_best["read"][short_best["clip5"] + short_best["clip3"] <= MAX_TAIL]] |= TOO_SHORT
        # The loci that are left out still take their share of the read's probability.
        left_out = np.logaddexp.reduceat(np.where(failed, hits["support"], -np.inf), firsts)
        hits["unlisted"] = np.logaddexp(hits["unlisted"], left_out.repeat(counts))
        return found._replace(hits=select(hits, ~(failed | is_short[firsts].repeat(counts))))

    def for_training(self) -> "FlowgramSearch":
        """Lenient whatever the user chose, since a strict cut would hide the worst miscalls from the model."""
        min_length = min(self.settings.min_length, MatchSettings.min_length)
        settings = replace(self.settings, min_length=min_length, e_value=None, all_loci=False, null="markov")
        return replace(self, settings=settings, min_odds=LENIENT_ODDS)


def best_first(reads: NDArray[Any], nats_behind: NDArray[Any]) -> NDArray[np.int64]:
    """The order of hits by read, then by support to a thousandth of a nat. One key sorts faster than two."""
    return np.argsort(reads.astype(np.int64) << 32 | (1000 * nats_behind).astype(np.int64), kind="stable")


def first_of_read(hits: NDArray[Any]) -> NDArray[np.int64]:
    return np.flatnonzero(np.diff(hits["read"], prepend=-1))


def _odds(hits: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Each read's first hit and count of hits, and the odds of its hits and unlisted loci against the best."""
    firsts = first_of_read(hits)
    counts, best = np.diff(firsts, append=len(hits)), hits["support"][firsts].astype(np.float64)
    return firsts, counts, np.exp(hits["support"] - best.repeat(counts)), np.exp(hits["unlisted"][firsts] - best)


def left_out_shares(hits: NDArray[Any]) -> NDArray[np.float64]:
    """For each read, about the chance that its origin is a rival locus that is not reported.

    Rivals grow a little more numerous as they grow less likely, so those past the edge weigh about as much as those
    in the last nat before it.
    """
    firsts, _, odds, unlisted = _odds(hits)
    near_edge = (odds >= 1 / PLAUSIBLE_ODDS) & (odds < np.e / PLAUSIBLE_ODDS)
    return (np.add.reduceat(odds * near_edge, firsts) + unlisted) / (np.add.reduceat(odds, firsts) + unlisted)


def probabilities(hits: NDArray[Any], places: int, on_target_fraction: float) -> NDArray[np.float64]:
    """The chance that each locus is its read's origin, given the share of reads that come from the references."""
    firsts, counts, odds, unlisted = _odds(hits)
    foreign = np.exp(np.log(places * (1 - on_target_fraction) / on_target_fraction) - hits["support"][firsts])
    return odds / (np.add.reduceat(odds, firsts) + unlisted + foreign).repeat(counts)
