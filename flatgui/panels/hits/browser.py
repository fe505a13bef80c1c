"""The browser around the selected hit or locus."""

from typing import Any

from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.panels.browser.card import BrowserCard
from flatgui.workspace.workspace import Workspace

_MIN_MARGIN = 40  # bases on either side, with which a small RNA still has letters
_MIN_SHARE = 1 / 40  # of the view, that a hit must take for the view to stay


class HitBrowser(BrowserCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, Kind.MATCH)
        self._sought = Target()
        self._holds_view = False  # for the next row, which a search or a click selects
        self._shown: object = None

    def seek(self, target: Target, view: Locus | None = None) -> None:
        """Frame the target's locus, or else a `view`, whichever row is then selected."""
        self._sought, self._holds_view = target, bool(view or target.locus)
        if target.read and not view:  # it may have been clicked here
            self._holds_view = bool(self.locus and target.locus)
        elif view := view or target.view:
            self.look_at(view, gene=target.gene_id)

    def show_row(self, row: dict[str, Any] | None) -> None:
        """`row` is a hit's or a locus's."""
        if not row:
            if not (self._sought.locus and self.locus):
                self.say("No locus to show", "Select a row to see its genes and the reads around it.")
            return
        selected, view = Locus(row["contig"], row["start"], row["end"]), self.locus
        shown = row["reference"], selected, row.get("read_id")
        if self._holds_view and self._sought.locus and not self._sought.locus.meets(selected):
            return  # the table has yet to follow the search
        length = selected.end - selected.start + 1
        fits = view and view.holds(selected) and length >= _MIN_SHARE * (view.end - view.start)
        is_here = view and view.contig == selected.contig and self.reference in (None, row["reference"])
        stays = is_here and (self._holds_view or fits or shown == self._shown)
        self._holds_view, self._shown = False, shown
        self.look_at(
            None if stays else selected.widened(max(_MIN_MARGIN, length // 10)),
            selected,
            row["reference"],
            self.focus.sort_at if stays else None,
            read_id=row.get("read_id"),
            gene=self._sought.gene_id or row.get("gene_name") or "",
        )
