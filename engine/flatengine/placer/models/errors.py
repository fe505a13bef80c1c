"""The read error model: mismatches by base quality, indels and clipped ends.

It gives the likelihood's `sequence_loglik`, and is beyond Lou et al. 2011. Every rate is a count plus pseudocounts from
the default model, so a small sample stays near the defaults.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import FloatArray, IntArray, expand_ranges
from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import row_ids
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Candidates, Reads
from flatengine.placer.evidence.records import UNKNOWN_QUALITY

_VARIANT_RATE = 1e-3  # true differences from the genome per base, whatever the quality. A guess.
_MAX_MISMATCH_RATE = 0.7  # A guess: just under the 0.75 of a random base, so that a mismatch always costs.
_PHRED_RATES = np.minimum(10 ** (-np.arange(UNKNOWN_QUALITY) / 10) + _VARIANT_RATE, _MAX_MISMATCH_RATE)
_MISMATCH_PSEUDOCOUNTS = 5  # mismatches at each quality. A guess.
_MAX_COMPARED_BASES = 600_000  # about so many aligned bases, evenly spread, are compared with the genome. A guess.

_DEFAULT_INDEL_RATE = 5e-5  # A guess.
_ONE_BASE_INDEL_SHARE = 0.3  # of all indels, the insertions of one base; as many are such deletions. A guess.

_DEFAULT_CLIP_RATE = 2e-3  # A guess.
_CLIP_PSEUDOCOUNTS = 100  # read ends. A guess.
_CLIP_NOISE = 2  # standard deviations (Poisson) of the wrong end bases that are put down to noise. A guess.
_LONG_CLIP = 3  # bases; a shorter clip is often aligned as mismatches instead. A guess.
_ONE_LENGTH_SHARE = 0.2  # clips of any one short length, per long clip. A guess.


@dataclass(frozen=True)
class ReadErrors:
    mismatches: FloatArray  # the probability of a mismatch, by base quality
    overall: float  # mismatches per aligned base
    indel: float  # the probability per base of a one-base insertion, and equally of such a deletion
    clips: FloatArray  # the probability that the 3' end, and the 5' end, is clipped by one given short length


DEFAULT_ERRORS = ReadErrors(_PHRED_RATES, 0.0, _DEFAULT_INDEL_RATE, np.full(2, _DEFAULT_CLIP_RATE))


class _Operations:
    """The CIGAR operations of one candidate for each pair, and where each begins in its read and in the genome."""

    def __init__(self, genome: Genome, reads: Reads, lengths: IntArray, candidates: Candidates, best: IntArray) -> None:
        self._genome = genome
        self._reads = reads
        self._read_lengths = lengths
        records = candidates.records.take(best)
        cigars = candidates.mate_cigars(best)
        self.offsets = cigars.offsets  # by mate
        self.kinds = cigars.values & 15
        self.sizes = (cigars.values >> 4).astype(np.int64)
        self.reverse = records["reverse"].ravel()  # by mate
        self._mates = row_ids(cigars.offsets)
        self._in_read = self._bases_before(MATCH, INSERTION, SOFT_CLIP)
        self._in_genome = records["starts"].ravel()[self._mates] + self._bases_before(MATCH, DELETION, SKIP)

    def _bases_before(self, *kinds: int) -> IntArray:
        """For each operation, the bases in the earlier operations of its mate that are of these kinds."""
        totals = np.append(0, np.cumsum(self.sizes * np.isin(self.kinds, kinds)))
        return totals[:-1] - totals[self.offsets[self._mates]]

    def compare(self, operations: IntArray, steps: IntArray) -> tuple[IntArray, NDArray[np.bool_]]:
        """The quality of the base `steps` into each of some operations, and whether it is a mismatch."""
        reads, mates = self._reads, self._mates[operations]
        rows = mates if reads.mates == 2 else mates // 2
        reverse = self.reverse[mates]
        along = self._in_read[operations] + steps
        indices = reads.offsets[rows] + np.where(reverse, self._read_lengths[rows] - 1 - along, along)
        called = reads.codes[indices]
        reference = self._genome.codes_at(self._in_genome[operations] + steps)
        is_mismatch = (np.where(reverse, 3 - called, called) != reference) & (called != UNKNOWN)
        return np.minimum(reads.qualities[indices], UNKNOWN_QUALITY - 1), is_mismatch


def _mismatch_rates(qualities: IntArray, is_mismatch: NDArray[np.bool_]) -> FloatArray:
    """By quality, (mismatches + p) / (bases + p / prior rate), with p pseudocounts.

    The prior rate is the Phred rate times the sample's overall ratio of seen to expected mismatches, so a quality that
    is seldom seen follows the others.
    """
    mismatches = np.bincount(qualities, is_mismatch, UNKNOWN_QUALITY)
    bases = np.bincount(qualities, minlength=UNKNOWN_QUALITY)
    ratio = (mismatches.sum() + _MISMATCH_PSEUDOCOUNTS) / (bases @ _PHRED_RATES + _MISMATCH_PSEUDOCOUNTS)
    prior_rates = np.minimum(_PHRED_RATES * ratio, _MAX_MISMATCH_RATE)
    rates = (mismatches + _MISMATCH_PSEUDOCOUNTS) / (bases + _MISMATCH_PSEUDOCOUNTS / prior_rates)
    return np.minimum(rates, _MAX_MISMATCH_RATE)


def _clip_rate(operations: _Operations, mismatch_rates: FloatArray, five_prime: bool) -> float:
    """The rate of clips of one short length, by the higher of two estimates.

    One counts the last bases that are clipped or wrong beyond what their qualities explain. The other is a share of
    the long clips.
    """
    aligned = np.flatnonzero(np.diff(operations.offsets))
    is_leftmost = operations.reverse[aligned] != five_prime
    outer = np.where(is_leftmost, operations.offsets[aligned], operations.offsets[aligned + 1] - 1)
    sizes = operations.sizes[outer]
    clipped = operations.kinds[outer] == SOFT_CLIP
    qualities, is_mismatch = operations.compare(outer[~clipped], np.where(is_leftmost, 0, sizes - 1)[~clipped])
    unexplained = is_mismatch.sum() + (clipped & (sizes == 1)).sum() - mismatch_rates[qualities].sum()
    clips = max(
        unexplained - _CLIP_NOISE * np.sqrt(is_mismatch.sum()),
        _ONE_LENGTH_SHARE * (clipped & (sizes >= _LONG_CLIP)).sum(),
    )
    return (clips + _CLIP_PSEUDOCOUNTS * _DEFAULT_CLIP_RATE) / (len(aligned) + _CLIP_PSEUDOCOUNTS)


def fit_read_errors(
    genome: Genome, reads: Reads, lengths: IntArray, candidates: Candidates, best: IntArray
) -> ReadErrors:
    """From the candidates `best`, one for each pair of `reads`. `lengths` are the reads' without their adapters."""
    operations = _Operations(genome, reads, lengths, candidates, best)
    matches = np.flatnonzero(operations.kinds == MATCH)
    aligned_bases = int(operations.sizes[matches].sum())
    compared = matches[:: aligned_bases // _MAX_COMPARED_BASES + 1]
    sizes = operations.sizes[compared]
    qualities, is_mismatch = operations.compare(np.repeat(compared, sizes), expand_ranges(0, sizes))
    mismatch_rates = _mismatch_rates(qualities, is_mismatch)
    indels = np.isin(operations.kinds, (INSERTION, DELETION)).sum()
    return ReadErrors(
        mismatches=mismatch_rates,
        overall=float(is_mismatch.sum() / max(len(is_mismatch), 1)),
        indel=float((_ONE_BASE_INDEL_SHARE * indels + 1) / (aligned_bases + 1 / _DEFAULT_INDEL_RATE)),
        clips=np.array([_clip_rate(operations, mismatch_rates, five_prime) for five_prime in (False, True)]),
    )
