"""The ploidy that a sample's variants were called with, why, and the way to overrule it."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from flatengine.matcher.summary import Ploidy
from flatengine.project.planning.options import choose_options, chosen_options
from flatengine.runs.kind import Kind
from flatgui.widgets.basic import Button, ElidedLabel, add_choice, literal, row, tooltip
from flatgui.workspace.launching import start_run
from flatgui.workspace.workspace import Workspace

_WORDS = {Ploidy.HAPLOID: "Haploid", Ploidy.DIPLOID: "Diploid", Ploidy.MIXED: "Haploid, with minorities"}
_CHOICES = {None: "Find each sample's from its reads", 1: "All haploid, without minorities", 2: "All diploid"}


class PloidyLine(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.button = Button("", None, "quiet", "down")
        self.button.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(partial(self._list_choices, menu))
        self.reason = ElidedLabel(role="muted")
        self.setLayout(row(self.button, self.reason, spacing=2))

    def show_sample(self, sample: str | None) -> None:
        """Without a name, the first one's."""
        ploidies = opened.run.summary.ploidies if (opened := self._workspace.matching) else ()
        if not (own := next((each for each in ploidies if sample in (None, each.library)), None)):
            return
        words = f"{own.library}: {_WORDS[own.ploidy].lower()}" if ploidies[1:] else _WORDS[own.ploidy]
        self.button.setText(literal(words))
        self.reason.setText(own.reason)
        self.setToolTip(tooltip(f"{words}: {own.reason}. Click to choose another ploidy."))

    def _list_choices(self, menu: QMenu) -> None:
        menu.clear()
        if opened := self._workspace.matching:
            menu.addAction("Match again, with the ploidy:").setEnabled(False)
            for ploidy, words in _CHOICES.items():
                add_choice(menu, words, partial(self._match_with, ploidy), ploidy == opened.run.settings.ploidy)
            menu.setEnabled(not self._workspace.active_run(Kind.MATCH))

    def _match_with(self, ploidy: int | None) -> None:
        workspace, project = self._workspace, self._workspace.project

        def choose() -> None:
            others = {name: value for name, value in chosen_options(project, Kind.MATCH).items() if name != "ploidy"}
            choose_options(project, Kind.MATCH, others | ({"ploidy": ploidy} if ploidy else {}))

        if (opened := workspace.matching) and ploidy != opened.run.settings.ploidy:
            workspace.edit(choose, lambda _: start_run(workspace, Kind.MATCH))
