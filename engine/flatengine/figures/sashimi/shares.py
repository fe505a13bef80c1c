"""Beside each plot: its name, and each of its samples' share of the included form as a dot."""

from typing import NamedTuple

import numpy as np

from flatengine.figures.browser.track import CHARACTER, LINE, Pointed, Track, uprights
from flatengine.figures.comparison.linked import shortened
from flatengine.figures.description import Mark, Points, Texts
from flatengine.figures.palette import Ink
from flatengine.figures.sashimi.evidence import Evidence, Pile

ROW = 12  # pixels for a replicate that is named
_GOLDEN = 0.618  # steps of this share of a range spread any number of dots evenly


class Column(NamedTuple):
    """In pixels. Names begin at `left`, and the axis runs from `zero` to `whole`."""

    left: float
    zero: float
    whole: float

    def x(self, shares: np.ndarray | float) -> np.ndarray:
        return self.zero + np.asarray(shares) * (self.whole - self.zero)


def heading_marks(column: Column, bottom: int) -> list[Mark]:
    ticks = np.array([0, 1, 0.5])
    return [
        Texts(column.x(0.5), bottom - 7 - LINE, ["Included (PSI)"], Ink.MUTED),
        Texts(column.x(ticks), bottom - 7, ["0", "100%", "50"], Ink.MUTED),
    ]


def share_track(evidence: Evidence, pile: Pile, column: Column, height: int) -> Track:
    """A group's replicates each have a row with their name, where there is room."""
    shares, letters = pile.shares, int((column.whole + 10 - column.left) / CHARACTER)
    is_group, rows = pile.is_group, np.arange(len(shares))
    title = shortened(pile.name, max(letters - len(pile.count), 5)) + pile.count
    top = LINE + 6 if is_group else max(height / 2 - LINE, LINE + 1)
    bottom = height - 6 if is_group else top + 16
    is_named = is_group and column.zero > column.left + 30 and len(shares) * ROW <= bottom - top
    y = top + (bottom - top) * ((rows + 0.5) / len(rows) if is_named else (0.5 + rows * _GOLDEN) % 1 * 0.8 + 0.1)
    psi = shares["psi"].to_numpy()
    x, known = column.x(psi), ~np.isnan(psi)
    marks: list[Mark] = [
        uprights(column.x(np.array([0, 0.5, 1])), top, bottom, Ink.SILVER),
        Texts(column.left - 6, top - 9, [title], Ink.TEXT, "right", bold=True),
        uprights(column.x(evidence.event[f"psi_{pile.group}"]), top, bottom, Ink.TEXT, width=2),
        Points(x[known], y[known], pile.ink, size=8 if len(rows) <= 20 else 4),
    ]
    if is_named:
        names = [shortened(name, round((column.zero - column.left) / CHARACTER) - 1) for name in shares["sample"]]
        marks.append(Texts(column.left - 6, y, names, Ink.MUTED, "right"))
    if not is_group and known[0]:
        marks.append(Texts(x, bottom + 7, [f"{psi[0]:.0%}"], Ink.MUTED))
    if is_named or not is_group:
        marks.append(Texts(column.x(0.5), y[~known], ["no reads"] * int((~known).sum()), Ink.MUTED, backed=True))

    def probe(across: float, down: float) -> Pointed | None:
        distances = np.where(known, np.hypot(x - across, y - down), np.inf)
        if distances.min() > LINE:
            return None
        row = shares.row(int(distances.argmin()), named=True)
        counts = f"{row['included']:,.1f} fragments of the included form, and {row['excluded']:,.1f} of the excluded"
        return Pointed("sample", f"{row['sample']}: {row['psi']:.0%}\n{counts}", row)

    return Track("shares", height, marks, probe=probe)
