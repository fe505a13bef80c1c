"""One sample's or group's depth with its arcs: the included form's above it, and all others below."""

from typing import NamedTuple

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray
from flatengine.core.words import counted
from flatengine.figures.browser.arcs import nesting_levels
from flatengine.figures.browser.depth import depth_area
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.track import CHARACTER, LINE, Pointed, Track, rules, uprights, words
from flatengine.figures.description import Line, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.sashimi.evidence import Evidence, Pile
from flatengine.genome.locus import Locus

_ALONG = np.linspace(0, 1, 41)
_LABEL_STEPS = np.argsort(abs(_ALONG - 0.5), kind="stable")[:-8]  # along an arc, from its middle outwards
_ABOVE = 9  # pixels over the greatest depth
_FIRST_DROP, _DROP = 11, 12  # pixels from the base line to the first level of arcs, and on to each further one
_MAX_LEVEL = 2
_TEXT_HEIGHT = 11


class _Arc(NamedTuple):
    junction: dict
    x: FloatArray
    y: FloatArray


def _drops(junctions: pl.DataFrame) -> FloatArray:
    """How far each hangs below the base line; 0 for those above it."""
    below, drops = junctions["form"].ne_missing("included").to_numpy(), np.zeros(len(junctions))
    levels = nesting_levels(*(junctions[side].to_numpy()[below] for side in ("start", "end")))
    drops[below] = _FIRST_DROP + _DROP * levels * min(_MAX_LEVEL / max(levels.max(initial=0), 1), 1)
    return drops


def room_for_arcs(junctions: pl.DataFrame) -> int:
    """The pixels of a plot's height that its depth cannot have."""
    return int(_ABOVE + _drops(junctions).max(initial=0) + _TEXT_HEIGHT)


def _labels(arcs: list[_Arc], frame: Frame, height: int) -> list[Mark]:
    """Each lies on its arc, as near to the middle as the earlier ones allow. None is left out."""
    taken, marks = np.empty((0, 3)), list[Mark]()
    for arc in arcs:
        text = f"{arc.junction['reads']:,}"
        half = CHARACTER * len(text) / 2 + 2
        shifts = np.array([0, -1, 1, -2, 2])[:, None] * _TEXT_HEIGHT  # off the arc, where it has no free place
        x = np.tile(arc.x[_LABEL_STEPS], len(shifts)).clip(half, frame.width - half)
        y = (arc.y[_LABEL_STEPS] + shifts).ravel().clip(_TEXT_HEIGHT / 2 + 1, height - _TEXT_HEIGHT / 2 - 1)
        covers = (abs(x - taken[:, :1]) < half + taken[:, 2:]) & (abs(y - taken[:, 1:2]) < _TEXT_HEIGHT)
        best = int(covers.sum(axis=0).argmin())
        taken = np.vstack([taken, [x[best], y[best], half]])
        marks.append(Texts([x[best]], [y[best]], [text], Ink.TEXT if arc.junction["form"] else Ink.MUTED, backed=True))
    return marks


def _stroke(arc: _Arc, ink: Ink, most: int) -> Line:
    reads, is_novel = arc.junction["reads"], arc.junction["class"] not in (None, "known")
    ink = ink if reads and arc.junction["form"] else Ink.GREY
    return Line(arc.x, arc.y, ink, dashed=is_novel, width=0.9 + 2 * reads / most)


def _amount(depth: float) -> str:
    return f"{depth / 1e6:g}M" if depth >= 1e6 else f"{depth / 1000:g}k" if depth >= 1e4 else f"{depth:,g}"


def depth_plot(evidence: Evidence, pile: Pile, junctions: pl.DataFrame, frame: Frame, height: int, top: float) -> Track:
    """`junctions` are those to draw, the event's first, with this pile's `reads`. The axis reaches up to `top`."""
    drops = _drops(junctions) * np.clip(0.6 + (height - room_for_arcs(junctions)) / 110, 1, 1.8)
    view, base = evidence.view, round(height - drops.max() - _TEXT_HEIGHT)
    left, right = frame.sides(view.start, view.end)
    lefts, rights = (side.clip(left, right) for side in frame.sides(evidence.edges[:-1], evidence.edges[1:] - 1))
    heights = base - pile.depth * (base - _ABOVE) / (top or 1)
    marks: list[Mark] = [
        depth_area(lefts, rights, heights, base, pile.ink, ""),
        rules(left - 6, right, base, Ink.GREY),
        rules(left - 6, left - 3, _ABOVE, Ink.GREY),
        uprights(left - 3, _ABOVE, base, Ink.GREY),
        Texts(left - 6, [_ABOVE, base], [_amount(top), "0"], Ink.MUTED, "left"),
    ]
    arcs, bow = [], np.sin(np.pi * _ALONG) ** 0.75
    for junction, drop in zip(junctions.iter_rows(named=True), drops, strict=True):
        first, last = frame.sides(junction["start"], junction["end"])
        if drop:
            y = base + drop * bow
        else:
            exons = evidence.edges.searchsorted([junction["start"] - 1, junction["end"] + 1], "right") - 1
            chord = np.interp(_ALONG, [0, 1], heights[exons.clip(0, len(heights) - 1)])
            y = np.maximum(chord - bow * min(chord[len(chord) // 2] - _ABOVE + 2, 0.3 * base + 4), 2)
        if junction["form"] or junction["reads"]:
            arcs.append(_Arc(junction, first + (last - first) * _ALONG, y))
    most = max(max(arc.junction["reads"] for arc in arcs), 1)
    marks += [*(_stroke(arc, pile.ink, most) for arc in reversed(arcs)), *_labels(arcs, frame, height)]
    if not pile.depth.any():
        marks.append(words(float(left), base - LINE, "No reads here"))

    def probe(x: float, y: float) -> Pointed | None:
        distance, row = min(((np.hypot(a.x - x, a.y - y).min(), a.junction) for a in arcs), key=lambda pair: pair[0])
        if distance > LINE * 0.7:
            return None
        reads = f"{counted(row['reads'], evidence.read_noun)} in {pile.name}"
        facts = filter(None, [row["form"] and f"{row['form']} form", row["motif"], row["class"]])
        return Pointed("junction", f"{Locus(view.contig, row['start'], row['end'])}\n{reads}\n{', '.join(facts)}", row)

    return Track("plot", height, marks, probe=probe)
