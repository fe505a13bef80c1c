"""The strip above the reads: each allele's name, and a bar that its probability fills."""

from dataclasses import dataclass

import numpy as np

from flatengine.figures.description import Axis, Boxes, Mark, Plot, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.site.question import probability_words

REFERENCE, ASKED, OTHER = Ink.BLUE, Ink.RED, Ink.MUTED  # the alleles' colours
_BAR, _LOWER_LINE, _UPPER_LINE = 0.14, 0.42, 0.84  # heights
_LEAST_DRAWN = 0.005


@dataclass(frozen=True)
class Gauge:
    x: float
    name: str
    probability: float | None  # None for a length that was not weighed
    ink: Ink


def gauge_plot(gauges: list[Gauge], x: Axis, width: float, height: float) -> Plot:
    """Of two texts at one point, the second is printed only where the first has no room."""
    marks: list[Mark] = []
    for gauge in gauges:
        left, is_other = gauge.x - width / 2, gauge.ink is OTHER
        ink, room = Ink.MUTED if is_other else Ink.TEXT, ([width, width if is_other else np.inf], np.inf)
        names = [gauge.name + " (reference)" * (gauge.ink is REFERENCE), gauge.name]
        marks.append(Texts([gauge.x] * 2, _UPPER_LINE, names, ink, bold=not is_other, room=room))
        if gauge.probability is not None:
            words = probability_words(gauge.probability)
            marks.append(Texts([gauge.x] * 2, _LOWER_LINE, [f"{words} probable", words], ink, room=room))
            marks.append(Boxes(left, left + width, 0, _BAR, Ink.FAINT))
            if gauge.probability >= _LEAST_DRAWN:
                marks.append(Boxes(left, left + width * gauge.probability, 0, _BAR, gauge.ink))
    return Plot(x, Axis("", 0, 1.05, shown=False), marks, height=height)
