"""`flatengine.export`."""

from collections.abc import Sequence

from flatengine.api.progress import Report
from flatengine.api.running import PathLike, as_path, run_to_end
from flatengine.core.errors import FlatError
from flatengine.exports.catalogue import EXPORTS, available_exports
from flatengine.exports.job import export_runs
from flatengine.exports.request import Selection
from flatengine.figures.sashimi.evidence import style_of
from flatengine.runs.run import Run


def export(
    run: Run,
    what: str,
    path: PathLike,
    *,
    sample: str | None = None,
    figure_format: str = "svg",
    event: str | None = None,
    tracks: str | None = None,
    transcripts: str | Sequence[str] | None = None,
    width: float | None = None,
    height: float | None = None,
    threads: int | None = None,
    progress: bool | Report = True,
) -> str:
    """Write a file for people or other programs from a run as reviewed, as `flatgui export` does.

    The file appears whole or not at all, and never replaces an input of the run.

    Args:
        run: From `match`, `place` or `open_run`.
        what: One of {exports}.
        path: Its ending gives the format, such as .tsv, .csv, .xlsx, .bed, .gff3, .bam, .vcf or .fasta. "figures"
            are written into a folder, and "trimmed-reads" into a file for each library, as reads.NAME.fastq.
        sample: Only this sample. Without it, "placements" and the like give a file for each.
        figure_format: "svg", "pdf" or "png", for "figures".
        event: For "sashimi", like the next four: an `event_id`, or a gene for its surest event. By default the surest
            of all that is not rejected.
        tracks: A plot for each of the "samples", or for each of the "groups". By default, samples if at most eight.
        transcripts: Their names, "all" or "none". By default, one for each form.
        width: In millimetres; by default 180.
        height: By default, what the plots need.
        threads: By default, every core.
        progress: As in `match`.

    Returns:
        A sentence that says what was written, with any notes on it.

    Raises:
        FlatError: The run has no such export or sample, or the file cannot be written.

    Example:
        >>> flatengine.export(run, "placements", "wt.bam", sample="wt")
    """
    if not isinstance(run, Run):
        raise FlatError(f"run must come from match, place or open_run, and not be a {type(run).__name__}.")
    if what not in (names := [each.name for each in available_exports([run.kind])]):
        raise FlatError(f"This run has no export {what!r}; it has {', '.join(names)}.")
    if figure_format not in (formats := EXPORTS["figures"].formats):
        raise FlatError(f"figure_format must be one of {', '.join(formats)}, not {figure_format!r}.")
    file, style = as_path(path, "path"), style_of(tracks, transcripts, width, height)
    selection = Selection(sample, event=None if event is None else str(event), style=style)
    return run_to_end(
        lambda workers: export_runs([run], what, file, workers, selection, figure_format), threads, progress
    )


export.__doc__ = (export.__doc__ or "").replace("{exports}", ", ".join(EXPORTS))
