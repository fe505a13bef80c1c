"""Going from what was clicked in a browser to its row in a table. Back returns."""

from dataclasses import replace
from typing import Any

from flatengine.genome.locus import Locus
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.workspace.launching import RESULT_PANELS
from flatgui.workspace.workspace import Workspace


def open_read(workspace: Workspace, kind: Kind, read: dict[str, Any]) -> None:
    """Its hit or its pair is selected, since that is what a verdict goes to."""
    if opened := workspace.runs.get(kind):
        hit = Locus(read["contig"], read["start"], read["end"]) if kind is Kind.MATCH else None
        target = Target(hit, library=read["sample"], whole_name=True)
        workspace.background(
            lambda: opened.run.read_name(read["read_id"]),
            lambda name: workspace.navigate(RESULT_PANELS[kind], replace(target, read=name)),
        )


def open_variant(workspace: Workspace, variant: dict[str, Any]) -> None:
    workspace.navigate("Variants", Target(Locus(variant["contig"], variant["start"], variant["end"])))
