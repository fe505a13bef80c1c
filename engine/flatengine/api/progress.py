"""A job's progress: a bar in a notebook or a terminal, or a line for each stage in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from html import escape

from flatengine.core.jobs import Progress

Report = Callable[[Progress], object]
_NOTEBOOK_INTERVAL = 0.2  # seconds between updates, each of which is a message to the browser


def progress_display(logs_stages: bool) -> AbstractContextManager[Report]:
    """Where standard error is a file or a pipe, it is silent unless it `logs_stages`."""
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _notebook_bar()
    if sys.stderr.isatty():
        return _terminal_bar()
    return nullcontext(_stage_logger() if logs_stages else lambda _: None)


def _stage_logger() -> Report:
    stages: set[str] = set()

    def log(progress: Progress) -> None:
        if progress.stage not in stages:
            stages.add(progress.stage)
            print(progress.stage, file=sys.stderr, flush=True)

    return log


@contextmanager
def _terminal_bar() -> Iterator[Report]:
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


@contextmanager
def _notebook_bar() -> Iterator[Report]:
    """HTML's own bar, since rich's would need ipywidgets."""
    from IPython.display import HTML, display

    handle = display(HTML(""), display_id=True)
    shown_stage, shown_at = "", 0.0

    def show(progress: Progress) -> None:
        nonlocal shown_stage, shown_at
        if progress.stage != shown_stage or time.monotonic() - shown_at > _NOTEBOOK_INTERVAL:
            shown_stage, shown_at = progress.stage, time.monotonic()
            value = "" if progress.fraction is None else f' value="{progress.fraction:.3f}"'
            handle.update(HTML(f"<progress{value}></progress> {escape(progress.stage)}"))

    try:
        yield show
    finally:
        handle.update(HTML(""))
