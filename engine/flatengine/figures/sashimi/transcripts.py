"""The transcripts below the plots, each with its name beside it."""

from collections.abc import Sequence

import polars as pl

from flatengine.annotation.model import exons_of, introns_of
from flatengine.comparison.splicing.naming import UNSPLICED
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.genes import transcript_marks
from flatengine.figures.browser.track import CHARACTER, Track
from flatengine.figures.comparison.linked import shortened
from flatengine.figures.description import Texts
from flatengine.figures.palette import Ink
from flatengine.figures.sashimi.evidence import ALL, NONE, OF_EVENT, Evidence

NAME = pl.coalesce("transcript_name", "transcript")
_PITCH = 16
_MAX_DRAWN = 60


def _of_event(evidence: Evidence) -> pl.DataFrame:
    """One for each form that is annotated; failing both, one of the gene. Coding ones are preferred."""
    event = evidence.event
    ranked = evidence.transcripts.sort(
        pl.col("gene").ne_missing(event["gene"]), pl.col("coding_start").is_null(), maintain_order=True
    )
    exons, rows = exons_of(ranked), list[int]()
    if event["included"] == UNSPLICED:
        rows += exons.filter(pl.col("start") < event["start"], pl.col("end") > event["end"])["row"].head(1).to_list()
    for _, own in (
        evidence.junctions.drop_nulls("form").sort("form", descending=True).group_by("form", maintain_order=True)
    ):
        having = introns_of(exons).join(own, ["start", "end"], "semi").filter(pl.len().over("row") == len(own))
        rows += having["row"].sort().head(1).to_list()
    return ranked[list(dict.fromkeys(rows))] if rows else ranked.head(1)


def is_named(names: Sequence[str]) -> pl.Expr:
    """By ID or name, in any letter case."""
    wanted = [name.lower() for name in names]
    return pl.any_horizontal(pl.col("transcript", "transcript_name").str.to_lowercase().is_in(wanted))


def chosen_transcripts(evidence: Evidence, choice: Sequence[str]) -> pl.DataFrame:
    transcripts = evidence.transcripts
    if transcripts.is_empty() or list(choice) == [NONE]:
        return transcripts.clear()
    if list(choice) == [OF_EVENT]:
        return _of_event(evidence)
    return (transcripts if list(choice) == [ALL] else transcripts.filter(is_named(choice))).head(_MAX_DRAWN)


def transcript_track(evidence: Evidence, transcripts: pl.DataFrame, frame: Frame, left: float, right: float) -> Track:
    """They are cut to the view. Their names stand between two pixels."""
    view = evidence.view
    exons = exons_of(transcripts).filter(view.overlaps).with_columns(pl.col("start", "end").clip(view.start, view.end))
    lists = exons.group_by("row", maintain_order=True).agg(exon_starts="start", exon_ends="end").drop("row")
    cut = transcripts.with_columns(
        *lists, pl.col("start", "end").clip(view.start, view.end), y=pl.int_range(pl.len()) * _PITCH + 10
    )
    names = [shortened(name, int((right - left) / CHARACTER)) for name in cut.select(NAME).to_series()]
    marks = [*transcript_marks(cut, frame), Texts(left - 6, cut["y"], names, Ink.MUTED, "right")]
    return Track("transcripts", len(cut) * _PITCH + 4, marks)
