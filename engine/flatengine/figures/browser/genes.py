"""Transcripts: thick where they code, with arrows along their introns, and their proteins where there is room."""

from typing import Any

import numpy as np
import polars as pl

from flatengine.annotation.model import exons_of, introns_of
from flatengine.annotation.proteins.gene_models import GeneModel
from flatengine.core.arrays import expand_ranges
from flatengine.core.words import counted
from flatengine.figures.browser.frame import Frame
from flatengine.figures.browser.packing import pack_rows
from flatengine.figures.browser.reference import codon_marks
from flatengine.figures.browser.scene import Scene
from flatengine.figures.browser.track import CHARACTER, LINE, Pointed, Track, rules, words
from flatengine.figures.description import Boxes, Glyphs, Mark, Texts
from flatengine.figures.palette import Ink
from flatengine.genome.locus import Locus

CODON_BASE_WIDTH = 2.0  # pixels for a base, from which on codons are drawn
_PITCH = 27
_MAX_TRANSCRIPTS = 1_500
_MAX_NAMED = 150  # transcripts in view; more are drawn in one row, without names
_ARROW_SPACING = 36


def gene_track(scene: Scene, transcripts: pl.DataFrame, frame: Frame, max_rows: int, first_gene: str) -> Track | None:
    """When rows run out, every gene should still show one transcript."""
    view, is_wanted = frame.view, pl.any_horizontal(pl.col("gene", "gene_name") == first_gene).fill_null(False)
    models = transcripts.filter(frame.drawn.overlaps)
    if len(models.filter(view.overlaps)) > _MAX_NAMED:
        genes = models.unique("gene", keep="first", maintain_order=True)
        if len(genes.filter(view.overlaps)) > _MAX_NAMED:
            return _crowded_track(genes, frame)
    ranked = models.sort(~is_wanted, pl.col("coding_start").is_null(), maintain_order=True)
    models = ranked.sort(~view.overlaps, ~pl.col("gene").is_first_distinct(), maintain_order=True)
    models = _with_names(models.head(_MAX_TRANSCRIPTS))
    lefts, rights = frame.sides(models["start"], models["end"])
    half = CHARACTER * models["name"].str.len_chars().to_numpy() / 2 + 6
    middles = (lefts.clip(0, frame.width) + rights.clip(0, frame.width)) / 2
    seen = (rights > 0) & (lefts < frame.width)
    middles = np.where(seen, np.minimum(np.maximum(middles, half), frame.width - half), (lefts + rights) / 2)
    spans = np.minimum(lefts - 4, middles - half), np.maximum(rights + 4, middles + half)
    rows = pack_rows(*spans, -frame.width, 2 * frame.width, max_rows)
    models = models.with_columns(line=rows, middle=middles, y=rows * _PITCH + 9).filter(pl.col("line") >= 0)
    marks = transcript_marks(models, frame)
    if frame.base_width >= CODON_BASE_WIDTH and scene.letters:
        for transcript in models.drop_nulls("coding_start").iter_rows(named=True):
            marks += [mark for model in scene.models(transcript)[:1] for mark in _codons(model, frame, transcript["y"])]
    marks.append(Texts(models["middle"], models["y"] + 13, models["name"].to_list()))
    height = _PITCH * int(rows[seen].max(initial=0) + 1) + 3
    hidden = len(transcripts.filter(view.overlaps)) - len(models.filter(view.overlaps))
    note = counted(hidden, "more transcript") if hidden else "" if seen.any() else "No annotated feature here"

    def probe(x: float, y: float) -> Pointed | None:
        if hidden and y > height - LINE and x > frame.width - CHARACTER * len(note):
            return Pointed("transcripts", "Click to show all transcripts", {})
        left, right = frame.base_at(x - 3), frame.base_at(x + 3)
        found = models.filter(Locus(frame.contig, left, right).overlaps, line=int(y // _PITCH))
        return next((Pointed("gene", _description(row), row) for row in found.iter_rows(named=True)), None)

    return Track("genes", height, marks, [words(frame.width, height - 8, note, "left")], probe)


def _crowded_track(genes: pl.DataFrame, frame: Frame) -> Track:
    note = words(frame.width, 22, f"{counted(len(genes.filter(frame.view.overlaps)), 'gene')}", "left")
    left, right = frame.sides(genes["start"], genes["end"])
    spans = np.unique(np.column_stack([left.round(), np.maximum(right.round(), left.round() + 1)]), axis=0)
    return Track("genes", _PITCH + 3, [Boxes(spans[:, 0], spans[:, 1], 4, 14, Ink.MUTED)], [note])


def _with_names(models: pl.DataFrame) -> pl.DataFrame:
    gene, transcript = pl.coalesce("gene_name", "gene"), pl.coalesce("transcript_name", "transcript")
    both = pl.format("{} ({})", gene, transcript.str.head(20))
    name = pl.when(transcript.str.starts_with(gene)).then(transcript).when(pl.col("gene").is_unique()).then(gene)
    before, after = (pl.col("strand").replace_strict(arrow, default="") for arrow in ({"-": "← "}, {"+": " →"}))
    return models.with_columns(name=(before + name.otherwise(both).str.head(60) + after).fill_null(""))


def _description(transcript: dict[str, Any]) -> str:
    place = f"{Locus(transcript['contig'], transcript['start'], transcript['end'])} ({transcript['strand']})"
    names = dict.fromkeys(transcript[each] for each in ("gene_name", "gene", "transcript_name", "transcript"))
    kind = ", ".join(filter(None, [transcript["biotype"], counted(len(transcript["exon_starts"]), "exon")]))
    return "\n".join([", ".join(filter(None, names)), kind, place])


def transcript_marks(models: pl.DataFrame, frame: Frame) -> list[Mark]:
    exons = exons_of(models.select("start", "end", "strand", "y", "^(exon|coding)_(start|end)s?$"))
    coding = exons.drop_nulls("coding_start").with_columns(
        start=pl.max_horizontal("start", "coding_start"), end=pl.min_horizontal("end", "coding_end")
    )
    marks: list[Mark] = [rules(*frame.sides(models["start"], models["end"]), models["y"].to_numpy(), Ink.MUTED)]
    for strand, arrow in (("+", "›"), ("-", "‹")):
        introns = introns_of(exons).filter(strand=strand)
        left, right = (
            side.clip(-frame.width, 2 * frame.width) for side in frame.sides(introns["start"], introns["end"])
        )
        counts = ((right - left) // _ARROW_SPACING).astype(np.int64)
        x = left.repeat(counts) + (expand_ranges(0, counts) + 0.5) * ((right - left) / counts.clip(1)).repeat(counts)
        marks.append(Glyphs(x, introns["y"].to_numpy().repeat(counts) + 0.5, arrow, Ink.MUTED, size=7))
    for parts, half in ((exons, 3), (coding.filter(pl.col("start") <= pl.col("end")), 6)):
        y = parts["y"].to_numpy()
        marks.append(Boxes(*frame.sides(parts["start"], parts["end"]), y - half + (half < 6), y + half, Ink.MUTED))
    return marks


def _codons(model: GeneModel, frame: Frame, y: float) -> list[Mark]:
    if not model.coding:
        return []
    starts, ends = np.array(model.coding).T
    before = np.cumsum(ends - starts + 1) - (ends - starts + 1)
    firsts = starts.clip(frame.drawn.start)
    lengths = (ends.clip(None, frame.drawn.end) - firsts + 1).clip(0)
    if not lengths.any():
        return []
    positions, offsets = expand_ranges(firsts, lengths), expand_ranges(before + firsts - starts, lengths)
    numbers = ((model.coding_length - 1 - offsets if model.is_reverse else offsets) + -model.phase % 3) // 3
    breaks = np.flatnonzero((np.diff(numbers) != 0) | (np.diff(positions) != 1))
    first, last = np.append(0, breaks + 1), np.append(breaks, len(numbers) - 1)
    protein = np.array([*model.sequence.protein, "X"])
    residues = protein[numbers[first].clip(0, len(protein) - 1)]
    return codon_marks(frame, positions[first], positions[last], numbers[first], residues, y)
