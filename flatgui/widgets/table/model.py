"""Rows for Qt. Only the pages in view become Python objects."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from flatengine.verdicts import Verdicts
from flatgui.widgets.basic import tooltip
from flatgui.widgets.table.columns import VERDICT, Column
from flatgui.widgets.table.rows import Rows

PAGE = 64  # rows
_MAX_PAGES = 32
Index = QModelIndex | QPersistentModelIndex
TOP = QModelIndex()
Role = Qt.ItemDataRole


class RowModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows()
        self.verdicts = Verdicts()
        self.columns: Sequence[Column] = ()
        self.alignments: list[Qt.AlignmentFlag] = []
        self._pages: dict[int, list[dict[str, Any]]] = {}

    def set_rows(self, rows: Rows, columns: Sequence[Column]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.columns = columns
        self._pages = {}
        numeric = {name for name, dtype in rows.schema.items() if dtype.is_numeric()}
        numeric -= {each.name for each in columns if each.from_row}
        sides = [Qt.AlignmentFlag.AlignRight if c.name in numeric else Qt.AlignmentFlag.AlignLeft for c in columns]
        self.alignments = [side | Qt.AlignmentFlag.AlignVCenter for side in sides]
        self.endResetModel()

    def complete(self, rows: Rows) -> None:
        """The same rows, now all in order or with other derived columns."""
        self.rows = rows
        self._pages = {}

    def set_marks(self, verdicts: Verdicts) -> None:
        self.verdicts = verdicts
        self._pages = {}

    def row(self, index: int) -> dict[str, Any]:
        page, offset = divmod(index, PAGE)
        if page not in self._pages:
            if len(self._pages) > _MAX_PAGES:
                self._pages.clear()
            self._pages[page] = self.rows.page(self.verdicts, slice(page * PAGE, (page + 1) * PAGE))
        return self._pages[page][offset]

    def rowCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.rows.shown)

    def columnCount(self, parent: Index = TOP) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        column, row = self.columns[index.column()], self.row(index.row())
        text = column.cell(row)
        if role == Role.DisplayRole:
            return text
        if column == VERDICT:
            return tooltip("\n".join(filter(None, (text.capitalize(), row["note"]))))
        return tooltip(text[:2000]) if len(text) > 16 else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation == Qt.Orientation.Vertical or section >= len(self.columns):
            return None
        if role == Role.ToolTipRole:
            return tooltip(self.columns[section].tip)
        if role == Role.TextAlignmentRole:
            return self.alignments[section]
        return self.columns[section].title if role == Role.DisplayRole else None
