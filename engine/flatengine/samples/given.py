"""The sample table of a command or a Python call: from files of reads, samples given by name, and a sheet."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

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
from flatengine.samples.sheet import Row, Sheet
from flatengine.samples.table import Lane, Sample, SampleTable, check_lanes

Naming = TypeVar("Naming", Lane, Row)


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


def _speller(known: Iterable[Path]) -> Callable[[Path], Path]:
    """Gives each file one path, the first that it was named by. Under two, its reads would count twice."""
    spellings: dict[str, Path] = {}

    def spell(path: Path) -> Path:
        return spellings.setdefault(os.path.realpath(path), path)

    for path in known:
        spell(path)
    return spell


def _combined(guessed: SampleTable, named: Sequence[Sample], sheet: Sheet | None, takes_mates: bool) -> SampleTable:
    """The named samples overrule the guess, and the sheet overrules both."""
    spell = _speller(guessed.files)

    def respelt(row: Naming) -> Naming:
        return replace(row, reads=row.reads and spell(row.reads), mates=row.mates and spell(row.mates))

    given = with_read_groups(replace(sample, lanes=tuple(map(respelt, sample.lanes))) for sample in named)
    check_lanes(given)
    table = overruled(guessed, SampleTable(given))
    if sheet:
        table = _filled(table, replace(sheet, rows=tuple(map(respelt, sheet.rows))), takes_mates)
    check_mates(table.samples)
    return replace(table, guesses=table.guesses | doubtful_pairs(table.samples))


def distinct_files(paths: Iterable[Path]) -> list[Path]:
    """Each once, by whatever folders it is reached. A link of another name is a file of its own."""
    found: dict[tuple[str, str], Path] = {}
    for path in paths:
        found.setdefault((os.path.realpath(path.parent), path.name), path)
    return list(found.values())


def samples_to_match(reads: Sequence[Path], named: Sequence[Sample], sheet: Sheet | None) -> SampleTable:
    """Empty where only `reads` are given, which the job names by itself."""
    if not (named or sheet):
        return SampleTable()
    guessed = guess_libraries(distinct_files(reads)) if reads else SampleTable()
    table = _combined(guessed, named, sheet, takes_mates=False)
    check_single(table)
    return table


def samples_to_place(reads: Sequence[Path], named: Sequence[Sample], sheet: Sheet | None) -> SampleTable:
    """`reads` are one file, a pair of files of mates, or none."""
    guessed = named_samples([Lane(reads[0], reads[1] if len(reads) > 1 else None)]) if reads else SampleTable()
    return without_barcodes(_combined(guessed, named, sheet, takes_mates=True))
