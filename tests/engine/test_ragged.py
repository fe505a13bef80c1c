import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from flatengine.core.arrays import expand_ranges
from flatengine.core.ragged import Ragged, row_argmax, row_ids, row_maxima, row_softmax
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


@given(lists_of_rows)
def test_the_reductions_by_row_are_those_of_each_row_alone(rows):
    values, offsets = Ragged.from_rows(rows, np.float64)
    assert row_ids(offsets).tolist() == [index for index, row in enumerate(rows) for _ in row]
    assert row_maxima(values, offsets).tolist() == [max(row) for row in rows for _ in row]
    best = [offsets[index] + row.index(max(row)) if row else -1 for index, row in enumerate(rows)]
    assert row_argmax(values, offsets).tolist() == best
    assert row_softmax(values, offsets) == pytest.approx([value for row in rows if row for value in softmax(row)])


def test_a_row_of_impossible_values_has_no_probability():
    assert row_softmax(np.array([-np.inf, -np.inf, -np.inf, -900]), np.array([0, 2, 4])).tolist() == [0, 0, 0, 1]
