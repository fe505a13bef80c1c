"""The signal model against the flows that it describes, and against another model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.figures.description import SYMBOLS, Axis, Figure, Line, Mark, Plot, Points, Texts
from flatengine.figures.marks import amount_axis, bars, rules, run_words
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.figures.scales import Linear, Logarithmic
from flatengine.signals.model import FITTED_LENGTHS, SignalModel

_BASES = "ACGT"
_LENGTHS = np.arange(7)
_VALUES = np.arange(100 * _LENGTHS[-1] + 50)  # signals in hundredths
_SUPPOSED_FLOWS = 100_000  # for a model that was fitted to none


@dataclass(frozen=True)
class NamedModel:
    name: str
    model: SignalModel
    origin: str = ""

    def __str__(self) -> str:
        return f"{self.name}, {self.origin}" if self.origin else self.name


def _observed(model: SignalModel, base: int) -> FloatArray:
    return np.pad(np.array(model.nucleotides[base].observed, float), (0, len(_VALUES)))[: len(_VALUES)]


def _flows_by_length(model: SignalModel, base: int) -> FloatArray:
    if not model.length_shares:  # as in a random sequence
        return _SUPPOSED_FLOWS * np.append(0.55, 0.45 * 0.75 * 0.25 ** (_LENGTHS[1:] - 1.0))
    shares = np.pad(model.length_shares[base], (0, len(_LENGTHS)))[: len(_LENGTHS)]
    return shares * (sum(model.nucleotides[base].observed) or _SUPPOSED_FLOWS)


def histogram_figure(shown: NamedModel, compared: NamedModel | None = None) -> Figure:
    signals, plots = _VALUES / 100, []
    columns = {"signal": signals}
    by_length: dict[str, FloatArray] = {}
    for base, letter in enumerate(_BASES):
        observed, flows = _observed(shown.model, base), _flows_by_length(shown.model, base)[:, None]
        curves = flows * shown.model.density(base, _LENGTHS[:, None], _VALUES)
        columns |= {f"{letter} flows": observed, f"{letter} fitted": curves.sum(axis=0)}
        by_length |= {f"{letter} fitted, length {length}": curve for length, curve in enumerate(curves)}
        y = Axis("Flows" if base % 2 == 0 else "", 0.5, 8 * max(observed.max(), curves.max(), 1), Logarithmic())
        marks: list[Mark] = [rules(_LENGTHS[:-1] + 0.5, y, "Where the call changes", Ink.GREY)]
        if observed.any():
            marks.insert(0, bars(signals, observed, Ink.GREY, "Observed flows", width=0.01))
        marks += [Line(signals, curve, BASE_INKS[letter], f"Fitted, {letter}") for curve in curves]
        if compared:
            other = (flows * compared.model.density(base, _LENGTHS[:, None], _VALUES)).sum(axis=0)
            columns[f"{letter} compared"] = other
            marks.append(Line(signals, other, Ink.PURPLE, compared.name, dashed=True))
        peaks = curves.max(axis=1)
        names = [run_words(letter, length) * bool(peak > 1) for length, peak in enumerate(peaks)]
        coordinates = (
            np.maximum(signals[curves.argmax(axis=1)], 0.25),
            1.3 * peaks + 3 * np.sqrt(peaks),
        )  # clear of the noise
        marks.append(Texts(*coordinates, names, BASE_INKS[letter], "above"))
        plots.append(Plot(Axis("Signal" if base > 1 else "", 0, signals[-1], Linear(whole=True)), y, marks, letter))
    caption = (
        "The signals of each nucleotide's flows, with a fitted curve for each run length. Where a curve reaches "
        f"past a dashed line, rounding calls the wrong length. Model: {shown}."
    )
    numbers = pl.DataFrame(columns | by_length)
    return Figure("signal-histogram", "Signals by run length", caption, plots, numbers, 2, pointer="signal", aspect=0.7)


def fit_figure(shown: NamedModel, compared: NamedModel | None = None) -> Figure:
    statistics = {"mean": "Mean signal", "spread": "Spread (standard deviation)", "miscalled (%)": "Miscalled flows"}
    ours, theirs = _statistics(shown.model), _statistics(compared.model) if compared else {}
    plots = []
    for statistic, title in statistics.items():
        marks: list[Mark] = []
        for letter, symbol in zip(_BASES, SYMBOLS, strict=True):
            values, ink = ours[f"{letter} {statistic}"], BASE_INKS[letter]
            marks += [Line(_LENGTHS, values, ink, width=1), Points(_LENGTHS, values, ink, letter, symbol, 8)]
        if compared:
            average = np.mean([theirs[f"{letter} {statistic}"] for letter in _BASES], axis=0)
            marks.append(
                Line(_LENGTHS, average, Ink.PURPLE, f"{compared.name}, mean of the four", dashed=True, width=2)
            )
        drawn = np.array([mark.y for mark in marks if isinstance(mark, Line)])
        y = amount_axis("", drawn, whole=False)
        if "%" in statistic:
            y = Axis("", max(drawn.min() / 3, 1e-4), 100, Logarithmic(pattern="{}%"))
        plots.append(Plot(Axis("Run length", -0.4, _LENGTHS[-1] + 0.4, Linear(whole=True)), y, marks, title))
    numbers = pl.DataFrame({"run length": _LENGTHS, **ours, **{f"compared {k}": v for k, v in theirs.items()}})
    caption = (
        f"Lengths 1 to {FITTED_LENGTHS} are fitted, and longer runs follow their trend. A flow is miscalled when "
        f"its signal rounds to another length. Model: {shown}."
    )
    title = "Mean, spread and miscalls"
    return Figure("signal-fit", title, caption, plots, numbers.fill_nan(None), 3, pointer="run length", aspect=0.42)


def _statistics(model: SignalModel) -> dict[str, FloatArray]:
    columns = {}
    for base, (letter, nucleotide) in enumerate(zip(_BASES, model.nucleotides, strict=True)):
        columns[f"{letter} mean"] = np.where(_LENGTHS > 0, nucleotide.mean(_LENGTHS), np.nan)
        columns[f"{letter} spread"] = np.where(_LENGTHS > 0, nucleotide.spread(_LENGTHS), np.nan)
        columns[f"{letter} miscalled (%)"] = 100 * model.miscall_rates(base, _LENGTHS)
    return columns
