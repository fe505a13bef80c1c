"""A sample table in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from flatengine.genome.names import some_of
from flatengine.kits.catalogue import KNOWN_BARCODES
from flatengine.samples.file_names import distinct_paths
from flatengine.samples.read_groups import split_file
from flatengine.samples.table import Lane, Sample, SampleTable

_BARCODE_NAMES = {barcode.sequence: barcode.name for barcode in reversed(KNOWN_BARCODES)}
_MAX_LISTED_GROUPS = 6


def describe_lane(lane: Lane, names: dict[Path, str]) -> str:
    """`names` are those of `distinct_paths`."""
    part = [f"barcode {_BARCODE_NAMES.get(lane.barcode, lane.barcode)}"] * bool(lane.barcode)
    part += [f"read group {some_of(lane.read_groups)}"] * bool(lane.read_groups)
    return ", ".join([" + ".join(names[path] for path in lane.files), *part])


def describe_groups(samples: Sequence[Sample]) -> str:
    """Such as "wt (3), ko (3) · 2 batches"; empty where nothing is labelled."""
    groups, batches = Counter(each.group for each in samples if each.group), {each.batch for each in samples} - {""}
    sizes = ", ".join(f"{name} ({size})" for name, size in groups.items())
    words = [f"{len(groups)} groups" if len(groups) > _MAX_LISTED_GROUPS else f"Groups: {sizes}"] * bool(groups)
    return " · ".join(words + [f"{len(batches)} batch{'es' * (len(batches) > 1)}"] * bool(batches))


def _label_notes(samples: Sequence[Sample], column: str) -> list[str]:
    values = {sample.name: getattr(sample, column) for sample in samples}
    notes = []
    if any(values.values()) and (lacking := [name for name, value in values.items() if not value]):
        notes.append(f"No {column} is given for {some_of(lacking)}.")
    spellings = defaultdict(list)
    for value in dict.fromkeys(values.values()):
        spellings[value.casefold()].append(value)
    alike = (" and ".join(each) for each in spellings.values() if len(each) > 1)
    return [*notes, *(f"{each} differ only in letter case, and are not one {column}." for each in alike)]


def _unclaimed_notes(table: SampleTable) -> list[str]:
    claimed = defaultdict[Path, set[str]](set)
    for lane in (lane for sample in table.samples for lane in sample.lanes if lane.read_groups):
        claimed[lane.reads].update(lane.read_groups)
    left = {
        path: [name for name, lane in split_file(path).items() if not ids >= set(lane.read_groups)]
        for path, ids in claimed.items()
    }
    return [
        f"{path.name} also has reads of {some_of(names)}, which no sample takes."
        for path, names in left.items()
        if names
    ]


def table_notes(table: SampleTable) -> list[str]:
    """What was guessed, and what looks like an oversight."""
    guessed = defaultdict(list)
    for sample in table.samples:
        for guess in dict.fromkeys(table.guesses[lane.reads] for lane in sample.lanes if lane.reads in table.guesses):
            guessed[guess].append(sample.name)
    return [
        *table.notes,
        *(f"{some_of(names)}: {guess[0].lower()}{guess[1:]}" for guess, names in guessed.items()),
        *_label_notes(table.samples, "group"),
        *_label_notes(table.samples, "batch"),
        *_unclaimed_notes(table),
    ]


def describe_table(table: SampleTable) -> list[str]:
    """A line for each lane, in columns."""
    names = distinct_paths(table.files)
    rows = [["Sample", "Group", "Batch", "Files"]]
    for sample in table.samples:
        for number, lane in enumerate(sample.lanes):
            labels = [""] * 3 if number else [sample.name, sample.group, sample.batch]
            rows.append([*labels, describe_lane(lane, names)])
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
    return [*("  ".join(row).rstrip() for row in zip(*padded, strict=True)), *table_notes(table)]
