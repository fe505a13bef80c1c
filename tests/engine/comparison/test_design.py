import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flatengine.comparison import choices
from flatengine.comparison.choices import labels_edit, relabelled
from flatengine.comparison.design import Contrast, design_of
from flatengine.core.errors import FlatError
from flatengine.samples.table import Sample
from flatengine.verdicts import Verdicts


def table(groups, batches=None):
    labels = zip(groups, batches or [""] * len(groups), strict=True)
    return [Sample(f"s{number}", (), group.strip(), batch.strip()) for number, (group, batch) in enumerate(labels)]


def test_the_default_is_the_second_group_against_the_first():
    design = design_of(table("wkwkx "))
    assert design.contrast == ("w", "k")
    assert design.samples == ("s0", "s2", "s1", "s3")
    assert design.is_treated.tolist() == [False, False, True, True]
    assert (design.residual_freedom, design.notes, str(design)) == (2, (), "k (2) against w (2)")


def test_names_are_forgiving_of_case_and_errors_list_them():
    assert design_of(table("wwkk"), ["K", " W"], ["S0"]).samples == ("s2", "s3", "s1")
    assert design_of(table("wwWW"), ["W", "w"]).contrast == ("W", "w")
    for contrast, left_out, message in [
        (["w", "x"], [], "no group named x; the groups are w, k"),
        (["w", "W"], [], "compared with itself"),
        (["w"], [], "two of the groups w, k"),
        ("wk", [], "two of the groups w, k"),
        (["w", "k"], ["s2", "s3"], "Every sample of k is left out"),
        (None, ["s2", "s3"], "there is only w"),
        (None, ["s9"], "no sample named s9"),
    ]:
        with pytest.raises(FlatError, match=message):
            design_of(table("wwkk"), contrast, left_out)


def test_without_groups_two_samples_are_compared_but_not_tested():
    design = design_of(table("  "))
    assert design.contrast == ("s0", "s1")
    assert not design.has_replicates
    assert "no p- or q-values" in design.notes[0]


@pytest.mark.parametrize(
    ("groups", "batches", "is_used", "note"),
    [
        ("wwkk", "1212", True, ""),
        ("wwkk", "1111", False, ""),
        ("wwkk", "1122", False, "No batch holds both groups"),
        ("wwkk", "1234", False, "a batch of its own"),
        ("wwkk", "1213", False, "too few samples"),
        ("wwwkkk", "123122", True, "does not rest on s2"),
    ],
)
def test_batches(groups, batches, is_used, note):
    design = design_of(table(groups, batches))
    assert bool(design.batches) == is_used
    assert note in design.notes[0] if note else not design.notes


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("wk"), st.sampled_from("123 ")), max_size=6))
def test_the_matrix_has_full_rank_and_batches_never_use_up_the_replicates(labels):
    design = design_of(table(*zip(("w", "1"), ("k", "2"), *labels, strict=True)))
    matrix = np.column_stack([np.eye(design.batch_numbers.max() + 1)[design.batch_numbers], design.is_treated])
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1] == len(design.samples) - design.residual_freedom
    assert design.has_replicates == bool(labels)


def test_choices_belong_to_one_job_and_give_way_when_their_groups_are_gone():
    samples = table("wwkkx")
    names = [each.name for each in samples]
    verdicts = Verdicts().edited(choices.contrast_edit("place", Contrast("x", "k")))
    assert choices.chosen_design(verdicts, "place", samples).contrast == ("x", "k")
    assert choices.chosen_design(verdicts, "match", samples).contrast == ("w", "k")
    verdicts = verdicts.edited(choices.left_out_edit("place", names, ["s4", "s0"]))
    assert choices.chosen_design(verdicts, "place", samples).samples == ("s1", "s2", "s3")
    verdicts = verdicts.edited(choices.left_out_edit("place", names, []))
    assert choices.left_out(verdicts, "place", samples) == []


def test_groups_given_afterwards_hold_for_their_run_alone():
    samples = tuple(Sample(name, (), "old") for name in "ab")
    verdicts = Verdicts().edited(labels_edit("place", "first", [Sample("b", (), "new", "monday")]))
    assert relabelled(verdicts, "first", samples) == (samples[0], Sample("b", (), "new", "monday"))
    assert relabelled(verdicts, "second", samples) == samples
