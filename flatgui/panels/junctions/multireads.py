"""The pairs that have several plausible loci, in the order of review, and the selected one's candidates."""

from typing import Any

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from flatengine.runs.placement.multiread_review import derived_columns, multiread_list
from flatengine.runs.placement.run import PlaceRun
from flatengine.verdicts import PLACEMENTS, Verdict
from flatgui.panels.junctions.candidates import CandidatesCard
from flatgui.panels.junctions.columns import MULTIREAD_COLUMNS
from flatgui.widgets.basic import Button, row, tooltip
from flatgui.widgets.cards import split
from flatgui.widgets.table.columns import Filter
from flatgui.widgets.table.results import ResultTable
from flatgui.workspace.workspace import Workspace

_MOVED = Filter("Moved", pl.col("old_contig").is_not_null())
_BOTH_PLACES, _IN_THEIR_STEAD = {"old_start", "start"}, {"gene_name", "other_gene_name", "reasons"}  # columns
_VERDICT_TIPS = {
    Verdict.ACCEPTED: "Count the pair here alone, and go on (A)",
    Verdict.REJECTED: "Move the pair there, to its other locus, and go on (R)",
}


class MultireadPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.table = ResultTable(workspace, MULTIREAD_COLUMNS, "distinct multireads", PLACEMENTS)
        self.candidates = CandidatesCard(workspace)
        self._run: PlaceRun | None = None
        self._stale = False
        self._sought: pl.Expr | None = None
        self._deriver = workspace.latest()
        self.only_moved = False
        tip = "The multireads that FlatGUI moved from the other aligner's place, with both places"
        self.moved_button = Button("", lambda: self.show_moved(True), "link", tip=tip)
        self.table.tools.insertWidget(self.table.tools.indexOf(self.table.filter_button), self.moved_button)
        self.moved_button.hide()
        self.table.review_bar.remark = ", besides ties"
        for verdict, tip in _VERDICT_TIPS.items():
            self.table.review_bar.buttons[verdict].setToolTip(tooltip(tip))
        self.table.current_changed.connect(self._show_pair)
        self.table.filter_removed.connect(lambda _: self.show_moved(False))
        self.table.rows_changed.connect(self._follow_verdicts)
        self.setLayout(row(split(Qt.Orientation.Horizontal, (self.table, 11), (self.candidates, 9))))
        self.setFocusProxy(self.table)

    def forget_run(self) -> None:
        self._run = None

    def show_run(self, run: PlaceRun) -> None:
        """Under other verdicts the same run has the same rows."""
        is_new, self._run = self._run is None, run
        self._stale |= is_new
        self.show_moved(self.only_moved)
        if self.isVisible():
            self._load()
        if not is_new:
            self._follow_verdicts()
            self._show_pair(self.table.current)

    def say(self, title: str, advice: str) -> None:
        self.forget_run()
        self.table.say(title, advice)
        self.candidates.say("", "")

    def show_moved(self, only_moved: bool) -> None:
        moved = sum(each.moves.moved for each in self._run.summary.samples if each.moves) if self._run else 0
        can_list = bool(self._run and self._run.stored.keeps_old_places and moved)
        only_moved &= can_list or not self._run
        if only_moved != self.only_moved:
            self.only_moved, view = only_moved, self.table.view
            shown, hidden = (_BOTH_PLACES, _IN_THEIR_STEAD) if only_moved else (_IN_THEIR_STEAD, _BOTH_PLACES)
            view.hidden_columns = (view.hidden_columns | hidden) - shown
            self.table.set_filter("moved", _MOVED if only_moved else None)
        self.moved_button.setText(f"{moved:,} moved")
        self.moved_button.setVisible(can_list and not only_moved)

    def seek(self, pairs: pl.Expr) -> None:
        """Go to the first of these pairs. They join the list even if they have only one locus."""
        self._sought, self._stale = pairs, True
        self.show_moved(False)
        self.table.clear_filters()
        self._load()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        if self._stale and (run := self._run):
            self._stale, sought = False, self._sought
            self.table.set_list(lambda _: multiread_list(run.stored, run.gene_names, sought=sought))
            if sought is not None:
                self.table.select(sought)

    def _follow_verdicts(self) -> None:
        if (run := self._run) and self.table.model.rowCount():
            self._deriver.ask(lambda: derived_columns(run.stored, run.gene_names), self.table.set_derived)

    def _show_pair(self, pair: dict[str, Any] | None) -> None:
        if self.table.busy:  # its rows may still be another run's
            return
        if pair and (run := self._run):
            self.candidates.show_pair(run, pair, self.table.members)
        else:
            self.candidates.say("No multiread selected", "Its candidates appear here, side by side.")
