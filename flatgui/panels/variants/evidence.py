"""Everything that speaks for or against the selected variant: the site's reads, the browser, and one read's flows."""

from functools import partial
from typing import Any

from flatengine.figures.site.figure import SiteQuestion
from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.matching.run import MatchRun
from flatengine.verdicts import VARIANTS
from flatgui.panels.read_evidence import ReadEvidence
from flatgui.panels.site_card import named_sample
from flatgui.workspace.workspace import Workspace

Row = dict[str, Any]
_MARGIN = 22  # bases in view on each side of a variant, which leaves room for their letters


class VariantEvidence(ReadEvidence):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._shown: object = None
        self._sought = Target()  # to be framed for the next row

    def seek(self, target: Target) -> None:
        """A gene or a range is framed whole, until another variant is selected."""
        is_wide = target.locus and target.locus.end - target.locus.start > 2 * _MARGIN
        self._sought, self._shown = target if is_wide else Target(), None

    def show_variant(self, variant: Row) -> None:
        if not (opened := self._workspace.matching):
            return
        identity = opened.run, *(variant[name] for name in VARIANTS.columns)
        if identity == self._shown:  # a verdict must not undo the zoom
            return
        sought, self._sought, self._shown = self._sought, Target(), identity
        self.forget_read()
        self.site.show_site(partial(_question, opened.run, variant))
        site = Locus(variant["contig"], variant["start"], variant["end"])
        view, sort_at = (sought.view, None) if sought.view else (site.widened(_MARGIN), site.start)
        gene = sought.gene_id or variant["gene_name"] or ""
        self.browser.look_at(view, site, variant["reference"], sort_at, variant["library"], gene=gene)

    def show_region(self, region: Locus | None) -> None:
        """For a table without a selected row."""
        self._sought, self._shown = Target(), None
        self.forget_read()
        self.site.say("No variant selected", "Click a base of the reference in the browser to see the evidence there.")
        if region:
            self.browser.look_at(region)
        elif not self.browser.locus:
            self.browser.say("", "")


def _question(run: MatchRun, variant: Row) -> SiteQuestion:
    site = run.variant_evidence(
        *(variant[name] for name in ("contig", "position", "ref", "alt", "library", "reference"))
    )
    return SiteQuestion(site, variant, named_sample(run, variant["library"]))
