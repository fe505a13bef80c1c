"""One description of each job, so that plans, command lines and the window need not ask which job they have.

A new job is a `Kind`, a dataclass of settings, and an entry in `JOB_TYPES`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flatengine.core.jobs import Job, Workers
from flatengine.core.settings import Setting, declared
from flatengine.core.versions import StoredForm
from flatengine.matcher.settings import MatchSettings
from flatengine.placer.settings import PlaceSettings
from flatengine.project.inputs.files import Input, Role
from flatengine.runs.kind import Kind
from flatengine.samples.guessing import guess_libraries, guess_samples
from flatengine.samples.table import SampleTable


@dataclass(frozen=True)
class JobType:
    kind: Kind
    settings_class: type
    stored_options: StoredForm  # renaming a setting, or changing its meaning, takes a migration here
    run: Callable[[Any, Workers, Path], Job[object]]  # with such settings, into an empty folder
    outputs: tuple[str, ...]  # the words that name the outputs in a written command line

    reads_role: Role
    other_roles: tuple[Role, ...]
    file_settings: Callable[[Sequence[Input]], dict[str, Any]]  # from those inputs, but for the genome and samples
    input_roles: Callable[[Any], dict[Path, Role]]  # the reverse: every file that such settings name

    guess_samples: Callable[[Sequence[Input]], SampleTable]  # from the reads
    takes_mates: bool
    splits_by_barcode: bool
    names_samples: bool  # by itself, so that it need only be told the samples that differ from its guess

    title: str
    verb: str
    activity: str
    reads_noun: str
    results_noun: str

    @property
    def form(self) -> list[Setting]:
        """The settings that the user of a project chooses. The others come from its files."""
        return [each for each in declared(self.settings_class).values() if each.group and not each.is_file]


def paths_of(inputs: Sequence[Input], role: Role) -> tuple[Path, ...]:
    return tuple(item.path for item in inputs if item.role == role)


def _files_to_match(inputs: Sequence[Input]) -> dict[str, Any]:
    """Of several signal models, the last added is used."""
    return {
        "reads": paths_of(inputs, Role.FLOWS),
        "references": paths_of(inputs, Role.REFERENCE),
        "annotations": paths_of(inputs, Role.ANNOTATION),
        "model": next(reversed(paths_of(inputs, Role.MODEL)), None),
    }


def _files_to_place(inputs: Sequence[Input]) -> dict[str, Any]:
    """Of several annotations the largest is used: the others are lists of miRNAs or the like, or copies of it."""
    largest = max((item for item in inputs if item.role == Role.ANNOTATION), key=Input.text_size, default=None)
    return {"annotation": largest.path if largest else None}


def _roles_to_match(settings: MatchSettings) -> dict[Path, Role]:
    return {
        **dict.fromkeys(settings.reads, Role.FLOWS),
        **dict.fromkeys(settings.references, Role.REFERENCE),
        **dict.fromkeys(settings.annotations, Role.ANNOTATION),
        **dict.fromkeys(filter(None, [settings.model]), Role.MODEL),
        settings.genome: Role.GENOME,
    }


def _roles_to_place(settings: PlaceSettings) -> dict[Path, Role]:
    return {
        **dict.fromkeys(settings.read_files, Role.RNA_SEQ),
        **dict.fromkeys(filter(None, [settings.annotation]), Role.ANNOTATION),
        settings.genome: Role.GENOME,
    }


def _guess_libraries(reads: Sequence[Input]) -> SampleTable:
    return guess_libraries([item.path for item in reads])


def _guess_samples(reads: Sequence[Input]) -> SampleTable:
    return guess_samples([item.path for item in reads], {item.path: item.sample for item in reads if item.sample})


def _match(settings: MatchSettings, workers: Workers, folder: Path) -> Job[object]:
    from flatengine.matcher.job import match  # it imports numba, which the window starts without

    return match(settings, workers, folder)


def _place(settings: PlaceSettings, workers: Workers, folder: Path) -> Job[object]:
    from flatengine.placer.job import place

    return place(settings, workers, folder)


JOB_TYPES = {
    Kind.MATCH: JobType(
        kind=Kind.MATCH,
        settings_class=MatchSettings,
        stored_options=StoredForm("settings for matching", migrations=()),
        run=_match,
        outputs=("-o", "hits.tsv"),
        reads_role=Role.FLOWS,
        other_roles=(Role.GENOME, Role.REFERENCE, Role.ANNOTATION, Role.SAMPLE_SHEET, Role.MODEL),
        file_settings=_files_to_match,
        input_roles=_roles_to_match,
        guess_samples=_guess_libraries,
        takes_mates=False,
        splits_by_barcode=True,
        names_samples=True,
        title="Match flowgrams",
        verb="Match",
        activity="Matching",
        reads_noun="flowgrams or small-RNA reads",
        results_noun="hits",
    ),
    Kind.PLACE: JobType(
        kind=Kind.PLACE,
        settings_class=PlaceSettings,
        stored_options=StoredForm("settings for placing", migrations=()),
        run=_place,
        outputs=("-o", "placed.bam", "--junctions", "junctions.tsv"),
        reads_role=Role.RNA_SEQ,
        other_roles=(Role.GENOME, Role.ANNOTATION, Role.SAMPLE_SHEET),
        file_settings=_files_to_place,
        input_roles=_roles_to_place,
        guess_samples=_guess_samples,
        takes_mates=True,
        splits_by_barcode=False,
        names_samples=False,
        title="Place RNA-seq reads",
        verb="Place",
        activity="Placing",
        reads_noun="RNA-seq reads",
        results_noun="junctions",
    ),
}
