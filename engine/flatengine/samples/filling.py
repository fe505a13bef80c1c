"""What a sheet does to a sample table: it names files, splits them by barcode, or labels the existing samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.genome.names import some_of
from flatengine.samples.cells import normalised, tidy
from flatengine.samples.file_names import numbered_apart, short_names, stem
from flatengine.samples.pairing import paired_lanes
from flatengine.samples.read_groups import with_read_groups
from flatengine.samples.sheet import Row, Sheet
from flatengine.samples.table import Lane, Sample, SampleTable, by_lane, check_lanes, gathered, only_files


def _sample(row: Row, lane: Lane, prefix: str = "") -> Sample:
    return Sample(prefix + row.sample, (lane,), row.group, row.batch)


def _with_mates(sample: Sample) -> tuple[Sample, dict[Path, str]]:
    """A sheet without a column of mates may list them as rows."""
    paths = [lane.reads for lane in sample.lanes]
    if any(lane != Lane(lane.reads) for lane in sample.lanes) or len(set(paths)) < len(paths):
        return sample, {}
    lanes, guesses = paired_lanes(paths, {}) if len(paths) > 1 else (sample.lanes, {})
    return replace(sample, lanes=tuple(lanes)), guesses


def sheet_samples(sheet: Sheet, pair: bool) -> SampleTable:
    """The samples of a sheet that names files. With `pair`, mates that it lists in rows of their own are paired."""
    samples = gathered(
        _sample(row, Lane(row.reads, row.mates, (row.read_group,) if row.read_group else (), row.barcode))
        for row in sheet.rows
        if row.reads
    )
    paired = [_with_mates(each) if pair and "mates" not in sheet.columns else (each, {}) for each in samples]
    samples = with_read_groups(sample for sample, _ in paired)
    check_lanes(samples)
    return SampleTable(samples, {path: guess for _, guesses in paired for path, guess in guesses.items()})


def splits_files(sheet: Sheet, table: SampleTable) -> bool:
    """Whether to demultiplex by a sheet's barcodes. Not if most files have its samples' names, so are split."""
    whole = [sample for sample in table.samples if not any(lane.barcode for lane in sample.lanes)]
    found = len(found_rows(sheet, whole))
    return sheet.has_barcodes and not (found > 1 and 2 * found > max(len(table.files), len(sheet.rows)))


def barcoded_samples(sheet: Sheet, paths: Sequence[Path]) -> SampleTable:
    """The samples of a sheet of barcodes. It does not say that several files are lanes, so each gets its own."""
    prefixes = [f"{name}." for name in short_names(paths)] if len(paths) > 1 else [""] * len(paths)
    return SampleTable(
        gathered(
            _sample(row, Lane(path, barcode=row.barcode), prefix)
            for path, prefix in zip(paths, prefixes, strict=True)
            for row in sheet.rows
        )
    )


def overruled(table: SampleTable, given: SampleTable) -> SampleTable:
    """The table, in which `given` replaces all that was said of the given files.

    Another sample that happens to have a given one's name is renamed, not pooled. A file whose mate was given
    elsewhere stays, as single reads.
    """
    taken = set(given.files)
    order = {path: index for index, path in enumerate(table.files)}
    rest = only_files(table.samples, order.keys() - taken)
    names = numbered_apart([sample.name for sample in rest], [sample.name for sample in given.samples])
    samples = [*given.samples, *(replace(sample, name=name) for sample, name in zip(rest, names, strict=True))]
    if rest:  # else the order is the user's own
        samples.sort(key=lambda sample: min(order.get(path, len(order)) for path in sample.files))
    guesses = {path: guess for path, guess in table.guesses.items() if path not in taken}
    return SampleTable(tuple(samples), guesses | given.guesses, table.notes + given.notes)


def _part_of(sample: Sample) -> tuple[str, str]:
    """`run` and `MID1` for the part `run.MID1` of a file."""
    whole, _, part = sample.name.rpartition(".")
    return (whole, part) if whole and (sample.lanes[0].barcode or sample.lanes[0].read_groups) else ("", "")


def found_rows(sheet: Sheet, samples: Sequence[Sample]) -> dict[str, Row]:
    """The sheet's row for each sample that has one, by the sample's name.

    A row belongs to the sample of its name; else to the only one whose name, or file's name, differs from it in
    nothing but case and punctuation; else to all the parts of a file that has its name.
    """
    rows = {row.sample: row for row in sheet.rows}
    found = {sample.name: rows[sample.name] for sample in samples if sample.name in rows}
    by_key, rows_by_sample = defaultdict(set), defaultdict(list)
    for sample in (sample for sample in samples if sample.name not in found):
        files = sample.files
        for name in filter(None, (sample.name, _part_of(sample)[1], *map(stem, files), *(each.name for each in files))):
            by_key[_name_key(name)].add(sample.name)
    for name, row in rows.items():
        if name not in found and len(alike := by_key[_name_key(name)]) == 1:
            rows_by_sample[min(alike)].append(row)
    parts = {sample.name: rows[whole] for sample in samples if (whole := _part_of(sample)[0]) in rows}
    return parts | found | {name: candidates[0] for name, candidates in rows_by_sample.items() if len(candidates) == 1}


def _name_key(name: str) -> tuple[str, ...]:
    """What names are compared by. Punctuation that has a meaning stays: wt+ is not wt-, and 1_12 is not 11_2."""
    words = re.findall(r"\d+|[^\W\d_]+|\+|(?<![^\W_])-|-(?![^\W_])", tidy(name))
    return tuple(normalised(word) or word for word in words)


def labelled(table: SampleTable, sheet: Sheet, among: Collection[str] | None = None) -> SampleTable:
    """With the sheet's groups and batches, for all samples or only those `among` some names."""
    found = found_rows(sheet, table.samples)

    def label(sample: Sample) -> Sample:
        if sample.name not in found or not (among is None or sample.name in among):
            return sample
        row = found[sample.name]
        group = row.group if "group" in sheet.columns else sample.group
        return replace(sample, group=group, batch=row.batch if "batch" in sheet.columns else sample.batch)

    return replace(table, samples=tuple(map(label, table.samples)))


def absent_names(sheet: Sheet, samples: Sequence[Sample]) -> list[str]:
    found = {row.sample for row in found_rows(sheet, samples).values()}
    return [name for name in dict.fromkeys(row.sample for row in sheet.rows) if name not in found]


def absence_note(sheet: Sheet, names: Sequence[str]) -> str:
    listed = ", ".join(names) if len(names) <= 20 else some_of(names)
    return f"{sheet.path.name} names samples that are not here: {listed}."


def without_barcodes(table: SampleTable) -> SampleTable:
    """For placement, which splits no file by barcode. A barcode beside a sample's own files is ignored."""
    rows = [replace(row, lanes=(replace(row.lanes[0], barcode=""),)) for row in by_lane(table.samples)]
    barcoded = Counter(lane.reads for sample in table.samples for lane in sample.lanes if lane.barcode)
    if shared := [path for path, count in barcoded.items() if count > 1]:
        raise FileError(shared[0], "holds several barcodes, which placement does not split; demultiplex it first")
    note = "The barcodes are not used, since placement takes each file whole."
    return SampleTable(gathered(rows), table.guesses, table.notes + (note,) * bool(barcoded))


def check_single(table: SampleTable) -> None:
    """For matching, where both mates would count."""
    if mates := [lane.mates for sample in table.samples for lane in sample.lanes if lane.mates]:
        raise FileError(mates[0], "is given as mates, but matching takes single reads; give the first mates alone")
