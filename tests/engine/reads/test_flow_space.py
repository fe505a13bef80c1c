import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.bases import encode
from flatengine.core.errors import FlatError
from flatengine.core.ragged import Ragged
from flatengine.reads.flow_space import ION_ORDER, call_bases, repeat_order, run_lengths, to_flows
from flatengine.reads.flows import UNCALLED
from flatengine.reads.typed_order import typed_order

ORDERS = st.sampled_from(["TACG", "TGCA", ION_ORDER, "TTAACCGGTAAAAAC"])


def naive_flows(sequence, order, limit):
    values = []
    while sequence:
        if sequence[0] == "N":
            values, sequence = values + [UNCALLED] * 4, sequence[1:]
        else:
            rest = sequence.lstrip(order[len(values) % len(order)])
            values, sequence = [*values, 100 * (len(sequence) - len(rest))], rest
    return values[:limit]


@given(st.lists(st.text("ACGTN", max_size=30), max_size=5), ORDERS, st.integers(1, 200))
def test_flows_agree_with_the_definition(sequences, order, limit):
    flows = to_flows(Ragged.from_rows(map(encode, sequences), np.uint8), order, limit)
    assert [flows.row(row).tolist() for row in range(flows.rows)] == [naive_flows(s, order, limit) for s in sequences]


@given(st.text("ACGT", max_size=30), ORDERS)
def test_calling_undoes_flowing(sequence, order):
    assert call_bases(run_lengths(sequence, order), repeat_order(order, 500)) == sequence


def test_the_key_by_hand():
    assert run_lengths("TCAGGG", "TACG").tolist() == [1, 0, 1, 0, 0, 1, 0, 3]


def test_typed_orders():
    assert typed_order("t a c g") == "TACG"
    with pytest.raises(FlatError, match="each of A, C, G and T"):
        typed_order("TAC")
