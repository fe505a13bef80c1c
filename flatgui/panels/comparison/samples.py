"""Are the samples sound? Their measures side by side, above a PCA and their curves."""

import math
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import Qt

from flatengine.comparison.soundness.checks import Soundness
from flatengine.figures.comparison.samples import along_genes_figure, lengths_figure, measures_figure, pca_plot
from flatengine.figures.description import Figure
from flatengine.runs.run import Run
from flatgui.panels.comparison.choosing import leave_out
from flatgui.panels.comparison.linked_card import LinkedCard, Maker
from flatgui.panels.comparison.page import Page
from flatgui.widgets.basic import Button, row
from flatgui.widgets.cards import split
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace

MEASURES, ALONG_GENES, LENGTHS = "Measures", "Along genes", "Lengths"
_TIPS = {
    MEASURES: "The table's columns as bars",
    ALONG_GENES: "Each sample's depth from the 5′ to the 3′ end of genes",
    LENGTHS: "Each sample's inserts by length",
}
_LEAVE_OUT, _USE_AGAIN = "Leave out", "Use again"
_SHORT_TITLES = {"intergenic": "Intergenic", "sense": "Sense", "three_prime": "3′ half", "insert_size": "Insert"}
_CHECK = pl.concat_list(pl.when("left_out").then(pl.lit("left out")), "concern").list.drop_nulls().list.join(": ")


def _columns(soundness: Soundness, noun: str) -> list[Column]:
    return [
        Column("sample", noun.capitalize(), is_name=True),
        Column("group", "Group", is_name=True, optional=True),
        Column("batch", "Batch", is_name=True, optional=True),
        *(
            Column(each.column, _SHORT_TITLES.get(each.column, each.title), f"{each.meaning}.", each.text)
            for each in soundness.measured.measures
        ),
        Column(
            "strandedness",
            "Strandedness",
            "Forward: first mates run along the RNA. Reverse: as with dUTP.",
            optional=True,
        ),
        Column("pc1", "PC1", "Its place along the first principal component.", ".2f", hidden=True),
        Column("pc2", "PC2", "And along the second.", ".2f", hidden=True),
        Column("check", "Check", "Why it is unlike the rest, and whether it is left out.", optional=True, default=""),
    ]


class SamplesPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, table := ResultTable(workspace, (), "samples"), "sample")
        self._soundness: Soundness | None = None
        table.view.is_faded = lambda sample: sample["left_out"]
        tip = "Whether the selected samples are used in comparisons. Nothing is run again (L)"
        self.toggle = Button(_LEAVE_OUT, self.toggle_selected, tip=tip)
        table.tools.insertWidget(table.tools.indexOf(table.filter_button), self.toggle)
        self.pca, self.card = LinkedCard(workspace), LinkedCard(workspace)
        self.figures = self.card.paged(_TIPS)
        self.figures.changed.connect(self._draw)
        table.current_changed.connect(self._draw)
        for card in (self.pca, self.card):
            card.picked.connect(self.select)
        below = split(Qt.Orientation.Horizontal, (self.pca, 1), (self.figures, 2))
        self.setLayout(row(split(Qt.Orientation.Vertical, (table, 2), (below, 3))))

    def load(self, run: Run) -> None:
        self.ask(run.soundness, partial(self._show, run))

    def say(self, title: str, advice: str) -> None:
        self._soundness = None
        super().say(title, advice)

    def _show(self, run: Run, soundness: Soundness) -> None:
        self._soundness, measured = soundness, soundness.measured
        self.figures.set_offered(ALONG_GENES, not measured.along_genes.is_empty())
        self.figures.set_offered(LENGTHS, not measured.lengths.is_empty())
        self.table.set_columns(_columns(soundness, run.nouns.sample))
        rows = soundness.table.with_columns(check=_CHECK).sort(pl.col("concern").is_null(), maintain_order=True)
        self.fill(rows, run.nouns.samples)
        are_named = soundness.table.filter(~pl.col("left_out"))["concern"].count()
        self.report("" if are_named or soundness.warnings() else soundness.sentences()[0], [])

    def _draw(self) -> None:
        soundness, sample = self._soundness, self.selected
        self.toggle.setEnabled(sample is not None)
        self.toggle.setText(_USE_AGAIN if sample and self.run and sample in self.run.left_out else _LEAVE_OUT)
        if not soundness:
            for card in (self.pca, self.card):
                card.say("", "")
            return
        self.pca.link(partial(pca_plot, soundness), sample, "No PCA", "It needs two samples that have counts.")
        count = len(soundness.measured.measures)
        makers: dict[str, Maker] = {
            MEASURES: partial(measures_figure, soundness, columns=count if count <= 6 else math.ceil(count / 2)),
            ALONG_GENES: partial(along_genes_figure, soundness),
            LENGTHS: partial(lengths_figure, soundness),
        }
        self.card.link(makers[self.figures.choice], sample)

    def toggle_selected(self) -> None:
        if self.run and self.isVisible() and (current := self.table.current):
            rows = self.table.model.rows
            names = rows.frame["sample"].gather(rows.shown[self.table.view.selected_positions()]).to_list()
            leave_out(self.workspace, self.run.kind, names or [current["sample"]], not current["left_out"])

    def view_state(self) -> dict[str, Any]:
        return super().view_state() | {"figure": self.figures.choice}

    def restore(self, state: dict[str, Any]) -> None:
        self.figures.choose(state["figure"])
        super().restore(state)

    def exports(self) -> list[TableExport | Figure]:
        return [self.table.export("Checks of the samples"), *self.pca.exports(), *self.card.exports()]
