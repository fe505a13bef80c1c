"""How a table's columns are headed and their values written, and the filters on its rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Column:
    name: str  # in the frame; a column that the frame lacks is left out
    title: str
    tip: str = ""
    format: str | Callable[[Any], str] = ""  # such as ".3f"; whole numbers get thousands separators by default
    sequence: bool = False  # in a font of even width
    hidden: bool = False  # until the user picks it from the header's menu
    optional: bool = False  # left out where no row has a value
    default: object = None  # for an optional column, a value that counts as none
    is_name: bool = False  # where it is too long it gives up its middle, since names differ at their ends
    from_row: Callable[[Mapping[str, Any]], str] | None = None  # its text, where that takes several columns
    is_blank: Callable[[Mapping[str, Any]], bool] | None = None  # for a row in which its value would mislead
    strip: Callable[[Mapping[str, Any]], Iterable[float]] | None = None  # bars from 0 to 1, in place of any values
    shown_from: str = ""  # another column of the frame, which `format` is given; sorting and filters still use `name`

    @property
    def full_title(self) -> str:
        """Also for a column whose header is blank."""
        return self.title or self.name.capitalize()

    def is_worth_showing(self, rows: pl.DataFrame) -> bool:
        if not (self.optional and self.name in rows.columns):
            return True
        return bool(rows[self.name].count() if self.default is None else (rows[self.name] != self.default).any())

    def cell(self, row: Mapping[str, Any]) -> str:
        if self.strip or (self.is_blank and self.is_blank(row)):
            return ""
        return self.from_row(row) if self.from_row else self.text(row[self.shown_from or self.name])

    def text(self, value: object) -> str:
        if value is None:
            return ""
        if callable(self.format):
            return self.format(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return format(value, self.format or {int: ",", float: ".3g"}.get(type(value), ""))


@dataclass(frozen=True, eq=False)
class Filter:
    label: str  # on its chip
    condition: pl.Expr  # may use `verdict` and `note`
    order: str = ""  # a column by which its rows are sorted, unless the user sorts them


VERDICT = Column("verdict", "", "Your verdict. Press A to accept, R to reject, U for unsure.")
NOTE = Column("note", "Note", "Your note. Press N to write one.", hidden=True)
REASONS = Column("reasons", "Reasons", "What speaks for this answer, and what against it.")
