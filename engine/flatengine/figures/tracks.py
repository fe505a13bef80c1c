"""What the views of a locus share: the axis along the contig, depth of reads, and gene models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from flatengine.annotation.model import exons_of
from flatengine.core.arrays import FloatArray
from flatengine.core.words import counted
from flatengine.figures.description import Axis, Boxes, Figure, Line, Mark, Plot, Texts
from flatengine.figures.marks import strokes
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Genomic
from flatengine.genome.locus import Locus

MAX_VIEW = 5_000_000  # bases that a figure may span; the longest human genes, of about 2.5 Mb, fit
_SELECTED = "Selected"
_GENE_ROWS = 5
_DEPTH_STEPS = 3_000  # more than a screen or a page can show


def contig_axis(locus: Locus, exons: pl.DataFrame | None = None) -> Axis:
    """Base n reaches from n − ½ to n + ½. Given exons (`start`, `end`), what lies between them is shortened."""
    scale = Genomic(positions=(locus.start, locus.start + 1))
    if exons is not None and len(exons):
        ordered = exons.sort("start")
        reached, starts = ordered["end"].cum_max().to_numpy()[:-1] + 0.5, ordered["start"].to_numpy()[1:] - 0.5
        positions = np.column_stack([reached, starts])[starts > reached].ravel()
        widths = np.diff(positions)
        widths[::2] = np.minimum(widths[::2], 4 * np.sqrt(widths[::2]))  # a longer intron still looks longer
        if len(positions):
            scale = Genomic(positions=tuple(positions), coordinates=(0, *np.cumsum(widths)))
    return Axis("", locus.start - 0.5, locus.end + 0.5, scale)


def with_selection(plots: Sequence[Plot], selected: Locus) -> list[Plot]:
    """With a band behind all the tracks."""
    bands = (Boxes(selected.start - 0.5, selected.end + 0.5, p.y.low, p.y.high, Ink.FAINT, _SELECTED) for p in plots)
    return [replace(plot, marks=[band, *plot.marks]) for plot, band in zip(plots, bands, strict=True)]


def without_selection(figure: Figure) -> Figure:
    kept = ([mark for mark in plot.marks if getattr(mark, "label", "") != _SELECTED] for plot in figure.plots)
    return replace(figure, plots=[replace(plot, marks=marks) for plot, marks in zip(figure.plots, kept, strict=True)])


def depth(starts: ArrayLike, ends: ArrayLike, weights: ArrayLike, locus: Locus) -> FloatArray:
    """The weight of the spans over each base of a locus."""
    size = locus.end - locus.start + 1
    first = np.clip(np.asarray(starts, np.int64) - locus.start, 0, size)
    past = np.clip(np.asarray(ends, np.int64) - locus.start + 1, 0, size)
    amounts = np.broadcast_to(weights, first.shape)
    changes = np.bincount(first, amounts, size + 1) - np.bincount(past, amounts, size + 1)
    return np.cumsum(changes[:-1]).round(6)


def depth_area(depths: FloatArray, locus: Locus, x: Axis, ink: Ink, label: str = "") -> Line:
    """Where bases are too many to tell apart, the deepest of them is drawn."""
    edges = np.arange(locus.start, locus.end + 2) - 0.5
    coordinates = x.scale.transform(edges[:-1])
    steps = np.unique(coordinates.searchsorted(np.linspace(coordinates[0], coordinates[-1], _DEPTH_STEPS)))
    heights = np.maximum.reduceat(abs(depths), steps) * (-1 if depths.min() < 0 else 1)
    outline = np.repeat(np.append(edges[steps], edges[-1]), 2)
    return Line(outline, np.concatenate([[0], np.repeat(heights, 2), [0]]), ink, label, filled=True)


def pack_rows(starts: ArrayLike, ends: ArrayLike, max_rows: int) -> NDArray[np.int64]:
    """A row for each span in which it touches no earlier one, or -1 where `max_rows` rows are not enough."""
    lefts, rights = np.asarray(starts), np.asarray(ends)
    rows = np.full(len(lefts), -1)
    for number in range(len(rows)):
        taken = set(rows[(lefts <= rights[number]) & (rights >= lefts[number])].tolist())
        rows[number] = next((row for row in range(max_rows) if row not in taken), -1)
    return rows


def gene_track(transcripts: pl.DataFrame, x: Axis, height: float) -> Plot:
    """Transcripts as `Annotation.region` gives them: thick where they code, with arrows along their strand."""
    low, high = x.limits
    in_view = (pl.col("end") >= x.low) & (pl.col("start") <= x.high)
    # When rows run out, every gene should still show one transcript.
    models = transcripts.sort(~in_view, ~pl.col("gene").is_first_distinct(), maintain_order=True).head(300)
    lefts, rights = x.scale.transform(models["start"] - 0.5), x.scale.transform(models["end"] + 0.5)
    room = np.maximum(0.13 * (high - low) - (rights - lefts), 0.01 * (high - low)) / 2  # for the name
    models = models.with_columns(row=pack_rows(lefts - room, rights + room, _GENE_ROWS))
    hidden = len(models.filter(in_view, pl.col("row") < 0))
    models = models.filter(pl.col("row") >= 0).with_columns(y=-pl.col("row"))
    rows = max(models.filter(in_view)["row"].to_numpy().max(initial=0) + 1, 2)
    marks = _transcript_marks(models, x)
    if hidden or models.filter(in_view).is_empty():
        note = f"{counted(hidden, 'more transcript')} not shown" if hidden else "No annotated feature here"
        marks.append(Texts(x.high, 0.6 - rows if hidden else -0.5, [note], Ink.MUTED, "left"))
    return Plot(x, Axis("Genes", 0.25 - rows, 0.3, shown=False), marks, height=height * max(rows, 2) / 2)


def _transcript_marks(models: pl.DataFrame, x: Axis) -> list[Mark]:
    exons = exons_of(models.drop("row"))
    coding = exons.drop_nulls("coding_start").with_columns(
        start=pl.max_horizontal("start", "coding_start"), end=pl.min_horizontal("end", "coding_end")
    )
    coding = coding.filter(pl.col("start") <= pl.col("end"))
    marks: list[Mark] = [
        Line(strokes(models["start"], models["end"]), strokes(models["y"], models["y"]), Ink.MUTED, width=1)
    ]
    for parts, half in ((exons, 0.11), (coding, 0.2)):
        y = parts["y"].to_numpy()
        marks.append(Boxes(parts["start"] - 0.5, parts["end"] + 0.5, y - half, y + half, Ink.MUTED))
    # A name stands under the middle of what is in view of its transcript.
    low, high = x.limits
    edge = 0.07 * (high - low)
    seen = [x.scale.transform(models[side].to_numpy().clip(x.low, x.high)) for side in ("start", "end")]
    middles = np.where(
        seen[1] > seen[0], np.clip((seen[0] + seen[1]) / 2, low + edge, high - edge), x.scale.transform(models["start"])
    )
    names = [_name(row) for row in models.with_columns(alone=pl.col("gene").is_unique()).iter_rows(named=True)]
    return [*marks, Texts(x.scale.values(middles), models["y"] - 0.45, names)]


def _name(model: dict[str, str]) -> str:
    gene, transcript = model["gene_name"] or model["gene"], model["transcript_name"] or model["transcript"]
    name = transcript if transcript.startswith(gene) else gene if model["alone"] else f"{gene} ({transcript[:20]})"
    return {"+": f"{name} →", "-": f"← {name}"}.get(model["strand"], name)
