"""Multireads with the same units and like likelihoods count as one class, so EM's memory does not grow with them."""

import numpy as np

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.core.ragged import Ragged, row_ids, value_indices
from flatengine.counts.em import em_abundances
from flatengine.placer.evidence.columns import normalised, row_maxima

_STEP = 0.05  # log-likelihoods are rounded to it
_LEVELS = 1024
_MERGE_AT = 2_000_000  # entries


class ReadClasses:
    """A class is a row of `group * _LEVELS + level`, where the level tells how far the group lies below the best."""

    def __init__(self, lent: FloatArray) -> None:
        self._settled = lent.copy()
        self._rows = [Ragged(np.empty(0, np.int64), np.zeros(1, np.int64))]
        self._weights: list[FloatArray] = [np.empty(0)]

    def add(self, settled: IntArray, offsets: IntArray, groups: IntArray, log_weights: FloatArray) -> None:
        """The groups of the reads with one candidate, then the others' candidates."""
        keys, inverse = np.unique(row_ids(offsets) * len(self._settled) + groups, return_inverse=True)
        pairs, distinct = np.divmod(keys, len(self._settled))
        rows = Ragged.from_lengths(distinct, np.bincount(pairs))
        likelihoods = np.bincount(inverse, normalised(log_weights, offsets)) + 1e-30
        levels = np.rint(np.log(row_maxima(likelihoods, rows.offsets) / likelihoods) / _STEP).astype(np.int64)
        alone = rows.lengths == 1
        np.add.at(self._settled, np.append(settled, distinct[rows.offsets[:-1][alone]]), 1.0)
        shared = value_indices(rows.offsets, np.flatnonzero(~alone))
        self._rows.append(Ragged((distinct * _LEVELS + np.minimum(levels, _LEVELS - 1))[shared.values], shared.offsets))
        self._weights.append(np.ones(shared.rows))
        if sum(len(rows.values) for rows in self._rows[1:]) > max(_MERGE_AT, len(self._rows[0].values)):
            self._merge()

    def _merge(self) -> None:
        rows = Ragged.join(self._rows)
        mixed = (rows.values.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
        hashes = np.add.reduceat((mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9), rows.offsets[:-1])
        _, firsts, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        self._rows, self._weights = (
            [rows.take(firsts)],
            [np.bincount(inverse, np.concatenate(self._weights)).astype(float)],
        )

    def expected_reads(self, sizes: FloatArray) -> FloatArray:
        self._merge()
        groups, levels = np.divmod(self._rows[0].values, _LEVELS)
        return em_abundances(
            self._rows[0].offsets, groups, np.exp(-_STEP * levels), self._weights[0], self._settled, sizes
        )
