"""Models 1, 2 and 3: the posterior of each candidate, and the choice of one. Lou et al. 2011, Methods: Algorithm.

    model 1   posterior ∝ likelihood                          `evidence/likelihood.py`
    model 2   posterior ∝ likelihood × expression             `priors/expression.py`
    model 3   posterior ∝ likelihood × junction frequency     `priors/junction_frequency.py`

The paper takes the candidate with the highest product. Beyond it, both priors may be used at once (the default), the
products are normalised over each pair's candidates, and the most probable locus is chosen before a candidate in it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import row_argmax, row_ids, row_maxima, row_softmax
from flatengine.placer.evidence.columns import Candidates, Evidence
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.records import IN_REPEAT, TOO_SHORT
from flatengine.placer.settings import Prior
from flatengine.placer.summary import Fate

FATES = list(Fate)
MIN_RESOLVED_POSTERIOR = 0.9  # a multiread is resolved if its best locus has this posterior. A guess.
TIE_RATIO = 0.9  # a locus ties with the best if it has this fraction of the best one's posterior. A guess.
_UNCALLED_FACTOR = 1e-9  # ranks a candidate with an uncalled junction behind the others of its locus. A guess.


@dataclass(frozen=True)
class PlacementChoice:
    """All but the first two are by pair."""

    posteriors: FloatArray  # by candidate
    tie_shares: FloatArray  # by candidate: its posterior within its locus over the number of tied loci; 0 unless tied
    chosen: IntArray  # the index of its candidate; -1 for a pair that has none
    probabilities: FloatArray  # the posterior of the chosen locus, or the mean of the loci that tie
    loci: IntArray  # how many it has
    fates: NDArray[np.uint8]  # indices into FATES


def log_weights(evidence: Evidence, prior: Prior) -> FloatArray:
    """ln(likelihood × prior) of each candidate, in nats. Its softmax within a pair is the posterior."""
    weights = log_likelihoods(evidence.candidates.records)
    if prior in ("expression", "both"):
        weights += evidence.priors.expression
    if prior in ("junctions", "both"):
        weights += evidence.priors.junctions
    return weights


def locus_slots(candidates: Candidates) -> IntArray:
    """For each candidate, an index that all of its locus share: its pair's first candidate, plus the locus's number.

    A pair has no more loci than candidates, so a sum by slot is an array with the candidates' offsets.
    """
    return candidates.offsets[row_ids(candidates.offsets)] + candidates.records["locus"]


def uses_junction(evidence: Evidence, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each candidate takes a junction that is `marked`, by entry of the catalogue.

    The last entry must not be marked, since a block that no intron follows has the entry -1.
    """
    found = np.zeros(len(evidence.candidates.records), bool)
    blocks = np.flatnonzero(marked[evidence.blocks.records["junction"]])
    found[evidence.blocks.offsets.searchsorted(blocks, "right") - 1] = True
    return found


def _best_loci(candidates: Candidates, is_tied: NDArray[np.bool_]) -> tuple[IntArray, IntArray]:
    """For each pair, the slot of its chosen locus (-1 for none), and how many loci tie for that. `is_tied` is by slot.

    The hash of the pair's name breaks a tie, so that tied loci get even shares and a rerun gives the same result.
    """
    offsets = candidates.offsets
    ties = np.bincount(row_ids(offsets), is_tied, len(candidates.flags)).astype(np.int64)
    picks = ties.cumsum() - ties + (candidates.hashes >> 33).astype(np.int64) % np.maximum(ties, 1)
    slots = np.full(len(ties), -1)
    slots[ties > 0] = np.flatnonzero(is_tied)[picks[ties > 0]]
    return slots, ties


def choose(evidence: Evidence, weights: FloatArray, uncalled: NDArray[np.bool_]) -> PlacementChoice:
    """Each pair's most probable locus, and in it the most probable candidate with no `uncalled` junction, if any.

    `weights` is as from `log_weights`, and `uncalled` is by entry of the catalogue. A locus's posterior is the sum over
    its candidates. A lot decides a tie, so the probability of being right is the same wherever it falls: the mean.
    """
    candidates = evidence.candidates
    pairs, slots = row_ids(candidates.offsets), locus_slots(candidates)
    posteriors = row_softmax(weights, candidates.offsets)
    locus_posteriors = np.bincount(slots, posteriors, len(slots)).astype(np.float64)
    is_tied = (locus_posteriors >= TIE_RATIO * row_maxima(locus_posteriors, candidates.offsets)) & (
        locus_posteriors > 0
    )
    best_slots, ties = _best_loci(candidates, is_tied)
    ranks = posteriors * np.where(uses_junction(evidence, uncalled), _UNCALLED_FACTOR, 1)
    chosen = row_argmax(np.where(slots == best_slots[pairs], ranks, -1), candidates.offsets)
    probabilities = np.minimum(np.bincount(pairs, locus_posteriors * is_tied, len(ties)) / np.maximum(ties, 1), 1)
    tied = np.flatnonzero(is_tied[slots] & (ties[pairs] > 1))
    tie_shares = np.zeros(len(slots))
    tie_shares[tied] = posteriors[tied] / locus_posteriors[slots[tied]] / ties[pairs[tied]]
    loci = np.zeros(len(candidates.flags), np.int64)
    np.maximum.at(loci, pairs, candidates.records["locus"].astype(np.int64) + 1)
    conditions = {  # the first that holds decides
        Fate.REPETITIVE: candidates.flags & IN_REPEAT > 0,
        Fate.TOO_SHORT: candidates.flags & TOO_SHORT > 0,
        Fate.UNPLACED: ties == 0,
        Fate.UNIQUE: loci == 1,
        Fate.RESOLVED: probabilities >= MIN_RESOLVED_POSTERIOR,
        Fate.TIED: ties > 1,
    }
    fates = np.select(list(conditions.values()), list(map(FATES.index, conditions)), FATES.index(Fate.DOUBTFUL))
    return PlacementChoice(
        posteriors=posteriors,
        tie_shares=tie_shares,
        chosen=np.where(ties > 0, chosen, -1),
        probabilities=probabilities,
        loci=loci,
        fates=fates.astype(np.uint8),
    )


def mate_probabilities(candidates: Candidates, choice: PlacementChoice, mates: int) -> FloatArray:
    """By pair and mate, the sum of the posteriors of the candidates that put the mate at its chosen locus; in a tie,
    the mean of that over the tied loci. One mate may be sure of its locus though the other is not."""
    pairs, count = row_ids(candidates.offsets), len(choice.chosen)
    is_tied = np.append(choice.tie_shares, 0)[choice.chosen] > 0
    tied = np.flatnonzero(is_tied[pairs])
    result = np.zeros((count, mates))
    for mate in range(mates):
        loci = candidates.records["loci"][:, mate]
        result[:, mate] = np.bincount(pairs, choice.posteriors * (loci == loci[choice.chosen[pairs]]), count)
        _, places = np.unique(pairs[tied] << 16 | loci[tied] + 1, return_inverse=True)
        sums = np.bincount(places, choice.posteriors[tied])[places]
        result[is_tied, mate] = np.bincount(pairs[tied], choice.tie_shares[tied] * sums, count)[is_tied]
    return np.minimum(result, 1)
