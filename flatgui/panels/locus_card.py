"""A card of tracks along a contig, which fetches what comes into view as the user drags and zooms."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from flatengine.figures.description import Figure
from flatengine.figures.tracks import MAX_VIEW, without_selection
from flatengine.genome.locus import Locus
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import Button
from flatgui.workspace.workspace import Workspace

_NARROWEST = 20


def with_room_to_drag(view: Locus, contig_length: int) -> Locus:
    """What a figure fetches, so that a drag finds something there already."""
    return view.widened(min(view.end - view.start, 200_000), contig_length)


class LocusCard(FigureCard):
    def __init__(self, workspace: Workspace, symbol: str) -> None:
        super().__init__(workspace, symbol)
        self.locus: Locus | None = None  # in view
        self._make: Callable[[Locus], Figure] | None = None
        self._settled = QTimer(self, singleShot=True, interval=120)
        self._settled.timeout.connect(self.redraw)
        self.view.moved.connect(self._moved)
        tip = "Zoom {}. The mouse wheel zooms too, and dragging moves along the contig."
        self.zoom_out = Button("−", lambda: self.zoom(2), "quiet", tip=tip.format("out"))
        self.zoom_in = Button("+", lambda: self.zoom(0.5), "quiet", tip=tip.format("in"))
        for button in (self.zoom_out, self.zoom_in):
            self.tools.insertWidget(self.tools.indexOf(self.save_button), button)

    def look_at(self, locus: Locus, make: Callable[[Locus], Figure]) -> None:
        """`make` gives the figure for any range in view, on a thread."""
        self.locus, self._make = locus, make
        self.redraw()

    def redraw(self) -> None:
        self._settled.stop()
        if (locus := self.locus) and (make := self._make):
            self.draw(lambda: make(locus))

    def say(self, title: str, advice: str) -> None:
        self.locus = None
        super().say(title, advice)

    def for_paper(self) -> Figure:
        return without_selection(super().for_paper())

    def zoom(self, factor: float) -> None:
        if locus := self.locus:
            middle, half = (locus.start + locus.end) / 2, factor * (locus.end - locus.start + 1) / 2
            self._moved(middle - half, middle + half)
            self.redraw()

    def _moved(self, low: float, high: float) -> None:
        if self.locus and self.figure and self.figure.reach:
            middle, half = (low + high) / 2, min(max(high - low, _NARROWEST), MAX_VIEW) / 2
            start, end = max(round(middle - half + 0.5), 1), int(min(middle + half, self.figure.reach[1]))
            self.locus = Locus(self.locus.contig, start, end)
            self.forget()  # a figure for the range before would jump back to it
            self._settled.start()
