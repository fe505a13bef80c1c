"""From a project's files and chosen options to the settings of a run, and from those to its results."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from flatengine.core.errors import FileError, FlatError
from flatengine.core.jobs import Job, Workers
from flatengine.genome.names import some_of
from flatengine.kits.layout import Barcode
from flatengine.project.inputs.files import Input, Role
from flatengine.project.owners import keep_owners, view_run
from flatengine.project.planning.command_lines import command_line
from flatengine.project.planning.job_types import JOB_TYPES, JobType, paths_of
from flatengine.project.planning.options import chosen_options
from flatengine.project.planning.samples import Edits, ProjectSamples, departures
from flatengine.project.project import Project
from flatengine.project.runs import RunEntry
from flatengine.runs.kind import Kind
from flatengine.samples.filling import absence_note, absent_names
from flatengine.samples.pairing import check_mates
from flatengine.samples.sheet import Sheet
from flatengine.samples.table import Sample


def flows_preview_key(item: Input, options: dict[str, Any], barcodes: Sequence[Barcode] = ()) -> str:
    """Under which the project keeps the preview of a file to match, with the `barcodes` that the user gave it."""
    return f"flows {item.id} {sorted(options.items())} {[(each.name, each.sequence) for each in barcodes]}"


def _found_barcodes(project: Project, reads: Iterable[Input], options: dict[str, Any]) -> dict[Path, list[Barcode]]:
    previews = {item.path: project.state(flows_preview_key(item, options), {}) for item in reads}
    return {path: [Barcode(*each) for each in preview.get("barcodes", ())] for path, preview in previews.items()}


@dataclass(frozen=True)
class Plan:
    kind: Kind
    inputs: tuple[Input, ...]
    options: dict[str, Any]
    edits: Edits = field(default_factory=Edits)
    found_barcodes: dict[Path, list[Barcode]] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project, kind: Kind, only: Input | None = None) -> "Plan":
        """For all the reads of that kind, or only one file."""
        job_type = JOB_TYPES[kind]
        reads = [only] if only else project.inputs.listed(job_type.reads_role)
        inputs = (*reads, *project.inputs.listed(*job_type.other_roles))
        options = chosen_options(project, kind)
        edits = Edits.from_state(project.state(f"{kind} samples"), project.inputs.all())
        barcodes = _found_barcodes(project, reads, options) if job_type.splits_by_barcode else {}
        return cls(kind, inputs, options, edits, barcodes)

    @property
    def job_type(self) -> JobType:
        return JOB_TYPES[self.kind]

    def paths(self, role: Role) -> tuple[Path, ...]:
        return paths_of(self.inputs, role)

    @cached_property
    def sampling(self) -> ProjectSamples:
        return ProjectSamples(
            job_type=self.job_type,
            reads=[item for item in self.inputs if item.role == self.job_type.reads_role],
            sheet_inputs=[item for item in self.inputs if item.role == Role.SAMPLE_SHEET],
            edits=self.edits,
            barcodes=self.found_barcodes,
            takes_barcode_sheets="barcodes" not in self.options,
        )

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.sampling.table.samples

    @cached_property
    def given_samples(self) -> tuple[Sample, ...]:
        """Those that the job must be told. It finds any others again, with the barcodes that a preview missed."""
        return departures(self.samples, self.sampling.guessed.samples) if self.job_type.names_samples else self.samples

    @property
    def lacking(self) -> str:
        """What the user must add before it can run."""
        genome = (
            "a genome, or use a reference as one (in its … menu)" if self.paths(Role.REFERENCE) else "a genome in FASTA"
        )
        needs = {self.job_type.reads_role: self.job_type.reads_noun, Role.GENOME: genome}
        return " and ".join(words for role, words in needs.items() if not self.paths(role))

    def settings(self) -> Any:
        """Of the job's `settings_class`."""
        genome = next(iter(self.paths(Role.GENOME)), Path())  # reads can be previewed without one
        files = self.job_type.file_settings(self.inputs)
        return self.job_type.settings_class(genome=genome, samples=self.given_samples, **files, **self.options)

    def job(self, workers: Workers, folder: Path) -> Job[object]:
        return self.job_type.run(self.settings(), workers, folder)


def edit_samples(project: Project, kind: Kind, change: Callable[[Sequence[Sample]], Sequence[Sample]] | None) -> None:
    """Make a change from `samples.editing`; None takes back every edit."""
    edits = Plan.of(project, kind).sampling.after(change) if change else Edits()
    project.set_state(f"{kind} samples", edits.as_state(project.inputs.all()))


def _lacking(sheet: Sheet, plan: Plan) -> set[str]:
    """The sheet's files, or else its samples, that a job does not have, with or without the user's edits."""
    if sheet.files:
        return {str(path) for path in set(sheet.files) - set(plan.sampling.table.files)}
    tables = plan.sampling.table, plan.sampling.unedited
    return set.intersection(*(set(absent_names(sheet, table.samples)) for table in tables))


def sheet_notes(plans: Sequence[Plan]) -> dict[Kind, list[str]]:
    """What each sheet names that neither job has. It is told with the job in which the sheet found the most."""
    notes: dict[Kind, list[str]] = {plan.kind: [] for plan in plans}
    # Each job has its own version of a sheet, since it finds the sheet's files among its own.
    versions: defaultdict[str, dict[Kind, tuple[Sheet, set[str]]]] = defaultdict(dict)
    for plan in (plan for plan in plans if plan.samples):
        for key, sheet in plan.sampling.sheets.items():
            if sheet.files or not sheet.has_barcodes:
                versions[key][plan.kind] = sheet, _lacking(sheet, plan)
    for by_job in versions.values():
        kind = min(by_job, key=lambda kind: len(by_job[kind][1]))
        sheet, absent = by_job[kind][0], set.intersection(*(lacking for _, lacking in by_job.values()))
        if names := [path.name for path in sheet.files if str(path) in absent]:
            notes[kind].append(f"{sheet.path.name} names files that are not here: {some_of(names)}.")
        elif absent:
            notes[kind].append(
                absence_note(sheet, [*dict.fromkeys(r.sample for r in sheet.rows if r.sample in absent)])
            )
    return notes


def run_plan(project: Project, plan: Plan, workers: Workers) -> Job[RunEntry]:
    """Run on the files as they are now, and make the result the one in view."""
    if plan.lacking:
        raise FlatError(f"Add {plan.lacking} first.")
    for fault in plan.sampling.faults:
        raise fault
    check_mates(plan.samples)
    # A run keeps its own samples, and does not need the sheets.
    used = [project.inputs.renewed(item) for item in plan.inputs if item.role != Role.SAMPLE_SHEET]
    by_path = {item.path: item for item in used}
    return (yield from record_run(project, plan.kind, plan.settings(), by_path, partial(plan.job, workers)))


def record_run(
    project: Project, kind: Kind, settings: Any, used: Mapping[Path, Input], job: Callable[[Path], Job[object]]
) -> Job[RunEntry]:
    """Run a job into the project, and make the result the one in view."""
    keep_owners(project, kind)

    def fill(folder: Path) -> Job[None]:
        yield from job(folder)
        for item in used.values():
            if not item.is_intact():
                raise FileError(item.path, "was changed or removed during the run; run it again")

    run = yield from project.runs.record(kind, fill, command_line(settings), used)
    view_run(project, run)
    return run
