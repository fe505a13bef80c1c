"""The selected read's tri-flowgram and alignment, and the card beside it for the selected flow."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt

from flatengine.figures.description import Figure
from flatengine.figures.flowgram import (
    doubtful_flows,
    first_span,
    flow_figure,
    flowgram_figure,
    printed_flowgram,
    telling_flow,
)
from flatengine.genome.locus import Locus
from flatengine.reads.flows import FlowEvidence
from flatgui.panels.hits.alignment import AlignmentView
from flatgui.panels.hits.shown import Shown, shown_at
from flatgui.plots.card import FigureCard
from flatgui.widgets.basic import Button, label
from flatgui.workspace.workspace import Workspace

_NO_SIGNALS = "This read has no flow signals", "Its file holds base calls only, so there is no other way to read it."


class FlowCard(FigureCard):
    def __init__(self, workspace: Workspace, step: Callable[[int], None]) -> None:
        super().__init__(workspace, "hits")
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption.show()
        self.belief = label(wrap=True)
        self.content.addWidget(self.belief)
        self.previous = Button("", lambda: step(-1), "quiet", "back", "The doubtful flow before (Left)")
        self.next = Button("", lambda: step(1), "quiet", "forward", "The next doubtful flow (Right)")
        for button in (self.previous, self.next):
            self.tools.insertWidget(self.tools.indexOf(self.save_button), button)


class FlowgramCard(FigureCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "hits")
        self.shown: Shown | None = None
        self.flow = 0
        self.flow_card = FlowCard(workspace, self.step)
        self.alignment = AlignmentView()
        self.content.addWidget(self.alignment)
        self._explainer = workspace.latest()  # the flow card needs the answer even while this one is out of view
        self.view.clicked.connect(lambda _, place, __: self.select(round(place) - 1))

    def show_read(self, explain: Callable[[], Shown | None]) -> None:
        self._explainer.ask(
            explain, self._explained, lambda error: self.show_nothing(*self.workspace.failure_words(error))
        )

    def show_read_at(self, read_id: int, locus: Locus | None) -> None:
        if opened := self.workspace.matching:
            self.show_read(partial(shown_at, opened, read_id, locus))

    def show_nothing(self, title: str, advice: str) -> None:
        self._explainer.forget()
        self.shown = None
        self.say(title, advice)
        self.flow_card.say("", "")

    def _explained(self, shown: Shown | None) -> None:
        if not (shown and shown.flowgram.bases):
            self.show_nothing("Nothing to show", "No read with any flows passes the filters.")
            return
        self.shown, self.flow = shown, telling_flow(shown.flowgram) if shown.flow is None else shown.flow
        self._draw(first_span(shown.flowgram, self.flow))

    def select(self, flow: int) -> None:
        if self.shown and 0 <= flow < len(self.shown.flowgram.bases):
            self.flow = flow
            low, high = self.view.span if self.figure else (0, 0)
            shift = 0 if low < flow + 1 < high else flow + 1 - (low + high) / 2
            shift = min(max(shift, 0.5 - low), len(self.shown.flowgram.bases) + 0.5 - high)
            self._draw((low + shift, high + shift))

    def step(self, direction: int) -> None:
        """To the next or the previous doubtful flow, and round again."""
        if self.shown and len(flows := doubtful_flows(self.shown.flowgram)[::direction]):
            beyond = flows[direction * flows > direction * self.flow]
            self.select(int(beyond[0] if len(beyond) else flows[0]))

    def _draw(self, span: tuple[float, float]) -> None:
        if not (shown := self.shown):
            return
        flowgram, has_flows = shown.flowgram, shown.flowgram.evidence is not FlowEvidence.CALLS
        self.view.setVisible(has_flows)
        self.alignment.show_alignment(shown.alignment, self.flow, 1 if has_flows else 3)
        if has_flows:
            self.show_figure(flowgram_figure(flowgram, shown.title, span, self.flow))
            self.flow_card.show_figure(flow_figure(flowgram, self.flow))
            self.flow_card.belief.setText(shown.belief)
        else:
            self.say("", "")
            self.legend.hide()
            self.show_body(f"{shown.title}, base calls only")
            self.flow_card.say(*_NO_SIGNALS)

    def for_paper(self) -> Figure:
        shown = self.shown
        return (
            printed_flowgram(shown.flowgram, shown.alignment, shown.title, self.view.span)
            if shown
            else super().for_paper()
        )
