"""Whether the first mate is the transcript's sense: for each lane, and for each part of one that differs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flatengine.annotation.model import Annotation
from flatengine.core.arrays import IntArray
from flatengine.genome.contigs import Contigs
from flatengine.genome.coordinates import positions_of
from flatengine.libprep.mixture import best_path
from flatengine.libprep.overhangs import read_weights
from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.strands import strand_of

KIT_SHARES = np.array([0.5, 0.97, 0.03])  # of sense pairs, by strand
_ENOUGH_SPLICED = 200  # with fewer in a chunk, the annotation's exons are asked too
_LOCUS_BITS = 11  # 2 kb, about a transcript
# A part of a lane is judged by itself only on this many loci, nats, and difference from the lane's share.
_FEWEST_LOCI, _CLEAR, _FAR = 10, 15.0, 0.15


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


class Tally(NamedTuple):
    """Weighted pairs."""

    sense: float = 0.0
    antisense: float = 0.0
    loci: int = 0

    @property
    def share(self) -> float:
        return (self.sense + 2) / (self.sense + self.antisense + 4)

    def log_likelihood(self, share: float) -> float:
        return float(self.sense * np.log(share) + self.antisense * np.log(1 - share))


def pooled(tallies: Sequence[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


class Votes(NamedTuple):
    """Of a chunk's pairs that have one place, and a strand there."""

    pairs: IntArray
    is_sense: NDArray[np.bool_]
    loci: IntArray

    @classmethod
    def of(cls, candidates: Candidates, exons: ExonStrands | None) -> "Votes":
        pairs = np.flatnonzero(np.diff(candidates.offsets) == 1)
        anchors, strands, reverse = (
            candidates.records[name][candidates.offsets[pairs]] for name in ("locus_key", "strand", "reverse")
        )
        if exons and np.count_nonzero(strands) < _ENOUGH_SPLICED:
            strands = np.where(strands != 0, strands, exons.at(anchors))
        known = strands != 0
        return cls(pairs[known], ((strands < 0) == reverse[:, 0])[known], anchors[known] >> _LOCUS_BITS)

    def tally(self) -> Tally:
        weights = read_weights(self.loci)
        return Tally(
            float(weights[self.is_sense].sum()), float(weights[~self.is_sense].sum()), len(set(self.loci.tolist()))
        )

    def changes(self) -> IntArray:
        """The pairs from which on the kit seems to be another."""
        if not len(self.pairs):
            return self.pairs
        scores = np.log(np.where(self.is_sense[:, None], KIT_SHARES, 1 - KIT_SHARES)) * read_weights(self.loci)[:, None]
        return self.pairs[1:][np.diff(best_path(scores, _CLEAR)) != 0]


def lane_strands(tallies: Sequence[Tally], may_change: bool) -> list[int]:
    """The strand of each of a lane's chunks."""
    share = pooled(tallies).share

    def differs(part: Tally) -> bool:
        gain = part.log_likelihood(part.share) - part.log_likelihood(share)
        return may_change and part.loci >= _FEWEST_LOCI and gain > _CLEAR and abs(part.share - share) > _FAR

    # The chunks that do not stand out are judged together, without those that do.
    rest = pooled([part for part in tallies if not differs(part)])
    return [strand_of((part if differs(part) else rest).share) for part in tallies]
