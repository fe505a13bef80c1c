import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from flatengine.figures.description import Axis, Plot, Texts
from flatengine.figures.scales import Linear, Logarithmic
from flatengine.figures.tracks import contig_axis, depth, pack_rows
from flatengine.genome.locus import Locus

spans = st.lists(st.tuples(st.integers(1, 60), st.integers(0, 25)).map(lambda s: (s[0], s[0] + s[1])), max_size=25)


def labels(ticks):
    return [label for _, label in ticks]


def test_ticks_are_round_and_in_plain_words():
    assert labels(Linear().ticks(0, 0.33, 4)) == ["0", "0.1", "0.2", "0.3"]
    assert labels(Linear(whole=True).ticks(-0.5, 2.5, 10)) == ["0", "1", "2"]
    assert labels(Linear(mirrored=True).ticks(-2000, 2000, 2)) == ["2,000", "0", "2,000"]
    assert labels(Logarithmic(pattern="{}%").ticks(-1.5, 1, 5)) == ["0.1%", "1%", "10%"]
    assert labels(Logarithmic().ticks(-12, 0, 3)) == ["10⁻¹⁰", "10⁻⁵", "10⁰"]


def test_positions_past_two_billion_keep_their_digits():
    axis = contig_axis(Locus("1", 3_000_000_001, 3_000_000_020))
    assert labels(axis.scale.ticks(*axis.limits, 2)) == ["3,000,000,010", "3,000,000,020"]


def test_shortening_keeps_exons_whole_and_can_be_undone():
    exons = pl.DataFrame({"start": [101, 151, 10_201], "end": [200, 180, 10_300]})
    scale = contig_axis(Locus("1", 1, 11_000), exons).scale
    edges = np.array([0.5, 100.5, 200.5, 10_200.5, 10_300.5])
    assert np.diff(scale.transform(edges)).tolist() == [100, 100, 400, 100]
    assert np.allclose(scale.values(scale.transform(edges)), edges)


@given(spans)
def test_depth_agrees_with_counting_base_by_base(spans):
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    naive = [sum(start <= base <= end for start, end in spans) for base in range(20, 51)]
    assert depth(starts, ends, 1, Locus("1", 20, 50)).tolist() == naive


@given(spans)
def test_packed_spans_never_touch(spans):
    rows = pack_rows([start for start, _ in spans], [end for _, end in spans], 3)
    for row in range(3):
        bases = [
            base for (start, end), own in zip(spans, rows, strict=True) if own == row for base in range(start, end + 1)
        ]
        assert len(bases) == len(set(bases))
    assert all(rows[:3] >= 0)


def test_texts_that_collide_or_lack_room_are_left_out():
    plot = Plot(Axis("", 0, 10), Axis("", 0, 10), ())
    texts = Texts([1, 2, 2, 6, 8, 11], [1, 1, 5, 1, 1, 1], ["abc"] * 6, room=([9, 9, 9, 1, 9, 9], 9))
    assert plot.legible(texts, np.array([10, 10]), (6, 10), (0, 10)) == [0, 2, 4]
