import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.arrays import expand_ranges
from flatengine.core.ragged import Ragged
from flatengine.core.spans import take_rows

lists_of_rows = st.lists(st.lists(st.integers(0, 999), max_size=5), min_size=1, max_size=8)


def as_lists(rows):
    return [rows.row(number).tolist() for number in range(rows.rows)]


@given(st.lists(st.tuples(st.integers(-5, 99), st.integers(0, 6))))
def test_ranges_are_spelt_out_end_to_end(ranges):
    starts, lengths = np.array(ranges, int).reshape(-1, 2).T
    assert expand_ranges(starts, lengths).tolist() == [start + n for start, length in ranges for n in range(length)]


@given(lists_of_rows, st.lists(st.integers(0, 99)))
def test_rows_are_taken_as_from_a_list(rows, picks):
    ragged, numbers = Ragged.from_rows(rows, np.uint16), np.array(picks, int) % len(rows)
    assert as_lists(ragged.take(numbers)) == as_lists(take_rows(ragged, numbers)) == [rows[n] for n in numbers]


@given(lists_of_rows, st.integers(0, 8))
def test_slices_join_to_the_whole(rows, cut):
    ragged, cut = Ragged.from_rows(rows, np.uint16), min(cut, len(rows))
    first, second = ragged.slice(0, cut), ragged.slice(cut, len(rows))
    assert as_lists(second) == rows[cut:]
    assert as_lists(Ragged.join([first, second])) == rows
