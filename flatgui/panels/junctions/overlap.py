"""The called junctions against another program's list and the annotation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QSpinBox

from flatengine.figures.description import Figure
from flatengine.figures.junction_summary import overlap_figure, overlap_region
from flatengine.genome.names import contig_lengths
from flatengine.junctions.comparison import MAX_TOLERANCE, found_in
from flatengine.junctions.lists import read_junctions
from flatengine.project.inputs.files import Role
from flatgui.panels.junctions.rows import KEY
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import Button, label, tooltip
from flatgui.widgets.table.columns import Filter
from flatgui.workspace.preferences import ask_for_file
from flatgui.workspace.workspace import Workspace


@dataclass(frozen=True, eq=False)
class _Lists:
    ours: pl.DataFrame
    theirs: pl.DataFrame | None
    name: str  # of theirs
    annotated: pl.DataFrame | None
    tolerance: int

    def figure(self) -> Figure:
        return overlap_figure(self.ours, self.theirs, self.name, self.annotated, self.tolerance)

    def region_at(self, x: float, y: float) -> list[bool] | None:
        """Whether a point of the diagram lies in the list's circle and in the annotation's; None outside ours."""
        in_ours, *inside = overlap_region(x, y, (True, self.theirs is not None, self.annotated is not None))
        return [bool(each) for each in inside] if in_ours else None

    def filter_of(self, inside: list[bool]) -> Filter:
        """For those of our junctions that a region of the diagram stands for."""
        others = {self.name: self.theirs, "the annotation": self.annotated}
        rows, words = self.ours, []
        for (name, other), wanted in zip(others.items(), inside, strict=True):
            if other is not None:
                rows = rows.filter(found_in(rows, other, self.tolerance) == wanted)
                words.append(f"{'in' if wanted else 'not in'} {name}")
        keys = rows.select(pl.struct(KEY)).to_series().implode()
        return Filter("Called, " + ", ".join(words), pl.struct(KEY).is_in(keys))


class OverlapCard(FigureCard):
    picked = Signal(object)  # a Filter for the part of the diagram that was clicked, or None

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "junctions")
        self._ours = pl.DataFrame()
        self._compared: _Lists | None = None
        self._region: list[bool] | None = None  # that was clicked
        self._compared_with: object = None
        self._paths: dict[int, Path] = {}  # of the lists, by their inputs' ids
        self._newest_list = 0
        self._picker = workspace.latest()
        self.lists = QComboBox()
        self.lists.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.lists.setToolTip("Another program's junctions")
        self.add_button = Button(
            "Add a list…", self.add_list, tip="BED12 from TopHat or regtools, or STAR's SJ.out.tab"
        )
        self.tolerance = QSpinBox(maximum=MAX_TOLERANCE, suffix=" bases")
        self.tolerance.setToolTip(tooltip("How far apart two junctions' ends may lie and still count as one"))
        for control in (self.lists, self.add_button, label("Tolerance", "muted"), self.tolerance):
            self.tools.insertWidget(self.tools.indexOf(self.save_button), control)
        self.lists.activated.connect(self._compare)
        self.tolerance.valueChanged.connect(self._compare)
        self.view.clicked.connect(self._clicked)
        self.content.addWidget(hint := label("Click a part of FlatGUI's circle to list its junctions.", "muted"))
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        workspace.inputs_changed.connect(self._offer_lists)
        self._offer_lists()

    def show_junctions(self, called: pl.DataFrame) -> None:
        self._ours = called
        self._compare()

    def add_list(self) -> None:
        if path := ask_for_file(self, "Add another program's junctions"):
            add = partial(self.workspace.edit_inputs, lambda inputs: inputs.add(path, Role.JUNCTIONS))
            self.workspace.background(lambda: read_junctions(path), lambda _: add())

    def _offer_lists(self) -> None:
        """The chosen list stays so until another is added."""
        chosen, self._paths = self.lists.currentData(), {}
        self.lists.clear()
        for item in reversed(self.workspace.project.inputs.listed(Role.JUNCTIONS)):
            self.lists.addItem(item.path.name, item.id)
            self._paths[item.id] = item.path
        self.lists.setVisible(self.lists.count() > 0)
        if (newest := max(self._paths, default=0)) > self._newest_list:
            self._newest_list = chosen = newest
        self._choose(chosen)

    def _choose(self, input_id: int | None) -> None:
        self.lists.setCurrentIndex(max(self.lists.findData(input_id), 0))
        self._compare()

    def view_state(self) -> dict[str, Any]:
        return {"tolerance": self.tolerance.value(), "list": self.lists.currentData(), "region": self._region}

    def restore(self, state: dict[str, Any]) -> None:
        self._region, self._compared_with = state.get("region"), None
        self.tolerance.setValue(state["tolerance"])
        self._choose(state.get("list"))

    def forget_region(self) -> None:
        self._region = None
        self._picker.forget()

    def _pick(self, lists: Callable[[], _Lists]) -> None:
        """The table's filter follows the diagram, even while that is out of view."""
        if region := self._region:
            self._picker.ask(lambda: lists().filter_of(region), self.picked.emit, self._failed)
        else:
            self._picker.forget()
            self.picked.emit(None)

    def _failed(self, error: BaseException) -> None:
        self.picked.emit(None)
        self.workspace.report(error)

    def _compare(self) -> None:
        opened, ours, tolerance = self.workspace.placing, self._ours, self.tolerance.value()
        path = self._paths.get(self.lists.currentData())
        if not (opened and ours.width and (path or opened.annotation)):
            self.say("Nothing to compare with yet", "Add another program's list, or place again with an annotation.")
            self._compared_with = None
            self._picker.forget()
            self.picked.emit(None)
            return

        @cache
        def lists() -> _Lists:
            theirs = read_junctions(path, contig_lengths(opened.genome) if opened.genome else None) if path else None
            annotated = opened.annotation.introns if opened.annotation else None
            return _Lists(ours, theirs, path.name if path else "", annotated, tolerance)

        def compared(result: tuple[_Lists, Figure]) -> None:
            self._compared = result[0]
            self.show_figure(result[1])

        self.request(lambda: (lists(), lists().figure()), compared)
        # A verdict alone does not renew the filter, so that the table holds still during a review.
        if (compared_with := (opened, path, tolerance)) != self._compared_with:
            self._compared_with = compared_with
            self._pick(lists)

    def _clicked(self, _: int, x: float, y: float) -> None:
        if lists := self._compared:
            self._region = lists.region_at(x, y)
            self._pick(lambda: lists)
