"""A figure in a card, with its title, its legend and the way to save it."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, Signal

from flatengine.figures.description import Figure
from flatengine.figures.files import numbers_path, save_figure
from flatgui.plots.legend import legend_text
from flatgui.plots.view import FigureView
from flatgui.widgets.basic import Button, column, framed, label, tooltip
from flatgui.widgets.cards import Card
from flatgui.workspace.preferences import ask_where_to_save
from flatgui.workspace.workspace import Workspace

_KINDS = "Figures (*.svg *.pdf *.png)"


def save_button(card: Card, figures: Callable[[], list[Figure]], text: str = "") -> Button:
    """For the card's figure, if it has one."""

    def save() -> None:
        if (found := figures()) and (
            path := ask_where_to_save(card, "Save the figure", f"{found[0].name}.svg", _KINDS)
        ):
            news = f"Saved {path.name}, and its numbers as {numbers_path(path).name}."
            card.workspace.background(lambda: save_figure(found[0], path), lambda _: card.workspace.told.emit(news))

    return Button(text, save, "quiet", "export", "Save this figure as SVG, PDF or PNG, with its numbers")


class FigureCard(Card):
    drawn = Signal()

    def __init__(self, workspace: Workspace, symbol: str = "models", captioned: bool = False) -> None:
        """Where there is no room for the caption, it is the title's tooltip."""
        self.figure: Figure | None = None
        self.view = FigureView()
        self.caption, self.legend = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.content = column(self.caption, self.view, self.legend, spacing=4)
        self.content.setContentsMargins(8, 0, 8, 6)
        self.content.setStretchFactor(self.view, 1)
        super().__init__(workspace, framed(self.content), symbol)
        self.caption.setVisible(captioned)
        self.save_button = save_button(self, self.exports, "Save figure" * captioned)
        self.tools.addWidget(self.save_button)
        self.save_button.hide()

    def draw(self, make: Callable[[], Figure | None], title: str = "", advice: str = "") -> None:
        """`make` runs on a thread. The words stand in where it gives no figure."""
        self.request(make, lambda figure: self.show_figure(figure) if figure else self.say(title, advice))

    def show_figure(self, figure: Figure) -> None:
        self.figure = figure
        self.show_body(figure.title)
        self.title.setToolTip(tooltip(figure.caption + " Drag to move, and scroll to zoom." * bool(figure.reach)))
        self.caption.setText(figure.caption)
        self.legend.setText(legend_text(figure))
        self.legend.setVisible(bool(figure.legend))
        self.save_button.show()
        self.view.show_figure(figure)
        self.drawn.emit()

    def say(self, title: str, advice: str) -> None:
        self.figure = None
        self.save_button.hide()
        super().say(title, advice)

    def exports(self) -> list[Figure]:
        return [self.for_paper()] if self.figure else []

    def for_paper(self) -> Figure:
        return self.view.as_seen()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.figure:
            self.show_figure(self.view.as_seen())
        super().changeEvent(event)
