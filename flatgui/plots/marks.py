"""A plot's marks as one pyqtgraph item. An item for each mark would take too long to make for every selected row."""

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.ScatterPlotItem import Symbols
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter, QTransform

from flatengine.core.arrays import FloatArray
from flatengine.figures.description import ANCHOR_SHIFTS, Boxes, Line, Plot, Points, Texts
from flatengine.figures.palette import Ink
from flatgui.widgets.theme import colour

_SYMBOLS = {"circle": "o", "square": "s", "triangle": "t1", "diamond": "d"}
_FAR = 20_000  # pixels; Qt draws nothing well that reaches much further


class MarksItem(pg.GraphicsObject):
    def __init__(self, plot: Plot) -> None:
        super().__init__()
        self._plot, self._font = plot, QFont()

    def show_plot(self, plot: Plot, font: QFont) -> None:
        self._plot, self._font = plot, font
        self.update()

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        canvas = _Canvas(painter, self._plot, self.boundingRect(), self._font)
        for mark in self._plot.marks:
            match mark:
                case Boxes():
                    canvas.boxes(mark)
                case Line():
                    canvas.line(mark)
                case Points():
                    canvas.points(mark)
                case Texts():
                    canvas.texts(mark)


class _Canvas:
    """Paints in pixels, so that edges are sharp and what is out of view costs nothing."""

    def __init__(self, painter: QPainter, plot: Plot, view: QRectF, font: QFont) -> None:
        self._painter, self._plot, self._font = painter, plot, QFont(font)
        self._span, self._transform = (view.left(), view.right()), painter.transform()
        painter.resetTransform()

    def _pixels(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        to = self._transform
        return x * to.m11() + to.dx(), y * to.m22() + to.dy()

    def boxes(self, boxes: Boxes) -> None:
        painter, edges = self._painter, np.array(self._plot.edges(boxes))
        edges = edges[:, (edges[2] >= self._span[0]) & (edges[0] <= self._span[1]) & (edges[2] > edges[0])]
        (left, bottom), (right, top) = (
            np.clip(self._pixels(*corner), -_FAR, _FAR) for corner in (edges[:2], edges[2:])
        )
        # Narrow bars get one width; boxes that touch must go on touching.
        widths = np.where((right - left > 3) & (right - left < 12), right - left, right.round() - left.round())
        heights = abs(top.round() - bottom.round())
        sides = np.array(
            [left, np.minimum(top, bottom), np.maximum(widths, 1), np.maximum(heights, abs(top - bottom) > 0.1)]
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(colour(boxes.ink) if boxes.hollow else Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush if boxes.hollow else colour(boxes.ink))
        painter.drawRects([QRect(*box) for box in sides.round().astype(int).T.tolist()])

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
        ink = colour(points.ink)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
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
        for number in self._plot.legible(texts, np.abs([to.m11(), to.m22()]), letter, self._span):
            width = metrics.horizontalAdvance(text := texts.texts[number])
            start = QPointF(x[number] + across * (width + 6) - width / 2, y[number])
            if texts.backed:
                painter.fillRect(
                    metrics.tightBoundingRect(text).translated(start).adjusted(-2, -2, 2, 2), colour(Ink.PAPER)
                )
            painter.drawText(start, text)
