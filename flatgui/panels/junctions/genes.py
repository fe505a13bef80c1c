"""The genes' counts, which a run of a single sample has too."""

from functools import partial
from typing import Any

import polars as pl
from PySide6.QtGui import QShowEvent

from flatengine.project.search.target import Target
from flatengine.runs.placement.run import PlaceRun
from flatgui.panels.abundances import NO_ANNOTATION, count_table, search_filter, target_of
from flatgui.widgets.table.columns import Column
from flatgui.widgets.table.results import ResultTable
from flatgui.workspace.workspace import Workspace


class GeneCounts(ResultTable):
    """They are counted only while they are in view."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, (), "genes")
        self._waiting: PlaceRun | None = None
        self._genes = pl.DataFrame()
        self._gene_counter = workspace.latest()
        self.activated.connect(partial(_show_junctions, workspace))

    def show_run(self, run: PlaceRun) -> None:
        self._waiting = run
        if self.isVisible():
            self._count()

    def showEvent(self, event: QShowEvent) -> None:
        self._count()

    def _count(self) -> None:
        run, self._waiting = self._waiting, None
        if run and run.has_abundances:
            self._gene_counter.ask(lambda: count_table(run.abundances()), self._counted, self.show_failure)
        elif run:
            self.say(*NO_ANNOTATION)

    def _counted(self, table: tuple[list[Column], pl.DataFrame]) -> None:
        columns, self._genes = table
        self.set_columns(columns)
        self.set_rows(self._genes.lazy)

    def seek(self, target: Target) -> None:
        if self._genes.width:
            self.set_filter("search", search_filter(target, self._genes))


def _show_junctions(workspace: Workspace, gene: dict[str, Any] | None) -> None:
    if gene:
        workspace.navigate("Junctions", target_of(gene, "gene"))
