"""Paints a plot's marks in pixels and in bulk, so that edges are sharp and what is out of view costs nothing."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPathStroker, QPixmap, QPolygonF, QTransform

from flatengine.core.arrays import FloatArray
from flatengine.figures.description import ANCHOR_SHIFTS, SHAPES, Boxes, Glyphs, Line, Plot, Points, Texts
from flatengine.figures.palette import Ink
from flatgui.widgets.theme import colour

_SYMBOLS = {"circle": "o", "square": "s", "triangle": "t1", "diamond": "d"}
_FAR = 20_000  # pixels; Qt draws nothing well that reaches much further
_GLYPH = 16  # pixels along each side of a glyph's picture
_MANY_POINTS = 500  # more are stamped at whole pixels, which is faster than filling each


def _packed(kind: type, fields: Sequence[Any]) -> PrimitiveArray:
    """Many of Qt's structures in one array, without a Python object for each."""
    numbers = np.column_stack(np.broadcast_arrays(*fields))
    packed = PrimitiveArray(kind, len(fields))
    packed.resize(len(numbers))
    packed.ndarray()[:] = numbers
    return packed


def _picture(density: float, paint: Callable[[QPainter], object]) -> QPixmap:
    """Of what is painted around the origin."""
    picture = QPixmap(round(_GLYPH * density), round(_GLYPH * density))
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(density, density)
        painter.translate(_GLYPH / 2, _GLYPH / 2)
        paint(painter)
    return picture


@lru_cache(512)
def _glyph_picture(glyph: str, rgb: str, size: int, font_text: str, density: float) -> QPixmap:
    def paint(painter: QPainter) -> None:
        if corners := SHAPES.get(glyph):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(rgb))
            painter.drawPolygon(QPolygonF([QPointF(x * size, y * size + size % 2 / 2) for x, y in corners]))
        else:
            (font := QFont()).fromString(font_text)
            metrics = QFontMetricsF(font)
            painter.setFont(font)
            painter.setPen(QColor(rgb))
            painter.drawText(QPointF(-metrics.horizontalAdvance(glyph) / 2, round(metrics.capHeight() / 2)), glyph)

    return _picture(density, paint)


class Canvas:
    def __init__(self, painter: QPainter, plot: Plot, view: QRectF, font: QFont, even_bars: bool = True) -> None:
        """The painter's transform leads from the plot's coordinates, in which `view` is, to pixels."""
        self._painter, self._plot, self._font, self._even_bars = painter, plot, QFont(font), even_bars
        self._span, self._heights = (view.left(), view.right()), (view.top(), view.bottom())
        self._transform = painter.transform()
        painter.resetTransform()

    def paint(self) -> None:
        for mark in self._plot.marks:
            match mark:
                case Boxes():
                    self.boxes(mark)
                case Line():
                    self.line(mark)
                case Points():
                    self.points(mark)
                case Texts():
                    self.texts(mark)
                case Glyphs():
                    self.glyphs(mark)

    def _pixels(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        to = self._transform
        return x * to.m11() + to.dx(), y * to.m22() + to.dy()

    def boxes(self, boxes: Boxes) -> None:
        painter, edges = self._painter, self._plot.edges(boxes)
        seen = (edges[2] >= self._span[0]) & (edges[0] <= self._span[1]) & (edges[2] > edges[0])
        seen &= (np.maximum(*edges[1::2]) >= self._heights[0]) & (np.minimum(*edges[1::2]) <= self._heights[1])
        if not seen.any():
            return
        (left, bottom), (right, top) = (
            np.clip(self._pixels(x[seen], y[seen]), -_FAR, _FAR) for x, y in (edges[:2], edges[2:])
        )
        # Narrow bars get one width; boxes that touch must go on touching.
        is_bar = (right - left > 3) & (right - left < 12) & self._even_bars
        widths = np.maximum(np.where(is_bar, right - left, right.round() - left.round()), 1)
        heights = np.maximum(abs(top.round() - bottom.round()), abs(top - bottom) > 0.1)
        packed = _packed(QRectF, [side.round() for side in (left, np.minimum(top, bottom), widths, heights)])
        ink = colour(boxes.ink)
        ink.setAlphaF(boxes.opacity)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(ink if boxes.hollow else Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush if boxes.hollow else ink)
        painter.drawRects(*packed.drawargs())

    def glyphs(self, glyphs: Glyphs) -> None:
        painter, (x, y) = self._painter, self._plot.placed(glyphs.x, glyphs.y)
        seen = (x >= self._span[0]) & (x <= self._span[1]) & (y >= self._heights[0]) & (y <= self._heights[1])
        if seen.any():
            self._font.setBold(glyphs.bold)
            density, ink = painter.device().devicePixelRatio(), colour(glyphs.ink).name()
            picture = _glyph_picture(glyphs.glyph, ink, glyphs.size, self._font.toString(), density)
            self._stamp(picture, *self._pixels(x[seen], y[seen]), glyphs.opacity)

    def _stamp(self, picture: QPixmap, x: FloatArray, y: FloatArray, opacity: float) -> None:
        side, scale = picture.width(), 1 / self._painter.device().devicePixelRatio()
        packed = _packed(QPainter.PixmapFragment, [x.round(), np.floor(y), 0, 0, side, side, scale, scale, 0, opacity])
        first, count = packed.drawargs()
        self._painter.drawPixmapFragments(first, count, picture)

    def line(self, line: Line) -> None:
        painter, (x, y) = self._painter, self._pixels(*self._plot.placed(line.x, line.y))
        path = pg.arrayToQPath(x.clip(-_FAR, _FAR), y, connect="finite")
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not line.filled)
        if line.filled:
            painter.fillPath(path, colour(line.ink))
        else:
            pen = pg.mkPen(colour(line.ink), width=line.width, dash=[4, 3] if line.dashed else None, cosmetic=False)
            painter.strokePath(path, pen)

    def points(self, points: Points) -> None:
        painter, (x, y) = self._painter, self._pixels(*self._plot.placed(points.x, points.y))
        symbol = QTransform.fromScale(points.size, points.size).map(Symbols[_SYMBOLS[points.symbol]])
        symbol = QPainterPathStroker(pg.mkPen(width=1.5)).createStroke(symbol) if points.hollow else symbol
        ink = colour(points.ink)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if len(x) > _MANY_POINTS:
            picture = _picture(painter.device().devicePixelRatio(), lambda own: own.fillPath(symbol, ink))
            self._stamp(picture, x[np.isfinite(y)], y[np.isfinite(y)], 1)
            return
        for across, down in np.column_stack([x, y])[np.isfinite(y)].tolist():
            painter.fillPath(symbol.translated(across, down), ink)

    def texts(self, texts: Texts) -> None:
        painter, to = self._painter, self._transform
        self._font.setBold(texts.bold)
        metrics, (across, up) = QFontMetricsF(self._font), ANCHOR_SHIFTS[texts.anchor]
        painter.setFont(self._font)
        painter.setPen(colour(texts.ink))
        x, y = self._pixels(*self._plot.placed(texts.x, texts.y))
        y = y - up * metrics.height() + metrics.capHeight() / 2
        letter = metrics.horizontalAdvance("0"), metrics.ascent()
        for number in self._plot.legible(texts, np.abs([to.m11(), to.m22()]), letter, self._span, self._heights):
            width = metrics.horizontalAdvance(text := texts.texts[number])
            start = QPointF(x[number] + across * (width + 6) - width / 2, y[number])
            if texts.backed:
                painter.fillRect(
                    metrics.tightBoundingRect(text).translated(start).adjusted(-2, -2, 2, 2), colour(Ink.PAPER)
                )
            painter.drawText(start, text)
