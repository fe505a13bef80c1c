"""Where a sheet's columns are: by their headings, or, in a sheet of barcodes, by what they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.kits.catalogue import KNOWN_BARCODES, plain_sequence
from flatengine.samples.cells import Cells, is_comment, normalised

_BARCODE = re.compile("[ACGT]{4,40}")
_MISTYPED = re.compile(r"(?=.{5})[ACGTUN]*.?[ACGTUN]*|(MID|RL|IONXPRESS)[\W_]?\d+", re.IGNORECASE)
_KNOWN = {normalised(barcode.name): barcode.sequence for barcode in KNOWN_BARCODES}
# As `normalised` leaves them, the likeliest first. The others are those of QIIME, nf-core, Illumina and common habit.
HEADINGS = {
    "sample": ("sample", "sampleid", "samplename", "samples", "library", "name", "id"),
    "group": ("group", "groups", "condition", "treatment"),
    "batch": ("batch", "batches"),
    "reads": ("reads", "reads1", "read1", "fastq1", "fq1", "r1", "file1", "fastq", "bam", "file", "filename", "path"),
    "mates": ("mates", "mate", "reads2", "read2", "fastq2", "fq2", "r2", "file2"),
    "barcode": ("barcodesequence", "barcode", "barcodes", "mid"),
    "read_group": ("readgroup",),
}
# In a sheet that names no files. Beside a column of files, "index" would mean an index read, which is not in the reads.
_BARCODE_HEADINGS = ("barcodesequence", "barcode", "index", "sequence", "mid", "tag")
_NAME_HEADINGS = ("sampleid", "samplename", "sample", "library", "name", "id")
_MAX_HEADING_ROW, _MAX_COLUMNS = 100, 1_000  # headings are sought in so many rows, of fewer cells than that
_MAX_CHECKED_CHARACTERS = 50  # of a cell that may be a mistyped barcode


@dataclass(frozen=True)
class Columns:
    cells: Cells
    first: int  # the first row of samples
    indices: dict[str, int]  # of the columns, by the keys of HEADINGS
    headings: Sequence[str] = ()  # empty where the columns were found by their content

    @property
    def fills_the_file(self) -> bool:
        """Whether most rows lie under the headings, unlike lines of prose that mention a sample and its reads."""
        rows = [row for row in self.cells.rows[self.first - 1 :] if any(row) and not is_comment(row)]
        if self.cells.separator not in (" ", "|"):
            return 2 * sum(1 < len(row) <= len(self.headings) + 1 for row in rows) > len(rows) or not rows
        is_mostly_known = 2 * len(self.indices) >= sum(map(bool, self.headings))
        fitting = sum(len(row) == len(self.headings) for row in rows)
        return is_mostly_known and 3 * fitting >= 2 * sum(map(any, self.cells.rows))

    def values(self, index: int) -> list[str]:
        """The cells of a column that are not empty."""
        rows = (row for row in self.cells.rows[self.first :] if not is_comment(row))
        return [row[index].strip() for row in rows if len(row) > index and row[index].strip()]


def barcode_sequence(cell: str) -> str:
    """The barcode that a cell spells or names, or nothing."""
    sequence = _KNOWN.get(normalised(cell)) or plain_sequence(cell)
    return sequence if _BARCODE.fullmatch(sequence) else ""


def _heading_indices(headings: Sequence[str], among: Iterable[int]) -> dict[str, int]:
    """The column of each normalised heading; of one that recurs, the first."""
    return {normalised(headings[index]): index for index in sorted(among, reverse=True) if index < len(headings)}


def _first_headed(indices: dict[str, int], wanted: Sequence[str]) -> int | None:
    return next((indices[heading] for heading in wanted if heading in indices), None)


def _barcode_counts(cells: Cells) -> Counter[int]:
    rows = (row for row in cells.rows if not is_comment(row))
    return Counter(index for row in rows for index, cell in enumerate(row) if barcode_sequence(cell))


def barcode_columns(parses: Sequence[Cells]) -> Columns | None:
    """The column of barcodes, and that of names if there is one. They need no headings."""
    cells = max(parses, key=lambda each: max(_barcode_counts(each).values(), default=0), default=Cells([]))
    if not (filled := [index for index, _ in _barcode_counts(cells).most_common()]):
        return None
    table = cells.rows
    first = next(n for n, row in enumerate(table) if not is_comment(row) and any(map(barcode_sequence, row)))
    for number, row in enumerate(table[:first]):
        if (barcodes := _first_headed(_heading_indices(row, filled), _BARCODE_HEADINGS)) is not None:
            first, headings = number + 1, row
            break
    else:
        barcodes = filled[0]
        while first and _MISTYPED.fullmatch("".join(table[first - 1][barcodes:][:1])[:_MAX_CHECKED_CHARACTERS]):
            first -= 1
        headings = next((row for row in reversed(table[:first]) if any(row)), [])
    samples = [row for row in table[first:] if len(row) > barcodes and barcode_sequence(row[barcodes])]
    columns = list(zip_longest(*samples, fillvalue=""))
    others = [index for index, column in enumerate(columns) if index != barcodes and any(column)]
    names = _first_headed(_heading_indices(headings, others), _NAME_HEADINGS)
    if names is None:
        names = max(others, key=lambda index: len(set(columns[index])), default=None)
    return Columns(cells, first, {"barcode": barcodes} | ({} if names is None else {"sample": names}))


def _with_headings(cells: Cells, number: int) -> Columns:
    row = cells.rows[number]
    known = _heading_indices(row, range(len(row)))
    indices = {name: _first_headed(known, wanted) for name, wanted in HEADINGS.items()}
    return Columns(cells, number + 1, {name: index for name, index in indices.items() if index is not None}, row)


def _rank(columns: Columns) -> tuple[int, bool]:
    """Higher for a likelier row of headings."""
    return len(columns.indices), not is_comment(list(columns.headings))


def _checked_by_content(columns: Columns) -> Columns:
    """Drop a column of "reads" that holds counts, not files. Where no files are named, find barcodes by content."""
    indices = dict(columns.indices)
    counts = columns.values(indices["reads"]) if "reads" in indices else []
    if counts and all(re.fullmatch(r"[\d,.' ]+[kM]?", count) for count in counts):
        del indices["reads"]
    if not indices.keys() & {"reads", "barcode"}:
        for index in sorted(set(range(len(columns.headings))) - set(indices.values())):
            values = columns.values(index)
            is_named = normalised(columns.headings[index]) in _BARCODE_HEADINGS
            # Any other column must not merely hold words such as TCGA.
            if 2 * len({*filter(None, map(barcode_sequence, values))}) > (0 if is_named else max(len(values), 2)):
                indices.setdefault("barcode", index)
    return replace(columns, indices=indices)


def headed_columns(path: Path, parses: Sequence[Cells]) -> Columns | None:
    """The columns under the row that has the most known headings, if it names a group, a batch or files."""
    found = []
    for cells in parses:
        rows = (number for number, row in enumerate(cells.rows[:_MAX_HEADING_ROW]) if 1 < len(row) < _MAX_COLUMNS)
        candidates = (_with_headings(cells, number) for number in rows)
        if best := max((each for each in candidates if len(each.indices) > 1), key=_rank, default=None):
            found.append(_checked_by_content(best))
    found = [each for each in found if each.indices.keys() & {"group", "batch", "reads"}]
    if not (best := max(found, key=_rank, default=None)):
        return None
    rivals = [each.cells for each in found if _rank(each) == _rank(best) and each.cells.rows != best.cells.rows]
    if rivals and best.cells.worksheet:
        names = f"{best.cells.worksheet} and {rivals[0].worksheet}"
        raise FileError(path, f"the worksheets {names} both list samples; save the right one by itself")
    return best
