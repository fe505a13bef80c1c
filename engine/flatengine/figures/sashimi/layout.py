"""The plots of an event one above the other, with their heading, transcripts, ruler and legend."""

import textwrap
from dataclasses import replace

import numpy as np
import polars as pl

from flatengine.core.words import counted
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.legend import legend_track
from flatengine.figures.browser.track import CHARACTER, LINE, Track, rules, uprights
from flatengine.figures.description import Boxes, Line, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.sashimi.evidence import Evidence, Style
from flatengine.figures.sashimi.frame import event_frame
from flatengine.figures.sashimi.plot import depth_plot, room_for_arcs
from flatengine.figures.sashimi.shares import ROW, Column, heading_marks, share_track
from flatengine.figures.sashimi.transcripts import chosen_transcripts, transcript_track
from flatengine.figures.scales import signed

_GUTTER = 46  # pixels for the axis of depth
_LEAST_DEPTH, _MOST_DEPTH = 24, 190  # pixels for the depth of one plot
_USUAL_DEPTH = {"sample": 46, "group": 90}
_MAX_NAMED = 12  # replicates of a group, for whose names its plot is made taller
_STRANDS = {"+": ", plus strand", "-": ", minus strand"}
_MAX_OTHERS, _ROOM_FOR_OTHER = 4, 170  # junctions that are not the event's, and the pixels of width for each
_MIN_OTHER = 0.1  # of the reads of the event's busiest junction, that another needs to be drawn


def drawn_junctions(evidence: Evidence, style: Style, width: int) -> pl.DataFrame:
    """The event's and then the busiest others, each with its `index` among the evidence's."""
    rows, is_own = evidence.junctions.with_row_index(), pl.col("form").is_not_null()
    others = rows.filter(~is_own, pl.col("reads") >= _MIN_OTHER * pl.col("reads").filter(is_own).max())
    count = min(_MAX_OTHERS, width // _ROOM_FOR_OTHER) * style.other_junctions
    others = others.sort("reads", descending=True, maintain_order=True).head(count)
    return pl.concat([rows.filter(is_own), others])


def points_text(change: float) -> str:
    """A change in PSI, in percentage points."""
    return signed(100 * change, 0)


def change_text(evidence: Evidence) -> str:
    event, (control, treated) = evidence.event, evidence.design.contrast
    shares = f"PSI {event[f'psi_{control}']:.0%} in {control} and {event[f'psi_{treated}']:.0%} in {treated}"
    change = f"{shares}: {points_text(event['delta_psi'])} points"
    if event["q_value"] is None:
        return f"{change}, not tested for want of replicates"
    q_value = f"q = {event['q_value']:.2g}" if event["q_value"] >= 1e-30 else "q < 1e-30"
    return f"{change} (95% interval {points_text(event['delta_low'])} to {points_text(event['delta_high'])}), {q_value}"


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, int(width / (0.92 * CHARACTER)), break_on_hyphens=False)


def _heading(evidence: Evidence, column: Column, width: int) -> Track:
    lines = _wrapped(change_text(evidence), width)
    height = LINE * (len(lines) + 2) + 2
    marks: list[Mark] = [Texts(0, 7 + LINE * row, [line], Ink.TEXT, "right") for row, line in enumerate(lines)]
    unit = Texts(0, height - 7, [f"Depth per million {evidence.read_noun}s"], Ink.MUTED, "right")
    return Track("heading", height, [*marks, unit, *heading_marks(column, height)])


def _ruler(evidence: Evidence, junctions: pl.DataFrame, frame: Frame) -> Track:
    """Its numbers are the bases of exons next to the event's introns. It is dashed where it is shortened."""
    view, own = evidence.view, junctions.drop_nulls("form")
    sites = np.unique(np.concatenate([own["start"] - 1, own["end"] + 1]))
    sites = np.append(sites[[0, -1]], sites[1:-1])  # the outermost are printed first
    corners = frame.x(np.concatenate([[view.start - 0.5], frame.edges, [view.end + 0.5]]))
    marks: list[Mark] = [
        rules(corners[::2], corners[1::2], 4, Ink.MUTED),
        uprights(frame.x(sites), 4, 9, Ink.MUTED),
        Texts(frame.x(sites), 16, [f" {site:,} " for site in sites], Ink.MUTED),
    ]
    for ends in corners[1:-1].reshape(-1, 2):
        marks.append(Line(ends, [4.5, 4.5], Ink.GREY, dashed=True, width=1))
    return Track("ruler", 25, marks)


def _legend(evidence: Evidence, junctions: pl.DataFrame, frame: Frame, width: int) -> Track:
    inks = {pile.group: pile.ink for pile in evidence.piles}
    marks: list[Mark] = [Boxes([], [], [], [], ink, group[:40]) for group, ink in inks.items()]
    marks.append(Line([], [], Ink.TEXT, "Group's PSI"))
    if junctions["form"].has_nulls():
        marks.append(Line([], [], Ink.GREY, "Other junction"))
    if (junctions["class"] != "known").any():
        marks.append(Line([], [], Ink.MUTED, "Unannotated junction", dashed=True))
    legend = legend_track([Track("", 0, marks)], width)
    locus, strand = evidence.locus, _STRANDS.get(evidence.event["strand"], "")
    notes = [f"Shaded: {locus}, {counted(locus.end - locus.start + 1, 'base')}{strand}."]
    notes.append(
        f"Arcs count {evidence.read_noun}s"
        + "; the included form's are above" * ("included" in junctions["form"])
        + "."
    )
    notes += ["A dashed ruler is shortened."] * bool(len(frame.edges))
    if hidden := len(evidence.junctions) - len(junctions):
        notes.append(f"Not drawn: {counted(hidden, 'other junction')}.")
    lines = _wrapped(" ".join(notes), width)
    rows = legend.height + 6 + LINE * np.arange(len(lines))
    return Track(
        "legend", legend.height + LINE * len(lines), [*legend.fixed, Texts(0, rows, lines, Ink.MUTED, "right")]
    )


def _rounded_up(depth: float) -> float:
    """To two digits."""
    step = 10 ** (np.floor(np.log10(depth or 1)) - 1)
    return float(np.ceil(depth / step) * step)


def _beside(plot: Track, shares: Track) -> Track:
    marks = [*plot.marks, *shares.marks]
    return replace(plot, marks=marks, probe=lambda x, y: shares.probe(x, y) or plot.probe(x, y))


def _column(evidence: Evidence, width: int, named: int) -> Column:
    """`named` is the length of the longest name that stands before its dot."""
    axis = float(np.clip(0.13 * width, 64, 130))
    names = min(CHARACTER * (named + 1), 0.22 * width) if named else 0
    titles = min(CHARACTER * max(len(pile.name + pile.count) for pile in evidence.piles), 0.27 * width)
    whole = width - 18
    return Column(whole - max(axis + names, titles), whole - axis, whole)


def lay_out(evidence: Evidence, style: Style, width: int, height: int | None, fills: bool = False) -> list[Track]:
    """In pixels. It is higher than `height` if that has no room for the plots, and lower unless it `fills` it."""
    junctions, transcripts = drawn_junctions(evidence, style, width), chosen_transcripts(evidence, style.transcripts)
    piles, largest = evidence.piles, max(len(pile.shares) for pile in evidence.piles)
    is_pooled = any(pile.is_group for pile in piles)
    named = max(map(len, evidence.design.samples)) if is_pooled and largest <= _MAX_NAMED else 0
    column = _column(evidence, width, named)
    frame = event_frame(evidence, junctions, transcripts, _GUTTER, int(column.left) - 18, style.shorten)
    heading = _heading(evidence, column, width)
    genes = [transcript_track(evidence, transcripts, frame, column.left, width)] if len(transcripts) else []
    ends = [_ruler(evidence, junctions, frame), _legend(evidence, junctions, frame, width)]
    arcs = room_for_arcs(junctions)
    each = arcs + _USUAL_DEPTH["group" if is_pooled else "sample"]
    if height is not None:
        each = (height - sum(track.height for track in (heading, *genes, *ends))) // len(piles)
        each = each if fills else min(each, arcs + _MOST_DEPTH)
    each = max(each, arcs + _LEAST_DEPTH, (LINE + 10 + ROW * largest) * bool(named))
    plots, deepest = [], max(pile.depth.max() for pile in piles)
    for pile in piles:
        own = junctions.with_columns(reads=pile.reads[junctions["index"].to_numpy()])
        plot = depth_plot(
            evidence, pile, own, frame, each, _rounded_up(deepest if style.same_scale else pile.depth.max())
        )
        plots.append(_beside(plot, share_track(evidence, pile, column, each)))
    left, right = frame.sides(evidence.locus.start, evidence.locus.end)
    banded = [
        replace(track, marks=[Boxes(left, max(right, left + 2), 0, track.height, Ink.FAINT), *track.marks])
        for track in (*plots, *genes)
    ]
    return [heading, *banded, *ends]
