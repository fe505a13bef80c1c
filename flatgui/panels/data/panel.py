"""Files on the left, the two jobs on the right; pages for a welcome, all samples, and the reads behind a count."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QScrollArea, QStackedWidget

from flatengine.figures.description import Figure
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.panels.data.files import FileList
from flatgui.panels.data.job_card import JobCard
from flatgui.panels.data.job_list import JobList
from flatgui.panels.data.plans import Plans
from flatgui.panels.data.reads import ReadsPage
from flatgui.panels.data.samples import SamplesPage
from flatgui.panels.data.welcome import Welcome
from flatgui.panels.panel import Panel
from flatgui.widgets.basic import STRETCH, column, framed, label, row
from flatgui.widgets.table.results import TableExport
from flatgui.workspace.workspace import Workspace


def _scrolling(content: QBoxLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(framed(content))
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


class DataPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._plans = plans = Plans(workspace, self)
        self.welcome, self.files, self.jobs = Welcome(workspace), FileList(workspace, plans), JobList(workspace)
        self.cards = {kind: JobCard(workspace, kind, plans, self._open_count, self._show_samples) for kind in Kind}
        self.sample_pages: dict[Kind, SamplesPage] = {}
        self.reads: ReadsPage | None = None
        heading = label("Jobs", "heading")
        heading.setMinimumHeight(self.files.add.sizeHint().height())
        left = column(self.files, STRETCH, margin=6)
        right = column(heading, *self.cards.values(), self.jobs, STRETCH, margin=6)
        overview = row(spacing=4, margin=10)
        overview.addWidget(_scrolling(left), 2)
        overview.addWidget(_scrolling(right), 3)
        self._overview, self._pages = framed(overview), QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._overview)
        self.setLayout(row(self._pages))
        workspace.inputs_changed.connect(self._inputs_changed)
        self._show_overview()

    @property
    def _samples_in_view(self) -> Kind | None:
        return next((kind for kind, page in self.sample_pages.items() if page is self._pages.currentWidget()), None)

    def _inputs_changed(self) -> None:
        """The page of samples stays while they are edited."""
        if not self._samples_in_view:
            self._show_overview()

    def _show_samples(self, kind: Kind) -> None:
        if kind not in self.sample_pages:
            self.sample_pages[kind] = SamplesPage(self.workspace, kind, self._plans, self._show_overview)
            self._pages.addWidget(self.sample_pages[kind])
        self.table = None
        self._pages.setCurrentWidget(self.sample_pages[kind])
        self.sample_pages[kind].view.setFocus()

    def _show_overview(self) -> None:
        project = self.workspace.project
        self.table = None
        self._pages.setCurrentWidget(self._overview if project.inputs.listed() or project.runs.all() else self.welcome)

    def _open_count(self, kind: Kind, fate: str, sample: str) -> None:
        """Matched reads are best seen with their hits."""
        if fate in ("exact", "non-exact"):
            self.workspace.navigate("Hits", Target(library=sample, exact=fate == "exact"))
        else:
            self._show_reads(kind, fate, sample)

    def _show_reads(self, kind: Kind, fate: str, sample: str) -> None:
        if not self.reads:
            self.reads = ReadsPage(self.workspace, self._show_overview)
            self._pages.addWidget(self.reads)
        self.reads.show_reads(kind, fate, sample)
        self._pages.setCurrentWidget(self.reads)
        self.table = self.reads.table
        self.table.setFocus()

    def view_state(self) -> dict[str, Any]:
        return {
            "reads": list(self.reads.which) if self.reads and self.table else None,
            "samples": self._samples_in_view,
        }

    def restore(self, state: dict[str, Any]) -> None:
        if which := state["reads"]:
            self._show_reads(Kind(which[0]), *which[1:])
        elif kind := state.get("samples"):
            self._show_samples(Kind(kind))
        else:
            self._show_overview()

    def exports(self) -> list[TableExport | Figure]:
        if self.table:
            return [self.table.export("Reads")]
        fates = [card.fates for card in self.cards.values()]
        samples = [*(card.samples for card in self.cards.values()), *self.sample_pages.values()]
        return [
            *(each.export() for each in fates if each.isVisible()),
            *(each.export() for each in samples if each.isVisible()),
        ]
