"""The hits around a locus: their depth on each strand, the sequences themselves, and the genes."""

import numpy as np
import polars as pl

from flatengine.core.words import counted
from flatengine.figures.description import Axis, Boxes, Figure, Line, Mark, Plot, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Linear
from flatengine.figures.tracks import contig_axis, depth, depth_area, gene_track, pack_rows, with_selection
from flatengine.genome.locus import Locus

# The UEA sRNA Workbench's size classes and hues.
_SIZES = (("20–21 nt", 20, 21, Ink.RED), ("22–23 nt", 22, 23, Ink.GREEN), ("24–25 nt", 24, 25, Ink.BLUE))
_OTHER_SIZES = "Other lengths"
_INKS = {label: ink for label, _, _, ink in _SIZES} | {_OTHER_SIZES: Ink.GREY}
_ROWS = 7
_MAX_SPANS = 400


def locus_figure(
    hits: pl.DataFrame,
    transcripts: pl.DataFrame | None,
    around: Locus,
    view: Locus,
    selected: Locus,
    contig_length: int,
) -> Figure:
    """`hits` are those in `around`, which includes `view`."""
    length = pl.col("end") - pl.col("start") + 1
    size = pl.coalesce(
        *(pl.when(length.is_between(low, high)).then(pl.lit(label)) for label, low, high, _ in _SIZES),
        pl.lit(_OTHER_SIZES),
    )
    spans = hits.group_by("contig", "start", "end", "strand").agg(
        reads=pl.col("count").sum(),
        non_exact_reads=pl.col("count").filter(~pl.col("exact")).sum(),
        share_of_reads=(pl.col("count") * pl.col("probability")).sum(),
    )
    spans = spans.with_columns(length=length, size=size).sort("start", "end", "strand")
    x = contig_axis(view)
    plots = [_depth_track(spans, x, around, view), _read_track(spans, x, view, selected)]
    if transcripts is not None:
        plots.append(gene_track(transcripts, x, 0.8))
    plots = with_selection(plots, selected)
    caption = (
        "Depth of reads, with the plus strand above the line and the minus strand below; a read with several loci is "
        "shared between them. Beneath, each distinct span with its direction and its number of reads."
    )
    numbers = spans.filter(view.overlaps).drop("size")
    return Figure("locus", str(view), caption, plots, numbers, tracks=True, reach=(0.5, contig_length + 0.5))


def _depth_track(spans: pl.DataFrame, x: Axis, around: Locus, view: Locus) -> Plot:
    marks: list[Mark] = []
    peaks = []
    for strand, sign in (("+", 1), ("-", -1)):
        total = np.zeros(around.end - around.start + 1)
        for label, ink in _INKS.items():
            if len(part := spans.filter(strand=strand, size=label)):
                total = total + depth(part["start"], part["end"], part["share_of_reads"], around)
                marks.insert(0, depth_area(sign * total, around, x, ink))  # behind the layers below it
        peaks.append(total[view.start - around.start : view.end - around.start + 1].max(initial=0))
    min_height = max(0.3 * max(peaks), 0.5)
    y = Axis(
        "Depth", -1.1 * max(peaks[1], min_height), 1.1 * max(peaks[0], min_height), Linear(whole=True, mirrored=True)
    )
    marks.append(Texts(x.low, [0.55 * y.high, 0.55 * y.low], ["+ strand", "− strand"], Ink.MUTED, "right"))
    marks.append(Line([around.start - 0.5, around.end + 0.5], 0, Ink.GREY, width=1))
    return Plot(x, y, marks, height=1.2)


def _read_track(spans: pl.DataFrame, x: Axis, view: Locus, selected: Locus) -> Plot:
    is_selected = (pl.col("start") == selected.start) & (pl.col("end") == selected.end)
    drawn = spans.sort(is_selected, view.overlaps, "reads", descending=True, maintain_order=True).head(_MAX_SPANS)
    gap = 0.002 * (x.high - x.low) + 0.5
    drawn = drawn.with_columns(y=-pack_rows(drawn["start"] - gap, drawn["end"] + gap, _ROWS)).filter(pl.col("y") <= 0)
    marks: list[Mark] = []
    for label, ink in _INKS.items():
        if len(part := drawn.filter(size=label)):
            seen = label if len(part.filter(view.overlaps)) else ""
            marks.append(Boxes(part["start"] - 0.5, part["end"] + 0.5, part["y"] - 0.43, part["y"] + 0.43, ink, seen))
            texts = [f"{n:,} →" if strand == "+" else f"← {n:,}" for strand, n in part["strand", "reads"].iter_rows()]
            left, right = (part[edge].to_numpy().clip(x.low, x.high) for edge in ("start", "end"))
            marks.append(Texts((left + right) / 2, part["y"], texts, ink.lettering, room=(right - left + 1, 1.2)))
    if hidden := len(spans.filter(view.overlaps)) - len(drawn.filter(view.overlaps)):
        marks.append(Texts(x.high, -_ROWS, [f"{counted(hidden, 'rarer span')} not shown"], Ink.MUTED, "left"))
    return Plot(x, Axis("Reads", -_ROWS - 0.5, 0.6, shown=False), marks, height=1.6)
