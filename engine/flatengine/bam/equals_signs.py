"""Records that have = for each base that is the reference's, as `samtools calmd -e` writes them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import OPERATIONS, UNMAPPED
from flatengine.bam.records import Records
from flatengine.bam.reference import HeaderSequences
from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.errors import FileError
from flatengine.core.kernels import int64, kernel
from flatengine.core.ragged import Ragged

_NIBBLES = np.full(256, 15, np.uint8)
_NIBBLES[list(b"ACGTU")] = 1, 2, 4, 8, 8
_USES_READ, _USES_GENOME = (np.array([kind in kinds for kind in OPERATIONS.ljust(16)]) for kinds in ("MIS=X", "MDN=X"))


@kernel
def _find_signs(data: ByteArray, ends: IntArray, lengths: IntArray, found: NDArray[np.bool_]) -> None:
    """`ends` are those of the packed bases, in which = is a nibble of 0."""
    for row in range(len(ends)):
        packed = data[ends[row] - (lengths[row] + 1) // 2 : ends[row]]
        lowest = np.uint8(15)
        for pair in range(lengths[row] >> 1):
            lowest = min(lowest, np.uint8(packed[pair] & 15), np.uint8(packed[pair] & 240))
        found[row] = lowest == 0 or (lengths[row] & 1 and packed[-1] < 16)


@kernel
def _fill_in(
    data: ByteArray, ends: IntArray, lengths: IntArray, cigars: Ragged, positions: IntArray, letters: ByteArray
) -> None:
    """Replace each = by the genome's base. `positions` are where the records begin among its `letters`."""
    for row in range(len(ends)):
        packed = data[ends[row] - (lengths[row] + 1) // 2 : ends[row]]
        base, position = 0, positions[row]
        for operation in cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]:
            size = int64(operation >> 4)
            uses_read, uses_genome = _USES_READ[operation & 15], _USES_GENOME[operation & 15]
            for step in range(min(size, lengths[row] - base, len(letters) - position) * (uses_read & uses_genome)):
                pair, shift = (base + step) >> 1, 4 * (1 - (base + step) % 2)
                if not packed[pair] >> shift & 15:
                    packed[pair] |= _NIBBLES[letters[position + step]] << shift
            base, position = base + size * uses_read, position + size * uses_genome


def restore_bases(path: Path, records: Records, sequences: HeaderSequences | None) -> None:
    """Write the genome's bases over the signs. Without a genome, as when a file is first looked at, they read as N."""
    if not sequences:
        return
    found = np.zeros(len(records), bool)
    _find_signs(records.rows.values, records.quality_starts, records.lengths, found)
    is_mapped = ~records.flagged(UNMAPPED) & (records.fields["contig"] >= 0) & (records.fields["position"] >= 0)
    if not len(rows := np.flatnonzero(found & is_mapped)):
        return
    fields = records.fields[rows]
    contigs, numbers = np.unique(fields["contig"], return_inverse=True)
    starts = []
    for contig in contigs.tolist():
        if not (span := sequences.certain[contig]):
            name = list(sequences.header.contigs)[contig]
            cause = f"has = signs for the bases of {name}, and {sequences.genome.name} lacks that very sequence"
            raise FileError(path, f"{cause}; give the genome that the reads were aligned to")
        starts.append(span.start)
    positions = np.array(starts)[numbers] + fields["position"]
    letters = np.asarray(np.memmap(sequences.letters, np.uint8, "r"))
    cigars = records.cigars().take(rows)
    _fill_in(records.rows.values, records.quality_starts[rows], records.lengths[rows], cigars, positions, letters)
