import numpy as np

from flatengine.figures.description import Axis, Plot, Texts
from flatengine.figures.scales import Linear, Logarithmic


def labels(ticks):
    return [label for _, label in ticks]


def test_ticks_are_round_and_in_plain_words():
    assert labels(Linear().ticks(0, 0.33, 4)) == ["0", "0.1", "0.2", "0.3"]
    assert labels(Linear(whole=True).ticks(-0.5, 2.5, 10)) == ["0", "1", "2"]
    assert labels(Linear(mirrored=True).ticks(-2000, 2000, 2)) == ["2,000", "0", "2,000"]
    assert labels(Logarithmic(pattern="{}%").ticks(-1.5, 1, 5)) == ["0.1%", "1%", "10%"]
    assert labels(Logarithmic().ticks(-12, 0, 3)) == ["10⁻¹⁰", "10⁻⁵", "10⁰"]


def test_texts_that_collide_or_lack_room_are_left_out():
    plot = Plot(Axis("", 0, 10), Axis("", 0, 10), ())
    texts = Texts([1, 2, 2, 6, 8, 11], [1, 1, 5, 1, 1, 1], ["abc"] * 6, room=([9, 9, 9, 1, 9, 9], 9))
    assert plot.legible(texts, np.array([10, 10]), (6, 10), (0, 10)) == [0, 2, 4]
