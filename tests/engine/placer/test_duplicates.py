"""Counting PCR copies."""

import numpy as np
import pytest

from flatengine.placer.evidence.store import Chunk, FragmentKeys, Molecules, Store
from flatengine.placer.priors import duplicates
from flatengine.placer.priors.duplicates import count_copies, fragment_keys
from tests.placements import Mate, Placement, candidates_of


def test_pairs_with_the_same_ends_share_a_key_and_single_reads_have_none():
    def pair(start, end, **fields):
        return Placement(Mate(start, "50M"), Mate(end - 50, "50M"), **fields)

    here, there = pair(100, 400), pair(5100, 5400, locus=1)
    pairs = [[here], [here, pair(900, 1200, bases=-5)], [pair(100, 401)], [here, there], [there, here], []]
    keys = fragment_keys(candidates_of(pairs), mates=2).values.tolist()
    assert keys[0] == keys[1] != keys[2] and keys[3] == keys[4] and min(keys[:5]) > 0 and keys[5] == 0
    assert not fragment_keys(candidates_of([[Placement(Mate(100, "50M"))]]), mates=1).values.any()


@pytest.mark.parametrize("at_once", [70, 10_000])
def test_only_the_first_copy_counts_across_chunks(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(duplicates, "_KEYS_AT_ONCE", at_once)
    rng, store = np.random.default_rng(1), Store(tmp_path)
    pool = np.append(np.uint64(0), rng.integers(1, 2**63, 300).astype(np.uint64))
    keys, chunks = pool[rng.zipf(1.3, 600) % len(pool)], [Chunk(0, first, 200) for first in (0, 200, 400)]
    for chunk, part in zip(chunks, np.split(keys, 3), strict=True):
        store.save(chunk, FragmentKeys(part))
    count_copies(store, store, chunks)
    expected = [not key or keys.tolist()[:row].count(key) % 16 == 0 for row, key in enumerate(keys.tolist())]
    assert np.hstack([store.load(chunk, Molecules).values for chunk in chunks]).tolist() == expected
