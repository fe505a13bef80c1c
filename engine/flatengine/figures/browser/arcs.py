"""An arc for each junction, with its reads. Arcs hang below the depth, where they hide nothing."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.core.words import counted
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.track import LINE, Pointed, Track, words
from flatengine.figures.description import Line, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.genome.locus import Locus

_MAX_ARCS = 300
_MIN_WIDTH = 3  # pixels; a narrower arc would be a smudge
_ANGLES = np.linspace(0, np.pi, 41)
_STRANDS = {
    "+": ("Junction (+)", Ink.RED, "{:,}→"),
    "-": ("Junction (−)", Ink.BLUE, "←{:,}"),
    ".": ("Junction, strand unknown", Ink.MUTED, "{:,}"),
}


def _are_wide(junctions: pl.DataFrame, frame: Frame) -> NDArray[np.bool_]:
    lefts, rights = frame.sides(junctions["start"], junctions["end"])
    return rights - lefts >= _MIN_WIDTH


def are_legible(junctions: pl.DataFrame, frame: Frame) -> bool:
    """From far out only the longest introns would have arcs, as if there were no others."""
    near = junctions.filter(frame.drawn.overlaps)
    return bool(len(near) and _are_wide(near, frame).mean() >= 0.5)


def arc_track(junctions: pl.DataFrame, frame: Frame, height: int) -> Track:
    """A junction that spans others hangs lower."""
    # An arc that only passes through, with neither end near, would say nothing.
    near = junctions.filter(pl.any_horizontal(pl.col("start", "end").is_between(frame.drawn.start, frame.drawn.end)))
    wide = near.filter(_are_wide(near, frame))
    drawn = wide.sort(frame.view.overlaps, "reads", descending=True, maintain_order=True).head(_MAX_ARCS)
    lefts, rights = frame.sides(drawn["start"], drawn["end"])
    levels, seen = nesting_levels(lefts, rights), (lefts < frame.width) & (rights > 0)
    deepest = levels[seen].max(initial=0)
    drops = (height - LINE) * (0.35 + 0.65 * np.minimum(levels / deepest, 1) if deepest else np.full(len(levels), 0.7))
    # An arc whose far end is out of reach levels off, so that its near end still shows where it lands.
    reach = np.minimum((rights - lefts) / 2, frame.width / 3)[:, None]
    across = np.where(np.pi / 2 >= _ANGLES, lefts[:, None] + reach, rights[:, None] - reach) - reach * np.cos(_ANGLES)
    down = np.outer(drops, np.sin(_ANGLES))
    marks: list[Mark] = []
    novel = (pl.col("class") != "known").fill_null(False).alias("novel")
    weight = (pl.col("reads").clip(1).log10() * 1.5).round().clip(0, 4)
    for (strand, dashed, level), group in drawn.with_row_index().group_by("strand", novel, weight, maintain_order=True):
        (name, ink, _), rows = _STRANDS[strand], group["index"].to_numpy()
        marks.append(Line(_joined(across[rows]), _joined(down[rows]), ink, "", dashed, 1 + 0.5 * level))
        if seen[rows].any():  # for the legend
            marks += [Line([], [], ink, name), *[Line([], [], Ink.MUTED, "Not annotated", dashed=True)] * dashed]

    def depth_at(x: FloatArray | float) -> FloatArray:
        inside = np.minimum(x - lefts, rights - x) / reach[:, 0]
        return drops * np.sqrt(1 - (1 - inside.clip(0, 1)) ** 2)

    # A count hangs under the middle of what is in view of its arc, with an arrow where strands must be told apart.
    middles = np.where(seen, (lefts.clip(0, frame.width) + rights.clip(0, frame.width)) / 2, (lefts + rights) / 2)
    mixed = drawn.filter(seen)["strand"].n_unique() > 1
    counts = [(_STRANDS[s][2] if mixed else "{:,}").format(reads) for s, reads in drawn["strand", "reads"].iter_rows()]
    marks.append(Texts(middles, depth_at(middles) + 7, counts, backed=True))

    def probe(x: float, y: float) -> Pointed | None:
        distances = np.where((lefts - 3 <= x) & (x <= rights + 3), abs(depth_at(x) + 3 - y), np.inf)
        if distances.min(initial=np.inf) > 2 * LINE:
            return None
        row = drawn.row(int(distances.argmin()), named=True)
        facts = ", ".join(filter(None, [counted(row["reads"], "read"), row["motif"], row["class"]]))
        return Pointed("junction", f"{Locus(frame.contig, row['start'], row['end'])} ({row['strand']})\n{facts}", row)

    hidden = len(near.filter(frame.view.overlaps)) - int(seen.sum())
    note = words(
        frame.width, height - 7, counted(hidden, "short or rare junction") + " not shown" if hidden else "", "left"
    )
    return Track("junctions", height, marks, [note], probe)


def nesting_levels(lefts: FloatArray, rights: FloatArray) -> FloatArray:
    """0 for a junction that overlaps no narrower one, else one more than the highest of those."""
    levels = np.full(len(lefts), -1.0)
    for number in (rights - lefts).argsort(kind="stable"):
        levels[number] = levels[(lefts < rights[number]) & (rights > lefts[number])].max() + 1
    return levels


def _joined(curves: FloatArray) -> FloatArray:
    return np.column_stack([curves, np.full(len(curves), np.nan)]).ravel()
