"""The options by which `match` and `place` are told their samples."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from flatengine.core.errors import FileError, FlatError
from flatengine.samples.arguments import parse_lane
from flatengine.samples.filling import (
    absence_note,
    absent_names,
    barcoded_samples,
    found_rows,
    labelled,
    overruled,
    sheet_samples,
    splits_files,
)
from flatengine.samples.pairing import check_mates, doubtful_pairs
from flatengine.samples.read_groups import with_read_groups
from flatengine.samples.sheet import Sheet
from flatengine.samples.table import SampleTable, check_lanes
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


def _check_files(sheet: Sheet) -> None:
    for row in sheet.rows:
        if absent := [path for path in (row.reads, row.mates) if path and not os.path.exists(path)]:  # noqa: PTH110
            raise sheet.fault(row, f"there is no file {absent[0]} (paths start from the sheet's folder)")


def _filled(table: SampleTable, sheet: Sheet, pair: bool) -> SampleTable:
    if sheet.files:
        _check_files(sheet)
        return overruled(table, sheet_samples(sheet, pair))
    if not table.samples:
        raise FileError(sheet.path, "names no files; give it a column `reads`, or give READS as well")
    if splits_files(sheet, table) and not pair:
        return barcoded_samples(sheet, table.files)
    if not found_rows(sheet, table.samples):
        raise FileError(sheet.path, f"names none of the samples, such as {table.samples[0].name}")
    absent = absent_names(sheet, table.samples)
    return replace(labelled(table, sheet), notes=(absence_note(sheet, absent),) if absent else ())


def chosen_samples(
    options: argparse.Namespace, reads: Sequence[Path], guess: Callable[[Sequence[Path]], SampleTable], pair: bool
) -> SampleTable:
    """`reads` are guessed at, `--sample` overrules that, and `--samples` both. Only placement takes mates (`pair`)."""
    named = with_read_groups(map(parse_lane, options.sample))
    check_lanes(named)
    table = overruled(guess(reads) if reads else SampleTable(), SampleTable(named))
    if options.samples:
        table = _filled(table, given_sheet(options), pair)
    if not table.samples:
        raise FlatError("Give either READS after the genome, or --samples SHEET, or --sample NAME READS.")
    check_mates(table.samples)
    return replace(table, guesses=table.guesses | doubtful_pairs(table.samples))
