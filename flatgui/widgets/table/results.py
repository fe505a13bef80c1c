"""The whole table, as panels use it. Loading, sorting, filtering and counting happen off the event loop."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QFrame, QStackedWidget

from flatengine.core.words import counted
from flatengine.project.review import Step
from flatengine.runs.review_list import Members, ReviewList, themselves
from flatengine.verdicts import Verdict, VerdictSubject
from flatgui.widgets.basic import Button, EmptyState, column, label, row, styled
from flatgui.widgets.table.columns import NOTE, VERDICT, Column, Filter
from flatgui.widgets.table.filters import Chips, FilterPopup
from flatgui.widgets.table.model import RowModel
from flatgui.widgets.table.query import UNREVIEWED, Query, typed_filter
from flatgui.widgets.table.review_bar import ReviewBar
from flatgui.widgets.table.rows import Rows, affordable_rows
from flatgui.widgets.table.view import RowView
from flatgui.workspace.background import PATIENCE
from flatgui.workspace.workspace import Workspace

MAX_COPIED = 100_000
_SINGULARS = {"loci": "locus", "libraries": "library"}
SORTING_PAUSE = 600  # milliseconds before the rest is sorted, in case another click follows


@dataclass(frozen=True)
class TableExport:
    """Rows as they are on screen. `rows` is called on a thread."""

    title: str
    rows: Callable[[], pl.LazyFrame]
    subject: VerdictSubject | None = None  # hits and junctions can also be written as BED, BAM and so on
    amount: str = "rows"  # such as "312 hits"


def _with_whole_lists(frame: pl.DataFrame) -> pl.DataFrame:
    """polars picks rows from a list column of several chunks some hundred times slower than from one."""
    return frame.with_columns(column.rechunk() for column in frame if column.dtype == pl.List)


class ResultTable(QFrame):
    """With a `subject`, its rows can be reviewed, and gain the columns `verdict` and `note`."""

    current_changed = Signal(object)  # the current row as a dict, or None
    activated = Signal(object)  # a row that was double-clicked
    filter_removed = Signal(str)  # by the user; its name
    rows_changed = Signal()  # loaded, sorted or filtered

    def __init__(
        self, workspace: Workspace, columns: Sequence[Column], noun: str, subject: VerdictSubject | None = None
    ):
        super().__init__()
        self._workspace, self._subject, self._noun = workspace, subject, noun
        self._columns: list[Column] = []
        self._restored: dict[str, Any] | None = None  # a view whose rows have not come yet
        self._query = Query()
        self.without_rows: tuple[str, str] | None = None  # a title and advice, for when there are none to filter
        self.members: Members = themselves
        self._loaded: Rows | None = None
        self._is_worth_showing: dict[Column, bool] = {}  # of the loaded rows, all of which it takes to tell
        self._wanted: pl.Expr | int | None = None  # the row to go to, once the rows are arranged
        self._noted: Callable[[], pl.DataFrame] | None = None  # the rows whose note is being typed
        self._loader, self._arranger, self._completer, self._counter = (workspace.latest() for _ in range(4))
        self._patience = QTimer(self, singleShot=True, interval=PATIENCE)
        self._patience.timeout.connect(lambda: self._show_words("Working…", ""))
        self._build()
        self.set_columns(columns)
        self._connect()

    def _build(self) -> None:
        self.model = RowModel()
        self.model.set_marks(self._workspace.verdicts)
        self.view = RowView(self.model)
        self.count, self.chips = label(role="strong"), Chips(self._remove_filter)
        self.filter_button = Button("Filter", self.ask_for_filter, "quiet", "filter", "Show only some of the rows")
        self.tools = row(self.count, self.chips, self.filter_button, margin=8)  # panels may add their own
        self.tools.setStretchFactor(self.chips, 1)
        self.empty = EmptyState("filter", "", "")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.view)
        self._pages.addWidget(self.empty)
        self.review_bar = ReviewBar(self.judge, lambda: self._add_typed(VERDICT, UNREVIEWED))
        self.content = column(self.tools, self._pages, self.review_bar, spacing=0, margin=1)
        self.content.setStretchFactor(self._pages, 1)
        styled(self, "card").setLayout(self.content)
        self.review_bar.setVisible(bool(self._subject))
        self.review_bar.show_row(None)
        self.setFocusProxy(self.view)

    def _connect(self) -> None:
        self.view.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.view.filter_wanted.connect(self.ask_for_filter)
        self.view.selectionModel().currentRowChanged.connect(self._moved)
        self.view.doubleClicked.connect(lambda: self.activated.emit(self.current))
        self.review_bar.note.textEdited.connect(self._note_edited)
        self.review_bar.note.editingFinished.connect(self.save_note)
        self.review_bar.note.returnPressed.connect(self.view.setFocus)
        self._workspace.verdicts_changed.connect(self._marks_changed)
        self._workspace.run_changed.connect(self._marks_changed)  # another run may name its samples otherwise

    @property
    def current(self) -> dict[str, Any] | None:
        position = self.view.currentIndex().row()
        return self.model.row(position) if position >= 0 else None

    @property
    def busy(self) -> bool:
        return self._loader.busy or self._arranger.busy

    def set_columns(self, columns: Sequence[Column]) -> None:
        """For the rows that are set next."""
        if (whole := [VERDICT, *columns, NOTE] if self._subject else list(columns)) != self._columns:
            self._columns = whole
            self._hide_columns()

    def _hide_columns(self) -> None:
        """Those that a restored view does not know are as by default."""
        state = self._restored or {"hidden": (), "shown": ()}
        by_default = {each.name for each in self._columns if each.hidden}
        self.view.hidden_columns = by_default.difference(state["shown"]).union(state["hidden"])

    def set_rows(self, load: Callable[[], pl.LazyFrame], members: Members = themselves, noun: str = "") -> None:
        """`load` gives rows without verdicts, on a thread. Where a row stands for several, as a distinct sequence
        does for its reads, it has the key of one of them, and `members` turns such rows into all that are meant."""
        self.set_list(lambda most: ReviewList(self._subject, load().head(most).collect(), members=members), noun)

    def set_list(self, load: Callable[[int], ReviewList], noun: str = "") -> None:
        """`load` is told how many rows the memory has room for."""

        def fetch() -> ReviewList:
            listed = load(max_rows)
            return replace(listed, rows=_with_whole_lists(listed.rows.head(max_rows)))

        def loaded(listed: ReviewList) -> None:
            if listed.rows.height == max_rows:
                advice = "Exports of the whole run have them all."
                self._workspace.warned.emit(
                    f"Memory is short, so the table holds only its first {max_rows:,} rows. {advice}"
                )
            self._loaded = Rows(listed.rows, self._subject, derived=listed.derived, listed=listed.order)
            self.members, self._noun, self._is_worth_showing = listed.members, noun or self._noun, {}
            self._arrange()

        self._loaded, max_rows = None, affordable_rows()
        self._arranger.forget()
        self._completer.forget()
        if not self.model.rowCount():
            self.count.setText("Loading…")
        if not (self._subject or self.view.hasFocus()):  # evidence for a row that is selected elsewhere
            self._patience.start()
        self._loader.ask(fetch, loaded, self.show_failure)

    def set_derived(self, derived: tuple[pl.Expr, ...]) -> None:
        """Other values for the derived columns. The rows stay where they are."""
        if self._loaded:
            self._loaded = replace(self._loaded, derived=derived)
            self.model.complete(self._as_derived(self.model.rows))
            self.view.viewport().update()

    def _as_derived(self, rows: Rows) -> Rows:
        """With the derived columns as they are by now."""
        loaded = self._loaded
        return replace(rows, derived=loaded.derived) if loaded and loaded.frame is rows.frame else rows

    def say(self, title: str, advice: str) -> None:
        """Show words in place of the rows, which can then be neither judged nor exported."""
        self.save_note()
        for question in (self._loader, self._arranger, self._completer, self._counter):
            question.forget()
        self.release()
        self._show_words(title, advice)
        self._moved()
        self.rows_changed.emit()

    def show_failure(self, error: BaseException) -> None:
        self.say(*self._workspace.failure_words(error))

    def _show_words(self, title: str, advice: str) -> None:
        self._patience.stop()
        self.count.clear()
        self.empty.say(title, advice)
        self._pages.setCurrentWidget(self.empty)

    def release(self) -> None:
        """Free the rows now. Qt's connections can keep a closed table's Python side alive."""
        self._loaded = None
        self.model.set_rows(Rows(), ())

    def set_filter(self, name: str, new: Filter | None) -> None:
        """Set or take away one of the panel's own filters, which the panel also restores."""
        if self._query.given.pop(name, None) or new:
            self._query.given |= {name: new} if new else {}
            self._arrange()

    def clear_filters(self) -> None:
        self._query = Query(sorting=self._query.sorting)
        self._arrange()

    def clear_typed_filters(self) -> None:
        """The panel's own stay, so that millions of rows are not listed in between."""
        if self._query.typed:
            self._query.typed.clear()
            self._arrange()

    def select(self, condition: pl.Expr) -> None:
        """Go to the first row shown that meets a condition, once any loading and filtering is done."""
        self._wanted = condition
        self._arrange()

    def select_changed(self, step: Step) -> None:
        """Go to what an undone or redone step was about."""
        if (
            (subject := self._subject)
            and subject in step.after
            and step.after[subject].height
            and self.model.rowCount()
        ):
            keys, schema = step.after[subject].select(subject.parts), self.model.rows.frame.schema
            self.select(
                pl.all_horizontal(pl.col(each.name).is_in(each.cast(schema[each.name]).implode()) for each in keys)
            )

    def _amount(self, rows: int) -> str:
        one = _SINGULARS.get(self._noun) or re.sub(r"s\b", "", self._noun, count=1)
        return f"{rows:,} {one if rows == 1 else self._noun}"

    def export(self, title: str) -> TableExport:
        rows, workspace = self.model.rows, self._workspace
        amount = self._amount(len(rows.shown))
        return TableExport(
            title,
            lambda: rows.completed(workspace.verdicts).take(workspace.verdicts, slice(None)),
            self._subject,
            amount,
        )

    def view_state(self) -> dict[str, Any]:
        position = self._wanted if isinstance(self._wanted, int) else self.view.currentIndex().row()
        query, hidden = self._query, sorted(self.view.hidden_columns)
        return {
            "sorting": query.sorting and list(query.sorting),
            "typed": dict(query.typed),
            "hidden": hidden,
            "shown": [each.name for each in self._columns if each.name not in hidden],
            "row": position,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._query = Query(self._query.given, dict(state["typed"]), state["sorting"] and tuple(state["sorting"]))
        self._restored, self._wanted = state, state["row"]
        self._hide_columns()
        self._arrange()

    def _present(self, rows: Rows) -> list[Column]:
        names, is_worth = {*rows.schema, VERDICT.name, NOTE.name}, self._is_worth_showing
        is_worth |= {each: each.is_worth_showing(rows.frame) for each in self._columns if each not in is_worth}
        return [each for each in self._columns if each.strip or (each.name in names and is_worth[each])]

    def _arrange(self) -> None:
        if not (rows := self._loaded):
            return
        columns, shown, sorting = self._present(rows), self.model.rows, self._query.sorting
        filters = self._query.filters(rows.schema, columns)
        self.chips.show_filters(filters)
        conditions = [each.condition for each in filters.values()]
        verdicts = self._workspace.verdicts
        wanted = self._wanted
        sorting = sorting or next(((each.order, False) for each in filters.values() if each.order), None)
        sorting = sorting if sorting and any(each.name == sorting[0] for each in columns) else None
        # Filtering keeps the current row if it can; sorting is done to see the top.
        position = self.view.currentIndex().row()
        current = (
            shown.shown[position] if position > 0 and rows.frame is shown.frame and sorting == shown.sorting else None
        )
        self._completer.forget()
        self._arranger.ask(
            lambda: rows.filtered(verdicts, conditions).arranged(verdicts, sorting, wanted, current),
            self._show,
            self.show_failure,
        )

    def _show(self, arranged: tuple[Rows, int]) -> None:
        rows, position = self._as_derived(arranged[0]), arranged[1]
        self._patience.stop()
        self.save_note()
        columns = self._present(rows)
        fresh = columns != list(self.model.columns) or not self.model.rowCount()
        self._wanted = self._restored = None
        self.model.set_rows(rows, columns)
        self.view.show_header()
        self.view.fit_columns(only_wider=not fresh)
        shown, total = len(rows.shown), rows.total
        self.count.setText(f"{shown:,} of " * (shown < total) + self._amount(total))
        words = f"No {self._noun}", "None passes the filters above. Click one to remove it." if total else ""
        self.empty.say(*(words if total else self.without_rows or words))
        self._pages.setCurrentWidget(self.view if shown else self.empty)
        if shown:
            self.view.go_to(position)
        else:
            self._moved()
        self._count_left()
        if rows.only_top_sorted:
            QTimer.singleShot(SORTING_PAUSE, self, lambda: self._complete(rows))
        self.rows_changed.emit()

    def _complete(self, rows: Rows) -> None:
        def completed(whole: Rows) -> None:
            self.model.complete(self._as_derived(whole))
            self.view.viewport().update()
            if self.view.currentIndex().row() >= rows.ready:
                self._moved()

        if rows.shown is self.model.rows.shown and not self.busy:
            self._completer.ask(lambda: rows.completed(self._workspace.verdicts), completed)

    def _sort_by(self, section: int) -> None:
        if not (column := self.model.columns[section]).strip:
            self._query.sort_by(column.name)
            self._arrange()

    def ask_for_filter(self, name: str = "probability") -> None:
        if columns := [each for each in self.model.columns if not each.strip]:
            FilterPopup(self, columns, self._add_typed).open_below(self.filter_button, name)

    def _add_typed(self, column: Column, text: str) -> None:
        typed_filter(self.model.rows.schema, column, text)  # raises if it makes no sense
        self._query.typed[column.name] = text
        self._arrange()

    def _remove_filter(self, name: str) -> None:
        was_given = self._query.remove(name)
        self._arrange()
        if was_given:
            self.filter_removed.emit(name)

    def step(self, rows: int) -> None:
        self.view.go_to(self.view.currentIndex().row() + rows)

    def _moved(self) -> None:
        self.save_note()
        self.review_bar.show_row(self.current)
        self.current_changed.emit(self.current)

    def _selection(self) -> Callable[[], pl.DataFrame]:
        """Gives, on a thread, all that the selected rows stand for."""
        rows, positions, members = self.model.rows, self.view.selected_positions(), self.members
        return lambda: members(rows.frame[rows.shown[positions]])

    def judge(self, verdict: Verdict | None) -> None:
        """Give the selected rows a verdict and go on to the next; None takes their verdicts away."""
        positions, selection = self.view.selected_positions(), self._selection()
        if (subject := self._subject) and len(positions):
            self._workspace.review(lambda review: review.judge(subject, selection(), verdict))
            if verdict and not self._workspace.project.read_only_reason:
                self.view.go_to(int(positions[-1]) + 1)

    def edit_note(self) -> None:
        self.review_bar.note.setFocus()

    def _note_edited(self) -> None:
        self._noted = self._selection()

    def save_note(self) -> None:
        field, selection = self.review_bar.note, self._noted
        if (subject := self._subject) and selection:
            note, self._noted = field.text(), None
            field.setModified(False)
            self._workspace.review(lambda review: review.annotate(subject, selection(), note))

    def copy(self) -> None:
        """The selected rows' visible columns, as tab-separated cells under their names."""
        rows, verdicts, positions = self.model.rows, self._workspace.verdicts, self.view.selected_positions()
        names = [each.name for each in self.model.columns if not (each.name in self.view.hidden_columns or each.strip)]

        def copied(text: str) -> None:
            QApplication.clipboard().setText(text)
            self._workspace.told.emit(f"Copied {counted(len(positions), 'row')}.")

        if len(positions) > MAX_COPIED:
            self._workspace.warned.emit(f"At most {MAX_COPIED:,} rows can be copied. Export has no limit.")
        elif len(positions):
            cells = rows.take(verdicts, positions).select(names)
            self._workspace.background(lambda: cells.collect().write_csv(separator="\t"), copied)

    def _marks_changed(self) -> None:
        self.model.set_marks(self._workspace.verdicts)
        self.view.viewport().update()
        self.review_bar.show_row(self.current)
        self._count_left()

    def _count_left(self) -> None:
        rows, verdicts = self.model.rows, self._workspace.verdicts
        if rows.subject:
            self._counter.ask(lambda: rows.left(verdicts), self.review_bar.show_left)
