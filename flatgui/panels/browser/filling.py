"""A button that gives a card the whole panel."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QSplitter, QWidget

from flatgui.widgets.basic import Button, tooltip


class FillButton(Button):
    """It hides the card's neighbours in every splitter above it, for as long as the card is in view."""

    def __init__(self, card: QWidget) -> None:
        super().__init__("", lambda: self.set_filling(not self.fills), "quiet", "expand", "Fill the panel")
        self.fills = False
        self._card = card
        self._hidden: list[tuple[QSplitter, QWidget]] = []
        card.installEventFilter(self)

    def set_filling(self, fills: bool) -> None:
        self.fills = fills
        self.set_symbol("shrink" if fills else "expand")
        self.setToolTip(tooltip("Show the table again" if fills else "Fill the panel"))
        self._apply(fills and self._card.isVisible())

    def make_room_beside(self) -> None:
        for splitter, neighbour in self._hidden:
            if splitter.orientation() == Qt.Orientation.Horizontal:
                neighbour.show()

    def _apply(self, hides: bool) -> None:
        while self._hidden:
            self._hidden.pop()[1].show()
        inner: QWidget | None = self._card if hides else None
        while inner:
            if isinstance(outer := inner.parentWidget(), QSplitter):
                parts = filter(None, map(outer.widget, range(outer.count())))
                self._hidden += [(outer, part) for part in parts if part is not inner and not part.isHidden()]
            inner = outer
        for _, neighbour in self._hidden:
            neighbour.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide) and self.fills and not event.spontaneous():
            self._apply(event.type() == QEvent.Type.Show)
        return False
