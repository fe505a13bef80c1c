"""What each colour and stroke in a figure means, as a line of text that wraps."""

import html

from flatengine.figures.description import Boxes, Figure, Line, Points
from flatgui.widgets.theme import colour

_SYMBOLS = {"circle": "●", "square": "■", "triangle": "▲", "diamond": "◆"}


def legend_text(figure: Figure) -> str:
    return " &nbsp;&nbsp; ".join(_entry(mark) for mark in figure.legend)


def _entry(mark: Boxes | Line | Points) -> str:
    if isinstance(mark, Points):
        sign = _SYMBOLS[mark.symbol]
    elif isinstance(mark, Boxes):
        sign = "□" if mark.hollow else "■"
    else:
        sign = "■" if mark.filled else "‑&nbsp;‑&nbsp;‑" if mark.dashed else "━━"
    label = html.escape(mark.label).replace(" ", "&nbsp;")
    return f'<span style="color:{colour(mark.ink).name()}; font-weight:bold">{sign}</span>&nbsp;{label}'
