"""Using the browser with the mouse."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from flatengine.figures.browser.figure import numbers_of
from tests.window.driving import settle, wait_until

LEFT = Qt.MouseButton.LeftButton


def at_rest(window, card):
    """Wait for the picture of what is in view."""
    settle(window)
    viewport = card.view.viewport()
    wait_until(lambda: (frame := card.picture.frame).view == card.locus and frame.width == viewport.width())
    settle(window)
    return card.picture


def numbers(card):
    return numbers_of(card.picture)


def point_in(card, track, position, y=None):
    """Where a position is drawn in the first track of a kind, by default half-way down."""
    found, top, _ = next(band for band in card.view.bands() if band[0].name == track)
    return QPoint(round(float(card.picture.frame.x(position))), top + round(found.height / 2 if y is None else y))


def click_in(window, card, track, position, y=None):
    at_rest(window, card)
    QTest.mouseClick(card.view.viewport(), LEFT, pos=point_in(card, track, position, y))
    settle(window)


def drag_by(window, card, start, pixels):
    QTest.mousePress(card.view.viewport(), LEFT, pos=start)
    for share in (0.5, 1):
        QTest.mouseMove(card.view.viewport(), start + QPoint(round(pixels * share), 0))
    QTest.mouseRelease(card.view.viewport(), LEFT, pos=start + QPoint(pixels, 0))
    return at_rest(window, card)
