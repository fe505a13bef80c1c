"""The samples side by side: a PCA, their measures, and their curves. `selected` is a sample's name."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.comparison.soundness.checks import Soundness
from flatengine.comparison.soundness.measures import Measure
from flatengine.core.arrays import FloatArray
from flatengine.figures.comparison.linked import Linked, shortened, spots
from flatengine.figures.description import SYMBOLS, Axis, Boxes, Figure, Line, Mark, Plot, Points, Symbol, Texts
from flatengine.figures.marks import amount_axis
from flatengine.figures.palette import GROUP_INKS, Ink
from flatengine.figures.scales import Linear, Named, round_step

_MAX_GROUPS = 15  # that a legend can tell apart
_MAX_NAMED = 24  # samples, up to which each has its name and a bar
_COLUMNS = 4
_STANDS_OUT = "Stands out"


class _Series(NamedTuple):
    label: str
    ink: Ink
    symbol: Symbol
    rows: pl.DataFrame


def _series(table: pl.DataFrame, rows: pl.DataFrame) -> Iterator[_Series]:
    """The rows by group, and last those left out. A group looks the same in every figure of the `table`."""
    groups, used = table["group"].drop_nulls().unique(maintain_order=True), rows.filter(~pl.col("left_out"))
    groups = groups if len(groups) <= _MAX_GROUPS else groups.clear()
    every = [
        _Series(shortened(group, 30), ink, SYMBOLS[(turn + GROUP_INKS.index(ink)) % 4], used.filter(group=group))
        for group, (turn, ink) in zip(groups, product(range(4), GROUP_INKS), strict=False)
    ]
    rest = used.filter(~pl.col("group").is_in(groups.implode()).fill_null(False))
    every.append(
        _Series("No group", Ink.MUTED, "circle", rest) if every else _Series("", GROUP_INKS[0], "circle", rest)
    )
    every.append(_Series("Left out", Ink.GREY, "circle", rows.filter("left_out")))
    return (each for each in every if len(each.rows))


def _is(selected: str | None) -> pl.Expr:
    return pl.col("sample").eq_missing(selected)


def _span(label: str, values: FloatArray, least: float) -> Axis:
    margin = 0.15 * max(np.ptp(values), least)
    return Axis(label, values.min() - margin, values.max() + margin)


def pca_plot(soundness: Soundness, selected: str | None = None) -> Linked | None:
    if not (likeness := soundness.likeness) or not soundness.measured.abundances:
        return None
    rows = soundness.table.drop_nulls("pc1")
    first, second = (rows[name].to_numpy() for name in ("pc1", "pc2"))
    least = max(np.ptp(first) / 2, 1)  # so that a second component of noise is not stretched to look like more
    x = _span(f"First component ({likeness.explained[0]:.0%} of the variance)", first, least)
    y = _span(f"Second component ({likeness.explained[1]:.0%})", second, 2 * least)
    size, marks = 10 if len(rows) <= _MAX_NAMED else 6, list[Mark]()
    named = rows.drop_nulls("concern")
    for ringed, ink, label, more in ((rows.filter(_is(selected)), Ink.TEXT, "", 5), (named, Ink.RED, _STANDS_OUT, 9)):
        if len(ringed):
            marks.append(Points(ringed["pc1"], ringed["pc2"], ink, label, size=size + more, hollow=True))
    marks += [
        Points(each.rows["pc1"], each.rows["pc2"], each.ink, each.label, each.symbol, size)
        for each in _series(soundness.table, rows)
    ]
    labelled = pl.concat([rows.filter(_is(selected)), named, rows if len(rows) <= _MAX_NAMED else rows.clear()])
    names = [shortened(each) for each in labelled["sample"]]
    marks.append(Texts(labelled["pc1"], labelled["pc2"] + 0.038 * (y.high - y.low), names, anchor="above"))
    nouns = {"windows": "windows along the genome"}.get(nouns := soundness.measured.abundances.nouns, nouns)
    caption = (
        f"The samples by their counts in the {likeness.variable:,} most variable {nouns}. Replicates should lie "
        "together, and apart from other groups. Batches are not removed."
    )
    numbers = rows.select("sample", "group", "batch", "pc1", "pc2", "concern")
    figure = Figure("pca", "Principal components", caption, [Plot(x, y, marks)], numbers)
    return Linked(figure, spots(rows["sample"], first, second))


def _measure_plot(soundness: Soundness, rows: pl.DataFrame, measure: Measure, y: Axis, selected: str | None) -> Plot:
    values = rows[measure.column].cast(pl.Float64)
    most, title = float(values.drop_nulls().to_numpy().max()), measure.title
    scale, pattern = (100.0, "{}%") if measure.kind == "share" else (1, "{}")
    if measure.kind == "count" and most >= 1e4:
        scale, title = (1e-6, f"{title}, millions") if most >= 1e6 else (1e-3, f"{title}, thousands")
    rows = rows.with_columns(x=values * scale).drop_nulls("x")
    reach = 1.05 * most * scale or 1
    x, marks = (
        Axis("", 0, max(reach, round_step(reach, 2)), Linear(pattern=pattern)),
        list[Mark](),
    )  # two ticks at least
    if len(chosen := rows.filter(_is(selected))):
        half = max(0.5, len(rows) / 60)
        marks.append(Boxes(x.low, x.high, chosen["y"] - half, chosen["y"] + half, Ink.MUTED, hollow=True))
    named = [each.sample for each in soundness.findings if each.column == measure.column]
    stands_out = _Series(_STANDS_OUT, Ink.RED, "diamond", rows.filter(pl.col("sample").is_in(named)))
    for label, ink, symbol, own in (*_series(soundness.table, rows), *[stands_out] * bool(named)):
        if len(soundness.table) <= _MAX_NAMED:
            marks.append(Boxes(0, own["x"], own["y"] - 0.36, own["y"] + 0.36, ink, label))
        else:
            marks.append(Points(own["x"], own["y"], ink, label, symbol, 7 if ink is Ink.RED else 3))
    return Plot(x, y, marks, title)


def measures_figure(soundness: Soundness, selected: str | None = None, columns: int = _COLUMNS) -> Linked:
    table, measures = soundness.table, soundness.measured.measures
    rows = table.with_row_index().sort(pl.min("index").over("group"), "index")
    rows = rows.with_columns(y=len(rows) - 1 - pl.int_range(pl.len()))
    names = tuple(shortened(each, 16) for each in rows["sample"].reverse()) if len(rows) <= _MAX_NAMED else ()
    margin, columns = max(0.6, len(rows) / 40), min(columns, len(measures))
    first = Axis("" if names else f"{len(rows)} samples", -margin, len(rows) - 1 + margin, Named(names=names))
    further = Axis("", first.low, first.high, Named())
    plots = [
        _measure_plot(soundness, rows, measure, further if number % columns else first, selected)
        for number, measure in enumerate(measures)
    ]
    caption = " ".join(f"{each.title}: {each.meaning[0].lower()}{each.meaning[1:]}." for each in measures)
    aspect = 0.1 + -(-len(plots) // columns) * (0.09 + 0.02 * (len(names) or 10))
    numbers = table.drop("pc1", "pc2", strict=False)
    figure = Figure("sample-measures", "The samples side by side", caption, plots, numbers, columns, aspect=aspect)
    return Linked(figure, pl.concat(spots(rows["sample"], None, rows["y"], plot) for plot in range(len(plots))))


def _curves(soundness: Soundness, curves: pl.DataFrame, x: Axis, y: Axis, column: str, selected: str | None) -> Plot:
    """A line for each sample. One that stands out by the measure in `column` is dashed."""
    rows = curves.join(soundness.table.select("sample", "group", "left_out"), "sample", maintain_order="left")
    named = [each.sample for each in soundness.findings if each.column == column]
    width, marks = 1.6 if len(soundness.table) <= _MAX_NAMED else 0.6, list[Mark]()

    def lifted(own: pl.DataFrame) -> tuple[FloatArray, FloatArray]:
        ends = np.flatnonzero(own["sample"].is_first_distinct())
        return np.insert(own["x"].to_numpy(), ends, np.nan), np.insert(own["y"].to_numpy(), ends, np.nan)

    if len(chosen := rows.filter(_is(selected))):
        marks.append(Line(*lifted(chosen), Ink.HIGHLIGHT, width=8))
    for label, ink, _, own in _series(soundness.table, rows.filter(~pl.col("sample").is_in(named))):
        marks.append(Line(*lifted(own), ink, label, width=width))
    if len(own := rows.filter(pl.col("sample").is_in(named))):
        marks.append(Line(*lifted(own), Ink.RED, _STANDS_OUT, dashed=True))
    peaks = pl.concat([chosen, own]).sort("y", descending=True).unique("sample", keep="first", maintain_order=True)
    across = peaks["x"].clip(x.low + 0.1 * (x.high - x.low), x.high - 0.1 * (x.high - x.low))
    marks.append(Texts(across, peaks["y"], [shortened(each) for each in peaks["sample"]], anchor="above"))
    return Plot(x, y, marks)


def _curve_figure(
    name: str, title: str, caption: str, plot: Plot, curves: pl.DataFrame, words: tuple[str, str]
) -> Linked:
    """`words` are for x and y in the headings of its numbers."""
    numbers = curves.select(pl.col("sample") + f" {words[1]}", pl.col("x").alias(words[0]), pl.col("y").round(4))
    numbers = numbers.pivot("sample", index=words[0])
    figure = Figure(name, title, caption, [plot], numbers, pointer=words[0], aspect=0.45)
    return Linked(figure, spots(curves["sample"], curves["x"], curves["y"]))


def along_genes_figure(soundness: Soundness, selected: str | None = None) -> Linked | None:
    """None without an annotation."""
    if (curves := soundness.measured.along_genes).is_empty():
        return None
    x = Axis("Along the gene's exons, from 5′ to 3′", 0, 100, Linear(pattern="{}%"))
    plot = _curves(
        soundness, curves, x, amount_axis("Depth against its mean", curves["y"], False), "three_prime", selected
    )
    caption = (
        "Each sample's depth along the genes of 1 kb or more. It falls off at both ends. In a library of poly(A) RNA, "
        "a rise towards the 3′ end shows that the RNA was degraded."
    )
    return _curve_figure("coverage-along-genes", "Coverage along genes", caption, plot, curves, ("position", "depth"))


def lengths_figure(soundness: Soundness, selected: str | None = None) -> Linked | None:
    """Of the inserts: a matching run's reads, or the fragments of a placement's pairs. None for single reads."""
    if (lengths := soundness.measured.lengths).is_empty():
        return None
    pooled = lengths.group_by("x").agg(pl.sum("y")).sort("x")
    below = pooled["y"].cum_sum()
    longest = pooled["x"][int((below < 0.995 * below[-1]).sum())]
    step = 1 if longest <= 100 else 5 * int(longest // 250 + 1)
    sums = lengths.group_by("sample", pl.col("x") // step * step).agg(pl.sum("y") * 100)
    grid = pl.DataFrame({"x": np.arange(0, longest + step, step, dtype=np.float64)})
    curves = lengths.select(pl.col("sample").unique(maintain_order=True)).join(
        grid, how="cross", maintain_order="left_right"
    )
    curves = curves.join(sums, ["sample", "x"], "left", maintain_order="left").fill_null(0)
    curves = curves.with_columns(pl.col("x") + (step - 1) / 2)
    x = Axis("Length of the insert (bases)", 0, longest + step, Linear(whole=True))
    y = amount_axis("Share of the reads" + f", by {step} bases" * (step > 1), curves["y"], False, "{}%")
    column = "insert_size" if "insert_size" in soundness.table.columns else "length"
    caption = "The inserts of each sample by length. Replicates should have the same peaks."
    plot = _curves(soundness, curves, x, y, column, selected)
    return _curve_figure("lengths-by-sample", "Insert lengths by sample", caption, plot, curves, ("length", "%"))


def sample_figures(soundness: Soundness, selected: str | None = None) -> list[Linked]:
    """All that the samples have."""
    makers = pca_plot, measures_figure, along_genes_figure, lengths_figure
    return [figure for make in makers if (figure := make(soundness, selected))]
