"""The tables of splicing changes."""

from collections.abc import Callable

import polars as pl

from flatengine.exports.provenance import comparison_facts
from flatengine.exports.request import Request, Written, write_rows
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.splicing_text import splicing_summary


def write_splicing(request: Request[PlaceRun], scan: Callable[[PlaceRun], pl.LazyFrame]) -> Written:
    """Rejected events stay, marked in `verdict`."""
    changes, rows = request.run.splicing_changes(), request.selection.filtered(scan(request.run))
    yield from write_rows(request, rows, comparison_facts(changes.design, changes.design.notes))
    return splicing_summary(changes)
