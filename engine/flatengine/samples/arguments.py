"""A lane as the words of `--sample`, so that a command line can hold a whole sample table."""

from collections.abc import Sequence
from pathlib import Path

from flatengine.core.errors import FlatError
from flatengine.samples.cells import tidy
from flatengine.samples.columns import barcode_sequence
from flatengine.samples.table import Lane, Sample, by_lane

_KEYS = ("group=", "batch=", "barcode=", "read-group=")


def parse_lane(words: Sequence[str]) -> Sample:
    """From NAME READS [MATES] [KEY=VALUE...]."""
    name = tidy(words[0])
    files = [Path(word) for word in words[1:] if not word.startswith(_KEYS)]
    groups, batches, barcodes, read_groups = (
        [word.removeprefix(key) for word in words[1:] if word.startswith(key)] for key in _KEYS
    )
    if not name or len(files) not in (1, 2):
        raise FlatError(f"--sample {name} needs a {'file of reads, and at most one of mates' if name else 'name'}.")
    if max(len(groups), len(batches), len(barcodes) + bool(read_groups)) > 1:
        raise FlatError(f"--sample {name} takes one group, one batch, and one barcode or else read groups.")
    if barcodes and not barcode_sequence(barcodes[0]):
        raise FlatError(f"--sample {name}: {barcodes[0]!r} is neither a barcode's sequence nor a known barcode's name.")
    lane = Lane(files[0], files[1] if len(files) > 1 else None, tuple(read_groups), barcode_sequence("".join(barcodes)))
    return Sample(name, (lane,), tidy("".join(groups)), tidy("".join(batches)))


def sample_arguments(samples: Sequence[Sample]) -> list[str]:
    words = []
    for row in by_lane(samples):
        (lane,) = row.lanes
        values = [row.group], [row.batch], [lane.barcode], lane.read_groups
        name = f" {row.name}" if row.name.startswith("-") else row.name  # or -Fe would be taken for an option
        words += ["--sample", name, *map(str, lane.files)]
        words += [key + value for key, given in zip(_KEYS, values, strict=True) for value in given if value]
    return words
