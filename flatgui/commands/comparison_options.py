"""The options that say which groups and samples are compared."""

import argparse
from collections.abc import Sequence
from typing import TypeVar

from flatengine.comparison.design import design_of, spelt
from flatengine.runs.run import Run
from flatengine.samples.table import Sample

SomeRun = TypeVar("SomeRun", bound=Run)


def add_comparison(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("changes between groups").add_argument
    add("--contrast", nargs=2, metavar=("A", "B"), help="changes are B against A; default: the first two groups")
    add("--leave-out", action="append", metavar="SAMPLE", help="compare without this sample (repeatable)")


def check_comparison(
    options: argparse.Namespace, samples: Sequence[Sample], is_needed: bool, is_complete: bool = True
) -> None:
    """Refuse before the job what would fail after it. A comparison `is_needed` if an output holds one.

    Unless the table `is_complete`, the job may find further samples by their barcodes, but those have no group.
    """
    typed = (options.leave_out or ()) if is_complete else ()
    absent = [spelt(name, (each.name for each in samples), "sample") for name in typed]
    if (options.contrast or is_needed) and (is_complete or any(each.group for each in samples)):
        design_of(samples, options.contrast, absent)


def as_compared(run: SomeRun, options: argparse.Namespace) -> SomeRun:
    control, treated = options.contrast or (None, None)
    return run.compared(control, treated, options.leave_out)
