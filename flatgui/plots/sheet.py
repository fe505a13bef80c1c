"""Tracks that are laid out in pixels for the room there is, and scroll if they need more."""

from collections.abc import Callable, Iterator, Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QTransform
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from flatengine.figures.browser.track import FONT_PIXELS, LINE, Pointed, Track
from flatengine.figures.description import Axis, Plot
from flatengine.figures.palette import Ink
from flatgui.plots.canvas import Canvas
from flatgui.widgets.basic import tooltip
from flatgui.widgets.theme import colour

_MARGIN = 6


class SheetView(QAbstractScrollArea):
    clicked = Signal(object, QPoint)  # a Pointed, and where on the screen

    def __init__(self) -> None:
        super().__init__()
        self.tracks: Sequence[Track] = ()
        self._lay_out: Callable[[int, int], Sequence[Track]] = lambda width, height: ()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or the width would depend on the height
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the table under review
        self.setMinimumSize(400, 110)
        self.verticalScrollBar().setSingleStep(LINE)
        self.viewport().setMouseTracking(True)

    def show_tracks(self, lay_out: Callable[[int, int], Sequence[Track]]) -> None:
        """`lay_out` is given the width and the height, again whenever they change."""
        self._lay_out = lay_out
        self._arrange()

    def _arrange(self) -> None:
        size, bar = self.viewport().size().expandedTo(self.minimumSize() * 0.9), self.verticalScrollBar()
        self.tracks = self._lay_out(size.width() - _MARGIN, size.height())
        bar.setRange(0, max(sum(track.height for track in self.tracks) - size.height(), 0))
        bar.setEnabled(bar.maximum() > 0)
        bar.setPageStep(size.height())
        self.viewport().update()

    def bands(self) -> Iterator[tuple[Track, QPoint]]:
        """Each track in view, with its top left corner."""
        top = -self.verticalScrollBar().value()
        for track in self.tracks:
            if -track.height < top < self.viewport().height():
                yield track, QPoint(_MARGIN, top)
            top += track.height

    def paintEvent(self, event: QPaintEvent) -> None:
        font, width = QFont(self.font()), self.viewport().width()
        font.setPixelSize(FONT_PIXELS)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), colour(Ink.PAPER))
            for track, corner in self.bands():
                painter.setTransform(QTransform.fromTranslate(corner.x(), corner.y()))
                plot = Plot(Axis("", 0, width), Axis("", 0, track.height), track.marks)
                Canvas(painter, plot, QRectF(0, 0, width, track.height), font, even_bars=False).paint()

    def pointed(self, point: QPointF | QPoint) -> Pointed | None:
        for track, corner in self.bands():
            if 0 <= point.y() - corner.y() < track.height:
                return track.probe(point.x() - corner.x(), point.y() - corner.y())
        return None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_link = self.pointed(event.position())
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if found := self.pointed(event.position()):
            self.clicked.emit(found, event.globalPosition().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        found = self.pointed(event.pos())
        QToolTip.showText(event.globalPos(), tooltip(found.text) if found else "", self)
        return True

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
