"""One gene's or small RNA's count in each sample, so that a change can be seen to rest on all of them."""

import numpy as np
import polars as pl

from flatengine.comparison.expression.changes import Changes
from flatengine.figures.comparison.expression import LABEL
from flatengine.figures.comparison.linked import Linked, shortened, spots
from flatengine.figures.description import Axis, Figure, Line, Mark, Plot, Points, Texts
from flatengine.figures.marks import amount_axis
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Named

_MAX_NAMED = 24  # samples


def replicates_plot(changes: Changes, selected: str | None, inks: dict[str, Ink]) -> Linked | None:
    """Of the row whose `id` is `selected`. Its spots are samples."""
    if (row := changes.rows.filter(pl.col("id").eq_missing(selected))).is_empty():
        return None
    design, counts = changes.design, changes.normalised(row["row"].to_numpy())[0]
    offsets = [np.linspace(-0.3, 0.3, len(design.members(group)) + 2)[1:-1] for group in design.contrast]
    rows = pl.DataFrame({"sample": design.samples, "group": design.groups, "normalised_count": counts.round(3)})
    across, y, marks = (
        design.is_treated + np.concatenate(offsets),
        amount_axis("Normalised count", counts),
        list[Mark](),
    )
    for place, group in enumerate(design.contrast):
        own = design.is_treated == bool(place)
        marks.append(Line([place - 0.34, place + 0.34], [counts[own].mean()] * 2, Ink.MUTED, "Mean"))
        marks.append(Points(across[own], counts[own], inks[group], size=10 if len(rows) <= _MAX_NAMED else 5))
    if len(rows) <= _MAX_NAMED:
        marks.append(Texts(across, counts + 0.02 * y.high, [*map(shortened, design.samples)], Ink.MUTED, "above"))
    x = Axis("", -0.55, 1.55, Named(names=tuple(shortened(group, 30) for group in design.contrast)))
    plot, title = Plot(x, Axis(y.label, -0.03 * y.high, y.high, y.scale), marks), row.select(LABEL).item()
    caption = "Each sample's count, divided by its depth against the other samples'."
    figure = Figure("counts-by-sample", f"{shortened(title, 50)} in each sample", caption, [plot], rows)
    return Linked(figure, spots(rows["sample"], across, counts))
