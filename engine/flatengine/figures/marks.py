"""Arrangements of marks that several figures use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flatengine.core.arrays import FloatArray
from flatengine.figures.description import Axis, Boxes, Line, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Linear


@dataclass(frozen=True)
class Layer:
    """One part of every bar in a stack."""

    label: str
    short: str | Sequence[str]  # printed inside the part, so that colour is not the only clue
    ink: Ink
    amounts: ArrayLike


def bars(x: ArrayLike, heights: ArrayLike, ink: Ink, label: str = "", width: float = 0.8) -> Boxes:
    return Boxes(np.subtract(x, width / 2), np.add(x, width / 2), 0, heights, ink, label)


def stacked_bars(x: ArrayLike, layers: Iterable[Layer], lying: bool = False) -> list[Mark]:
    middle = np.asarray(x, np.float64)
    bottom = np.zeros(len(middle))
    marks: list[Mark] = []
    for layer in layers:
        amounts = np.asarray(layer.amounts, np.float64)
        if not amounts.any():
            continue
        top, centre = bottom + amounts, bottom + amounts / 2
        texts = [layer.short] * len(middle) if isinstance(layer.short, str) else layer.short
        ink = layer.ink.lettering
        if lying:
            marks.append(Boxes(bottom, top, middle - 0.35, middle + 0.35, layer.ink, layer.label))
            marks.append(Texts(centre, middle, texts, ink, room=(abs(amounts), 0.7)))
        else:
            marks.append(Boxes(middle - 0.4, middle + 0.4, bottom, top, layer.ink, layer.label))
            marks.append(Texts(middle, centre, texts, ink, room=(0.8, abs(amounts))))
        bottom = top
    return marks


def strokes(*points: ArrayLike) -> FloatArray:
    """One coordinate of many separate strokes, from that of their first points, their second points and so on."""
    return np.column_stack(np.broadcast_arrays(*points, np.array([np.nan]))).ravel()


def rules(x: ArrayLike, y: Axis, label: str = "", ink: Ink = Ink.MUTED) -> Line:
    """Dashed upright lines across a plot."""
    ends = np.full(np.size(x), y.low), np.full(np.size(x), y.high)
    return Line(strokes(x, x), strokes(*ends), ink, label, dashed=True, width=1)


def amount_axis(label: str, amounts: ArrayLike, whole: bool = True, pattern: str = "{}") -> Axis:
    """From zero to a little over the largest amount."""
    return Axis(label, 0, 1.1 * float(np.nanmax(np.append(amounts, 0))) or 1, Linear(whole, pattern))


def run_words(base: str, length: int) -> str:
    return f"no {base}" if length == 0 else base * length if length < 5 else f"{base}×{length}"
