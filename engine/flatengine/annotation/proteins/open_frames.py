"""The gene of a contig that has no annotation, where it is plainly one: a virus, a segment or a coding sequence."""

from collections import Counter
from math import prod
from typing import NamedTuple

import numpy as np

from flatengine.core.bases import UNKNOWN, encode, reverse_complement

MAX_LENGTH = 200_000  # bases; titin's, the longest known coding sequence, has 108,000
_MIN_SHARE = 0.5  # of the contig. Influenza's M1 and NS1 take three quarters of their segments.
_MAX_CHANCE = 0.01  # that random bases of the same composition have so long a frame. A guess.
_MAX_LEADER = 100  # bases before the first ATG, where no stop precedes it; more means a gene's inner part. A guess.
_STOPS = ("TAA", "TAG", "TGA")


class OpenFrame(NamedTuple):
    start: int  # from 1, on the plus strand
    end: int
    is_reverse: bool


def _number(codon: str) -> int:
    return int(encode(codon) @ np.array([25, 5, 1]))


def _longest(strand: str) -> tuple[int, int]:
    """Half-open, and with its stop codon. It may run off either end of the contig."""
    codes, frames = encode(strand).astype(np.int64), []
    for shift in range(3):
        triples = codes[shift : shift + (len(codes) - shift) // 3 * 3].reshape(-1, 3)
        codons = triples @ np.array([25, 5, 1])
        bounds = np.r_[0, np.flatnonzero(np.isin(codons, [*map(_number, _STOPS)])) + 1, len(codons)]
        longest = int(np.diff(bounds).argmax())
        first, last = int(bounds[longest]), int(bounds[longest + 1])
        starts = np.flatnonzero(codons[first:last] == _number("ATG"))
        if len(starts) and (first or 3 * starts[0] <= _MAX_LEADER):
            first += int(starts[0])
        frames.append((shift + 3 * first, shift + 3 * last))
    return max(frames, key=lambda frame: frame[1] - frame[0])


def sole_open_frame(sequence: str) -> OpenFrame | None:
    if len(sequence) < 3 * 3:
        return None
    strands = sequence, reverse_complement(sequence)
    (first, last), is_reverse = max(
        ((_longest(strand), bool(n)) for n, strand in enumerate(strands)), key=lambda each: each[0][1] - each[0][0]
    )
    known = int((encode(strands[is_reverse][first:last]) != UNKNOWN).sum())
    if known < _MIN_SHARE * len(sequence):
        return None
    # Each stop of each of six frames is followed by n codons without another with probability (1 - p)^n.
    bases = Counter(strands[is_reverse])
    stop = sum(prod(bases[base] / len(sequence) for base in codon) for codon in _STOPS)
    if 6 * (1 + stop * (len(sequence) - known) / 3) * (1 - stop) ** (known / 3) > _MAX_CHANCE:
        return None
    length = len(sequence)
    return OpenFrame(length - last + 1, length - first, True) if is_reverse else OpenFrame(first + 1, last, False)
