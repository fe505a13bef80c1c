"""The samples of a SAM, BAM or CRAM file, and the read group of each record."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from flatengine.bam.detection import alignment_format
from flatengine.bam.header import Header
from flatengine.bam.reader import AlignmentFile
from flatengine.bam.tags import Tags
from flatengine.core.arrays import IntArray
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names


def read_groups_of(header: Header) -> dict[str, dict[str, str]]:
    """The fields of each @RG line, by its ID."""
    return {line["ID"]: line for line in header.lines("RG") if "ID" in line}


def samples_of(path: Path) -> dict[str, tuple[str, ...]]:
    """The IDs of each sample's read groups, as the header lists them. Other kinds of file have none."""
    samples: dict[str, tuple[str, ...]] = {}
    for group, line in read_groups_of(AlignmentFile(path).header).items() if alignment_format(path) else ():
        sample = line.get("SM") or group
        samples[sample] = (*samples.get(sample, ()), group)
    return samples


def holds_reads(path: Path, groups: Sequence[str], reference: Path | None) -> bool:
    """Whether any record is of these groups: a header often lists groups whose reads were filtered out."""
    with closing(AlignmentFile(path, reference).chunks()) as chunks:
        return any((group_numbers(Tags(chunk.records, "RG"), groups) >= 0).any() for chunk in chunks)


def group_numbers(tags: Tags, groups: Sequence[str]) -> IntArray:
    """Which of the IDs each record's `RG` tag names, or -1."""
    numbers = {key: number for number, key in enumerate(Names.of(Ragged.from_strings(groups)).hashes().tolist())}
    keys, inverse = np.unique(tags.texts("RG").hashes(), return_inverse=True)
    return np.array([numbers.get(key, -1) for key in keys.tolist()], np.int64)[inverse]
