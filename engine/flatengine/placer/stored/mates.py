"""The mates of the chosen candidates as whole reads, with adapters and cut layouts as soft clips, as SAM has them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, SKIP, SOFT_CLIP
from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.ragged import Ragged
from flatengine.placer.evidence.columns import Extras, Reads, Uncut
from flatengine.placer.inference.posterior import mate_probabilities
from flatengine.placer.stored.references import AlignedMates
from flatengine.placer.stored.rows import Placed


class WholeReads(NamedTuple):
    """Reads as they were sequenced, with all that an output says of them besides their alignments."""

    reads: Reads
    cut_5: IntArray  # by read, the bases of the library's layout that were cut from its 5' end before the search
    cut_3: IntArray
    extras: Extras | None

    @classmethod
    def of(cls, searched: Reads, uncut: Uncut | None, extras: Extras | None) -> "WholeReads":
        if not uncut:
            nothing = np.zeros(searched.bases.rows, np.int64)
            return cls(searched, nothing, nothing, extras)
        reads = searched._replace(codes=uncut.codes, offsets=uncut.offsets, qualities=uncut.qualities)
        return cls(reads, uncut.heads, uncut.bases.lengths - uncut.heads - searched.bases.lengths, extras)


class PlacedMates(NamedTuple):
    """A row for each read, mate after mate."""

    aligned: AlignedMates  # whose CIGARs cover all of `bases`
    bases: Ragged  # as sequenced
    qualities: ByteArray
    probabilities: FloatArray  # of each mate's locus


def _with_clips(cigars: Ragged, lengths: IntArray, at_start: NDArray[np.bool_]) -> Ragged:
    """Soft-clip `lengths` more bases of each aligned read, at the start of its CIGAR or at the end."""
    rows = np.flatnonzero((lengths > 0) & (cigars.lengths > 0))
    outer = np.where(at_start[rows], cigars.offsets[rows], cigars.offsets[rows + 1] - 1)
    values, sizes = cigars.values.copy(), cigars.lengths
    clipped = values[outer] & 15 == SOFT_CLIP
    values[outer[clipped]] += (lengths[rows[clipped]] << 4).astype(np.uint32)
    rows, outer = rows[~clipped], outer[~clipped]
    sizes[rows] += 1
    return Ragged.from_lengths(np.insert(values, outer + ~at_start[rows], lengths[rows] << 4 | SOFT_CLIP), sizes)


def _with_adapters(cigars: Ragged, read_lengths: IntArray, reverse: NDArray[np.bool_]) -> Ragged:
    """Soft-clip the bases at each read's 3' end that its CIGAR does not cover."""
    kinds = cigars.values & 15
    covered = Ragged.from_lengths(kinds, (cigars.values >> 4) * ((kinds != DELETION) & (kinds != SKIP))).offsets
    return _with_clips(cigars, read_lengths - np.diff(covered[cigars.offsets]), reverse)


def placed_mates(whole: WholeReads, placed: Placed) -> PlacedMates:
    reads, candidates = whole.reads, placed.evidence.candidates
    aligned = AlignedMates.of(candidates, placed.choice.chosen, reads.mates)
    cigars = _with_clips(aligned.cigars, whole.cut_5, ~aligned.reverse) if whole.cut_5.any() else aligned.cigars
    return PlacedMates(
        aligned=aligned._replace(cigars=_with_adapters(cigars, reads.bases.lengths, aligned.reverse)),
        bases=reads.bases,
        qualities=reads.qualities,
        probabilities=mate_probabilities(candidates, placed.choice, reads.mates).ravel(),
    )
