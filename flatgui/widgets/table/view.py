"""The grid. It paints all its cells in one call, since Qt's thousands of calls would each wait for Python's lock."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from flatengine.figures.palette import Ink
from flatengine.verdicts import Verdict
from flatgui.widgets.basic import add_choice, literal
from flatgui.widgets.table.columns import REASONS, VERDICT
from flatgui.widgets.table.model import PAGE, RowModel
from flatgui.widgets.theme import colour, colours, icon, sequence_font

VERDICT_INKS = {Verdict.ACCEPTED: Ink.GREEN, Verdict.REJECTED: Ink.RED, Verdict.UNSURE: Ink.ORANGE}
PADDING = 8
WIDEST = 260
WIDEST_STRIP = 540
MIN_REASONS, WIDEST_REASONS = 180, 340
NARROWEST_TEXT = 110  # to which a long text is cut, so that the table need not scroll sideways
SCROLLED_TEXT = 170


class RowView(QTableView):
    filter_wanted = Signal(str)  # for the column of this name

    def __init__(self, rows: RowModel) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._rows = rows
        self.hidden_columns: set[str] = set()
        self.is_faded: Callable[[Mapping[str, Any]], bool] = lambda _: False  # rejected rows always are
        self._natural: dict[str, int] = {}  # the width that each column's texts ask for
        self._fitted: dict[str, int] = {}  # the width that each column was last given
        self.setModel(rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setMinimumSectionSize(28)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._header_menu)
        # A header that knew the selection would ask about each of millions of rows whether its column is selected.
        header.setSelectionModel(QItemSelectionModel(rows, header))

    def show_header(self) -> None:
        header, names = self.horizontalHeader(), [each.name for each in self._rows.columns]
        for number, name in enumerate(names):
            header.setSectionHidden(number, name in self.hidden_columns)
        sides = [
            side for name, side in zip(names, self._rows.alignments, strict=True) if name not in self.hidden_columns
        ]
        header.setStretchLastSection(bool(sides and sides[-1] & Qt.AlignmentFlag.AlignLeft))  # numbers stay together
        sorting = self._rows.rows.sorting
        header.setSortIndicatorShown(bool(sorting))
        if sorting:
            header.setSortIndicator(names.index(sorting[0]), Qt.SortOrder(int(sorting[1])))

    def _header_menu(self, point: QPoint) -> None:
        header = self.horizontalHeader()
        clicked = self._rows.columns[header.logicalIndexAt(point)]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not clicked.strip:
            menu.addAction(literal(f"Filter by {clicked.full_title}…"), lambda: self.filter_wanted.emit(clicked.name))
        menu.addSeparator()
        for each in self._rows.columns:
            add_choice(
                menu, each.full_title, partial(self._toggle_column, each.name), each.name not in self.hidden_columns
            )
        menu.popup(header.mapToGlobal(point))

    def _toggle_column(self, name: str) -> None:
        self.hidden_columns ^= {name}
        self.show_header()
        self.fit_columns()

    def fit_columns(self, only_wider: bool = False) -> None:
        """To the texts of the top rows and some others. With `only_wider`, a width that the user has set stays."""
        if not (rows := self._rows.rowCount()):
            return
        positions = np.union1d(np.arange(min(rows, PAGE // 2)), np.linspace(0, rows - 1, PAGE // 2, dtype=int))
        sample = self._rows.rows.page(self._rows.verdicts, positions)
        shown = [VERDICT, *(each for each in self._rows.columns if each.name not in self.hidden_columns)]
        for number, column in enumerate(self._rows.columns):
            metrics = QFontMetrics(sequence_font() if column.sequence else self.font())
            texts = sorted({column.cell(row)[:60] for row in sample}, key=len)[-20:]  # the longest need not be widest
            widest = max([metrics.horizontalAdvance(text + "0") for text in texts], default=0) + 2 * PADDING
            title = self.horizontalHeader().sectionSizeHint(number)
            width = 46 if column == VERDICT else max(min(widest, WIDEST), title)
            if column.strip or column == REASONS == shown[-1]:  # it stands last, and takes the room that is left
                width = MIN_REASONS
            elif column == REASONS:
                width = min(widest, WIDEST_REASONS)
            self._natural[column.name] = max(width, self._natural.get(column.name, 0)) if only_wider else width
        if not only_wider:
            self._fitted = {}
        self._share_width()

    def _share_width(self) -> None:
        """The widest texts are cut until the columns fit. Sequences and numbers stay whole."""
        header, columns = self.horizontalHeader(), self._rows.columns
        shown = [n for n, each in enumerate(columns) if each.name in self._natural and not header.isSectionHidden(n)]
        stretched = shown[-1:] if header.stretchLastSection() else []
        widths = {n: self.columnWidth(n) for n in shown}
        free = [n for n in shown if n in stretched or self._fitted.get(columns[n].name, widths[n]) == widths[n]]
        widths |= {n: self._natural[columns[n].name] for n in free}
        texts = [n for n in free if self._rows.alignments[n] & Qt.AlignmentFlag.AlignLeft and not columns[n].sequence]
        texts = [n for n in texts if columns[n] != REASONS or n in stretched]
        last = next((n for n in shown if columns[n] == REASONS), len(columns))  # what follows the reasons may scroll
        for limit in range(WIDEST, NARROWEST_TEXT - 1, -5):
            widths |= {n: min(widths[n], max(limit, header.sectionSizeHint(n))) for n in texts}
            if sum(widths[n] for n in shown if n <= last) <= self.viewport().width():
                break
        if sum(widths.values()) > 1.5 * self.viewport().width():  # it scrolls far, however much is cut
            widths |= {n: min(self._natural[columns[n].name], max(SCROLLED_TEXT, widths[n])) for n in texts}
        for number in free:
            self.setColumnWidth(number, widths[number])
            self._fitted[columns[number].name] = widths[number]

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._share_width()

    def _ranges(self) -> list[tuple[int, int]]:
        selection = self.selectionModel().selection()
        return sorted((part.top(), part.bottom()) for part in map(selection.at, range(selection.count())))

    def selected_positions(self) -> NDArray[np.int64]:
        return np.concatenate([np.empty(0, np.int64), *(np.arange(top, bottom + 1) for top, bottom in self._ranges())])

    def go_to(self, position: int) -> None:
        if 0 <= position < self._rows.rows.ready:
            index = self._rows.index(position, max(self.columnAt(0), 0))  # a column in view, or the grid would scroll
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)
            self.scrollTo(index)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        first, height = self.rowAt(0), self.verticalHeader().defaultSectionSize()
        if first < 0:
            return
        positions = range(first, min(first + self.viewport().height() // height + 2, self._rows.rows.ready))
        ranges = self._ranges()
        top, width, theme = self.rowViewportPosition(first), self.viewport().width(), colours()
        with QPainter(self.viewport()) as painter:
            for position in positions:
                y = top + (position - first) * height
                if any(low <= position <= high for low, high in ranges):
                    painter.fillRect(0, y, width, height, QColor(theme.selection))
                painter.fillRect(0, y + height - 1, width, 1, QColor(theme.line))
            for number in range(len(self._rows.columns)):
                cell = QRect(self.columnViewportPosition(number), top, self.columnWidth(number), height)
                if cell.width() and cell.right() > 0 and cell.left() < width:
                    self._paint_column(painter, number, positions, cell.adjusted(PADDING, 0, -PADDING, 0))

    def _paint_column(self, painter: QPainter, number: int, positions: range, cell: QRect) -> None:
        column = self._rows.columns[number]
        flags = int(self._rows.alignments[number]) | Qt.TextFlag.TextSingleLine.value
        painter.setFont(sequence_font() if column.sequence else self.font())
        metrics, plain, faded = painter.fontMetrics(), colour(Ink.TEXT), colour(Ink.MUTED)
        cut = Qt.TextElideMode.ElideMiddle if column.is_name else Qt.TextElideMode.ElideRight
        for position in positions:
            row = self._rows.row(position)
            verdict = row.get("verdict")
            if column.strip:
                _paint_strip(painter, cell.adjusted(0, 3, 0, -3), np.fromiter(column.strip(row), float))
            elif column is not VERDICT:
                text = metrics.elidedText(column.cell(row), cut, cell.width())
                painter.setPen(faded if verdict == Verdict.REJECTED or self.is_faded(row) else plain)
                painter.drawText(cell, flags, text)
            else:
                _paint_marks(painter, QRect(cell.left(), cell.center().y() - 7, 16, 16), verdict, row["note"])
            cell.translate(0, cell.height())


def _paint_strip(painter: QPainter, cell: QRect, heights: NDArray[np.float64]) -> None:
    edges = np.linspace(cell.left(), cell.left() + min(cell.width(), WIDEST_STRIP), len(heights) + 1).round()
    painter.fillRect(cell.left(), cell.bottom(), int(edges[-1]) - cell.left(), 1, colour(Ink.SILVER))
    for left, right, height in zip(edges, edges[1:], np.ceil(heights * cell.height()), strict=False):
        painter.fillRect(int(left), cell.bottom() + 1 - int(height), int(right - left), int(height), colour(Ink.BLUE))


def _paint_marks(painter: QPainter, position: QRect, verdict: Verdict | None, note: str | None) -> None:
    if verdict:
        icon(verdict, VERDICT_INKS[verdict]).paint(painter, position)
    if note:
        icon("note").paint(painter, position.translated(19, 0))
