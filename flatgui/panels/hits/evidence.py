"""Everything that speaks for or against the selected hit."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flatengine.figures.description import Figure
from flatengine.genome.locus import Locus
from flatengine.matcher.evidence.alternatives import alternative_calls
from flatengine.matcher.stored.edits import changed_flows
from flatengine.project.opening import OpenRun
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.runs.matching.run import MatchRun
from flatengine.runs.review_list import Members
from flatengine.verdicts import CALLS, HITS, Verdicts
from flatgui.panels.hits.browser import HitBrowser
from flatgui.panels.hits.choices import ChoiceCard
from flatgui.panels.hits.columns import CALL_COLUMNS, OTHER_LOCUS_COLUMNS
from flatgui.panels.hits.flowgram import FlowgramCard
from flatgui.panels.hits.shown import shown_read
from flatgui.panels.site_card import SiteCard
from flatgui.widgets.basic import row
from flatgui.widgets.cards import Pages, split
from flatgui.workspace.workspace import Workspace

Row = dict[str, Any]
_JUDGED = (*HITS.columns, "matched")


class _ReadHits(NamedTuple):
    own: pl.DataFrame
    identical: Callable[[], pl.DataFrame]  # the `_JUDGED` columns of all the hits that a choice is about


class HitEvidence(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._explained: object = None
        self.flowgram, self.locus = FlowgramCard(workspace), HitBrowser(workspace)
        self.calls = ChoiceCard(workspace, CALL_COLUMNS, None, "Read it so, and reject its hits that disagree")
        self.loci = ChoiceCard(workspace, OTHER_LOCUS_COLUMNS, HITS, "Accept this locus, and reject the read's others")
        self.figures = Pages(
            {
                "Flowgram": (self.flowgram, self.flowgram.tools, "The read's signals against the genome"),
                "Browser": (self.locus, self.locus.tools, "The reference, the genes and the reads around this hit"),
            }
        )
        flow, self.site = self.flowgram.flow_card, SiteCard(workspace)
        self.lists = Pages(
            {
                "Flow": (flow, flow.tools, "The probability of each run length in the selected flow"),
                "Calls": (self.calls, self.calls.tools, "Other ways to call this read, and which the genome has"),
                "Loci": (self.loci, self.loci.tools, "All the loci of this read"),
                "Site": (self.site, self.site.tools, "Every read's signal at the run that you clicked in the browser"),
            }
        )
        self.locus.run_clicked.connect(lambda run, sample: self.show_site(run, sample, self.locus.reference))
        self.site.read_clicked.connect(self._show_sites_read)
        workspace.run_changed.connect(self._forget_site)
        self._forget_site(Kind.MATCH)
        self.setLayout(row(split(Qt.Orientation.Horizontal, (self.figures, 13), (self.lists, 7))))

    def _forget_site(self, kind: str) -> None:
        if kind == Kind.MATCH:
            self.site.say("No site chosen", "Click a base of the reference in the browser.")

    def show_site(self, run: Locus, sample: str | None, reference: str | None) -> None:
        self.site.show_run(run, sample, reference)
        self.lists.choose("Site")

    def _show_sites_read(self, read: Row, site: Locus) -> None:
        self._explained = None
        self.flowgram.show_read_at(read["read_id"], site)
        self.figures.choose("Flowgram")

    def show_hit(self, hit: Row | None, members: Members | None = None) -> None:
        """For a row that stands for identical reads, `members` gives all their hits, and a choice goes to them all."""
        self.locus.show_row(hit)
        if not (hit and (opened := self._workspace.matching)):
            self._explained = None
            self.flowgram.show_nothing("No hit selected", "Select a row to see the evidence for it.")
            self.calls.say("", "")
            self.loci.say("", "")
            return
        identity = opened, *(hit[name] for name in ("read_id", *HITS.columns))
        if identity != self._explained:  # a verdict must not undo the zoom
            self._explained = identity
            self.flowgram.show_read(partial(shown_read, opened, hit, hit))
        run, verdicts = opened.run.stored, self._workspace.verdicts

        def read_hits() -> _ReadHits:
            own = run.hits_of(hit["read_id"])
            return _ReadHits(own, lambda: (members(own.select("read_id")) if members else own).select(_JUDGED))

        self.calls.request(lambda: (_calls(opened, verdicts, hit), read_hits()), self._offer_calls)
        self.loci.request(read_hits, partial(self._offer_loci, hit))

    def show_read(self, target: Target) -> None:
        """A read that has no hit in the table."""
        self.show_hit(None)
        if opened := self._workspace.matching:
            in_library = pl.col("library") == target.library if target.library else True
            first = opened.run.stored.reads().filter(target.names_read, in_library).head(1)
            self.flowgram.show_read(
                lambda: next((shown_read(opened, r, None) for r in first.collect().to_dicts()), None)
            )

    def _offer_calls(self, found: tuple[pl.DataFrame, _ReadHits]) -> None:
        calls, hits = found

        def use(number: int) -> None:
            call = calls.row(number, named=True)
            self._workspace.review(lambda review: review.choose_call(_read_as(hits, call), call["sequence"]))

        chosen = calls["chosen"].arg_true()
        remark = "✓ marks the call that you chose." if len(chosen) else "Ranked without regard to the genome."
        if calls["probability"].has_nulls():
            remark = "Without flow signals there is no other call."
        current = chosen[0] if len(chosen) else calls["occurs"].ne_missing("no").arg_max()
        self.calls.offer(calls, current or 0, remark, use)

    def _offer_loci(self, hit: Row, found: _ReadHits) -> None:
        hits = found.own

        def use(number: int) -> None:
            self._workspace.review(
                lambda review: review.choose_locus(pl.concat([hits.select(_JUDGED), found.identical()]), number)
            )

        tied = int((hits["probability"] == hits["probability"].max()).sum())
        remark = f"{len(hits):,} loci" + (
            "." if tied == 1 else ", all tied." if tied == len(hits) else f"; {tied:,} tie for the best."
        )
        own = hits.select(pl.all_horizontal(pl.col(name) == hit[name] for name in HITS.columns).arg_max()).item()
        self.loci.offer(hits, own, remark if len(hits) > 1 else "This is the read's only locus.", use)

    def exports(self) -> list[Figure]:
        site = self.site.exports() if self.lists.choice == "Site" else []
        return [*(self.locus if self.figures.choice == "Browser" else self.flowgram).exports(), *site]


def _read_as(hits: _ReadHits, call: Row) -> pl.DataFrame:
    """A hit that reads every flow as the call does matches it, whatever its tail and substitutions."""
    flows = changed_flows(call["edits"])
    agrees = pl.Series([changed_flows(edits) == flows for edits in hits.own["edits"].to_list()])
    is_agreed = pl.col("matched").is_in(hits.own["matched"].filter(agrees).implode())
    return hits.identical().with_columns(matched=pl.when(is_agreed).then(pl.lit(call["sequence"])).otherwise("matched"))


def _calls(opened: OpenRun[MatchRun], verdicts: Verdicts, hit: Row) -> pl.DataFrame:
    calls = alternative_calls(opened.run.stored, hit["read_id"], opened.genome_with(hit["contig"], hit["reference"]))
    chosen = verdicts.keys(CALLS, "choice").filter(library=hit["library"], read=hit["read"])["choice"]
    occurs = pl.lit("?")
    if "loci" in calls.columns:
        count = pl.col("loci").list.len()
        loci = count.cast(pl.String).replace({"0": "no", "1": "1 locus"}).str.replace(r"^\d+$", "$0 loci")
        occurs = pl.when("repetitive").then(pl.lit("repetitive")).otherwise(loci)
    return calls.with_columns(occurs=occurs, chosen=pl.col("sequence").is_in(chosen.implode()))
