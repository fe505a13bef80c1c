"""What a figure consists of: plots, their axes and marks, and the table of numbers behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flatengine.core.arrays import FloatArray
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Linear

Symbol = Literal["circle", "square", "triangle", "diamond"]
SYMBOLS: tuple[Symbol, ...] = get_args(Symbol)
Anchor = Literal["centre", "above", "below", "left", "right"]
# Where a text's box lies from its point, as a share of its size: to the right, and upwards.
ANCHOR_SHIFTS = {"centre": (0, 0), "above": (0, 0.5), "below": (0, -0.5), "left": (-0.5, 0), "right": (0.5, 0)}
# A figure that is laid out in pixels, for letters of 11, is printed so that those get 7 points.
POINTS_PER_LAID_OUT_PIXEL = 0.64
PIXELS_PER_MILLIMETRE = 72 / 25.4 / POINTS_PER_LAID_OUT_PIXEL
SHEET_MARGINS = (16, 36)  # the pixels that its sheet adds to its width, and with the title to its height


@dataclass(frozen=True)
class Boxes:
    """Bars, exons, reads and shaded stretches. A single number serves every box."""

    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike
    ink: Ink
    label: str = ""  # in the legend
    hollow: bool = False
    opacity: float = 1


@dataclass(frozen=True)
class Line:
    """NaN lifts the pen."""

    x: ArrayLike
    y: ArrayLike
    ink: Ink
    label: str = ""
    dashed: bool = False
    width: float = 1.6
    filled: bool = False  # the area that the line encloses, in place of the line


@dataclass(frozen=True)
class Points:
    x: ArrayLike
    y: ArrayLike
    ink: Ink
    label: str = ""
    symbol: Symbol = "circle"
    size: float = 6
    hollow: bool = False


@dataclass(frozen=True)
class Texts:
    """Those that would cover an earlier one, or do not fit the room given, are left out."""

    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str]
    ink: Ink = Ink.TEXT
    anchor: Anchor = "centre"
    bold: bool = False
    backed: bool = False  # on a patch of ground, for where lines run behind it
    room: tuple[ArrayLike, ArrayLike] = (np.inf, np.inf)  # width and height, in the units of linear axes


@dataclass(frozen=True)
class Glyphs:
    """One letter, or one of the `SHAPES`, centred on each of many points."""

    x: ArrayLike
    y: ArrayLike
    glyph: str
    ink: Ink
    opacity: float = 1
    bold: bool = False
    size: int = 0  # a shape's height, in pixels


# The corners of each, as shares of its height: the pointed ends of reads, and the arrows along introns.
SHAPES = {
    "▶": ((0, -0.5), (0.4, 0), (0, 0.5)),
    "◀": ((0, -0.5), (-0.4, 0), (0, 0.5)),
    "›": ((-0.3, -0.5), (0.3, 0), (-0.3, 0.5), (-0.3, 0.3), (0.05, 0), (-0.3, -0.3)),
    "‹": ((0.3, -0.5), (-0.3, 0), (0.3, 0.5), (0.3, 0.3), (-0.05, 0), (0.3, -0.3)),
}
Mark = Boxes | Line | Points | Texts | Glyphs


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    scale: Linear = field(default_factory=Linear)
    shown: bool = True

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.scale.transform([self.low, self.high])
        return float(low), float(high)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    marks: Sequence[Mark]  # from back to front
    title: str = ""
    height: float = 1  # against the other rows
    round: bool = False  # both axes have one scale, so that circles stay circles

    def placed(self, x: ArrayLike, y: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Points in the linear coordinates that are drawn."""
        low, high = self.y.limits
        # Zero on a logarithmic axis lies endlessly far below.
        heights = np.maximum(self.y.scale.transform(y), low - 10 * (high - low))
        across, up = np.broadcast_arrays(np.atleast_1d(self.x.scale.transform(x)), heights)
        return across, up

    def edges(self, boxes: Boxes) -> tuple[FloatArray, ...]:
        """Left, bottom, right and top of each box, placed."""
        return np.broadcast_arrays(*self.placed(boxes.left, boxes.bottom), *self.placed(boxes.right, boxes.top))

    def legible(
        self,
        texts: Texts,
        pixels: FloatArray,
        letter: tuple[float, float],
        span: Sequence[float],
        heights: Sequence[float] = (-np.inf, np.inf),
    ) -> list[int]:
        """Which texts to print, given the pixels in a unit of each axis, a letter's size and the ranges in view."""
        x, y = self.placed(texts.x, texts.y)
        widths = np.array([len(text) + bool(texts.backed and text) for text in texts.texts]) * letter[0]
        room_x, room_y = (np.asarray(room) * size for room, size in zip(texts.room, pixels, strict=True))
        fitting = (x >= span[0]) & (x <= span[1]) & (widths > 0) & (widths <= room_x) & (letter[1] <= room_y)
        fitting &= (y >= heights[0]) & (y <= heights[1])
        x, y = x * pixels[0] + ANCHOR_SHIFTS[texts.anchor][0] * widths, y * pixels[1]
        kept = []
        while fitting.any():
            kept.append(first := int(fitting.argmax()))
            fitting &= (abs(x - x[first]) >= (widths + widths[first]) / 2) | (abs(y - y[first]) >= letter[1])
        return kept


@dataclass(frozen=True)
class Figure:
    name: str  # for its file
    title: str
    caption: str  # how to read it
    plots: Sequence[Plot]
    numbers: pl.DataFrame
    columns: int = 1
    tracks: bool = False  # the plots lie above each other along one x axis, which only the last one shows
    reach: tuple[float, float] | None = None  # how far along x the tracks can be moved on screen
    pointer: str = ""  # the column of `numbers` that runs along x, so that pointing at a plot can tell its row
    footnote: str = ""  # printed beneath on paper, in letters of even width
    aspect: float = 0.6  # height against width, on paper
    in_pixels: bool = False  # the plots have no axes and are laid out already, with y running down

    def shows_x(self, plot: Plot) -> bool:
        return plot.x.shown and (not self.tracks or plot is self.plots[-1])

    @property
    def legend(self) -> list[Boxes | Line | Points]:
        """One mark for each label."""
        marks = (mark for plot in self.plots for mark in plot.marks if not isinstance(mark, Texts | Glyphs))
        return list({mark.label: mark for mark in marks if mark.label}.values())
