"""An event's sashimi plots as a figure for paper."""

import re

import polars as pl

from flatengine.figures.description import PIXELS_PER_MILLIMETRE, SHEET_MARGINS, Axis, Figure, Plot
from flatengine.figures.sashimi.evidence import Evidence, Style
from flatengine.figures.sashimi.layout import drawn_junctions, lay_out

CAPTION = (
    "Depth is per million placed reads or pairs. The junctions of the form that includes more arch above it, and the "
    "others hang below, each with the reads that are placed across it. A dot is one sample's share of the included "
    "form, in which a multiread counts by its probability."
)


def _numbers(evidence: Evidence, junctions: pl.DataFrame) -> pl.DataFrame:
    """A row for each arc of each plot, and then one for each dot."""
    arcs = (
        junctions.select(
            *(pl.lit(pile.name).alias("track"), pl.lit(pile.group).alias("group"), pl.lit(pile.placed).alias("placed")),
            *("contig", "start", "end", "strand", "form"),
            reads=pile.reads[junctions["index"].to_numpy()],
        )
        for pile in evidence.piles
    )
    dots = (pile.shares.drop("batch").with_columns(track=pl.lit(pile.name)) for pile in evidence.piles)
    return pl.concat([*arcs, *dots], how="diagonal_relaxed")


def sashimi_figure(evidence: Evidence, style: Style) -> Figure:
    across, down = SHEET_MARGINS
    width = round(style.width * PIXELS_PER_MILLIMETRE) - across
    height = None if style.height is None else round(style.height * PIXELS_PER_MILLIMETRE) - down
    tracks = lay_out(evidence, style, width, height, fills=True)
    heights = [track.height for track in tracks]
    heights[-1] += max((height or 0) - sum(heights), 0)  # what the plots could not share evenly
    plots = [Plot(Axis("", 0, width), Axis("", 0, own), each.marks) for each, own in zip(tracks, heights, strict=True)]
    name = re.sub(r"\W+", "-", evidence.title).strip("-")[:60]
    numbers = _numbers(evidence, drawn_junctions(evidence, style, width))
    return Figure(f"sashimi-{name}", evidence.title, CAPTION, plots, numbers, in_pixels=True)
