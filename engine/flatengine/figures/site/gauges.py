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


def _fitting(gauge: Gauge, y: float, texts: list[str], width: float) -> Texts:
    """The first of the texts that has room, since it covers the others. An allele in question always gets the last."""
    is_other = gauge.ink is OTHER
    room = [*[width] * (len(texts) - 1), width if is_other else np.inf], np.inf
    ink, bold = Ink.MUTED if is_other else Ink.TEXT, y == _UPPER_LINE and not is_other
    return Texts([gauge.x] * len(texts), y, texts, ink, bold=bold, room=room)


def gauge_plot(gauges: list[Gauge], x: Axis, width: float, height: float) -> Plot:
    marks: list[Mark] = []
    for gauge in gauges:
        left = gauge.x - width / 2
        remarks = (" (reference)", " (ref.)", "") if gauge.ink is REFERENCE else ("",)
        marks.append(_fitting(gauge, _UPPER_LINE, [gauge.name + each for each in remarks], width))
        if gauge.probability is not None:
            words = probability_words(gauge.probability)
            marks.append(_fitting(gauge, _LOWER_LINE, [f"{words} probable", words], width))
            marks.append(Boxes(left, left + width, 0, _BAR, Ink.FAINT))
            if gauge.probability >= _LEAST_DRAWN:
                marks.append(Boxes(left, left + width * gauge.probability, 0, _BAR, gauge.ink))
    return Plot(x, Axis("", 0, 1.05, shown=False), marks, height=height)
