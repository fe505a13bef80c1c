"""The selected hit's locus, with its genes and the reads around it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import polars as pl

from flatengine.figures.description import Figure
from flatengine.figures.locus import locus_figure
from flatengine.genome.locus import Locus
from flatengine.matcher.stored.folder import StoredMatch
from flatengine.project.opening import OpenRun
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import HITS, Verdicts
from flatgui.panels.hits.groupings import rejections
from flatgui.panels.locus_card import LocusCard, with_room_to_drag
from flatgui.workspace.workspace import Workspace


@dataclass(frozen=True, eq=False)
class _CountedHits:
    """The places of the hits that count, kept in memory so that the next locus is found at once."""

    run: StoredMatch
    marks: Verdicts

    @cached_property
    def rows(self) -> pl.DataFrame:
        names = pl.col("reference", "contig", "strand").cast(pl.Categorical)
        return (
            self.marks.counted(HITS, self.run.hits())
            .select(names, "start", "end", "count", "exact", "probability")
            .collect()
        )

    def holds(self, run: StoredMatch, marks: Verdicts) -> bool:
        return run is self.run and (marks is self.marks or rejections(marks)[0].equals(rejections(self.marks)[0]))


class NeighboursCard(LocusCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "hits")
        self._counted: _CountedHits | None = None
        self._place: tuple[str, Locus] | None = None

    def show_row(self, row: dict[str, Any] | None) -> None:
        """`row` is a hit's or a locus's. The view stays as it is while that stays the same."""
        opened = self.workspace.matching
        if not (row and opened):
            self.say("No locus to show", "Select a row to see its genes and the reads around it.")
            return
        selected = Locus(row["contig"], row["start"], row["end"])
        view = selected.widened(max(90, (selected.end - selected.start) // 2))
        if self.locus and self._place == (row["reference"], selected):
            view = self.locus
        self._place = row["reference"], selected
        if not (self._counted and self._counted.holds(opened.run.stored, self.workspace.marks)):
            self._counted = _CountedHits(opened.run.stored, self.workspace.marks)
        self.look_at(view, partial(_figure, opened, self._counted, *self._place))


def _figure(opened: OpenRun[MatchRun], counted: _CountedHits, reference: str, selected: Locus, view: Locus) -> Figure:
    run = opened.run.stored
    length = run.contigs().filter(reference=reference, contig=view.contig)["length"][0]
    view = view.widened(0, length)
    around = with_room_to_drag(view, length)
    near = counted.rows.filter(pl.col("start") <= around.end, pl.col("end") >= around.start)
    hits = near.cast({pl.Categorical: pl.String}).filter(reference=reference, contig=view.contig)
    annotation = opened.annotation if reference == run.genome_reference else None
    transcripts = annotation.region(around.contig, around.start, around.end) if annotation else None
    return locus_figure(hits, transcripts, around, view, selected, length)
