"""Splitting the copies of a gene that the search took for one locus.

Alignments that share an end are one locus to the search. So a false intron from one copy into the next chains the
two, and the second copy would be weighed by the first one's expression, and add to its posterior.
"""

import numpy as np

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import row_ids, value_indices
from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.evidence.likelihood import log_likelihoods


def _leaders(groups: IntArray, starts: IntArray, ends: IntArray, ranking: IntArray) -> IntArray:
    """Greedy clustering of ranges within groups. Returns the index of each range's leader.

    A group's first range in `ranking` leads those that overlap it; the first of the rest leads next, and so on.
    """
    leaders = np.empty(len(groups), np.int64)
    while len(ranking):
        _, firsts, inverse = np.unique(groups[ranking], return_index=True, return_inverse=True)
        best = leaders[ranking] = ranking[firsts][inverse]
        ranking = ranking[(starts[ranking] >= ends[best]) | (ends[ranking] <= starts[best])]
    return leaders


def _ranks_in_rows(keys: IntArray, offsets: IntArray) -> IntArray:
    """Each key's rank among the distinct keys of its row. Every row's keys must exceed those of the row before."""
    _, ranks = np.unique(keys, return_inverse=True)
    return ranks - np.minimum.reduceat(ranks, offsets[:-1])[row_ids(offsets)]


def _scattered_pairs(candidates: Candidates) -> IntArray:
    """The pairs with a mate whose alignments do not all overlap."""
    records = candidates.records
    placed = np.flatnonzero(np.diff(candidates.offsets))
    firsts = candidates.offsets[placed]
    apart = np.maximum.reduceat(records["starts"], firsts) >= np.minimum.reduceat(records["ends"], firsts)
    return placed[apart.any(axis=1)]


def split_chained_loci(candidates: Candidates) -> None:
    """Number the loci again, in place, so that each alignment overlaps the likeliest of its locus, and each
    `locus_key` lies within the first mate of that one."""
    numbers, offsets = value_indices(candidates.offsets, _scattered_pairs(candidates))
    records = candidates.records.take(numbers)
    starts, ends, loci, keys = records["starts"], records["ends"], records["loci"], records["locus_key"]
    ranking = np.argsort(-log_likelihoods(records), kind="stable")
    pairs = row_ids(offsets)
    first, second = (
        _leaders(pairs << 16 | loci[:, mate] + 1, starts[:, mate], ends[:, mate], ranking) for mate in range(2)
    )
    records["locus_key"] = np.where((starts[first, 0] <= keys) & (keys < ends[first, 0]), keys, starts[first, 0])
    mate_loci = np.column_stack([_ranks_in_rows(first, offsets), _ranks_in_rows(second, offsets)])
    records["loci"] = np.where(loci < 0, -1, mate_loci)
    records["locus"] = _ranks_in_rows(first * len(records) + second, offsets)
    candidates.records[numbers] = records
