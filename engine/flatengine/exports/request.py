"""What a writer in the catalogue is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from flatengine.core.endings import format_of
from flatengine.core.jobs import Job, Workers
from flatengine.exports.provenance import run_facts
from flatengine.figures.sashimi.evidence import Style
from flatengine.runs.run import Run
from flatengine.tables.batches import sorting_beside
from flatengine.tables.writing import UNEXPORTED, write_table

SomeRun = TypeVar("SomeRun", bound=Run)
Written = Job[list[str]]  # a writer returns sentences for the user


@dataclass(frozen=True, eq=False)
class Selection:
    """Which rows are wanted, and in which order. By default, all."""

    sample: str | None = None
    condition: pl.Expr | None = None  # on the columns of the export's `selectable_rows`
    sort: str | None = None
    descending: bool = False
    shown: pl.LazyFrame | None = None  # only these of those rows, which are on screen
    event: str | None = None  # for a sashimi figure: an event's ID, or a gene; by default the surest event
    style: Style = field(default_factory=Style)

    def filtered(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows if self.condition is None else rows.filter(self.condition)


@dataclass(frozen=True, eq=False)
class Request(Generic[SomeRun]):
    runs: Sequence[SomeRun]  # one, except for an export of a whole project
    path: Path
    format: str
    selection: Selection
    workers: Workers

    @property
    def run(self) -> SomeRun:
        return self.runs[0]

    @property
    def sample(self) -> str | None:
        return self.selection.sample


def whole_table(run: SomeRun, path: Path, workers: Workers) -> Request[SomeRun]:
    """For a table that `match` or `place` writes as its export does."""
    return Request([run], path, format_of(path), Selection(), workers)


def write_rows(
    request: Request[SomeRun], rows: pl.LazyFrame | pl.DataFrame, facts: Sequence[tuple[str, str]] = ()
) -> Written:
    """As a table, in the order that was asked for. A workbook also gets these facts, and the run's settings."""
    with sorting_beside(request.path) as sorter:
        if request.selection.sort:
            rows = yield from sorter.sort(rows.lazy(), [request.selection.sort], request.selection.descending)
        yield from write_table(rows.drop(UNEXPORTED, strict=False), request.path, [*facts, *run_facts(request.run)])
    return []
