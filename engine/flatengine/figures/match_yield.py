"""How many reads matched, how many of them only thanks to their signals, and at what risk."""

from dataclasses import replace

import numpy as np
import polars as pl

from flatengine.figures.description import Axis, Figure, Line, Plot, Texts
from flatengine.figures.marks import Layer, amount_axis, stacked_bars
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Logarithmic, Named
from flatengine.figures.small_rna import best_hits
from flatengine.matcher.summary import Fate, MatchSummary

_MAX_LIBRARIES = 24  # drawn; the numbers have them all
_OUTCOMES = (  # the column of the numbers, which `yield-per-library.tsv` has too; its label; its colour
    ("exact", "Exact matches", Ink.BLUE),
    ("additional", "Non-exact matches", Ink.ORANGE),
    ("repetitive", "Repetitive", Ink.MUTED),
    ("other", "Not matched, set aside or rejected", Ink.GREY),
)
_READS = pl.col("count").cast(pl.Int64)


def yield_figure(summary: MatchSummary, hits: pl.LazyFrame) -> Figure:
    matched = best_hits(hits).group_by(pl.col("library").cast(pl.String))
    counts = matched.agg(exact=_READS.filter("exact").sum(), additional=_READS.filter(~pl.col("exact")).sum())
    libraries = pl.DataFrame(
        [(each.name, sum(each.fates.values()), each.fates.get(Fate.REPETITIVE, 0)) for each in summary.libraries],
        {"library": pl.String, "reads": pl.Int64, "repetitive": pl.Int64},
        orient="row",
    )
    numbers = libraries.join(counts.collect(), "library", "left", maintain_order="left").fill_null(0)
    numbers = numbers.with_columns(other=pl.col("reads") - pl.sum_horizontal("exact", "additional", "repetitive"))
    drawn = numbers.top_k(_MAX_LIBRARIES, by="reads") if len(numbers) > _MAX_LIBRARIES else numbers
    drawn, rows = drawn.reverse(), np.arange(len(drawn))
    layers = [
        Layer(label, [f"{reads:,} {label.lower()}" for reads in drawn[name]], ink, drawn[name])
        for name, label, ink in _OUTCOMES
    ]
    gains = [
        f"+{more:,} ({more / exact:.1%})" if exact else "" for exact, more in drawn["exact", "additional"].iter_rows()
    ]
    marks = [*stacked_bars(rows, layers, lying=True), Texts(drawn["reads"], rows, gains, anchor="right", bold=True)]
    names = tuple(name if len(name) <= 28 else f"{name[:13]}…{name[-14:]}" for name in drawn["library"])
    spare = max(4 - len(drawn), 0) / 2 + 0.5  # so that one library is not one huge bar
    y = Axis("", -spare, len(drawn) - 1 + spare, Named(names=names))
    caption = (
        "Each library's reads. Non-exact matches are those that the called bases alone would have missed; the "
        "figure after each bar is what they add to the exact ones."
    )
    title = "Yield per library" + (f" (the {len(drawn)} largest)" if len(drawn) < len(numbers) else "")
    plots = [Plot(amount_axis("Reads", drawn["reads"] * 1.15), y, marks)]
    return Figure("yield-per-library", title, caption, plots, numbers, aspect=0.3 + 0.02 * len(drawn))


def threshold_figure(summary: MatchSummary, hits: pl.LazyFrame) -> Figure:
    thresholds = np.array(summary.e_values)
    best = best_hits(hits).group_by("e_value", "exact").agg(_READS.sum()).collect()
    steps = thresholds.searchsorted(best["e_value"].to_numpy())
    reads = best["count"].to_numpy()
    exact = best["exact"].to_numpy()
    exact_reads, additional = (
        np.bincount(steps[kind], reads[kind], len(thresholds))[: len(thresholds)].cumsum().astype(int)
        for kind in (exact, ~exact)
    )
    rate = 100 * np.minimum(np.array(summary.chance_reads) / np.maximum(exact_reads + additional, 1), 1)
    numbers = pl.DataFrame(
        {
            "E-value": thresholds,
            "exact matches": exact_reads,
            "additional matches": additional,
            "expected by chance": summary.chance_reads,
            "false discovery rate (%)": rate,
        }
    )
    x = Axis("E-value threshold", thresholds[0], 2 * thresholds[-1], Logarithmic())
    curves = [
        Line(thresholds, exact_reads, Ink.BLUE, "Exact matches", width=2),
        Line(thresholds, additional, Ink.ORANGE, "Non-exact matches", dashed=True, width=2),
    ]
    rates = amount_axis("False discoveries", np.append(rate, 0.1), whole=False, pattern="{}%")
    risk = Line(thresholds, rate, Ink.PURPLE, "False discovery rate, from decoys", width=2)
    plots = [
        Plot(x, amount_axis("Reads", [exact_reads[-1], additional[-1]]), curves, height=2),
        Plot(x, replace(rates, low=-0.05 * rates.high), [risk]),
    ]
    caption = (
        "Reads whose best hit has at most each E-value. Decoy reads, which come from no genome, tell what share of "
        "those matches arose by chance."
    )
    title = "Matches against the E-value"
    return Figure("matches-by-e-value", title, caption, plots, numbers, tracks=True, pointer="E-value")
