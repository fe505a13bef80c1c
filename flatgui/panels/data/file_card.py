"""One file: its role and headline, and on a click the whole preview."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QMenu, QWidget

from flatengine.figures.palette import Ink
from flatengine.project.inputs.files import Input, Role
from flatengine.project.planning.dropped_files import change_role
from flatengine.project.planning.previews import Preview
from flatgui.panels.data.fact_tips import FACT_TIPS
from flatgui.widgets.basic import (
    Button,
    ElidedLabel,
    Symbol,
    add_choice,
    clear,
    column,
    fact_grid,
    framed,
    label,
    row,
    styled,
    tooltip,
)
from flatgui.widgets.theme import colour
from flatgui.workspace.preferences import ask_for_file
from flatgui.workspace.workspace import Workspace


class FileCard(QFrame):
    item: Input

    def __init__(self, workspace: Workspace, opened: bool) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: object = None
        self.name, self.headline = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.problem = label(role="problem", wrap=True)
        self.locate = Button("Locate…", self._locate)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        more = Button("", None, "quiet", "more", "Change its role, or take it out")
        more.setMenu(self.menu)
        self.toggle = Button("", self._toggle, "quiet", "down", "Show or hide the preview")
        self._facts = column(spacing=8)
        self._facts.setContentsMargins(0, 6, 4, 2)
        self.details = framed(self._facts)
        top = row(column(self.name, self.headline, spacing=2), self.locate, self.toggle, more, spacing=0)
        top.setStretch(0, 1)
        layout = column(top, self.problem, self.details, spacing=4)
        layout.setContentsMargins(12, 9, 6, 9)
        styled(self, "card").setLayout(layout)
        self._opened = opened

    def show_file(self, item: Input, preview: Preview | None, part: str) -> None:
        """`part` says what it is of which sample."""
        missing = not item.path.is_file()
        if self._shown == (item, preview, part, missing):
            return
        self._shown, self.item, self._preview = (item, preview, part, missing), item, preview
        self.name.setText(item.path.name)
        self.name.setToolTip(tooltip(str(item.path)))
        self.headline.setText(
            " · ".join([part or item.role, *([preview.headline] if preview and not preview.failed else [])])
        )
        failure = preview.headline[0].upper() + preview.headline[1:] if preview and preview.failed else ""
        self.problem.setText(f"It is no longer in {item.path.parent}." if missing else failure)
        self.problem.setVisible(bool(self.problem.text()))
        self.locate.setVisible(missing)
        self.toggle.setVisible(bool(preview and preview.facts))
        self._show_details()

    def _show_details(self) -> None:
        clear(self._facts)
        if preview := self._preview:
            # Notes on reads are mostly routine; those on other files say which names did not agree.
            for note in preview.notes if self._opened or self.item.role != Role.FLOWS else ():
                self._facts.addLayout(row(Symbol("info", 16, Ink.BLUE), label(note, "muted", wrap=True)))
            if self._opened and preview.facts:
                self._facts.addLayout(fact_grid(preview.facts, FACT_TIPS))
            if self._opened and any(preview.lengths):
                self._facts.addWidget(Lengths(preview.lengths))
        self.details.setVisible(self._facts.count() > 0)
        self.toggle.set_symbol("up" if self._opened else "down")

    def _toggle(self) -> None:
        self._opened = not self._opened
        self._show_details()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._toggle()

    def _fill_menu(self) -> None:
        self.menu.clear()
        roles = self.menu.addMenu("Use as")
        for role in Role:
            add_choice(roles, role, partial(self._use_as, role), role == self.item.role)
        self.menu.addAction("Take out of the project", lambda: self._update(replace(self.item, listed=False)))

    def _use_as(self, role: Role) -> None:
        self._workspace.edit_inputs(partial(change_role, item=self.item, role=role))

    def _update(self, item: Input) -> None:
        self._workspace.edit_inputs(lambda inputs: inputs.update(item))

    def _locate(self) -> None:
        workspace, item = self._workspace, self.item

        def found(_: None) -> None:
            workspace.inputs_changed.emit()
            workspace.mended.emit()
            for kind in list(workspace.runs):
                workspace.load_references(kind)

        if path := ask_for_file(self, f"Locate {item.path.name}"):
            workspace.background(lambda: workspace.project.inputs.relocate(item, path), found)


class Lengths(QWidget):
    """A small histogram of insert lengths."""

    def __init__(self, counts: list[int]) -> None:
        super().__init__()
        self._counts = counts
        self.setFixedHeight(62)
        self.setToolTip(tooltip("Called insert lengths among the first reads of the file"))

    def paintEvent(self, event: QPaintEvent) -> None:
        counts, peak = self._counts, max(self._counts)
        step, ground = self.width() / len(counts), self.height() - self.fontMetrics().height() - 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for length, count in enumerate(counts):
                height = ground * count / peak
                painter.fillRect(
                    QRectF(length * step, ground - height, max(step - 1, step * 0.8), height), colour(Ink.BLUE)
                )
            painter.fillRect(0, ground, self.width(), 1, colour(Ink.GREY))
            painter.setPen(colour(Ink.MUTED))
            sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
            words = "0", f"Insert length, most often {counts.index(peak)}", f"{len(counts) - 1:,}"
            for side, word in zip(sides, words, strict=True):
                painter.drawText(self.rect(), side | Qt.AlignmentFlag.AlignBottom, word)
