"""Telling which reads of one file are mates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.read_names import OTHER_SEPARATORS, Hashes, Names
from flatengine.reads.records.fastq import Lines

_MIN_NEAR_MATES = 0.25  # the fraction of a sorted file's first reads whose mates are among them too. A guess.
_MIN_STEMS = 3  # distinct names that must all end in 1 or 2 before that is taken for a mate's number. A guess.
# The fraction of an interleaved file's names that equal the next. A guess: it is a half if no read has lost its mate.
_MIN_ADJACENT, _MAX_ADJACENT = 0.25, 0.6


def match_mates(hashes: Hashes, is_second: NDArray[np.bool_], rows: IntArray) -> IntArray:
    """[pair, mate] rows in file order, with -1 for a missing mate. Where a name recurs, the nth meets the nth."""
    rows = rows[hashes[rows].argsort(kind="stable")]
    firsts, seconds = rows[~is_second[rows]], rows[is_second[rows]]
    wanted, offered = hashes[firsts], hashes[seconds]
    partners = offered.searchsorted(wanted) + np.arange(len(firsts)) - wanted.searchsorted(wanted)
    found = partners < offered.searchsorted(wanted, "right")
    mates = np.append(seconds, -1)[np.where(found, partners, -1)]
    lone = np.delete(seconds, partners[found])
    pairs = np.column_stack([np.append(firsts, np.full(len(lone), -1)), np.append(mates, lone)])
    return pairs[pairs.max(axis=1).argsort()]


def _earlier_namesakes(hashes: Hashes) -> IntArray:
    """For each read, how many earlier ones have its name."""
    order = hashes.argsort(kind="stable")
    counts = np.empty(len(hashes), np.int64)
    counts[order] = np.arange(len(hashes)) - hashes[order].searchsorted(hashes[order])
    return counts


def _comment_marks(lines: Lines) -> IntArray:
    """The mate that the second word of each header names: Illumina's 2:N:0:ACGT, or ENA's HWI:1:17/2."""
    headers = lines.headers()
    skipped = lines.names.lengths + 1
    words = Names.from_lines(headers.text, headers.starts + skipped, np.maximum(headers.lengths - skipped, 0))
    digits, colons, filters = (words.text.take(words.starts + offset, mode="clip") for offset in range(3))
    is_illumina = (words.lengths > 4) & (colons == ord(":")) & ((filters == ord("N")) | (filters == ord("Y")))
    return np.where(is_illumina & (digits > ord("0")) & (digits < ord("5")), digits - ord("0"), words.mate_numbers())


@dataclass(frozen=True)
class MateNames:
    """How a file's names tell mates apart."""

    separators: bytes = b"/"  # of the mate's number from the rest of the name

    @classmethod
    def of(cls, sample: Lines) -> "MateNames":
        """SRR1.7.2 is a second mate only if all names end so; r.1, r.2 and r.3 are three reads."""
        numbers = sample.names.mate_numbers(OTHER_SEPARATORS)
        stems = np.unique(sample.names.without_mate_numbers(OTHER_SEPARATORS).hashes())
        return cls(OTHER_SEPARATORS if np.isin(numbers, (1, 2)).all() and len(stems) >= _MIN_STEMS else b"/")

    def stems(self, lines: Lines) -> Names:
        return lines.names.without_mate_numbers(self.separators)

    def marks(self, lines: Lines) -> IntArray:
        """1 or 2 for each mate that says which it is, else 0. A later number is the second mate, after index reads."""
        numbers = lines.names.mate_numbers(self.separators)
        return np.minimum(numbers if numbers.all() else np.where(numbers, numbers, _comment_marks(lines)), 2)

    def pairs(self, lines: Lines) -> IntArray:
        """As `match_mates`. Of two namesakes that are not marked, the earlier is the first mate."""
        hashes, marks = self.stems(lines).hashes(), self.marks(lines)
        is_second = np.where(marks, marks == 2, _earlier_namesakes(hashes) % 2 == 1)
        return match_mates(hashes, is_second, np.arange(len(lines)))

    def holds_pairs(self, sample: Lines) -> bool:
        """Whether a file that begins so has both mates, next to each other or not."""
        marks = self.marks(sample)
        if self.separators == b"/" and (marks == 1).any() and (marks == 2).any():
            return True
        if _is_interleaved(self.stems(sample).hashes()):
            return True
        pairs = self.pairs(sample)
        pairs = pairs[pairs.min(axis=1) >= 0]
        if len(pairs) <= _MIN_NEAR_MATES * len(sample) / 2 or _earlier_namesakes(self.stems(sample).hashes()).max() > 1:
            return False
        # Where two files with the same names were joined, no name comes again before all have come once.
        return bool(marks.any() or pairs[:, 1].min() < pairs[:, 0].max())


def _is_interleaved(names: Hashes) -> bool:
    """Whether about every other name is also the next one, even if a third of the reads have lost their mates."""
    return len(names) * _MIN_ADJACENT < int((names[1:] == names[:-1]).sum()) < len(names) * _MAX_ADJACENT
