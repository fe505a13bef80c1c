"""One plot on screen: its axes, title and marks. A frame is reused, since making one is slow."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics
from PySide6.QtWidgets import QGraphicsSimpleTextItem

from flatengine.figures.description import Axis, Plot
from flatengine.figures.palette import Ink
from flatgui.plots.marks import MarksItem
from flatgui.widgets.theme import colour


class _AxisItem(pg.AxisItem):
    """Takes its ticks from the figure's own scale."""

    def __init__(self, side: str, box: pg.ViewBox) -> None:
        super().__init__(side, linkView=box, maxTickLength=3)
        self.enableAutoSIPrefix(False)
        self.setStyle(hideOverlappingLabels=False, autoExpandTextSpace=False)
        self._axis = Axis("", 0, 1)
        self._shown, self._letter = True, 8
        self._lettering: object = None
        self._labels: dict[float, str] = {}

    def describe(self, axis: Axis, shown: bool, label: str, font: QFont) -> None:
        self._axis = axis
        self._shown, self._letter = shown, QFontMetrics(font).horizontalAdvance("0")
        self.setPen(pg.mkPen(colour(Ink.GREY) if shown else None))
        self.setTextPen(colour(Ink.MUTED))
        self.setTickFont(font)
        if self._lettering != (lettering := (label, colour(Ink.MUTED).name(), font)):
            self._lettering = lettering
            self.label.setFont(font)
            self.setLabel(html.escape(label), color=lettering[1])

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        scale, letter = self._axis.scale, self._letter
        ticks = (
            scale.ticks_across(low, high, pixels / letter)
            if self.orientation == "bottom"
            else scale.ticks_up(low, high, pixels / letter)
        )
        self._labels = dict(ticks) if self._shown else {}
        return [(1, list(self._labels))]

    def tickStrings(self, values: list[float], *_: object) -> list[str]:
        return [self._labels[value] for value in values]


class Frame:
    def __init__(self, scene: pg.GraphicsScene) -> None:
        self.plot = Plot(Axis("", 0, 1), Axis("", 0, 1), ())
        self.box = pg.ViewBox(enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self._x, self._y = _AxisItem("bottom", self.box), _AxisItem("left", self.box)
        self._title = QGraphicsSimpleTextItem()
        self._parts = (self.box, self._x, self._y, self._title)
        self._marks = MarksItem(self.plot)
        self.box.addItem(self._marks, ignoreBounds=True)
        self._x_shown = True
        self._font = QFont()
        for part in self._parts:
            scene.addItem(part)

    def set_visible(self, visible: bool) -> None:
        for part in self._parts:
            part.setVisible(visible)

    def show_plot(self, plot: Plot, x_shown: bool, reach: tuple[float, float] | None, font: QFont) -> None:
        self.plot, self._x_shown, self._font = plot, x_shown, font
        self._x.describe(plot.x, x_shown, plot.x.label if x_shown else "", font)
        self._y.describe(plot.y, plot.y.shown, plot.y.label, font)
        self._title.setFont(QFont(font.family(), font.pointSize(), QFont.Weight.DemiBold))
        self._title.setBrush(colour(Ink.TEXT))
        self._title.setText(plot.title)
        self._marks.show_plot(plot, font)
        first, last = plot.x.scale.transform(reach) if reach else plot.x.limits
        self.box.setLimits(xMin=first, xMax=last, minXRange=min(12, last - first))
        self.box.setMouseEnabled(x=bool(reach), y=False)
        self.box.setCursor(Qt.CursorShape.OpenHandCursor if reach else Qt.CursorShape.ArrowCursor)
        self.box.setRange(xRange=plot.x.limits, yRange=plot.y.limits, padding=0)

    @property
    def margins(self) -> tuple[int, int, int]:
        """The pixels needed to the left of the data, above it and below it."""
        metrics, plot = QFontMetrics(self._font), self.plot
        line = metrics.height()
        ticks = plot.y.scale.ticks(*plot.y.limits, 10) if plot.y.shown else []
        left = max((metrics.horizontalAdvance(label) + 10 for _, label in ticks), default=6)
        below = line + 6 + (line + 4) * bool(plot.x.label) if self._x_shown else 2
        return left + (line + 4) * bool(plot.y.label), line + 8 if plot.title else line // 2, below

    def transform(self, area: QRectF, left: int) -> None:
        """Put the data in `area`, and the axes and title around it."""
        _, above, below = self.margins
        if self.plot.round:
            width, height = (high - low for low, high in (self.plot.x.limits, self.plot.y.limits))
            size, centre = min(area.width() / width, area.height() / height), area.center()
            area = QRectF(0, 0, width * size, height * size)
            area.moveCenter(centre)
        self.box.setGeometry(area)
        self._x.setHeight(below)
        self._x.setGeometry(QRectF(area.left(), area.bottom(), area.width(), below))
        self._y.setWidth(left)
        self._y.setGeometry(QRectF(area.left() - left, area.top(), left, area.height()))
        self._title.setPos(area.left(), area.top() - above + 2)
