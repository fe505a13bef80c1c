"""Every read at a site, by strand: its signal over the model's curves, or where no one flow decides, its odds."""

import textwrap
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.core.words import counted
from flatengine.figures.description import Axis, Figure, Line, Mark, Plot, Texts
from flatengine.figures.marks import strokes
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Linear, Odds
from flatengine.figures.site.dots import Bins, Dots, stacked
from flatengine.figures.site.gauges import ASKED, OTHER, REFERENCE, Gauge, gauge_plot
from flatengine.figures.site.question import (
    UNDECIDED,
    Allele,
    Answer,
    allele_name,
    answer,
    asked_allele,
    length_name,
    reference_name,
)
from flatengine.matcher.variants.evidence import SiteEvidence
from flatengine.reads.flows import FlowEvidence

_STRANDS = (("+", "Plus", 1), ("-", "Minus", -1))
_TINTS = {REFERENCE: Ink.FAINT, ASKED: Ink.HIGHLIGHT}
_PAPER = 740, 360  # the figure's size in pixels, when it is printed
_AXES, _GAUGES = (70, 62), 44  # the pixels that they take up
_NAME = 20  # pixels beyond the tallest stack, for the strand's name
_MAX_LENGTHS = 9  # in view; reads beyond them are drawn at the edge
_MAX_POWER = 6  # of ten; greater odds are drawn as these
_THINNED = 1.1  # with fewer reads missing than that, they were not thinned but had nothing to say
_NEVER_THINNED = 200  # reads; the same holds for a site of no more
_LETTERS_ON_PAPER = 100
_NUMBERS = ("read", "sample", "count", "strand", "flow", "signal", "log_odds")
_SIGNAL_WORDS = {
    FlowEvidence.SIGNALS: "Signal",
    FlowEvidence.PROBABILITIES: "Run length, from each read's probabilities",
    FlowEvidence.CALLS: "Called length",
}


@dataclass(frozen=True)
class SiteFigure:
    figure: Figure  # the reads are in its last plot
    answer: Answer
    dots: Dots


@dataclass(frozen=True)
class SiteQuestion:
    site: SiteEvidence
    variant: Allele | None = None  # the row in question, if there is one
    sample: str | None = None  # for the title

    def drawn(self, size: tuple[int, int]) -> SiteFigure:
        """The dots are as large as a figure of so many pixels has room for."""
        site, asked = self.site, asked_allele(self.site, self.variant)
        has_signals = site.run_base and 2 * site.reads["signal"].count() >= len(site.reads)
        height = max(size[1] - _AXES[1] - _GAUGES, 4 * _NAME)
        room = size[0] - _AXES[0], height / 2 - _NAME
        x, marks, dots, gauges, width, caption = (_by_signal if has_signals else _by_odds)(site, asked, room)
        reach = dots.height * (1 + _NAME / room[1])
        y = Axis("Reads", -reach, reach, Linear(whole=True, mirrored=True))
        marks += _strand_marks(site, x, (dots.height + reach) / 2, bool(has_signals))
        plots = [gauge_plot(gauges, x, width, _GAUGES), Plot(x, y, marks, height=height)]
        name, numbers = f"evidence-{site.locus.start}", site.reads.select(_NUMBERS)
        figure = Figure(name, self._title(dots), caption, plots, numbers, tracks=True, aspect=0.62)
        return SiteFigure(figure, answer(site, asked), dots)

    def printed(self) -> Figure:
        """With the answer beneath, which on screen has a place of its own."""
        drawn = self.drawn(_PAPER)
        return replace(drawn.figure, footnote=textwrap.fill(str(drawn.answer), _LETTERS_ON_PAPER))

    def _title(self, dots: Dots) -> str:
        locus, drawn = self.site.locus, int(dots.reads["count"].sum())
        place = str(locus) if locus.end > locus.start else f"{locus.contig}:{locus.start:,}"
        some = f" ({drawn:,} of {self.site.depth:,} reads drawn)" if _THINNED * drawn < self.site.depth else ""
        return f"Evidence at {place}{f' in {self.sample}' if self.sample else ''}{some}"


class _Parts(NamedTuple):
    x: Axis
    marks: list[Mark]
    dots: Dots
    gauges: list[Gauge]
    width: float  # of a gauge
    caption: str


def _scale(site: SiteEvidence) -> float:
    """How many reads each one that is drawn stands for."""
    scale = site.depth / max(int(site.reads["count"].sum()), 1)
    return scale if scale > _THINNED and site.depth > _NEVER_THINNED else 1


def _by_signal(site: SiteEvidence, asked: Allele | None, room: tuple[float, float]) -> _Parts:
    reads, own = site.reads.drop_nulls("signal"), site.alleles["length"][0]
    other = asked["length"] if asked and asked["length"] is not None else own
    lengths, is_called = _lengths_in_view(reads["signal"], own, other), site.evidence is FlowEvidence.CALLS
    x = Axis(_SIGNAL_WORDS[site.evidence], lengths[0] - 0.5, lengths[-1] + 0.5, Linear(whole=True))
    reads = reads.with_columns(value=pl.col("signal").cast(pl.Float64).round(2).clip(x.low, x.high - 0.01))
    dots = stacked(reads, Bins(x, 1, 0.7) if is_called else Bins(x, 0.1), room, _scale(site))
    inks = dict.fromkeys(lengths, OTHER) | {other: ASKED} | {own: REFERENCE}
    marks = [] if is_called else _curves(site.curves, inks, dots.height)
    marks += [dots.points((pl.col("value") + 0.5).floor() == length, ink) for length, ink in inks.items()]
    weighed = dict(site.alleles["length", "probability"].iter_rows()) if site.depth else {}
    weighed |= {other: asked["probability"]} if asked and other != own and site.depth else {}
    gauges = [
        Gauge(length, length_name(site.run_base, length), weighed.get(length), ink) for length, ink in inks.items()
    ]
    curves = "" if is_called else " The curves show where the model expects the signals of each length."
    caption = (
        "Top: the probability that the sample has each length, from all the reads together. Below: a dot for each "
        f"read, those of the plus strand upwards and those of the minus strand downwards.{curves} A real indel "
        "moves the reads of both strands by a whole base."
    )
    return _Parts(x, marks, dots, gauges, 0.94, caption)


def _lengths_in_view(signals: pl.Series, own: int, other: int) -> list[int]:
    """The two in question and one more on each side, and as far as there is room, those of all but stray reads."""
    low, high = max(min(own, other) - 1, 0), max(own, other) + 1
    if len(signals):
        spare = max(_MAX_LENGTHS - (high - low + 1), 0) // 2
        least, most = np.quantile(signals.to_numpy(), [0.01, 0.99]).round().astype(int).tolist()
        low, high = max(min(low, least), low - spare, 0), min(max(high, most), high + spare)
    return list(range(low, high + 1))


def _curves(curves: pl.DataFrame, inks: dict[int, Ink], height: float) -> list[Mark]:
    """Only their shape matters, so all are equally high."""
    areas: list[Mark] = []
    lines: list[Mark] = []
    for length, ink in sorted(inks.items(), key=lambda each: each[1] is not OTHER):
        for sign, _, side in _STRANDS:
            curve = curves.filter(length=length, strand=sign).sort("signal")
            if len(curve) and (peak := curve["density"].to_numpy().max()) > 0:
                curve = curve.filter(pl.col("density") > 0.005 * peak)
                x, y = curve["signal"].to_numpy(), side * height * curve["density"].to_numpy() / peak
                lines.append(Line(x, y, Ink.GREY, width=0.8) if ink is OTHER else Line(x, y, ink, width=1.2))
                if ink in _TINTS:
                    areas.append(Line(np.pad(x, 1, "edge"), np.pad(y, 1), _TINTS[ink], filled=True))
    return [*areas, *lines]


def _by_odds(site: SiteEvidence, asked: Allele | None, room: tuple[float, float]) -> _Parts:
    name, own = (allele_name(site, asked), reference_name(site, asked)) if asked else ("a variant", "no variant")
    power, value = (pl.col("log_odds").cast(pl.Float64) / np.log(10)).fill_null(0), pl.col("value")
    reads = site.reads.with_columns(value=power.clip(-_MAX_POWER, _MAX_POWER))
    reach = max(float(np.floor(abs(reads["value"].to_numpy()).max(initial=0) + 0.5)), 3) + 0.5
    x = Axis(f"Each read's odds for {name} against {own}", -reach, reach, Odds(most=_MAX_POWER))
    dots = stacked(reads, Bins(x, 1, 0.9), room, _scale(site))
    marks: list[Mark] = [
        dots.points(value < -UNDECIDED, REFERENCE),
        dots.points(value.is_between(-UNDECIDED, UNDECIDED, "left"), OTHER),
        dots.points(value >= UNDECIDED, ASKED),
    ]
    middle = (reach + UNDECIDED) / 2
    gauges = [Gauge(-middle, own, site.alleles["probability"][0] if site.depth else None, REFERENCE)]
    gauges += [Gauge(middle, name, asked["probability"], ASKED)] if asked else []
    caption = (
        "Top: the probability that the sample has each allele, from all the reads together. Below: a dot for each "
        "read, at its own odds for the variant; those of the plus strand upwards and those of the minus strand "
        "downwards. A real variant has sure reads on both strands."
    )
    return _Parts(x, marks, dots, gauges, 0.97 * (reach - UNDECIDED), caption)


def _strand_marks(site: SiteEvidence, x: Axis, height: float, with_means: bool) -> list[Mark]:
    """The line between the strands, and each one's name."""
    marks: list[Mark] = [Line(strokes(x.low, x.high), strokes(0, 0), Ink.GREY, width=1)]
    for sign, name, side in _STRANDS:
        own = site.reads.filter(strand=sign)
        reads, signals = int(own["count"].sum()), own.drop_nulls("signal")
        amount = (
            f"about {float(f'{_scale(site) * reads:.2g}'):,.0f} reads" if _scale(site) > 1 else counted(reads, "read")
        )
        words = f"{name} strand: {amount if reads else 'no reads'}"
        if with_means and len(signals):
            words += f", mean {np.average(signals['signal'], weights=signals['count']):.2f}"
        marks.append(Texts(x.low + 0.005 * (x.high - x.low), side * height, [words], anchor="right"))
    return marks
