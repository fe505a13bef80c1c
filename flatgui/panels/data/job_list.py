"""The jobs under way, but for the runs, whose progress is on their own cards."""

from PySide6.QtWidgets import QWidget

from flatengine.runs.kind import Kind
from flatgui.widgets.basic import column
from flatgui.widgets.job_line import JobLine
from flatgui.workspace.workspace import Workspace


class JobList(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.lines: list[JobLine] = []
        self._list = column(spacing=0, margin=4)
        self.setLayout(self._list)
        self.hide()
        workspace.jobs.changed.connect(self._refresh)
        workspace.jobs.progressed.connect(self._refresh)

    def _refresh(self) -> None:
        runs = list(map(self._workspace.active_run, Kind))
        jobs = [job for job in self._workspace.jobs.running if job not in runs and job.noticeable]
        self.setVisible(bool(jobs))
        while len(self.lines) < len(jobs):
            self.lines.append(JobLine())
            self._list.addWidget(self.lines[-1])
        for number, line in enumerate(self.lines):
            job = jobs[number] if number < len(jobs) else None
            line.show_job(job, f"{job.title}: " if job else "")
