"""Matching one batch of reads, from flows to rows of the tables."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.bases import LETTERS
from flatengine.core.ragged import Ragged
from flatengine.matcher.batches.tally import Tally, count_e_values, count_reads, sample_unmatched
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.profile import MAX_SHORT_BASES
from flatengine.matcher.search.extension import MAX_TAIL
from flatengine.matcher.search.hits import BOUNDED, REPETITIVE, TOO_SHORT, Found, select
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch, first_of_read, is_exact, left_out_shares, probabilities
from flatengine.matcher.stored.descriptions import describe
from flatengine.matcher.summary import Fate
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

FATES = list(Fate)
_ALL_DECOYS_UP_TO, _DECOY_STRIDE = 100_000, 8  # past so many reads of a run, a sample of decoys is enough


@dataclass(frozen=True)
class MatchedBatch:
    reads: pl.DataFrame
    hits: pl.DataFrame
    tally: Tally
    inserts: Inserts


def _three_digits(values: NDArray[Any]) -> NDArray[np.float32]:
    scale = 10 ** (2 - np.floor(np.log10(np.maximum(values, 1e-37))))
    return np.where(values > 1e-37, np.rint(values * scale) / scale, 0).astype(np.float32)


def _fates(inserts: Inserts, found: Found, min_length: int) -> NDArray[np.uint8]:
    fates = np.full(len(inserts.bounds), FATES.index(Fate.UNMATCHED), np.uint8)
    for fate, reads in (
        (Fate.TOO_SHORT, (inserts.called.lengths < min_length) | (found.flags & TOO_SHORT > 0)),
        (Fate.NO_KEY, inserts.bounds["has_key"] == 0),
        (Fate.REPETITIVE, found.flags & REPETITIVE > 0),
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

    def match(self, reads: FlowReads, first_id: int) -> MatchedBatch:
        inserts, settings = self.calibration.inserts(reads), self.search.settings
        # A doubtful flow may bring a call that is one base short up to the least length.
        searched = np.flatnonzero(inserts.called.lengths >= max(settings.min_length - 1, 1))
        found = self.search.find(inserts, self.calibration.costs, searched)
        resolved, labels = self.references.resolve(found.hits)
        found = found._replace(hits=resolved)
        fates, libraries = _fates(inserts, found, settings.min_length), inserts.bounds["barcode"] % len(self.libraries)
        umis = self.calibration.mixture.umis(reads, self.calibration.costs, inserts.bounds)
        read_rows = pl.DataFrame(
            {
                "read_id": np.arange(first_id, first_id + len(reads), dtype=np.uint32),
                "library": pl.Series(self.libraries).gather(libraries),
                "read": reads.names.as_strings(),
                "count": reads.counts,
                "fate": pl.Series([fate.value for fate in FATES]).gather(fates),
                "called": Ragged(LETTERS[inserts.called.values], inserts.called.offsets).as_strings(),
                "umi": umis.as_strings().replace("", None)
                if umis
                else pl.Series([None], dtype=pl.String).new_from_index(0, len(reads)),
                "source": np.full(len(reads), self.number, np.int32),
                **{name: inserts.bounds[name].astype(np.int16) for name in ("first", "last", "shared5", "shared3")},
            }
        )
        hit_rows = self._hit_rows(read_rows, inserts, found, labels)
        best = select(found.hits, first_of_read(found.hits))
        e_values = best["p_value"] * self.search.places
        if settings.keep != "all":
            non_exact = fates[found.hits["read"]] == FATES.index(Fate.NON_EXACT)
            hit_rows = hit_rows.filter(is_exact(found.hits) if settings.keep == "exact" else non_exact)
        chance = self._chance_matches(inserts, fates == FATES.index(Fate.UNMATCHED), reads.counts, first_id)
        if not settings.all_loci:
            chance += count_e_values(e_values, left_out_shares(found.hits) * reads.counts[best["read"]])
        by_layout = np.bincount(inserts.bounds["layout"], reads.counts)
        tally = Tally(
            libraries=count_reads(self.libraries, self.number, libraries, fates, inserts.called.lengths, reads.counts),
            hits=len(hit_rows),
            bounded_reads=int(reads.counts[found.flags & BOUNDED > 0].sum()),
            matched_reads=int(reads.counts[best["read"]].sum()),
            chance=chance,
            layout_reads=Counter({(self.number, number): int(count) for number, count in enumerate(by_layout)}),
            unmatched=sample_unmatched(read_rows, fates == FATES.index(Fate.UNMATCHED)),
        )
        return MatchedBatch(read_rows, hit_rows, tally, inserts)

    def _chance_matches(
        self, inserts: Inserts, unmatched: NDArray[np.bool_], counts: NDArray[np.int32], first_id: int
    ) -> NDArray[np.float64]:
        """Decoys are made from the unmatched reads, since chance matches come from reads like them."""
        ids = first_id + np.arange(len(counts))
        weights = counts * np.where(ids < _ALL_DECOYS_UP_TO, 1, _DECOY_STRIDE * (ids % _DECOY_STRIDE == 0))
        decoys = np.flatnonzero(unmatched & (weights > 0))
        hits = self.search.find(inserts.complemented(), self._decoy_costs, decoys).hits
        best = select(hits, first_of_read(hits))
        # The unmatched are only those foreign reads that chance did not match.
        missed = max(1 - len(best) / max(len(decoys), 1), 0.5)
        return count_e_values(best["p_value"] * self.search.places, weights[best["read"]] / missed)

    def _hit_rows(
        self, read_rows: pl.DataFrame, inserts: Inserts, found: Found, labels: list[pl.Series]
    ) -> pl.DataFrame:
        hits, places = found.hits, self.search.places
        read, exact, p_values = hits["read"].astype(np.uint32), is_exact(hits), hits["p_value"].copy()
        rows = read_rows.select("read_id", "library", "read", "count", "called")[read]
        table = pl.DataFrame(
            [
                *rows.drop("called"),
                *self.references.loci(hits),
                pl.Series("score", hits["score"].round(2)),
                pl.Series("p_value", _three_digits(p_values)),
                pl.Series("e_value", _three_digits(p_values * places)),
                pl.Series(
                    "probability", _three_digits(probabilities(hits, places, self.calibration.on_target_fraction))
                ),
                pl.Series("n_hits", np.bincount(read)[read].astype(np.int32)),
                pl.Series("exact", exact),
                rows["called"],
                *self._differences(read_rows["called"], inserts, found, exact),
            ]
        )
        return table.with_columns(*labels, read_rows["umi"].gather(read))

    def _differences(
        self, called: pl.Series, inserts: Inserts, found: Found, exact: NDArray[np.bool_]
    ) -> list[pl.Series]:
        """The columns that set a hit against its call. Only the few that differ are spelt out."""
        hits, others = found.hits, select(found.hits, ~exact)
        texts = describe(inserts, self.calibration.costs.calls, self.calibration.run.evidence, others, found.edits)
        own = (~exact).cumsum() - 1
        has_tail = (others["clip3"] <= MAX_TAIL) & (inserts.called.lengths[others["read"]] <= MAX_SHORT_BASES)
        tails = called.gather(others["read"]).str.tail(pl.Series(others["clip3"] * has_tail))

        def merged(name: str, of_others: pl.Series, of_exact: pl.Series, numbers: NDArray[Any] | int) -> pl.Series:
            choices = pl.concat([of_others.replace("", None), of_exact], rechunk=True)
            return choices.gather(np.where(exact, len(others) + numbers, own).astype(np.uint32)).alias(name)

        plain_cigars = pl.int_range(hits["length"].max(initial=0) + 1, eager=True).cast(pl.String) + "M"
        nothing = pl.Series([None], dtype=pl.String)
        return [
            merged("matched", texts["matched"], called, hits["read"]),
            merged("changes", texts["changes"], nothing, 0),
            merged("cigar", texts["cigar"], plain_cigars, hits["length"]),
            merged("tail", tails, nothing, 0),
        ]
