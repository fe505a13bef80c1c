"""A project's current runs as the review has left them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import polars as pl

from flatengine.core.errors import FileError, FlatError
from flatengine.exports.hit_rows import HitRows
from flatengine.figures.description import Figure
from flatengine.figures.standard import match_figures, place_figures
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.project.confirmations import with_confirmation
from flatengine.project.project import Project
from flatengine.project.results import judged, with_rejected
from flatengine.project.runs import RunEntry
from flatengine.runs.kind import Kind
from flatengine.tables.batches import one_by_one
from flatengine.verdicts import JUNCTIONS, Verdicts


@dataclass(frozen=True, eq=False)
class ReviewedMatch:
    run: RunEntry
    marks: Verdicts

    @cached_property
    def results(self) -> StoredMatch:
        return StoredMatch(self.run.folder)

    @cached_property
    def hits(self) -> HitRows:
        return HitRows(self.results, self.marks)

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(library.name for library in self.results.summary.libraries))

    def table(self) -> pl.LazyFrame:
        """Every hit, with its marks."""
        return self.hits.table()

    def counted(self) -> pl.LazyFrame:
        """The hits that stand."""
        return self.hits.counted()

    def figures(self) -> Iterator[Figure]:
        return match_figures(self.results, self.counted())


@dataclass(frozen=True, eq=False)
class ReviewedPlacement:
    run: RunEntry
    marks: Verdicts

    @cached_property
    def results(self) -> StoredPlacement:
        return judged(self.run, self.marks)

    @property
    def samples(self) -> list[str]:
        return [sample.name for sample in self.results.summary.samples]

    def pairs(self, sample: str | None = None) -> pl.LazyFrame:
        parts = partial(self.results.pairs_by_chunk, sample)
        return one_by_one(parts, next(parts()).collect_schema())

    def table(self, sample: str | None = None) -> pl.LazyFrame:
        """Every junction, with its marks. A rejected one keeps the numbers that it was rejected with."""
        rows = with_rejected(
            self.results.junctions(sample), StoredPlacement(self.run.folder).junctions(sample), self.marks
        )
        return self.marks.apply(JUNCTIONS, with_confirmation(rows.lazy(), self.run)).sort(JUNCTIONS.columns)

    def counted(self, among: pl.LazyFrame | None = None, sample: str | None = None) -> pl.LazyFrame:
        """The accepted junctions; or, of some rows of the table, all that are not rejected."""
        standing = self.marks.counted(JUNCTIONS, self.results.junctions(sample).lazy())
        if among is None:
            return standing.filter("accepted")
        return standing.join(among, JUNCTIONS.columns, "semi", maintain_order="left")

    def figures(self) -> Iterator[Figure]:
        return place_figures(self.results, self.counted())


Reviewed = ReviewedMatch | ReviewedPlacement


def check_sample(reviewed: Reviewed, name: str | None) -> None:
    if name is not None and name not in reviewed.samples:
        raise FlatError(f"The run has no sample named {name}; it has {', '.join(reviewed.samples)}.")


def reviewed_runs(project: Project, kind: Kind | None) -> list[Reviewed]:
    """The current run of a kind, or of each kind that the project has."""
    marks, runs = (
        project.review.marks,
        [run for each in ([kind] if kind else Kind) if (run := project.current_run(each))],
    )
    if not runs:
        raise FileError(project.path, f"has no finished {f'{kind} ' if kind else ''}run to export from")
    for run in runs:
        run.check_whole()
    return [ReviewedMatch(run, marks) if run.kind == Kind.MATCH else ReviewedPlacement(run, marks) for run in runs]
