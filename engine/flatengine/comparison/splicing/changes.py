"""The result of a comparison of splicing, as tables: by event, by junction, and by sample for one event."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from flatengine.comparison.design import Design
from flatengine.comparison.significance import IS_CHANGED
from flatengine.comparison.splicing.counts import FormCounts
from flatengine.comparison.splicing.events import FORMS
from flatengine.comparison.splicing.graph import NONE
from flatengine.comparison.splicing.naming import UNSPLICED, located, multiread_shares
from flatengine.comparison.splicing.testing import Changes
from flatengine.core.arrays import FloatArray
from flatengine.core.errors import FlatError
from flatengine.tables.batches import one_by_one

_SHARES_AT_ONCE = 2_000_000
_DIGITS = 4  # of a share
_RANGE = ("contig", "start", "end", "strand")


class SplicingChanges:
    """Read-only, so threads can share it. Verdicts on events are applied by the run.

    Attributes:
        events: A row for each tested event, the surest change first.
    """

    def __init__(
        self,
        design: Design,
        junctions: pl.DataFrame,
        events: pl.DataFrame,
        counts: FormCounts,
        changes: Changes,
        fragments: FloatArray,
    ) -> None:
        """`events` are as `EVENTS`, and number the `junctions`. The last three are in their order."""
        self.design = design
        self.group_columns = [f"psi_{group}" for group in design.contrast]
        self._junctions, self._forms, self._counts = junctions.select(_RANGE), events, counts
        shares = {
            **dict(zip(self.group_columns, changes.shares, strict=True)),
            "delta_psi": changes.shares[1] - changes.shares[0],
            "delta_low": changes.lows,
            "delta_high": changes.highs,
        }
        rows = located(events, junctions).with_columns(
            *(pl.Series(name, values.round(_DIGITS) + 0.0, nan_to_null=True) for name, values in shares.items()),
            p_value=pl.Series(changes.p_values, nan_to_null=True),
            q_value=pl.Series(changes.q_values, nan_to_null=True),
            fragments=fragments.round().astype(np.int64),
            multiread_share=multiread_shares(events, junctions),
        )
        rows = rows.with_row_index("_number").with_columns(_strength=changes.strength)
        rows = rows.sort("q_value", "p_value", -pl.col("_strength"), "event_id")
        self._numbers = rows["_number"].cast(pl.Int64)  # by which `events` finds its counts and forms
        self.events = rows.drop("_number", "_strength")

    @property
    def called(self) -> pl.DataFrame:
        return self.events.filter(IS_CHANGED)

    @property
    def notable(self) -> pl.DataFrame:
        """The events that a report lists: the called, or all where there are no replicates to call any."""
        return self.called if self.design.has_replicates else self.events

    def scan_events(self) -> pl.LazyFrame:
        """`events`, with each sample's share."""
        return self._with_samples(self.events.with_columns(_number=self._numbers, _is_excluded=False))

    def scan_junctions(self) -> pl.LazyFrame:
        """A row for each junction or retained intron of a tested event, with the shares of its own form."""
        return self._with_samples(self._by_junction)

    def samples_of(self, event_id: str) -> pl.DataFrame:
        """`sample group batch`, the fragments of the `included` form and of the `excluded`, and `psi`."""
        design, (included, excluded) = self.design, self._counts.of(self._number_of(event_id).to_numpy())[:, :, 0]
        return pl.DataFrame(
            {
                "sample": design.samples,
                "group": design.groups,
                "batch": pl.Series(design.batches or [None] * len(design.samples), dtype=pl.String),
                "included": included.round(2),
                "excluded": excluded.round(2),
                "psi": pl.Series(_shares(included, excluded), nan_to_null=True),
            }
        )

    def junctions_of(self, event_id: str) -> pl.DataFrame:
        """`form contig start end strand` of its junctions, from left to right. An unspliced form has none."""
        forms = self._forms[self._number_of(event_id)]
        slots = [(form, forms[f"{form}_{number}"].item()) for form in FORMS for number in (1, 2)]
        names, numbers = zip(*(slot for slot in slots if slot[1] != NONE), strict=True)
        return pl.DataFrame({"form": names}).hstack(self._junctions[list(numbers)]).sort("start", "end")

    def _number_of(self, event_id: str) -> pl.Series:
        if (number := self._numbers.filter(self.events["event_id"] == event_id)).is_empty():
            raise FlatError(f"No event {event_id} was tested for {self.design.contrast}.")
        return number

    @cached_property
    def _by_junction(self) -> pl.DataFrame:
        """A junction of several events is listed with the one that moves most fragments; called events come first."""
        events = self.events.with_columns(_number=self._numbers).hstack(self._forms.drop("event")[self._numbers])
        events = events.with_row_index("_rank").drop(_RANGE)
        is_spliced = pl.col("included_1") != NONE
        members = [
            (~is_spliced, "excluded_1", UNSPLICED),
            (is_spliced & pl.col("counts_1"), "included_1", "included"),
            (is_spliced & pl.col("counts_2"), "included_2", "included"),
            (is_spliced, "excluded_1", "excluded"),
            (pl.col("excluded_2") != NONE, "excluded_2", "excluded"),
        ]
        rows = pl.concat(
            events.filter(has).with_columns(_junction=slot, form=pl.lit(form)) for has, slot, form in members
        )
        rows = rows.sort(~IS_CHANGED, -pl.col("delta_psi").abs() * pl.col("fragments"), "_rank")
        rows = rows.filter(pl.struct("_junction", pl.col("form") == UNSPLICED).is_first_distinct())
        rows = rows.hstack(self._junctions[rows["_junction"]]).sort("_rank", pl.col("form") != "included", "start")

        is_excluded = pl.col("form") == "excluded"

        def own(name: str, of_excluded: pl.Expr) -> pl.Expr:
            return pl.when(is_excluded).then(of_excluded.round(_DIGITS)).otherwise(name).alias(name)

        return rows.select(
            *(*_RANGE, "gene", "gene_name", "event", "form"),
            *(own(name, 1 - pl.col(name)) for name in self.group_columns),
            own("delta_psi", 0 - pl.col("delta_psi")),
            own("delta_low", 0 - pl.col("delta_high")),
            own("delta_high", 0 - pl.col("delta_low")),
            *("p_value", "q_value", "fragments", "multiread_share", "event_id", "_number"),
            _is_excluded=is_excluded,
        )

    def _with_samples(self, rows: pl.DataFrame) -> pl.LazyFrame:
        names = [f"sample_psi_{sample}" for sample in self.design.samples]
        shown = rows.drop("_number", "_is_excluded")

        def parts() -> Iterator[pl.LazyFrame]:
            for part in rows.iter_slices(_SHARES_AT_ONCE // len(names) + 1):
                counts = self._counts.of(part["_number"].to_numpy())
                shares = _shares(*np.where(part["_is_excluded"].to_numpy(), counts[::-1], counts))
                columns = [pl.Series(name, own, nan_to_null=True) for name, own in zip(names, shares, strict=True)]
                yield part.select(shown.columns).hstack(columns).lazy()

        return one_by_one(parts, pl.Schema({**shown.schema, **dict.fromkeys(names, pl.Float64())}))


def _shares(own: FloatArray, other: FloatArray) -> FloatArray:
    """NaN where a sample has less than half a fragment of both forms."""
    totals = own + other
    return np.divide(own, totals, out=np.full(own.shape, np.nan), where=totals >= 0.5).round(_DIGITS)
