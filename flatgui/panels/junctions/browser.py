"""The browser around the selected junction, or at its two ends."""

from typing import Any

import polars as pl

from flatengine.genome.locus import Locus
from flatengine.runs.browsing import both_ends
from flatengine.runs.kind import Kind
from flatgui.panels.browser.card import BrowserCard
from flatgui.panels.junctions.rows import JunctionRows
from flatgui.workspace.workspace import Workspace

_NEIGHBOURS = 4  # junctions on either side that the first view takes in


class JunctionBrowser(BrowserCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, Kind.PLACE)
        self._wide: Locus | None = None  # to return to from the two ends

    @property
    def wide_view(self) -> Locus | None:
        return self._wide if self.focus.ends else self.locus

    def show_junction(
        self, reviewed: JunctionRows, row: dict[str, Any] | None, view: Locus | None, gene: str, ends: bool
    ) -> None:
        """Without a `view`, the present one stays if it holds the selected `row`, or was chosen for it."""
        selected = Locus(row["contig"], row["start"], row["end"]) if row else None
        is_same = bool(self.locus) and selected == self.focus.selected
        wide = view or self.wide_view
        if selected and not (view or (wide and (is_same or wide.holds(selected)))):
            wide = _framed(reviewed, selected)
        self._wide = wide
        self.show_run(reviewed.run)
        if ends and selected:
            stays = is_same and self.focus.ends
            self.look_at(None if stays else both_ends(selected, self.width()), selected, gene=gene, ends=True)
        elif wide and not ends:
            stays = wide == self.locus and not self.focus.ends
            self.look_at(None if stays else wide, selected, sort_at=self.focus.sort_at if stays else None, gene=gene)
        else:
            self.say("No junction selected", "Select one in the table, or search for a gene or a locus.")


def _framed(reviewed: JunctionRows, selected: Locus) -> Locus:
    """The junction with those that seem to be of the same transcript."""
    reach = max(1_500, 4 * (selected.end - selected.start))
    near = reviewed.junctions.filter(selected.widened(reach).overlaps)
    itself = near.filter(start=selected.start, end=selected.end).select("strand", "gene")
    near = near.join(itself, ["strand", "gene"], "semi", nulls_equal=True).filter("accepted")
    near = near.sort((pl.col("start").cast(int) - selected.start).abs()).head(2 * _NEIGHBOURS + 1)
    span = Locus(selected.contig, min([selected.start, *near["start"]]), max([selected.end, *near["end"]]))
    return span.widened(250 + (span.end - span.start) // 25)
