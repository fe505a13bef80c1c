"""Everything that speaks for or against the selected variant: the site's reads, the browser, and one read's flows."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flatengine.figures.description import Figure
from flatengine.figures.site.figure import SiteQuestion
from flatengine.genome.locus import Locus
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import VARIANTS
from flatgui.panels.browser.card import BrowserCard
from flatgui.panels.hits.flowgram import FlowgramCard
from flatgui.panels.site_card import SiteCard, named_sample
from flatgui.widgets.basic import row
from flatgui.widgets.cards import Pages, split
from flatgui.workspace.workspace import Workspace

Row = dict[str, Any]
_MARGIN = 22  # bases in view on each side of a variant, which leaves room for their letters


class VariantEvidence(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._shown: object = None
        self.site, self.browser = SiteCard(workspace), BrowserCard(workspace, Kind.MATCH)
        self.flowgram = FlowgramCard(workspace)
        self.flowgram.flow_card.setParent(self)
        self.flowgram.flow_card.hide()  # the site's card has its place
        self.pages = Pages(
            {
                "Browser": (self.browser, self.browser.tools, "The reads, sorted by their base at the variant"),
                "Flowgram": (self.flowgram, self.flowgram.tools, "The signals of the read that you clicked"),
            }
        )
        self.site.read_clicked.connect(self._show_read)
        self.browser.read_clicked.connect(lambda read: self._show_read(read, self.site.locus))
        self.browser.run_clicked.connect(lambda run, sample: self.site.show_run(run, sample, self.browser.reference))
        self.setLayout(row(split(Qt.Orientation.Horizontal, (self.site, 9), (self.pages, 11))))

    def show_variant(self, variant: Row) -> None:
        if not (opened := self._workspace.matching):
            return
        identity = opened.run, *(variant[name] for name in VARIANTS.columns)
        if identity == self._shown:  # a verdict must not undo the zoom
            return
        self._clear(identity)
        self.site.show_site(partial(_question, opened.run, variant))
        site = Locus(variant["contig"], variant["start"], variant["end"])
        self.browser.look_at(site.widened(_MARGIN), site, variant["reference"], site.start, variant["library"])

    def show_region(self, region: Locus | None) -> None:
        """For a table without a selected row."""
        self._clear(None)
        self.site.say("No variant selected", "Click a base of the reference in the browser to see the evidence there.")
        if region:
            self.browser.look_at(region)
        elif not self.browser.locus:
            self.browser.say("", "")

    def _clear(self, identity: object) -> None:
        self._shown = identity
        self.flowgram.show_nothing("No read chosen", "Click a read's dot on the left, or a read in the browser.")
        self.pages.choose("Browser")

    def _show_read(self, read: Row, locus: Locus | None) -> None:
        self.flowgram.show_read_at(read["read_id"], locus)
        self.pages.choose("Flowgram")

    def exports(self) -> list[Figure]:
        return [*self.site.exports(), *(self.browser if self.pages.choice == "Browser" else self.flowgram).exports()]


def _question(run: MatchRun, variant: Row) -> SiteQuestion:
    site = run.variant_evidence(
        *(variant[name] for name in ("contig", "position", "ref", "alt", "library", "reference"))
    )
    return SiteQuestion(site, variant, named_sample(run, variant["library"]))
