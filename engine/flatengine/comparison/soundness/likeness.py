"""How alike the samples are in their counts: a PCA, and the distance between each two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flatengine.comparison.expression.abundances import USUAL_DISPERSION, Abundances, size_factors
from flatengine.core.arrays import FloatArray

_MOST_VARIABLE = 500  # features in the PCA, as in DESeq2's plotPCA
_MOST_ABUNDANT = 2_000  # features in the distances. A guess, as is the next.
_MIN_MEAN_COUNT = 10


@dataclass(frozen=True, eq=False)
class Likeness:
    samples: tuple[str, ...]
    components: FloatArray  # by sample, the first two principal components
    explained: tuple[float, float]  # their shares of the variance
    variable: int  # the number of features in them
    abundant: int  # and in the distances
    # By pair of samples, the mean square of the natural logarithms of their ratios, less what counting adds to it.
    distances: FloatArray
    errors: FloatArray  # the standard errors of those, from counting


def stabilised(normalised: FloatArray) -> FloatArray:
    """Natural logarithms of large counts, which flatten out for small ones, so that noise is the same at every level.
    It is DESeq2's variance-stabilising transformation for one dispersion, apart from its constants."""
    return 2 * np.arcsinh(np.sqrt(USUAL_DISPERSION * normalised))


def _largest(scores: FloatArray, count: int) -> np.ndarray:
    return np.sort(np.argsort(-scores, kind="stable")[:count])


def _principal_components(values: FloatArray) -> tuple[FloatArray, tuple[float, float]]:
    _, sizes, axes = np.linalg.svd(values - values.mean(axis=1, keepdims=True), full_matrices=False)
    components = np.zeros((values.shape[1], 2))
    components[:, : len(sizes)] = (axes.T * sizes)[:, :2] / np.log(2)
    components *= np.where(components[0] > 0, -1, 1)  # the sign is arbitrary, so the first sample lies at lower left
    first, second = (components**2).sum(axis=0) / ((sizes**2).sum() / np.log(2) ** 2 or 1)
    return components, (float(first), float(second))


def likeness_of(abundances: Abundances, samples: Sequence[str]) -> Likeness | None:
    """Of those of the samples that have reads, if they are two or more."""
    samples = [name for name in samples if name in abundances.with_reads]
    if len(samples) < 2:
        return None
    counts = abundances.of(samples, np.flatnonzero(abundances.counts.sum(axis=1)))
    factors = size_factors(counts)
    normalised = counts / factors
    values, means = stabilised(normalised), normalised.mean(axis=1)
    variable = _largest(values.var(axis=1), min(_MOST_VARIABLE, int(np.count_nonzero(means))))
    abundant = _largest(means, min(_MOST_ABUNDANT, int((means >= _MIN_MEAN_COUNT).sum())))
    own, size = values[abundant] - values[abundant].mean(axis=1, keepdims=True), max(len(abundant), 1)
    noise = (USUAL_DISPERSION / (1 + USUAL_DISPERSION * normalised[abundant])).sum(axis=0) / size / factors
    products, noises = own.T @ own / size, noise[:, None] + noise
    distances = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products - noises, 0)
    components = _principal_components(values[variable])
    return Likeness(tuple(samples), *components, len(variable), len(abundant), distances, noises * np.sqrt(2 / size))
