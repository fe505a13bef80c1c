"""One running job: its stage, its progress and the way to cancel it."""

from PySide6.QtWidgets import QProgressBar, QWidget

from flatgui.widgets.basic import Button, ElidedLabel, row
from flatgui.workspace.jobs import RunningJob


class JobLine(QWidget):
    """One job's progress, with Cancel."""

    def __init__(self) -> None:
        super().__init__()
        self.job: RunningJob | None = None
        self.status, self.bar = ElidedLabel(role="muted"), QProgressBar(textVisible=False)
        self.bar.setFixedWidth(140)
        self.cancel = Button("Cancel", self._cancel, "link")
        layout = row(self.status, self.bar, self.cancel)
        layout.setStretchFactor(self.status, 1)
        self.setLayout(layout)
        self.hide()

    def show_job(self, job: RunningJob | None, prefix: str = "") -> None:
        self.job = job
        self.setVisible(job is not None)
        if job:
            fraction = job.progress.fraction
            self.status.setText(prefix + job.status)
            self.bar.setMaximum(0 if fraction is None else 1000)
            self.bar.setValue(round(1000 * (fraction or 0)))
            self.cancel.setEnabled(not job.cancelled)

    def _cancel(self) -> None:
        if self.job:
            self.job.cancelled = True
            self.show_job(self.job)
