"""The table of hits and its filters, above the evidence for the selected row."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from flatengine.core.words import counted
from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.matcher.summary import Fate
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.verdicts import HITS
from flatgui.panels.hits.columns import CLUSTER_COLUMNS, HIT_COLUMNS
from flatgui.panels.hits.evidence import HitEvidence
from flatgui.panels.hits.filters import hit_filters, without
from flatgui.panels.hits.groupings import (
    SEQUENCE_KEY,
    by_locus,
    by_read,
    by_sequence,
    hits_of_sequences,
    reads_in,
    rejections,
)
from flatgui.panels.hits.neighbours import NeighboursCard
from flatgui.panels.run_panel import RunPanel
from flatgui.panels.threshold import set_threshold, threshold
from flatgui.widgets.basic import Button, label
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

BY_READ, BY_SEQUENCE, BY_LOCUS = "By read", "By sequence", "By locus"


class HitsPanel(RunPanel):
    table: ResultTable

    def __init__(self, workspace: Workspace) -> None:
        advice = "Add reads and a genome in the Data panel, and press Match. The matched reads appear here."
        super().__init__(workspace, (Kind.MATCH,), "hits", "No hits yet", advice)
        self._target: Target | None = None  # what the rows are narrowed to; None until the user or a run decides
        self._applied: dict[str, str] = {}  # each filter's label
        self._loading = False  # the rows in view are still another run's, or another grouping's
        self._regrouper, self._read_counter = workspace.latest(), workspace.latest()
        self._build()
        self.follow_verdicts(rejections, self._regroup)
        for signal in (workspace.verdicts_changed, workspace.references_changed, self.hits.current_changed):
            signal.connect(self._show_current)
        self.loci.current_changed.connect(self._show_current)
        for table in (self.hits, self.loci):
            table.rows_changed.connect(self._rows_arrived)
        self.hits.rows_changed.connect(self._count_reads)
        self.loci.activated.connect(self._open_locus)
        self.hits.filter_removed.connect(self._filter_removed)
        self.pages.changed.connect(self._load)
        self.pages.changed.connect(lambda: self.table.setFocus())
        for words, key, step in (("Previous Doubtful Flow", "Left", -1), ("Next Doubtful Flow", "Right", 1)):
            self.addAction(action := QAction(words, self))
            action.setShortcut(key)
            action.triggered.connect(partial(self.evidence.flowgram.step, step))
        sources = workspace.matching.run.summary.sources if workspace.matching else ()
        if {source.run.evidence for source in sources} == {"calls"}:
            self.evidence.lists.choose("Loci")  # there are no flows to look at
        self.set_content(split(Qt.Orientation.Vertical, (self.pages, 11), (self._details, 14)))

    def _build(self) -> None:
        workspace = self.workspace
        self.table = self.hits = ResultTable(workspace, HIT_COLUMNS, "hits", HITS)
        self.loci = ResultTable(workspace, CLUSTER_COLUMNS, "loci")
        self.read_count = label(role="muted")
        self.hits.tools.insertWidget(self.hits.tools.indexOf(self.hits.chips), self.read_count)
        tip = "The reads that base calling alone would have lost"
        self.non_exact_button = Button(
            "Only non-exact", lambda: self._narrow(replace(self.target, exact=False)), "link", tip=tip
        )
        self.hits.tools.insertWidget(self.hits.tools.indexOf(self.hits.filter_button), self.non_exact_button)
        self.pages = Pages(
            {
                BY_READ: (self.hits, self.hits.tools, "A row for each read at each of its loci"),
                BY_SEQUENCE: (self.hits, self.hits.tools, "A row for each sequence; a verdict goes to all its reads"),
                BY_LOCUS: (self.loci, self.loci.tools, "Clusters of small RNAs; double-click one to see its hits"),
            }
        )
        self.evidence, self.cluster = HitEvidence(workspace), NeighboursCard(workspace)
        self._details = QStackedWidget()
        self._details.addWidget(self.evidence)
        self._details.addWidget(self.cluster)

    @property
    def target(self) -> Target:
        """At first the non-exact matches, if the run has any."""
        if self._target or not (opened := self.workspace.matching):
            return self._target or Target()
        summary = opened.run.summary
        has_non_exact = summary.settings.keep != "exact" and any(
            each.fates[Fate.NON_EXACT] for each in summary.libraries
        )
        return Target(exact=False if has_non_exact else None)

    def show_runs(self) -> None:
        self._load()
        self._apply_filters()

    def _load(self) -> None:
        self.table = self.loci if self.pages.choice == BY_LOCUS else self.hits
        self._details.setCurrentIndex(self.table is self.loci)
        self._loading = True
        self._regrouper.forget()
        if rows := self._rows():
            self._set_rows(rows)

    def _rows(self) -> Callable[[], pl.LazyFrame] | None:
        if not (opened := self.workspace.matching):
            return None
        run, verdicts = opened.run.stored, self.workspace.verdicts
        groupings = {BY_SEQUENCE: partial(by_sequence, run, verdicts), BY_LOCUS: partial(by_locus, run, verdicts)}
        return groupings.get(self.pages.choice, partial(by_read, run))

    def _set_rows(self, rows: Callable[[], pl.LazyFrame]) -> None:
        workspace, opened = self.workspace, self.workspace.matching
        if opened and self.pages.choice == BY_SEQUENCE:
            self.hits.set_rows(
                rows, lambda some: hits_of_sequences(opened.run.stored, workspace.verdicts, some), "sequences"
            )
        else:
            self.table.set_rows(rows, noun="hits" if self.table is self.hits else "loci")

    def _rows_arrived(self) -> None:
        if self._loading and self.sender() is self.table:
            self._loading = False
            self._show_current()

    def _count_reads(self) -> None:
        """A row is not a read: a read may have several loci, and a collapsed one stands for many."""
        rows = self.hits.model.rows
        self.read_count.clear()
        self._read_counter.ask(
            lambda: f"in {counted(reads_in(rows.frame, rows.shown), 'read')}" if len(rows.shown) else "",
            self.read_count.setText,
        )

    def _regroup(self) -> None:
        """It can take seconds, in which the review goes on; so the row to stay at is taken only afterwards."""

        def regrouped(frame: pl.DataFrame) -> None:
            current, key = self.table.current, SEQUENCE_KEY if self.table is self.hits else ("locus",)
            self._set_rows(frame.lazy)
            if current:
                self.table.select(pl.all_horizontal(pl.col(name).eq_missing(current[name]) for name in key))

        if self.pages.choice != BY_READ and (rows := self._rows()):
            self._regrouper.ask(lambda: rows().collect(), regrouped, self.table.show_failure)

    def _narrow(self, target: Target) -> None:
        self._target = target
        self._apply_filters()

    def _apply_filters(self) -> None:
        filters = hit_filters(self.target, threshold(self.workspace))
        for name in self._applied | filters:
            if name not in filters or filters[name].label != self._applied.get(name):
                self.hits.set_filter(name, filters.get(name))
        self._applied = {name: each.label for name, each in filters.items()}
        self.non_exact_button.setVisible(self.target.exact is None)

    def _filter_removed(self, name: str) -> None:
        if name == "threshold":
            set_threshold(self.workspace, 0.0)
        self._narrow(without(self.target, name))

    def _show_current(self) -> None:
        if self._loading:
            return
        if self.table is self.loci:
            self.cluster.show_row(self.loci.current)
        elif not (hit := self.hits.current) and self.target.read:
            self.evidence.show_read(self.target)
        else:
            self.evidence.show_hit(hit)

    def _open_locus(self, row: dict[str, Any]) -> None:
        self.workspace.navigate("Hits", Target(Locus(row["contig"], row["start"], row["end"])))

    def showEvent(self, event: QShowEvent) -> None:
        self._apply_filters()  # the threshold may have been dragged in Models

    def reveal(self, target: Target) -> None:
        if not (target.sequence and self.pages.choice == BY_SEQUENCE):
            self.pages.choose(BY_READ)
        if target.locus or target.name:
            self.evidence.figures.choose("Locus")
        elif target.read:
            self.evidence.figures.choose("Flowgram")
        self.hits.clear_filters()
        self._applied = {}
        self._narrow(target)

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.pages.choice,
            "target": self._target and asdict(self._target),
            "figure": self.evidence.figures.choice,
            "list": self.evidence.lists.choice,
            "hits": self.hits.view_state(),
            "loci": self.loci.view_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        saved = state["target"]
        self._target = saved and Target(**saved | {"locus": saved["locus"] and Locus(**saved["locus"])})
        self.pages.choose(state["page"])
        self.evidence.figures.choose(state["figure"])
        self.evidence.lists.choose(state["list"])
        self._apply_filters()
        self.hits.restore(state["hits"])
        self.loci.restore(state["loci"])

    def exports(self) -> list[TableExport | Figure]:
        if not self.workspace.matching:
            return []
        if self.pages.choice == BY_LOCUS:
            return [self.loci.export("Loci"), *self.cluster.exports()]
        table = self.hits.export("Hits")
        if self.pages.choice == BY_SEQUENCE:
            table = TableExport("Distinct sequences", table.rows)  # its rows are no single hits
        return [table, *self.evidence.exports()]
