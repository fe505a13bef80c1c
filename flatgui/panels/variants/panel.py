"""The table of variants, above the evidence for the selected one."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import Qt

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.review_list import ReviewList
from flatengine.verdicts import VARIANTS, Verdict
from flatgui.panels.run_panel import RunPanel
from flatgui.panels.variants.columns import is_uncalled, variant_columns
from flatgui.panels.variants.evidence import VariantEvidence
from flatgui.panels.variants.ploidy import PloidyLine
from flatgui.widgets.cards import Pages, split
from flatgui.widgets.table.columns import Filter
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

TO_REVIEW, CALLED = "To review", "Called"
_NONE_FOUND = "The reads agree with the reference wherever they cover it. Coverage shows where that is."
_NONE_CALLED = "“To review” lists what some reads suggest, and the run does not believe."


class VariantsPanel(RunPanel):
    table: ResultTable

    def __init__(self, workspace: Workspace) -> None:
        advice = "Add long reads and a genome in the Data panel, and press Match. The sample's variants appear here."
        super().__init__(workspace, (Kind.MATCH,), "variants", "No variants yet", advice)
        self.target = Target()  # what the rows are narrowed to
        self.table = table = ResultTable(workspace, (), "variants", VARIANTS)
        table.view.is_faded = is_uncalled
        self.ploidy, self.evidence = PloidyLine(workspace), VariantEvidence(workspace)
        table.tools.insertWidget(table.tools.indexOf(table.filter_button), self.ploidy)
        self.pages = Pages(
            {
                TO_REVIEW: (table, table.tools, "Doubtful ones first, with those that look like variants and are not"),
                CALLED: (table, table.tools, "Those that the run called or you accepted, along the genome"),
            }
        )
        self._finder = workspace.latest()
        self.pages.changed.connect(self._load)
        self.pages.changed.connect(table.setFocus)
        table.current_changed.connect(self._show_current)
        table.filter_removed.connect(lambda _: self._narrow(Target()))
        self.evidence.browser.variant_clicked.connect(self._select)
        self.set_content(split(Qt.Orientation.Vertical, (self.pages, 11), (self.evidence, 14)))

    def has_content(self) -> bool:
        return bool(self.workspace.matching and self.workspace.matching.run.has_variants)

    def show_runs(self) -> None:
        if opened := self.workspace.matching:
            self.table.set_columns(variant_columns(opened.run))
            self.ploidy.show_sample(None)
            self._load()

    def _load(self) -> None:
        if not (opened := self.workspace.matching):
            return
        run, is_review = opened.run.reviewed(self.workspace.verdicts), self.pages.choice == TO_REVIEW
        self.table.without_rows = ("No variants found", _NONE_FOUND) if is_review else ("None called", _NONE_CALLED)
        self.table.set_list(
            lambda _: run.review_list("variants") if is_review else _called(run),
            "candidates" if is_review else "variants",
        )
        if is_review:
            self.table.select(pl.col("verdict").is_null())  # where the review left off

    def _show_current(self, variant: dict[str, Any] | None) -> None:
        self._finder.forget()
        if variant:
            self.ploidy.show_sample(variant["library"])
            self.evidence.show_variant(variant)
        elif not self.table.busy and (opened := self.workspace.matching):
            self._finder.ask(partial(_region_to_show, opened.run, self.target), self.evidence.show_region)

    def _select(self, variant: dict[str, Any]) -> None:
        if self.target.locus and not self.target.locus.meets(
            Locus(variant["contig"], variant["start"], variant["end"])
        ):
            self._narrow(Target())
        self.table.select(pl.all_horizontal(pl.col(name) == variant[name] for name in VARIANTS.columns))

    def _narrow(self, target: Target) -> None:
        self.target, narrowing = target, None
        if locus := target.locus:
            # An indel is also found by its position in VCF, which is the base before its run.
            before = (pl.col("contig") == locus.contig) & pl.col("position").is_between(locus.start, locus.end)
            narrowing = Filter(target.gene or str(locus), locus.overlaps | before)
        elif target.name:
            narrowing = Filter(target.name, target.names_feature)
        self.table.set_filter("search", narrowing)

    def reveal(self, target: Target) -> None:
        self.evidence.seek(target)
        self.table.clear_filters()
        self._narrow(target)

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.pages.choice,
            "target": asdict(self.target),
            "table": self.table.view_state(),
            "browser": self.evidence.browser.view_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.pages.choose(state["page"])
        self._narrow(Target.restored(state["target"]))
        self.evidence.browser.restore(state["browser"])
        self.table.restore(state["table"])

    def exports(self) -> list[TableExport | Figure]:
        return [self.table.export("Variants"), *self.evidence.exports()] if self.has_content() else []


def _called(run: MatchRun) -> ReviewList:
    """Rejected ones stay, so that a row does not vanish under the keys."""
    listed = run.review_list("variants")
    rows = run.verdicts.apply(VARIANTS, listed.rows.lazy()).with_row_index()
    rows = rows.filter(pl.col("called") | (pl.col("verdict") == Verdict.ACCEPTED.value))
    rows = rows.join(run.stored.contigs().lazy().with_row_index("contig_number"), ["reference", "contig"])
    return replace(listed, order=rows.sort("contig_number", "position", "index").collect()["index"].to_numpy())


def _region_to_show(run: MatchRun, target: Target) -> Locus | None:
    """What was searched for, or else the place of some read."""
    hit = run.stored.hits().select("contig", "start", "end").head(1)
    return target.view or next((Locus(*row) for row in hit.collect().iter_rows()), None)
