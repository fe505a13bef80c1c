"""The kernels that check a layout, each against a naive twin."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flatengine.core.bases import decode, encode, reverse_complement
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Layout
from flatengine.libprep.from_alignments.local_alignment import align_locally
from flatengine.libprep.mixture import viterbi_path
from flatengine.libprep.trim.base_calls import called_bases, insert_ranges
from flatengine.libprep.trim.inserts import find_inserts
from flatengine.placer.search.adapters import length_before_tail
from flatengine.reads.flow_space import to_flows
from flatengine.reads.flows import CALL_ORDER, CALLS_RUN, FlowEvidence, FlowReads
from flatengine.signals.costs import cost_table
from flatengine.signals.model import DEFAULT_MODEL
from flatengine.simulator.sequences import random_bases

COSTS = cost_table(FlowEvidence.CALLS, DEFAULT_MODEL)
TEXT = random_bases(20_000, np.random.default_rng(2))


def codes(sequences):
    return Ragged.from_rows(map(encode, sequences), np.uint8)


def as_flows(sequences):
    values = to_flows(codes(sequences), CALL_ORDER)
    names, counts = Ragged.from_strings([""] * len(sequences)), np.ones(len(sequences), np.int32)
    return FlowReads(CALLS_RUN, names, values, counts, values.lengths.astype(np.int32))


def cut(sequence, layout):
    reads = as_flows([sequence])
    (start,), (end,) = insert_ranges(reads, COSTS, find_inserts(reads, layout, COSTS))
    return sequence[start:end]


@given(st.lists(st.text("ACGTN", max_size=40), min_size=1, max_size=5))
def test_flows_give_back_their_bases(sequences):
    bases = called_bases(as_flows(sequences), COSTS)
    assert [decode(bases.row(row)) for row in range(bases.rows)] == sequences


@given(st.text("ACGTN", max_size=12), st.text("ACGT", min_size=8, max_size=30), st.text("ACGT", max_size=12))
def test_random_bases_are_cut_by_their_number(before, insert, after):
    insert = f"CT{insert}GA"
    assert cut(before + insert + after, Layout(random5=len(before), random3=len(after))) == insert


def naive_tail_start(sequence, base):
    """The ending that scores best, with 1 for each base of the tail and -3 for any other."""
    scores = [sum(1 if each == base else -3 for each in sequence[at:]) for at in range(len(sequence) + 1)]
    best = max(scores)
    return max(at for at, score in enumerate(scores) if score == best), best


tails = st.lists(st.integers(0, 9).map(lambda length: "A" * length), min_size=1, max_size=2).map("G".join)


@given(st.text("CGT", min_size=12, max_size=25), tails)
def test_a_tail_that_ends_a_read_is_cut_where_it_scores_best(insert, tail):
    read = f"CT{insert}{tail}"
    start, score = naive_tail_start(read, "A")
    assert cut(read, Layout(tails="A")) == (read[:start] if score >= 6 else read)


@given(st.text("CT", min_size=5, max_size=70), st.integers(0, 40), st.integers(0, 40), st.sampled_from("AG"))
def test_placement_cuts_only_a_long_tail(insert, first, second, base):
    read = f"{insert}{base * first}C{base * second}"
    start, score = naive_tail_start(read, base)
    assert length_before_tail(encode(read)) == (start if score >= max(20, len(read) // 3) else len(read))


@pytest.mark.parametrize("step", [1, 3])
def test_a_local_alignment_is_the_longest_stretch_that_the_genome_has(make_genome, step):
    rng, reads = np.random.default_rng(step), []
    for number in range(300):
        start = rng.choice([0, len(TEXT) - 30, rng.integers(len(TEXT) - 30)], p=[0.05, 0.05, 0.9])
        piece = TEXT[start : start + rng.integers(20, 31)] * (number % 10 > 0)
        read = random_bases(rng.integers(15), rng) + piece + random_bases(rng.integers(30), rng)
        reads.append(reverse_complement(read) if number % 2 else read)
    both = f"{TEXT} {reverse_complement(TEXT)}"

    def naive(read):
        starts = (start for start in range(len(read)) if read[start : start + 18] in both)
        spans = ((start, end) for start in starts for end in range(start + 18, len(read) + 1))
        return max((span for span in spans if read[slice(*span)] in both), key=lambda s: s[1] - s[0], default=(0, 0))

    found = align_locally([make_genome({"chr": TEXT}, step).index], codes(reads))
    # The kernel also crosses a substitution, which chance allows now and then, and doubts a long homopolymer.
    assert (
        np.mean([naive(read) == (each["start"], each["end"]) for read, each in zip(reads, found, strict=True)]) > 0.98
    )


def test_a_local_alignment_spans_an_intron_but_not_a_tail(make_genome):
    index = make_genome({"chr": f"{TEXT[:9_000]}C{'A' * 40}{TEXT[9_000:]}"}).index
    spliced, tailed = TEXT[100:140] + TEXT[900:940], "GATTC" + "A" * 35
    found = align_locally([index], codes([spliced, tailed]))
    assert found[["start", "end"]].tolist() == [(0, 80), (0, 0)]


@given(st.lists(st.tuples(*[st.integers(-9, 9)] * 3), min_size=1, max_size=6), st.integers(0, 8))
def test_the_best_path_is_the_best_of_all(scores, change):
    def total(path):
        return sum(row[state] for row, state in zip(scores, path, strict=True)) - change * sum(
            first != second for first, second in pairwise(path)
        )

    path = viterbi_path(np.array(scores, float), float(change))
    assert total(path) == max(map(total, product(range(3), repeat=len(scores))))
