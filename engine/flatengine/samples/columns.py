"""Where a sheet's columns are: by their headings, or, in a sheet of barcodes, by what they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from flatengine.core.errors import FileError
from flatengine.kits.catalogue import KNOWN_BARCODES, plain_sequence
from flatengine.samples.cells import Cells, bare, is_comment

_BARCODE = re.compile("[ACGT]{4,40}")
_MISTYPED = re.compile(r"(?=.{5})[ACGTUN]*.?[ACGTUN]*|(MID|RL|IONXPRESS)[\W_]?\d+", re.IGNORECASE)
_KNOWN = {bare(barcode.name): barcode.sequence for barcode in KNOWN_BARCODES}
# As `bare` leaves them, the likeliest first. The others are those of QIIME, nf-core, Illumina and common habit.
HEADINGS = {
    "sample": ("sample", "sampleid", "samplename", "samples", "library", "name", "id"),
    "group": ("group", "groups", "condition", "treatment"),
    "batch": ("batch", "batches"),
    "reads": ("reads", "reads1", "read1", "fastq1", "fq1", "r1", "file1", "fastq", "bam", "file", "filename", "path"),
    "mates": ("mates", "mate", "reads2", "read2", "fastq2", "fq2", "r2", "file2"),
    "barcode": ("barcodesequence", "barcode", "barcodes", "mid"),
    "read_group": ("readgroup",),
}
# Beside a column of files these would mean an index read, which is not in the reads.
_BARCODE_HEADINGS = ("barcodesequence", "barcode", "index", "sequence", "mid", "tag")
_NAME_HEADINGS = ("sampleid", "samplename", "sample", "library", "name", "id")


@dataclass(frozen=True)
class Columns:
    cells: Cells
    first: int  # the first row of samples
    places: dict[str, int]  # by the keys of HEADINGS
    headings: Sequence[str] = ()  # where they, and not the content, gave the places

    @property
    def fills_the_file(self) -> bool:
        """Whether most rows lie under the headings, unlike lines of prose that mention a sample and its reads."""
        rows = [row for row in self.cells.rows[self.first - 1 :] if any(row) and not is_comment(row)]
        if self.cells.separator not in (" ", "|"):
            return 2 * sum(1 < len(row) <= len(self.headings) + 1 for row in rows) > len(rows) or not rows
        is_mostly_known = 2 * len(self.places) >= sum(map(bool, self.headings))
        fitting = sum(len(row) == len(self.headings) for row in rows)
        return is_mostly_known and 3 * fitting >= 2 * sum(map(any, self.cells.rows))

    def values(self, place: int) -> list[str]:
        """Those that are not empty."""
        rows = (row for row in self.cells.rows[self.first :] if not is_comment(row))
        return [row[place].strip() for row in rows if len(row) > place and row[place].strip()]


def barcode_sequence(cell: str) -> str:
    """The barcode that a cell spells or names, or nothing."""
    sequence = _KNOWN.get(bare(cell)) or plain_sequence(cell)
    return sequence if _BARCODE.fullmatch(sequence) else ""


def _places(headings: Sequence[str], among: Iterable[int]) -> dict[str, int]:
    """Of a heading that recurs, the first."""
    return {bare(headings[place]): place for place in sorted(among, reverse=True) if place < len(headings)}


def _headed(places: dict[str, int], wanted: Sequence[str]) -> int | None:
    return next((places[heading] for heading in wanted if heading in places), None)


def _barcode_counts(cells: Cells) -> Counter[int]:
    rows = (row for row in cells.rows if not is_comment(row))
    return Counter(place for row in rows for place, cell in enumerate(row) if barcode_sequence(cell))


def by_barcodes(readings: Sequence[Cells]) -> Columns | None:
    """The column of barcodes and that of names, if there is one. They need no headings."""
    cells = max(readings, key=lambda each: max(_barcode_counts(each).values(), default=0), default=Cells([]))
    if not (filled := [place for place, _ in _barcode_counts(cells).most_common()]):
        return None
    table = cells.rows
    first = next(n for n, row in enumerate(table) if not is_comment(row) and any(map(barcode_sequence, row)))
    for number, row in enumerate(table[:first]):
        if (barcodes := _headed(_places(row, filled), _BARCODE_HEADINGS)) is not None:
            first, headings = number + 1, row
            break
    else:
        barcodes = filled[0]
        while first and _MISTYPED.fullmatch("".join(table[first - 1][barcodes:][:1])[:50]):
            first -= 1
        headings = next((row for row in reversed(table[:first]) if any(row)), [])
    samples = [row for row in table[first:] if len(row) > barcodes and barcode_sequence(row[barcodes])]
    columns = list(zip_longest(*samples, fillvalue=""))
    others = [place for place, column in enumerate(columns) if place != barcodes and any(column)]
    names = _headed(_places(headings, others), _NAME_HEADINGS)
    if names is None:
        names = max(others, key=lambda place: len(set(columns[place])), default=None)
    return Columns(cells, first, {"barcode": barcodes} | ({} if names is None else {"sample": names}))


def _with_headings(cells: Cells, number: int) -> Columns:
    row = cells.rows[number]
    known = _places(row, range(len(row)))
    places = {name: _headed(known, wanted) for name, wanted in HEADINGS.items()}
    return Columns(cells, number + 1, {name: place for name, place in places.items() if place is not None}, row)


def _rank(columns: Columns) -> tuple[int, bool]:
    return len(columns.places), not is_comment(list(columns.headings))


def _borne_out(columns: Columns) -> Columns:
    """Without a column of "reads" that counts them, and with barcodes under any heading where no files are named."""
    places = dict(columns.places)
    counts = columns.values(places["reads"]) if "reads" in places else []
    if counts and all(re.fullmatch(r"[\d,.' ]+[kM]?", count) for count in counts):
        del places["reads"]
    if not places.keys() & {"reads", "barcode"}:
        for place in sorted(set(range(len(columns.headings))) - set(places.values())):
            values = columns.values(place)
            is_named = bare(columns.headings[place]) in _BARCODE_HEADINGS
            # Any other column must not merely hold words such as TCGA.
            if 2 * len({*filter(None, map(barcode_sequence, values))}) > (0 if is_named else max(len(values), 2)):
                places.setdefault("barcode", place)
    return replace(columns, places=places)


def by_headings(path: Path, readings: Sequence[Cells]) -> Columns | None:
    """Under the row that has the most known headings, if it names a group, a batch or files."""
    found = []
    for cells in readings:
        rows = (number for number, row in enumerate(cells.rows[:100]) if 1 < len(row) < 1_000)
        candidates = (_with_headings(cells, number) for number in rows)
        if best := max((each for each in candidates if len(each.places) > 1), key=_rank, default=None):
            found.append(_borne_out(best))
    found = [each for each in found if each.places.keys() & {"group", "batch", "reads"}]
    if not (best := max(found, key=_rank, default=None)):
        return None
    rivals = [each.cells for each in found if _rank(each) == _rank(best) and each.cells.rows != best.cells.rows]
    if rivals and best.cells.worksheet:
        names = f"{best.cells.worksheet} and {rivals[0].worksheet}"
        raise FileError(path, f"the worksheets {names} both list samples; save the right one by itself")
    return best
