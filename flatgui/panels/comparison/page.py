"""What the pages of the panel share. A page works out its content only while it is in view."""

from collections.abc import Callable
from typing import Any, TypeVar

import polars as pl
from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from flatengine.figures.description import Figure
from flatengine.project.search.target import Target
from flatengine.runs.run import Run
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

Result = TypeVar("Result")


class Page(QWidget):
    reported = Signal()  # `summary` or `notes` has changed

    def __init__(self, workspace: Workspace, table: ResultTable, key: str) -> None:
        """`key` is the column that identifies a row."""
        super().__init__()
        self.workspace, self.table, self._key = workspace, table, key
        self.run: Run | None = None  # as reviewed
        self.summary = ""
        self.notes: list[str] = []
        self._loader, self._is_stale = workspace.latest(), False
        self._kept: str | None = None  # the key of the row to come back to
        self.setFocusProxy(table)

    def show_run(self, run: Run, is_other_question: bool, keeps_row: bool) -> None:
        """The rows of another run or design go at once. Otherwise they stay until the new ones come."""
        self.run, self._is_stale = run, True
        self._loader.forget()
        self._kept = (self.selected or self._kept) if keeps_row else None
        if is_other_question:
            self.say("Working…", "")
        if self.isVisible():
            self._catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self._is_stale and self.run:
            self._is_stale = False
            self.load(self.run)

    def load(self, run: Run) -> None:
        raise NotImplementedError

    def ask(self, function: Callable[[], Result], then: Callable[[Result], object]) -> None:
        self._loader.ask(function, then, lambda error: self.say(*self.workspace.failure_words(error)))

    def say(self, title: str, advice: str) -> None:
        """Show words in place of the results."""
        self.table.say(title, advice)
        self.report("", [])

    def report(self, summary: str, notes: list[str]) -> None:
        self.summary, self.notes = summary, notes
        self.reported.emit()

    def fill(self, rows: pl.DataFrame, noun: str = "") -> None:
        self.table.set_rows(rows.lazy, noun=noun)
        if self._kept is not None:
            self.select(self._kept)

    def select(self, key: str) -> None:
        self._kept = None
        self.table.select(pl.col(self._key) == key)

    @property
    def selected(self) -> Any:
        return (self.table.current or {}).get(self._key)

    def seek(self, target: Target) -> None:
        """Keep the rows of what was searched for."""

    def view_state(self) -> dict[str, Any]:
        return {"table": self.table.view_state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.table.restore(state["table"])

    def exports(self) -> list[TableExport | Figure]:
        raise NotImplementedError
