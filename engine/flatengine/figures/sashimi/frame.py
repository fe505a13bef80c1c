"""Where each base of the view is drawn. Introns give way, so that exons keep about half of the width."""

from dataclasses import replace

import numpy as np
import polars as pl

from flatengine.annotation.model import exons_of
from flatengine.comparison.splicing.naming import UNSPLICED
from flatengine.core.arrays import IntArray
from flatengine.figures.browser.frame import Frame
from flatengine.figures.sashimi.evidence import Evidence

_BESIDE_JUNCTION = 30  # bases that are taken for exon
_EXON_DEPTH = 0.2  # of a plot's greatest, from which on a stretch is taken for exon
_LONGEST_EXON = 500  # bases; of a longer one only this many are drawn at full width, at its two ends


def _exons(evidence: Evidence, junctions: pl.DataFrame, transcripts: pl.DataFrame) -> tuple[IntArray, IntArray]:
    """The first and last bases of stretches that may overlap: the flanks, and all else that looks like exon."""
    view, event = evidence.view, evidence.event
    starts, ends = junctions["start"].to_numpy(), junctions["end"].to_numpy()
    spans = [
        ([view.start, event["span_end"] + 1], [event["span_start"] - 1, view.end]),
        (starts - _BESIDE_JUNCTION, starts - 1),
        (ends + 1, ends + _BESIDE_JUNCTION),
    ]
    if event["included"] != UNSPLICED:  # or the intron itself would count
        deep = np.any([pile.depth > _EXON_DEPTH * pile.depth.max() for pile in evidence.piles], axis=0)
        exons = exons_of(transcripts).filter(view.overlaps)
        spans += [(evidence.edges[:-1][deep], evidence.edges[1:][deep] - 1), (exons["start"], exons["end"])]
    first, last = (np.concatenate(side).clip(view.start, view.end) for side in zip(*spans, strict=True))
    return first, last


def event_frame(
    evidence: Evidence, junctions: pl.DataFrame, transcripts: pl.DataFrame, left: int, right: int, shorten: bool
) -> Frame:
    """The view lies between two pixels."""
    frame = Frame.of(evidence.view, right - left)
    if shorten:
        gaps = frame.shortened(*_exons(evidence, junctions, transcripts)).edges.reshape(-1, 2)
        exons = np.concatenate([[frame.low], gaps.ravel(), [frame.high]]).reshape(-1, 2)
        middles = exons[np.diff(exons)[:, 0] > 2 * _LONGEST_EXON] + [_LONGEST_EXON // 2, -_LONGEST_EXON // 2]
        edges = np.sort(np.concatenate([gaps, middles]).ravel())
        lengths = np.diff(edges)[::2]
        if lengths.sum() > 1.5 * (whole := frame.high - frame.low - lengths.sum()):
            widths = np.minimum(lengths, whole * np.sqrt(lengths) / np.sqrt(lengths).sum())
            frame = replace(frame, edges=edges[np.repeat(widths < lengths, 2)], widths=widths[widths < lengths])
    return replace(frame, low=frame.low - left / frame.base_width, width=right)
