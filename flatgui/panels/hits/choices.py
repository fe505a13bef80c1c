"""Short lists from which the user picks: a read's loci, and its alternative calls."""

from collections.abc import Callable, Sequence

import polars as pl
from PySide6.QtWidgets import QTableView

from flatengine.verdicts import VerdictSubject
from flatgui.widgets.basic import Button, column, framed, label, row
from flatgui.widgets.cards import Card
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.model import RowModel
from flatgui.widgets.table.rows import Rows
from flatgui.widgets.table.view import RowView
from flatgui.workspace.workspace import Workspace


class ChoiceCard(Card):
    def __init__(
        self, workspace: Workspace, columns: Sequence[Column], subject: VerdictSubject | None, tip: str
    ) -> None:
        self._columns = columns
        self._subject = subject
        self._use: Callable[[int], object] = lambda _: None
        self.model = RowModel()
        self.view = RowView(self.model)
        self.view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.remark = label(role="muted", wrap=True)
        self.use_button = Button("Use this one", lambda: self._use(self.view.currentIndex().row()), tip=tip)
        footer = row(self.remark, self.use_button, margin=8)
        footer.setStretchFactor(self.remark, 1)
        super().__init__(workspace, framed(column(self.view, footer, spacing=0)), "hits")

    def offer(self, rows: pl.DataFrame, current: int, remark: str, use: Callable[[int], object]) -> None:
        """`use` gets the index of the row that the user picks."""
        self._use = use
        verdicts = self.workspace.verdicts
        present = {*rows.columns, "verdict"}
        self.model.set_marks(verdicts)
        self.model.set_rows(
            Rows(rows, self._subject).filtered(verdicts, []),
            [c for c in self._columns if c.name in present and c.is_worth_showing(rows)],
        )
        self.view.fit_columns()
        self.view.go_to(current)
        self.remark.setText(remark)
        self.show_body("")
        self.use_button.setEnabled(len(rows) > 0)
