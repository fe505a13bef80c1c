"""Figures of a table's rows, of which one is in view. It marks the selected row, and a click in it selects another."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal

from flatengine.figures.comparison.linked import Linked
from flatengine.figures.description import Figure
from flatgui.plots.card import FigureCard
from flatgui.widgets.cards import Pages
from flatgui.workspace.workspace import Workspace

Maker = Callable[[str | None], Linked | None]


class LinkedCard(FigureCard):
    picked = Signal(str)  # a row's key

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "compare")
        self.linked: Linked | None = None
        self._make: Maker | None = None
        self.view.clicked.connect(self._clicked)

    def paged(self, tips: dict[str, str]) -> Pages:
        """With a switch between figures of these names."""
        return Pages({name: (self, self.tools, tip) for name, tip in tips.items()})

    def link(self, make: Maker, selected: str | None, title: str = "", advice: str = "") -> None:
        """As `draw`. `make` is given the key of the row to mark."""

        def show(linked: Linked | None) -> None:
            self.linked, self._make = linked, make
            self.show_figure(linked.figure) if linked else self.say(title, advice)

        self.request(partial(make, selected), show)

    def for_paper(self) -> Figure:
        """Without the mark, which is only where the user happened to be."""
        unmarked = self._make and self._make(None)
        return unmarked.figure if unmarked else super().for_paper()

    def _clicked(self, plot: int, x: float, y: float) -> None:
        if self.linked and (key := self.linked.key_at(plot, x, y)) is not None:
            self.picked.emit(key)
