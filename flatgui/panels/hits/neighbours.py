"""The selected hit's locus, with its genes and the reads around it."""

from functools import partial
from typing import Any

from flatengine.figures.description import Figure
from flatengine.figures.locus import locus_figure
from flatengine.genome.locus import Locus
from flatengine.project.opening import OpenRun
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import HITS, Verdicts
from flatgui.panels.locus_card import LocusCard, with_room_to_drag
from flatgui.workspace.workspace import Workspace


class NeighboursCard(LocusCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "hits")
        self._selected: tuple[str, Locus] | None = None

    def show_row(self, row: dict[str, Any] | None) -> None:
        """`row` is a hit's or a locus's. The view stays as it is while that stays the same."""
        opened = self.workspace.matching
        if not (row and opened):
            self.say("No locus to show", "Select a row to see its genes and the reads around it.")
            return
        selected = Locus(row["contig"], row["start"], row["end"])
        view = selected.widened(max(90, (selected.end - selected.start) // 2))
        if self.locus and self._selected == (row["reference"], selected):
            view = self.locus
        self._selected = row["reference"], selected
        self.look_at(view, partial(_figure, opened, self.workspace.verdicts, *self._selected))


def _figure(opened: OpenRun[MatchRun], verdicts: Verdicts, reference: str, selected: Locus, view: Locus) -> Figure:
    run = opened.run.stored
    length = run.contigs().filter(reference=reference, contig=view.contig)["length"][0]
    view = view.widened(0, length)
    around = with_room_to_drag(view, length)
    near = verdicts.counted(HITS, run.hits_in(around, reference)).filter(around.overlaps, reference=reference)
    hits = near.select("reference", "contig", "strand", "start", "end", "count", "exact", "probability").collect()
    annotation = opened.annotation if reference == run.genome_reference else None
    transcripts = annotation.region(around.contig, around.start, around.end) if annotation else None
    return locus_figure(hits, transcripts, around, view, selected, length)
