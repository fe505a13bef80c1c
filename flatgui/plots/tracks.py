"""The browser's picture on screen. A drag or a zoom moves what is already drawn, until the next picture comes."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame

from flatengine.figures.browser.layout import Picture
from flatengine.figures.browser.track import FONT_PIXELS, Pointed, Track
from flatengine.figures.description import Axis, Plot
from flatengine.figures.palette import Ink
from flatgui.plots.canvas import Canvas
from flatgui.widgets.theme import colour

Key = Qt.Key
_WIDEST_BASE = 40  # pixels
_PANS = {Key.Key_Left: -0.1, Key.Key_Right: 0.1, Key.Key_Home: -0.9, Key.Key_End: 0.9}  # in widths of the view
_ZOOMS = {Key.Key_Plus: 0.5, Key.Key_Equal: 0.5, Key.Key_Minus: 2.0}


class TrackView(QAbstractScrollArea):
    moved = Signal()  # `span` or the size has changed, which calls for a new picture
    clicked = Signal(object)  # a Pointed
    hovered = Signal(object, QPoint)  # a Pointed or None, and where on the screen its tooltip belongs

    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.span = (0.5, 1.5)  # the positions at the left and the right edge
        self._pressed: QPointF | None = None
        self._last: QPointF | None = None  # in a drag
        self._marks_range = False  # a drag along the ruler marks a range to zoom to
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or the width would depend on the rows
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(160, 110)
        self.verticalScrollBar().setSingleStep(14)
        self.viewport().setMouseTracking(True)

    def show_picture(self, picture: Picture, is_jump: bool) -> None:
        self.picture = picture
        if is_jump:
            self.span = picture.frame.low, picture.frame.high
            self.verticalScrollBar().setValue(0)
        self._fit_scroll_bar()
        self.viewport().update()

    def _fit_scroll_bar(self) -> None:
        if picture := self.picture:
            room, bar = self.viewport().height() - picture.legend.height, self.verticalScrollBar()
            bar.setRange(0, max(sum(track.height for track in picture.tracks) - room, 0))
            bar.setEnabled(bar.maximum() > 0)
            bar.setPageStep(max(room - sum(track.height for track in picture.tracks[: picture.pinned]), 14))

    def _across(self, picture: Picture) -> tuple[float, float]:
        """The picture's pixel at the left edge, and the screen's pixels in one of the picture's."""
        left, right = picture.frame.x(self.span)
        return left, self.viewport().width() / (right - left)

    def bands(self) -> Iterator[tuple[Track, int, QRectF]]:
        """Each track in view, with its top and the part of the view that it fills."""
        if not (picture := self.picture):
            return
        top, ceiling, floor = 0, 0, self.viewport().height() - picture.legend.height
        for number, track in enumerate(picture.tracks):
            if number == picture.pinned:
                ceiling, top = top, top - self.verticalScrollBar().value()
            first, last = max(top, ceiling), min(top + track.height, floor)
            if first < last:
                yield track, top, QRectF(0, first, self.viewport().width(), last - first)
            top += track.height
        yield picture.legend, floor, QRectF(0, floor, self.viewport().width(), picture.legend.height)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = QFont(self.font())
        font.setPixelSize(FONT_PIXELS)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), colour(Ink.PAPER))
            if not (picture := self.picture):
                return
            left, stretch = self._across(picture)
            for track, top, area in self.bands():
                fixed = QTransform(area.width() / picture.frame.width, 0, 0, 1, 0, top)
                for marks, to in (
                    (track.marks, QTransform(stretch, 0, 0, 1, -left * stretch, top)),
                    (track.fixed, fixed),
                ):
                    painter.setClipRect(area)
                    painter.setTransform(to)
                    plot = Plot(Axis("", 0, picture.frame.width), Axis("", 0, track.height), marks)
                    view = to.inverted()[0].mapRect(area.adjusted(-4, -8, 4, 8))
                    Canvas(painter, plot, view, font, even_bars=False).paint()
            if self._marks_range and self._pressed and self._last:
                painter.setClipping(False)
                painter.setOpacity(0.2)
                width = self._last.x() - self._pressed.x()
                painter.fillRect(QRectF(self._pressed.x(), 0, width, self.height()).normalized(), colour(Ink.BLUE))

    def pointed(self, point: QPointF | QPoint) -> Pointed | None:
        if picture := self.picture:
            left, stretch = self._across(picture)
            for track, top, area in self.bands():
                if area.contains(point):
                    return track.probe(left + point.x() / stretch, point.y() - top)
        return None

    def position_at(self, x: float) -> float:
        if not (picture := self.picture):
            return self.span[0]
        left, stretch = self._across(picture)
        return float(picture.frame.positions(left + x / stretch))

    def show_pixels(self, first: float, last: float) -> None:
        """Fill the view with what now lies between two pixels, as far as the contig reaches."""
        if not (picture := self.picture):
            return
        frame, (left, stretch) = picture.frame, self._across(picture)
        least, most = frame.x([0.5, picture.scene.contig_length + 0.5])
        narrowest = self.viewport().width() / _WIDEST_BASE * frame.base_width
        width = min(max((last - first) / stretch, narrowest), most - least)
        start = min(max(left + (first + last) / 2 / stretch - width / 2, least), most - width)
        low, high = frame.positions([start, start + width])
        self.span = float(low), float(high)
        self.viewport().update()
        self.moved.emit()

    def pan(self, pixels: float) -> None:
        self.show_pixels(pixels, self.viewport().width() + pixels)

    def zoom(self, factor: float, x: float | None = None) -> None:
        """Around a pixel, by default the middle one. A factor above 1 zooms out."""
        if picture := self.picture:
            width = self.viewport().width()
            x = width / 2 if x is None else x
            factor = max(factor, min(picture.frame.base_width * self._across(picture)[1] / _WIDEST_BASE, 1))
            self.show_pixels(x - factor * x, x + factor * (width - x))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.picture:
            self._pressed, self._last = event.position(), None
            self._marks_range = event.position().y() < self.picture.tracks[0].height

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None:
            found = self.pointed(point)
            is_link = found and found.kind != "gene"
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.OpenHandCursor)
        elif self._last is not None or (point - self._pressed).manhattanLength() >= QApplication.startDragDistance():
            step, self._last = (self._pressed if self._last is None else self._last) - point, point
            if self._marks_range:
                self.viewport().update()
                return
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + round(step.y()))
            self.pan(step.x())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        (pressed, last), self._pressed, self._last = (self._pressed, self._last), None, None
        if pressed is None:
            return
        if last is None and (found := self.pointed(pressed)):
            self.clicked.emit(found)
        elif last is not None and self._marks_range:
            self.show_pixels(*sorted((pressed.x(), last.x())))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom(0.5, event.position().x())

    def wheelEvent(self, event: QWheelEvent) -> None:
        """It scrolls the tracks that can scroll, and elsewhere, or with Ctrl, it zooms."""
        if not (picture := self.picture):
            return
        turn, keys = event.angleDelta(), event.modifiers()
        is_below = event.position().y() > sum(track.height for track in picture.tracks[: picture.pinned])
        if abs(turn.x()) > abs(turn.y()) or keys & Qt.KeyboardModifier.ShiftModifier:
            self.pan(-(turn.x() or turn.y()))
        elif is_below and self.verticalScrollBar().maximum() and not keys & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
        else:
            self.zoom(0.75 ** (turn.y() / 120), event.position().x())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (key := Key(event.key())) in _PANS:
            self.pan(_PANS[key] * self.viewport().width())
        elif key in _ZOOMS:
            self.zoom(_ZOOMS[key])
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            event.setAccepted(is_plain and event.key() in _PANS)  # Left and Right mean something else to a panel
            return True
        return super().event(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        self.hovered.emit(self.pointed(event.pos()), event.globalPos())
        return True

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()
        self.moved.emit()
