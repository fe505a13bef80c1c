"""The cards that panels are laid out in. A card works out its content on a thread, and only while it is in view."""

from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QSplitter, QStackedWidget, QWidget

from flatgui.widgets.basic import ElidedLabel, EmptyState, Segments, column, row, styled
from flatgui.workspace.background import PATIENCE
from flatgui.workspace.workspace import Workspace

Result = TypeVar("Result")
GAP = 8  # pixels between cards


class Card(QFrame):
    def __init__(self, workspace: Workspace, body: QWidget, symbol: str) -> None:
        super().__init__()
        self.workspace, self.body = workspace, body
        self.title = ElidedLabel(role="strong")
        self.title.setMinimumHeight(2 * self.fontMetrics().height())  # as high as a row with buttons
        self.tools = row(self.title, margin=8)
        self.tools.setStretchFactor(self.title, 1)
        self.empty = EmptyState(symbol, "", "")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty)
        self._pages.addWidget(body)
        self._question = workspace.latest()
        self._patience = QTimer(self, singleShot=True, interval=PATIENCE)
        self._patience.timeout.connect(lambda: self._show_words("Working…", ""))
        self._waiting: tuple[Callable[[], Any], Callable[[Any], object]] | None = None
        layout = column(self.tools, self._pages, spacing=0, margin=1)
        layout.setStretchFactor(self._pages, 1)
        styled(self, "card").setLayout(layout)

    def request(self, function: Callable[[], Result], then: Callable[[Result], object]) -> None:
        """As `Latest.ask`, but put off until the card is in view."""
        self.forget()
        if self.isVisible():
            self._patience.start()
            self._question.ask(function, lambda result: self._answered(result, then), self.show_failure)
        else:
            self._waiting = function, then

    def _answered(self, result: Result, then: Callable[[Result], object]) -> None:
        self._patience.stop()
        then(result)

    def show_failure(self, error: BaseException) -> None:
        self.say(*self.workspace.failure_words(error))

    def forget(self) -> None:
        self._waiting = None
        self._patience.stop()
        self._question.forget()

    def show_body(self, title: str) -> None:
        self.title.setText(title)
        self._pages.setCurrentWidget(self.body)

    def say(self, title: str, advice: str) -> None:
        """Show words in place of the content."""
        self.forget()
        self._show_words(title, advice)

    def _show_words(self, title: str, advice: str) -> None:
        self.title.clear()
        self.empty.say(title, advice)
        self._pages.setCurrentWidget(self.empty)

    def showEvent(self, event: QShowEvent) -> None:
        if self._waiting:
            self.request(*self._waiting)


class Pages(QStackedWidget):
    """Pages that share a place. The words to choose them by stand at the start of each page's own row of tools."""

    changed = Signal()

    def __init__(self, pages: dict[str, tuple[QWidget, QBoxLayout, str]]) -> None:
        """For each name: the page, its tools and a tooltip."""
        super().__init__()
        self._pages = {name: page for name, (page, _, _) in pages.items()}
        self._switches: list[Segments] = []
        self._withheld: set[str] = set()
        self.choice = next(iter(pages))
        for page, tools in {page: tools for page, tools, _ in pages.values()}.items():  # a page may have two names
            self._switches.append(switch := Segments(list(pages), [tip for _, _, tip in pages.values()]))
            switch.changed.connect(self.choose)
            tools.insertWidget(0, switch)
            self.addWidget(page)

    @property
    def switch(self) -> Segments:
        """The one in view."""
        return self._switches[self.currentIndex()]

    def set_offered(self, name: str, offered: bool) -> None:
        """A page that makes no sense for some runs is withheld from them."""
        self._withheld = self._withheld - {name} if offered else self._withheld | {name}
        for switch in self._switches:
            switch.buttons[name].setVisible(offered)
        if self.choice in self._withheld:
            self.choose(next(iter(self._pages)))

    def choose(self, name: str) -> None:
        if name in self._pages.keys() - self._withheld and name != self.choice:
            self.choice = name
            for switch in self._switches:
                switch.choose(name)
            self.setCurrentWidget(self._pages[name])
            self.changed.emit()


def split(direction: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """Widgets with their shares of the room."""
    splitter = QSplitter(direction, handleWidth=GAP, childrenCollapsible=False)
    for number, (widget, share) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(number, share)
    splitter.setSizes([1000 * share for _, share in parts])
    return splitter
