"""Strandedness: whether the first mate is the transcript's sense, for each lane and for each part of one that differs.

Uniquely placed pairs vote, by the strand of their introns or of the annotated exons that they lie in. It is beyond Lou
et al. 2011.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import IntArray
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import positions_of
from flatengine.libprep.from_alignments.soft_clips import read_weights
from flatengine.libprep.mixture import viterbi_path
from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.strands import strand_of

# The share of sense pairs that a kit gives, indexed by its strand: 0 unstranded, 1 forward, -1 reverse. A guess.
KIT_SENSE_SHARES = np.array([0.5, 0.97, 0.03])
_PSEUDOCOUNTS = 2  # votes for sense, and as many for antisense. A guess.
_ENOUGH_SPLICED = 200  # pairs; with fewer in a chunk, the unspliced pairs vote by the annotation's exons. A guess.
_LOCUS_BITS = 11  # votes within one window of 2 ** 11 bases are of one locus. A guess: about a transcript.

# A part of a lane has its own strandedness only if it has so many loci, so high a log-likelihood ratio (in nats) for
# its own share of sense pairs against the lane's, and so large a difference between the two. Each is a guess.
_MIN_LOCI = 10
_MIN_LOG_RATIO = 15.0
_MIN_DIFFERENCE = 0.15


class ExonStrands:
    """The strand that the annotation has exons on at each position: 0 for neither or both."""

    def __init__(self, annotation: Annotation, contigs: Contigs) -> None:
        sides = [positions_of(contigs, annotation.gene_exons.filter(strand=strand)) for strand in "+-"]
        self._borders = np.unique(np.concatenate([[0], *sides[0], *sides[1]]))
        forward, reverse = (
            np.sort(starts).searchsorted(self._borders, "right") > np.sort(ends).searchsorted(self._borders, "right")
            for starts, ends in sides
        )
        self._strands = forward.astype(np.int8) - reverse

    def at(self, positions: IntArray) -> NDArray[np.int8]:
        return self._strands[self._borders.searchsorted(positions, "right") - 1]


class StrandTally(NamedTuple):
    """Summed votes. The n pairs of a locus weigh √n together, so that one abundant RNA does not decide."""

    sense: float = 0.0
    antisense: float = 0.0
    loci: int = 0

    @property
    def share(self) -> float:
        """Of sense pairs, with pseudocounts."""
        return (self.sense + _PSEUDOCOUNTS) / (self.sense + self.antisense + 2 * _PSEUDOCOUNTS)

    def log_likelihood(self, share: float) -> float:
        """Binomial, in nats, if `share` of all pairs are sense."""
        return float(self.sense * np.log(share) + self.antisense * np.log(1 - share))


def pooled(tallies: Sequence[StrandTally]) -> StrandTally:
    return StrandTally(*map(sum, zip(*tallies, strict=True)))


class StrandVotes(NamedTuple):
    """One for each of a chunk's pairs that has a single candidate, on a transcript of known strand."""

    pairs: IntArray
    is_sense: NDArray[np.bool_]
    loci: IntArray

    @classmethod
    def of(cls, candidates: Candidates, exons: ExonStrands | None) -> Self:
        pairs = np.flatnonzero(np.diff(candidates.offsets) == 1)
        locus_keys, strands, reverse = (
            candidates.records[name][candidates.offsets[pairs]] for name in ("locus_key", "strand", "reverse")
        )
        if exons and np.count_nonzero(strands) < _ENOUGH_SPLICED:
            strands = np.where(strands != 0, strands, exons.at(locus_keys))
        known = strands != 0
        return cls(pairs[known], ((strands < 0) == reverse[:, 0])[known], locus_keys[known] >> _LOCUS_BITS)

    def tally(self) -> StrandTally:
        weights = read_weights(self.loci)
        return StrandTally(
            sense=float(weights[self.is_sense].sum()),
            antisense=float(weights[~self.is_sense].sum()),
            loci=len(set(self.loci.tolist())),
        )

    def changes(self) -> IntArray:
        """The change points: each pair at which the Viterbi path through the three kinds of kit enters another."""
        if not len(self.pairs):
            return self.pairs
        scores = (
            np.log(np.where(self.is_sense[:, None], KIT_SENSE_SHARES, 1 - KIT_SENSE_SHARES))
            * read_weights(self.loci)[:, None]
        )
        return self.pairs[1:][np.diff(viterbi_path(scores, _MIN_LOG_RATIO)) != 0]


def lane_strands(tallies: Sequence[StrandTally], may_change: bool) -> list[int]:
    """The strand of each of a lane's chunks, from their tallies. Unless it `may_change`, all get the same."""
    share = pooled(tallies).share

    def differs(part: StrandTally) -> bool:
        log_ratio = part.log_likelihood(part.share) - part.log_likelihood(share)
        is_clear = part.loci >= _MIN_LOCI and log_ratio > _MIN_LOG_RATIO
        return may_change and is_clear and abs(part.share - share) > _MIN_DIFFERENCE

    # The chunks that do not stand out are judged together, without those that do.
    rest = pooled([part for part in tallies if not differs(part)])
    return [strand_of((part if differs(part) else rest).share) for part in tallies]
