"""A view of the browser as a figure for paper."""

import polars as pl

from flatengine.figures.browser.depth import Bins
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.layout import Picture, drawn_junctions, lay_out
from flatengine.figures.browser.scene import Focus, Options, Scene
from flatengine.figures.description import Axis, Boxes, Figure, Plot
from flatengine.figures.palette import Ink

PAGE_WIDTH = 794  # pixels, which with the margins fill two columns of a journal
PAGE_ROOM = 560
_ROWS = 50  # of reads in a track; more would not fit a page
CAPTION = (
    "Depth counts every read. Reads point along their strand, and are coloured where they differ from the reference; "
    "paler ones are less sure of their locus. An arc is a junction, labelled with its reads. "
    "What was rejected in review is left out."
)


def title_of(picture: Picture) -> str:
    if picture.focus.ends:
        return f"Both ends of {picture.focus.selected}"
    return str(picture.frame.view) + ", introns shortened" * bool(len(picture.frame.edges))


def numbers_of(picture: Picture) -> pl.DataFrame:
    """The junctions in view, where their arcs are the picture's point; otherwise the depth."""
    scene, view, tables = picture.scene, picture.frame.view, []
    of_arcs = scene.is_spliced and not picture.frame.has_letters
    for pile, junctions in zip(scene.piles, drawn_junctions(scene, picture.focus, picture.options), strict=True):
        if of_arcs:
            rows = junctions.filter(view.overlaps).sort("start", "end")
        else:
            rows = (
                Bins.of(pile, view).numbers(scene.has_small_rnas).select(pl.lit(view.contig).alias("contig"), pl.all())
            )
        tables.append(rows.with_columns(track=pl.lit(pile.name or None, pl.String)))
    return pl.concat(tables, how="diagonal")


def browser_figure(scene: Scene, frame: Frame, focus: Focus, options: Options, room: int = PAGE_ROOM) -> Figure:
    """Without the band behind what is selected."""
    picture = lay_out(scene, frame, focus, options, room, max_rows=_ROWS)
    plots = []
    for track in (*picture.tracks, picture.legend):
        marks = [
            mark for mark in (*track.marks, *track.fixed) if not (isinstance(mark, Boxes) and mark.ink is Ink.HIGHLIGHT)
        ]
        plots.append(Plot(Axis("", 0, frame.width), Axis("", 0, track.height), marks))
    return Figure("browser", title_of(picture), CAPTION, plots, numbers_of(picture), in_pixels=True)
