import io
from collections import Counter

import numpy as np
import pytest

from flatengine.core.bases import encode
from flatengine.core.keyed_spool import KeyedSpool
from flatengine.core.ragged import Ragged
from flatengine.matcher.calibration import census
from flatengine.matcher.calibration.census import COUNTED, count_calls, sum_up
from flatengine.matcher.scoring.sequences import KeyTable, packed, unpacked
from flatengine.matcher.stored.descriptions import sequence_text
from flatengine.simulator.sequences import random_bases


def codes(sequences):
    return Ragged.from_rows(map(encode, sequences), np.uint8)


def counted(reads, batch_size):
    spool = KeyedSpool(io.BytesIO(), COUNTED)
    for start in range(0, len(reads), batch_size):
        sequences, counts = zip(*reads[start : start + batch_size], strict=True)
        spool.add(count_calls(codes(sequences), np.array(counts), 18))
    return sum_up(spool)


@pytest.fixture
def reads(monkeypatch):
    monkeypatch.setattr(census, "_HELD_ROWS", 100)
    rng = np.random.default_rng(4)
    stems = [random_bases(length, rng) for length in rng.integers(15, 68, 300)]
    # These differ only in their length, in a base past the 32nd, or by an N.
    pool = [stem + end for stem in stems for end in ("", "A", "C", "N")] + ["A" * length for length in range(70)]
    return [(pool[number], 1 + 5 * (rng.random() < 0.1)) for number in rng.integers(len(pool), size=2_000)]


@pytest.mark.parametrize(("max_singles", "min_reads"), [(10_000, 1), (500, 2)])
def test_the_counts_are_those_of_a_counter(reads, monkeypatch, max_singles, min_reads):
    expected = Counter(each for each, count in reads for _ in range(count) if 18 <= len(each) <= 64 and "N" not in each)
    monkeypatch.setattr(census, "MAX_SINGLES", max_singles)
    repeated, *totals = counted(reads, 70)
    sequences = [sequence for sequence, _ in reads]
    found = KeyTable.of(repeated["key"], repeated["reads"]).get(packed(codes(sequences))[1])
    assert found.tolist() == [expected[each] * (expected[each] >= min_reads) for each in sequences]
    assert totals == [len(expected), *(Counter(expected.values())[count] for count in (1, 2))]
    assert len(expected) > 500


def test_a_packed_sequence_unpacks(reads):
    sequences = [each for each, _ in reads if len(each) <= 64 and "N" not in each]
    assert sequence_text(unpacked(packed(codes(sequences))[0])).to_list() == sequences


def test_the_commonest_are_kept_whatever_the_order_and_the_batches(reads, monkeypatch):
    whole = counted(reads, 2_000).commonest
    monkeypatch.setattr(census, "_MAX_KEPT", 200)
    assert (
        counted(reads, 70).commonest.tolist() == counted(sorted(reads), 333).commonest.tolist() == whole[:200].tolist()
    )
    assert whole["reads"][0] > whole["reads"][199] == whole["reads"][200]
