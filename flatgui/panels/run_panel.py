"""A panel that shows the results of runs, and until there are any says how to get them."""

from collections.abc import Callable

import polars as pl
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QWidget

from flatengine.runs.kind import Kind
from flatengine.verdicts import Verdicts
from flatgui.panels.panel import Panel
from flatgui.widgets.basic import Button, EmptyState, column
from flatgui.widgets.cards import GAP
from flatgui.workspace.workspace import Workspace


class RunPanel(Panel):
    def __init__(self, workspace: Workspace, kinds: tuple[Kind, ...], symbol: str, title: str, advice: str) -> None:
        super().__init__(workspace)
        self._kinds = kinds
        self.empty = EmptyState(
            symbol, title, advice, Button("Go to Data", lambda: workspace.navigate("Data"), "primary")
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self.setLayout(column(self._stack, margin=GAP))

    def set_content(self, content: QWidget) -> None:
        """The last step in building the panel."""
        self._stack.addWidget(content)
        self.workspace.run_changed.connect(self._run_changed)
        self._run_changed(self._kinds[0])

    def follow_verdicts(self, telling: Callable[[Verdicts], list[pl.DataFrame]], recount: Callable[[], object]) -> None:
        """Recount when the `telling` verdicts have changed, in a pause of the review: the table must hold still under
        the keys."""

        def fingerprint() -> list[object]:
            return [frame.hash_rows().sum() for frame in telling(self.workspace.verdicts)]

        def check() -> None:
            if (present := fingerprint()) != counted:
                counted[:] = present
                recount()

        counted, pause = fingerprint(), QTimer(self, singleShot=True, interval=300)
        pause.timeout.connect(check)
        self.workspace.verdicts_changed.connect(pause.start)

    def has_content(self) -> bool:
        return any(each in self.workspace.runs for each in self._kinds)

    def show_runs(self) -> None:
        """Take up the workspace's runs, for which the panel has content."""
        raise NotImplementedError

    def _run_changed(self, kind: str) -> None:
        if kind in self._kinds:
            present = self.has_content()
            self._stack.setCurrentIndex(present)
            if present:
                self.show_runs()
