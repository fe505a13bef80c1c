"""The volcano and MA plots of a change in expression."""

import numpy as np
import polars as pl

from flatengine.comparison.expression.changes import Changes
from flatengine.comparison.significance import FALSE_DISCOVERY_RATE, IS_CHANGED
from flatengine.figures.comparison.linked import Linked, shortened, spots
from flatengine.figures.description import Axis, Figure, Line, Mark, Plot, Points, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Logarithmic

LABEL = pl.coalesce("gene_name", "id").alias("label")
_CHANGE = pl.col("log2_fold_change")
_LABELLED = 12  # of the surest changes
_GRID = (500, 300)  # cells of a plot, in each of which one point of a kind is enough
_MIN_P_VALUE = 1e-300  # smaller ones come out as zero
_NUMBERS = ("id", "gene_name", "mean_count", "log2_fold_change", "p_value", "q_value")


def _change_axis(changes: Changes, rows: pl.DataFrame) -> Axis:
    reach = 1.15 * float(np.abs(rows["log2_fold_change"].to_numpy()).max(initial=1))
    return Axis(f"log₂ fold change, {changes.design.contrast}", -reach, reach)


def _thinned(frame: Plot, rows: pl.DataFrame) -> pl.DataFrame:
    placed = zip(frame.placed(rows["x"], rows["y"]), (frame.x, frame.y), _GRID, strict=True)
    across, up = (np.rint(values / np.diff(axis.limits) * cells) for values, axis, cells in placed)
    return rows.filter(pl.Series(across * 1e6 + up).is_first_distinct())


def _scatter(changes: Changes, rows: pl.DataFrame, frame: Plot, selected: str | None) -> Plot:
    """`rows` have `x` and `y`, and come surest first."""
    marks: list[Mark] = list(frame.marks)
    kinds = (
        ("Not significant" if changes.is_tested else "Not tested", ~IS_CHANGED, Ink.GREY, 4),
        ("Down", IS_CHANGED & (_CHANGE < 0), Ink.BLUE, 5),
        ("Up", IS_CHANGED & (_CHANGE > 0), Ink.RED, 5),
    )
    for label, condition, ink, size in kinds:
        if len(own := rows.filter(condition)):
            drawn, size = _thinned(frame, own), size + 2 * (len(rows) < 300)
            marks.append(Points(drawn["x"], drawn["y"], ink, f"{label} ({len(own):,})", size=size))
    chosen = rows.filter(pl.col("id") == selected) if selected is not None else rows.clear()
    named = pl.concat([chosen, rows.filter(IS_CHANGED | (not changes.is_tested)).head(_LABELLED)])
    if len(chosen):
        marks.append(Points(chosen["x"], chosen["y"], Ink.TEXT, size=13))
        marks.append(Points(chosen["x"], chosen["y"], Ink.ORANGE, size=9))
    low, high = frame.y.limits
    labels = [shortened(each) for each in named.select(LABEL).to_series()]
    marks.append(Texts(named["x"], named["y"] + 0.012 * (high - low), labels, anchor="above"))
    return Plot(frame.x, frame.y, marks)


def _linked(name: str, title: str, caption: str, plot: Plot, rows: pl.DataFrame) -> Linked:
    figure = Figure(name, title, caption, [plot], rows.select(_NUMBERS), aspect=0.65)
    return Linked(figure, spots(rows["id"], rows["x"], rows["y"]))


def _colours(changes: Changes) -> str:
    if not changes.is_tested:
        return "None could be tested; the clearest changes are named."
    return f"Those in colour have a q-value of at most {FALSE_DISCOVERY_RATE}, and the surest are named."


def volcano_plot(changes: Changes, selected: str | None = None) -> Linked | None:
    """None where there are no p-values. The row whose `id` is `selected` is marked."""
    if not changes.is_tested:
        return None
    rows = changes.rows.drop_nulls("p_value").with_columns(x=_CHANGE, y=-pl.col("p_value").clip(_MIN_P_VALUE).log10())
    x, y = _change_axis(changes, rows), Axis("−log₁₀ p-value", 0, 1.12 * rows["y"].to_numpy().max(initial=2))
    marks = [Line([0, 0], [y.low, y.high], Ink.SILVER, width=1)]
    if len(called := rows.filter(IS_CHANGED)):
        least, label = called["y"].to_numpy().min(), f"q = {FALSE_DISCOVERY_RATE}"
        marks.append(Line([x.low, x.high], [least, least], Ink.MUTED, label, dashed=True, width=1))
    caption = f"Each {changes.abundances.noun}'s change, and the evidence for it. {_colours(changes)}"
    return _linked("volcano-plot", "Volcano plot", caption, _scatter(changes, rows, Plot(x, y, marks), selected), rows)


def ma_plot(changes: Changes, selected: str | None = None) -> Linked:
    rows = changes.rows.filter(_CHANGE.is_not_null(), pl.col("mean_count") > 0).with_columns(x="mean_count", y=_CHANGE)
    means = rows["x"].to_numpy()
    x = Axis("Mean of the normalised counts", means.min(initial=1) / 1.5, 2.5 * means.max(initial=10), Logarithmic())
    frame = Plot(x, _change_axis(changes, rows), [Line([x.low, x.high], [0, 0], Ink.MUTED, width=1)])
    caption = (
        f"Each {changes.abundances.noun}'s change against its abundance. The cloud should lie on zero, and widen to "
        f"the left, where counts are noisy. {_colours(changes)}"
    )
    return _linked("ma-plot", "MA plot", caption, _scatter(changes, rows, frame, selected), rows)
