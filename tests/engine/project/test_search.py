import polars as pl
import pytest

from flatengine.core.errors import FlatError
from flatengine.genome.locus import Locus, parse_locus
from flatengine.project.search.conditions import column_condition
from flatengine.project.search.target import parse_sequence


@pytest.mark.parametrize(
    ("text", "locus"),
    [
        ("Chr1:1,000-2,000", Locus("Chr1", 1000, 2000)),
        (" chr5 : 2000 – 1000 ", Locus("chr5", 1000, 2000)),
        ("1:1..100", Locus("1", 1, 100)),
        ("Chr1\t10\t20", Locus("Chr1", 10, 20)),
        ("Chr1:1.5Mb", Locus("Chr1", 1_500_000, 1_500_000)),
        ("HLA:A:0-5kb", Locus("HLA:A", 1, 5000)),
        ("AT1G01010", None),
    ],
)
def test_loci(text, locus):
    assert parse_locus(text) == locus


def test_sequences():
    assert [parse_sequence(text) for text in ("uga cag aag", "GATA", "SEPT2")] == ["TGACAGAAG", "", ""]


@pytest.mark.parametrize(
    ("values", "text", "kept"),
    [
        ([0.5, 0.95, None], "> 0,9", [0.95]),
        ([0.5, 0.95], "≤0.5", [0.5]),
        ([0.0004, 0.1], "<0,001", [0.0004]),
        ([1e-9, 0.1], "< 1e-5", [1e-9]),
        ([20, 21, 1500], "21", [21]),
        ([20, 21, 1500], "21 - 1,500", [21, 1500]),
        (["tRNA", "miRNA", None], "not trna", ["miRNA", None]),
        (["a.b", "axb"], "a.b", ["a.b"]),
        (["Chr1", "Chr10"], "=Chr1", ["Chr1"]),
        ([True, False], "No", [False]),
    ],
)
def test_conditions(values, text, kept):
    frame = pl.DataFrame({"x": values})
    assert frame.filter(column_condition("x", frame["x"].dtype, text))["x"].to_list() == kept


def test_words_are_no_condition_on_a_number():
    with pytest.raises(FlatError, match="high"):
        column_condition("x", pl.Float32(), "high")
