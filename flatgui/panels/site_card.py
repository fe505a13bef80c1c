"""The evidence at one site, under the answer to whether its variant is real. A read's dot can be clicked."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip

from flatengine.figures.description import Figure, Points
from flatengine.figures.palette import Ink
from flatengine.figures.site.figure import SiteFigure, SiteQuestion
from flatengine.genome.locus import Locus
from flatengine.runs.matching.run import MatchRun
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import label, tooltip
from flatgui.widgets.theme import colour
from flatgui.workspace.workspace import Workspace

Row = dict[str, Any]
_REACH = 12  # pixels from a dot within which it is pointed at


class SiteCard(FigureCard):
    read_clicked = Signal(object, object)  # a row of `SiteEvidence.reads`, and the site's Locus

    def __init__(self, workspace: Workspace) -> None:
        self.question: SiteQuestion | None = None
        self.shown: SiteFigure | None = None
        self._picked: int | None = None  # the ID of the read that was clicked
        super().__init__(workspace, "variants")
        self.answer = label(wrap=True)
        self.answer.setTextFormat(Qt.TextFormat.RichText)
        self.content.insertWidget(0, self.answer)
        self._resized = QTimer(self, singleShot=True, interval=30)
        self._resized.timeout.connect(self._draw)
        self.view.clicked.connect(self._clicked)
        self.view.viewport().installEventFilter(self)
        self.drawn.connect(self._show_answer)

    @property
    def locus(self) -> Locus | None:
        return self.question.site.locus if self.question else None

    def show_run(self, locus: Locus, sample: str | None, reference: str | None) -> None:
        """A run of the reference, in one sample or all."""
        if not (opened := self.workspace.matching):
            return
        run = opened.run
        self.show_site(
            lambda: SiteQuestion(
                run.run_evidence(locus.contig, locus.start, sample, reference), None, named_sample(run, sample)
            )
        )

    def show_site(self, ask: Callable[[], SiteQuestion]) -> None:
        """`ask` runs on a thread."""

        def asked(question: SiteQuestion) -> None:
            self.question, self._picked = question, None
            self._draw()

        self.request(ask, asked)

    def _draw(self) -> None:
        if not self.question:
            return
        self.shown = self.question.drawn((self.view.width(), self.view.height()))
        *others, reads = self.shown.figure.plots
        picked, size = (
            self.shown.dots.reads.filter(pl.col("read_id").eq_missing(self._picked)),
            max(self.shown.dots.size, 6),
        )
        ring = [
            Points(picked["x"], picked["y"], ink, size=size + more) for ink, more in ((Ink.TEXT, 3), (Ink.PAPER, -2))
        ]
        self.show_figure(replace(self.shown.figure, plots=[*others, replace(reads, marks=[*reads.marks, *ring])]))

    def say(self, title: str, advice: str) -> None:
        self.question = self.shown = None
        super().say(title, advice)

    def _show_answer(self) -> None:
        if self.shown:
            word, why, ink = self.shown.answer.word, html.escape(self.shown.answer.why), self.shown.answer.ink
            self.answer.setText(f'<b style="color:{colour(ink).name()}">{word}:</b> {why}')

    def _read_near(self, point: QPointF) -> Row | None:
        """`point` is in the units of the reads' plot."""
        if not (self.shown and self.figure and len(reads := self.shown.dots.reads)):
            return None
        width, height = self.view.frames[-1].box.viewPixelSize()
        distances = np.hypot((reads["x"].to_numpy() - point.x()) / width, (reads["y"].to_numpy() - point.y()) / height)
        return reads.row(int(distances.argmin()), named=True) if distances.min() <= _REACH else None

    def _clicked(self, plot: int, x: float, y: float) -> None:
        if self.question and plot == len(self.view.frames) - 1 and (read := self._read_near(QPointF(x, y))):
            self._picked = read["read_id"]
            self._draw()
            self.read_clicked.emit(read, self.question.site.locus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._resized.start()
        if not (isinstance(event, QHelpEvent) and self.figure):
            return False
        point = self.view.frames[-1].box.mapSceneToView(self.view.mapToScene(event.pos()))
        read = self._read_near(point)
        QToolTip.showText(event.globalPos(), tooltip(_read_words(read)) if read else "", self)
        return True

    def for_paper(self) -> Figure:
        return self.question.printed() if self.question else super().for_paper()


def named_sample(run: MatchRun, sample: str | None) -> str | None:
    """For a title, which needs none where the run has but one."""
    return (sample or "all samples") if len(run.sample_names) > 1 else None


def _read_words(read: Row) -> str:
    signal = f"\nSignal {read['signal']:.2f}" if read["signal"] is not None else ""
    return f"{read['read']} ({read['strand']}), {read['sample']}{signal}\nClick to see this read."
