"""The fitted noise, and what it expects of an observation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray
from flatengine.matcher.variants.candidates import MAX_RUN
from flatengine.reads.flows import FlowEvidence

# Degrees of freedom of the two t distributions. A guess, set with the planted sets of docs/benchmarks.md in view.
READ_FREEDOM, SITE_FREEDOM = 5, 6
LENGTHS = np.arange(MAX_RUN + 1)
STUTTER = np.minimum(1e-4 * np.exp(0.42 * LENGTHS), 0.1)  # at least. A guess, from PCR's stutter at microsatellites.
CORRELATION = 0.3  # of a site's two offsets, before any is seen. A guess.
MIN_SPREAD = 0.04  # A guess.
CENTRE_TERMS, SPREAD_TERMS = 10, 2


@dataclass(frozen=True)
class NoiseModel:
    """Each tuple has an item for each length, up to MAX_RUN."""

    evidence: FlowEvidence
    centres: tuple[tuple[float, ...], ...]  # the coefficients of `centre_terms`, of what is added to the length
    spreads: tuple[float, ...]
    site_spreads: tuple[float, ...]
    spread_slopes: tuple[float, ...]  # of its logarithm, on `spread_terms`
    site_slopes: tuple[float, ...]
    correlation: float  # of a site's two offsets
    stutter: tuple[float, ...]  # the share of a typical site's molecules that have a base more, or one less

    def expected(self, seen: NDArray[Any], lengths: NDArray[Any]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The centre, spread and site's spread, for observations and a row of lengths for each."""
        capped, terms = np.minimum(lengths, MAX_RUN).astype(np.intp), spread_terms(seen)
        return (
            lengths + np.take_along_axis(centre_terms(seen) @ np.array(self.centres).T, capped, 1),
            np.maximum(np.take(self.spreads, capped) * np.exp(terms @ self.spread_slopes)[:, None], MIN_SPREAD),
            np.take(self.site_spreads, capped) * np.exp(terms @ self.site_slopes)[:, None],
        )


def plain(table: FloatArray) -> tuple[Any, ...]:
    return tuple(map(plain, table)) if table.ndim > 1 else tuple(table.tolist())


def centre_terms(seen: NDArray[Any]) -> FloatArray:
    terms = np.empty((len(seen), CENTRE_TERMS))
    terms[:, 0], terms[:, 1:5] = 1, np.eye(4)[seen["base"]] - 0.25
    terms[:, 5], terms[:, 6] = np.minimum(seen["flow"], 2_000) / 400 - 0.7, 10 * seen["gain"]
    for column, name in enumerate(("earlier", "later", "previous"), 7):
        terms[:, column] = np.minimum(seen[name], 6) - 0.6
    return terms


def spread_terms(seen: NDArray[Any]) -> FloatArray:
    return np.column_stack([np.minimum(seen["flow"], 2_000) / 400 - 0.7, np.log((seen["noise"] + 0.02) / 0.1)])
