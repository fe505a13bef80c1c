"""Reads that an aligner wrote once for each locus without marking any record as secondary, as `bowtie -a` does."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam import format as bam
from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.arrays import IntArray
from flatengine.core.read_names import Hashes, Names

_MAX_TIED_MAPQ = 3  # of a locus that is one of several equally good ones. Derived: -10 log10(1/2).
_NO_MAPQ = 255  # From the SAM specification, §1.4.


def read_keys(records: Records) -> Hashes:
    """Equal for the records of one read. Namesakes with other bases, or of other read groups, are other reads."""
    groups = Tags(records, "RG").texts("RG").hashes()
    mates = records.flagged(bam.SECOND_MATE)
    return (
        (records.names().hashes() + mates) ^ Names.of(records.bases()).hashes() * np.uint64(3) ^ groups * np.uint64(5)
    )


def are_later_records(keys: Hashes) -> NDArray[np.bool_]:
    """Which keys repeat an earlier one."""
    later = np.ones(len(keys), bool)
    later[np.unique(keys, return_index=True)[1]] = False
    return later


def _are_mapped_primaries(records: Records) -> NDArray[np.bool_]:
    return ~records.flagged(bam.UNMAPPED | bam.SECONDARY | bam.SUPPLEMENTARY)


def shows_repeats(records: Records) -> bool:
    """Whether any read has two primary records among these."""
    return bool(are_later_records(read_keys(records)[_are_mapped_primaries(records)]).any())


def may_recur(records: Records, listed: IntArray, file_shows_repeats: bool) -> NDArray[np.bool_]:
    """Which primary records may not be their read's only one. `listed` is `NH`, or 0 without it."""
    quality = records.fields["mapping_quality"]
    is_unsure = (quality <= _MAX_TIED_MAPQ) | (quality == _NO_MAPQ) | file_shows_repeats
    return _are_mapped_primaries(records) & np.where(listed > 0, listed > 1, is_unsure)


class SeenReads:
    """The keys met so far, in sorted runs that double in size: eight bytes for each read."""

    def __init__(self) -> None:
        self._runs: list[Hashes] = []

    def add(self, keys: Hashes) -> NDArray[np.bool_]:
        """Returns which of them were met before."""
        new, rows = np.unique(keys, return_index=True)
        for run in self._runs:
            is_new = run.take(run.searchsorted(new), mode="clip") != new
            new, rows = new[is_new], rows[is_new]
        while self._runs and len(self._runs[-1]) <= len(new):
            new = np.concatenate([self._runs.pop(), new])
            new.sort(kind="stable")
        self._runs += [new] if len(new) else []
        were_met = np.ones(len(keys), bool)
        were_met[rows] = False
        return were_met
