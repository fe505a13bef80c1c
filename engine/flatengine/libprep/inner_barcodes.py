"""Barcodes beside the insert: behind a UMI, as in iCLIP, or before the 3' adapter, as in many ribosome footprints.

The alignments show only that these bases are not templated, so they first pass for random ones.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import IntArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Barcode, Layout
from flatengine.libprep.barcodes import could_be_barcodes
from flatengine.libprep.overhangs import AlignedReads
from flatengine.libprep.spelling import insert_ranges, spelt, windows
from flatengine.libprep.trimming import UNASSIGNED
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

_SHORTEST, _LONGEST = 4, 12
_FEWEST_READS, _LEAST_SHARE = 8, 0.01  # of one barcode; a misread one has less
_COVERED = 0.85  # of the reads; the rest are misread
_SPARSE = 8  # possible words for each one in use


def _columns(
    layout: Layout, bases: Ragged, ranges: tuple[IntArray, IntArray], bounds: NDArray[Any], end: int, width: int
) -> NDArray[Any]:
    """[read, base]: the last of the bases that are cut by their place at the 5' or 3' `end`."""
    starts, ends = ranges
    if end == 5:
        return windows(bases, starts - len(layout.spacer5) - width, width)
    columns = windows(bases, ends + layout.skipped3 - width, width)
    return np.where(bounds["has_end"][:, None], columns, UNKNOWN)


def _few_words(columns: NDArray[Any]) -> list[str]:
    words, counts = np.unique(columns[(columns != UNKNOWN).all(axis=1)], axis=0, return_counts=True)
    is_common = counts >= max(_FEWEST_READS, _LEAST_SHARE * counts.sum())
    found = [decode(word) for word in words[is_common]]
    are_few = len(found) * _SPARSE <= 4 ** columns.shape[1] and counts[is_common].sum() >= _COVERED * counts.sum()
    return found if are_few and could_be_barcodes(found) else []


def with_inner_barcodes(layout: Layout, sample: AlignedReads) -> Layout:
    """With the longest stretch of its random bases that a few words fill."""
    for end, random in () if layout.barcodes else ((5, layout.random5), (3, layout.random3)):
        if random < _SHORTEST:
            continue
        bounds = sample.inserts(layout)
        ranges = insert_ranges(sample.reads, sample.costs, bounds)
        columns = _columns(layout, sample.bases, ranges, bounds, end, min(random, _LONGEST))
        for width in range(columns.shape[1], _SHORTEST - 1, -1):
            if words := _few_words(columns[:, -width:]):
                layout = replace(layout, inner_barcodes=tuple(Barcode(word, word) for word in words), inner_end=end)
                return replace(layout, random5=random - width) if end == 5 else replace(layout, random3=random - width)
    return layout


def read_inner_barcodes(layout: Layout, reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> NDArray[np.int64]:
    """Each read's number among them. One base may be misread, if no other barcode is then as near."""
    bases, ranges = spelt(reads, costs), insert_ranges(reads, costs, bounds)
    columns = _columns(layout, bases, ranges, bounds, layout.inner_end, len(layout.inner_barcodes[0].sequence))
    distances = np.stack([(columns != encode(each.sequence)).sum(axis=1) for each in layout.inner_barcodes], axis=1)
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
    return np.where((nearest <= 1) & (nearest < second), distances.argmin(axis=1), UNASSIGNED)
