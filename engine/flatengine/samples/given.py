"""The sample table of a command or a Python call: from files of reads, samples given by name, and a sheet."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.samples.filling import (
    absence_note,
    absent_names,
    barcoded_samples,
    check_single,
    found_rows,
    labelled,
    overruled,
    sheet_samples,
    splits_files,
    without_barcodes,
)
from flatengine.samples.guessing import guess_libraries, named_samples
from flatengine.samples.pairing import check_mates, doubtful_pairs
from flatengine.samples.read_groups import with_read_groups
from flatengine.samples.sheet import Sheet
from flatengine.samples.table import Lane, Sample, SampleTable, check_lanes


def _check_files(sheet: Sheet) -> None:
    for row in sheet.rows:
        if absent := [path for path in (row.reads, row.mates) if path and not os.path.exists(path)]:  # noqa: PTH110
            raise sheet.fault(row, f"there is no file {absent[0]} (paths start from the sheet's folder)")


def _filled(table: SampleTable, sheet: Sheet, takes_mates: bool) -> SampleTable:
    if sheet.files:
        _check_files(sheet)
        return overruled(table, sheet_samples(sheet, takes_mates))
    if not table.samples:
        raise FileError(sheet.path, "names no files; give it a column `reads`, or give the reads as well")
    if splits_files(sheet, table) and not takes_mates:
        return barcoded_samples(sheet, table.files)
    if not found_rows(sheet, table.samples):
        raise FileError(sheet.path, f"names none of the samples, such as {table.samples[0].name}")
    absent = absent_names(sheet, table.samples)
    return replace(labelled(table, sheet), notes=(absence_note(sheet, absent),) if absent else ())


def _combined(guessed: SampleTable, named: Sequence[Sample], sheet: Sheet | None, takes_mates: bool) -> SampleTable:
    """The named samples overrule the guess, and the sheet overrules both."""
    given = with_read_groups(named)
    check_lanes(given)
    table = overruled(guessed, SampleTable(given))
    if sheet:
        table = _filled(table, sheet, takes_mates)
    check_mates(table.samples)
    return replace(table, guesses=table.guesses | doubtful_pairs(table.samples))


def samples_to_match(reads: Sequence[Path], named: Sequence[Sample], sheet: Sheet | None) -> SampleTable:
    """Empty where only `reads` are given, which the job names by itself."""
    if not (named or sheet):
        return SampleTable()
    guessed = guess_libraries(list(dict.fromkeys(reads))) if reads else SampleTable()
    table = _combined(guessed, named, sheet, takes_mates=False)
    check_single(table)
    return table


def samples_to_place(reads: Sequence[Path], named: Sequence[Sample], sheet: Sheet | None) -> SampleTable:
    """`reads` are one file, a pair of files of mates, or none."""
    guessed = named_samples([Lane(reads[0], reads[1] if len(reads) > 1 else None)]) if reads else SampleTable()
    return without_barcodes(_combined(guessed, named, sheet, takes_mates=True))
