"""The pairs that have several plausible loci, and the selected one's candidates."""

from typing import Any

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from flatengine.runs.placement.run import PlaceRun
from flatgui.panels.junctions.candidates import CandidatesCard
from flatgui.panels.junctions.columns import MULTIREAD_COLUMNS
from flatgui.widgets.basic import row
from flatgui.widgets.cards import split
from flatgui.widgets.table.results import ResultTable
from flatgui.workspace.workspace import Workspace


class MultireadPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.table = ResultTable(workspace, MULTIREAD_COLUMNS, "multireads")
        self.candidates = CandidatesCard(workspace)
        self._run: PlaceRun | None = None
        self._stale = False
        self._sought: pl.Expr | None = None
        self.table.current_changed.connect(self._show_pair)
        self.setLayout(row(split(Qt.Orientation.Horizontal, (self.table, 9), (self.candidates, 11))))
        self.setFocusProxy(self.table)

    def show_run(self, run: PlaceRun) -> None:
        self._run, self._stale = run, True
        if self.isVisible():
            self._load()

    def say(self, title: str, advice: str) -> None:
        self._run = None
        self.table.say(title, advice)
        self.candidates.say("", "")

    def seek(self, pairs: pl.Expr) -> None:
        """Go to the first of these pairs. They join the list even if they have only one locus."""
        self._sought, self._stale = pairs, True
        self.table.clear_filters()
        self._load(pairs)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self, wanted: pl.Expr | None = None) -> None:
        if not (self._stale and (run := self._run)):
            return
        listed = (pl.col("loci") > 1) | (False if self._sought is None else self._sought)
        if wanted is None:
            current = self.table.current
            wanted = pl.col("pair_id") == current["pair_id"] if current else self._sought
        self._stale = False
        self.table.set_rows(lambda: run.scan_fates().filter(listed))
        if wanted is not None:
            self.table.select(wanted)

    def _show_pair(self, pair: dict[str, Any] | None) -> None:
        if self.table.busy:  # its rows may still be another run's
            return
        if pair and (run := self._run):
            self.candidates.show_pair(pair, lambda: run.candidates(pair["pair_id"]))
        else:
            self.candidates.say("No multiread selected", "Its candidates appear here, side by side.")
