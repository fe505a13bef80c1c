"""What placing learnt from a run: the lengths of its introns and of its inserts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from flatengine.figures.description import SYMBOLS, Axis, Figure, Line, Mark, Plot, Points
from flatengine.figures.marks import amount_axis, rules
from flatengine.figures.palette import SERIES_INKS, Ink
from flatengine.figures.scales import Linear, Logarithmic
from flatengine.placer.stored.placement import StoredPlacement
from flatengine.placer.summary import SampleSummary

_SHORTEST, _CLOSE_UP = 10, 500  # bases


def intron_figure(run: StoredPlacement) -> Figure:
    model, observed, origin = run.intron_lengths(), run.observed_intron_lengths(), run.summary.intron_origin
    lengths, counts = observed["length"].to_numpy(), observed["count"].to_numpy()
    longest = max(1.5 * lengths.max(initial=0), 10 * model.cutoff)
    # Bins widen with the length, as long introns are sparse; with many introns the short lengths stand alone.
    bins = int(np.clip(4 * np.sqrt(counts.sum()), 40, 1_200))
    edges = np.unique(np.geomspace(_SHORTEST, longest, bins).astype(int))
    introns, middles = np.histogram(lengths, edges, weights=counts)[0], (edges[:-1] + edges[1:] - 1) // 2
    shares, fitted = introns / np.diff(edges) / max(counts.sum(), 1), model.probabilities(middles)
    numbers = pl.DataFrame(
        {
            "length": middles,
            "from": edges[:-1],
            "to": edges[1:] - 1,
            "introns": introns,
            "observed share per base": shares,
            "fitted probability": fitted,
        }
    )
    seen, head = introns > 0, np.unique(np.geomspace(1, model.cutoff - 1, 700).astype(int))
    tail = np.geomspace(model.cutoff, longest, 60).round()
    marks: list[Mark] = [
        Points(middles[seen], shares[seen], Ink.SKY, "Observed", size=6 if bins < 200 else 3.5),
        Line(head, model.probabilities(head), Ink.RED, "Smoothed curve"),
        Line(tail, model.probabilities(tail), Ink.TEXT, "Geometric tail", dashed=True),
    ]
    peak = max(shares.max(), model.probabilities(head).max())
    y = Axis(
        "Probability of each length",
        max(min(fitted[-1], shares[seen].min(initial=1) / 3), 1e-10),
        3 * peak,
        Logarithmic(),
    )
    changeover = rules(model.cutoff, y, f"Changeover at {model.cutoff:,} bp", Ink.GREY)
    plots = [
        Plot(Axis("Intron length (bp)", _SHORTEST, longest, Logarithmic()), y, [changeover, *marks], "All lengths"),
        Plot(Axis("Intron length (bp)", 0, _CLOSE_UP), amount_axis("", peak, False), marks, f"1 to {_CLOSE_UP} bp"),
    ]
    caption = f"How probable each intron length is, from {origin}. A placement that needs an unlikely intron loses."
    return Figure("intron-lengths", "Intron lengths", caption, plots, numbers, 2, pointer="length", aspect=0.45)


def insert_figure(samples: Sequence[SampleSummary]) -> Figure | None:
    """None where no sample has pairs."""
    sizes = {sample.name: sample.insert_size for sample in samples if sample.insert_size}
    if not sizes:
        return None
    lengths = np.arange(1, int(max(size.mean + 4.5 * size.deviation for size in sizes.values())) + 10)
    columns: dict[str, ArrayLike] = {"insert size": lengths}
    marks: list[Mark] = []
    for number, (name, size) in enumerate(sizes.items()):
        pairs = np.array([size.observed.get(length, 0) for length in lengths.tolist()])
        shares = 100 * pairs / max(sum(size.observed.values()), 1)
        fitted = 100 * size.density(lengths)
        columns |= {f"{name}, pairs": pairs, f"{name}, observed (%)": shares, f"{name}, fitted (%)": fitted}
        if number < len(SERIES_INKS):
            ink, label = SERIES_INKS[number], f"{name}: {size.mean:.0f} ± {size.deviation:.0f} bp"
            marks.append(Points(lengths[pairs > 0], shares[pairs > 0], ink, label, SYMBOLS[number % 4], 4))
            marks.append(Line(lengths, fitted, ink))
    numbers = pl.DataFrame(columns)
    y = amount_axis("Share of pairs", numbers.select(pl.col(r"^.*\(%\)$")).to_numpy(), False, "{}%")
    plots = [Plot(Axis("Insert size (bp)", 0, lengths[-1], Linear(whole=True)), y, marks)]
    caption = "Points are uniquely placed pairs, less the outliers by quartiles; the curve is their fitted shape."
    if len(sizes) > len(SERIES_INKS):
        caption += f" The first {len(SERIES_INKS)} samples are drawn; the numbers have them all."
    return Figure("insert-sizes", "Insert sizes", caption, plots, numbers, pointer="insert size", aspect=0.5)
