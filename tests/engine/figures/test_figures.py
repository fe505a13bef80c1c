from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image

from flatengine.core.errors import FileError
from flatengine.figures.alignment import Alignment
from flatengine.figures.files import figure_svg, save_figure
from flatengine.figures.junction_summary import overlap_figure, overlap_region, summary_figure
from flatengine.figures.match_yield import threshold_figure, yield_figure
from flatengine.figures.signals import NamedModel, fit_figure, histogram_figure
from flatengine.figures.small_rna import first_base_figure
from flatengine.matcher.summary import Fate, Library
from flatengine.signals.model import DEFAULT_MODEL

# Read 1 has two loci; read 2's best hit is not exact, but its other one is.
HITS = pl.LazyFrame(
    {
        "read_id": [0, 1, 1, 2, 2, 3],
        "count": [5, 1, 1, 1, 1, 2],
        "exact": [True, False, False, False, True, False],
        "e_value": [1e-6, 1e-3, 1e-3, 1e-6, 1e-5, 0.5],
        "corrected": ["T" * 21, "T" * 21, "T" * 21, "A" * 24, "A" * 25, "C" * 20 + "T"],
    }
).with_columns(library=pl.lit("$a$ <b>x</b>"), start=1, end=21, chosen_call=pl.lit(None, pl.String))
SUMMARY = SimpleNamespace(
    libraries=[
        Library("$a$ <b>x</b>", 0, {Fate.EXACT: 6, Fate.NON_EXACT: 3, Fate.REPETITIVE: 4, Fate.UNMATCHED: 7}, {})
    ],
    e_values=(1e-4, 1e-2, 1.0),
    chance_reads=(0.0, 0.0, 0.9),
)


def junctions(*spans, **columns):
    frame = pl.DataFrame(spans, {"start": pl.Int64, "end": pl.Int64}, orient="row")
    return frame.with_columns(contig=pl.lit("1"), **{name: pl.Series(values) for name, values in columns.items()})


def test_reads_are_counted_once_however_many_loci_they_have():
    assert yield_figure(SUMMARY, HITS).numbers.row(0)[1:] == (20, 4, 6, 3, 7)
    assert threshold_figure(SUMMARY, HITS).numbers.rows() == [
        (1e-4, 6, 0, 0, 0),
        (1e-2, 6, 1, 0, 0),
        (1, 6, 3, 0.9, 10),
    ]
    lengths = first_base_figure(HITS).numbers
    assert lengths.select("length", "reads, 5′ U", "sequences, 5′ U", "reads, 5′ C").rows() == [
        (21, 6, 1, 2),
        (24, 0, 0, 0),
    ]


def test_a_run_without_hits_still_has_figures():
    assert first_base_figure(HITS.clear()) is None
    assert "Yield per library" in figure_svg(yield_figure(SUMMARY, HITS.clear()))
    assert threshold_figure(SUMMARY, HITS.clear()).numbers["exact matches"].sum() == 0
    assert summary_figure(junctions(motif=[], **{"class": []})).numbers["junctions"].to_list() == [0] * 4


def test_fitted_curves_hold_as_many_flows_as_were_observed():
    nucleotide = replace(DEFAULT_MODEL.nucleotides[0], observed=(0,) * 100 + (1000,))
    model = NamedModel("m", replace(DEFAULT_MODEL, nucleotides=(nucleotide,) * 4, length_shares=((0.0, 0.8, 0.2),) * 4))
    numbers = histogram_figure(model).numbers
    assert numbers["A flows"].sum() == 1000 and numbers["A fitted, length 2"].sum() == pytest.approx(200, rel=0.01)
    fit = fit_figure(model, NamedModel("other", DEFAULT_MODEL)).numbers
    assert fit["T mean"][2] == pytest.approx(2, abs=0.01) and fit["T miscalled (%)"][1:].is_sorted()


def test_the_overlap_follows_the_tolerance():
    ours, theirs, annotated = junctions((10, 90), (200, 300)), junctions((13, 90), (500, 600)), junctions((10, 90))
    exact, loose = (dict(overlap_figure(ours, theirs, "X", annotated, t).numbers[:, :2].rows()) for t in (0, 3))
    assert (exact["FlatGUI + Annotation"], exact["X only"], exact["FlatGUI + X + Annotation"]) == (1, 2, 0)
    assert (loose["FlatGUI + Annotation"], loose["X only"], loose["FlatGUI + X + Annotation"]) == (0, 1, 1)


@pytest.mark.parametrize("present", [(True, True, True), (True, False, True), (True, True, False)])
def test_each_count_of_the_overlap_stands_in_its_own_part(present):
    lists = [junctions((10, 90)) if there else None for there in present]
    figure = overlap_figure(lists[0], lists[1], "X", lists[2], 0)
    counts = figure.plots[0].marks[-1]
    for x, y, words in zip(counts.x, counts.y, figure.numbers["found in"], strict=True):
        assert overlap_region(x, y, present) == tuple(name in words for name in ("FlatGUI", "X", "Annotation"))


def test_the_genome_line_reads_in_the_direction_of_the_read(make_genome):
    genome = make_genome({"c": "GGA" + "AACCG" + "TTTCACACACACAC"})
    flowgram = SimpleNamespace(aligned_called="CGGGTTA", aligned_matched="CGG-TT ", aligned_flows=np.arange(7))
    lines = Alignment.of(flowgram, {"contig": "c", "start": 4, "end": 8, "strand": "-"}, genome).lines
    assert lines["Genome"] == "gtgtgaaa" + "CGG-TT" + "tcc".ljust(9)
    assert len({len(line) for line in lines.values()}) == 1


def test_files_are_what_their_names_say_and_come_with_their_numbers(tmp_path):
    figure = yield_figure(SUMMARY, HITS)
    for name in ("a.svg", "a.PDF", "a.png"):
        save_figure(figure, tmp_path / name)
    assert "$a$ <b>x</b>" in [element.text for element in ElementTree.parse(tmp_path / "a.svg").iter()]
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "a.png") as picture:
        assert round(picture.info["dpi"][0]) == 300 and picture.getpixel((0, picture.height - 1))[:3] == (255,) * 3
    assert pl.read_csv(tmp_path / "a.numbers.tsv", separator="\t").equals(figure.numbers)
    with pytest.raises(FileError, match=r"must end in \.svg"):
        save_figure(figure, tmp_path / "b.jpg")
    assert len(list(tmp_path.iterdir())) == 4
