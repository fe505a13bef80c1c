"""The table of genes or small RNAs with their changes, beside figures that are linked to it."""

from collections.abc import Mapping
from functools import partial, reduce
from operator import add
from typing import Any

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from flatengine.comparison.expression.changes import Changes
from flatengine.comparison.significance import FALSE_DISCOVERY_RATE, IS_CHANGED
from flatengine.figures.comparison.expression import ma_plot, volcano_plot
from flatengine.figures.comparison.groups import contrast_inks
from flatengine.figures.comparison.heat_map import ROWS, heat_map
from flatengine.figures.comparison.linked import shortened
from flatengine.figures.comparison.replicates import replicates_plot
from flatengine.figures.description import Figure
from flatengine.figures.scales import signed
from flatengine.project.search.target import Target
from flatengine.runs.run import Run
from flatgui.panels import abundances
from flatgui.panels.comparison.linked_card import LinkedCard
from flatgui.panels.comparison.page import Page
from flatgui.panels.formats import tiny
from flatgui.widgets.basic import row, tooltip
from flatgui.widgets.cards import split
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.launching import RESULT_PANELS
from flatgui.workspace.workspace import Workspace

VOLCANO, MA, HEAT_MAP, COUNTS = "Volcano", "MA plot", "Heat map", "Counts"
_TIPS = {
    VOLCANO: "Each change against the evidence for it. Click a point to go to its row",
    MA: "Each change against the abundance. Click a point to go to its row",
    HEAT_MAP: "The surest changes in each sample. Click a line to go to its row",
    COUNTS: "The selected row's count in each sample",
}
_HEAT_MAP_ROW = 17  # pixels
Listing = tuple[list[Column], pl.DataFrame, Changes | None]


def _interval(row: Mapping[str, Any]) -> str:
    return "" if row["low"] is None else f"{signed(row['low'])} to {signed(row['high'])}"


def _is_unchanged(row: Mapping[str, Any]) -> bool:
    return row.get("p_value") is not None and (row["q_value"] is None or row["q_value"] > FALSE_DISCOVERY_RATE)


def _listing(run: Run, unit: str) -> Listing:
    if not run.has_contrast:
        return *abundances.count_table(run.abundances(unit)), None
    changes = run.changes(unit)
    design, counted, rate = changes.design, changes.abundances, abundances.rate_word(changes.abundances)
    samples = design.samples if len(design.samples) <= abundances.MAX_SAMPLES else ()
    rows = changes.table() if samples else changes.rows.drop("row")
    for group in design.contrast:
        rates = (counted.table([name])[f"{name} {rate}"].to_numpy() for name in design.members(group))
        mean = pl.Series(f"{group} mean {rate}", reduce(add, rates) / len(design.members(group)))
        rows = rows.with_columns(mean.gather(changes.rows["row"]).round(3))
    columns = [
        *abundances.naming_columns(counted),
        Column("log2_fold_change", "log₂ change", f"Of {design.contrast}: +1 is twice as much.", signed),
        Column("low", "95% interval", "Of that change.", from_row=_interval, optional=True, hidden=True),
        Column("p_value", "p-value", format=tiny, hidden=True, optional=True),
        Column("q_value", "q-value", "Of the changes up to 0.05, about 5% are false.", tiny, optional=True),
        *(
            Column(
                f"{group} mean",
                f"Mean {shortened(group, 14)}",
                f"The mean of the normalised counts in {group}.",
                ",.0f",
            )
            for group in design.contrast
        ),
        *abundances.describing_columns(counted, samples),
        *(
            Column(f"{group} mean {rate}", f"{group} mean {rate}", format=",.1f", hidden=bool(samples))
            for group in design.contrast
        ),
        Column("untested", "Untested", "Why it has no q-value.", optional=True),
    ]
    return columns, rows, changes


def _summary(changes: Changes) -> str:
    if not changes.is_tested:
        return ""
    called, tested = changes.rows.filter(IS_CHANGED)["log2_fold_change"], changes.rows["q_value"].count()
    return (
        f"{(called > 0).sum():,} up and {(called < 0).sum():,} down of {tested:,} {changes.abundances.nouns} tested, "
        f"at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
    )


class ExpressionPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, table := ResultTable(workspace, (), "genes"), "id")
        self._changes: Changes | None = None
        self._rows, self._sought, self._unit = pl.DataFrame(), Target(), ""
        table.view.is_faded = _is_unchanged
        self.units = QComboBox()
        self.units.setToolTip(tooltip("What the reads are counted by"))
        table.tools.insertWidget(table.tools.indexOf(table.filter_button), self.units)
        self.card = LinkedCard(workspace)
        self.figures = self.card.paged(_TIPS)
        self.units.activated.connect(self._unit_chosen)
        self.figures.changed.connect(self._draw)
        self.card.picked.connect(self._picked)
        table.current_changed.connect(self._draw)
        table.activated.connect(self._show_reads)
        table.filter_removed.connect(lambda _: self.seek(Target()))
        self.setLayout(row(split(Qt.Orientation.Horizontal, (table, 5), (self.figures, 4))))

    def load(self, run: Run) -> None:
        self._unit = unit = self._unit if self._unit in run.compared_units else run.compared_units[0]
        self.units.clear()
        self.units.addItems([f"By {each}" for each in run.compared_units])
        self.units.setCurrentIndex(run.compared_units.index(unit))
        self.units.setVisible(len(run.compared_units) > 1)
        if run.has_abundances:
            self.ask(partial(_listing, run, unit), self._show)
        else:
            self.say(*abundances.NO_ANNOTATION)

    def _unit_chosen(self, number: int) -> None:
        if self.run:
            self._unit = self.run.compared_units[number]
            self.show_run(self.run, is_other_question=True, keeps_row=False)

    def say(self, title: str, advice: str) -> None:
        self._changes, self._rows = None, pl.DataFrame()
        super().say(title, advice)

    def _show(self, listing: Listing) -> None:
        columns, self._rows, changes = listing
        self._changes = changes
        self.figures.setVisible(changes is not None)
        if changes and not changes.is_tested and self.figures.choice == VOLCANO:
            self.figures.choose(MA)
        self.table.set_columns(columns)
        self.fill(self._rows, {"locus": "loci"}.get(self._unit, f"{self._unit}s"))
        self.seek(self._sought)
        self.report(_summary(changes) if changes else "", [*changes.notes] if changes else [])

    def _draw(self) -> None:
        if not (self.run and (changes := self._changes)):
            self.card.say("", "")
            return
        choice, selected = self.figures.choice, self.selected
        if choice == VOLCANO:
            self.card.link(partial(volcano_plot, changes), selected, "No p-values", "A volcano plot needs replicates.")
        elif choice == MA:
            self.card.link(partial(ma_plot, changes), selected)
        elif choice == HEAT_MAP:
            count = max(min((self.card.height() - 150) // _HEAT_MAP_ROW, 2 * ROWS), 5)
            self.card.link(partial(heat_map, changes, count=count), selected, "Nothing has reads")
        else:
            inks = contrast_inks(self.run.sample_table, changes.design.contrast)
            self.card.link(partial(replicates_plot, changes, inks=inks), selected, "No row selected")

    def _picked(self, key: str) -> None:
        """The figures show all rows, so the filters give way to one that they hide."""
        if self.figures.choice != COUNTS:
            rows = self.table.model.rows
            if key not in rows.frame["id"].gather(rows.shown):
                self._sought = Target()
                self.table.clear_filters()
            self.select(key)

    def _show_reads(self, row: dict[str, Any] | None) -> None:
        if row and self.run:
            self.workspace.navigate(RESULT_PANELS[self.run.kind], abundances.target_of(row, self._unit))

    def seek(self, target: Target) -> None:
        self._sought = target
        if self._rows.width:
            self.table.set_filter("search", abundances.search_filter(target, self._rows))

    def view_state(self) -> dict[str, Any]:
        return super().view_state() | {"figure": self.figures.choice, "unit": self._unit}

    def restore(self, state: dict[str, Any]) -> None:
        self.figures.choose(state["figure"])
        if self.run and state["unit"] in self.run.compared_units and self._unit not in ("", state["unit"]):
            self._unit_chosen(self.run.compared_units.index(state["unit"]))
        self._unit = state["unit"] or self._unit
        super().restore(state)

    def exports(self) -> list[TableExport | Figure]:
        return [self.table.export("Changes in expression" if self._changes else "Counts"), *self.card.exports()]
