"""The look-up of known junctions by position, and the two terms of `placer.evidence.likelihood` that score an intron:
its length and its splice sites."""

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
    LENGTH_STEP,
    LENGTH_TABLE_SIZE,
    Records,
    Scoring,
)
from flatengine.placer.search.packed_reads import Text, text_word

# Bases; the longest new intron or mate gap in a repeat, whose copies would otherwise all join each other. A guess.
MAX_REACH_IN_REPEAT = 5_000

_SLOTS_PER_ENTRY, _MAX_SLOTS = 8, 1 << 21  # in a directory
_SLACK = 1 << 13  # positions this far outside the genome may be looked up
_BEYOND_ALL = 2**62  # the position of the last entry


def _consensus(letters: str) -> tuple[np.uint64, np.uint64]:
    """A word that begins with these bases, and a mask of the bits that must match. R is A or G, and Y is C or T."""
    word = sum("ACGTRY".index(letter) % 4 << 62 - 2 * offset for offset, letter in enumerate(letters))
    mask = sum((1 if letter in "RY" else 3) << 62 - 2 * offset for offset, letter in enumerate(letters))
    return np.uint64(word), np.uint64(mask)


# Two kinds of intron have a consensus of their own, which the model of splice sites would take for a poor one. The
# log-odds are ln(such introns per base / the consensus's frequency by chance). A guess at their shares: 0.4% and 0.1%.
_U12_DONOR, _U12_LOG_ODDS = _consensus("RTATCCT"), 0.0  # the minor spliceosome's; they end in AC or AG
_GROUP_II_DONOR, _GROUP_II_LOG_ODDS = _consensus("GTGYG"), -4.1  # in plastids and mitochondria; they end in AY
_AC, _AG, _AT = 1, 2, 3


class Sites(NamedTuple):
    """The known junctions, or the known variants. Each has two entries, so that it is found from either side: one at
    its start on the forward strand, and one at its end, mirrored onto the reverse strand."""

    entries: Records  # of SITE or VARIANT, in order of position; the last is a sentinel beyond all positions
    directory: NDArray[np.int32]  # the first entry of each stretch of `1 << shift` bases; position 0 is in the middle
    shift: int


class SearchContext(NamedTuple):
    """What the search of every read consults, and never changes. Kernels copy it at each call, so it is kept small."""

    text: Text
    scoring: Scoring
    sites: Sites
    variants: Sites


def indexed(entries: Records, genome_end: int) -> Sites:
    """From entries in order of position, in a genome whose text ends at `genome_end`."""
    extent = genome_end + _SLACK if len(entries) else _BEYOND_ALL >> 1
    shift = (2 * extent // min(_SLOTS_PER_ENTRY * len(entries) + 2, _MAX_SLOTS)).bit_length()
    half = (extent >> shift) + 2
    directory = np.bincount((entries["position"] >> shift) + half + 1, minlength=2 * half).cumsum(dtype=np.int32)
    entries = np.append(entries, np.zeros(1, entries.dtype))
    entries["position"][-1] = _BEYOND_ALL
    return Sites(entries, directory, shift)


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
    """The entry of the known junction with this intron, or -1."""
    number = first_site(sites, start)
    while sites.entries[number].position == start:
        if sites.entries[number].partner == end:
            return number
        number += 1
    return -1


@inlined
def length_slot(length: int) -> int:
    """Its slot in a table by length."""
    return min(length, EXACT_LENGTHS + max(length - EXACT_LENGTHS, 0) // LENGTH_STEP, LENGTH_TABLE_SIZE - 1)


@inlined
def dinucleotide(text: Text, position: int) -> int:
    """The two bases from a position on, as a number under 16."""
    return int64(text_word(text, position) >> np.uint64(60))


@subkernel
def flank_score(text: Text, scoring: Scoring, boundary: int, acceptor: bool) -> float:
    """Log-odds, in nats, of the bases around a donor or an acceptor, read rightwards, but for the two of its motif.

    It is a weight array model: the sum over positions i of ln P_i(base | base before) / P_genome(base | base before).
    """
    word = text_word(text, boundary - (ACCEPTOR_LEAD if acceptor else DONOR_LEAD))
    score = 0.0
    for offset in range(1, ACCEPTOR_BASES if acceptor else DONOR_BASES):
        score += scoring.flanks[np.uint64(acceptor), np.uint64(offset), word >> np.uint64(60)]
        word <<= np.uint64(2)
    return score


@inlined
def consensus_score(text: Text, start: int, end: int) -> float:
    """The log-odds, in nats, of an intron that has the consensus of a U12 or a group II intron; else -inf."""
    donor, last = text_word(text, start), dinucleotide(text, end - 2)
    if donor & _U12_DONOR[1] == _U12_DONOR[0] and last in (_AC, _AG):
        return _U12_LOG_ODDS
    if donor & _GROUP_II_DONOR[1] == _GROUP_II_DONOR[0] and last in (_AC, _AT):
        return _GROUP_II_LOG_ODDS
    return -np.inf


@inlined
def motif_of(text: Text, start: int, end: int) -> int:
    """An intron's first two and last two bases, as a number under 256."""
    return dinucleotide(text, start) << 4 | dinucleotide(text, end - 2)


@subkernel
def site_score(text: Text, scoring: Scoring, start: int, end: int) -> float:
    """One intron's part of the splice-site term: the log-odds, in nats, of its motif, donor and acceptor.

    The intron is transcribed from `start` to `end`; mirror the two for the reverse strand.
    """
    flanks = flank_score(text, scoring, start, False) + flank_score(text, scoring, end, True)
    return max(scoring.motifs[motif_of(text, start, end)] + flanks, consensus_score(text, start, end))


@subkernel
def intron_cost(text: Text, scoring: Scoring, start: int, end: int) -> float:
    """What the search charges for an intron that is no known junction, in nats: the negative of its intron-length and
    splice-site terms, on the better strand, which is taken to have a prior of 1/2."""
    log_odds = max(site_score(text, scoring, start, end), site_score(text, scoring, -end, -start))
    return scoring.intron[length_slot(end - start)] - log_odds + np.log(2.0)
