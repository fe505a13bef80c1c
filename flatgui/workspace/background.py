"""Work off the event loop, on Qt's thread pools."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Qt, QThreadPool, Signal

from flatgui.workspace.loading import load_engine

Result = TypeVar("Result")
PATIENCE = 500  # milliseconds for which the last answer may stay in view while the next is fetched


class Pool(QObject, Executor):
    """A QThreadPool as the executor that the engine takes."""

    _ended = Signal(object, object)

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads = QThreadPool(self, maxThreadCount=threads)
        self._threads.setStackSize(16 * 2**20)  # the compiler recurses deeply, and macOS gives threads little
        self._unfinished: set[Future[Any]] = set()
        self._open = True
        self.awaited = 0  # results of `run` that are yet to be delivered
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        future: Future[Result] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **options))
                except BaseException as error:  # a panic in polars is no Exception
                    future.set_exception(error)

        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        self._threads.start(work)
        return future

    def run(self, function: Callable[[], Result], then: Callable[[Future[Result]], object]) -> None:
        """Call `function` on a thread, and `then` on the event loop."""

        def with_engine() -> Result:
            load_engine()
            return function()

        if self._open:
            self.awaited += 1
            self.submit(with_engine).add_done_callback(lambda future: self._ended.emit(then, future))

    def _deliver(self, then: Callable[[Future[Any]], object], future: Future[Any]) -> None:
        self.awaited -= 1
        if self._open:
            then(future)

    def finish(self) -> None:
        wait(self._unfinished.copy())

    def close(self) -> None:
        """Wait for the work in hand, and drop its results."""
        self._open = False
        self.finish()
        self._threads.waitForDone()


class _Question(NamedTuple):
    function: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Callable[[BaseException], object]


class Latest:
    """One question after another, of which only the last one's answer matters."""

    def __init__(self, pool: Pool, failed: Callable[[BaseException], object]) -> None:
        self._pool, self._failed = pool, failed
        self._wanted: _Question | None = None
        self.busy = False

    def ask(
        self,
        function: Callable[[], Result],
        then: Callable[[Result], object],
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        """`function` runs on a thread and must not touch widgets; `then` gets its result on the event loop.

        Whoever shows the last answer gives `failed`, which takes that away and tells of the error.
        """
        self._wanted = _Question(function, then, failed or self._failed)
        if not self.busy:
            self._start()

    def forget(self) -> None:
        self._wanted = None

    def _start(self) -> None:
        if asked := self._wanted:
            self.busy = True
            self._pool.run(asked.function, lambda future: self._answered(asked, future))

    def _answered(self, asked: _Question, future: Future[Any]) -> None:
        self.busy = False
        if asked is not self._wanted:
            self._start()
        elif error := future.exception():
            asked.failed(error)
        else:
            self._wanted = None
            asked.then(future.result())
