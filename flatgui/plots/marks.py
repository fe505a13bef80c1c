"""A plot's marks as one pyqtgraph item. An item for each mark would take too long to make for every selected row."""

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont, QPainter

from flatengine.figures.description import Plot
from flatgui.plots.canvas import Canvas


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
        Canvas(painter, self._plot, self.boundingRect(), self._font).paint()
