"""A job's sample table in a project: what the files suggest, overruled by sheets and by the user's edits."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from flatengine.core.errors import FileError
from flatengine.core.files import checksum
from flatengine.kits.layout import Barcode
from flatengine.project.inputs.files import Input
from flatengine.project.planning.job_types import JobType
from flatengine.samples.filling import (
    barcoded_samples,
    check_single,
    labelled,
    overruled,
    sheet_samples,
    splits_files,
    without_barcodes,
)
from flatengine.samples.sheet import Sheet, read_sheet
from flatengine.samples.table import Lane, Sample, SampleTable, by_lane, gathered, only_files


@dataclass(frozen=True)
class Edits:
    """The samples that the user has changed. They are stored by the inputs' IDs, which outlast a move of the files."""

    samples: tuple[Sample, ...] = ()
    sheets: tuple[str, ...] = ()  # the keys of the sheets at the last edit; a sheet added later overrules the edits

    @classmethod
    def from_state(cls, state: dict[str, Any] | None, inputs: Sequence[Input]) -> "Edits":
        if not state:
            return cls()
        paths = {item.id: item.path for item in inputs}
        rows = (
            Sample(name, (Lane(paths[reads], paths.get(mates), tuple(groups), barcode),), group, batch)
            for name, group, batch, reads, mates, groups, barcode in state["lanes"]
            if reads in paths
        )
        return cls(gathered(rows), tuple(state["sheets"]))

    def as_state(self, inputs: Sequence[Input]) -> dict[str, Any]:
        ids: dict[Path | None, int] = {item.path: item.id for item in inputs}
        lanes = [
            (each.name, each.group, each.batch, ids[lane.reads], ids.get(lane.mates), lane.read_groups, lane.barcode)
            for each in self.samples
            for lane in each.lanes
        ]
        return {"lanes": lanes, "sheets": self.sheets}


def located(sheet: Sheet, paths: Collection[Path]) -> Sheet:
    """The sheet with the project's `paths` for its files. A file that is not where the sheet says is found by name."""
    resolved = {os.path.realpath(path): path for path in paths}
    named = defaultdict(list)
    for path in paths:
        named[path.name].append(path)
    wanted = [path.name for path in sheet.files]

    def found(path: Path | None) -> Path | None:
        if path and os.path.exists(path):  # noqa: PTH110 (a name that is too long must not raise)
            return resolved.get(os.path.realpath(path), path)
        return named[path.name][0] if path and len(named[path.name]) == 1 == wanted.count(path.name) else path

    return replace(sheet, rows=tuple(replace(r, reads=found(r.reads), mates=found(r.mates)) for r in sheet.rows))


def _rows_by_file(samples: Sequence[Sample]) -> dict[Path, set[Sample]]:
    rows = defaultdict(set)
    for row in by_lane(samples):
        for path in row.lanes[0].files:
            rows[path].add(row)
    return rows


def departures(samples: Sequence[Sample], *others: Sequence[Sample]) -> tuple[Sample, ...]:
    """The samples that differ from those of any of the `others` tables. With them come all that are linked to
    them through a shared file in any table, since a file's samples can only be stated together."""
    own = _rows_by_file(samples)
    files = {path for rows in map(_rows_by_file, others) for path in own if own[path] != rows.get(path)}
    sets = [set(sample.files) for table in (samples, *others) for sample in table]
    while linked := [each for each in sets if each & files and each - files]:
        files = files.union(*linked)
    return tuple(sample for sample in samples if sample.lanes[0].reads in files)


@dataclass(frozen=True)
class ProjectSamples:
    """Its properties read the first records of files, so the window asks for them on a thread."""

    job_type: JobType
    reads: Sequence[Input]
    sheet_inputs: Sequence[Input]
    edits: Edits
    barcodes: Mapping[Path, Sequence[Barcode]]  # those that previews have found, where they split a file
    takes_barcode_sheets: bool  # not if the settings name a list of barcodes

    @cached_property
    def _read_sheets(self) -> tuple[dict[str, Sheet], list[FileError]]:
        sheets, faults = {}, []
        for item in self.sheet_inputs:
            try:
                item.check_present()
                sheet = located(read_sheet(item.path), [each.path for each in self.reads])
                self._filled(self.guessed, sheet)
                sheets[f"{item.id} {checksum(item.path)}"] = sheet
            except FileError as error:
                faults.append(error)
        return sheets, faults

    @property
    def sheets(self) -> dict[str, Sheet]:
        """By a key that changes when a sheet is added again or saved again."""
        return self._read_sheets[0]

    @property
    def faults(self) -> list[FileError]:
        """The errors of the sheets that cannot be used. No job runs while there are any."""
        return self._read_sheets[1]

    @cached_property
    def guessed(self) -> SampleTable:
        table = self.job_type.guess_samples(self.reads)
        return self.split_by_barcodes(table) if self.job_type.splits_by_barcode else table

    def split_by_barcodes(self, table: SampleTable) -> SampleTable:
        """Split each whole file by the barcodes that were found in it, and name the parts as a run would."""
        rows = []
        for row in by_lane(table.samples):
            (lane,) = row.lanes
            barcodes = () if lane.read_groups or lane.barcode else self.barcodes.get(lane.reads, ())
            parts = ((f"{row.name}.{each.name}", replace(lane, barcode=each.sequence)) for each in barcodes)
            rows += [replace(row, name=name, lanes=(part,)) for name, part in parts] or [row]
        return replace(table, samples=gathered(rows))

    def _filled(self, table: SampleTable, sheet: Sheet) -> SampleTable:
        paths = {item.path for item in self.reads}
        if sheet.files:
            rows = (replace(r, mates=r.mates if r.mates in paths else None) for r in sheet.rows if r.reads in paths)
            given = sheet_samples(replace(sheet, rows=tuple(rows)), self.job_type.takes_mates)
            if not self.job_type.takes_mates:
                check_single(given)
            return overruled(
                table, self.split_by_barcodes(given) if self.job_type.splits_by_barcode else without_barcodes(given)
            )
        if splits_files(sheet, table) and self.job_type.splits_by_barcode:
            return barcoded_samples(sheet, table.files) if self.takes_barcode_sheets else table
        return labelled(table, sheet)

    def _with_sheets(self, table: SampleTable, keys: Collection[str]) -> SampleTable:
        """Sheets that only give groups and batches go last, since they refer to names that the other sheets give."""
        sheets = [sheet for key, sheet in self.sheets.items() if key in keys]
        for sheet in sorted(sheets, key=lambda sheet: not (sheet.files or sheet.has_barcodes)):
            table = self._filled(table, sheet)
        return table

    def _edited(self, table: SampleTable) -> SampleTable:
        """A mate or lane that was added after an edit joins the sample that it would have joined before."""
        paths = set(table.files)
        samples = list(only_files(self.edits.samples, paths))
        owners = {path: index for index, sample in enumerate(samples) for path in sample.files}
        guesses: dict[Path, str] = {}
        for sample in table.samples:
            late = [lane for lane in sample.lanes if set(lane.files) - owners.keys()]
            indices = {owners[path] for path in sample.files if path in owners}
            if late and len(indices) == 1:
                known = samples[index := indices.pop()]
                joined = replace(
                    known, lanes=(*(lane for lane in known.lanes if not any(map(lane.overlaps, late))), *late)
                )
                if set(known.files) <= set(joined.files):  # it takes no file from a pair that the user made
                    samples[index] = joined
                    guesses |= {lane.reads: table.guesses[lane.reads] for lane in late if lane.reads in table.guesses}
        return overruled(table, self.split_by_barcodes(SampleTable(tuple(samples), guesses)))

    @cached_property
    def unedited(self) -> SampleTable:
        return self._with_sheets(self.guessed, self.sheets)

    @cached_property
    def table(self) -> SampleTable:
        if not self.edits.samples:
            return self.unedited
        earlier = self._with_sheets(self.guessed, self.edits.sheets)
        return self._with_sheets(self._edited(earlier), self.sheets.keys() - set(self.edits.sheets))

    def after(self, change: Callable[[Sequence[Sample]], Sequence[Sample]]) -> Edits:
        """The edits after a change. A sample with no group or batch that gets a name from a sheet takes that row's."""
        table = SampleTable(tuple(change(self.table.samples)))
        names = {each.name for each in self.table.samples}
        renamed = {each.name for each in table.samples if not (each.name in names or each.group or each.batch)}
        for sheet in self.sheets.values():
            table = labelled(table, sheet, renamed)
        return Edits(departures(table.samples, self.unedited.samples), tuple(self.sheets))
