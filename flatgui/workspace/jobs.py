"""Long jobs: they run on the pool while the user browses, tell their progress and can be cancelled."""

import os
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from flatengine.core.jobs import Job, Progress, Workers, finish
from flatgui.workspace.background import Pool
from flatgui.workspace.log import logged

Result = TypeVar("Result")
JOBS_AT_ONCE = 8


@dataclass(eq=False)
class RunningJob:
    title: str
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    cancelled: bool = False  # the job sees it at its next step
    awaited: bool = False  # it writes a file that the user would miss
    began: float = field(default_factory=time.monotonic)
    stage_began: float = field(default_factory=time.monotonic)

    def report(self, progress: Progress) -> None:
        if self.cancelled:
            raise CancelledError
        if progress.stage != self.progress.stage:
            self.stage_began = time.monotonic()
        self.progress = progress

    @property
    def noticeable(self) -> bool:
        """A job that is over in a blink would only make the window flicker."""
        return time.monotonic() - self.began > 0.3

    @property
    def worth_asking(self) -> bool:
        """Before it is cancelled by leaving the project."""
        return not self.cancelled and (self.awaited or time.monotonic() - self.began > 30)

    @property
    def status(self) -> str:
        """The stage, with the time left once that can be told."""
        progress, elapsed = self.progress, time.monotonic() - self.stage_began
        if self.cancelled:
            return "Cancelling…"
        if not progress.fraction or elapsed < 1:
            return progress.stage
        seconds = max(1, elapsed * (1 - progress.fraction) / progress.fraction)
        left = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        return f"{progress.stage} · about {left} left"


class Jobs(QObject):
    changed = Signal()  # one has begun or ended
    progressed = Signal()

    def __init__(self, failed: Callable[[BaseException], object]) -> None:
        super().__init__()
        cores = os.cpu_count() or 1
        # A job's own thread mostly waits for the workers, so it must not take the place of one.
        self._leaders, self._helpers = Pool(JOBS_AT_ONCE), Pool(cores)
        self.workers = Workers(self._helpers, cores)
        self.running: list[RunningJob] = []
        self._failed = failed
        self._clock = QTimer(self, interval=200)
        self._clock.timeout.connect(self.progressed)

    def start(
        self, title: str, job: Callable[[Workers], Job[Result]], then: Callable[[Result], object] = lambda _: None
    ) -> RunningJob:
        """`then` gets the result on the event loop, unless the job fails or is cancelled."""
        running = RunningJob(title)
        self.running.append(running)
        self._leaders.run(
            lambda: finish(logged(title, job(self.workers)), running.report),
            lambda future: self._ended(running, future, then),
        )
        self._clock.start()
        self.changed.emit()
        return running

    def cancel_all(self) -> None:
        for job in self.running:
            job.cancelled = True

    def _ended(self, job: RunningJob, future: Future[Any], then: Callable[[Any], object]) -> None:
        self.running.remove(job)
        if not self.running:
            self._clock.stop()
        if not (error := future.exception()):
            then(future.result())
        elif not job.cancelled:
            self._failed(error)
        self.changed.emit()

    def close(self) -> None:
        self.cancel_all()
        self._clock.stop()
        self._leaders.close()
        self._helpers.close()
