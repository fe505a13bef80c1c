import io
from collections import Counter

import numpy as np
import pytest

from flatengine.core.bases import encode
from flatengine.core.ragged import Ragged
from flatengine.matcher.calibration import census
from flatengine.matcher.calibration.census import CensusTaker, count_calls
from flatengine.matcher.scoring.sequences import KeyTable, packed
from flatengine.simulator.sequences import random_bases


def codes(sequences):
    return Ragged.from_rows(map(encode, sequences), np.uint8)


def counted(reads, batch_size):
    taker = CensusTaker(io.BytesIO())
    for start in range(0, len(reads), batch_size):
        sequences, counts = zip(*reads[start : start + batch_size], strict=True)
        taker.add(count_calls(codes(sequences), np.array(counts), 18))
    return taker.finish()


@pytest.fixture
def reads(monkeypatch):
    monkeypatch.setattr(census, "_HELD_ROWS", 100)
    rng = np.random.default_rng(4)
    stems = [random_bases(length, rng) for length in rng.integers(15, 68, 300)]
    # These differ only in their length, in a base past the 32nd, or by an N.
    pool = [stem + end for stem in stems for end in ("", "A", "C", "N")] + ["A" * length for length in range(70)]
    return [(pool[number], 1 + 5 * (rng.random() < 0.1)) for number in rng.integers(len(pool), size=2_000)]


def test_the_counts_are_those_of_a_counter(reads):
    expected = Counter(each for each, count in reads for _ in range(count) if 18 <= len(each) <= 64 and "N" not in each)
    repeated, distinct = counted(reads, 70)
    sequences = [sequence for sequence, _ in reads]
    found = KeyTable.of(repeated["key"], repeated["reads"]).get(packed(codes(sequences))[1])
    assert found.tolist() == [expected[each] * (expected[each] > 1) for each in sequences]
    assert distinct == len(expected) > len(repeated) > 300


def test_the_commonest_are_kept_whatever_the_order_and_the_batches(reads, monkeypatch):
    whole = counted(reads, 2_000).repeated
    monkeypatch.setattr(census, "_MAX_REPEATED", 200)
    assert counted(reads, 70).repeated.tolist() == counted(sorted(reads), 333).repeated.tolist() == whole[:200].tolist()
    assert whole["reads"][0] > whole["reads"][199] == whole["reads"][200]
