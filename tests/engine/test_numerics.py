from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from flatengine.core.numerics import component_roots, normal_density, repeated_convolutions
from flatengine.core.partial_sums import PartialSums


def test_the_normal_density_is_scipys():
    values, means = np.arange(-50, 400)[:, None], np.array([0.5, 100, 250])
    assert normal_density(values, means, means / 4) == pytest.approx(
        stats.norm.pdf(values, means, means / 4), rel=1e-12
    )


def test_sums_of_poisson_variables_are_poisson_and_do_not_wrap_round():
    values = np.arange(30)
    sums = repeated_convolutions(stats.poisson.pmf(values, 2), stats.poisson.pmf(values, 12))
    for found, mean in zip(islice(sums, 4), (2, 14, 26, 38), strict=True):
        assert found == pytest.approx(stats.poisson.pmf(values, mean), abs=1e-15)
        assert found.min() >= 0


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=12))
def test_each_node_gets_the_lowest_that_it_is_connected_to(edges):
    components = [{node} for node in range(12)]
    for first, second in edges:
        joined = components[first] | components[second]
        components = [joined if node in joined else own for node, own in enumerate(components)]
    assert component_roots(12, *np.array(edges, int).reshape(-1, 2).T).tolist() == list(map(min, components))


def test_partial_sums_hold_little_more_than_their_distinct_keys():
    sums = PartialSums(lambda parts: set().union(*parts), len, merge_at=10)
    for number in range(500):
        sums.add({number % 40, number % 7})
        assert sum(map(len, sums.parts)) <= 2 * 40
    assert sums.merged() == set(range(40))
