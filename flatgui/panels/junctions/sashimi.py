"""The sashimi plot around the selected junction."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox

from flatengine.annotation.model import Annotation
from flatengine.figures.description import Figure
from flatengine.figures.sashimi import SashimiData, sashimi_figure
from flatengine.genome.locus import Locus
from flatgui.panels.junctions.rows import JunctionRows
from flatgui.panels.locus_card import LocusCard, with_room_to_drag
from flatgui.workspace.workspace import Workspace

_NEIGHBOURS = 4  # junctions on either side that the first view takes in


class SashimiCard(LocusCard):
    picked = Signal(object)  # a junction's row, whose arc was clicked

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "junctions")
        self._update = lambda: None
        self.samples, self.shorten = QComboBox(), QCheckBox("Shorten introns")
        self.samples.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.samples.setToolTip("Whose reads are drawn")
        self.shorten.setToolTip("Draw introns shorter than they are, so that exons are easier to see")
        for control in (self.samples, self.shorten):
            self.tools.insertWidget(self.tools.indexOf(self.zoom_out), control)
        self.samples.activated.connect(lambda: self._update())
        self.shorten.toggled.connect(lambda: self._update())
        self.view.clicked.connect(self._clicked)

    def offer_samples(self, names: list[str]) -> None:
        self.samples.clear()
        self.samples.addItems(["All samples", *names])
        self.samples.setVisible(len(names) > 1)

    def show_junctions(
        self, reviewed: JunctionRows, row: dict[str, Any] | None, min_reads: int, view: Locus | None
    ) -> None:
        """Without a `view`, the present one stays if it holds the selected `row`."""
        selected = Locus(row["contig"], row["start"], row["end"]) if row else None
        opened = self.workspace.placing
        view = view or (self.locus if not selected or _holds(self.locus, selected) else _framed(reviewed, selected))
        if not (opened and view):
            self.say("No junction selected", "Select one in the table, or search for a gene or a locus.")
            return
        length = opened.run.contig_lengths()[view.contig]
        sample = self.samples.currentText() if self.samples.currentIndex() > 0 else None
        make = partial(
            _figure, reviewed, opened.annotation, selected, min_reads, sample, self.shorten.isChecked(), length
        )
        self._update = lambda: self.show_junctions(reviewed, row, min_reads, self.locus)
        self.look_at(view.widened(0, length), make)

    def _clicked(self, plot: int, position: float, height: float) -> None:
        if self.figure and plot == 0 and height < 0:
            spanning = self.figure.numbers.filter(pl.col("start") <= position, pl.col("end") >= position)
            if len(spanning):
                middles = (spanning["start"].cast(float) + spanning["end"]) / 2
                self.picked.emit(spanning.row(int(np.argmin(abs(middles - position))), named=True))


def _holds(view: Locus | None, part: Locus) -> bool:
    return view is not None and view.contig == part.contig and view.start <= part.start and part.end <= view.end


def _framed(reviewed: JunctionRows, selected: Locus) -> Locus:
    """The junction with those that seem to be of the same transcript."""
    reach = max(1_500, 4 * (selected.end - selected.start))
    near = reviewed.junctions.filter(selected.widened(reach).overlaps)
    itself = near.filter(start=selected.start, end=selected.end).select("strand", "gene")
    near = near.join(itself, ["strand", "gene"], "semi", nulls_equal=True).filter("accepted")
    near = near.sort((pl.col("start").cast(int) - selected.start).abs()).head(2 * _NEIGHBOURS + 1)
    span = Locus(selected.contig, min([selected.start, *near["start"]]), max([selected.end, *near["end"]]))
    return span.widened(250 + (span.end - span.start) // 25)


def _figure(
    reviewed: JunctionRows,
    annotation: Annotation | None,
    selected: Locus | None,
    min_reads: int,
    sample: str | None,
    shorten: bool,
    length: int,
    view: Locus,
) -> Figure:
    around = with_room_to_drag(view, length)
    is_selected = (pl.col("start") == selected.start) & (pl.col("end") == selected.end) if selected else False
    drawn = reviewed.junctions.filter(pl.col("accepted") | is_selected, pl.col("placed_reads") >= min_reads)
    return sashimi_figure(
        SashimiData.of(reviewed.run.stored, drawn, annotation, around, sample), view, selected, shorten, length
    )
