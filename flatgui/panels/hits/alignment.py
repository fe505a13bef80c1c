"""A read's alignment on screen, with its differences shaded."""

from itertools import groupby

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QFontMetricsF, QResizeEvent
from PySide6.QtWidgets import QLabel

from flatengine.figures.alignment import HEADING, Alignment
from flatengine.figures.palette import Ink
from flatgui.widgets.basic import tooltip
from flatgui.widgets.theme import colour, sequence_font


class AlignmentView(QLabel):
    """As much as fits, around the selected flow."""

    def __init__(self) -> None:
        self._shown: tuple[Alignment, int, int] | None = None
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        tip = (
            "5′ to 3′ as sequenced. Differences and tails are shaded, and the selected flow is underlined. Lower case "
            "is the genome beyond the hit."
        )
        self.setToolTip(tooltip(tip))

    def minimumSizeHint(self) -> QSize:
        return QSize(100, super().minimumSizeHint().height())

    def show_alignment(self, alignment: Alignment, flow: int, blocks: int) -> None:
        """It may wrap into as many `blocks` of lines. A single one stands under a flowgram, and marks the flow."""
        self._shown, font = (alignment, flow, blocks), sequence_font()
        font.setPointSizeF(font.pointSizeF() * (1 if blocks == 1 else 1.3))
        self.setFont(font)
        width = max(int(self.width() / QFontMetricsF(self.font()).horizontalAdvance("A")) - HEADING - 4, 20)
        columns = alignment.columns_around(flow, width * blocks)
        marked = flow if blocks == 1 else None
        parts = (_block(alignment, columns[first : first + width], marked) for first in range(0, len(columns), width))
        self.setText("<table align=center><tr><td><pre>" + "\n\n".join(parts) + "</pre></table>")

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._shown and event.size().width() != event.oldSize().width():
            self.show_alignment(*self._shown)

    def changeEvent(self, event: QEvent) -> None:
        if self._shown and event.type() == QEvent.Type.PaletteChange:
            self.show_alignment(*self._shown)
        super().changeEvent(event)


def _block(alignment: Alignment, columns: range, flow: int | None) -> str:
    muted, shade = f"color:{colour(Ink.MUTED).name()};", f"background:{colour(Ink.HIGHLIGHT).name()};font-weight:bold;"
    styles = [
        shade * alignment.differs(column) + "text-decoration:underline;" * (int(alignment.flows[column]) == flow)
        for column in columns
    ]
    before, after = "…" if columns.start else " ", "…" if columns.stop < len(alignment.flows) else " "
    lines = []
    for name, line in alignment.lines.items():
        letters = zip(line[columns.start : columns.stop], styles, strict=True)
        runs = groupby(letters, lambda letter: muted if letter[0].islower() else letter[1])
        text = "".join(f'<span style="{style}">{"".join(letter for letter, _ in run)}</span>' for style, run in runs)
        lines.append(f'<span style="{muted}">{name:<{HEADING}}{before}</span>{text}{after}')
    return "\n".join(lines)
