"""Barcodes beside the insert: behind a UMI, as in iCLIP, or before the 3' adapter, as in many ribosome footprints.

The alignments show only that these bases are not from the reference, so they first pass for random ones.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, IntArray
from flatengine.core.bases import UNKNOWN, decode, encode
from flatengine.core.ragged import Ragged
from flatengine.kits.layout import Barcode, Layout
from flatengine.libprep.from_alignments.soft_clips import AlignedSample
from flatengine.libprep.from_reads.barcodes import could_be_barcodes
from flatengine.libprep.trim.base_calls import called_bases, insert_ranges, windows
from flatengine.libprep.trim.inserts import UNASSIGNED
from flatengine.reads.flows import FlowReads
from flatengine.signals.costs import Costs

_MIN_LENGTH, _MAX_LENGTH = 4, 12  # bases. A guess.
_MIN_READS, _MIN_SHARE = 8, 0.01  # of one barcode; a misread one has less. A guess.
_MIN_COVERED_SHARE = 0.85  # of the reads, that have one of the barcodes; the rest are misread. A guess.
_KMERS_PER_BARCODE = 8  # at most an eighth of all 4^k k-mers are barcodes. A guess.
_MAX_MISMATCHES = 1  # in a read's barcode. A guess.


def _barcode_columns(
    layout: Layout, bases: Ragged, ranges: tuple[IntArray, IntArray], bounds: NDArray[Any], end: int, width: int
) -> ByteArray:
    """[read, base]: where a barcode of `width` bases would lie at the 5' or 3' `end`, after any random bases."""
    starts, ends = ranges
    if end == 5:
        return windows(bases, starts - len(layout.spacer5) - width, width)
    columns = windows(bases, ends + layout.skipped3 - width, width)
    return np.where(bounds["has_end"][:, None], columns, UNKNOWN)


def _barcodes_in(columns: ByteArray) -> list[str]:
    """The few k-mers that nearly all reads have there; none if the bases are random."""
    kmers, counts = np.unique(columns[(columns != UNKNOWN).all(axis=1)], axis=0, return_counts=True)
    is_common = counts >= max(_MIN_READS, _MIN_SHARE * counts.sum())
    common = [decode(kmer) for kmer in kmers[is_common]]
    are_few = len(common) * _KMERS_PER_BARCODE <= 4 ** columns.shape[1]
    cover_reads = counts[is_common].sum() >= _MIN_COVERED_SHARE * counts.sum()
    return common if are_few and cover_reads and could_be_barcodes(common) else []


def with_inner_barcodes(layout: Layout, sample: AlignedSample) -> Layout:
    """The layout with as many of its last random bases as possible, at one end, turned into barcodes."""
    if layout.barcodes:
        return layout
    for end, random in ((5, layout.random5), (3, layout.random3)):
        if random < _MIN_LENGTH:
            continue
        bounds = sample.inserts(layout)
        ranges = insert_ranges(sample.reads, sample.costs, bounds)
        columns = _barcode_columns(layout, sample.bases, ranges, bounds, end, min(random, _MAX_LENGTH))
        for width in range(columns.shape[1], _MIN_LENGTH - 1, -1):
            if found := _barcodes_in(columns[:, -width:]):
                layout = replace(layout, inner_barcodes=tuple(Barcode(each, each) for each in found), inner_end=end)
                return replace(layout, random5=random - width) if end == 5 else replace(layout, random3=random - width)
    return layout


def read_inner_barcodes(layout: Layout, reads: FlowReads, costs: Costs, bounds: NDArray[Any]) -> IntArray:
    """The index of each read's barcode: the one nearest by Hamming distance, if it is near and has no tie."""
    ranges = insert_ranges(reads, costs, bounds)
    width = len(layout.inner_barcodes[0].sequence)
    columns = _barcode_columns(layout, called_bases(reads, costs), ranges, bounds, layout.inner_end, width)
    distances = np.stack([(columns != encode(each.sequence)).sum(axis=1) for each in layout.inner_barcodes], axis=1)
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
    return np.where((nearest <= _MAX_MISMATCHES) & (nearest < second), distances.argmin(axis=1), UNASSIGNED)
