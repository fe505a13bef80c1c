"""Where every read went: a bar for each fate, which opens its reads."""

from collections.abc import Callable

import polars as pl
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QWidget

from flatengine.core.words import counted
from flatengine.figures.palette import Ink
from flatengine.project.planning.descriptions import titled
from flatengine.runs.kind import Kind
from flatengine.runs.run import REJECTED
from flatgui.panels.data.fact_tips import FACT_TIPS
from flatgui.widgets.basic import STRETCH, Button, clear, column, fact_grid, row, tooltip
from flatgui.widgets.table.results import TableExport
from flatgui.widgets.theme import colour, colours
from flatgui.workspace.workspace import Workspace

# In the order shown.
FATES = {
    "exact": (Ink.BLUE, "The called bases are in the genome."),
    "non-exact": (Ink.ORANGE, "Matched although the called bases are not in the genome: an exact search loses these."),
    "unique": (Ink.BLUE, "One plausible locus."),
    "resolved multiread": (Ink.GREEN, "Several loci, one of them with a probability of 0.9 or more."),
    "doubtful multiread": (Ink.ORANGE, "Several loci, of which one leads."),
    "tied multiread": (Ink.SKY, "Several loci, and none leads."),
    "repetitive": (Ink.PURPLE, "More than 300 loci, a tandem repeat, or too many candidates to search."),
    REJECTED: (Ink.RED, "You rejected every hit of these reads."),
    "unmatched": (Ink.GREY, "No locus fits well enough."),
    "unplaced": (Ink.GREY, "No locus fits well enough."),
    "too short": (Ink.GREY, "Too few bases are left after trimming, as in adapter dimers."),
    "no key": (Ink.GREY, "The read does not begin with the library's key."),
}


class FateBar(QAbstractButton):
    def __init__(self, fate: str, reads: int, total: int) -> None:
        super().__init__()
        self.reads, self._share, self._ink = reads, reads / max(total, 1), FATES[fate][0]
        self.setText(fate.capitalize())
        self.setToolTip(tooltip(f"{FATES[fate][1]} Click to see them."))
        self.setFixedHeight(self.fontMetrics().height() + 8)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def paintEvent(self, event: QPaintEvent) -> None:
        letter, height, width = self.fontMetrics().horizontalAdvance("0"), self.height(), self.width()
        left, right = (
            side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
        )
        track = QRectF(19 * letter, height / 2 - 4, width - 39 * letter, 8)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            if self.underMouse() or self.hasFocus():
                painter.setBrush(QColor(colours().selection))
                painter.drawRoundedRect(self.rect(), 5, 5)
            for share, ink in ((1, Ink.FAINT), (self._share, self._ink)):
                painter.setBrush(colour(ink))
                painter.drawRoundedRect(QRectF(track.x(), track.y(), max(3, share * track.width()), 8), 3, 3)
            painter.setPen(colour(Ink.TEXT))
            painter.drawText(QRect(8, 0, width, height), left, self.text())
            painter.drawText(QRect(0, 0, width - 8 * letter, height), right, f"{self.reads:,}")
            painter.setPen(colour(Ink.MUTED))
            painter.drawText(QRect(0, 0, width - 8, height), right, f"{self._share:.1%}")


class Fates(QWidget):
    def __init__(self, workspace: Workspace, kind: Kind, open_count: Callable[[str, str], None]) -> None:
        super().__init__()
        self._workspace, self._kind, self._open_count = workspace, kind, open_count
        self._counts, self._counter, self._stale = pl.DataFrame(), workspace.latest(), True
        self.bars: dict[str, FateBar] = {}
        self.total = Button("", lambda: open_count("", self._sample), "link", tip="Click to see them all.")
        self.samples = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents, maxVisibleItems=20)
        self.samples.setMaximumWidth(300)
        self.samples.activated.connect(self._show_bars)
        self._list = column(spacing=0)
        self.setLayout(column(row(self.total, STRETCH, self.samples), self._list, spacing=2))
        workspace.run_changed.connect(self._count)
        workspace.verdicts_changed.connect(self._count)

    @property
    def _sample(self) -> str:
        return self.samples.currentText() if self.samples.currentIndex() > 0 else ""

    def export(self) -> TableExport:
        counts, noun = self._counts, self._workspace.runs[self._kind].run.nouns.sample
        return TableExport(
            f"Where reads went, by {noun}",
            lambda: counts.pivot("fate", index="sample").fill_null(0).rename({"sample": noun}).lazy(),
        )

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._count()

    def _count(self) -> None:
        opened, verdicts = self._workspace.runs.get(self._kind), self._workspace.verdicts
        self._stale = not (opened and self.isVisible())
        if opened and not self._stale:
            self._noun, self._samples_noun = opened.run.read_noun, opened.run.nouns.samples
            self._counter.ask(lambda: opened.run.reviewed(verdicts).fates(), self._counted)

    def _counted(self, counts: pl.DataFrame) -> None:
        self._counts, chosen = counts, self._sample
        names = counts["sample"].unique(maintain_order=True).to_list()
        self.samples.clear()
        self.samples.addItems([f"All {len(names)} {self._samples_noun}", *names])
        self.samples.setCurrentText(chosen)
        self.samples.setVisible(len(names) > 1)
        self._show_bars()

    def _show_bars(self) -> None:
        counts = self._counts.filter(sample=self._sample) if self._sample else self._counts
        reads = dict(counts.group_by("fate").agg(pl.sum("reads")).iter_rows())
        total = sum(reads.values())
        self.total.setText(f"{counted(total, self._noun)} loaded")
        clear(self._list)
        self.bars = {fate: FateBar(fate, reads[fate], total) for fate in FATES if reads.get(fate)}
        for fate, bar in self.bars.items():
            bar.clicked.connect(lambda _, fate=fate: self._open_count(fate, self._sample))
            self._list.addWidget(bar)
        if (opened := self._workspace.runs.get(self._kind)) and (facts := titled(opened.run.facts(self._sample))):
            self._list.addLayout(grid := fact_grid(facts, FACT_TIPS))
            grid.setContentsMargins(8, 8, 8, 0)
