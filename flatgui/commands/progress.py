"""Progress on standard error: a bar in a terminal, one line for each stage in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flatengine.core.jobs import Progress


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        stages: set[str] = set()

        def log(progress: Progress) -> None:
            if progress.stage not in stages:
                stages.add(progress.stage)
                print(progress.stage, file=sys.stderr, flush=True)

        yield log
        return

    from rich import console
    from rich import progress as bars

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeRemainingColumn()
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True) as display:

        def show(progress: Progress) -> None:
            if not display.tasks or display.tasks[0].description != progress.stage:
                for task in display.task_ids:
                    display.remove_task(task)
                display.add_task(progress.stage, total=None)
            if progress.fraction is not None:
                display.update(display.task_ids[0], total=1, completed=progress.fraction)

        yield show
