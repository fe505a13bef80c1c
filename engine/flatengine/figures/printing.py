"""A figure drawn for print, with matplotlib."""

import io
import threading
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from flatengine.figures.description import (
    ANCHOR_SHIFTS,
    POINTS_PER_LAID_OUT_PIXEL,
    SHAPES,
    SHEET_MARGINS,
    Anchor,
    Boxes,
    Figure,
    Glyphs,
    Line,
    Mark,
    Plot,
    Points,
    Texts,
)
from flatengine.figures.palette import Ink

_WIDTH_INCHES = 7.2  # two columns of a journal
_FONT_POINTS = 8
_POINTS_PER_PIXEL = 0.7
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_ALIGNMENTS: dict[Anchor, tuple[str, str]] = {
    "centre": ("center", "center_baseline"),
    "above": ("center", "bottom"),
    "below": ("center", "top"),
    "left": ("right", "center_baseline"),
    "right": ("left", "center_baseline"),
}
_STYLE = {
    "font.size": _FONT_POINTS,
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "FlatGUI",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": Ink.MUTED.hex(),
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.4,
}
_style_lock = threading.Lock()  # matplotlib's settings are global


def render(figure: Figure, kind: str) -> bytes:
    """The content of an "svg", "pdf" or "png" file."""
    content = io.BytesIO()
    with _style_lock, mpl.style.context(["default", _STYLE]):
        sheet = _laid_out_sheet(figure) if figure.in_pixels else _sheet(figure)
        sheet.savefig(content, format=kind, dpi=300, facecolor="white")
    return content.getvalue()


def _sheet(figure: Figure) -> mpl.figure.Figure:
    sheet = mpl.figure.Figure((_WIDTH_INCHES, _WIDTH_INCHES * figure.aspect), layout="constrained")
    sheet.suptitle(figure.title, x=0.01, ha="left", fontweight="bold")
    heights = [plot.height for plot in figure.plots[:: figure.columns]]
    heights += [0.06 * sum(heights) * len(figure.footnote.splitlines())] * bool(figure.footnote)
    grid = sheet.add_gridspec(len(heights), figure.columns, height_ratios=heights)
    if figure.footnote:
        note = sheet.add_subplot(grid[-1, :])
        note.set_axis_off()
        note.text(0, 0.5, figure.footnote, family="monospace", va="center", linespacing=1.4, in_layout=False)
    frames = [(sheet.add_subplot(grid[number]), plot) for number, plot in enumerate(figure.plots)]
    handles: dict[str, Artist] = {}
    for axes, plot in frames:
        drawn = (mark for mark in plot.marks if not isinstance(mark, Texts))
        handles |= {getattr(mark, "label", ""): _draw(axes, plot, mark) for mark in drawn}
        _frame(axes, plot, figure)
    if labels := [mark.label for mark in figure.legend]:
        fits = sum(len(label) + 7 for label in labels) < 115  # letters in a line
        columns = len(labels) if fits else max(110 // (max(map(len, labels)) + 7), 1)
        sheet.legend([handles[label] for label in labels], labels, loc="outside lower center", ncols=columns)
    sheet.align_ylabels()
    sheet.draw_without_rendering()  # which texts fit depends on the layout
    for axes, plot in frames:
        for mark in plot.marks:
            if isinstance(mark, Texts):
                _write(axes, plot, mark)
    return sheet


def _laid_out_sheet(figure: Figure) -> mpl.figure.Figure:
    margin = SHEET_MARGINS[0] / 2
    top = SHEET_MARGINS[1] - margin
    width = figure.plots[0].x.high + 2 * margin
    height = top + sum(plot.y.high for plot in figure.plots) + margin
    sheet = mpl.figure.Figure((width * POINTS_PER_LAID_OUT_PIXEL / 72, height * POINTS_PER_LAID_OUT_PIXEL / 72))
    sheet.text(margin / width, 1 - margin / height, figure.title, va="top", fontweight="bold")
    for plot in figure.plots:
        top += plot.y.high
        axes = sheet.add_axes((margin / width, 1 - top / height, plot.x.high / width, plot.y.high / height))
        axes.set(xlim=plot.x.limits, ylim=plot.y.limits[::-1], autoscale_on=False)
        axes.set_axis_off()
        for order, mark in enumerate(map(_at_least_a_pixel, plot.marks)):
            for artist in _write(axes, plot, mark) if isinstance(mark, Texts) else [_draw(axes, plot, mark)]:
                artist.set(zorder=order, clip_on=True)
    return sheet


def _at_least_a_pixel(mark: Mark) -> Mark:
    """As on screen, or from far out no mismatch would show."""
    if not isinstance(mark, Boxes):
        return mark
    widths = np.asarray(mark.right, float) - np.asarray(mark.left, float)
    return replace(mark, right=np.asarray(mark.left) + np.maximum(widths, widths > 0))


def _frame(axes: Axes, plot: Plot, figure: Figure) -> None:
    letters = _WIDTH_INCHES * 72 / (0.65 * _FONT_POINTS)  # across the sheet
    share_of_height = figure.columns * plot.height / sum(each.height for each in figure.plots)
    x_ticks = plot.x.scale.ticks_across(*plot.x.limits, 0.8 * letters / figure.columns)
    y_ticks = plot.y.scale.ticks_up(*plot.y.limits, 0.7 * letters * figure.aspect * share_of_height)
    sides = (axes.xaxis, "bottom", x_ticks, figure.shows_x(plot)), (axes.yaxis, "left", y_ticks, plot.y.shown)
    for axis, spine, ticks, shown in sides:
        axis.set_ticks([coordinate for coordinate, _ in ticks * shown], [label for _, label in ticks * shown])
        axes.spines[spine].set_visible(shown)
    axes.set(xlabel=plot.x.label if figure.shows_x(plot) else "", ylabel=plot.y.label)
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits, aspect="equal" if plot.round else "auto")
    axes.set_title(plot.title, loc="left", fontsize=_FONT_POINTS, fontweight="bold")


def _draw(axes: Axes, plot: Plot, mark: Boxes | Line | Points | Glyphs) -> Artist:
    colour = mark.ink.hex()
    if isinstance(mark, Boxes):
        left, bottom, right, top = plot.edges(mark)
        corners = np.column_stack([left, bottom, right, bottom, right, top, left, top]).reshape(-1, 4, 2)
        corners = corners[(right >= plot.x.limits[0]) & (left <= plot.x.limits[1])]
        face, edge = ("none", colour) if mark.hollow else (colour, "none")
        boxes = PolyCollection(list(corners), facecolor=face, edgecolor=edge, linewidth=0.7, alpha=mark.opacity)
        return axes.add_collection(boxes)
    x, y = plot.placed(mark.x, mark.y)
    if isinstance(mark, Glyphs):  # as markers, since a text for each of ten thousand letters would take minutes
        outline, seen = _outline(mark), (x >= plot.x.limits[0]) & (x <= plot.x.limits[1])
        style: dict[str, Any] = {
            "color": colour,
            "alpha": mark.opacity,
            "markeredgewidth": 0,
            "linestyle": "none",
            "snap": False,
        }
        return axes.plot(x[seen], y[seen], marker=outline, markersize=2 * np.abs(outline.vertices).max(), **style)[0]
    if isinstance(mark, Points):
        size = mark.size * _POINTS_PER_PIXEL
        ring: dict[str, Any] = {"fillstyle": "none" if mark.hollow else "full", "markeredgewidth": 1 * mark.hollow}
        return axes.plot(x, y, _MARKERS[mark.symbol], color=colour, markersize=size, zorder=1, **ring)[0]
    if mark.filled:
        return axes.fill(x, y, color=colour, linewidth=0)[0]
    width = mark.width * _POINTS_PER_PIXEL
    return axes.plot(x, y, "--" if mark.dashed else "-", color=colour, linewidth=width, zorder=1)[0]


def _outline(glyphs: Glyphs) -> Path:
    """In points, around its centre."""
    if corners := SHAPES.get(glyphs.glyph):
        return Path(np.array([*corners, corners[0]]) * glyphs.size * POINTS_PER_LAID_OUT_PIXEL, closed=True)
    size, font = _FONT_POINTS - 1, FontProperties(weight="bold" if glyphs.bold else "normal")
    letter = TextPath((0, 0), glyphs.glyph, size, font)
    box = letter.get_extents()
    return Path(letter.vertices - np.array([(box.x0 + box.x1) / 2, 0.365 * size]), letter.codes)


def _write(axes: Axes, plot: Plot, texts: Texts) -> list[Artist]:
    points = abs(np.divide(axes.bbox.size, axes.viewLim.size)) * 72 / axes.figure.dpi
    written: list[Artist] = []
    x, y = plot.placed(texts.x, texts.y)
    across, upright = _ALIGNMENTS[texts.anchor]
    shift = 4 * ANCHOR_SHIFTS[texts.anchor][0], 2 * ANCHOR_SHIFTS[texts.anchor][1]
    size, weight = _FONT_POINTS - 1, "bold" if texts.bold else "normal"
    for number in plot.legible(texts, points, (0.65 * size, size), plot.x.limits):
        text = axes.annotate(texts.texts[number], (x[number], y[number]), shift, textcoords="offset points")
        text.set(ha=across, va=upright, bbox={"color": "white", "pad": 0.5, "lw": 0} if texts.backed else None)
        text.set(color=texts.ink.hex(), size=size, weight=weight, in_layout=False)
        written.append(text)
    return written
