"""The line above a table: how many rows are shown, a chip for each filter, and the way to add one."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QWidget

from flatengine.core.errors import FlatError
from flatgui.widgets.basic import STRETCH, Button, clear, column, label, row, styled
from flatgui.widgets.table.columns import Column, Filter


class Chips(QWidget):
    def __init__(self, remove: Callable[[str], None]) -> None:
        super().__init__()
        self._remove = remove
        self._row = row(spacing=4)
        self.setLayout(self._row)
        self.setMinimumWidth(1)  # many filters must not widen the window

    def show_filters(self, filters: dict[str, Filter]) -> None:
        clear(self._row)
        for name, each in filters.items():
            text = self.fontMetrics().elidedText(each.label, Qt.TextElideMode.ElideMiddle, 230)
            chip = Button(
                text, partial(self._remove, name), "chip", "close", f"{each.label}\nClick to remove this filter"
            )
            chip.setLayoutDirection(Qt.LayoutDirection.RightToLeft)  # the cross after the words
            self._row.addWidget(chip)
        self._row.addStretch(1)


class FilterPopup(QFrame):
    """Asks for a column and a condition. `add` raises FlatError for a condition that makes no sense."""

    def __init__(self, parent: QWidget, columns: Sequence[Column], add: Callable[[Column, str], None]) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._add, self._columns = add, columns
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.columns, self.condition = QComboBox(maxVisibleItems=20), QLineEdit(placeholderText="Condition")
        for each in columns:
            self.columns.addItem(each.full_title, each.name)
        self.hint = label(
            "Such as “> 0.9”, “20-24”, “tRNA”, “not tRNA” or, for the whole text, “=Chr1”.", "muted", wrap=True
        )
        self.condition.returnPressed.connect(self._apply)
        buttons = row(STRETCH, Button("Add filter", self._apply, "primary"))
        styled(self, "popup").setLayout(column(row(self.columns, self.condition), self.hint, buttons, margin=12))
        self.setFixedWidth(360)

    def open_below(self, anchor: QWidget, name: str) -> None:
        self.columns.setCurrentIndex(max(self.columns.findData(name), 0))
        self.move(anchor.mapToGlobal(QPoint(anchor.width() - self.width(), anchor.height() + 4)))
        self.show()
        self.condition.setFocus()

    def _apply(self) -> None:
        try:
            if self.condition.text().strip():
                self._add(self._columns[self.columns.currentIndex()], self.condition.text().strip())
            self.close()
        except FlatError as error:
            self.hint.setText(str(error))
