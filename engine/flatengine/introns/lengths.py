"""δ, the geometric-tail distribution of intron lengths. Lou et al. 2011, Methods: Algorithm.

    δ(l) = head[l]                        for l < t
    δ(l) = Σ wᵢ (1 - qᵢ) qᵢ^(l - t)       for l ≥ t

The paper's tail is one geometric distribution. Here it is a mixture of them, since one cannot fit both the introns just
over the cut-off t and the longest.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

CUTOFF = 3000  # t, in bases. From Lou et al. 2011, Results: GT distribution.


@dataclass(frozen=True)
class IntronLengths:
    """Lengths are in bases. The names of the fields are the keys of a stored model."""

    head: tuple[float, ...]  # the probability of each length from 0 to just below the cut-off
    tail_weights: tuple[float, ...]  # each geometric's share of all introns
    tail_means: tuple[float, ...]  # each geometric's mean excess over the cut-off; its ratio q is mean / (mean + 1)
    smoothing: float = 0.0  # C, the constant of Burge's smoothing
    introns: float = 0.0  # how many it was fitted to

    @property
    def cutoff(self) -> int:
        return len(self.head)

    def probabilities(self, lengths: ArrayLike) -> NDArray[np.float64]:
        """δ of each length."""
        lengths = np.asarray(lengths, np.int64)
        excess = np.maximum(lengths - self.cutoff, 0)
        tail = np.zeros(lengths.shape)
        for weight, mean in zip(self.tail_weights, self.tail_means, strict=True):
            tail += weight * np.exp(log_geometric(excess, mean))
        return np.where(lengths < self.cutoff, np.take(self.head, lengths, mode="clip"), tail)


def log_geometric(excess: ArrayLike, mean: ArrayLike) -> NDArray[np.float64]:
    """ln((1 - q) q^excess) with q = mean / (mean + 1): the log-probability of a geometric that starts at 0."""
    return -np.log1p(mean) - np.multiply(excess, np.log1p(np.divide(1, mean)))


def _broad_prior() -> IntronLengths:
    """For an unknown species: about log-uniform, so that each tenfold range from 30 bases to 300 kb is as likely as
    the next. The head falls as 1 / length, and the geometrics continue that. A guess."""
    lengths = np.arange(CUTOFF)
    head = lengths**3 / (lengths**4 + 30.0**4)
    means = (3e3, 1e4, 3e4, 1e5, 3e5)
    weights = np.array([0.4, 0.9, 1.1, 1.1, 1.1])
    total = head.sum() + weights.sum()
    return IntronLengths(tuple((head / total).tolist()), tuple((weights / total).tolist()), means)


DEFAULT_PRIOR = _broad_prior()
