"""The surest changes in expression, sample by sample."""

import numpy as np
import polars as pl

from flatengine.comparison.expression.changes import Changes
from flatengine.comparison.significance import IS_CHANGED
from flatengine.comparison.soundness.likeness import stabilised
from flatengine.core.arrays import FloatArray
from flatengine.figures.comparison.expression import LABEL
from flatengine.figures.comparison.linked import Linked, shortened, spots
from flatengine.figures.description import Axis, Boxes, Figure, Mark, Plot, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Named

ROWS = 30
_SHADES = 8  # to either side of the mean
_NAMED_LETTERS = 100  # of all samples' names together, that fit below the columns


def _cells(values: FloatArray, columns: FloatArray, reach: float) -> list[Mark]:
    """`values` are by row, from the bottom, and sample. The darkest shade is from `reach` on."""
    shades, marks = np.rint(np.clip(values / reach, -1, 1) * _SHADES), list[Mark]()
    gap = 0.03 * (len(columns) <= 40)
    for shade in (*range(-_SHADES, 0), *range(1, _SHADES + 1)):
        rows, samples = np.nonzero(shades == shade)
        times = f"{2 ** (abs(shade) / _SHADES * reach):.2g} times {'above' if shade > 0 else 'below'}"
        label = {_SHADES: f"{times} or more", _SHADES // 2: times}.get(abs(shade), "")
        edges = columns[samples] - 0.5 + gap, columns[samples] + 0.5 - gap, rows - 0.47, rows + 0.47
        if len(rows) or label:
            marks.append(Boxes(*edges, Ink.RED if shade > 0 else Ink.BLUE, label, opacity=abs(shade) / _SHADES))
    return marks


def heat_map(changes: Changes, selected: str | None = None, count: int = ROWS) -> Linked | None:
    """Of the first rows of the table that changed, or that have reads if none did. A `selected` row is added."""
    design, ranked = changes.design, changes.rows.drop_nulls("log2_fold_change")
    called = ranked.filter(IS_CHANGED)
    rows = (called if len(called) else ranked).head(count)
    if selected is not None and selected not in rows["id"]:
        rows = pl.concat([rows, ranked.filter(id=selected)])
    if rows.is_empty():
        return None
    rows = rows.sort("log2_fold_change", "id")
    values = stabilised(changes.normalised(rows["row"].to_numpy())) / np.log(2)
    middles = [values[:, side].mean(axis=1) for side in (design.is_treated, ~design.is_treated)]
    values -= np.mean(middles, axis=0)[:, None]
    reach = float(np.clip(np.ceil(np.quantile(np.abs(values), 0.95)), 1, 6))
    columns, top = np.arange(len(design.samples), dtype=np.float64), len(rows) - 0.5
    marks, band = _cells(values, columns, reach), 0.03 * max(len(rows), 10)
    for group in design.contrast:
        own = columns[np.array(design.groups) == group]
        marks.append(Boxes(own[0] - 0.45, own[-1] + 0.45, top + 0.3 * band, top + 0.55 * band, Ink.MUTED))
        marks.append(Texts([own.mean()], [top + 0.6 * band], [shortened(group, 30)], anchor="above", bold=True))
    if selected in (ids := rows["id"].to_list()):
        row = ids.index(selected)
        marks.append(Boxes(-0.5, columns[-1] + 0.5, row - 0.5, row + 0.5, Ink.TEXT, hollow=True))
    letters = _NAMED_LETTERS // len(columns)
    names = tuple(shortened(name, letters) for name in design.samples) if letters >= 7 else ()
    x = Axis("" if names else f"{len(columns)} samples", -0.55, columns[-1] + 0.55, Named(names=names))
    label = pl.when(LABEL.is_unique()).then(LABEL).otherwise(pl.format("{} {}", LABEL, "id"))
    labels = tuple(shortened(each, 26) for each in rows.select(label).to_series())
    y = Axis("", -0.55, top + 2.4 * band, Named(names=labels))
    nouns, shown = changes.abundances.nouns, min(len(called), count)
    which = f"The {shown} surest of {len(called):,} changed {nouns}" if shown < len(called) else f"The changed {nouns}"
    if not changes.is_tested:
        which = f"No change could be tested; these {nouns} differ most clearly"
    elif called.is_empty():
        which = f"No change is significant; these {nouns} come closest"
    caption = (
        f"{which}. Each cell is a sample's normalised count against the middle of the two groups; small counts are "
        "drawn towards it."
    )
    cells = pl.DataFrame({f"{name} log2": own for name, own in zip(design.samples, values.round(3).T, strict=True)})
    numbers = rows.select("id", "gene_name").hstack(cells).reverse()
    figure = Figure("heat-map", "Heat map", caption, [Plot(x, y, marks)], numbers, aspect=0.25 + 0.02 * len(rows))
    return Linked(figure, spots(rows["id"], None, np.arange(len(rows))))
