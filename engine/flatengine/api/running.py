"""Running a job to its end for a Python caller."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from flatengine.api.progress import Report, progress_display
from flatengine.core.jobs import Job, Result, Workers, finish
from flatengine.core.settings import File, Setting, WholeNumber

PathLike = str | os.PathLike[str]


def as_path(value: PathLike, called: str) -> Path:
    return Setting("", "", File("")).checked(value, called)


def run_to_end(start: Callable[[Workers], Job[Result]], threads: int | None, progress: bool | Report) -> Result:
    count = os.cpu_count() or 1 if threads is None else Setting("", "", WholeNumber(1)).checked(threads, "threads")
    own_report = progress if callable(progress) else lambda _: None
    display = progress_display(logs_stages=False) if progress is True else nullcontext(own_report)
    with ThreadPoolExecutor(count) as executor, display as report:
        return finish(start(Workers(executor, count)), report)
