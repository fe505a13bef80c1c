"""The tables of splicing changes."""

from collections.abc import Callable

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.exports.request import Request, Written, write_rows
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.splicing_text import splicing_summary


def write_splicing(request: Request[PlaceRun], scan: Callable[[PlaceRun], pl.LazyFrame]) -> Written:
    """Rejected events stay, marked in `verdict`."""
    if request.sample:
        raise FlatError("Splicing changes are between groups, and cannot be limited to one sample.")
    rows, condition = scan(request.run), request.selection.condition
    yield from write_rows(request, rows if condition is None else rows.filter(condition))
    return splicing_summary(request.run.splicing_changes())
