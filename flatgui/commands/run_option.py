"""`--run`, by which `match` and `place` keep their run for the window."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flatengine.core.jobs import Job
from flatengine.runs.kind import Kind
from flatengine.verdicts import Verdicts
from flatgui.commands.comparison_options import as_compared
from flatgui.commands.scratch import scratch_beside


def add_run(parser: argparse.ArgumentParser, add_argument: Callable[..., object]) -> None:
    purpose = "keep the run in this folder, which the window, `flatgui export` and Python open; -o is then optional"
    add_argument("--run", type=Path, metavar="STUDY.run", help=purpose)
    parser.set_defaults(usage_error=parser.error)


def check_some_output(options: argparse.Namespace) -> None:
    if not (options.output or options.run):
        options.usage_error("the following arguments are required: -o/--output, or --run")


def run_and_write(
    kind: Kind,
    settings: Any,
    options: argparse.Namespace,
    fill: Callable[[Path], Job[object]],
    write: Callable[[Any], Job[list[str]]],
    beside: Path | None = None,
) -> Job[list[str]]:
    """`fill` a folder with the run, and `write` the outputs from it. Returns the lines of the summary.

    A run that is not kept lies `beside` an output, by default the main one.
    """
    from flatengine.project.planning.keeping import keep_comparison, keep_run, open_unkept  # slow to import

    if not options.run:
        with scratch_beside(beside or options.output) as folder:
            summary = yield from fill(folder)
            run = as_compared(open_unkept(kind, settings, folder, options.samples, summary), options)
            return [run.describe(), *(yield from write(run))]
    run = yield from keep_run(options.run, kind, settings, fill, options.samples)
    unreviewed = as_compared(run.reviewed(Verdicts()), options)  # like the BAM files that the job wrote
    if options.contrast or options.leave_out:
        contrast = options.contrast and unreviewed.design().contrast
        keep_comparison(options.run, kind, contrast, options.leave_out and unreviewed.left_out)
    notes = yield from write(unreviewed)
    return [run.describe(), *notes, f"The run is kept in {options.run}. Open it in the window to review it."]
