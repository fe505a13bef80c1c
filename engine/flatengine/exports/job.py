"""Making one export of the catalogue. The window, `flatgui export` and `flatengine.export` all come here."""

from collections.abc import Sequence
from pathlib import Path

from flatengine.core.endings import output_format
from flatengine.core.errors import FlatError
from flatengine.core.jobs import Job, Progress, Workers
from flatengine.exports.catalogue import EXPORTS
from flatengine.exports.destinations import check_destinations, numbering_notes, sample_path, sample_paths, with_index
from flatengine.exports.request import Request, Selection
from flatengine.project.opening import current_runs
from flatengine.project.project import Project
from flatengine.runs.run import Run

_EVERYTHING = Selection()


def export_runs(
    runs: Sequence[Run], name: str, path: Path, workers: Workers, selection: Selection, figure_format: str
) -> Job[str]:
    """Returns sentences for the user."""
    what, sample = EXPORTS[name], selection.sample
    if sample is not None and not what.kind:
        raise FlatError(f"The export {name} describes whole runs, and cannot be limited to one sample.")
    if sample is not None and what.compares_groups:
        raise FlatError(f"The export {name} compares groups, and cannot be limited to one sample.")
    if name != "sashimi" and (selection.event, selection.style) != (_EVERYTHING.event, _EVERYTHING.style):
        raise FlatError(f"An event, tracks, transcripts and a size are chosen for the export sashimi, not for {name}.")
    runs[0].check_sample(sample)
    file_format = figure_format if what.is_folder else output_format(path, name, what.formats, has_default=False)
    is_indexed = file_format in ("bam", "vcf")
    paths = with_index(path) if is_indexed else [] if what.is_folder and path.is_dir() else [path]
    check_destinations([*paths, what.second_file(path) if what.second_file else None], runs[0].provenance.protected)
    yield Progress(f"Gathering {what.title[0].lower()}{what.title[1:]}")
    notes = yield from what.write(Request(runs, path, file_format, selection, workers))
    if what.is_split and sample is None and len(runs[0].sample_names) > 1:
        notes = [*notes, *numbering_notes(sample_paths(path, runs[0].sample_names))]
        path = sample_path(path, "NAME")
    return " ".join([f"{what.title}{f' of {sample}' if sample else ''} exported to {path}.", *notes])


def export(
    project: Project,
    name: str,
    path: Path,
    workers: Workers,
    selection: Selection = _EVERYTHING,
    figure_format: str = "svg",
) -> Job[str]:
    """From the project's current runs, as reviewed."""
    runs = current_runs(project, EXPORTS[name].kind)
    return (yield from export_runs(runs, name, path, workers, selection, figure_format))
