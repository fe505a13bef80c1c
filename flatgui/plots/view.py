"""A figure on screen, to point at, click, move and zoom."""

import html
from dataclasses import replace

import numpy as np
import polars as pl
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QHelpEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip

from flatengine.figures.description import Figure
from flatengine.figures.palette import Ink
from flatgui.plots.frame import Frame
from flatgui.widgets.theme import colour

_RIGHT_MARGIN = 22  # for the last tick's label


class FigureView(pg.GraphicsView):
    clicked = Signal(int, float, float)  # the plot's number, and the values along its axes
    moved = Signal(float, float)  # the tracks were dragged or zoomed to this range
    handle_dragged = Signal(float)
    handle_dropped = Signal(float)

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._figure = Figure("", "", "", (), pl.DataFrame())
        self.handle: pg.InfiniteLine | None = None
        super().__init__(background=None)
        self.setStyleSheet("background: transparent; border: none")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the table under review
        self.setMinimumSize(120, 90)
        self.scene().sigMouseClicked.connect(self._on_click)

    @property
    def frames(self) -> list[Frame]:
        return self._frames[: len(self._figure.plots)]

    def show_figure(self, figure: Figure) -> None:
        self._figure = figure
        if self.handle:
            self._frames[0].box.removeItem(self.handle)
            self.handle = None
        while len(self._frames) < len(figure.plots):
            self._frames.append(frame := Frame(self.scene()))
            frame.box.sigRangeChangedManually.connect(self._on_moved)
        for number, frame in enumerate(self._frames):
            frame.set_visible(number < len(figure.plots))
        font = QFont(self.font())
        font.setPointSizeF(0.88 * self.fontInfo().pointSizeF())
        for frame, plot in zip(self.frames, figure.plots, strict=True):
            frame.show_plot(plot, figure.shows_x(plot), figure.reach, font)
        self._arrange()

    def add_handle(self, value: float, label: str) -> None:
        """An upright line to drag along the first plot. It lasts until the next figure."""
        pens = {"pen": pg.mkPen(colour(Ink.TEXT), width=2), "hoverPen": pg.mkPen(colour(Ink.TEXT), width=4)}
        plot = self.frames[0].plot
        coordinate = float(np.clip(plot.x.scale.transform(value), *plot.x.limits))
        style = {"position": 0.5, "color": colour(Ink.TEXT), "anchors": [(-0.15, 0.5), (1.15, 0.5)]}
        handle = pg.InfiniteLine(coordinate, movable=True, bounds=plot.x.limits, label=label, labelOpts=style, **pens)
        handle.addMarker("<|>", 0.5, 10)
        handle.setCursor(Qt.CursorShape.SizeHorCursor)
        handle.sigDragged.connect(lambda line: self.handle_dragged.emit(plot.x.scale.value(line.value())))
        handle.sigPositionChangeFinished.connect(
            lambda line: self.handle_dropped.emit(plot.x.scale.value(line.value()))
        )
        self.frames[0].box.addItem(handle, ignoreBounds=True)
        self.handle = handle

    def as_seen(self) -> Figure:
        """The figure, cut to the range in view."""
        if not self._figure.reach:
            return self._figure
        low, high = self.span
        return replace(self._figure, plots=[replace(p, x=replace(p.x, low=low, high=high)) for p in self._figure.plots])

    @property
    def span(self) -> tuple[float, float]:
        frame = self.frames[0]
        low, high = frame.box.viewRange()[0]
        return frame.plot.x.scale.value(low), frame.plot.x.scale.value(high)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), self.numbers_at(event.pos()), self)
        return True

    def numbers_at(self, point: QPoint) -> str:
        """The row of the figure's numbers that lies nearest to a pixel, as rich text."""
        figure, scene_point = self._figure, self.mapToScene(point)
        frame = next((frame for frame in self.frames if frame.box.geometry().contains(scene_point)), None)
        if not (figure.pointer and frame and len(figure.numbers)):
            return ""
        coordinates = frame.plot.x.scale.transform(figure.numbers[figure.pointer])
        row = figure.numbers.row(int(abs(coordinates - frame.box.mapSceneToView(scene_point).x()).argmin()), named=True)
        cells = [(html.escape(name), _cell(value)) for name, value in row.items() if value is not None]
        return "<table>" + "".join(f"<tr><td>{name}&nbsp;&nbsp;<td align=right>{text}" for name, text in cells[:14])

    def _arrange(self) -> None:
        if not self.frames:
            return
        columns, frames = self._figure.columns, self.frames
        rows = [frames[first : first + columns] for first in range(0, len(frames), columns)]
        margins = [np.max([frame.margins for frame in row], axis=0).tolist() for row in rows]
        lefts = [max(frame.margins[0] for frame in frames[column::columns]) for column in range(len(rows[0]))]
        width = (self.width() - sum(lefts)) // columns
        spare = self.height() - sum(above + below for _, above, below in margins)
        unit, top = max(spare, 1) / sum(row[0].plot.height for row in rows), 0
        for row, (_, above, below) in zip(rows, margins, strict=True):
            height = int(unit * row[0].plot.height)
            for column, frame in enumerate(row):
                start = column * width + sum(lefts[: column + 1])
                frame.transform(QRectF(start, top + above, width - _RIGHT_MARGIN, height), lefts[column])
            top += above + height + below
        self.scene().prepareForPaint()  # or the first paint would do this, and ask for a second

    def _on_moved(self) -> None:
        span = self.sender().viewRange()[0]
        for frame in self.frames:
            frame.box.setXRange(*span, padding=0)
        self.moved.emit(*self.span)

    def _on_click(self, event: MouseClickEvent) -> None:
        for number, frame in enumerate(self.frames):
            if frame.box.geometry().contains(event.scenePos()):
                point = frame.box.mapSceneToView(event.scenePos())
                self.clicked.emit(number, frame.plot.x.scale.value(point.x()), frame.plot.y.scale.value(point.y()))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else html.escape(str(value))
