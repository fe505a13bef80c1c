"""Bulk copies and read names, against Python's own slices and strings."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names
from flatengine.core.spans import gather, gather_items

CONTENT = np.random.default_rng(1).bytes(200)
seeded = settings(derandomize=True, deadline=None, max_examples=50)


@seeded
@given(st.lists(st.tuples(st.integers(0, 120), st.integers(0, 20))), st.sampled_from(["u1", "<u2", "<u4"]))
def test_items_are_gathered_from_any_byte(spans, dtype):
    source = np.frombuffer(CONTENT, np.uint8).copy()
    starts, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    rows = gather(source, starts, lengths, dtype)
    expected = [np.frombuffer(CONTENT, dtype, length, start).tolist() for start, length in spans]
    assert [rows.row(row).tolist() for row in range(rows.rows)] == expected
    firsts = [np.frombuffer(CONTENT, dtype, 1, start)[0] for start, _ in spans]
    assert gather_items(source, starts, dtype).tolist() == firsts


@seeded
@given(st.lists(st.text("ab1/ \t", max_size=6), min_size=1, max_size=40))
def test_names_are_first_words_and_hash_alike_only_if_equal(lines):
    text = Ragged.from_strings(lines)
    names = Names.from_lines(text.values, text.offsets[:-1], text.lengths)
    words = [line.replace("\t", " ").split(" ")[0] for line in lines]
    hashes = names.hashes()
    assert [names.name(row) for row in range(len(lines))] == words
    assert (hashes[:, None] == hashes).tolist() == [[one == other for other in words] for one in words]
