"""The table of hits and its filters, above the evidence for the selected row."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, cast

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget

from flatengine.core.words import counted
from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.matcher.summary import MatchSummary
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.verdicts import HITS
from flatgui.panels.browser.opening import open_read, open_variant
from flatgui.panels.hits.browser import HitBrowser
from flatgui.panels.hits.columns import CLUSTER_COLUMNS, HIT_COLUMNS, REVIEW_COLUMNS, for_run
from flatgui.panels.hits.evidence import HitEvidence
from flatgui.panels.hits.filters import KINDS, hit_filters, without
from flatgui.panels.hits.groupings import (
    SEQUENCE_KEY,
    by_hit,
    by_locus,
    by_sequence,
    hits_of_sequences,
    reads_in,
    rejections,
    to_review,
)
from flatgui.panels.run_panel import RunPanel
from flatgui.panels.threshold import set_threshold, threshold
from flatgui.widgets.basic import Button, label
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

TO_REVIEW, BY_HIT, BY_SEQUENCE, BY_LOCUS = "To review", "All hits", "By sequence", "By locus"


class HitsPanel(RunPanel):
    table: ResultTable

    def __init__(self, workspace: Workspace) -> None:
        advice = "Add reads and a genome in the Data panel, and press Match. The matched reads appear here."
        super().__init__(workspace, (Kind.MATCH,), "hits", "No hits yet", advice)
        self.target = Target()  # what the rows are narrowed to
        self._applied: dict[str, str] = {}  # each filter's label
        self._loading = False  # the rows in view are still another run's, or another grouping's
        self._regrouper, self._read_counter = workspace.latest(), workspace.latest()
        self._build()
        self.follow_verdicts(rejections, self._regroup)
        for signal in (workspace.verdicts_changed, workspace.references_changed):
            signal.connect(self._show_current)
        for table in (self.review, self.hits, self.loci):
            table.current_changed.connect(self._show_current)
            table.rows_changed.connect(self._rows_arrived)
        for table in (self.review, self.hits):
            table.rows_changed.connect(self._count_reads)
            table.filter_removed.connect(self._filter_removed)
        self.review.activated.connect(lambda: self.evidence.lists.choose("Loci"))
        self.loci.activated.connect(self._open_locus)
        for browser in (self.evidence.locus, self.cluster):
            browser.read_clicked.connect(partial(open_read, workspace, Kind.MATCH))
            browser.variant_clicked.connect(partial(open_variant, workspace))
        self.cluster.run_clicked.connect(self._open_site)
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
        self.table = self.review = ResultTable(workspace, REVIEW_COLUMNS, "rows", HITS)
        self.hits = ResultTable(workspace, HIT_COLUMNS, "hits", HITS)
        self.loci = ResultTable(workspace, CLUSTER_COLUMNS, "loci")
        self.kinds = QMenu(self)
        for words, exact in (("Every Kind", None), ("Exact", True), ("Non-exact", False)):
            self.kinds.addAction(words, partial(self._choose_kind, exact, ""))
        self.kinds.addSeparator()
        self._kind_choices = {
            difference: self.kinds.addAction(words.title(), partial(self._choose_kind, None, difference))
            for difference, words in KINDS.items()
        }
        self.read_counts = {table: label(role="muted") for table in (self.review, self.hits)}
        for table, read_count in self.read_counts.items():
            kind = Button("Kind", None, "quiet", "down", "Show only one kind of difference from the genome")
            kind.clicked.connect(partial(self._offer_kinds, kind))
            table.tools.insertWidget(table.tools.indexOf(table.chips), read_count)
            table.tools.insertWidget(table.tools.indexOf(table.filter_button), kind)
        self.pages = Pages(
            {
                TO_REVIEW: (self.review, self.review.tools, "Doubtful reads first; identical ones share a row"),
                BY_HIT: (self.hits, self.hits.tools, "A row for each read at each of its loci"),
                BY_SEQUENCE: (self.hits, self.hits.tools, "A row for each sequence; a verdict goes to all its reads"),
                BY_LOCUS: (self.loci, self.loci.tools, "Clusters of small RNAs; double-click one to see its hits"),
            }
        )
        self.evidence, self.cluster = HitEvidence(workspace), HitBrowser(workspace)
        self._details = QStackedWidget()
        self._details.addWidget(self.evidence)
        self._details.addWidget(self.cluster)

    def _offer_kinds(self, button: Button) -> None:
        self.kinds.popup(button.mapToGlobal(button.rect().bottomLeft()))

    def _choose_kind(self, exact: bool | None, difference: str) -> None:
        self._narrow(replace(self.target, exact=exact, difference=difference))

    def show_runs(self) -> None:
        summary = cast(MatchSummary, self.workspace.runs[Kind.MATCH].run.summary)
        self.review.set_columns(for_run(REVIEW_COLUMNS, summary))
        self.hits.set_columns(for_run(HIT_COLUMNS, summary))
        self.pages.set_offered(BY_LOCUS, not summary.has_long_reads)
        self._kind_choices["tail"].setVisible(not summary.has_long_reads)
        self._load()
        self._apply_filters()

    def _load(self) -> None:
        self.table = {TO_REVIEW: self.review, BY_LOCUS: self.loci}.get(self.pages.choice, self.hits)
        self._details.setCurrentIndex(self.table is self.loci)
        self._loading = True
        self._regrouper.forget()
        if self.table is not self.loci:  # each holds all the hits, which are too many to keep twice
            (self.hits if self.table is self.review else self.review).say("Working…", "")
        if self.table is self.review and (opened := self.workspace.matching):
            self.review.set_list(partial(to_review, opened.run.stored))
            self.review.select(pl.col("verdict").is_null())  # where the review left off
        elif rows := self._rows():
            self._set_rows(rows)

    def _rows(self) -> Callable[[], pl.LazyFrame] | None:
        if not (opened := self.workspace.matching):
            return None
        run, verdicts = opened.run.stored, self.workspace.verdicts
        groupings = {BY_SEQUENCE: partial(by_sequence, run, verdicts), BY_LOCUS: partial(by_locus, run, verdicts)}
        return groupings.get(self.pages.choice, partial(by_hit, run))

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
        if not (read_count := self.read_counts.get(self.table)):
            return
        rows, word = self.table.model.rows, "for" if self.table is self.review else "in"
        read_count.clear()
        self._read_counter.ask(
            lambda: f"{word} {counted(reads_in(rows.frame, rows.shown), 'read')}" if len(rows.shown) else "",
            read_count.setText,
        )

    def _regroup(self) -> None:
        """It can take seconds, in which the review goes on; so the row to stay at is taken only afterwards."""

        def regrouped(frame: pl.DataFrame) -> None:
            current, key = self.table.current, SEQUENCE_KEY if self.table is self.hits else ("locus",)
            self._set_rows(frame.lazy)
            if current:
                self.table.select(pl.all_horizontal(pl.col(name).eq_missing(current[name]) for name in key))

        if self.pages.choice in (BY_SEQUENCE, BY_LOCUS) and (rows := self._rows()):
            self._regrouper.ask(lambda: rows().collect(), regrouped, self.table.show_failure)

    def _narrow(self, target: Target) -> None:
        self.target = target
        self._apply_filters()

    def _apply_filters(self) -> None:
        filters = hit_filters(self.target, threshold(self.workspace))
        for name in self._applied | filters:
            if name not in filters or filters[name].label != self._applied.get(name):
                for table in (self.review, self.hits):
                    table.set_filter(name, filters.get(name))
        self._applied = {name: each.label for name, each in filters.items()}

    def _filter_removed(self, name: str) -> None:
        if name == "threshold":
            set_threshold(self.workspace, 0.0)
        self._narrow(without(self.target, name))

    def _show_current(self) -> None:
        if self._loading:
            return
        if self.table is self.loci:
            self.cluster.show_row(self.loci.current)
        elif not (hit := self.table.current) and self.target.read:
            self.evidence.show_read(self.target)
        else:
            self.evidence.show_hit(hit, self.review.members if self.table is self.review else None)

    def _open_locus(self, row: dict[str, Any]) -> None:
        self.workspace.navigate("Hits", Target(Locus(row["contig"], row["start"], row["end"])))

    def _open_site(self, run: Locus, sample: str | None) -> None:
        """From the browser of a locus, which has no card for it."""
        reference = self.cluster.reference
        self.workspace.navigate("Hits", Target(self.cluster.locus))
        self.evidence.show_site(run, sample, reference)

    def showEvent(self, event: QShowEvent) -> None:
        self._apply_filters()  # the threshold may have been dragged in Models

    def reveal(self, target: Target) -> None:
        """A search lists every hit, since a row to review has only one read, locus and library."""
        if not (target.sequence and self.pages.choice == BY_SEQUENCE):
            self.pages.choose(TO_REVIEW if target == Target() else BY_HIT)
        if target.read or target.locus or target.name:
            self.evidence.figures.choose("Flowgram" if target.read else "Browser")
        self.evidence.locus.seek(target)
        self._applied = dict.fromkeys(self._applied, "")  # set anew, so that a repeated search selects its row again
        self._narrow(target)
        self.review.clear_typed_filters()
        self.hits.clear_typed_filters()

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.pages.choice,
            "target": asdict(self.target),
            "figure": self.evidence.figures.choice,
            "browser": self.evidence.locus.view_state(),
            "list": self.evidence.lists.choice,
            "review": self.review.view_state(),
            "hits": self.hits.view_state(),
            "loci": self.loci.view_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.target = Target.restored(state["target"])
        self.pages.choose(state["page"])
        self.evidence.figures.choose(state["figure"])
        self.evidence.lists.choose(state["list"])
        self.evidence.locus.seek(self.target, self.evidence.locus.restore(state["browser"]))
        self._apply_filters()
        self.review.restore(state["review"])
        self.hits.restore(state["hits"])
        self.loci.restore(state["loci"])

    def exports(self) -> list[TableExport | Figure]:
        if not self.workspace.matching:
            return []
        if self.pages.choice == BY_LOCUS:
            return [self.loci.export("Loci"), *self.cluster.exports()]
        table = self.table.export("Hits")
        if title := {TO_REVIEW: "Reads to review", BY_SEQUENCE: "Distinct sequences"}.get(self.pages.choice):
            table = TableExport(title, table.rows, amount=table.amount)  # its rows are no single hits
        return [table, *self.evidence.exports()]
