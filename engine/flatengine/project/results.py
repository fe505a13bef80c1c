"""A run opened for looking at: its results, then the genome and annotation that it was made with."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import polars as pl

from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.matcher.settings import MatchSettings
from flatengine.project.project import Project
from flatengine.project.runs import RunEntry
from flatengine.runs.kind import Kind
from flatengine.verdicts import JUNCTIONS, Verdict, Verdicts

if TYPE_CHECKING:  # these load the compiler, which the window must not wait for
    from flatengine.annotation.model import Annotation
    from flatengine.genome.index import Genome
    from flatengine.matcher.stored.folder import StoredMatch
    from flatengine.placer.stored.placement import StoredPlacement

Results = TypeVar("Results", "StoredMatch", "StoredPlacement")


@dataclass(frozen=True, eq=False)
class OpenRun(Generic[Results]):
    run: RunEntry
    results: Results
    genome: "Genome | None" = None
    annotation: "Annotation | None" = None
    references: "tuple[Genome, ...]" = ()  # in the order of the settings
    problems: tuple[str, ...] = ()  # why the genome or annotation could not be opened


def open_run(run: RunEntry) -> OpenRun:
    run.check_whole()
    if run.kind == Kind.MATCH:
        from flatengine.matcher.stored.folder import StoredMatch

        return OpenRun(run, StoredMatch(run.folder))
    from flatengine.placer.stored.placement import StoredPlacement

    return OpenRun(run, StoredPlacement(run.folder))


def judged(run: RunEntry, marks: Verdicts) -> "StoredPlacement":
    """A placement whose junctions, counts and alignments all follow the verdicts and choices."""
    from flatengine.placer.stored.placement import StoredPlacement

    return StoredPlacement(run.folder, marks)


def with_rejected(standing: pl.DataFrame, original: pl.DataFrame, marks: Verdicts) -> pl.DataFrame:
    """The junctions of a `judged` run, and each rejected one with the numbers that it has in the original."""
    rejected = marks.apply(JUNCTIONS, original.lazy()).filter(verdict=Verdict.REJECTED.value).collect()
    rejected = rejected.select(original.columns).with_columns(accepted=False)
    return pl.concat([rejected, standing.join(rejected, JUNCTIONS.columns, "anti")], how="vertical_relaxed")


def present_path(project: Project, run: RunEntry, path: Path) -> Path:
    """Where a file that the run's settings name is now. Raises if it is missing or has changed."""
    item = next((item for item in project.inputs.all() if item.id == run.inputs.get(str(path))), None)
    if not item:
        raise FileError(path, "is not among the project's files")
    item.check_present()
    if not item.is_intact():
        raise FileError(item.path, "has changed since this run was made; run it again")
    return item.path


def with_references(project: Project, opened: OpenRun[Results], workers: Workers) -> Job[OpenRun[Results]]:
    """Add what can be opened. The results can be reviewed without the rest."""
    from flatengine.annotation.reading import open_annotation
    from flatengine.genome.index import open_genome
    from flatengine.genome.names import contig_lengths

    settings = opened.results.summary.settings
    try:
        genome = yield from open_genome(present_path(project, opened.run, settings.genome), workers, settings.index)
        opened = replace(opened, genome=genome, references=(), problems=())
        for path in settings.references if isinstance(settings, MatchSettings) else ():
            reference = yield from open_genome(present_path(project, opened.run, path), workers, settings.index)
            opened = replace(opened, references=(*opened.references, reference))
        annotations = (
            settings.annotations if isinstance(settings, MatchSettings) else filter(None, [settings.annotation])
        )
        if paths := [present_path(project, opened.run, path) for path in annotations]:
            opened = replace(opened, annotation=(yield from open_annotation(paths, contig_lengths(genome))))
    except FlatError as error:
        return replace(opened, problems=(str(error),))
    return opened
