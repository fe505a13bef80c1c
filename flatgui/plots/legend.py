"""What each colour and stroke in a figure means, as a line of text that wraps."""

import html

from PySide6.QtGui import QColor

from flatengine.figures.description import Boxes, Figure, Line, Points
from flatgui.widgets.theme import colour

_SYMBOLS = {"circle": "●", "square": "■", "triangle": "▲", "diamond": "◆"}


def legend_text(figure: Figure) -> str:
    return " &nbsp;&nbsp; ".join(_entry(mark) for mark in figure.legend)


def _entry(mark: Boxes | Line | Points) -> str:
    if isinstance(mark, Points):
        sign = "○" if mark.hollow else _SYMBOLS[mark.symbol]
    elif isinstance(mark, Boxes):
        sign = "□" if mark.hollow else "■"
    else:
        sign = "■" if mark.filled else "‑&nbsp;‑&nbsp;‑" if mark.dashed else "━━"
    label = html.escape(mark.label).replace(" ", "&nbsp;")
    ink = colour(mark.ink)
    ink.setAlphaF(mark.opacity if isinstance(mark, Boxes) else 1)
    return f'<span style="color:{ink.name(QColor.NameFormat.HexArgb)}; font-weight:bold">{sign}</span>&nbsp;{label}'
