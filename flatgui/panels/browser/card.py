"""The browser as a card. It fetches and lays out on a thread whatever comes into view."""

from collections.abc import Callable
from dataclasses import asdict, astuple, replace
from functools import cache
from operator import is_not
from typing import Any

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QCheckBox, QToolTip

from flatengine.figures.browser.figure import browser_figure, title_of
from flatengine.figures.browser.frame import Frame, bases_between
from flatengine.figures.browser.layout import Picture, lay_out
from flatengine.figures.browser.reference import homopolymer_at
from flatengine.figures.browser.scene import Focus, Options
from flatengine.figures.browser.track import Pointed
from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.runs.browsing import Browsing
from flatengine.runs.kind import Kind
from flatengine.runs.run import Run
from flatgui.panels.browser.choices import TrackChoice, options_menu
from flatgui.panels.browser.filling import FillButton
from flatgui.plots.card import save_button
from flatgui.plots.tracks import TrackView
from flatgui.widgets.basic import Button, column, framed, tooltip
from flatgui.widgets.cards import Card
from flatgui.workspace.workspace import Workspace

_MIN_VIEW = 40  # bases, to which a jump to fewer is widened; as in IGV
_AROUND_PEAK = 500  # bases on either side
_HOW = (
    "Drag to move, or drag along the ruler to zoom to a range. The wheel zooms above the reads and scrolls among them. "
    "Click a read for its evidence, and right-click to sort the reads by a base."
)


class BrowserCard(Card):
    drawn = Signal()
    read_clicked = Signal(object)  # its row of DRAWN_READS, with its `contig`
    run_clicked = Signal(object, object)  # the Locus of a homopolymer run, and the sample of its track or None
    junction_clicked = Signal(object)  # its row
    variant_clicked = Signal(object)  # its row

    def __init__(self, workspace: Workspace, kind: Kind) -> None:
        self.view = TrackView()
        body = column(self.view)
        body.setContentsMargins(10, 0, 0, 4)
        super().__init__(workspace, framed(body), "junctions" if kind is Kind.PLACE else "hits")
        self.focus, self.options = Focus(), Options()
        self._kind, self._contig = kind, ""  # no contig while nothing is shown
        self._jump: Locus | None = None  # to be shown, and not yet drawn
        self._is_outdated = False  # the picture that is on its way
        self._reviewed: Run | None = None
        self._source: tuple[tuple[object, ...], Callable[[], Browsing]] | None = None
        self._namer = workspace.latest()
        self._pause = QTimer(self, singleShot=True, interval=30)
        self._pause.timeout.connect(self._follow_view)
        self._build_tools()
        self.view.moved.connect(self._moved)
        self.view.clicked.connect(self._clicked)
        self.view.hovered.connect(self._hovered)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(self._offer_options)
        workspace.references_changed.connect(self.redraw)
        workspace.run_changed.connect(self._run_changed)
        if kind is Kind.MATCH:  # a placement takes long to review, and its panel gives it to `show_run`
            workspace.verdicts_changed.connect(self.redraw)

    def _build_tools(self) -> None:
        self.title.setToolTip(tooltip(_HOW))
        self.tracks, self.shorten = TrackChoice(), QCheckBox("Shorten introns")
        self.tracks.chosen.connect(lambda choice: self.choose(**choice))
        self.shorten.setToolTip("Draw introns shorter than they are, so that exons are easier to see")
        self.shorten.toggled.connect(lambda shorten: self.choose(shorten=shorten))
        self.more = Button("Show", lambda: self._offer_options(None), "quiet", "down", "What is drawn, and how")
        self.zoom_out = Button("−", lambda: self.view.zoom(2), "quiet", tip="Zoom out (−)")
        self.zoom_in = Button("+", lambda: self.view.zoom(0.5), "quiet", tip="Zoom in (+)")
        self.fill, self.save_button = FillButton(self), save_button(self, self.exports)
        for tool in self.tracks, self.shorten, self.more, self.zoom_out, self.zoom_in, self.fill, self.save_button:
            self.tools.addWidget(tool)
        self.shorten.setVisible(self._kind is Kind.PLACE)
        self.tracks.hide()

    @property
    def locus(self) -> Locus | None:
        """What is in view, or is about to be."""
        return self._jump or (bases_between(self._contig, *self.view.span) if self._contig else None)

    @property
    def reference(self) -> str | None:
        return self.focus.reference

    @property
    def picture(self) -> Picture | None:
        return self.view.picture

    def look_at(
        self,
        view: Locus | None,
        selected: Locus | None = None,
        reference: str | None = None,
        sort_at: int | None = None,
        sample: str | None = None,
        **focus: Any,
    ) -> None:
        """Without a `view`, the present one stays. The other arguments are those of a `Focus`, but for the `sample`,
        to which the reads are narrowed unless the user has asked for several tracks."""
        self.focus = Focus(reference, selected, sort_at=sort_at, **focus)
        if sample and (self.options.tracks == "pooled" or self.options.sample):
            self.options = replace(self.options, sample=sample)
        if view:
            self._contig, self._jump = view.contig, view
        self.shorten.setEnabled(not self.focus.ends)
        if not view and self._jump and self._question.busy:  # the locus is shown first, and then its selected row
            self._is_outdated = True
        else:
            self.redraw()

    def go_to(self, view: Locus) -> None:
        """With the same focus, unless that lies on another contig."""
        if view.contig != self._contig:
            self.focus = Focus(self.focus.reference)
        self._contig, self._jump = view.contig, view
        self.redraw()

    def choose(self, **options: Any) -> None:
        if (chosen := replace(self.options, **options)) != self.options:
            self.options = chosen
            self.shorten.setChecked(chosen.shorten)
            self.redraw()

    def sort_at(self, position: int | None, **options: Any) -> None:
        self.focus, self.options = replace(self.focus, sort_at=position), replace(self.options, **options)
        self.view.verticalScrollBar().setValue(0)
        self.redraw()

    def show_run(self, reviewed: Run) -> None:
        """To be drawn from the next `look_at` on."""
        self._reviewed = reviewed

    def say(self, title: str, advice: str) -> None:
        self._contig, self._jump, self.view.picture = "", None, None
        super().say(title, advice)

    def _run_changed(self, kind: str) -> None:
        if kind == self._kind:
            self._reviewed, self._source = None, None
            self.say("", "")

    def redraw(self) -> None:
        self._is_outdated = False
        if self._contig and (draw := self._drawing()):
            self.request(draw, self._show)

    def _moved(self) -> None:
        if self._contig and not self._pause.isActive():
            self._pause.start()

    def _follow_view(self) -> None:
        """An answer that is on its way is awaited, or a long drag would never get one."""
        if self._question.busy:
            self._pause.start()
        elif self._jump or not self.isVisible():
            self.redraw()
        elif self._contig and (draw := self._drawing()):
            self._question.ask(draw, self._show, self.show_failure)

    def _browsing(self) -> Callable[[], Browsing] | None:
        """Made on a thread, and kept for as long as the run and its verdicts stay."""
        if not (opened := self.workspace.runs.get(self._kind)):
            return None
        reviewed, verdicts, place = self._reviewed, self.workspace.verdicts, (self._contig, self.focus.reference)

        def browsing() -> Browsing:
            run = reviewed or opened.run.reviewed(verdicts)
            return Browsing(run, opened.genome_with(*place), opened.annotation, *place)

        key = opened, reviewed or verdicts, place
        if not self._source or self._source[0][2] != place or any(map(is_not, self._source[0][:2], key)):
            self._source = key, cache(browsing)
            self.tracks.offer(opened.run.with_choices(verdicts))
        self.tracks.show_choice(self.options)
        return self._source[1]

    def _drawing(self) -> Callable[[], Picture] | None:
        if not (browsing := self._browsing()):
            return None
        focus, options, jump, size = self.focus, self.options, self._jump, self.view.viewport().size()
        frame, before = Frame(self._contig, *self.view.span, size.width()), self.picture
        if jump or not before or (before.focus, before.options) != (focus, options):
            before = None

        def draw() -> Picture:
            source = browsing()
            margin = max(_MIN_VIEW - (jump.end - jump.start), 0) // 2 if jump else 0
            own = Frame.of(jump.widened(margin, source.contig_length), frame.width) if jump else frame
            return lay_out(source.scene(own, focus, options), own, focus, options, size.height(), before)

        return draw

    def _show(self, picture: Picture) -> None:
        is_jump, self._jump = self._jump is not None, None
        self.view.show_picture(picture, is_jump)
        self.show_body(title_of(picture))
        self.drawn.emit()
        if self._is_outdated:
            # Paint first: beside the next drawing, each of Qt's calls would wait for Python's lock.
            QApplication.sendPostedEvents(self.window(), QEvent.Type.UpdateRequest)
            self.redraw()

    def _clicked(self, pointed: Pointed) -> None:
        row = pointed.row
        if pointed.kind == "contig" and (locus := self.locus):
            start = max(round(row["position"] - (locus.end - locus.start) / 2), 1)
            self.go_to(Locus(locus.contig, start, start + locus.end - locus.start))
        elif pointed.kind == "peak":
            self.go_to(row["locus"].widened(_AROUND_PEAK))
        elif pointed.kind == "base" and self.picture:
            sample = row["samples"][0] if len(row["samples"]) == 1 else self.options.sample
            self.run_clicked.emit(homopolymer_at(self.picture.scene, self._contig, row["position"]), sample)
            if self._kind is Kind.MATCH:
                self.fill.make_room_beside()
        elif pointed.kind == "transcripts":
            self.choose(all_transcripts=True)
        elif pointed.kind in ("read", "junction", "variant"):
            getattr(self, f"{pointed.kind}_clicked").emit(row)

    def _hovered(self, pointed: Pointed | None, place: QPoint) -> None:
        self._namer.forget()
        QToolTip.showText(place, tooltip(pointed.text if pointed else ""), self.view)
        opened = self.workspace.runs.get(self._kind)
        if opened and pointed and pointed.kind == "read" and pointed.row["count"] == 1:

            def named(name: str) -> None:
                if QToolTip.isVisible():
                    QToolTip.showText(place, tooltip(f"{name}\n{pointed.text}"), self.view)

            self._namer.ask(lambda: opened.run.read_name(pointed.row["read_id"]), named)

    def _offer_options(self, point: QPoint | None) -> None:
        """At a point of the view, or else under the button, for the view's middle."""
        if picture := self.picture:
            x = point.x() if point else self.view.viewport().width() / 2
            menu = options_menu(self, self, picture, round(self.view.position_at(x)))
            menu.popup(QCursor.pos() if point else self.more.mapToGlobal(self.more.rect().bottomLeft()))

    def exports(self) -> list[Figure]:
        if not (picture := self.picture):
            return []
        frame, room = Frame(picture.frame.contig, *self.view.span, picture.frame.width), self.view.viewport().height()
        return [browser_figure(picture.scene, frame, picture.focus, picture.options, room)]

    def view_state(self) -> dict[str, Any]:
        return {"options": asdict(self.options), "locus": self.locus and astuple(self.locus), "fills": self.fill.fills}

    def restore(self, state: dict[str, Any]) -> Locus | None:
        """Gives the range that was in view, for the panel to return to."""
        self.choose(**{name: state["options"][name] for name in asdict(self.options)})
        self.fill.set_filling(state["fills"])
        return Locus(*state["locus"]) if state["locus"] else None
