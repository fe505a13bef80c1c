"""Where reads differ from the reference. A flow that was merely miscalled is faint beside a difference that is sure."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from flatengine.core.arrays import expand_ranges
from flatengine.core.bases import CODES
from flatengine.core.ragged import Ragged
from flatengine.core.words import counted
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.reference import BASES
from flatengine.figures.browser.rows import shown_ends
from flatengine.figures.browser.scene import Options
from flatengine.figures.description import Boxes, Glyphs, Mark, Texts
from flatengine.figures.palette import BASE_INKS, Ink

_FAINT = 0.35
_MISCALL = "Faint: a flow miscall"
_MIN_MISCALL_WIDTH = 0.5  # pixels for a base; further out, miscalls would hide everything else
_position, _length = pl.col("position"), pl.col("length")


@dataclass(frozen=True)
class Pen:
    frame: Frame
    height: int  # of a read
    letters: bool

    def label(self, words: str, edits: pl.DataFrame) -> str:
        """The legend names only what is in view."""
        return words * bool(edits["position"].is_between(self.frame.low, self.frame.high).any())


def difference_marks(edits: pl.DataFrame, pen: Pen, options: Options) -> list[Mark]:
    """`edits` have the `y` and the `start` of their reads."""
    marks = _unaligned_ends(edits.filter(pl.col("kind").is_in(["clip", "tail"])), pen, options)
    drawn = pen.frame.drawn
    edits = edits.filter(_position <= drawn.end, _position + _length >= drawn.start)
    with_miscalls = options.miscalls and pen.frame.base_width >= _MIN_MISCALL_WIDTH
    for is_miscall in (True, False):
        own, opacity = edits.filter(miscall=is_miscall), _FAINT if is_miscall else 1
        if is_miscall and not with_miscalls:  # a deletion must not leave a hole
            gaps = own.filter(kind="deletion")
            y = gaps["y"].to_numpy()
            sides = pen.frame.sides(gaps["position"], gaps["position"] + gaps["length"] - 1)
            marks.append(Boxes(*sides, y, y + pen.height, Ink.SILVER, opacity=float(pen.frame.base_width >= 1)))
            continue
        marks += _bases(own.filter(kind="mismatch"), pen, opacity)
        marks += _deletions(own.filter(kind="deletion"), pen, opacity)
        marks += _insertions(own.filter(kind="insertion"), pen, opacity)
        if is_miscall:
            marks.append(Boxes([], [], [], [], Ink.PURPLE, pen.label(_MISCALL, own), opacity=_FAINT))
    return marks


def _bases(edits: pl.DataFrame, pen: Pen, opacity: float) -> list[Mark]:
    """Each base of each edit, from its `position` on, in its own colour."""
    bases, frame = Ragged.from_strings(edits["bases"]), pen.frame
    positions = expand_ranges(edits["position"].to_numpy(), bases.lengths)
    tops, codes = edits["y"].to_numpy().repeat(bases.lengths), CODES[bases.values]
    seen, marks = (positions > frame.low) & (positions < frame.high), list[Mark]()
    for code, base in enumerate(BASES):
        own, ink = codes == code, BASE_INKS[base]
        label, y = base * bool(seen[own].any()), tops[own]
        # Far out a mismatch is wider than its base, and would outshout the reads at full strength.
        shade = opacity * (0.55 if frame.base_width < 0.3 else 1)
        marks.append(Boxes(*frame.sides(positions[own], positions[own]), y, y + pen.height, ink, label, opacity=shade))
        if pen.letters:
            own &= frame.is_whole(positions)
            lettering = ink.lettering if opacity == 1 else Ink.TEXT
            marks.append(
                Glyphs(frame.x(positions[own]), tops[own] + pen.height / 2, base, lettering, bold=opacity == 1)
            )
    return marks


def _deletions(edits: pl.DataFrame, pen: Pen, opacity: float) -> list[Mark]:
    left, right = pen.frame.sides(edits["position"], edits["position"] + edits["length"] - 1)
    y, thickness = edits["y"].to_numpy(), 2 if pen.height > 5 else 1
    middle, label = y + (pen.height - thickness + 1) // 2, pen.label("Deletion", edits) * (opacity == 1)
    marks: list[Mark] = [
        Boxes(left, right, y, y + pen.height, Ink.PAPER),
        Boxes(left, right, middle, middle + thickness, Ink.TEXT, label, opacity=opacity),
    ]
    if pen.letters:
        lengths = [str(length) * (length > 2) for length in edits["length"]]
        marks.append(Texts((left + right) / 2, y + pen.height / 2, lengths, backed=True, room=(right - left, np.inf)))
    return marks


def _insertions(edits: pl.DataFrame, pen: Pen, opacity: float) -> list[Mark]:
    """An I between two bases, which holds the number of inserted bases where that is more than one."""
    x, y, height = pen.frame.x(edits["position"].to_numpy() - 0.5), edits["y"].to_numpy(), pen.height
    half, label = 1 if pen.frame.base_width >= 1 else 0.5, pen.label("Insertion", edits) * (opacity == 1)
    opacity = max(opacity, 0.45) if pen.letters else opacity
    marks: list[Mark] = [
        Boxes(x - half, x + half, y + pen.letters * 2, y + height - pen.letters * 2, Ink.PURPLE, label, opacity=opacity)
    ]
    if pen.letters:
        marks += [Boxes(x - 3, x + 3, top, top + 2, Ink.PURPLE, opacity=opacity) for top in (y, y + height - 2)]
        if opacity == 1 and (long := edits["length"].to_numpy() > 1).any():
            lengths = [*map(str, edits["length"].filter(long))]
            halves = 1 + 3.5 * np.array([*map(len, lengths)])
            marks.append(Boxes(x[long] - halves, x[long] + halves, y[long], y[long] + height, Ink.PURPLE))
            marks.append(Texts(x[long], y[long] + height / 2, lengths, Ink.PURPLE.lettering))
    return marks


def _unaligned_ends(edits: pl.DataFrame, pen: Pen, options: Options) -> list[Mark]:
    """Tails, and clips if they are wanted, lie where they would if the alignment went on, underlined in orange."""
    is_left = _position == pl.col("start")
    caps = edits.filter(~shown_ends(options))
    x, y = pen.frame.x(caps["position"].to_numpy() - 0.5), caps["y"].to_numpy()
    width = 3 if pen.frame.base_width >= 1 else 1
    x = x - width * caps.select(is_left).to_series().to_numpy()
    marks: list[Mark] = [Boxes(x, x + width, y, y + pen.height, Ink.ORANGE, pen.label("Clipped", caps))]
    whole = edits.filter(shown_ends(options)).with_columns(position=_position - _length * is_left)
    marks += _bases(whole, pen, _FAINT)
    for kind, ink, words in (("clip", Ink.ORANGE, "Clipped"), ("tail", Ink.PURPLE, "Untemplated tail")):
        own = whole.filter(kind=kind)
        sides, bottom = pen.frame.sides(own["position"], own["position"] + own["length"] - 1), own["y"] + pen.height
        marks.append(Boxes(*sides, bottom - min(2, pen.height - 1), bottom, ink, pen.label(words, own)))
    return marks


def edit_words(edit: dict[str, Any]) -> str:
    bases, at, length = edit["bases"] or "", f"{edit['position']:,}", counted(edit["length"], "base")
    bases = bases if len(bases) <= 40 else f"{bases[:20]}…{bases[-20:]}"
    text = {
        "mismatch": f"{bases} at {at}",
        "insertion": f"{bases} inserted before {at}",
        "deletion": f"{length} deleted from {at} on",
        "intron": f"An intron of {length} from {at} on",
        "clip": f"{length} clipped: {bases}",
        "tail": f"An untemplated tail, along the plus strand: {bases}",
    }[edit["kind"]]
    return text + " (a flow miscall explains it)" * edit["miscall"]
