"""Reads in rows, with IGV's signs: grey, pointing along their strand, and coloured where they differ."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.arrays import ByteArray, IntArray, expand_ranges
from flatengine.core.words import counted
from flatengine.figures.browser.depth import SIZE_INKS
from flatengine.figures.browser.differences import Pen, difference_marks, edit_words
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.reference import BASES
from flatengine.figures.browser.rows import Group
from flatengine.figures.browser.scene import Options, Scene
from flatengine.figures.browser.track import LINE, Pointed, Track, rules, words
from flatengine.figures.description import Boxes, Glyphs, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.genome.locus import Locus
from flatengine.matcher.stored.edits import edit_table
from flatengine.tracks.view import DRAWN_READS, SIZE_RANGES

# The least probability of its locus for each shade of a read, that shade's opacity, and its words. As in IGV, a read
# that may as well lie elsewhere is hollow.
_SHADES = ((0.9, 1.0, ""), (0.51, 0.5, "Less sure of its locus"), (0.0, 0.0, "As likely elsewhere"))
_MIN_POINTED = 12  # pixels of a read that gets a pointed end
_SIGN_WIDTH = 8  # pixels
_kind = pl.col("kind")


def row_pitch(scene: Scene, frame: Frame, options: Options) -> int:
    if options.rows == "thin":
        return 3
    return LINE if frame.has_letters or scene.has_small_rnas else 9 if frame.base_width > 0.5 else 6


def read_track(
    groups: Sequence[Group], scene: Scene, frame: Frame, options: Options, reference: tuple[IntArray, ByteArray]
) -> Track:
    """`reference` has the positions and codes of the bases that are drawn."""
    pitch, top, parts, fixed = row_pitch(scene, frame, options), 3, [], list[Mark]()
    in_view = (pl.col("right") > 0) & (pl.col("left") < frame.width)
    for group in groups:
        seen = group.reads.filter(in_view)
        if group.title and len(seen):
            title = f"{group.title}: {counted(int(seen['count'].sum()), 'read')} drawn"
            fixed += [rules(0, frame.width, top + 1, Ink.FAINT), words(0, top + 10, title, ink=Ink.TEXT, bold=True)]
            top += LINE + 5
        lines = int(seen["line"].to_numpy().max(initial=-1)) + 1
        placed = group.reads.filter(pl.col("line").is_between(0, lines - 1))
        parts.append(placed.with_columns(y=top + pitch * pl.col("line")))
        top += pitch * lines
        if hidden := int(seen.filter(line=-1)["count"].sum()):
            fixed.append(words(0, top + 8, f"No room for {counted(hidden, 'more read')}"))
            top += LINE + 2
    reads = pl.concat(parts)
    pen = Pen(frame, pitch - 1 - (pitch == 9), frame.has_letters and pitch == LINE)
    marks = _read_marks(reads, scene, pen, options, reference)
    fixed += _strand_signs(reads, pen)

    def probe(x: float, y: float) -> Pointed | None:
        found = reads.filter(
            pl.col("y").is_between(y - pitch, y, "right"), pl.col("left") - 3 <= x, pl.col("right") + 3 >= x
        )
        if found.is_empty():
            return None
        row = found.select(DRAWN_READS.names()).row(-1, named=True) | {"contig": frame.contig}
        return Pointed("read", _description(row, *frame.positions([x - 3, x + 3])), row)

    return Track("reads", top + 4, marks, fixed, probe)


def aligned_blocks(reads: pl.DataFrame, edits: pl.DataFrame) -> pl.DataFrame:
    """The `row` of a read, and the `start` and `end` of each of its stretches between deletions and introns."""
    gaps, spans = edits.filter(_kind.is_in(["deletion", "intron"])), reads.select("start", "end").with_row_index("row")
    starts = pl.concat([spans.select("row", "start"), gaps.select("row", start=pl.col("position") + pl.col("length"))])
    ends = pl.concat([gaps.select("row", end=pl.col("position") - 1), spans.select("row", "end")])
    blocks = starts.sort("row", "start").with_columns(ends.sort("row", "end")["end"])
    return blocks.filter(pl.col("start") <= pl.col("end"))


def _looks(reads: pl.DataFrame, scene: Scene, pen: Pen) -> Iterator[tuple[pl.Series, Ink, float, str]]:
    """Which reads have each colour and opacity. Among letters, colours are kept for the differences."""
    length = reads["end"] - reads["start"] + 1
    sizes = [length.is_between(*size) for size in SIZE_RANGES] if scene.has_small_rnas and not pen.letters else []
    plain, above = ~reduce(or_, sizes, length < 0), np.inf
    for least, opacity, label in _SHADES:
        shade, above = reads["probability"].is_between(least, above, "left"), least
        yield shade & plain, Ink.SILVER, opacity, label
        yield from ((shade & size, ink, 0.6 * opacity, "") for size, ink in zip(sizes, SIZE_INKS, strict=False))


def _read_marks(
    reads: pl.DataFrame, scene: Scene, pen: Pen, options: Options, reference: tuple[IntArray, ByteArray]
) -> list[Mark]:
    frame, height, y = pen.frame, pen.height, reads["y"].to_numpy()
    edits = edit_table(reads["edits"])
    edits = edits.hstack(reads.select("y", "start")[edits["row"]])
    blocks = aligned_blocks(reads, edits)
    rows = blocks["row"].to_numpy()
    (lefts, rights), ends = frame.sides(blocks["start"], blocks["end"]), frame.sides(reads["start"], reads["end"])
    seen = (ends[1] > 0) & (ends[0] < frame.width)
    marks = _links(reads, edits, pen)
    pointed = (ends[1] - ends[0] >= _MIN_POINTED) & (height > 3)
    for own, ink, opacity, label in _looks(reads, scene, pen):
        if (mask := own.to_numpy()).any():
            label, tops = label * bool(seen[mask].any()), y[rows[mask[rows]]]
            sides, outline = (lefts[mask[rows]], rights[mask[rows]]), Ink.GREY if ink is Ink.SILVER else ink
            marks.append(
                Boxes(*sides, tops, tops + height, ink, label, opacity=opacity)
                if opacity
                else Boxes(*sides, tops, tops + height - 1, outline, label, hollow=True)
            )
            for strand, glyph, x in (("+", "▶", ends[1]), ("-", "◀", ends[0])):
                tips = mask & pointed & (reads["strand"] == strand).to_numpy()
                marks.append(Glyphs(x[tips], y[tips] + height / 2, glyph, ink, opacity or 0.8, size=height))
    if pen.letters and options.all_bases:
        marks += _agreeing_letters(blocks, edits, y, pen, *reference)
    marks += difference_marks(edits, pen, options)
    if height > LINE - 2:
        several = reads.filter(pl.col("count") > 1)
        counts = [f"×{count:,}" for count in several["count"]]
        marks.append(Texts(several["right"] + 2, several["y"] + height / 2, counts, Ink.MUTED, "right"))
    chosen = reads.filter("selected")
    around = chosen["left"] - 1, chosen["right"], chosen["y"] - 1, chosen["y"] + height
    return [*marks, Boxes(*around, Ink.TEXT, "Selected" * len(chosen), hollow=True)]


def _strand_signs(reads: pl.DataFrame, pen: Pen) -> list[Mark]:
    """From near, a read's pointed end is mostly out of view; an arrow at that edge then tells its strand."""
    if not pen.letters:
        return []
    marks: list[Mark] = []
    for strand, arrow, edge, inwards in (("+", "›", pen.frame.width, -1), ("-", "‹", 0, 1)):
        y = reads.filter(pl.col("left") < edge, pl.col("right") > edge, strand=strand)["y"].to_numpy()
        left, right = sorted((edge, edge + inwards * _SIGN_WIDTH))
        marks.append(Boxes(left, right, y, y + pen.height, Ink.GREY))
        marks.append(Glyphs(np.full(len(y), (left + right) / 2), y + pen.height / 2, arrow, Ink.TEXT, size=7))
    return marks


def _links(reads: pl.DataFrame, edits: pl.DataFrame, pen: Pen) -> list[Mark]:
    """Thin lines across introns, and to a mate."""
    frame, middle = pen.frame, pen.height // 2
    gaps = reads.group_by("unit").agg(pl.first("y"), start=pl.min("end") + 1, end=pl.max("start") - 1)
    gaps = gaps.filter(pl.col("start") <= pl.col("end"))
    introns = edits.filter(kind="intron").select("y", start="position", end=pl.col("position") + pl.col("length") - 1)
    marks: list[Mark] = []
    for lines, ink, label in ((gaps, Ink.GREY, "To its mate"), (introns, Ink.SKY, "Intron")):
        seen = len(lines.filter(pl.col("start") <= frame.high, pl.col("end") >= frame.low)) > 0
        marks.append(
            rules(*frame.sides(lines["start"], lines["end"]), lines["y"].to_numpy() + middle, ink, label * seen)
        )
    return marks


def _agreeing_letters(
    blocks: pl.DataFrame, edits: pl.DataFrame, y: IntArray, pen: Pen, positions: IntArray, codes: ByteArray
) -> list[Mark]:
    firsts, pasts = positions.searchsorted(blocks["start"]), positions.searchsorted(blocks["end"], "right")
    slots, rows = expand_ranges(firsts, pasts - firsts), blocks["row"].to_numpy().repeat(pasts - firsts)
    differing = edits.filter(kind="mismatch")
    agrees = ~np.isin(
        y[rows] << 32 | positions[slots], differing["y"].to_numpy() << 32 | differing["position"].to_numpy()
    )
    x, middles, codes = pen.frame.x(positions)[slots[agrees]], y[rows[agrees]] + pen.height / 2, codes[slots[agrees]]
    return [Glyphs(x[codes == code], middles[codes == code], base, Ink.MUTED, 0.8) for code, base in enumerate(BASES)]


def _description(read: dict[str, Any], low: float, high: float) -> str:
    """With the edits that lie between two positions."""
    whose = f"{read['count']:,} identical reads" if read["count"] > 1 else read["sample"]
    lines = [
        whose + (f", mate {read['mate']}" if read["mate"] else ""),
        f"{Locus(read['contig'], read['start'], read['end'])} ({read['strand']})",
        f"Probability of this locus: {read['probability']:.3g}",
    ]
    if read["mate_contig"]:
        lines.append(f"Its mate: {Locus(read['mate_contig'], read['mate_start'], read['mate_end'])}")
    for edit in read["edits"]:
        first, length = edit["position"] - 0.5, edit["length"] * (edit["kind"] != "insertion")
        first -= length * (edit["kind"] in ("clip", "tail") and edit["position"] == read["start"])
        if first <= high and first + length >= low:
            lines.append(edit_words(edit))
    return "\n".join(lines[:10])
