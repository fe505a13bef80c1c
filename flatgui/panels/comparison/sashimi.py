"""The selected event's sashimi plots, with the choices of how they are drawn on screen and on paper."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QMenu, QSpinBox

from flatengine.core.errors import FlatError
from flatengine.figures.browser.track import Pointed
from flatengine.figures.description import Figure
from flatengine.figures.sashimi.evidence import ALL, MILLIMETRES, NONE, OF_EVENT, Evidence, Style
from flatengine.figures.sashimi.figure import CAPTION, sashimi_figure
from flatengine.figures.sashimi.layout import lay_out
from flatengine.figures.sashimi.transcripts import NAME, chosen_transcripts
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.runs.placement.run import PlaceRun
from flatengine.runs.placement.sashimi import event_evidence
from flatengine.verdicts import JUNCTIONS, Verdict
from flatgui.panels.comparison.choosing import leave_out
from flatgui.plots.card import save_button
from flatgui.plots.sheet import SheetView
from flatgui.widgets.basic import STRETCH, Button, add_choice, column, label, literal, row, tooltip
from flatgui.widgets.cards import Card
from flatgui.workspace.workspace import Workspace

_WIDTHS = {85: "One column", 120: "A column and a half", 180: "Two columns"}
_TRANSCRIPTS = {OF_EVENT: "One for each form", ALL: "All", NONE: "None"}
_SWITCHES = {
    "shorten": "Shorten long introns",
    "same_scale": "One scale of depth",
    "other_junctions": "Other junctions",
}
_MAX_LISTED = 30  # transcripts in the menu
_MAX_PLOTS = 60  # more samples are always pooled by group on screen


class SashimiCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        self.view = SheetView()
        super().__init__(workspace, self.view, "junctions")
        self.look = Style()
        self.evidence: Evidence | None = None
        self._asked: tuple[PlaceRun, str] | None = None
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.browse = Button("Browser", self._browse, "quiet", tip="This event's junctions and reads, in the browser")
        self.choices = Button("Show", None, "quiet", "down", "The plots, the transcripts, and the size on paper")
        self.choices.setMenu(self.menu)
        self.save_button = save_button(self, self.exports, "Save figure")
        self._buttons = self.browse, self.choices, self.save_button
        for button in self._buttons:
            self.tools.addWidget(button)
            button.hide()
        self.title.setToolTip(tooltip(f"{CAPTION} Click an arc or a dot to judge it."))
        self.view.clicked.connect(self._offer)

    def show_event(self, run: PlaceRun, event_id: str) -> None:
        if self._asked and self._asked[1] != event_id and self.look.transcripts[0] not in _TRANSCRIPTS:
            self.look = replace(self.look, transcripts=(OF_EVENT,))  # those that were picked are another gene's
        self._asked = run, event_id
        tracks = self.look.tracks if len(run.design().samples) <= _MAX_PLOTS else "groups"
        self.request(partial(event_evidence, run, event_id, tracks), self._show)

    def _show(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.show_body(evidence.title)
        self.view.show_tracks(partial(lay_out, evidence, self.look))
        for button in self._buttons:
            button.show()

    def say(self, title: str, advice: str) -> None:
        self.evidence = None
        for button in self._buttons:
            button.hide()
        super().say(title, advice)

    def choose(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        if self.evidence and self._asked:
            self.show_event(*self._asked) if "tracks" in changes else self._show(self.evidence)

    def _fill_menu(self) -> None:
        if not (evidence := self.evidence):
            return
        menu, look = self.menu, self.look
        menu.clear()
        is_pooled = any(pile.is_group for pile in evidence.piles)
        if 2 < len(evidence.design.samples) <= _MAX_PLOTS:
            add_choice(menu, "Each sample", partial(self.choose, tracks="samples"), not is_pooled)
            add_choice(menu, "Each group", partial(self.choose, tracks="groups"), is_pooled)
            menu.addSeparator()
        for name, text in _SWITCHES.items():
            add_choice(menu, text, partial(self.choose, **{name: not getattr(look, name)}), getattr(look, name))
        menu.addSeparator()
        if len(evidence.transcripts):
            self._list_transcripts(menu.addMenu("Transcripts"), evidence)
        sizes = menu.addMenu("Size on paper")
        for width, text in _WIDTHS.items():
            is_chosen = (look.width, look.height) == (width, None)
            add_choice(sizes, f"{text}, {width} mm", partial(self.choose, width=width, height=None), is_chosen)
        add_choice(sizes, "Another size…", self._ask_for_size, look.width not in _WIDTHS or look.height is not None)

    def _list_transcripts(self, menu: QMenu, evidence: Evidence) -> None:
        for choice, text in _TRANSCRIPTS.items():
            add_choice(menu, text, partial(self.choose, transcripts=(choice,)), self.look.transcripts == (choice,))
        menu.addSeparator()
        drawn = set(chosen_transcripts(evidence, self.look.transcripts)["transcript"])
        for transcript, name in evidence.transcripts.select("transcript", name=NAME).head(_MAX_LISTED).iter_rows():
            toggled = tuple(sorted(drawn ^ {transcript})) or (NONE,)
            add_choice(menu, name, partial(self.choose, transcripts=toggled), transcript in drawn)

    def _ask_for_size(self) -> None:
        (least, most), dialog, form = MILLIMETRES, QDialog(self), QFormLayout()
        width = QSpinBox(minimum=least, maximum=most, value=int(self.look.width), suffix=" mm")
        height = QSpinBox(minimum=0, maximum=most, value=int(self.look.height or 0), suffix=" mm", singleStep=10)
        height.setSpecialValueText("as needed")
        form.addRow("Width", width)
        form.addRow("Height", height)
        confirm = Button("Use this size", dialog.accept, "primary")
        confirm.setDefault(True)
        note = label("Letters keep their size, so a figure is never lower than its plots need.", "muted", wrap=True)
        dialog.setLayout(column(form, note, row(STRETCH, Button("Cancel", dialog.reject), confirm), margin=16))
        dialog.setWindowTitle("Size on paper")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(lambda: self.choose(width=width.value(), height=height.value() or None))
        dialog.open()

    def _browse(self) -> None:
        if self.evidence:
            self.workspace.navigate("Junctions", Target(self.evidence.view, job=Kind.PLACE))

    def _offer(self, pointed: Pointed, place: QPoint) -> None:
        """What can be done about an arc or a dot."""
        menu, workspace, found = QMenu(self), self.workspace, pointed.row
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if pointed.kind == "sample":
            name = found["sample"]
            menu.addAction(literal(f"Leave out {name}"), lambda: leave_out(workspace, Kind.PLACE, [name]))
        else:
            intron = Locus(found["contig"], found["start"], found["end"])
            menu.addAction(
                "Show this junction", partial(workspace.navigate, "Junctions", Target(intron, job=Kind.PLACE))
            )
            menu.addAction("Reject this junction", partial(self._reject, intron))
        menu.popup(place)

    def _reject(self, intron: Locus) -> None:
        rows, news = pl.DataFrame([asdict(intron)]), f"Rejected the junction {intron}. Undo takes it back."
        workspace = self.workspace
        workspace.review(
            lambda review: review.judge(JUNCTIONS, rows, Verdict.REJECTED), lambda _: workspace.told.emit(news)
        )

    def view_state(self) -> dict[str, Any]:
        return asdict(self.look) | {"transcripts": list(self.look.transcripts)}

    def restore(self, state: dict[str, Any]) -> None:
        with suppress(FlatError):
            self.look = replace(Style(**state), transcripts=tuple(map(str, state["transcripts"])) or (OF_EVENT,))

    def exports(self) -> list[Figure]:
        return [sashimi_figure(self.evidence, self.look)] if self.evidence else []
