import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flatengine.core.errors import FlatError
from flatengine.project import review as review_module
from flatengine.project.project import Project
from flatengine.verdicts import CALLS, HITS, JUNCTIONS, PLACEMENTS, Verdict

ROWS = pl.DataFrame(
    {
        "read_id": [0, 0, 0, 1, 2],
        "library": ["a", "a", "a", "a", "b"],
        "read": ["r1", "r1", "r1", "'; DROP TABLE marks", "r1"],
        "start": [10, 500, 900, 10, 10],
        "probability": [0.5, 0.3, 0.2, 1.0, 1.0],
        "n_hits": [3, 3, 3, 1, 1],
        "matched": ["ACGT", "AACGT", "AACGT", "ACGT", "ACGT"],
    }
).with_columns(reference=pl.lit("genome"), contig=pl.lit("Chr1"), end=pl.col("start") + 20, strand=pl.lit("+"))


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "Study")
    yield project
    project.close()


def column(project, name="verdict", rows=ROWS):
    return project.review.verdicts.apply(HITS, rows.lazy()).collect()[name].to_list()


def test_a_verdict_follows_its_hit_into_another_run(project):
    project.review.judge(HITS, ROWS[[0, 3]], Verdict.ACCEPTED)
    other_run = ROWS.reverse().with_columns(read_id=pl.col("read_id") + 7, start=pl.col("start").cast(pl.Int32))
    assert column(project, rows=other_run) == [None, "accepted", None, None, "accepted"]


def test_a_rejected_hit_leaves_its_share_to_the_others(project):
    project.review.judge(HITS, ROWS[[0, 4]], Verdict.REJECTED)
    counted = project.review.verdicts.counted(HITS, ROWS.lazy()).collect()
    assert counted["probability"].to_list() == pytest.approx([0.6, 0.4, 1.0])
    assert counted["n_hits"].to_list() == [2, 2, 1]


def test_choices_are_one_step_each(project):
    review = project.review
    review.choose_locus(ROWS[:3], 1)
    assert column(project) == ["rejected", "accepted", "rejected", None, None]
    review.choose_call(ROWS[:3], "ACGT")
    assert column(project) == ["accepted", "rejected", "rejected", None, None]
    assert column(project, "chosen_call") == ["ACGT"] * 3 + [None] * 2
    review.undo()
    assert column(project)[:2] == ["rejected", "accepted"] and review.verdicts.keys(CALLS, "choice").is_empty()
    review.choose_placement("liver", "pair 1", "Chr1:100")
    assert review.verdicts.keys(PLACEMENTS, "choice").rows() == [("liver", "pair 1", "Chr1:100")]
    assert review.redo() is None


def test_hits_and_junctions_are_judged_apart(project):
    project.review.judge(JUNCTIONS, ROWS[1], Verdict.REJECTED)
    assert column(project) == [None] * 5
    assert project.review.verdicts.counted(JUNCTIONS, ROWS.lazy()).collect()["start"].to_list() == [10, 900, 10, 10]


def test_too_many_rows_at_once_are_refused(project, monkeypatch):
    monkeypatch.setattr(review_module, "MAX_AT_ONCE", 4)
    with pytest.raises(FlatError, match="at most 4"):
        project.review.judge(HITS, ROWS, Verdict.ACCEPTED)
    assert column(project) == [None] * 5


_EDITS = st.tuples(st.lists(st.integers(0, 4), min_size=1), st.sampled_from([*Verdict, None, "a\tnote", ""]))


@settings(max_examples=15)
@given(steps=st.lists(_EDITS | st.sampled_from(["undo", "redo"]), max_size=8))
def test_any_history_agrees_with_a_list_of_snapshots_and_is_saved(tmp_path_factory, steps):
    project = Project.create(tmp_path_factory.mktemp("history") / "Study")
    snapshots, now = [([None] * 5, [None] * 5)], 0
    for step in steps:
        if isinstance(step, str):
            getattr(project.review, step)()
            now = max(now - 1, 0) if step == "undo" else min(now + 1, len(snapshots) - 1)
            continue
        rows, value = step
        is_note = type(value) is str
        (project.review.annotate if is_note else project.review.judge)(HITS, ROWS[rows], value)
        snapshot = tuple(map(list, snapshots[now]))
        for row in rows:
            snapshot[is_note][row] = value or None
        snapshots, now = [*snapshots[: now + 1], snapshot], now + 1
    saved = Project(project.path, read_only=True)
    for each in (project, saved):
        assert (column(each), column(each, "note")) == snapshots[now]
    saved.close()
    project.close()
