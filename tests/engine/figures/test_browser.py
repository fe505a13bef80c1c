"""What the browser draws, against what the reads hold."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread

import flatengine
from flatengine.core.bases import reverse_complement
from flatengine.core.jobs import Workers, finish
from flatengine.figures.browser.figure import browser_figure, numbers_of
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.layout import lay_out
from flatengine.figures.browser.packing import pack_rows
from flatengine.figures.browser.scene import Focus, Options
from flatengine.figures.description import Axis, Boxes, Glyphs, Plot, Texts
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.figures.printing import render
from flatengine.genome.locus import Locus
from flatengine.runs.browsing import Browsing, both_ends
from flatengine.runs.references import annotation_of, genome_of
from flatengine.simulator.pairs import simulate_pairs
from flatengine.simulator.sequences import random_bases
from tests.transcriptomes import Builder, introns_of, lane_of

RNG = np.random.default_rng(4)
LEFT, RIGHT, TWICE = random_bases(600, RNG), random_bases(600, RNG), random_bases(120, RNG)
SITE = "GTCAGTCAAAAAGCTGCAT"  # from 601; its run of As begins at 608
CONTIG = LEFT + SITE + RIGHT + TWICE + random_bases(200, RNG) + TWICE
SITES = {  # what reads have there, and how many
    SITE: 12,
    "GTCTGTCAAAAAGCTGCAT": 6,
    "GTCAGTCAAAAGCTGCAT": 4,
    "GTCAGTCAAAGCTGCAT": 2,
    "GTCAGTCAAAAAGCTTTTGCAT": 1,
}
VIEW, WIDTH = Locus("c", 591, 630), 800


def opened(run, contig):
    with ThreadPoolExecutor(1) as executor:
        genome = finish(genome_of(run, Workers(executor, 1)))
    return Browsing(run, genome, finish(annotation_of(run, genome)), contig)


def picture_of(browsing, view, focus=None, room=600, **options):
    frame, focus, options = Frame.of(view, WIDTH), focus or Focus(), Options(**options)
    return lay_out(browsing.scene(frame, focus, options), frame, focus, options, room)


def matched(folder, reads):
    (folder / "genome.fa").write_text(f">c\n{CONTIG}\n")
    (folder / "reads.fa").write_text("".join(f">r{number}\n{bases}\n" for number, bases in enumerate(reads)))
    files = folder / "genome.fa", folder / "reads.fa"
    return flatengine.match(*files, progress=False, call_variants="no", adapter3=None)


@pytest.fixture(scope="module")
def amplicon(tmp_path_factory):
    sites = [site for site, reads in SITES.items() for _ in range(reads)]
    reads = [LEFT[-60 - 3 * number :] + site + RIGHT[: 140 - 3 * number] for number, site in enumerate(sites)]
    reads = [reverse_complement(read) if number % 3 == 0 else read for number, read in enumerate(reads)]
    return opened(matched(tmp_path_factory.mktemp("amplicon"), [*reads, TWICE]), "c")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    builder, folder = Builder(8), tmp_path_factory.mktemp("study")
    genes = [builder.add(builder.parts([200, 90, 200], [100, 2_000])), builder.add(builder.parts([250, 250], [150]))]
    (folder / "genome.fa").write_text(f">chr1\n{builder.sequence}\n")
    samples = {}
    for seed, (name, own) in enumerate({"both": genes, "first": genes[:1]}.items()):
        lane = lane_of(folder, simulate_pairs(builder.contigs, own, 300, seed), name)
        samples[name] = [lane.reads, lane.mates]
    annotation = builder.write_annotation(folder / "genes.gtf")
    run = flatengine.place(folder / "genome.fa", samples=samples, annotation=annotation, progress=False)
    whole = Locus("chr1", 1, len(builder.sequence))
    return SimpleNamespace(run=run, browsing=opened(run, "chr1"), genes=genes, bases=builder.sequence, whole=whole)


def marks_of(track, kind):
    return [mark for mark in (*track.marks, *track.fixed) if isinstance(mark, kind)]


def texts_of(track):
    return [text for mark in marks_of(track, Texts) for text in mark.texts if text]


def lettered_rows(picture, name):
    """The letters in view, row by row from the top."""
    letters = [
        (float(y), float(x), mark.glyph)
        for mark in marks_of(picture.track(name), Glyphs)
        for x, y in zip(*np.broadcast_arrays(mark.x, mark.y), strict=True)
        if mark.glyph.isalpha() and 0 < x < WIDTH
    ]
    rows = pl.DataFrame(letters, ["y", "x", "letter"], orient="row").sort("y", "x")
    return rows.group_by("y", maintain_order=True).agg(pl.col("letter").str.join())["letter"].to_list()


def test_each_row_spells_its_read_under_the_reference(amplicon):
    picture = picture_of(amplicon, VIEW)
    assert lettered_rows(picture, "sequence") == [CONTIG[590:630]]
    # Inserted bases are a sign between two letters.
    spelt = [site if len(site) <= len(SITE) else SITE for site, reads in SITES.items() for _ in range(reads)]
    assert sorted(lettered_rows(picture, "reads")) == sorted(LEFT[-10:] + site + RIGHT[:11] for site in spelt)
    assert texts_of(picture.track("reads")) == ["3"]
    assert lettered_rows(picture_of(amplicon, VIEW, all_bases=False), "reads") == ["T"] * 6


@pytest.mark.parametrize("log_depth", [False, True])
def test_a_mismatch_has_its_share_of_each_strands_bar(amplicon, log_depth):
    picture = picture_of(amplicon, VIEW, log_depth=log_depth)
    x, track = picture.frame.x(604), picture.track("depth")

    def heights(ink):
        boxes = (
            np.broadcast_arrays(each.left, each.right, each.bottom, each.top)
            for each in marks_of(track, Boxes)
            if each.ink is ink
        )
        return np.concatenate([(bottom - top)[(left < x) & (x < right)] for left, right, bottom, top in boxes])

    plus, minus = heights(Ink.GREY)
    assert heights(BASE_INKS["T"]) / [plus, minus] == pytest.approx([4 / 16, 2 / 9])
    assert plus / -minus == pytest.approx(np.log(17) / np.log(10) if log_depth else 16 / 9)
    assert "T: 6, 24% (4 +, 2 −)" in track.probe(x, 30).text
    assert numbers_of(picture).filter(start=604)["plus", "minus", "mismatch_T"].row(0) == (16, 9, 6)


def test_reads_are_sorted_and_grouped_by_what_they_have(amplicon):
    rows = lettered_rows(picture_of(amplicon, VIEW, Focus(sort_at=604)), "reads")
    assert "".join(row[13] for row in rows) == "T" * 6 + "A" * 19
    grouped = picture_of(amplicon, VIEW, Focus(sort_at=608), group="base").track("reads")
    assert [text for text in texts_of(grouped) if "drawn" in text] == [
        "Deletion of 1 at 608: 4 reads drawn",
        "Deletion of 2 at 608: 2 reads drawn",
        "As the reference at 608: 19 reads drawn",
    ]
    assert "Minus strand: 9 reads drawn" in texts_of(picture_of(amplicon, VIEW, group="strand").track("reads"))


def test_a_read_that_ends_out_of_view_still_shows_its_strand(amplicon):
    arrows = [mark for mark in picture_of(amplicon, VIEW).track("reads").fixed if isinstance(mark, Glyphs)]
    assert {mark.glyph: len(mark.y) for mark in arrows} == {"›": 16, "‹": 9}


def test_a_read_that_fits_elsewhere_as_well_is_hollow(amplicon):
    for view, hollow in ((Locus("c", 1_220, 1_339), True), (VIEW, False)):
        boxes = marks_of(picture_of(amplicon, view).track("reads"), Boxes)
        assert any(each.hollow and np.size(each.left) for each in boxes) == hollow


def test_the_selected_small_rna_is_found_among_its_like(tmp_path):
    rna = LEFT[100:124]
    other = rna[:12] + ("A" if rna[12] != "A" else "C") + rna[13:]
    run = matched(tmp_path, [rna] * 5 + [other] * 3)
    focus = Focus(selected=Locus("c", 101, 124), read_id=run.hits().filter(read="r7")["read_id"].item())
    lines = picture_of(opened(run, "c"), Locus("c", 80, 140), focus).lines[""]
    assert lines.sort("line")["count", "selected"].rows() == [(3, True), (5, False)]


@pytest.mark.parametrize("start", range(995, 1_005))
def test_no_number_of_the_ruler_is_cut(amplicon, start):
    ruler = picture_of(amplicon, Locus("c", start, start + 199)).track("ruler")
    (numbers,) = marks_of(ruler, Texts)
    plot = Plot(Axis("", 0, WIDTH), Axis("", 0, ruler.height), [])
    x = np.asarray(numbers.x)[plot.legible(numbers, np.ones(2), (7, 10), (0, WIDTH))]
    assert len(x) > 3 and x.min() > 14 and x.max() < WIDTH - 14


def test_each_samples_arcs_bear_its_reads(study):
    picture = picture_of(study.browsing, study.whole, tracks="samples")
    arcs = [track for track in picture.tracks if track.name == "junctions"]
    for name, track in zip(study.run.sample_names, arcs, strict=True):
        reads = study.run.junctions(name)["placed_reads"]
        assert sorted(map(int, texts_of(track))) == sorted(reads.filter(reads > 0))
    assert [len(texts_of(track)) for track in arcs] == [3, 2]
    lacking = Focus(selected=Locus(*introns_of(study.genes[1])[0]))
    assert "0" in texts_of(picture_of(study.browsing, study.whole, lacking, sample="first").track("junctions"))


def test_both_ends_show_the_motif_and_only_the_reads_across(study):
    intron = Locus(*introns_of(study.genes[0])[1])
    picture = picture_of(study.browsing, both_ends(intron, WIDTH), Focus(selected=intron, ends=True))
    (letters,), bases = lettered_rows(picture, "sequence"), study.bases
    assert bases[intron.start - 11 : intron.start + 13] + bases[intron.end - 14 : intron.end + 10] in letters
    assert {"donor GT →", "→ acceptor AG", "2,000 bases"} == set(texts_of(picture.track("splice sites")))
    reads = picture.lines[next(iter(picture.lines))]
    across = study.run.junctions().filter(start=intron.start)["placed_reads"].item()
    assert f"{len(reads)} of the {across} reads across it are drawn; depth counts all" in texts_of(
        picture.track("depth")
    )
    assert (reads["start"] < intron.start).all() and (reads["end"] > intron.end).all()
    overhangs = reads.sort("line").select(pl.min_horizontal(intron.start - pl.col("start"), pl.col("end") - intron.end))
    assert overhangs.to_series().is_sorted(descending=True)


def test_the_inside_of_an_intron_has_no_reads(study):
    _, start, _ = introns_of(study.genes[0])[1]
    assert not picture_of(study.browsing, Locus("chr1", start + 900, start + 950)).lines


def test_shortened_introns_keep_positions_in_order_and_exons_whole(study):
    frame = picture_of(study.browsing, study.whole, shorten=True).frame
    positions = np.arange(1, study.whole.end + 1)
    assert (np.diff(frame.x(positions)) > 0).all() and frame.positions(frame.x(positions)) == pytest.approx(positions)
    assert all(frame.is_whole(np.arange(start, end + 1)).all() for gene in study.genes for start, end in gene.exons)
    _, start, end = introns_of(study.genes[0])[1]
    assert np.ptp(frame.x([start, end])) < 400 * frame.base_width


def test_a_view_is_printed_with_its_words(study):
    frame, focus, options = Frame.of(study.whole, WIDTH), Focus(), Options(tracks="samples", rows="none")
    printed = render(browser_figure(study.browsing.scene(frame, focus, options), frame, focus, options), "svg").decode()
    assert all(words in printed for words in ("both: depth up to", "first: depth up to", study.genes[0].name))


def test_a_mismatch_narrower_than_a_pixel_shows_on_paper(amplicon):
    frame, focus, options = Frame.of(Locus("c", 1, len(CONTIG)), 200), Focus(), Options()
    figure = browser_figure(amplicon.scene(frame, focus, options), frame, focus, options)
    pixels = imread(io.BytesIO(render(replace(figure, plots=figure.plots[-2:-1]), "png")))  # the reads alone
    assert (pixels[..., 0] - pixels[..., 2] > 0.25).any()  # T's orange, on grey


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_packed_as_by_trying_each(seed):
    rng = np.random.default_rng(seed)
    lefts = rng.integers(5_000, size=80) + 0.5
    rights, rows, expected = lefts + rng.integers(900, size=80), [[] for _ in range(6)], []
    for left, right in zip(lefts, rights, strict=True):
        free = (n for n, row in enumerate(rows) if all(right < first or last < left for first, last in row))
        expected.append(number := next(free, -1))
        if number >= 0:
            rows[number].append((left, right))
    assert pack_rows(lefts, rights, 0, 6_000, 6).tolist() == expected
