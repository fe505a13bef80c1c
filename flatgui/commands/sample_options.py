"""The options by which `match` and `place` are told their samples."""

import argparse
from pathlib import Path

from flatengine.core.errors import FlatError
from flatengine.samples.arguments import parse_lane
from flatengine.samples.sheet import Sheet
from flatengine.samples.table import Sample
from flatgui.commands.pipes import given_sheet


def add_samples(parser: argparse.ArgumentParser, files: str) -> None:
    add = parser.add_argument_group(
        "samples", "In place of READS. Rows of one name are lanes of a sample."
    ).add_argument
    add("--samples", type=Path, metavar="SHEET", help="a table: sample, and any of group, batch, reads, mates, barcode")
    add(
        "--sample",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "FILE"),
        help=f"one row of such a table: NAME {files} [group=GROUP] [batch=BATCH] (repeatable)",
    )


def given_samples(options: argparse.Namespace) -> tuple[list[Sample], Sheet | None]:
    """Those of `--sample`, and the sheet of `--samples`."""
    if not (options.reads or options.sample or options.samples):
        raise FlatError("Give either READS after the genome, or --samples SHEET, or --sample NAME READS.")
    return [parse_lane(words) for words in options.sample], given_sheet(options) if options.samples else None
