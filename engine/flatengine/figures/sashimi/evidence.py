"""What there is to draw of an event, and the choices of how to draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from flatengine.comparison.design import Design
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.errors import FlatError
from flatengine.figures.palette import Ink
from flatengine.genome.locus import Locus

Stacking = Literal["auto", "samples", "groups"]
STACKINGS: tuple[Stacking, ...] = ("auto", "samples", "groups")
OF_EVENT, ALL, NONE = "event", "all", "none"  # the choices of transcripts, beside naming them
MILLIMETRES = (80, 1000)  # the least and most of a figure's width; a narrower one has no room for its labels


@dataclass(frozen=True)
class Style:
    tracks: Stacking = "auto"  # "auto" gives each sample a plot if they are few, and else each group
    transcripts: tuple[str, ...] = (OF_EVENT,)
    width: float = 180  # millimetres on paper: two columns of a journal
    height: float | None = None  # by default, what the plots need
    shorten: bool = True  # long introns
    same_scale: bool = True  # of depth, in all plots
    other_junctions: bool = True

    def __post_init__(self) -> None:
        if self.tracks not in STACKINGS:
            raise FlatError(f"The tracks are one of {', '.join(STACKINGS)}, and not {self.tracks!r}.")
        least, most = MILLIMETRES
        for side, size, low in (("width", self.width, least), ("height", self.height, 1)):
            if (side == "width" or size is not None) and not (isinstance(size, int | float) and low <= size <= most):
                raise FlatError(f"A figure's {side} is from {low} to {most:,} millimetres, and not {size!r}.")


def style_of(tracks: Any, transcripts: str | Sequence[str] | None, width: Any, height: Any) -> Style:
    """From a user's options, of which those that are None keep their defaults."""
    names = (transcripts,) if isinstance(transcripts, str) else tuple(map(str, transcripts or ())) or None
    given: dict[str, Any] = {"tracks": tracks, "transcripts": names, "width": width, "height": height}
    return Style(**{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True, eq=False)
class Pile:
    """The reads of one sample, or of a group's samples pooled."""

    name: str
    group: str
    ink: Ink
    placed: int  # reads or pairs in the whole genome
    depth: FloatArray  # by bin, per million of those
    reads: IntArray  # across each of the evidence's `junctions`
    shares: pl.DataFrame  # of its samples, as from `SplicingChanges.samples_of`

    @property
    def is_group(self) -> bool:
        return self.shares["sample"].to_list() != [self.name]

    @property
    def count(self) -> str:
        """What follows its name."""
        return f" (n = {len(self.shares)})" * self.is_group


@dataclass(frozen=True, eq=False)
class Evidence:
    event: dict[str, Any]  # its row of the table
    design: Design
    view: Locus
    edges: IntArray  # bin i reaches from edges[i] up to, but not to, edges[i + 1]
    # The called ones within the view, as `DRAWN_JUNCTIONS`. Their `form` is null unless they are the event's.
    junctions: pl.DataFrame
    piles: Sequence[Pile]
    transcripts: pl.DataFrame  # those with an exon in view, as `Annotation.region` gives them
    read_noun: str

    @property
    def title(self) -> str:
        event = self.event
        return f"{event['gene_name'] or event['gene'] or self.locus}: {event['event']}"

    @property
    def locus(self) -> Locus:
        """In which the two forms differ."""
        return Locus(*(self.event[name] for name in ("contig", "start", "end")))
