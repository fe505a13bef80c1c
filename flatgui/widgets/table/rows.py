"""The rows on screen: a frame that stays as it is, and the numbers of the rows shown, in their order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psutil
from numpy.typing import NDArray

from flatengine.runs.review_list import RowNumbers
from flatengine.verdicts import Verdicts, VerdictSubject

Sorting = tuple[str, bool]  # column, descending
MANY_ROWS = 300_000
TOP_ROWS = 500
ROW_BYTES = 250  # of a hit
MARK_COLUMNS = {"verdict", "note", "chosen_call"}


def affordable_rows() -> int:
    """polars ends the process when memory runs out, so a table takes at most half of what is free."""
    return max(MANY_ROWS, psutil.virtual_memory().available // 2 // ROW_BYTES)


class Left(NamedTuple):
    """The rows shown that have no verdict."""

    rows: int
    errors: float | None  # expected among them, in a table that has risks


@dataclass(frozen=True, eq=False)
class Rows:
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    subject: VerdictSubject | None = None
    shown: RowNumbers = field(default_factory=lambda: np.empty(0, np.uint32))
    sorting: Sorting | None = None
    only_top_sorted: bool = False
    derived: tuple[pl.Expr, ...] = ()  # further columns, which are worked out only where they are needed
    listed: RowNumbers | None = None  # the frame's rows that belong to the table, in their first order; by default all

    @property
    def total(self) -> int:
        return self.frame.height if self.listed is None else len(self.listed)

    @property
    def schema(self) -> pl.Schema:
        return self._whole(self.frame).collect_schema()

    def _whole(self, rows: pl.DataFrame) -> pl.LazyFrame:
        return rows.lazy().with_columns(self.derived)

    def _source(self, verdicts: Verdicts, columns: Sequence[str]) -> pl.LazyFrame:
        if self.subject and MARK_COLUMNS.intersection(columns):
            return verdicts.apply(self.subject, self._whole(self.frame))
        return self._whole(self.frame)

    def passing(self, verdicts: Verdicts, condition: pl.Expr) -> NDArray[np.bool_]:
        source = self._source(verdicts, condition.meta.root_names())
        flags = source.select(condition.fill_null(False)).collect().to_series().to_numpy()
        return np.broadcast_to(flags, self.frame.height)

    def filtered(self, verdicts: Verdicts, conditions: Sequence[pl.Expr]) -> "Rows":
        if not conditions:
            shown = np.arange(self.frame.height, dtype=np.uint32) if self.listed is None else self.listed
        else:
            passes = self.passing(verdicts, pl.all_horizontal(conditions))
            shown = (
                np.flatnonzero(passes).astype(np.uint32) if self.listed is None else self.listed[passes[self.listed]]
            )
        return replace(self, shown=shown, sorting=None, only_top_sorted=False)

    def sorted(self, verdicts: Verdicts, sorting: Sorting | None, top_first: bool = False) -> "Rows":
        """Rows that tie keep their order. Millions of texts take seconds, so the top can be had by itself."""
        if not sorting:
            return self
        name, descending = sorting
        values = self._source(verdicts, [name]).select(name).collect().to_series()
        is_as_stored = len(self.shown) == len(values) and not self.sorting and self.listed is None
        values = values if is_as_stored else values.gather(self.shown)
        if not top_first or len(values) < MANY_ROWS:
            order = values.arg_sort(descending=descending, nulls_last=True).to_numpy()
            return replace(self, shown=self.shown[order], sorting=sorting, only_top_sorted=False)
        numbered = pl.LazyFrame({"value": values}).with_row_index()
        top = numbered.sort("value", "index", descending=[descending, False], nulls_last=True).head(TOP_ROWS)
        order = top.collect()["index"].to_numpy()
        shown = np.concatenate([self.shown[order], np.delete(self.shown, order)])
        return replace(self, shown=shown, sorting=sorting, only_top_sorted=True)

    def completed(self, verdicts: Verdicts) -> "Rows":
        return self.sorted(verdicts, self.sorting) if self.only_top_sorted else self

    @property
    def ready(self) -> int:
        """How many rows are in their final places."""
        return TOP_ROWS if self.only_top_sorted else len(self.shown)

    def take(self, verdicts: Verdicts, positions: Any) -> pl.LazyFrame:
        """Shown rows, by a slice or an array of their positions on screen, with their verdicts."""
        rows = self._whole(self.frame[self.shown[positions]])
        return verdicts.apply(self.subject, rows) if self.subject and self.frame.width else rows

    def page(self, verdicts: Verdicts, positions: Any) -> list[dict[str, Any]]:
        """As `take`, for a few rows."""
        if self.subject:
            verdicts = verdicts.of_rows(self.subject, self.frame[self.shown[positions]])
        return self.take(verdicts, positions).collect().to_dicts()

    def arranged(
        self, verdicts: Verdicts, sorting: Sorting | None, wanted: pl.Expr | int | None, current: int | None
    ) -> tuple["Rows", int]:
        """Sorted, with the place to go to: that of a wanted row or place, else of the frame's row `current`."""
        found = self.passing(verdicts, wanted) if isinstance(wanted, pl.Expr) else None
        if found is None or not found[self.shown].any():
            found = None if current is None else np.arange(self.frame.height, dtype=np.uint32) == current
        rows = self.sorted(verdicts, sorting, top_first=True)
        if rows._place(wanted, found) >= rows.ready:
            rows = rows.completed(verdicts)
        return rows, rows._place(wanted, found)

    def _place(self, wanted: object, found: NDArray[np.bool_] | None) -> int:
        if isinstance(wanted, int):
            return max(0, min(wanted, len(self.shown) - 1))
        return int(found[self.shown].argmax()) if found is not None and len(self.shown) else 0

    def left(self, verdicts: Verdicts) -> Left:
        rows = self.shown
        if self.subject and verdicts.frames[self.subject].height:
            rows = rows[self.passing(verdicts, pl.col("verdict").is_null())[rows]]
        has_risk = "risk" in self.frame.columns
        return Left(len(rows), float(self.frame["risk"].gather(rows).cast(pl.Float64).sum()) if has_risk else None)
