"""The browser of a matching run, with what a click in it opens: a site's reads beside it, and one read's flows."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.runs.kind import Kind
from flatgui.panels.browser.card import BrowserCard
from flatgui.panels.hits.flowgram import FlowgramCard
from flatgui.panels.site_card import SiteCard
from flatgui.widgets.basic import row
from flatgui.widgets.cards import Pages, split
from flatgui.workspace.workspace import Workspace


class ReadEvidence(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.site, self.browser = SiteCard(workspace), BrowserCard(workspace, Kind.MATCH)
        self.flowgram = FlowgramCard(workspace)
        self.flowgram.flow_card.setParent(self)
        self.flowgram.flow_card.hide()  # the site's card has its place
        self.pages = Pages(
            {
                "Browser": (self.browser, self.browser.tools, "The reference, the genes and the reads"),
                "Flowgram": (self.flowgram, self.flowgram.tools, "The signals of the read that you clicked"),
            }
        )
        self.site.read_clicked.connect(self._show_read)
        self.browser.read_clicked.connect(lambda read: self._show_read(read, self.site.locus))
        self.browser.run_clicked.connect(self._show_site)
        self.setLayout(row(split(Qt.Orientation.Horizontal, (self.site, 9), (self.pages, 11))))

    def forget_read(self) -> None:
        self.flowgram.show_nothing("No read chosen", "Click a read in the browser, or its dot in a site's evidence.")
        self.pages.choose("Browser")

    def _show_site(self, run: Locus, sample: str | None) -> None:
        self.site.show()
        self.site.show_run(run, sample, self.browser.reference)

    def _show_read(self, read: dict[str, Any], locus: Locus | None) -> None:
        self.flowgram.show_read_at(read["read_id"], locus)
        self.pages.choose("Flowgram")

    def exports(self) -> list[Figure]:
        return [*self.site.exports(), *(self.browser if self.pages.choice == "Browser" else self.flowgram).exports()]
