"""Junctions and multireads, kept in step with the run and the verdicts."""

from dataclasses import astuple
from functools import partial
from typing import Any

import polars as pl

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.verdicts import JUNCTIONS, PLACEMENTS, Verdict, Verdicts
from flatgui.panels.browser.card import BrowserCard
from flatgui.panels.browser.opening import open_read
from flatgui.panels.junctions.genes import GeneCounts
from flatgui.panels.junctions.junction_page import BROWSER, JunctionPage
from flatgui.panels.junctions.multireads import MultireadPage
from flatgui.panels.junctions.rows import JunctionRows
from flatgui.panels.run_panel import RunPanel
from flatgui.plots.card import FigureCard
from flatgui.widgets.cards import Pages
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace

JUNCTION_PAGE, MULTIREAD_PAGE, GENE_PAGE = "Junctions", "Multireads", "Genes"


def _decisions(verdicts: Verdicts) -> list[pl.DataFrame]:
    judged = verdicts.keys(JUNCTIONS, "verdict").filter(pl.col("verdict") != Verdict.UNSURE.value)
    return [judged, verdicts.keys(PLACEMENTS, "choice")]


class JunctionsPanel(RunPanel):
    def __init__(self, workspace: Workspace) -> None:
        advice = "Add RNA-seq reads and a genome in the Data panel, and press Place. The splice junctions appear here."
        super().__init__(workspace, (Kind.PLACE,), "junctions", "No junctions yet", advice)
        self.junctions, self.multireads = JunctionPage(workspace), MultireadPage(workspace)
        self.genes = GeneCounts(workspace)
        self.pages = Pages(
            {
                JUNCTION_PAGE: (self.junctions, self.junctions.table.tools, "The splice junctions"),
                MULTIREAD_PAGE: (self.multireads, self.multireads.table.tools, "Pairs with several plausible loci"),
                GENE_PAGE: (self.genes, self.genes.tools, "Each gene's count and TPM"),
            }
        )
        self.table = self.junctions.table
        self._loader = workspace.latest()
        self.follow_verdicts(_decisions, self._recount)
        workspace.references_changed.connect(self.junctions.show_references)
        self.pages.changed.connect(self._page_changed)
        self.junctions.reads.activated.connect(self._show_candidates)
        self.junctions.browser.read_clicked.connect(partial(open_read, workspace, Kind.PLACE))
        self.junctions.candidates_button.clicked.connect(lambda: self._show_candidates(self.junctions.reads.current))
        self.set_content(self.pages)

    def show_runs(self) -> None:
        self.junctions.forget_run()
        self.multireads.forget_run()
        self.genes.say("", "")
        self._recount()

    def _recount(self) -> None:
        def recounted(reviewed: JunctionRows) -> None:
            self.junctions.show_junctions(reviewed)
            self.multireads.show_run(reviewed.run)
            self.genes.show_run(reviewed.run)

        def failed(error: BaseException) -> None:
            words = self.workspace.failure_words(error)
            self.junctions.say(*words)
            self.multireads.say(*words)
            self.genes.say(*words)

        if opened := self.workspace.placing:
            verdicts = self.workspace.verdicts
            self._loader.ask(lambda: JunctionRows.of(opened.run.reviewed(verdicts)), recounted, failed)

    def _page_changed(self) -> None:
        tables = {JUNCTION_PAGE: self.junctions.table, MULTIREAD_PAGE: self.multireads.table, GENE_PAGE: self.genes}
        self.table = tables[self.pages.choice]
        self.table.setFocus()

    def _show_candidates(self, read: dict[str, Any] | None) -> None:
        if read:
            self.multireads.seek(pl.col("pair_id") == read["pair_id"])
            self.pages.choose(MULTIREAD_PAGE)

    def reveal(self, target: Target) -> None:
        if target.read:
            self.multireads.seek(target.names_read & (pl.col("sample") == target.library if target.library else True))
            self.pages.choose(MULTIREAD_PAGE)
        elif target.locus and self.pages.choice == GENE_PAGE and target.job != Kind.PLACE:
            self.genes.seek(target)
        elif target.locus:
            self.pages.choose(JUNCTION_PAGE)
            self.junctions.details.choose(BROWSER)
            self.junctions.support.setValue(0)
            self.junctions.overlap.forget_region()
            self.junctions.table.clear_filters()
            self.junctions.seek(target)

    def view_state(self) -> dict[str, Any]:
        page = self.junctions
        return {
            "page": self.pages.choice,
            "details": page.details.choice,
            "support": page.support.value(),
            "shorten": page.browser.shorten.isChecked(),
            "browser": page.browser.view_state()
            | {"locus": page.browser.wide_view and astuple(page.browser.wide_view)},
            **page.overlap.view_state(),
            "sought": page.sought.locus and astuple(page.sought.locus),
            "gene": [page.sought.gene, page.sought.gene_id],
            "junctions": page.table.view_state(),
            "genes": self.genes.view_state(),
            "moved": self.multireads.only_moved,
            "multireads": self.multireads.table.view_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        page = self.junctions
        self.pages.choose(state["page"])
        page.details.choose(state["details"])
        view = page.browser.restore(state["browser"])
        page.support.setValue(state["support"])
        page.browser.shorten.setChecked(state["shorten"])
        page.overlap.restore(state)
        gene, gene_id = state["gene"]
        page.seek(Target(state["sought"] and Locus(*state["sought"]), gene, gene_id=gene_id), view)
        page.table.restore(state["junctions"])
        self.genes.restore(state["genes"])
        self.multireads.show_moved(state.get("moved", False))
        self.multireads.table.restore(state["multireads"])

    def exports(self) -> list[TableExport | Figure]:
        if not self.workspace.placing:
            return []
        if self.pages.choice == GENE_PAGE:
            return [self.genes.export("Genes")]
        if self.pages.choice == MULTIREAD_PAGE:
            return [self.multireads.table.export("Multireads"), *self.multireads.candidates.exports()]
        detail = self.junctions.details.currentWidget()
        shown = (
            detail.exports()
            if isinstance(detail, FigureCard | BrowserCard)
            else [self.junctions.reads.export("Junction's reads")]
        )
        return [self.junctions.table.export("Junctions"), *shown]
