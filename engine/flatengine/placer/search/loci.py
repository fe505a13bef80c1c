"""Parting the copies of a gene that the search took for one locus.

Alignments that share an end are one locus to the search. So a false intron from one copy into the next chains the
two, and the second copy would be weighed by the first one's expression, and add to its probability.
"""

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import row_ids, value_indices
from flatengine.placer.evidence.columns import Candidates, log_likelihoods


def _leaders(groups: IntArray, starts: IntArray, ends: IntArray, ranking: IntArray) -> IntArray:
    """The best of each group leads the ranges that overlap it; the best of the rest leads next, and so on."""
    leaders = np.empty(len(groups), np.int64)
    while len(ranking):
        _, firsts, inverse = np.unique(groups[ranking], return_index=True, return_inverse=True)
        best = leaders[ranking] = ranking[firsts][inverse]
        ranking = ranking[(starts[ranking] >= ends[best]) | (ends[ranking] <= starts[best])]
    return leaders


def _numbered(keys: IntArray, offsets: IntArray) -> IntArray:
    """From 0 in each row, for keys that are greater in each row than in the one before."""
    numbers = np.unique(keys, return_inverse=True)[1]
    return numbers - np.minimum.reduceat(numbers, offsets[:-1])[row_ids(offsets)]


def _scattered_pairs(candidates: Candidates) -> IntArray:
    """Those with a mate whose alignments do not all overlap."""
    records, placed = candidates.records, np.flatnonzero(np.diff(candidates.offsets))
    firsts = candidates.offsets[placed]
    apart = np.maximum.reduceat(records["starts"], firsts) >= np.minimum.reduceat(records["ends"], firsts)
    return placed[apart.any(axis=1)]


def part_chained_loci(candidates: Candidates) -> None:
    """Number the loci again, so that each alignment overlaps the best of its locus and is anchored in it."""
    numbers, offsets = value_indices(candidates.offsets, _scattered_pairs(candidates))
    records, pairs = candidates.records.take(numbers), row_ids(offsets)
    starts, ends, loci, anchors = records["starts"], records["ends"], records["loci"], records["locus_key"]
    ranking = np.argsort(-log_likelihoods(records), kind="stable")
    first, second = (
        _leaders(pairs << 16 | loci[:, mate] + 1, starts[:, mate], ends[:, mate], ranking) for mate in range(2)
    )
    records["locus_key"] = np.where(
        (starts[first, 0] <= anchors) & (anchors < ends[first, 0]), anchors, starts[first, 0]
    )
    records["loci"] = np.where(loci < 0, -1, np.column_stack([_numbered(first, offsets), _numbered(second, offsets)]))
    records["locus"] = _numbered(first * len(records) + second, offsets)
    candidates.records[numbers] = records
