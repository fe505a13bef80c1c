"""The table of splicing events, beside the sashimi plots of the selected one."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl
from PySide6.QtCore import Qt

from flatengine.comparison.design import Design
from flatengine.comparison.significance import FALSE_DISCOVERY_RATE
from flatengine.core.words import counted
from flatengine.figures.comparison.linked import shortened
from flatengine.figures.description import Figure
from flatengine.figures.sashimi.layout import points_text
from flatengine.project.search.target import Target
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.run import Run
from flatengine.verdicts import EVENTS
from flatgui.panels.abundances import MAX_SAMPLES
from flatgui.panels.comparison.page import Page
from flatgui.panels.comparison.sashimi import SashimiCard
from flatgui.panels.formats import position_text, tiny
from flatgui.widgets.basic import row
from flatgui.widgets.cards import split
from flatgui.widgets.table.columns import Column, Filter
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

if TYPE_CHECKING:  # SciPy must not be imported on the event loop
    from flatengine.comparison.splicing.changes import SplicingChanges

_NO_EVENTS = "No events", "An event needs reads of two forms of an RNA, in both groups. The run has none with enough."


def _interval(event: Mapping[str, Any]) -> str:
    return (
        "" if event["delta_low"] is None else f"{points_text(event['delta_low'])} to {points_text(event['delta_high'])}"
    )


def _name(event: Mapping[str, Any]) -> str:
    return event["gene_name"] or event["gene"] or position_text(event["contig"], event["start"])


def _columns(design: Design, has_genes: bool) -> list[Column]:
    psi = "per cent spliced in: the share of the form that includes more"
    return [
        Column("gene_name", "Gene", "Or the place of one in no gene.", from_row=_name, optional=True, is_name=True),
        Column("gene", "Gene ID", hidden=True, optional=True),
        Column(
            "contig",
            "Place",
            "The first base in which the two forms differ.",
            from_row=lambda event: position_text(event["contig"], event["start"]),
            hidden=has_genes,
            is_name=True,
        ),
        Column("event", "Event"),
        Column("delta_psi", "ΔPSI", f"The change, in percentage points of PSI, or {psi}.", points_text),
        Column("q_value", "q-value", "Of the events up to 0.05, at most about 5% are false.", tiny, optional=True),
        *(
            Column(f"psi_{group}", shortened(group, 14), f"PSI in {group}, or {psi}.", ".0%")
            for group in design.contrast
        ),
        Column("delta_low", "95% interval", "Of ΔPSI.", from_row=_interval, optional=True, hidden=True),
        Column("p_value", "p-value", format=tiny, hidden=True, optional=True),
        Column("fragments", "Fragments", "Those that tell the two forms apart, in all compared samples.", hidden=True),
        Column("multiread_share", "Multireads", "The part of those that also fit elsewhere.", ".0%", hidden=True),
        *(Column(name, name.capitalize(), hidden=True) for name in ("start", "end", "strand")),
        Column("event_id", "ID", "The contig, and the introns of both forms.", hidden=True),
        *(Column(f"sample_psi_{name}", name, f"PSI in {name}.", ".0%", hidden=True) for name in design.samples),
    ]


def _is_unchanged(event: Mapping[str, Any]) -> bool:
    return event["q_value"] is not None and event["q_value"] > FALSE_DISCOVERY_RATE


def _compared(run: PlaceRun) -> tuple["SplicingChanges", pl.DataFrame]:
    changes = run.splicing_changes()
    is_few = len(changes.design.samples) <= MAX_SAMPLES
    return changes, changes.scan_events().collect() if is_few else changes.events


class EventsPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, table := ResultTable(workspace, (), "events", EVENTS), "event_id")
        self._shown: PlaceRun | None = None  # whose events the table has
        table.view.is_faded, table.without_rows = _is_unchanged, _NO_EVENTS
        self.sashimi = SashimiCard(workspace)
        table.current_changed.connect(self._show_current)
        self.setLayout(row(split(Qt.Orientation.Horizontal, (table, 4), (self.sashimi, 5))))

    def load(self, run: Run) -> None:
        if not run.has_contrast:
            self.say("No groups to compare", "Splicing events are found between two groups, or two samples.")
        elif isinstance(run, PlaceRun):
            self.ask(partial(_compared, run), lambda found: self._show(run, *found))

    def _show(self, run: PlaceRun, changes: "SplicingChanges", rows: pl.DataFrame) -> None:
        self._shown, design, events = run, changes.design, counted(len(rows), "event")
        self.table.set_columns(_columns(design, not rows["gene_name"].is_null().all()))
        self.fill(rows)
        found = f"{len(changes.called):,} of {events} changed, at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
        self.report(found if design.has_replicates and len(rows) else "", [*design.notes])

    def _show_current(self, event: dict[str, Any] | None) -> None:
        if event and self._shown:
            self.sashimi.show_event(self._shown, event["event_id"])
        else:
            self.sashimi.say("", "")

    def seek(self, target: Target) -> None:
        locus = target.locus
        self.table.set_filter("search", Filter(target.gene or str(locus), target.has_row) if locus else None)

    def view_state(self) -> dict[str, Any]:
        return super().view_state() | {"style": self.sashimi.view_state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.sashimi.restore(state["style"])
        super().restore(state)

    def exports(self) -> list[TableExport | Figure]:
        return [self.table.export("Splicing events"), *self.sashimi.exports()]
