"""The genome's bases under aligned reads, which tell their mismatches and deletions.

Bases are the codes of `core.bases`; an unknown one is UNKNOWN plus the index of its IUPAC letter in AMBIGUOUS.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import ByteArray, IntArray, distinct
from flatengine.core.bases import UNKNOWN
from flatengine.core.kernels import inlined, int64, kernel
from flatengine.core.ragged import Ragged
from flatengine.genome.ambiguous import unknown_codes
from flatengine.genome.index import Genome
from flatengine.genome.lookup import Index, base_at, stretch_at
from flatengine.placer.evidence.columns import Candidates, Reads


class AlignedMates(NamedTuple):
    """A row for each mate of some candidates. One that is not aligned has an empty CIGAR."""

    starts: IntArray  # this and the next: a half-open range of the index's text
    ends: IntArray
    reverse: NDArray[np.bool_]
    edited: NDArray[np.bool_]  # the search found a mismatch or an indel
    cigars: Ragged  # as in BAM

    @classmethod
    def of(cls, candidates: Candidates, indices: IntArray, mates: int) -> "AlignedMates":
        """`mates` rows for each of the candidates at `indices`, where -1 stands for none."""
        rows = (2 * indices[:, None] + np.arange(mates)).ravel()
        placed, cigars = rows >= 0, candidates.mate_cigars(indices[indices >= 0])
        records = candidates.records.take(indices[indices >= 0])

        def by_mate(values: NDArray[np.integer]) -> IntArray:
            column = np.zeros(len(rows), np.int64)
            column[placed] = values[:, :mates].ravel()
            return column

        return cls(
            starts=by_mate(records["starts"]),
            ends=by_mate(records["ends"]),
            reverse=by_mate(records["reverse"]) > 0,
            edited=by_mate(records["edits"]) > 0,
            cigars=Ragged.from_lengths(cigars.values, by_mate(records["operations"])),
        )


class ReferenceBases(NamedTuple):
    """A sparse copy of the genome. Wherever it has no base, every read that it was made for matches the genome."""

    positions: IntArray  # in the index's text, ascending
    codes: ByteArray


@inlined
def _is_known(index: Index, start: int, end: int) -> bool:
    """Whether a range holds no N. The search sees arbitrary bases there, and may have taken them for matches."""
    low, high = stretch_at(index, start)
    return low <= start and end <= high


@kernel
def _fetch(index: Index, mates: AlignedMates, references: Ragged, unknown: IntArray) -> int:
    """Fill in `references`. Returns the number of Ns among them, whose positions go to `unknown`."""
    codes, cigars = references.values, mates.cigars
    size = count = 0
    for row in range(len(mates.starts)):
        start = mates.starts[row]
        operations = cigars.values[cigars.offsets[row] : cigars.offsets[row + 1]]
        has_unknown = len(operations) > 0 and not _is_known(index, start, mates.ends[row])
        for item in operations[: len(operations) * (mates.edited[row] or has_unknown)]:
            length, operation = int64(item >> 4), item & 15
            if operation in (MATCH, DELETION):
                for position in range(start, start + length):
                    codes[size] = base_at(index.text, position)
                    if has_unknown and not _is_known(index, position, position + 1):
                        codes[size] = UNKNOWN
                        unknown[count] = position
                        count += 1
                    size += 1
            start += length * (operation in (MATCH, DELETION, SKIP))
        references.offsets[row + 1] = size
    return count


def aligned_bases(genome: Genome, mates: AlignedMates) -> Ragged:
    """The bases under each CIGAR's M and D; none for a mate that matches perfectly, as most do."""
    size = int((mates.cigars.values >> 4)[mates.cigars.values & 15 != SKIP].sum())
    references = Ragged(np.empty(size, np.uint8), np.zeros(len(mates.starts) + 1, np.int64))
    unknown = np.empty(size, np.int64)  # takes memory only as far as it is written
    if count := _fetch(genome.index, mates, references, unknown):
        codes = references.values[: references.offsets[-1]]
        codes[codes == UNKNOWN] = unknown_codes(genome, unknown[:count])
    return references


@kernel
def _find_differences(index: Index, bases: Ragged, candidates: Candidates, found: IntArray) -> int:
    """List the positions that a candidate mismatches or deletes, and return how many. A few that match may be among
    them. If that is more than `found` holds, the list is unfinished, and the number is room enough for it.

    `bases` has one or two rows for each pair, in the direction of sequencing. A CIGAR runs along the plus strand, and
    leaves out the adapter at the read's 3' end.
    """
    pairs = len(candidates.offsets) - 1
    mates = (len(bases.offsets) - 1) // pairs
    count = 0
    for row in range(pairs * mates):
        pair, mate = divmod(row, mates)
        for number in range(candidates.offsets[pair], candidates.offsets[pair + 1]):
            candidate = candidates.records[number]
            first = candidate.cigar + mate * candidate.operations[0]
            operations = candidates.cigars[first : first + candidate.operations[mate]]
            start = candidate.starts[mate]
            has_unknown = len(operations) > 0 and not _is_known(index, start, candidate.ends[mate])
            if not (candidate.edits[mate] or has_unknown):
                continue
            step = -1 if candidate.reverse[mate] else 1
            complement = 3 if candidate.reverse[mate] else 0
            cursor = bases.offsets[row]  # the read's base that lies at `start`
            if candidate.reverse[mate]:
                cursor -= 1
                for item in operations:
                    cursor += int64(item >> 4) * (item & 15 in (MATCH, INSERTION, SOFT_CLIP))
            for item in operations:
                length, operation = int64(item >> 4), item & 15
                if operation == MATCH and not has_unknown and count + length <= len(found):
                    for offset in range(length):  # the common case, without a branch to mispredict
                        found[np.uint64(count)] = start + offset
                        base = bases.values[np.uint64(cursor + step * offset)] ^ complement
                        count += base != base_at(index.text, start + offset)
                elif operation in (MATCH, DELETION):  # a deletion, or a match that may hide an N, is listed whole
                    for position in range(start, start + length):
                        if count < len(found):
                            found[count] = position
                        count += 1
                cursor += step * length * (operation in (MATCH, INSERTION, SOFT_CLIP))
                start += length * (operation in (MATCH, DELETION, SKIP))
    return count


def bases_at(genome: Genome, positions: IntArray) -> ReferenceBases:
    """`positions` may be in any order, and repeat."""
    positions = distinct(positions)
    codes = genome.codes_at(positions)
    if (unknown := codes == UNKNOWN).any():
        codes[unknown] = unknown_codes(genome, positions[unknown])
    return ReferenceBases(positions, codes)


def differing_bases(genome: Genome, reads: Reads, candidates: Candidates) -> ReferenceBases:
    """The genome's bases under the mismatches and deletions of all candidates, since a verdict may choose any."""
    found = np.empty(8 * len(candidates.records), np.int64)
    while (count := _find_differences(genome.index, reads.bases, candidates, found)) > len(found):
        found = np.empty(count, np.int64)
    return bases_at(genome, found[:count])
