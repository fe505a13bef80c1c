"""The tracks of the contig itself: the ruler, the letters, and their translation in three frames."""

import numpy as np
from numpy.typing import NDArray

from flatengine.annotation.proteins.genetic_codes import STOP, translate
from flatengine.core.arrays import ByteArray, IntArray, expand_ranges
from flatengine.core.bases import encode, reverse_complement
from flatengine.core.words import counted
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.scene import Scene
from flatengine.figures.browser.track import CHARACTER, LINE, Pointed, Track, rules, uprights
from flatengine.figures.description import Boxes, Glyphs, Mark, Texts
from flatengine.figures.palette import BASE_INKS, Ink
from flatengine.figures.scales import round_step
from flatengine.genome.locus import Locus

BASES = "ACGTN"
MIN_BASE_WIDTH = 1.0  # pixels, below which the reference is not drawn
_BAR = 9  # pixels for the bar that stands for the whole contig
_RULER = 29


def base_line(scene: Scene, frame: Frame, y: int) -> Boxes:
    """Along the contig, and broken where a stretch is left out."""
    starts, ends = zip(*((window.start, window.end) for window in scene.windows), strict=True)
    return rules(*frame.sides(starts, ends), y, Ink.MUTED, opacity=0.6)


def ruler_track(scene: Scene, frame: Frame) -> Track:
    """Above it a bar shows where the view lies on the contig."""
    contig_length = scene.contig_length
    spacing = CHARACTER * len(f"{frame.high:,.0f}") + 34
    step = max(round_step(spacing / frame.base_width, 1), 1)
    grid = frame.positions(np.arange(-frame.width, 2 * frame.width, spacing / 3))
    ticks: list[float] = []
    for position in np.unique((grid / step).round().clip(1, contig_length // step) * step):
        x = frame.x(position)
        if frame.is_whole(position) and (not ticks or x - frame.x(ticks[-1]) > 0.9 * spacing):
            ticks.append(position)
    across = frame.x(ticks)
    uncut = 2 * np.minimum(abs(across), abs(frame.width - across)), np.inf  # half a number would read as another
    marks: list[Mark] = [
        uprights(across, _RULER - 5, _RULER - 1, Ink.MUTED),
        base_line(scene, frame, _RULER - 1),
        Texts(across, _RULER - 12, [f"{tick:,.0f}" for tick in ticks], Ink.MUTED, room=uncut),
    ]
    left, right = (np.array([frame.low, frame.high]) - 0.5) * frame.width / contig_length
    middle, half = np.clip((left + right) / 2, 2, frame.width - 2), max((right - left) / 2, 2)
    bar = [Boxes(0, frame.width, 2, 6, Ink.FAINT), Boxes(middle - half, middle + half, 1, 7, Ink.BLUE, opacity=0.7)]

    def probe(x: float, y: float) -> Pointed | None:
        if y > _BAR:
            return None
        text = f"The whole of {frame.contig}, {counted(contig_length, 'base')}. Click to go there."
        return Pointed("contig", text, {"position": x / frame.width * contig_length + 0.5})

    return Track("ruler", _RULER, marks, bar, probe)


def reference_codes(scene: Scene, frame: Frame) -> tuple[IntArray, ByteArray]:
    """The positions and codes of the bases that are drawn at their full width."""
    starts, ends = frame.whole_stretches(frame.drawn.widened(0, scene.contig_length))
    parts = [
        scene.letters_in(Locus(frame.contig, *span))[1] for span in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    return expand_ranges(starts, np.array([*map(len, parts)], np.int64)), encode("".join(parts))


def sequence_track(frame: Frame, positions: IntArray, codes: ByteArray) -> Track:
    """Letters, or stripes of their colours where they have no room."""
    marks: list[Mark] = []
    for code, base in enumerate(BASES):
        own = positions[codes == code]
        if frame.has_letters:
            marks.append(Glyphs(frame.x(own), LINE / 2 + 2, base, BASE_INKS[base], bold=True))
        else:
            marks.append(Boxes(*frame.sides(own, own), 5, LINE - 1, BASE_INKS[base], base, opacity=0.85))

    def probe(x: float, y: float) -> Pointed | None:
        position = frame.base_at(x)
        found = codes[positions == position]
        text = f"{frame.contig}:{position:,}  {''.join(BASES[code] for code in found)}"
        return Pointed("base", text, {"position": position, "samples": ()}) if len(found) else None

    return Track("sequence", LINE + 3, marks, probe=probe)


def homopolymer_at(scene: Scene, contig: str, position: int) -> Locus:
    """The run of one base in which a position lies."""
    first, letters = scene.letters_in(Locus(contig, position, position).widened(200))
    before, after = letters[: position - first], letters[position - first :]
    if not after:
        return Locus(contig, position, position)
    return Locus(contig, first + len(before.rstrip(after[0])), first + len(letters) - len(after.lstrip(after[0])) - 1)


def codon_marks(
    frame: Frame, starts: IntArray, ends: IntArray, numbers: IntArray, residues: NDArray[np.str_], y: float
) -> list[Mark]:
    """Codons, or what an intron leaves of them, in alternating shades. As in IGV, M is green and a stop red."""
    kept = frame.is_whole(starts) & frame.is_whole(ends)
    (left, right), numbers, residues = frame.sides(starts[kept], ends[kept]), numbers[kept], residues[kept]
    plain = (residues != "M") & (residues != STOP)
    shades = (
        (plain & (numbers % 2 == 0), Ink.GREY, 0.4),
        (plain & (numbers % 2 == 1), Ink.GREY, 0.75),
        (residues == "M", Ink.GREEN, 0.6),
        (residues == STOP, Ink.RED, 0.8),
    )
    marks: list[Mark] = [Boxes(left, right, y - 6, y + 6, Ink.PAPER)]
    marks += [Boxes(left[own], right[own], y - 6, y + 6, ink, opacity=opacity) for own, ink, opacity in shades]
    wide = right - left >= max(9, 1.5 * frame.base_width)
    middles = (left + right) / 2
    return marks + [Glyphs(middles[wide & (residues == each)], y, each, Ink.TEXT) for each in np.unique(residues[wide])]


def frames_track(scene: Scene, frame: Frame, strand: str) -> Track:
    """Each frame keeps its row along the whole contig."""
    marks: list[Mark] = []
    for start, end in zip(*frame.whole_stretches(frame.drawn), strict=True):
        for row in range(3):
            first, letters = scene.letters_in(Locus(frame.contig, int(start + (row + 1 - start) % 3), int(end)))
            letters = letters[: len(letters) // 3 * 3]
            protein = translate(letters) if strand == "+" else translate(reverse_complement(letters))[::-1]
            starts = first + 3 * np.arange(len(protein))
            marks += codon_marks(frame, starts, starts + 2, starts // 3, np.array([*protein], "U1"), 7 + 13 * row)
    text = f"The {'plus' if strand == '+' else 'minus'} strand in three frames, by the standard genetic code"
    return Track("translation", 41, marks, probe=lambda x, y: Pointed("gene", text, {}))


def splice_site_track(frame: Frame, intron: Locus, strand: str, motif: str) -> Track:
    """Names the two ends of an intron, under their letters. `motif` is along the transcript, as GT-AG."""
    donor, _, acceptor = motif.partition("-")
    names = [f"donor {donor} →", f"→ acceptor {acceptor}"]
    if strand == "-":
        names = [f"acceptor {acceptor} ←", f"← donor {donor}"]
    starts = np.array([intron.start, intron.end - 1])
    left, right = frame.sides(starts, starts + 1)
    length = counted(intron.end - intron.start + 1, "base") + ", minus strand" * (strand == "-")
    marks: list[Mark] = [
        Boxes(left, right, 0, 3, Ink.ORANGE),
        Texts([right[0] + 3], 11, names[:1], anchor="left", bold=True),
        Texts([left[1] - 3], 11, names[1:], anchor="right", bold=True),
        Texts([(right[0] + left[1]) / 2], 11, [length], Ink.MUTED, room=(left[1] - right[0], np.inf)),
    ]
    return Track("splice sites", LINE + 5, marks)
