"""The tracks of a scene, one above the other. A new kind of track is a function that gives a `Track`, called here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from flatengine.annotation.model import exons_of
from flatengine.core.words import counted
from flatengine.figures.browser.arcs import arc_track, are_legible
from flatengine.figures.browser.depth import Bins, depth_track
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.genes import CODON_BASE_WIDTH, gene_track
from flatengine.figures.browser.legend import legend_track
from flatengine.figures.browser.reads import read_track, row_pitch
from flatengine.figures.browser.reference import (
    MIN_BASE_WIDTH,
    frames_track,
    reference_codes,
    ruler_track,
    sequence_track,
    splice_site_track,
)
from flatengine.figures.browser.rows import grouped_rows
from flatengine.figures.browser.scene import Focus, Options, Pile, Scene
from flatengine.figures.browser.track import Track, uprights
from flatengine.figures.browser.variants import variant_track
from flatengine.figures.description import Boxes, Mark
from flatengine.figures.palette import Ink

MAX_ROWS = 500  # of reads in one track, or in one group of it
_ROOMY = 520  # pixels of height, from which on three frames are translated
_ROOM_FOR_GENE_ROW = 110  # pixels of height that earn a row of transcripts; among letters, twice as many
_MIN_SCROLLED = 70  # pixels that must be left for reads if the tracks above them are to stay in place
_NARROW_BAND = 160  # pixels; a wider band behind what is selected is paler, and ends above the reads
_FLANK = 40  # bases beside a junction that are taken for exon


@dataclass(frozen=True, eq=False)
class Picture:
    scene: Scene
    focus: Focus
    options: Options
    frame: Frame
    tracks: Sequence[Track]
    pinned: int  # the first so many stay in place as the others scroll
    legend: Track
    lines: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # each pile's reads, with their rows

    def track(self, name: str) -> Track:
        return next(track for track in self.tracks if track.name == name)


def drawn_junctions(scene: Scene, focus: Focus, options: Options) -> list[pl.DataFrame]:
    """For each pile: its called ones that have enough reads in all piles together, and always the selected one."""
    intron, tables = focus.selected, [pile.junctions for pile in scene.piles]
    is_selected = (pl.col("start") == intron.start) & (pl.col("end") == intron.end) if intron else pl.lit(False)
    is_supported = pl.col("reads").sum().over("start", "end") >= options.min_support
    kept = pl.concat(tables).filter(pl.col("accepted") | is_selected, is_supported)
    own = (table.filter((pl.col("reads") > 0) | is_selected) for table in tables)
    return [table.join(kept, ["start", "end"], "semi", maintain_order="left") for table in own]


def _shortened(frame: Frame, scene: Scene, focus: Focus, options: Options) -> Frame:
    """Not shortened are annotated exons, the ends of junctions, depth of reads, and all that no intron spans."""
    window = scene.windows[0]
    kept, spanning = [(np.array([window.start, window.end]),) * 2], [(np.empty(0, np.int64),) * 2]
    for pile, junctions in zip(scene.piles, drawn_junctions(scene, focus, options), strict=True):
        starts, ends = junctions.select("start", "end").to_numpy().astype(np.int64).T
        bins = Bins.of(pile, window)
        deep = bins.depth.sum(axis=0) > max(0.25 * Bins.of(pile, frame.view).depth.sum(axis=0).max(initial=0), 4)
        kept += [(starts - _FLANK, starts - 1), (ends + 1, ends + _FLANK), (bins.starts[deep], bins.ends[deep])]
        spanning.append((starts, ends))
    if scene.transcripts is not None:
        exons = exons_of(scene.transcripts.select("^(exon_)?(start|end)s?$"))
        kept.append((exons["start"].to_numpy(), exons["end"].to_numpy()))
        spanning.append((scene.transcripts["start"].to_numpy(), scene.transcripts["end"].to_numpy()))
    starts, ends = (np.sort(np.concatenate(side)) for side in zip(*spanning, strict=True))
    after, before = np.append(window.start, ends + 1), np.append(starts - 1, window.end)
    kept.append((after[after <= before], before[after <= before]))
    return frame.shortened(*(np.concatenate(side) for side in zip(*kept, strict=True)))


def _reference_tracks(scene: Scene, frame: Frame, focus: Focus, options: Options, room: int) -> list[Track]:
    """Those that follow the letters."""
    tracks: list[Track | None] = []
    if focus.ends and focus.selected:
        rows = pl.concat(pile.junctions for pile in scene.piles)
        for row in rows.filter(start=focus.selected.start, end=focus.selected.end).head(1).iter_rows(named=True):
            tracks.append(splice_site_track(frame, focus.selected, row["strand"], row["motif"]))
    transcripts = scene.transcripts
    is_coding = transcripts is not None and transcripts.filter(frame.drawn.overlaps)["coding_start"].count()
    is_telling = frame.has_letters and not (is_coding or scene.has_small_rnas or focus.ends) and room >= _ROOMY
    strand = "+" if options.frames == "auto" and is_telling else options.frames
    if strand in ("+", "-") and scene.letters and frame.base_width >= CODON_BASE_WIDTH:
        tracks.append(frames_track(scene, frame, strand))
    if transcripts is not None:
        fitting = int(np.clip(room // (2 * _ROOM_FOR_GENE_ROW if frame.has_letters else _ROOM_FOR_GENE_ROW), 1, 5))
        max_rows = 200 if options.all_transcripts else fitting
        tracks.append(gene_track(scene, transcripts, frame, max_rows, focus.gene))
    if scene.variants is not None:
        tracks.append(variant_track(scene.variants, frame))
    return [*filter(None, tracks)]


def _note(pile: Pile, focus: Focus, options: Options) -> str:
    view = pile.parts[0]
    if view.total_reads is None:
        return "Zoom in to see the reads" * (options.rows != "none")
    where = "around here"
    if focus.ends and (intron := focus.selected):
        pairs = int(pile.junctions.filter(start=intron.start, end=intron.end)["reads"].sum())
        where = "across it" + f" (of {counted(pairs, 'pair')})" * (0 < pairs < view.total_reads)  # as the table counts
    if view.is_thinned:
        return f"{view.shown_reads:,} of the {view.total_reads:,} reads {where} are drawn; depth counts all"
    return f"{counted(view.total_reads, 'read')} {where}" * focus.ends


def _with_focus(track: Track, frame: Frame, focus: Focus) -> Track:
    """A band behind what is selected, and a line on either side of the base by which reads are sorted."""
    behind: list[Mark] = []
    before: list[Mark] = []
    if focus.selected and focus.read_id is None and not focus.ends:
        left, right = frame.sides(focus.selected.start, focus.selected.end)
        is_narrow = right - left < _NARROW_BAND
        if right - left < 0.8 * frame.width and (is_narrow or track.name != "reads"):
            opacity = 0.6 if is_narrow else 0.35
            behind.append(Boxes(left, max(right, left + 2), 0, track.height, Ink.HIGHLIGHT, opacity=opacity))
    if focus.sort_at is not None and track.name in ("depth", "reads") and frame.base_width >= MIN_BASE_WIDTH:
        sides = np.array(frame.sides(focus.sort_at, focus.sort_at))
        before.append(replace(uprights(sides, 0, track.height, Ink.MUTED), opacity=0.5))
    return replace(track, marks=[*behind, *track.marks, *before])


def lay_out(
    scene: Scene,
    frame: Frame,
    focus: Focus,
    options: Options,
    room: int,
    before: Picture | None = None,
    max_rows: int = MAX_ROWS,
) -> Picture:
    """For `room` pixels of height, beyond which the picture scrolls. It follows on from the one `before` in a drag."""
    if scene.cut:
        frame = frame.without(scene.cut)
    elif options.shorten and scene.is_spliced:
        frame = (
            before.frame.moved(frame) if before and before.scene is scene else _shortened(frame, scene, focus, options)
        )
    has_bases = scene.letters and frame.base_width >= MIN_BASE_WIDTH
    reference = reference_codes(scene, frame) if has_bases else (np.empty(0, np.int64), np.empty(0, np.uint8))
    tracks = [ruler_track(scene, frame), *[sequence_track(frame, *reference)] * bool(has_bases)]
    essential = len(tracks)
    tracks += _reference_tracks(scene, frame, focus, options, room)
    shared, lines = len(tracks), {}
    junctions = drawn_junctions(scene, focus, options)
    has_arcs = not focus.ends and are_legible(pl.concat(junctions), frame)
    share = (room - sum(track.height for track in tracks) - 20) // len(scene.piles)  # of the room, for each pile
    for pile, own in zip(scene.piles, junctions, strict=True):
        reads = pile.parts[0].reads
        part = (0.2 if len(reads) else 0.55 if has_arcs else 1.0) * share
        note = _note(pile, focus, options)
        tracks.append(depth_track(scene, pile, frame, int(np.clip(part, 58, 240)), note, options.log_depth))
        if has_arcs:
            tracks.append(arc_track(own, frame, int(np.clip(0.75 * part, 44, 120))))
        if len(reads):
            left = share - sum(track.height for track in tracks[-1 - has_arcs :]) - 24
            rows = max_rows if len(scene.piles) == 1 else max(left // row_pitch(scene, frame, options), 5)
            is_drag = before and np.isclose(before.frame.base_width, frame.base_width)
            earlier = before.lines.get(pile.name) if before and is_drag else None
            # Within an intron there may be none, as reads that only pass through are left out.
            if groups := grouped_rows(reads, scene, frame, focus, options, min(rows, max_rows), earlier):
                tracks.append(read_track(groups, scene, frame, options, reference))
                lines[pile.name] = pl.concat(group.reads for group in groups)
    choices = [shared + 1 + has_arcs] * (len(scene.piles) == 1) + [shared]
    fitting = (count for count in choices if sum(each.height for each in tracks[:count]) <= room - _MIN_SCROLLED)
    legend = legend_track(tracks, frame.width)
    tracks = [track if track.name == "ruler" else _with_focus(track, frame, focus) for track in tracks]
    return Picture(scene, focus, options, frame, tracks, next(fitting, essential), legend, lines)
