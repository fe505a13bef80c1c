"""The counts by which samples' splicing is compared: for each junction, the fragments that take it, and those that pass
each of its ends unspliced.

All are fragments with a read across one point of an RNA, so they compare directly, whatever the length of the
reads. Each candidate counts by its posterior, and once at a point that both its mates cross.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import FloatArray, IntArray, distinct
from flatengine.core.ragged import row_ids
from flatengine.counts.genes import UNITS_PER_FRAGMENT, in_units
from flatengine.placer.evidence.records import Records
from flatengine.placer.stored import schema
from flatengine.placer.stored.rows import Placed

# Aligned bases that a read needs on both sides of a point. With fewer, the junction prior decides its way, and as that
# is pooled over the samples, it would draw them together. Measured: with two, changes keep 99% of their size.
MIN_OVERHANG = 2
# Distinct fragments at a point, at which their number and that of all its reads have equal weight. There a pair in a
# hundred has another's ends by chance. From a sum: 150 starts times 100 insert sizes.
_CROWDED = 300
COUNTS = ("spliced", "unspliced_start", "unspliced_end", "linked", "opposed")
_ALL_READS, _DISTINCT = range(2)


class Introns(NamedTuple):
    """Junctions by ascending id. Their ranges are half-open, on the genome's axis."""

    ids: IntArray
    starts: IntArray
    ends: IntArray
    is_forward: NDArray[np.bool_]


class _Crossings(NamedTuple):
    """By block. A point is the boundary before the base of that position."""

    first: IntArray  # the points that it passes with enough overhang, as a half-open range
    end: IntArray
    takes_intron: NDArray[np.bool_]  # one follows, with enough overhang
    mates: IntArray  # numbered through all candidates


def _crossings(blocks: Records) -> _Crossings:
    starts, ends = blocks["start"], blocks["end"]
    bases = np.append(0, np.cumsum(ends - starts))
    offsets = np.append(0, np.flatnonzero(~blocks["spliced"]) + 1)
    mates = row_ids(offsets)
    before, after = bases[:-1] - bases[offsets[mates]], bases[offsets[mates + 1]] - bases[1:]
    first, last = starts + np.maximum(MIN_OVERHANG - before, 1), ends - np.maximum(MIN_OVERHANG - after, 1)
    takes_intron = np.minimum(before + ends - starts, after) >= MIN_OVERHANG
    return _Crossings(first, np.maximum(last + 1, first), takes_intron, mates)


def _shown_by_first_mate(blocks: Records, owners: IntArray, crossings: _Crossings) -> tuple[IntArray, IntArray]:
    """For each block of a second mate, the part of its points that lies within the first mate's; else nothing."""
    own = np.flatnonzero((blocks["mate"] == 0) & (crossings.first < crossings.end))
    low, high = np.full(owners[-1] + 1, np.iinfo(np.int64).max), np.zeros(owners[-1] + 1, np.int64)
    np.minimum.at(low, owners[own], crossings.first[own])
    np.maximum.at(high, owners[own], crossings.end[own])
    first = np.maximum(crossings.first, low[owners])
    return first, np.where(blocks["mate"] == 1, np.minimum(crossings.end, high[owners]), 0)


class SpliceCounter:
    """One sample's counts. Any threads may add pairs, in any order."""

    def __init__(self, introns: Introns) -> None:
        self._introns = introns
        self._points = distinct(np.append(introns.starts, introns.ends))
        # Each of these twice: for all reads, and for distinct fragments.
        self._spliced = np.zeros((2, len(introns.ids)), np.int64)
        # By the strand that the library tells, and by that of the fragment's introns: unknown, plus or minus.
        self._steps = np.zeros((2, 3, 3, len(self._points) + 1), np.int64)
        self._bases = self._reads = 0
        self._lock = threading.Lock()

    def add(self, placed: Placed, strands: IntArray | int, originals: NDArray[Any], shares: FloatArray | None) -> None:
        """By pair: the strand of its library as in `Chunk`, whether it is no PCR copy by its ends, and in a sample with
        UMIs, which tell better, its part of a molecule."""
        reads, fragments = (np.ones(len(originals)), originals) if shares is None else (shares, shares)
        evidence, blocks = placed.evidence, placed.evidence.blocks.records
        if not len(blocks) or not len(self._points):
            return
        owners, crossings = row_ids(evidence.blocks.offsets), _crossings(blocks)
        pairs = row_ids(evidence.candidates.offsets)
        weights = in_units(placed.choice.posteriors * np.stack([reads, fragments])[:, pairs])

        taken = distinct((owners << 32 | blocks["junction"])[crossings.takes_intron])
        rows = self._introns.ids.searchsorted(taken & 0xFFFFFFFF).clip(max=len(self._introns.ids) - 1)
        is_listed = self._introns.ids[rows] == taken & 0xFFFFFFFF
        rows, takers = rows[is_listed], taken[is_listed] >> 32

        sense = np.broadcast_to(strands, len(reads))[pairs]
        sense = np.where(evidence.candidates.records["reverse"][:, 0], -sense, sense)
        by_introns = evidence.candidates.records["strand"]
        ranges = (1, crossings.first, crossings.end), (-1, *_shown_by_first_mate(blocks, owners, crossings))
        steps = []
        for sign, first, end in ranges:
            first, end = self._points.searchsorted(first), self._points.searchsorted(end)
            passing = np.flatnonzero(first < end)
            steps += [(sign, owners[passing], first[passing]), (-sign, owners[passing], end[passing])]

        with self._lock:
            for kind in _ALL_READS, _DISTINCT:
                np.add.at(self._spliced[kind], rows, weights[kind, takers])
                for sign, candidates, points in steps:
                    cells = sense[candidates], by_introns[candidates], points
                    np.add.at(self._steps[kind], cells, sign * weights[kind, candidates])
            self._bases += int((blocks["end"] - blocks["start"]) @ weights[_ALL_READS, owners])
            self._reads += int(weights[_ALL_READS, owners[~blocks["spliced"]]].sum())

    def counts(self) -> pl.DataFrame:
        """As `schema.SPLICE_COUNTS`."""
        introns, passing = self._introns, self._steps.cumsum(axis=3)
        strands, ends = np.where(introns.is_forward, 1, -1), self._points.searchsorted([introns.starts, introns.ends])
        linked = passing[:, 0, strands, ends] + passing[:, strands, strands, ends]
        unspliced = linked + passing[:, 0, 0, ends] + passing[:, strands, 0, ends]
        opposed = passing[:, 0, -strands, ends]
        sums = [self._spliced, *unspliced.swapaxes(0, 1), linked.sum(axis=1), opposed.sum(axis=1)]
        reads, fragments = np.stack(sums, axis=1) / UNITS_PER_FRAGMENT
        counts = _without_copies(reads, fragments).round(3)
        listed = counts.any(axis=0)
        return schema.SPLICE_COUNTS.of(
            junction_id=introns.ids[listed],
            **dict(zip(COUNTS, counts[:, listed], strict=True)),
            read_length=np.full(listed.sum(), self._bases / max(self._reads, 1)),
        )


def _without_copies(reads: FloatArray, fragments: FloatArray) -> FloatArray:
    """Where fragments are crowded, many have the same ends by chance. To drop those as copies would lower the commoner
    form the more, the deeper its gene is. So there all reads count, less the share of copies that is seen elsewhere."""
    trust = _CROWDED / (_CROWDED + np.abs(reads))
    weighed = (reads * trust**2).sum()
    originals = (fragments * trust**2).sum() / weighed if weighed else 1.0
    return trust * fragments + (1 - trust) * originals * reads
