"""The posterior probability that a locus is its read's origin. This goes beyond Vacic et al. 2008.

The hits given here are in order of read, the best first.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.matcher.scoring.sequences import NO_KEY
from flatengine.matcher.search.hits import first_of_read

PLAUSIBLE_ODDS = 100  # a locus that is so many times less likely than its read's best is not reported. A guess.
# The summed likelihood of a read's loci in one nat, over that in the nat above. Measured on simulated families of
# paralogues; normal signals would give about exp(−1/2).
_DECAY = 0.6


class _Likelihoods(NamedTuple):
    """Each is relative to that of the read's best locus."""

    firsts: NDArray[np.int64]  # [read]: its first hit
    hit_counts: NDArray[np.int64]  # [read]
    of_hits: NDArray[np.float64]  # [hit]
    of_unlisted: NDArray[np.float64]  # [read]: of all its unlisted loci together

    def by_read(self, weights: NDArray[Any] | float = 1.0) -> NDArray[np.float64]:
        """The sum over each read's hits, weighted, and its unlisted loci."""
        return np.add.reduceat(self.of_hits * weights, self.firsts) + self.of_unlisted


def _likelihoods(hits: NDArray[Any]) -> _Likelihoods:
    firsts = first_of_read(hits)
    counts = np.diff(firsts, append=len(hits))
    best = hits["marginal_score"][firsts].astype(np.float64)
    of_hits = np.exp(hits["marginal_score"] - best.repeat(counts))
    return _Likelihoods(firsts, counts, of_hits, np.exp(hits["unlisted_score"][firsts] - best))


def posteriors(hits: NDArray[Any], search_space: int, on_target_fraction: float) -> NDArray[np.float64]:
    """For each hit, by Bayes' rule: L / (Σ L (1 + f) + N (1 − π) / π).

    L = exp(marginal score) is a locus's likelihood ratio against the null model, times its priors by abundance and by
    length. f is its `foreign_odds`, and the sum is over the read's loci.
    A priori the read is from any one of the N positions of the search space with probability π / N, where π is the
    on-target fraction, and otherwise foreign: a sequence of the null model.
    """
    likelihoods = _likelihoods(hits)
    best = hits["marginal_score"][likelihoods.firsts]
    foreign = np.exp(np.log(search_space * (1 - on_target_fraction) / on_target_fraction) - best)
    return likelihoods.of_hits / (likelihoods.by_read(1 + hits["foreign_odds"]) + foreign).repeat(
        likelihoods.hit_counts
    )


def sequence_posteriors(hits: NDArray[Any], of_loci: FloatArray) -> FloatArray:
    """For each hit, the probability that its read's molecule had the sequence that describes the hit, at any locus.

    `of_loci` has the hits' posteriors. A long read's sequences have no keys, and are told apart by their scores.
    """
    keys = np.where(hits["key"] == NO_KEY, hits["score"].copy().view(np.uint32), hits["key"])
    shares = of_loci * (1 + hits["foreign_odds"]) * np.exp(hits["own_score"] - hits["marginal_score"])
    rows = pl.DataFrame({"read": hits["read"].copy(), "key": keys, "share": shares})
    return rows.select(pl.sum("share").over("read", "key").clip(0, 1)).to_series().to_numpy()


def unreported_posteriors(hits: NDArray[Any]) -> NDArray[np.float64]:
    """For each read, a rough posterior probability that its origin is a locus of the references that is not a hit.

    Loci below 1 / PLAUSIBLE_ODDS of the best likelihood are not seen. Their summed likelihood is extrapolated, as a
    geometric series, from that of the hits in the last nat above that limit.
    """
    likelihoods = _likelihoods(hits)
    near_limit = (likelihoods.of_hits >= 1 / PLAUSIBLE_ODDS) & (likelihoods.of_hits < np.e / PLAUSIBLE_ODDS)
    return likelihoods.by_read(near_limit * _DECAY / (1 - _DECAY)) / likelihoods.by_read()
