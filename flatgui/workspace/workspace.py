"""The one object through which panels reach the project, its runs, background work and each other."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from flatengine.core.errors import FlatError
from flatengine.project.inputs.files import Inputs
from flatengine.project.opening import OpenRun, open_entry, with_references
from flatengine.project.project import Project
from flatengine.project.review import Review
from flatengine.project.runs import RunEntry
from flatengine.project.search.target import Target
from flatengine.runs.kind import Kind
from flatengine.verdicts import Verdicts
from flatgui.workspace.background import Latest, Pool
from flatgui.workspace.jobs import Jobs, RunningJob
from flatgui.workspace.log import log

if TYPE_CHECKING:  # these load the compiler, which the window must not wait for
    from flatengine.runs.matching.run import MatchRun
    from flatengine.runs.placement.run import PlaceRun
    from flatengine.runs.run import Run

Result = TypeVar("Result")


class Workspace(QObject):
    """One open project."""

    run_changed = Signal(str)  # its Kind: `matching` or `placing` is another run, or None
    references_changed = Signal(str)  # its Kind: the same run now has its genome and annotation
    verdicts_changed = Signal()
    inputs_changed = Signal()
    navigated = Signal(str, object)  # a panel's name, and a Target or None
    example_wanted = Signal(str)  # which, as after `--example`
    project_wanted = Signal(object)  # its path
    told = Signal(str)  # news, for the status bar
    warned = Signal(str)  # a problem, which stays in view until it is dismissed
    mended = Signal()  # the problems in view may no longer hold
    crashed = Signal(object)  # an exception that nobody expected

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.jobs = Jobs(self.report)
        self.runs: dict[Kind, OpenRun] = {}
        self.launched: dict[Kind, RunningJob] = {}
        self._queries = Pool(4)  # apart from the jobs, so that browsing never waits for one
        self._edits = Pool(1)  # in the order that they were made
        self._loaders = {kind: self.latest() for kind in Kind}

    @property
    def matching(self) -> OpenRun[MatchRun] | None:
        return self.runs.get(Kind.MATCH)

    @property
    def placing(self) -> OpenRun[PlaceRun] | None:
        return self.runs.get(Kind.PLACE)

    @property
    def comparable(self) -> list[Kind]:
        """The kinds of the open runs that have several samples, placement first."""
        kinds = (kind for kind in (Kind.PLACE, Kind.MATCH) if kind in self.runs)
        return [kind for kind in kinds if len(self.runs[kind].run.sample_names) > 1]

    @property
    def verdicts(self) -> Verdicts:
        return self.project.review.verdicts

    @property
    def busy(self) -> bool:
        return bool(self.jobs.running or self._queries.awaited or self._edits.awaited)

    def labelled(self, kind: Kind) -> Run | None:
        """The open run with the review's choices of groups and samples, for what depends on no read."""
        return opened.run.with_choices(self.verdicts) if (opened := self.runs.get(kind)) else None

    def active_run(self, kind: Kind) -> RunningJob | None:
        job = self.launched.get(kind)
        return job if job in self.jobs.running else None

    def latest(self) -> Latest:
        """Make one for each kind of question that a panel asks in the background."""
        return Latest(self._queries, self.report)

    def background(self, function: Callable[[], Result], then: Callable[[Result], object] = lambda _: None) -> None:
        """For short work whose every result is wanted."""
        self._queries.run(function, lambda future: self._deliver(future, then))

    def review(self, change: Callable[[Review], Result], then: Callable[[Result], object] = lambda _: None) -> None:
        """Make a change such as `lambda review: review.choose_locus(hits, 2)`; `verdicts_changed` follows."""

        def changed(result: Result) -> None:
            self.verdicts_changed.emit()
            then(result)

        self.edit(lambda: change(self.project.review), changed)

    def edit(self, change: Callable[[], Result], then: Callable[[Result], object] = lambda _: None) -> None:
        """Change the project. Closing waits for it, and a failure is shown."""
        self._edits.run(change, lambda future: self._deliver(future, then))

    def finish_edits(self) -> None:
        self._edits.finish()

    def edit_inputs(self, change: Callable[[Inputs], object]) -> None:
        self.edit(lambda: change(self.project.inputs), lambda _: self.inputs_changed.emit())

    def navigate(self, panel: str, target: Target | None = None) -> None:
        """Go to "Data", "Models", "Hits" or another panel; Back returns."""
        self.navigated.emit(panel, target)

    def report(self, error: BaseException) -> None:
        if isinstance(error, FlatError | MemoryError):
            log.warning("%s", error, exc_info=error)
        if isinstance(error, FlatError):
            self.warned.emit(str(error))
        elif isinstance(error, MemoryError):
            self.warned.emit("The computer ran out of memory. Close other programs and try again; nothing was lost.")
        else:
            self.crashed.emit(error)

    def failure_words(self, error: BaseException) -> tuple[str, str]:
        """A title and advice, to stand in place of what could not be fetched. An unexpected error is also reported."""
        if isinstance(error, FlatError):
            log.warning("%s", error, exc_info=error)
        else:
            self.report(error)
        return "This cannot be shown", str(error) if isinstance(error, FlatError) else ""

    def _deliver(self, future: Future[Result], then: Callable[[Result], object]) -> None:
        if error := future.exception():
            self.report(error)
        else:
            then(future.result())

    def show_run(self, kind: Kind, run: RunEntry | None, then: Callable[[], object] = lambda: None) -> None:
        def loaded(opened: OpenRun) -> None:
            self.runs[kind] = opened
            self.run_changed.emit(kind)
            self.load_references(kind)
            then()

        def failed(error: BaseException) -> None:
            self.show_run(kind, None)  # or the run before would pass for this one
            self.report(error)

        if run:
            self._loaders[kind].ask(lambda: OpenRun(run, open_entry(self.project, run)), loaded, failed)
            return
        self._loaders[kind].forget()
        if self.runs.pop(kind, None):
            self.run_changed.emit(kind)

    def load_references(self, kind: Kind) -> None:
        opened = self.runs[kind]

        def loaded(complete: OpenRun) -> None:
            if self.runs.get(kind) is opened:
                self.runs[kind] = complete
                self.references_changed.emit(kind)
                for problem in complete.problems:
                    self.warned.emit(problem)

        self.jobs.start("Opening the genome", lambda workers: with_references(opened, workers), loaded)

    def close(self) -> None:
        """Cancel the jobs, and wait until they have cleared up and every edit is saved."""
        self.jobs.cancel_all()
        self._edits.close()
        self._queries.close()
        self.jobs.close()
        self.runs.clear()
