"""Depth of reads, with an arc for each junction, above the gene models."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from flatengine.annotation.model import Annotation, exons_of
from flatengine.core.arrays import FloatArray
from flatengine.figures.description import Axis, Figure, Line, Mark, Plot, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.scales import Amounts
from flatengine.figures.tracks import contig_axis, depth, depth_area, gene_track, with_selection
from flatengine.genome.locus import Locus
from flatengine.placer.stored.placement import StoredPlacement

_MAX_ARCS = 300
_FLANK = 40  # bases beside a junction that are taken for exon
_ANGLES = np.linspace(0, np.pi, 49)
_STRANDS = {
    "+": ("Plus strand →", Ink.RED, "{:,}→"),
    "-": ("← Minus strand", Ink.BLUE, "←{:,}"),
    ".": ("Strand unknown", Ink.MUTED, "{:,}"),
}


@dataclass(frozen=True)
class SashimiData:
    """What there is around a locus. Positions are 1-based and inclusive."""

    locus: Locus
    depths: FloatArray  # of each base
    junctions: pl.DataFrame  # rows of the junction table, with the `reads` to show
    transcripts: pl.DataFrame | None  # None without an annotation

    @classmethod
    def of(
        cls,
        run: StoredPlacement,
        junctions: pl.DataFrame,
        annotation: Annotation | None,
        locus: Locus,
        sample: str | None,
    ) -> "SashimiData":
        """Of the `junctions`, those are kept that have reads of the sample."""
        region = run.region(locus.contig, locus.start, locus.end, sample)
        depths = depth(region.edges[:-1], region.edges[1:] - 1, region.depth, locus)
        transcripts = annotation.region(locus.contig, locus.start, locus.end) if annotation else None
        return cls(
            locus, depths, junctions.filter(locus.overlaps).join(region.junctions, ["start", "end"]), transcripts
        )


def sashimi_figure(
    around: SashimiData, view: Locus, selected: Locus | None, shorten: bool, contig_length: int
) -> Figure:
    # An arc that only passes through, with neither end near, would say nothing.
    ends_near = pl.any_horizontal(pl.col("start", "end").is_between(around.locus.start, around.locus.end))
    depths, junctions = around.depths, around.junctions.filter(ends_near).sort("reads", descending=True)
    top = float(depths[view.start - around.locus.start : view.end - around.locus.start + 1].max(initial=1))
    x = contig_axis(view, _exons(around, top) if shorten else None)
    marks = [depth_area(depths, around.locus, x, Ink.GREY, "Depth of reads")]
    arcs = _arc_marks(junctions.head(_MAX_ARCS), x, top)
    plots = [Plot(x, Axis("Reads", -0.75 * top, 1.08 * top, Amounts(whole=True)), [*marks, *arcs], height=3)]
    if around.transcripts is not None:
        plots.append(gene_track(around.transcripts, x, 0.9))
    plots = with_selection(plots, selected) if selected else plots
    caption = (
        "Grey is the depth of placed reads. Each arc is a junction, labelled with its reads; a dashed one is not in "
        "the annotation. Rejected junctions are left out."
    )
    title = f"{view}" + (", introns shortened" if shorten else "")
    title += f", the {_MAX_ARCS} best supported junctions" if len(junctions) > _MAX_ARCS else ""
    numbers = junctions.filter(view.overlaps).sort("start", "end")
    return Figure("sashimi", title, caption, plots, numbers, tracks=True, reach=(0.5, contig_length + 0.5), aspect=0.5)


def _exons(around: SashimiData, top: float) -> pl.DataFrame:
    """What is not shortened: annotated exons, the ends of junctions, depth of reads, and all that no intron spans."""
    locus, starts, ends = around.locus, around.junctions["start"].to_numpy(), around.junctions["end"].to_numpy()
    spanned = depth(starts, ends, 1, locus) > 0
    kept = depth(np.append(starts - _FLANK, ends + 1), np.append(starts - 1, ends + _FLANK), 1, locus) > 0
    if (transcripts := around.transcripts) is not None:
        exons = exons_of(transcripts)
        spanned |= depth(transcripts["start"], transcripts["end"], 1, locus) > 0
        kept |= depth(exons["start"], exons["end"], 1, locus) > 0
    kept |= ~spanned | (around.depths > max(0.25 * top, 4))
    first, past = (np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2) + locus.start).T
    # Beyond what was fetched, nothing is known to be an intron.
    return pl.DataFrame({"start": [locus.start, *first, locus.end], "end": [locus.start, *past - 1, locus.end]})


def _levels(starts: FloatArray, ends: FloatArray) -> FloatArray:
    """0 for a junction that overlaps no narrower one, else one more than the highest of those."""
    levels = np.full(len(starts), -1.0)
    for number in (ends - starts).argsort(kind="stable"):
        levels[number] = levels[(starts < ends[number]) & (ends > starts[number])].max() + 1
    return levels


def _arc_marks(junctions: pl.DataFrame, x: Axis, top: float) -> list[Mark]:
    """Arcs hang below the depth, where they hide nothing; a junction that spans others hangs lower."""
    starts, ends = junctions["start"].to_numpy() - 0.5, junctions["end"].to_numpy() + 0.5
    levels, in_view = _levels(starts, ends), (starts < x.high) & (ends > x.low)
    deepest = levels[in_view].max(initial=0)
    drops = -top * (0.18 + 0.36 * np.minimum(levels / deepest, 1) if deepest else np.full(len(levels), 0.35))
    lefts, rights = x.scale.transform(starts), x.scale.transform(ends)
    across = x.scale.values(lefts[:, None] + np.outer(rights - lefts, 1 - np.cos(_ANGLES)) / 2)
    down = np.outer(drops, np.sin(_ANGLES))
    marks: list[Mark] = []
    novel = (pl.col("class") != "known").fill_null(False).alias("novel")
    weight = (pl.col("reads").log10() * 1.5).round().clip(0, 4)
    for (strand, dashed, level), group in junctions.with_row_index().group_by(
        "strand", novel, weight, maintain_order=True
    ):
        (name, ink, _), rows = _STRANDS[strand], group["index"].to_numpy()
        label = (name + ", not annotated" * dashed) * bool(in_view[rows].any())
        marks.append(Line(_joined(across[rows]), _joined(down[rows]), ink, label, dashed, 1 + 0.5 * level))
    # A count hangs under the middle of what is in view of its arc, with an arrow where strands must be told apart.
    middles = np.where(in_view, (lefts.clip(*x.limits) + rights.clip(*x.limits)) / 2, (lefts + rights) / 2)
    heights = drops * np.sqrt(1 - ((2 * middles - lefts - rights) / (rights - lefts)).clip(-1, 1) ** 2) - 0.02 * top
    mixed = junctions.filter(in_view)["strand"].n_unique() > 1
    counts = [
        (_STRANDS[s][2] if mixed else "{:,}").format(reads) for s, reads in junctions["strand", "reads"].iter_rows()
    ]
    return [*marks, Texts(x.scale.values(middles), heights, counts, anchor="below", backed=True)]


def _joined(curves: FloatArray) -> FloatArray:
    return np.column_stack([curves, np.full(len(curves), np.nan)]).ravel()
