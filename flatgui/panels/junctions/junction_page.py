"""The table of junctions, above the evidence for the selected one and the figures of them all."""

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSpinBox, QWidget

from flatengine.annotation.model import exons_of, introns_of
from flatengine.core.jobs import Job, Workers
from flatengine.figures.junction_summary import summary_figure
from flatengine.genome.locus import Locus
from flatengine.junctions.confirmation import confirm
from flatengine.project.search.target import Target
from flatengine.runs.placement.confirmations import save_confirmation, with_confirmation
from flatengine.runs.placement.junction_review import junction_list
from flatengine.verdicts import JUNCTIONS, Verdict
from flatgui.panels.junctions.browser import JunctionBrowser
from flatgui.panels.junctions.columns import READ_COLUMNS, junction_columns
from flatgui.panels.junctions.overlap import OverlapCard
from flatgui.panels.junctions.rows import KEY, JunctionRows, is_junction
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import Button, label, row, tooltip
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.columns import Filter
from flatgui.widgets.table.results import ResultTable
from flatgui.workspace.preferences import ask_for_file
from flatgui.workspace.workspace import Workspace

BROWSER, BOTH_ENDS = "Browser", "Both ends"


class JunctionPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._reviewed: JunctionRows | None = None
        self._wanted_view: Locus | None = None
        self.sought = Target()
        self.table = ResultTable(workspace, junction_columns(), "junctions", JUNCTIONS)
        self.support = QSpinBox(minimum=0, maximum=1_000_000, suffix=" reads")
        self.support.setSpecialValueText("any")
        self.support.setToolTip(tooltip("Hide the junctions with fewer placed reads, in the table and the browser"))
        for control in (label("Minimum support", "muted"), self.support):
            self.table.tools.insertWidget(self.table.tools.indexOf(self.table.filter_button), control)
        self._build_details()
        self.support.valueChanged.connect(self._support_changed)
        self.table.current_changed.connect(self._show_current)
        self.table.filter_removed.connect(self._filter_removed)
        self.setLayout(row(split(Qt.Orientation.Vertical, (self.table, 9), (self.details, 11))))
        self.setFocusProxy(self.table)

    def _build_details(self) -> None:
        workspace = self._workspace
        self.browser, self.overlap = JunctionBrowser(workspace), OverlapCard(workspace)
        self.summary = FigureCard(workspace, "junctions")
        self.reads = ResultTable(workspace, READ_COLUMNS, "reads across this junction")
        self.candidates_button = Button("Show its candidates", tip="The selected read's candidates, side by side")
        self.reads.current_changed.connect(lambda read: self.candidates_button.setEnabled(bool(read)))
        self.reads.tools.insertWidget(self.reads.tools.indexOf(self.reads.filter_button), self.candidates_button)
        tip = "Choose a FASTA file of ESTs or cDNAs, and see which junctions they confirm"
        self.confirm_button = Button("Confirm with ESTs…", self.confirm, tip=tip)
        self.summary.tools.insertWidget(1, self.confirm_button)
        pages: dict[str, tuple[JunctionBrowser | FigureCard | ResultTable, str]] = {
            BROWSER: (self.browser, "The selected junction among its neighbours, with the genes and the reads"),
            BOTH_ENDS: (self.browser, "The two ends of its intron side by side, with the reads across it"),
            "Reads": (self.reads, "The reads behind the selected junction's counts"),
            "Overlap": (self.overlap, "All junctions, against the annotation and another program's list"),
            "Summary": (self.summary, "All junctions, by class and motif"),
        }
        self.details = Pages({name: (page, page.tools, tip) for name, (page, tip) in pages.items()})
        self.details.changed.connect(self._show_current)
        self.browser.junction_clicked.connect(lambda junction: self.table.select(is_junction(junction)))
        self.overlap.picked.connect(lambda part: self.table.set_filter("overlap", part))

    def forget_run(self) -> None:
        self._reviewed = None
        self.browser.say("", "")
        self.reads.say("", "")

    def say(self, title: str, advice: str) -> None:
        self.forget_run()
        self.table.say(title, advice)
        self.summary.say("", "")
        self.overlap.show_junctions(pl.DataFrame())

    def show_junctions(self, reviewed: JunctionRows) -> None:
        same_run, self._reviewed = self._reviewed is not None, reviewed
        self.table.set_columns(junction_columns(reviewed.run.sample_names))
        self._fill_table(same_run)
        self.summary.draw(lambda: summary_figure(reviewed.called))
        self.show_references()

    def show_references(self) -> None:
        if self._reviewed:
            self.overlap.show_junctions(self._reviewed.called)
            self._show_current()

    def seek(self, target: Target, view: Locus | None = None) -> None:
        """Show the junctions of a locus or a gene, and the locus itself, or else a `view`, even if it has none."""
        self.sought, self._wanted_view, locus = target, view or target.view, target.locus
        condition = Filter(target.gene or str(locus), self._has_junction(), "start") if locus else None
        self.table.set_filter("locus", condition)

    def _has_junction(self) -> pl.Expr:
        """An intron that two genes share is listed under one of them, but belongs to both."""
        target, opened = self.sought, self._workspace.placing
        if not (target.locus and target.gene_id and opened and opened.annotation):
            return target.has_row
        own = opened.annotation.transcripts.filter(gene=target.gene_id)
        introns = introns_of(exons_of(own)).select(pl.struct("start", "end")).to_series()
        is_own = pl.struct(pl.col("start", "end").cast(pl.Int64)).is_in(introns.implode())
        is_opposite = pl.col("gene").is_null() & pl.col("strand").is_in(
            own["strand"].replace({"+": "-", "-": "+"}).implode()
        )
        return (target.has_row & ~is_opposite) | (target.locus.overlaps & is_own)

    def confirm(self) -> None:
        workspace, opened = self._workspace, self._workspace.placing
        if not (opened and (genome := opened.genome) and (reviewed := self._reviewed)):
            workspace.warned.emit("Confirming junctions needs the run's genome; locate it in the Data panel.")
        elif path := ask_for_file(self, "Choose a FASTA file of ESTs or cDNAs"):

            def job(workers: Workers) -> Job[pl.Series]:
                workspace.project.check_writable()
                flags = yield from confirm(reviewed.junctions, genome, path, workers)
                save_confirmation(opened.run.folder, path, reviewed.junctions.with_columns(confirmed=flags))
                return flags

            def confirmed(flags: pl.Series) -> None:
                self._fill_table(keep_row=True)
                called = flags.filter(reviewed.junctions["accepted"])
                workspace.told.emit(f"{path.name} confirms {called.sum():,} of {len(called):,} called junctions.")

            workspace.jobs.start("Confirming junctions", job, confirmed)

    def _fill_table(self, keep_row: bool) -> None:
        if (reviewed := self._reviewed) and (opened := self._workspace.placing):
            current = self.table.current
            rows, threshold = reviewed.junctions.lazy(), opened.run.settings.min_junction_probability
            self.table.set_list(
                lambda _: junction_list(with_confirmation(rows, opened.run.folder).collect(), threshold)
            )
            if keep_row and current:
                self.table.select(is_junction(current))

    def _support_changed(self, min_reads: int) -> None:
        condition = Filter(f"{min_reads:,} or more reads", pl.col("placed_reads") >= min_reads)
        self.browser.choose(min_support=min_reads)
        self.table.set_filter("support", condition if min_reads else None)

    def _filter_removed(self, name: str) -> None:
        if name == "support":
            self.support.setValue(0)
        elif name == "locus":
            self.sought = Target()
        elif name == "overlap":
            self.overlap.forget_region()

    def _show_current(self) -> None:
        if self._reviewed and not self.table.busy:
            view, self._wanted_view = self._wanted_view, None
            ends = self.details.choice == BOTH_ENDS
            self.browser.show_junction(self._reviewed, self.table.current, view, self.sought.gene_id, ends)
            self._show_reads()

    def _show_reads(self) -> None:
        opened, junction = self._workspace.placing, self.table.current
        if self.details.currentWidget() is self.reads and self._reviewed and opened:
            if not junction:
                self.reads.say("No junction selected", "Select one in the table to see its reads.")
                return
            # A rejected junction shows the reads that it had.
            run = opened.run if junction["verdict"] == Verdict.REJECTED else self._reviewed.run
            self.reads.set_rows(lambda: run.stored.junction_reads(*(junction[name] for name in KEY)).lazy())
