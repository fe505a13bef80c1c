"""One batch's hits as rows of the table."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.spans import take_rows
from flatengine.matcher.batches.corrections import miscall_posteriors
from flatengine.matcher.calibration.calibration import Calibration
from flatengine.matcher.scoring.inserts import Inserts
from flatengine.matcher.scoring.sequences import NO_KEY, packed
from flatengine.matcher.search.extension import tail_lengths
from flatengine.matcher.search.hits import Found, is_exact, select
from flatengine.matcher.search.posteriors import posteriors, sequence_posteriors
from flatengine.matcher.search.references import References
from flatengine.matcher.search.searcher import FlowgramSearch
from flatengine.matcher.stored.descriptions import apply_edits, describe, list_edits, sequence_text
from flatengine.matcher.stored.differences import DIFFERENCE, Difference, differences
from flatengine.matcher.stored.likeness import likeness

_SMALLEST_FLOAT = 1e-37  # about the smallest that a float32 holds at full precision


def _three_digits(values: NDArray[Any]) -> NDArray[np.float32]:
    """Rounded to three significant digits."""
    scale = 10 ** (2 - np.floor(np.log10(np.maximum(values, _SMALLEST_FLOAT))))
    return np.where(values <= _SMALLEST_FLOAT, 0, np.rint(values * scale) / scale).astype(np.float32)


class HitDescriber:
    """Only the hits that are not exact, the *others*, take any work."""

    def __init__(
        self, calibration: Calibration, search: FlowgramSearch, references: References, inserts: Inserts, found: Found
    ) -> None:
        self._calibration, self._search, self._references, self._inserts = calibration, search, references, inserts
        self._hits, self._exact = found.hits, is_exact(found.hits)
        self._others = others = select(found.hits, ~self._exact)
        calls, evidence = calibration.costs.calls, calibration.run.evidence
        self._edits = list_edits(inserts, calls, evidence, found._replace(hits=others))
        self._called = take_rows(inserts.called, others["read"])
        self._matched = apply_edits(self._called, self._edits)

    def rows(self, read_rows: pl.DataFrame, labels: list[pl.Series]) -> pl.DataFrame:
        hits, search_space = self._hits, self._search.search_space
        read = hits["read"].astype(np.uint32)
        p_values = hits["p_value"].copy()
        probabilities = posteriors(hits, search_space, self._calibration.on_target_fraction)
        rows = read_rows.select("read_id", "library", "read", "count", "called")[read]
        *texts, difference = self._differences(read_rows["called"])
        return pl.DataFrame(
            [
                *rows.drop("called"),
                *self._references.loci(hits),
                pl.Series("score", hits["score"].round(2)),
                pl.Series("p_value", _three_digits(p_values)),
                pl.Series("e_value", _three_digits(p_values * search_space)),
                pl.Series("probability", _three_digits(probabilities)),
                pl.Series("n_hits", np.bincount(read)[read].astype(np.int32)),
                pl.Series("exact", self._exact),
                rows["called"],
                *texts,
                *labels,
                read_rows["umi"].gather(read),
                difference,
                *self._support(probabilities),
                *self._likeness(),
            ]
        )

    def _merged(self, name: str, of_others: pl.Series, of_exact: pl.Series, numbers: NDArray[Any] | int) -> pl.Series:
        """`numbers` says which of `of_exact` each hit has if it is exact."""
        rows = np.where(self._exact, len(of_others) + numbers, (~self._exact).cumsum() - 1)
        return pl.concat([of_others, of_exact], rechunk=True).gather(rows.astype(np.uint32)).alias(name)

    def _differences(self, called: pl.Series) -> list[pl.Series]:
        """The columns that set a hit against its call."""
        hits, texts = self._hits, describe(self._called, self._edits)
        lengths = tail_lengths(self._others, self._inserts.called.lengths)
        tails = called.gather(self._others["read"]).str.tail(pl.Series(lengths))
        plain_cigars = pl.int_range(hits["length"].max(initial=0) + 1, eager=True).cast(pl.String) + "M"
        nothing, exact = pl.Series([None], dtype=pl.String), pl.Series([Difference.EXACT.value], dtype=DIFFERENCE)
        return [
            self._merged("matched", sequence_text(self._matched), called, hits["read"]),
            self._merged("changes", texts["changes"].replace("", None), nothing, 0),
            self._merged("cigar", texts["cigar"], plain_cigars, hits["length"]),
            self._merged("tail", tails.replace("", None), nothing, 0),
            self._merged("difference", differences(self._edits, lengths > 0), exact, 0),
        ]

    def _likeness(self) -> list[pl.Series]:
        whole = pl.Series([1], dtype=pl.Float32)
        return [self._merged(column.name, column, whole, 0) for column in likeness(self._edits, self._called.lengths)]

    def _support(self, probabilities: FloatArray) -> list[pl.Series]:
        """The columns that say how far a hit's sequence is to be believed."""
        others, is_other, counts = self._others, ~self._exact, self._search.abundance.reads
        keys = self._hits["key"]
        exact_reads = np.maximum(counts.get(keys), self._exact)
        reads, both = others["read"].astype(np.int64), (counts.get(packed(self._called)[1]), exact_reads[is_other])
        corrections = np.full(len(keys), np.nan, np.float32)
        corrections[is_other] = _three_digits(
            sequence_posteriors(others, probabilities[is_other])
            * miscall_posteriors(self._calibration, self._inserts, reads, self._edits, both)
        )
        return [
            pl.Series("correction_probability", corrections, nan_to_null=True),
            pl.Series("exact_reads", np.where(keys == NO_KEY, np.nan, exact_reads), nan_to_null=True).cast(pl.Int64),
        ]
