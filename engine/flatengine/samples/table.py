"""The sample table, which both jobs take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from flatengine.core.errors import FileError

UNASSIGNED = "unassigned"  # the barcode of a file's reads that have none of its barcodes; it ends their library's name


@dataclass(frozen=True)
class Lane:
    """A file of reads, a pair of files, or the part of a file that one sample has."""

    reads: Path
    mates: Path | None = None
    read_groups: tuple[str, ...] = ()  # IDs, in a file that holds several samples; empty for all of its reads
    barcode: str = ""  # its sequence, in a file that holds several samples

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.reads, self.mates) if self.mates else (self.reads,)

    def overlaps(self, other: "Lane") -> bool:
        """Whether some reads are in both. A barcode that was found may lack the last base of its listed form."""
        groups = set(self.read_groups) & set(other.read_groups) or not (self.read_groups and other.read_groups)
        barcodes = self.barcode.startswith(other.barcode) or other.barcode.startswith(self.barcode)
        return bool(groups and barcodes and set(self.files) & set(other.files))


@dataclass(frozen=True)
class Sample:
    name: str
    lanes: tuple[Lane, ...]
    group: str = ""  # the condition that it stands for
    batch: str = ""

    @property
    def files(self) -> list[Path]:
        return [path for lane in self.lanes for path in lane.files]

    @property
    def is_unassigned(self) -> bool:
        """What is left of a file once its barcodes have their reads: a mixture of samples, and no replicate."""
        return any(lane.barcode == UNASSIGNED for lane in self.lanes)


@dataclass(frozen=True)
class SampleTable:
    samples: tuple[Sample, ...] = ()
    guesses: dict[Path, str] = field(default_factory=dict)  # what a user should check, by a lane's first file
    notes: tuple[str, ...] = ()  # for the user, such as on samples that a sheet names but no file has

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(path for sample in self.samples for path in sample.files))


def by_lane(samples: Iterable[Sample]) -> list[Sample]:
    """The table with a row for each lane."""
    return [replace(sample, lanes=(lane,)) for sample in samples for lane in sample.lanes]


def gathered(rows: Iterable[Sample]) -> tuple[Sample, ...]:
    """Rows of one name become one sample, with the first group and batch that any of them gives."""
    samples: dict[str, Sample] = {}
    for row in rows:
        known = samples.get(row.name, Sample(row.name, ()))
        samples[row.name] = Sample(
            row.name, known.lanes + row.lanes, known.group or row.group, known.batch or row.batch
        )
    return tuple(samples.values())


def only_files(samples: Iterable[Sample], paths: Collection[Path]) -> tuple[Sample, ...]:
    """The samples with only these files. A file whose mate is dropped stays, as single reads."""
    return gathered(
        replace(row, lanes=(replace(lane, reads=left[0], mates=left[1] if len(left) > 1 else None),))
        for row in by_lane(samples)
        for lane in row.lanes
        if (left := [path for path in lane.files if path in paths])
    )


def check_lanes(samples: Iterable[Sample]) -> None:
    """Refuse reads that are in two lanes, by whatever path."""
    seen: dict[Path, list[Lane]] = {}
    for lane in (lane for sample in samples for lane in sample.lanes):
        for path in lane.files:
            part = replace(lane, reads=path.resolve(), mates=None)
            earlier = seen.setdefault(part.reads, [])
            # One barcode may begin another.
            if any(part.overlaps(each) for each in earlier if not (part.barcode and each.barcode) or part == each):
                raise FileError(path, "is given twice, so its reads would count twice")
            earlier.append(part)
