"""The geometric-tail distribution: a table for short introns, and a mixture of geometrics for the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

CUTOFF = 3000


@dataclass(frozen=True)
class IntronLengths:
    head: tuple[float, ...]  # the probability of each length from 0 to just below the cut-off
    tail_weights: tuple[float, ...]  # each geometric's share of all introns
    tail_means: tuple[float, ...]  # each geometric's mean excess over the cut-off; its ratio q is mean / (mean + 1)
    smoothing: float = 0.0  # Burge's C
    introns: float = 0.0  # how many it was fitted to

    @property
    def cutoff(self) -> int:
        return len(self.head)

    def probabilities(self, lengths: ArrayLike) -> NDArray[np.float64]:
        lengths = np.asarray(lengths, np.int64)
        excess = np.maximum(lengths - self.cutoff, 0)
        tail = np.zeros(lengths.shape)
        for weight, mean in zip(self.tail_weights, self.tail_means, strict=True):
            tail += weight * np.exp(log_geometric(excess, mean))
        return np.where(lengths < self.cutoff, np.take(self.head, lengths, mode="clip"), tail)


def log_geometric(excess: ArrayLike, mean: ArrayLike) -> NDArray[np.float64]:
    return -np.log1p(mean) - np.multiply(excess, np.log1p(np.divide(1, mean)))


def _vague() -> IntronLengths:
    """Each tenfold range from 30 bases to 300 kb is about as likely as the next."""
    lengths = np.arange(CUTOFF)
    head = lengths**3 / (lengths**4 + 30.0**4)
    means = (3e3, 1e4, 3e4, 1e5, 3e5)
    weights = np.array([0.4, 0.9, 1.1, 1.1, 1.1])
    total = head.sum() + weights.sum()
    return IntronLengths(tuple((head / total).tolist()), tuple((weights / total).tolist()), means)


DEFAULT_PRIOR = _vague()
