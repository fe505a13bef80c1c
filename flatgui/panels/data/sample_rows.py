"""The sample table as Qt's model: a row for each lane, with the sample's labels on its first."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal

from flatengine.figures.palette import Ink
from flatengine.samples.file_names import distinct_paths
from flatengine.samples.table import Lane, Sample, SampleTable
from flatengine.samples.table_text import describe_lane
from flatgui.widgets.basic import tooltip
from flatgui.widgets.theme import colour, icon

NAME, GROUP, BATCH, FILES = range(4)
_HEADINGS = (
    ("Sample", "Its name in the results. Double-click to rename it; its verdicts follow."),
    ("Group", "The condition that it stands for, such as “control”. Each run records it."),
    ("Batch", "Samples that were prepared or sequenced together. Each run records it."),
    ("Files", "A row for each lane; mates are joined by +. Right-click to move, pair or unpair them."),
)
_Role = Qt.ItemDataRole
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


@dataclass(frozen=True)
class LaneRow:
    sample: Sample
    lane: Lane
    files: str
    guess: str

    @property
    def number(self) -> int:
        return self.sample.lanes.index(self.lane) + 1

    @property
    def values(self) -> tuple[str, str, str, str]:
        return self.sample.name, self.sample.group, self.sample.batch, self.files


def lane_rows(table: SampleTable) -> list[LaneRow]:
    names = distinct_paths(table.files)
    return [
        LaneRow(sample, lane, describe_lane(lane, names), table.guesses.get(lane.reads, ""))
        for sample in table.samples
        for lane in sample.lanes
    ]


class SampleRows(QAbstractTableModel):
    typed = Signal(int, int, str)  # row, column and text; the table changes once the project has

    def __init__(self, parent: QObject, editable: bool) -> None:
        super().__init__(parent)
        self.rows: list[LaneRow] = []
        self._editable = editable

    def show_rows(self, rows: list[LaneRow]) -> None:
        """While the lanes stay, so do the selection and a cell that is being typed in."""
        if [row.lane for row in rows] != [row.lane for row in self.rows]:
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
            return
        earlier, self.rows = self.rows, rows
        for position, (old, new) in enumerate(zip(earlier, rows, strict=True)):
            is_same_lane = (old.number, old.guess) == (new.number, new.guess)
            for column in (n for n in range(len(_HEADINGS)) if old.values[n] != new.values[n] or not is_same_lane):
                self.dataChanged.emit(self.index(position, column), self.index(position, column))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role in (_Role.DisplayRole, _Role.ToolTipRole):
            return _HEADINGS[section][0] if role == _Role.DisplayRole else tooltip(_HEADINGS[section][1])
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_editable = self._editable and index.column() != FILES and self.rows[index.row()].number == 1
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if is_editable else Qt.ItemFlag.NoItemFlags)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        row, column = self.rows[index.row()], index.column()
        is_continued = column != FILES and row.number > 1
        match role:
            case _Role.DisplayRole if is_continued:
                return f"    lane {row.number}" if column == NAME else ""
            case _Role.DisplayRole:
                return row.values[column] or "–"
            case _Role.EditRole:
                return row.values[column]
            case _Role.ForegroundRole if is_continued or column == FILES or not row.values[column]:
                return colour(Ink.MUTED)
            case _Role.DecorationRole if column == FILES and row.guess:
                return icon("info", Ink.BLUE)
            case _Role.ToolTipRole if column == FILES:
                return tooltip("\n".join([*map(str, row.lane.files), row.guess]).strip())
            case _Role.ToolTipRole:
                return tooltip(row.values[column])
        return None

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        if value != self.rows[index.row()].values[index.column()]:
            self.typed.emit(index.row(), index.column(), value)
        return True
