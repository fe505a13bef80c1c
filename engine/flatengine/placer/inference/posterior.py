"""From the evidence to probabilities, and to one candidate for each pair."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_ids
from flatengine.placer.evidence.columns import Evidence, log_likelihoods, normalised, row_maxima
from flatengine.placer.evidence.records import REPETITIVE, TOO_SHORT
from flatengine.placer.settings import Prior
from flatengine.placer.summary import Fate

CONFIDENT = 0.9
FATES = list(Fate)
TIE = 0.9  # a locus with so much of the best one's probability ties with it


@dataclass(frozen=True)
class Choice:
    """All but `posteriors` are by pair."""

    posteriors: FloatArray  # by candidate
    chosen: IntArray  # -1 for a pair with no place
    probabilities: FloatArray  # of the chosen locus
    loci: IntArray
    fates: NDArray[np.uint8]  # places in FATES


def log_weights(evidence: Evidence, prior: Prior) -> FloatArray:
    weights = log_likelihoods(evidence.candidates.records)
    if prior in ("expression", "both"):
        weights += evidence.priors.expression
    if prior in ("junctions", "both"):
        weights += evidence.priors.junctions
    return weights


def locus_numbers(evidence: Evidence) -> IntArray:
    """For each candidate a number that those of one pair and locus share."""
    offsets = evidence.candidates.offsets
    return offsets[row_ids(offsets)] + evidence.candidates.records["locus"]


def uses_junction(evidence: Evidence, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each candidate takes one of the marked entries of the catalogue, whose last is never marked."""
    found = np.zeros(len(evidence.candidates.records), bool)
    blocks = np.flatnonzero(marked[evidence.blocks.records["junction"]])
    found[evidence.blocks.offsets.searchsorted(blocks, "right") - 1] = True
    return found


def first_best(scores: FloatArray, offsets: IntArray) -> IntArray:
    """The first of each row's highest scores; -1 for an empty row."""
    winners = np.flatnonzero(scores == row_maxima(scores, offsets))[::-1]
    best = np.full(len(offsets) - 1, -1)
    best[row_ids(offsets)[winners]] = winners
    return best


def choose(evidence: Evidence, weights: FloatArray, unaccepted: NDArray[np.bool_]) -> Choice:
    """The most probable locus, then its most probable candidate that takes accepted junctions alone, if one does.

    A tie goes by the hash of the pair's name, so that tied loci get even shares and a rerun gives the same result.
    """
    records, _, offsets, flags, hashes = evidence.candidates
    pairs, loci, posteriors = row_ids(offsets), locus_numbers(evidence), normalised(weights, offsets)
    totals = np.bincount(loci, posteriors, len(loci))  # each locus' probability stands in one of its pair's places
    tied = (totals >= TIE * row_maxima(totals, offsets)) & (totals > 0)
    ties = np.bincount(pairs, tied, len(flags)).astype(np.int64)
    placed = ties > 0
    locus = np.full(len(flags), -1)
    locus[placed] = np.flatnonzero(tied)[
        (ties.cumsum() - ties + (hashes >> 33).astype(np.int64) % np.maximum(ties, 1))[placed]
    ]
    scores = np.where(loci == locus[pairs], posteriors * np.where(uses_junction(evidence, unaccepted), 1e-9, 1), -1)
    probabilities = np.minimum(np.append(totals, 0.0)[locus], 1)
    counts = np.zeros(len(flags), np.int64)
    np.maximum.at(counts, pairs, records["locus"].astype(np.int64) + 1)
    conditions = {
        Fate.REPETITIVE: flags & REPETITIVE > 0,
        Fate.TOO_SHORT: flags & TOO_SHORT > 0,
        Fate.UNPLACED: ~placed,
        Fate.UNIQUE: counts == 1,
        Fate.RESOLVED: probabilities >= CONFIDENT,
        Fate.TIED: ties > 1,
    }
    fates = np.select(list(conditions.values()), list(map(FATES.index, conditions)), FATES.index(Fate.DOUBTFUL))
    return Choice(
        posteriors, np.where(placed, first_best(scores, offsets), -1), probabilities, counts, fates.astype(np.uint8)
    )
