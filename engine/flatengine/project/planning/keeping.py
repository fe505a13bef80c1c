"""Runs that are made in Python or on the command line. One that is kept becomes a project, so that the window opens it
as it is, saves verdicts beside it, and can run it again."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from flatengine.comparison.design import Contrast
from flatengine.core.errors import FileError
from flatengine.core.files import absolute_path, is_system_file, stamp, whole_output, writing
from flatengine.core.jobs import Job, Progress
from flatengine.project.database import create_database
from flatengine.project.inputs.files import Input, Role
from flatengine.project.opening import current_runs, open_saved
from flatengine.project.planning.command_lines import command_line
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.options import choose_options
from flatengine.project.planning.plans import edit_samples, record_run
from flatengine.project.project import SUFFIX, Project, project_file
from flatengine.project.runs import runs_folder
from flatengine.runs.classes import run_class
from flatengine.runs.kind import Kind
from flatengine.runs.provenance import InputFile, Provenance
from flatengine.runs.run import Run
from flatengine.samples.filling import overruled
from flatengine.samples.table import Lane, Sample, SampleTable

Fill = Callable[[Path], Job[object]]  # runs the job into an empty folder


def _sheets(settings: Any, sample_sheet: Path | None) -> list[Path]:
    """A run needs them no more, but they are its user's work, which no export may replace."""
    named = filter(None, (sample_sheet, getattr(settings, "barcodes", None)))
    return [absolute_path(path) for path in map(Path, named) if path.is_file()]


def open_unkept(kind: Kind, settings: Any, folder: Path, sample_sheet: Path | None, summary: object) -> Run:
    """A run that was just made in a folder of its own, and belongs to no project. `summary` is what its job gave."""
    roles = JOB_TYPES[kind].input_roles(settings)
    files = {path: (absolute_path(path), stamp(path)) for path in roles}

    def locate(path: Path) -> Path:
        absolute, made_from = files[path]
        if stamp(absolute) != made_from:
            raise FileError(absolute, "has changed since this run was made; run it again")
        return absolute

    inputs = tuple(InputFile(absolute, roles[path], size, "") for path, (absolute, (size, _)) in files.items())
    name, protected = JOB_TYPES[kind].activity, (*(each.path for each in inputs), *_sheets(settings, sample_sheet))
    provenance = Provenance(name, datetime.now(), command_line(settings), inputs, locate, protected)
    return run_class(kind).just_made(folder, provenance, summary)


def _entries(project: Project, roles: dict[Path, Role]) -> dict[Path, Input]:
    """The project's entry for each file. A new one is not listed until the run has ended well."""
    known = {(item.path, item.role): item for item in project.inputs.all()}
    entries = {}
    for path, role in roles.items():
        item = known.get((absolute_path(path), role))
        entries[path] = item if item and item.is_intact() else project.inputs.add(path, role, listed=False)
    return entries


def _list_only(project: Project, kind: Kind, used: list[Input]) -> None:
    """Other files of the job are taken out of the project's list, but for those that the other job's run needs."""
    job_type, paths = JOB_TYPES[kind], {item.path for item in used}
    others = (project.current_run(other) for other in Kind if other != kind)
    needed = {number for run in others if run for number in run.inputs.values()}
    for item in project.inputs.listed(job_type.reads_role, *job_type.other_roles):
        if item.id not in needed or item.role == Role.GENOME or item.path in paths:  # a project has one genome
            project.inputs.update(replace(item, listed=False))
    for item in used:
        project.inputs.update(replace(item, listed=True))


def _with_absolute_paths(sample: Sample) -> Sample:
    def moved(lane: Lane) -> Lane:
        return replace(lane, reads=absolute_path(lane.reads), mates=lane.mates and absolute_path(lane.mates))

    return replace(sample, lanes=tuple(map(moved, sample.lanes)))


def _plan_the_same(project: Project, kind: Kind, settings: Any, used: list[Input]) -> None:
    """Set the project's files, options and samples so that running again in the window repeats the run."""
    _list_only(project, kind, used)
    options = {
        each.name: value for each in JOB_TYPES[kind].form if (value := getattr(settings, each.name)) != each.default
    }
    if (sheet := options.get("barcodes")) and Path(sheet).is_file():
        options["barcodes"] = str(absolute_path(Path(sheet)))
    choose_options(project, kind, options)
    named = SampleTable(tuple(map(_with_absolute_paths, settings.samples)))
    edit_samples(project, kind, None)
    if named.samples:
        edit_samples(project, kind, lambda guessed: overruled(SampleTable(tuple(guessed)), named).samples)


def _add_run(file: Path, kind: Kind, settings: Any, fill: Fill, sample_sheet: Path | None) -> Job[None]:
    with closing(Project(file)) as project:
        if project.read_only_reason:
            raise FileError(project.path, f"cannot take the run, as {project.read_only_reason}")
        used = _entries(project, JOB_TYPES[kind].input_roles(settings))
        _entries(project, dict.fromkeys(_sheets(settings, sample_sheet), Role.SAMPLE_SHEET))

        def fill_and_seal(folder: Path) -> Job[None]:
            yield from fill(folder)
            for item in used.values():  # by its checksum, a copy on the reviewer's computer is known as the same file
                if not item.checksum and item.is_intact():
                    yield Progress("Taking the checksums of the inputs")
                    project.inputs.seal(item)

        yield from record_run(project, kind, settings, used, fill_and_seal)
        _plan_the_same(project, kind, settings, list(used.values()))


@contextmanager
def _new_project(folder: Path) -> Iterator[Path]:
    """The file of a project, which stays only if the block ends well."""
    name = f"{folder.name}{SUFFIX}"
    if not folder.exists():
        with whole_output(folder) as draft:
            draft.mkdir()
            create_database(draft / name)
            yield draft / name
        return
    # An empty folder is filled and not replaced: it may be the working folder, a mount, or shared with a group.
    with writing(folder):
        (folder / name).touch(exist_ok=False)  # so that what is removed below is not another job's
    try:
        create_database(folder / name)
        yield folder / name
    except BaseException:
        shutil.rmtree(runs_folder(folder / name), ignore_errors=True)
        for file in folder.iterdir():
            if file.name.startswith((name, f".{name}")):  # the database, its log and its lock
                file.unlink()
        raise


def keep_run(folder: Path, kind: Kind, settings: Any, fill: Fill, sample_sheet: Path | None) -> Job[Run]:
    """Run a job into a new project, or add it to the one in `folder`. Returns it with any verdicts of that project."""
    if folder.exists() and (file := project_file(folder)):
        yield from _add_run(file, kind, settings, fill, sample_sheet)
    elif folder.exists() and not (folder.is_dir() and all(map(is_system_file, folder.iterdir()))):
        raise FileError(folder, "exists already, and holds no run of FlatGUI; choose another name for the run")
    else:
        with _new_project(folder.resolve()) as file:  # the project's paths start from where it really is
            yield from _add_run(file, kind, settings, fill, sample_sheet)
    return open_saved(folder, kind)


def keep_comparison(folder: Path, kind: Kind, contrast: Contrast | None, left_out: list[str] | None) -> None:
    """The project opens with these choices. None leaves one as it was."""
    with closing(Project(folder)) as project:
        if left_out is not None:
            project.review.leave_out(kind, current_runs(project, kind)[0].sample_names, left_out)
        if contrast:
            project.review.choose_contrast(kind, contrast)
