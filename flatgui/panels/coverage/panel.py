"""A table of each sample's contigs or references, above the browser on the selected one."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import Qt

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.panels.browser.opening import open_variant
from flatgui.panels.coverage.rows import KEY, CoverageRows
from flatgui.panels.formats import depth_text, percent_text
from flatgui.panels.hits.groupings import rejections
from flatgui.panels.read_evidence import ReadEvidence
from flatgui.panels.run_panel import RunPanel
from flatgui.widgets.basic import Button, label
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

CONTIGS, REFERENCES = "Contigs", "References"
_ABOVE_ROWS = 110  # pixels for the tools, the sentence and the headings
_SAMPLE = Column("sample", "Sample", is_name=True)
_REFERENCE = Column("reference", "Reference", "The FASTA file.", is_name=True)
_MEASURES = (
    Column("contig", "Contig", is_name=True),
    Column("contigs", "Contigs"),
    Column("length", "Length", "In bases."),
    Column("reads", "Reads", "A read with several loci is shared among them by its probabilities.", ",.0f"),
    Column("share", "Share", "Of the sample's matched reads.", percent_text),
    Column("breadth", "Breadth", "The share of its bases that a read covers.", percent_text),
    Column("mean_depth", "Mean depth", "Over all its bases.", depth_text),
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
        self.evidence = ReadEvidence(workspace)
        self.browser = self.evidence.browser
        self._wanted = Target()  # to be shown for the next row, in place of its whole contig
        self._shown: object = None
        self.browser.variant_clicked.connect(partial(open_variant, workspace))
        self.evidence.site.tools.addWidget(Button("", self._close_site, "quiet", "close", "Close the evidence"))
        self._close_site()
        self.words = label(wrap=True)
        self.words.setContentsMargins(10, 0, 10, 6)
        table.content.insertWidget(1, self.words)
        table.empty.setMinimumHeight(1)  # or its picture would keep room that a single row does not need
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
        self._splitter = split(Qt.Orientation.Vertical, (self.pages, 1), (self.evidence, 1))
        self._is_fitted = False
        self.set_content(self._splitter)

    def _close_site(self) -> None:
        self.evidence.site.say("", "")
        self.evidence.site.hide()

    def _fit_table(self, rows: int) -> None:
        """Once: the few rows of a virus leave the rest of the panel to the browser."""
        if not self._is_fitted and self.isVisible():
            self._is_fitted, whole = True, self._splitter.height()
            height = min(_ABOVE_ROWS + rows * self.table.view.verticalHeader().defaultSectionSize(), whole // 2)
            self._splitter.setSizes([height, whole - height])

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
        self._fit_table(len(rows.contigs))
        self._select_wanted()

    def _select_wanted(self) -> None:
        """Its contig's row, of the sample in view."""
        if self.rows and (locus := self._wanted.locus) and self.pages.choice == CONTIGS:
            sample = self._wanted.library or self.rows.contigs["sample"][0]
            self.table.select((pl.col("contig") == locus.contig) & (pl.col("sample") == sample))

    def _show_current(self, row: dict[str, Any] | None) -> None:
        """A reference opens on its contig with most reads."""
        self.words.setVisible(bool(row))
        if not (row and self.rows):
            return
        named = f"{row['sample']}: " if self.rows.references["sample"].n_unique() > 1 else ""
        self.words.setText(named + self.rows.words(row["sample"]))
        own = self.rows.contigs.filter(pl.col(name) == row[name] for name in KEY if name in row)
        wanted = self._wanted.view
        if wanted and wanted.contig not in own["contig"]:
            return  # the table has yet to follow
        for contig in own.top_k(1, by="reads").iter_rows(named=True):
            shown = tuple(contig[name] for name in KEY)
            if wanted or shown != self._shown or not self.browser.locus:  # a recount must not undo the zoom
                view = wanted or self.rows.reaches.get(shown) or Locus(contig["contig"], 1, contig["length"])
                gene, self._wanted, self._shown = self._wanted.gene_id, Target(), shown
                self._close_site()
                self.evidence.forget_read()
                self.browser.look_at(view, reference=contig["reference"], sample=contig["sample"], gene=gene)

    def reveal(self, target: Target) -> None:
        self._wanted = replace(target, library=self.table.current["sample"] if self.table.current else "")
        self.table.clear_filters()
        self.pages.choose(CONTIGS)
        self._select_wanted()

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.pages.choice,
            "table": self.table.view_state(),
            "browser": self.browser.view_state(),
            "sample": self.table.current["sample"] if self.table.current else "",
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._wanted = Target(self.browser.restore(state["browser"]), library=state["sample"])
        self.pages.choose(state["page"])
        self.table.restore(state["table"])

    def exports(self) -> list[TableExport | Figure]:
        title = f"Coverage of the {self.pages.choice.lower()}"
        return [self.table.export(title), *self.evidence.exports()] if self.rows else []
