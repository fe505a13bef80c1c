"""What the report's sections have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from flatengine.exports.page import element, picture, table
from flatengine.figures.description import Figure
from flatengine.figures.files import figure_svg

_LISTED = 50  # changes


def pictures(figures: Iterable[Figure]) -> Iterator[str]:
    return (picture(figure_svg(each), each.title, each.caption) for each in figures)


def change_cells(change: float, low: float | None, high: float | None, q_value: float | None) -> list[str | None]:
    """The change, its interval and its q-value."""
    interval = None if low is None else f"{low:+.2f} to {high:+.2f}"
    return [f"{change:+.2f}", interval, None if q_value is None else f"{q_value:.2g}"]


def first_changes(
    changes: pl.DataFrame,
    cells: Callable[[dict[str, Any]], tuple[str | None, ...]],
    headings: Sequence[str],
    numbers: Sequence[str],
) -> Iterator[str]:
    """A table of the first rows, if there are any. `numbers` are the headings of the columns that hold numbers."""
    if len(changes) > _LISTED:
        yield element("p", f"These are the first {_LISTED} of {len(changes):,}. The exported table has them all.")
    if len(changes):
        yield table([cells(row) for row in changes.head(_LISTED).iter_rows(named=True)], headings, numbers)
