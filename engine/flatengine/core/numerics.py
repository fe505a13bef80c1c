"""Numerical routines that several packages share.

SciPy is imported inside the function that needs it, so that neither the window's start nor a job with no use for it
pays for the import. Jobs use only its light modules: `scipy.stats` and `scipy.signal` take half a second to load.
"""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from flatengine.core.arrays import FloatArray, IntArray

_importing = threading.Lock()  # SciPy's modules import each other, which can fail if two threads enter them at once


def normal_density(values: ArrayLike, mean: ArrayLike, deviation: ArrayLike) -> FloatArray:
    """The same as `scipy.stats.norm.pdf`, whose import would add half a second to every job."""
    return np.exp(-0.5 * (np.subtract(values, mean) / deviation) ** 2) / np.multiply(deviation, np.sqrt(2 * np.pi))


def repeated_convolutions(first: FloatArray, added: FloatArray) -> Iterator[FloatArray]:
    """The distributions of X, X + Y₁, X + Y₁ + Y₂ and so on without end, by FFT.

    `first` and `added` are the probabilities of X and of each independent Y, at 0, 1, 2, ... They have one length, and
    every result is truncated to it.
    """
    with _importing:
        from scipy.fft import irfft, rfft

    size = 2 * len(first)  # with this padding no sum wraps round
    spectrum = rfft(added, size)
    while True:
        yield first
        first = np.maximum(irfft(rfft(first, size) * spectrum)[: len(first)], 0)


def component_roots(nodes: int, first: IntArray, second: IntArray) -> IntArray:
    """For each node of an undirected graph, the lowest node of its connected component.

    The nodes are numbered from 0, and edge `i` joins `first[i]` and `second[i]`.
    """
    if np.array_equal(first, second):  # no edge joins two nodes, so the import is spared
        return np.arange(nodes)
    with _importing:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first)), (first, second)), (nodes, nodes))
    _, components = connected_components(graph, directed=False)
    _, lowest = np.unique(components, return_index=True)
    return lowest[components]
