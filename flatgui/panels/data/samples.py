"""A job's samples with what to check in them: a few rows on its card, or all of them on a page."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from flatengine.comparison.design import Contrast
from flatengine.project.planning.plans import edit_samples
from flatengine.runs.kind import Kind
from flatengine.samples.group_names import guessed_contrast, with_guessed_groups
from flatengine.samples.sheet import as_sheet
from flatengine.samples.table import SampleTable
from flatengine.samples.table_text import describe_groups
from flatgui.panels.data.plans import Plans
from flatgui.panels.data.sample_view import SampleView
from flatgui.widgets.basic import Button, ElidedLabel, column, framed, label, literal, row
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace

CARD_ROWS = 6
_HOW = "Double-click a cell to change it, or drop a sample sheet."


def _title(kind: Kind) -> str:
    return f"Samples to {kind}"


class _Samples(QWidget):
    def __init__(self, workspace: Workspace, kind: Kind, plans: Plans) -> None:
        super().__init__()
        self._workspace, self._kind, self._plans, self._table = workspace, kind, plans, SampleTable()
        self.view, self.summary = SampleView(workspace, kind), ElidedLabel(role="muted")
        self.notes, self.faults = label(wrap=True), label(role="problem", wrap=True)
        for text in (self.notes, self.faults):
            text.setContentsMargins(8, 0, 8, 0)
        self.edit = Button("Edit", None, "quiet", "down", "Rename, group, move, pair or unpair the selected rows")
        self.edit.setMenu(self.view.menu)
        tip = "A guess from the samples' names. Click to fill the table with it; you can change any cell afterwards"
        self.guess = Button("", self._take_guess, "link", tip=tip)
        self.guess.setMinimumWidth(1)
        plans.changed.connect(self._show)

    def _show(self) -> None:
        if planned := self._plans.current.get(self._kind):
            self._table = planned.plan.sampling.table
            self.view.show_table(self._table)
            self.summary.setText(describe_groups(self._table.samples) or _HOW)
            for text, lines in ((self.notes, planned.notes), (self.faults, planned.faults)):
                text.setText("\n".join(lines))
                text.setVisible(bool(lines))
            guessed = describe_groups(with_guessed_groups(self._table.samples))
            self.guess.setText(literal(f"Use this guess from the names.  {guessed}"))
            is_open = not (any(each.group for each in self._table.samples) or self._workspace.project.read_only_reason)
            self.guess.setVisible(is_open and guessed != describe_groups(self._table.samples))

    def _take_guess(self) -> None:
        """The table is in the order of the files, in which the controls may come last."""
        project, kind = self._workspace.project, self._kind
        contrast = guessed_contrast(with_guessed_groups(self._table.samples))
        self._workspace.edit_inputs(lambda _: edit_samples(project, kind, with_guessed_groups))
        if contrast:
            self._workspace.review(lambda review: review.choose_contrast(kind, Contrast(*contrast)))

    def export(self) -> TableExport:
        samples = self._table.samples
        return TableExport(f"{_title(self._kind)}, as a sample sheet", lambda: as_sheet(samples).lazy())


class CardSamples(_Samples):
    def __init__(self, workspace: Workspace, kind: Kind, plans: Plans, show_all: Callable[[], None]) -> None:
        super().__init__(workspace, kind, plans)
        self.show_all = Button("Show all", show_all, "link", tip="The whole table, on a page of its own")
        below = row(self.summary, self.show_all, self.edit, spacing=2)
        below.setStretch(0, 1)
        below.setContentsMargins(8, 0, 0, 0)
        self.setLayout(column(self.view, below, self.guess, self.faults, self.notes, spacing=2))
        self.hide()

    def _show(self) -> None:
        super()._show()
        rows, heading = self.view.rows.rowCount(), self.view.horizontalHeader().sizeHint().height()
        self.view.setFixedHeight(heading + min(rows, CARD_ROWS) * self.view.verticalHeader().defaultSectionSize())
        self.show_all.setVisible(rows > CARD_ROWS)
        self.setVisible(rows > 0)


class SamplesPage(_Samples):
    def __init__(self, workspace: Workspace, kind: Kind, plans: Plans, back: Callable[[], None]) -> None:
        super().__init__(workspace, kind, plans)
        self.back = Button("Files and jobs", back, "quiet", "back")
        self.filter = QLineEdit(placeholderText="Filter by any name", clearButtonEnabled=True)
        self.filter.setFixedWidth(220)
        self.filter.textChanged.connect(self.view.show_only)
        top = row(self.back, label(_title(kind), "heading"), self.summary, self.filter, self.edit, spacing=12)
        top.setStretchFactor(self.summary, 1)
        grid = framed(column(self.view, margin=4), "card")
        self.setLayout(column(top, grid, self.guess, self.faults, self.notes, margin=10))
        self._show()
