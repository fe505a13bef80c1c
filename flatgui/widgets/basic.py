"""Small widgets that all panels share. Text is always plain, so a name such as `<b>x</b>` stays what it is."""

import html
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from flatengine.figures.palette import Ink
from flatgui.widgets.theme import icon

Widget = TypeVar("Widget", bound=QWidget)
STRETCH = None  # in a row or column, the room that is left over
Part = QWidget | QLayout | None


def styled(widget: Widget, role: str) -> Widget:
    """theme.qss lists the roles."""
    widget.setProperty("role", role)
    return widget


def tooltip(text: str) -> str:
    """Plain text, in the form in which Qt wraps it and leaves it otherwise alone."""
    return text and f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def literal(text: str) -> str:
    """For buttons and menus, where & would mark a shortcut."""
    return text.replace("&", "&&")


def add_choice(menu: QMenu, text: str, action: Callable[[], object], chosen: bool) -> None:
    """An item that has a tick if it is chosen."""
    item = menu.addAction(literal(text), action)
    item.setCheckable(True)
    item.setChecked(chosen)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Roles: title, heading, strong, muted, problem."""
    widget = styled(QLabel(text), role)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


class ElidedLabel(QLabel):
    """One line that gives up its middle rather than widen the window."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text)
        styled(self, role).setTextFormat(Qt.TextFormat.PlainText)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    """Roles: primary, quiet, link, chip. Its icon follows the theme."""

    def __init__(
        self,
        text: str,
        action: Callable[[], object] | None = None,
        role: str = "",
        symbol: str = "",
        tip: str = "",
        ink: Ink = Ink.MUTED,
    ) -> None:
        self._symbol, self._ink, self._labelled = symbol, ink, bool(text) and role != "chip"
        super().__init__(literal(text))
        styled(self, role).setToolTip(tooltip(tip))
        self.setAccessibleName(text or tip)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the table
        self.set_symbol(symbol)
        if action:
            self.clicked.connect(lambda: action())

    def set_symbol(self, symbol: str) -> None:
        self._symbol = symbol
        if symbol:
            gap = 3 if self._labelled else 0
            self.setIcon(icon(symbol, self._ink, gap))
            self.setIconSize(QSize(16 + gap, 16))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.set_symbol(self._symbol)
        super().changeEvent(event)


class Symbol(QWidget):
    """An icon by itself."""

    def __init__(self, name: str, size: int, ink: Ink = Ink.MUTED) -> None:
        super().__init__()
        self._name, self._ink = name, ink
        self.setFixedSize(size, size)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            icon(self._name, self._ink).paint(painter, self.rect())


def _filled(layout: QBoxLayout, parts: Sequence[Part], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def row(*parts: Part, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


def framed(layout: QLayout, role: str = "") -> QFrame:
    """Roles: card, bar, message, drop."""
    frame = styled(QFrame(), role)
    frame.setLayout(layout)
    return frame


def fact_grid(facts: dict[str, str], tips: dict[str, str]) -> QGridLayout:
    """Names beside their values, which can be selected and copied."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(3)
    grid.setColumnStretch(1, 1)
    for number, (name, text) in enumerate(facts.items()):
        value = label(re.sub(r"(\S{36})(?=\S)", r"\1 ", text), wrap=True)  # a long sequence has nowhere to wrap
        value.setMinimumWidth(1)
        value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        grid.addWidget(title := label(name, "muted"), number, 0, Qt.AlignmentFlag.AlignTop)
        for part in (title, value):
            part.setToolTip(tooltip(tips.get(name, "")))
        grid.addWidget(value, number, 1)
    return grid


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


class Segments(QFrame):
    """A choice among a few words, all in view."""

    changed = Signal(str)  # by the user only

    def __init__(self, choices: Sequence[str], tips: Sequence[str] = ()) -> None:
        super().__init__()
        self.buttons = {choice: Button(choice, role="segment") for choice in choices}
        group = QButtonGroup(self)
        for choice, button in self.buttons.items():
            button.setCheckable(True)
            group.addButton(button)
            button.clicked.connect(lambda _, choice=choice: self.changed.emit(choice))
        for button, tip in zip(self.buttons.values(), tips, strict=False):
            button.setToolTip(tooltip(tip))
        styled(self, "segments").setLayout(row(*self.buttons.values(), spacing=0, margin=2))
        self.choose(choices[0])

    @property
    def choice(self) -> str:
        return next(choice for choice, button in self.buttons.items() if button.isChecked())

    def choose(self, choice: str) -> None:
        if choice in self.buttons:
            self.buttons[choice].setChecked(True)


class EmptyState(QWidget):
    """Stands where there is nothing yet, and says what to do next."""

    def __init__(self, symbol: str, title: str, advice: str, *buttons: QPushButton) -> None:
        super().__init__()
        self.title, self.advice = label(title, "heading"), label(advice, "muted", wrap=True)
        for text in (self.title, self.advice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        picture, actions = row(STRETCH, Symbol(symbol, 44, Ink.GREY), STRETCH), row(STRETCH, *buttons, STRETCH)
        middle = framed(column(STRETCH, picture, self.title, self.advice, actions, STRETCH, spacing=10))
        middle.setMaximumWidth(460)
        self.setLayout(row(middle, margin=12))

    def say(self, title: str, advice: str) -> None:
        self.title.setText(title)
        self.advice.setText(advice)
