"""The grid of one job's samples, and the edits that it offers."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QInputDialog, QLabel, QMenu, QMessageBox, QTableView

from flatengine.core.words import counted
from flatengine.project.planning.job_types import JOB_TYPES
from flatengine.project.planning.plans import edit_samples
from flatengine.runs.kind import Kind
from flatengine.samples import editing
from flatengine.samples.cells import tidy
from flatengine.samples.table import Lane, SampleTable
from flatgui.panels.data.sample_rows import BATCH, FILES, GROUP, NAME, LaneRow, SampleRows, lane_rows
from flatgui.workspace.workspace import Workspace

_LABELS = {GROUP: "group", BATCH: "batch"}
_WIDTHS = {NAME: (0.17, 0.34), GROUP: (0.11, 0.2), BATCH: (0.09, 0.13)}  # least and most, as shares of the grid


class SampleView(QTableView):
    def __init__(self, workspace: Workspace, kind: Kind) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self._workspace, self._kind = workspace, kind
        self._table, self._wanted = SampleTable(), ""
        self._editable = not workspace.project.read_only_reason
        self.rows = SampleRows(self, self._editable)
        self.setModel(self.rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QTableView::item { padding: 0 5px; } QTableView QLineEdit { padding: 0 4px; }")
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionsClickable(False)
        header.setHighlightSections(False)
        header.setStretchLastSection(True)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.rows.typed.connect(self._typed)

    def show_table(self, table: SampleTable) -> None:
        self._table = table
        self.show_only(self._wanted)

    def show_only(self, text: str) -> None:
        """The samples that have the text in a label or a file's name."""
        self._wanted, rows = text, lane_rows(self._table)
        names = {row.sample.name for row in rows if text.strip().casefold() in "\n".join(row.values).casefold()}
        self.rows.show_rows([row for row in rows if row.sample.name in names])
        self._fit_columns()

    def _fit_columns(self) -> None:
        metrics, width = self.fontMetrics(), self.viewport().width()
        for column, (narrowest, widest_share) in _WIDTHS.items():
            widest = metrics.horizontalAdvance(max((row.values[column] for row in self.rows.rows), key=len, default=""))
            self.setColumnWidth(column, int(min(max(widest + 28, narrowest * width), widest_share * width)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def event(self, event: QEvent) -> bool:
        """Typing here edits a cell, and gives no verdict."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_letter = event.text().isalpha() and not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier
            if is_letter or event.matches(QKeySequence.StandardKey.SelectAll):
                event.accept()
                return True
        return super().event(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())

    @property
    def _selected(self) -> list[LaneRow]:
        rows = self.rows.rows
        positions = sorted(index.row() for index in self.selectionModel().selectedRows())
        return rows if len(rows) == 1 else [rows[position] for position in positions]

    def _change(self, change: Callable[[editing.Samples], editing.Samples] | None) -> None:
        project, kind = self._workspace.project, self._kind
        self._workspace.edit_inputs(lambda _: edit_samples(project, kind, change))

    def _typed(self, position: int, column: int, text: str) -> None:
        """A group or batch goes to every selected row."""
        row = self.rows.rows[position]
        if column != NAME:
            self._label([each.lane for each in (self._selected if row in self._selected else [row])], column, text)
        elif not any(sample.name == tidy(text) and sample != row.sample for sample in self._table.samples):
            self._move(row.sample.lanes, text)
        else:
            question = f"There is already a sample {tidy(text)}. Pool the reads of {row.sample.name} with it, as lanes?"
            self._confirm("Pool samples", question, lambda: self._move(row.sample.lanes, text))

    def _label(self, lanes: Sequence[Lane], column: int, text: str) -> None:
        self._change(partial(editing.with_label, lanes=lanes, column=_LABELS[column], text=text))

    def _move(self, lanes: Sequence[Lane], name: str) -> None:
        self._change(partial(editing.with_lanes_in, lanes=lanes, name=name))

    def _fill_menu(self) -> None:
        rows = self._selected
        lanes, samples = [row.lane for row in rows], {row.sample.name for row in rows}
        self.menu.clear()

        def add(text: str, is_possible: object, action: Callable[[], object]) -> None:
            self.menu.addAction(text, action).setEnabled(self._editable and bool(is_possible))

        if not rows:
            add("Select rows to change them", False, lambda: None)
        add("Rename", len(samples) == 1, lambda: self._rename(rows[0]))
        for column, word in _LABELS.items():
            add(f"Set the {word}…", rows, partial(self._ask_for_label, rows, column))
        self.menu.addSeparator()
        add("Move the files to a sample…", rows, lambda: self._ask_for_sample(rows))
        if JOB_TYPES[self._kind].takes_mates:
            add("Pair as mates", editing.can_pair(lanes), lambda: self._change(partial(editing.paired, lanes=lanes)))
            are_mates = any(lane.mates for lane in lanes)
            add("Unpair", are_mates, lambda: self._change(partial(editing.unpaired, lanes=lanes)))
        self.menu.addSeparator()
        question = "Take back all your edits of this table? It then goes by the files and the sample sheets again."
        add("Start over…", True, lambda: self._confirm("Start over", question, lambda: self._change(None)))

    def _rename(self, row: LaneRow) -> None:
        index = self.rows.index(self.rows.rows.index(row) - row.number + 1, NAME)
        self.setCurrentIndex(index)
        self.edit(index)

    def _ask_for_label(self, rows: list[LaneRow], column: int) -> None:
        word, samples = _LABELS[column], counted(len({row.sample.name for row in rows}), "sample")
        known = [getattr(sample, word) for sample in self._table.samples]
        then = partial(self._label, [row.lane for row in rows], column)
        self._ask(f"Set the {word}", f"The {word} of {samples}:", known, rows[0].values[column], then)

    def _ask_for_sample(self, rows: list[LaneRow]) -> None:
        files = rows[0].values[FILES] if len(rows) == 1 else counted(len(rows), "lane")
        question = f"Choose the sample of {files}, or type a new name.\nThe reads of a sample's lanes add up."
        then = partial(self._move, [row.lane for row in rows])
        self._ask("Move to a sample", question, [each.name for each in self._table.samples], rows[0].sample.name, then)

    def _ask(self, title: str, question: str, known: list[str], now: str, then: Callable[[str], None]) -> None:
        dialog = QInputDialog(self.window())
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle(title)
        dialog.setLabelText(question)
        dialog.setComboBoxEditable(True)
        dialog.setComboBoxItems([*filter(None, dict.fromkeys(known))])
        dialog.setTextValue(now)
        for text in dialog.findChildren(QLabel):
            text.setTextFormat(Qt.TextFormat.PlainText)
        dialog.textValueSelected.connect(then)
        dialog.open()

    def _confirm(self, title: str, question: str, then: Callable[[], None]) -> None:
        buttons = QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel
        box = QMessageBox(QMessageBox.Icon.Question, title, question, buttons, self.window())
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(QMessageBox.StandardButton.Cancel)
        box.button(QMessageBox.StandardButton.Yes).clicked.connect(lambda: then())
        box.open()
