"""How a sample's reads differ from the genome: mismatches by base quality, indels and clipped ends."""

from dataclasses import dataclass

import numpy as np

from flatengine.bam.format import DELETION, INSERTION, MATCH, SKIP, SOFT_CLIP
from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.bases import UNKNOWN
from flatengine.core.ragged import Ragged, row_ids
from flatengine.genome.index import Genome
from flatengine.placer.evidence.columns import Candidates, Reads
from flatengine.placer.evidence.records import UNKNOWN_QUALITY

_NOMINAL = np.minimum(10 ** (-np.arange(UNKNOWN_QUALITY) / 10) + 1e-3, 0.7)  # with a little for variants
_PRIOR_ENDS = 100
_COMPARED_BASES = 600_000


@dataclass(frozen=True)
class ReadErrors:
    mismatches: FloatArray  # by quality
    overall: float  # mismatches per base
    indel: float  # per base, of a one-base insertion, or of such a deletion
    clips: FloatArray  # the chance that the 3' and the 5' end are clipped by one given short length


USUAL_ERRORS = ReadErrors(_NOMINAL, 0.0, 5e-5, np.array([2e-3, 2e-3]))


def _starts_in_rows(lengths: IntArray, offsets: IntArray) -> IntArray:
    """For each value, the sum of those before it in its row."""
    totals = Ragged.from_lengths(lengths, lengths).offsets
    return totals[:-1] - totals[offsets[row_ids(offsets)]]


def fit_read_errors(
    genome: Genome, reads: Reads, lengths: IntArray, candidates: Candidates, best: IntArray
) -> ReadErrors:
    """From each pair's best candidate. `reads` holds just those pairs, and `lengths` their reads' without adapter."""
    records, cigars = candidates.records.take(best), candidates.mate_cigars(best)
    rows, sizes, kinds = row_ids(cigars.offsets), (cigars.values >> 4).astype(np.int64), cigars.values & 15
    in_read = _starts_in_rows(sizes * np.isin(kinds, (MATCH, INSERTION, SOFT_CLIP)), cigars.offsets)
    in_text = records["starts"].ravel()[rows] + _starts_in_rows(
        sizes * np.isin(kinds, (MATCH, DELETION, SKIP)), cigars.offsets
    )
    reverse, read_rows = records["reverse"].ravel()[rows], rows if reads.mates == 2 else rows // 2

    def compare(operations: IntArray, steps: IntArray) -> tuple[IntArray, IntArray]:
        """The qualities of some aligned bases, and whether they are mismatches."""
        flipped, row, along = reverse[operations], read_rows[operations], in_read[operations] + steps
        places = reads.offsets[row] + np.where(flipped, lengths[row] - 1 - along, along)
        called, true = reads.codes[places], genome.codes_at(in_text[operations] + steps)
        wrong = (np.where(flipped, 3 - called, called) != true) & (called != UNKNOWN)
        return np.minimum(reads.qualities[places], UNKNOWN_QUALITY - 1), wrong

    matches = np.flatnonzero(kinds == MATCH)
    some = matches[:: int(sizes[matches].sum()) // _COMPARED_BASES + 1]
    offsets = Ragged.from_lengths(some, sizes[some]).offsets
    qualities, wrong = compare(some[row_ids(offsets)], np.arange(offsets[-1]) - offsets[row_ids(offsets)])
    errors, seen = np.bincount(qualities, wrong, UNKNOWN_QUALITY), np.bincount(qualities, minlength=UNKNOWN_QUALITY)
    # Qualities that are seldom seen follow the general drift of the rest.
    drift = (errors.sum() + 5) / (seen @ _NOMINAL + 5)
    mismatches = np.minimum((errors + 5) / (seen + 5 / np.minimum(_NOMINAL * drift, 0.7)), 0.7)

    clips, aligned = np.zeros(2), np.flatnonzero(cigars.lengths)
    for five_prime in (False, True):
        leftmost = records["reverse"].ravel()[aligned] != five_prime
        outer = np.where(leftmost, cigars.offsets[aligned], cigars.offsets[aligned + 1] - 1)
        clipped = kinds[outer] == SOFT_CLIP
        qualities, wrong_end = compare(outer[~clipped], np.where(leftmost, 0, sizes[outer] - 1)[~clipped])
        # An end base that is wrong more often than its quality says is a clip of one base.
        short = wrong_end.sum() + (clipped & (sizes[outer] == 1)).sum() - mismatches[qualities].sum()
        excess = max(short - 2 * np.sqrt(wrong_end.sum()), 0.2 * (clipped & (sizes[outer] > 2)).sum())
        clips[int(five_prime)] = (excess + _PRIOR_ENDS * USUAL_ERRORS.clips[0]) / (len(aligned) + _PRIOR_ENDS)
    indels = (0.3 * np.isin(kinds, (INSERTION, DELETION)).sum() + 1) / (sizes[matches].sum() + 1 / USUAL_ERRORS.indel)
    return ReadErrors(mismatches, float(wrong.sum() / max(len(wrong), 1)), float(indels), clips)
