"""The genome's bases under placed reads."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, MATCH, SKIP
from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.genome.ambiguous import unknown_codes
from flatengine.genome.index import Genome
from flatengine.genome.lookup import Index, base_at, stretch_at


@inlined
def _is_known(index: Index, start: int, end: int) -> bool:
    """Whether a range holds no N."""
    low, high = stretch_at(index, start)
    return low <= start and end <= high


@kernel
def _fetch(
    index: Index, ranges: IntArray, edited: NDArray[np.bool_], cigars: Ragged, references: Ragged, unknown: IntArray
) -> int:
    """Returns how many Ns there were, whose positions go to `unknown`."""
    codes, size, count = references.values, 0, 0
    for row in range(len(edited)):
        position, operations = ranges[0, row], cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]
        # The search sees arbitrary bases in place of the genome's Ns, so it may have taken them for matches.
        has_unknown = len(operations) > 0 and not _is_known(index, position, ranges[1, row])
        for item in operations[: len(operations) * (edited[row] or has_unknown)]:
            length, operation = int64(item >> 4), item & 15
            if operation in (MATCH, DELETION):
                for place in range(position, position + length):
                    codes[size], size = base_at(index.text, place), size + 1
                    if has_unknown and not _is_known(index, place, place + 1):
                        codes[size - 1], unknown[count], count = UNKNOWN, place, count + 1
            position += length * (operation in (MATCH, DELETION, SKIP))
        references.offsets[row + 1] = size
    return count


def aligned_bases(
    genome: Genome, starts: IntArray, ends: IntArray, edited: NDArray[np.bool_], cigars: Ragged
) -> Ragged:
    """The codes under each CIGAR's M and D; none for a read that matches perfectly, as most do."""
    room = int((cigars.values >> 4)[cigars.values & 15 != SKIP].sum())
    references = Ragged(np.empty(room, np.uint8), np.zeros(len(starts) + 1, np.int64))
    unknown = np.empty(room, np.int64)  # takes memory only as far as it is written
    if count := _fetch(genome.index, np.stack([starts, ends]), edited, cigars, references, unknown):
        codes = references.values[: references.offsets[-1]]
        codes[codes == UNKNOWN] = unknown_codes(genome, unknown[:count])
    return references
