"""Depth of reads by strand, with the reads that differ from the reference in the colour of their base."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from flatengine.core.arrays import FloatArray, IntArray
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.reference import base_line
from flatengine.figures.browser.scene import Pile, Scene
from flatengine.figures.browser.track import LINE, Pointed, Track, words
from flatengine.figures.description import Boxes, Line, Mark
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.genome.locus import Locus
from flatengine.tracks.view import ALLELES, SIZE_CLASSES

SIZE_INKS = (Ink.RED, Ink.GREEN, Ink.BLUE, Ink.GREY)  # the hues of the UEA sRNA Workbench
ALLELE_INKS = BASE_INKS | {"deletion": Ink.MUTED, "insertion": Ink.PURPLE}
# Where bases have no room for letters, an allele is coloured from this share of the reads on, which is IGV's.
_MIN_SHARE = 0.2
_MIN_READS = 2
_BAR_WIDTH = 4  # pixels, from which on each base has a bar of its own
_MIN_CLICKED_WIDTH = 0.05  # pixels for a base; further out nobody can mean one base
_REACH = 4  # pixels
_DELETION = ALLELES.index("deletion")


@dataclass(frozen=True, eq=False)
class Bins:
    """A pile's parts end to end, as `RegionView` has them."""

    starts: IntArray
    ends: IntArray
    size_depth: FloatArray
    alleles: FloatArray | None

    @classmethod
    def of(cls, pile: Pile, locus: Locus) -> "Bins":
        starts = np.concatenate([part.edges[:-1] for part in pile.parts])
        ends = np.concatenate([part.edges[1:] - 1 for part in pile.parts])
        kept = slice(ends.searchsorted(locus.start), starts.searchsorted(locus.end, "right"))
        size_depth = np.concatenate([part.size_depth for part in pile.parts], axis=2)[..., kept]
        counted = [part.alleles for part in pile.parts if part.alleles is not None]
        alleles = np.concatenate(counted, axis=2)[..., kept] if len(counted) == len(pile.parts) else None
        return cls(starts[kept], ends[kept], size_depth, alleles)

    @cached_property
    def depth(self) -> FloatArray:
        return self.size_depth.sum(axis=1)

    def numbers(self, by_size: bool) -> pl.DataFrame:
        columns = {"start": self.starts, "end": self.ends, "plus": self.depth[0], "minus": self.depth[1]}
        if by_size:
            columns |= dict(zip(SIZE_CLASSES, self.size_depth.sum(axis=0), strict=True))
        if self.alleles is not None:
            names = [f"mismatch_{each}" if each in BASE_INKS else each for each in ALLELES]
            columns |= dict(zip(names, self.alleles.sum(axis=0), strict=True))
        return pl.DataFrame(columns).with_columns(pl.col(pl.Float64).round(3))


def depth_track(scene: Scene, pile: Pile, frame: Frame, height: int, note: str, log: bool) -> Track:
    """The minus strand hangs below the plus strand; in RNA-seq, where the arcs hang, it lies on top of it.

    On a `log` scale the parts of a bar keep their true shares of it."""
    bins = Bins.of(pile, frame.drawn)
    lefts, rights = frame.sides(bins.starts, bins.ends)
    seen = (rights > 0) & (lefts < frame.width)
    reached = bins.depth + (0 if bins.alleles is None else bins.alleles[:, _DELETION])
    if scene.is_spliced:
        reached = np.stack([reached.sum(axis=0), 0 * reached[1]])
    shrink = np.log1p(reached.clip(1e-9)) / reached.clip(1e-9) if log else np.ones_like(reached)
    peaks, tallest = (each[:, seen].max(axis=1, initial=0) for each in (reached, reached * shrink))
    reach = np.maximum(tallest, [2, 0] if scene.is_spliced else max(0.3 * tallest.max(), 1))
    unit = (height - LINE - 4) / reach.sum()
    base = round(LINE + 2 + unit * reach[0])

    def y(amounts: FloatArray, strand: int, own: IntArray | slice = slice(None)) -> FloatArray:
        return (base + (2 * strand - 1) * unit * amounts * shrink[strand, own]).clip(LINE, height)

    by_size = scene.has_small_rnas and not frame.has_letters  # among letters, colours are kept for the bases
    layers: list[tuple[FloatArray, int, Ink, str]] = []  # from back to front
    if scene.is_spliced:
        layers = [(bins.depth.sum(axis=0), 0, Ink.SILVER, "Depth (−)"), (bins.depth[0], 0, Ink.GREY, "Depth (+)")]
    for strand in () if scene.is_spliced else (0, 1):
        if by_size:
            stacked = zip(bins.size_depth[strand].cumsum(axis=0), SIZE_INKS, SIZE_CLASSES, strict=True)
            present = bins.size_depth[strand][:, seen].any(axis=1)
            layers += [(top, strand, ink, name * int(present[n])) for n, (top, ink, name) in enumerate(stacked)][::-1]
        else:
            layers.append((bins.depth[strand], strand, Ink.GREY, ""))
    marks = [
        depth_area(lefts, rights, y(top, strand), base, ink, name) for top, strand, ink, name in layers if top.any()
    ]
    if bins.alleles is not None and not by_size:
        for strand, counts in enumerate(_shown_alleles(bins, bins.alleles, frame, scene.is_spliced)):
            depth = bins.depth.sum(axis=0) if scene.is_spliced else bins.depth[strand]
            bottoms = np.vstack([counts[:_DELETION].cumsum(axis=0) - counts[:_DELETION], depth, 0 * depth])
            for number, allele in enumerate(ALLELES):
                own = np.flatnonzero(counts[number])
                below = bottoms[number, own]
                ends = y(below, strand, own), y(below + counts[number, own], strand, own)
                label = allele.capitalize() * bool(seen[own].any())
                marks.append(Boxes(*_allele_sides(lefts[own], rights[own], allele), *ends, ALLELE_INKS[allele], label))
    marks.append(base_line(scene, frame, base))
    scale = _amount(peaks[0]) if scene.is_spliced else f"{_amount(peaks[0])} (+) and {_amount(peaks[1])} (−)"
    title = f"{'mean ' * (pile.parts[0].bin_width > 1)}depth up to {scale}{', on a log scale' * log}"
    title = title if peaks.any() else "no reads here"
    heading = [
        words(0, 8, f"{pile.name}: {title}" if pile.name else title.capitalize(), ink=Ink.TEXT),
        words(frame.width, 8, note, "left"),
    ]

    def probe(x: float, _: float) -> Pointed | None:
        if frame.base_width < _MIN_CLICKED_WIDTH:
            return _peak_near(x, scene, frame, bins)
        number = int(rights.searchsorted(x))
        if number == len(rights) or lefts[number] > x:
            return None
        row = {"position": frame.base_at(x), "samples": pile.samples}
        return Pointed("base", _description(scene, frame.contig, bins, number), row)

    return Track("depth", height, marks, heading, probe)


def _peak_near(x: float, scene: Scene, frame: Frame, bins: Bins) -> Pointed | None:
    """From far out a peak is one pixel wide, so the deepest bin within reach is the one that is meant."""
    low, high = frame.positions([x - _REACH, x + _REACH])
    near = np.flatnonzero((bins.ends >= low) & (bins.starts <= high))
    if not len(near):
        return None
    number = int(near[bins.size_depth[..., near].sum(axis=(0, 1)).argmax()])
    row = {"locus": Locus(frame.contig, int(bins.starts[number]), int(bins.ends[number]))}
    return Pointed("peak", f"{_description(scene, frame.contig, bins, number)}\nClick to zoom in here.", row)


def depth_area(lefts: FloatArray, rights: FloatArray, tops: FloatArray, base: int, ink: Ink, label: str) -> Mark:
    """Where bins are too many to tell apart, the deepest of them is drawn."""
    if np.median(rights - lefts) >= _BAR_WIDTH:
        return Boxes(lefts + (rights - lefts >= 2 * _BAR_WIDTH), rights, base, tops, ink, label)
    firsts = np.flatnonzero(np.diff(np.floor(lefts), prepend=-np.inf))
    heights = (np.minimum if tops.min() < base else np.maximum).reduceat(tops, firsts)
    outline = np.repeat(np.append(lefts[firsts], rights[-1]), 2)
    return Line(outline, np.concatenate([[base], np.repeat(heights, 2), [base]]), ink, label, filled=True)


def _shown_alleles(bins: Bins, alleles: FloatArray, frame: Frame, pooled: bool) -> FloatArray:
    """[strand, allele, base], or with both strands as one."""
    both = alleles.sum(axis=0)
    common = (both >= _MIN_SHARE * (bins.depth.sum(axis=0) + both[_DELETION])) & (both >= _MIN_READS)
    return (both[None] if pooled else alleles) * (common | frame.has_letters & frame.is_whole(bins.starts))


def _allele_sides(lefts: FloatArray, rights: FloatArray, allele: str) -> tuple[FloatArray, FloatArray]:
    if allele == "insertion":
        return lefts - 1, lefts + 1 + (rights - lefts >= _BAR_WIDTH)
    return lefts + (rights - lefts >= 2 * _BAR_WIDTH), np.maximum(rights, lefts + 1.5)


def _amount(reads: float) -> str:
    """A read with several loci is shared among them, so depth need not be whole."""
    return f"{reads:,.0f}" if reads >= 9.95 else f"{reads:.2g}" if reads >= 0.01 else "0"


def _description(scene: Scene, contig: str, bins: Bins, number: int) -> str:
    locus, depth = Locus(contig, int(bins.starts[number]), int(bins.ends[number])), bins.depth[:, number]
    counts = {"Depth" if locus.start == locus.end else "Mean depth": depth}
    if scene.has_small_rnas:
        counts |= dict(zip(SIZE_CLASSES, bins.size_depth[..., number].T, strict=True))
    total = depth.sum()
    if bins.alleles is not None:
        alleles = bins.alleles[..., number]
        counts[f"{scene.letters_in(locus)[1]} (reference)".strip()] = depth - alleles[:, :_DELETION].sum(axis=1)
        counts |= dict(zip((*ALLELES[:_DELETION], "Deletion", "Insertion before it"), alleles.T, strict=True))
        total += alleles[:, _DELETION].sum()
    lines = [f"{contig}:{locus.start:,}" if locus.start == locus.end else str(locus)]
    for place, (name, (plus, minus)) in enumerate(counts.items()):
        if not place or plus + minus >= 0.01:
            share = f", {(plus + minus) / total:.0%}" if place else ""
            lines.append(f"{name}: {_amount(plus + minus)}{share} ({_amount(plus)} +, {_amount(minus)} −)")
    return "\n".join(lines)
