"""Matching one batch of reads, from flows to rows of the tables."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.ragged import Ragged
from flatengine.matcher.batches.hit_columns import HitDescriber
from flatengine.matcher.batches.tally import Tally, count_e_values, count_reads, sample_unmatched
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.search.hits import BOUNDED, TOO_MANY_LOCI, TOO_SHORT, Found, first_of_read, is_exact, select
from flatengine.matcher.search.posteriors import unreported_posteriors
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.stored.descriptions import list_edits, sequence_text
from flatengine.matcher.stored.edits import edit_lists
from flatengine.matcher.stored.likeness import IS_DISTANT, IS_PARTIAL
from flatengine.matcher.summary import Fate
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

FATES = list(Fate)
# Past so many reads of a run, only one in so many makes a decoy, which is enough for a rate. A guess.
_ALL_DECOYS_UP_TO = 100_000
_DECOY_STRIDE = 8
# Bounds the correction of the decoy count at twofold, where most decoys match. A guess.
_MIN_UNMATCHED_FRACTION = 0.5


@dataclass(frozen=True)
class MatchedBatch:
    reads: pl.DataFrame
    hits: pl.DataFrame
    tally: Tally
    inserts: Inserts
    found: Found  # the search's record of each row of `hits`


def _fates(inserts: Inserts, found: Found, min_length: int) -> NDArray[np.uint8]:
    """Each read's index in FATES. Of several that apply, the last below holds."""
    fates = np.full(len(inserts.bounds), FATES.index(Fate.UNMATCHED), np.uint8)
    for fate, reads in (
        (Fate.TOO_SHORT, (inserts.called.lengths < min_length) | (found.flags & TOO_SHORT > 0)),
        (Fate.NO_KEY, inserts.bounds["has_key"] == 0),
        (Fate.REPETITIVE, found.flags & TOO_MANY_LOCI > 0),
        (Fate.NON_EXACT, found.hits["read"]),
        (Fate.EXACT, found.hits["read"][is_exact(found.hits)]),
    ):
        fates[reads] = FATES.index(fate)
    return fates


@dataclass(frozen=True)
class SourceMatcher:
    """Matches the batches of one file, or of one read group in it."""

    number: int
    libraries: tuple[str, ...]  # for each barcode, and last for reads without one
    calibration: Calibration
    search: FlowgramSearch
    references: References

    @cached_property
    def _decoy_costs(self) -> Costs:
        return self.calibration.costs.complemented()

    def match(self, reads: FlowReads, bounds: NDArray[Any], first_id: int) -> MatchedBatch:
        """`bounds` has an INSERT for each read."""
        settings = self.search.settings
        inserts = self.calibration.inserts(reads, bounds)
        found = self.search.find(inserts, self.calibration.costs, np.arange(len(reads)))
        resolved, labels = self.references.resolve(found.hits)
        found = found._replace(hits=resolved)
        fates = _fates(inserts, found, settings.min_length)
        libraries = inserts.bounds["barcode"] % len(self.libraries)
        read_rows = self._read_rows(reads, inserts, first_id, libraries, fates)
        describer = HitDescriber(self.calibration, self.search, self.references, inserts, found)
        hit_rows, kept = describer.rows(read_rows, labels), found
        firsts, is_poor = first_of_read(found.hits), np.zeros(len(reads), bool)
        is_poor[found.hits["read"][firsts]] = hit_rows.select(IS_PARTIAL | IS_DISTANT).to_series().to_numpy()[firsts]
        if settings.keep != "all":
            non_exact = fates[found.hits["read"]] == FATES.index(Fate.NON_EXACT)
            is_kept = is_exact(found.hits) if settings.keep == "exact" else non_exact
            hit_rows, kept = hit_rows.filter(is_kept), found._replace(hits=select(found.hits, is_kept))

        best, lengths = select(found.hits, firsts), inserts.called.lengths
        unmatched = fates == FATES.index(Fate.UNMATCHED)
        false_matches = self._decoy_matches(inserts, unmatched, reads.counts, first_id)
        if not settings.all_loci:
            e_values = best["p_value"] * self.search.search_space
            false_matches += count_e_values(e_values, unreported_posteriors(found.hits) * reads.counts[best["read"]])
        by_layout = np.bincount(inserts.bounds["layout"], reads.counts)
        tally = Tally(
            libraries=count_reads(self.libraries, self.number, libraries, fates, lengths, reads.counts, is_poor),
            hits=len(hit_rows),
            bounded_reads=int(reads.counts[found.flags & BOUNDED > 0].sum()),
            matched_reads=int(reads.counts[best["read"]].sum()),
            false_matches=false_matches,
            layout_reads=Counter({(self.number, number): int(count) for number, count in enumerate(by_layout)}),
            unmatched=sample_unmatched(read_rows, unmatched),
        )
        return MatchedBatch(read_rows, hit_rows, tally, inserts, kept)

    def edits_of(self, batch: MatchedBatch) -> Ragged:
        return list_edits(batch.inserts, self.calibration.costs.calls, self.calibration.run.evidence, batch.found)

    def hits_with_edits(self, batch: MatchedBatch) -> pl.DataFrame:
        """The hits as a kept run has them."""
        return batch.hits.with_columns(edit_lists(self.edits_of(batch)))

    def _read_rows(
        self, reads: FlowReads, inserts: Inserts, first_id: int, libraries: NDArray[Any], fates: NDArray[np.uint8]
    ) -> pl.DataFrame:
        umis = self.calibration.mixture.umis(reads, self.calibration.costs, inserts.bounds)
        return pl.DataFrame(
            {
                "read_id": np.arange(first_id, first_id + len(reads), dtype=np.uint32),
                "library": pl.Series(self.libraries).gather(libraries),
                "read": reads.names.as_strings(),
                "count": reads.counts,
                "fate": pl.Series([fate.value for fate in FATES]).gather(fates),
                "called": sequence_text(inserts.called),
                "umi": umis.as_strings().replace("", None)
                if umis
                else pl.Series([None], dtype=pl.String).new_from_index(0, len(reads)),
                "source": np.full(len(reads), self.number, np.int32),
                **{name: inserts.bounds[name].astype(np.int16) for name in ("first", "last", "shared5", "shared3")},
            }
        )

    def _decoy_matches(
        self, inserts: Inserts, unmatched: NDArray[np.bool_], counts: NDArray[np.int32], first_id: int
    ) -> NDArray[np.float64]:
        """The target-decoy estimate of the reads that matched by chance, by the E-value of their best hit.

        Decoys are the unmatched reads complemented, since matches by chance come from reads like them. If a fraction f
        of D decoys match, the unmatched are the 1 - f of foreign reads that escaped, and D f / (1 - f) did not.
        """
        ids = first_id + np.arange(len(counts))
        weights = counts * np.where(ids < _ALL_DECOYS_UP_TO, 1, _DECOY_STRIDE * (ids % _DECOY_STRIDE == 0))
        decoys = np.flatnonzero(unmatched & (weights > 0))
        hits = self.search.find(inserts.complemented(), self._decoy_costs, decoys).hits
        best = select(hits, first_of_read(hits))
        escaped = max(1 - len(best) / max(len(decoys), 1), _MIN_UNMATCHED_FRACTION)
        return count_e_values(best["p_value"] * self.search.search_space, weights[best["read"]] / escaped)
