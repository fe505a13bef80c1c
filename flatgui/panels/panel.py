"""What a panel offers the window."""

from typing import Any

from PySide6.QtWidgets import QWidget

from flatengine.figures.description import Figure
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatgui.widgets.table.results import ResultTable, TableExport
from flatgui.workspace.workspace import Workspace


class Panel(QWidget):
    """Its module is imported on a thread, and it is built when first shown. Another project gets new panels."""

    table: ResultTable | None = None  # the one in view, on which the Review menu and Copy act
    job: Kind | None = None  # whose run is in view, in a panel that shows either

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    def reveal(self, target: Target) -> None:
        """Show what was searched for or clicked elsewhere. The run may still be loading."""

    def view_state(self) -> dict[str, Any]:
        """JSON values, for Back and Forward and for reopening as left. Asked for every second, so keep it cheap."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up an earlier `view_state`. The run may still be loading."""

    def exports(self) -> list[TableExport | Figure]:
        """What is on screen, the most important first."""
        return []
