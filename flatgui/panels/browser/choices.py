"""The browser's list of tracks, and its menu."""

from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QMenu, QStyleOptionComboBox, QWidget

from flatengine.figures.browser.layout import Picture
from flatengine.figures.browser.reference import homopolymer_at
from flatengine.figures.browser.scene import Options
from flatengine.genome.locus import Locus
from flatengine.runs.run import Run
from flatgui.widgets.basic import add_choice

_BASES_AROUND = 30  # on either side, after "Zoom to the Bases"
_ARROW = 40  # pixels of the list's width that are not for text
_ROWS = {"auto": "Full Height", "thin": "Thin", "none": "Hidden"}
_FRAMES = {"auto": "Where No Gene Tells the Frame", "+": "Plus Strand", "-": "Minus Strand", "none": "Never"}


class TrackChoice(QComboBox):
    chosen = Signal(object)  # the fields of `Options` that change

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(170)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip("Whose reads are drawn")
        self._choices: list[dict[str, Any]] = []
        self.activated.connect(lambda number: self.chosen.emit(self._choices[number]))

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        """Samples' long names mostly differ at their ends."""
        super().initStyleOption(option)
        room = self.width() - _ARROW
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideMiddle, room)

    def offer(self, run: Run) -> None:
        kinds = {"pooled": f"All {run.nouns.samples}", "samples": f"Each {run.nouns.sample}"}
        if len({sample.group for sample in run.sample_table}) > 1:
            kinds["groups"] = "Each group"
        choices = [{"tracks": kind, "sample": None} for kind in kinds] + [{"sample": name} for name in run.sample_names]
        if choices != self._choices:
            self._choices = choices
            self.clear()
            self.addItems([*kinds.values(), *run.sample_names])
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + _ARROW)
        self.setVisible(len(run.sample_names) > 1)

    def show_choice(self, options: Options) -> None:
        fitting = (n for n, each in enumerate(self._choices) if each.items() <= vars(options).items())
        self.setCurrentIndex(next(fitting, 0))


class Browser(Protocol):
    def choose(self, **options: Any) -> None: ...
    def sort_at(self, position: int | None, **options: Any) -> None: ...
    def go_to(self, view: Locus) -> None: ...


def options_menu(browser: Browser, parent: QWidget, picture: Picture, position: int) -> QMenu:
    """For a position in view."""
    menu, scene, options, contig = QMenu(parent), picture.scene, picture.options, picture.frame.contig
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sorted_at, run = picture.focus.sort_at, homopolymer_at(scene, contig, position)
    menu.addAction(f"Sort Reads by the Base at {position:,}", partial(browser.sort_at, position, group=""))
    menu.addAction(f"Group Reads by the Base at {position:,}", partial(browser.sort_at, position, group="base"))
    if run.start < position:  # an indel stands at the first base of its run
        name = f"{scene.letters_in(run)[1][:1]}×{run.end - run.start + 1}"
        menu.addAction(f"Group Reads by Indels in This {name}", partial(browser.sort_at, run.start, group="base"))
    by_strand = options.group == "strand"
    add_choice(menu, "Group Reads by Strand", partial(browser.choose, group="" if by_strand else "strand"), by_strand)
    if sorted_at is not None:
        menu.addAction("Undo Sorting and Grouping", partial(browser.sort_at, None, group=""))
    menu.addSeparator()
    switches = {"all_bases": "Every Letter of the Reads", "clips": "Clipped Bases"}
    switches |= {} if scene.is_spliced else {"miscalls": "Flow Miscalls"}
    switches |= {} if scene.transcripts is None else {"all_transcripts": "All Transcripts"}
    switches |= {"log_depth": "Depth on a Log Scale"}
    for name, words in switches.items():
        add_choice(menu, words, partial(browser.choose, **{name: not getattr(options, name)}), getattr(options, name))
    for name, title, choices in (("rows", "Reads", _ROWS), ("frames", "Three-Frame Translation", _FRAMES)):
        inner = menu.addMenu(title)
        for value, words in choices.items():
            add_choice(inner, words, partial(browser.choose, **{name: value}), getattr(options, name) == value)
    if not picture.focus.ends:
        menu.addSeparator()
        bases = Locus(contig, position, position).widened(_BASES_AROUND)
        menu.addAction("Zoom to the Bases", partial(browser.go_to, bases))
        menu.addAction("Whole Contig", partial(browser.go_to, Locus(contig, 1, scene.contig_length)))
    return menu
