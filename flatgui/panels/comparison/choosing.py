"""Choosing what is compared. Both choices are kept in the project, and undone like verdicts."""

from collections.abc import Sequence
from functools import partial

import polars as pl
from PySide6.QtWidgets import QComboBox, QWidget

from flatengine.comparison.design import Contrast
from flatengine.comparison.soundness.checks import Soundness
from flatengine.figures.comparison.linked import shortened
from flatengine.figures.palette import Ink
from flatengine.genome.names import some_of
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatgui.widgets.basic import STRETCH, Button, ElidedLabel, Symbol, clear, column, label, row, tooltip
from flatgui.workspace.workspace import Workspace

_MAX_LINES = 2  # of samples that stand out


def leave_out(workspace: Workspace, kind: Kind, samples: Sequence[str], is_left_out: bool = True) -> None:
    news = f"{'Left out' if is_left_out else 'Used again'}: {some_of(samples)}. Undo takes it back."
    absent = samples if is_left_out else ()
    workspace.review(lambda review: review.leave_out(kind, samples, absent), lambda _: workspace.told.emit(news))


class ContrastChoice(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._kind = workspace, Kind.PLACE
        self._contrast: Contrast | None = None
        self.treated, self.control = QComboBox(maxVisibleItems=20), QComboBox(maxVisibleItems=20)
        tips = "The group whose changes are shown", "The group against which changes are measured"
        for box, tip in zip((self.treated, self.control), tips, strict=True):
            box.setToolTip(tooltip(tip))
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.setPlaceholderText("Choose")
            box.setMaximumWidth(240)
            box.activated.connect(self._chosen)
        self.swap = Button("", self._swap, "quiet", "compare", "Swap the two groups")
        self.setLayout(row(self.treated, label("against", "muted"), self.control, self.swap, spacing=6))

    def show_run(self, run: Run) -> None:
        groups, self._kind = run.groups, run.kind
        self._contrast = run.design().contrast if run.has_contrast else None
        self.setVisible(len(groups) > 1)
        for box in (self.control, self.treated):
            box.clear()
            box.addItems(groups)
        self._show_contrast()

    def _show_contrast(self) -> None:
        for box, chosen in zip((self.control, self.treated), self._contrast or ("", ""), strict=True):
            box.setCurrentIndex(box.findText(chosen))

    def _chosen(self) -> None:
        """To choose the group that the other box has is to swap them."""
        control, treated = self.control.currentText(), self.treated.currentText()
        if control == treated:
            self._swap()
        elif control and treated:
            self._choose(Contrast(control, treated))

    def _swap(self) -> None:
        if self._contrast:
            self._choose(Contrast(self._contrast.treated, self._contrast.control))

    def _choose(self, contrast: Contrast) -> None:
        if self._workspace.project.read_only_reason:  # which will refuse the choice, and say why
            self._show_contrast()
        if contrast != self._contrast:
            self._workspace.review(lambda review: review.choose_contrast(self._kind, contrast))


class Concerns(QWidget):
    """Names the samples that are unlike the rest, above every page: each result depends on them."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._loader = workspace, workspace.latest()
        self.buttons: dict[str, Button] = {}
        self.setLayout(lines := column(spacing=0))
        self._lines = lines
        self.hide()

    def show_run(self, run: Run) -> None:
        """The page of samples tells why a run's cannot be checked."""
        self.hide()
        self._loader.ask(run.soundness, partial(self._show, run.kind), lambda _: None)

    def _show(self, kind: Kind, soundness: Soundness) -> None:
        named = soundness.table.filter(~pl.col("left_out")).drop_nulls("concern")
        lines = [([name], f"{name} stands out: {concern}.") for name, concern in named["sample", "concern"].rows()]
        if len(lines) > _MAX_LINES:
            names = named["sample"].to_list()
            lines = [(names, f"{len(names):,} samples stand out: {some_of(names)}. They come first in Samples.")]
        lines += [([], sentence) for sentence in soundness.warnings()]
        clear(self._lines)
        self.buttons = {}
        for names, sentence in lines:
            words = ElidedLabel(sentence)
            words.setToolTip(tooltip(sentence))
            self._lines.addLayout(line := row(Symbol("warning", 16, Ink.ORANGE), words, STRETCH))
            if names:
                text = f"Leave out {shortened(names[0])}" if len(names) == 1 else f"Leave out all {len(names):,}"
                self.buttons[text] = Button(text, partial(leave_out, self._workspace, kind, names), "link")
                line.insertWidget(2, self.buttons[text])
        self.setVisible(bool(lines))
