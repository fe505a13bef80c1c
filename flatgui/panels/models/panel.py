"""A list of a run's figures, and the chosen one beside it."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from flatengine.figures.description import Figure
from flatengine.figures.likeness import likeness_figure
from flatengine.figures.match_yield import threshold_figure, yield_figure
from flatengine.figures.placement_models import insert_figure, intron_figure
from flatengine.figures.signals import fit_figure, histogram_figure
from flatengine.figures.small_rna import LONGEST, classes_figure, first_base_figure
from flatengine.matcher.stored.correction import corrected
from flatengine.reads.flows import FlowEvidence
from flatengine.runs.kind import Kind
from flatgui.panels.models.signal_tools import SignalTools
from flatgui.panels.models.threshold_tools import ThresholdTools
from flatgui.panels.run_panel import RunPanel
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import column, framed, row
from flatgui.widgets.cards import GAP
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace

SIGNALS, FIT, THRESHOLD = "Signals by run length", "Mean, spread, miscalls", "E-value threshold"
YIELD, FIRST_BASE, CLASSES = "Yield per library", "Length by 5′ base", "RNA classes"
LIKENESS = "Identity and aligned share"
INTRONS, INSERTS = "Intron lengths", "Insert sizes"
_WHY_NONE = {
    FIRST_BASE: ("No small RNAs here", f"This figure is for runs whose matched reads have up to {LONGEST} bases."),
    CLASSES: ("No classes to show", "They need small RNAs and an annotation. Add one in Data, and match again."),
    INSERTS: ("These reads are not paired", "Insert sizes come from the distance between mates."),
}


class ModelsPanel(RunPanel):
    def __init__(self, workspace: Workspace) -> None:
        advice = "Run a match or a placement in the Data panel. What FlatGUI learns from your reads appears here."
        super().__init__(workspace, tuple(Kind), "models", "No models yet", advice)
        self.list = QListWidget()
        self.list.setStyleSheet("::item:disabled { color: palette(placeholder-text) }")
        self.card = FigureCard(workspace, captioned=True)
        self.signal_tools, self.threshold_tools = SignalTools(workspace), ThresholdTools(self.card)
        for tools in (self.signal_tools, self.threshold_tools):
            self.card.content.insertWidget(1, tools)
            tools.setContentsMargins(0, 6, 0, 6)
        side = framed(column(self.list, margin=6), "card")
        side.setFixedWidth(15 * self.fontMetrics().height())
        self._wanted = ""
        self.list.currentTextChanged.connect(self._chosen)
        self.signal_tools.changed.connect(self._draw)
        self.signal_tools.failed.connect(self.card.show_failure)
        self.card.drawn.connect(self._show_tools)
        workspace.verdicts_changed.connect(self._draw)
        self.set_content(framed(row(side, self.card, spacing=GAP)))
        self.setFocusProxy(self.list)

    def show_runs(self) -> None:
        wanted = self._wanted
        self.signal_tools.reload()
        self.list.clear()
        matching = self.workspace.matching
        sources = matching.run.summary.sources if matching else ()
        of_reads = (LIKENESS,) if matching and matching.run.summary.has_long_reads else (FIRST_BASE, CLASSES)
        for heading, present, names in (
            ("Signal model", any(each.run.evidence is FlowEvidence.SIGNALS for each in sources), (SIGNALS, FIT)),
            ("Matches", matching, (THRESHOLD, YIELD, *of_reads)),
            ("RNA-seq", self.workspace.placing, (INTRONS, INSERTS)),
        ):
            if present:
                self.list.addItem(_heading(heading))
                self.list.addItems(names)
        self.choose(wanted)

    def choose(self, name: str) -> None:
        found = self.list.findItems(name, Qt.MatchFlag.MatchExactly)
        self.list.setCurrentRow(self.list.row(found[0]) if found else 1)
        self._wanted = name or self._wanted  # its run may still be loading

    def view_state(self) -> dict[str, Any]:
        return {"figure": self._wanted}

    def restore(self, state: dict[str, Any]) -> None:
        self.choose(state["figure"])

    def exports(self) -> list[TableExport | Figure]:
        return [*self.card.exports()]

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()  # the threshold may have been removed in Hits

    @property
    def _name(self) -> str:
        return self.list.currentItem().text() if self.list.currentRow() >= 0 else ""

    def _chosen(self, name: str) -> None:
        self._wanted = name
        self._draw()

    def _draw(self) -> None:
        if make := self._makers().get(self._name):
            self.card.draw(make, *_WHY_NONE.get(self._name, ()))
        else:  # its models are still loading, or could not be
            self.card.say("", "")

    def _makers(self) -> dict[str, Callable[[], Figure | None]]:
        makers: dict[str, Callable[[], Figure | None]] = {}
        if models := self.signal_tools.models:
            makers |= {SIGNALS: lambda: histogram_figure(*models), FIT: lambda: fit_figure(*models)}
        if matching := self.workspace.matching:
            summary = matching.run.summary
            hits = matching.run.reviewed(self.workspace.verdicts).counted_hits
            sequences = corrected(matching.run.stored)
            makers |= {
                THRESHOLD: lambda: threshold_figure(summary, hits()),
                YIELD: lambda: yield_figure(summary, hits()),
                LIKENESS: lambda: likeness_figure(hits()),
                FIRST_BASE: lambda: first_base_figure(hits().with_columns(sequences)),
                CLASSES: lambda: classes_figure(hits().with_columns(sequences), matching.run.stored.genome_reference),
            }
        if placing := self.workspace.placing:
            run = placing.run.stored
            makers |= {INTRONS: lambda: intron_figure(run), INSERTS: lambda: insert_figure(run.summary.samples)}
        return makers

    def _show_tools(self) -> None:
        self.signal_tools.setVisible(self._name in (SIGNALS, FIT))
        self.threshold_tools.setVisible(self._name == THRESHOLD)
        if self.card.figure and "E-value" in self.card.figure.numbers.columns:
            self.threshold_tools.mark()


def _heading(text: str) -> QListWidgetItem:
    item = QListWidgetItem(text.upper())
    item.setFlags(Qt.ItemFlag.NoItemFlags)
    font = item.font()
    font.setBold(True)
    font.setPointSizeF(0.8 * font.pointSizeF())
    item.setFont(font)
    return item
