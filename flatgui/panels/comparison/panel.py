"""The choice of groups above three pages, all kept in step with the run and the verdicts."""

from typing import Any

import polars as pl
from PySide6.QtGui import QAction, QKeySequence, QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from flatengine.figures.description import Figure
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.verdicts import CONTRASTS, SAMPLES
from flatgui.panels.comparison.choosing import Concerns, ContrastChoice
from flatgui.panels.comparison.events import EventsPage
from flatgui.panels.comparison.expression import ExpressionPage
from flatgui.panels.comparison.page import Page
from flatgui.panels.comparison.samples import SamplesPage
from flatgui.panels.run_panel import RunPanel
from flatgui.widgets.basic import ElidedLabel, Segments, column, framed, label, row
from flatgui.widgets.cards import GAP
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace

SAMPLE_PAGE, SPLICING_PAGE, GENE_PAGE, SMALL_RNA_PAGE = "Samples", "Splicing", "Genes", "Small RNAs"
_TIPS = {
    SAMPLE_PAGE: "Are the samples sound? Their measures side by side",
    SPLICING_PAGE: "The splicing events, the surest change first",
    GENE_PAGE: "The genes' counts, and their changes",
    SMALL_RNA_PAGE: "The small RNAs' counts, and their changes",
}
_NO_GROUPS = (
    "No groups are named. Name them in the Data panel; nothing needs to run again. Or choose two samples above."
)
_ONE_GROUP = "A comparison needs two groups. Name them in the Data panel, or use a sample again that is left out."


def _offered(run: Run) -> list[str]:
    if isinstance(run, MatchRun):
        return [SAMPLE_PAGE, *[SMALL_RNA_PAGE] * run.has_abundances]
    return [SAMPLE_PAGE, SPLICING_PAGE, GENE_PAGE]


def _opening_page(run: Run) -> str:
    """That of the first results of a comparison, if there is one."""
    if isinstance(run, PlaceRun) and run.stored.splicing_lack:
        return GENE_PAGE if run.has_contrast and run.has_abundances else SAMPLE_PAGE
    return _offered(run)[:2][-1] if run.has_contrast else SAMPLE_PAGE


class ComparisonPanel(RunPanel):
    def __init__(self, workspace: Workspace) -> None:
        advice = "Add the reads of several samples in the Data panel, name their groups, and run the job."
        super().__init__(workspace, tuple(Kind), "compare", "No samples to compare", advice)
        self.run: Run | None = None  # as reviewed
        self._kind, self._choice = Kind.PLACE, ""  # the page that the user chose
        self._asked: tuple[Run | None, list[pl.DataFrame]] = None, []
        self._loader = workspace.latest()
        self.samples, self.events, self.genes = SamplesPage(workspace), EventsPage(workspace), ExpressionPage(workspace)
        self._pages = dict[str, Page](zip(_TIPS, (self.samples, self.events, self.genes, self.genes), strict=True))
        self._stack_of_pages = QStackedWidget()
        for page in (self.samples, self.events, self.genes):
            self._stack_of_pages.addWidget(page)
            page.reported.connect(self._show_words)
        self.table = self.samples.table
        self.addAction(action := QAction("Leave the Sample Out, or Use It Again", self, shortcut=QKeySequence("L")))
        action.triggered.connect(self.samples.toggle.click)
        workspace.verdicts_changed.connect(self._refresh)
        content = column(self._head(), self._stack_of_pages, spacing=GAP)
        content.setStretch(1, 1)
        self.set_content(framed(content))

    def _head(self) -> QWidget:
        self.switch, self.jobs = Segments(list(_TIPS), list(_TIPS.values())), QComboBox()
        self.contrast, self.concerns = ContrastChoice(self.workspace), Concerns(self.workspace)
        self.summary, self.notes = ElidedLabel(role="muted"), label(role="muted", wrap=True)
        self.notes.setContentsMargins(4, 0, 4, 0)
        self.concerns.setContentsMargins(4, 0, 0, 0)
        self.switch.changed.connect(self.choose)
        self.jobs.activated.connect(lambda number: self._show_kind(self.workspace.comparable[number]))
        line = row(self.switch, self.contrast, self.summary, self.jobs, spacing=14)
        line.setStretchFactor(self.summary, 1)
        for part in (self.jobs, self.contrast, self.notes):
            part.hide()
        return framed(column(line, self.notes, self.concerns, spacing=4, margin=7), "card")

    @property
    def page(self) -> Page:
        return self._pages[self.switch.choice]

    def has_content(self) -> bool:
        return bool(self.workspace.comparable)

    def show_runs(self) -> None:
        kinds = self.workspace.comparable
        self.jobs.clear()
        self.jobs.addItems([self.workspace.runs[kind].run.nouns.job for kind in kinds])
        self.jobs.setVisible(len(kinds) > 1)
        self._show_kind(self._kind)

    def _show_kind(self, kind: Kind) -> None:
        self._kind = kind
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        """A verdict on an event changes no result, so the table holds still under the keys."""
        kinds, verdicts = self.workspace.comparable, self.workspace.verdicts
        if not (kinds and self.isVisible()):
            return
        run = self.workspace.runs[self._kind if self._kind in kinds else kinds[0]].run
        telling = [verdicts.frames[subject] for subject in (run.judged, run.chosen, SAMPLES, CONTRASTS)]
        self.job = run.kind
        self.jobs.setCurrentIndex(kinds.index(run.kind))
        if run is not self._asked[0] or any(a is not b for a, b in zip(telling, self._asked[1], strict=True)):
            self._asked = run, telling
            self._loader.ask(lambda: run.reviewed(verdicts), self._show, self._show_failure)

    def _show(self, run: Run) -> None:
        earlier, self.run = self.run, run
        is_other_run = not earlier or earlier.folder != run.folder
        designs = [each.design() if each and each.has_contrast else None for each in (earlier, run)]
        is_other_design = is_other_run or designs[0] != designs[1]
        are_other_samples = not earlier or (earlier.left_out, earlier.sample_table) != (run.left_out, run.sample_table)
        self.contrast.show_run(run)
        self.samples.show_run(run, is_other_run, keeps_row=not is_other_run)
        before, now = (set(each.contrast) if each else None for each in designs)
        for page in (self.events, self.genes):
            page.show_run(run, is_other_design, keeps_row=not is_other_run and before == now)
        if is_other_run or are_other_samples:
            self.concerns.show_run(run)
        for name, button in self.switch.buttons.items():
            button.setVisible(name in _offered(run))
        self._turn()

    def _show_failure(self, error: BaseException) -> None:
        self.run, words = None, self.workspace.failure_words(error)
        for page in (self.samples, self.events, self.genes):
            page.say(*words)

    def choose(self, name: str) -> None:
        self._choice = name
        self._turn()

    def _turn(self) -> None:
        if not (run := self.run):
            return
        if self._choice not in _offered(run):
            self._choice = ""
        self.switch.choose(self._choice or _opening_page(run))
        self._stack_of_pages.setCurrentWidget(self.page)
        self.table = self.page.table
        if self.isVisible():
            self.table.setFocus()
        self._show_words()

    def _show_words(self) -> None:
        notes = self.page.notes
        if self.run and not self.run.has_contrast:
            notes = [*notes, _NO_GROUPS if len(self.run.groups) > 1 else _ONE_GROUP]
        self.summary.setText(self.page.summary)
        self.notes.setText(" ".join(notes))
        self.notes.setVisible(bool(notes))

    def reveal(self, target: Target) -> None:
        for page in (self.events, self.genes):
            page.seek(target)
        if target.job:
            self._show_kind(Kind(target.job))
        elif self.run and self.page is self.samples:
            self.choose(_offered(self.run)[-1])

    def view_state(self) -> dict[str, Any]:
        pages = {"samples": self.samples, "events": self.events, "genes": self.genes}
        return {"job": str(self._kind), "page": self._choice} | {
            name: each.view_state() for name, each in pages.items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, page in (("samples", self.samples), ("events", self.events), ("genes", self.genes)):
            page.restore(state[name])
        self._show_kind(Kind(state["job"]))
        self.choose(state["page"])

    def exports(self) -> list[TableExport | Figure]:
        return self.page.exports() if self.has_content() and self.page.table.model.rowCount() else []
