"""Searching a batch of inserts in every reference, by both searches, and applying the reporting thresholds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged
from flatengine.genome.index import Genome
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES, NullModel, markov_null, paper_null
from flatengine.matcher.search.abundance import NO_ABUNDANCE, Abundance, lift_hits
from flatengine.matcher.search.abundant_search import RnaSearch, with_rna_hits
from flatengine.matcher.search.extension import MAX_TAIL, rna_lengths
from flatengine.matcher.search.hits import (
    NO_WINDOW,
    TOO_MANY_LOCI,
    TOO_SHORT,
    Found,
    Thresholds,
    best_first,
    best_scores,
    first_of_read,
    is_exact,
    join,
    select,
)
from flatengine.matcher.search.posteriors import PLAUSIBLE_ODDS
from flatengine.matcher.search.rna_index import RnaIndex
from flatengine.matcher.search.seeded_search import SEEDED_MARGIN, fits_badly, search_seeded
from flatengine.matcher.search.short_search import ShortSearch, search_short
from flatengine.matcher.settings import MatchSettings
from flatengine.signals.costs import NAT, Costs

# A locus's odds are its likelihood ratio over the search space: its posterior odds against a foreign origin, if that is
# as likely a priori as the references. The default threshold lies between these two (`Calibration.min_odds`).
# A guess, set with the sets of docs/benchmarks.md in view.
STRICT_ODDS, LENIENT_ODDS = 16.0, 2.5
SEEDED_ODDS = 60.0  # the threshold of seeded hits; higher, since their costs are not fitted to the reads. A guess.
# The short search goes log(this / min_odds) deep: 9.8 nats at STRICT_ODDS and 11.7 at LENIENT_ODDS. A guess.
_DEPTH_ODDS = 300_000
_LENGTH_PSEUDOCOUNTS = 10.0  # reads added to each insert length, for the prior on lengths. A guess.
_LENGTH_SLACK = 1.0  # nats by which that prior may take a read below the threshold, since its counts are few. A guess.
_MAX_LENGTH_COST = 4.0  # nats: the most that this prior holds against a length. A guess.


@dataclass(frozen=True)
class FlowgramSearch:
    settings: MatchSettings
    references: tuple[Genome, ...]  # the genome first
    order: str  # of the flows
    min_odds: float = STRICT_ODDS
    length_counts: tuple[int, ...] = ()  # the library's matched inserts by length
    abundance: Abundance = NO_ABUNDANCE
    rna_indexes: tuple[RnaIndex, ...] = ()  # of the abundant and known RNAs
    has_flows: bool = True  # or the reads are base calls

    @cached_property
    def search_space(self) -> int:
        """The positions at which a read could begin, on both strands. An E-value is a p-value times this."""
        return max(2 * sum(reference.known_bases for reference in self.references), 1)

    @cached_property
    def _thresholds(self) -> Thresholds:
        return Thresholds(
            min_score=float(np.log(self.min_odds * self.search_space)),
            max_p_value=(self.settings.e_value or 0.0) / self.search_space,
            window=NO_WINDOW if self.settings.all_loci else float(np.log(PLAUSIBLE_ODDS)),
            min_length=self.settings.min_length,
            max_cost=round(NAT * np.log(_DEPTH_ODDS / self.min_odds)),
            max_loci=self.settings.max_loci,
        )

    @cached_property
    def _seeded_thresholds(self) -> Thresholds:
        return self._thresholds._replace(min_score=float(np.log(SEEDED_ODDS * self.search_space)))

    @cached_property
    def _markov_null(self) -> NullModel:
        return markov_null(self.references[0])

    @cached_property
    def _reported_null(self) -> NullModel:
        return paper_null(self.references[0], self.order) if self.settings.null == "paper" else self._markov_null

    @cached_property
    def _length_costs(self) -> NDArray[np.int64]:
        """The prior on insert lengths, log(commonest length's count / this one's), in 1/NAT of a nat.

        It weighs the candidate calls of the short search, and has no part in the scores that are reported.
        """
        counts = np.full(MAX_SHORT_BASES + 1, _LENGTH_PSEUDOCOUNTS)
        counts[: len(self.length_counts)] += self.length_counts
        costs = np.minimum(np.log(counts.max() / counts), _MAX_LENGTH_COST)
        # Shorter inserts were not counted, and taking them for rare would stretch them: so the slope is extrapolated.
        shortest = self.for_training().settings.min_length
        slope = max(costs[shortest] - costs[shortest + 1], 0)
        costs[:shortest] = costs[shortest] + slope * np.arange(shortest, 0, -1)
        return np.rint(NAT * costs).astype(np.int64)

    def _in_reference(self, number: int, inserts: Inserts, costs: Costs, reads: NDArray[np.int64]) -> Found:
        """Each read has the hits of the short search or those of the seeded one, never both."""
        genome = self.references[number]
        lengths = inserts.called.lengths
        short_search = ShortSearch(
            genome=genome.index,
            bloom=genome.bloom,
            inserts=inserts,
            costs=costs,
            markov_null=self._markov_null,
            reported_null=self._reported_null,
            thresholds=self._thresholds,
            length_costs=self._length_costs,
            abundance=self.abundance,
        )
        short = search_short(short_search, reads[lengths[reads] <= MAX_SHORT_BASES])
        short_scores = best_scores(short)

        needs_seeds = fits_badly(short) & (short.flags & TOO_MANY_LOCI == 0)
        needs_seeds &= lengths >= self.settings.min_length
        others = reads[needs_seeds[reads]]
        seeded = search_seeded(genome.index, inserts, costs, self._markov_null, self._seeded_thresholds, others)
        lift_hits(genome.index, self.abundance, seeded.hits)

        is_seeded = best_scores(seeded) > short_scores + SEEDED_MARGIN
        parts = [
            short._replace(hits=select(short.hits, ~is_seeded[short.hits["read"]])),
            seeded._replace(hits=select(seeded.hits, is_seeded[seeded.hits["read"]])),
        ]
        found = join(parts, short.flags | np.where(np.isfinite(short_scores), np.uint8(0), seeded.flags))
        found.hits["reference"] = number
        return found

    def _with_rnas(self, found: Found, inserts: Inserts, costs: Costs, reads: NDArray[np.int64]) -> Found:
        search = RnaSearch(
            indexes=self.rna_indexes,
            abundance=self.abundance,
            genomes=self.references,
            inserts=inserts,
            costs=costs,
            null=self._markov_null,
            thresholds=self._seeded_thresholds,
            has_flows=self.has_flows,
        )
        return with_rna_hits(search, found, reads)

    def find(self, inserts: Inserts, costs: Costs, reads: NDArray[np.int64]) -> Found:
        """The hits of the inserts with the indices `reads`: by read, the best first."""
        # A doubtful flow may bring a call that is one base short up to the minimum length.
        long_enough = reads[inserts.called.lengths[reads] >= max(self.settings.min_length - 1, 1)]
        parts = [self._in_reference(number, inserts, costs, long_enough) for number in range(len(self.references))]
        found = join(parts, np.bitwise_or.reduce([part.flags for part in parts])) if parts[1:] else parts[0]
        is_default = not self.settings.e_value
        if self.rna_indexes and is_default:
            found = self._with_rnas(found, inserts, costs, reads)
        hits, best = found.hits, best_scores(found)
        read, exact = hits["read"].astype(np.int64), is_exact(hits)
        behind = best[read] - hits["marginal_score"]
        # The searches applied the threshold before the prior on lengths, which may since have taken a read below it.
        is_matched = best >= (self._thresholds.min_score - _LENGTH_SLACK if is_default else -np.inf)
        is_matched[read[exact & (hits["length"] >= self.settings.min_length)]] = True
        is_plausible = (behind <= self._thresholds.window) & is_matched[read] | exact
        kept = np.flatnonzero(is_plausible & (found.flags[read] & TOO_MANY_LOCI == 0))
        ranking = best_first(read[kept], behind[kept])
        return self._within_limits(found._replace(hits=select(hits, kept[ranking])), inserts.called)

    def _within_limits(self, found: Found, called: Ragged) -> Found:
        """Apply the minimum length and the maximum E-value.

        They come after the search, so that they only take hits away: a read whose best locus is too short must not be
        explained by a worse one that is long enough.
        """
        hits, flags = found.hits, found.flags
        flags[called.lengths < self.settings.min_length] &= ~np.uint8(TOO_MANY_LOCI)
        is_short = rna_lengths(hits, called) < self.settings.min_length
        failed = is_short | (hits["p_value"] > (self._thresholds.max_p_value or np.inf))
        if not failed.any():
            return found
        firsts = first_of_read(hits)
        counts = np.diff(firsts, append=len(hits))
        short_best = select(hits, firsts[is_short[firsts]])
        # A long read of which only a few bases align is unmatched, and not too short.
        flags[short_best["read"][short_best["clip5"] + short_best["clip3"] <= MAX_TAIL]] |= TOO_SHORT
        # The loci that fail still count in the posteriors of the others.
        failed_scores = np.logaddexp.reduceat(np.where(failed, hits["marginal_score"], -np.inf), firsts)
        hits["unlisted_score"] = np.logaddexp(hits["unlisted_score"], failed_scores.repeat(counts))
        return found._replace(hits=select(hits, ~(failed | is_short[firsts].repeat(counts))))

    def for_training(self) -> "FlowgramSearch":
        """Lenient whatever the user chose, since a strict threshold would hide the worst miscalls from the model."""
        min_length = min(self.settings.min_length, MatchSettings.min_length)
        settings = replace(self.settings, min_length=min_length, e_value=None, all_loci=False, null="markov")
        return replace(self, settings=settings, min_odds=LENIENT_ODDS)
