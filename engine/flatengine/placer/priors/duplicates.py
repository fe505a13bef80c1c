"""PCR copies: the pairs of a sample that have the same two ends and introns. Only the first counts in the priors.

Were they to share the count, each would still vouch for the others' placement.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.ragged import row_ids, row_maxima
from flatengine.placer.evidence.columns import Candidates
from flatengine.placer.evidence.likelihood import log_likelihoods
from flatengine.placer.evidence.store import Chunk, FragmentKeys, Molecules, Store

_MAX_COPIES = 16  # more are rather an abundant RNA's own fragments, so one counts in each so many. A guess.
_LEADING_NATS = 0.7  # below the best likelihood, up to which a candidate may give the pair's key. A guess.
_KEYS_AT_ONCE = 4_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


def hash_ends(starts: IntArray, ends: IntArray) -> NDArray[np.uint64]:
    """The high bits are the well mixed ones."""
    return (starts.astype(np.uint64) * _MIXER ^ ends.astype(np.uint64)) * _MIXER


def fragment_keys(candidates: Candidates, mates: int) -> FragmentKeys:
    """By pair, a hash of its ends and introns. It is 0 for a single read, whose one end many fragments share.

    Of a multiread's loci the highest key counts, so that its copies agree.
    """
    records, logliks = candidates.records, log_likelihoods(candidates.records)
    leads = (logliks >= row_maxima(logliks, candidates.offsets) - _LEADING_NATS) & (mates == 2)
    starts, ends = np.minimum(*records["starts"].T), np.maximum(*records["ends"].T)
    introns = records["intron_lengths"].astype(np.float64).view(np.int64)
    keys = np.zeros(len(candidates.flags), np.uint64)
    np.maximum.at(keys, row_ids(candidates.offsets), hash_ends(starts, ends ^ introns) * leads)
    return FragmentKeys(keys)


def _earlier_copies(keys: NDArray[np.uint64]) -> IntArray:
    """For each key, how many before it are the same."""
    order = keys.argsort(kind="stable")
    earlier = np.empty(len(keys), np.int64)
    earlier[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return earlier


def originals(keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which pairs `count_copies` counts, of all those of a sample that may have these keys."""
    return (_earlier_copies(keys) % _MAX_COPIES == 0) | (keys == 0)


def count_copies(scratch: Store, store: Store, chunks: Sequence[Chunk]) -> float | None:
    """Turn one sample's `FragmentKeys` in `scratch` into `Molecules` in `store`, a range of the keys at a time.

    Returns the share of copies among the pairs that have a key, if any has.
    """
    copies = keyed = 0
    ranges = sum(chunk.pairs for chunk in chunks) // _KEYS_AT_ONCE + 1
    counted = [np.ones(chunk.pairs, bool) for chunk in chunks]
    for number in range(ranges):
        rows, keys = [], []
        for chunk in chunks:
            own = scratch.load(chunk, FragmentKeys).values
            rows.append(np.flatnonzero((own > 0) & ((own >> 32) % ranges == number)))
            keys.append(own[rows[-1]])
        earlier = _earlier_copies(np.concatenate(keys))
        copies, keyed = copies + int(np.count_nonzero(earlier)), keyed + len(earlier)
        parts = np.split(earlier % _MAX_COPIES == 0, np.cumsum(list(map(len, rows)))[:-1])
        for own_counted, own_rows, part in zip(counted, rows, parts, strict=True):
            own_counted[own_rows] = part
    for chunk, own_counted in zip(chunks, counted, strict=True):
        store.save(chunk, Molecules(own_counted.astype(np.float64)))
        scratch.remove(chunk, FragmentKeys)
    return copies / keyed if keyed else None
