"""The sashimi figure of one splicing event, and those of the surest ones."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from flatengine.core.errors import FlatError
from flatengine.core.jobs import Progress
from flatengine.exports.request import Request, Written
from flatengine.figures.description import PIXELS_PER_MILLIMETRE, SHEET_MARGINS, Figure
from flatengine.figures.files import numbers_path, save_figure
from flatengine.figures.sashimi.evidence import ALL, NONE, OF_EVENT, Evidence, Style
from flatengine.figures.sashimi.figure import sashimi_figure
from flatengine.figures.sashimi.transcripts import NAME, is_named
from flatengine.genome.names import some_of
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.sashimi import event_evidence
from flatengine.verdicts import EVENTS

_SUREST = 3  # events that get a figure unasked


def standing_events(run: PlaceRun, events: pl.DataFrame) -> pl.DataFrame:
    """Those that are not rejected, with their verdicts."""
    return run.verdicts.counted(EVENTS, events.lazy()).collect()


def surest_event_figures(run: PlaceRun) -> Iterator[Figure]:
    """Of the first events that changed and are not rejected; without replicates, of the first that are not rejected."""
    if not run.has_contrast or run.stored.splicing_lack:
        return
    events = standing_events(run, run.splicing_changes().notable).head(_SUREST)
    for number, event_id in enumerate(events["event_id"], 1):
        yield replace(figure := sashimi_figure(event_evidence(run, event_id), Style()), name=f"{figure.name}-{number}")


def _event_id(run: PlaceRun, wanted: str | None) -> str:
    """An event's own ID finds it even if it is rejected."""
    if wanted is not None and wanted in run.splicing_changes().events["event_id"]:
        return wanted
    events, contrast = standing_events(run, run.splicing_changes().events), run.design().contrast
    if wanted is not None:
        events = events.filter(pl.any_horizontal(pl.col("gene", "gene_name").str.to_lowercase() == wanted.lower()))
    if events.is_empty():
        which = "There is no event" if wanted is None else f"{wanted} is neither the ID nor the gene of an event"
        raise FlatError(f"{which} that was compared for {contrast}, and is not rejected.")
    return events["event_id"][0]


def _check_transcripts(evidence: Evidence, names: tuple[str, ...]) -> None:
    if names not in ((OF_EVENT,), (ALL,), (NONE,)) and (
        absent := [name for name in names if evidence.transcripts.filter(is_named([name])).is_empty()]
    ):
        known = ", ".join(evidence.transcripts.select(NAME).to_series()) or "none"
        raise FlatError(f"No transcript {some_of(absent)} has an exon in {evidence.view}. Those that do: {known}.")


def write_sashimi(request: Request[PlaceRun]) -> Written:
    run, style = request.run, request.selection.style
    evidence = event_evidence(run, _event_id(run, request.selection.event), style.tracks)
    _check_transcripts(evidence, style.transcripts)
    yield Progress("Drawing the figure")
    save_figure(figure := sashimi_figure(evidence, style), request.path)
    height = (sum(plot.y.high for plot in figure.plots) + SHEET_MARGINS[1]) / PIXELS_PER_MILLIMETRE
    notes = [f"It shows {evidence.title}, at {evidence.locus}. Its numbers are in {numbers_path(request.path).name}."]
    return notes + [f"Its plots need a height of {height:.0f} mm."] * (height > (style.height or height) + 1)
