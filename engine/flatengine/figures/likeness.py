"""How like the reference long reads are, and how much of each is aligned."""

import numpy as np
import polars as pl

from flatengine.figures.description import Axis, Boxes, Figure, Plot
from flatengine.figures.marks import amount_axis, rules
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Linear
from flatengine.figures.small_rna import best_hits
from flatengine.matcher.stored.likeness import LOW_ALIGNED_SHARE, LOW_IDENTITY

_STEPS = 200  # bars from 0 to 100%
_MEASURES = {"identity": ("Identity", LOW_IDENTITY), "aligned_share": ("Share of the read aligned", LOW_ALIGNED_SHARE)}


def likeness_figure(hits: pl.LazyFrame) -> Figure:
    steps = [(pl.col(name) * _STEPS + 1e-4).floor().clip(0, _STEPS - 1).cast(pl.Int32) for name in _MEASURES]
    best = best_hits(hits.select("read_id", "exact", "count", *_MEASURES)).drop_nulls()
    counts = best.group_by(steps).agg(pl.col("count").cast(pl.Int64).sum()).collect()
    lefts, width = np.arange(_STEPS) * 100 / _STEPS, 100 / _STEPS
    numbers, plots = {"from (%)": lefts}, []
    for name, (title, low) in _MEASURES.items():
        reads = numbers[f"reads by {name}"] = np.bincount(counts[name], counts["count"], _STEPS).astype(np.int64)
        x = Axis(title, lefts[reads > 0].min(initial=100 * low) - 2, 100, Linear(pattern="{}%"))
        y = amount_axis("Reads", reads)
        marks = Boxes(lefts, lefts + width, 0, reads, Ink.BLUE), rules(100 * low, y, "Below it, a hit counts as poor")
        plots.append(Plot(x, y, marks))
    caption = (
        "Each read at its best hit. Reads of the reference's own strain lie at the right of both plots. Many to the "
        "left of a dashed line mean another strain or species, or reads that match only in part."
    )
    title = "Identity and aligned share"
    return Figure("identity", title, caption, plots, pl.DataFrame(numbers), 2, pointer="from (%)", aspect=0.45)
