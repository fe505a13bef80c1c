"""The line below a table: the verdicts, the note and the count of what is left."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from flatengine.verdicts import Verdict
from flatgui.widgets.basic import Button, label, row, tooltip
from flatgui.widgets.table.rows import Left
from flatgui.widgets.table.view import VERDICT_INKS

VERDICT_WORDS = {Verdict.ACCEPTED: "Accept", Verdict.REJECTED: "Reject", Verdict.UNSURE: "Unsure"}  # key: first letter
_ERRORS_TIP = (
    "Among the rows that are left: the sum of their probabilities of being wrong. Ties are not counted, since nobody "
    "can settle them. Stop when this is a number that you can live with."
)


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
        self.remark = ""  # follows the number of errors
        self.errors = label(role="strong")
        self.errors.setToolTip(tooltip(_ERRORS_TIP))
        self.setLayout(row(*self.buttons.values(), self.note, self.left, self.errors, spacing=6, margin=8))

    def show_row(self, current: dict[str, object] | None) -> None:
        for control in (*self.buttons.values(), self.note):
            control.setEnabled(current is not None)
        if not self.note.isModified():
            self.note.setText(str((current or {}).get("note") or ""))

    def show_left(self, left: Left) -> None:
        self.left.setText(f"{left.rows:,} left" if left.rows else "None left")
        self.errors.setText(_errors_text(left.errors) + self.remark if left.rows and left.errors is not None else "")


def _errors_text(errors: float) -> str:
    amount = f"{errors:,.0f}" if errors >= 10 else f"{errors:.1f}" if errors >= 0.05 else "<0.1"
    return f"{amount} errors expected"
