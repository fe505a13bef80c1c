"""The draggable E-value threshold, and what it keeps."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flatengine.project.search.target import Target
from flatgui.panels.threshold import set_threshold, threshold
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import Button, ElidedLabel, row


class ThresholdTools(QWidget):
    def __init__(self, card: FigureCard) -> None:
        super().__init__()
        self._card, self._workspace = card, card.workspace
        self.effect = ElidedLabel(role="strong")
        self.remove_button = Button("Remove threshold", lambda: self._set(0), "link")
        self.show_button = Button("Show these hits", lambda: self._workspace.navigate("Hits", Target()))
        self.setLayout(layout := row(self.effect, self.remove_button, self.show_button))
        layout.setStretchFactor(self.effect, 1)
        card.view.handle_dragged.connect(self._tell)
        card.view.handle_dropped.connect(self._set, Qt.ConnectionType.QueuedConnection)  # it replaces the handle

    def mark(self) -> None:
        """Put the handle on the figure that was just drawn."""
        value, loosest = threshold(self._workspace), self._card.view.as_seen().numbers["E-value"][-1]
        self._card.view.add_handle(value or loosest, "Threshold")
        for button in (self.remove_button, self.show_button):
            button.setVisible(bool(value))
        if value:
            self._tell(value)
        else:
            self.effect.setText("Drag the threshold to the left to filter the hits by their E-value.")

    def _tell(self, value: float) -> None:
        threshold_value, exact, non_exact, _, rate = self._card.view.as_seen().numbers.row(self._nearest(value))
        kept = f"{exact:,} exact and {non_exact:,} non-exact reads"
        risk = f"about {rate:.2g}% of them match by chance" if rate else "no decoy matches that well"
        self.effect.setText(f"E ≤ {threshold_value:.2g} keeps {kept}; {risk}.")

    def _nearest(self, value: float) -> int:
        return int(abs(np.log(self._card.view.as_seen().numbers["E-value"].to_numpy() / value)).argmin())

    def _set(self, value: float) -> None:
        """The threshold snaps to the figure's own steps, so that the counts told are exact."""
        figure = self._card.view.as_seen()
        step = self._nearest(value) if value else len(figure.numbers) - 1
        set_threshold(self._workspace, figure.numbers["E-value"][step] if step < len(figure.numbers) - 1 else 0.0)
        self._card.show_figure(figure)
