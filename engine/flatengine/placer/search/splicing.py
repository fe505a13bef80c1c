"""What an intron's length and splice sites say for it, and the junctions that lie at a place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import (
    ACCEPTOR_BASES,
    ACCEPTOR_LEAD,
    DONOR_BASES,
    DONOR_LEAD,
    EXACT_LENGTHS,
    LENGTH_SLOTS,
    LENGTH_STEP,
    Record,
    Records,
)
from flatengine.placer.search.mates import Text, text_word


class Sites(NamedTuple):
    """Both ends of every junction, in order of position, the far end mirrored. A last entry lies beyond all else."""

    entries: Records
    directory: NDArray[np.int32]  # the first entry of each stretch of `1 << shift` bases; zero is in the middle
    shift: int


@inlined
def first_site(sites: Sites, position: int) -> int:
    """The first entry at or after a position."""
    slot = np.uint64((position >> sites.shift) + (len(sites.directory) >> 1))
    low, high = int64(sites.directory[slot]), int64(sites.directory[slot + np.uint64(1)])
    while low < high:
        middle = (low + high) >> 1
        if sites.entries[np.uint64(middle)].position < position:
            low = middle + 1
        else:
            high = middle
    return low


@subkernel
def find_junction(sites: Sites, start: int, end: int) -> int:
    """Its entry, or -1."""
    number = first_site(sites, start)
    while sites.entries[number].position == start:
        if sites.entries[number].partner == end:
            return number
        number += 1
    return -1


@inlined
def length_slot(length: int) -> int:
    return min(length, EXACT_LENGTHS + max(length - EXACT_LENGTHS, 0) // LENGTH_STEP, LENGTH_SLOTS - 1)


@inlined
def two_bases(text: Text, position: int) -> int:
    return int64(text_word(text, position) >> np.uint64(60))


@subkernel
def flank_score(text: Text, scoring: Record, boundary: int, acceptor: bool) -> float:
    """Log-odds of the bases around a donor or an acceptor, read rightwards, but for the two of its motif."""
    word, score = text_word(text, boundary - (ACCEPTOR_LEAD if acceptor else DONOR_LEAD)), 0.0
    for place in range(1, ACCEPTOR_BASES if acceptor else DONOR_BASES):
        score += scoring.flanks[np.uint64(acceptor), np.uint64(place), word >> np.uint64(60)]
        word <<= np.uint64(2)
    return score


@subkernel
def site_score(text: Text, scoring: Record, start: int, end: int) -> float:
    """Log-odds of an intron transcribed from `start` to `end`. Mirror the two for the other strand."""
    motif = scoring.motifs[two_bases(text, start) << 4 | two_bases(text, end - 2)]
    return motif + flank_score(text, scoring, start, False) + flank_score(text, scoring, end, True)


@subkernel
def intron_cost(text: Text, scoring: Record, start: int, end: int) -> float:
    """Of an intron that no other read has shown, on the better of the two strands."""
    sites = max(site_score(text, scoring, start, end), site_score(text, scoring, -end, -start))
    return scoring.intron[length_slot(end - start)] - sites + np.log(2.0)
