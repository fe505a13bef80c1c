"""Which rows a table is to show, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from flatengine.project.search.conditions import column_condition
from flatgui.widgets.table.columns import VERDICT, Column, Filter
from flatgui.widgets.table.rows import Sorting

UNREVIEWED = "none yet"
_TYPED = "typed "


def typed_filter(schema: pl.Schema, column: Column, text: str) -> Filter:
    if column == VERDICT and text == UNREVIEWED:
        return Filter("No verdict", pl.col(VERDICT.name).is_null())
    return Filter(
        f"{column.full_title}: {text}", column_condition(column.name, schema.get(column.name, pl.String()), text)
    )


@dataclass
class Query:
    given: dict[str, Filter] = field(default_factory=dict)  # by the panel
    typed: dict[str, str] = field(default_factory=dict)  # by the user: a condition for each column
    sorting: Sorting | None = None

    def filters(self, schema: pl.Schema, columns: Sequence[Column]) -> dict[str, Filter]:
        """Conditions on columns that these rows lack are kept for rows that have them."""
        typed = [each for each in columns if each.name in self.typed]
        return self.given | {_TYPED + each.name: typed_filter(schema, each, self.typed[each.name]) for each in typed}

    def remove(self, name: str) -> bool:
        """Whether the filter was one of the panel's."""
        if name.startswith(_TYPED):
            self.typed.pop(name.removeprefix(_TYPED), None)
        return bool(self.given.pop(name, None))

    def sort_by(self, name: str) -> None:
        """Up, then down, then as the rows came."""
        if not self.sorting or self.sorting[0] != name:
            self.sorting = name, False
        else:
            self.sorting = None if self.sorting[1] else (name, True)
