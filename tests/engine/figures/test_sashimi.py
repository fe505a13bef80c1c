import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from PIL import Image

import flatengine
from flatengine.exports.report_splicing import splicing_section
from flatengine.figures.browser.track import CHARACTER
from flatengine.figures.description import Points, Texts
from flatengine.figures.sashimi.evidence import Style
from flatengine.figures.sashimi.figure import sashimi_figure
from flatengine.figures.sashimi.frame import event_frame
from flatengine.figures.sashimi.layout import lay_out
from flatengine.genome.locus import Locus
from flatengine.runs.placement.sashimi import event_evidence
from flatengine.verdicts import EVENTS, Verdicts
from flatgui.commands import run_command


def events(run):
    return run.splicing_changes().events.unique("event", keep="first", maintain_order=True)["event_id"]


def test_depth_and_arcs_are_those_of_the_alignments(spliced):
    evidence = event_evidence(spliced, events(spliced)[0])
    for pile in evidence.piles:
        placed = len(spliced.reads(pile.name).drop_nulls("contig"))
        assert pile.depth == pytest.approx(spliced.base_depths(evidence.view, pile.name) * 1e6 / placed, abs=1)
        listed = evidence.junctions.select("start", "end").join(spliced.junctions(pile.name), ["start", "end"], "left")
        assert sorted(pile.reads) == sorted(listed["placed_reads"].fill_null(0))
    controls, (pooled, _) = evidence.piles[:2], event_evidence(spliced, events(spliced)[0], "groups").piles
    assert pooled.reads.tolist() == sum(each.reads for each in controls).tolist()
    weighted = np.average([each.depth for each in controls], 0, [each.placed for each in controls])
    assert pooled.depth == pytest.approx(weighted, rel=1e-4)


@pytest.mark.parametrize(("tracks", "width"), [("samples", 85), ("groups", 85), ("samples", 180)])
def test_every_kind_of_event_has_every_arc_labelled_and_every_sample_a_dot(spliced, tracks, width):
    for event_id in events(spliced):
        evidence = event_evidence(spliced, event_id, tracks)
        figure, dots = sashimi_figure(evidence, Style(width=width)), 0
        for pile, plot in zip(evidence.piles, figure.plots[1:], strict=False):
            labels = [mark for mark in plot.marks if isinstance(mark, Texts) and mark.backed and mark.texts]
            arcs = figure.numbers.filter(track=pile.name).filter(pl.col("form").is_not_null() | (pl.col("reads") > 0))
            assert [each.texts[0] for each in labels] == [f"{reads:,}" for reads in arcs["reads"]]
            assert all(0 < each.x[0] < plot.x.high and 5 < each.y[0] < plot.y.high - 5 for each in labels)
            for one, other in combinations(labels, 2):
                reach = CHARACTER * len(one.texts[0] + other.texts[0]) / 2
                assert abs(one.x[0] - other.x[0]) >= reach or abs(one.y[0] - other.y[0]) >= 11
            dots += sum(len(mark.x) for mark in plot.marks if isinstance(mark, Points))
        texts = {text for plot in figure.plots for mark in plot.marks if isinstance(mark, Texts) for text in mark.texts}
        assert dots == 4 and texts >= set(evidence.design.samples)


@pytest.mark.parametrize("included", ["unspliced", "spliced"])
def test_a_long_intron_leaves_the_exons_their_room(spliced, included):
    evidence = event_evidence(spliced, events(spliced)[0])
    junctions = evidence.junctions.head(1).with_columns(start=1_101, end=101_100, form=pl.lit("excluded"))
    edges = np.arange(1_001, 101_202)
    depth = np.where((edges[:-1] < 1_101) | (edges[:-1] > 101_100), 10.0, 8.0 * (included == "unspliced"))
    long = replace(
        evidence,
        event=evidence.event | {"included": included, "span_start": 1_101, "span_end": 101_100},
        view=Locus(evidence.view.contig, 1_001, 101_200),
        edges=edges,
        junctions=junctions,
        piles=[replace(pile, depth=depth, reads=pile.reads[:1]) for pile in evidence.piles],
    )
    for shorten, share in ((True, 0.25), (False, 0.001)):
        left, right = event_frame(long, junctions, long.transcripts, 50, 650, shorten).sides(1_001, 1_100)
        assert left == pytest.approx(50) and (right - left) / 600 == pytest.approx(share, rel=0.05)
    assert sum(track.height for track in lay_out(long, Style(), 700, 600)) <= 600


def test_the_figure_is_exported_at_its_size(spliced, tmp_path):
    second, path = events(spliced)[1], tmp_path / "event.png"
    assert (
        run_command(["export", str(spliced.folder.parent.parent), "--event", second, "--width", "127", "-o", str(path)])
        == 0
    )
    assert Image.open(path).width == pytest.approx(1500, abs=3)
    numbers = pl.read_csv(path.with_suffix(".numbers.tsv"), separator="\t")
    assert numbers["psi"].drop_nulls().to_list() == spliced.splicing_changes().samples_of(second)["psi"].to_list()
    assert "need a height of" in flatengine.export(spliced, "sashimi", tmp_path / "low.pdf", height=20)


@pytest.mark.parametrize(
    ("what", "options", "words"),
    [
        ("sashimi", {"event": "ACT1"}, "ACT1 is neither the ID nor the gene"),
        ("sashimi", {"transcripts": "NM_1"}, "No transcript NM_1"),
        ("sashimi", {"width": 7.2}, "width is from 80"),
        ("sashimi", {"height": float("nan")}, "height is from"),
        ("sashimi", {"tracks": "each"}, "tracks are one of"),
        ("sashimi", {"sample": "cold1"}, "one sample"),
        ("figures", {"width": 90}, "for the export sashimi"),
    ],
)
def test_a_wrong_choice_is_explained(spliced, tmp_path, what, options, words):
    with pytest.raises(flatengine.FlatError, match=words):
        flatengine.export(spliced, what, tmp_path / "event.svg", **options)
    assert not list(tmp_path.iterdir())


def test_the_report_draws_the_surest_events_that_are_not_rejected(spliced):
    first = spliced.splicing_changes().events.head(4)
    run = spliced.reviewed(Verdicts().edited({EVENTS: first.head(1).select(EVENTS.key, verdict=pl.lit("rejected"))}))
    drawn = re.findall(r"Shaded: \w+:([\d,]+)-", "".join(splicing_section(run)))
    assert drawn == [f"{start:,}" for start in first["start"][1:]]
