"""A project's run, opened for looking at: its results, and then the genome and annotation that it was made with."""

import weakref
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.project.project import Project
from flatengine.project.runs import RunEntry
from flatengine.runs.classes import run_class
from flatengine.runs.kind import Kind
from flatengine.runs.provenance import InputFile, Provenance
from flatengine.runs.run import Run
from flatengine.samples.file_names import short_names

if TYPE_CHECKING:  # these load the compiler, which the window must not wait for
    from flatengine.annotation.model import Annotation
    from flatengine.genome.index import Genome

SomeRun = TypeVar("SomeRun", bound=Run)


@dataclass(frozen=True, eq=False)
class OpenRun(Generic[SomeRun]):
    entry: RunEntry
    run: SomeRun  # before any review
    genome: "Genome | None" = None
    annotation: "Annotation | None" = None
    references: "tuple[Genome, ...]" = ()  # in the order of the settings
    problems: tuple[str, ...] = ()  # why the genome or annotation could not be opened

    def genome_with(self, contig: str, reference: str | None = None) -> "Genome | None":
        """None if its file is not open: `problems` says why, unless it is still being opened. Where two references have
        such a contig, the first is meant unless one is named."""
        names = short_names([*dict.fromkeys((self.run.settings.genome, *self.run.reference_files))])
        genomes = {genome.path: genome for genome in (self.genome, *self.references) if genome}.values()
        named = (genome for name, genome in zip(names, genomes, strict=False) if reference in (None, name))
        return next((genome for genome in named if contig in genome.numbers), None)


def _present_path(project: Project, entry: RunEntry, path: Path) -> Path:
    item = next((item for item in project.inputs.all() if item.id == entry.inputs.get(str(path))), None)
    if not item:
        raise FileError(path, "is not among the project's files")
    item.check_present()
    if not item.is_intact():
        raise FileError(item.path, "has changed since this run was made; run it again")
    return item.path


def open_entry(project: Project, entry: RunEntry) -> Run:
    """Before any review."""
    entry.check_whole()
    used = (item for item in project.inputs.all() if item.id in entry.inputs.values())
    provenance = Provenance(
        name=project.name,
        finished=entry.finished,
        command=entry.command,
        inputs=tuple(InputFile(item.path, item.role, item.size, item.checksum) for item in used),
        locate=partial(_present_path, project, entry),
        protected=project.own_files(),
    )
    return run_class(entry.kind)(entry.folder, provenance)


def current_runs(project: Project, kind: Kind | None = None) -> list[Run]:
    """The run in view of one kind, or of each kind that the project has, as the review has left it."""
    entries = list(filter(None, map(project.current_run, [kind] if kind else Kind)))
    if not entries:
        raise FileError(project.path, f"has no finished {f'{kind} ' if kind else ''}run")
    return [open_entry(project, entry).reviewed(project.review.verdicts) for entry in entries]


def current_run(project: Project, wanted: type[SomeRun]) -> SomeRun:
    return cast(SomeRun, current_runs(project, wanted.kind)[0])


def open_saved(path: Path, kind: Kind | None) -> Run:
    """The reviewed run in view of a project that is not open. `kind` is needed only if it has runs of both jobs."""
    project = Project(path, read_only=True)
    try:
        if not kind and len(kinds := sorted(project.runs.kinds())) > 1:
            choices = " or ".join(f'kind="{each}"' for each in kinds)
            raise FileError(project.path, f"has runs of both jobs; choose with {choices}")
        (run,) = current_runs(project, kind)
    except BaseException:
        project.close()
        raise
    weakref.finalize(run.provenance, project.close)  # until then it finds the run's inputs
    return run


def with_references(opened: OpenRun[SomeRun], workers: Workers) -> Job[OpenRun[SomeRun]]:
    """Add what can be opened. The results can be reviewed without the rest."""
    from flatengine.runs.references import annotation_of, genome_of

    try:
        genome = yield from genome_of(opened.run, workers)
        opened = replace(opened, genome=genome, references=(), problems=())
        for path in opened.run.reference_files:
            opened = replace(opened, references=(*opened.references, (yield from genome_of(opened.run, workers, path))))
        return replace(opened, annotation=(yield from annotation_of(opened.run, genome)))
    except FlatError as error:
        return replace(opened, problems=(str(error),))
