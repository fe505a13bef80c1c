"""The bars around the panels: tabs and search above, then any problem, and jobs and news below."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QFrame, QLineEdit, QStatusBar

from flatengine.figures.palette import Ink
from flatgui.shell.panel_stack import NAMES, Panels
from flatgui.widgets.basic import STRETCH, Button, Symbol, label, row, styled, tooltip
from flatgui.widgets.job_line import JobLine
from flatgui.widgets.theme import icon
from flatgui.workspace.jobs import RunningJob

MAX_PROBLEMS = 4


class SearchBox(QLineEdit):
    def __init__(self) -> None:
        super().__init__(placeholderText="Locus, gene, read or sequence", clearButtonEnabled=True)
        self.setToolTip(tooltip("Such as Chr1:1,000-2,000, a gene's name, a read's name or UGACAGAAGAG (Ctrl+L)"))
        self.setFixedWidth(320)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or it would swallow the review keys whenever focus is adrift
        self._symbol = self.addAction(icon("search"), QLineEdit.ActionPosition.LeadingPosition)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show or (event.type() == QEvent.Type.PaletteChange and self.isVisible()):
            self._symbol.setIcon(icon("search"))
        return super().event(event)


class TopBar(QFrame):
    def __init__(self, panels: Callable[[], Panels], export: Callable[[], None]) -> None:
        super().__init__()
        self._panels = panels
        self.tabs = {name: Button(name, partial(self._choose, name), "tab", name.lower()) for name in NAMES}
        for tab in self.tabs.values():
            tab.setCheckable(True)
        self.back = Button("", lambda: panels().back(), "quiet", "back", "Back")
        self.forward = Button("", lambda: panels().forward(), "quiet", "forward", "Forward")
        self.search = SearchBox()
        self.export = Button("Export", export, "", "export", "Save what is on screen, or a report (Ctrl+E)")
        history = row(self.back, self.forward, spacing=0)
        layout = row(row(*self.tabs.values(), spacing=0), STRETCH, history, self.search, self.export)
        layout.setContentsMargins(8, 0, 12, 0)
        styled(self, "bar").setLayout(layout)

    def _choose(self, name: str) -> None:
        self._panels().go_to(name)
        self.refresh()

    def refresh(self) -> None:
        panels = self._panels()
        for name, tab in self.tabs.items():
            tab.setChecked(name == panels.name)
            tab.setVisible(name in panels.offered)
        self.back.setEnabled(bool(panels.earlier))
        self.forward.setEnabled(bool(panels.later))


class ProblemBar(QFrame):
    """Problems stay until they are dismissed, and never block the window."""

    def __init__(self) -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text.setMinimumWidth(1)
        layout = row(
            Symbol("warning", 18, Ink.ORANGE), self.text, Button("", self.dismiss, "quiet", "close", "Dismiss")
        )
        layout.setStretchFactor(self.text, 1)
        layout.setContentsMargins(16, 6, 12, 6)
        styled(self, "message").setLayout(layout)
        self.hide()

    def add(self, problem: str) -> None:
        others = [line for line in self.text.text().splitlines() if line != problem]
        self.text.setText("\n".join([*others, problem][-MAX_PROBLEMS:]))
        self.show()

    def dismiss(self) -> None:
        self.text.clear()
        self.hide()


class StatusBar(QStatusBar):
    def __init__(self, save_as: Callable[[], None]) -> None:
        super().__init__(sizeGripEnabled=False)
        self.job = JobLine()
        self.job.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.saved = Button("", save_as, "quiet")
        self.addPermanentWidget(self.job)
        self.addPermanentWidget(self.saved)
        self.setContentsMargins(8, 0, 6, 0)

    def tell(self, news: str) -> None:
        self.showMessage(news, 10_000)

    def show_jobs(self, jobs: list[RunningJob]) -> None:
        jobs = [job for job in jobs if job.noticeable]
        others = f" (and {len(jobs) - 1} more)" if len(jobs) > 1 else ""
        self.job.show_job(jobs[0] if jobs else None, f"{jobs[0].title}{others}: " if jobs else "")
