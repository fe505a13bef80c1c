"""A job is a generator of progress that returns its result. Closing the generator cancels it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float | None = None  # of this stage; None where its length is unknown


Job = Generator[Progress, None, Result]


@dataclass(frozen=True)
class Workers:
    """The threads that a job may use."""

    executor: Executor
    count: int

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Results in order. Items are drawn only a little ahead of them, which bounds memory."""
        if self.count == 1:  # a worker beside the caller would be a second thread
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(function, item))
                if len(pending) > self.count + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            # A cancelled job must not have work running while it removes its files.
            wait([future for future in pending if not future.cancel()])


def finish(job: Job[Result], report: Callable[[Progress], object] = lambda _: None) -> Result:
    """Run a job to its end."""
    try:
        while True:
            report(next(job))
    except StopIteration as stop:
        return stop.value
    finally:
        job.close()
