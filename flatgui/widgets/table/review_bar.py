"""The line below a table: the verdicts, the note and the count of what is left."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from flatengine.verdicts import Verdict
from flatgui.widgets.basic import Button, row
from flatgui.widgets.table.view import VERDICT_INKS

VERDICT_WORDS = {Verdict.ACCEPTED: "Accept", Verdict.REJECTED: "Reject", Verdict.UNSURE: "Unsure"}  # key: first letter


class ReviewBar(QWidget):
    def __init__(self, judge: Callable[[Verdict], None], show_unreviewed: Callable[[], None]) -> None:
        super().__init__()
        self.buttons = {
            verdict: Button(
                word, partial(judge, verdict), "", verdict, f"{word}, and go on ({word[0]})", VERDICT_INKS[verdict]
            )
            for verdict, word in VERDICT_WORDS.items()
        }
        self.note = QLineEdit(placeholderText="Note (N)")
        self.left = Button("", show_unreviewed, "link", tip="Rows shown that have no verdict. Click to see only those.")
        self.setLayout(row(*self.buttons.values(), self.note, self.left, spacing=6, margin=8))

    def show_row(self, current: dict[str, object] | None) -> None:
        for control in (*self.buttons.values(), self.note):
            control.setEnabled(current is not None)
        if not self.note.isModified():
            self.note.setText(str((current or {}).get("note") or ""))

    def show_left(self, rows: int) -> None:
        self.left.setText(f"{rows:,} left" if rows else "None left")
