"""A table of each sample's contigs or references, above the browser on the selected one."""

from dataclasses import replace
from typing import Any

import polars as pl
from PySide6.QtCore import Qt

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.runs.kind import Kind
from flatgui.panels.browser.card import BrowserCard
from flatgui.panels.coverage.rows import KEY, CoverageRows
from flatgui.panels.formats import percent_text
from flatgui.panels.hits.groupings import rejections
from flatgui.panels.run_panel import RunPanel
from flatgui.widgets.basic import label
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

CONTIGS, REFERENCES = "Contigs", "References"
_SAMPLE = Column("sample", "Sample", is_name=True)
_REFERENCE = Column("reference", "Reference", "The FASTA file.", is_name=True)
_MEASURES = (
    Column("contig", "Contig", is_name=True),
    Column("contigs", "Contigs"),
    Column("length", "Length", "In bases."),
    Column("reads", "Reads", "A read with several loci is shared among them by its probabilities.", ",.0f"),
    Column("share", "Share", "Of the sample's matched reads.", percent_text),
    Column("breadth", "Breadth", "The share of its bases that a read covers.", percent_text),
    Column(
        "mean_depth",
        "Mean depth",
        "Over all its bases.",
        lambda depth: f"{depth:,.1f}" if depth >= 1 else f"{depth:.2g}",
    ),
    Column("median_depth", "Median depth", "The depth that half of its bases reach.", ",.0f"),
    Column("identity", "Identity", "Of the reads' base calls to it, over mismatches and gaps.", percent_text),
)


class CoveragePanel(RunPanel):
    table: ResultTable

    def __init__(self, workspace: Workspace) -> None:
        advice = "Add reads and a genome in the Data panel, and press Match. What they cover appears here."
        super().__init__(workspace, (Kind.MATCH,), "coverage", "No coverage yet", advice)
        self.rows: CoverageRows | None = None
        self.table = table = ResultTable(workspace, (), "contigs")
        self.browser = BrowserCard(workspace, Kind.MATCH)
        self.words = label(wrap=True)
        self.words.setContentsMargins(10, 0, 10, 6)
        table.content.insertWidget(1, self.words)
        self.pages = Pages(
            {
                CONTIGS: (table, table.tools, "A row for each contig or segment, in each sample"),
                REFERENCES: (table, table.tools, "A row for each FASTA file, in each sample"),
            }
        )
        self._counter = workspace.latest()
        self.pages.changed.connect(self._show_rows)
        self.pages.changed.connect(table.setFocus)
        table.current_changed.connect(self._show_current)
        self.follow_verdicts(rejections, self.show_runs)
        self.set_content(split(Qt.Orientation.Vertical, (self.pages, 14), (self.browser, 11)))

    def show_runs(self) -> None:
        def counted(rows: CoverageRows) -> None:
            self.rows = rows
            self._show_rows()

        if opened := self.workspace.matching:
            run, self.rows = opened.run.reviewed(self.workspace.verdicts), None
            self.table.say("Working…", "")
            self._counter.ask(lambda: CoverageRows.of(run), counted, self.table.show_failure)

    def _show_rows(self) -> None:
        if not (rows := self.rows):
            return
        by_contig = self.pages.choice == CONTIGS
        tip = "From its first base to its last, on one scale for each sample. Blank where no read lies."
        strip = Column(
            "strip", "Depth along it", tip, strip=lambda row: rows.strips.get(tuple(row[name] for name in KEY), ())
        )
        sample = replace(_SAMPLE, hidden=rows.references["sample"].n_unique() == 1)
        reference = replace(_REFERENCE, hidden=by_contig and rows.references["reference"].n_unique() == 1)
        self.table.set_columns([sample, reference, *_MEASURES, *[strip] * by_contig])
        self.table.set_rows((rows.contigs if by_contig else rows.references).lazy, noun=self.pages.choice.lower())

    def _show_current(self, row: dict[str, Any] | None) -> None:
        """A reference opens on its contig with most reads."""
        self.words.setVisible(bool(row))
        if not (row and self.rows):
            return
        named = f"{row['sample']}: " if self.rows.references["sample"].n_unique() > 1 else ""
        self.words.setText(named + self.rows.words(row["sample"]))
        own = self.rows.contigs.filter(pl.col(name) == row[name] for name in KEY if name in row)
        for contig in own.top_k(1, by="reads").iter_rows(named=True):
            whole = Locus(contig["contig"], 1, contig["length"])
            self.browser.look_at(whole, reference=contig["reference"], sample=contig["sample"])

    def view_state(self) -> dict[str, Any]:
        return {"page": self.pages.choice, "table": self.table.view_state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.pages.choose(state["page"])
        self.table.restore(state["table"])

    def exports(self) -> list[TableExport | Figure]:
        return (
            [self.table.export(f"Coverage of the {self.pages.choice.lower()}"), *self.browser.exports()]
            if self.rows
            else []
        )
